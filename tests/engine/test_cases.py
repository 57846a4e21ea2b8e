"""Inputs from public bug reports, whose mistakes the manifests alone show."""

import pytest

from support.builders import message
from support.injection import CASES


@pytest.mark.parametrize(
    ("path", "code", "said"),
    [
        ("ephemeral-sidecar", "partial-storage-limit", "is evicted at 128Mi"),
        ("heap-over-limit", "heap-over-limit", "768Mi, and the JVM's -Xmx allows it 1Gi"),
        ("hpa-shared-labels", "foreign-pods", "Job migrate, so autoscaler web cannot compute"),
        ("keda-refused/cpu_only.yaml", "operator-refuses", "only cpu and memory triggers"),
        ("keda-refused/idle.yaml", "operator-refuses", "idleReplicaCount is not below"),
        ("keda-refused/old_type.yaml", "operator-refuses", "versions before 2.18"),
    ],
)
def test_a_warning(cli, path, code, said):
    result = cli("plan", CASES / path, "-o", "json")
    assert result.status == 0
    assert said in message(result.json, code)


def test_a_total_of_limits_is_marked_as_partial(cli):
    assert "64Mi+" in cli("plan", CASES / "limit-total").out
    plan = cli("plan", CASES / "limit-total", "-o", "json").json
    assert plan["partialLimits"]["declared"] == ["cpu", "memory"]
