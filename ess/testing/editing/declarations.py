"""Edits to types, entities, events, views, grants and wiring."""

from __future__ import annotations

import json
import re
from typing import Any

from ess.testing.dice import NoChoice
from ess.testing.drafting import system
from ess.testing.drafting.commands import (
    GENERATED,
    add_mover,
)
from ess.testing.drafting.entities import add_view
from ess.testing.drafting.values import (
    WORDS,
    add_type,
    any_type,
    clause,
    facts,
    literal,
)
from ess.testing.specification import (
    Document,
    Draft,
    domain_of,
    emitted_by,
    field,
    mappings,
    names,
    stored_fields,
)

_LIKE_PRIMITIVES = {"Integer": "Decimal", "Decimal": "Integer", "String": "Uuid"}
_LIKE_AGGREGATES = (("min", "max"), ("max", "min"), ("sum", "count_distinct"), ("count_distinct", "sum"))


def _type(draft: Draft, kind: str) -> Document:
    return draft.dice.pick(each for each in draft.every("types") if each["kind"] == kind)


def _with(draft: Draft, family: str, key: str) -> Document:
    return draft.dice.pick(each for each in draft.every(family) if each.get(key))


def _transition(draft: Draft) -> tuple[Document, Document]:
    lifecycles = (entity["lifecycle"] for entity in draft.every("entities"))
    return draft.dice.pick((each, move) for each in lifecycles for move in each.get("transitions", ()))


def _mend_terminal(lifecycle: Document) -> None:
    left = {state for transition in lifecycle["transitions"] for state in transition["from"]}
    lifecycle["terminal"] = [state for state in names(lifecycle["states"]) if state not in left]


def type_added(draft: Draft) -> None:
    add_type(draft, draft.dice.pick(draft.domains()))


def variant_added(draft: Draft) -> None:
    variants = _type(draft, "enum")["variants"]
    variants.insert(draft.dice.between(0, len(variants)), draft.fresh("Extra"))


def variant_removed(draft: Draft) -> None:
    variants = _type(draft, "enum")["variants"]
    variants.remove(draft.dice.pick(variants))


def variants_reordered(draft: Draft) -> None:
    _type(draft, "enum")["variants"].reverse()


def union_variant_added(draft: Draft) -> None:
    _type(draft, "union")["variants"][draft.fresh("also")] = "Boolean"


def union_variant_retyped(draft: Draft) -> None:
    variants = _type(draft, "union")["variants"]
    variants[draft.dice.pick(variants)] = draft.dice.pick(("Integer", "Optional<String>"))


def representation_changed(draft: Draft) -> None:
    newtype = _type(draft, "newtype")
    newtype["of"] = _LIKE_PRIMITIVES.get(newtype["of"], "String")


def newtype_made_an_enum(draft: Draft) -> None:
    newtype = _type(draft, "newtype")
    name = newtype["name"]
    newtype.clear()
    newtype.update(name=name, kind="enum", variants=list(WORDS))


def enum_ordered(draft: Draft) -> None:
    _type(draft, "enum")["ordered"] = True


def enum_attribute_added(draft: Draft) -> None:
    _type(draft, "enum").setdefault("attributes", []).append(field(draft.fresh("trait"), "Optional<Integer>"))


def struct_field_added(draft: Draft) -> None:
    added = field(draft.fresh("f"), draft.dice.pick(("Optional<Integer>", "String")))
    _type(draft, "struct")["fields"].append(added)


def field_retyped(draft: Draft) -> None:
    """Everywhere that a field has its name and type, so that copies of it still fit."""
    lists = [each.get("input", ()) for each in draft.every("commands")]
    lists += [
        each.get("fields", ())
        for family in ("entities", "events", "errors", "views")
        for each in draft.every(family)
    ]
    fields = [each for listed in lists for each in listed]
    chosen = dict(draft.dice.pick(fields))
    new_type = draft.dice.pick((f"Optional<{chosen['type']}>", "Decimal", any_type(draft)))
    for each in fields:
        if each == chosen:
            each["type"] = new_type


def entity_field_added(draft: Draft) -> None:
    added = field(draft.fresh("f"), any_type(draft))
    draft.dice.pick(draft.every("entities")).setdefault("fields", []).append(added)


def identity_renamed(draft: Draft) -> None:
    """Everywhere that its name is written."""
    old = draft.dice.pick(draft.every("entities"))["identity"]["name"]
    draft.files = json.loads(re.sub(rf"\b{re.escape(old)}\b", draft.fresh("key"), json.dumps(draft.files)))


def identity_made_optional(draft: Draft) -> None:
    """Only of an entity that no command addresses."""
    addressed = [draft.subject_of(outcome) for _, outcome in draft.outcomes()]
    identity = draft.dice.pick(each for each in draft.every("entities") if each not in addressed)["identity"]
    identity.update(type=f"Optional<{identity['type']}>", presence="null_when_absent")


def identity_retyped(draft: Draft) -> None:
    """Its newtype gives way to the primitive."""
    newtype = draft.named("types", draft.dice.pick(draft.every("entities"))["identity"]["type"])
    if newtype is None or "of" not in newtype:
        raise NoChoice
    draft.remove("types", newtype)
    draft.files = json.loads(
        re.sub(rf"{re.escape(newtype['name'])}\b", newtype["of"], json.dumps(draft.files))
    )


def relation_removed(draft: Draft) -> None:
    _with(draft, "entities", "relations")["relations"].pop()


def state_added(draft: Draft) -> None:
    entity, state = draft.dice.pick(draft.every("entities")), draft.fresh("Stage")
    lifecycle = entity["lifecycle"]
    transition = {
        "name": f"to-{state.lower()}",
        "from": [draft.dice.pick(names(lifecycle["states"]))],
        "to": state,
    }
    lifecycle["states"].append(state)
    lifecycle.setdefault("transitions", []).append(transition)
    _mend_terminal(lifecycle)
    add_mover(draft, entity, transition)


def initial_state_changed(draft: Draft) -> None:
    lifecycle, _ = _transition(draft)
    lifecycle["initial"] = draft.dice.pick(
        name for name in names(lifecycle["states"]) if name != lifecycle["initial"]
    )


def transition_source_added(draft: Draft) -> None:
    lifecycle, move = _transition(draft)
    move["from"].append(
        draft.dice.pick(name for name in names(lifecycle["states"]) if name not in move["from"])
    )
    _mend_terminal(lifecycle)


def transition_source_removed(draft: Draft) -> None:
    lifecycle, move = _transition(draft)
    move["from"].remove(draft.dice.pick(move["from"]))
    _mend_terminal(lifecycle)


def transition_target_changed(draft: Draft) -> None:
    lifecycle, move = _transition(draft)
    move["to"] = draft.dice.pick(name for name in names(lifecycle["states"]) if name != move["to"])


def transition_renamed(draft: Draft) -> None:
    _, move = _transition(draft)
    old, move["name"] = move["name"], draft.fresh("go-")
    entity = next(
        each for each in draft.every("entities") if move in each["lifecycle"].get("transitions", ())
    )
    for holder in mappings(draft.files):
        if holder.get("moves") == f"{entity['name']}.{old}":
            holder["moves"] = f"{entity['name']}.{move['name']}"


def event_field_added(draft: Draft) -> None:
    event, name = draft.dice.pick(draft.every("events")), draft.fresh("f")
    event.setdefault("fields", []).append(field(name, any_type(draft)))
    for _, outcome in draft.outcomes():
        if draft.admits(4) and event["name"] in emitted_by(outcome):
            outcome.setdefault("payload", {}).setdefault(event["name"], {})[name] = GENERATED


def event_field_removed(draft: Draft) -> None:
    event = _with(draft, "events", "fields")
    name = event["fields"].pop()["name"]
    for _, outcome in draft.outcomes():
        outcome.get("payload", {}).get(event["name"], {}).pop(name, None)


def view_added(draft: Draft) -> None:
    add_view(draft, draft.dice.pick(draft.every("entities")))


def view_removed(draft: Draft) -> None:
    draft.remove("views", draft.dice.pick(draft.every("views")))


def view_field_removed(draft: Draft) -> None:
    _with(draft, "views", "fields")["fields"].pop()


def view_consistency_changed(draft: Draft) -> None:
    view = draft.dice.pick(draft.every("views"))
    view["consistency"] = "eventual" if view.get("consistency") == "read_your_writes" else "read_your_writes"


def filter_added(draft: Draft) -> None:
    view = draft.dice.pick(each for each in draft.every("views") if "filter" not in each)
    view["filter"] = clause(draft, facts(draft, stored_fields(draft.named("entities", view["source"]) or {})))


def referring_filter_removed(draft: Draft) -> None:
    views = (each for each in draft.every("views") if "filter" in each and "related" in repr(each))
    del draft.dice.pick(views)["filter"]


def filter_removed(draft: Draft) -> None:
    del _with(draft, "views", "filter")["filter"]


def order_reversed(draft: Draft) -> None:
    """Of a view, or of a query for the top row."""
    order = draft.dice.pick(each["order_by"] for each in mappings(draft.files) if each.get("order_by"))
    name, _, direction = order[0].partition(" ")
    order[0] = name if direction == "desc" else f"{name} desc"


def _view_field(draft: Draft, key: str) -> Any:
    fields = (each for view in draft.every("views") for each in view.get("fields", ()))
    return draft.dice.pick(each for each in fields if key in each)


def aggregate_changed(draft: Draft) -> None:
    aggregate = _view_field(draft, "aggregate")["aggregate"]
    old, new = draft.dice.pick(pair for pair in _LIKE_AGGREGATES if pair[0] in aggregate)
    aggregate[new] = aggregate.pop(old)


def grouping_dropped(draft: Draft) -> None:
    view = _with(draft, "views", "group_by")
    key = view["group_by"].pop()
    view["fields"] = [each for each in view["fields"] if each["name"] != key]


def referenced_field_changed(draft: Draft) -> None:
    shown = _view_field(draft, "field")
    entity = draft.dice.pick(draft.every("entities"))
    far = draft.dice.pick(stored_fields(entity))
    shown["type"] = far["type"] if far["type"].startswith("Optional<") else f"Optional<{far['type']}>"
    shown["field"]["related"]["field"] = far["name"]


def absent_row_changed(draft: Draft) -> None:
    row = _with(draft, "views", "absent")["absent"]["row"]
    row[draft.dice.pick(row)] = draft.dice.between(3, 9)


def param_added(draft: Draft) -> None:
    view, name = draft.dice.pick(draft.every("views")), draft.fresh("wanted")
    state = stored_fields(draft.named("entities", view["source"]) or {})[-1]
    view.setdefault("params", []).append(field(name, state["type"]))
    view["filter"] = {"all": [f"state == param.{name}", *filter(None, [view.get("filter")])]}


def shape_written_out(draft: Draft) -> None:
    view = _with(draft, "views", "shape")
    view["fields"] = (draft.named("types", view.pop("shape")) or {})["fields"]


def view_replaced(draft: Draft) -> None:
    """The same name, for a view of another entity."""
    old = draft.dice.pick(draft.every("views"))
    others = (each for each in draft.within(domain_of(old), "entities") if each["name"] != old["source"])
    add_view(draft, draft.dice.pick(others))["name"] = old["name"]
    draft.remove("views", old)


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


def actor_made_the_system(draft: Draft) -> None:
    draft.dice.pick(draft.every("actors"))["system"] = True


def actor_removed(draft: Draft) -> None:
    draft.remove("actors", draft.dice.pick(draft.every("actors")))


def binding_added(draft: Draft) -> None:
    system.add_binding(draft)


def binding_removed(draft: Draft) -> None:
    draft.remove("bindings", draft.dice.pick(draft.every("bindings")))


def binding_replaced(draft: Draft) -> None:
    """The same id, for another event or command."""
    old = draft.dice.pick(each for each in draft.every("bindings") if "id" in each)
    draft.remove("bindings", old)
    system.add_binding(draft)
    draft.header["bindings"][-1]["id"] = old["id"]


def mapping_changed(draft: Draft) -> None:
    binding = draft.dice.pick(each for each in draft.every("bindings") if each.get("mapping"))
    command = draft.named("commands", binding["invoke"]["command"]) or {}
    literals = {each["name"]: literal(draft, each["type"], text_only=True) for each in command["input"]}
    name = draft.dice.pick(name for name, value in literals.items() if value is not None)
    binding["mapping"][name] = literals[name]


def mapping_dropped(draft: Draft) -> None:
    mapping = _with(draft, "bindings", "mapping")["mapping"]
    del mapping[draft.dice.pick(mapping)]


def context_field_added(draft: Draft) -> None:
    when = draft.dice.pick(
        each["when"] for each in draft.every("bindings") if "context_fields" in each["when"]
    )
    when["context_fields"].append(field(draft.fresh("f"), "String"))


def failure_policy_changed(draft: Draft) -> None:
    binding = draft.dice.pick(draft.every("bindings"))
    command = draft.named("commands", binding["invoke"]["command"]) or {}
    binding["on_failure"] = draft.dice.pick((system.failure_policy, system.refusal_policies))(draft, command)


def component_added(draft: Draft) -> None:
    system.add_component(draft, draft.dice.pick(system.unowned_domains(draft)))


def component_reach_changed(draft: Draft) -> None:
    component = draft.dice.pick(draft.every("components"))
    component["reached_by"] = "in_process" if component.get("reached_by") == "network" else "network"


def _interface(draft: Draft) -> tuple[list[str], list[str]]:
    """One of a component's lists, and the names that may stand in it."""
    key, family = draft.dice.pick((("accepts", "commands"), ("publishes", "events"), ("owns", "domains")))
    listed = draft.dice.pick(draft.every("components")).setdefault(key, {}).setdefault(family, [])
    return listed, system.unowned_domains(draft) if key == "owns" else names(draft.every(family))


def component_narrowed(draft: Draft) -> None:
    listed, _ = _interface(draft)
    listed.remove(draft.dice.pick(listed))


def component_widened(draft: Draft) -> None:
    listed, known = _interface(draft)
    listed.append(draft.dice.pick(name for name in known if name not in listed))


def workload_made_stateful(draft: Draft) -> None:
    draft.dice.pick(draft.header.get("topology", {}).get("workloads", {}).values())["stateless"] = False


def outcome_group_added(draft: Draft) -> None:
    system.add_outcome_group(draft)


def rarer_construct_added(draft: Draft) -> None:
    system.add_rarer(draft)


def domain_dissolved(draft: Draft) -> None:
    """Its members keep their names, in the domain above."""
    domain = draft.dice.pick(draft.domains())
    for document in draft.files.values():
        if document.get("domain") == domain:
            document["domain"] = domain.rpartition(".")[0]


def system_changed(draft: Draft) -> None:
    """One of the edits that put everything back to owed."""
    edits = (_raise_version, _raise_format, system.add_conversion, system.add_precondition)
    draft.dice.pick(edits)(draft)


def _raise_version(draft: Draft) -> None:
    draft.header["version"] = int(str(draft.header.get("version", 1)).removeprefix("v")) + 1


def _raise_format(draft: Draft) -> None:
    draft.header["format"] = f"ess/{draft.format + 1}"
