"""The fields of Flux's objects that decide what is deployed."""

from typing import Any, Literal, TypeVar

import msgspec
from msgspec import Struct

from podsize._model.errors import PodsizeError
from podsize._model.objects.document import Json
from podsize._model.objects.manifest import Manifest

T = TypeVar("T")


class Spec(Struct, frozen=True, rename="camel"):
    """A spec ignores the fields that it does not list."""


class Reference(Spec, frozen=True):
    name: str
    kind: Literal[
        "Bucket",
        "ExternalArtifact",
        "GitRepository",
        "HelmChart",
        "HelmRepository",
        "OCIRepository",
    ] = "GitRepository"
    namespace: str = ""


class DataReference(Spec, frozen=True):
    kind: Literal["ConfigMap", "Secret"]
    name: str
    optional: bool = False
    values_key: str = "values.yaml"
    target_path: str = ""
    literal: bool = False


class Metadata(Spec, frozen=True):
    labels: dict[str, str] = {}
    annotations: dict[str, str] = {}


class Named(Spec, frozen=True):
    name: str


class KubeConfig(Spec, frozen=True):
    secret_ref: Named | None = None
    config_map_ref: Named | None = None


class Deployer(Spec, frozen=True):
    target_namespace: str = ""
    common_metadata: Metadata = Metadata()
    kube_config: KubeConfig = KubeConfig()

    @property
    def cluster(self) -> str | None:
        reference = self.kube_config.secret_ref or self.kube_config.config_map_ref
        return reference.name if reference else None


class Patch(Spec, frozen=True, omit_defaults=True):
    patch: str
    target: dict[str, str] | None = None


class Image(Spec, frozen=True, omit_defaults=True):
    name: str
    new_name: str = ""
    new_tag: str = ""
    digest: str = ""


class PostBuild(Spec, frozen=True):
    substitute: dict[str, str | int | float | bool] = {}
    substitute_from: tuple[DataReference, ...] = ()
    substitute_strategy: Literal["WithVariables", "Always"] = "WithVariables"


class IgnoreRule(Spec, frozen=True):
    paths: tuple[str, ...] = ()
    target: dict[str, str] = {}


class KustomizationSpec(Deployer, frozen=True, kw_only=True):
    source_ref: Reference
    path: str = ""
    name_prefix: str = ""
    name_suffix: str = ""
    patches: tuple[Patch, ...] = ()
    patches_strategic_merge: tuple[Json, ...] = ()
    patches_json6902: tuple[Json, ...] = ()
    images: tuple[Image, ...] = ()
    components: tuple[str, ...] = ()
    ignore_missing_components: bool = False
    post_build: PostBuild = PostBuild()
    ignore: tuple[IgnoreRule, ...] = ()


class PostKustomize(Spec, frozen=True):
    patches: tuple[Patch, ...] = ()
    patches_strategic_merge: tuple[Json, ...] = ()
    patches_json6902: tuple[Json, ...] = ()
    images: tuple[Image, ...] = ()


class PostRenderer(Spec, frozen=True):
    kustomize: PostKustomize = PostKustomize()


class ChartSpec(Spec, frozen=True):
    chart: str
    source_ref: Reference
    version: str | int | float = ""
    values_file: str = ""
    values_files: tuple[str, ...] = ()
    ignore_missing_values_files: bool = False


class ChartTemplate(Spec, frozen=True):
    spec: ChartSpec


class Install(Spec, frozen=True):
    disable_hooks: bool = False
    disable_schema_validation: bool = False


class NameFilter(Spec, frozen=True):
    name: str
    exclude: bool = False


class ReleaseTests(Spec, frozen=True):
    enable: bool = False
    filters: tuple[NameFilter, ...] = ()


class ReleaseSpec(Deployer, frozen=True):
    chart: ChartTemplate | None = None
    chart_ref: Reference | None = None
    release_name: str = ""
    values_from: tuple[DataReference, ...] = ()
    post_renderers: tuple[PostRenderer, ...] = ()
    install: Install = Install()
    upgrade: Install = Install()
    test: ReleaseTests = ReleaseTests()
    post_render_strategy: Literal["", "nohooks", "combined", "separate"] = ""


class SourceVersion(Spec, frozen=True):
    tag: str | int | float = ""
    semver: str | int | float = ""
    semver_filter: str = ""
    digest: str = ""
    commit: str | int = ""
    name: str = ""
    branch: str | int | float = ""


class Inclusion(Spec, frozen=True):
    repository: Named
    from_path: str = ""
    to_path: str = ""


class SourceSpec(Spec, frozen=True):
    url: str = ""
    ref: SourceVersion = SourceVersion()
    insecure: bool = False
    ignore: str | None = None
    include: tuple[Inclusion, ...] = ()
    sparse_checkout: tuple[str, ...] = ()
    recurse_submodules: bool = False


class CopySpec(Spec, frozen=True):
    source: str = msgspec.field(name="from")
    to: str
    exclude: tuple[str, ...] = ()
    strategy: str = "Overwrite"


class ArtifactSpec(Spec, frozen=True):
    name: str
    copy: tuple[CopySpec, ...] = ()


class AliasedReference(Reference, frozen=True, kw_only=True):
    alias: str


class GeneratorSpec(Spec, frozen=True):
    sources: tuple[AliasedReference, ...] = ()
    artifacts: tuple[ArtifactSpec, ...] = ()
    path_pattern: str = ""


class Distribution(Spec, frozen=True):
    version: str | int | float = ""


class SyncSpec(Spec, frozen=True):
    kind: Literal["GitRepository", "OCIRepository", "Bucket"]
    url: str
    ref: str | int | float = ""
    path: str = ""
    name: str = ""


class InstanceSpec(Spec, frozen=True):
    distribution: Distribution = Distribution()
    kustomize: PostKustomize = PostKustomize()
    sync: SyncSpec | None = None


class InputStrategy(Spec, frozen=True):
    name: Literal["Flatten", "Permute"] = "Flatten"
    include_empty_providers: bool = False


class ResourceTemplates(Spec, frozen=True):
    resources: tuple[Json, ...] = ()
    resources_template: str = ""


class ResourceSetSpec(ResourceTemplates, frozen=True):
    steps: tuple[ResourceTemplates, ...] = ()
    input_strategy: InputStrategy = InputStrategy()
    common_metadata: Metadata = Metadata()


def spec_of(manifest: Manifest, shape: type[T]) -> T:
    try:
        return msgspec.convert(_without_nulls(manifest.data.get("spec")), shape)
    except msgspec.ValidationError as error:
        cause = str(error).replace("`$", "`spec").replace("`", "")
        raise PodsizeError(f"the spec of {manifest.key} is invalid: {cause}.") from None


def _without_nulls(value: Any) -> Any:
    """The API server drops nulls, but not inside patches. Helm's values are read elsewhere."""
    if not isinstance(value, dict):
        return list(map(_without_nulls, value)) if isinstance(value, list) else value
    return {
        key: child if key in ("patchesStrategicMerge", "patchesJson6902") else _without_nulls(child)
        for key, child in value.items()
        if child is not None and key != "values"
    }


def patch_settings(spec: KustomizationSpec | PostKustomize) -> Json:
    """Its patches and images, as a kustomization has them."""

    def text(value: Any) -> str:
        return msgspec.json.encode(value).decode()

    settings = {
        "patches": [msgspec.to_builtins(each) for each in spec.patches],
        "patchesStrategicMerge": list(map(text, spec.patches_strategic_merge)),
        "patchesJson6902": [p | {"patch": text(p.get("patch"))} for p in spec.patches_json6902],
        "images": [msgspec.to_builtins(each) for each in spec.images],
    }
    return {field: value for field, value in settings.items() if value}


def with_metadata(data: Json, common: Metadata) -> Json:
    """`commonMetadata` goes on the object, and not on its pods."""
    metadata = data.get("metadata")
    if not isinstance(metadata, dict) or not (common.labels or common.annotations):
        return data
    for field, added in (("labels", common.labels), ("annotations", common.annotations)):
        if added and isinstance(own := metadata.get(field) or {}, dict):
            metadata = metadata | {field: own | added}
    return data | {"metadata": metadata}
