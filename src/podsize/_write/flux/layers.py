"""The layers of a HelmRelease's values."""

import os
from collections.abc import Iterator
from typing import Any

from podsize._model.objects.edits import Edit
from podsize._model.values.keys import Path
from podsize._sources.flux.releases import FluxRelease
from podsize._sources.helm.release import DeclaredRelease
from podsize._sources.helm.values.layers import POLICY_SUFFIX
from podsize._sources.provenance import FieldRef
from podsize._write.edits.own_files import own_file_edits
from podsize._write.helm.deployer import DeployerLayers, list_places
from podsize._write.helm.policy_layer import config_map
from podsize._write.kustomize.patches import new_patches, resources_of
from podsize._write.wanted import Candidate


class FluxLayers(DeployerLayers):
    _release: FluxRelease

    @staticmethod
    def takes(release: DeclaredRelease) -> bool:
        return isinstance(release, FluxRelease)

    @property
    def way_out(self) -> str:
        return "Give it a ConfigMap of this environment's under valuesFrom, or an overlay."

    def with_value(self, route: Path, value: Any) -> Iterator[Candidate]:
        if value is not None:
            yield from new_patches(
                self._release.declared_by, Edit(("spec", "values", *route), value)
            )

    def with_policy_file(
        self, header: str, text: str, environment: str | None
    ) -> Iterator[Candidate]:
        """The entry is optional, so a HelmRelease that other environments share can have it."""
        owner, name = self._release.declared_by, f"{self._name}-podsize"
        resources = resources_of(owner)
        beside = resources.source.name if resources else FieldRef(owner).written().document.file
        file = self._name + POLICY_SUFFIX
        path = os.path.join(os.path.dirname(beside or ""), file)
        if self._checkout.is_file(path):
            return
        own = FieldRef(owner, ("metadata", "namespace")).value
        text = config_map({"name": name} | ({"namespace": own} if own else {}), text)
        edits = own_file_edits(path, None, header + text)
        listed = [(resources, file)] if resources else []
        entry = {"kind": "ConfigMap", "name": name, "optional": True}
        for place in list_places(FieldRef(owner, ("spec", "valuesFrom"))):
            yield Candidate(listed=[*listed, (place, entry)], edits=edits)
