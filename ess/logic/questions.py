"""One question, what it can come to, and the concrete reading's word on an answer to it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TypeAlias

from attrs import frozen

from ess.model.data import Value, fingerprint, is_determined
from ess.model.scopes import Scope
from ess.model.system import Model
from ess.model.types import Struct, TypeRef
from ess.semantics import Expr, Path, misfit, value_at
from ess.semantics.evaluation import Evaluator, Names
from ess.semantics.expressions import Choice, is_modelled

Values: TypeAlias = Mapping[str, Value]


@frozen
class Possible:
    """A whole, valid value for each entry of the scope, which the concrete reading has confirmed."""

    values: Values


@frozen
class Impossible:
    """A proof that no values will do."""


@frozen
class Undecided:
    why: str


Answer: TypeAlias = Possible | Impossible | Undecided


@frozen
class Question:
    model: Model
    scope: Scope
    holds: Sequence[Expr]
    fails: Sequence[Expr]
    start: Values
    fixed: frozenset[Path]
    flawed: frozenset[str]
    """The entries whose start is not of their type."""
    seed: Callable[[TypeRef | Struct, Path], Value]
    """A present value for a place where the start has none."""

    def is_fixed(self, path: Path) -> bool:
        return any(path[: len(fixed)] == fixed for fixed in self.fixed)

    def fits(self, root: str, values: Values) -> bool:
        if values[root] is self.start[root]:
            return root not in self.flawed
        return misfit(self.model, self.scope[root], values[root]) is None

    def keeps_fixed(self, values: Values) -> bool:
        return all(same(value_at(values, path), value_at(self.start, path)) for path in self.fixed)

    def is_met_by(self, values: Values) -> bool:
        return (
            all(value_of(test, values) is True for test in self.holds)
            and all(_fails(test, value_of(test, values)) for test in self.fails)
            and all(self.fits(root, values) for root in self.scope)
            and self.keeps_fixed(values)
        )


def _fails(test: Expr, truth: Value) -> bool:
    """What is not modelled comes out as unknown, and may yet be true."""
    return truth is False or (truth is not True and is_modelled(test))


class _Remembering(Evaluator):
    """The terms of a long run share their parts, and as trees they would double with each call."""

    def __init__(self, values: Values) -> None:
        super().__init__()
        self._values, self._known = values, dict[int, Value]()

    def value(self, expr: Expr, names: Names) -> Value:
        if not isinstance(expr, Choice) or names is not self._values:
            return super().value(expr, names)
        if id(expr) not in self._known:
            self._known[id(expr)] = super().value(expr, names)
        return self._known[id(expr)]


def value_of(term: Expr, values: Values) -> Value:
    return _Remembering(values).value(term, values)


def same(one: Value, other: Value) -> bool:
    if one is other:
        return True
    return bool(one == other) and (not is_determined(one) or fingerprint(one) == fingerprint(other))
