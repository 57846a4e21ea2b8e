"""The finding `value-unused`: a size or a replica count of the user's that reaches no container.

One file may serve several releases. So a value is reported only if none of its readers uses it.
"""

from collections.abc import Sequence

from podsize._environments.contents import Contents, joined
from podsize._environments.render_pool import Reader
from podsize._model.findings.finding import Finding
from podsize._sources.helm.unused.findings import in_helm_values
from podsize._sources.provenance import FieldRef
from podsize._sources.sizes import unused_finding, value_line
from podsize._sources.source import Source


def unused_values(environments: Sequence[Contents], reader: Reader) -> dict[Source, list[Finding]]:
    whole = joined(environments)
    findings = in_helm_values(whole.sources, whole.origins, reader.overlapping)
    verdicts = {each: _overlay_verdicts(each) for each in whole.sources if each.is_overlay}
    used = {value_line(at) for each in verdicts.values() for at, fault in each if not fault}
    for source, each in verdicts.items():
        unused = (unused_finding(at, fault) for at, fault in each if value_line(at) not in used)
        findings.setdefault(source, []).extend(unused)
    return findings


def _overlay_verdicts(source: Source) -> list[tuple[FieldRef, str]]:
    """A run that has only charts never imports the readers of Kustomize and Flux."""
    from podsize._sources.flux.unused_variables import variable_verdicts
    from podsize._sources.kustomize.unused_patches import patch_verdicts

    return [*patch_verdicts(source), *variable_verdicts(source)]
