"""The layers of the values of a helmfile's release."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

from podsize._model.values.keys import Path
from podsize._sources.helm.release import DeclaredRelease
from podsize._sources.helm.values.layers import POLICY_SUFFIX, InlineValues, Layer, ValuesFile
from podsize._sources.helmfile.release import HelmfileRelease
from podsize._sources.helmfile.states import DEFAULT_ENVIRONMENT
from podsize._sources.helmfile.written import entries_of
from podsize._sources.provenance import FieldRef
from podsize._write.candidates import Rank
from podsize._write.edits.location import Location, located, new_file
from podsize._write.edits.own_files import own_file_edits
from podsize._write.helm.deployer import DeployerLayers
from podsize._write.wanted import Candidate

_ENVIRONMENT = "{{ .Environment.Name }}"
_EMPTY = "{}\n"


class HelmfileLayers(DeployerLayers):
    _release: HelmfileRelease

    @staticmethod
    def takes(release: DeclaredRelease) -> bool:
        return isinstance(release, HelmfileRelease)

    @property
    def way_out(self) -> str:
        file = f"{self._name}-{_ENVIRONMENT}.yaml"
        return f"Add a file for each environment, such as {file}, last in the release's values."

    @cached_property
    def has_templates(self) -> bool:
        return any(
            each.path.endswith(".gotmpl")
            if isinstance(each, ValuesFile)
            else not located(each.holder)
            for each in self._release.layers
        )

    def ranked(self) -> Iterator[tuple[Layer, Rank]]:
        yield from super().ranked()
        if self._values_list():
            yield InlineValues(self._listed.at(len(entries_of(self._listed)))), Rank.NEW

    def with_value(self, route: Path, value: Any) -> Iterator[Candidate]:
        for listed, paths in self._for_each_environment(".yaml"):
            values: dict[Location, Any] = {new_file(path): {} for path in paths[1:]}
            yield Candidate({new_file(paths[0]).at(route): value, **values}, [listed])

    def with_policy_file(
        self, header: str, text: str, environment: str | None
    ) -> Iterator[Candidate]:
        for listed, paths in self._for_each_environment(POLICY_SUFFIX):
            files = (paths[0], header + text), *((path, _EMPTY) for path in paths[1:])
            yield Candidate(listed=[listed], part=(_policy_files, files))

    def _for_each_environment(
        self, ending: str
    ) -> Iterator[tuple[tuple[Location, str], list[str]]]:
        """Yield the entry to list, and its files with this environment's first.

        helmfile fails unless each environment has one.
        """
        state = self._release.state
        names = dict.fromkeys(
            (state.environment, *(state.data.get("environments") or ()), DEFAULT_ENVIRONMENT)
        )
        entry = f"{self._name}-{_ENVIRONMENT}{ending}" if len(names) > 1 else self._name + ending
        paths = [state.path(entry.replace(_ENVIRONMENT, name)) for name in names]
        if (listed := self._values_list()) and not any(map(self._checkout.is_file, paths)):
            yield (listed, entry), paths

    @property
    def _listed(self) -> FieldRef:
        return FieldRef(self._release.declared_by).written().at("values")

    def _values_list(self) -> Location | None:
        """Return its `values`, unless a new list there would replace an inherited one."""
        listed, inherited = self._listed, self._release.settings.get("values")
        is_own = isinstance(listed.value, list) or not (listed.value or inherited)
        return located(listed) if is_own and listed.path[1:] else None


def _policy_files(parts: Sequence[Sequence[tuple[str, str]]]) -> Candidate:
    """An environment that has values of its own fills the file that the others leave empty."""
    texts = dict(sorted((file for part in parts for file in part), key=lambda e: e[1] != _EMPTY))
    return Candidate(edits=[e for path in texts for e in own_file_edits(path, None, texts[path])])
