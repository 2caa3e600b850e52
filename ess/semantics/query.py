"""What a view shows of the stored rows: filter, group, compute, order, page."""

from __future__ import annotations

from functools import reduce

from attrs import define

from ess.model.commands import Origin
from ess.model.data import OPEN, Value, fingerprint, is_determined
from ess.model.members import Paging
from ess.model.refs import Kind
from ess.semantics.evaluation import NO_ROWS, Names, Row, Rows
from ess.semantics.expressions import TRUE, Operation
from ess.semantics.rules import NoAnswer
from ess.semantics.step import Call, Fields, Reading, call_names, first_rule, ranked
from ess.semantics.views import MEASURED, PARAM, Measure, Projection


@define
class Page:
    rows: list[Row]
    total: int
    """Before paging."""
    shown: list[Row]
    """The stored rows behind them, in order and before paging."""
    is_certain: bool
    """False when an open value leaves it unknown which rows are shown, or in which group."""
    is_ranked: bool
    """The view has an order, and neither a tie nor an absent or open key leaves any of it to choice."""


def view_names(call: Call, rows: Rows, row: Row | None = None) -> dict[str, Value]:
    """What the variables of a view's expressions stand for."""
    return {**call_names(call, rows), PARAM: call.input or {}, Origin.ROW: row}


def query(view: Projection, call: Call, rows: Rows, reading: Reading) -> Page | NoAnswer:
    names = view_names(call, rows)
    reading.touch(Kind.VIEW, call.name)
    if not call.is_trusted:
        reading.touch(Kind.GRANT, call.actor or "", call.name)
        if (refusal := first_rule(view.gate, names, reading)) and isinstance(refusal.answer, NoAnswer):
            return refusal.answer
    reading.touch(Kind.ENTITY, view.source.name)
    stored: list[Names] = [{**names, Origin.ROW: row} for row in rows.get(view.source.name, NO_ROWS).values()]
    admitted, is_certain, is_ranked = stored, True, False
    if view.filter is not TRUE:
        truths = [reading.settled(reading.selects(view.filter, each)) for each in stored]
        admitted = [each for each, truth in zip(stored, truths, strict=True) if truth is True]
        is_certain = None not in truths
    if view.ranks:
        admitted, is_ranked = _in_order(view, admitted, reading)
    if view.view.is_aggregate:
        keys = [[reading.settled(reading.value(key, each)) for key in view.groups] for each in admitted]
        groups: dict[str, list[Names]] = {} if view.groups else {fingerprint([]): []}
        for key, each in zip(keys, admitted, strict=True):
            groups.setdefault(fingerprint(key), []).append(each)
        shown, is_certain = (
            [_row(view, group, reading) for group in groups.values()],
            is_certain and is_determined(keys),
        )
    else:
        shown = [_row(view, [each], reading) for each in admitted]
    if not shown and view.if_none is not None:
        shown = [reading.value(view.if_none, names)]
    page = _paged(view.view.paging, shown, names[PARAM], reading)
    return Page(page, len(shown), [each[Origin.ROW] for each in admitted], is_certain, is_ranked)


def _in_order(view: Projection, admitted: list[Names], reading: Reading) -> tuple[list[Names], bool]:
    keyed = [
        ([reading.settled(reading.value(rank.key, each)) for rank in view.ranks], each) for each in admitted
    ]
    for index, rank in reversed(list(enumerate(view.ranks))):
        keyed.sort(key=lambda pair: ranked(pair[0][index]), reverse=rank.descending)
    are_known = all(ranked(key)[0] for keys, _ in keyed for key in keys)
    is_ranked = are_known and len({fingerprint(keys) for keys, _ in keyed}) == len(keyed)
    return [each for _, each in keyed], is_ranked


def _row(view: Projection, group: list[Names], reading: Reading) -> Row:
    row: dict[str, Value] = {}
    for each in view.view.fields:
        if reading.touched is not None:
            reading.touch(Kind.FIELD, view.view.name, each.name)
        if each.name in view.measures:
            row[each.name] = _measured(view.measures[each.name], group, reading)
        else:
            row[each.name] = reading.value(view.columns[each.name], group[0]) if group else OPEN
    return row


def _measured(measure: Measure, group: list[Names], reading: Reading) -> Value:
    def is_present(value: Value) -> Value:
        return reading.settled(reading.apply(Operation.DEFINED, [value]))

    def rank_of(value: Value) -> tuple[bool, Value]:
        return ranked(reading.settled(reading.value(measure.key, {MEASURED.name: value})))

    truths = [reading.settled(reading.selects(measure.where, each)) for each in group]
    values = [reading.value(measure.of, each) for each, truth in zip(group, truths, strict=True) if truth]
    values = [value for value in values if is_present(value) is not False]
    if None in truths or not is_determined(values):
        return OPEN
    if not values:
        result = reading.value(measure.of_nothing, {})
    elif measure.function == "count":
        result = len(values)
    elif measure.function == "count_distinct":
        result = len({rank_of(value) for value in values})
    elif measure.function in ("min", "max"):
        result = (min if measure.function == "min" else max)(values, key=rank_of)
    else:
        result = reduce(lambda *two: reading.apply(Operation.ADD, list(two)), values)
        result = (
            result if measure.function == "sum" else reading.apply(Operation.DIVIDE, [result, len(values)])
        )
    return reading.value(measure.result, {MEASURED.name: result})


def _paged(paging: Paging | None, rows: list[Row], params: Fields, reading: Reading) -> list[Row]:
    if paging is None or (size := reading.settled(params.get(paging.size))) is None:
        return rows
    page = reading.settled(params.get(paging.page))
    start = 0 if page is None else int(page - paging.first_page) * int(size)
    return rows[start : start + int(size)] if start >= 0 and size > 0 else []
