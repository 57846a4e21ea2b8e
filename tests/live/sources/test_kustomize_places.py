"""Which file of an overlay takes a value. The real Kustomize confirms each."""

import shutil
import subprocess
from pathlib import Path
from textwrap import indent

import pytest
import yaml

from support.builders import ROOT, codes, policy_data, write_yaml
from support.usage import rows, write_usage

CASE = ROOT / "tests/cases/writing/kustomize-owns-source/k8s"
WEB = (CASE / "web.yaml").read_text()
API = WEB.replace("web", "api")
GENERAL = {"name": "general", "default": True, "cpuPerGi": "1", "memory": {"default": "1Gi"}}
GENERAL |= {"nodeSelector": {"pool": "a"}}
ON_BASE = "resources:\n  - ../base\n"
PATCH = """\
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop}
spec:
  template:
    spec:
      containers:
        - name: app

          resources:
            requests:
              cpu: 200m  # busy
"""
OPERATION = "- op: replace\n  path: /spec/template/spec/containers/0/resources/requests/cpu\n"
OPERATION += "  value: 200m\n"
ALIAS = "        - {name: proxy, image: proxy, resources: *r}\n"
TARGET = "    target: {kind: Deployment, name: web}\n"
TRANSFORMER = "apiVersion: builtin\nkind: PatchTransformer\nmetadata: {name: sizes}\n"
PATCHED = {
    "file": {"k": "patches:\n  - path: size.yaml\n", "prod/size.yaml": PATCH},
    "older field": {"k": "patchesStrategicMerge: [size.yaml]\n", "prod/size.yaml": PATCH},
    "inline": {"k": f"patches:\n  - patch: |-\n{indent(PATCH, ' ' * 6)}# The end\n"},
    "operations": {"k": f"patches:\n  - path: size.yaml\n{TARGET}", "prod/size.yaml": OPERATION},
    "inline operations": {"k": f"patches:\n  - patch: |\n{indent(OPERATION, ' ' * 6)}{TARGET}"},
    "transformer": {
        "k": "transformers: [size.yaml]\n",
        "prod/size.yaml": f"{TRANSFORMER}patch: |\n{indent(PATCH, '  ')}",
    },
    "component": {
        "k": "components: [big]\n",
        "prod/big/kustomization.yaml": "kind: Component\npatches: [{path: size.yaml}]\n",
        "prod/big/size.yaml": PATCH,
    },
}


def lay_out(files, newline="\n"):
    """`k` is the rest of the kustomization of `prod`, an overlay of `base`."""
    files = {
        "base/kustomization.yaml": "resources: [web.yaml, api.yaml]\n",
        "base/web.yaml": WEB,
        "base/api.yaml": API,
        "prod/kustomization.yaml": ON_BASE + files.get("k", ""),
        **{name: text for name, text in files.items() if name != "k"},
    }
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text, newline=newline)
    return tree()


def tree():
    return {str(path): path.read_bytes().decode() for path in Path().rglob("*") if path.is_file()}


def changed(before):
    after = tree()
    return sorted(name for name in before | after if before.get(name) != after.get(name))


def built(folder):
    output = subprocess.run(["kustomize", "build", folder], capture_output=True, check=True).stdout
    return {
        each["metadata"]["name"]: each["spec"]["template"]["spec"]["containers"][0]["resources"]
        for each in yaml.safe_load_all(output)
        if each["kind"] == "Deployment"
    }


def cpu(folder):
    return {name: sizes["requests"]["cpu"] for name, sizes in built(folder).items()}


def set_policy(**spec):
    write_yaml(Path("podsize.yaml"), policy_data(**spec))


@pytest.fixture
def write(cli):
    def twice(*args):
        result = cli("write", *args)
        assert result.status == 0, result.err
        assert cli("write", *args, "--check").status == 0
        return result

    return twice


@pytest.fixture
def explained(cli, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    return lambda folder: " ".join(cli("plan", folder, "--explain").out.split())


def test_a_kustomization_that_owns_its_manifest(write, explained):
    shutil.copytree(CASE, "k8s", copy_function=shutil.copyfile)
    before = tree()
    write("k8s", "--request", "web/app:cpu=300m")
    assert tree() == before | {"k8s/web.yaml": WEB.replace("100m", "300m")}
    Path("k8s/web.yaml").write_text(WEB.replace("100m", "900m"))
    assert "900m declared: as written in k8s/web.yaml:17" in explained("k8s")


@pytest.mark.parametrize(
    ("form", "newline"), [*((form, "\n") for form in PATCHED), ("inline", "\r\n")]
)
def test_the_patch_that_sets_a_value_is_named_and_edited(write, explained, form, newline):
    before = lay_out(PATCHED[form], newline)
    [(file, text)] = ((name, text) for name, text in before.items() if "200m" in text)
    line = text[: text.index("200m")].count("\n") + 1
    assert f"200m declared: as written in {file}:{line} " in explained("prod")
    write("prod", "--request", "web/app:cpu=300m")
    assert tree() == before | {file: text.replace("200m", "300m")}
    assert cpu("prod") == {"web": "300m", "api": "100m"}


@pytest.mark.parametrize("form", ["file", "inline"])
def test_a_value_of_the_base_joins_the_overlays_patch_for_its_container(write, explained, form):
    before = lay_out(PATCHED[form])
    write("prod", "--request", "web/app:memory=1Gi", "--request", "api/app:cpu=2")
    [(file, text)] = ((name, text) for name, text in before.items() if "200m" in text)
    margin = " " * (20 if form == "inline" else 14)
    listed = "  - path: api-resources.yaml\n"
    assert tree()[file].replace(listed, "") == text.replace(
        "busy\n", f"busy\n{margin}memory: 1Gi\n"
    )
    assert built("prod")["web"] == {"requests": {"cpu": "200m", "memory": "1Gi"}}
    assert "2 declared: as written in prod/api-resources.yaml:" in explained("prod")


def test_a_patch_for_several_workloads_changes_only_if_all_do(write):
    every = "patches:\n  - path: size.yaml\n    target: {kind: Deployment}\n"
    before = lay_out({"k": every, "prod/size.yaml": OPERATION})
    write("prod", "--request", "cpu=300m")
    assert changed(before) == ["prod/size.yaml"]
    before = tree()
    write("prod", "--request", "web/app:cpu=400m")
    assert changed(before) == ["prod/kustomization.yaml", "prod/web-resources.yaml"]
    assert cpu("prod") == {"web": "400m", "api": "300m"}


@pytest.mark.parametrize(
    "files",
    [
        {"far/away/kustomization.yaml": "resources: [../../prod/own]\n"},
        {".deploy/kustomization.yaml": "resources: [../prod/own/web.yaml]\n", ".git/HEAD": ""},
        {"prod/tests/kustomization.yaml": "resources: [../own]\n"},
        {"prod/own/web.yaml": "# Generated by cue. Do not edit.\n" + WEB},
        {"prod/own/web.yaml": WEB + "sops: {mac: 'ENC[x]'}\n"},
        {"prod/own/.git": "gitdir: elsewhere\n"},
        {"prod/own/web.yaml": WEB.replace("resources:", "resources: &r") + ALIAS},
    ],
    ids=["shared", "hidden", "below", "generated", "encrypted", "submodule", "anchor"],
)
def test_a_manifest_that_is_not_for_this_overlay_to_edit_gets_a_patch(write, files):
    own = {"prod/own/kustomization.yaml": "resources: [web.yaml]\n", "prod/own/web.yaml": WEB}
    before = lay_out({"prod/kustomization.yaml": "resources: [own]\n", **own, **files})
    write("prod", "--request", "web/app:cpu=50m")
    assert changed(before) == ["prod/kustomization.yaml", "prod/web-resources.yaml"]
    assert cpu("prod") == {"web": "50m"}


def test_a_link_to_a_shared_folder_is_not_the_overlays_own(write):
    lay_out({"prod/kustomization.yaml": "resources: [linked]\n"})
    Path("prod/linked").symlink_to("../base")
    write("prod", "--request", "web/app:cpu=2")
    assert (Path("base/web.yaml").read_text(), cpu("prod")["web"]) == (WEB, 2)


def test_a_manifest_that_is_built_twice(write):
    before = lay_out(
        {
            "kustomization.yaml": "resources: [prod, canary]\n",
            "canary/kustomization.yaml": ON_BASE + "nameSuffix: -new\n",
        }
    )
    write(
        ".",
        "--request",
        "web-new/app:cpu=2",
        "--request",
        "api:cpu=3",
        "--request",
        "api-new:cpu=3",
    )
    assert changed(before) == ["base/api.yaml", "kustomization.yaml", "web-new-resources.yaml"]
    assert cpu(".") == {"web": "100m", "web-new": 2, "api": 3, "api-new": 3}


def test_an_overlay_that_another_builds_on_is_not_written_alone(cli):
    before = lay_out({"europe/kustomization.yaml": "resources: [../prod]\n"})
    result = cli("write", "prod", "--request", "web/app:cpu=2")
    assert (result.status, tree()) == (2, before)
    assert "would also move" in result.err and "europe" in result.err


def test_an_overlay_that_overrides_the_value_is_no_obstacle(write):
    settings = "resources: [../prod]\npatches: [{path: size.yaml}]\n"
    lay_out({"europe/kustomization.yaml": settings, "europe/size.yaml": PATCH})
    write("prod", "--request", "web/app:cpu=2")
    assert (cpu("prod")["web"], cpu("europe")["web"]) == (2, "200m")


def test_two_overlays_that_are_asked_the_same_are_written_once(cli, write):
    scaled = WEB.replace("shop\n", "shop\n  annotations: {podsize.dev/max-replicas: '3'}\n")
    lay_out({"europe/kustomization.yaml": "resources: [../prod]\n", "base/web.yaml": scaled})
    environments = [{"name": name, "paths": [name]} for name in ("prod", "europe")]
    set_policy(classes=[GENERAL], environments=environments)
    before = tree()
    assert (cli("write", "--env", "prod").status, tree()) == (2, before)
    write("--request", "web/app:cpu=2")
    assert all(name.startswith("prod/") for name in changed(before))
    assert built("europe") == built("prod") and cpu("europe")["web"] == 2


def test_a_policy_is_written_into_an_own_manifest_as_into_a_plain_file(write):
    before = lay_out({"plain.yaml": WEB, "base/kustomization.yaml": "resources: [web.yaml]\n"})
    shutil.rmtree("prod")
    set_policy(classes=[{**GENERAL, "tolerations": [{"key": "a"}]}])
    for flags in ((), ("--request", "cpu=2"), ("--memory", "2Gi"), ("--request", "memory=3Gi")):
        for path in ("base", "plain.yaml"):
            write(path, *flags)
        assert tree()["base/web.yaml"] == tree()["plain.yaml"] != WEB
    set_policy()
    for path in ("base", "plain.yaml"):
        write(path)
    assert tree()["base/web.yaml"] == tree()["plain.yaml"]
    assert changed(before) == [
        "base/web.yaml",
        "plain.yaml",
        "podsize.yaml",
        "prod/kustomization.yaml",
    ]


def test_undoing_a_policy_restores_an_own_manifest(write):
    before = lay_out({"prod/kustomization.yaml": "resources: [a.yaml]\n", "prod/a.yaml": WEB})
    set_policy(classes=[GENERAL])
    write("prod")
    assert changed(before) == ["podsize.yaml", "prod/a.yaml"]
    set_policy()
    write("prod")
    assert changed(before) == ["podsize.yaml"]


def test_a_limit_that_a_patch_overrides_is_removed_for_good(cli):
    limit = "            limits:\n              cpu: {}\n"
    files = {"base/web.yaml": WEB + limit.format(1), "prod/size.yaml": PATCH + limit.format(2)}
    before = lay_out(PATCHED["file"] | files)
    write_usage(Path("u.csv"), [row.replace("default", "shop") for row in rows()])
    set_policy(recommend=[{"cpuLimit": "none"}])
    result = cli("recommend", "prod", "--usage", "u.csv", "--write")
    assert (result.status, changed(before)) == (0, ["podsize.yaml", "prod/size.yaml", "u.csv"])
    assert "cpu" not in built("prod")["web"].get("limits", {})


def test_entries_that_are_commented_out_stay_under_their_field(write):
    before = lay_out({"k": "components:\n# - one\n# - two\n"})
    write("prod", "--request", "web/app:cpu=2")
    listed = "patches:\n  - path: web-resources.yaml\n"
    assert tree()["prod/kustomization.yaml"] == before["prod/kustomization.yaml"] + listed


def test_many_workloads_of_a_base_share_one_patch_and_one_transformer(write):
    names = [f"w{number}" for number in range(12)]
    many = "---\n".join(WEB.replace("web", name) for name in names)
    lay_out({"base/web.yaml": many, "k": "namePrefix: p-\n"})
    set_policy(classes=[GENERAL])
    write("prod", "--request", "cpu=2")
    assert tree()["prod/workloads-resources.yaml"].count("kind: Deployment") == 13
    assert tree()["prod/podsize-policy.yaml"].count("PatchTransformer") == 1
    assert list(cpu("prod").values()) == [2] * 13


def test_a_workload_that_leaves_the_base_is_reported_and_mended(cli, write):
    both = "---\n".join(PATCH.replace("web", name) for name in ("web", "api"))
    released = f"# Written by podsize\n{TRANSFORMER}patch: |\n{indent(both, '  ')}"
    lay_out({"k": "transformers: [podsize-resized.yaml]\n", "prod/podsize-resized.yaml": released})
    set_policy(classes=[GENERAL])
    write("prod", "--request", "cpu=2")
    sized = built("prod")["web"]
    Path("podsize.yaml").unlink()
    Path("base/kustomization.yaml").write_text("resources: [web.yaml]\n")
    assert codes(cli("plan", "prod", "-o", "json").json).count("outdated-patch") == 2
    assert "podsize-resized.api" in write("prod").err
    assert built("prod") == {"web": sized}
    assert tree()["prod/podsize-policy.yaml"].count("pool: a") == 1
    assert "outdated-patch" not in codes(cli("plan", "prod", "-o", "json").json)


OTHER = (
    "---\napiVersion: apps/v1\nkind: Deployment\nmetadata:\n    name: api\n    namespace: shop\n"
    "spec:\n    minReadySeconds: 5\n"
)


@pytest.mark.parametrize("home", ["prod", "staging"])
@pytest.mark.parametrize(
    ("example", "new"),
    [
        ("patches/api-ready.yaml", "patches/web-resources.yaml"),
        ("./patch-api.yml", "./patch-web.yml"),
        ("deployment_patch.yaml", "web_deployment_patch.yaml"),
        ("api.patch.yaml", "web.patch.yaml"),
        ("slow-start.yaml", "web-resources.yaml"),
    ],
)
def test_a_new_patch_looks_like_the_overlays_or_a_siblings(write, home, example, new):
    listed = f"{ON_BASE}patches:\n  - path: {example}\n{TARGET.replace('web', 'api')}"
    before = lay_out({f"{home}/kustomization.yaml": listed, f"{home}/{example}": OTHER})
    write("prod", "--request", "web/app:cpu=300m")
    file = str(Path("prod", new))
    assert changed(before) == sorted(["prod/kustomization.yaml", file])
    entry = yaml.safe_load(tree()["prod/kustomization.yaml"])["patches"][-1]
    assert (entry["path"], entry["target"]["name"]) == (new, "web")
    assert tree()[file].startswith(
        "---\napiVersion: apps/v1\nkind: Deployment\nmetadata:\n    name"
    )
    assert cpu("prod") == {"web": "300m", "api": "100m"}


@pytest.mark.parametrize(
    ("folder", "new"),
    [("services", "deployments/"), ("patches/service", "patches/deployment/"), ("network", "")],
)
def test_a_new_patch_stays_out_of_another_kinds_folder(write, folder, new):
    service = "{apiVersion: v1, kind: Service, metadata: {name: api}}"
    entry = f"{{path: {folder}/api.yaml, target: {{kind: Service}}}}"
    listed = f"{ON_BASE}patches:\n  - {entry}\n"
    before = lay_out({"prod/kustomization.yaml": listed, f"prod/{folder}/api.yaml": service})
    write("prod", "--request", "web/app:cpu=300m")
    assert changed(before) == sorted(["prod/kustomization.yaml", f"prod/{new}web.yaml"])


def test_a_second_container_joins_the_new_patch(write):
    lay_out({"base/web.yaml": WEB + "        - {name: proxy, image: proxy}\n"}, "\r\n")
    write("prod", "--request", "web/app:cpu=300m")
    before = tree()
    write("prod", "--request", "web/proxy:cpu=50m")
    assert changed(before) == ["prod/web-resources.yaml"]
    assert "\n" not in tree()["prod/web-resources.yaml"].replace("\r\n", "")


def test_a_write_that_stopped_before_listing_its_patch_takes_that_file(write):
    before = lay_out({})
    write("prod", "--request", "web/app:cpu=300m")
    whole = tree()
    Path("prod/kustomization.yaml").write_text(before["prod/kustomization.yaml"])
    write("prod", "--request", "web/app:cpu=300m")
    assert tree() == whole


def test_the_overlays_patch_of_a_remote_base_is_edited(write, monkeypatch, tmp_path_factory):
    """git serves the base from a local folder."""
    case, upstream = CASE.parents[1] / "patch-of-remote-base", tmp_path_factory.mktemp("upstream")
    for name, folder in ("upstream", upstream), ("repo", "."):
        shutil.copytree(case / name, folder, dirs_exist_ok=True, copy_function=shutil.copyfile)
    identity = "-c", "user.name=Test", "-c", "user.email=test@example.com"
    for args in ("init", "-q"), ("add", "."), (*identity, "commit", "-qm", "One"), ("tag", "v1"):
        subprocess.run(["git", "-C", upstream, *args], check=True)
    monkeypatch.setenv("PODSIZE_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
    monkeypatch.setenv("GIT_ALLOW_PROTOCOL", "file")
    monkeypatch.setenv("GIT_CONFIG_COUNT", "1")
    monkeypatch.setenv("GIT_CONFIG_KEY_0", f"url.file://{upstream}.insteadOf")
    monkeypatch.setenv("GIT_CONFIG_VALUE_0", "ssh://git@example.invalid/org/upstream.git")
    before, file = tree(), "prod/web/size.yaml"
    write("prod", "--fetch", "--request", "web-a/app:cpu=24")
    assert tree() == before | {file: before[file].replace("28", "24")}
