"""The source of every random choice, so that one generator serves Hypothesis and seeded benchmarks alike."""

from __future__ import annotations

import random
import string
from abc import ABC, abstractmethod
from collections.abc import Iterable
from functools import cache
from typing import TypeVar

from hypothesis import strategies as st

_Item = TypeVar("_Item")


class NoChoice(Exception):
    """There is nothing to choose from, so what was being made cannot be."""


class Dice(ABC):
    """The lowest throw is always the simplest choice, and so the one that Hypothesis shrinks towards."""

    @abstractmethod
    def below(self, limit: int) -> int: ...

    @abstractmethod
    def integer(self) -> int:
        """Any that fits 64 bits."""

    @abstractmethod
    def text(self, alphabet: str | None) -> str: ...

    def between(self, least: int, most: int) -> int:
        return least + self.below(most - least + 1)

    def chance(self, percent: int) -> bool:
        return self.below(100) >= 100 - percent

    def pick(self, items: Iterable[_Item]) -> _Item:
        options = list(items)
        if not options:
            raise NoChoice
        return options[self.below(len(options))] if len(options) > 1 else options[0]

    def some(self, items: Iterable[_Item], percent: int = 50) -> list[_Item]:
        return [item for item in items if self.chance(percent)]

    def shuffled(self, items: Iterable[_Item]) -> list[_Item]:
        left = list(items)
        return [left.pop(self.below(count)) for count in range(len(left), 0, -1)]


class SeededDice(Dice):
    def __init__(self, seed: int | str) -> None:
        self._random = random.Random(seed)

    def below(self, limit: int) -> int:
        return self._random.randrange(limit)

    def integer(self) -> int:
        reach = self.pick((4, 30, 1000, 2**63 - 1))
        return self.between(-reach, reach)

    def text(self, alphabet: str | None) -> str:
        letters = string.ascii_letters + " -é" if alphabet is None else alphabet
        return "".join(self._random.choices(letters, k=self.below(12))) if letters else ""


class LowestDice(Dice):
    def below(self, limit: int) -> int:
        return 0

    def integer(self) -> int:
        return 0

    def text(self, alphabet: str | None) -> str:
        return ""


class DrawnDice(Dice):
    def __init__(self, draw: st.DrawFn) -> None:
        self._draw = draw

    def below(self, limit: int) -> int:
        return self._draw(_integers(0, limit - 1))

    def integer(self) -> int:
        return self._draw(_integers(-(2**63), 2**63 - 1))

    def text(self, alphabet: str | None) -> str:
        return self._draw(st.text() if alphabet is None else st.text(alphabet))


_integers = cache(st.integers)
