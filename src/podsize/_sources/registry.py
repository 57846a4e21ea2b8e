"""The kinds whose objects deploy other sources."""

from podsize._sources.declarations.expander import Expander

EXPANDERS: dict[tuple[str, str], str] = {
    ("kustomize.toolkit.fluxcd.io", "Kustomization"): (
        "podsize._sources.flux.kustomizations:expand"
    ),
    ("helm.toolkit.fluxcd.io", "HelmRelease"): "podsize._sources.flux.releases:expand",
    ("argoproj.io", "Application"): "podsize._sources.argocd.application:expand_application",
    ("argoproj.io", "ApplicationSet"): (
        "podsize._sources.argocd.sets.application_set:expand_application_set"
    ),
}
"""By group and kind, as `module:function`: most runs need none, and so import none."""


def expander_for(group: str, kind: str) -> Expander:
    from pkgutil import resolve_name

    expander: Expander = resolve_name(EXPANDERS[group, kind])
    return expander
