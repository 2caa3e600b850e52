"""The random outcomes that stand in front of a command's main one."""

from __future__ import annotations

from collections.abc import Iterator

from ess.testing.drafting.draft import Draft, field, names
from ess.testing.drafting.predicates import Fact, clause, facts, predicate
from ess.testing.drafting.results import caller_attributes, refusal
from ess.testing.specification import Document

MIXED_GUARDS = 27
"""The format from which subject guards, related guards and markers may share a command."""


def input_facts(draft: Draft, command: Document, root: str = "") -> list[Fact]:
    """A guard may not read the input that names its own subject."""
    instances = {outcome.get("instance") for outcome in command["outcomes"]}
    identities = {entity["identity"]["type"] for entity in draft.every("entities")}
    free = [each for each in command.get("input", ()) if each["name"] not in instances]
    return facts(draft, [each for each in free if each["type"] not in identities], root)


def input_refusals(draft: Draft, command: Document) -> Iterator[Document]:
    if draft.wants(MIXED_GUARDS, 8):
        yield refusal(draft, command, external="the gateway is down", before_row=True)
    known = input_facts(draft, command)
    for _ in range(draft.dice.pick((0, 1, 1, 2)) if known else 0):
        yield refusal(draft, command, when=predicate(draft, known))


def external_refusal(draft: Draft, command: Document) -> Document:
    known = input_facts(draft, command)
    eligible = {"when": clause(draft, known)} if known and draft.wants(6, 30) else {}
    return refusal(draft, command, external="a supplier fails", **eligible)


def marker(draft: Draft, command: Document, key: str) -> Document:
    if draft.wants(1, 20):
        return {"name": draft.fresh("ignored-"), key: True, "refuses": False}
    return refusal(draft, command, **{key: True})


def subject_guard(draft: Draft, command: Document, entity: Document, *, moves: bool) -> Iterator[Document]:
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


def related_guards(draft: Draft, command: Document, other: Document) -> Iterator[Document]:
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
