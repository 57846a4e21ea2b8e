"""The policy's settings for recommendations."""

from podsize._model.sections import Section


class RecommendRule(Section, frozen=True):
    target: str = "*"
