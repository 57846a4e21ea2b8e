"""Keeps advice away from the sizes that have hurt."""

from podsize._advice.resizes.judging import resizes_of
from podsize._advice.safety.subject import NAMES, ResourceNeed, Subject
from podsize._advice.usage.history import date_of
from podsize._model.results.recommendation import Held
from podsize._model.results.verification import JudgedResize
from podsize._model.values.amounts import human_amount

_NEAR = 110
"""A size of up to this percentage of one that hurt counts as the same."""


def avoid_sizes_that_hurt(subject: Subject, need: ResourceNeed) -> None:
    for resize in resizes_of(subject.histories, 0):
        for side, resource in resize.blamed:
            if resource in need.requests:
                heed = _avoid_limit if side == "limits" else _avoid_request
                heed(subject, need, resize, resource)
    for resource in need.requests:
        if subject.limit(resource) and (least := subject.settings.min_limit.of(resource)):
            _raise_limit(need, resource, least)


def _avoid_request(
    subject: Subject, need: ResourceNeed, resize: JudgedResize, resource: str
) -> None:
    good, bad = (size.requests.get(resource, 0) for size in (resize.before, resize.after))
    wanted, current = need.requests[resource], subject.request(resource)
    reason = _reason(resize, resource, "request", bad)
    if bad < good and wanted < good and wanted * 100 <= bad * _NEAR:
        need.requests[resource] = min(good, current) if current * 100 > bad * _NEAR else good
        need.hold(Held(resource, "request", reason))
    elif 0 < good < bad <= wanted:
        need.requests[resource] = current if 0 < current < bad else good
        need.review(Held(resource, "request", f"{reason} Its pods stayed Pending."))


def _avoid_limit(subject: Subject, need: ResourceNeed, resize: JudgedResize, resource: str) -> None:
    bad, current = resize.after.limits[resource], subject.limit(resource)
    if not current or need.least_limits.get(resource, 0) * 100 > bad * _NEAR:
        return
    good = resize.before.limits.get(resource) or max(current, 2 * bad)
    _raise_limit(need, resource, min(good, current) if current * 100 > bad * _NEAR else good)
    need.hold(Held(resource, "limit", _reason(resize, resource, "limit", bad)))


def _raise_limit(need: ResourceNeed, resource: str, least: int) -> None:
    need.raise_limit(resource, least)
    if need.limits.get(resource):
        need.limits[resource] = max(need.limits[resource], least)


def _reason(resize: JudgedResize, resource: str, value: str, amount: int) -> str:
    return (
        f"A {NAMES[resource]} {value} of {human_amount(resource, amount)} hurt it from "
        f"{date_of(resize.at)}, so that is not advised."
    )
