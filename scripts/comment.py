"""Keep the report on standard input as one comment on a pull request. action.yml runs this.

python comment.py NUMBER KEY

A report of no change starts no comment, and only replaces an earlier one.
The job's summary has the report too, so a comment that cannot be written fails nothing.
"""

import json
import os
import re
import sys
from collections.abc import Iterator
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.request import Request, urlopen

_SECONDS = 30
_PAGE_SIZE, _MOST_PAGES = 100, 100
_TITLE, _MARK = "### podsize:", "<!-- podsize-"
_NO_CHANGE = re.compile(
    rf"{_TITLE} (no changes|no drift|what was counted is the same; [\d,]+ not counted)\s*"
)
_OUTDATED = "What this comment said before no longer holds after the latest push.\n"


def call(method: str, path: str, body: str | None = None) -> Any:
    url = f"{os.environ['GITHUB_API_URL']}/repos/{os.environ['GITHUB_REPOSITORY']}/issues/{path}"
    content = None if body is None else json.dumps({"body": body}).encode()
    request = Request(url, content, {"Content-Type": "application/json"}, method=method)
    request.add_unredirected_header("Authorization", f"Bearer {os.environ['GH_TOKEN']}")
    with urlopen(request, timeout=_SECONDS) as reply:
        return json.load(reply)


def earlier_reports(number: str) -> Iterator[tuple[int, str]]:
    """Each one's id and text. A person's copy of a report is none."""
    for page in range(1, _MOST_PAGES + 1):
        comments = call("GET", f"{number}/comments?per_page={_PAGE_SIZE}&page={page}")
        for comment in comments:
            if (comment["user"] or {}).get("type") == "Bot" and comment["body"].startswith(_TITLE):
                yield comment["id"], comment["body"]
        if len(comments) < _PAGE_SIZE:
            return


def keep(number: str, key: str, report: str) -> None:
    mark, reports = f"<!-- {key} -->", list(earlier_reports(number))
    own = [each for each, text in reports if mark in text]
    # Earlier releases of the action left no mark.
    own = own or [each for each, text in reports if _MARK not in text]
    if _NO_CHANGE.fullmatch(report):
        if not own:
            return
        report += f"\n{_OUTDATED}"
    method, path = ("PATCH", f"comments/{own[-1]}") if own else ("POST", f"{number}/comments")
    call(method, path, f"{report}\n{mark}")


def main() -> None:
    number, key = sys.argv[1:]
    try:
        keep(number, key, sys.stdin.buffer.read().decode())
    except (OSError, HTTPException, ValueError) as error:
        level, cause = "warning", " ".join(str(error).split())
        if isinstance(error, HTTPError) and error.code == 403:
            level = "notice"
            cause = "that needs pull-requests: write, which a fork's pull request never gets"
        print(f"::{level} title=podsize::No comment was left: {cause}. See the job's summary.")


if __name__ == "__main__":
    main()
