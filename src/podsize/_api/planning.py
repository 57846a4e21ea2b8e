"""Loading, planning and rendering."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import Any

from podsize._api.findings import Finding, worded
from podsize._api.plain import as_documents, plain_copy
from podsize._app import planning
from podsize._app.discovery.selection import share_nothing, together
from podsize._app.gaps import require_exact
from podsize._app.loading import environments_of, load_documents, load_policy
from podsize._model.errors import PodsizeError
from podsize._model.objects.document import Document
from podsize._model.policy.environments import checked_kube_version
from podsize._model.policy.spec import PolicySpec
from podsize._policy.loading.documents import read_policy
from podsize._reports.plan.json_output import plan_json


class Policy:
    """A checked policy. Make one with `from_file` or `from_dict`."""

    def __init__(self, _spec: PolicySpec, _file: str | None = None) -> None:
        self._spec, self._file = _spec, _file

    @classmethod
    def from_file(cls, path: str | os.PathLike[str]) -> Policy:
        return cls(load_policy(os.fspath(path)), os.fspath(path))

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Policy:
        """`data` is the whole document, with `apiVersion`, `kind` and `spec`."""
        return cls(read_policy(Document(plain_copy(data))))


class Plan:
    """What `plan` found out."""

    def __init__(self, _plans: list[planning.EnvironmentPlan]) -> None:
        self._plans = _plans

    @property
    def findings(self) -> tuple[Finding, ...]:
        """The findings of each environment in turn: errors first, then by file and line."""
        return tuple(worded(each) for plan in self._plans for each in plan.analysis.findings)

    def to_dict(self) -> dict[str, Any]:
        """The same as `podsize plan -o json` prints."""
        return dict(plan_json(*(plan.analysis for plan in self._plans)))


def load(
    *paths: str | os.PathLike[str],
    policy: Policy | None = None,
    allow_paths: Iterable[str | os.PathLike[str]] = (),
) -> list[Document]:
    """Read files, folders or `-` as the command line does. Each remembers its environment.

    `allow_paths` are folders outside the checkout that its files may name.
    """
    if isinstance(allow_paths, str | os.PathLike):
        raise PodsizeError("give allow_paths as a list of folders.")
    spec, file = _spec_of(policy), policy._file if policy else None
    named, allowed = [os.fspath(p) for p in paths], [os.fspath(p) for p in allow_paths]
    return load_documents(named, spec, file, allowed)


def plan(
    objects: Iterable[Document | Mapping[str, Any]],
    *,
    policy: Policy | None = None,
    existing: Iterable[Document | Mapping[str, Any]] = (),
    namespace: str = "default",
    kube_version: str | None = None,
) -> Plan:
    """Plan `objects` for a cluster that already holds `existing`. Problems become findings."""
    spec = _spec_of(policy)
    version = None if kube_version is None else checked_kube_version(str(kube_version))
    found = environments_of(as_documents(objects), namespace, as_documents(existing), version)
    return Plan(planning.plan_environments(found, spec))


def render(plan: Plan, *, environment: str | None = None) -> list[dict[str, Any]]:
    """The plan's objects with its edits, HPAs and PodGroups. Raises on an error or a gap."""
    plans = [each for each in plan._plans if environment in (None, each.environment.name)]
    found = [each.environment for each in plans]
    if len(plans) > 1 and share_nothing(found):
        plans = [planning.plan_environment(together(found), plans[0].policy)]
    if len(plans) != 1:
        names = ", ".join(str(each.environment.name) for each in plan._plans)
        raise PodsizeError(f"give one of these as environment: {names}.")
    require_exact(plans[0].environment)
    return [plain_copy(data) for data in planning.render(plans[0])]


def _spec_of(policy: Policy | None) -> PolicySpec | None:
    if not isinstance(policy, Policy | None):
        raise PodsizeError("make the policy with Policy.from_file or Policy.from_dict.")
    return policy._spec if policy else None
