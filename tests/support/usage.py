"""Usage for the tests of `recommend`."""

from typing import get_args

import numpy as np
from msgspec.structs import replace

import podsize
from podsize._advice.recommending import recommend
from podsize._advice.usage.history import (
    ContainerHistory,
    MeasuredOwner,
    Series,
    Signal,
    SizeSince,
)
from podsize._engine.changes.rendering import rendered_objects
from podsize._engine.planning import analyse
from podsize._model.objects.fields import Field
from podsize._model.policy.spec import PolicySpec
from podsize._policy.loading.parsing import parse_section
from podsize._policy.overrides.flags import Overrides
from podsize._reports.recommend.json_output import recommend_json

from support.builders import manifest, template

MI = 2**20
HOUR = 3600
START = 1767225600
HEADER = "timestamp,namespace,workload,pod,container,cpu,memory"


def _values(value, hours):
    return [value(hour) if callable(value) else value for hour in range(hours)]


def rows(cpu=0.1, memory=100, *, hours=49, workload="web", pod=None, name="app"):
    """Hourly CSV lines. `cpu` in cores and `memory` in Mi are numbers, or functions of the hour."""
    names = f"default,{workload},{pod or workload + '-0'},{name}"
    samples = enumerate(zip(_values(cpu, hours), _values(memory, hours), strict=True))
    return [f"{START + hour * HOUR},{names},{c},{round(m * MI)}" for hour, (c, m) in samples]


def write_usage(path, *groups):
    path.write_text("\n".join([HEADER, *(line for group in groups for line in group), ""]))
    return path


def measured(cpu=0.1, memory=100, *, hours=49, workload="web", pod="web-0", name="app", **fields):
    times = START + HOUR * np.arange(hours, dtype=float)
    series = {
        "cpu": Series(times, np.array(_values(cpu, hours), float)),
        "memory": Series(times, np.array(_values(memory, hours), float) * MI),
    }
    fields.setdefault("owners", (MeasuredOwner("", workload),))
    blind = set() if fields.pop("shows_kills", True) else {"oom-kills", "restarts"}
    fields.setdefault("seen", frozenset(get_args(Signal)) - blind)
    if size := fields.pop("size", None):
        fields["sizes"] = (SizeSince(START, size),)
    fields.setdefault("throttled", Series(times[:1], np.zeros(1)))
    return ContainerHistory("default", pod, name, series, **fields)


def cron_job(*containers):
    job = {"spec": {"template": template(*containers)}}
    return manifest("batch/v1", "CronJob", "web", {"schedule": "@daily", "jobTemplate": job})


def runs(count, samples, *, every=24, same_name=False):
    """A job's pods, one in `every` hours, each with samples five minutes apart."""
    times = [START + run * every * HOUR + 300.0 * np.arange(samples) for run in range(count)]
    return [
        replace(
            measured(pod=f"web-{number}"),
            series={
                "cpu": Series(each, np.full(len(each), 0.1)),
                "memory": Series(each, np.full(len(each), 100.0 * MI)),
            },
        )
        for number, each in enumerate([np.concatenate(times)] if same_name else times)
    ]


class Advised:
    """The engine's advice as JSON, and the objects with it applied."""

    def __init__(
        self,
        objects,
        histories,
        *,
        strategy="default",
        existing=(),
        include_review=True,
        until=None,
        **policy,
    ):
        spec = None
        if policy:
            root = Field.root(podsize.Document(policy))
            spec = parse_section(root, PolicySpec)
            root.reporter.raise_errors()
        documents, running = ([podsize.Document(o) for o in each] for each in (objects, existing))

        def planner(overrides):
            return analyse(documents, policy=spec, existing=running, overrides=overrides)

        none = Overrides()
        advice, overrides = recommend(
            planner(none),
            none,
            planner,
            histories,
            spec or PolicySpec(),
            strategy,
            existing=running,
            include_review=include_review,
            until=until,
        )
        self.advice, self.json, self.plan = advice, recommend_json(advice), planner(overrides)
        # In the order of the input, not by rank.
        order = [
            (workload.key.name, pod_set.name, each.declared.name)
            for workload in self.plan.workloads
            for pod_set in workload.pod_sets
            for each in pod_set.containers
        ]
        self.all = sorted(
            self.json["recommendations"],
            key=lambda each: order.index((each["workload"], each["podSet"], each["container"])),
        )
        self.first = self.all[0]
        self.size = self.first["recommended"]
        self.reasons = " ".join(self.first["reasons"])
        self.codes = [finding["code"] for finding in self.json["findings"]]

    @property
    def applied(self):
        return rendered_objects(self.plan)
