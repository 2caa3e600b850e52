"""Random entities, with the commands that their lifecycles need and the views that show them."""

from __future__ import annotations

from typing import Any

from ess.testing.drafting.commands import (
    TALLY,
    add_changer,
    add_creator,
    add_mover,
    refuse_first,
)
from ess.testing.drafting.values import (
    Fact,
    calculation,
    clause,
    facts,
    new_fields,
    variants_of,
)
from ess.testing.specification import (
    Constructs,
    Document,
    Draft,
    domain_of,
    field,
    names,
    stored_fields,
)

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


def add_view(draft: Draft, entity: Document) -> Document:
    dice, domain, stored = draft.dice, domain_of(entity), stored_fields(entity)
    view = draft.declare(domain, "views", "List", source=entity["name"])
    if dice.chance(60):
        view["consistency"] = "read_your_writes"
    if dice.chance(40):
        view["filter"] = clause(draft, facts(draft, stored if dice.chance(40) else stored[-1:]))
    if draft.wants(10, 15):
        _aggregate(draft, view, stored)
    else:
        view["fields"] = [
            field(each["name"], each["type"]) for each in (entity["identity"], *dice.some(stored, 80))
        ]
        _refine(draft, view)
    if (actors := draft.within(domain, "actors")) and draft.wants(22, 15):
        dice.pick(actors).setdefault("may", []).append(view["name"])
    return view


def _refine(draft: Draft, view: Document) -> None:
    simple = [each for each in view["fields"] if each["type"] in ("Integer", "Decimal", "String")]
    if simple and "filter" not in view and draft.wants(1, 30):
        compared = draft.dice.pick(simple)
        test: Any = f"{compared['name']} {'==' if compared['type'] == 'String' else '>='} param.wanted"
        optional = draft.dice.chance(50)
        if compared["type"] == "String" and draft.wants(22, 40):
            test = {compared["name"]: {"starts_with": {"param": "wanted"}}}
        view["params"] = [field("wanted", f"Optional<{compared['type']}>" if optional else compared["type"])]
        view["filter"] = {"any": ["not defined(param.wanted)", test]} if optional else test
    if simple and draft.wants(1, 40):
        view["order_by"] = [draft.dice.pick(simple)["name"] + draft.dice.pick(("", " desc"))]
        if draft.wants(16, 30):
            view["order_by"].append(view["fields"][0]["name"])
            view.setdefault("params", []).extend(
                field(name, "Optional<Integer>") for name in ("page", "limit")
            )
            view["paging"] = {
                "page": "page",
                "size": "limit",
                "first_page": draft.dice.below(2),
                "total": True,
            }
    if draft.wants(1, 10):
        shape = draft.declare(domain_of(view), "types", "Shape", kind="struct", fields=view.pop("fields"))
        shape["name"] += "Row"
        view["shape"] = shape["name"]


def _aggregate(draft: Draft, view: Document, stored: list[Document]) -> None:
    keys = draft.dice.some(each for each in stored if variants_of(draft, each["type"]))
    counted: Document = {"count": {}}
    if draft.wants(22, 30):
        counted["where"] = clause(draft, facts(draft, stored[-1:]))
    measures = [{**field("rows", "Integer"), "aggregate": counted}]
    for each in draft.dice.some((each for each in stored if each["type"] in ("Integer", "Decimal")), 70):
        extreme = f"Optional<{each['type']}>"
        types = {"sum": each["type"], "min": extreme, "max": extreme}
        types |= {"avg": "Optional<Decimal>", "count_distinct": "Integer"}
        function = draft.dice.pick(types)
        measures.append(
            {**field(draft.fresh("measure"), types[function]), "aggregate": {function: each["name"]}}
        )
    view["fields"] = [*(field(each["name"], each["type"]) for each in keys), *measures]
    if keys:
        view["group_by"] = [each["name"] for each in keys]


def shown_entity(draft: Draft) -> Document:
    """Any entity that commands create, with a view that shows the whole of it."""
    entity = draft.dice.pick(each for each in draft.every("entities") if _creations(draft, each))
    if not _whole_views(draft, entity):
        _show_whole(draft, entity)
    return entity


def stored_field(draft: Draft, entity: Document, spelled_type: str) -> str:
    """The name of a field of that type, which is added if the entity has none that every creation sets."""
    creations = _creations(draft, entity)
    for each in entity.setdefault("fields", []):
        is_set = all(each["name"] in outcome.get("sets", ()) for _, outcome in creations)
        if each["type"] == spelled_type and each["name"] != TALLY and is_set:
            return str(each["name"])
    name = draft.fresh("f")
    for holder in (entity, *_whole_views(draft, entity)):
        holder["fields"].append(field(name, spelled_type))
    for command, outcome in creations:
        if spelled_type.startswith("List<") and draft.wants(31, 60):
            outcome.setdefault("sets", {})[name] = []
            continue
        if name not in names(command.setdefault("input", [])):
            command["input"].append(field(name, spelled_type))
        outcome.setdefault("sets", {})[name] = f"input.{name}"
    return name


def _creations(draft: Draft, entity: Document) -> list[tuple[Document, Document]]:
    return [pair for pair in draft.outcomes() if pair[1].get("creates") == entity["name"]]


def _whole_views(draft: Draft, entity: Document) -> list[Document]:
    whole = {"source": entity["name"], "consistency": "read_your_writes"}
    return [
        view
        for view in draft.every("views")
        if view.keys() == {"name", "fields", *whole}
        and view.items() >= whole.items()
        and set(names(view["fields"])) == set(names([entity["identity"], *stored_fields(entity)]))
    ]


def _show_whole(draft: Draft, entity: Document) -> None:
    shown_view(draft, entity, *stored_fields(entity))


def shown_view(draft: Draft, entity: Document, *shown: Document, **keys: Any) -> Document:
    """A view that is up to date at once, of the identity and these fields."""
    return _view(
        draft, entity, [field(entity["identity"]["name"], entity["identity"]["type"]), *shown], **keys
    )


def _view(draft: Draft, entity: Document, fields: list[Document], **keys: Any) -> Document:
    keys |= {"source": entity["name"], "consistency": "read_your_writes"}
    return draft.declare(domain_of(entity), "views", "Show", fields=[dict(each) for each in fields], **keys)


def _absent_row(draft: Draft) -> None:
    entity = shown_entity(draft)
    number, identity = stored_field(draft, entity, "Integer"), entity["identity"]
    keys = {"params": [field("wanted", identity["type"])], "filter": f"{identity['name']} == param.wanted"}
    shown_view(draft, entity, field(number, "Integer"), absent={"row": {number: draft.dice.below(3)}}, **keys)


def _computed_field(draft: Draft) -> None:
    entity = shown_entity(draft)
    number = stored_field(draft, entity, "Integer")
    spelled, expr = calculation(draft, number, draft.dice.pick(("3", number)))
    shown_view(draft, entity, {**field("worked", spelled), "expr": expr})


def _referenced_field(draft: Draft) -> None:
    entity, other = shown_entity(draft), shown_entity(draft)
    via, number = (
        stored_field(draft, entity, other["identity"]["type"]),
        stored_field(draft, other, "Integer"),
    )
    name, spelled = draft.dice.pick(((number, "Integer"), ("state", f"{other['name']}.State")))
    far = {**field("far", f"Optional<{spelled}>"), "field": {"related": {"via": via, "field": name}}}
    view = shown_view(draft, entity, far)
    if draft.dice.chance(50):
        view["filter"] = clause(draft, [Fact(f"{via}.{number}", "Integer")])


def _own_rows(draft: Draft) -> None:
    entity = shown_entity(draft)
    view = shown_view(draft, entity, filter=f"{stored_field(draft, entity, 'String')} == caller.user")
    draft.declare(
        domain_of(entity), "actors", "Owner", attributes=[field("user", "String")], may=[view["name"]]
    )


def _ordered_enum(draft: Draft) -> None:
    entity = shown_entity(draft)
    variants = draft.dice.shuffled(("Tin", "Gold", "Iron"))
    enum = draft.declare(domain_of(entity), "types", "Rank", kind="enum", ordered=True, variants=variants)
    optional, skips = f"Optional<{enum['name']}>", draft.dice.chance(40)
    ranked = stored_field(draft, entity, optional if skips else enum["name"])
    aggregate = {draft.dice.pick(("max", "min")): ranked, **({"skip_absent": True} if skips else {})}
    _view(draft, entity, [{**field("extreme", optional), "aggregate": aggregate}])


def _calculated_measure(draft: Draft) -> None:
    entity = shown_entity(draft)
    expr = f"{stored_field(draft, entity, 'Integer')} {draft.dice.pick('+-*')} 3"
    _view(draft, entity, [{**field("total", "Integer"), "aggregate": {"sum": {"expr": expr}}}])


def _enum_attributes(draft: Draft) -> None:
    entity = shown_entity(draft)
    variants = [
        {"name": "Small", "attributes": {"weight": draft.dice.between(0, 5), "fragile": True}},
        {"name": "Tall", "attributes": {"weight": draft.dice.between(4, 9), "fragile": False}},
        {"name": "Huge", "attributes": {"weight": 12}},
    ]
    keys = {
        "attributes": [field("weight", "Integer"), field("fragile", "Optional<Boolean>")],
        "variants": variants,
    }
    name = stored_field(
        draft, entity, draft.declare(domain_of(entity), "types", "Size", kind="enum", **keys)["name"]
    )
    test = draft.dice.pick((f"{name}.weight {draft.dice.pick('<>')} 5", f"{name}.fragile == true"))
    if draft.dice.chance(50):
        shown_view(draft, entity, filter=test)
    else:
        refuse_first(draft, _creations(draft, entity)[0][0], test)


def _keyed_map(draft: Draft) -> None:
    entity = shown_entity(draft)
    stored_field(draft, entity, f"Map<{entity['identity']['type']}, Integer>")


def _store_new_type(draft: Draft, stem: str, **keys: Any) -> None:
    entity = shown_entity(draft)
    stored_field(draft, entity, draft.declare(domain_of(entity), "types", stem, **keys)["name"])


def _loose_struct(draft: Draft) -> None:
    fields = [field("line", "String"), field("floor", "Optional<Integer>")]
    options = [("shorthand", "line"), ("undeclared_fields", "ignored")]
    _store_new_type(
        draft, "Street", kind="struct", fields=fields, **dict(draft.dice.some(options) or options)
    )


def _clock_reading(draft: Draft) -> None:
    reading = {"encoding": "rfc3339", "origins": [{"role": "sender", "offset": "utc"}]}
    _store_new_type(draft, "Stamp", kind="newtype", of="Timestamp", reading=reading)


def _provided_entity(draft: Draft) -> None:
    """Either commands create its rows as well, or there are only those of the deployment."""
    if draft.dice.chance(30):
        shown_entity(draft)["provided"] = True
        return
    domain = draft.dice.pick(draft.domains())
    key = draft.declare(domain, "types", "Site", kind="newtype", of="String")
    key["name"] += "Id"
    keys = {"identity": field(draft.fresh("id"), key["name"]), "fields": [field(draft.fresh("f"), "Integer")]}
    lifecycle = {"initial": "New", "states": ["New"], "terminal": ["New"], "transitions": []}
    entity = draft.declare(domain, "entities", "Site", provided=True, lifecycle=lifecycle, **keys)
    if draft.dice.chance(50):
        add_changer(draft, entity)
        _show_whole(draft, entity)


RARER: Constructs = {
    _keyed_map: 1,
    _clock_reading: 3,
    _own_rows: 22,
    _enum_attributes: 23,
    _absent_row: 25,
    _computed_field: 27,
    _loose_struct: 27,
    _referenced_field: 28,
    _provided_entity: 33,
    _ordered_enum: 36,
    _calculated_measure: 36,
}
