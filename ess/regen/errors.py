"""What is wrong with a tree, and where."""

from __future__ import annotations

from collections.abc import Iterable

from attrs import frozen

from ess.errors import EssError


class RegenError(EssError):
    """A request about a Code from Spec tree was refused."""


@frozen(order=True)
class Problem:
    file: str
    line: int
    rule: str
    """One of the format's rule ids."""
    message: str
    node: str = ""
    """Empty when the problem is the whole tree's."""

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.rule}: {self.message}"


class FormatError(RegenError):
    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = tuple(problems)
        super().__init__("\n".join(map(str, self.problems)))
