"""Where every value of a file stands, in a form that costs little to record."""

from array import array

from podsize._model.values.keys import Path

MAX_DEPTH = 200


class TextError(Exception):
    """Text that cannot be read, at a character offset."""

    def __init__(self, offset: int, cause: str) -> None:
        super().__init__(cause)
        self.offset = offset


def too_deep(offset: int) -> TextError:
    return TextError(offset, f"nesting is deeper than the limit of {MAX_DEPTH}.")


class Outline:
    """Nodes in the order of the text. A node is an index; its descendants follow it.

    `spans` holds four numbers a node: where its key starts, where its value starts and ends,
    and the node after its last descendant. The end of a block collection is recorded as 0.
    """

    __slots__ = ("_long_lists", "keys", "spans")

    def __init__(self) -> None:
        self.keys: list[str | None] = []
        self.spans = array("I")
        self._long_lists: dict[int, list[int]] = {}

    def key_start(self, node: int) -> int:
        return self.spans[4 * node]

    def start(self, node: int) -> int:
        return self.spans[4 * node + 1]

    def is_block(self, node: int) -> bool:
        return self.spans[4 * node + 2] == 0

    def end(self, node: int) -> int:
        return self.spans[4 * self.last_inline(node) + 2]

    def last_inline(self, node: int) -> int:
        """Return the value with which a block ends: a scalar, or a collection in flow style."""
        while self.is_block(node):
            node = self.children(node)[-1]
        return node

    def children(self, node: int) -> list[int]:
        spans, found = self.spans, []
        child, stop = node + 1, spans[4 * node + 3]
        while child < stop:
            found.append(child)
            child = spans[4 * child + 3]
        return found

    def child(self, node: int, step: str | int) -> int | None:
        if isinstance(step, str):
            keys, spans, found = self.keys, self.spans, None
            child, stop = node + 1, spans[4 * node + 3]
            while child < stop:  # To the end, as the last of two equal keys counts.
                found = child if keys[child] == step else found
                child = spans[4 * child + 3]
            return found
        children = self._long_lists.get(node) or self.children(node)
        if len(children) > 32:
            self._long_lists[node] = children
        return children[step] if step < len(children) else None

    def nearest(self, node: int, path: Path) -> int:
        for step in path:
            child = self.child(node, step)
            if child is None:
                break
            node = child
        return node
