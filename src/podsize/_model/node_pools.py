"""The policy's description of nodes, for planning with no cluster at hand."""

from podsize._model.sections import Name, Section


class NodePool(Section, frozen=True):
    name: Name
