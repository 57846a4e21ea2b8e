"""The pipeline: translate, inject, decide, admit, count and fit, for a whole input."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from itertools import filterfalse
from os.path import dirname

from msgspec.structs import replace

from podsize._cluster.state import ClusterState
from podsize._engine.fitting import check_fit
from podsize._engine.mistakes.blockers import blocker_findings, with_blockers
from podsize._engine.mistakes.checking import cluster_troubles, likely_mistakes
from podsize._engine.mutation.assumptions import assumption_notes, softened
from podsize._engine.mutation.injecting import InjectionStep
from podsize._engine.partly_modelled import partly_modelled
from podsize._engine.uncounted import heeded, uncounted_objects
from podsize._engine.versions import version_findings
from podsize._engine.workloads.planner import WorkloadPlanner
from podsize._engine.workloads.translating import Translations
from podsize._kinds.autoscalers import Vertical
from podsize._model.errors import located
from podsize._model.findings.codes import Reading, Refusal
from podsize._model.findings.finding import SEVERITIES, Finding, distinct, told_once
from podsize._model.objects.applier import Applier
from podsize._model.objects.document import Document, reading_notes
from podsize._model.objects.manifest import Manifest, identify
from podsize._model.objects.snapshot import is_coverage
from podsize._model.policy.spec import ComputeClass, PolicySpec
from podsize._model.results.analysis import Analysis
from podsize._model.results.uncounted import Uncounted, warnings_for
from podsize._model.values.keys import Key
from podsize._policy.catalog import Catalogs
from podsize._policy.gangs.membership import involves_gangs
from podsize._policy.ignoring import without_ignored
from podsize._policy.overrides.flags import Overrides, check_targets

_NO_OVERRIDES = Overrides()
_MISSING_CLASSES = (Refusal.MISSING_PRIORITY_CLASS.slug, Refusal.MISSING_RUNTIME_CLASS.slug)


def analyse(
    documents: Sequence[Document],
    *,
    policy: PolicySpec | None = None,
    existing: Sequence[Document] = (),
    namespace: str = "default",
    overrides: Overrides = _NO_OVERRIDES,
    node_count: int | None = None,
    uncounted: Sequence[Uncounted] = (),
    assumed: Sequence[Finding] = (),
    is_moot: Callable[[Finding], bool] = lambda finding: False,
    kube_version: str | None = None,
    appliers: Mapping[Document, Applier] | None = None,
    earlier_counts: Mapping[Key, int] | None = None,
) -> Analysis:
    """`uncounted`, `assumed` and `appliers` are what the sources said beside their documents."""
    settings = policy or PolicySpec()
    manifests = tuple(overrides.edited(identify(document, namespace)) for document in documents)
    findings = [note for document in documents for note in reading_notes(document)]
    given = _last_of_each(manifests, findings)
    running = [identify(document, namespace) for document in existing]
    may_gain_classes = any(each.is_deployed for each in heeded(uncounted, settings, given))
    cluster = ClusterState(
        given, running, settings, kube_version, may_gain_classes=may_gain_classes
    )
    findings += cluster.rules.findings
    acorn = _acorn_classes(cluster, settings, findings)
    catalogs = Catalogs(policy, [*settings.classes, *acorn])
    keep_policy = not (acorn or (policy and policy.decides))
    # Older snapshots lack the uid that shows a workload to be read back from a cluster.
    live = set(existing) if any(is_coverage(document.data) for document in existing) else set()

    def plan(*, skips_assumed: bool = False) -> Analysis:
        injection = InjectionStep(cluster, settings.injectors, skips_assumed=skips_assumed)
        objects = Translations(
            given,
            cluster.kinds,
            injection,
            cluster.manifests,
            keep_policy=keep_policy,
            is_spared=overrides.spares,
        )
        if not skips_assumed:
            check_targets(overrides, objects.sizable(), len(uncounted))
        planner = WorkloadPlanner(cluster, catalogs, overrides, node_count, objects.holders)
        workloads = [
            planner.plan(each, live=each.workload.manifest.document in live)
            for each in objects.workloads
        ]
        workloads, found = with_blockers(workloads, cluster, appliers or {}), list(findings)
        if involves_gangs(cluster.manifests, workloads):
            from podsize._engine.workloads.gangs import GangPlanner

            roots = [each.root for each in objects.workloads]
            gangs = GangPlanner(cluster, catalogs, overrides)
            workloads, of_gangs = gangs.plan(workloads, roots, is_all_counted=not uncounted)
            found += of_gangs
        found += (*objects.findings(settings.templates), *injection.findings())
        found += assumption_notes(workloads) if injection.has_acted else ()
        found += likely_mistakes(workloads, cluster, appliers or {}, earlier_counts)
        found += blocker_findings(workloads, cluster)
        found += version_findings(cluster, planner.autoscalers.all)
        found += planner.autoscalers.findings(uncounted)
        left_out = (*uncounted, *uncounted_objects(cluster, workloads, settings))
        left_out += tuple(partly_modelled(cluster, workloads, settings, left_out))
        found += (*assumed, *warnings_for(heeded(left_out, settings, given)))
        found += cluster_troubles(workloads, cluster, left_out)
        if may_gain_classes:
            found = [finding for finding in found if finding.code not in _MISSING_CLASSES]
        check = partial(check_fit, cluster, uncounted=left_out)
        observations, autoscalers = injection.observations, planner.autoscalers.all
        if observations or any(isinstance(each, Vertical) for each in autoscalers):
            from podsize._engine.mutation.changed_sizes import ChangedSizes

            changed = ChangedSizes(cluster, observations, autoscalers)
            fit, fit_findings = changed.checked(workloads, check)
        else:
            fit, fit_findings = check(workloads)
        every = distinct([*filterfalse(is_moot, found), *fit_findings])
        return Analysis(manifests, tuple(workloads), fit, tuple(every), left_out)

    analysis = plan()
    every = softened(analysis.findings, lambda: plan(skips_assumed=True).findings)
    shown = told_once(sorted(without_ignored(every, settings.ignore, given), key=finding_order))
    return replace(analysis, findings=tuple(shown), kube_version=kube_version)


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
                findings += _duplicate(earlier.document, manifest)
            last[manifest.key] = manifest
    return [m for m in manifests if not m.named or last[m.key] is m]


def _duplicate(earlier: Document, manifest: Manifest) -> Iterable[Finding]:
    place = located(earlier.file, earlier.line, "").rstrip(": ") or "an earlier object"
    text, cause = f"it is also defined in {place}, and this last one wins. Remove or rename one", ""
    folders = [dirname(each.file or "") for each in (earlier, manifest.document)]
    if folders[0] != folders[1]:
        text += ". If the two folders are deployed apart, name them as environments in the policy"
        cause = repr(folders)
    reporter = manifest.reporter()
    reporter.report(Reading.DUPLICATE_OBJECT, (), f"{text}.", cause=cause)
    return reporter.findings


def _acorn_classes(
    cluster: ClusterState, policy: PolicySpec, findings: list[Finding]
) -> list[ComputeClass]:
    if not any(manifest.key.group.endswith("acorn.io") for manifest in cluster.manifests):
        return []
    from podsize._policy.loading.acorn import acorn_classes

    return acorn_classes(cluster.manifests, policy.classes, findings)
