"""Predicates, conditions, effects and value sources on one line, for people."""

from __future__ import annotations

import re
from collections.abc import Iterator
from decimal import Decimal

from ess import exact_json
from ess.model.commands import (
    Condition,
    Effect,
    EveryRow,
    Increment,
    Members,
    Read,
    Related,
    RelatedField,
    RowByIdentity,
    Source,
)
from ess.model.data import Literal, is_number, shortest
from ess.model.predicates import (
    AllOf,
    AnyOf,
    Compare,
    Constant,
    Defined,
    Not,
    Offset,
    OneOf,
    Operand,
    Predicate,
    Quantified,
    Reading,
    Truthy,
)

_BARE_WORD = re.compile(r"(?!(true|false|null)$)[A-Za-z][\w-]*", re.ASCII)
_TIME_UNITS = (("h", 3600), ("m", 60), ("s", 1))


def spell(predicate: Predicate) -> str:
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
    return str(predicate)


def _nested(predicate: Predicate) -> str:
    return f"({spell(predicate)})" if isinstance(predicate, AllOf | AnyOf | Quantified) else spell(predicate)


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


def spell_source(source: Source) -> str:
    match source:
        case Literal():
            return exact_json.one_line(source.value)
        case Read(otherwise=otherwise) if otherwise is not None:
            return f"{source} else {spell_source(otherwise)}"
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
    return str(source)
