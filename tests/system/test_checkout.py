import os

import pytest

from podsize._system.checkout import Checkout, Link, OutsideError


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    root = tmp_path / "repo"
    for name in (".git/config", "apps/web.yaml", "old/only.yaml", "../outside/key"):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(name)
    (root / "links").mkdir()
    (root / "links/web.yaml").symlink_to("../apps/web.yaml")
    (root / "links/out").symlink_to("../../outside")
    monkeypatch.chdir(root)
    return Checkout.around(["apps"])


@pytest.mark.parametrize("path", ["../outside/key", "links/out/key", ".git/config", "/", "a\0b"])
def test_a_path_may_not_lead_outside(checkout, path):
    with pytest.raises(OutsideError, match="leaves its repository"):
        checkout.read(path)


def test_an_allowed_folder_may_be_read(checkout):
    assert Checkout.around([], ["../outside"]).read("links/out/key").text == "../outside/key"


def test_changed_files_keep_their_names_and_leave_the_working_tree_alone(checkout):
    changes = {
        "apps/web.yaml": b"edited",
        "old/only.yaml": None,
        "new/deep/a.yaml": b"new",
        "new/link": Link("../apps"),
    }
    with checkout.with_changes({os.path.realpath(k): v for k, v in changes.items()}) as trial:
        for path in ("apps/web.yaml", "links/web.yaml", "new/link/web.yaml"):
            assert (trial.read(path).name, trial.read(path).text) == (path, "edited")
            assert trial.real(path) == os.path.realpath("apps/web.yaml")
        assert trial.names_in(".") == [".git", "apps", "links", "new"]
        assert trial.glob("*/deep/*.yaml", ".") == ["new/deep/a.yaml"]
        assert not trial.holds("links/out/key")
        assert checkout.read("apps/web.yaml").text == "apps/web.yaml"
