"""`init` changes no answer where Kustomize and Helm render."""

import shutil
import tempfile
from contextlib import chdir
from pathlib import Path

import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from support.builders import ROOT, container, deployment, limit_range, write_yaml


def overlay(folder, *resources):
    write_yaml(Path(folder, "kustomization.yaml"), {"resources": list(resources)})


def spec():
    return yaml.safe_load(Path("podsize.yaml").read_text())["spec"]


def plan(cli, *args):
    return cli("plan", *args, "-o", "json")


def test_no_pod_gets_a_size_from_the_first_policy(cli):
    shutil.copytree(ROOT / "tests/cases/defaults/init-changes-the-answer", ".", dirs_exist_ok=True)
    before = plan(cli, ".")
    assert cli("init").err == "Wrote podsize.yaml. Next: podsize plan\n"
    assert spec().keys() == {"environments", "exclude"}
    assert plan(cli, ".") == plan(cli) == before
    patch = cli("write", "--env", "prod", "--request", "web/app:cpu=200m", "--diff").out
    assert ("cpu: 200m" in patch, "postgres" in patch) == (True, False)


def test_a_broken_chart_is_excluded(cli):
    write_yaml(Path("k8s/web.yaml"), deployment())
    write_yaml(Path("skeleton/Chart.yaml"), {"apiVersion": "v2", "name": "s", "version": "1.0.0"})
    Path("skeleton/templates").mkdir()
    Path("skeleton/templates/x.yaml").write_text('{{ template "filled.in.later" . }}')
    assert (cli("init").status, spec()) == (0, {"exclude": ["./skeleton"]})
    assert plan(cli, ".").status == 0


def chart_that_needs(value):
    write_yaml(Path("web/Chart.yaml"), {"apiVersion": "v2", "name": "web", "version": "1.0.0"})
    write_yaml(Path("web/values.yaml"), {"replicas": 1})
    for name, replicas in (("production", 3), ("staging", 2)):
        write_yaml(Path(f"web/values-{name}.yaml"), {"replicas": replicas})
    text = yaml.safe_dump(deployment(spec={"replicas": "COUNT"}, annotations={"a": "VALUE"}))
    Path("web/templates").mkdir()
    Path("web/templates/web.yaml").write_text(
        text.replace("COUNT", "{{ .Values.replicas }}").replace("VALUE", f"{{{{ {value} }}}}")
    )


def test_a_chart_that_only_lacks_its_image_gets_a_placeholder(cli):
    chart_that_needs(".Values.image.tag")
    assert "no file sets image.tag" in cli("init").err
    (entry,) = spec()["environments"]
    assert (entry["name"], entry["set"]) == ("{name}", ["image.tag=x"])
    assert plan(cli) == plan(cli, ".", "--set", "image.tag=x")
    assert [each["environment"] for each in plan(cli).json["workloads"]] == [
        "production",
        "staging",
    ]


def test_no_other_value_is_made_up(cli):
    chart_that_needs(".Values.cache.enabled")
    assert "commented out, as no file sets cache.enabled" in " ".join(cli("init").err.split())
    assert "environments" not in spec()
    assert '#       - "cache.enabled=x"' in Path("podsize.yaml").read_text()


def test_the_base_of_a_broken_overlay_does_not_start_to_count(cli):
    write_yaml(Path("k8s/web.yaml"), deployment())
    write_yaml(Path("base/db.yaml"), deployment(name="db"))
    overlay("base", "db.yaml")
    overlay("draft", "../base", "missing.yaml")
    assert cli("init").status == 0
    assert [each["name"] for each in plan(cli, ".").json["workloads"]] == ["web"]


def test_a_part_that_only_another_environment_uses_is_not_reported_as_unused(cli):
    write_yaml(Path("base/web.yaml"), deployment())
    overlay("base", "web.yaml")
    write_yaml(Path("o/prod/extra/db.yaml"), deployment(name="db"))
    overlay("o/prod/extra", "db.yaml")
    overlay("o/prod", "../../base")
    overlay("o/staging", "../../base", "../prod/extra")
    before = plan(cli, ".")
    assert cli("init").status == 0
    assert plan(cli) == before


def test_an_environment_below_another_is_not_reported_as_unused(cli):
    write_yaml(Path("o/prod/eu/web.yaml"), deployment())
    overlay("o/prod/eu", "web.yaml")
    overlay("o/prod", "eu/web.yaml")
    before = plan(cli, ".")
    assert cli("init").status == 0
    assert plan(cli) == before


def test_the_later_of_two_definitions_still_wins(cli):
    write_yaml(Path("base/web.yaml"), deployment())
    overlay("base", "web.yaml")
    for name in ("prod", "staging"):
        overlay(f"o/{name}", "../../base", "limits.yaml")
        write_yaml(Path("o", name, "limits.yaml"), limit_range(default={"cpu": "1"}))
    shared = limit_range(default={"cpu": "2"}), limit_range(name="more", max={"cpu": "8"})
    write_yaml(Path("common/limits.yaml"), *shared)
    before = plan(cli, ".")
    assert cli("init").status == 0
    assert plan(cli) == before


@settings(max_examples=12)
@given(
    st.dictionaries(
        st.sampled_from(["o/prod", "o/staging", "a/eu", "a/us", "clusters/x", "tool"]),
        st.sampled_from(["web", "db", "plain", "broken"]),
        min_size=2,
        max_size=4,
    ).filter(lambda roots: set(roots.values()) != {"broken"})
)
def test_init_then_plan_equals_plan(cli, roots):
    with tempfile.TemporaryDirectory() as top, chdir(top):
        for folder, holds in roots.items():
            name = holds.replace("broken", "web")
            item = deployment(container(requests={"cpu": "1"}), container("bare"), name=name)
            if holds == "plain":
                write_yaml(Path(folder, "app.yaml"), item)
                continue
            write_yaml(Path("bases", name, "app.yaml"), item)
            overlay(f"bases/{name}", "app.yaml")
            base = "../" * len(Path(folder).parts) + f"bases/{name}"
            overlay(folder, base, *["missing.yaml"] * (holds == "broken"))
        before = plan(cli, ".")
        assert cli("init").status == 0
        after = plan(cli, ".")
        assert (after.status, after.json["workloads"]) == (0, before.json["workloads"])
        assert "broken" in roots.values() or after.out == before.out
