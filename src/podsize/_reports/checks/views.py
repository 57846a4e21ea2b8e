"""Each check's view, by the check's name."""

from collections.abc import Mapping
from typing import Any

from podsize._model.results.fit import CheckName
from podsize._reports.checks import nodes, queues, quota, rehearsal
from podsize._reports.checks.view import CheckView

VIEWS: Mapping[CheckName, CheckView[Any]] = {
    "rehearsal": rehearsal.VIEW,
    "queues": queues.VIEW,
    "quota": quota.VIEW,
    "nodes": nodes.VIEW,
}
