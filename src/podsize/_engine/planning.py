"""The pipeline: translate, decide, admit, count and fit, for a whole input."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from podsize._cluster.state import ClusterState
from podsize._engine.fitting import check_fit
from podsize._engine.workloads import Translated, WorkloadPlanner
from podsize._kinds.autoscalers import Horizontal
from podsize._kinds.registry import Kinds, kinds_with, translate
from podsize._kinds.unknown import report_unknown_kind
from podsize._model.errors import located
from podsize._model.findings.codes import Reading, Scaling
from podsize._model.findings.finding import SEVERITIES, Finding, distinct
from podsize._model.objects.document import Document, dig, reading_notes
from podsize._model.objects.fields import Field
from podsize._model.objects.manifest import Manifest, identify
from podsize._model.policy.spec import PolicySpec
from podsize._model.results.analysis import Analysis, PlannedWorkload
from podsize._model.values.keys import Key
from podsize._policy.gangs.pod_groups import check_written_groups
from podsize._policy.ignoring import without_ignored
from podsize._policy.loading.documents import acorn_classes
from podsize._policy.receipts import restore
from podsize._policy.sizing.overrides import Overrides, check_targets
from podsize._policy.sizing.pod_set import Sized

_NO_OVERRIDES = Overrides()


def analyse(
    documents: Sequence[Document],
    *,
    policy: PolicySpec | None = None,
    existing: Sequence[Document] = (),
    namespace: str = "default",
    overrides: Overrides = _NO_OVERRIDES,
    node_count: int = 1,
) -> Analysis:
    settings = policy or PolicySpec()
    manifests = tuple(overrides.edited(identify(document, namespace)) for document in documents)
    findings = [note for document in documents for note in reading_notes(document)]
    given = _last_of_each(manifests, findings)
    running = [identify(document, namespace) for document in existing]
    cluster = ClusterState(given, running, settings)
    findings += cluster.rules.findings
    acorn = acorn_classes(cluster.manifests, settings.classes, findings)
    translated = list(_translate(given, settings, findings, keep_policy=not (policy or acorn)))
    check_targets(overrides, [each.workload for each in translated])
    planner = WorkloadPlanner(cluster, policy, [*settings.classes, *acorn], overrides, node_count)
    workloads = _plan_all(planner, translated)
    findings += (finding for each in translated for finding in each.root.reporter.findings)
    findings += _autoscaler_findings(planner, given, cluster.manifests)
    own_groups = {m.key: m for m in given if m.key in planner.pod_groups}
    findings += check_written_groups(own_groups, workloads)
    fit, fit_findings = check_fit(cluster, workloads)
    every = distinct([*findings, *fit_findings])
    shown = sorted(without_ignored(every, settings.ignore, given), key=finding_order)
    return Analysis(manifests, tuple(workloads), fit, tuple(shown))


def finding_order(finding: Finding) -> tuple[int, str, int, str]:
    return (
        SEVERITIES.index(finding.severity),
        finding.file or "",
        finding.line or 0,
        finding.message,
    )


def _last_of_each(manifests: Sequence[Manifest], findings: list[Finding]) -> list[Manifest]:
    last: dict[Key, Manifest] = {}
    for manifest in manifests:
        if manifest.named:
            if earlier := last.get(manifest.key):
                document, root = earlier.document, manifest.root()
                place = (
                    located(document.file, document.line, "").rstrip(": ") or "an earlier object"
                )
                text = (
                    f"it is also defined in {place}, and this last one wins. Remove or rename one."
                )
                root.report(Reading.DUPLICATE_OBJECT, text)
                findings += root.reporter.findings
            last[manifest.key] = manifest
    return [m for m in manifests if not m.named or last[m.key] is m]


def _translate(
    manifests: Sequence[Manifest], policy: PolicySpec, findings: list[Finding], *, keep_policy: bool
) -> Iterator[Translated]:
    kinds = kinds_with(policy.kinds)
    for manifest in _unowned(manifests, kinds):
        root = manifest.root()
        if translation := kinds.get(manifest.key[:2]):
            base, kept = restore(root, keep_policy=keep_policy)
            root = Field(base, (), root.reporter)
            yield Translated(translate(manifest, root, translation), root, kept)
        else:
            report_unknown_kind(manifest, root)
            findings += root.reporter.findings


def _unowned(manifests: Sequence[Manifest], kinds: Kinds) -> Sequence[Manifest]:
    """In the output of `kubectl get all`, ReplicaSets and Pods are counted by their owners."""
    if not any(dig(manifest.data, ("metadata", "ownerReferences")) for manifest in manifests):
        return manifests
    from podsize._cluster.owners import Owners

    workloads = {manifest.key: manifest for manifest in manifests if manifest.key[:2] in kinds}
    owners = Owners(workloads)
    owned = {k for k, m in workloads.items() if any(o in workloads for o in owners.above(m))}
    return [manifest for manifest in manifests if manifest.key not in owned]


def _plan_all(planner: WorkloadPlanner, translated: Sequence[Translated]) -> list[PlannedWorkload]:
    own = [None if each.workload.template_from else planner.plan(each) for each in translated]
    by_key = {planned.key: planned for planned in own if planned}
    return [
        planned or _plan_borrower(planner, each, by_key)
        for planned, each in zip(own, translated, strict=True)
    ]


def _plan_borrower(
    planner: WorkloadPlanner, translated: Translated, others: dict[Key, PlannedWorkload]
) -> PlannedWorkload:
    source = translated.workload.template_from
    lender = others.get(source) if source else None
    if lender is None:
        text = f"its pods are those of {source}, which was not given, so the totals leave them out."
        translated.root.report(Reading.TEMPLATE_NOT_FOUND, text + " Add it to the input.")
        return planner.plan(translated)
    pod_sets = tuple(replace(s.source, spec_path=None, metadata_path=None) for s in lender.pod_sets)
    sizes = [Sized(s.admission, s.containers, dict(s.placement)) for s in lender.pod_sets]
    borrower = replace(translated.workload, pod_sets=pod_sets)
    return planner.plan(translated._replace(workload=borrower), sizes)


def _autoscaler_findings(
    planner: WorkloadPlanner, given: Sequence[Manifest], known: Sequence[Manifest]
) -> Iterator[Finding]:
    """Those on autoscalers that are in the input, or that act on a workload in it."""
    if not planner.autoscalers:
        return
    given_names = {manifest.key[1:] for manifest in given}
    keys: dict[tuple[str, ...], list[Key]] = {}
    for manifest in known:
        keys.setdefault(manifest.key[1:], []).append(manifest.key)
    for each in planner.autoscalers:
        target = each.target
        name = target.place
        if each.manifest.key[1:] not in given_names and name not in given_names:
            continue
        if (
            isinstance(each, Horizontal)
            and all(name)
            and not any(map(target.names, keys.get(name, ())))
        ):
            text = f"its target, {Key('', *name)}, is not among the objects given."
            target.field.report(
                Scaling.MISSING_SCALE_TARGET, text + " Check its apiVersion, kind and name."
            )
        yield from target.field.reporter.findings
