"""A long plan opens with its answer, and says each thing once."""

from pathlib import Path

import pytest

from podsize._model.values.amounts import parse_amount, spoken_amount

from support.builders import container, deployment, manifest, policy_data, write_yaml
from support.flux import put, release, source
from support.usage import rows, write_usage

SMALL = container(requests={"cpu": "2310m", "memory": "637Mi"})


def quota(namespace):
    return manifest("v1", "ResourceQuota", "budget", {"hard": {"pods": 5}}, namespace=namespace)


@pytest.mark.parametrize(
    ("resource", "exact", "spoken"),
    [
        ("cpu", "92400m", "92.4 cores"),
        ("cpu", "4126m", "4.13 cores"),
        ("cpu", "1", "1 core"),
        ("cpu", "1001m", "1 core"),
        ("cpu", "9999m", "10 cores"),
        ("cpu", "1200", "1200 cores"),
        ("cpu", "740m", "740m"),
        ("memory", "25492Mi", "24.9Gi"),
        ("memory", "640Mi", "640Mi"),
        ("memory", "100Gi", "100Gi"),
        ("memory", "1331Gi", "1.3Ti"),
        ("memory", "0", "0"),
        ("nvidia.com/gpu", "1234", "1234"),
    ],
)
def test_a_total_reads_as_people_say_it(resource, exact, spoken):
    assert spoken_amount(resource, parse_amount(exact)) == spoken


def test_the_verdict_the_errors_and_the_totals_come_before_the_workloads(cli, tmp_path):
    refused = deployment(container(requests={"cpu": 2}, limits={"cpu": 1}), name="zebra")
    many = [deployment(SMALL, name=f"web-{n}") for n in range(40)]
    path = write_yaml(tmp_path / "in.yaml", *many, refused)
    screen = " ".join(" ".join(cli("plan", path).out.splitlines()[:24]).split())
    assert screen.startswith("Kubernetes will refuse some pods. 41 workloads")
    assert "Deployment default/zebra" in screen
    assert "declared, max 41 94.4 cores" in screen
    assert cli("plan", path, "-o", "json").json["totals"]["declared"]["requests"]["cpu"] == "94400m"


def test_quotas_that_nothing_counts_toward_take_one_line(cli, tmp_path):
    quotas = [quota(f"team-{n}") for n in range(9)]
    path = write_yaml(tmp_path / "in.yaml", *quotas, deployment(SMALL, namespace="team-3"))
    out = cli("plan", path).out
    assert out.count("ResourceQuota team-") == 1 and "ResourceQuota team-3/budget" in out
    assert "Nothing in the input counts toward 8 quotas" in out
    assert cli("plan", path, "--explain").out.count("ResourceQuota team-") == 9


def test_one_cause_of_unknown_quotas_is_one_warning(cli, tmp_path):
    write_yaml(tmp_path / "in.yaml", *(quota(f"team-{n}") for n in range(9)))
    (tmp_path / "more.jsonnet").write_text("{}")
    plan = cli("plan", tmp_path, "-o", "json").json
    (warning,) = [each for each in plan["findings"] if each["code"] == "quota-unknown"]
    assert "The same holds in 8 more places" in warning["message"]
    assert {each["verdicts"]["declared"] for each in plan["fit"]["quotas"]} == {"unknown"}


def test_two_folders_that_repeat_each_other_get_one_warning_with_the_way_out(cli, tmp_path):
    for folder in ("east", "west"):
        (tmp_path / folder).mkdir()
        write_yaml(tmp_path / folder / "in.yaml", *(deployment(SMALL, name=n) for n in "abc"))
    (warning,) = cli("plan", tmp_path, "-o", "json").json["findings"]
    assert warning["code"] == "duplicate-object"
    assert "name them as environments" in warning["message"]
    assert "2 more places" in warning["message"]


def test_the_summary_counts_hooks_as_the_totals_do(cli, tmp_path):
    def hook(phase):
        spec = {"template": {"spec": {"containers": [SMALL], "restartPolicy": "Never"}}}
        return manifest("batch/v1", "Job", phase, spec, annotations={"helm.sh/hook": phase})

    path = write_yaml(tmp_path / "in.yaml", hook("pre-upgrade"), hook("post-upgrade"))
    assert "2 workloads, 1 pod" in cli("plan", path).out


def test_what_is_not_counted_leads_with_its_way_out_and_shares_lines(cli):
    repository = source("GitRepository", "charts", url="https://example.invalid/charts")
    wanted = {"spec": {"chart": "web", "sourceRef": {"kind": "GitRepository", "name": "charts"}}}
    put("prod/all.yaml", repository, *(release(f"web-{n}", chart=wanted) for n in range(60)))
    lines = cli("plan", "prod").out.splitlines()
    assert lines[0].startswith("Not everything is counted. 0 workloads, 0 pods, 60 not counted")
    assert lines[-1].endswith(": podsize plan prod --fetch")
    assert len(lines) < 24


def test_a_long_diff_opens_with_its_answer(cli):
    put("old.yaml", *(deployment(SMALL, name=f"web-{n}") for n in range(20)))
    put("new.yaml", *(deployment(SMALL, name=f"web-{n}") for n in range(40)))
    lines = cli("diff", "old.yaml", "new.yaml", "--all").out.splitlines()
    assert (lines[0], lines.count(lines[0])) == ("20 workloads changed.", 1)
    assert "40 (+20) 92.4 cores (+46.2 cores) 24.9Gi (+12.4Gi)" in " ".join(lines[-1].split())
    assert lines[-2].startswith("NAMESPACE"), "a row for max would only repeat it"


def test_long_advice_opens_with_its_answer_and_fits_the_terminal(cli, tmp_path):
    sizes = {"requests": {"cpu": "2310m", "memory": "637Mi"}}
    app = container(**sizes, limits={"cpu": "4620m", "memory": "1274Mi"})
    names = [f"w{n}" for n in range(12)]
    put("in.yaml", *(deployment(app, name=name) for name in names))
    usage = write_usage(tmp_path / "u.csv", [r.replace("web", n) for n in names for r in rows()])
    lines = cli("recommend", "in.yaml", "--usage", usage).out.splitlines()
    assert lines[0] == "12 containers: 12 to resize."
    assert sum(line.startswith("CPU requests go from 27.7 cores to ") for line in lines) == 1
    assert max(map(len, lines)) <= 80


@pytest.mark.parametrize(
    ("memory", "sentence"),
    [(137, "saves 2.21 cores and adds 59Mi"), (637, "saves 2.21 cores and 441Mi")],
)
def test_a_saving_goes_below_its_row_where_the_column_has_no_room(cli, tmp_path, memory, sentence):
    sizes = {"requests": {"cpu": "2310m", "memory": f"{memory}Mi"}}
    app = container("application", **sizes, limits={"cpu": "4620m", "memory": f"{2 * memory}Mi"})
    put("in.yaml", deployment(app))
    put("podsize.yaml", policy_data(recommend=[{"memoryLimit": "proportional"}]))
    usage = write_usage(tmp_path / "u.csv", [r.replace(",app,", ",application,") for r in rows()])
    lines = cli("recommend", "in.yaml", "--usage", usage).out.splitlines()
    assert f"    It {sentence}." in lines


def test_many_environments_open_with_the_largest_of_the_worst(cli):
    refused = container(requests={"cpu": 2}, limits={"cpu": 1})
    for n in range(9):
        apps = (deployment(refused if n < 3 else SMALL, name=f"w{i}") for i in range(n + 1))
        put(f"e{n}/in.yaml", *apps)
    put(
        "podsize.yaml",
        policy_data(environments=[{"name": f"e{n}", "paths": [f"e{n}"]} for n in range(9)]),
    )
    out = cli("plan").out
    table = out.partition("ENVIRONMENT")[2].splitlines()[1:]
    assert [line.split()[0] for line in table[:4]] == [
        "e2",
        "e1",
        "e0",
        "e8",
    ]
    assert "Kubernetes will refuse some pods in e2 and 2 more." in out


def test_a_queue_that_nothing_uses_does_not_say_that_anything_fits(cli):
    flavor = manifest("kueue.x-k8s.io/v1beta2", "ResourceFlavor", "default", {})
    write_yaml(Path("k8s/all.yaml"), flavor, deployment())
    environments = [{"name": name, "paths": ["k8s"]} for name in ("prod", "staging")]
    write_yaml(Path("podsize.yaml"), policy_data(environments=environments))
    out = cli("plan").out
    assert ("Every pod is admitted" in out, "fits" in out) == (True, False)
