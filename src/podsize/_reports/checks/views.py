"""A check's name leads to its view: the `VIEW` of the module here that has that name."""

from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, cast

from podsize._model.results.fit import Check

if TYPE_CHECKING:  # Most plans have no check, and start sooner without the views.
    from podsize._reports.checks.view import CheckView


def view_of(check: Check) -> "CheckView[Any]":
    """A check with no module gets the default view, which shows only its verdicts."""
    return _view(check.name)


@cache
def _view(name: str) -> "CheckView[Any]":
    module = f"{__package__}.{name}"
    if find_spec(module):
        return cast("CheckView[Any]", import_module(module).VIEW)
    from podsize._reports.checks.view import CheckView

    return CheckView()
