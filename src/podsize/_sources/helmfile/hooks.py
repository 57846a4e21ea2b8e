"""Taking the hooks out of a helmfile.

`helmfile build` runs `prepare` and `cleanup` hooks, and not every version can be told to skip them.
`helmfile list` runs none, and its debug log shows what each template printed. So podsize reads that
text and the plain files, and writes those that have hooks again without them. They go into a
scratch tree in which all else links to the checkout. That tree is searched in the same way before
it is used, so a hook that could not be taken out is refused, and never run.

The search must see just what helmfile sees, so every path here is one on disk.
"""

import glob
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from podsize._model.objects.document import dig
from podsize._model.objects.nested import children
from podsize._sources.declarations.repositories import as_typed
from podsize._sources.helmfile.commands import REMOTE_HELMFILE, needs_commands
from podsize._sources.helmfile.written import is_remote
from podsize._system.files import read_source
from podsize._system.programs import scratch_folder
from podsize._yaml.source import TextFile, parse

_SEPARATOR = "\n---\n"
_LOGGED = re.compile(
    r'^changing working directory (?:back )?to "(?P<folder>.*)"$'
    r'|^rendering result of "(?P<file>.*)\.part\.(?P<part>\d+)":\n(?P<text>(?: ?\d+: .*\n)*)',
    re.MULTILINE,
)
_LINE_NUMBER = re.compile(r"^ ?\d+: ", re.MULTILINE)
_ONLY_IN_A_SYNC = ("preapply", "presync", "postsync", "preuninstall", "postuninstall")
_NOT_SEEN = '{{ fail "podsize could not look for hooks in this file" }}'


class Unhooked(NamedTuple):
    file: str
    """The helmfile to run."""
    prefix: str = ""
    """What the scratch tree puts before each absolute path."""
    has_lost_hooks: bool = False


@contextmanager
def without_hooks(
    file: str, log_of: Callable[[str], str], *, keep_releases: bool = False
) -> Iterator[Unhooked]:
    """`log_of` gives a helmfile's debug log. `keep_releases` takes only global hooks out."""
    found = _Helmfiles(file, log_of, keep_releases)
    if not found.hooked and not found.unseen:
        yield Unhooked(file)
        return
    texts = {path: found.unhooked(path) for path in found.hooked}
    texts |= dict.fromkeys(found.unseen, _NOT_SEEN)
    with scratch_folder(file) as scratch:
        prefix = os.path.realpath(scratch)
        _mirror(prefix, texts, found.folders)
        copy = prefix + _located(file)
        for path in _Helmfiles(copy, log_of, keep_releases).hooked:
            raise _cannot_skip(path.removeprefix(prefix))
        yield Unhooked(copy, prefix, bool(found.hooked))


class _Helmfiles:
    """A helmfile, its bases and the helmfiles below it, as their templates come out."""

    def __init__(self, file: str, log_of: Callable[[str], str], keep_releases: bool) -> None:
        self._file, self._log_of = _located(file), log_of
        self._lists = () if keep_releases else ("releases", "templates")
        """The entries of these lists lose their hooks, as the file itself does."""
        self.hooked: dict[str, None] = {}
        self.unseen: set[str] = set()
        """helmfile did not get to these templates, as when they are for another environment."""
        # Paths in a base start from the helmfile that includes it.
        todo = [(self._file, os.path.dirname(self._file))]
        for path, folder in todo:
            todo += (each for each in dict.fromkeys(self._read(path, folder)) if each not in todo)
        self.folders = {os.path.dirname(path) for path, _ in todo}

    def _read(self, path: str, folder: str) -> Iterator[tuple[str, str]]:
        """Notes whether the file has hooks, and yields the files that it includes."""
        parts = self._parts(path)
        if not parts:
            self.unseen.add(path)
        texts = (TextFile(as_typed(path), text) for part in parts for text in part)
        for data in (excerpt.value for text in texts for excerpt in parse(text)):
            if any(map(_has_hooks, self._owners(data))):
                self.hooked[path] = None
            for base in _items(dig(data, ("bases",))):
                yield from ((each, folder) for each in _files(base, folder))
            for entry in _items(dig(data, ("helmfiles",))):
                for start in (folder, os.path.dirname(path)):
                    below = _files(dig(entry, ("path",), entry), start)
                    yield from ((each, os.path.dirname(each)) for each in below)

    def _owners(self, data: Any) -> list[Any]:
        return [data, *(each for key in self._lists for each in _items(dig(data, (key,))))]

    def _parts(self, path: str) -> list[set[str]]:
        """A template that is included twice may come out in two ways, so each part is a set."""
        if _is_template(path):
            return list(self._printed[os.path.realpath(path)].values())
        text = read_source(path).text.replace("\r\n", "\n")
        return [{part} for part in text.split(_SEPARATOR)]

    @cached_property
    def _printed(self) -> dict[str, dict[str, set[str]]]:
        printed: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
        folder = os.path.dirname(self._file)
        for found in _LOGGED.finditer(self._log_of(self._file)):
            if found["folder"]:
                folder = found["folder"]
            else:
                path = os.path.realpath(os.path.join(folder, found["file"]))
                printed[path][found["part"]].add(_LINE_NUMBER.sub("", found["text"]))
        return printed

    def unhooked(self, path: str) -> str:
        """It edits YAML's nodes, so that a value such as the version 1.10 keeps its spelling."""
        try:
            parts = [list(yaml.compose_all(text, yaml.SafeLoader)) for (text,) in self._parts(path)]
        except (ValueError, yaml.YAMLError):
            raise _cannot_skip(path) from None
        for root in (root for part in parts for root in part):
            pairs = (pair for each in _merged(root) for pair in each.value)
            lists = [value for key, value in pairs if key.value in self._lists]
            for owner in (root, *(entry for each in lists for entry in _nodes_in(each))):
                for each in _merged(owner):
                    each.value = [
                        (k, _nothing() if k.value == "hooks" else v) for k, v in each.value
                    ]
        text = "---\n".join(
            yaml.serialize_all(part, Dumper=yaml.SafeDumper) or "\n" for part in parts
        )
        return text.replace("{{", '{{"{{"}}') if _is_template(path) else text


def _has_hooks(owner: Any) -> bool:
    events = (dig(hook, ("events",)) for hook in _items(dig(owner, ("hooks",))))
    return any(event not in _ONLY_IN_A_SYNC for each in events for event in _items(each))


def _cannot_skip(path: str) -> Exception:
    return needs_commands("its hooks cannot be left out", as_typed(path))


def _is_template(path: str) -> bool:
    return path.endswith(".gotmpl") or os.environ.get("HELMFILE_RENDER_YAML") == "true"


def _items(value: Any) -> list[Any]:
    return [child for _, child in children(value)]


def _nothing() -> yaml.Node:
    return yaml.SequenceNode("tag:yaml.org,2002:seq", [])


def _nodes_in(node: yaml.Node) -> list[yaml.Node]:
    if isinstance(node, yaml.MappingNode):
        return [value for _, value in node.value]
    return node.value if isinstance(node, yaml.SequenceNode) else []


def _merged(node: yaml.Node) -> list[yaml.MappingNode]:
    """A mapping, and those that `<<` merges into it."""
    nodes = [node]
    for each in nodes:
        is_mapping = isinstance(each, yaml.MappingNode)
        inner = [v for k, v in each.value if k.value == "<<"] if is_mapping else _nodes_in(each)
        nodes += (new for new in inner if new not in nodes)
    return [each for each in nodes if isinstance(each, yaml.MappingNode)]


def _located(path: str) -> str:
    """A link to a file keeps its own folder, from which the paths in it start."""
    folder, name = os.path.split(path)
    return os.path.join(os.path.realpath(folder), name)


def _files(pattern: object, folder: str) -> Iterator[str]:
    if is_remote(pattern):
        raise needs_commands(REMOTE_HELMFILE)
    pattern = os.path.normpath(str(pattern)).replace("[^", "[!")
    for name in {pattern, *glob.glob(pattern, root_dir=folder, include_hidden=True)}:
        path = Path(folder, name)
        listed = (*path.glob("*.y*ml"), *path.glob("*.gotmpl")) if path.is_dir() else (path,)
        yield from (_located(str(each)) for each in listed if each.is_file())


def _mirror(prefix: str, texts: Mapping[str, str], folders: set[str]) -> None:
    """The folders and those above them are made anew. All else in them is a link, or a new text."""
    made = {up for folder in map(Path, folders) for up in (folder, *folder.parents)}
    for folder in made:
        os.makedirs(f"{prefix}{folder}", exist_ok=True)
    for path, text in texts.items():
        Path(prefix + path).write_text(text, encoding="utf-8")
    for folder in made:
        with suppress(PermissionError):
            for entry in folder.iterdir():
                if entry not in made and str(entry) not in texts:
                    os.symlink(entry, f"{prefix}{entry}")
