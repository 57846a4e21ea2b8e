"""Keeping a limit in proportion to its request. All amounts are in thousandths."""

from podsize._model.values.amounts import ceil_div, step_of
from podsize._model.values.quantity import INT64_MAX


def largest_amount(resource: str) -> int:
    return INT64_MAX * step_of(resource)


def scaled_limit(resource: str, request: int | None, limit: int, new_request: int) -> int:
    """Round down to whole millicores or bytes, and cap at what Kubernetes can hold."""
    if not request or request == limit:
        return min(new_request, largest_amount(resource))
    return _floor(resource, limit * new_request // request)


def request_at_most(resource: str, request: int | None, limit: int, boundary: int) -> int:
    """The request at which the scaled limit reaches `boundary` without passing it."""
    return _floor(resource, request * boundary // limit if request else boundary)


def request_at_least(resource: str, request: int | None, limit: int, boundary: int) -> int:
    """The least request whose scaled limit reaches `boundary`."""
    step = step_of(resource)
    boundary = ceil_div(boundary, step) * step
    return ceil_div(request * boundary, limit * step) * step if request else boundary


def _floor(resource: str, amount: int) -> int:
    return min(amount - amount % step_of(resource), largest_amount(resource))
