"""OpenShift's DeploymentConfig."""

from podsize._kinds.builtin import MAIN
from podsize._kinds.kind import SUFFIX, Child, Kind, Lookup, Pods
from podsize._kinds.reading.counts import read_rolling_update, read_scale
from podsize._kinds.reading.defaults import NO_SIZES, added
from podsize._kinds.reading.pods import container_from, read_template
from podsize._kinds.shapes import ROLLING_UPDATE, keep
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
    return Workload(manifest, (read_template(MAIN, spec["template"]), _deployer(strategy)), scale)


def _deployer(strategy: Field) -> PodSet:
    block = strategy["resources"]
    container = (
        container_from(block, "deployment")
        if block.mapping()
        else added("deployment", block, NO_SIZES)
    )
    # Its deadline puts it under a quota of the scope Terminating.
    deadline = strategy["activeDeadlineSeconds"].count(21600, least=1)
    pod = Pod((container,), {"activeDeadlineSeconds": deadline}, {})
    return PodSet(
        "deployer", pod, strategy.path, None, None, Counts(0, 0, 0, 1), False, deploys=True
    )


_FIELDS = keep(
    "replicas", strategy=keep("type", "activeDeadlineSeconds", rollingParams=ROLLING_UPDATE)
)
_PODS = Pods(
    (Child("", "ReplicationController", "-[0-9]+", name_label="deploymentconfig"),),
    suffix=f"-[0-9]+-{SUFFIX}",
)

KINDS = (
    Kind("apps.openshift.io", "DeploymentConfig", deployment_config, keep(spec=_FIELDS), _PODS),
)
