"""Whole repositories, whose answers follow from Argo CD's source."""

import shutil

import pytest

from support.argo import counts, findings
from support.builders import ROOT


@pytest.fixture
def planned(cli):
    def plan(case, path="argo", *flags):
        shutil.copytree(ROOT / "tests/cases/argocd" / case, ".", dirs_exist_ok=True)
        return cli("plan", path, "-o", "json", *flags)

    return plan


@pytest.mark.parametrize(
    ("case", "replicas"),
    [
        ("set-clusters-generator", 1),
        ("set-merge-generator", 4),
        ("set-missing-parent", 3),
        ("set-generator-values", 1),
        ("set-own-template", 1),
        ("extension-filter", 4),
    ],
)
def test_what_is_deployed(planned, case, replicas):
    plan = planned(case).json
    assert (list(counts(plan).values()), plan["findings"]) == ([replicas], [])


@pytest.mark.parametrize(("cluster", "replicas"), [("east", 1), ("west", 5)])
def test_each_cluster_of_a_fleet_gets_its_folder(planned, cluster, replicas):
    plan = planned("applicationset-clusters-generator", "apps", "--env", cluster).json
    assert (counts(plan), plan["uncounted"]) == ({"shop/web": replicas}, [])


@pytest.mark.parametrize(
    ("case", "cause"),
    [
        ("set-helm-only-function", 'function "required" not defined'),
        ("set-missingkey", "is a parameter that is not set"),
        ("set-patch-values", "both hold valuesObject.resources"),
        ("stray-json", "web/dashboard.json is JSON, but no object"),
    ],
)
def test_what_argo_cd_refuses_is_an_error(planned, case, cause):
    result = planned(case)
    (error,) = result.json["findings"]
    assert (result.status, error["code"], counts(result.json)) == (1, "operator-refuses", {})
    assert cause in error["message"]


@pytest.mark.parametrize(
    ("case", "cpu"), [("helm-hooks-together", "4"), ("managed-namespace", "2400m")]
)
def test_what_a_sync_adds_counts_against_the_quota(planned, case, cpu):
    result = planned(case)
    assert (result.status, result.json["totals"]["declared"]["requests"]["cpu"]) == (1, cpu)


def test_a_repeated_values_file_has_a_note(planned):
    plan = planned("repeated-values-file").json
    assert counts(plan) == {"shop/web": 2}
    assert "from Argo CD 3.4" in findings(plan, "source-assumed")[0]["message"]
