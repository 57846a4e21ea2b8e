"""A HelmRelease: its chart, its name and namespace, and what is done to Helm's output."""

import hashlib
import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Self

from msgspec.structs import replace

from podsize._model.errors import PodsizeError
from podsize._model.findings.codes import Reading
from podsize._model.objects.document import Document, Json, dig
from podsize._model.objects.manifest import HELM_HOOK, Manifest, identify
from podsize._model.values.keys import Key, Path
from podsize._sources.declarations.declared import assumption, left_out
from podsize._sources.declarations.expander import Expansion, Surroundings
from podsize._sources.declarations.secrecy import MASK, Masking, masked_manifest, twin_of
from podsize._sources.flux.data import may_hold_pods, require_known
from podsize._sources.flux.hooks import as_run
from podsize._sources.flux.installed import HELM, FluxController, installed
from podsize._sources.flux.sources import MaskedSources, Sources
from podsize._sources.flux.specs import (
    ChartSpec,
    ReleaseSpec,
    SourceSpec,
    patch_settings,
    spec_of,
    with_metadata,
)
from podsize._sources.flux.trees import Tree
from podsize._sources.flux.values import ReleaseValues, twin_layer
from podsize._sources.helm.capabilities import capabilities_in
from podsize._sources.helm.charts.store import ChartStore
from podsize._sources.helm.downloads.fetching import RemoteChart, oci_chart
from podsize._sources.helm.release import ChartRelease, ReleaseSource
from podsize._sources.helm.rendering import ChartFiles
from podsize._sources.helm.values.layers import ValuesFile, files_in, real_paths
from podsize._sources.kustomize.building.walk import ignored
from podsize._sources.kustomize.origins import KustomizePatch, patched_at, patches_in, with_patches
from podsize._sources.kustomize.patching import patched
from podsize._sources.provenance import FieldLayer, FieldRef, Provenance
from podsize._sources.source import Deployed
from podsize._system.printed import Printed
from podsize._system.programs import UnavailableError

_LONGEST_NAME = 53
_RENDERED_FROM = (".yaml", ".yml", ".tpl", ".json", ".tgz")


def expand(manifest: Manifest, surroundings: Surroundings) -> Expansion:
    options, sources = surroundings.options, Sources(manifest, surroundings)
    namespace = None
    try:
        spec = spec_of(manifest, ReleaseSpec)
        target = spec.target_namespace or manifest.key.namespace
        require_known({"namespace": target})
        namespace = target
        chart, tree, template = _chart_of(spec, sources)
        label = _label_of(manifest, surroundings)
        if label != str(chart) and isinstance(chart, RemoteChart):
            chart = replace(chart, label=label)
        elif label != str(chart) and tree:
            with tree.opened(options.checkout) as (root, checkout):
                path = root.path(str(chart))
                if not (checkout.is_folder(path) or checkout.is_file(path)):
                    raise PodsizeError(f"there is no chart at {label}.")
        release = FluxRelease(
            chart=chart,
            tree=tree,
            name=release_name(spec, manifest.key.name),
            namespace=namespace,
            capabilities=capabilities_in(surroundings),
            keeps_tests=spec.test.enable,
            goes_to_kustomize=bool(spec.post_renderers),
            controller=installed(HELM, manifest, surroundings),
            declared_by=manifest.document,
            options=options,
        )
        if template:
            files = tuple(filter(None, (template.values_file, *template.values_files)))
            release = replace(
                release, defaults=files, may_lack=template.ignore_missing_values_files
            )
    except PodsizeError as error:
        return Expansion(uncounted=[left_out(manifest.document, error, options, namespace)])
    try:
        values = ReleaseValues(manifest, spec.values_from, surroundings)
    except PodsizeError as error:
        refusal = left_out(manifest.document, error, options, namespace)
        return Expansion([Deployed(replace(release, refusal=refusal), spec.cluster)])
    release = replace(
        release,
        layers=tuple(values.layers),
        checks_schema=values.is_complete and not spec.install.disable_schema_validation,
    )
    return Expansion([Deployed(release, spec.cluster)], findings=sources.findings + values.findings)


def _label_of(release: Manifest, surroundings: Surroundings) -> str:
    """Messages name the chart as the masked objects do, since a Secret may give its address."""
    try:
        spec = spec_of(masked_manifest(release), ReleaseSpec)
        return str(_chart_of(spec, MaskedSources(release, surroundings))[0])
    except PodsizeError:
        return MASK


def release_name(spec: ReleaseSpec, own: str) -> str:
    name = spec.release_name or "-".join(filter(None, (spec.target_namespace, own)))
    if len(name) <= _LONGEST_NAME:
        return name
    return f"{name[:40]}-{hashlib.sha256(name.encode()).hexdigest()[:12]}"


def _chart_of(
    spec: ReleaseSpec, sources: Sources
) -> tuple[str | RemoteChart, Tree | None, ChartSpec | None]:
    """A chart that is not remote is a path in the tree."""
    if spec.chart:
        return *_from_template(spec.chart.spec, "", sources), spec.chart.spec
    if spec.chart_ref is None:
        raise PodsizeError("it has neither chart nor chartRef.")
    key = sources.key_of(spec.chart_ref)
    if key.kind == "HelmChart":
        template = spec_of(sources.required(key), ChartSpec)
        return *_from_template(template, key.namespace, sources), template
    if key.kind == "OCIRepository":
        return _in_registry(key, sources), None, None
    return "", sources.tree(key), None


def _from_template(
    template: ChartSpec, namespace: str, sources: Sources
) -> tuple[str | RemoteChart, Tree | None]:
    key = sources.key_of(template.source_ref, namespace)
    if key.kind != "HelmRepository":
        return template.chart, sources.tree(key, template.chart)
    source = spec_of(sources.required(key), SourceSpec)
    return RemoteChart(source.url, template.chart, str(template.version), source.insecure), None


def _in_registry(key: Key, sources: Sources) -> RemoteChart:
    source = spec_of(sources.required(key), SourceSpec)
    revision, chart = source.ref, oci_chart(source.url, plain_http=source.insecure)
    if revision.digest:
        return replace(chart, version=revision.digest)
    if versions := str(revision.semver):
        # Helm would take 1.2 for a tag.
        versions += ".x" if re.fullmatch(r"v?\d+(\.\d+)?", versions) else ""
        chart = replace(chart, version=versions)
        return chart if chart.is_exact else replace(chart, tag_filter=revision.semver_filter)
    # A tag cannot hold the + of a version, so Helm writes _ for it.
    return replace(chart, version=str(revision.tag).replace("_", "+") or "latest", is_tag=True)


class FluxRelease(ChartRelease, frozen=True, kw_only=True):
    tree: Tree | None = None
    """Where `chart` is a path from."""
    defaults: tuple[str, ...] = ()
    """Files that replace the chart's values.yaml: in the tree, or else in the chart."""
    may_lack: bool = False
    """Whether those that are not there are skipped."""
    controller: FluxController = FluxController()

    def twin(self) -> Self:
        declared_by = twin_of(self.declared_by, ("postRenderers", "commonMetadata"))
        layers = tuple(map(twin_layer, self.layers))
        return replace(self, declared_by=declared_by, layers=layers, checks_schema=False)

    def parts(self) -> set[str]:
        if self.tree is None:
            return super().parts()
        with suppress(PodsizeError), self._located() as release:
            marker = release.options.checkout.real(f"{release.chart}/Chart.yaml")
            return release.parts() | {os.path.dirname(marker)}
        return set()

    def inputs(self) -> set[str]:
        if self.tree is None:
            return super().inputs()
        with suppress(PodsizeError), self._located() as release:
            files = set(filter(self.options.checkout.holds, release.inputs()))
            return files.union(self.tree.rule_files(files))
        return real_paths(files_in(self.layers), self.options.checkout)

    @property
    def is_plain(self) -> bool:
        """Its inputs leave out the files of a clone, which lie outside the checkout."""
        trees = [self.tree] if self.tree else []
        for tree in trees:
            trees += (each.tree for each in tree.copies)
        roots = (tree.repository.root for tree in trees if tree.repository)
        return super().is_plain and all(map(self.options.checkout.holds, roots))

    def archives(self) -> Iterable[str]:
        """For `defaults`, `chart_files` gives a remote chart unpacked, and so no archive."""
        if self.tree is None:
            return list(ChartStore(self.options).files_of(self.chart).archives())
        return super().archives()

    @contextmanager
    def chart_files(self) -> Iterator[ChartFiles]:
        with self._located() as release, ChartRelease.chart_files(release) as files:
            yield files

    def documents(self) -> list[Document]:
        spec = spec_of(identify(self.declared_by, self.namespace), ReleaseSpec)
        with self._located() as release:
            printed, values = self._printed_from_artifact(release), release.written_values()
            # The files of a remote chart are gone after this block.
            templates = {_name_of(e.data): release.template_of(e) for e in printed if self.tree}
        objects = [each.data for each in printed]
        objects = self._post_rendered(objects, spec, release)
        objects = list(filter(None, (as_run(data, spec) for data in objects)))
        for data in filter(may_hold_pods, objects):
            require_known(data)
        patches: list[KustomizePatch] = []
        for index, renderer in enumerate(spec.post_renderers):
            listed = FieldRef(self.declared_by, ("spec", "postRenderers", index, "kustomize"))
            for number in range(len(renderer.kustomize.patches)):
                patches += patches_in(listed.at("patches", number))
        documents = [self.traced(data, templates.get(_name_of(data)), values) for data in objects]
        if not patches:
            return documents
        return [Document(each.data, each.file, PostRendered(each, patches)) for each in documents]

    def _printed_from_artifact(self, release: ChartRelease) -> list[Printed]:
        """Helm gets the chart and its values files without those that the source leaves out."""
        if not (self.tree and self.tree.repository):
            return release.printed()
        checkout, chart = release.options.checkout, str(release.chart)
        is_ignored = self.tree.ignoring(self.tree.repository.root, checkout)
        read = (each for each in release.inputs() if each.endswith(_RENDERED_FROM))
        gone = {each for each in read if is_ignored(each) and checkout.is_file(each)}
        needed = (chart, f"{chart}/Chart.yaml", *(() if self.may_lack else release.other_files))
        for path in (each for each in needed if checkout.resolved(each) in gone):
            raise ignored(path)
        if not gone:
            return release.printed()
        kept = [
            each for each in release.layers if not real_paths(files_in([each]), checkout) & gone
        ]
        with checkout.with_changes(dict.fromkeys(gone)) as artifact:
            options = replace(release.options, checkout=artifact)
            has_defaults = (
                not any(isinstance(each, ValuesFile) for each in kept) or release.has_defaults
            )
            return replace(
                release, layers=tuple(kept), has_defaults=has_defaults, options=options
            ).printed()

    def _post_rendered(
        self, objects: list[Json], spec: ReleaseSpec, release: ChartRelease
    ) -> list[Json]:
        """The strategy says whether hooks pass the post-renderers too, and in which stream."""
        strategy = self.controller.post_render_strategy(spec.post_render_strategy)
        hooks = [data for data in objects if dig(data, HELM_HOOK) and strategy != "combined"]
        streams = [[data for data in objects if not (hooks and dig(data, HELM_HOOK))]]
        streams += [hooks] if strategy == "separate" else []
        for renderer in spec.post_renderers:
            if settings := patch_settings(renderer.kustomize):
                streams = [_patched(each, settings, release) for each in streams if each]
        passed = [with_metadata(data, spec.common_metadata) for each in streams for data in each]
        return passed + (hooks if strategy == "nohooks" else [])

    def read(self) -> ReleaseSource:
        source, spec = super().read(), FieldRef(self.declared_by, ("spec",))
        is_open = self.controller.is_assumed and not spec.at("postRenderStrategy").value
        hooks = (each.data for each in source.documents if dig(each.data, HELM_HOOK))
        if is_open and spec.at("postRenderers").value and any(map(may_hold_pods, hooks)):
            text = f"{self.controller} post-renders hooks too. Before 2.8, Flux does not."
            note = assumption(Reading.SOURCE_ASSUMED, spec.at("postRenderers"), text, "hooks")
            source.findings = [*source.findings, note]
        return source

    @contextmanager
    def _located(self) -> Iterator[ChartRelease]:
        """The same release, of a chart that Helm can be given."""
        plain = ChartRelease(
            **{name: getattr(self, name) for name in ChartRelease.__struct_fields__}
        )
        if self.tree:
            with self.tree.opened(self.options.checkout) as (root, checkout):
                plain = replace(plain, options=replace(self.options, checkout=checkout))
                yield self._with_defaults(plain, root.path(str(self.chart)), root.path)
        elif self.defaults:
            with ChartStore(self.options).opened(self.chart) as (folder, checkout):
                plain = replace(plain, options=replace(self.options, checkout=checkout))
                yield self._with_defaults(plain, folder, lambda name: f"{folder}/{name}")
        else:
            yield plain

    def _with_defaults(
        self, release: ChartRelease, chart: str, path_of: Callable[[str], str]
    ) -> ChartRelease:
        named = tuple(map(path_of, self.defaults))
        files = [f for f in named if release.options.checkout.is_file(f) or not self.may_lack]
        layers = (*map(ValuesFile, files), *release.layers)
        return replace(
            release, chart=chart, layers=layers, has_defaults=not files, other_files=named
        )


def _name_of(data: Json) -> str:
    return f"{data.get('kind')}/{dig(data, ('metadata', 'name'))}"


def _patched(objects: list[Json], settings: Json, release: ChartRelease) -> list[Json]:
    try:
        memory, is_secret = release.options.memory, release.holds_secrets
        return patched(objects, settings, "a post-renderer", memory, holds_secrets=is_secret)
    except PodsizeError:
        if release.holds_secrets:
            cause = "a post-renderer failed, and its message may quote a Secret"
            raise UnavailableError(cause, "Check its patches.", failure="files") from None
        raise


class PostRendered(Provenance, Masking):
    def __init__(self, rendered: Document, patches: list[KustomizePatch]) -> None:
        self._rendered, self._patches = rendered, patches

    def feeds(self, path: Path) -> list[FieldLayer]:
        data = self._rendered.data
        return with_patches([], self._patches, data, {str(dig(data, ("metadata", "name")))}, path)

    def source(self, path: Path) -> tuple[Document, Path]:
        data = self._rendered.data
        names = {str(dig(data, ("metadata", "name")))}
        return patched_at(self._patches, data, names, path) or (self._rendered, path)
