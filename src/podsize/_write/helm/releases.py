"""What a declared release needs written: values, and its layer of policy values."""

from collections.abc import Iterator, Sequence
from typing import Any

from podsize._engine.layers import differences, rests_on_policy
from podsize._engine.patches import in_fixed_order
from podsize._engine.whole_cores import as_number
from podsize._model.objects.document import Document, Json, dig, path_text
from podsize._model.objects.edits import Draft
from podsize._model.objects.manifest import identify
from podsize._model.values.keys import Path
from podsize._sources.argocd.charts import ApplicationRelease
from podsize._sources.helm.layers import POLICY_SUFFIX
from podsize._sources.helm.release import ChartRelease, ValuesSource
from podsize._sources.helm.values import layer_text, values_in
from podsize._sources.helmfile.release import HelmfileRelease
from podsize._sources.own_files import author_of, derived_header, own_file_edits, read_own_file
from podsize._sources.provenance import FieldRef
from podsize._sources.source import Source
from podsize._write.candidates import Slot, best_first
from podsize._write.choosing import Need, Option
from podsize._write.helm.layers import ValuesLayers, layers_of, list_on
from podsize._write.helm.probing import Sandbox, put
from podsize._write.helm.routing import Router, Want
from podsize._write.helm.sandboxes import ReleaseSandbox
from podsize._write.readers import Field, Value, describe, field_stack, in_environment
from podsize._write.request import Proposal, WriteRequest
from podsize._yaml.editing.splicing import ABSENT

Values = dict[Path, Any]
"""Single values by their paths. None takes one away."""


class ReleaseWriter:
    def __init__(self, source: ValuesSource, request: WriteRequest) -> None:
        self._source, self._release = source, source.release
        self._changes, self._request = request.changes_to(source), request
        self._router = Router(str(source.key), source.declared, self._changes, request)
        self.values: Values = {}
        """Those that the user asked for, once `propose` has found them."""
        self.patched: list[Need] = []
        """The changes to fields that a post-renderer's patch sets."""
        self._environment = request.analysis.environment
        self.sandbox: ReleaseSandbox | None = None

    def propose(self) -> Proposal:
        """The edit of the policy's layer, and the findings."""
        router, file = self._router, self._release.policy_file
        wants, derived = list(router.wants()), {}
        old = read_own_file(file) if file else None
        is_spared = old is not None and self._request.spares(author_of(old))
        patched = [self._patch(want) for want in wants]
        self.patched = list(filter(None, patched))
        if wants := [want for want, need in zip(wants, patched, strict=True) if need is None]:
            sandbox = self.sandbox = ReleaseSandbox(self._source)
            wants = router.reachable(sandbox, wants)
            asked = [want for want in wants if not want.is_derived]
            if resized := router.with_values({}, sandbox, asked):
                router.verify(sandbox.render(resized), asked)
                self.values = changed_values(sandbox.values, resized)
                sandbox.keep(resized)
            # It may hold values that this render hides.
            is_spared = is_spared and router.is_as_planned(sandbox.render(values_in(old)), wants)
            derived = {} if is_spared else self._derived(sandbox, wants)
        if file is None or is_spared or not (derived or values_in(old)):
            return Proposal(findings=router.findings)
        text = derived_header(rests_on_policy(self._changes))
        text += layer_text(in_fixed_order(derived), old)
        return Proposal(own_file_edits(file, old, text), router.findings)

    def _patch(self, want: Want) -> Need | None:
        document, edit = want.change.manifest.document, want.edit
        if want.is_derived or edit.value is None:
            return None
        subject = Field(FieldRef(document, edit.path))
        holding = (s for s in field_stack(document, edit.path).slots if s.held is not ABSENT)
        value = as_number(edit, document.data).value
        options = [Option(slot, slot.spelt(value), subject) for slot in holding]
        reader = in_environment(self._environment, identify(document, "").key)
        owner = FieldRef(self._source.declared_by)
        return Need(reader, options, owner, _adding_values(self._source)) if options else None

    def _derived(self, sandbox: ReleaseSandbox, wants: list[Want]) -> Json:
        derived = [want for want in wants if want.is_derived]
        if not derived:
            return {}
        # Helm replaces a list whole, so the layer's copy of one must have the resized values too.
        heads = {list_on(self._router.route_of(want)) for want in derived} - {None}
        beside = [w for w in wants if w.is_derived or list_on(self._router.route_of(w)) in heads]
        layer = self._router.with_values({}, sandbox, beside)
        owner, layers = FieldRef(self._source.declared_by), layers_of(self._source)
        if layers is None or self._release.policy_file is None:
            cause = f"{self._source.key} has no file for the values that follow from the policy."
            raise owner.problem(f"{cause} {_adding_policy_layer(self._source)}")
        for route in filter(layers.beats_policy_layer, changed_values(sandbox.values, layer)):
            raise owner.problem(
                f"{self._source.key}: the policy changes {path_text(route)}, which is set above "
                f"{self._release.policy_file}. Move it into a values file that comes before."
            )
        self._router.verify(sandbox.render(layer), wants)
        return layer


def changed_values(computed: Json, extra: Json) -> Values:
    """What `extra` sets, without what it only has because Helm replaces lists whole."""
    return dict(_leaves(computed, extra, ()))


def _leaves(old: Any, new: Any, path: Path) -> Iterator[tuple[Path, Any]]:
    if isinstance(new, dict) and new:
        for key, value in new.items():
            yield from _leaves(dig(old, (key,)), value, (*path, key))
    elif isinstance(new, list) and isinstance(old, list):
        yield from ((edit.path, edit.value) for edit in differences(old, new, path))
    else:
        yield path, new


def needs_of(
    source: Source, environment: str | None, values: Values, sandbox: Sandbox
) -> Iterator[Need]:
    layers = layers_of(source)
    assert layers is not None
    owner = FieldRef(
        source.declared_by if isinstance(source, ValuesSource) else Document({}, source.path)
    )
    whole = Draft({})
    for route, value in values.items():
        put(whole, sandbox.values, route, value)
    for route, value in values.items():
        stack = layers.stack(route)
        if value is None:
            is_alone = stack.holders == 1 and not sandbox.has_default(route)
            options = list(_removals(stack.slots, route, is_alone=is_alone))
        else:
            options = [Option(s, s.spelt(value), Value(route)) for s in best_first(stack.slots)]
        if (head := list_on(route)) and not _holds_secrets(source):
            options += _copies(layers, head, dig(sandbox.values, head), dig(whole.data, head))
        options.sort(key=lambda option: option.slot.rank)
        yield Need(describe(environment, source), options, owner, _adding_values(source))


def _removals(slots: Sequence[Slot], route: Path, *, is_alone: bool) -> Iterator[Option]:
    """A null takes away what a lower layer sets. A patch would not pass it on to Helm."""
    for slot in (slot for slot in best_first(slots) if not slot.takes_text):
        if slot.held is not ABSENT and (is_alone or list_on(route)):
            yield Option(slot, ABSENT, Value(route))
        elif not slot.is_patch:
            yield Option(slot, None, Value(route))


def _copies(layers: ValuesLayers, head: Path, old: Any, new: Any) -> list[Option]:
    """The whole list in a higher layer, unless variables went into it."""
    stack = layers.stack(head)
    if stack.holders and not any(slot.held == old for slot in stack.slots):
        return []
    above = (slot for slot in best_first(stack.slots) if slot.held is ABSENT)
    return [Option(slot, new, Value(head)) for slot in above]


def _holds_secrets(source: Source) -> bool:
    release = source.release if isinstance(source, ValuesSource) else None
    return isinstance(release, ChartRelease) and release.holds_secrets


def _adding_values(source: Source) -> str:
    if not isinstance(source, ValuesSource):
        return "Add a values file for this environment, and give it as the last --values."
    name = source.key.name
    if isinstance(source.release, HelmfileRelease):
        file = f"{name}-{{{{ .Environment.Name }}}}.yaml"
        return f"Add a file for each environment, such as {file}, last in the release's values."
    if isinstance(source.release, ApplicationRelease):
        return f"Add a file that only it reads, such as values-{name}.yaml, last in its valueFiles."
    return (
        f"Add a patch for it, such as {name}-values.yaml, to this environment's kustomization, "
        "or give it a ConfigMap of this environment's under valuesFrom."
    )


def _adding_policy_layer(source: ValuesSource) -> str:
    start = f"Add {source.key.name}{POLICY_SUFFIX} with {{}} in it for this environment,"
    if isinstance(source.release, HelmfileRelease):
        return f"{start} last in the release's values."
    if isinstance(source.release, ApplicationRelease):
        return f"{start} last in its valueFiles."
    return f"{start} make a ConfigMap of it with a configMapGenerator, and list that in valuesFrom."
