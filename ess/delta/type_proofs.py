"""Two types, compared by the values that each admits. Every witness is checked against both."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from decimal import Decimal

from attrs import evolve, frozen

from ess.delta.findings import Example, Proof, Unproved
from ess.delta.predicate_proofs import example, reads_alike
from ess.errors import LimitError
from ess.logic import Impossible, NoValueError, Path, Possible, find, is_modelled, own_invariants, valid_value
from ess.model.data import Carried, Literal, Unmodelled, Value
from ess.model.predicates import Compare, Defined, Fact, OneOf, Op, Predicate, all_of
from ess.model.scopes import Shape, Unwrapped, fields_scope, is_required, unwrap
from ess.model.system import Model
from ess.model.types import (
    Enumeration,
    ListOf,
    MapOf,
    Named,
    Newtype,
    OptionalOf,
    Primitive,
    Struct,
    TaggedUnion,
    TypeBody,
    TypeRef,
    names_in,
)
from ess.semantics import value_at
from ess.semantics.values import misfit

_DEEPEST = 40
_VALUE = "value"
_TEXTS = (Primitive.TIMESTAMP, Primitive.DURATION, Primitive.UUID, Primitive.BYTES)
_WITHIN = {
    *((each, Primitive.STRING) for each in _TEXTS),
    (Primitive.INTEGER, Primitive.DECIMAL),
    (Primitive.BINARY64, Primitive.DECIMAL),
}
_ODD_VALUES = (Decimal("0.5"), Decimal("1.5"), "?", 1, True)
_ODD_LETTERS = "~#é"


class _Undecided(Exception):
    pass


@frozen
class _Stray:
    """A whole value, and the parts of it that matter, by their path inside it."""

    value: Value
    shown: Mapping[Path, Value]


def compare_types(
    before: Model, old: TypeRef, after: Model, new: TypeRef, name: str, *, by_name: bool = True
) -> Proof | Unproved:
    """A declared type that both name counts as the same, since a change to it is reported apart.

    Without `by_name`, that does not go for `old` and `new` themselves.
    """
    if not (by_name and is_same_name(old, new)) and any(
        was.carried != now.carried for was, now in counterparts(before, old, after, new)
    ):
        return Unproved("the two types differ in a key that is not modelled")
    try:
        gained = _Inclusion(after, before).stray(new, old, by_name=by_name)
        lost = _Inclusion(before, after).stray(old, new, by_name=by_name)
    except (_Undecided, LimitError, NoValueError) as problem:
        return Unproved(str(problem))
    return Proof(_example(gained, name), _example(lost, name))


def stray_value(
    model: Model, own: TypeRef, other: Model, others: TypeRef, differing: Collection[str]
) -> tuple[Value] | Unproved | None:
    """A value of `own` that `others` does not admit. Types of one name are the same, but for `differing`."""
    try:
        found = _Inclusion(model, other, differing).stray(own, others)
    except (_Undecided, LimitError, NoValueError) as problem:
        return Unproved(str(problem))
    return None if found is None else (found.value,)


def only_adds_members(before: Model, old: TypeRef, after: Model, new: TypeRef) -> bool:
    """Whether each value of `new` is one of `old`, but for members that `old` does not know."""
    shapes = [(was.shape, now.shape) for was, now in counterparts(before, old, after, new)]
    structs = {id(was) for was, now in shapes if isinstance(was, Struct) and isinstance(now, Struct)}
    opened = {
        name: evolve(each, body=evolve(each.body, open=True))
        for name in before.types_reached([old])
        if isinstance((each := before.types[name]).body, Struct) and id(each.body) in structs
    }
    lenient = evolve(before, types={**before.types, **opened})
    return bool(opened) and stray_value(after, new, lenient, old, ()) is None


def _example(stray: _Stray | None, name: str) -> Example | None:
    return None if stray is None else {".".join((name, *path)): value for path, value in stray.shown.items()}


class _Inclusion:
    """Looks for a value of a type of one model that a type of the other does not admit."""

    def __init__(self, model: Model, other: Model, differing: Collection[str] = ()) -> None:
        self.model, self.other, self.differing = model, other, differing
        self._assumed: set[tuple[TypeRef, TypeRef]] = set()

    def stray(self, own: TypeRef, others: TypeRef, depth: int = 0, *, by_name: bool = True) -> _Stray | None:
        by_name = by_name and not any(name in self.differing for name in names_in(own))
        if (by_name and own == others) or (own, others) in self._assumed:
            return None
        if depth > _DEEPEST:
            raise _Undecided(f"the types nest deeper than {_DEEPEST}")
        here, there = unwrap(self.model, own), unwrap(self.other, others)
        if isinstance(here.shape, Unmodelled) or isinstance(there.shape, Unmodelled):
            raise _Undecided("a type is in a form that is not modelled")
        if here.optional and misfit(self.other, others, None):
            return _Stray(None, {(): None})
        if by_name and is_same_name(own, others):
            return None
        if isinstance(here.shape, Enumeration):
            admitted = (each for each in here.shape.names if not misfit(self.model, own, each))
            return next(
                (_Stray(each, {(): each}) for each in admitted if misfit(self.other, others, each)), None
            )
        self._assumed.add((own, others))
        is_doubtful = False
        for found in self._suspects(own, here, there, depth):
            if found and not misfit(self.model, own, found.value) and misfit(self.other, others, found.value):
                return found
            is_doubtful = True
        if is_doubtful:
            raise _Undecided("no value was found that tells the two types apart, nor a proof that none does")
        return None

    def _suspects(
        self, own: TypeRef, here: Unwrapped, there: Unwrapped, depth: int
    ) -> Iterator[_Stray | None]:
        """Values that may be strays. Having none is the proof; `None` is one that was not found."""
        plain = valid_value(self.model, own, _VALUE)
        if not _is_within(here.shape, there.shape):
            yield from (_Stray(each, {(): each}) for each in (plain, *_ODD_VALUES))
            return
        for stray in self._in_parts(plain, here.shape, there.shape, depth + 1):
            yield stray
            yield self._mended(own, stray)
        for test in _demands(here, there):
            yield from self._failing(own, there, test)
        yield from self._outside_alphabet(own, here, there)

    def _in_parts(self, plain: Value, here: Shape, there: Shape, depth: int) -> Iterator[_Stray]:
        match here, there:
            case ListOf(), ListOf() if part := self.stray(here.of, there.of, depth):
                yield _inside([part.value], "0", part)
            case MapOf(), MapOf():
                if here.key != there.key and (here.key, there.key) not in _WITHIN:
                    raise _Undecided("the keys of the two maps are of different types")
                if part := self.stray(here.of, there.of, depth):
                    key = str(valid_value(self.model, here.key, "key"))
                    yield _inside({key: part.value}, key, part)
            case Struct(), Struct():
                yield from self._in_members(plain, here, there, depth)
            case TaggedUnion(), TaggedUnion():
                yield from self._in_variants(here, there, depth)

    def _in_members(self, plain: Value, here: Struct, there: Struct, depth: int) -> Iterator[_Stray]:
        own, others = fields_scope(here.fields), fields_scope(there.fields)
        for name in sorted(others.keys() - own.keys()):
            if is_required(self.other, others[name]):
                yield _Stray(plain, {(name,): None})
        for name, member in own.items():
            if name not in others:
                yield from () if there.open else [_Stray(plain, {(name,): value_at(plain, [name])})]
            elif part := self.stray(member, others[name], depth):
                yield _inside({**plain, name: part.value}, name, part)

    def _in_variants(self, here: TaggedUnion, there: TaggedUnion, depth: int) -> Iterator[_Stray]:
        for name, content in here.variants.items():
            theirs = there.variants.get(name)
            if here.tag != there.tag or name not in there.variants or (content is None) != (theirs is None):
                held = {} if content is None else {here.content_key: valid_value(self.model, content, _VALUE)}
                yield _Stray({here.tag: name, **held}, {(): {here.tag: name, **held}})
            elif content and theirs and (part := self.stray(content, theirs, depth)):
                yield _inside({here.tag: name, here.content_key: part.value}, here.content_key, part)

    def _mended(self, own: TypeRef, stray: _Stray) -> _Stray | None:
        """With its other parts changed to meet the invariants of the whole."""
        kept = [(_VALUE, *path) for path in stray.shown]
        answer = find(self.model, {_VALUE: own}, [], start={_VALUE: stray.value}, fixed=kept)
        return evolve(stray, value=answer.values[_VALUE]) if isinstance(answer, Possible) else None

    def _failing(self, own: TypeRef, there: Unwrapped, test: Predicate) -> Iterator[_Stray]:
        scope = {_VALUE: own}
        theirs = {
            _VALUE: there.shape if isinstance(there.shape, Primitive | Struct | ListOf | MapOf) else own
        }
        their_model = self.other if theirs[_VALUE] is there.shape else self.model
        if not is_modelled(test) or not reads_alike(self.model, scope, test, their_model, theirs):
            raise _Undecided("an invariant of one type cannot be read on the values of the other")
        yield from self._asked(own, [], [test])

    def _outside_alphabet(self, own: TypeRef, here: Unwrapped, there: Unwrapped) -> Iterator[_Stray | None]:
        allowed, used = _alphabet(there), _alphabet(here)
        if allowed is None:
            return
        for letter in (
            sorted(set(_ODD_LETTERS if used is None else used) - allowed)
            if here.shape is Primitive.STRING
            else ()
        ):
            yield from self._asked(own, [Compare(Fact((_VALUE,)), Op.CONTAINS, Literal(letter))], [])
        if used is None:
            plain = valid_value(self.model, own, _VALUE)
            yield _Stray(plain, {(): plain})

    def _asked(self, own: TypeRef, holds: list[Predicate], fails: list[Predicate]) -> Iterator[_Stray]:
        answer = find(self.model, {_VALUE: own}, [Defined(Fact((_VALUE,))), *holds], fails=fails)
        if isinstance(answer, Possible):
            shown = example([*holds, *fails], answer.values)
            yield _Stray(
                answer.values[_VALUE],
                {tuple(path.split(".")[1:]): value for path, value in shown.items()}
                or {(): answer.values[_VALUE]},
            )
        elif not isinstance(answer, Impossible):
            raise _Undecided(answer.why)


def _is_within(here: Shape, there: Shape) -> bool:
    """Whether the two are alike enough for their parts and constraints to decide."""
    if there is Primitive.JSON:
        return True
    if isinstance(here, Primitive):
        return (
            here is there or (here, there) in _WITHIN
            if isinstance(there, Primitive)
            else here is Primitive.STRING and isinstance(there, Enumeration)
        )
    return type(here) is type(there)


def _demands(here: Unwrapped, there: Unwrapped) -> Iterator[Predicate]:
    """What the other type asks of a value beyond its shape, and the own type does not."""
    value, granted = Fact((_VALUE,)), list(own_invariants(here, _VALUE))
    if demanded := [each for each in own_invariants(there, _VALUE) if each not in granted]:
        yield all_of(demanded)
    if isinstance(there.shape, Enumeration):
        yield OneOf(value, tuple(map(Literal, there.shape.names)))
    yield from (
        Compare(value, Op.STARTS_WITH, Literal(each.prefix)) for each in there.newtypes if each.prefix
    )


def _alphabet(place: Unwrapped) -> set[str] | None:
    alphabets = [set(each.alphabet) for each in place.newtypes if each.alphabet is not None]
    return set.intersection(*alphabets) if alphabets else None


def _inside(whole: Value, step: str, part: _Stray) -> _Stray:
    return _Stray(whole, {(step, *path): value for path, value in part.shown.items()})


@frozen
class Bare:
    """What is under a type's names and `Optional`, and the keys that those declarations only carry."""

    shape: TypeRef | TypeBody
    carried: tuple[Carried, ...]


def counterparts(before: Model, old: TypeRef, after: Model, new: TypeRef) -> Iterator[tuple[Bare, Bare]]:
    """Below the top, a type that both sides name is left out, since a change to it is reported apart."""
    pending, seen = [(old, new)], {(old, new)}
    while pending:
        was, now = pending.pop()
        one, other = _bare(before, was), _bare(after, now)
        yield one, other
        parts = [pair for pair in _parts(one.shape, other.shape) if pair not in seen]
        seen.update(parts)
        pending += [pair for pair in parts if not is_same_name(*pair)]


def is_same_name(one: TypeRef, other: TypeRef) -> bool:
    """Whether both are one declared type, or an `Optional` of it."""
    while isinstance(one, OptionalOf):
        one = one.of
    while isinstance(other, OptionalOf):
        other = other.of
    return isinstance(one, Named) and one == other


def _bare(model: Model, type_ref: TypeRef) -> Bare:
    shape: TypeRef | TypeBody = type_ref
    carried: list[Carried] = []
    passed: set[Named] = set()
    while isinstance(shape, OptionalOf | Newtype) or (isinstance(shape, Named) and shape not in passed):
        if isinstance(shape, Named):
            passed.add(shape)
            carried += model.types[shape.name].carried
            shape = model.types[shape.name].body
        else:
            shape = shape.of
    return Bare(shape, tuple(carried))


def _parts(one: object, other: object) -> Iterator[tuple[TypeRef, TypeRef]]:
    match one, other:
        case ListOf(), ListOf():
            yield one.of, other.of
        case MapOf(), MapOf():
            yield from ((one.key, other.key), (one.of, other.of))
        case Struct(), Struct():
            theirs = fields_scope(other.fields)
            yield from ((each.type, theirs[each.name]) for each in one.fields if each.name in theirs)
        case TaggedUnion(), TaggedUnion():
            contents = ((content, other.variants.get(name)) for name, content in one.variants.items())
            yield from ((was, now) for was, now in contents if was and now)
