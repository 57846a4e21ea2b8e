"""A layer of values that only one environment reads, which podsize creates and lists."""

import os
import re
from collections.abc import Iterator, Sequence
from typing import Any

from msgspec.structs import replace

from podsize._model.objects.difference import ABSENT
from podsize._model.objects.document import Json
from podsize._model.objects.edits import Edit
from podsize._model.values.keys import Path
from podsize._sources.argocd.charts import ApplicationRelease
from podsize._sources.flux.releases import FluxRelease
from podsize._sources.helm.release import ReleaseSource
from podsize._sources.helm.values.layers import POLICY_SUFFIX, ValuesFile
from podsize._sources.helmfile.release import HelmfileRelease
from podsize._sources.helmfile.states import DEFAULT_ENVIRONMENT
from podsize._sources.provenance import FieldRef
from podsize._system.checkout import is_within
from podsize._write.candidates import feeds_of
from podsize._write.edits.location import Location, located, new_file, values_file
from podsize._write.edits.own_files import own_file_edits
from podsize._write.helm.layers import values_list
from podsize._write.kustomize.patches import new_patches, resources_of
from podsize._write.wanted import Candidate
from podsize._yaml.dumping import dump_documents

VALUES_KEY = "values.yaml"
_ENVIRONMENT = "{{ .Environment.Name }}"
_EMPTY = "{}\n"


class NewLayers:
    def __init__(self, source: ReleaseSource, environment: str | None) -> None:
        self._release, self._environment = source.release, environment
        self._name, self._checkout = source.key.name, source.release.options.checkout

    @property
    def way_out(self) -> str:
        """What the user can do if no candidate works."""
        if isinstance(self._release, HelmfileRelease):
            file = f"{self._name}-{_ENVIRONMENT}.yaml"
            return f"Add a file for each environment, such as {file}, last in the release's values."
        if isinstance(self._release, ApplicationRelease):
            file = f"values-{self._name}.yaml"
            return f"Add a file that only it reads, such as {file}, last in its valueFiles."
        if isinstance(self._release, FluxRelease):
            return "Give it a ConfigMap of this environment's under valuesFrom, or an overlay."
        return "Add a values file for this environment, and give it as the last --values."

    def with_value(self, route: Path, value: Any) -> Iterator[Candidate]:
        release = self._release
        if isinstance(release, HelmfileRelease):
            for listed, paths in self._for_each_environment(release, ".yaml"):
                values: dict[Location, Any] = {new_file(path): {} for path in paths[1:]}
                yield Candidate({new_file(paths[0]).at(route): value, **values}, [listed])
        elif isinstance(release, FluxRelease) and value is not None:
            yield from new_patches(release.declared_by, Edit(("spec", "values", *route), value))
        elif isinstance(release, ApplicationRelease) and value is not None:
            helm = release.settings.at("helm")
            # A valuesObject would switch the text of `values` off.
            if helm.at("valuesObject").value or not helm.at("values").value:
                if helm.document is release.declared_by:
                    edit = Edit((*helm.path, "valuesObject", *route), value)
                    yield from new_patches(release.declared_by, edit)
                for override in self._override_file(release):
                    yield Candidate({override.at(("helm", "valuesObject", *route)): value})

    def with_policy_file(self, header: str, text: str) -> Iterator[Candidate]:
        release = self._release
        if isinstance(release, HelmfileRelease):
            for listed, paths in self._for_each_environment(release, POLICY_SUFFIX):
                files = (paths[0], header + text), *((path, _EMPTY) for path in paths[1:])
                yield Candidate(listed=[listed], part=(_policy_files, files))
        elif isinstance(release, FluxRelease):
            yield from self._in_config_map(release, header, text)
        elif isinstance(release, ApplicationRelease):
            yield from self._in_value_files(release, header + text)

    def _override_file(self, release: ApplicationRelease) -> Iterator[Location]:
        """Argo CD lays this file over the source of one of an ApplicationSet's Applications."""
        is_generated = any(each.is_template for each, _ in feeds_of(release.settings.at("helm")))
        if is_generated and isinstance(release.chart, str):
            path = os.path.join(release.chart, f".argocd-source-{self._name}.yaml")
            if not self._checkout.is_file(path):
                yield new_file(path)
            elif there := values_file(path, self._checkout):
                yield there

    def _for_each_environment(
        self, release: HelmfileRelease, ending: str
    ) -> Iterator[tuple[tuple[Location, str], list[str]]]:
        """The entry to list, and its files with this environment's first. helmfile needs all."""
        state = release.state
        names = dict.fromkeys(
            (state.environment, *(state.data.get("environments") or ()), DEFAULT_ENVIRONMENT)
        )
        entry = f"{self._name}-{_ENVIRONMENT}{ending}" if len(names) > 1 else self._name + ending
        paths = [state.path(entry.replace(_ENVIRONMENT, name)) for name in names]
        if (listed := values_list(release)) and not any(map(self._checkout.is_file, paths)):
            yield (listed, entry), paths

    def _in_config_map(self, release: FluxRelease, header: str, text: str) -> Iterator[Candidate]:
        """The entry is optional, so a HelmRelease that other environments share can have it."""
        owner, name = release.declared_by, f"{self._name}-podsize"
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
        for place in _list_places(FieldRef(owner, ("spec", "valuesFrom"))):
            yield Candidate(listed=[*listed, (place, entry)], edits=edits)

    def _in_value_files(self, release: ApplicationRelease, text: str) -> Iterator[Candidate]:
        """The file goes beside the last of the Application's, or else into its chart's folder."""
        listed, words = release.settings.at("helm", "valueFiles"), (self._name, self._environment)
        name = re.sub(r"[^\w.-]+", "-", "-".join(filter(None, words))) + POLICY_SUFFIX
        entry, folder = name, release.folder()
        files = [each.path for each in release.layers if isinstance(each, ValuesFile)]
        start, last = os.path.split(str((listed.value or [""])[-1]))
        if files and os.path.basename(files[-1]) == last:
            entry, folder = os.path.join(start, name), os.path.dirname(files[-1]) or "."
        path = os.path.join(folder, name)
        if not folder or self._checkout.is_file(path):
            return
        edits = own_file_edits(path, None, text)
        entries, overlay = [*(listed.value or ()), entry], resources_of(release.declared_by)
        # Others would get the entry from a base or an ApplicationSet, and might agree only today.
        for place in _list_places(listed):
            if not overlay or is_within(place.file, os.path.dirname(overlay.file)):
                yield Candidate(listed=[(place, entry)], edits=edits)
        if listed.document is release.declared_by:
            patches = new_patches(release.declared_by, Edit(listed.path, entries))
            yield from (replace(each, edits=[*each.edits, *edits]) for each in patches)
        for override in self._override_file(release):
            yield Candidate({override.at(("helm", "valueFiles")): entries}, edits=edits)


def config_map(metadata: Any, values: str) -> str:
    data: Json = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata}
    lines = "".join(f"    {line}" for line in values.splitlines(keepends=True))
    return f"{dump_documents([data])}data:\n  {VALUES_KEY}: |\n{lines}"


def _list_places(holder: FieldRef) -> list[Location]:
    """A patch replaces a list whole, so only the last layer that has it can take an entry."""
    layers = (each for each, _ in feeds_of(holder) if not each.is_template)
    places = [place for each in layers if (place := located(each.holder))]
    holding = [place for place in places if place.value is not ABSENT]
    return holding[-1:] if holder.value else places[::-1]


def _policy_files(parts: Sequence[Sequence[tuple[str, str]]]) -> Candidate:
    """An environment that has values of its own fills the file that the others leave empty."""
    texts = dict(sorted((file for part in parts for file in part), key=lambda e: e[1] != _EMPTY))
    return Candidate(edits=[e for path in texts for e in own_file_edits(path, None, texts[path])])
