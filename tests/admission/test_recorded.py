"""Answers recorded from real API servers: Kubernetes 1.34.3 unless named."""

import pytest

from podsize import PodsizeError, Quantity

from support.builders import by_value, codes, planned, pod_set, recorded

INT64_MAX = Quantity(2**63 - 1)


@pytest.mark.parametrize("case", recorded("quantities"), ids=lambda case: repr(case["input"]))
def test_quantity(case):
    if "error" in case:
        with pytest.raises(PodsizeError):
            Quantity(case["input"])
        return
    quantity = Quantity(case["input"])
    # Past 10**21 the server drops the suffix and so prints another number.
    if case["input"] in ("1000E", "1000000000000000000000", "031000E"):
        assert quantity > INT64_MAX
        return
    assert quantity == Quantity(case["canonical"])
    if case["canonical"] != case["input"].strip() and quantity <= INT64_MAX:
        assert str(quantity) == case["canonical"]


@pytest.mark.parametrize("case", recorded("admission"), ids=lambda case: case["id"])
def test_admission(case):
    check_admission(case)


@pytest.mark.parametrize("version", ["1.31", "1.32", "1.33"])
def test_admission_on_older_servers(version):
    cases = recorded(f"admission-{version}")
    assert len(cases) == 200
    for case in cases:
        check_admission(case, version)


def check_admission(case, version=None):
    plan, expect = planned(*case["objects"], kube_version=version), case["expect"]
    pods = pod_set(plan)
    if "not found" in expect.get("message", "") or "no PriorityClass" in expect.get("message", ""):
        assert {"missing-runtime-class", "missing-priority-class"} & set(codes(plan, "warning"))
        assert not pod_set(planned(case["objects"][-1], existing=case["objects"]))["admitted"]
        return
    assert pods["admitted"] == expect["admitted"]
    assert bool(codes(plan, "error")) != expect["admitted"]
    if expect["admitted"]:
        assert pods["qos"] == expect["qos"]
        for side in ("requests", "limits"):
            assert by_value(pods[side]) == by_value(expect[side])
            ours = {c["name"]: by_value(c[side]) for c in pods["containers"]}
            assert ours == {name: by_value(c[side]) for name, c in expect["containers"].items()}
