"""The packagings: one record for each folder of `_sources` that holds a way to deploy."""

from collections.abc import Callable, Mapping

from msgspec import Struct

from podsize._sources.command.source import command_in, names_command
from podsize._sources.declarations.expander import Expander
from podsize._sources.helm.source import CHART_FILE, ChartRef
from podsize._sources.helmfile.source import HelmfileRef, is_helmfile
from podsize._sources.kustomize.folders import KUSTOMIZATION_FILES
from podsize._sources.kustomize.source import overlay_at
from podsize._sources.source import RenderOptions, SourceRef
from podsize._system.checkout import Checkout


class Packaging(Struct, frozen=True, kw_only=True, eq=False):
    """It says how the sources of one packaging are found."""

    markers: tuple[str, ...] = ()
    """A folder that holds a file of one of these names is such a source."""
    claims: Callable[[str, Checkout], bool] | None = None
    """It tells whether a single file is such a source."""
    is_declared: Callable[[str, RenderOptions], bool] | None = None
    """It tells whether the environment's own settings make a file stand for such a source."""
    ref_at: Callable[[str, RenderOptions], SourceRef] | None = None
    """It makes the ref of such a folder or file."""
    stage: int = 1
    """Low stages are read first. A source that an earlier stage deploys is not read bare."""
    lists_files: bool = False
    """Whether it uses only the files that it lists, so that others below it may be unused."""
    deployers: Mapping[tuple[str, str], str] = {}
    """This names each group and kind's `Expander`, as `module:function`. It is imported on use."""
    looks_for: tuple[str, ...] = ()
    """One of these regular expressions matches the text of any object that the expanders need.

    A ConfigMap or Secret that they ask for by name need not match.
    """
    flag: tuple[str, str] | None = None
    """These are the name and help of the flag that it needs. See `RenderOptions.enabled`."""


FILES = Packaging(stage=0)
"""Any file that no other packaging claims may hold plain manifests."""

PACKAGINGS = (
    Packaging(is_declared=names_command, ref_at=command_in),
    Packaging(markers=KUSTOMIZATION_FILES, ref_at=overlay_at, lists_files=True),
    Packaging(
        markers=(CHART_FILE,), ref_at=ChartRef, stage=2, looks_for=("CustomResourceDefinition",)
    ),
    Packaging(
        claims=is_helmfile,
        ref_at=HelmfileRef,
        flag=("helmfile", "Run helmfiles, without their hooks and commands."),
    ),
    Packaging(
        deployers={
            ("kustomize.toolkit.fluxcd.io", "Kustomization"): (
                "podsize._sources.flux.kustomizations:expand"
            ),
            ("helm.toolkit.fluxcd.io", "HelmRelease"): "podsize._sources.flux.releases:expand",
            ("fluxcd.controlplane.io", "FluxInstance"): (
                "podsize._sources.flux.operator.instances:expand"
            ),
            ("fluxcd.controlplane.io", "ResourceSet"): (
                "podsize._sources.flux.operator.resource_sets:expand"
            ),
        },
        looks_for=(r"fluxcd(\.controlplane)?\.io/v\d", "helm-controller", "kustomize-controller"),
    ),
    Packaging(
        deployers={
            ("argoproj.io", "Application"): (
                "podsize._sources.argocd.application:expand_application"
            ),
            ("argoproj.io", "ApplicationSet"): (
                "podsize._sources.argocd.sets.application_set:expand_application_set"
            ),
        },
        looks_for=(
            r"kind\W{1,4}Application(Set)?\b",
            r'"Application(Set)?\b',
            r"argoproj\.io/secret-type",
        ),
    ),
)
"""They are in falling precedence."""

DEPLOYERS = {kind: name for each in PACKAGINGS for kind, name in each.deployers.items()}
FLAGS = dict(each.flag for each in PACKAGINGS if each.flag)


def expander_for(group: str, kind: str) -> Expander:
    from pkgutil import resolve_name

    expander: Expander = resolve_name(DEPLOYERS[group, kind])
    return expander
