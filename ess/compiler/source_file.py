"""One file: its text, what that holds, and the line of each part."""

from __future__ import annotations

from functools import cached_property

from ess.compiler import reader, syntax
from ess.compiler.nodes import Node, Steps, slot
from ess.compiler.reader import Position, Positions
from ess.compiler.structuring import structure


class SourceFile:
    """It has no name, so that two revisions can share one."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.document = reader.read(text)
        self._structured: dict[bool, tuple[syntax.File | None, list[syntax.Oddity]]] = {}

    def get(self, key: str) -> Node:
        root = self.document.root
        return root.get(key) if isinstance(root, dict) else None

    def structured(self, *, lenient: bool) -> tuple[syntax.File | None, list[syntax.Oddity]]:
        if lenient not in self._structured:
            root = {} if self.document.root is None else self.document.root
            self._structured[lenient] = structure(root, syntax.File, mend=not lenient)
        return self._structured[lenient]

    def position(self, steps: Steps, *, of_key: bool = False) -> Position:
        """Of the deepest part of `steps` that is written: a scalar's own, or else its key's."""
        node, positions = self._positioned
        found = 1, 1
        for step in steps:
            if (key := slot(node, step)) is None:
                break
            key_start, value_start = positions[id(node), key]
            node = node[key]
            found = value_start if isinstance(node, str) and not of_key else key_start
        return found

    def line(self, number: int) -> str | None:
        return self._lines[number - 1] if number <= len(self._lines) else None

    @cached_property
    def _positioned(self) -> tuple[Node, Positions]:
        positions: Positions = {}
        return reader.read(self.text, positions).root, positions

    @cached_property
    def _lines(self) -> list[str]:
        return self.text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
