"""A made-up kind that deploys files, to test expansion without Flux, Argo CD or any program."""

from podsize._model.results.uncounted import not_counted
from podsize._model.values.keys import Key
from podsize._sources.declarations.expander import Expansion
from podsize._sources.files.source import FileRef
from podsize._sources.registry import DEPLOYERS
from podsize._sources.source import Deployed

from support.builders import manifest


class BundleRef(FileRef, frozen=True):
    def parts(self):
        return self.inputs()


def bundle(name, *files, **spec):
    return manifest("test.example/v1", "Bundle", name, {"files": list(files), **spec})


def expand_bundle(found, surroundings):
    spec = found.data["spec"]
    files = spec["files"]
    if name := spec.get("filesFrom"):
        held = surroundings.lookup(Key("", "ConfigMap", found.key.namespace, name))
        if held is None:
            entry = not_counted(found, "its list is missing", "Add it.", detail=name)
            return Expansion(uncounted=[entry])
        files = held.data["data"]["files"].split()
    refs = [BundleRef(file, True, surroundings.options.checkout) for file in files]
    return Expansion([Deployed(ref, spec.get("cluster")) for ref in refs])


def register_bundles(monkeypatch):
    monkeypatch.setitem(DEPLOYERS, ("test.example", "Bundle"), f"{__name__}:expand_bundle")
