"""The values of a specification in words, and as plain data. In words they are set in backticks."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeAlias, get_args

from ess import exact_json
from ess.delta.findings import Example
from ess.model.commands import Condition, Effect, RowsEffect, Source
from ess.model.members import Aggregate, Paging, ReferencedField, Relation, Transition
from ess.model.predicates import Invariant, Predicate
from ess.model.spelling import spell, spell_condition, spell_effect, spell_rows_effect, spell_source
from ess.model.types import ClockReading, Enumeration, Field, Newtype, Struct, TaggedUnion
from ess.model.wiring import CommandGroup, Failure, Periodic, Precondition, Selection, Setting, Step


def quoted(text: object) -> str:
    """A CommonMark code span, whose fence is longer than any run of backticks inside."""
    text = str(text) or '""'
    if "`" not in text:
        return f"`{text}`"
    fence = "`" * (max(map(len, re.findall("`+", text))) + 1)
    return f"{fence} {text} {fence}"


def spelled_example(example: Example) -> str:
    facts = (
        f"{path} absent" if value is None else f"{path} = {exact_json.one_line(value)}"
        for path, value in example.items()
    )
    return quoted(", ".join(facts)) if example else "any value"


Written: TypeAlias = str | int | bool | list[str] | None

_BODIES: Mapping[type, str] = {
    Newtype: "newtype",
    Struct: "struct",
    Enumeration: "enum",
    TaggedUnion: "union",
}


def written(kind: str, value: Any, source: Callable[[Source], str] = spell_source) -> Written:
    if value is not None and kind in _BY_KIND:
        return _BY_KIND[kind](value)
    if value is None or isinstance(value, int):
        return value
    if isinstance(value, tuple):
        return [_text(item) for item in value]
    if isinstance(value, Mapping):
        return list(_assignments(value, source))
    return source(value) if kind.startswith("mapping-") else _text(value)


def _assignments(sources: Mapping[str, Any], source: Callable[[Source], str]) -> Iterator[str]:
    for name, filling in sorted(sources.items()):
        if isinstance(filling, Mapping):
            yield from (f"{name}.{line}" for line in _assignments(filling, source))
        else:
            yield f"{name} <- {source(filling)}"


def _text(value: Any) -> str:
    return _BY_CLASS.get(type(value), str)(value)


def _with_details(head: str, **details: object) -> str:
    stated = [f"{key}: {value}" for key, value in details.items() if value is not None]
    return f"{head} ({', '.join(stated)})" if stated else head


def _field(field: Field) -> str:
    return _with_details(
        f"{field.name}: {field.type}",
        wire=field.naming.wire,
        display=field.naming.display,
        summary=field.naming.summary,
        code=field.naming.code,
        presence=field.presence,
        example=field.example and spell_source(field.example),
    )


def _failure(failure: Failure) -> str:
    final = " ".join(failure.final) or None
    return _with_details(
        failure.policy.value, emits=failure.escalation, attempts=failure.attempts, final=final
    )


def _aggregate(measure: Aggregate) -> str:
    of = spell_source(measure.expr) if measure.expr else measure.of
    return _with_details(
        f"{measure.function} of {of}" if of else measure.function,
        where=measure.where and spell(measure.where),
        absent="skipped" if measure.skip_absent else None,
        order=" ".join(measure.ranks) or None,
    )


def _paging(paging: Paging) -> str:
    total = ", with a total" if paging.total else ""
    return f"page {paging.page} of size {paging.size}, from {paging.first_page}{total}"


def _precondition(step: Precondition) -> str:
    sent = exact_json.one_line({name: literal.value for name, literal in sorted(step.input.items())})
    fixtures = ", ".join(_pairs(step.fixtures)) or None
    return _with_details(
        f"{step.command} {sent}{f' as {step.actor}' if step.actor else ''}", fixtures=fixtures
    )


def _pairs(entries: Mapping[str, Any]) -> list[str]:
    return [f"{name}: {_text(value)}" for name, value in sorted(entries.items())]


def _command_line(group: CommandGroup, above: str = "") -> list[str]:
    words = f"{above}{group.name}"
    own = [
        _with_details(words, summary=group.summary),
        *(f"{words}: {name}" for name in (*group.commands, *group.views)),
    ]
    return own + [line for each in group.groups for line in _command_line(each, f"{words} ")]


def _setting(stated: Setting) -> str:
    value = stated.value and ("hidden" if stated.secret else spell_source(stated.value))
    return _with_details(
        f"{stated.name}: {stated.type}",
        secret="yes" if stated.secret else None,
        value=value,
        summary=stated.summary,
    )


def _step(step: Step) -> str:
    return _with_details(
        step.command, view=step.view, every=step.every and f"{step.every}s", actor=step.actor
    )


def _selection(stated: Selection) -> str:
    head = f"{stated.name}: the first of {stated.over or ', '.join(stated.first_present)}"
    return _with_details(
        head, where=stated.where and spell(stated.where), excluding=" ".join(stated.excluding) or None
    )


def _periodic(tick: Periodic) -> str:
    context, read = (", ".join(map(_field, each)) or None for each in (tick.context_fields, tick.read_fields))
    host = {"owner": tick.owner, "authority": tick.authority, "context": context, "read": read}
    return _with_details(f"every {tick.every}s", **host, **dict(tick.words))


def _reading(clock: ClockReading) -> str:
    origins = [role if offset is None else f"{role} at {offset}" for role, offset in clock.origins]
    return _with_details(clock.encoding, origins=", ".join(origins) or None)


def _replicas(bounds: tuple[int, int | None]) -> str:
    least, most = bounds
    return f"at least {least}" if most is None else f"{least} to {most}"


_BY_KIND: Mapping[str, Callable[[Any], Written]] = {
    "format-changed": lambda number: f"ess/{number}",
    "kind-changed": lambda body: _BODIES.get(type(body), str(body)),
    "cli-changed": _command_line,
    "fixtures-changed": _pairs,
    "references-changed": _pairs,
    "refusal-policies-changed": _pairs,
    "openness-changed": lambda is_open: "ignored" if is_open else "refused",
    "outcome-emits-each-changed": lambda events: [
        _with_details(name, states=" ".join(states) or None) for name, states in sorted(events.items())
    ],
    "variant-attributes-changed": lambda filled: _pairs(dict(filled)),
    "wait-changed": lambda seconds: f"{seconds}s",
    "replicas-changed": _replicas,
    "requires-changed": lambda needs: [f"{kind}: {name}" for kind, name in needs],
}
_BY_CLASS: Mapping[type, Callable[[Any], str]] = {
    **dict.fromkeys(get_args(Source), spell_source),
    **dict.fromkeys(get_args(Predicate), spell),
    Aggregate: _aggregate,
    ClockReading: _reading,
    Periodic: _periodic,
    ReferencedField: lambda each: f"{each.field} of the {each.entity} at {each.via}",
    RowsEffect: spell_rows_effect,
    Selection: _selection,
    Setting: _setting,
    Step: _step,
    Condition: spell_condition,
    Effect: spell_effect,
    Failure: _failure,
    Field: _field,
    Invariant: lambda stated: stated.text or spell(stated.predicate),
    Paging: _paging,
    Precondition: _precondition,
    Relation: lambda link: f"{link.name}: {link.kind} {link.cardinality} {link.target} via {link.via}",
    Transition: lambda move: f"{', '.join(move.sources)} -> {move.target}",
}
