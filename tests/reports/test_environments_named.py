"""Where an output joins the lists of several environments, each entry names its own."""

import csv
import re

import jsonschema
import pytest

from podsize._reports.schemas import json_schema

from support.builders import hpa, manifest, policy_data, write_yaml
from support.fit import app, node, quota, up
from support.queues import job, queues
from support.usage import HEADER, HOUR, START

NAMES = "east", "west"
NOT_JOINED = {"environments", "groups", "unrecorded"}
"""These list the environments, sum over all of them, or repeat `unrecordedContainers`."""
USAGE = "--usage", "usage.csv"


def objects(name, cpu):
    """Every list of every output gets an entry from these."""
    scaler = hpa(f"idle-{name}", least=6, most=8) | {"metadata": {"name": f"idle-{name}"}}
    return [
        app("1", 1, f"gang-{name}", annotations={"podsize.dev/gang": "all"}),
        app("100m", 6, f"idle-{name}", memory="128Mi"),
        scaler,
        app(cpu, 1, f"web-{name}", memory="1Gi", pod={"priorityClassName": "high"}),
        app(cpu, 9, f"stuck-{cpu}-{name}", pod={"nodeSelector": {"disk": "none"}}),
        manifest("scheduling.k8s.io/v1", "PriorityClass", "high", value=1000),
        quota({"requests.cpu": 10 * int(cpu) ** 2 - 20}),
        *queues(int(cpu)),
        job(f"job-{name}"),
        manifest("template.openshift.io/v1", "Template", "opaque", objects=[app()]),
    ]


def usage(name):
    for hour in range(24 * 9):
        start, size = f"{START + hour * HOUR},default", "1,1Gi" if hour < 100 else "2,1Gi"
        yield f"{start},web-{name},web-{name}-{hour // 100},app,0.1,200Mi,{size}"
        for pod in range(6):
            yield f"{start},idle-{name},idle-{name}-{pod},app,0.001,20Mi,,"


@pytest.fixture(autouse=True)
def repository(tmp_path):
    pool = {"name": "small", "allocatable": {"cpu": "1", "memory": "4Gi"}, "max": 9}
    for side, cpu in ("old", "2"), ("new", "3"):
        for name in NAMES:
            (tmp_path / side / name).mkdir(parents=True)
            write_yaml(tmp_path / side / name / "all.yaml", *objects(name, cpu))
        places = [{"name": name, "paths": [name]} for name in NAMES]
        policy = policy_data(environments=places, nodePools=[pool])
        write_yaml(tmp_path / side / "podsize.yaml", policy)
    write_yaml(tmp_path / "cluster.yaml", node("a"), *up(app("3", 1, "low"), "a"))
    lines = [f"{HEADER},cpu_request,memory_request", *(row for n in NAMES for row in usage(n))]
    (tmp_path / "usage.csv").write_text("\n".join(lines))


@pytest.fixture
def run(cli):
    shared = "--env", "*", "--existing", "cluster.yaml"
    policy = "--policy", "new/podsize.yaml"
    arguments = {"diff": ("old", "new"), "plan": policy, "nodes": policy}
    return lambda name, output: cli(
        name, *arguments.get(name, (*policy, *USAGE)), *shared, "-o", output
    )


def joined_lists(value, path=""):
    """Yield the lists that lie in no other list. Those inside an entry belong to that entry."""
    if isinstance(value, list):
        yield path, value
    elif isinstance(value, dict):
        for key in value.keys() - NOT_JOINED - {"partialLimits"}:
            yield from joined_lists(value[key], f"{path}.{key}".lstrip("."))


def environment_of(entry):
    return re.match(r"in (\w+): ", entry)[1] if isinstance(entry, str) else entry["environment"]


@pytest.mark.parametrize("command", ["plan", "diff", "recommend", "verify"])
def test_every_entry_in_json(run, command):
    output = run(command, "json").json
    jsonschema.validate(output, json_schema(command))
    found = {path: set(map(environment_of, entries)) for path, entries in joined_lists(output)}
    if command == "verify":  # Its findings are about the usage, which all environments share.
        del found["findings"]
    assert found == {path: set(NAMES) for path in found}
    assert len(found) > 2


@pytest.mark.parametrize("command", ["plan", "recommend"])
def test_every_row_in_csv(run, command):
    rows = list(csv.DictReader(run(command, "csv").out.splitlines()))
    assert {row["environment"] for row in rows} == set(NAMES)
    assert all(row["workload"].endswith(row["environment"]) for row in rows)


@pytest.mark.parametrize("command", ["plan", "diff"])
def test_every_result_in_sarif_and_every_annotation(run, command):
    results = run(command, "sarif").json["runs"][0]["results"]
    assert {name for each in results for name in each["properties"]["environments"]} == set(NAMES)
    lines = [
        line for line in run(command, "github").out.splitlines() if "title=podsize" not in line
    ]
    assert lines
    assert all(re.search("::In (east|west)", line) for line in lines)


@pytest.mark.parametrize("command", ["plan", "recommend"])
def test_every_heading_of_a_check_in_html(run, command):
    headings = re.findall(r"<h2>((?:Rehearsal|Quotas|Queue|Node)[^<]*)", run(command, "html").out)
    assert {re.search(r" in (\w+)", heading)[1] for heading in headings} == set(NAMES)


def test_nodes_joins_nothing_and_asks_for_one_environment(run):
    result = run("nodes", "json")
    assert (result.status, result.out) == (2, "")
    assert "--env" in result.err


@pytest.mark.parametrize("stalled", NAMES)
def test_advice_shows_the_worst_rehearsal(run, tmp_path, stalled):
    for name in NAMES:
        pod = {"nodeSelector": {"disk": "none"}} if name == stalled else None
        write_yaml(tmp_path / "new" / name / "all.yaml", app("100m", 1, f"web-{name}", pod=pod))
    rehearsal = run("recommend", "json").json["fit"]["current"]["rehearsal"]
    assert (rehearsal["outcome"], rehearsal["environment"]) == ("stalls", stalled)
    assert "| Rehearsal | stalls | stalls |" in run("recommend", "markdown").out
