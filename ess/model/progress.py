"""How long work tells its caller how far it has come."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias

Progress: TypeAlias = Callable[[Sequence[Any], str], Iterable[Any]]
"""Given the items and a word for the work, it hands the items back one by one."""
