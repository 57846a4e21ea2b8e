"""`recommend --diff` and `--check`, and the environments in its JSON."""

import subprocess
from pathlib import Path

import pytest

from support.builders import container, deployment, policy_data, write_yaml
from support.usage import rows, write_usage
from support.writing import files

WEB = deployment(container(requests={"cpu": "1", "memory": "2Gi"}))
ADVISE = "recommend", "web.yaml", "--usage", "usage.csv"


@pytest.fixture
def web(cli, tmp_path):
    write_usage(tmp_path / "usage.csv", rows())
    return write_yaml(tmp_path / "web.yaml", WEB)


@pytest.mark.parametrize("flags", [["--diff"], ["--write", "--diff"]])
def test_the_preview_is_the_patch_that_write_applies(cli, web, flags):
    before, result = web.read_text(), cli(*ADVISE, *flags)
    assert (result.status, web.read_text()) == (0, before)
    assert result.out.startswith("--- ")
    subprocess.run(["git", "apply", "-p0"], input=result.out, text=True, check=True)
    patched = web.read_text()
    web.write_text(before)
    cli(*ADVISE, "--write")
    assert web.read_text() == patched != before
    assert cli(*ADVISE, "--diff")[:2] == (0, "")


@pytest.mark.parametrize("flags", [[], ["--diff"], ["-o", "json"]])
def test_check_fails_until_the_advice_is_written(cli, web, flags):
    before, result = web.read_text(), cli(*ADVISE, "--check", *flags)
    assert (result.status, web.read_text()) == (1, before)
    assert result.err.endswith("Advice is pending for 1 container.\n")
    cli(*ADVISE, "--write")
    assert cli(*ADVISE, "--check", *flags).status == 0


@pytest.mark.parametrize("output", ["table", "markdown", "html"])
def test_the_total_says_how_much_of_it_is_for_review(cli, web, tmp_path, output):
    def said(*flags):
        return " ".join(cli(*ADVISE, *flags).out.replace("\\", "").split())

    assert "advice for review" not in said("-o", output)
    database = deployment(container("postgres", {"cpu": "1", "memory": "1Gi"}), name="db")
    write_yaml(web, WEB, database)
    write_usage(tmp_path / "usage.csv", rows(), rows(workload="db", name="postgres"))
    assert "advice for review, which saves 895m CPU and 918Mi." in said("-o", output)
    assert "advice for review" not in said("--write")


def two_environments(tmp_path, **prod):
    """Each has `web` unless `prod` says otherwise, and an unmeasured `db`. Return prod's file."""
    write_usage(tmp_path / "usage.csv", rows())
    for name, metadata in (("staging", {}), ("prod", prod)):
        web, db = (
            {**WEB, "metadata": {**WEB["metadata"], **own}} for own in (metadata, {"name": "db"})
        )
        (tmp_path / name).mkdir()
        path = write_yaml(tmp_path / name / "web.yaml", web, db)
    environments = [{"name": name, "paths": [name]} for name in ("staging", "prod")]
    write_yaml(tmp_path / "podsize.yaml", policy_data(environments=environments))
    return path


@pytest.mark.parametrize("only", [[], ["--env", "*"]])
@pytest.mark.parametrize("flag", ["--write", "--diff", "--check"])
def test_one_usage_does_not_size_two_environments(cli, tmp_path, flag, only):
    two_environments(tmp_path)
    before, result = files(), cli("recommend", "--usage", "usage.csv", flag, *only)
    assert (result.status, result.out, files()) == (2, "", before)
    assert "staging, prod" in result.err.replace(" and", ",")
    assert "--env" in result.err


@pytest.mark.parametrize(
    ("prod", "flags"), [({}, ["--env", "staging"]), ({"namespace": "p"}, []), ({"name": "api"}, [])]
)
def test_the_flag_or_the_usage_tells_which_one_was_measured(cli, tmp_path, prod, flags):
    path = two_environments(tmp_path, **prod)
    before, result = path.read_text(), cli("recommend", "--usage", "usage.csv", "--write", *flags)
    assert (result.status, path.read_text()) == (0, before)
    assert "changed staging/web.yaml" in result.err


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--diff"], "--diff needs a PATH"),
        (["--check"], "--check needs a PATH"),
        (["web.yaml", "--diff", "-o", "json"], "cannot go with -o json"),
        (["web.yaml", "--check", "--write"], "cannot go with --write"),
    ],
)
def test_flags_that_do_not_go_together(cli, web, flags, cause):
    result = cli("recommend", "--usage", "usage.csv", *flags)
    assert (result.status, cause in result.err) == (2, True)


def test_json_lists_each_environment(cli, web):
    for name, replicas in (("prod", 3), ("staging", 1)):
        scaled = WEB | {"spec": WEB["spec"] | {"replicas": replicas}}
        write_yaml(Path(f"{name}/web.yaml"), scaled)
    environments = ", ".join(f"{{name: {name}, paths: [{name}]}}" for name in ("prod", "staging"))
    head = "apiVersion: podsize.dev/v1\nkind: Policy\n"
    Path("podsize.yaml").write_text(f"{head}spec: {{environments: [{environments}]}}\n")
    advised = cli("recommend", "--usage", "usage.csv", "-o", "json").json["environments"]
    planned = cli("plan", "-o", "json").json["environments"]
    for key in ("name", "totals", "namespaces"):
        assert [each[key] for each in advised] == [each[key] for each in planned]
    assert [each["savings"]["current"]["cpu"] for each in advised] == ["3", "1"]
    assert set(advised[0]["fit"]) == {"current", "recommended"}
