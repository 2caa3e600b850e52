"""What a random outcome stores, emits, or refuses with."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ess.testing.drafting.draft import Draft, domain_of, field, names, stored_fields
from ess.testing.drafting.types import literal
from ess.testing.specification import Document

TALLY = "tally"
"""The field that entity invariants read. It starts at a literal and only grows, so they hold."""
GENERATED = {"generated": True}
_COMPLETE_PAYLOADS = 4


def caller_attributes(draft: Draft, command: Document) -> list[Document]:
    held = [
        actor.get("attributes", [])
        for actor in draft.every("actors")
        if command["name"] in actor.get("may", ())
    ]
    return [each for each in held[0] if all(each in other for other in held)] if held else []


def source(draft: Draft, command: Document, target: Document, subject: Document | None, *, sets: bool) -> Any:
    """Where `target` gets its value, or `None` if it can get none. `subject` is the entity of a held row."""
    inputs = [each for each in command.get("input", ()) if each["type"] == target["type"]]
    copies = [f"input.{each['name']}" for each in inputs]
    if target["name"] in names(inputs) and not draft.dice.chance(20):
        return f"input.{target['name']}"
    written = literal(draft, target["type"], text_only=not draft.later)
    options = [
        *copies,
        *[written][: written is not None],
        *_later_sources(draft, command, target, subject, sets),
    ]
    return draft.dice.pick(options) if options else None


def _later_sources(
    draft: Draft, command: Document, target: Document, subject: Document | None, sets: bool
) -> Iterator[Any]:
    wanted = target["type"]
    if draft.admits(14):
        stored = subject.get("fields", ()) if subject else ()
        yield from ({"subject": each["name"]} for each in stored if each["type"] == wanted)
        optional = [each for each in command.get("input", ()) if each["type"] == f"Optional<{wanted}>"]
        fallback = literal(draft, wanted) if optional and draft.admits(16) else None
        yield from ({"input": each["name"], "else": fallback or GENERATED} for each in optional)
        yield from _built(draft, wanted)
        if sets and subject and wanted in ("Integer", "Decimal"):
            yield {"increment": draft.dice.pick((1, -2))}
    if draft.admits(16):
        yield from (
            {"caller": each["name"]} for each in caller_attributes(draft, command) if each["type"] == wanted
        )
        yield from _related(draft, command, wanted)
    if sets and wanted.startswith("Optional<"):
        yield {"cleared": True}
    if draft.admits(14 if sets else _COMPLETE_PAYLOADS) and draft.dice.chance(20):
        yield GENERATED


def _built(draft: Draft, wanted: str) -> Iterator[Document]:
    declared = draft.named("types", wanted)
    if declared and declared.get("fields") and "invariants" not in declared:
        members = {each["name"]: literal(draft, each["type"]) for each in declared["fields"]}
        yield {name: GENERATED if value is None else value for name, value in members.items()}


def _related(draft: Draft, command: Document, wanted: str) -> Iterator[Document]:
    """Only rows whose absence the command refuses are sure to be there."""
    for outcome in command["outcomes"]:
        guard = outcome.get("when_related", {})
        if guard.get("exists") is False and (entity := identified(draft, command, guard.get("via", ""))):
            fields = [each["name"] for each in entity.get("fields", ()) if each["type"] == wanted]
            yield from ({"related": {"via": guard["via"], "field": name}} for name in fields)


def identified(draft: Draft, command: Document, via: str) -> Document | None:
    types = [each["type"] for each in command.get("input", ()) if f"input.{each['name']}" == via]
    return next((each for each in draft.every("entities") if each["identity"]["type"] in types), None)


def store(draft: Draft, command: Document, outcome: Document, entity: Document) -> None:
    """Give an outcome its `sets`."""
    creates, sets = "creates" in outcome, {}
    for target in entity.get("fields", ()) if draft.later else ():
        if target["name"] == TALLY:
            counted = {"increment": 1} if draft.wants(14, 50) else None
            sets[TALLY] = draft.dice.between(0, 2) if creates else counted
        elif target["name"] in names(command["input"]) or draft.dice.chance(85 if creates else 25):
            sets[target["name"]] = source(draft, command, target, None if creates else entity, sets=True)
    if written := {name: value for name, value in sets.items() if value is not None}:
        outcome["sets"] = written


def announce(draft: Draft, command: Document, outcome: Document, entity: Document | None) -> None:
    """Make an outcome emit a new event, which carries the subject's identity if there is one."""
    held = entity if entity and "creates" not in outcome else None
    identity = [entity["identity"]] if entity else []
    others = [each for each in command["input"] if each not in identity]
    stored = (
        [each for each in held.get("fields", ()) if each["name"] not in names(others)]
        if held and draft.admits(14)
        else []
    )
    shown = [*identity, *draft.dice.some(others, 60), *draft.dice.some(stored, 20)]
    fields = [field(each["name"], each["type"]) for each in shown]
    event = draft.declare(domain_of(command), "events", "Happened", fields=fields)
    emit(draft, command, outcome, event, held)
    if identity and (identity[0] in command["input"] or draft.admits(_COMPLETE_PAYLOADS)):
        name = identity[0]["name"]
        origin = f"input.{name}" if identity[0] in command["input"] else GENERATED
        outcome.setdefault("payload", {}).setdefault(event["name"], {})[name] = origin
    if held and draft.wants(23, 15):
        fields.append(field("was", stored_fields(held)[-1]["type"]))
        outcome["payload"][event["name"]]["was"] = {"subject": "state"}


def emit(draft: Draft, command: Document, outcome: Document, event: Document, held: Document | None) -> None:
    outcome.setdefault("emits", []).append(event["name"])
    fallback = GENERATED if draft.admits(_COMPLETE_PAYLOADS) else None
    for target in event.get("fields", ()):
        found = source(draft, command, target, held, sets=False)
        if found is not None or fallback:
            written = outcome.setdefault("payload", {}).setdefault(event["name"], {})
            written[target["name"]] = fallback if found is None else found


def refusal(draft: Draft, command: Document, **condition: Any) -> Document:
    """An outcome with this condition, and an error that is new or shared."""
    domain = domain_of(command)
    shared = [each for each in draft.within(domain, "errors") if not each.get("fields")]
    outcome = {"name": draft.fresh("refused-"), **condition}
    if shared and draft.dice.chance(40):
        return {**outcome, "error": draft.dice.pick(shared)["name"]}
    echoed = [field(each["name"], each["type"]) for each in draft.dice.some(command.get("input", ()), 15)]
    error = draft.declare(domain, "errors", "Problem", fields=echoed)["name"]
    if echoed and draft.admits(19):
        outcome["payload"] = {error: {name: f"input.{name}" for name in names(echoed)}}
    return {**outcome, "error": error}
