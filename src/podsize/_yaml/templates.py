"""Reading YAML past the actions of a template."""

from functools import cached_property

from podsize._yaml.actions import FILLER, without_actions
from podsize._yaml.source import TextFile


def is_literal(value: object) -> bool:
    return isinstance(value, str) and FILLER not in value


class Template(TextFile):
    """YAML that may have template actions in it."""

    @classmethod
    def of(cls, source: TextFile) -> "Template":
        return cls(source.name, source.text, source.bom)

    @cached_property
    def masked(self) -> TextFile:
        """The text with filler for each action. It can be parsed, and every offset stays."""
        return TextFile(self.name, without_actions(self.text))
