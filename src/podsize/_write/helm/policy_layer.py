"""The file that holds what a policy or an annotation derives for a release."""

import re
from collections.abc import Iterator
from typing import Any

from podsize._engine.changes.patches import in_fixed_order
from podsize._model.errors import PodsizeError
from podsize._model.objects.document import Json, dig
from podsize._model.objects.spelling import with_cores_as_text
from podsize._sources.helm.bare import BareRelease, layer_note
from podsize._sources.helm.release import ReleaseSource
from podsize._sources.helm.values.layers import POLICY_SUFFIX
from podsize._sources.own_files import MARK, derived_header
from podsize._write.edits.own_files import own_file_edits
from podsize._write.helm.deployer import DeployerLayers
from podsize._write.helm.layers import parsed_values
from podsize._write.request import WriteRequest
from podsize._write.wanted import Candidate
from podsize._yaml.dumping import dump_documents

_VALUES_KEY = "values.yaml"
_EMPTY = re.compile(r"(?:\s|#.*(?!.)|---|\{\s*\}|null|~)*")


class PolicyLayer:
    def __init__(self, source: ReleaseSource, request: WriteRequest) -> None:
        self._release = release = source.release
        self._environment = request.analysis.environment
        self._path = release.policy_file
        self.old = release.options.checkout.read(self._path) if self._path else None
        if isinstance(release, BareRelease):
            self._path = self._path or release.named_policy_file
        held: Any = parsed_values(self.old.text) if self.old else None
        self._config_map: Json | None = held if dig(held, ("kind",)) == "ConfigMap" else None
        text = dig(held, ("data", _VALUES_KEY))
        self._values = (parsed_values(text) if self._config_map else held) or {}
        name = self._path or f"{source.key.name}{POLICY_SUFFIX}"
        self.way_out = (
            f"What follows from the policy goes into a file of this environment's own, such as "
            f"{name}. Inline values and parameters beat that, so keep sizes in an earlier file."
        )

    def is_needed(self, values: Json) -> bool:
        """Once it is there, the file stays, as commands and lists name it."""
        return bool(values or self._values or (self._path and self.old is None))

    def candidates(
        self, values: Json, from_policy: bool, deployer: DeployerLayers
    ) -> Iterator[Candidate]:
        if self.old and MARK not in self.old.text and not _EMPTY.fullmatch(self.old.text):
            cause = "podsize did not write these values, and would replace them."
            raise PodsizeError(f"{self._path}: {cause} Move them to a file of another name.")
        release, header = self._release, derived_header(from_policy)
        header += layer_note(release.target) if isinstance(release, BareRelease) else ""
        # It is not written again only to change the quotes of whole cores.
        is_same = with_cores_as_text(self._values) == with_cores_as_text(values)
        text = dump_documents([self._values if is_same else in_fixed_order(values)])
        if self._config_map:
            text = config_map(self._config_map.get("metadata"), text)
        if self._path:
            return iter([Candidate(edits=own_file_edits(self._path, self.old, header + text))])
        return deployer.with_policy_file(header, text, self._environment)


def config_map(metadata: Any, values: str) -> str:
    data: Json = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata}
    lines = "".join(f"    {line}" for line in values.splitlines(keepends=True))
    return f"{dump_documents([data])}data:\n  {_VALUES_KEY}: |\n{lines}"
