"""Applying a kustomization's patches and images to objects that are in no file."""

from collections.abc import Sequence

from podsize._model.objects.document import Json
from podsize._sources.kustomize.building.program import kustomize_program, run_kustomize
from podsize._sources.kustomize.kustomization import require_bounded, texts_to_load
from podsize._system.memory import Memory
from podsize._system.printed import Printed, RenderJob
from podsize._system.programs import scratch_folder
from podsize._yaml.dumping import dump_documents
from podsize._yaml.source import TextFile


def patched(
    objects: Sequence[Json], settings: Json, subject: str, memory: Memory, *, holds_secrets: bool
) -> list[Json]:
    def run() -> list[Printed]:
        for _, text in texts_to_load(settings):
            require_bounded(TextFile(f"{subject} (a patch)", text))
        contents = {
            "objects": objects,
            "kustomization": [settings | {"resources": ["objects.yaml"]}],
        }
        with scratch_folder(subject) as scratch:
            for name, content in contents.items():
                with open(f"{scratch}/{name}.yaml", "x", encoding="utf-8") as stream:
                    stream.write(dump_documents(content))
            return run_kustomize(subject, scratch, offline=True)

    job = RenderJob(
        inputs=lambda: (objects, settings),
        run=run,
        version=lambda: kustomize_program(subject).version,
        may_be_kept=not holds_secrets,
        is_whole=True,  # Another post-renderer may follow.
    )
    return [each.data for each in memory.rendered(job)]
