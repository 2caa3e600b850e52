"""Random commands. Outcomes are written in the order of precedence, which the late formats insist on."""

from __future__ import annotations

from ess.testing.drafting import guards
from ess.testing.drafting.draft import Draft, domain_of, field, names
from ess.testing.drafting.predicates import predicate
from ess.testing.drafting.results import TALLY, announce, refusal, store
from ess.testing.drafting.types import literal, new_fields
from ess.testing.specification import Document


def add_creator(draft: Draft, entity: Document) -> None:
    dice, identity = draft.dice, entity["identity"]
    supplied = draft.wants(16, 35)
    command = _declare(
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
    if (known := guards.input_facts(draft, command)) and dice.chance(25):
        into = {"into": dice.pick(names(entity["lifecycle"]["states"]))} if draft.wants(15, 60) else {}
        command["outcomes"].append(
            _effective(draft, command, entity, when=predicate(draft, known), **creates, **into)
        )
    _finish(draft, command, _effective(draft, command, entity, **creates))


def add_mover(draft: Draft, entity: Document, transition: Document) -> None:
    command = _addressing(draft, entity, "Move", 15)
    mixes = draft.admits(guards.MIXED_GUARDS)
    guarded = _add_row_guards(draft, command, entity, moves=True)
    moves = f"{entity['name']}.{transition['name']}"
    _finish(
        draft, command, _effective(draft, command, entity, moves=moves, instance=entity["identity"]["name"])
    )
    can_be_wrong = set(names(entity["lifecycle"]["states"])) - set(transition["from"])
    if can_be_wrong and (mixes or not guarded) and draft.dice.chance(75):
        command["outcomes"].append(guards.marker(draft, command, "wrong_state"))


def add_changer(draft: Draft, entity: Document) -> None:
    """A command that updates, deletes or preserves a row."""
    act = "deletes" if draft.wants(15, 25) else "preserves" if draft.wants(27, 10) else "updates"
    command = _addressing(draft, entity, act.capitalize()[:-1], 50 if act == "updates" else 0)
    _add_row_guards(draft, command, entity, moves=False)
    keys = {act: entity["name"], "instance": entity["identity"]["name"]}
    _finish(draft, command, _effective(draft, command, entity, **keys))


def add_plain_command(draft: Draft, domain: str) -> None:
    command = _declare(draft, domain, "Do", [])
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


def _declare(draft: Draft, domain: str, stem: str, given: list[Document]) -> Document:
    own = new_fields(draft, 0, 2)
    for each in own:
        if draft.wants(11, 10) and (example := literal(draft, each["type"])) is not None:
            each["example"] = example
    command = draft.declare(domain, "commands", stem, input=[*given, *own], outcomes=[])
    if (actors := draft.within(domain, "actors")) and not draft.dice.chance(15):
        for actor in draft.dice.shuffled(actors)[: draft.dice.pick((1, 1, 2))]:
            actor.setdefault("may", []).append(command["name"])
    if draft.wants(1, 5):
        command["refs"] = ["wiki:commands"]
    command["outcomes"] += guards.input_refusals(draft, command)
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
    return _declare(draft, domain_of(entity), stem, [entity["identity"], *_settable(draft, entity, percent)])


def _add_row_guards(draft: Draft, command: Document, entity: Document, *, moves: bool) -> bool:
    """Returns whether a subject or related guard was added, which older formats mix with little else."""
    mixes, outcomes = draft.admits(guards.MIXED_GUARDS), command["outcomes"]
    unknown = draft.wants(15, 40)
    if unknown:
        outcomes.append(guards.marker(draft, command, "unknown_instance"))
    before = len(outcomes)
    if draft.wants(9, 35):
        outcomes += guards.subject_guard(draft, command, entity, moves=moves)
    if mixes or (len(outcomes) == before and not unknown):
        _add_related_guards(draft, command, entity, 20)
    return len(outcomes) > before


def _add_related_guards(draft: Draft, command: Document, entity: Document, percent: int) -> None:
    others = [each for each in draft.every("entities") if each is not entity]
    if others and draft.wants(18, percent):
        command["outcomes"] += guards.related_guards(draft, command, draft.dice.pick(others))


def _effective(draft: Draft, command: Document, entity: Document, **keys: object) -> Document:
    outcome = {"name": draft.fresh("done-"), **keys}
    if "deletes" not in keys and "preserves" not in keys:
        store(draft, command, outcome, entity)
    if "preserves" not in keys:
        announce(draft, command, outcome, entity)
    return outcome


def _finish(draft: Draft, command: Document, main: Document) -> None:
    """The main outcome is the default, or else has a guard and leaves the default to a refusal."""
    outcomes, known = command["outcomes"], guards.input_facts(draft, command)
    plain = all(outcome.keys() & {"when", "external"} for outcome in outcomes)
    externals = [guards.external_refusal(draft, command)] if draft.dice.chance(20) else []
    if known and draft.dice.chance(25):
        outcomes += [{**main, "when": predicate(draft, known)}, *externals, refusal(draft, command)]
    else:
        outcomes += [*externals, main]
    if plain and not draft.admits(guards.MIXED_GUARDS) and draft.dice.chance(30):
        command["outcomes"] = draft.dice.shuffled(outcomes)
