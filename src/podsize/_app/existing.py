"""Taking a snapshot, and reading what `--existing` names: snapshots, or any manifests."""

from collections.abc import Sequence
from contextlib import suppress

import msgspec

from podsize._app.policy_file import find_policy
from podsize._environments.reading import read_paths
from podsize._model.objects.document import Document, Json
from podsize._model.objects.snapshot import Coverage, is_coverage, read_coverage
from podsize._system.checkout import Checkout
from podsize._yaml.documents import objects_in

_LIST_START = b'{"apiVersion":"v1","kind":"List","items":[\n'

_SNAPSHOT_START = _LIST_START + b'{"apiVersion":"podsize.dev/v1","kind":"Snapshot",'


def take_snapshot(
    context: str | None, kubeconfig: str | None, policy_file: str | None, namespace: str | None
) -> tuple[list[Json], Coverage]:
    from podsize._clients.kubernetes.kubeconfig import connect
    from podsize._clients.kubernetes.listing import read_cluster

    policy, connection = find_policy(policy_file), connect(context, kubeconfig)
    own = [connection.config.namespace]
    return read_cluster(connection, policy, lambda: own, namespace)


def snapshot_json(objects: Sequence[Json]) -> bytes:
    """One object a line is compact, and still suits grep and diff."""
    return b"%b%b\n]}" % (_LIST_START, b",\n".join(map(msgspec.json.encode, objects)))


def read_existing(path: str, checkout: Checkout) -> list[Document]:
    """A snapshot stands for the cluster, so its objects have no file or line either."""
    if documents := _as_written(path, checkout):
        return documents
    documents = read_paths([path], allow_empty=True, checkout=checkout).documents
    coverages = [read_coverage(each) for each in documents if is_coverage(each.data)]
    return [Document(each.data) for each in documents] if coverages else documents


def _as_written(path: str, checkout: Checkout) -> list[Document] | None:
    """Read podsize's own JSON quickly. Any fault is left for the usual reader to name."""
    if path == "-" or not checkout.is_file(path):
        return None
    with suppress(OSError, msgspec.DecodeError, UnicodeError, RecursionError):
        with open(checkout.on_disk(path), "rb") as stream:
            if stream.read(len(_SNAPSHOT_START)) != _SNAPSHOT_START:
                return None
        found = list(objects_in(msgspec.json.decode(checkout.read_bytes(path))))
        if found and not any(problem for _, _, problem in found):
            read_coverage(Document(found[0][1], path))
            return [Document(data) for _, data, _ in found]
    return None
