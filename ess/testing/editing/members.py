"""Edits to types, entities, events and views."""

from __future__ import annotations

from ess.testing.drafting.commands import add_mover
from ess.testing.drafting.draft import Draft, domain_of, field, names, stored_fields
from ess.testing.drafting.predicates import clause, facts
from ess.testing.drafting.results import GENERATED
from ess.testing.drafting.types import add_type, any_type
from ess.testing.drafting.views import add_view
from ess.testing.specification import Document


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


def event_field_added(draft: Draft) -> None:
    event, name = draft.dice.pick(draft.every("events")), draft.fresh("f")
    event.setdefault("fields", []).append(field(name, any_type(draft)))
    for _, outcome in draft.outcomes():
        if draft.admits(4) and event["name"] in outcome.get("emits", ()):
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


def filter_removed(draft: Draft) -> None:
    del _with(draft, "views", "filter")["filter"]


def order_reversed(draft: Draft) -> None:
    order = _with(draft, "views", "order_by")["order_by"]
    name, _, direction = order[0].partition(" ")
    order[0] = name if direction == "desc" else f"{name} desc"


def summary_changed(draft: Draft) -> None:
    member = draft.dice.pick(
        draft.every(draft.dice.pick(("commands", "types", "entities", "events", "views")))
    )
    member.setdefault("naming", {})["summary"] = f"Of {domain_of(member)}, {draft.fresh('wording ')}."


def wire_name_changed(draft: Draft) -> None:
    holder = _with(draft, draft.dice.pick(("events", "entities", "types", "views")), "fields")
    draft.dice.pick(holder["fields"])["wire"] = draft.fresh("w")


EDITS = (
    type_added,
    variant_added,
    variant_removed,
    variants_reordered,
    union_variant_added,
    struct_field_added,
    field_retyped,
    entity_field_added,
    relation_removed,
    state_added,
    initial_state_changed,
    transition_source_added,
    transition_source_removed,
    transition_target_changed,
    event_field_added,
    event_field_removed,
    view_added,
    view_removed,
    view_field_removed,
    view_consistency_changed,
    filter_added,
    filter_removed,
    order_reversed,
    summary_changed,
    wire_name_changed,
)
