"""Random types, fields and literals."""

from __future__ import annotations

from typing import Any

from ess.testing.drafting.draft import Draft, field, names
from ess.testing.drafting.predicates import WORDS, variants_of
from ess.testing.specification import Document

_VARIANTS = ("Low", "Mid", "High", "Peak")
_COMMON = ("Integer", "String", "Boolean", "Decimal")
_RARE = ("Timestamp", "Uuid", "Duration", "Bytes", "List<Integer>", "Map<String, Integer>")


def any_type(draft: Draft) -> str:
    dice = draft.dice
    declared = names(each for each in draft.every("types") if not each["name"].endswith(("Id", "Row")))
    if declared and dice.chance(40):
        chosen = dice.pick(declared)
    elif dice.chance(20):
        chosen = dice.pick((*_RARE, *["Binary64"][: draft.admits(2)], *["Json"][: draft.admits(15)]))
    else:
        chosen = dice.pick(_COMMON)
    return f"{dice.pick(('Optional', 'Optional', 'List'))}<{chosen}>" if dice.chance(20) else chosen


def new_fields(draft: Draft, least: int, most: int) -> list[Document]:
    return [field(draft.fresh("f"), any_type(draft)) for _ in range(draft.dice.between(least, most))]


def literal(draft: Draft, spelled_type: str, *, text_only: bool = False) -> Any:
    """A literal of the type, or `None` where there is none."""
    if variants := variants_of(draft, spelled_type):
        return draft.dice.pick(variants)
    others: dict[str, tuple[Any, ...]] = {"Integer": (0, 3, 7), "Decimal": (1, 2.5), "Boolean": (False, True)}
    options = WORDS if spelled_type == "String" else () if text_only else others.get(spelled_type, ())
    return draft.dice.pick(options) if options else None


def add_type(draft: Draft, domain: str) -> Document:
    declaration = draft.dice.pick((_enum, _bounded, _struct, _enum, _text, _union))(draft, domain)
    if draft.dice.chance(10):
        declaration["naming"] = {"summary": "A type.", **({"code": "Renamed"} if draft.wants(4, 50) else {})}
    return declaration


def _enum(draft: Draft, domain: str) -> Document:
    variants: list[Any] = list(_VARIANTS[: draft.dice.between(2, 4)])
    if draft.wants(5, 20):
        variants[-1] = {"name": variants[-1], "wire": variants[-1].lower()}
    return draft.declare(domain, "types", "Level", kind="enum", variants=variants)


def _bounded(draft: Draft, domain: str) -> Document:
    invariants = [f"value >= {draft.dice.between(0, 3)}", *draft.dice.some(["value <= 40"])]
    of = draft.dice.pick(("Integer", "Decimal"))
    return draft.declare(domain, "types", "Amount", kind="newtype", of=of, invariants=invariants)


def _text(draft: Draft, domain: str) -> Document:
    declaration = draft.declare(domain, "types", "Label", kind="newtype", of="String")
    if draft.wants(11, 30):
        declaration["alphabet"] = "abcdef-0123"
    if draft.wants(15, 40):
        declaration["prefix"] = "a-"
    if draft.wants(11, 30):
        declaration["invariants"] = [f"value.count <= {draft.dice.between(6, 16)}"]
    return declaration


def _struct(draft: Draft, domain: str) -> Document:
    if draft.wants(32, 10):
        return draft.declare(domain, "types", "Empty", kind="struct", fields=[])
    size = field(draft.fresh("size"), "Integer")
    declaration = draft.declare(
        domain, "types", "Part", kind="struct", fields=[size, *new_fields(draft, 0, 2)]
    )
    if draft.dice.chance(50):
        declaration["invariants"] = [f"{size['name']} >= {draft.dice.between(0, 3)}"]
    if draft.dice.chance(10):
        declaration["fields"].append(field("inner", f"Optional<{declaration['name']}>"))
        if draft.wants(15, 50):
            declaration["fields"][-1]["presence"] = "omitted_when_absent"
    return declaration


def _union(draft: Draft, domain: str) -> Document:
    variants = {"left": any_type(draft), "right": None if draft.wants(22, 40) else "String"}
    return draft.declare(domain, "types", "Either", kind="union", tag="side", variants=variants)
