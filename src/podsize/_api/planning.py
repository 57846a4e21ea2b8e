"""Loading, planning and rendering."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import Any

from podsize._api.findings import Finding, worded
from podsize._api.plain import as_documents, plain_copy
from podsize._app import planning
from podsize._app.environment import environment_of
from podsize._app.loading import load_documents, load_policy
from podsize._model.errors import PodsizeError
from podsize._model.objects.document import Document
from podsize._model.policy.environments import checked_kube_version
from podsize._model.policy.spec import PolicySpec
from podsize._policy.loading.documents import read_policy
from podsize._reports.plan.json_output import plan_json


class Policy:
    """A checked policy. Make one with `from_file` or `from_dict`."""

    def __init__(self, _spec: PolicySpec) -> None:
        self._spec = _spec

    @classmethod
    def from_file(cls, path: str | os.PathLike[str]) -> Policy:
        return cls(load_policy(os.fspath(path)))

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Policy:
        """`data` is the whole document, with `apiVersion`, `kind` and `spec`."""
        return cls(read_policy(Document(plain_copy(data))))


class Plan:
    """What `plan` found out."""

    def __init__(self, _plan: planning.EnvironmentPlan) -> None:
        self._plan = _plan

    @property
    def findings(self) -> tuple[Finding, ...]:
        """Errors first, then by file and line."""
        return tuple(map(worded, self._plan.analysis.findings))

    def to_dict(self) -> dict[str, Any]:
        """The same as `podsize plan -o json` prints."""
        return dict(plan_json(self._plan.analysis))


def load(*paths: str | os.PathLike[str]) -> list[Document]:
    """Read files, folders or `-` as the command line does."""
    return load_documents([os.fspath(path) for path in paths])


def plan(
    objects: Iterable[Document | Mapping[str, Any]],
    *,
    policy: Policy | None = None,
    existing: Iterable[Document | Mapping[str, Any]] = (),
    namespace: str = "default",
    kube_version: str | None = None,
) -> Plan:
    """Plan `objects` for a cluster that already holds `existing`. Problems become findings."""
    if not isinstance(policy, Policy | None):
        raise PodsizeError("make the policy with Policy.from_file or Policy.from_dict.")
    spec = policy._spec if policy else None
    version = None if kube_version is None else checked_kube_version(str(kube_version))
    environment = environment_of(as_documents(objects), namespace, as_documents(existing), version)
    return Plan(planning.plan_environment(environment, spec))


def render(plan: Plan) -> list[dict[str, Any]]:
    """The plan's objects with its edits, HPAs and PodGroups. Raises if it has an error finding."""
    return [plain_copy(data) for data in planning.render(plan._plan)]
