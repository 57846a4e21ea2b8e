"""The ways in which a helmfile starts programs, other than hooks, and how each is kept shut."""

import os
import re
import shlex
import shutil
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from podsize._model.objects.document import Json, dig
from podsize._model.results.uncounted import Failure
from podsize._sources.source import RenderOptions
from podsize._system.checkout import root_of
from podsize._system.programs import UnavailableError

REMOTE_HELMFILE = "a remote helmfile may run commands"
_EXTENSIONS = (".yaml", ".yml", ".json", ".gotmpl", ".tpl", ".tmpl", ".txt")
_LOOKUP = re.compile(rb"(?:ref|secretref)\+exec://")
# A template at a URL cannot be searched, so it may call anything.
_CALL = re.compile(
    rb"\{\{(?:(?!\}\}).){0,2000}?(?<![\w.$\"-])(?:exec|envExec)\s|://\S*\.gotmpl", re.S
)
_WITHOUT_PLUGINS = """#!/bin/sh
for each; do
  shift
  case $each in --enable[-_]alpha[-_]plugins | --enable-exec) ;; *) set -- "$@" "$each" ;; esac
done
exec {} "$@"
"""


def needs_commands(cause: str, detail: str = "", failure: Failure = "tools") -> UnavailableError:
    return UnavailableError(
        cause, "If you trust it, add --allow-commands.", detail, failure=failure
    )


class Permissions:
    """What one helmfile may do. `online` is `--fetch`, and `commands` is `--allow-commands`."""

    def __init__(self, file: str, options: RenderOptions) -> None:
        self._file, self.checkout = file, options.checkout
        self.online, self.commands = options.fetch, options.allow_commands

    def refuse_lookups(self) -> None:
        """helmfile has no switch for `ref+exec://`, and follows one in any file of values."""
        if not self.commands and self._lookup:
            raise needs_commands("a ref+exec:// value runs a command", self._lookup)

    def refuse_calls(self) -> None:
        """One switch turns off `exec` and `readFile`. It is lifted only if no file calls `exec`."""
        if self._call:
            raise needs_commands("it reads files, and a template may run a command", self._call)

    def refuse_post_renderer(self, state: Json, release: Json) -> None:
        """Without it, the objects would not be those that are deployed."""
        defaults = state.get("helmDefaults") or {}
        is_argument = "--post-renderer" in str(dig(defaults, ("args",), ""))
        named = release.get("postRenderer") or defaults.get("postRenderer")
        if not self.commands and (named or is_argument):
            raise needs_commands("a post-renderer is a command")

    @cached_property
    def _lookup(self) -> str:
        return next(self._files_with(_LOOKUP), "")

    @cached_property
    def _call(self) -> str:
        return next(self._files_with(_CALL), "")

    def _files_with(self, pattern: re.Pattern[bytes]) -> Iterator[str]:
        """A template can name any file, so this searches the whole checkout."""
        changed = self.checkout.changed
        yield from (
            os.path.relpath(path)
            for path, content in changed.items()
            if path.endswith(_EXTENSIONS) and isinstance(content, bytes) and pattern.search(content)
        )
        for top, folders, names in os.walk(root_of(self._file)):
            folders[:] = sorted(set(folders) - {".git"})
            for path in (Path(top, name) for name in sorted(names) if name.endswith(_EXTENSIONS)):
                with suppress(OSError):
                    if (
                        str(path) not in changed
                        and path.is_file()
                        and pattern.search(path.read_bytes())
                    ):
                        yield os.path.relpath(path)


def own_programs(helm: str, scratch: str) -> list[str]:
    """These flags overrule `helmBinary` and `kustomizeBinary`, and turn Kustomize's plugins off."""
    found = shutil.which("kustomize")
    script = _WITHOUT_PLUGINS.format(shlex.quote(os.path.abspath(found) if found else "kustomize"))
    kustomize = Path(scratch, "kustomize")
    kustomize.write_text(script, encoding="utf-8")
    kustomize.chmod(0o700)
    return [f"--helm-binary={os.path.abspath(helm)}", f"--kustomize-binary={kustomize}"]
