"""What reviewers read of charts and overlays, with the real git, Helm and Kustomize."""

import shutil
import subprocess

from support.builders import ROOT

CASES = ROOT / "tests/cases/output"


def commit():
    identity = "-c", "user.name=Test", "-c", "user.email=test@example.com"
    for args in (("init", "-q"), ("add", "."), (*identity, "commit", "-qm", "Start")):
        subprocess.run(["git", *args], check=True)


def comment_on(cli, case):
    shutil.copytree(CASES / case / "old", ".", dirs_exist_ok=True)
    commit()
    shutil.copytree(CASES / case / "new", ".", dirs_exist_ok=True, copy_function=shutil.copy)
    return cli("diff", ".", "--base", "HEAD", "-o", "markdown").out


def test_environments_that_did_not_change_are_not_listed(cli):
    assert comment_on(cli, "comment-lists-unchanged-environments") == "### podsize: no changes\n"


def test_the_schema_of_a_custom_resource_has_no_sizes(cli):
    title = "### podsize: what was counted is the same; 1 not counted\n"
    assert comment_on(cli, "diff-lists-crd-schema") == title


def test_a_limit_from_a_new_default_names_its_key(cli):
    comment = comment_on(cli, "upgrade-adds-hook-limit")
    assert comment.startswith("### podsize: 1 workload changed; 2 limits added")
    assert "gets its first memory limit, 128Mi" in comment
    assert "default for hookResources.limits.memory sets it. (values.yaml:13)" in comment


def test_a_limit_from_the_users_values_is_no_default(cli, tmp_path):
    shutil.copytree(CASES / "upgrade-adds-hook-limit/new", "chart")
    (values := tmp_path / "prod.yaml").write_text("resources: {limits: {memory: 1Gi}}\n")
    commit()
    values.write_text("resources: {limits: {memory: 300Mi}}\n")
    out = cli("diff", "chart", "--values", "prod.yaml", "--base", "HEAD", "-o", "markdown").out
    assert "needs more. resources.limits.memory sets it. (prod.yaml:1)" in out
