"""Set-ups that must be sought, parts of a suite, scenarios of given calls, and suites of long set-ups."""

import json

import pytest

import ess
from ess.compiler import load_texts
from ess.conform import suite_file
from ess.conform.suite import Obstacle, SuiteError
from ess.conform.suite_file import parse_suite, suite_pieces
from ess.conform.synthesis import StandIns, owner, scenario_of
from ess.conform.synthesis.drafts import Drafter
from ess.errors import LimitError
from ess.semantics import Call, Program
from ess.target import Interpreter
from tests.support import kiln, replaced

FIRED = "- {name: cracked,"
SIZE = {"height": 5, "depth": 6}


def guarded(predicate):
    return kiln(
        FIRED, f"- {{name: odd, when_subject: {{predicate: {predicate}}}, error: k.s.Done}}\n      {FIRED}"
    )


def ladder(rungs):
    """A row of states, and a command for each step."""
    key = [{"name": "id", "type": "String"}]
    moves = [{"name": f"up{n}", "from": [f"R{n}"], "to": f"R{n + 1}"} for n in range(rungs)]
    life = {"initial": "R0", "states": [f"R{n}" for n in range(rungs + 1)], "terminal": [f"R{rungs}"]}
    climbs = [(f"Up{n}", {"moves": f"a.b.Cat.up{n}"}) for n in range(rungs)]
    commands = [("Add", {"creates": "a.b.Cat", "sets": {"naps": 0}}), *climbs]
    commands.append(("Nap", {"updates": "a.b.Cat", "sets": {"naps": {"increment": 1}}}))
    commands = [
        {"name": f"a.b.{name}", "input": key, "outcomes": [{"name": "ok", "instance": "id", **effect}]}
        for name, effect in commands
    ]
    rested = {"name": "rested", "when_subject": {"predicate": "naps >= 40"}, "error": "a.b.Rested"}
    commands[-1]["outcomes"].insert(0, rested)
    naps = [{"name": "naps", "type": "Integer"}]
    cat = {"name": "a.b.Cat", "identity": key[0], "fields": naps, "lifecycle": {**life, "transitions": moves}}
    document = {"format": "ess/37", "system": "a", "domain": "a.b", "errors": [{"name": "a.b.Rested"}]}
    return load_texts({"a.yaml": json.dumps({**document, "entities": [cat], "commands": commands})})


@pytest.fixture(scope="module")
def long_suite():
    return ess.synthesize(ladder(30))


def written(suite):
    return b"".join(suite_pieces(suite)).decode()


def test_a_count_of_forty_is_reached(long_suite):
    assert not long_suite.refusals
    steps = list(map(str, long_suite.scenarios["a.b.Nap/outcome/rested"].steps))
    assert steps.count("expect outcome a.b.Nap/ok") == 40
    assert ess.run(long_suite, Interpreter(ladder(30)), only=["a.b.Nap/outcome/rested"]).passed


def test_long_set_ups_are_written_once_and_read_back_whole(long_suite):
    text = written(long_suite)
    assert parse_suite(text) == long_suite
    assert written(parse_suite(text)) == text
    assert text.count('"execute_command","command":"a.b.Up0"') < len(long_suite.scenarios) / 2


def test_a_set_up_that_is_missing_is_refused(long_suite):
    with pytest.raises(SuiteError, match="no earlier set-up"):
        parse_suite(written(long_suite).replace('"after":"', '"after":"x', 1))


def test_no_suite_is_written_that_could_not_be_read(long_suite, tmp_path, monkeypatch):
    monkeypatch.setattr(suite_file, "MAX_SUITE_BYTES", 10_000)
    with pytest.raises(LimitError, match="larger than the limit"):
        ess.write_suite(long_suite, tmp_path / "suite.json")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("predicate", "obstacle"),
    [("[firings > 3, firings < 2]", Obstacle.UNREACHABLE), ("firings == 7", Obstacle.NOT_FOUND)],
)
def test_a_refusal_tells_a_proof_from_a_failed_search(predicate, obstacle):
    refusals = {each.scenario: each.obstacle for each in ess.synthesize(guarded(predicate)).refusals}
    assert refusals["k.s.Fire/outcome/odd"] is obstacle


def test_the_parts_of_a_suite_are_the_suite():
    model = kiln()
    whole = ess.synthesize(model, thorough=True).scenarios
    for ref in {owner(model, name) for name in whole}:
        part = ess.synthesize(model, thorough=True, only=[ref]).scenarios
        assert part == {name: each for name, each in whole.items() if owner(model, name) == ref}


def test_a_scenario_of_given_calls_asserts_each_answer():
    model = kiln()
    pot = StandIns(model).identity(model.entities["k.s.Pot"], {})
    calls = [
        Call("k.s.Throw", {"size": SIZE, "glaze": "Raw"}, "k.s.Potter"),
        Call("k.s.Throw", {"size": {**SIZE, "height": 0}, "glaze": "Raw"}, "k.s.Potter"),
        Call("k.s.Fire", {"pot": pot}, "k.s.Potter"),
        Call("k.s.Fire", {"pot": pot}, "k.s.Stoker"),
        Call("k.s.Pots"),
    ]
    scenario = scenario_of(Drafter(Program(model)), calls, "A pot is fired.")
    steps = [str(each).replace("k.s.", "") for each in scenario.steps]
    assert {"expect it to be rejected", "expect it to be denied", "expect event PotFired"} <= set(steps)
    assert steps[-1].startswith('expect in Pots just {pot: <pot>, firings: 1, size: {"height": 5')
    suite = ess.Suite(ess.synthesize(model, only=()).provenance, {"given": scenario})
    assert ess.run(suite, Interpreter(model)).passed
    assert not ess.run(suite, Interpreter(kiln("firings: 0}", "firings: 1}"))).passed


KILN = """
format: ess/37
system: k
domain: k.p
types: [{name: k.p.PotId, kind: newtype, of: Uuid}]
entities:
  - name: k.p.Pot
    identity: {name: pot, type: k.p.PotId}
    fields: []
    lifecycle:
      initial: Wet
      states: [Wet, Dry, Fired]
      terminal: [Fired]
      transitions: [{name: dry, from: [Wet], to: Dry}, {name: fire, from: [Dry], to: Fired}]
errors: [{name: k.p.No}]
events:
  - {name: k.p.Rushed, fields: [{name: pot, type: k.p.PotId}]}
  - {name: k.p.Thrown, fields: [{name: pot, type: k.p.PotId}]}
  - {name: k.p.Changed}
commands:
  - name: k.p.Throw
    input: [{name: rush, type: Boolean}]
    outcomes:
      - {name: rushed, when: rush, creates: k.p.Pot, instance: pot, emits: [k.p.Rushed],
         payload: {k.p.Rushed: {pot: {generated: true}}}}
      - {name: thrown, creates: k.p.Pot, instance: pot, emits: [k.p.Thrown],
         payload: {k.p.Thrown: {pot: {generated: true}}}}
  - name: k.p.Dry
    input: [{name: pot, type: k.p.PotId}]
    outcomes: [{name: dried, moves: k.p.Pot.dry, instance: pot, emits: [k.p.Changed]}]
  - name: k.p.Fire
    input: [{name: pot, type: k.p.PotId}]
    outcomes:
      - {name: fired, moves: k.p.Pot.fire, instance: pot, emits: [k.p.Changed]}
      - {name: wet, wrong_state: true, error: k.p.No}
  - name: k.p.Quote
    input: [{name: pot, type: k.p.PotId}, {name: copies, type: Integer}]
    outcomes:
      - {name: few, when: copies < 1, error: k.p.No}
      - {name: lost, when_related: {via: input.pot, exists: false}, error: k.p.No}
      - {name: quoted, emits: [k.p.Changed]}
bindings:
  - {id: fire-at-once, when: {event: k.p.Rushed}, invoke: {command: k.p.Fire}, mapping: {pot: event.pot},
     delivery: at_most_once, on_failure: drop}
"""


def test_a_set_up_avoids_the_creation_after_which_a_binding_may_still_run():
    suite = ess.synthesize(load_texts({"kiln.yaml": KILN}))
    assert "expect outcome k.p.Throw/thrown" in map(str, suite.scenarios["k.p.Dry/outcome/dried"].steps)


def test_a_refusal_of_the_input_does_without_rows_that_would_block_it():
    always_rushed = replaced(
        KILN,
        "when: {event: k.p.Rushed}",
        "when: {event: k.p.Thrown}",
        "when: rush,",
        "when: [rush, not rush],",
    )
    suite = ess.synthesize(load_texts({"kiln.yaml": always_rushed}))
    assert "k.p.Quote/outcome/few" in suite.scenarios
    assert "k.p.Quote/outcome/quoted" in [each.scenario for each in suite.refusals]
