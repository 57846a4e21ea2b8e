"""podsize as its users get it: from a wheel, from git, as a hook and as an action."""

import os
import shutil
import subprocess
import sys

import pytest
import yaml

from live.control_plane import program
from support.builders import ROOT, container, deployment, write_yaml

GIT = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com"]
GOOD = deployment(container("app", {"cpu": 1}))
BAD = deployment(container("app", {"cpu": 2}, {"cpu": 1}))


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
    for name in ("pyproject.toml", "README.md", "LICENSE", ".pre-commit-hooks.yaml"):
        shutil.copy(ROOT / name, folder)
    commit_all(folder)
    return folder


def test_from_a_wheel_and_from_git(release, tmp_path):
    run(sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, cwd=release)
    run(sys.executable, "-m", "venv", "venv", cwd=tmp_path)
    programs = tmp_path / "venv/bin"
    write_yaml(tmp_path / "web.yaml", GOOD)
    for source in (*tmp_path.glob("*.whl"), f"git+{release.as_uri()}"):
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
        assert list(tmp_path.glob("venv/lib/*/site-packages/podsize/py.typed"))
        run(programs / "pip", "uninstall", "--yes", "podsize", cwd=tmp_path)


def test_the_pre_commit_hook(release, tmp_path):
    write_yaml(tmp_path / "app/k8s/web.yaml", BAD)
    commit_all(tmp_path / "app")
    hook = [sys.executable, "-m", "pre_commit", "try-repo", release, "podsize", "--all-files"]
    result = run(*hook, cwd=tmp_path / "app", check=False, PRE_COMMIT_HOME=str(tmp_path / "home"))
    assert result.returncode == 1
    assert "[invalid-resources]" in result.stdout


@pytest.mark.parametrize(("base", "summary"), [("HEAD", "new: 1 error"), ("", "will refuse")])
def test_the_actions_script(tmp_path, base, summary):
    steps = yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"]
    script = next(step["run"] for step in steps if step.get("name") == "Run podsize")
    (tmp_path / "podsize").symlink_to(sys.prefix)
    write_yaml(tmp_path / "app/my k8s/web.yaml", GOOD)
    commit_all(tmp_path / "app")
    write_yaml(tmp_path / "app/my k8s/web.yaml", BAD)
    variables = {"RUNNER_TEMP": str(tmp_path), "GITHUB_STEP_SUMMARY": str(tmp_path / "summary")}
    variables |= {"PATHS": "my k8s\n", "ARGS": "--namespace=shop", "BASE": base}
    result = run(
        "bash", "-eo", "pipefail", "-c", script, cwd=tmp_path / "app", check=False, **variables
    )
    assert result.returncode == 1
    assert result.stdout.startswith("::error file=my k8s/web.yaml,line=")
    assert summary in (tmp_path / "summary").read_text()
