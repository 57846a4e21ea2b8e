"""The actions of a template in a text, such as `{{ .Values.cpu }}` or `{% if large %}`."""

import re

FILLER = "ǂ"
_ACTIONS = {
    "}}": re.compile(r"\{\{\s*`[^`]*`\s*\}\}|\{\{.*?\}\}", re.DOTALL),
    "%}": re.compile(r"\{%.*?%\}", re.DOTALL),
}
_ONLY_ACTIONS = re.compile(f"^[ \t]*{FILLER}[{FILLER} \t]*(?=\r?$)", re.MULTILINE)


def without_actions(text: str) -> str:
    """Put filler in the place of each action, and blank a line that holds nothing else.

    Every offset stays as it was.
    """
    for closing, action in _ACTIONS.items():
        # Past the last closing, each opening would be searched to the end in vain.
        end = text.rfind(closing) + len(closing)
        text = action.sub(_filler, text[:end]) + text[end:]
    return _ONLY_ACTIONS.sub(lambda found: " " * len(found[0]), text)


def _filler(action: re.Match[str]) -> str:
    return re.sub("[^\r\n]", FILLER, action[0])
