"""Findings for CI systems: SARIF 2.1.0, and GitHub Actions' annotations."""

import os
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

from msgspec.structs import replace

from podsize._model.findings.codes import all_codes
from podsize._model.findings.finding import SEVERITIES, Finding
from podsize._model.objects.document import Json
from podsize._model.objects.manifest import Manifest
from podsize._model.results.analysis import Analysis
from podsize._model.version import __version__
from podsize._model.wording import counted
from podsize._reports.environments import across_environments, environments_by_finding
from podsize._reports.text import printable, tally
from podsize._system.checkout import root_of

_SARIF_LEVELS = {"error": "error", "warning": "warning", "info": "note"}
_GITHUB_LEVELS = {"error": "error", "warning": "warning", "info": "notice"}
# GitHub drops further annotations of a level in one step, and refuses a log with more results.
_MOST_ANNOTATIONS, _MOST_RESULTS = 10, 25_000


def sarif(
    findings: Sequence[Finding], analyses: Sequence[Analysis], caveat: str | None = None
) -> Json:
    """`caveat` is the summary of a run that did not count everything."""
    inputs = {analysis.environment: analysis for analysis in analyses}
    names = environments_by_finding(_in_a_file(f, inputs[f.environment]) for f in findings)
    findings = list(names)
    caveat = _with_cut(caveat, findings[_MOST_RESULTS:])
    findings = findings[:_MOST_RESULTS]
    known, used = all_codes(), sorted({finding.code for finding in findings})
    rules = [
        {
            "id": code,
            "shortDescription": {"text": known[code].summary},
            "defaultConfiguration": {"level": _SARIF_LEVELS[known[code].severity]},
        }
        for code in used
    ]
    results = [
        {
            "ruleId": finding.code,
            "ruleIndex": used.index(finding.code),
            "level": _SARIF_LEVELS[finding.severity],
            # Viewers make a link of [text](target).
            "message": {"text": printable(_message(finding)).replace("](", "] (")},
            "locations": [{"physicalLocation": _sarif_location(finding)}],
            **({"properties": {"environments": names[finding]}} if names[finding] else {}),
        }
        for finding in findings
    ]
    driver = {"name": "podsize", "version": __version__, "rules": rules}
    run: Json = {"tool": {"driver": driver}, "results": results}
    if caveat:
        note = {"level": "note", "message": {"text": caveat}}
        run["invocations"] = [{"executionSuccessful": True, "toolExecutionNotifications": [note]}]
    return {
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [run],
    }


def _message(finding: Finding) -> str:
    return (f"In {finding.environment}: " if finding.environment else "") + finding.message


def _with_cut(caveat: str | None, cut: Sequence[Finding]) -> str | None:
    if not cut:
        return caveat
    text = f"GitHub has no room here for {counted(len(cut), 'more finding')}: {tally(cut)}."
    return " ".join(filter(None, (caveat, text, "The summary lists them.")))


def _file_of(finding: Finding) -> Path | None:
    """GitHub starts every path at the repository's root, wherever podsize runs."""
    if finding.file is None or finding.file.startswith("<"):
        return None
    path = Path(os.path.abspath(finding.file))
    tops = [top for top in map(root_of, (".", finding.file)) if os.path.lexists(f"{top}/.git")]
    root = next((each for each in (*tops, os.getcwd()) if path.is_relative_to(each)), None)
    return path.relative_to(root) if root else Path(os.path.normpath(finding.file))


def _in_a_file(finding: Finding, analysis: Analysis) -> Finding:
    """GitHub refuses a log in which any result has no location. The nearest object lends one."""
    if finding.file is not None:
        return finding
    key = finding.key
    namespace = key and (key.name if key.kind == "Namespace" else key.namespace)

    def nearness(manifest: Manifest) -> tuple[bool, ...]:
        is_beside = manifest.key.namespace == namespace
        is_quota = is_beside and manifest.key.kind == "ResourceQuota"
        return manifest.key == key, is_quota and "quota" in finding.code, is_beside

    if written := [manifest for manifest in analysis.manifests if manifest.document.file]:
        document = max(written, key=nearness).document
        return replace(finding, file=document.file, line=document.line)
    entry = next((each for each in analysis.uncounted if each.file), None)
    return replace(finding, file=entry.file, line=entry.line) if entry else finding


def _sarif_location(finding: Finding) -> Json:
    """Standard input and a cluster have no path, so they go by a name."""
    path = _file_of(finding) or Path((finding.file or "cluster").strip("<>"))
    uri = path.as_uri() if path.is_absolute() else quote(os.fsencode(path.as_posix()))
    return {"artifactLocation": {"uri": uri}, "region": {"startLine": finding.line or 1}}


def github_annotations(findings: Sequence[Finding], caveat: str | None = None) -> str:
    every, shown, cut = across_environments(findings), list[Finding](), list[Finding]()
    for severity in SEVERITIES:
        own = [finding for finding in every if finding.severity == severity]
        # The notice about the whole run takes one place among those of its level.
        has_notice = severity == "info" and bool(caveat or cut or own[_MOST_ANNOTATIONS:])
        shown += own[: _MOST_ANNOTATIONS - has_notice]
        cut += own[_MOST_ANNOTATIONS - has_notice :]
    caveat = _with_cut(caveat, cut)
    notice = f"::notice title=podsize::{_data(caveat)}\n" if caveat else ""
    return notice + "".join(map(_annotation, shown))


def _annotation(finding: Finding) -> str:
    path = _file_of(finding)
    properties = {
        "file": path and path.as_posix(),
        "line": path and finding.line,
        "title": finding.code,
    }
    pairs = ",".join(f"{key}={_property(str(v))}" for key, v in properties.items() if v)
    return f"::{_GITHUB_LEVELS[finding.severity]} {pairs}::{_data(_message(finding))}\n"


def _data(text: str) -> str:
    return printable(text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A"))


def _property(text: str) -> str:
    return _data(text).replace(":", "%3A").replace(",", "%2C")
