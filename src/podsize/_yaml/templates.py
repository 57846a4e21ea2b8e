"""Reading YAML past the actions of a template."""

import re
from functools import cached_property

from podsize._yaml.source import TextFile

_ACTION = re.compile(r"\{\{\s*`[^`]*`\s*\}\}|\{\{.*?\}\}|\{%.*?%\}", re.DOTALL)
FILLER = "ǂ"
_ONLY_ACTIONS = re.compile(f"^[ \t]*{FILLER}[{FILLER} \t]*(?=\r?$)", re.MULTILINE)


def is_literal(value: object) -> bool:
    return isinstance(value, str) and FILLER not in value


class Template(TextFile):
    """YAML that may have template actions in it."""

    @classmethod
    def of(cls, source: TextFile) -> "Template":
        return cls(source.name, source.text, source.bom)

    @cached_property
    def masked(self) -> TextFile:
        """With filler for each action, so that it can be parsed and every offset stays."""
        text = _ACTION.sub(lambda found: re.sub("[^\r\n]", FILLER, found[0]), self.text)
        return TextFile(self.name, _ONLY_ACTIONS.sub(lambda found: " " * len(found[0]), text))
