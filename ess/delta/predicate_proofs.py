"""Two revisions of a predicate, compared under the declared types."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Iterable, Mapping

from attrs import evolve, field, frozen

from ess.delta.findings import Example, Proof, Unproved
from ess.logic import Impossible, Possible, find, is_modelled
from ess.model import scopes
from ess.model.data import Value
from ess.model.predicates import Predicate, Reading, facts_read
from ess.model.scopes import Scope, unwrap
from ess.model.system import Model
from ess.model.types import NUMBERS, Enumeration, Primitive, Struct, TypeDeclaration
from ess.semantics import misfit, value_at

_LONGEST_SHOWN = 40
_SIZES = (Reading.COUNT, Reading.UTF8_BYTES)
_TEXT = (Reading.VALUE, Primitive.STRING)


@frozen
class Side:
    model: Model
    scope: Scope
    test: Predicate
    given: tuple[Predicate, ...] = ()
    """What holds of every value anyway."""
    types: Mapping[str, TypeDeclaration] = field(factory=dict)
    """In place of the model's own."""


def compare_predicates(old: Side, new: Side) -> Proof | Unproved:
    if not (is_modelled(old.test) and is_modelled(new.test)):
        return Unproved("a predicate is in a form that is not modelled")
    gained, lost = _beyond(new, old), _beyond(old, new)
    if isinstance(gained, Unproved):
        return gained
    return lost if isinstance(lost, Unproved) else Proof(gained, lost)


def with_types_of(model: Model, other: Model, first: Mapping[str, TypeDeclaration] | None = None) -> Model:
    """The model, which also knows the types that only the other has."""
    return evolve(model, types=ChainMap(first or {}, model.types, other.types))  # type: ignore[arg-type]


def reads_alike(model: Model, scope: Scope, test: Predicate, own_model: Model, own_scope: Scope) -> bool:
    """Whether a predicate that was written for one scope means the same in another."""
    return all(
        _sort(model, scope, fact.path) == _sort(own_model, own_scope, fact.path) for fact in facts_read(test)
    )


def example(tests: Iterable[Predicate], values: Mapping[str, Value]) -> Example:
    """Only what the predicates read. Of a long text or list whose length they read, only that."""
    shown: dict[str, Value] = {}
    for fact in (fact for test in tests for fact in facts_read(test)):
        is_measure = fact.reads in _SIZES
        path = fact.path[:-1] if is_measure else fact.path
        value = value_at(values, path)
        if is_measure and value is not None and len(value) > _LONGEST_SHOWN:
            shown[str(fact)] = len(value.encode() if fact.reads is Reading.UTF8_BYTES else value)
        else:
            shown[".".join(path)] = value
    return dict(sorted(shown.items()))


def _beyond(side: Side, other: Side) -> Example | Unproved | None:
    """A value that `side` admits and `other` does not."""
    for first, second in ((side, other), (other, side)):
        model, scope = (
            with_types_of(first.model, second.model, first.types),
            _merged(first.scope, second.scope),
        )
        if all(reads_alike(model, scope, each.test, each.model, each.scope) for each in (side, other)):
            holds = [side.test, *filter(is_modelled, first.given)]
            read = {fact.path[0] for test in (*holds, other.test) for fact in facts_read(test)}
            answer = find(
                model, {name: each for name, each in scope.items() if name in read}, holds, fails=[other.test]
            )
            if isinstance(answer, Possible) and first is not side and _is_foreign(side, answer.values):
                break
            if isinstance(answer, Possible):
                return example([side.test, other.test], answer.values)
            return None if isinstance(answer, Impossible) else Unproved(answer.why)
    return Unproved("what the two predicates read has changed its type too")


def _is_foreign(side: Side, values: Mapping[str, Value]) -> bool:
    """Found among the other side's values, it may be none of this side's."""
    model = with_types_of(side.model, side.model, side.types)
    return any(misfit(model, side.scope[name], value) for name, value in values.items() if name in side.scope)


def _merged(first: Scope, second: Scope) -> Scope:
    merged = {**second, **first}
    for name, root in first.items():
        if isinstance(root, Struct) and isinstance(other := second.get(name), Struct):
            own = {each.name for each in root.fields}
            merged[name] = Struct((*root.fields, *(each for each in other.fields if each.name not in own)))
    return merged


def _sort(model: Model, scope: Scope, path: tuple[str, ...]) -> object:
    found = scopes.find(model, scope, path)
    if isinstance(found, int):
        # Text of any kind has a length, though only a `String`'s may be written.
        is_size = path[-1] in _SIZES and len(path) > 1 and _sort(model, scope, path[:-1]) == _TEXT
        return (Reading(path[-1]), Primitive.DECIMAL) if is_size else None
    shape = unwrap(model, found.type).shape
    if shape is Primitive.UUID:
        return _TEXT
    if isinstance(shape, Primitive):
        return found.reads, Primitive.DECIMAL if shape in NUMBERS else shape
    return (
        Enumeration if isinstance(shape, Enumeration) else shape if not isinstance(shape, Struct) else Struct
    )
