"""A view, lowered to a filter, a projection and a ranking."""

from __future__ import annotations

from collections.abc import Mapping

from attrs import frozen

from ess.model.commands import Origin
from ess.model.members import Aggregate, Entity, ReferencedField, View
from ess.model.predicates import Calculation, Predicate, facts_read
from ess.model.refs import Kind, Ref
from ess.model.scopes import fields_scope, unwrap
from ess.model.system import Model
from ess.model.types import Enumeration, Field, Primitive, Struct, TypeRef, fills
from ess.semantics.expressions import (
    ABSENT,
    LEFT_OPEN,
    TRUE,
    Choice,
    Constant,
    Expr,
    Noting,
    Operation,
    Path,
    Record,
    Variable,
    among,
    apply,
    defined,
    negate,
    variables_read,
)
from ess.semantics.predicates import Place, field_of, lower, lower_term, on_row
from ess.semantics.rules import NoAnswer, Rule
from ess.semantics.sources import ACTOR, crossing, fits, lookup, sort_key

PARAM = "param"
MEASURED = Variable("the measured value")
_ROW = Variable(Origin.ROW)


@frozen
class Measure:
    """One aggregate of a group's rows. Absent values are passed over."""

    function: str
    where: Expr
    of: Expr
    key: Expr
    """What `MEASURED` ranks by."""
    result: Expr
    """The field, of the `MEASURED` result."""
    of_nothing: Expr


@frozen
class Rank:
    key: Expr
    descending: bool


@frozen
class Projection:
    """Its expressions read the stored row as `row`, beside `param`, `caller` and `now`."""

    view: View
    source: Entity
    gate: tuple[Rule, ...]
    filter: Expr
    columns: Mapping[str, Expr]
    measures: Mapping[str, Measure]
    groups: tuple[Expr, ...]
    ranks: tuple[Rank, ...]
    if_none: Expr | None
    """The one row that stands for none."""

    @property
    def expressions(self) -> list[Expr]:
        measured = (each for measure in self.measures.values() for each in (measure.where, measure.of))
        return [
            self.filter,
            *self.columns.values(),
            *measured,
            *self.groups,
            *(each.key for each in self.ranks),
        ]

    def reads(self, variable: str) -> bool:
        """Such as `now` or `caller`."""
        is_plain = self.view.filter is None and not (self.view.computed or self.measures)
        return not is_plain and any(each.name == variable for each in variables_read(*self.expressions))


def readers(model: Model, view: str) -> list[str | None]:
    """Who may read it. A view that nobody lists is open to all, and is read as no actor."""
    return [actor.name for actor in model.grantees.get(view, ())] or [None]


def projection(model: Model, view: View) -> Projection:
    source = model.entities[view.source]
    place, stored = _place(model, view, source), fields_scope(source.readable)
    plain = [each for each in view.fields if each.name not in view.aggregates]
    columns = {each.name: _column(model, view, source, each) for each in plain}

    def key(name: str) -> Expr:
        if name in stored and name not in view.computed:
            return sort_key(model, place((name,)), stored[name])
        declared = fields_scope(plain).get(name)
        return LEFT_OPEN if declared is None else sort_key(model, columns[name], declared)

    return Projection(
        view,
        source,
        _gate(model, view),
        TRUE
        if view.filter is None
        else Noting(Ref(Kind.FILTER, view.name), filter_of(model, view, view.filter)),
        columns,
        {name: _measure(model, view, stated, place) for name, stated in view.aggregates.items()},
        tuple(map(key, view.group_by)),
        tuple(Rank(key(each.field), each.descending) for each in view.order_by),
        None if view.absent_row is None else _absent_row(view, source),
    )


def _gate(model: Model, view: View) -> tuple[Rule, ...]:
    holders = [name for name in readers(model, view.name) if name]
    # A read that names no page gets every row.
    paging = (view.paging.page, view.paging.size) if view.paging else ()
    fitting = [
        Choice(defined(value), fits(model, value, each.type), TRUE)
        if each.name in paging
        else fits(model, value, each.type)
        for each in view.params
        for value in [Variable(PARAM, (each.name,))]
    ]
    denial = [Rule(negate(among(Variable(ACTOR), holders)), NoAnswer.DENIED)] if holders else []
    return (*denial, *(Rule(negate(test), NoAnswer.REJECTED) for test in fitting))


def _place(model: Model, view: View, source: Entity) -> Place:
    def root(path: Path) -> Expr:
        is_param = path[0] == PARAM and len(path) > 1
        return Variable(path[0], path[1:], Ref(Kind.INPUT, view.name, path[1]) if is_param else None)

    return on_row(source, _ROW, root)


def filter_of(model: Model, view: View, stated: Predicate) -> Expr:
    own = _place(model, view, model.entities[view.source])

    def place(path: Path) -> Expr:
        if path[0] not in view.references or len(path) == 1:
            return own(path)
        other = model.entities[view.references[path[0]]]
        is_through = path[1] in fields_scope(other.readable)
        return field_of(other, lookup(other, own(path[:1])), path[1:]) if is_through else own(path)

    return lower(stated, place)


def _column(model: Model, view: View, source: Entity, shown: Field) -> Expr:
    place, computed = _place(model, view, source), view.computed.get(shown.name)
    if isinstance(computed, Calculation):
        return crossing(model, lower_term(computed, place), shown.type)
    if isinstance(computed, ReferencedField):
        other = model.entities[computed.entity]
        return _copy(model, other, lookup(other, place((computed.via,))), computed.field, shown.type)
    return _copy(model, source, _ROW, shown.name, shown.type)


def _copy(model: Model, holder: Entity, row: Expr, name: str, type_ref: TypeRef) -> Expr:
    stored, value = fields_scope(holder.readable).get(name), field_of(holder, row, (name,))
    if stored is None:
        return LEFT_OPEN
    return value if fills(stored, type_ref) else crossing(model, value, type_ref)


def _measure(model: Model, view: View, stated: Aggregate, place: Place) -> Measure:
    of: Expr = TRUE
    type_ref: TypeRef | Struct | None = None
    if stated.expr is not None:
        of, type_ref = lower_term(stated.expr, place), Primitive(stated.expr.gives or Primitive.DECIMAL)
    elif stated.of is not None:
        of, type_ref = place((stated.of,)), fields_scope(model.entities[view.source].readable).get(stated.of)
    shape = None if type_ref is None else unwrap(model, type_ref).shape
    key: Expr = MEASURED
    result: Expr = MEASURED
    if isinstance(shape, Enumeration) and shape.ordered:
        key = apply(Operation.POSITION, MEASURED, Constant(shape.names))
    elif isinstance(shape, Primitive):
        key = sort_key(model, MEASURED, shape)
    if shape is Primitive.DURATION and stated.function in ("sum", "avg"):
        of, result = apply(Operation.SECONDS, of), apply(Operation.DURATION, MEASURED)
    is_zero = stated.function.startswith("count") or (stated.function == "sum" and not stated.skip_absent)
    where = TRUE if stated.where is None else filter_of(model, view, stated.where)
    return Measure(stated.function, where, of, key, result, Constant(0) if is_zero else ABSENT)


def _absent_row(view: View, source: Entity) -> Expr:
    assert view.absent_row is not None and view.filter is not None
    asked = next(fact for fact in facts_read(view.filter) if fact.path[0] == PARAM)
    stated: dict[str, Expr] = {name: Constant(each.value) for name, each in view.absent_row.items()}
    stated[source.identity.name] = Variable(PARAM, asked.path[1:])
    return Record(tuple((each.name, stated.get(each.name, ABSENT)) for each in view.fields))
