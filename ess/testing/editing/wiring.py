"""Edits to grants, bindings, components and the system as a whole."""

from __future__ import annotations

from ess.testing.drafting import wiring
from ess.testing.drafting.draft import MEMBERS, Draft, domain_of, names
from ess.testing.drafting.types import literal


def grant_added(draft: Draft) -> None:
    held = draft.dice.pick(draft.every("actors")).setdefault("may", [])
    held.append(draft.dice.pick(name for name in names(draft.every("commands")) if name not in held))


def grant_removed(draft: Draft) -> str:
    held = draft.dice.pick(actor["may"] for actor in draft.every("actors") if actor.get("may"))
    return str(held.pop(draft.dice.below(len(held))))


def grant_moved(draft: Draft) -> None:
    name = grant_removed(draft)
    others = (actor for actor in draft.every("actors") if name not in actor.get("may", ()))
    draft.dice.pick(others).setdefault("may", []).append(name)


def actor_added(draft: Draft) -> None:
    command = draft.dice.pick(draft.every("commands"))
    draft.declare(domain_of(command), "actors", draft.dice.pick(("Admin", "Temp")), may=[command["name"]])


def actor_removed(draft: Draft) -> None:
    draft.remove("actors", draft.dice.pick(draft.every("actors")))


def binding_added(draft: Draft) -> None:
    wiring.add_binding(draft)


def binding_removed(draft: Draft) -> None:
    draft.remove("bindings", draft.dice.pick(draft.every("bindings")))


def binding_replaced(draft: Draft) -> None:
    """The same id, for another event or command."""
    old = draft.dice.pick(each for each in draft.every("bindings") if "id" in each)
    draft.remove("bindings", old)
    wiring.add_binding(draft)
    draft.header["bindings"][-1]["id"] = old["id"]


def mapping_changed(draft: Draft) -> None:
    binding = draft.dice.pick(each for each in draft.every("bindings") if each.get("mapping"))
    command = draft.named("commands", binding["invoke"]["command"]) or {}
    literals = {each["name"]: literal(draft, each["type"], text_only=True) for each in command["input"]}
    name = draft.dice.pick(name for name, value in literals.items() if value is not None)
    binding["mapping"][name] = literals[name]


def failure_policy_changed(draft: Draft) -> None:
    binding = draft.dice.pick(draft.every("bindings"))
    command = draft.named("commands", binding["invoke"]["command"]) or {}
    binding["on_failure"] = wiring.failure_policy(draft, command)


def component_added(draft: Draft) -> None:
    owned = [name for each in draft.every("components") for name in each.get("owns", {}).get("domains", ())]
    wiring.add_component(draft, draft.dice.pick(name for name in draft.domains() if name not in owned))


def component_reach_changed(draft: Draft) -> None:
    component = draft.dice.pick(draft.every("components"))
    component["reached_by"] = "in_process" if component.get("reached_by") == "network" else "network"


def accepted_command_removed(draft: Draft) -> None:
    lists = (each.get("accepts", {}).get("commands") for each in draft.every("components"))
    accepted = draft.dice.pick(filter(None, lists))
    accepted.remove(draft.dice.pick(accepted))


def outcome_group_added(draft: Draft) -> None:
    wiring.add_outcome_group(draft)


def system_changed(draft: Draft) -> None:
    """One of the edits that put everything back to owed."""
    edits = (_raise_version, _raise_format, _invent_key, wiring.add_conversion, wiring.add_precondition)
    draft.dice.pick(edits)(draft)


def _raise_version(draft: Draft) -> None:
    draft.header["version"] = int(str(draft.header.get("version", 1)).removeprefix("v")) + 1


def _raise_format(draft: Draft) -> None:
    draft.header["format"] = f"ess/{draft.format + 1}"


def _invent_key(draft: Draft) -> None:
    draft.dice.pick(draft.every(draft.dice.pick(MEMBERS)))["invented"] = draft.fresh("value")


EDITS = (
    grant_added,
    grant_removed,
    grant_moved,
    actor_added,
    actor_removed,
    binding_added,
    binding_removed,
    binding_replaced,
    mapping_changed,
    failure_policy_changed,
    component_added,
    component_reach_changed,
    accepted_command_removed,
    outcome_group_added,
    system_changed,
)
