"""Where libyaml and the Go parser in kubectl disagree. Observed with kubectl 1.34."""

import re
from collections.abc import Iterator
from typing import Any

from yaml import CollectionEndEvent, CollectionStartEvent, ScalarEvent

from podsize._yaml.outline import TextError

# Private-use characters, each in the place of one other, so that offsets stay the same.
_COLON, _BACKSLASH = "\U0010fffc", "\U0010fffd"
_ONLY_IN_GO = r"""\\\\|\\(?=')|(?<!["'\]}]):(?=[,\]}])"""
_MASKS = {":": _COLON, "\\": _BACKSLASH}
_ESCAPED_SLASH = re.compile(r"(?<!\\)(?:\\\\)*+\\/")
_QUESTION_AFTER_BRACKET = r"""[\[{,]\s*+[^\n"\[\]{},?]*+\?"""


def masked(text: str) -> str:
    r"""Hide from libyaml what only Go accepts: the escape `\'`, and `a:` in `{a:, b: 1}`."""
    return re.sub(_ONLY_IN_GO, lambda found: _MASKS.get(found[0], found[0]), text)


def unmasked(event: Any) -> Any:
    if type(event) is ScalarEvent:
        backslash = "" if event.style == '"' else "\\"
        event.value = event.value.replace(_COLON, ":").replace(_BACKSLASH, backslash)
    return event


def may_be_refused(text: str) -> bool:
    return "\\/" in text or ("?" in text and bool(re.search(_QUESTION_AFTER_BRACKET, text)))


def watched(events: Iterator[Any], text: str, offset: int, found: list[TextError]) -> Iterator[Any]:
    """Pass the events on, and add to `found` what only libyaml accepts."""
    in_flow = [False]
    for event in events:
        start, end = event.start_mark.index, event.end_mark.index
        if isinstance(event, CollectionStartEvent):
            in_flow.append(bool(event.flow_style))
        elif isinstance(event, CollectionEndEvent):
            in_flow.pop()
        elif type(event) is ScalarEvent:
            if event.style == '"' and (slash := _ESCAPED_SLASH.search(text, start, end)):
                cause = r"kubectl refuses \/ between double quotes in YAML. Write / or \\/."
                found.append(TextError(offset + slash.start(), cause))
            elif in_flow[-1] and not event.style and "?" in event.value:
                cause = "kubectl refuses a ? inside [...] or {...}. Put that text in quotes."
                found.append(TextError(offset + start, cause))
        yield event
