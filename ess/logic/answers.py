"""What a question about predicates can come to."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TypeAlias

from attrs import frozen

from ess.model.data import Value

Path: TypeAlias = tuple[str, ...]


@frozen
class Witness:
    """A whole, valid value for each entry of the scope, which the evaluator has confirmed."""

    values: Mapping[str, Value]


@frozen
class Impossible:
    """A proof that no values will do."""


@frozen
class Undecided:
    why: str


Answer: TypeAlias = Witness | Impossible | Undecided
