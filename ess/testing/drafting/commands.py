"""Random commands. Outcomes are written in the order of precedence, which the late formats insist on."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ess.testing.drafting.values import (
    Fact,
    clause,
    facts,
    literal,
    new_fields,
    predicate,
)
from ess.testing.specification import (
    Document,
    Draft,
    domain_of,
    field,
    names,
    stored_fields,
)

_MIXED_GUARDS = 27
"""The format from which subject guards, related guards and markers may share a command."""
TALLY = "tally"
"""The field that entity invariants read. It starts at a literal and only grows, so they hold."""
GENERATED = {"generated": True}
_COMPLETE_PAYLOADS = 4


def add_creator(draft: Draft, entity: Document) -> None:
    dice, identity = draft.dice, entity["identity"]
    supplied = draft.wants(16, 35)
    command = new_command(
        draft, domain_of(entity), "Make", [*[identity][:supplied], *_settable(draft, entity, 80)]
    )
    creates = {"creates": entity["name"], "instance": identity["name"]}
    if supplied and dice.chance(35):
        command["outcomes"].append(_effective(draft, command, entity, unknown_instance=True, **creates))
        updates = _effective(draft, command, entity, updates=entity["name"], instance=identity["name"])
        command["outcomes"].append(updates)
        return
    if supplied:
        command["outcomes"].append(refusal(draft, command, existing_instance=True))
    _add_related_guards(draft, command, entity, 45)
    if (known := input_facts(draft, command)) and dice.chance(25):
        into = {"into": dice.pick(names(entity["lifecycle"]["states"]))} if draft.wants(15, 60) else {}
        command["outcomes"].append(
            _effective(draft, command, entity, when=predicate(draft, known), **creates, **into)
        )
    _finish(draft, command, _effective(draft, command, entity, **creates))


def add_mover(draft: Draft, entity: Document, transition: Document) -> None:
    command = _addressing(draft, entity, "Move", 15)
    mixes = draft.admits(_MIXED_GUARDS)
    guarded = _add_row_guards(draft, command, entity, moves=True)
    moves = f"{entity['name']}.{transition['name']}"
    _finish(
        draft, command, _effective(draft, command, entity, moves=moves, instance=entity["identity"]["name"])
    )
    can_be_wrong = set(names(entity["lifecycle"]["states"])) - set(transition["from"])
    if can_be_wrong and (mixes or not guarded) and draft.dice.chance(75):
        command["outcomes"].append(_marker(draft, command, "wrong_state"))


def add_changer(draft: Draft, entity: Document) -> None:
    """A command that updates, deletes or preserves a row."""
    act = "deletes" if draft.wants(15, 25) else "preserves" if draft.wants(27, 10) else "updates"
    command = _addressing(draft, entity, act.capitalize()[:-1], 50 if act == "updates" else 0)
    _add_row_guards(draft, command, entity, moves=False)
    keys = {act: entity["name"], "instance": entity["identity"]["name"]}
    _finish(draft, command, _effective(draft, command, entity, **keys))


def add_plain_command(draft: Draft, domain: str) -> None:
    command = new_command(draft, domain, "Do", [])
    main: Document = {"name": draft.fresh("done-")}
    if draft.wants(15, 15):
        main["accepts"] = "nothing"
    else:
        announce(draft, command, main, None)
        if draft.wants(17, 30):
            _respond(draft, command, main)
    _finish(draft, command, main)


def _respond(draft: Draft, command: Document, outcome: Document) -> None:
    receipt, event = field("receipt", "Uuid"), draft.within(domain_of(command), "events")[-1]
    command["response"] = [receipt]
    event["fields"].append(receipt)
    outcome["returns"] = True
    outcome.setdefault("payload", {}).setdefault(event["name"], {})["receipt"] = {"response": "receipt"}


def new_command(draft: Draft, domain: str, stem: str, given: list[Document]) -> Document:
    own = new_fields(draft, 0, 2)
    for each in own:
        if draft.wants(11, 10) and (example := literal(draft, each["type"])) is not None:
            each["example"] = example
    command = draft.declare(domain, "commands", stem, input=[*given, *own], outcomes=[])
    actors = [each for each in draft.within(domain, "actors") if not each.get("system")]
    if actors and not draft.dice.chance(15):
        for actor in draft.dice.shuffled(actors)[: draft.dice.pick((1, 1, 2))]:
            actor.setdefault("may", []).append(command["name"])
    if draft.wants(1, 5):
        command["refs"] = ["wiki:commands"]
    command["outcomes"] += _input_refusals(draft, command)
    return command


def _settable(draft: Draft, entity: Document, percent: int) -> list[Document]:
    """Inputs for some of the entity's fields, now and then an optional one for a required field."""
    chosen = draft.dice.some((each for each in entity.get("fields", ()) if each["name"] != TALLY), percent)
    return [
        field(each["name"], f"Optional<{each['type']}>" if _may_default(draft, each) else each["type"])
        for each in chosen
    ]


def _may_default(draft: Draft, stored: Document) -> bool:
    return stored["type"] in ("Integer", "String") and draft.wants(14, 20)


def _addressing(draft: Draft, entity: Document, stem: str, percent: int) -> Document:
    return new_command(
        draft, domain_of(entity), stem, [entity["identity"], *_settable(draft, entity, percent)]
    )


def _add_row_guards(draft: Draft, command: Document, entity: Document, *, moves: bool) -> bool:
    """Returns whether a subject or related guard was added, which older formats mix with little else."""
    mixes, outcomes = draft.admits(_MIXED_GUARDS), command["outcomes"]
    unknown = draft.wants(15, 40)
    if unknown:
        outcomes.append(_marker(draft, command, "unknown_instance"))
    before = len(outcomes)
    if draft.wants(9, 35):
        outcomes += _subject_guard(draft, command, entity, moves=moves)
    if mixes or (len(outcomes) == before and not unknown):
        _add_related_guards(draft, command, entity, 20)
    return len(outcomes) > before


def _add_related_guards(draft: Draft, command: Document, entity: Document, percent: int) -> None:
    others = [each for each in draft.every("entities") if each is not entity]
    if others and draft.wants(18, percent):
        command["outcomes"] += _related_guards(draft, command, draft.dice.pick(others))


def _effective(draft: Draft, command: Document, entity: Document, **keys: object) -> Document:
    outcome = {"name": draft.fresh("done-"), **keys}
    if "deletes" not in keys and "preserves" not in keys:
        _store(draft, command, outcome, entity)
    if "preserves" not in keys:
        announce(draft, command, outcome, entity)
    return outcome


def _finish(draft: Draft, command: Document, main: Document) -> None:
    """The main outcome is the default, or else has a guard and leaves the default to a refusal."""
    outcomes, known = command["outcomes"], input_facts(draft, command)
    plain = all(outcome.keys() & {"when", "external"} for outcome in outcomes)
    externals = [external_refusal(draft, command)] if draft.dice.chance(20) else []
    if known and draft.dice.chance(25):
        outcomes += [{**main, "when": predicate(draft, known)}, *externals, refusal(draft, command)]
    else:
        outcomes += [*externals, main]
    if plain and not draft.admits(_MIXED_GUARDS) and draft.dice.chance(30):
        command["outcomes"] = draft.dice.shuffled(outcomes)


def input_facts(draft: Draft, command: Document, root: str = "") -> list[Fact]:
    """A guard may not read the input that names its own subject."""
    instances = {outcome.get("instance") for outcome in command["outcomes"]}
    identities = {entity["identity"]["type"] for entity in draft.every("entities")}
    free = [each for each in command.get("input", ()) if each["name"] not in instances]
    return facts(draft, [each for each in free if each["type"] not in identities], root)


def _input_refusals(draft: Draft, command: Document) -> Iterator[Document]:
    if draft.wants(_MIXED_GUARDS, 8):
        yield refusal(draft, command, external="the gateway is down", before_row=True)
    known = input_facts(draft, command)
    for _ in range(draft.dice.pick((0, 1, 1, 2)) if known else 0):
        yield refusal(draft, command, when=predicate(draft, known))


def external_refusal(draft: Draft, command: Document) -> Document:
    known = input_facts(draft, command)
    eligible = {"when": clause(draft, known)} if known and draft.wants(6, 30) else {}
    return refusal(draft, command, external="a supplier fails", **eligible)


def _marker(draft: Draft, command: Document, key: str) -> Document:
    if draft.wants(1, 20):
        return {"name": draft.fresh("ignored-"), key: True, "refuses": False}
    return refusal(draft, command, **{key: True})


def _subject_guard(draft: Draft, command: Document, entity: Document, *, moves: bool) -> Iterator[Document]:
    """At most one. A guard on the state is kept from a command that moves, whose routes it must match."""
    states = names(entity["lifecycle"]["states"])
    stored = facts(draft, entity.get("fields", ()))
    enums = [fact for fact in stored if fact.variants and not fact.optional and "." not in fact.path]
    shared = [each for each in caller_attributes(draft, command) if each in entity.get("fields", ())]
    if not moves and len(states) > 1 and draft.wants(18, 40):
        yield refusal(draft, command, when_subject_state=draft.dice.pick(states))
    elif shared and draft.dice.chance(60):
        name = shared[0]["name"]
        yield refusal(draft, command, when_subject={"predicate": f"{name} != caller.{name}"})
    elif enums and draft.dice.chance(40):
        fact = draft.dice.pick(enums)
        guard = {"field": fact.path, "equals": draft.dice.pick(fact.variants)}
        yield refusal(draft, command, when_subject=guard)
    elif stored:
        known = [*stored, *(input_facts(draft, command, "input.") if draft.wants(15, 30) else ())]
        yield refusal(draft, command, when_subject={"predicate": predicate(draft, known)})


def _related_guards(draft: Draft, command: Document, other: Document) -> Iterator[Document]:
    """Guards on a row of `other` that an input names, or on the rows that a query finds."""
    known = facts(draft, other.get("fields", ()))
    states = facts(draft, [field("state", f"{other['name']}.State")])
    if draft.wants(22, 40):
        tests: list[Document] = [{"exists": True}, {"count": {"gte": 2}}, {"exists": False}, {}]
        test = draft.dice.pick(tests)
        test = test or {"forall": clause(draft, known + states)}
        query = {"entity": other["name"], "where": clause(draft, states + known), **test}
        yield refusal(draft, command, when_related=query)
        return
    if other["identity"]["type"] not in [each["type"] for each in command["input"]]:
        command["input"].append(field(draft.fresh("ref"), other["identity"]["type"]))
    via = next(
        f"input.{each['name']}" for each in command["input"] if each["type"] == other["identity"]["type"]
    )
    yield refusal(draft, command, when_related={"via": via, "exists": False})
    if (known := known + (states if draft.admits(20) else [])) and draft.dice.chance(60):
        yield refusal(draft, command, when_related={"via": via, "predicate": clause(draft, known)})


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
        if guard.get("exists") is False and (entity := _identified(draft, command, guard.get("via", ""))):
            fields = [each["name"] for each in entity.get("fields", ()) if each["type"] == wanted]
            yield from ({"related": {"via": guard["via"], "field": name}} for name in fields)


def _identified(draft: Draft, command: Document, via: str) -> Document | None:
    types = [each["type"] for each in command.get("input", ()) if f"input.{each['name']}" == via]
    return next((each for each in draft.every("entities") if each["identity"]["type"] in types), None)


def _store(draft: Draft, command: Document, outcome: Document, entity: Document) -> None:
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


def refuse_first(draft: Draft, command: Document, when: Any) -> None:
    outcomes = command["outcomes"]
    outcomes.insert(int("input_absent" in outcomes[0]), refusal(draft, command, when=when))
