"""Helm and Kustomize run again only for what has changed, and the cache holds no Secret."""

import base64
import json
import os
import shutil
import subprocess
import sys
import zlib
from pathlib import Path
from random import Random

import pytest
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from podsize._system.caches import renders

from support.argo import application, counts, plan_of, source, web_chart, web_file, write
from support.builders import manifest, write_yaml
from support.flux import OWN, release
from support.programs import Calls

RANDOM = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: x{{ randNumeric 20 }}}\n"
PASSWORD = "correct-horse-battery"
ENCODED = base64.b64encode(PASSWORD.encode()).decode()
PRINTS_SECRET = """\
apiVersion: v1
kind: Secret
metadata: {name: login}
data: {password: {{ .Files.Get "password" | b64enc }}}
"""


@pytest.fixture(autouse=True)
def chart(cli, calls):
    web_chart()


@pytest.fixture
def kept(monkeypatch):
    """All that the cache holds, as someone who has the inputs can read it."""
    keys, put = [], renders.RenderCache.put

    def noting(cache, key, value):
        keys.append(key)
        put(cache, key, value)

    monkeypatch.setattr(renders.RenderCache, "put", noting)
    return lambda: str([renders.RenderCache().get(key, object) for key in keys])


def secret(name="login", **fields):
    metadata = {"name": name, "namespace": "shop"}
    return {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, **fields}


def flux(*objects, kustomization=None, **spec):
    """A cluster that deploys these objects through an overlay."""
    write_yaml(Path("apps/objects.yaml"), *objects)
    write_yaml(
        Path("apps/kustomization.yaml"), {"resources": ["objects.yaml"], **(kustomization or {})}
    )
    body = {"path": "./apps", "sourceRef": OWN, **spec}
    kind = "kustomize.toolkit.fluxcd.io/v1", "Kustomization"
    write_yaml(Path("cluster/apps.yaml"), manifest(*kind, "apps", body, namespace="shop"))


def planned_thrice(cli, *arguments):
    """The plan, which must be the same without the cache, into it, and out of it."""
    first, *others = (
        cli("plan", *arguments, "-o", "json", *flags) for flags in (["--no-cache"], [], [])
    )
    assert others == [first, first]
    return first.json


def test_a_second_plan_runs_no_program_and_an_edit_only_what_it_reaches(cli, calls):
    flux(release("a", values={"replicas": 2}), release("b", values={"replicas": 3}))
    first = cli("plan", "cluster")
    assert calls.taken() == {"helm": 2, "kustomize": 1}
    assert (cli("plan", "cluster"), calls.taken()) == (first, {})
    flux(release("a", values={"replicas": 2}), release("b", values={"replicas": 4}))
    assert counts(cli("plan", "cluster", "-o", "json").json) == {"shop/a": 2, "shop/b": 4}
    assert calls.taken() == {"helm": 1, "kustomize": 1}


@pytest.mark.parametrize(
    "template", ['{{ fail "no" }}', "{{ .Values.a.b.c }}", "{{ if }}", "a: b: c"]
)
def test_an_error_in_a_template_is_kept_until_it_is_mended(cli, calls, template):
    write("charts/web/templates/broken.yaml", template)
    shutil.copytree("charts/web", "charts/copy")
    uncached = [cli("plan", chart, "--no-cache") for chart in ("charts/web", "charts/copy")]
    assert (cli("plan", "charts/web"), uncached[0].status) == (uncached[0], 2)
    calls.taken()
    assert ([cli("plan", "charts/web"), cli("plan", "charts/copy")], calls.taken()) == (
        uncached,
        {},
    )
    write("charts/web/templates/broken.yaml", "")
    assert cli("plan", "charts/web").status == 0


def test_what_an_overlay_misses_without_its_remote_base_is_kept(cli, calls):
    web_file("apps/web.yaml", "web", 1)
    listed = ["web.yaml", "https://example.invalid/base.git//deploy?ref=v1"]
    settings = {"resources": listed, "replicas": [{"name": "remote", "count": 2}]}
    write_yaml(Path("apps/kustomization.yaml"), settings)
    plan = planned_thrice(cli, "apps")
    assert (counts(plan), len(plan["uncounted"])) == ({"default/web": 1}, 1)
    assert calls.taken() == {"kustomize": 4}
    # With no base left out, the same files are at fault themselves.
    write_yaml(Path("apps/kustomization.yaml"), settings | {"resources": listed[:1]})
    broken = cli("plan", "apps")
    assert (broken, broken.status) == (cli("plan", "apps", "--no-cache"), 2)


def test_a_file_that_is_named_like_the_value_of_a_secret_is_kept(cli, calls):
    write("charts/web/templates/admin.yaml", "")
    settings = secret("settings", kind="ConfigMap", data={"user": "admin"})
    flux(secret(stringData={"user": "admin"}), settings, release())
    planned_thrice(cli, "cluster")
    assert calls.taken() == {"helm": 2, "kustomize": 3}


@pytest.mark.parametrize("value", ["randAscii 8", "now | toString"])
def test_an_error_that_chance_or_the_time_may_cause_is_not_kept(cli, calls, value):
    write("charts/web/templates/broken.yaml", f"{{{{ fail ({value}) }}}}")
    assert cli("plan", "charts/web").status == 2
    calls.taken()
    assert cli("plan", "charts/web").status == 2
    assert calls.taken()["helm"] > 0


def test_any_other_failure_is_not_kept(cli, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv(Calls.BEFORE, "echo 'Error: no space left on device' >&2; exit 1")
        assert "no space left" in cli("plan", "charts/web").err
    assert cli("plan", "charts/web").status == 0


def test_no_cache_neither_reads_nor_keeps(cli, calls, cache_folder):
    cli("plan", "charts/web", "--no-cache")
    assert not cache_folder.exists()
    cli("plan", "charts/web")
    cli("plan", "charts/web", "--no-cache")
    assert calls.taken() == {"helm": 3}


def test_render_does_not_use_it(cli, cache_folder):
    write("charts/web/templates/random.yaml", RANDOM)
    write("charts/web/templates/secret.yaml", PRINTS_SECRET)
    write("charts/web/password", PASSWORD)
    first = cli("render", "charts/web").out
    assert ENCODED in first
    assert not cache_folder.exists()
    cli("plan", "charts/web")
    assert len({first, cli("render", "charts/web").out, cli("render", "charts/web").out}) == 3


def test_every_input_counts(cli):
    def planned(*flags):
        return counts(cli("plan", "charts/web", "--release=web", "-o", "json", *flags).json)

    assert planned() == {"default/web": 1}
    assert planned("--set=replicas=2") == {"default/web": 2}
    assert planned("--release=api") == {"default/api": 1}
    assert planned("-n", "shop") == {"shop/web": 1}
    for count in (3, 4):
        write("values.yaml", f"replicas: {count}")
        os.utime("values.yaml", (0, 0))
        assert planned("--values=values.yaml") == {"default/web": count}
        write("charts/web/values.yaml", f"replicas: {count}0")
        assert planned() == {"default/web": count * 10}


def test_a_file_parameter_counts(cli):
    helm = {"fileParameters": [{"name": "replicas", "path": "/count"}]}
    for count in (2, 3):
        write("count", str(count))
        plan = plan_of(cli, application(source("charts/web", helm=helm)))
        assert counts(plan) == {"shop/web": count}


def test_a_pipe_of_values_is_not_kept():
    command = f"{sys.executable} -m podsize plan charts/web -o json --values <(echo replicas: $0)"
    for count in "78":
        printed = subprocess.check_output(["bash", "-c", command, count], text=True)
        assert f'"declared": {count}' in printed


def test_the_version_that_a_version_manager_chooses_counts(cli, calls, monkeypatch):
    for version, runs in (("v3.17.0", 1), ("v3.17.0", 0), ("v3.18.0", 1)):
        monkeypatch.setenv(Calls.VERSION, version)
        cli("plan", "charts/web")
        assert calls.taken()["helm"] == runs


def test_a_file_that_is_saved_during_the_render_is_not_kept_under_its_old_content(cli, monkeypatch):
    write("values.yaml", "replicas: 2\n")
    with monkeypatch.context() as patch:
        patch.setenv(Calls.BEFORE, "echo 'replicas: 3' >values.yaml")
        cli("plan", "charts/web", "--values=values.yaml")
    write("values.yaml", "replicas: 2\n")
    plan = cli("plan", "charts/web", "--values=values.yaml", "-o", "json").json
    assert list(counts(plan).values()) == [2]


def test_a_chart_is_kept_without_the_data_of_its_secrets(cli, calls, kept):
    write("charts/web/templates/secret.yaml", PRINTS_SECRET)
    write("charts/web/password", PASSWORD)
    planned_thrice(cli, "charts/web")
    assert calls.taken() == {"helm": 2}
    assert "login" in kept()
    assert ENCODED not in kept()


def chart_that_repeats_it():
    write("charts/web/templates/secret.yaml", PRINTS_SECRET)
    write("charts/web/password", PASSWORD)
    write("charts/web/values.yaml", f"replicas: 1\nurl: db://me:{PASSWORD}@db\n")
    flux(release())


def values_from_a_secret():
    values = {"values.yaml": f"replicas: 2\ntoken: {PASSWORD}\n"}
    flux(secret(stringData=values), release(valuesFrom=[{"kind": "Secret", "name": "login"}]))


def variable_from_a_secret():
    variables = {"substituteFrom": [{"kind": "Secret", "name": "login"}]}
    patch = {"target": {"kind": "Deployment"}, "patch": '[{"op":"remove","path":"/spec/replicas"}]'}
    renderers = [{"kustomize": {"patches": [patch]}}]
    flux(release(values={"token": "${TOKEN}"}, postRenderers=renderers), postBuild=variables)
    write_yaml(Path("cluster/secret.yaml"), secret(data={"TOKEN": ENCODED}))


def generated_secret():
    generator = {"name": "login", "literals": [f"password={PASSWORD}"]}
    flux(release(), kustomization={"secretGenerator": [generator]})


def replacement_from_a_dropped_secret():
    local = secret(stringData={"url": f"db/{PASSWORD}"})
    local["metadata"]["annotations"] = {"config.kubernetes.io/local-config": "true"}
    origin = {
        "kind": "Secret",
        "fieldPath": "stringData.url",
        "options": {"delimiter": "/", "index": 1},
    }
    target = {"select": {"kind": "ConfigMap"}, "fieldPaths": ["data.token"]}
    settings = {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": "a"},
        "data": {"token": "x"},
    }
    flux(
        local,
        settings,
        release(),
        kustomization={"replacements": [{"source": origin, "targets": [target]}]},
    )


def secret_inside_another_object():
    holder = manifest("example.com/v1", "Bundle", "all", {"objects": [secret(data={"a": ENCODED})]})
    flux(holder, release())


def secret_inside_a_text():
    text = f"apiVersion: v1\nkind: Secret\nmetadata: {{name: a}}\nstringData: {{a: {PASSWORD}}}\n"
    flux(manifest("example.com/v1", "Bundle", "all", {"template": text}), release())


def secret_with_a_variable():
    variables = {"substitute": {"HOST": "db"}}
    flux(secret(stringData={"url": PASSWORD + "@${HOST}"}), release(), postBuild=variables)


def secret_that_a_post_renderer_patches():
    write("charts/web/templates/secret.yaml", PRINTS_SECRET)
    write("charts/web/password", PASSWORD)
    patch = {
        "target": {"kind": "Secret"},
        "patch": '[{"op":"copy","from":"/data/password","path":"/data/b"}]',
    }
    flux(release(postRenderers=[{"kustomize": {"patches": [patch]}}]))


def replacement_into_a_release():
    origin = {"kind": "Secret", "fieldPath": "stringData.token"}
    target = {"select": {"kind": "HelmRelease"}, "fieldPaths": ["spec.values.token"]}
    copying = {"replacements": [{"source": origin, "targets": [target]}]}
    login = secret(stringData={"token": PASSWORD})
    flux(login, release(values={"token": "x"}), kustomization=copying)


def secret_that_was_exported_from_a_cluster():
    login = secret(stringData={"settings": f"user: me\npassword: {PASSWORD}\n"})
    applied = {"kubectl.kubernetes.io/last-applied-configuration": json.dumps(login)}
    login["metadata"]["annotations"] = applied
    flux(login, release())


def chart_that_repeats_it_escaped(function="toJson"):
    write("charts/web/password", f'<"{PASSWORD}@')
    copy = f'{{{{ .Files.Get "password" | {function} | quote }}}}'
    settings = f"apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: a}}\ndata: {{a: {copy}}}\n"
    write("charts/web/templates/secret.yaml", f"{PRINTS_SECRET}---\n{settings}")
    flux(release())


def chart_that_repeats_it_in_a_url():
    chart_that_repeats_it_escaped("urlquery")


@pytest.mark.parametrize(
    "make",
    [
        replacement_into_a_release,
        secret_that_was_exported_from_a_cluster,
        chart_that_repeats_it_escaped,
        chart_that_repeats_it_in_a_url,
        chart_that_repeats_it,
        values_from_a_secret,
        variable_from_a_secret,
        generated_secret,
        replacement_from_a_dropped_secret,
        secret_inside_another_object,
        secret_inside_a_text,
        secret_with_a_variable,
        secret_that_a_post_renderer_patches,
    ],
)
def test_nothing_of_a_secret_is_kept(cli, kept, make):
    make()
    plan = planned_thrice(cli, "cluster")
    assert ([each["name"] for each in plan["workloads"]], plan["uncounted"]) == (["web"], [])
    assert cli("write", "cluster", "--request", "web:cpu=300m", "--diff").status == 0
    assert PASSWORD not in kept()
    assert ENCODED not in kept()


def test_a_password_in_no_secret_cannot_be_read_from_the_cache(cli, calls, cache_folder, kept):
    settings = secret(kind="ConfigMap", data={"password": PASSWORD})
    write_yaml(Path("charts/web/templates/settings.yaml"), settings)
    planned_thrice(cli, "charts/web")
    assert (calls.taken(), PASSWORD in kept()) == ({"helm": 2}, True)
    (entry,) = (cache_folder / "renders").iterdir()
    content = entry.read_bytes()
    assert PASSWORD.encode() not in content
    for start in range(32):
        with pytest.raises(zlib.error):
            zlib.decompress(content[start:])
    with pytest.raises(InvalidTag):
        AESGCM(bytes.fromhex(entry.stem)).decrypt(content[:12], content[12:], None)


def test_a_size_from_a_secret_is_not_kept(cli, kept):
    values = {"values.yaml": "resources: {requests: {memory: 7777Mi}}"}
    flux(secret(stringData=values), release(valuesFrom=[{"kind": "Secret", "name": "login"}]))
    assert "7777Mi" in str(planned_thrice(cli, "cluster"))
    assert "7777Mi" not in kept()


def test_a_kept_secret_gives_its_data_to_a_release_that_comes_later(cli):
    write_yaml(Path("secrets/login.yaml"), secret(stringData={"values.yaml": "replicas: 5"}))
    write("secrets/kustomization.yaml", "resources: [login.yaml]\n")
    cli("plan", "secrets")
    flux(release(valuesFrom=[{"kind": "Secret", "name": "login"}]))
    assert counts(planned_thrice(cli, "cluster", "secrets")) == {"shop/web": 5}


def test_it_is_private(cli, cache_folder):
    folder = cache_folder / "renders"
    folder.mkdir(parents=True)
    folder.chmod(0o777)
    cli("plan", "charts/web")
    assert {each.stat().st_mode & 0o777 for each in (folder, *folder.iterdir())} == {0o700, 0o600}


@pytest.mark.parametrize(
    "damage",
    [lambda old: b"", lambda old: old[:-3], lambda old: old[:40] + old[41:], zlib.compress],
)
def test_a_damaged_entry_is_a_miss(cli, calls, cache_folder, damage):
    first = cli("plan", "charts/web")
    (entry,) = (cache_folder / "renders").iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    assert [cli("plan", "charts/web"), cli("plan", "charts/web")] == [first, first]
    assert calls.taken() == {"helm": 2}


def test_an_entry_under_the_name_of_another_is_a_miss(cli, cache_folder):
    plans = [cli("plan", "charts/web", f"--set=replicas={count}") for count in (2, 3)]
    shutil.copy(*(cache_folder / "renders").iterdir())
    assert [cli("plan", "charts/web", f"--set=replicas={count}") for count in (2, 3)] == plans


def test_a_cache_that_cannot_be_written_only_costs_time(cli, monkeypatch):
    first = cli("plan", "charts/web")
    monkeypatch.setenv("PODSIZE_CACHE_DIR", str(Path("charts/web/Chart.yaml").absolute()))
    assert cli("plan", "charts/web") == first


@pytest.mark.parametrize("limit", ["MOST_ENTRIES", "MOST_BYTES"])
def test_what_was_used_longest_ago_goes(cli, calls, cache_folder, monkeypatch, limit):
    folder = cache_folder / "renders"
    cli("plan", "charts/web", "--set=replicas=1")
    size = next(folder.iterdir()).stat().st_size
    monkeypatch.setattr(renders, limit, 2 if limit == "MOST_ENTRIES" else size * 5 // 2)
    for count in (2, 1, 3, 1):
        cli("plan", "charts/web", f"--set=replicas={count}")
    assert (calls.taken()["helm"], len(list(folder.iterdir()))) == (3, 2)


def test_what_a_killed_run_or_an_earlier_release_left_goes(cli, cache_folder):
    write(left := cache_folder / "renders/0123abcd", "kind: Secret")
    os.utime(left, (os.stat(left).st_mtime - 120,) * 2)
    cli("plan", "charts/web")
    assert not left.exists()


def test_runs_side_by_side_agree(cli):
    flux(*(release(f"r{number}", values={"replicas": number}) for number in range(1, 4)))
    command = [sys.executable, "-m", "podsize", "plan", "cluster", "-o", "json"]
    runs = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(3)]
    printed = {each.communicate()[0] for each in runs}
    assert printed == {cli("plan", "cluster", "-o", "json", "--no-cache").out}


def edits(rng):
    """Each changes one kind of input. Few values are drawn, so that earlier states come back."""
    number = rng.randint(1, 2)
    values = {"values.yaml": f"replicas: {number}"}
    sub = f"apiVersion: v2\nname: sub\nversion: 1.0.{number}\n"

    def objects():
        kind = rng.choice(["Secret", "ConfigMap"])
        held = secret(stringData=values) if kind == "Secret" else secret(kind=kind, data=values)
        flux(
            held,
            release("a", values={"x": number}),
            release("b", valuesFrom=[{"kind": kind, "name": "login"}]),
        )

    return [
        objects,
        lambda: write("charts/web/values.yaml", f"replicas: {number}\nresources: {{}}\n"),
        lambda: web_file("charts/web/templates/extra.yaml", "x-{{ .Release.Name }}", number),
        lambda: Path("charts/web/templates/extra.yaml").unlink(missing_ok=True),
        lambda: write("charts/web/.helmignore", "extra.yaml\n" * (number - 1)),
        lambda: write("charts/web/charts/sub/Chart.yaml", sub),
        lambda: web_file("charts/web/charts/sub/templates/a.yaml", "s-{{ .Release.Name }}", number),
        lambda: write(
            "apps/kustomization.yaml", f"resources: [objects.yaml]\nnameSuffix: -v{number}\n"
        ),
        lambda: write(
            "podsize.yaml",
            f"apiVersion: podsize.dev/v1\nkind: Policy\nspec: {{kubeVersion: '1.3{number}'}}",
        ),
    ]


@pytest.mark.parametrize("seed", range(3))
def test_cached_and_uncached_runs_agree_after_any_edits(cli, calls, seed):
    rng, saved = Random(seed), 0
    edits(rng)[0]()
    write("charts/web/charts/sub/Chart.yaml", "apiVersion: v2\nname: sub\nversion: 1.0.0\n")
    for _ in range(12):
        rng.choice(edits(rng))()
        command = rng.choice([("plan", "-o", "json"), ("write", "--memory=a*:1Gi", "--diff")])
        cached, used = cli(*command, "cluster"), calls.taken()
        assert cached == cli(*command, "cluster", "--no-cache")
        saved += calls.taken().total() - used.total()
    assert saved > 5
