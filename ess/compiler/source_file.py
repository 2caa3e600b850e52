"""One file: its text, what that holds, and the line of each part."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property

from ess import second_core
from ess.compiler import reader, syntax
from ess.compiler.nodes import Node, Steps, slot
from ess.compiler.reader import Document, Position, Positions
from ess.compiler.structuring import UnknownKey, structure

_WORTH_A_FORK = 200_000
"""Characters of YAML."""


class SourceFile:
    """It has no name, so that two revisions can share one."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._readings: dict[bool | None, syntax.File | None] = {}

    @cached_property
    def document(self) -> Document:
        return reader.read(self.text)

    def get(self, key: str) -> Node:
        root = self.document.root
        return root.get(key) if isinstance(root, dict) else None

    def structured(self, *, lenient: bool) -> syntax.File | None:
        """Most files have no unknown key, so one reading serves the lenient old side and the strict new."""
        try:
            return self._structured(None)
        except UnknownKey:
            return self._structured(not lenient)

    def _structured(self, mend: bool | None) -> syntax.File | None:
        if mend not in self._readings:
            root = {} if self.document.root is None else self.document.root
            self._readings[mend], _ = structure(root, syntax.File, mend=mend)
        return self._readings[mend]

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


def parse_ahead(files: Iterable[SourceFile]) -> None:
    """On both cores, where there is much to parse."""
    # The longest first, so that the two finish together.
    waiting = sorted(
        (file for file in files if "document" not in vars(file)), key=lambda file: -len(file.text)
    )
    texts = [file.text for file in waiting]
    with second_core.mapped(reader.read, texts, is_long=sum(map(len, texts)) > _WORTH_A_FORK) as documents:
        for file, document in zip(waiting, documents, strict=True):
            file.document = document
