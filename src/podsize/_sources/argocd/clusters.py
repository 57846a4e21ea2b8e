"""The clusters that Argo CD deploys to: those of its Secrets, and those that the policy lists."""

import re
from base64 import b64decode
from collections.abc import Iterator
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from podsize._model.objects.document import dig
from podsize._model.objects.fields import Field
from podsize._model.objects.manifest import Manifest
from podsize._model.policy.clusters import RegisteredCluster
from podsize._sources.declarations.expander import Surroundings
from podsize._sources.declarations.repositories import without_credentials

OWN_CLUSTER = RegisteredCluster("in-cluster", "https://kubernetes.default.svc")
CLUSTER_LABEL = {"argocd.argoproj.io/secret-type": "cluster"}
_OWN_ADDRESS = re.compile(r"in-cluster|kubernetes\.default(\.svc(\.cluster\.local)?)?")
# These kinds are a Secret or become one, which the path leads to.
_SECRETS = {
    ("", "Secret"): (),
    ("external-secrets.io", "ExternalSecret"): ("spec", "target", "template"),
    ("bitnami.com", "SealedSecret"): ("spec", "template"),
}


class Fleet(Struct, frozen=True):
    clusters: tuple[RegisteredCluster, ...] = ()
    hidden: tuple[RegisteredCluster, ...] = ()
    """These Secrets show their labels, but not their cluster. Each has its Secret's name."""
    is_from_policy: bool = False
    """If so, a label that a template misses may well be on the real cluster."""

    @property
    def may_lack_others(self) -> bool:
        """A repository often has a Secret for Argo CD's own cluster, and none for the others."""
        is_told = self.is_from_policy or bool(self.hidden)
        return not is_told and all(is_own(each.server) for each in self.clusters)

    def cluster_of(self, destination: Any) -> str | None:
        """One name for every spelling of a cluster. None is the one that Argo CD runs in."""
        name, server = (str(dig(destination, (key,)) or "") for key in ("name", "server"))
        for each in self.clusters:
            if each.name == name if name else _address(each.server) == _address(server):
                return None if is_own(each.server) else each.name
        return None if is_own(name or server) else _address(name or server)


def is_own(server: str) -> bool:
    return not server or bool(_OWN_ADDRESS.fullmatch(_address(server)))


def fleet_of(manifest: Manifest, surroundings: Surroundings) -> Fleet:
    """Where two Argo CDs share a cluster, an object belongs to the one in its own namespace."""
    secrets = list(_cluster_secrets(surroundings))
    near = [each for each in secrets if each[0] == manifest.key.namespace]
    found = [cluster for _, cluster in near or secrets]
    by_name = {each.name: each for each in found if each.server}
    for listed in surroundings.options.clusters:
        by_name[listed.name] = _completed(by_name.get(listed.name, listed), listed)
    is_listed = bool(surroundings.options.clusters)
    hidden = () if is_listed else tuple(each for each in found if not each.server)
    return Fleet(tuple(by_name[name] for name in sorted(by_name)), hidden, is_listed)


def _completed(cluster: RegisteredCluster, listed: RegisteredCluster) -> RegisteredCluster:
    """A Secret wins over the policy, so that a change to it shows."""
    # A template must be able to name a cluster by its server, even if the policy gives none.
    stand_in = OWN_CLUSTER.server if is_own(cluster.name) else f"https://{cluster.name}"
    return replace(
        cluster,
        server=cluster.server or stand_in,
        labels=CLUSTER_LABEL | listed.labels | cluster.labels,
        annotations=listed.annotations | cluster.annotations,
    )


def _cluster_secrets(surroundings: Surroundings) -> Iterator[tuple[str, RegisteredCluster]]:
    """Each comes with its namespace. One that cannot be read has no server."""
    for kind, path in _SECRETS.items():
        for manifest in surroundings.objects(*kind):
            labels = dig(manifest.data, (*path, "metadata", "labels"))
            if not (isinstance(labels, dict) and CLUSTER_LABEL.items() <= labels.items()):
                continue
            whole = surroundings.lookup(manifest.key) or manifest
            secret = Field.quiet(dig(whole.data, path))
            name, server, project = (_value(secret, key) for key in ("name", "server", "project"))
            labels, notes = (secret["metadata"][key].texts() for key in ("labels", "annotations"))
            if not (name and server):
                name, server = manifest.key.name, ""
            yield manifest.key.namespace, RegisteredCluster(name, server, project, labels, notes)


def _value(secret: Field, key: str) -> str:
    """It is empty if the value is missing, encrypted, or left to a template."""
    text = secret["stringData"][key].text() or secret["data"][key].text()
    if secret["kind"].value == "Secret" and not secret["stringData"][key]:
        try:
            text = b64decode("".join(text.split()), validate=True).decode()
        except ValueError:
            return ""
    return "" if text.startswith("ENC[") or "{{" in text else without_credentials(text)


def _address(server: str) -> str:
    return without_credentials(server).removeprefix("https://").rstrip("/").removesuffix(":443")
