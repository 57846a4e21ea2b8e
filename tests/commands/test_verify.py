"""`verify`, on usage files that record sizes and events."""

import re

import jsonschema
import pytest
import yaml

from podsize._app.policy_file import read_policy_file
from podsize._reports.schemas import json_schema

from support.builders import ROOT, container, deployment, hpa, policy_data, write_yaml
from support.usage import HEADER, HOUR, START

COLUMNS = "cpu_request,cpu_limit,memory_request,memory_limit,restarts,oom_kills,throttled"
BIG, SMALL = "1,2,1Gi,1Gi", "200m,2,256Mi,256Mi"


def pod(name, hours, size, restarts=(), kills=(), throttled=0, memory="200Mi", cpu=0.1):
    """Hourly rows. `restarts` and `kills` are the hours in which one happened."""
    for hour in hours:
        counts = (sum(each <= hour for each in events) for events in ([*restarts, *kills], kills))
        own = size(hour) if callable(size) else size
        state = ",".join(map(str, (own, *counts, throttled)))
        yield f"{START + hour * HOUR},default,web,web-{name},app,{cpu},{memory},{state}"


def old(size=BIG, **events):
    return pod("old", range(49), size, **events)


def new(size=SMALL, hours=range(48, 97), **events):
    return pod("new", hours, size, **events)


def web(size=SMALL, **options):
    values = size.split(",")
    sides = (
        {r: v for r, v in zip(("cpu", "memory"), values[i::2], strict=True) if v} for i in (0, 1)
    )
    return deployment(container("app", *sides), **options)


def written(path):
    return next(yaml.safe_load_all(path.read_text()))["spec"]["template"]["spec"]["containers"][0][
        "resources"
    ]


@pytest.fixture
def record(tmp_path):
    def write(*pods, columns=COLUMNS):
        width = len(f"{HEADER},{columns}".split(","))
        lines = (",".join(line.split(",")[:width]) for rows in pods for line in rows)
        (tmp_path / "usage.csv").write_text("\n".join([f"{HEADER},{columns}", *lines]))

    return write


@pytest.fixture
def verify(cli):
    return lambda *flags: cli("verify", "--usage", "usage.csv", *flags)


@pytest.fixture
def judge(record, verify):
    def run(*pods, **options):
        record(*pods, **options)
        result = verify("-o", "json")
        jsonschema.validate(result.json, json_schema("verify"))
        assert result.status == any(each["stillHurts"] for each in result.json["resizes"])
        return result.json["resizes"]

    return run


def test_kills_after_a_cut_are_blamed_on_it(judge):
    (resize,) = judge(old(), new(kills=[50, 60, 70]))
    assert (resize["outcome"], resize["at"]) == ("hurt", "2026-01-03T00:00:00Z")
    assert resize["blamed"] == ["limits.memory", "requests.memory"]
    assert resize["after"]["limits"] == {"cpu": "2", "memory": "256Mi"}
    signals = {each["name"]: (each["before"], each["after"]) for each in resize["signals"]}
    assert signals["oom-kills"] == signals["restarts"] == (0, 3)
    assert (signals["replicas"], signals["reserved-cpu"]) == ((1, 1), (1, 0.2))
    assert resize["unseen"] == ["evictions", "pending"]


@pytest.mark.parametrize(
    ("before", "after", "outcome"),
    [
        ({}, {}, "fine"),
        ({}, {"hours": range(48, 52)}, "too-early"),
        ({}, {"hours": range(48, 52), "kills": [50]}, "hurt"),
        ({"kills": [10, 30]}, {"kills": [55, 70, 90]}, "fine"),
        ({"kills": [10]}, {"kills": range(50, 60)}, "hurt"),
        ({"kills": [10]}, {"hours": range(48, 52), "kills": [50]}, "too-early"),
        ({"kills": [48]}, {}, "fine"),
        ({}, {"restarts": [60]}, "fine"),
        ({}, {"restarts": range(50, 60)}, "hurt"),
        ({"restarts": range(1, 48)}, {"restarts": range(49, 96)}, "fine"),
        ({}, {"hours": range(48, 200), "kills": [190]}, "hurt"),
        ({}, {"size": "1,200m,1Gi,1Gi", "throttled": 0.4}, "hurt"),
        ({"throttled": 0.35}, {"size": "1,1,1Gi,1Gi", "throttled": 0.4}, "fine"),
        ({"size": "1,,1Gi,1Gi", "throttled": ""}, {"size": BIG, "throttled": "40%"}, "hurt"),
        ({}, {"size": "200m,2,1Gi,1Gi", "kills": [60]}, "fine"),
        ({}, {"size": "1,2,2Gi,2Gi", "restarts": range(50, 60)}, "fine"),
    ],
)
def test_only_new_harm_that_the_change_can_cause_is_blamed(judge, before, after, outcome):
    assert [each["outcome"] for each in judge(old(**before), new(**after))] == [outcome]


def test_a_resize_in_place_is_found(judge):
    (resize,) = judge(pod("0", range(97), lambda hour: BIG if hour < 48 else SMALL, kills=[48]))
    assert (resize["outcome"], resize["at"]) == ("hurt", "2026-01-03T00:00:00Z")


def test_a_slow_rollout_is_one_resize(judge):
    others = pod("old2", range(55), BIG), pod("old3", range(50, 53), BIG)
    assert len(judge(old(), *others, new(), pod("new2", range(54, 97), SMALL))) == 1


@pytest.mark.parametrize(
    ("later", "still_hurts"),
    [
        ({"size": BIG}, False),
        ({"size": "100m,2,256Mi,256Mi"}, True),
        ({"size": "200m,2,300Mi,300Mi"}, False),
        ({"size": "200m,2,300Mi,300Mi", "kills": [100]}, True),
    ],
)
def test_a_resize_hurts_until_it_is_put_right(judge, later, still_hurts):
    first, second = judge(old(), new(kills=[60]), pod("next", range(96, 145), **later))
    assert (first["outcome"], first["stillHurts"], second["outcome"]) == (
        "hurt",
        still_hurts,
        "fine",
    )


def test_a_rollout_that_was_taken_back_is_over(judge):
    first, _ = judge(pod("old", range(97), BIG), new(hours=range(48, 52), kills=[49, 50]))
    assert (first["outcome"], first["stillHurts"]) == ("hurt", False)


def test_a_missing_signal_never_reads_as_fine(judge, verify):
    (resize,) = judge(old(), new(), columns=COLUMNS.partition(",restarts")[0])
    assert resize["outcome"] == "too-early"
    assert {"oom-kills", "restarts", "throttling"} <= set(resize["unseen"])
    assert "Could not see OOM kills, restarts" in verify().out


def test_no_record_of_sizes_is_an_error(record, verify):
    record(old(), columns="other")
    result = verify()
    assert (result.status, result.out) == (2, "")
    assert "memory_limit" in result.err


def test_usage_of_other_workloads_is_an_error(record, verify, tmp_path):
    record(old(), new())
    assert verify(write_yaml(tmp_path / "k8s.yaml", web(name="db"))).status == 2


@pytest.mark.parametrize(
    ("events", "cause"),
    [({"size": "1,2,lots,1Gi"}, "the memory_request"), ({"throttled": 40}, "is above 1")],
)
def test_a_bad_cell_is_named_with_its_line(record, verify, events, cause):
    record(old(**events))
    result = verify()
    assert result.status == 2
    assert "usage.csv:2" in result.err
    assert cause in result.err


def test_writing_restores_only_what_hurt_and_creates_a_floor(record, verify, cli, tmp_path):
    record(old(), new(kills=[60]))
    path = write_yaml(tmp_path / "k8s.yaml", web(), web(name="other"))
    plan, text = cli("plan", path, "-o", "json").json, path.read_text()
    shown = verify(path, "--diff")
    assert (shown.status, path.read_text()) == (1, text)
    assert shown.out.startswith("--- ")
    assert "+++ podsize.yaml" in shown.out
    assert verify(path, "--write").status == 1
    assert written(path) == {
        "requests": {"cpu": "200m", "memory": "1Gi"},
        "limits": {"cpu": "2", "memory": "1Gi"},
    }
    policy = (tmp_path / "podsize.yaml").read_text()
    floor = {"min": {"memory": "1Gi"}, "minLimit": {"memory": "1Gi"}}
    assert yaml.safe_load(policy)["spec"] == {
        "recommend": [{"target": "web/app", "namespace": "default", **floor}]
    }
    assert "Nothing to change" in verify(path, "--write").err
    assert (tmp_path / "podsize.yaml").read_text() == policy
    path.write_text(text)
    assert cli("plan", path, "-o", "json").json == plan


@pytest.mark.parametrize(
    ("before", "cpu"),
    [(BIG, ("100m", 2)), ("1,,1Gi,1Gi", ("100m", None))],
)
def test_a_limit_that_throttles_goes_back_alone(record, verify, tmp_path, before, cpu):
    record(old(before), new(size := "100m,200m,512Mi,1Gi", throttled=0.5))
    verify(path := write_yaml(tmp_path / "k8s.yaml", web(size)), "--write")
    now = written(path)
    assert (now["requests"]["cpu"], now["limits"].get("cpu")) == cpu
    assert now["requests"]["memory"] == "512Mi"


def test_a_size_that_was_changed_in_the_files_since_stays(record, verify, tmp_path):
    record(old(), new(kills=[60]))
    verify(path := write_yaml(tmp_path / "k8s.yaml", web("200m,2,600Mi,600Mi")), "--write")
    assert written(path)["limits"]["memory"] == "600Mi"
    assert "600Mi" in (tmp_path / "podsize.yaml").read_text()


def test_a_floor_joins_the_rules_that_are_there(record, verify, tmp_path):
    record(old(), new(kills=[60]))
    rule = {"min": {"cpu": "50m"}, "max": {"cpu": "4", "memory": "512Mi"}}
    policy = write_yaml(tmp_path / "podsize.yaml", policy_data(recommend=[rule]))
    policy.write_text(text := f"# Ours.\n{policy.read_text()}")
    verify(write_yaml(tmp_path / "k8s.yaml", web()), "--write")
    assert policy.read_text().startswith(text)
    added = yaml.safe_load(policy.read_text())["spec"]["recommend"][1]
    assert added["min"] == {"cpu": "50m", "memory": "1Gi"}
    assert added["max"] == {"cpu": "4", "memory": "1Gi"}


def test_a_floor_holds_only_in_the_environment_that_was_hurt(record, verify, cli, tmp_path):
    record(old(), new(kills=[60]))
    places = [{"name": name, "paths": [f"{name}.yaml"]} for name in ("live", "test")]
    write_yaml(tmp_path / "podsize.yaml", policy_data(environments=places))
    live, test = (write_yaml(tmp_path / f"{name}.yaml", web()) for name in ("live", "test"))
    assert "--env" in verify("--write").err
    verify("--env", "live", "--write")
    assert [written(each)["limits"]["memory"] for each in (live, test)] == ["1Gi", "256Mi"]
    record(new(memory="50Mi"))
    for name, is_held in (("live", True), ("test", False)):
        advice = cli("recommend", "--env", name, "--usage", "usage.csv", "-o", "json").json
        size = advice["recommendations"][0]["recommended"]
        assert (size["requests"]["memory"] == "1Gi") == is_held


@pytest.mark.parametrize(("cpu", "outcome"), [(0.025, "hurt"), (0.1, "fine")])
def test_pods_that_an_hpa_adds_for_no_more_load_are_harm(record, verify, tmp_path, cpu, outcome):
    size = "50m,2,1Gi,1Gi"
    record(old(), *(pod(n, range(48, 97), size, cpu=cpu) for n in range(4)))
    path = write_yaml(tmp_path / "k8s.yaml", web(size), hpa())
    assert verify(path, "-o", "json").json["resizes"][0]["outcome"] == outcome


def scaling_on(resource, percent):
    target = {"type": "Utilization", "averageUtilization": percent}
    return hpa(metrics=[{"type": "Resource", "resource": {"name": resource, "target": target}}])


def target_in(path):
    *_, autoscaler = yaml.safe_load_all(path.read_text())
    return autoscaler["spec"]["metrics"][0]["resource"]["target"]["averageUtilization"]


def test_restoring_undoes_both_the_request_and_the_target_that_advice_wrote(
    record, verify, cli, tmp_path
):
    record(old())
    path = write_yaml(tmp_path / "k8s.yaml", web(BIG), scaling_on("memory", 40))
    cli("recommend", path, "--usage", "usage.csv", "--write")
    cut = written(path)["requests"]
    assert target_in(path) == 80
    record(old(), new(f"{cut['cpu']},2,{cut['memory']},900Mi", kills=[60]))
    assert "memory target of HPA default/web moves" in verify(path, "--write").err
    assert (written(path)["requests"]["memory"], target_in(path)) == ("1Gi", 40)
    assert "Nothing to change" in verify(path, "--write").err


@pytest.mark.parametrize(("resource", "pods"), [("cpu", 1), ("memory", 3)])
def test_a_target_stays_if_its_request_does_or_if_the_cut_made_it_scale_out(
    record, verify, tmp_path, resource, pods
):
    record(old(), *(pod(n, range(48, 97), SMALL, kills=[60], cpu=0.1 / pods) for n in range(pods)))
    verify(path := write_yaml(tmp_path / "k8s.yaml", web(), scaling_on(resource, 80)), "--write")
    assert (written(path)["requests"]["memory"], target_in(path)) == ("1Gi", 80)


def test_a_target_that_is_not_in_the_files_is_named(record, verify, tmp_path):
    record(old(), new(kills=[60]))
    running = write_yaml(tmp_path / "cluster.yaml", scaling_on("memory", 80))
    path = write_yaml(tmp_path / "k8s.yaml", web())
    result = verify(path, "--existing", running, "--write")
    assert "memory target of HPA default/web from 80% to 20% by hand" in " ".join(
        result.err.split()
    )
    assert (written(path)["requests"]["memory"], target_in(running)) == ("1Gi", 80)


@pytest.mark.parametrize("current", [BIG, "1,2,128Mi,128Mi"])
def test_advice_stays_away_from_a_size_that_hurt(record, cli, tmp_path, current):
    crashing = new("1,2,128Mi,128Mi", restarts=range(50, 60), memory="20Mi")
    record(old(memory="20Mi"), crashing, pod("next", range(96, 200), current, memory="20Mi"))
    rules = policy_data(recommend=[{"memoryLimit": "proportional"}])
    write_yaml(tmp_path / "podsize.yaml", rules)
    path = write_yaml(tmp_path / "k8s.yaml", web(current))
    (each,) = cli("recommend", path, "--usage", "usage.csv", "-o", "json").json["recommendations"]
    assert each["recommended"]["limits"]["memory"] == "1Gi"


def test_markdown_opens_with_the_verdict(record, verify):
    record(old(), new(kills=[60]))
    text = verify("-o", "markdown").out
    assert text.startswith("### podsize verify: 1 resize: 1 hurt.")
    assert "OOM kills 0 → 1" in text


def test_a_stored_floor_still_holds(record, cli, tmp_path):
    record(new())
    flags = "--policy", ROOT / "tests/stored/policy-v1-floors.yaml", "--usage", "usage.csv"
    cli("recommend", path := write_yaml(tmp_path / "k8s.yaml", web()), *flags, "--write")
    assert [side["memory"] for side in written(path).values()] == ["1Gi", "2Gi"]


def test_the_chart_shows_the_limit_kills_and_resizes_above_the_backtest(record, cli, tmp_path):
    record(old("1,2,512Mi,512Mi"), new(kills=[72]))
    path = write_yaml(tmp_path / "k8s.yaml", web())
    page = cli("recommend", path, "--usage", "usage.csv", "-o", "html").out
    memory = page[page.index('aria-label="memory usage') :].partition("</svg>")[0]
    paths = dict(re.findall(r'<path class="(\w+)" d="([^"]+)"', memory))
    assert (paths["resize"], paths["limit"]) == ("M237 0V120", "M0 12H237V65H480")
    assert paths["kill"].startswith("M353 ")
    assert page.index("<h2>Containers") < page.index("<h2>Backtest")


def test_with_only_limits_on_record_a_request_that_equals_one_follows_it(record, verify, tmp_path):
    record(old(",,,1Gi"), new(",,,256Mi", kills=[60]))
    assert (
        "Could not see" in verify(path := write_yaml(tmp_path / "k8s.yaml", web()), "--write").out
    )
    assert [side["memory"] for side in written(path).values()] == ["1Gi", "1Gi"]


@pytest.mark.parametrize(("events", "outcome"), [("restarts", "fine"), ("kills", "hurt")])
def test_a_short_record_before_blames_only_a_limit_for_late_harm(judge, events, outcome):
    before = pod("old", range(44, 49), BIG)
    assert judge(before, new(**{events: [80, 80, 80]}))[0]["outcome"] == outcome


@pytest.mark.parametrize(
    "rest",
    [
        "",
        "spec: {}",
        "spec:\n  recommend: []\n",
        "spec: {recommend: [{risk: low}]}\n",
        "spec:\r\n    recommend:\r\n        - risk: low  # ours\r\n",
    ],
)
def test_a_floor_goes_into_a_policy_however_it_is_saved(record, verify, tmp_path, rest):
    record(old(), new(kills=[60]))
    policy = tmp_path / "podsize.yaml"
    policy.write_bytes(f"\ufeffapiVersion: podsize.dev/v1\nkind: Policy\n{rest}".encode())
    before = read_policy_file(str(policy))
    verify(write_yaml(tmp_path / "k8s.yaml", web()), "--write")
    after = read_policy_file(str(policy))
    assert after.recommend[-1].target == "web/app"
    assert (after.recommend[:-1], after.decides) == (before.recommend, before.decides)
