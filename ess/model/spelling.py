"""Predicates, conditions, effects and value sources on one line, for people."""

from __future__ import annotations

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any, assert_never

from ess import exact_json
from ess.model.commands import (
    Append,
    Condition,
    Effect,
    EveryRow,
    FirstMissing,
    Increment,
    Members,
    QueriedField,
    Read,
    Related,
    RelatedField,
    RowByIdentity,
    RowsEffect,
    Source,
    Unwritten,
)
from ess.model.data import Literal, Unmodelled, is_number, shortest
from ess.model.predicates import (
    DAYS,
    AllOf,
    AnyOf,
    Calculation,
    Compare,
    CompareCalculated,
    Constant,
    Defined,
    Distinct,
    Fact,
    Function,
    Not,
    Offset,
    OneOf,
    Operand,
    Predicate,
    Quantified,
    Reading,
    SomeRow,
    Term,
    Truthy,
    Window,
)

_BARE_WORD = re.compile(r"(?!(true|false|null)$)[A-Za-z][\w-]*", re.ASCII)
_BINDING = {
    Function.ADD: 1,
    Function.SUBTRACT: 1,
    Function.MULTIPLY: 2,
    Function.DIVIDE: 2,
    Function.NEGATE: 3,
}
_TIME_UNITS = (("h", 3600), ("m", 60), ("s", 1))


def spell(predicate: Predicate) -> str:  # noqa: C901
    match predicate:
        case Constant(holds):
            return "always" if holds else "never"
        case Compare(left, op, right):
            return f"{left} {op} {spell_operand(right)}"
        case OneOf(fact, values, negated):
            return f"{fact} {'not in' if negated else 'in'} [{', '.join(map(spell_operand, values))}]"
        case Truthy(fact):
            return str(fact)
        case Defined(fact):
            return f"defined({fact})"
        case Not(part):
            return f"not {_nested(part)}"
        case AllOf(parts):
            return " and ".join(map(_nested, parts))
        case AnyOf(parts):
            return " or ".join(map(_nested, parts))
        case Quantified(every, over, binder, body):
            return f"{'forall' if every else 'exists'} {binder} in {over}: {spell(body)}"
        case CompareCalculated(one, op, other):
            return f"{spell_term(one)} {op} {spell_term(other)}"
        case Distinct(over, binder, key):
            return f"{key} is distinct for {binder} in {over}"
        case Window():
            keys = window_keys(predicate)
            hours = f"from {keys['from']} to {keys['to']} at {keys['offset']}"
            return f"{predicate.at} is on {' or '.join(keys['days'])} {hours}"
        case SomeRow(entity, binder, body):
            return f"exists {binder} in {entity}: {spell(body)}"
        case Unmodelled():
            return str(predicate)
        case _:
            assert_never(predicate)


def window_keys(window: Window) -> dict[str, Any]:
    """As a specification writes it."""
    opens, closes, offset = (
        f"{each // 60:02}:{each % 60:02}" for each in (window.opens, window.closes, abs(window.offset))
    )
    zone = f"{'-' if window.offset < 0 else '+'}{offset}" if window.offset else "Z"
    return {
        "at": str(window.at),
        "days": [DAYS[day] for day in window.days],
        "from": opens,
        "to": closes,
        "offset": zone,
    }


def spell_term(term: Term, within: int = 0) -> str:
    """In brackets if it binds less tightly than `within`."""
    if isinstance(term, Fact):
        return str(term)
    if isinstance(term, Literal):
        return spell_number(term.value) if is_number(term.value) else exact_json.one_line(term.value)
    if term.function is Function.VALUE:
        return spell_term(term.of[0])
    if term.function not in _BINDING:
        return f"{term.function}({', '.join(map(spell_term, term.of))})"
    binds = _BINDING[term.function]
    last = spell_term(term.of[-1], binds + 1)
    text = (
        f"-{last}"
        if term.function is Function.NEGATE
        else f"{spell_term(term.of[0], binds)} {term.function} {last}"
    )
    return f"({text})" if binds < within else text


def _nested(predicate: Predicate) -> str:
    return (
        f"({spell(predicate)})"
        if isinstance(predicate, AllOf | AnyOf | Quantified | SomeRow)
        else spell(predicate)
    )


def spell_number(number: int | Decimal) -> str:
    return format(Decimal(shortest(number)), "f")


def spell_operand(operand: Operand) -> str:
    if isinstance(operand, Offset):
        size = abs(operand.by)
        unit, seconds = next(each for each in _TIME_UNITS if size % each[1] == 0)
        amount = f"{size // seconds}{unit}" if operand.fact.reads is Reading.INSTANT else str(size)
        return f"{operand.fact} {'-' if operand.by < 0 else '+'} {amount}"
    if not isinstance(operand, Literal):
        return str(operand)
    if isinstance(operand.value, str) and _BARE_WORD.fullmatch(operand.value):
        return operand.value
    return spell_number(operand.value) if is_number(operand.value) else exact_json.one_line(operand.value)


def spell_condition(condition: Condition) -> str:
    return " and ".join(_condition_parts(condition)) or "otherwise"


def _condition_parts(condition: Condition) -> Iterator[str]:
    if condition.marker is not None:
        yield condition.marker.replace("_", " ")
    if condition.when is not None:
        yield f"when {spell(condition.when)}"
    if condition.subject_states:
        yield f"when the subject is {' or '.join(condition.subject_states)}"
    if condition.subject is not None:
        yield f"when the subject has {spell(condition.subject)}"
    yield from map(_spell_related, condition.related)
    if condition.external is not None:
        yield f"external{', before the row is read' if condition.before_row else ''}: {condition.external}"
    if not condition.understood:
        yield "a condition that is not modelled"


def _spell_related(related: Related) -> str:
    if isinstance(related, RowByIdentity):
        test = "is missing" if related.predicate is None else f"has {spell(related.predicate)}"
        return f"when the {related.entity} at {related.via} {test}"
    rows = f"{related.entity} with {spell(related.where)}"
    if isinstance(related, EveryRow):
        return f"when every {rows} has {spell(related.predicate)}"
    return f"when the count of {rows} is {related.op} {related.count}"


def spell_effect(effect: Effect) -> str:
    target = f"{effect.entity}.{effect.transition}" if effect.transition else effect.entity
    return f"{effect.act} {target}{f' into {effect.into}' if effect.into else ''}, by {effect.instance}"


def spell_rows_effect(rows: RowsEffect) -> str:
    parts = [
        f"{rows.act} {rows.entity}.{rows.transition}" if rows.transition else f"{rows.act} {rows.entity}"
    ]
    if each := rows.each:
        parts.append(f"by {each.binder}.{each.instance} for each {each.binder} in {each.over}")
        parts += ["(the last wins)"] if each.last_wins else []
    if rows.where is not None:
        parts.append(f"where {spell(rows.where)}")
    if rows.sets:
        parts.append(f"setting {spell_source(Members(rows.sets))}")
    return " ".join(parts)


def spell_source(source: Source) -> str:
    match source:
        case Literal():
            return exact_json.one_line(source.value)
        case Read(otherwise=otherwise):
            return str(source) if otherwise is None else f"{source} else {spell_source(otherwise)}"
        case Increment(by):
            return f"increment by {spell_operand(by)}"
        case Members(sources):
            return (
                "{"
                + ", ".join(f"{name}: {spell_source(each)}" for name, each in sorted(sources.items()))
                + "}"
            )
        case RelatedField(via, entity, name):
            return f"{name} of the {entity} at {via}"
        case QueriedField(entity, where, name, order_by):
            ranked = f", the first by {', '.join(map(str, order_by))}" if order_by else ""
            return f"{name} of the {entity} with {spell(where)}{ranked}"
        case FirstMissing(via, entity):
            return f"the first of {via} that is no {entity}"
        case Append(item):
            return f"append {item}"
        case Calculation():
            return spell_term(source)
        case Unwritten() | Unmodelled():
            return str(source)
        case _:
            assert_never(source)
