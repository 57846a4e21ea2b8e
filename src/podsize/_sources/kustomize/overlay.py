"""A folder with a kustomization: building it as it is, or as it would be."""

import json
import os
from collections.abc import Iterable, Mapping

from podsize._engine.layers import Identity, by_identity, differences, with_layer
from podsize._model.objects.document import Document, Json, dig
from podsize._model.objects.edits import Edit, apply_edits
from podsize._model.objects.manifest import identify
from podsize._sources.kustomize.kustomization import Kustomization, possible_paths
from podsize._sources.kustomize.program import ANY_FILE, run_kustomize
from podsize._sources.own_files import is_from_policy, read_own_file
from podsize._sources.programs import BuildError, scratch_folder

GENERATED, RESIZED, DERIVED = (
    f"podsize-{name}.yaml" for name in ("generated", "resized", "policy")
)
LISTED_IN = {GENERATED: "resources", RESIZED: "transformers", DERIVED: "transformers"}
_HISTORY = ("metadata", "annotations", "alpha.config.kubernetes.io/transformations")


class Overlay(Kustomization):
    def __init__(self, file: str, *flags: str) -> None:
        super().__init__(file)
        self._flags = flags
        self.own = {name: read_own_file(self.path(name)) for name in LISTED_IN if self.uses(name)}
        """podsize's files that the kustomization lists. None for one that was deleted."""
        self.declared = self._without_policy_layer()
        layered = self._with_policy_layer()
        self.documents = [
            Document(_as_written(data, layered.get(key, data)), self.source.name)
            for key, data in self.declared.items()
        ]

    def uses(self, name: str) -> bool:
        return name in self.listed(LISTED_IN[name])

    def _without_policy_layer(self) -> dict[Identity, Json]:
        kept = [name for name in (GENERATED, RESIZED) if self.own.get(name)]
        if len(kept) == len(self.own):
            return self._build(self.folder or ".", *self._flags)
        return self.trial(self.registering(kept))

    def _with_policy_layer(self) -> dict[Identity, Json]:
        if not is_from_policy(self.own.get(DERIVED)):
            return {}
        try:
            if all(self.own.values()):
                return self._build(self.folder or ".", *self._flags)
            return self.trial(self.registering(filter(self.own.get, self.own)))
        except BuildError:  # The base has outgrown the layer, which `write` replaces.
            return {}

    def registering(self, names: Iterable[str]) -> Json:
        """The kustomization with just these of podsize's files listed."""
        settings, names = dict(self.settings), set(names)
        for field in ("resources", "transformers"):
            own = [name for name in LISTED_IN if LISTED_IN[name] == field]
            if any(self.uses(name) != (name in names) for name in own):
                others = [entry for entry in self.listed(field) if entry not in own]
                settings[field] = others + [name for name in own if name in names]
                if not settings[field]:
                    del settings[field]
        return settings

    def trial(self, settings: Json, files: Mapping[str, str] = {}) -> dict[Identity, Json]:
        """Build with another kustomization and other files, in a scratch folder of links."""
        real = os.path.realpath(self.folder)
        kustomization = json.dumps(settings, ensure_ascii=False)
        written = {**files, os.path.basename(self.source.name): kustomization}
        outside = (os.path.join(real, path) for path in possible_paths(settings) if ".." in path)
        inside = (os.path.join(real, name) for name in os.listdir(real) if name not in written)
        with scratch_folder(self.folder or ".") as scratch:
            mirror = scratch + os.path.splitdrive(real)[1]
            os.makedirs(mirror, exist_ok=True)
            for path in sorted(map(os.path.normpath, (*inside, *outside))):
                link = scratch + os.path.splitdrive(path)[1]
                if os.path.exists(path) and not os.path.lexists(link):
                    os.makedirs(os.path.dirname(link), exist_ok=True)
                    os.symlink(path, link)
            for name, text in written.items():
                with open(os.path.join(mirror, name), "x", encoding="utf-8") as stream:
                    stream.write(text)
            return self._build(mirror, ANY_FILE)

    def _build(self, folder: str, *flags: str) -> dict[Identity, Json]:
        documents = run_kustomize(self.folder or ".", folder, *flags)
        return by_identity(_without_history(document.data) for document in documents)


def _as_written(declared: Json, layered: Json) -> Json:
    """A generated object is podsize's own as a whole, so it needs no receipt."""
    if identify(Document(declared), "").is_generated:
        return layered
    return with_layer(declared, differences(declared, layered))


def _without_history(data: Json) -> Json:
    """The list of the transformers that ran would change with every patch of podsize's."""
    return apply_edits(data, [Edit(_HISTORY, None)]) if dig(data, _HISTORY) else data
