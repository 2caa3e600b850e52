"""Views."""

from __future__ import annotations

from attrs import evolve

from ess.compiler import syntax
from ess.compiler.calculations import calculate, calculate_for
from ess.compiler.diagnostics import Code, Nearest, Unreadable, listed
from ess.compiler.lowering.fields import fields, literals, rankings
from ess.compiler.lowering.index import Entry, Index
from ess.compiler.lowering.sources import assignable, check_fills, present
from ess.compiler.names import naming
from ess.compiler.nodes import Node
from ess.compiler.places import Place
from ess.model.data import Literal, Unmodelled
from ess.model.members import Aggregate, Consistency, Entity, Paging, ReferencedField, View
from ess.model.predicates import Calculation, Compare, Fact, Op, Predicate, facts_read
from ess.model.refs import Kind
from ess.model.scopes import Scope, entity_scope, fields_scope, is_required, unwrap, view_scope
from ess.model.types import Enumeration, Field, ListOf, OptionalOf, Primitive, Struct, TypeRef

_FUNCTIONS = ("count", "count_distinct", "sum", "min", "max", "avg")
_ADDABLE = (Primitive.INTEGER, Primitive.DECIMAL, Primitive.DURATION)


def add_views(index: Index) -> None:
    index.add_each(Kind.VIEW, _view)


def _view(index: Index, entry: Entry) -> View:
    (written, at, domain), name = entry, entry.written.name
    source = index.model.entities[written.source]
    view = View(name, domain, source.name, (), params=fields(index, written.params, at, "params"))
    scope = view_scope(index.model, view)
    shape, shown = _fields(index, written, at)
    stated = {each.name: each for each in reversed(written.fields or ()) if shape is None}
    aggregates, computed = {}, {}
    for field in shown:
        own, here = stated.get(field.name), at.below("fields", field.name)
        if own and own.aggregate:
            aggregates[field.name] = aggregate(
                index, own.aggregate, field, source, scope, here.below("aggregate")
            )
        if own and (own.expr is not None or own.field):
            computed[field.name] = _computed(index, own, field, source, here)
    plain = [each for each in shown if each.name not in aggregates]
    _check_projection(index, [each for each in plain if each.name not in computed], source, shape, at)
    references: dict[str, str] = {}
    view = evolve(
        view,
        fields=shown,
        filter=None
        if written.filter is None
        else _filter(index, written.filter, source, scope, references, at),
        consistency=Consistency(written.consistency),
        shape=shape,
        order_by=rankings(written.order_by, shown, at) if written.order_by else (),
        group_by=_group_keys(written, [each.name for each in plain], bool(aggregates), at),
        aggregates={key: each for key, each in aggregates.items() if each is not None},
        paging=written.paging and _paging(index, written, view.params, at),
        naming=naming(written.naming, name),
        computed={key: each for key, each in computed.items() if each is not None},
        references=references,
    )
    if written.absent is not None:
        view = evolve(view, absent_row=_absent_row(index, written.absent, view, at.below("absent")))
    _check_params_are_read(view, at)
    _check_references(view, at)
    return evolve(view, carried=at.all_carried()) if at.carried else view


def _filter(
    index: Index, node: Node, source: Entity, scope: Scope, references: dict[str, str], at: Place
) -> Predicate:
    """Each field that it reads through is added to `references`."""

    def referent(via: str) -> Entity | None:
        try:
            entity = _referent(index, source, via)
        except Unreadable:
            return None
        references[via] = entity.name
        return entity

    found = index.predicate(node, scope, at, "filter", referent=referent)
    if references:
        at.needs(28, "a filter on another row", "filter")
    return found


def _referent(index: Index, source: Entity, via: str) -> Entity:
    stored = fields_scope(source.readable)
    if via not in stored:
        raise Unreadable(Code.UNKNOWN_FIELD, f"`{source.name}` has no field `{via}`", Nearest(via, stored))
    if isinstance(present(stored[via]), ListOf):
        raise Unreadable(Code.TYPE_MISMATCH, f"`{via}` names many rows")
    related = [each.target for each in source.relations if each.kind == "references" and each.via == via]
    owners = (
        owner.name
        for owner in index.model.entities.values()
        if any((each.kind, each.target, each.via) == ("owns", source.name, via) for each in owner.relations)
    )
    return index.identified_by(via, stored[via], related or owners)


def _computed(
    index: Index, written: syntax.ViewField, field: Field, source: Entity, at: Place
) -> Calculation | ReferencedField | None:
    key = "expr" if written.field is None else "field"
    try:
        if written.aggregate or (written.field and written.expr is not None):
            raise Unreadable(
                Code.CONFLICTING_DECLARATION, "a field has one of `aggregate`, `expr` and `field`"
            )
        if written.field is None:
            return calculate_for(field.type, index.model, entity_scope(source), written.expr or "")
        return _referenced(index, written.field.related, field, source)
    except Unreadable as problem:
        at.give_up(problem, key)
        if written.field and written.expr is not None:
            at.carry("expr")
        return None


def _referenced(index: Index, written: syntax.Reference, field: Field, source: Entity) -> ReferencedField:
    entity = _referent(index, source, written.via)
    stored = fields_scope(entity.readable)
    if written.field not in stored:
        raise Unreadable(
            Code.UNKNOWN_FIELD,
            f"`{entity.name}` has no field `{written.field}`",
            Nearest(written.field, stored),
        )
    if field.name in entity_scope(source):
        raise Unreadable(
            Code.DUPLICATE_DECLARATION, f"`{field.name}` is the name of a field of `{source.name}`"
        )
    if not isinstance(field.type, OptionalOf):
        raise Unreadable(
            Code.TYPE_MISMATCH, "there may be no such row", f"make the field `Optional<{field.type}>`"
        )
    check_fills(index.model, written.field, present(stored[written.field]), field.type)
    return ReferencedField(written.via, entity.name, written.field)


def _check_references(view: View, at: Place) -> None:
    for name, each in view.computed.items():
        if isinstance(each, ReferencedField):
            is_sort_key = any(ranking.field == name for ranking in view.order_by)
            if is_sort_key or view.is_aggregate or view.paging or view.absent_row is not None:
                message = (
                    "a field of another row is no sort key, and goes with no aggregate, `paging` or `absent`"
                )
                at.mistake(Code.CONFLICTING_DECLARATION, message, "fields", name)


def _absent_row(index: Index, written: syntax.Absent, view: View, at: Place) -> dict[str, Literal] | None:
    identity = index.model.entities[view.source].identity.name
    required = [each.name for each in view.params if is_required(index.model, each.type)]
    by_identity = [Compare(Fact((identity,)), Op.EQ, Fact(("param", each))) for each in required]
    if view.filter not in by_identity or view.is_aggregate or view.paging:
        message = (
            f"`absent` needs the filter `{identity} == param.<required param>`, and no aggregate or `paging`"
        )
        at.set_aside(Code.CONFLICTING_DECLARATION, message)
        return None
    others = [each for each in view.fields if each.name != identity]
    return literals(index.model, written.row, others, view.name, at.below("row"))


def _fields(index: Index, written: syntax.View, at: Place) -> tuple[str | None, tuple[Field, ...]]:
    if written.shape is None:
        if not written.fields and not at.holds("fields", "shape"):
            at.mistake(Code.EMPTY_DECLARATION, f"`{written.name}` has neither `fields` nor a `shape`")
        return None, fields(index, written.fields or (), at, "fields")
    if written.fields is not None:
        at.set_aside(Code.CONFLICTING_DECLARATION, "a view has `fields` or a `shape`, and not both", "fields")
    if not index.resolves(Kind.TYPE, written.shape, at, "shape"):
        return None, ()
    body = index.model.types[written.shape].body
    if isinstance(body, Struct):
        return written.shape, body.fields
    if not isinstance(body, Unmodelled):
        at.mistake(Code.TYPE_MISMATCH, f"the shape `{written.shape}` is not a struct", "shape")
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
            hint = Nearest(
                field.name, stored, "a field that is not stored needs an `expr`, a `field` or an `aggregate`"
            )
            at.set_aside(Code.UNKNOWN_FIELD, message, *way, hint=hint)
        elif not isinstance(held, Struct) and not assignable(index.model, held, field.type):
            message = f"`{field.name}` is `{held}` in `{source.name}`, which cannot fill `{field.type}`"
            at.mistake(Code.TYPE_MISMATCH, message, *way, "type")


def _group_keys(written: syntax.View, plain: list[str], computes: bool, at: Place) -> tuple[str, ...]:
    if computes or written.group_by:
        for name in plain:
            if name not in written.group_by and not at.holds("group_by", f"fields.{name}"):
                message = f"`{name}` is neither an aggregate nor listed in `group_by`"
                at.mistake(Code.CONFLICTING_DECLARATION, message, "fields", name)
        for name in written.group_by:
            if name not in plain:
                at.mistake(Code.UNKNOWN_FIELD, f"the view has no plain field `{name}`", "group_by", name)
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
        at.mistake(Code.MISSING_KEY, "`paging` needs an `order_by`", "paging")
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
            at.breach(Code.NO_EFFECT, f"nothing reads the param `{param.name}`", "params", param.name)


def aggregate(
    index: Index, written: syntax.Aggregate, field: Field, source: Entity, scope: Scope, at: Place
) -> Aggregate | None:
    """`at` is the `aggregate` key."""
    at.check_format(written)
    try:
        found, argument = _measure(index, written, source, at)
        wanted = _result(index, found, argument)
    except Unreadable as problem:
        at.give_up(Unreadable() if at.holds() else problem)
        return None
    if field.type not in wanted and not isinstance(field.type, Unmodelled):
        message = f"`{found.function}` gives `{wanted[0]}`, and `{field.name}` is `{field.type}`"
        at.mistake(Code.TYPE_MISMATCH, message)
    shape = argument and unwrap(index.model, argument).shape
    if isinstance(shape, Enumeration) and found.function in ("min", "max"):
        if not shape.ordered:
            at.mistake(Code.TYPE_MISMATCH, f"`{argument}` has no order", hint="give the enum `ordered: true`")
        found = evolve(found, ranks=tuple(shape.names) if shape.ordered else ())
    return (
        found
        if written.where is None
        else evolve(found, where=index.predicate(written.where, scope, at, "where"))
    )


def _measure(
    index: Index, written: syntax.Aggregate, source: Entity, at: Place
) -> tuple[Aggregate, TypeRef | None]:
    """With the type of what is measured."""
    stated = [name for name in _FUNCTIONS if getattr(written, name) is not None]
    if len(stated) != 1 or written.count:
        raise Unreadable(
            Code.INVALID_VALUE, f"an aggregate is `count: {{}}`, or one of {listed(_FUNCTIONS[1:], 'or')}"
        )
    found, stored = Aggregate(stated[0], skip_absent=written.skip_absent), fields_scope(source.readable)
    match None if stated == ["count"] else getattr(written, stated[0]):
        case None:
            return found, None
        case str(name) if name in stored:
            return evolve(found, of=str(name)), stored[name]
        case str(name):
            hint = Nearest(name, stored, 'to calculate, write `{expr: "..."}`')
            raise Unreadable(Code.UNKNOWN_FIELD, f"the source has no field `{name}`", hint)
        case {"expr": str(text), **rest} if not rest:
            at.needs(36, "a calculated measure")
            result = calculate(index.model, stored, text)
            return evolve(found, expr=result.as_calculation()), result.whole_type
    raise Unreadable(Code.INVALID_VALUE, f'`{stated[0]}` takes a field, or `{{expr: "..."}}`')


def _result(index: Index, measure: Aggregate, argument: TypeRef | None) -> list[TypeRef]:
    """The types that the field may have."""
    function = measure.function
    if argument is None or function == "count_distinct":
        return [Primitive.INTEGER]
    shape = unwrap(index.model, argument).shape
    if isinstance(shape, Unmodelled):
        raise Unreadable
    if function in ("min", "max"):
        return [OptionalOf(present(argument))]
    if not isinstance(shape, Primitive) or shape not in _ADDABLE:
        raise Unreadable(
            Code.TYPE_MISMATCH, f"`{function}` takes {listed(_ADDABLE, 'or')}, and not `{argument}`"
        )
    if function == "avg":
        return [OptionalOf(shape if shape is Primitive.DURATION else Primitive.DECIMAL)]
    return [OptionalOf(each) if measure.skip_absent else each for each in (shape, present(argument))]
