"""The closure, its paths and the lattice; and the promise that nothing an edit breaks is left out."""

from itertools import islice

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

import ess
from benchmarks import soundness
from ess import exact_json
from ess.closure import Cause, Ground, Reach, dependency_graph, edges_of, join, owing, surroundings
from ess.compiler import load_texts
from ess.conform.suite_file import parse_suite, suite_pieces
from ess.model.refs import Kind, Ref
from ess.report import impact_json
from ess.target import Interpreter
from ess.testing.dice import SeededDice
from ess.testing.drafting.system import specification
from ess.testing.editing import EDITS
from ess.testing.editing import revision as revised

REF = Ref(Kind.TYPE, "t")
reasons = st.integers(0, 3).map(
    lambda place: ess.Reason(place, f"change-{place}", Reach.DIRECTLY_CHANGED, REF)
)
narrowed = st.dictionaries(st.sampled_from("abc"), st.lists(reasons, min_size=1).map(tuple)).map(ess.Narrowed)
tops = st.sampled_from(Ground).map(lambda ground: ess.Everything((Cause(ground, REF),)))
answers = (narrowed | tops).map(join)


@given(answers, answers, answers)
def test_join_is_associative_commutative_and_idempotent(a, b, c):
    assert join(a, join(b, c)) == join(join(a, b), c)
    assert join(a, b) == join(b, a)
    assert join(a, a) == a


@given(tops, narrowed, narrowed)
def test_everything_is_on_top_and_a_join_loses_nothing(top, a, b):
    assert join(top, a) == top
    assert all(set(held) <= set(join(a, b).scenarios[name]) for name, held in a.scenarios.items())


def distances(edges, start):
    found, layer = {start: 0}, {start}
    while layer := {edge.dependent for edge in edges if edge.dependency in layer} - found.keys():
        found |= dict.fromkeys(layer, max(found.values()) + 1)
    return found


@pytest.mark.parametrize("seed", [1, 2, 6])
def test_the_closure_is_reachability_and_each_path_is_a_shortest_one_of_real_edges(seed):
    dice = SeededDice(seed)
    revision = revised(specification(dice), dice, EDITS, 3)
    before, after = revision.before.model, revision.after.model
    found = owing.assess(soundness.changes(before, after), ess.synthesize(before))
    edges = set(edges_of(dependency_graph(before, after)))
    assert found.owed
    for change in found.delta:
        reach = distances(edges, change.subject)
        for name, scenario in found.suite.scenarios.items():
            followed = [
                each
                for each in found.owed.get(name, ())
                if each.change == change.id and each.reach not in (Reach.REWRITTEN, Reach.EVERYTHING)
            ]
            nearest = min((reach[ref] for ref in scenario.source if ref in reach), default=None)
            assert [len(each.path) for each in followed] == ([] if nearest is None else [nearest])
            for reason in followed:
                assert set(reason.path) <= edges
                assert [edge.dependency for edge in reason.path] + [reason.target] == [change.subject] + [
                    edge.dependent for edge in reason.path
                ]


def test_suites_test_most_outcomes_and_pass_on_their_own_models():
    declared = tested = 0
    for model in (specification(SeededDice(seed)).model for seed in range(1, 7)):
        suite = ess.synthesize(model)
        assert ess.run(suite, Interpreter(model)).passed
        named = {ref for each in suite.scenarios.values() for step in each.steps for ref in step.refs}
        tested += sum(ref.kind is Kind.OUTCOME for ref in named)
        declared += sum(len(command.outcomes) for command in model.commands.values())
    # Generated guards leave some outcomes out of reach.
    assert tested > declared / 2


@pytest.mark.parametrize("seed", range(1, 4))
def test_whatever_an_edit_breaks_is_exercised_or_new(seed):
    counts = soundness.tally(seed)
    assert (counts["pairs"], counts["misses"]) == (5, 0)
    assert counts["exercised with no member named"] == 0
    assert counts["that fail"] > 0


def single_edits(seeds):
    for dice in map(SeededDice, seeds):
        before = specification(dice)
        old = ess.synthesize(before.model)
        for _ in range(3):
            yield old, soundness.changes(before.model, revised(before, dice, EDITS, 1).after.model)


def test_the_answer_from_what_is_near_a_change_is_the_full_one_byte_for_byte(monkeypatch):
    shortened = 0
    for old, delta in single_edits(range(1, 4)):
        short = owing.assess(delta, old)
        if not any(each is old.scenarios.get(name) for name, each in short.new_suite.scenarios.items()):
            continue
        shortened += 1
        with monkeypatch.context() as patched:
            patched.setattr(surroundings, "_bearing", lambda *_, **how: None)
            full = owing.assess(delta, old)
        assert b"".join(suite_pieces(short.new_suite)) == b"".join(suite_pieces(full.new_suite))
        assert (short.owed, short.exercised, short.dropped) == (full.owed, full.exercised, full.dropped)
    assert shortened


def told(found):
    return exact_json.encode(impact_json.document(found)), b"".join(suite_pieces(found.new_suite))


def test_the_answer_from_a_sealed_suite_is_the_full_one_even_if_its_steps_were_edited():
    rewritten = 0
    for old, delta in islice(single_edits(range(1, 4)), 0, None, 2):
        read = parse_suite(b"".join(suite_pieces(old)).decode())
        cut = {name: replace(each, steps=each.steps[:-1]) for name, each in read.scenarios.items()}
        stored = replace(read, scenarios=cut)
        short, full = (
            ess.impact(delta.before, delta.after, suite=each, prove=False)
            for each in (stored, replace(stored, seal=None))
        )
        assert told(short) == told(full)
        rewritten += any(each.reach is Reach.REWRITTEN for held in short.owed.values() for each in held)
    assert rewritten


def test_of_many_actors_one_who_enters_a_domain_is_tried_on_all_of_it(monkeypatch):
    commands = ", ".join(
        f"{{name: k.a.{name}, outcomes: [{{name: ok, accepts: nothing}}]}}" for name in ("One", "Two")
    )
    host = "{name: k.a.Host, may: [k.a.One, k.a.Two]}"
    files = {
        "system.yaml": "{format: ess/37, system: k}",
        "a.yaml": f"{{domain: k.a, commands: [{commands}], actors: [{host}]}}",
    }
    guest = "{domain: k.b, actors: [{name: k.b.Guest, may: [%s]}]}"
    before, after = (load_texts({**files, "b.yaml": guest % may}) for may in ("", "k.a.One"))
    assert "k.a.Two/grant/denied/k.b.Guest" in ess.synthesize(before, thorough=True).scenarios
    monkeypatch.setattr("ess.conform.synthesis.grants._FEW_ACTORS", 1)
    found = ess.impact(before, after, thorough=True, prove=False)
    assert "k.a.Two/grant/denied/k.b.Guest" in found.new
    assert found.new_suite == ess.synthesize(after, thorough=True)
