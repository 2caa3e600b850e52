"""What a view shows of the stored rows: filter, group, compute, order, page."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from decimal import Decimal
from fractions import Fraction
from functools import partial, reduce
from typing import Any, NamedTuple

from ess.model.calls import Row
from ess.model.data import OPEN, Value, fingerprint, is_determined, shortest
from ess.model.effects import EXACT, copied
from ess.model.evaluation import Facts, Truth, evaluate
from ess.model.instants import parse_instant
from ess.model.members import Aggregate, View
from ess.model.scopes import entity_scope, fields_scope, unwrap
from ess.model.system import Model
from ess.model.types import Primitive, fills

_AVERAGE_PLACES = 6


class Page(NamedTuple):
    rows: list[Row]
    total: int
    """Before paging."""


def shows(view: View, row: Row, params: Mapping[str, Value], now: Value = OPEN) -> Truth:
    """Whether the filter admits a stored row. A running system hides the row when this is unknown."""
    return True if view.filter is None else evaluate(view.filter, view_facts(row, params, now))


def query(
    model: Model, view: View, stored: Iterable[Row], params: Mapping[str, Value], now: Value = OPEN
) -> Page:
    admitted = [row for row in stored if shows(view, row, params, now)]
    if view.is_aggregate:
        rows = [_summary(model, view, group, params, now) for group in _groups(view, admitted)]
    else:
        rows = [{field.name: row.get(field.name, OPEN) for field in view.fields} for row in admitted]
    for ranking in reversed(view.order_by):
        rows.sort(key=partial(_rank_of_row, model, view, ranking.field), reverse=ranking.descending)
    return Page(_as_declared(model, view, _paged(view, rows, params)), len(rows))


def _as_declared(model: Model, view: View, rows: list[Row]) -> list[Row]:
    """With each field that is stored under another type copied across."""
    stored = fields_scope(model.entities[view.source].readable)
    crossing = [
        each
        for each in view.fields
        if each.name in stored
        and each.name not in view.aggregates
        and not fills(stored[each.name], each.type)
    ]
    return [
        {**row, **{each.name: copied(model, each.type, row[each.name]) for each in crossing}} for row in rows
    ]


def rank(model: Model, view: View, name: str, value: Value) -> tuple[bool, Any]:
    """A sort key for a value of the source's field `name`. Absent values come first."""
    if value is None or not is_determined(value):
        return False, 0
    type_ref = entity_scope(model.entities[view.source]).get(name)
    if type_ref is not None and unwrap(model, type_ref).shape is Primitive.TIMESTAMP:
        return True, parse_instant(value) or 0
    return True, fingerprint(value) if isinstance(value, list | dict) else value


def _rank_of_row(model: Model, view: View, name: str, row: Row) -> tuple[bool, Any]:
    return rank(model, view, name, row.get(name))


def view_facts(row: Row, params: Mapping[str, Value], now: Value) -> Facts:
    return {"now": now, "param": params, **row}


def _groups(view: View, rows: list[Row]) -> list[list[Row]]:
    if not view.group_by:
        return [rows]
    groups: dict[str, list[Row]] = {}
    for row in rows:
        groups.setdefault(fingerprint([row.get(key) for key in view.group_by]), []).append(row)
    return list(groups.values())


def _summary(model: Model, view: View, group: list[Row], params: Mapping[str, Value], now: Value) -> Row:
    summary: dict[str, Value] = {}
    for field in view.fields:
        if (aggregate := view.aggregates.get(field.name)) is None:
            summary[field.name] = group[0].get(field.name, OPEN) if group else OPEN
            continue
        where = aggregate.where
        counted = [row for row in group if where is None or evaluate(where, view_facts(row, params, now))]
        summary[field.name] = _measure(model, view, aggregate, counted)
    return summary


def _measure(model: Model, view: View, aggregate: Aggregate, rows: list[Row]) -> Value:
    if aggregate.of is None:
        return len(rows)
    values = [row[aggregate.of] for row in rows if row[aggregate.of] is not None]
    if not is_determined(values):
        return OPEN
    if aggregate.function == "count_distinct":
        return len(set(map(fingerprint, values)))
    if not values:
        return 0 if aggregate.function == "sum" and not aggregate.skip_absent else None
    if aggregate.function in ("min", "max"):
        pick = min if aggregate.function == "min" else max
        return pick(values, key=partial(rank, model, view, aggregate.of))
    total = reduce(EXACT.add, values, Decimal(0))
    if aggregate.function == "sum":
        return shortest(total)
    # Rounding a Fraction goes half to even, as the language asks.
    scaled = round(Fraction(total) * 10**_AVERAGE_PLACES / len(values))
    return shortest(EXACT.scaleb(Decimal(scaled), -_AVERAGE_PLACES))


def _paged(view: View, rows: list[Row], params: Mapping[str, Value]) -> list[Row]:
    if view.paging is None or (size := params.get(view.paging.size)) is None:
        return rows
    page = params.get(view.paging.page)
    start = 0 if page is None else int(page - view.paging.first_page) * int(size)
    return rows[start : start + int(size)] if start >= 0 and size > 0 else []
