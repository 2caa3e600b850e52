"""The closure, its paths and the lattice; and the promise that nothing an edit breaks is left out."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ess
from benchmarks import soundness
from ess.closure import Cause, Ground, Reach, dependency_graph, edges_of, join
from ess.model.refs import Kind, Ref
from ess.target import Interpreter
from ess.testing import revisions, specifications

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


@settings(max_examples=20)
@given(revisions())
def test_the_closure_is_reachability_and_each_path_is_a_shortest_one_of_real_edges(revision):
    before, after = revision.before.model, revision.after.model
    found, edges = ess.impact(before, after, prove=False), set(edges_of(dependency_graph(before, after)))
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


@settings(max_examples=15)
@given(specifications())
def test_a_suite_passes_on_its_own_model(specification):
    suite = ess.synthesize(specification.model)
    assert not ess.run(suite, Interpreter(specification.model)).not_passed
    # Generated guards often leave an outcome out of reach, yet a command always has some answer to test.
    assert len(suite.scenarios) > len(suite.refusals)


@pytest.mark.parametrize("seed", range(1, 7))
def test_whatever_an_edit_breaks_is_exercised_or_new(seed):
    counts = soundness.tally(seed)
    assert (counts["pairs"], counts["misses"]) == (5, 0)
    assert counts["exercised with no member named"] == 0
    assert counts["that fail"] > 0
