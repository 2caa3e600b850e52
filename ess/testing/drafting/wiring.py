"""Random actors, bindings, components, outcome groups and preconditions."""

from __future__ import annotations

from typing import Any

from ess.testing.dice import NoChoice
from ess.testing.drafting.draft import Draft, act_of, domain_of, field, names
from ess.testing.drafting.types import literal
from ess.testing.specification import Document


def add_actors(draft: Draft, domain: str) -> None:
    attributes = {"attributes": [field("desk", "String")]} if draft.wants(16, 30) else {}
    for _ in range(draft.dice.pick((0, 1, 2, 2, 3))):
        draft.declare(domain, "actors", "Role", may=[], **attributes)


def add_binding(draft: Draft) -> None:
    """Most often to a command that has an effect, and never so that events set each other off for ever."""
    callable_by_a_binding = [each for each in draft.every("commands") if "caller" not in repr(each)]
    emitted = {name for _, outcome in draft.outcomes() for name in outcome.get("emits", ())}
    pairs = [
        (event, command)
        for command in callable_by_a_binding
        for set_off in [_events_set_off(draft, command)]
        for event in draft.every("events")
        if event["name"] in emitted - set_off and _can_map(draft, event, command)
    ]
    effective = [pair for pair in pairs if any(map(act_of, pair[1]["outcomes"]))]
    event, command = draft.dice.pick(effective if effective and not draft.dice.chance(30) else pairs)
    binding = {
        "id": draft.fresh("reaction-"),
        "when": {"event": event["name"]},
        "invoke": {"command": command["name"]},
        "mapping": _mapping(draft, event, command),
        "delivery": "at_most_once" if draft.wants(1, 20) else "at_least_once",
        "on_failure": failure_policy(draft, command),
    }
    draft.wire("bindings", binding)


def failure_policy(draft: Draft, command: Document) -> Any:
    if draft.wants(16, 25):
        final = draft.dice.some(names(each for each in command["outcomes"] if "error" in each), 30)
        return {"retry": {"attempts": draft.dice.between(2, 3), **({"final": final} if final else {})}}
    if draft.dice.chance(30):
        return {"escalate": {"emits": draft.declare(domain_of(command), "events", "GivenUp")["name"]}}
    return draft.dice.pick(("retry", "drop"))


def _events_set_off(draft: Draft, command: Document) -> set[str]:
    reached: set[str] = set()
    pending = [command]
    while pending:
        new = {name for outcome in pending.pop()["outcomes"] for name in outcome.get("emits", ())} - reached
        reached |= new
        invoked = [
            each["invoke"]["command"] for each in draft.every("bindings") if each["when"]["event"] in new
        ]
        pending += [each for each in draft.every("commands") if each["name"] in invoked]
    return reached


def _can_map(draft: Draft, event: Document, command: Document) -> bool:
    offered = {"String", *(each["type"] for each in event.get("fields", ()))}
    return all(
        wanted in offered or wanted.startswith("Optional<") or _is_enum(draft, wanted)
        for wanted in (each["type"] for each in command.get("input", ()))
    )


def _is_enum(draft: Draft, spelled_type: str) -> bool:
    return (draft.named("types", spelled_type) or {}).get("kind") == "enum"


def _mapping(draft: Draft, event: Document, command: Document) -> Document:
    mapping = {}
    for each in command.get("input", ()):
        copies = [
            f"event.{given['name']}" for given in event.get("fields", ()) if given["type"] == each["type"]
        ]
        mapping[each["name"]] = (
            draft.dice.pick(copies) if copies else literal(draft, each["type"], text_only=True)
        )
    return {name: origin for name, origin in mapping.items() if origin is not None}


def add_component(draft: Draft, domain: str) -> None:
    name = draft.fresh("service-")
    component = {
        "component": name,
        "owns": {"domains": [domain]},
        "accepts": {"commands": names(draft.within(domain, "commands"))},
        "publishes": {"events": names(draft.within(domain, "events"))},
        "reached_by": draft.dice.pick(("in_process", "network")),
    }
    draft.wire("components", component)
    if draft.dice.chance(40):
        workloads = draft.header.setdefault("topology", {"workloads": {}})["workloads"]
        workloads[name] = {"replicas": {"min": draft.dice.between(1, 2)}, "requires": [{"queue": "jobs"}]}


def add_conversion(draft: Draft) -> None:
    converted = [each["from"] for each in draft.every("conversions")]
    newtype = draft.dice.pick(
        each for each in draft.every("types") if "of" in each and each["name"] not in converted
    )
    draft.wire("conversions", {"from": newtype["name"], "to": newtype["of"], "because": "It is stored so."})


def add_outcome_group(draft: Draft) -> None:
    if not draft.admits(12):
        raise NoChoice
    domain = domain_of(draft.dice.pick(draft.every("commands")))
    error = draft.declare(domain, "errors", "Offline")["name"]
    outcome = {"name": draft.fresh("offline-"), "external": "the link is lost", "error": error}
    draft.wire("outcome_groups", {"name": draft.fresh("group-"), "domain": domain, "outcomes": [outcome]})


def add_precondition(draft: Draft) -> None:
    if not draft.admits(15):
        raise NoChoice
    domain = draft.dice.pick(draft.domains())
    event = draft.declare(domain, "events", "Started")["name"]
    outcomes = [{"name": "started", "emits": [event]}]
    command = draft.declare(domain, "commands", "Start", input=[field("pin", "Integer")], outcomes=outcomes)
    actor = draft.declare(domain, "actors", "Starter", may=[command["name"]])
    draft.wire("preconditions", {"command": command["name"], "as": actor["name"], "input": {"pin": 7}})
