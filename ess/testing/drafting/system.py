"""A whole random specification, with the actors, bindings and components that tie it together."""

from __future__ import annotations

from typing import Any

from ess.testing.dice import Dice, NoChoice
from ess.testing.drafting import entities, rarer
from ess.testing.drafting.commands import (
    add_plain_command,
    new_command,
    refusal,
)
from ess.testing.drafting.values import (
    WORDS,
    add_type,
    literal,
)
from ess.testing.specification import (
    Constructs,
    Document,
    Draft,
    Specification,
    act_of,
    domain_of,
    emitted_by,
    field,
    names,
)

CORE = 0
FORMATS = (CORE, 37, 38, 26, 37, 1, 38, 18, 22, 37, 38, 37)
"""Both sides of each change to precedence, with the newest formats the most likely."""


def specification(dice: Dice, *, later: bool = True, max_domains: int = 2) -> Specification:
    number = dice.pick(FORMATS) if later else CORE
    domains = [f"demo.area{index}" for index in range(dice.between(1, max_domains))]
    files: dict[str, Document] = {
        "system.yaml": {"format": f"ess/{max(number, 1)}", "system": "demo", "version": 1}
    }
    files |= {f"{domain.removeprefix('demo.')}.yaml": {"domain": domain} for domain in domains}
    draft = Draft(files, dice, later=number != CORE)
    for domain in domains:
        _fill(draft, domain)
    for _ in range(dice.pick((0, 1, 2, 2, 3, 3))):
        draft.attempt(add_rarer)
    extras = [add_conversion, add_outcome_group, add_precondition]
    for add in [*[add_binding] * dice.below(4), *dice.some(extras, 12)]:
        draft.attempt(add)
    for domain in dice.some(unowned_domains(draft), 40):
        add_component(draft, domain)
    return draft.finished()


def add_rarer(draft: Draft) -> None:
    draft.dice.pick(add for add, since in RARER.items() if draft.admits(since))(draft)


def _fill(draft: Draft, domain: str) -> None:
    for _ in range(draft.dice.between(0, 3)):
        add_type(draft, domain)
    add_actors(draft, domain)
    for _ in range(draft.dice.pick((1, 1, 1, 2))):
        entities.add_entity(draft, domain)
    if draft.dice.chance(50):
        add_plain_command(draft, domain)


def add_actors(draft: Draft, domain: str) -> None:
    attributes = {"attributes": [field("desk", "String")]} if draft.wants(16, 30) else {}
    for _ in range(draft.dice.pick((0, 1, 2, 2, 3))):
        draft.declare(domain, "actors", "Role", may=[], **attributes)


def add_binding(draft: Draft) -> None:
    """Most often to a command that has an effect, and never so that events set each other off for ever."""
    issued = [name for actor in draft.every("actors") if actor.get("system") for name in actor.get("may", ())]
    callable_by_a_binding = [
        each for each in draft.every("commands") if "caller" not in repr(each) and each["name"] not in issued
    ]
    emitted = {name for _, outcome in draft.outcomes() for name in emitted_by(outcome)}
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
        new = {name for outcome in pending.pop()["outcomes"] for name in emitted_by(outcome)} - reached
        reached |= new
        invoked = [
            each["invoke"]["command"] for each in draft.every("bindings") if each["when"].get("event") in new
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


def unowned_domains(draft: Draft) -> list[str]:
    owned = [name for each in draft.every("components") for name in each.get("owns", {}).get("domains", ())]
    return [name for name in draft.domains() if name not in owned]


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
        workloads[name] = {
            "replicas": {"min": draft.dice.between(1, 2)},
            "stateless": True,
            "requires": [{"queue": "jobs"}],
        }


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


def _bind_to_log(draft: Draft, when: Document, mapping: Document, **keys: Any) -> Document:
    """A binding to a new command that publishes its input, and that can fail in two ways."""
    inputs = [field("text", "Optional<String>"), field("number", "Optional<Integer>")]
    command = draft.declare(draft.dice.pick(draft.domains()), "commands", "Log", input=inputs, outcomes=[])
    event = draft.declare(domain_of(command), "events", "Logged", fields=inputs)["name"]
    payload = {event: {name: f"input.{name}" for name in names(inputs)}}
    command["outcomes"] += [refusal(draft, command, external=cause) for cause in ("it is full", "it is busy")]
    command["outcomes"].append({"name": "logged", "emits": [event], "payload": payload})
    binding = {"id": draft.fresh("reaction-"), "when": when, "invoke": {"command": command["name"]}, **keys}
    binding |= {"mapping": mapping, "delivery": "at_least_once", "on_failure": failure_policy(draft, command)}
    draft.wire("bindings", binding)
    return binding


def _published(draft: Draft, *fields: Document) -> str:
    """An event with these fields, which a new command copies from its input."""
    domain = draft.dice.pick(draft.domains())
    event: str = draft.declare(domain, "events", "Reported", fields=list(fields))["name"]
    payload = {event: {name: f"input.{name}" for name in names(fields)}}
    command = new_command(draft, domain, "Report", list(fields))
    command["outcomes"].append({"name": draft.fresh("done-"), "emits": [event], "payload": payload})
    return event


def _binding_condition(draft: Draft) -> None:
    event = _published(draft, field("kind", "String"), field("note", "Optional<String>"))
    test = f"event.kind {draft.dice.pick(('==', '!='))} {draft.dice.pick(WORDS)}"
    where = draft.dice.pick(
        (test, "event.note == red", {"all": ["defined(event.note)", test]}, {"not": test})
    )
    _bind_to_log(draft, {"event": event, "where": where}, {"text": "event.note"})


def _mapping_constant(draft: Draft) -> None:
    _bind_to_log(draft, {"event": _published(draft)}, {"number": draft.dice.between(0, 9)})


def _refusal_policies(draft: Draft) -> None:
    binding = _bind_to_log(draft, {"event": _published(draft)}, {"text": "red"})
    binding["on_failure"] = refusal_policies(
        draft, draft.named("commands", binding["invoke"]["command"]) or {}
    )


def refusal_policies(draft: Draft, command: Document) -> Document:
    one = draft.dice.pick(names(each for each in command["outcomes"] if "error" in each))
    its_own, the_rest = draft.dice.shuffled(("drop", "retry", "escalate"))[:2]
    policies: Document = {its_own: {"outcomes": [one]}, the_rest: {"except": [one]}}
    if "escalate" in policies:
        policies["escalate"]["emits"] = draft.declare(domain_of(command), "events", "GivenUp")["name"]
    if "retry" in policies and draft.dice.chance(60):
        policies["retry"]["attempts"] = draft.dice.between(2, 3)
    return policies


def _delivery_context(draft: Draft) -> None:
    event = draft.declare(
        draft.dice.pick(draft.domains()), "events", "Arrived", fields=[field("size", "Integer")]
    )
    when = {
        "event": event["name"],
        "context_fields": [field("channel", "String")],
        "context_authority": "bus",
    }
    _bind_to_log(draft, when, {"text": "context.channel", "number": "event.size"})


def _selections(draft: Draft) -> None:
    members = [field("kind", "String"), field("size", "Integer")]
    item = draft.declare(draft.dice.pick(draft.domains()), "types", "Item", kind="struct", fields=members)
    listed = f"List<{item['name']}>"
    selections = [
        {"name": "one", "first": {"in": "items", "where": f"item.kind == {draft.dice.pick(WORDS)}"}},
        {"name": "other", "first": {"in": "items", "where": "item.kind != blue", "excluding": ["one"]}},
        {"name": "either", "first_present": draft.dice.shuffled(("one", "other"))},
    ]
    _bind_to_log(
        draft,
        {"event": _published(draft, field("items", listed))},
        {
            "text": {"selection": "other", "path": ["kind"]},
            "number": {"selection": "either", "path": ["size"]},
        },
        selection_inputs=[{"name": "items", "from": "event.items", "as": listed}],
        selections=selections,
    )


def _periodic(draft: Draft) -> None:
    host = {"owner": "scheduler", "authority": "clock", "eligibility": "always"}
    facts = {"context_fields": [field("shard", "Integer")], "read_fields": [field("status", "String")]}
    words = {
        "anchor": "host_activation",
        "first": "after_period",
        "cadence": "fixed_rate",
        "overlap": "serial",
    }
    words |= {"missed": "coalesce_one", "lifetime": "host_instance", "cancellation": "stop_acknowledged"}
    periodic = {"every": "PT60S", "host": host | facts, **dict(draft.dice.some(words.items()))}
    _bind_to_log(draft, {"periodic": periodic}, {"text": "host_read.status", "number": "host_context.shard"})


def _component(draft: Draft) -> Document:
    if not draft.every("components"):
        add_component(draft, draft.dice.pick(draft.domains()))
    return draft.dice.pick(draft.every("components"))


def _command_line(draft: Draft) -> None:
    component = _component(draft)
    accepted = component.get("accepts", {}).get("commands", [])
    group = {"name": "more", "summary": "The rest.", "commands": accepted[:1]}
    placed = {"commands": accepted[1:], "views": names(draft.every("views"))[:1], "groups": [group]}
    component.update(reached_by="command_line", cli={"binary": "demo", **placed})


def _settings(draft: Draft) -> None:
    settings = [
        {**field("lanes", "Integer"), "value": 4, "summary": "How many at once."},
        {**field("key", "Optional<String>"), "required": False, "secret": True},
    ]
    _component(draft)["settings"] = settings


def _steps(draft: Draft) -> None:
    """A command that puts a field back under a bound: row by row, or all at once at an interval."""
    entity = entities.shown_entity(draft)
    number, identity = entities.stored_field(draft, entity, "Integer"), entity["identity"]
    over = f"{number} > {draft.dice.between(4, 12)}"
    outcome = {"name": "levelled", "updates": entity["name"], "sets": {number: 0}}
    command = draft.declare(domain_of(entity), "commands", "Level", outcomes=[outcome])
    if draft.dice.chance(70):
        command["input"], outcome["instance"] = [field(identity["name"], identity["type"])], identity["name"]
        step = {"form": "level", "view": entities.shown_view(draft, entity, filter=over)["name"]}
    else:
        outcome["instances"] = {"where": over}
        step = {"form": "time", "every": "PT1H"}
    if draft.dice.chance(40):
        step["actor"] = draft.declare(domain_of(entity), "actors", "Keeper", may=[command["name"]])["name"]
    _component(draft).setdefault("steps", []).append({**step, "command": command["name"]})


RARER: Constructs = {
    **rarer.RARER,
    **entities.RARER,
    _command_line: 15,
    _mapping_constant: 4,
    _periodic: 4,
    _selections: 4,
    _settings: 1,
    _delivery_context: 18,
    _binding_condition: 22,
    _refusal_policies: 22,
    _steps: 38,
}
