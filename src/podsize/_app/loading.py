"""Reading for callers who plan later, or not at all."""

from collections.abc import Sequence

from msgspec.structs import replace

from podsize._app.discovery.found import discover
from podsize._app.discovery.specs import base_of, checkout_for, specs_of, with_clones
from podsize._app.environment import Environment, EnvironmentSpec, environment_of
from podsize._app.policy_file import read_policy_file
from podsize._environments.contents import joined
from podsize._environments.reading import Search, require_manifests
from podsize._environments.render_pool import Reader
from podsize._model.errors import PodsizeError
from podsize._model.objects.document import Document, position_of, reading_notes
from podsize._model.policy.spec import PolicySpec


class _Loaded(Document):
    """It remembers its environment, through whatever the caller does to the list."""

    __slots__ = ("environment", "is_opened")

    def __init__(self, document: Document, environment: Environment) -> None:
        super().__init__(
            document.data, document.file, position_of(document), reading_notes(document)
        )
        self.environment, self.is_opened = environment, document in environment.contents.opened


def load_documents(
    paths: Sequence[str], policy: PolicySpec | None, policy_file: str | None, allowed: Sequence[str]
) -> list[Document]:
    """An object that several environments share is there once for each."""
    flags = EnvironmentSpec(paths=tuple(paths), allowed=tuple(allowed))
    checkout = with_clones(checkout_for(flags, policy_file), policy)
    exclude = policy.exclude if policy else ()
    search = Search(Reader(), policy, exclude, base_of(paths), checkout=checkout)
    environments = discover(specs_of(flags, policy, checkout), search)
    whole = joined([each.contents for each in environments])
    if whole.problems:
        raise PodsizeError(*whole.problems)
    if not whole.documents and whole.uncounted:
        raise PodsizeError(*(f"{each.subject}: {each.reason}." for each in whole.uncounted))
    require_manifests(paths, whole)
    return [_Loaded(d, each) for each in environments for d in each.contents.documents]


def environments_of(
    documents: Sequence[Document], namespace: str, existing: Sequence[Document], version: str | None
) -> list[Environment]:
    """Objects that belong to no named environment join every one."""
    names = [d.environment.name if isinstance(d, _Loaded) else None for d in documents]
    known: list[str | None] = [name for name in dict.fromkeys(names) if name]
    environments = []
    for name in known or [None]:
        own = [d for d, home in zip(documents, names, strict=True) if home in (None, name)]
        loaded = [document for document in own if isinstance(document, _Loaded)]
        origins = list({id(d.environment): d.environment for d in loaded}.values())
        environment = environment_of(own, namespace, existing, version)
        if named := next((each for each in origins if each.name), None):
            environment = replace(
                environment,
                name=name,
                namespace=named.namespace if namespace == "default" else namespace,
                existing=existing or named.existing,
                kube_version=version or named.kube_version,
            )
        whole = joined([each.contents for each in origins])
        contents = replace(
            whole,
            sources=environment.contents.sources,
            opened={document for document in loaded if document.is_opened},
        )
        environments.append(replace(environment, contents=contents))
    return environments


def load_policy(path: str) -> PolicySpec:
    return read_policy_file(path)
