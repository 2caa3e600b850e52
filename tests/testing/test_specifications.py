"""The properties speak only for what is drawn, so every construct and every kind of change must be."""

import json
import re
from contextlib import suppress
from itertools import count, islice

import pytest

from ess.delta import compare
from ess.delta.families import kinds_by_family
from ess.testing.dice import NoChoice, SeededDice
from ess.testing.drafting.entities import add_entity
from ess.testing.drafting.system import RARER, specification
from ess.testing.editing import EDITS, edited
from ess.testing.specification import Draft, mappings
from tests.support import ess

# Only an input can have an example.
CANNOT_BE_WRITTEN = {"field-example-changed", "identity-example-changed"}
# These edits have many sorts of place.
TRIES = {
    **dict.fromkeys(("declaration-respelled", "variant-respelled", "documented"), 40),
    **dict.fromkeys(("option-changed", "option-dropped"), 900),
    **dict.fromkeys(
        ("selection-negated", "unknown-key-changed", "field-respelled", "component-widened"), 120
    ),
}


def with_only(add):
    """Small specifications of one entity and one rarer construct."""
    for seed in count():
        header = {"format": "ess/38", "system": "demo", "domain": "demo.area"}
        draft = Draft({"system.yaml": header}, SeededDice(f"{add.__name__} {seed}"))
        add_entity(draft, "demo.area")
        with suppress(NoChoice):
            if len(draft.every("commands")) <= 2:
                add(draft)
                yield draft.finished()


@pytest.fixture(scope="module")
def drawn():
    return [specification(SeededDice(seed)) for seed in range(700)]


@pytest.fixture(scope="module")
def edits(drawn):
    """Each edit, with the kinds of change that it made each time."""
    small = [each for add in RARER for each in islice(with_only(add), 3)]
    pool = [*SeededDice(0).shuffled(small), *drawn[:60]]
    return {kind: list(changes_made(kind, pool)) for kind in EDITS}


def touched(before, after, keys=()):
    """The last two keys on the way to each value that differs, and whether it came or went."""
    if isinstance(after, dict):
        before = before if isinstance(before, dict) else {}
        pairs = [(before.get(key), after.get(key), (*keys, key)) for key in before | after]
    elif isinstance(before, list) and isinstance(after, list) and len(before) == len(after):
        pairs = [(old, new, keys) for old, new in zip(before, after, strict=True)]
    else:
        return {(*(key for key in keys[-2:] if not re.search(r"\d", key)), before is None, after is None)}
    return {each for old, new, inner in pairs if old != new for each in touched(old, new, inner)}


def changes_made(kind, pool):
    """Compiling is the cost, so a try counts only if it touches something new."""
    seen, tries_left = set(), TRIES.get(kind, 8)
    for number, before in enumerate(pool):
        for seed in (f"{kind} {number} {again}" for again in range(4 if kind in TRIES else 2)):
            draft = Draft(before.files, SeededDice(seed))
            try:
                EDITS[kind](draft)
            except NoChoice:
                break
            if seen and (tries_left := tries_left - 1) < 0:
                return
            keys = touched(before.files, draft.files)
            if not keys <= seen and (after := edited(before, kind, SeededDice(seed))):
                seen |= keys
                yield {each.kind for each in compare(before.model, after.model)}
            if kind == "unknown-key-changed":  # A key must be there before it can change or go.
                before = draft.finished()


def test_each_is_valid_small_and_seeded(drawn):
    assert all(0 < len(each.model.commands) <= 30 for each in drawn[:30])
    assert specification(SeededDice(5)) == drawn[5] != drawn[6]


def test_every_key_of_the_language_is_written(drawn):
    schema = json.loads(ess("schema").stdout)
    keys = {key for each in mappings(schema) for key in each.get("properties", ())}
    assert len(keys) > 150
    assert keys - {key for each in drawn for holder in mappings(each.files) for key in holder} == set()


def test_every_edit_finds_a_place_and_shows_in_the_delta(edits):
    assert [kind for kind, changes in edits.items() if not changes or not all(changes)] == []


def test_every_kind_of_change_is_made(edits):
    kinds = {kind for listed in kinds_by_family().values() for kind in listed}
    assert kinds.difference(*(each for changes in edits.values() for each in changes)) == CANNOT_BE_WRITTEN


def test_every_rarer_construct_finds_a_place(monkeypatch):
    written = set()

    def noted(add):
        return lambda draft: (add(draft), written.add(add))

    monkeypatch.setattr("ess.testing.drafting.system.RARER", {noted(add): n for add, n in RARER.items()})
    assert any(specification(SeededDice(seed)) and written == RARER.keys() for seed in range(700))
