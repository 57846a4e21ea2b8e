"""Which pods an injector acts on."""

from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase

from msgspec import Struct

from podsize._model.errors import shown
from podsize._model.findings.codes import Injecting
from podsize._model.objects.fields import Field
from podsize._model.objects.pod import Pod
from podsize._model.policy.injectors import Condition, GlobsByKey, Injector, Match


class Namespace(Struct, frozen=True):
    name: str
    labels: Mapping[str, str] = {}
    annotations: Mapping[str, str] = {}
    place: Field | None = None
    """The Namespace's annotations, if the object is in the input."""
    known: bool = True
    """False if neither the input nor the cluster says what labels it has."""


class ShownPod(Struct, frozen=True):
    """A pod as an injector is shown it."""

    pod: Pod
    annotations: Mapping[str, str]
    namespace: Namespace
    place: Field
    """The pod's annotations, or the pod's own field if its kind has no place for them."""
    annotatable: bool
    inherited: Mapping[str, Field] = {}
    """The annotations that an operator copies from elsewhere in its object."""

    def field(self, annotation: str) -> Field:
        """Return the field for a finding on an annotation. It may be in the Namespace."""
        if annotation in self.annotations:
            return self.inherited.get(annotation, self.place[annotation])
        return self.place if self.namespace.place is None else self.namespace.place[annotation]


def texts_in(values: object) -> dict[str, str]:
    """Keep the labels or annotations that are text. Whoever reads the object reports the others."""
    entries = values.items() if isinstance(values, dict) else ()
    return {key: value for key, value in entries if isinstance(value, str)}


def is_among(value: str, globs: str | Iterable[str]) -> bool:
    return any(fnmatchcase(value, glob) for glob in ([globs] if isinstance(globs, str) else globs))


def has_values(given: Mapping[str, str], wanted: GlobsByKey) -> bool:
    return all(key in given and is_among(given[key], globs) for key, globs in wanted.items())


def has_any(given: Mapping[str, str], wanted: GlobsByKey) -> bool:
    return any(key in given and is_among(given[key], globs) for key, globs in wanted.items())


def _matches(match: Match, candidate: ShownPod) -> bool:
    namespace = candidate.namespace
    return (
        (not match.pod_annotations or has_values(candidate.annotations, match.pod_annotations))
        and (not match.pod_labels or has_values(candidate.pod.labels, match.pod_labels))
        and has_values(namespace.annotations, match.namespace_annotations)
        and has_values(namespace.labels, match.namespace_labels)
        and (not match.namespaces or is_among(namespace.name, match.namespaces))
    )


def _holds(condition: Condition, candidate: ShownPod) -> bool:
    pod = candidate.pod
    return (
        _matches(condition, candidate)
        and (not condition.host_network or pod.spec.get("hostNetwork") is True)
        and (not condition.has_node or bool(pod.spec.get("nodeName")))
        and (
            not condition.containers or any(c.name in condition.containers for c in pod.containers)
        )
        and not any(_matches(exception, candidate) for exception in condition.unless)
    )


def any_holds(conditions: Iterable[Condition], candidate: ShownPod) -> bool:
    return any(_holds(condition, candidate) for condition in conditions)


def acts_on(injector: Injector, candidate: ShownPod) -> bool:
    return any_holds(injector.when, candidate) and not any_holds(injector.never, candidate)


def templates_of(injector: Injector, candidate: ShownPod) -> list[str]:
    listed = candidate.annotations.get(injector.template_annotation, injector.default_template)
    return [name.strip() for name in listed.split(",")]


def unknown_templates(injector: Injector, candidate: ShownPod) -> list[str]:
    known = {"", injector.default_template, *injector.empty_templates}
    known.update(container.template for container in injector.containers)
    return [name for name in templates_of(injector, candidate) if name not in known]


def heeds_namespaces(injector: Injector) -> bool:
    return any(each.namespace_labels or each.namespace_annotations for each in injector.when)


def check_switches(injector: Injector, candidate: ShownPod, *, selected: bool) -> bool:
    """Report the switches that the injector cannot read, and return whether it reads them all."""
    on_namespace = {key for each in injector.when for key in each.namespace_annotations}
    for key, globs in injector.switches.items():
        # Of a pod that it does not select, it only reads what could select it.
        if not (selected or any(key in each.pod_annotations for each in injector.when)):
            continue
        inherited = candidate.namespace.annotations.get(key) if key in on_namespace else None
        for value, whose in ((candidate.annotations.get(key), ""), (inherited, "the Namespace's ")):
            if value is not None and not is_among(value, globs):
                start = f"{whose}{key} is {shown(value)}, which {injector.name} cannot read, so it"
                fix = f'Write "{globs if isinstance(globs, str) else globs[0]}", or remove it.'
                if injector.unreadable_switch == "refuse":
                    text = f"{start} refuses the pod. {fix}"
                    candidate.field(key).report(Injecting.INJECTOR_REFUSES, text)
                else:
                    text = f"{start} injects nothing. {fix}"
                    candidate.field(key).report(Injecting.INJECTOR_IGNORES, text)
                return False
    return True


def check_namespace(injector: Injector, candidate: ShownPod) -> bool:
    """Report a namespace in which the injector refuses pods. Return whether it accepts them."""
    name = candidate.namespace.name
    if name in injector.refused_in:
        text = f"{injector.name} refuses to inject in namespace {name}, and so refuses the pod."
        candidate.place.report(Injecting.INJECTOR_REFUSES, f"{text} Move it, or switch that off.")
    return name not in injector.refused_in
