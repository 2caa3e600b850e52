"""The one traversal of an expression, over a small algebra of values.

`Evaluator` is the concrete reading. The symbolic one, in `ess.logic`, overrides the algebra and not the walk.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import TypeAlias, assert_never

from ess.model.data import OPEN, Value, fingerprint, is_determined
from ess.model.predicates import Op
from ess.model.refs import Kind, Ref
from ess.semantics.expressions import (
    ROWS,
    Apply,
    Choice,
    Constant,
    Expr,
    First,
    Fits,
    Let,
    Lookup,
    Noting,
    Operation,
    Part,
    Path,
    Record,
    Some,
    Stored,
    Variable,
)
from ess.semantics.operations import MEANINGS, value_at

Names: TypeAlias = Mapping[str, Value]
"""What each variable stands for."""

Row: TypeAlias = Mapping[str, Value]
"""A stored instance: a value, `None` or `OPEN` for each of its entity's readable fields."""

Rows: TypeAlias = Mapping[str, Mapping[str, Row]]
"""By entity, then by `row_key`, oldest first. An entity without rows may be left out."""

NO_ROWS: Mapping[str, Row] = {}
_DECISIVE: Mapping[Operation | Op, object] = {Operation.ALL: False, Operation.ANY: True}
_NONE_DECIDES = object()


def row_key(identity: Value) -> str:
    return identity if isinstance(identity, str) else fingerprint(identity)


class Evaluator:
    """With `touched`, each member of the specification is added to it as it is read."""

    def __init__(self, touched: set[Ref] | None = None) -> None:
        self.touched = touched

    def touch(self, kind: Kind, name: str, member: str = "") -> None:
        if self.touched is not None:
            self.touched.add(Ref(kind, name, member))

    def value(self, expr: Expr, names: Names) -> Value:
        # Nearly all nodes are of these kinds, and `match` takes several times as long to tell them apart.
        if type(expr) is Apply:
            # The arguments after one that decides an `all` or an `any` are not read.
            decisive, values = _DECISIVE.get(expr.operation, _NONE_DECIDES), []
            for each in expr.of:
                if (value := self.value(each, names)) is decisive:
                    return self.apply(expr.operation, [value])
                values.append(value)
            return self.apply(expr.operation, values)
        if type(expr) is Constant:
            return expr.value
        if type(expr) is Variable or type(expr) is Part:
            if self.touched is not None and expr.reads is not None:
                self.touched.add(expr.reads)
            whole = names.get(expr.name) if type(expr) is Variable else self.value(expr.of, names)
            if len(path := expr.path) == 1 and type(whole) is dict:
                return whole.get(path[0])
            return self.part(whole, path) if path else whole
        if type(expr) is Lookup:
            if self.touched is not None:
                self.touched.add(Ref(Kind.ENTITY, expr.entity))
            return self.lookup(names.get(ROWS, {}), expr, self.value(expr.identity, names))
        if type(expr) is Noting:
            if self.touched is not None:
                self.touched.add(expr.member)
            return self.value(expr.of, names)
        return self._rarer_value(expr, names)

    def _rarer_value(self, expr: Choice | Record | Fits | Some | First | Stored | Let, names: Names) -> Value:
        match expr:
            case Choice():
                then, otherwise = expr.then, expr.otherwise
                return self.choice(
                    self.value(expr.test, names),
                    lambda: self.value(then, names),
                    lambda: self.value(otherwise, names),
                )
            case Record():
                return {name: self.value(member, names) for name, member in expr.members}
            case Fits():
                return self.fits(expr, self.value(expr.of, names))
            case Some() | First():
                return self.search(expr, self.value(expr.over, names), names)
            case Stored():
                self.touch(Kind.ENTITY, expr.entity)
                return self.stored(names.get(ROWS, {}), expr.entity)
            case Let():
                return self.value(expr.within, {**names, expr.name: self.value(expr.value, names)})
            case _:
                assert_never(expr)

    def apply(self, operation: Operation | Op, values: list[Value]) -> Value:
        return MEANINGS[operation](*values)

    def part(self, value: Value, path: Path) -> Value:
        return value_at(value, path)

    def choice(self, test: Value, then: Callable[[], Value], otherwise: Callable[[], Value]) -> Value:
        return then() if test is True else otherwise() if test is False else OPEN

    def search(self, expr: Some | First, over: Value, names: Names) -> Value:
        if not isinstance(over, list | dict):
            return OPEN if over is OPEN and isinstance(expr, First) else None
        items = list(over.values()) if isinstance(over, dict) else over
        truths = [self.value(expr.test, {**names, expr.binder: item}) for item in items]
        if isinstance(expr, Some):
            return self.apply(Operation.AT_LEAST, [expr.at_least, *truths])
        return self.first(zip(truths, items, strict=True))

    def first(self, candidates: Iterable[tuple[Value, Value]]) -> Value:
        found = None
        for truth, item in reversed(list(candidates)):
            found = self.either(truth, item, found)
        return found

    def either(self, test: Value, then: Value, otherwise: Value) -> Value:
        return self.choice(test, lambda: then, lambda: otherwise)

    def stored(self, rows: Rows, entity: str) -> Value:
        return list(rows.get(entity, NO_ROWS).values())

    def lookup(self, rows: Rows, expr: Lookup, identity: Value) -> Value:
        if identity is None or not (stored := rows.get(expr.entity)):
            return None
        if type(identity) is str:
            return stored.get(identity)
        return stored.get(row_key(identity)) if is_determined(identity) else OPEN

    def fits(self, expr: Fits, value: Value) -> Value:
        return expr.admits(value)


EVALUATOR = Evaluator()
