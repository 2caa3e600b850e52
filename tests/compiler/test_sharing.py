"""Revisions that are compiled together share work. A stale piece would hide a change, so none may be."""

import copy
import json
import random
from decimal import Decimal
from functools import cache
from pathlib import Path

import attrs
import pytest

import ess
from ess import exact_json
from ess.compiler import Compiler, SpecificationError, Tolerance, compile_alone
from ess.compiler.nodes import Quoted
from ess.compiler.reader import read
from ess.compiler.trees import Texts
from ess.delta import compare
from ess.model import canonical
from ess.model.data import Literal
from ess.model.declarations import FAMILIES
from ess.model.refs import Ref
from ess.model.sharing import Sharing, is_same
from ess.testing.dice import SeededDice
from ess.testing.drafting.system import specification
from ess.testing.editing import EDITS, rearranged, revision

EXAMPLES = Path(__file__).parents[2] / "examples"
SEEDS = range(6)
SLIPS = 10
POTTERY = """
format: ess/16
system: k
domain: k.s
types:
- {name: k.s.Id, kind: newtype, of: Uuid}
- {name: k.s.Shelf, kind: newtype, of: String}
- {name: k.s.Stock, kind: newtype, of: "Map<k.s.Shelf, Integer>"}
- {name: k.s.Glaze, kind: enum, variants: [Ash, Salt]}
entities:
- name: k.s.Pot
  identity: {name: id, type: k.s.Id}
  lifecycle:
    initial: Wet
    states: [Wet, Dry, Hard]
    terminal: [Hard]
    transitions: [{name: dry, from: [Wet], to: Dry}, {name: fire, from: [Dry], to: Hard}]
events:
- {name: k.s.Fired, fields: [{name: id, type: k.s.Id}]}
- {name: k.s.Glazed, fields: [{name: glaze, type: k.s.Glaze}, {name: by, type: Optional<String>}]}
commands:
- name: k.s.Air
  input: [{name: id, type: k.s.Id}]
  outcomes:
  - {name: ok, moves: k.s.Pot.dry, instance: id, emits: [k.s.Fired], payload: &id {k.s.Fired: {id: input.id}}}
- name: k.s.Fire
  input: [{name: id, type: k.s.Id}]
  outcomes: [{name: done, moves: k.s.Pot.fire, instance: id, emits: [k.s.Fired], payload: *id}]
- name: k.s.Dip
  outcomes: [{name: done, emits: [k.s.Glazed], payload: {k.s.Glazed: {glaze: Ash, by: {caller: who}}}}]
actors:
- {name: k.s.Potter, may: [k.s.Dip], attributes: [{name: who, type: String}]}
"""
EDITS_FROM_AFAR = [
    ("name: k.s.Id,", "name: k.s.Key,"),
    ("of: String", "of: Json"),
    ("Ash, Salt", "Salt"),
    ("name: fire", "name: bake"),
    ("from: [Dry]", "from: [Dry, Wet]"),
    ("name: by,", "name: hand,"),
    ("Optional<String>", "String"),
    ("may: [k.s.Dip]", "may: []"),
]
"""Each alters what becomes of a declaration that it does not touch."""


def flow(node):
    """As YAML. What the examples quote stays quoted, and nothing else in them is."""
    if isinstance(node, dict):
        return "{" + ", ".join(f"{json.dumps(key)}: {flow(each)}" for key, each in node.items()) + "}\n"
    if isinstance(node, list):
        return f"[{', '.join(map(flow, node))}]"
    is_word = type(node) is str and node.replace(".", "").replace("_", "").isalnum()
    return node if is_word else json.dumps(node)


def slots(node):
    for key in node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ():
        yield node, key
        yield from slots(node[key])


def slipped(files, rng):
    """After one careless edit, which mostly leaves some other declaration wrong."""
    files = copy.deepcopy(files)
    places = [each for root in files.values() for each in slots(root)]
    holder, key = rng.choice(places)
    match rng.choice(["drop", "drop", "borrow", "borrow", "reverse", "misspell", "quote"]), holder[key]:
        case "borrow", _:
            holder[key] = copy.deepcopy(rng.choice([each[at] for each, at in places if at == key]))
        case "reverse", dict(held):
            holder[key] = dict(reversed(held.items()))
        case "misspell", _ if isinstance(holder, dict):
            holder[f"{key}s"] = holder.pop(key)
        case "quote", str(text):
            holder[key] = Quoted(text)
        case _:
            del holder[key]
    return files


@cache
def history(source):
    """Revisions of one system, as files. Each is an edit away from the one before, or undoes one."""
    rng = random.Random(source)
    if source == "pottery":
        first, slips = {"k.yaml": read(POTTERY).root}, 3 * SLIPS
        afar = [{"k.yaml": read(POTTERY.replace(*edit)).root} for edit in EDITS_FROM_AFAR]
        edited = [files for each in afar for files in (first, each)]
    elif isinstance(source, str):
        first = {source: read((EXAMPLES / source).read_text(encoding="utf-8")).root}
        edited, slips = [], SLIPS
    else:
        dice = SeededDice(source)
        drafted = specification(dice, later=source % 4 > 0)
        revised = [revision(drafted, dice, EDITS, 3).after for _ in range(3)]
        first, slips = drafted.files, SLIPS
        edited = [each.files for each in (*revised, rearranged(revised[-1], dice))]
    revisions = [first, *edited, first, *(slipped(first, rng) for _ in range(slips))]
    tolerances = [Tolerance.EARLIER, Tolerance.STRICT, Tolerance.LENIENT]
    return [
        (Texts({name: flow(root) for name, root in files.items()}), tolerances[number % 3])
        for number, files in enumerate(revisions)
    ]


def answers(compile_, source):
    """All that each revision comes to, as text, which tells apart what `==` does not."""
    earlier = None
    for tree, tolerance in history(source):
        try:
            compiled = compile_(tree, tolerance)
        except SpecificationError as refused:
            yield repr((refused.diagnostics, refused.warnings))
            continue
        model = compiled.model
        stated = attrs.asdict(model, recurse=False, filter=lambda field, _: field.eq)
        places = [model.locate(Ref(kind, name)) for kind in FAMILIES for name in model.family(kind)]
        changes = earlier and earlier.system == model.system and compare(earlier, model)
        document = exact_json.encode(canonical.document(model))
        yield repr((stated, document, model.digest, compiled.warnings, places, changes))
        earlier = model


@cache
def full_answers(source):
    return list(answers(compile_alone, source))


SOURCES = ["pottery", *SEEDS, "kiln.yaml", "depot.yaml"]


@pytest.mark.parametrize("source", SOURCES)
def test_the_shared_answer_is_the_full_one(source):
    assert list(answers(Compiler().compile, source)) == full_answers(source)


def goes_stale():
    try:
        return any(
            shared != full
            for source in SOURCES
            for shared, full in zip(answers(Compiler().compile, source), full_answers(source), strict=True)
        )
    except KeyError:
        # A stale declaration names one that is gone.
        return True


@pytest.mark.parametrize(
    "table",
    [
        "kinds",
        "_wrapped",
        "model.types",
        "model.entities",
        "model.events",
        "model.grantees",
        "entities",
        "events",
    ],
)
def test_that_would_notice_a_read_that_is_not_checked(table, monkeypatch):
    check = Sharing._still_hold

    def careless(sharing, reads):
        return check(sharing, {key: found for key, found in reads.items() if ".".join(key[0]) != table})

    monkeypatch.setattr(Sharing, "_still_hold", careless)
    assert goes_stale()


def test_only_what_changed_or_reads_a_change_is_lowered_and_digested_again(monkeypatch):
    compiler, ran, run = Compiler(), set(), Sharing.run
    before = compiler.compile(Texts({"k.yaml": POTTERY}), Tolerance.EARLIER).model
    assert before.digest

    def spying(sharing, key, start, step, *given):
        return run(sharing, key, start, lambda *words: (ran.add(key[1]), step(*words))[1], *given)

    monkeypatch.setattr(Sharing, "run", spying)
    edited = f"version: v2\n{POTTERY.replace('Salt', 'Salt, Tin')}"
    after = compiler.compile(Texts({"k.yaml": edited})).model
    assert after.digest != before.digest
    assert ran == {"k.s.Glaze", "k.s.Dip"}
    assert all(after.commands[name] is each for name, each in before.commands.items())
    assert len(ess.diff(before, after, prove=False)) == 2


class Shelf:
    def __init__(self, **pots):
        self.pots = pots


@pytest.mark.parametrize(
    "step",
    [
        lambda shelf: len(shelf.pots),
        lambda shelf: list(shelf.pots.values()),
        lambda shelf: "jug" in shelf.pots,
        lambda shelf: shelf.pots.get("jug"),
    ],
)
def test_what_was_not_there_counts_as_read(step):
    memo = {}
    for shelf in (Shelf(cup=1), Shelf(cup=1, jug=2), Shelf(cup=1)):
        assert Sharing(shelf, memo).run("step", None, step) == step(shelf)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("true", Quoted("true")),
        (1, True),
        ({"a": 1, "b": 1}, {"b": 1, "a": 1}),
        (Literal(Decimal("1.0")), Literal(Decimal("1.00"))),
        ({1}, {True}),
    ],
)
def test_equal_is_not_yet_the_same(one, other):
    assert one == other
    assert not is_same(one, other)
