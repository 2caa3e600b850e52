"""Finding values that satisfy predicates: the start, then its neighbours, and only then the solver."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence

from ess.errors import EssError, LimitError
from ess.logic.neighbours import contradicts_itself, nearby
from ess.logic.questions import Answer, Impossible, Possible, Question, Undecided
from ess.logic.rewriting import is_modelled, rebase
from ess.model.data import OPEN, Value
from ess.model.plain import plain_value
from ess.model.predicates import Defined, Fact, Predicate
from ess.model.scopes import Scope, Unwrapped, unwrap
from ess.model.system import Model
from ess.model.types import ListOf, MapOf, Primitive, Struct, TaggedUnion, TypeRef
from ess.semantics import Expr, Path, misfit
from ess.semantics.predicates import lowered

_MAX_NESTED_SEEDS = 8


class NoValueError(EssError):
    """No value of a type meets its invariants, or none was found."""


def find(
    model: Model,
    scope: Scope,
    holds: Sequence[Expr | Predicate],
    *,
    fails: Sequence[Expr | Predicate] = (),
    start: Mapping[str, Value] | None = None,
    fixed: Collection[Path | str] = (),
) -> Answer:
    """Values for `scope` of which all that `holds` is true, and nothing that `fails` is.

    They stay as close to `start` as they can; an entry that it lacks starts at its `valid_value`.
    The `fixed` paths, tuples or dotted text, keep their start value.
    """
    kept = frozenset(tuple(path.split(".")) if isinstance(path, str) else tuple(path) for path in fixed)
    try:
        return _Search(model).find(scope, _lowered(holds), _lowered(fails), start or {}, kept)
    except LimitError as error:
        return Undecided(str(error))


def _lowered(tests: Sequence[Expr | Predicate]) -> list[Expr]:
    return [test if isinstance(test, Expr) else lowered(test) for test in tests]


def valid_value(model: Model, type_ref: TypeRef | Struct, path: str) -> Value:
    """The plain value, mended to meet its invariants. Raises `NoValueError` when none is found."""
    value = plain_value(model, type_ref, path)
    if isinstance(type_ref, Primitive) or misfit(model, type_ref, value) is None:
        return value
    value = _Search(model).mended(type_ref, value, (path,), frozenset())
    if problem := misfit(model, type_ref, value, path):
        raise NoValueError(f"no value was found that meets the invariants: {problem}")
    return value


class _Search:
    def __init__(self, model: Model) -> None:
        self.model = model
        self._seeding: list[TypeRef | Struct] = []
        self._seeds: dict[tuple[TypeRef | Struct, Path], Value] = {}

    def find(
        self,
        scope: Scope,
        holds: Sequence[Expr],
        fails: Sequence[Expr],
        start: Mapping[str, Value],
        fixed: frozenset[Path],
    ) -> Answer:
        values: dict[str, Value] = {}
        flawed: set[str] = set()
        for name, type_ref in scope.items():
            values[name] = start[name] if name in start else plain_value(self.model, type_ref, name)
            if misfit(self.model, type_ref, values[name]):
                kept = fixed if name in start else frozenset()
                values[name] = self.mended(type_ref, values[name], (name,), kept)
                flawed |= {name} if misfit(self.model, type_ref, values[name]) else set()
        return self._answer(
            Question(self.model, scope, holds, fails, values, fixed, frozenset(flawed), self.seed)
        )

    def _answer(self, question: Question) -> Answer:
        if contradicts_itself(question):
            return Impossible()
        if (values := nearby(question)) is not None:
            return Possible(values)
        from ess.logic.encoding import ask_solver

        return ask_solver(question)

    def seed(self, type_ref: TypeRef | Struct, path: Path) -> Value:
        if self._seeding:
            return self._seeded(type_ref, path)
        if (type_ref, path) not in self._seeds:
            self._seeds[type_ref, path] = self._seeded(type_ref, path)
        return self._seeds[type_ref, path]

    def _seeded(self, type_ref: TypeRef | Struct, path: Path) -> Value:
        value = plain_value(self.model, type_ref, _label(path))
        if type_ref in self._seeding or len(self._seeding) > _MAX_NESTED_SEEDS:
            return value
        self._seeding.append(type_ref)
        try:
            mended = self.mended(type_ref, value, path, frozenset())
        finally:
            self._seeding.pop()
        return value if mended is None else mended

    def mended(self, type_ref: TypeRef | Struct, value: Value, path: Path, fixed: frozenset[Path]) -> Value:
        """The value made to fit, from its parts up; or as far as that went."""
        if path in fixed or misfit(self.model, type_ref, value) is None:
            return value
        place = unwrap(self.model, type_ref)
        for candidate in self._candidates(type_ref, place, value, path, fixed):
            if misfit(self.model, type_ref, candidate) is None:
                return candidate
            if isinstance(
                answer := self._meeting_invariants(type_ref, place, candidate, path, fixed), Possible
            ):
                return answer.values[_label(path)]
        return None if place.optional and not _below(path, fixed) else value

    def _candidates(
        self, type_ref: TypeRef | Struct, place: Unwrapped, value: Value, path: Path, fixed: frozenset[Path]
    ) -> Iterator[Value]:
        """Values whose parts fit."""

        def part(of: TypeRef, held: Value, key: object) -> Value:
            return self.mended(of, held, (*path, str(key)), fixed)

        shape = place.shape
        if value is None:
            value = plain_value(self.model, type_ref, _label(path))
        if isinstance(shape, Struct) and isinstance(value, Mapping):
            yield {field.name: part(field.type, value.get(field.name), field.name) for field in shape.fields}
        elif isinstance(shape, ListOf) and isinstance(value, list):
            yield [part(shape.of, item, index) for index, item in enumerate(value)]
        elif isinstance(shape, MapOf) and isinstance(value, Mapping):
            yield {key: part(shape.of, item, key) for key, item in value.items()}
        elif isinstance(shape, TaggedUnion):
            for name, content in shape.variants.items():
                held = {} if content is None else {shape.content_key: self.seed(content, path)}
                yield {shape.tag: name, **held}
        else:
            yield value
            if (plain := plain_value(self.model, type_ref, _label(path))) != value and plain is not OPEN:
                yield plain

    def _meeting_invariants(
        self, type_ref: TypeRef | Struct, place: Unwrapped, value: Value, path: Path, fixed: frozenset[Path]
    ) -> Answer:
        root = _label(path)
        holds = _lowered([Defined(Fact((root,))), *filter(is_modelled, own_invariants(place, root))])
        kept = frozenset((root, *rest) for rest in _below(path, fixed))
        scope, start = {root: type_ref}, {root: value}
        return self._answer(Question(self.model, scope, holds, (), start, kept, frozenset({root}), self.seed))


def own_invariants(place: Unwrapped, root: str) -> Iterator[Predicate]:
    """Those of a value's newtypes and of its struct, as they read with the value at `root`."""
    for newtype in place.newtypes:
        yield from (rebase(each.predicate, lambda path: (root, *path[1:])) for each in newtype.invariants)
    if isinstance(place.shape, Struct):
        yield from (rebase(each.predicate, lambda path: (root, *path)) for each in place.shape.invariants)


def _below(path: Path, fixed: frozenset[Path]) -> list[Path]:
    return [kept[len(path) :] for kept in fixed if kept[: len(path)] == path]


def _label(path: Path) -> str:
    return ".".join(path).removeprefix(".")
