"""The pod that cert-manager starts beside a Certificate, which a LimitRange may refuse."""

import re
from collections.abc import Iterator, Mapping

from podsize._admission.admit import admit
from podsize._cluster.state import ClusterState
from podsize._kinds.reading.defaults import added, overlaid, sizes
from podsize._model.findings.codes import Refusal
from podsize._model.findings.finding import Finding
from podsize._model.objects.fields import Field
from podsize._model.objects.manifest import Manifest
from podsize._model.objects.pod import SIDES, Pod, Resources
from podsize._model.objects.resources import read_resources
from podsize._model.values.keys import Key

_GROUP = "cert-manager.io"
_DEFAULT = Resources(sizes(cpu="10m", memory="64Mi"), sizes(cpu="100m", memory="64Mi"))
_FLAG = re.compile(r"--acme-http01-solver-resource-(request|limit)s?-(cpu|memory)[= ](\S+)")


def solver_findings(cluster: ClusterState) -> Iterator[Finding]:
    """These are warnings, as the sizes depend on how cert-manager is installed."""
    installed = None
    issuers = {each.key: each for each in cluster.objects((_GROUP, "Issuer"))}
    for each in cluster.objects((_GROUP, "ClusterIssuer")):
        issuers[each.key._replace(namespace="")] = each
    for certificate in (each for each in cluster.given if each.key[:2] == (_GROUP, "Certificate")):
        namespace = certificate.key.namespace
        rules = cluster.rules.of(namespace)
        spec = Field.quiet(certificate.data)["spec"]
        for solver in _http_solvers(issuers, namespace, spec) if rules.bounds else ():
            installed = installed or _installed_sizes(cluster)
            values = overlaid(installed, read_resources(solver["podTemplate"]["spec"]["resources"]))
            pod = Pod((added("acmesolver", solver, values),), {}, {})
            for violation in admit(pod, rules).violations[:1]:
                text = (
                    "it is not issued if cert-manager's HTTP-01 solver pod is refused: "
                    f"{violation.message} The issuer's podTemplate sizes that pod."
                )
                reporter = certificate.reporter()
                cause = f"solver {violation.message}"
                reporter.report(Refusal.LIMIT_RANGE, (), text, "warning", cause=cause)
                yield from reporter.findings


def _http_solvers(issuers: Mapping[Key, Manifest], namespace: str, spec: Field) -> Iterator[Field]:
    kind, name = spec["issuerRef"]["kind"].text("Issuer"), spec["issuerRef"]["name"].text()
    if issuer := issuers.get(Key(_GROUP, kind, namespace if kind == "Issuer" else "", name)):
        solvers = Field.quiet(issuer.data)["spec"]["acme"]["solvers"].items()
        # With both sorts, the Certificate's names decide, and it may need no pod.
        if all(each["http01"] for each in solvers):
            yield from (way for each in solvers for _, way in each["http01"].entries())


def _installed_sizes(cluster: ClusterState) -> Resources:
    """Read the flags of cert-manager's Deployment, if that was given."""
    values = {side: dict(_DEFAULT.side(side)) for side in SIDES}
    for deployment in cluster.objects(("apps", "Deployment")):
        pod = Field.quiet(deployment.data)["spec"]["template"]["spec"]
        for container in pod["containers"].items():
            arguments = " ".join(each.text() for each in container["args"].items())
            for side, resource, text in _FLAG.findall(arguments):
                own = values["requests" if side == "request" else "limits"]
                own.update(Field.quiet({resource: text}).amounts())
    return Resources(values["requests"], values["limits"])
