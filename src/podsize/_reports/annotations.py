"""Findings for CI systems: SARIF 2.1.0, and GitHub Actions' annotations."""

import os
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

from podsize._model.findings.codes import all_codes
from podsize._model.findings.finding import Finding
from podsize._model.objects.document import Json
from podsize._model.version import __version__
from podsize._reports.environments import across_environments
from podsize._reports.text import printable

_SARIF_LEVELS = {"error": "error", "warning": "warning", "info": "note"}
_GITHUB_LEVELS = {"error": "error", "warning": "warning", "info": "notice"}


def sarif(findings: Sequence[Finding], caveat: str | None = None) -> Json:
    """`caveat` is the summary of a run that did not count everything."""
    findings = across_environments(findings)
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
            **_sarif_location(finding),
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


def _file_of(finding: Finding) -> Path | None:
    """Relative to the working directory where it is below it, as CI systems need."""
    if finding.file is None or finding.file.startswith("<"):
        return None
    path = Path(os.path.normpath(finding.file))
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path


def _sarif_location(finding: Finding) -> Json:
    path = _file_of(finding)
    if path is None:
        return {}
    uri = path.as_uri() if path.is_absolute() else quote(os.fsencode(path.as_posix()))
    region = {"region": {"startLine": finding.line}} if finding.line else {}
    return {"locations": [{"physicalLocation": {"artifactLocation": {"uri": uri}, **region}}]}


def github_annotations(findings: Sequence[Finding], caveat: str | None = None) -> str:
    lines = [f"::notice title=podsize::{_data(caveat)}\n"] if caveat else []
    for finding in across_environments(findings):
        path = _file_of(finding)
        properties = {
            "file": path and path.as_posix(),
            "line": path and finding.line,
            "title": finding.code,
        }
        pairs = ",".join(f"{key}={_property(str(v))}" for key, v in properties.items() if v)
        level, text = _GITHUB_LEVELS[finding.severity], _data(_message(finding))
        lines.append(f"::{level} {pairs}::{text}\n")
    return "".join(lines)


def _data(text: str) -> str:
    return printable(text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A"))


def _property(text: str) -> str:
    return _data(text).replace(":", "%3A").replace(",", "%2C")
