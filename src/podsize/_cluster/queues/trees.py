"""Walking up a tree of cohorts or queues, whose parents may form a cycle."""

from collections.abc import Mapping

from podsize._model.findings.codes import Queues
from podsize._model.objects.fields import Field


def report_cycles(parents: Mapping[str, Field]) -> frozenset[str]:
    """Report each cycle on its members' fields, and return the names in or below a cycle."""
    is_broken: dict[str, bool] = {}
    for name in parents:
        path: dict[str, None] = {}
        while name in parents and name not in is_broken and name not in path:
            path[name] = None
            name = parents[name].text()
        if name in path:
            cycle = list(path)[list(path).index(name) :]
            shown = " → ".join([*cycle[:8], *["..."] * (len(cycle) > 8), name])
            for member in cycle:
                parents[member].invalid(f"makes a cycle: {shown}. Break it.", Queues.INVALID_QUEUE)
        is_broken |= dict.fromkeys(path, name in path or is_broken.get(name, False))
    return frozenset(name for name, broken in is_broken.items() if broken)
