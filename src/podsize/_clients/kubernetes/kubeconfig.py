"""Finding the cluster and the credentials for it, as kubectl does."""

import os
import ssl
from base64 import b64encode
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from lightkube.config.client_adapter import verify_cluster
from lightkube.config.kubeconfig import (
    DEFAULT_KUBECONFIG,
    SERVICE_ACCOUNT,
    KubeConfig,
    SingleConfig,
)
from lightkube.config.models import Cluster, Context, NameValue, User
from lightkube.core.exceptions import ConfigError

from podsize._model.errors import PodsizeError, did_you_mean
from podsize._model.objects.document import Json
from podsize._system.files import read_source
from podsize._yaml.source import parse

_EXEC_EXTENSION = "client.authentication.k8s.io/exec"
_TOLD_TO_PLUGINS = (
    "server",
    "tls-server-name",
    "insecure-skip-tls-verify",
    "certificate-authority-data",
    "proxy-url",
    "disable-compression",
)
_FILE_FIELDS = ("certificate-authority", "client-certificate", "client-key", "tokenFile")


class Connection(NamedTuple):
    config: SingleConfig
    """This also holds the context's namespace."""
    proxy: str | None = None
    server_name: str | None = None
    """The name to check the server's certificate against, if not the URL's."""
    headers: tuple[tuple[str, str], ...] = ()
    """The headers that impersonate another user."""


def connect(context: str | None, kubeconfig: str | None) -> Connection:
    """Work out how to reach the cluster. Nothing is sent yet."""
    paths = [kubeconfig] if kubeconfig else _default_paths()
    if paths:
        connection = _from_files(paths, context)
    elif context is None and os.environ.get("KUBERNETES_SERVICE_HOST"):
        connection = Connection(_in_cluster())
    else:
        place = os.environ.get("KUBECONFIG") or DEFAULT_KUBECONFIG
        raise PodsizeError(f"no kubeconfig at {place}. Give --kubeconfig, or set KUBECONFIG.")
    tls_context(connection.config)
    return connection


def tls_context(config: SingleConfig) -> ssl.SSLContext:
    try:
        context = verify_cluster(config.cluster, config.user or User(), config.abs_file)
    except (OSError, ValueError, TypeError) as error:
        raise PodsizeError(
            f"the certificates of context {config.context_name} cannot be read: {error}"
        ) from None
    # Go accepts the authorities of older clusters, which lack extensions that Python asks for.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context


def is_configured() -> bool:
    """Whether there is a cluster to connect to without being told which."""
    has_file = any(os.path.isfile(path) and os.path.getsize(path) for path in _default_paths())
    return has_file or bool(os.environ.get("KUBERNETES_SERVICE_HOST"))


def _default_paths() -> list[str]:
    listed = os.environ.get("KUBECONFIG") or os.path.expanduser(DEFAULT_KUBECONFIG)
    return [path for path in listed.split(os.pathsep) if os.path.exists(path)]


def _in_cluster() -> SingleConfig:
    try:
        config = KubeConfig.from_service_account(SERVICE_ACCOUNT).get()
    except (ConfigError, OSError, KeyError) as error:
        raise PodsizeError(
            f"no kubeconfig, and the pod's service account cannot be read: {error}"
        ) from None
    assert config
    return config


def _from_files(paths: list[str], context: str | None) -> Connection:
    files, where = {path: _read(path) for path in paths}, ", ".join(paths)
    name = context or next(filter(None, (f.get("current-context") for f in files.values())), None)
    if not isinstance(name, str):
        raise PodsizeError(f"{where}: no current context. Give --context.")
    chosen = _entry(files, "context", name)
    cluster = _entry(files, "cluster", str(chosen.get("cluster")))
    user = _entry(files, "user", str(chosen["user"])) if chosen.get("user") else {}
    server = cluster.get("server")
    if not isinstance(server, str):
        raise PodsizeError(f"{where}: the cluster of context {name} has no server.")
    cluster["server"] = server if "://" in server else f"https://{server}"
    try:
        config = SingleConfig(
            name,
            msgspec.convert(chosen, Context),
            msgspec.convert(cluster, Cluster),
            _user(user, cluster),
        )
        proxy, server_name = (
            msgspec.convert(cluster.get(key), str | None)
            for key in ("proxy-url", "tls-server-name")
        )
        return Connection(config, proxy, server_name, _impersonation(user))
    except msgspec.ValidationError as error:
        raise PodsizeError(f"{where}: context {name} is invalid: {error}.") from None


def _read(path: str) -> Json:
    excerpts = parse(read_source(path))
    value = excerpts[0].value if excerpts else {}
    if not isinstance(value, dict):
        raise PodsizeError(f"{path}: this is not a kubeconfig.")
    return value


def _entry(files: Mapping[str, Json], kind: str, name: str) -> Json:
    """The first file that has the name wins, and its paths start at that file."""
    names = []
    for path, content in files.items():
        entries = content.get(f"{kind}s")
        for entry in entries if isinstance(entries, list) else ():
            if isinstance(entry, dict):
                names.append(str(entry.get("name")))
                if names[-1] == name:
                    return _anchored(entry.get(kind), Path(path).absolute().parent)
    raise PodsizeError(f"{', '.join(files)}: no {kind} is named {name}.{did_you_mean(name, names)}")


def _anchored(entry: Any, folder: Path) -> Json:
    values = {k: v for k, v in entry.items() if v} if isinstance(entry, dict) else {}
    for key in _FILE_FIELDS:
        if f"{key}-data" in values:
            values.pop(key, None)
        elif isinstance(values.get(key), str):
            values[key] = str(folder / values[key])
    plugin = values.get("exec")
    if isinstance(plugin, dict) and os.sep in str(plugin.get("command")):
        values["exec"] = {**plugin, "command": str(folder / str(plugin["command"]))}
    return values


def _user(values: Json, cluster: Json) -> User:
    user = msgspec.convert(values, User)
    if user.auth_provider and not (user.token or user.token_file or user.exec):
        user.token = msgspec.convert(user.auth_provider, _AuthProvider).config.get("id-token")
        if not user.token:
            raise PodsizeError("the kubeconfig's auth-provider is retired. Use an exec plugin.")
    if user.exec:
        spec: Json = {"interactive": False}
        if values["exec"].get("provideClusterInfo"):
            spec["cluster"] = _cluster_info(cluster)
        request = {"apiVersion": user.exec.apiVersion, "kind": "ExecCredential", "spec": spec}
        info = NameValue("KUBERNETES_EXEC_INFO", msgspec.json.encode(request).decode())
        user.exec.env = [*(user.exec.env or ()), info]
    return user


class _Extension(msgspec.Struct):
    name: str = ""
    extension: Any = None


def _cluster_info(cluster: Json) -> Json:
    """Describe the cluster to a plugin as kubectl does: with the certificate, not its path."""
    info = {key: cluster[key] for key in _TOLD_TO_PLUGINS if key in cluster}
    if path := cluster.get("certificate-authority"):
        try:
            info["certificate-authority-data"] = b64encode(Path(path).read_bytes()).decode()
        except OSError as error:
            raise PodsizeError(
                f"the certificate-authority {path} cannot be read: {error.strerror}."
            ) from None
    extensions = msgspec.convert(cluster.get("extensions", []), list[_Extension])
    info["config"] = next((e.extension for e in extensions if e.name == _EXEC_EXTENSION), None)
    return info


class _AuthProvider(msgspec.Struct):
    config: dict[str, str] = {}


def _impersonation(user: Json) -> tuple[tuple[str, str], ...]:
    groups = msgspec.convert(user.get("as-groups", []), list[str])
    own = (("Impersonate-User", "as"), ("Impersonate-Uid", "as-uid"))
    return (
        *((header, str(user[key])) for header, key in own if key in user),
        *(("Impersonate-Group", group) for group in groups),
    )
