"""The rows that a view's filter is tried on can all be set up by a caller."""

import pytest

import ess
from ess.compiler import load_texts
from ess.target import Interpreter
from tests.support import replaced

TEAM = """
format: ess/38
system: t
domain: t.m
entities:
  - name: t.m.Hand
    identity: {name: hand, type: String}
    fields: [{name: mentor, type: String}, {name: years, type: Integer}]
    relations: [{name: teacher, kind: references, target: t.m.Hand, cardinality: one, via: mentor}]
    lifecycle: {initial: Hired, states: [Hired], terminal: [Hired]}
events: [{name: t.m.Hired, fields: [{name: hand, type: String}]}]
commands:
  - name: t.m.Hire
    input: [{name: mentor, type: String}, {name: years, type: Integer}]
    outcomes:
      - name: hired
        creates: t.m.Hand
        instance: hand
        sets: {mentor: input.mentor, years: input.years}
        emits: [t.m.Hired]
        payload: {t.m.Hired: {hand: {generated: true}}}
views:
  - name: t.m.WellTaught
    source: t.m.Hand
    consistency: read_your_writes
    filter: mentor.years > 30
    fields: [{name: hand, type: String}]
"""


@pytest.mark.parametrize("thorough", [False, True])
def test_no_call_names_an_identity_before_it_is_assigned(thorough):
    model = load_texts({"t.yaml": TEAM})
    suite = ess.synthesize(model, thorough=thorough)
    assert "t.m.WellTaught/view/filter" in suite.scenarios
    assert {each.status for each in ess.run(suite, Interpreter(model)).results.values()} == {"passed"}


def test_rows_that_the_deployment_provides_are_taken_as_they_are():
    text = replaced(
        TEAM, "    identity:", "    provided: true\n    identity:", "mentor.years > 30", "hand != x"
    )
    model = load_texts({"t.yaml": text[: text.index("events:")] + text[text.index("views:") :]})
    suite = ess.synthesize(model)
    assert "t.m.WellTaught/view/filter" in (*suite.scenarios, *(each.scenario for each in suite.refusals))
