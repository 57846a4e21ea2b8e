"""The values that a chart lacks, because its pipeline sets them.

Helm stops at the first one. So each is given a placeholder in turn, until the chart renders.
"""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from podsize._model.errors import PodsizeError
from podsize._sources.helm.release import ChartRelease

_MOST_ROUNDS = 12
_PATH = r"\.Values\.(\w+(?:\.\w+)*)"
_UNSET = re.compile(rf"<\$?{_PATH}>:\s+(?:nil pointer|invalid value|wrong type)")
_PLACE = re.compile(r"[^\s/(]+/(templates/[^\s:]+):(\d+):\d+")
_REQUIRED = re.compile(r"at '([^']*)': missing propert\w+ (.*)|- (\S+): (\w+) is required")


def missing_settings(release: ChartRelease, error: PodsizeError) -> list[str]:
    """Return the `--set` arguments with which it renders, or none if something else is wrong."""
    settings: list[str] = []
    for _ in range(_MOST_ROUNDS):
        named = (f"{path}=x" for path in _paths_in("\n".join(error.args), release))
        if not (new := [each for each in dict.fromkeys(named) if each not in settings]):
            break
        settings += new
        flags = (*release.flags, *(f"--set={each}" for each in settings))
        try:
            replace(release, flags=flags).printed()
        except PodsizeError as further:
            error = further
        else:
            return settings
    return []


def _paths_in(message: str, release: ChartRelease) -> Iterator[str]:
    if paths := _UNSET.findall(message):
        yield from paths
    elif required := _REQUIRED.findall(message):
        for pointer, names, parent, name in required:
            above = pointer.split("/")[1:] if names else [parent] * (parent != "(root)")
            yield from (".".join((*above, n)) for n in re.findall(r"[\w-]+", names or name))
    elif places := _PLACE.findall(message):
        # `required` and the functions that refuse nil only tell where they stand.
        name, number = places[-1]
        file = release.own_file(name)
        lines = release.options.checkout.read(file).text.splitlines() if file else []
        line = "".join(lines[int(number) - 1 : int(number)])
        if "required" in line or re.search("invalid value|wrong type|got interface", message):
            yield from re.findall(_PATH, line)
