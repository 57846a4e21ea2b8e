"""The version of Flux that the input installs, and the feature gates of its controllers."""

import json
import re
from contextlib import suppress

from msgspec import Struct

from podsize._model.errors import PodsizeError
from podsize._model.objects.document import dig
from podsize._model.objects.manifest import Manifest
from podsize._model.values.keys import Key
from podsize._sources.declarations.expander import Surroundings
from podsize._sources.flux.specs import InstanceSpec, spec_of

OPERATOR = "fluxcd.controlplane.io"
KUSTOMIZE, HELM = "kustomize-controller", "helm-controller"
_NEWEST = 9
"""Flux 2.9 is the newest whose source was read."""
_BEHIND = {KUSTOMIZE: 0, HELM: 3}
"""Flux 2.9 has kustomize-controller 1.9 and helm-controller 1.6."""
_TAG = re.compile(r":v?([01])\.(\d{1,3})\.\d")
_ONE_MINOR = re.compile(r"\s*[=~]?\s*v?2\.(\d{1,3})(?:\.[\w*.-]+)?\s*|.*<(=?)\s*v?2\.(\d{1,3}).*")
_GATE = re.compile(r"(?:--feature-gates=|,)(\w+)=(true|false)")


class FluxController(Struct, frozen=True):
    minor: int = _NEWEST
    """The second number of the Flux version that it belongs to."""
    gates: tuple[tuple[str, bool], ...] = ()
    is_assumed: bool = True
    """Whether the input does not install it."""

    @property
    def is_strict(self) -> bool:
        """Whether a variable that is not set fails a Kustomization."""
        return dict(self.gates).get("StrictPostBuildSubstitutions", self.minor >= 9)

    def post_render_strategy(self, asked: str) -> str:
        if self.minor < 9:
            return "combined" if self.minor == 8 else "nohooks"
        return asked or ("nohooks" if dict(self.gates).get("UseHelm3Defaults") else "combined")

    def __str__(self) -> str:
        why = "the newest, as the input installs none" if self.is_assumed else "as installed"
        return f"Flux 2.{self.minor} ({why})"


def installed(name: str, user: Manifest, surroundings: Surroundings) -> FluxController:
    """The controller of that name, from its Deployment or else from a FluxInstance."""
    for namespace in ("flux-system", user.key.namespace):
        if found := surroundings.lookup(Key("apps", "Deployment", namespace, name)):
            container = dig(found.data, ("spec", "template", "spec", "containers", 0))
            tag = _TAG.search(str(dig(container, ("image",))))
            minor = int(tag[1]) * (int(tag[2]) + _BEHIND[name]) if tag else _NEWEST
            return FluxController(minor, _gates(json.dumps(dig(container, ("args",)))), not tag)
    for instance in surroundings.objects(OPERATOR, "FluxInstance"):
        with suppress(PodsizeError):  # The instance's own expansion reports it.
            return _of_instance(name, spec_of(instance, InstanceSpec))
    return FluxController()


def _of_instance(name: str, spec: InstanceSpec) -> FluxController:
    """A range that has no upper end below Flux 3 follows the newest."""
    minor, text = _NEWEST, str(spec.distribution.version)
    if found := _ONE_MINOR.fullmatch(text):
        is_below = not found[2] and re.search(r"<\s*v?2\.\d+(\.0)?(?![.\d])", text)
        minor = int(found[1] or found[3]) - bool(is_below)
    patches = (each for each in spec.kustomize.patches if name in str(each.target or each.patch))
    shared = (each for each in spec.kustomize.patches if each.target and "name" not in each.target)
    return FluxController(
        minor, _gates(" ".join(each.patch for each in (*shared, *patches))), False
    )


def _gates(text: str) -> tuple[tuple[str, bool], ...]:
    return tuple((name, value == "true") for name, value in _GATE.findall(text))
