import json
import shutil
from typing import NamedTuple
from uuid import uuid4

import pytest
from hypothesis import HealthCheck, settings

from podsize._cli.main import run

HAS_GIT = bool(shutil.which("git"))

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    """`make test` needs only Python and make, so a test that runs git is skipped without it."""
    try:
        return (yield)
    except FileNotFoundError as error:
        if error.filename == "git" and not HAS_GIT:
            pytest.skip("git is absent")
        raise


pytest_runtest_setup = pytest_runtest_call


class Result(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture(autouse=True)
def cache_folder(tmp_path_factory, monkeypatch):
    """No test reads what another one, or the user, has cached."""
    folder = tmp_path_factory.getbasetemp() / "caches" / uuid4().hex
    monkeypatch.setenv("PODSIZE_CACHE_DIR", str(folder))
    return folder


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Run a command line in this process, in an empty working directory."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PODSIZE_DEBUG", "1")
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "no-kubeconfig"))
    monkeypatch.delenv("KUBERNETES_SERVICE_HOST", raising=False)
    monkeypatch.delenv("COLUMNS", raising=False)
    # What a command prints must not depend on how busy the machine is.
    monkeypatch.setattr("podsize._cli.progress._FIRST_WAIT", 3600)

    def invoke(*args):
        capsys.readouterr()
        status = run([str(arg) for arg in args])
        return Result(status, *capsys.readouterr())

    return invoke
