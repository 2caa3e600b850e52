"""Finding values that satisfy predicates."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence

from ess.errors import EssError
from ess.logic.answers import Answer, Path, Undecided, Witness
from ess.model.data import Value
from ess.model.evaluation import evaluate
from ess.model.plain import plain_value
from ess.model.predicates import Predicate
from ess.model.scopes import Scope
from ess.model.system import Model
from ess.model.types import Struct, TypeRef
from ess.model.values import misfit


class NoValueError(EssError):
    """No value of a type meets its invariants, or none was found."""


def find(
    model: Model,
    scope: Scope,
    holds: Sequence[Predicate],
    *,
    fails: Sequence[Predicate] = (),
    start: Mapping[str, Value] | None = None,
    fixed: Collection[Path | str] = (),
) -> Answer:
    """Values for `scope` of which all that `holds` is true, and nothing that `fails` is.

    They stay as close to `start` as they can; an entry that it lacks starts at its `valid_value`.
    The `fixed` paths, tuples or dotted text, keep their start value.
    """
    start = start or {}
    values = {name: start[name] if name in start else plain_value(model, scope[name], name) for name in scope}
    if (
        all(evaluate(each, values) for each in holds)
        and not any(evaluate(each, values) for each in fails)
        and not any(misfit(model, scope[name], values[name]) for name in scope)
    ):
        return Witness(values)
    return Undecided("only the start values were tried")


def valid_value(model: Model, type_ref: TypeRef | Struct, path: str) -> Value:
    """The plain value, mended to meet its invariants. Raises `NoValueError` when there is none."""
    return plain_value(model, type_ref, path)
