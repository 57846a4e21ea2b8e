"""The view of each check. A `Check` cannot hold its own, because `_model` lies below `_reports`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from podsize._model.results.fit import Check, CheckName

if TYPE_CHECKING:
    from podsize._reports.checks.view import CheckView


def view_of(check: Check) -> CheckView[Any]:
    """A check that is not listed gets the default view, which shows only its verdicts."""
    # Most plans have no check, and start sooner without the views.
    from podsize._reports.checks import nodes, queues, quota, rehearsal, view

    views: dict[CheckName, CheckView[Any]] = {
        "rehearsal": rehearsal.VIEW,
        "queues": queues.VIEW,
        "quota": quota.VIEW,
        "nodes": nodes.VIEW,
    }
    return views.get(check.name, view.CheckView())
