"""The one expression type. Guards, value sources, filters and computed fields are all lowered to it.

Logic has three values: `True`, `False`, and `None` for unknown. Only true satisfies.
A node is shared and hashed, so nothing may change one. They are not frozen only since that is slower.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from enum import Enum, auto
from typing import Any, TypeAlias, assert_never, cast, final

from attrs import define, evolve, field, fields, frozen

from ess.model.data import OPEN, Value, fingerprint
from ess.model.predicates import Op
from ess.model.refs import Ref
from ess.model.system import Model
from ess.model.types import Struct, TypeRef, parts_of

Path: TypeAlias = tuple[str, ...]

ROWS = "stored rows"
"""The variable that `Stored` and `Lookup` read. The space keeps it apart from every declared name."""


class Operation(Enum):
    """Beside the comparisons, which are `Op`. `operations.py` says what each does to values."""

    # An enum's own is written in Python, and each step of an evaluation looks one up.
    __hash__ = object.__hash__

    ALL = auto()
    ANY = auto()
    NOT = auto()
    HOLDS = auto()
    """True of true, and false of false and of unknown."""
    AT_LEAST = auto()
    """Of a number, then truths: at least so many of them are true."""
    DEFINED = auto()
    TRUTHY = auto()
    COUNT = auto()
    UTF8_BYTES = auto()
    INSTANT = auto()
    """A timestamp's seconds since the epoch."""
    TIMESTAMP = auto()
    SECONDS = auto()
    """A duration's seconds."""
    DURATION = auto()
    ADD = auto()
    SUBTRACT = auto()
    MULTIPLY = auto()
    DIVIDE = auto()
    MODULO = auto()
    ROUND = auto()
    BOUNDED = auto()
    """A whole number, left open past 128 bits."""
    FOLDED = auto()
    TRIMMED = auto()
    SHA256 = auto()
    BASE64URL = auto()
    ASCII = auto()
    LIST = auto()
    APPEND = auto()
    INDEXED = auto()
    """A list's items, each as `{index, item}`."""
    DISTINCT = auto()
    """Of a list, the path of each item's key, and whether keys are instants."""
    POSITION = auto()
    """Of a value in a list."""
    UNMODELLED = auto()
    """What a carried key says: nothing can be known of it."""


def _identity_of(value: Value) -> object:
    """Python would take `True` for `1`."""
    if isinstance(value, dict | list | tuple):
        return list, fingerprint(value)
    return (bool, value) if isinstance(value, bool) else value


@final
@define(unsafe_hash=True, cache_hash=True)
class Constant:
    value: Value = field(eq=_identity_of)


@final
@define(unsafe_hash=True, cache_hash=True)
class Variable:
    """The part at `path` of a named value. It is absent past anything absent."""

    name: str
    path: Path = ()
    reads: Ref | None = field(default=None, eq=False)


@final
@define(unsafe_hash=True, cache_hash=True)
class Part:
    of: Expr
    path: Path
    reads: Ref | None = field(default=None, eq=False)


@final
@define(unsafe_hash=True, cache_hash=True)
class Apply:
    operation: Operation | Op
    of: tuple[Expr, ...]


@define(unsafe_hash=True, cache_hash=True)
class Choice:
    """Open when the test is unknown."""

    test: Expr
    then: Expr
    otherwise: Expr


@define(unsafe_hash=True, cache_hash=True)
class Record:
    members: tuple[tuple[str, Expr], ...]


@define(unsafe_hash=True, cache_hash=True)
class Let:
    name: str
    value: Expr
    within: Expr


@define(unsafe_hash=True, cache_hash=True)
class Some:
    """At least so many of a list's items, or of a map's values, pass the test."""

    over: Expr
    binder: str
    test: Expr
    at_least: int = 1


@define(unsafe_hash=True, cache_hash=True)
class First:
    """The first item that passes the test. Absent if none does, and open if an earlier one may."""

    over: Expr
    binder: str
    test: Expr


@define(unsafe_hash=True, cache_hash=True)
class Stored:
    """An entity's rows, as a list."""

    entity: str


@final
@define(unsafe_hash=True, cache_hash=True)
class Lookup:
    """The row whose field `key` is `identity`. Absent if there is none."""

    entity: str
    key: str
    identity: Expr


@frozen(eq=False)
class Fits:
    """The value is one of a type's, as `model` declares it. Revisions that agree on the type give equals."""

    of: Expr
    type: TypeRef | Struct
    model: Model = field(repr=False)
    admits: Callable[[Value], bool] = field(repr=False)

    def __hash__(self) -> int:
        return hash((self.of, self.type))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Fits) or (self.of, self.type) != (other.of, other.type):
            return False
        return is_declared_alike(self.type, self.model, other.model)


def is_declared_alike(type_ref: TypeRef | Struct, one: Model, other: Model) -> bool:
    held = parts_of(type_ref) if isinstance(type_ref, Struct) else [type_ref]
    return one is other or all(
        name in other.types and other.types[name].body == one.types[name].body
        for name in one.types_reached(held)
    )


@final
@define(unsafe_hash=True, cache_hash=True)
class Noting:
    """Evaluating `of` touches `member`."""

    member: Ref = field(eq=False)
    of: Expr


Expr: TypeAlias = (
    Constant
    | Variable
    | Part
    | Apply
    | Choice
    | Record
    | Let
    | Some
    | First
    | Stored
    | Lookup
    | Fits
    | Noting
)

TRUE, FALSE, ABSENT, LEFT_OPEN = Constant(True), Constant(False), Constant(None), Constant(OPEN)


def apply(operation: Operation | Op, *of: Expr) -> Apply:
    return Apply(operation, of)


def all_of(parts: Iterable[Expr]) -> Expr:
    return _joined(Operation.ALL, parts, TRUE)


def any_of(parts: Iterable[Expr]) -> Expr:
    return _joined(Operation.ANY, parts, FALSE)


def _joined(operation: Operation, parts: Iterable[Expr], neutral: Constant) -> Expr:
    kept = tuple([part for part in parts if part is not neutral])
    return Apply(operation, kept) if len(kept) > 1 else kept[0] if kept else neutral


def negate(test: Expr) -> Expr:
    if test is TRUE or test is FALSE:
        return FALSE if test is TRUE else TRUE
    if isinstance(test, Apply) and test.operation is Operation.NOT:
        return test.of[0]
    return Apply(Operation.NOT, (test,))


def holds(test: Expr) -> Expr:
    return apply(Operation.HOLDS, test)


def defined(of: Expr) -> Expr:
    return Apply(Operation.DEFINED, (of,))


def among(of: Expr, values: Iterable[Value]) -> Expr:
    return any_of([Apply(Op.EQ, (of, Constant(value))) for value in values])


def same(one: Expr, other: Expr) -> Expr:
    """Equal, or both absent."""
    return Choice(defined(one), all_of([defined(other), apply(Op.EQ, one, other)]), negate(defined(other)))


def first_present(one: Expr, otherwise: Expr) -> Expr:
    return Choice(defined(one), one, otherwise)


def part(of: Expr, path: Path, reads: Ref | None = None) -> Expr:
    if isinstance(of, Variable):
        return Variable(of.name, (*of.path, *path), reads or of.reads)
    return Part(of, path, reads) if path else of


def children(expr: Expr) -> tuple[Expr, ...]:
    match expr:
        case Constant() | Variable() | Stored():
            return ()
        case Apply():
            return expr.of
        case Part() | Fits() | Noting():
            return (expr.of,)
        case Choice():
            return expr.test, expr.then, expr.otherwise
        case Record():
            return tuple(member for _, member in expr.members)
        case Let():
            return expr.value, expr.within
        case Some() | First():
            return expr.over, expr.test
        case Lookup():
            return (expr.identity,)
        case _:
            assert_never(expr)


def walk(*roots: Expr) -> Iterator[Expr]:
    """Every node, outermost and leftmost first. One that is shared comes once."""
    pending, seen = list(reversed(roots)), set()
    while pending:
        expr = pending.pop()
        if id(expr) not in seen:
            seen.add(id(expr))
            yield expr
            pending += reversed(children(expr))


def rewritten(root: Expr, change: Callable[[Expr], Expr]) -> Expr:
    """With `change` made to every node, innermost first."""
    done: dict[int, Expr] = {}

    def of(part: Any) -> Any:
        if type(part) is tuple:
            return tuple(map(of, part))
        if not isinstance(part, Expr):
            return part
        if id(part) not in done:
            parts = {each.name: of(getattr(part, each.name)) for each in fields(type(part))}
            done[id(part)] = change(evolve(part, **parts) if children(part) else part)
        return done[id(part)]

    return cast(Expr, of(root))


def members_read(*roots: Expr) -> set[Ref]:
    """All that evaluating them could touch."""
    found = set()
    for expr in walk(*roots):
        if isinstance(expr, Noting):
            found.add(expr.member)
        elif isinstance(expr, Variable | Part) and expr.reads is not None:
            found.add(expr.reads)
    return found


def entities_read(*roots: Expr) -> list[str]:
    return list(dict.fromkeys(expr.entity for expr in walk(*roots) if isinstance(expr, Stored | Lookup)))


def variables_read(*roots: Expr) -> list[Variable]:
    """Binders are among them."""
    return [expr for expr in walk(*roots) if isinstance(expr, Variable)]


def is_modelled(*roots: Expr) -> bool:
    return not any(
        isinstance(expr, Apply) and expr.operation is Operation.UNMODELLED for expr in walk(*roots)
    )
