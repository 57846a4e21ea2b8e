"""Overlays, built by the real Kustomize."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from live.control_plane import program
from support.builders import (
    codes,
    container,
    deployment,
    manifest,
    policy_data,
    sizes,
    template,
    write_yaml,
)
from support.injection import CASES

GENERAL = {"name": "general", "default": True, "cpuPerGi": "1", "memory": {"default": "1Gi"}}
OVERLAY = "overlays/prod"
KUSTOMIZATION = (
    "# Production\nnamespace: shop\nnamePrefix: prod-  # ours\nresources:\n  - ../../base\n"
)
LABELS = "labels:\n  - pairs: {env: prod}\n"


def web(*containers, **options):
    pod = {"initContainers": [container("first"), container("second")]}
    return deployment(*containers or [container(requests={"cpu": "100m"})], pod=pod, **options)


def set_base(*objects):
    write_yaml(Path("base/all.yaml"), *objects)


def set_policy(**spec):
    write_yaml(Path("podsize.yaml"), policy_data(**spec))


@pytest.fixture
def write(cli):
    set_base(web())
    Path("base/kustomization.yaml").write_text("resources: [all.yaml]\n")
    Path(OVERLAY).mkdir(parents=True)
    Path(OVERLAY, "kustomization.yaml").write_text(KUSTOMIZATION + LABELS)

    def twice(*flags):
        base = files("base")
        result = cli("write", OVERLAY, *flags)
        assert result.status == 0, result.err
        assert cli("write", OVERLAY, "--check", *flags).status == 0
        assert cli("write", OVERLAY, "--check").status == 0
        assert files("base") == base

    return twice


def undo_ordinary_patches():
    """A transformer runs after them."""
    path = "/spec/template/spec/containers/0/resources/requests/cpu"
    patch = yaml.dump([{"op": "replace", "path": path, "value": "100m"}])
    plugin = {"apiVersion": "builtin", "kind": "PatchTransformer", "metadata": {"name": "all"}}
    write_yaml(Path("all.yaml"), plugin | {"patch": patch, "target": {"kind": "Deployment"}})
    listed = "transformers:\n  - ../../all.yaml\n"
    Path(OVERLAY, "kustomization.yaml").write_text(KUSTOMIZATION + listed)


def files(folder):
    return {path.name: path.read_text() for path in Path(folder).iterdir()}


def build(*flags):
    command = [program("kustomize"), "build", OVERLAY, *flags]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return {data["kind"]: data for data in yaml.safe_load_all(done.stdout)}


def resources(field="containers"):
    pod = build()["Deployment"]["spec"]["template"]["spec"]
    return [(each["name"], each.get("resources")) for each in pod[field]]


def test_an_overlay_is_planned_and_its_base_is_not_counted_again(cli, write):
    Path("component").mkdir()
    Path("component/kustomization.yaml").write_text("kind: Component\nresources: [missing.yaml]\n")
    [workload] = cli("plan", ".", "-o", "json").json["workloads"]
    assert (workload["namespace"], workload["name"]) == ("shop", "prod-web")
    assert (workload["file"], workload["line"]) == (f"{OVERLAY}/kustomization.yaml", None)


def test_a_resize_becomes_a_registered_patch(cli, write):
    before = files(OVERLAY)
    assert (
        "+++ overlays/prod/web-resources.yaml"
        in cli("write", OVERLAY, "--diff", "--request", "cpu=2").out
    )
    assert files(OVERLAY) == before
    write("--request", "prod-web/second:cpu=2")
    write("--request", "prod-web/app:memory=1Gi")
    assert resources() == [("app", {"requests": {"cpu": "100m", "memory": "1Gi"}})]
    assert resources("initContainers") == [("first", None), ("second", {"requests": {"cpu": 2}})]
    registered = "patches:\n  - path: web-resources.yaml\n"
    assert files(OVERLAY)["kustomization.yaml"] == KUSTOMIZATION + LABELS + registered


def test_a_policy_is_recomputed_left_alone_and_undone(cli, write):
    before = files(OVERLAY)
    set_policy(classes=[{**GENERAL, "nodeSelector": {"pool": "a"}, "tolerations": [{"key": "a"}]}])
    write()
    sized = {"requests": {"cpu": "100m", "memory": "1Gi"}, "limits": {"memory": "1Gi"}}
    assert resources() == [("app", sized)]
    Path("podsize.yaml").unlink()
    assert cli("write", OVERLAY, "--check").status == 0
    assert sizes(cli("plan", OVERLAY, "-o", "json").json, "app") == tuple(sized.values())
    set_base(web(container(limits={"memory": "2Gi"})))
    set_policy(classes=[GENERAL])
    write()
    assert resources() == [("app", {"requests": {"cpu": 2}, "limits": {"memory": "2Gi"}})]
    set_policy()
    write()
    assert files(OVERLAY) == before


def test_a_resize_outlives_the_policy_and_a_container_does_not_outlive_its_base(write):
    set_base(web(container("gone"), container()))
    set_policy(classes=[GENERAL])
    write("--request", "prod-web/app:cpu=3")
    set_base(web(container()))
    set_policy()
    write()
    assert resources() == [("app", {"requests": {"cpu": 3}})]


def test_generated_objects_follow_their_annotations(write):
    before = files(OVERLAY)
    for most in (4, 6):
        notes = {"podsize.dev/max-replicas": str(most), "podsize.dev/gang": "1"}
        set_base(web(annotations=notes))
        write()
        built = build()
        hpa, pods = built["HorizontalPodAutoscaler"], built["Deployment"]["spec"]["template"]
        assert hpa["metadata"]["name"] == hpa["spec"]["scaleTargetRef"]["name"] == "prod-web"
        assert (hpa["metadata"]["namespace"], hpa["spec"]["maxReplicas"]) == ("shop", most)
        group = pods["metadata"]["annotations"]["scheduling.k8s.io/group-name"]
        assert group == built["PodGroup"]["metadata"]["name"]
    set_base(web())
    write()
    assert files(OVERLAY) == before


def test_a_custom_kind_keeps_the_rest_of_its_lists(write):
    tasks = [
        {"name": n, "replicas": 1, "template": template(container(), container("b"))} for n in "xy"
    ]
    set_base(manifest("batch.volcano.sh/v1alpha1", "Job", "a.b", {"tasks": tasks}))
    write("--request", "prod-a.b/y/b:cpu=2")
    tasks[1]["template"]["spec"]["containers"][1]["resources"] = {"requests": {"cpu": 2}}
    assert build()["Job"]["spec"]["tasks"] == tasks


def test_an_overlay_overrides_what_was_written_into_its_base(cli, write):
    set_base(web(annotations={"podsize.dev/max-replicas": "3"}))
    set_policy(classes=[GENERAL])
    assert cli("write", "base/all.yaml").status == 0
    assert cli("write", OVERLAY, "--check").status == 0
    set_policy(memory={"default": "2Gi"})
    write()
    memory = {"memory": "2Gi"}
    assert resources("initContainers")[0] == ("first", {"requests": memory, "limits": memory})


def test_a_file_that_is_not_podsizes_is_never_overwritten(cli, write):
    for name in ("web-resources.yaml", "podsize-policy.yaml"):
        Path(OVERLAY, name).write_text("mine: true\n")
    write("--request", "cpu=2")
    before = files(OVERLAY)
    assert (before["web-resources.yaml"], "web-resources-2.yaml" in before) == (
        "mine: true\n",
        True,
    )
    set_policy(classes=[GENERAL])
    result = cli("write", OVERLAY)
    assert (result.status, files(OVERLAY)) == (2, before)
    assert "podsize-policy.yaml: podsize needs this name" in result.err


def test_kubectl_stands_in_for_kustomize(write, monkeypatch, tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin" / "kubectl").symlink_to(program("kubectl"))
    with monkeypatch.context() as patch:
        patch.setenv("PATH", str(tmp_path / "bin"))
        write("--request", "prod-web/app:cpu=2")
    assert resources() == [("app", {"requests": {"cpu": 2}})]


def test_kustomizes_error_is_passed_on(cli, write):
    Path("base/all.yaml").unlink()
    result = cli("plan", OVERLAY)
    assert result.status == 2
    assert "kustomize build failed" in result.err and "all.yaml" in result.err


def test_kustomize_runs_podsize_as_a_function(cli, write):
    set_base(web(annotations={"podsize.dev/max-replicas": "3"}))
    executable = shutil.which("podsize", path=os.path.dirname(sys.executable))
    notes = {"config.kubernetes.io/function": f"exec:\n  path: {executable}\n"}
    metadata = {"name": "sizes", "annotations": notes}
    write_yaml(
        Path(OVERLAY, "sizes.yaml"), {**policy_data(classes=[GENERAL]), "metadata": metadata}
    )
    Path(OVERLAY, "kustomization.yaml").write_text(KUSTOMIZATION + "transformers: [sizes.yaml]\n")
    built = build("--enable-alpha-plugins", "--enable-exec")
    assert list(built) == ["Deployment", "HorizontalPodAutoscaler"]
    plan = cli("plan", write_yaml(Path("built.yaml"), *built.values()), "-o", "json").json
    assert sizes(plan, "first") == ({"cpu": "1", "memory": "1Gi"}, {"memory": "1Gi"})
    assert codes(plan, "error") == []


def test_the_users_own_entries_stay_as_they_are(write):
    set_base(web(annotations={"podsize.dev/max-replicas": "3"}))
    write()
    write_yaml(Path(OVERLAY, "more.yaml"), manifest("v1", "ConfigMap", "more"))
    file, own = Path(OVERLAY, "kustomization.yaml"), "  - 'more.yaml' # later\n"
    file.write_text(file.read_text().replace(LABELS, own + LABELS))
    set_base(web())
    write()
    assert file.read_text() == KUSTOMIZATION + own + LABELS


def test_an_hpa_in_the_base_is_deleted_by_patch(cli, write):
    set_base(web(annotations={"podsize.dev/max-replicas": "3"}))
    assert cli("write", "base/all.yaml").status == 0
    patch = "- {op: remove, path: /metadata/annotations/podsize.dev~1max-replicas}"
    patches = f"patches:\n- target: {{kind: Deployment}}\n  patch: '{patch}'\n"
    Path(OVERLAY, "kustomization.yaml").write_text(KUSTOMIZATION + patches)
    write()
    assert list(build()) == ["Deployment"]


def test_a_kustomization_file_stands_for_its_folder(cli, write):
    assert cli("write", f"{OVERLAY}/kustomization.yaml", "--request", "cpu=2").status == 0
    assert resources() == [("app", {"requests": {"cpu": 2}})]


@pytest.mark.parametrize(("requests", "of_copy"), [({"cpu": "100m"}, "100m"), (None, "1")])
def test_a_renamed_copy_is_sized_apart_from_its_original(cli, write, requests, of_copy):
    set_base(web(container(requests=requests)))
    set_policy(classes=[GENERAL])
    write_yaml(Path("canary/kustomization.yaml"), {"resources": ["../base"], "nameSuffix": "-new"})
    Path(OVERLAY, "kustomization.yaml").write_text("resources: [../../base, ../../canary]\n")
    assert cli("write", OVERLAY, "--request", "web/app:cpu=2").status == 0
    write()
    workloads = cli("plan", OVERLAY, "-o", "json").json["workloads"]
    cpu = {each["name"]: sizes({"workloads": [each]}, "app")[0]["cpu"] for each in workloads}
    assert cpu == {"web": "2", "web-new": of_copy}


def test_a_renamed_copy_and_its_original_each_keep_their_hpa(write):
    set_base(web(annotations={"podsize.dev/max-replicas": "3"}))
    set_policy(classes=[GENERAL])
    write_yaml(Path("canary/kustomization.yaml"), {"resources": ["../base"], "namePrefix": "new-"})
    Path(OVERLAY, "kustomization.yaml").write_text("resources: [../../base, ../../canary]\n")
    write()
    generated = yaml.safe_load_all(files(OVERLAY)["podsize-generated.yaml"])
    assert [each["spec"]["scaleTargetRef"]["name"] for each in generated] == ["new-web", "web"]


def test_build_metadata_is_no_obstacle(write):
    metadata = "buildMetadata: [originAnnotations, transformerAnnotations]\n"
    Path(OVERLAY, "kustomization.yaml").write_text(KUSTOMIZATION + metadata)
    set_base(web(annotations={"podsize.dev/max-replicas": "3"}))
    set_policy(classes=[GENERAL])
    write("--request", "prod-web/app:cpu=2")
    assert resources()[0][1]["requests"] == {"cpu": 2, "memory": "1Gi"}


@pytest.mark.parametrize("name", ["generated", "resized", "policy"])
def test_a_deleted_file_of_ours_is_made_again(write, name):
    undo_ordinary_patches()
    set_base(web(annotations={"podsize.dev/max-replicas": "3"}))
    set_policy(classes=[GENERAL])
    write("--request", "cpu=2")
    before = files(OVERLAY)
    Path(OVERLAY, f"podsize-{name}.yaml").unlink()
    write("--request", "cpu=2")
    assert files(OVERLAY) == before


def test_generated_objects_go_with_their_workload(write):
    set_base(web(annotations={"podsize.dev/max-replicas": "3", "podsize.dev/gang": "all"}))
    write()
    assert set(build()) == {"Deployment", "HorizontalPodAutoscaler", "PodGroup"}
    set_base(web(name="other"), manifest("v1", "Service", "web"))
    write()
    assert set(build()) == {"Deployment", "Service"}


def test_sizes_for_a_renamed_workload_are_reported_and_kept(cli, write):
    undo_ordinary_patches()
    write("--request", "prod-web/app:cpu=750m")
    set_base(web(name="other"))
    write("--request", "cpu=2")
    assert "podsize-resized.prod-web" in cli("write", OVERLAY, "--check").err
    assert "750m" in files(OVERLAY)["podsize-resized.yaml"]


def test_a_failed_trial_build_names_the_users_files(cli, write):
    set_policy(classes=[GENERAL])
    write()
    Path(OVERLAY, "kustomization.yaml").write_text(
        "resources: [gone.yaml]\ntransformers: [podsize-policy.yaml]\n"
    )
    result = cli("write", OVERLAY)
    assert (result.status, "/podsize-" in result.err) == (2, False)
    assert os.path.realpath(f"{OVERLAY}/gone.yaml") in result.err


def test_a_patch_that_names_the_wrong_container(cli):
    plan = cli("plan", CASES / "kustomize-wrong-name/prod", "-o", "json").json
    assert [finding["code"] for finding in plan["findings"]] == ["no-image"]


def test_an_operators_main_container_gets_an_entry_that_lasts(cli, tmp_path):
    patch = {"spec": {"containers": [container("other", {"cpu": "1"})]}}
    pooler = manifest("postgresql.cnpg.io/v1", "Pooler", "pool", {"template": patch})
    write_yaml(tmp_path / "app/pooler.yaml", pooler)
    (tmp_path / "app/kustomization.yaml").write_text("resources: [pooler.yaml]\n")
    for request in ("pool/pgbouncer:cpu=500m", "pool/other:cpu=2"):
        assert cli("write", "app", "--request", request).status == 0
    plan = cli("plan", "app", "-o", "json").json
    assert [sizes(plan, name)[0]["cpu"] for name in ("pgbouncer", "other")] == ["500m", "2"]
