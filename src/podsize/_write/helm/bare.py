"""The layers of a chart that nothing deploys."""

import shlex
from collections.abc import Iterator

from podsize._model.errors import PodsizeError
from podsize._sources.helm.bare import BareRelease, policy_files_beside
from podsize._sources.helm.release import DeclaredRelease
from podsize._sources.helm.values.layers import POLICY_SUFFIX, Layer, ValuesFile
from podsize._write.candidates import Rank
from podsize._write.edits.own_files import own_file_edits
from podsize._write.helm.deployer import DeployerLayers, is_other_values_file
from podsize._write.wanted import Candidate


class BareLayers(DeployerLayers):
    _release: BareRelease

    @staticmethod
    def takes(release: DeclaredRelease) -> bool:
        return isinstance(release, BareRelease)

    @property
    def way_out(self) -> str:
        return "Add a values file for this environment, and give it as the last --values."

    def ranked(self) -> Iterator[tuple[Layer, Rank]]:
        """Only the last values file is written, or else the chart's values.yaml."""
        files = self._own_files()
        if not files:
            yield ValuesFile(self._release.target), Rank.HOLDS
        elif defaults := self._release.own_file("values.yaml"):
            yield ValuesFile(defaults), Rank.NEVER
        for layer, rank in super().ranked():
            is_earlier = isinstance(layer, ValuesFile) and [layer] != files[-1:]
            yield layer, Rank.NEVER if is_earlier else rank

    def passes_over(self, file: str) -> bool:
        return is_other_values_file(file, self._release)

    def with_policy_file(
        self, header: str, text: str, environment: str | None
    ) -> Iterator[Candidate]:
        """No file lists a bare chart's values, so the user has to name the new one."""
        own, first = policy_files_beside(self._release.target)
        path = own if environment or self._checkout.is_file(first) else first
        if self._checkout.is_file(path):
            raise PodsizeError(
                f"{path} was made for other values. Give these a file of their own: "
                f"add --values NAME{POLICY_SUFFIX}."
            )
        advice = f"Give Helm --values {shlex.quote(path)}, last."
        return iter([Candidate(edits=own_file_edits(path, None, header + text), advice=[advice])])
