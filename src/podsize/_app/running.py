"""What is running, as the input for advice when there are no files."""

from msgspec.structs import replace

from podsize._app.environment import ClusterAccess, Environment
from podsize._app.planning import EnvironmentPlan
from podsize._environments.contents import Contents
from podsize._model.objects.document import Document
from podsize._model.objects.manifest import Manifest
from podsize._model.objects.snapshot import is_coverage
from podsize._sources.source import GivenObjects


def advisable(plan: EnvironmentPlan, cluster: ClusterAccess | None) -> tuple[Environment, bool]:
    """Return the environment to advise on, and whether it shows its runtimes' settings.

    Nothing is written to a cluster, so its autoscalers can be advised on like its workloads.
    """
    environment, analysis = plan.environment, plan.analysis
    if cluster:
        documents, knows_runtimes = _with_settings(analysis.manifests, cluster)
    else:
        settings = [each for each in environment.existing if each.data.get("kind") == "ConfigMap"]
        documents = [*environment.contents.documents, *settings]
        knows_runtimes = not any(is_coverage(each.data) for each in environment.existing)
    found = (each.autoscaler.manifest for w in analysis.workloads for each in w.autoscalers)
    documents += [manifest.document for manifest in found if manifest]
    return replace(environment, contents=Contents([GivenObjects(documents)])), knows_runtimes


def _with_settings(
    manifests: tuple[Manifest, ...], cluster: ClusterAccess
) -> tuple[list[Document], bool]:
    from podsize._clients.kubernetes.full_specs import read_whole
    from podsize._clients.kubernetes.kubeconfig import connect

    whole = read_whole(connect(cluster.context, cluster.kubeconfig), [m.key for m in manifests])
    documents = list(map(Document, whole.config_maps))
    for manifest in manifests:
        data = manifest.data
        if found := whole.specs.get(manifest.key):
            metadata = data["metadata"] | {"labels": found["labels"]}
            data = data | {"metadata": metadata, "spec": found["spec"]}
        documents.append(Document(data))
    return documents, whole.is_complete
