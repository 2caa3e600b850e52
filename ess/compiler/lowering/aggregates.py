"""The fields that a view computes over a group of rows."""

from __future__ import annotations

from ess.compiler import syntax
from ess.compiler.diagnostics import Code, Nearest, Unreadable, listed
from ess.compiler.lowering.index import Index
from ess.compiler.places import Place
from ess.model.data import Unmodelled
from ess.model.members import Aggregate
from ess.model.scopes import Scope, unwrap
from ess.model.types import Field, OptionalOf, Primitive, Struct, TypeRef

_FUNCTIONS = ("count", "count_distinct", "sum", "min", "max", "avg")


def aggregate(
    index: Index, written: syntax.Aggregate, field: Field, scope: Scope, at: Place
) -> Aggregate | None:
    """`at` is the `aggregate` key."""
    try:
        function, of = _function(written, scope)
        wanted = _result(index, function, None if of is None else scope[of], written.skip_absent)
    except Unreadable as problem:
        at.give_up(Unreadable() if at.holds() else problem)
        return None
    if wanted and field.type not in wanted and not isinstance(field.type, Unmodelled):
        at.doubt(
            Code.TYPE_MISMATCH, f"`{function}` gives `{wanted[0]}`, and `{field.name}` is `{field.type}`"
        )
    where = None if written.where is None else index.predicate(written.where, scope, at, "where")
    return Aggregate(function, of, where, written.skip_absent)


def _function(written: syntax.Aggregate, scope: Scope) -> tuple[str, str | None]:
    stated = [name for name in _FUNCTIONS if getattr(written, name) is not None]
    if len(stated) != 1 or written.count:
        raise Unreadable(
            Code.INVALID_VALUE, f"an aggregate is `count: {{}}`, or one of {listed(_FUNCTIONS[1:], 'or')}"
        )
    of = None if stated == ["count"] else getattr(written, stated[0])
    if of is not None and (of not in scope or isinstance(scope[of], Struct)):
        raise Unreadable(Code.UNKNOWN_FIELD, f"the source has no field `{of}`", Nearest(of, scope))
    return stated[0], of


def _result(
    index: Index, function: str, argument: TypeRef | Struct | None, skip_absent: bool
) -> list[TypeRef]:
    """The types that the field may have."""
    if argument is None or isinstance(argument, Struct) or function == "count_distinct":
        return [Primitive.INTEGER]
    shape = unwrap(index.model, argument).shape
    present = argument.of if isinstance(argument, OptionalOf) else argument
    if isinstance(shape, Unmodelled):
        raise Unreadable
    if function in ("min", "max"):
        return [OptionalOf(present)]
    if shape is not Primitive.INTEGER and shape is not Primitive.DECIMAL:
        raise Unreadable(
            Code.TYPE_MISMATCH, f"`{function}` takes an `Integer` or a `Decimal`, and not `{argument}`"
        )
    if function == "avg":
        return [OptionalOf(Primitive.DECIMAL)]
    return [OptionalOf(each) if skip_absent else each for each in (shape, present)]
