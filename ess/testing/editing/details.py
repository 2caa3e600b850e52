"""Edits to one key, wherever it stands: names, documentation, options, and keys of a later format."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ess.model.system import NEWEST_KNOWN_FORMAT
from ess.testing.specification import MEMBERS, Document, Draft, mappings

_NAMES = ("summary", "display", "code", "wire")
_OTHER_VALUES: Mapping[str, Sequence[Any]] = {
    "alphabet": ("abcdef-0123", "abcdef-012345", "a-01"),
    "prefix": ("a-", "a-b", "b-"),
    "value": (2, 8),
    "tag": ("side", "sort"),
    "encoding": ("rfc3339", "local_iso"),
    "weight": (1, 6, 20),
    "fragile": (True, False),
    "when_state_changes": (True, False),
    "days": (["sat"], ["sat", "sun"], ["mon"]),
    "offset": ("Z", "+02:00"),
    "equals_ignore_case": ("RED", "reed"),
    "in_ignore_case": (["green"], ["GREEN", "Blue", "red"]),
    "starts_with": ("re", "blue"),
    "ends_with": ("ed", "blue"),
    "contains": ("e", "blue"),
    "increment": (1, 2, -1),
    "await_within": ("PT10S", "PT60S"),
    "first_page": (0, 1),
    "attempts": (2, 4),
    "delivery": ("at_least_once", "at_most_once"),
    "context_authority": ("bus", "relay"),
    "every": ("PT30S", "PT120S"),
    "binary": ("demo", "tool"),
    "secret": (True, False),
    "because": ("It is sent so.", "It is stored so."),
    "replicas": ({"min": 1, "max": 4}, {"min": 3}),
}
_OPTIONAL = (
    *("alphabet", "prefix", "reading", "shorthand", "ordered", "undeclared_fields", "provided", "presence"),
    *("returns", "one_time_response", "fixture_inputs", "await_within", "system", "when_state", "present"),
    *("absent", "paging", "skip_absent", "excluding", "settings", "steps", "requires", "preconditions"),
)


def _in(draft: Draft, key: str) -> list[Document]:
    """The mappings that have the key. A header's `system` is its name."""
    return [each for each in mappings(draft.files) if key in each and (each, key) != (draft.header, "system")]


def _listed(draft: Draft, families: Sequence[str], key: str) -> list[Any]:
    return [each.get(key, []) for family in families for each in draft.every(family)]


def _fields(draft: Draft) -> list[list[Document]]:
    """The fields of declarations, their inputs, and their identities."""
    holders = _listed(draft, ("types", "entities", "events", "errors", "views"), "fields")
    return [
        [each for listed in holders for each in listed],
        [each for listed in _listed(draft, ["commands"], "input") for each in listed],
        [each["identity"] for each in draft.every("entities")],
    ]


def option_changed(draft: Draft) -> None:
    key = draft.dice.pick(key for key in _OTHER_VALUES if _in(draft, key))
    holder = draft.dice.pick(_in(draft, key))
    holder[key] = draft.dice.pick(value for value in _OTHER_VALUES[key] if value != holder[key])


def option_dropped(draft: Draft) -> None:
    key = draft.dice.pick(key for key in _OPTIONAL if _in(draft, key))
    del draft.dice.pick(_in(draft, key))[key]


def _rename(draft: Draft, naming: Document, keys: Sequence[str]) -> None:
    naming.update({key: draft.fresh("Word") for key in draft.dice.some(keys) or keys[:1]})


def declaration_respelled(draft: Draft) -> None:
    families: dict[str, list[Document]] = {
        each: draft.every(each) for each in (*MEMBERS, "components", "bindings")
    }
    families["domains"] = [each for each in draft.files.values() if "domain" in each]
    declaration = draft.dice.pick(draft.dice.pick(filter(None, families.values())))
    _rename(draft, declaration.setdefault("naming", {}), _NAMES)


def field_respelled(draft: Draft) -> None:
    _rename(draft, draft.dice.pick(draft.dice.pick(_fields(draft))), _NAMES)


def variant_respelled(draft: Draft) -> None:
    lists = [each["variants"] for each in draft.every("types") if each["kind"] == "enum"]
    variants = draft.dice.pick([*lists, *(each["lifecycle"]["states"] for each in draft.every("entities"))])
    index = draft.dice.below(len(variants))
    if isinstance(variants[index], str):
        variants[index] = {"name": variants[index]}
    _rename(draft, variants[index], _NAMES)


def presence_changed(draft: Draft) -> None:
    optional = [
        [each for each in listed if each["type"].startswith("Optional<")] for listed in _fields(draft)
    ]
    chosen = draft.dice.pick(draft.dice.pick(filter(None, optional)))
    chosen["presence"] = draft.dice.pick(("null_when_absent", "omitted_when_absent", "omitted_or_null"))


def example_changed(draft: Draft) -> None:
    inputs = (each for listed in _listed(draft, ["commands"], "input") for each in listed)
    draft.dice.pick(each for each in inputs if each["type"] == "Integer")["example"] = draft.dice.between(
        0, 20
    )


def members_reordered(draft: Draft) -> None:
    families, key = draft.dice.pick(((["commands"], "input"), (MEMBERS, "fields")))
    draft.dice.pick(each for each in _listed(draft, families, key) if len(each) > 1).reverse()


def documented(draft: Draft) -> None:
    outcomes = [outcome for _, outcome in draft.outcomes()]
    moves = [move for each in draft.every("entities") for move in each["lifecycle"].get("transitions", ())]
    referring = [each for family in ("commands", "components", "bindings") for each in draft.every(family)]
    summary, refs = draft.fresh("Wording "), [draft.fresh("wiki:")]
    places: list[tuple[list[Document], str, Any]] = [
        ([draft.header], "summary", summary),
        (outcomes, "summary", summary),
        (moves, "summary", summary),
        (outcomes, "refs", refs),
        (referring, "refs", refs),
    ]
    for holders, key, value in draft.dice.some(each for each in places if each[0]):
        draft.dice.pick(holders)[key] = value


def unknown_key_changed(draft: Draft) -> None:
    """Only a format that we do not know may have one, so the first raises the format."""
    holders = _in(draft, "invented")
    if holders:
        actions: tuple[Callable[[Document], object], ...] = (
            lambda holder: holder.update(invented=draft.fresh("value")),
            lambda holder: holder.pop("invented"),
        )
        draft.dice.pick(actions)(draft.dice.pick(holders))
        return
    draft.header["format"] = f"ess/{NEWEST_KNOWN_FORMAT + 1}"
    declared = draft.every(draft.dice.pick((*MEMBERS, "components", "bindings", "conversions")))
    places = (declared, [outcome for _, outcome in draft.outcomes()])
    draft.dice.pick(draft.dice.pick(places))["invented"] = draft.fresh("value")
