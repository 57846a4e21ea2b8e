"""What a write must know of the tool that deploys a release, such as Flux or Argo CD."""

import os
from collections.abc import Iterator
from typing import Any

from podsize._model.objects.difference import ABSENT
from podsize._model.values.keys import Path
from podsize._sources.helm.release import ChartRelease, DeclaredRelease, ReleaseSource
from podsize._sources.helm.values.layers import (
    Layer,
    Parameter,
    ValuesFile,
    files_in,
    policy_file_of,
)
from podsize._sources.provenance import FieldRef
from podsize._system.checkout import is_within
from podsize._write.candidates import Rank, feeds_of
from podsize._write.edits.location import Location, located
from podsize._write.wanted import Candidate


class DeployerLayers:
    """A subclass says which of one tool's layers may take a value, and how to add a layer."""

    def __init__(self, source: ReleaseSource) -> None:
        self._release, self._name = source.release, source.key.name
        self._checkout = source.release.options.checkout

    @staticmethod
    def takes(release: DeclaredRelease) -> bool:
        raise NotImplementedError

    @property
    def way_out(self) -> str:
        """This tells the user what to do if no candidate works."""
        raise NotImplementedError

    @property
    def has_templates(self) -> bool:
        """Whether template actions may set a value, in a way that no slot shows."""
        return False

    def ranked(self) -> Iterator[tuple[Layer, Rank]]:
        """Yield the layers in rising precedence, each with the best rank for its slots.

        Parameters are left out, as they come last for every tool.
        """
        return ((e, Rank.HOLDS) for e in self._release.layers if not isinstance(e, Parameter))

    def passes_over(self, file: str) -> bool:
        """Whether the release takes no value from this real path, although that is an input."""
        return False

    def with_value(self, route: Path, value: Any) -> Iterator[Candidate]:
        """Yield the ways to put a value into a new layer that only this environment reads."""
        return iter(())

    def with_policy_file(
        self, header: str, text: str, environment: str | None
    ) -> Iterator[Candidate]:
        """Yield the ways to create and list a file of derived values."""
        raise NotImplementedError

    def _own_files(self) -> list[ValuesFile]:
        """Return the user's values files."""
        return [
            e for e in self._release.layers if isinstance(e, ValuesFile) and not policy_file_of(e)
        ]


def is_other_values_file(file: str, release: ChartRelease) -> bool:
    """Whether a real path lies in the chart's folder, and the release is not given it.

    Such a file is usually another environment's. Most are not even inputs (see `idle_files`), but
    that cannot be proved for a chart whose dependencies are not at hand.
    """
    resolved, (folder, name) = release.options.checkout.resolved, os.path.split(file)
    if name == "values.yaml" or name.startswith("."):
        return False
    own = map(resolved, (*files_in(release.layers), *release.other_files))
    return is_within(folder, resolved(str(release.chart))) and file not in own


def list_places(holder: FieldRef) -> list[Location]:
    """A patch replaces a list whole, so only the last layer that has it can take an entry."""
    layers = (each for each, _ in feeds_of(holder) if not each.is_template)
    places = [place for each in layers if (place := located(each.holder))]
    holding = [place for place in places if place.value is not ABSENT]
    return holding[-1:] if holder.value else places[::-1]
