"""The HTTP endpoints."""

import time
from collections.abc import Callable

from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.applications import Starlette
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from podsize._model.errors import InvalidValueError
from podsize._model.objects.document import Json, dig
from podsize._webhook.reviewing.review import WebhookConfig, review_pod
from podsize._webhook.serving import logs
from podsize._webhook.serving.metrics import Metrics, ReviewOutcome
from podsize._webhook.serving.protocol import (
    AdmissionRequest,
    admitted,
    denied,
    read_request,
    worded,
)

MAX_BODY_BYTES = 8 * 2**20
MAX_BODY_VALUES = 200_000
"""A small value takes fifty times its text once it is parsed."""
MAX_CONTAINERS = 2000

_NOT_READY = "the pod is left as it is, because the cluster's LimitRanges could not be read yet."
_INTERNAL_ERROR = "the pod is left as it is after an internal error. The webhook's log has more."


class Endpoints:
    def __init__(
        self, config: Callable[[], WebhookConfig | None], metrics: Metrics, *, enforce: bool
    ) -> None:
        """`config` gives None while it is unsafe to decide."""
        self._config, self._metrics, self._enforce = config, metrics, enforce

    def app(self) -> Starlette:
        return Starlette(
            routes=[
                Route("/mutate", self._mutate, methods=["POST"]),
                Route("/healthz", self._healthz),
                Route("/readyz", self._readyz),
                Route("/metrics", self._expose_metrics),
            ]
        )

    async def _healthz(self, request: Request) -> Response:
        return PlainTextResponse("ok\n")

    async def _readyz(self, request: Request) -> Response:
        if self._config() is None:
            return PlainTextResponse("waiting for the cluster\n", 503)
        return PlainTextResponse("ok\n")

    async def _expose_metrics(self, request: Request) -> Response:
        return Response(generate_latest(self._metrics.registry), media_type=CONTENT_TYPE_LATEST)

    async def _mutate(self, request: Request) -> Response:
        try:
            body = await _read_body(request)
            if body is None:
                return self._bad_request(413, "the body is larger than 8 MiB")
            if sum(map(body.count, b",[{")) > MAX_BODY_VALUES:
                return self._bad_request(413, f"the body has more than {MAX_BODY_VALUES:,} values")
            started = time.perf_counter()
            admission = read_request(body)
        except (InvalidValueError, ClientDisconnect) as error:
            return self._bad_request(400, str(error))
        if _container_count(admission.new_pod) > MAX_CONTAINERS:
            return self._bad_request(413, f"the pod has more than {MAX_CONTAINERS:,} containers")
        try:
            outcome, answer = self._answer(admission)
        except Exception as error:
            logs.failure("internal error; the pod was admitted unchanged", error, uid=admission.uid)
            outcome, answer = "error", admitted(admission.uid, [_INTERNAL_ERROR])
        self._metrics.reviews[outcome].inc()
        self._metrics.seconds.observe(time.perf_counter() - started)
        return Response(answer, media_type="application/json")

    def _bad_request(self, status: int, cause: str) -> Response:
        self._metrics.bad_requests.labels(status).inc()
        return PlainTextResponse(f"{cause}\n", status)

    def _answer(self, request: AdmissionRequest) -> tuple[ReviewOutcome, bytes]:
        pod, config, uid = request.new_pod, self._config(), request.uid
        if pod is None:
            return "ignored", admitted(uid)
        if config is None:
            return "not-ready", admitted(uid, [_NOT_READY])
        review = review_pod(pod, _namespace(request, pod), config)
        for finding in (*review.violations, *review.remarks):
            self._metrics.findings.labels(finding.code).inc()
        violations, remarks = worded(review.violations), worded(review.remarks)
        if not violations:
            return "patched" if review.patch else "unchanged", admitted(uid, remarks, review.patch)
        logs.warning(
            "pod denied" if self._enforce else "pod breaks the policy",
            uid=uid,
            workload=review.subject,
            codes=sorted({finding.code for finding in review.violations}),
            dryRun=bool(request.dry_run),
        )
        if self._enforce:
            return "denied", denied(uid, violations, remarks)
        return "violation", admitted(uid, violations + remarks)


def _container_count(pod: Json | None) -> int:
    lists = (dig(pod, ("spec", name)) for name in ("containers", "initContainers"))
    return sum(len(each) for each in lists if isinstance(each, list))


def _namespace(request: AdmissionRequest, pod: Json) -> str:
    return request.namespace or str(dig(pod, ("metadata", "namespace")) or "default")


async def _read_body(request: Request) -> bytes | None:
    """Return None as soon as the body is known to be too large."""
    if int(request.headers.get("content-length", 0)) > MAX_BODY_BYTES:
        return None
    chunks, size = [], 0
    async for chunk in request.stream():
        size += len(chunk)
        if size > MAX_BODY_BYTES:
            return None
        chunks.append(chunk)
    return b"".join(chunks)
