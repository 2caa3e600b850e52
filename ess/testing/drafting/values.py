"""Random types, literals of them, and predicates over them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from attrs import frozen

from ess.testing.specification import (
    Document,
    Draft,
    field,
    names,
)

_VARIANTS = ("Low", "Mid", "High", "Peak")
_COMMON = ("Integer", "String", "Boolean", "Decimal")
_RARE = ("Timestamp", "Uuid", "Duration", "Bytes", "List<Integer>", "Map<String, Integer>")
COMPARISONS = (">=", "<", ">", "<=", "==", "!=")
WORDS = ("red", "green", "blue")
_INSTANTS = ("2019-06-01T00:00:00Z", "2024-02-29T12:00:00+01:00")
_READABLE = ("Integer", "Decimal", "Boolean", "String", "Timestamp")
_SINCE = {"list": 1, "Timestamp": 1, "code": 11}
_DEEPEST = 4
PRESENCE_CHECKED = 38
"""The format that refuses a comparison with a stored value that may be absent."""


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
        declaration["naming"] = {
            "summary": "A type.",
            "display": "Type",
            **({"code": "Renamed"} if draft.wants(4, 50) else {}),
        }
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


@frozen
class Fact:
    path: str
    sort: str
    """A primitive, `enum`, `list`, or `code` for a text whose literals are restricted."""
    optional: bool = False
    variants: tuple[str, ...] = ()
    item: str = ""


def facts(draft: Draft, fields: Iterable[Document], root: str = "") -> list[Fact]:
    """What a predicate can compare among the fields, through structs, newtypes and `Optional`."""
    found = (fact for each in fields for fact in _facts(draft, root + each["name"], each["type"], False, 0))
    return [fact for fact in found if fact.sort not in _SINCE or draft.admits(_SINCE[fact.sort])]


def variants_of(draft: Draft, spelled_type: str) -> list[str]:
    if entity := draft.named("entities", spelled_type.removesuffix(".State")):
        return names(entity["lifecycle"]["states"])
    declared = draft.named("types", spelled_type)
    return names(declared["variants"]) if declared and declared["kind"] == "enum" else []


def _facts(draft: Draft, path: str, spelled: str, optional: bool, depth: int) -> Iterator[Fact]:
    wrapper, _, inner = spelled.removesuffix(">").partition("<")
    if wrapper == "Optional":
        yield from _facts(draft, path, inner, True, depth)
    elif wrapper == "List":
        yield Fact(path, "list", optional, item=inner)
    elif spelled in _READABLE:
        yield Fact(path, spelled, optional)
    elif variants := variants_of(draft, spelled):
        yield Fact(path, "enum", optional, tuple(variants))
    elif depth < _DEEPEST and (declared := draft.named("types", spelled)):
        if "prefix" in declared or "alphabet" in declared:
            yield Fact(path, "code", optional)
        elif "of" in declared:
            yield from _facts(draft, path, declared["of"], optional, depth + 1)
        for member in declared.get("fields", ()):
            yield from _facts(draft, f"{path}.{member['name']}", member["type"], optional, depth + 1)


def predicate(draft: Draft, known: list[Fact]) -> Any:
    if not draft.dice.chance(35):
        return clause(draft, known)
    combinator = draft.dice.pick(("all", "any", "all", "any", "none"))
    return {combinator: [clause(draft, known), clause(draft, known)]}


def clause(draft: Draft, known: list[Fact]) -> Any:
    fact = draft.dice.pick(known)
    peers = [each for each in known if each.sort == fact.sort and each != fact and not each.optional]
    if fact.sort in ("Integer", "Timestamp") and peers and draft.wants(22, 40):
        offset = draft.dice.pick(("", " + 2" if fact.sort == "Integer" else " - 90m"))
        test: Any = f"{fact.path} {draft.dice.pick(COMPARISONS[:4])} {draft.dice.pick(peers).path}{offset}"
    else:
        test = _TESTS[fact.sort](draft, fact)
    # Without the presence check an absent value leaves the guard unknown, which authors also write.
    is_careless = not draft.admits(PRESENCE_CHECKED) and draft.dice.chance(15)
    return {"all": [f"defined({fact.path})", test]} if fact.optional and not is_careless else test


def _number_test(draft: Draft, fact: Fact) -> str:
    fraction = ".5" if fact.sort == "Decimal" and draft.dice.chance(40) else ""
    return f"{fact.path} {draft.dice.pick(COMPARISONS)} {draft.dice.between(0, 12)}{fraction}"


def _enum_test(draft: Draft, fact: Fact) -> Any:
    if len(fact.variants) > 2 and draft.dice.chance(30):
        return {fact.path: {draft.dice.pick(("any_of", "none_of")): draft.dice.shuffled(fact.variants)[:2]}}
    return f"{fact.path} {draft.dice.pick(('==', '!='))} {draft.dice.pick(fact.variants)}"


def _length_test(draft: Draft, fact: Fact) -> str:
    measure = "utf8_bytes" if fact.sort != "list" and draft.wants(22, 20) else "count"
    bound = draft.dice.between(1, 2) if fact.sort == "list" else draft.dice.between(3, 9)
    return f"{fact.path}.{measure} {draft.dice.pick(COMPARISONS[:4])} {bound}"


def _text_test(draft: Draft, fact: Fact) -> Any:
    if draft.wants(11, 30):
        return _length_test(draft, fact)
    if draft.wants(8, 40):
        return {
            fact.path: {draft.dice.pick(("starts_with", "ends_with", "contains")): draft.dice.pick(WORDS)}
        }
    return f"{fact.path} {draft.dice.pick(('==', '!='))} {draft.dice.pick(WORDS)}"


def _list_test(draft: Draft, fact: Fact) -> Any:
    if fact.item != "Integer" or not draft.dice.chance(60):
        return _length_test(draft, fact)
    that = _number_test(draft, Fact("each", fact.item))
    return {draft.dice.pick(("forall", "exists")): {"in": fact.path, "as": "each", "that": that}}


_TESTS: Mapping[str, Callable[[Draft, Fact], Any]] = {
    "Integer": _number_test,
    "Decimal": _number_test,
    "enum": _enum_test,
    "String": _text_test,
    "code": _length_test,
    "list": _list_test,
    "Boolean": lambda draft, fact: draft.dice.pick((fact.path, f"not {fact.path}", f"{fact.path} == true")),
    "Timestamp": lambda draft, fact: f'{fact.path} {draft.dice.pick("<>")} "{draft.dice.pick(_INSTANTS)}"',
}


def calculation(draft: Draft, left: str, right: str) -> tuple[str, str]:
    """A type, and an `expr` of that type over two integers."""
    dice = draft.dice
    mode = dice.pick(("half_even", "half_up", "down"))
    return dice.pick(
        (
            ("Integer", f"{left} {dice.pick('+-*')} {right}"),
            ("Integer", f"-({left} + 2) * 3"),
            ("Integer", f"abs({left} - {right})"),
            ("Integer", f"{dice.pick(('min', 'max'))}({left}, {right} + 1)"),
            ("Optional<Decimal>", f"{left} / {right}"),
            ("Decimal", f"coalesce({left} / {right}, 0)"),
            ("Decimal", f"round({left} * 0.25, 1, {mode})"),
        )
    )
