"""Restarts, kills, throttling and pauses, each read as of its own time."""

import numpy as np
import pytest

from podsize._advice.usage.history import DAY, Kill, Restart, Series, SizeSince
from podsize._model.objects.pod import Resources

from support.builders import container, deployment
from support.usage import HOUR, MI, START, Advised, cron_job, measured, runs

ROOMY = {"cpu": "1", "memory": "2Gi"}
APP = container(requests=ROOMY, limits={"cpu": "2", "memory": "2Gi"})
WEB = deployment(APP)
HOURS = 14 * 24
END = START + (HOURS - 1) * HOUR


@pytest.mark.parametrize(
    ("days_ago", "urgency"),
    [
        ([0.5], "medium"),
        ([0.1, 0.2, 0.3], "high"),
        ([2, 5, 8], "high"),
        ([2], "low"),
        ([5, 5.1, 5.2], "low"),
    ],
)
def test_nothing_is_lowered_while_restarts_go_on(days_ago, urgency):
    restarts = tuple(Restart(END - days * DAY, 1, "Error") for days in days_ago)
    advised = Advised([WEB], [measured(hours=HOURS, restarts=restarts)])
    assert f"It restarted {len(days_ago)} time" in advised.reasons
    assert advised.first["risk"] == urgency
    assert (advised.size["requests"] == ROOMY, "restarting" in advised.codes) == (
        urgency != "low",
    ) * 2


@pytest.mark.parametrize("rule", [{"memoryLimit": "proportional"}, {"cpuLimit": "proportional"}])
def test_a_restarting_container_still_gets_what_must_rise(rule):
    usage = measured(1.5, hours=HOURS, restarts=(Restart(END, 9, ""),))
    size = Advised([WEB], [usage], recommend=[rule]).size
    assert size["requests"] == {"cpu": "1525m", "memory": "2Gi"}
    assert size["limits"]["memory"] == "2Gi"


def test_a_kill_raises_its_limit_however_short_the_history():
    killed = measured(hours=1, kills=(Kill(START, 2048 * MI * 1000),))
    advised = Advised([WEB], [killed])
    assert advised.size["limits"] == {"cpu": "2", "memory": "2458Mi"}
    assert Advised(advised.applied, [killed]).applied == advised.applied
    assert Advised([WEB], [killed], recommend=[{"resources": ["cpu"]}]).size is None


def throttled(cpu, until_hour, **fields):
    times = START + HOUR * np.arange(1.0, 49)
    shares = Series(times, 0.4 * (times <= START + until_hour * HOUR))
    return measured(cpu, throttled=shares, **fields)


def test_throttling_raises_a_limit_that_usage_is_near():
    advised = Advised([WEB], [throttled(1.495, 49)])
    assert (advised.size["requests"]["cpu"], advised.size["limits"]["cpu"]) == ("1500m", "3")


@pytest.mark.parametrize(("earlier", "is_over"), [(1000, True), (4000, False)])
def test_only_a_higher_limit_ends_throttling(earlier, is_over):
    sizes = tuple(
        SizeSince(time, Resources({}, {"cpu": limit}))
        for time, limit in ((START, earlier), (START + 23.5 * HOUR, 2000))
    )
    advised = Advised([WEB], [throttled(0.1, 24, sizes=sizes)])
    assert ("cpu-throttled" not in advised.codes, "throttling ended" in advised.reasons) == (
        is_over,
    ) * 2


def test_a_container_whose_usage_stopped_is_stale_beside_one_that_goes_on():
    objects = [WEB, deployment(APP, name="db")]
    advised = Advised(objects, [measured(), measured(hours=HOURS, workload="db", pod="db-0")])
    assert [each["recommended"]["requests"]["cpu"] for each in advised.all] == ["1", "105m"]
    assert advised.codes == ["stale-usage"]


@pytest.mark.parametrize(("days", "is_stale"), [(6, False), (12, True)])
def test_a_weekly_job_is_stale_only_after_it_has_missed_a_run(days, is_stale):
    advised = Advised([cron_job(APP)], runs(3, 12, every=168), until=START + (14 + days) * DAY)
    assert ("stale-usage" in advised.codes, advised.size["requests"] == ROOMY) == (is_stale,) * 2
