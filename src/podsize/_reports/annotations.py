"""Findings for CI systems: SARIF 2.1.0, and GitHub Actions' annotations."""

import os
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

from msgspec.structs import replace

from podsize._model.findings.codes import all_codes
from podsize._model.findings.finding import SEVERITIES, Finding
from podsize._model.objects.document import Document, Json
from podsize._model.results.analysis import Analysis
from podsize._model.version import __version__
from podsize._model.wording import counted
from podsize._reports.environments import across_environments, environments_by_finding
from podsize._reports.findings_text import tally
from podsize._reports.text import printable
from podsize._system.checkout import root_of

_SARIF_LEVELS = {"error": "error", "warning": "warning", "info": "note"}
_GITHUB_LEVELS = {"error": "error", "warning": "warning", "info": "notice"}
# GitHub drops further annotations of a level in one step, and refuses a log with more results.
_MOST_ANNOTATIONS, _MOST_RESULTS = 10, 25_000


def sarif(
    findings: Sequence[Finding], analyses: Sequence[Analysis], caveat: str | None = None
) -> Json:
    """`caveat` is the summary of a run that did not count everything."""
    places = {analysis.environment: _Places(analysis) for analysis in analyses}
    names = environments_by_finding(places[f.environment].in_a_file(f) for f in findings)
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
    uris = {file: _uri_of(file) for file in {finding.file for finding in findings}}
    results = [
        {
            "ruleId": finding.code,
            "ruleIndex": used.index(finding.code),
            "level": _SARIF_LEVELS[finding.severity],
            # Viewers make a link of [text](target).
            "message": {"text": printable(_message(finding)).replace("](", "] (")},
            "locations": [{"physicalLocation": _sarif_location(uris[finding.file], finding.line)}],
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


def _path_of(file: str | None) -> Path | None:
    """GitHub starts every path at the repository's root, wherever podsize runs."""
    if file is None or file.startswith("<"):
        return None
    path = Path(os.path.abspath(file))
    tops = [top for top in map(root_of, (".", file)) if os.path.lexists(f"{top}/.git")]
    root = next((each for each in (*tops, os.getcwd()) if path.is_relative_to(each)), None)
    return path.relative_to(root) if root else Path(os.path.normpath(file))


class _Places:
    """GitHub refuses a log in which any result has no location. The nearest object lends one."""

    def __init__(self, analysis: Analysis) -> None:
        # The lists are reversed, so that the first of equally near objects wins.
        written = [each for each in reversed(analysis.manifests) if each.document.file]
        self._objects = {each.key: each.document for each in written}
        self._neighbours = {each.key.namespace: each.document for each in written}
        quotas = (each for each in written if each.key.kind == "ResourceQuota")
        self._quotas = {each.key.namespace: each.document for each in quotas}
        uncounted = (each for each in analysis.uncounted if each.file)
        self._first = written[-1].document if written else next(uncounted, None)

    def in_a_file(self, finding: Finding) -> Finding:
        if finding.file is not None:
            return finding
        place = self._nearest(finding) or self._first
        return replace(finding, file=place.file, line=place.line) if place else finding

    def _nearest(self, finding: Finding) -> Document | None:
        if (key := finding.key) is None:
            return None
        namespace = key.name if key.kind == "Namespace" else key.namespace
        quota = self._quotas.get(namespace) if "quota" in finding.code else None
        return self._objects.get(key) or quota or self._neighbours.get(namespace)


def _uri_of(file: str | None) -> str:
    """Standard input and a cluster have no path, so they go by a name."""
    path = _path_of(file) or Path((file or "cluster").strip("<>"))
    return path.as_uri() if path.is_absolute() else quote(os.fsencode(path.as_posix()))


def _sarif_location(uri: str, line: int | None) -> Json:
    return {"artifactLocation": {"uri": uri}, "region": {"startLine": line or 1}}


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
    path = _path_of(finding.file)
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
