"""podsize as its users get it: from a wheel, from git, and as a hook."""

import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
import zipfile

import pytest

from support.builders import ROOT, container, deployment, manifest, program, write_yaml
from support.injection import namespace

GIT = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com"]
GOOD = deployment(container("app", {"cpu": 1}))
BAD = deployment(container("app", {"cpu": 2}, {"cpu": 1}))
FROM_PACKAGED_DATA = [
    namespace({"istio-injection": "enabled"}, name="mesh"),
    deployment(container("app"), namespace="mesh"),
    manifest("rabbitmq.com/v1beta1", "RabbitmqCluster", "queue", {"replicas": 3}),
]


def run(*command, cwd, check=True, **variables):
    result = subprocess.run(
        command, cwd=cwd, env={**os.environ, **variables}, capture_output=True, text=True
    )
    assert not check or result.returncode == 0, result.stdout + result.stderr
    return result


def commit_all(folder):
    for args in (
        ["init", "--quiet"],
        ["add", "--all"],
        ["commit", "--quiet", "--message", "State"],
    ):
        run(*GIT, *args, cwd=folder)


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    """The working tree as a repository of its own."""
    folder = tmp_path_factory.mktemp("release")
    shutil.copytree(ROOT / "src", folder / "src", ignore=shutil.ignore_patterns("__pycache__"))
    # The build leaves out what .gitignore names.
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore", ".pre-commit-hooks.yaml"):
        shutil.copy(ROOT / name, folder)
    commit_all(folder)
    return folder


@pytest.fixture(scope="module")
def built(release, tmp_path_factory):
    """The sdist, and the wheel that is built from it."""
    folder = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "build", "--outdir", folder, cwd=release)
    return next(folder.glob("*.tar.gz")), next(folder.glob("*.whl"))


def test_the_sdist_and_the_wheel_hold_every_file_of_the_package(release, built):
    source = release / "src"
    files = {str(path.relative_to(source)) for path in source.rglob("*") if path.is_file()}
    assert "podsize/py.typed" in files
    with tarfile.open(built[0]) as sdist, zipfile.ZipFile(built[1]) as wheel:
        assert files - {name.partition("/src/")[2] for name in sdist.getnames()} == set()
        assert {name for name in wheel.namelist() if ".dist-info/" not in name} == files


def test_from_a_wheel_and_from_git(release, built, tmp_path):
    run(sys.executable, "-m", "venv", "venv", cwd=tmp_path)
    programs = tmp_path / "venv/bin"
    repository = shutil.copytree(ROOT / "examples/gitops", tmp_path / "repository")
    commit_all(repository)
    write_yaml(tmp_path / "web.yaml", GOOD)
    write_yaml(tmp_path / "data.yaml", *FROM_PACKAGED_DATA)
    for source in (built[1], f"git+{release.as_uri()}"):
        run(programs / "pip", "install", "--quiet", source, cwd=tmp_path)
        assert (
            "Deployment/web"
            in run(programs / "podsize", "plan", "web.yaml", "-o", "html", cwd=tmp_path).stdout
        )
        path = f"{programs}{os.pathsep}{os.environ['PATH']}"
        assert (
            "1 workload"
            in run(
                program("kubectl"), "podsize", "plan", "web.yaml", cwd=tmp_path, PATH=path
            ).stdout
        )
        plan = run(programs / "podsize", "plan", "data.yaml", "-o", "json", cwd=tmp_path).stdout
        pod_sets = [each["podSets"][0] for each in json.loads(plan)["workloads"]]
        containers = {each["name"] for pod_set in pod_sets for each in pod_set["containers"]}
        assert {"istio-proxy", "rabbitmq"} <= containers
        said = run(programs / "podsize", "plan", ".", cwd=repository).stdout
        assert "Everything fits. 2 environments, 4 workloads, 10 pods" in said
        run(programs / "pip", "uninstall", "--yes", "podsize", cwd=tmp_path)


def test_the_pre_commit_hooks(release, tmp_path):
    app, home = tmp_path / "app", {"PRE_COMMIT_HOME": str(tmp_path / "home")}
    write_yaml(app / "k8s/web.yaml", BAD)
    revision = run(*GIT, "rev-parse", "HEAD", cwd=release).stdout.strip()
    hooks = [{"id": "podsize"}, {"id": "podsize-diff"}]
    config = {"repos": [{"repo": str(release), "rev": revision, "hooks": hooks}]}
    write_yaml(app / ".pre-commit-config.yaml", config)
    commit_all(app)

    def outcomes_of(path, data):
        write_yaml(app / path, data)
        run(*GIT, "add", "--all", cwd=app)
        said = run(sys.executable, "-m", "pre_commit", "run", cwd=app, check=False, **home).stdout
        return re.findall(r"(?m)^podsize \w+\.+.*?(\w+)$", said), said

    assert outcomes_of(".github/workflows/a.yaml", {"a": 1})[0] == ["Skipped", "Skipped"]
    assert outcomes_of("k8s/sizes.env", {"a": 1})[0] == ["Failed", "Passed"]
    outcomes, said = outcomes_of("k8s/api.yaml", BAD | {"metadata": {"name": "api"}})
    assert (outcomes, said.count("[invalid-resources]")) == (["Failed", "Failed"], 2)
    assert said.count("And 1 more like it") == 1
