"""Instants that are compared with the clock, and with each other, at once."""

import pytest

import ess
from ess.closure.witnesses import witnesses
from ess.compiler import load_texts
from tests.closure.test_witnesses import passes
from tests.support import replaced

COURTS = """
format: ess/37
system: t
domain: t.c
errors: [{name: t.c.No}]
entities:
  - name: t.c.Match
    identity: {name: match, type: Uuid}
    fields: [{name: opens, type: Timestamp}, {name: closes, type: Timestamp}]
    lifecycle: {initial: Set, states: [Set], terminal: [Set]}
commands:
  - name: t.c.Reserve
    input: [{name: opens, type: Timestamp}, {name: closes, type: Timestamp}]
    response: [{name: match, type: Uuid}]
    outcomes:
      - {name: empty, when: closes <= opens, error: t.c.No}
      - {name: over, when: opens < now, error: t.c.No}
      - name: taken
        when_related: {entity: t.c.Match, where: [opens < input.closes, closes > input.opens], exists: true}
        error: t.c.No
      - name: reserved
        creates: t.c.Match
        instance: match
        returns: true
        sets: {opens: input.opens, closes: input.closes}
views:
  - name: t.c.Matches
    source: t.c.Match
    consistency: read_your_writes
    order_by: [opens]
    fields: [{name: match, type: Uuid}, {name: opens, type: Timestamp}]
"""


def courts(*swaps):
    return load_texts({"t.yaml": replaced(COURTS, *swaps)})


@pytest.mark.parametrize("thorough", [False, True])
def test_the_model_passes_its_own_suite(thorough):
    suite = ess.synthesize(courts(), thorough=thorough)
    assert any("taken" in name for name in suite.scenarios)
    assert all(passes(each, courts()) for each in suite.scenarios.values())


def test_a_match_that_may_no_longer_end_as_another_opens_has_a_witness_in_terms_of_now():
    after = courts("opens < input.closes", "opens <= input.closes")
    (witness,) = witnesses(ess.diff(courts(), after, prove=False)).witnessed.values()
    assert passes(witness.scenario, after)
    assert not passes(witness.scenario, courts())
    assert "<now+" in witness.calls[-1]
