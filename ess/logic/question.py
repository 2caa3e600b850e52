"""One question, and the evaluator's word on an answer to it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from ess.logic.answers import Path
from ess.logic.rewriting import at_best
from ess.model.data import Value, fingerprint, is_determined
from ess.model.evaluation import evaluate, value_at
from ess.model.predicates import Predicate
from ess.model.scopes import Scope
from ess.model.system import Model
from ess.model.types import Struct, TypeRef
from ess.model.values import misfit

Values = Mapping[str, Value]


class Question(NamedTuple):
    model: Model
    scope: Scope
    holds: Sequence[Predicate]
    fails: Sequence[Predicate]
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
            all(evaluate(predicate, values) for predicate in self.holds)
            and not any(evaluate(at_best(predicate), values) for predicate in self.fails)
            and all(self.fits(root, values) for root in self.scope)
            and self.keeps_fixed(values)
        )


def same(one: Value, other: Value) -> bool:
    if one is other:
        return True
    return bool(one == other) and (not is_determined(one) or fingerprint(one) == fingerprint(other))
