"""Random views."""

from __future__ import annotations

from ess.testing.drafting.draft import Draft, domain_of, field, stored_fields
from ess.testing.drafting.predicates import clause, facts, variants_of
from ess.testing.specification import Document


def add_view(draft: Draft, entity: Document) -> None:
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


def _refine(draft: Draft, view: Document) -> None:
    simple = [each for each in view["fields"] if each["type"] in ("Integer", "Decimal", "String")]
    if simple and "filter" not in view and draft.wants(1, 30):
        compared = draft.dice.pick(simple)
        test = f"{compared['name']} {'==' if compared['type'] == 'String' else '>='} param.wanted"
        optional = draft.dice.chance(50)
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
