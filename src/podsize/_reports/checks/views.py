"""Each check's view."""

from typing import Any

from podsize._model.results.fit import Check, CheckName
from podsize._reports.checks.view import CheckView


def view_of(check: Check) -> CheckView[Any]:
    # A plan with no quotas, nodes or queues has no check, and so imports no view.
    from podsize._reports.checks import nodes, queues, quota, rehearsal

    views: dict[CheckName, CheckView[Any]] = {
        "rehearsal": rehearsal.VIEW,
        "queues": queues.VIEW,
        "quota": quota.VIEW,
        "nodes": nodes.VIEW,
    }
    return views[check.name]
