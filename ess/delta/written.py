"""One side of a change as plain data: text, a number, a truth value, a list of texts, or nothing."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeAlias, get_args

from ess import exact_json
from ess.model.commands import Condition, Effect, Source
from ess.model.members import Aggregate, Paging, Relation, Transition
from ess.model.predicates import Invariant, Predicate
from ess.model.spelling import spell, spell_condition, spell_effect, spell_source
from ess.model.types import Enumeration, Field, Newtype, Struct, TaggedUnion
from ess.model.wiring import Failure, Precondition

Written: TypeAlias = str | int | bool | list[str] | None

_BODIES: Mapping[type, str] = {
    Newtype: "newtype",
    Struct: "struct",
    Enumeration: "enum",
    TaggedUnion: "union",
}


def written(kind: str, value: Any, source: Callable[[Source], str] = spell_source) -> Written:
    if kind in _BY_KIND:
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
    return _with_details(
        f"{measure.function} of {measure.of}" if measure.of else measure.function,
        where=measure.where and spell(measure.where),
        absent="skipped" if measure.skip_absent else None,
    )


def _paging(paging: Paging) -> str:
    total = ", with a total" if paging.total else ""
    return f"page {paging.page} of size {paging.size}, from {paging.first_page}{total}"


def _precondition(step: Precondition) -> str:
    sent = exact_json.one_line({name: literal.value for name, literal in sorted(step.input.items())})
    return f"{step.command} {sent}{f' as {step.actor}' if step.actor else ''}"


def _replicas(bounds: tuple[int, int | None]) -> str:
    least, most = bounds
    return f"at least {least}" if most is None else f"{least} to {most}"


_BY_KIND: Mapping[str, Callable[[Any], Written]] = {
    "format-changed": lambda number: f"ess/{number}",
    "kind-changed": lambda body: _BODIES.get(type(body), str(body)),
    "replicas-changed": _replicas,
    "requires-changed": lambda needs: [f"{kind}: {name}" for kind, name in needs],
}
_BY_CLASS: Mapping[type, Callable[[Any], str]] = {
    **dict.fromkeys(get_args(Source), spell_source),
    **dict.fromkeys(get_args(Predicate), spell),
    Aggregate: _aggregate,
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
