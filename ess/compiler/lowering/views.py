"""Views."""

from __future__ import annotations

from attrs import evolve

from ess.compiler import syntax
from ess.compiler.diagnostics import Code, Nearest, Unreadable, listed
from ess.compiler.lowering.fields import fields
from ess.compiler.lowering.index import Entry, Index
from ess.compiler.lowering.sources import assignable
from ess.compiler.names import naming
from ess.compiler.nodes import describe
from ess.compiler.places import Place
from ess.model.data import Unmodelled
from ess.model.members import Aggregate, Consistency, Entity, Paging, Ranking, View
from ess.model.predicates import facts_read
from ess.model.refs import Kind
from ess.model.scopes import Scope, entity_scope, fields_scope, unwrap, view_scope
from ess.model.types import Field, OptionalOf, Primitive, Struct, TypeRef

_DIRECTIONS = {"asc": False, "ascending": False, "desc": True, "descending": True}


def add_views(index: Index) -> None:
    for name, entry in index.entries[Kind.VIEW].items():
        index.add(Kind.VIEW, _view(index, name, entry))


def _view(index: Index, name: str, entry: Entry) -> View:
    written, at, domain = entry
    source = index.model.entities[written.source]
    view = View(name, domain, source.name, (), params=fields(index, written.params, at, "params"))
    scope = view_scope(view, source)
    shape, shown = _fields(index, written, at)
    types = fields_scope(shown)
    computed = {
        each.name: aggregate(
            index,
            each.aggregate,
            Field(each.name, types[each.name]),
            scope,
            at.below("fields", each.name, "aggregate"),
        )
        for each in written.fields or ()
        if each.aggregate is not None and shape is None
    }
    _check_projection(index, [each for each in shown if each.name not in computed], source, shape, at)
    view = evolve(
        view,
        fields=shown,
        filter=None if written.filter is None else index.predicate(written.filter, scope, at, "filter"),
        consistency=Consistency(written.consistency),
        shape=shape,
        order_by=_order(written, shown, at),
        group_by=_group_keys(
            written, [each.name for each in shown if each.name not in computed], bool(computed), at
        ),
        aggregates={key: each for key, each in computed.items() if each is not None},
        paging=written.paging and _paging(index, written, view.params, at),
        naming=naming(written.naming, name),
        carried=at.all_carried(),
    )
    _check_params_are_read(view, at)
    return view


def _fields(index: Index, written: syntax.View, at: Place) -> tuple[str | None, tuple[Field, ...]]:
    if written.shape is None:
        if not written.fields and not at.holds("fields", "shape"):
            at.doubt(Code.EMPTY_DECLARATION, f"`{written.name}` has neither `fields` nor a `shape`")
        return None, fields(index, written.fields or (), at, "fields")
    if written.fields is not None:
        at.set_aside(Code.CONFLICTING_DECLARATION, "a view has `fields` or a `shape`, and not both", "fields")
    if not index.resolves(Kind.TYPE, written.shape, at, "shape"):
        return None, ()
    body = index.model.types[written.shape].body
    if isinstance(body, Struct):
        return written.shape, body.fields
    if not isinstance(body, Unmodelled):
        at.doubt(Code.TYPE_MISMATCH, f"the shape `{written.shape}` is not a struct", "shape")
    at.carry("shape")
    return None, ()


def _check_projection(index: Index, shown: list[Field], source: Entity, shape: str | None, at: Place) -> None:
    stored = entity_scope(source)
    for field in shown:
        way = ("shape",) if shape else ("fields", field.name)
        if at.holds(f"fields.{field.name}"):
            continue
        held = stored.get(field.name)
        if held is None:
            message = f"`{source.name}` has no field `{field.name}`"
            at.set_aside(Code.UNKNOWN_FIELD, message, *way, hint=Nearest(field.name, stored))
        elif not isinstance(held, Struct) and not assignable(index.model, held, field.type):
            message = f"`{field.name}` is `{held}` in `{source.name}`, which cannot fill `{field.type}`"
            at.doubt(Code.TYPE_MISMATCH, message, *way, "type")


def _order(written: syntax.View, shown: tuple[Field, ...], at: Place) -> tuple[Ranking, ...]:
    found = []
    for number, node in enumerate(written.order_by):
        name, *direction = node.split() or [""] if isinstance(node, str) else [""]
        descending = _DIRECTIONS.get(" ".join(direction).lower() or "asc")
        if not name or descending is None:
            message = f"expected a field, then perhaps `asc` or `desc`, and found {describe(node)}"
            at.doubt(Code.INVALID_VALUE, message, "order_by", number)
        elif name not in (names := fields_scope(shown)):
            at.doubt(
                Code.UNKNOWN_FIELD,
                f"the view has no field `{name}`",
                "order_by",
                number,
                hint=Nearest(name, names),
            )
        else:
            found.append(Ranking(name, descending))
    if len(found) < len(written.order_by):
        at.carry("order_by")
        return ()
    return tuple(found)


def _group_keys(written: syntax.View, plain: list[str], computes: bool, at: Place) -> tuple[str, ...]:
    if computes or written.group_by:
        for name in plain:
            if name not in written.group_by and not at.holds("group_by", f"fields.{name}"):
                message = f"`{name}` is neither an aggregate nor listed in `group_by`"
                at.doubt(Code.CONFLICTING_DECLARATION, message, "fields", name)
        for name in written.group_by:
            if name not in plain:
                at.doubt(Code.UNKNOWN_FIELD, f"the view has no plain field `{name}`", "group_by", name)
    return written.group_by


def _paging(index: Index, written: syntax.View, params: tuple[Field, ...], at: Place) -> Paging | None:
    assert written.paging is not None
    stated, types = written.paging, fields_scope(params)
    are_integers = all(
        name in types and unwrap(index.model, types[name]).shape is Primitive.INTEGER
        for name in (stated.page, stated.size)
    )
    if not are_integers or stated.page == stated.size or stated.first_page not in (0, 1):
        message = "`page` and `size` name two `Integer` params, and `first_page` is 0 or 1"
        at.set_aside(Code.INVALID_VALUE, message, "paging")
        return None
    if not written.order_by:
        at.doubt(Code.MISSING_KEY, "`paging` needs an `order_by`", "paging")
    return Paging(stated.page, stated.size, stated.first_page, stated.total)


def _check_params_are_read(view: View, at: Place) -> None:
    if not view.params or at.carried:
        return
    predicates = [view.filter, *(each.where for each in view.aggregates.values())]
    paths = [fact.path for each in predicates if each is not None for fact in facts_read(each)]
    read = {path[1] for path in paths if path[0] == "param" and len(path) > 1}
    read |= {view.paging.page, view.paging.size} if view.paging else set()
    for param in view.params:
        if param.name not in read:
            at.doubt(Code.NO_EFFECT, f"nothing reads the param `{param.name}`", "params", param.name)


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
