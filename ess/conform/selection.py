"""Choosing which of a suite's scenarios to run."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from ess.conform.suite import Suite
from ess.errors import EssError


class SelectionError(EssError):
    """There is nothing to run, and nothing says that this was meant."""


class Shard(NamedTuple):
    number: int
    of: int

    @staticmethod
    def parse(text: str) -> Shard:
        """Raises `ValueError`."""
        parts = re.fullmatch(r"(\d{1,6})/(\d{1,6})", text.strip(), re.ASCII)
        if not parts or not 1 <= int(parts[1]) <= int(parts[2]):
            raise ValueError(f"`{text}` is not I/N with I from 1 to N, such as 1/4")
        return Shard(int(parts[1]), int(parts[2]))

    def __str__(self) -> str:
        return f"{self.number}/{self.of}"


class Selection(NamedTuple):
    """The scenarios to run, and how many of the others were left out for each reason."""

    names: list[str]
    not_matched: int = 0
    not_reached: int = 0
    in_other_shards: int = 0


def is_match(name: str, pattern: str) -> bool:
    """`*` stands for any text, dots and slashes included."""
    return name == pattern or fnmatchcase(name, pattern)


def select(
    suite: Suite,
    *,
    patterns: Sequence[str] = (),
    reached: Collection[str] | None = None,
    shard: Shard | None = None,
) -> Selection:
    """Only `reached` or a spare shard may leave nothing to run. Shards differ in size by one at most."""
    if not suite.scenarios:
        raise SelectionError(f"the suite of `{suite.provenance.system}` has no scenarios")
    for pattern in patterns:
        if not any(is_match(name, pattern) for name in suite.scenarios):
            raise SelectionError(
                f"no scenario matches `{pattern}`; a pattern covers the whole id, as `*Loan*`"
            )
    matched = [name for name in suite.scenarios if not patterns or any(is_match(name, p) for p in patterns)]
    wanted = [name for name in matched if reached is None or name in reached]
    names = sorted(wanted)[shard.number - 1 :: shard.of] if shard else wanted
    return Selection(
        names, len(suite.scenarios) - len(matched), len(matched) - len(wanted), len(wanted) - len(names)
    )
