"""The literals that a specification compares values with. Faults gather on either side of them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping

import attrs

from ess.model.data import Literal, Value
from ess.model.predicates import Compare, OneOf
from ess.model.system import Model


class Landmarks:
    def __init__(self, *models: Model) -> None:
        self._by_word: dict[str, list[Value]] = defaultdict(list)
        self.all: list[Value] = []
        for path, value in (found for model in models for found in _compared(model)):
            self.all.append(value)
            for word in path:
                self._by_word[word].append(value)

    def near(self, field: str) -> list[Value]:
        """Those compared with a field of this name, or with its length."""
        return self._by_word.get(field, [])


def _compared(model: Model) -> Iterator[tuple[tuple[str, ...], Value]]:
    pending: list[object] = [model.types, model.entities, model.commands, model.views]
    while pending:
        match item := pending.pop():
            case Compare(left, _, Literal(value)):
                yield left.path, value
            case OneOf(fact, values):
                yield from ((fact.path, each.value) for each in values)
            case Mapping():
                pending += item.values()
            case tuple():
                pending += item
            case _ if attrs.has(type(item)):
                pending += attrs.astuple(item, recurse=False)  # type: ignore[arg-type]
