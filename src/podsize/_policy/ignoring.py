"""Silencing findings by code, in the policy or by annotation."""

from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase

from podsize._model.errors import did_you_mean
from podsize._model.findings.codes import Sizing, all_codes
from podsize._model.findings.finding import Finding
from podsize._model.objects.document import dig
from podsize._model.objects.manifest import Manifest
from podsize._model.policy.spec import Ignore
from podsize._model.values.keys import Key
from podsize._policy.annotations import IGNORE, ON_WORKLOAD


def without_ignored(
    findings: Iterable[Finding], rules: Sequence[str | Ignore], manifests: Iterable[Manifest]
) -> Iterator[Finding]:
    by_code: dict[str, list[Ignore]] = {}
    for rule in rules:
        rule = Ignore(rule) if isinstance(rule, str) else rule
        by_code.setdefault(rule.code, []).append(rule)
    annotated: set[tuple[Key | None, str]] = set()
    for manifest in manifests:
        text = dig(manifest.data, (*ON_WORKLOAD, IGNORE))
        for code in text.replace(",", " ").split() if isinstance(text, str) else ():
            annotated.add((manifest.key, code))
            if code not in all_codes():
                field = manifest.root().at((*ON_WORKLOAD, IGNORE))
                hint = did_you_mean(code, all_codes())
                field.report(Sizing.IGNORED_ANNOTATION, f"no finding has the code {code}.{hint}")
                yield from field.reporter.findings
    for finding in findings:
        own_rules = by_code.get(finding.code)
        silenced = own_rules and any(_matches(rule, finding) for rule in own_rules)
        if not silenced and (finding.key, finding.code) not in annotated:
            yield finding


def _matches(rule: Ignore, finding: Finding) -> bool:
    _, kind, namespace, name = finding.key or Key("", "", "", "")
    return all(map(fnmatchcase, (kind, namespace, name), (rule.kind, rule.namespace, rule.name)))
