"""Which autoscaler drives a workload: one that was given, or one built from its annotations."""

from collections.abc import Container, Sequence

from msgspec import Struct

from podsize._kinds.autoscalers import HPA, Horizontal
from podsize._model.errors import InvalidValueError, shown
from podsize._model.findings.codes import Scaling, Sizing
from podsize._model.objects.document import Json, dig
from podsize._model.objects.fields import INT32_MAX, Field
from podsize._model.objects.manifest import Manifest
from podsize._model.objects.workload import Autoscaler, Workload
from podsize._model.values.keys import Key
from podsize._policy.annotations import MAX_REPLICAS, MIN_REPLICAS, ON_WORKLOAD, SCALE_ON
from podsize._policy.autoscaling.hpa import combine_rules, hpa_object
from podsize._policy.catalog import Catalog


class AutoscalerChoice(Struct, frozen=True):
    autoscaler: Autoscaler | None = None
    generated: tuple[Json, ...] = ()
    superseded: tuple[Manifest, ...] = ()
    """The HPAs that podsize generated earlier, which `generated` updates or removes."""


_UNSCALED = AutoscalerChoice()


def choose_autoscaler(
    workload: Workload,
    root: Field,
    given: Sequence[Horizontal],
    catalog: Catalog,
    taken: Container[Key],
) -> AutoscalerChoice:
    """The `given` autoscalers target this workload. A new one may have no name in `taken`."""
    if not given and not dig(root.value, ON_WORKLOAD):
        return _UNSCALED
    annotations = root.at(ON_WORKLOAD)
    present = annotations.mapping()
    ours = [h for h in given if h.manifest.is_generated and h.manifest.key[:2] == HPA]
    theirs = [h for h in given if h not in ours]
    superseded = tuple(h.manifest for h in ours)
    in_charge = _check_given(workload, theirs)
    if MAX_REPLICAS not in present:
        for key in present.keys() & {MIN_REPLICAS, SCALE_ON}:
            text = f"{key} has no effect without {MAX_REPLICAS}. Add that, or remove this."
            annotations[key].report(Sizing.IGNORED_ANNOTATION, text)
        return AutoscalerChoice(in_charge, (), superseded)
    asked = annotations[MAX_REPLICAS]
    if workload.manifest.is_helm_hook:
        text = f"a Helm hook gets no HPA, so {MAX_REPLICAS} has no effect. Remove it."
        asked.report(Sizing.IGNORED_ANNOTATION, text)
        return AutoscalerChoice(in_charge, (), superseded)
    if theirs or any(pod_set.operator_scaling for pod_set in workload.pod_sets):
        who = str(theirs[0].manifest.key) if theirs else "its operator's HPA"
        text = f"{who} already scales it, so {MAX_REPLICAS} adds no HPA. Keep one of the two."
        asked.report(Scaling.AUTOSCALER_EXISTS, text)
        return AutoscalerChoice(in_charge, (), superseded)
    earlier = ours[0].autoscaler if ours else None
    built = _build(workload, annotations, catalog, earlier)
    if built is None or built is earlier:
        return AutoscalerChoice(earlier)
    if not ours and Key(*HPA, *workload.key[2:]) in taken:
        text = f"another HPA is already named {built.name}. Rename it, or write this one by hand."
        asked.report(Scaling.INVALID_AUTOSCALER, text)
        return AutoscalerChoice()
    reference = {
        "apiVersion": workload.manifest.api_version,
        "kind": workload.key.kind,
        "name": built.name,
    }
    namespace = dig(root.value, ("metadata", "namespace"))
    return AutoscalerChoice(built, (hpa_object(reference, namespace, built),), superseded)


def given_autoscaler(workload: Workload, given: Sequence[Horizontal]) -> AutoscalerChoice:
    """Use only the autoscaler that is given, whatever the workload's annotations ask for."""
    return AutoscalerChoice(_check_given(workload, given))


def _check_given(workload: Workload, given: Sequence[Horizontal]) -> Autoscaler | None:
    if not workload.scale.autoscalable:
        for each in given:
            text = f"its target, {workload.key}, cannot be scaled. Remove the autoscaler."
            each.target.field.report(Scaling.NOT_SCALABLE, text)
        return None
    by_operator = any(pod_set.operator_scaling for pod_set in workload.pod_sets)
    for each in given if by_operator else given[1:]:
        rival = "its operator's HPA" if by_operator else given[0].manifest.key
        text = f"{workload.key} is also scaled by {rival}, and the two fight. Keep one."
        each.target.field.report(Scaling.TWO_AUTOSCALERS, text)
    valid = [each.autoscaler for each in given if each.autoscaler]
    return max(valid, key=lambda autoscaler: autoscaler.max_replicas, default=None)


def _build(
    workload: Workload, annotations: Field, catalog: Catalog, earlier: Autoscaler | None
) -> Autoscaler | None:
    asked, scale_on = annotations[MAX_REPLICAS], annotations[SCALE_ON]
    if not workload.scale.autoscalable or not workload.manifest.named:
        text = f"an HPA cannot scale a {workload.key.kind}. Remove {MAX_REPLICAS}."
        if workload.scale.autoscalable:
            text = "an HPA finds its target by name. Set metadata.name."
        asked.report(Scaling.NOT_SCALABLE, text)
        return None
    least, most = annotated_count(annotations[MIN_REPLICAS], 1), annotated_count(asked, 1)
    if least is None or most is None:
        return None
    if least > most:
        text = (
            f"{MIN_REPLICAS} is {least}, above the maximum of {most}. Lower one or raise the other."
        )
        annotations[MIN_REPLICAS].report(Scaling.INVALID_AUTOSCALER, text)
        return None
    try:
        names = filter(None, (name.strip() for name in scale_on.text().split(",")))
        rules = combine_rules(names, catalog.policy.scalers)
    except InvalidValueError as error:
        if earlier and not catalog.has_policy:
            text = f"there is no policy to look up {SCALE_ON} in, so its HPA is left as it is."
            scale_on.report(Scaling.UNKNOWN_SCALER, text + " Give --policy.", "warning")
            return earlier
        scale_on.report(Scaling.UNKNOWN_SCALER, f"{SCALE_ON}: {error}")
        return None
    for name in rules.ignored:
        text = f"the rule {name} is ignored, as an earlier one covers its resource. Remove one."
        scale_on.report(Scaling.IGNORED_SCALE_RULE, text)
    metrics, behavior = tuple(rules.metrics), rules.behavior or None
    return Autoscaler("generated", workload.key.name, least, most, metrics, behavior)


def annotated_count(
    field: Field, default: int, wanted: str = "a whole number from 1"
) -> int | None:
    """Read a positive count from an annotation. None after reporting a bad one."""
    text = str(field.value).strip() if field else str(default)
    if text.isascii() and text.isdigit() and len(text) <= 10 and 1 <= int(text) <= INT32_MAX:
        return int(text)
    field.report(
        Sizing.INVALID_ANNOTATION, f"{field.path[-1]} must be {wanted}, not {shown(text)}."
    )
    return None
