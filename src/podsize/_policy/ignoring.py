"""Silencing findings by code, in the policy or by annotation."""

from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase

from podsize._model.errors import did_you_mean
from podsize._model.findings.codes import Sizing, all_codes
from podsize._model.findings.finding import Finding
from podsize._model.objects.document import dig
from podsize._model.objects.manifest import Manifest
from podsize._model.policy.spec import Ignore
from podsize._model.policy.targets import GlobIndex
from podsize._model.values.keys import Key
from podsize._policy.annotations import IGNORE, ON_WORKLOAD

_ANNOTATION = (*ON_WORKLOAD, IGNORE)


def without_ignored(
    findings: Iterable[Finding], rules: Sequence[str | Ignore], manifests: Iterable[Manifest]
) -> Iterator[Finding]:
    """Yield the findings that nothing silences, and one for each unknown code in an annotation."""
    entries = (Ignore(rule) if isinstance(rule, str) else rule for rule in rules)
    index, codes = GlobIndex(entries, lambda rule: rule.name), all_codes()
    annotated: set[tuple[Key | None, str]] = set()
    for manifest in manifests:
        text = dig(manifest.data, _ANNOTATION)
        for code in text.replace(",", " ").split() if isinstance(text, str) else ():
            annotated.add((manifest.key, code))
            if code not in codes:
                field, hint = manifest.root().at(_ANNOTATION), did_you_mean(code, codes)
                field.report(Sizing.IGNORED_ANNOTATION, f"no finding has the code {code}.{hint}")
                yield from field.reporter.findings
    for finding in findings:
        is_ruled_out = rules and _is_matched(finding, index)
        if not is_ruled_out and (finding.key, finding.code) not in annotated:
            yield finding


def _is_matched(finding: Finding, index: GlobIndex[Ignore]) -> bool:
    _, *names = finding.key or Key("", "", "", "")
    own = (rule for rule in index.candidates(names[-1]) if rule.code == finding.code)
    return any(all(map(fnmatchcase, names, (r.kind, r.namespace, r.name))) for r in own)
