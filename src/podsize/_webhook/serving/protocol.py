"""AdmissionReview v1: reading a request and wording the answer."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

import msgspec

from podsize._model.errors import InvalidValueError
from podsize._model.findings.finding import Finding
from podsize._model.objects.document import Json
from podsize._reports.text import printable

# The API server cuts warnings to 256 characters once they add up to 4,096, then drops the rest.
_WARNING_LENGTH = 256
_MOST_WARNINGS = 8


class _GroupVersionKind(msgspec.Struct):
    kind: str
    group: str = ""


class AdmissionRequest(msgspec.Struct, rename="camel"):
    uid: Annotated[str, msgspec.Meta(min_length=1)]
    kind: _GroupVersionKind | None = None
    operation: str = ""
    sub_resource: str | None = None
    namespace: str | None = None
    object: dict[str, Any] | None = None
    dry_run: bool | None = None

    @property
    def new_pod(self) -> Json | None:
        """None for any other kind or operation."""
        is_pod = (
            self.kind == _GroupVersionKind("Pod")
            if self.kind
            else (self.object or {}).get("kind") == "Pod"
        )
        wanted = is_pod and self.operation == "CREATE" and not self.sub_resource
        return self.object if wanted else None


class _AdmissionReview(msgspec.Struct, rename="camel"):
    api_version: Literal["admission.k8s.io/v1"]
    kind: Literal["AdmissionReview"]
    request: AdmissionRequest


_DECODER = msgspec.json.Decoder(_AdmissionReview)


def read_request(body: bytes) -> AdmissionRequest:
    try:
        return _DECODER.decode(body).request
    except (msgspec.MsgspecError, UnicodeError, RecursionError) as error:
        raise InvalidValueError(f"this is not an AdmissionReview v1: {error}") from None


def admitted(uid: str, warnings: Sequence[str] = (), patch: Sequence[Json] = ()) -> bytes:
    response: Json = {"uid": uid, "allowed": True}
    if patch:
        # msgspec writes bytes in base64, as the protocol wants the patch.
        response |= {"patchType": "JSONPatch", "patch": msgspec.json.encode(patch)}
    return _encode(response, warnings)


def denied(uid: str, reasons: Sequence[str], warnings: Sequence[str]) -> bytes:
    message = " ".join(printable(reason) for reason in _first_few(reasons))
    status = {"code": 403, "reason": "Forbidden", "message": message}
    return _encode({"uid": uid, "allowed": False, "status": status}, warnings)


def worded(findings: Sequence[Finding]) -> list[str]:
    return [f"[{finding.code}] {finding.message}" for finding in findings]


def _encode(response: Json, warnings: Sequence[str]) -> bytes:
    if warnings:
        response["warnings"] = [_short(f"podsize: {text}") for text in _first_few(warnings)]
    review = {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response}
    return msgspec.json.encode(review)


def _first_few(texts: Sequence[str]) -> Sequence[str]:
    if len(texts) <= _MOST_WARNINGS:
        return texts
    shown = _MOST_WARNINGS - 1
    return [*texts[:shown], f"{len(texts) - shown} more findings. podsize plan shows them all."]


def _short(text: str) -> str:
    text = printable(text[: _WARNING_LENGTH + 1])
    return text if len(text) <= _WARNING_LENGTH else text[: _WARNING_LENGTH - 3] + "..."
