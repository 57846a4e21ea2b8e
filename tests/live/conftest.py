import os

import pytest

from live.control_plane import ControlPlane
from support.builders import ROOT
from support.programs import Calls

os.environ["PATH"] = f"{ROOT / '.tools' / 'bin'}{os.pathsep}{os.environ['PATH']}"


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """An empty cluster for each test file, so that nodes and webhooks stay with their tests."""
    with ControlPlane(tmp_path_factory.mktemp("cluster")) as control_plane:
        yield control_plane


@pytest.fixture
def calls(tmp_path_factory, monkeypatch):
    return Calls(tmp_path_factory.mktemp("programs"), monkeypatch)
