"""What is wrong with a tree, and where."""

from __future__ import annotations

import re
from collections.abc import Iterable

from attrs import frozen

from ess.errors import EssError

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def printable(text: str) -> str:
    """Text from files and programs, made unable to steer a terminal."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


class RegenError(EssError):
    """A request about a Code from Spec tree was refused."""

    def __init__(self, message: str) -> None:
        super().__init__(printable(message))


class UnmatchedError(RegenError):
    """A qualifier selects nothing."""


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
