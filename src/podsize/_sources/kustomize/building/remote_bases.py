"""From the URL of a base in another git repository to a folder on this machine."""

import re
from urllib.parse import parse_qs

from podsize._sources.declarations.clones import RemoteRepository, clone_of
from podsize._sources.declarations.repositories import Repository, repository_key
from podsize._sources.source import RenderOptions

_HOST = re.compile(r"((?:https?|ssh)://[^/]+/|[\w.-]+@[^/:]+[:/])(.+)", re.IGNORECASE)
_FILE = re.compile(r"https?://.*(\.(ya?ml|json)|/raw/.*|/download/.*)", re.IGNORECASE)
_MARKED_ENDS = (r"(.*?_git/[^/]+)(.*)", r"(.*?)//(.*)", r"(.*?\.git)(/.*|)")
"""Kustomize ends the repository's part at the first of these that matches, else after two steps."""


def local_base(url: str, options: RenderOptions) -> tuple[Repository, str] | None:
    """Return the base's repository and its path there. A file or a missing clone gives None."""
    address, _, query = url.removeprefix("git::").partition("?")
    address = re.sub(r"^(?:github\.com[:/]|gh:)", "https://github.com/", address, flags=re.I)
    if not (parts := _HOST.fullmatch(address)) or _FILE.fullmatch(address):
        return None
    asked = {name: values[-1] for name, values in parse_qs(query).items()}
    revision = asked.get("ref") or asked.get("version", "")
    is_git = revision or not address.startswith("http") or "//github.com/" in address
    ends = (*_MARKED_ENDS, r"([^/]+/[^/]+)(.*)") if is_git else _MARKED_ENDS
    if not (found := next(filter(None, (re.fullmatch(end, parts[2]) for end in ends)), None)):
        return None
    home, path = parts[1] + found[1], found[2]
    for mapped, folder in options.repositories:
        if repository_key(mapped) == repository_key(home):
            return Repository(options.checkout.real(folder)), path
    has_submodules = asked.get("submodules", "true").lower() not in ("false", "0")
    clone = clone_of(RemoteRepository(home, revision, has_submodules=has_submodules), options)
    return (clone, path) if clone else None
