"""A random entity, with the commands that its lifecycle needs."""

from __future__ import annotations

from typing import Any

from ess.testing.drafting.commands import add_changer, add_creator, add_mover
from ess.testing.drafting.draft import Draft, field
from ess.testing.drafting.results import TALLY
from ess.testing.drafting.types import new_fields
from ess.testing.drafting.views import add_view
from ess.testing.specification import Document

_STATES = ("New", "Busy", "Held", "Gone")


def add_entity(draft: Draft, domain: str) -> None:
    dice, earlier = draft.dice, draft.every("entities")
    key = draft.declare(domain, "types", "Thing", kind="newtype", of=dice.pick(("Uuid", "Uuid", "String")))
    name = key["name"]
    key["name"] += "Id"
    identity = field(draft.fresh("id"), key["name"])
    entity = draft.declare(domain, "entities", "Thing", identity=identity, fields=new_fields(draft, 1, 3))
    entity.update(name=name, lifecycle=_lifecycle(draft))
    if dice.chance(50):
        entity["fields"].append(field(TALLY, "Integer"))
        entity["invariants"] = [f"{TALLY} >= 0"]
    entity["fields"] += [
        each for actor in draft.within(domain, "actors")[:1] for each in actor.get("attributes", ())
    ]
    if earlier and draft.wants(1, 50):
        _relate(draft, entity, dice.pick(earlier))
    add_creator(draft, entity)
    for transition in entity["lifecycle"]["transitions"]:
        add_mover(draft, entity, transition)
    if dice.chance(60):
        add_changer(draft, entity)
    for _ in range(dice.pick((1, 2, 1, 2, 0))):
        add_view(draft, entity)


def _lifecycle(draft: Draft) -> Document:
    dice = draft.dice
    states = list(_STATES[: dice.pick((1, 2, 2, 3, 3, 4))])
    transitions = [
        {"name": f"to-{state.lower()}", "from": dice.some(states[:index]) or [states[index - 1]], "to": state}
        for index, state in enumerate(states)
        if index
    ]
    if transitions and dice.chance(25):
        transitions.append({"name": "restart", "from": [dice.pick(states[1:])], "to": states[0]})
    left = {state for transition in transitions for state in transition["from"]}
    written: list[Any] = [*states]
    if draft.wants(32, 15):
        written[0] = {"name": states[0], "wire": "fresh"}
    terminal = [state for state in states if state not in left]
    return {"initial": states[0], "states": written, "terminal": terminal, "transitions": transitions}


def _relate(draft: Draft, entity: Document, other: Document) -> None:
    via = field(draft.fresh("ref"), other["identity"]["type"])
    entity["fields"].append(via)
    if draft.dice.chance(50):
        holder, relation = other, {"kind": "owns", "target": entity["name"], "cardinality": "many"}
    else:
        holder, relation = entity, {"kind": "references", "target": other["name"], "cardinality": "one"}
    holder.setdefault("relations", []).append({"name": draft.fresh("link"), **relation, "via": via["name"]})
