"""The decision for one pod. Pure: everything that it needs is passed in."""

from collections.abc import Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from podsize._admission.admit import admit
from podsize._admission.remarks import report_admission
from podsize._engine.changes.patches import admission_patch
from podsize._kinds.owners.resolver import resolver_for
from podsize._kinds.reading.pods import read_template
from podsize._model.findings.codes import Sizing, Webhook
from podsize._model.findings.finding import SEVERITIES, Code, Finding, distinct
from podsize._model.objects.document import Document, Json, dig
from podsize._model.objects.edits import Edit, apply_edits
from podsize._model.objects.fields import Field, Reporter
from podsize._model.objects.manifest import Manifest
from podsize._model.objects.workload import PodSet, Workload
from podsize._model.policy.spec import PolicySpec
from podsize._model.results.analysis import PlannedContainer
from podsize._model.values.keys import Key
from podsize._policy.annotations import ON_WORKLOAD, PATCHED, check_annotations
from podsize._policy.catalog import catalog_for
from podsize._policy.ignoring import without_ignored
from podsize._policy.overrides.containers import container_overrides
from podsize._policy.overrides.flags import Overrides, Resize
from podsize._policy.sizing.deciding import size
from podsize._policy.sizing.pod_set import Sized, unsized
from podsize._webhook.reviewing.cluster_view import ClusterView
from podsize._webhook.reviewing.mark import write_mark
from podsize._webhook.reviewing.owners import counted_by, owners_of
from podsize._webhook.reviewing.patch import resource_edits
from podsize._webhook.reviewing.placing import applicable, placed_fields
from podsize._webhook.reviewing.recommendations import ContainerAdvice, Recommendations
from podsize._webhook.reviewing.recovering import RecoveredPod, recover

_MIRROR = "kubernetes.io/config.mirror"
_ANNOTATION_BYTES = 256 * 1024
_NO_POLICY = PolicySpec()


class WebhookConfig(Struct, frozen=True):
    policy: PolicySpec | None
    recommendations: Recommendations
    cluster: ClusterView


class Review(Struct, frozen=True):
    subject: str = ""
    """The workload, as `Kind namespace/name`."""
    patch: Sequence[Json] = ()
    violations: Sequence[Finding] = ()
    """How the pod breaks the policy."""
    remarks: Sequence[Finding] = ()


def review_pod(data: Json, namespace: str, config: WebhookConfig) -> Review:
    # A mirror pod only shows what a kubelet already runs.
    if dig(data, (*ON_WORKLOAD, _MIRROR)) is not None:
        return Review()
    return _Reviewer(data, namespace, config).review()


class _Reviewer:
    def __init__(self, data: Json, namespace: str, config: WebhookConfig) -> None:
        self.data, self.config = data, config
        self.policy = config.policy or _NO_POLICY
        self.root = Field.root(Document(data))
        pod_set = read_template("main", self.root)
        self.owners = owners_of(
            self.root["metadata"].mapping(), pod_set.pod.labels, resolver_for(self.policy.kinds)
        )
        kind, name, role = self.owners[0][:3]
        self.key = Key("", kind, namespace, name)
        self.arrived = replace(pod_set, name=role)
        self.manifest = Manifest(self.root.reporter.document, self.key, "v1", True, data)
        self.decided = Reporter(self.manifest.document)
        """The findings on the decided pod. These errors are violations, unlike those of `root`."""

    def review(self) -> Review:
        if self.root.reporter.errors:
            return self._outcome()
        cluster = self.config.cluster
        rules = cluster.rules(self.key.namespace)
        recovered = recover(
            self.data,
            self.arrived.pod,
            rules,
            self.policy.injectors,
            knows_cluster=cluster.knows_cluster,
        )
        # These only warn, as a container that an annotation names may yet be injected.
        check_annotations(Workload(self.manifest, (self.arrived,)), self.root)
        pod_set = replace(self.arrived, pod=recovered.declared)
        sized = self._size(pod_set, recovered, self._advice(pod_set, recovered), self.decided)
        if sized is None:
            return self._outcome()
        patch = self._patch(sized, recovered)
        report_admission(self.arrived, replace(sized.admission, doubts=()), self.root.reporter)
        return self._outcome(patch)

    def _size(
        self, pod_set: PodSet, recovered: RecoveredPod, advice: Overrides, reporter: Reporter
    ) -> Sized | None:
        """Return None if the pod breaks the policy."""
        config, key = self.config, self.key
        asks = container_overrides(key, pod_set, Field(self.data, (), reporter), advice)
        if reporter.errors:
            return None
        catalog = catalog_for(key.namespace, config.policy, self.policy.classes)
        default = catalog.default.name if catalog.default else ""
        names = dict.fromkeys(ask.class_name.value if ask.class_name else default for ask in asks)
        catalog, omitted = applicable(
            catalog,
            names,
            recovered,
            pinned=key.kind == "DaemonSet" or bool(pod_set.pod.spec.get("nodeName")),
            knows_cluster=config.cluster.knows_cluster,
        )
        sized = size(pod_set, asks, catalog, recovered.rules, reporter)
        if reporter.errors:
            return None
        for code, text in omitted:
            reporter.report(code, (), text)
        return sized

    def _advice(self, pod_set: PodSet, recovered: RecoveredPod) -> Overrides:
        listed = self.config.recommendations.for_pod(self.key.namespace, self.owners)
        advice = {name: each for name, each in listed.items() if each.resizes or each.held}
        if not advice:
            return Overrides()
        # `recommend` saw the pod with the policy and the defaults applied, so compare with that.
        unadvised = self._size(pod_set, recovered, Overrides(), Reporter(self.manifest.document))
        return Overrides(
            resizes={
                (self.key, pod_set.name, name): self._resizes(advice[name], container)
                for container in (unadvised or unsized(pod_set, recovered.rules)).containers
                if (name := container.declared.name) in advice
            }
        )

    def _resizes(
        self, advice: ContainerAdvice, container: PlannedContainer
    ) -> Mapping[str, Resize]:
        name = advice.container
        if change := advice.change_in(container):
            text = (
                f"container {name} is not resized, because {change}. "
                "Run podsize recommend on its manifest again."
            )
            self.root.report(Webhook.ADVICE_OUTDATED, text)
            return {}
        pending = advice.pending_for(container)
        for resource in pending.held:
            text = (
                f"the {resource} of container {name} is not resized, because its HPA's target "
                "must move with it. Use podsize recommend --write."
            )
            self.root.report(Webhook.ADVICE_NEEDS_HPA, text)
        cuts = pending.unchecked_cuts(container)
        for resource in cuts:
            text = (
                f"the {resource} of container {name} is not lowered, because the advice was made "
                "without its current sizes. Run podsize recommend on its manifest."
            )
            self.root.report(Webhook.ADVICE_WITHOUT_SIZES, text)
        return {r: resize for r, resize in pending.resizes.items() if r not in cuts}

    def _patch(self, sized: Sized, recovered: RecoveredPod) -> list[Json]:
        fields = placed_fields(sized.placement, recovered, self.config.cluster)
        edits = [
            *resource_edits(self.arrived.pod, sized),
            *(Edit(("spec", name), value) for name, value in fields.items()),
        ]
        if not edits:
            return []
        mark = write_mark(recovered.declared, sized.admission.pod, recovered.defaults)
        patched = apply_edits(self.data, [*edits, Edit((*ON_WORKLOAD, PATCHED), mark)])
        if obstacle := self._counted_elsewhere() or self._new_refusal(patched, sized, recovered):
            # What was said about the decisions no longer applies.
            self.decided.findings.clear()
            self.decided.report(obstacle[0], (), obstacle[1], "warning")
            return []
        return list(admission_patch(self.data, patched))

    def _counted_elsewhere(self) -> tuple[Code, str] | None:
        annotations = dig(self.data, ON_WORKLOAD) or {}
        if counter := counted_by(self.arrived.pod, annotations, self.policy.gang):
            text = (
                f"the pod is left as it is, because {counter} counts it from its template. "
                "Size that with podsize render."
            )
            return Webhook.COUNTED_FROM_TEMPLATE, text
        return None

    def _new_refusal(
        self, patched: Json, sized: Sized, recovered: RecoveredPod
    ) -> tuple[Code, str] | None:
        """Say why the API server would refuse the patched pod, if it takes it unpatched."""
        stored, refusals = sized.admission.pod, sized.admission.violations
        if stored.pod_level:
            # After a patch its gaps are filled again, now counting the LimitRange's defaults.
            refusals = admit(replace(stored, overhead=None), recovered.rules).violations
        annotations = dig(patched, ON_WORKLOAD).items()
        if sum(len(f"{key}{value}".encode()) for key, value in annotations) > _ANNOTATION_BYTES:
            cause = f"its annotations leave no room for {PATCHED}. Shorten them."
        elif refusals and not admit(self.arrived.pod, recovered.rules).violations:
            cause = refusals[0].message
        else:
            return None
        return (
            Sizing.CANNOT_SIZE,
            f"nothing is changed, because the sized pod would be refused: {cause}",
        )

    def _outcome(self, patch: Sequence[Json] = ()) -> Review:
        rules = self.policy.ignore
        decided, others = (
            [
                replace(found, key=self.key, stands_alone=True)
                for found in distinct(reporter.findings)
            ]
            for reporter in (self.decided, self.root.reporter)
        )
        errors = [finding for finding in decided if finding.severity == "error"]
        rest = [finding for finding in decided if finding.severity != "error"] + others
        # A pod's own annotation silences remarks, but cannot excuse it from the policy.
        remarks = without_ignored(rest, rules, [self.manifest])
        return Review(
            str(self.key),
            patch,
            list(without_ignored(errors, rules, ())),
            sorted(remarks, key=lambda finding: SEVERITIES.index(finding.severity)),
        )
