"""OpenShift's DeploymentConfig."""

from podsize._kinds.kind import SUFFIX, Child, Kind, Lookup, Pods
from podsize._kinds.reading.counts import read_rolling_update, read_scale
from podsize._kinds.reading.pods import container_from, read_template
from podsize._kinds.shapes import ROLLING_UPDATE, keep
from podsize._kinds.workloads.builtin import MAIN
from podsize._model.objects.fields import Field
from podsize._model.objects.manifest import Manifest
from podsize._model.objects.pod import Pod
from podsize._model.objects.workload import PodSet, Workload
from podsize._model.values.scenarios import Counts


def deployment_config(manifest: Manifest, root: Field, _: Lookup) -> Workload:
    spec = root["spec"]
    strategy = spec["strategy"]
    rolls = strategy["type"].choice("Rolling", "Recreate", "Custom") == "Rolling"
    scale = read_scale(spec, read_rolling_update(strategy["rollingParams"]) if rolls else None)
    pod_sets = [read_template(MAIN, spec["template"])]
    if strategy["resources"].mapping():
        pod = Pod((container_from(strategy["resources"], "deployment"),), {}, {})
        during_rollout = Counts(0, 0, 0, 1)
        pod_sets.append(PodSet("deployer", pod, strategy.path, None, None, during_rollout, False))
    return Workload(manifest, tuple(pod_sets), scale)


_FIELDS = keep("replicas", strategy=keep("type", rollingParams=ROLLING_UPDATE))
_PODS = Pods(
    (Child("", "ReplicationController", "-[0-9]+", name_label="deploymentconfig"),),
    suffix=f"-[0-9]+-{SUFFIX}",
)

KINDS = (
    Kind("apps.openshift.io", "DeploymentConfig", deployment_config, keep(spec=_FIELDS), _PODS),
)
