"""How the findings about quotas and nodes name the scenarios."""

from podsize._model.values.scenarios import Scenario

WHEN: dict[Scenario, str] = {
    "min": "with every autoscaler at its minimum",
    "declared": "as declared",
    "max": "with every autoscaler at its maximum",
    "rollout": "with every workload at its maximum and surging",
}
# What fails at `min` fails as declared too.
REPORTED: tuple[Scenario, ...] = ("declared", "max", "rollout")
