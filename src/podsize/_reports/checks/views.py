"""A check's name leads to its view: the `VIEW` of the module here that has that name."""

from importlib import import_module
from importlib.util import find_spec
from typing import Any

from podsize._model.results.fit import Check
from podsize._reports.checks.view import CheckView


def view_of(check: Check) -> CheckView[Any]:
    """A check with no module gets the default view, which shows only its verdicts."""
    module = f"{__package__}.{check.name}"
    return import_module(module).VIEW if find_spec(module) else CheckView()
