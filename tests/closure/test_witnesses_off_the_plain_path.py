"""Changes that show only behind a binding, a step, a precondition, or rows that the deployment provides."""

import pytest

import ess
from ess.closure.witnesses import witnesses
from ess.compiler import load_texts
from tests.closure.test_witnesses import passes
from tests.support import replaced

CLAIMS = """
format: ess/38
system: c
domain: c.d
types:
  - {name: c.d.Proof, kind: union, tag: kind, variants: {photo: String, none: null}}
entities:
  - name: c.d.Claim
    identity: {name: claim, type: Uuid}
    fields: [{name: cost, type: Integer}, {name: points, type: Integer}]
    lifecycle:
      initial: Filed
      states: [Filed, Paid]
      terminal: [Paid]
      transitions: [{name: pay, from: [Filed], to: Paid}]
errors: [{name: c.d.No}]
events:
  - {name: c.d.Filed, fields: [{name: claim, type: Uuid}]}
  - {name: c.d.Paid}
  - {name: c.d.Noted}
  - {name: c.d.Rang, fields: [{name: minutes, type: Integer}]}
commands:
  - name: c.d.File
    input: [{name: cost, type: Integer}, {name: proof, type: c.d.Proof}]
    outcomes:
      - name: filed
        creates: c.d.Claim
        instance: claim
        sets: {cost: input.cost, points: 1}
        emits: [c.d.Filed]
        payload: {c.d.Filed: {claim: {generated: true}}}
  - name: c.d.Pay
    input: [{name: claim, type: Uuid}]
    outcomes:
      - {name: dear, when_subject: {predicate: cost > 500}, error: c.d.No}
      - {name: paid, moves: c.d.Claim.pay, instance: claim, emits: [c.d.Paid]}
      - {name: twice, wrong_state: true, error: c.d.No}
  - name: c.d.Note
    input: [{name: minutes, type: Integer}]
    outcomes: [{name: noted, emits: [c.d.Noted]}]
views:
  - name: c.d.Claims
    source: c.d.Claim
    consistency: read_your_writes
    fields: [{name: claim, type: Uuid}, {name: points, type: Integer}]
bindings: []
"""


def bound(*ids, failure="drop"):
    each = "when: {event: c.d.Filed}, invoke: {command: c.d.Pay}, mapping: {claim: event.claim}"
    listed = (f"{{id: {name}, {each}, delivery: at_most_once, on_failure: {failure}}}" for name in ids)
    return "bindings: []", f"bindings: [{', '.join(listed)}]"


FROM_OUTSIDE = (
    "bindings: []",
    """bindings:
  - id: ring
    when: {event: c.d.Rang, context_fields: [{name: line, type: Integer}], context_authority: exchange}
    invoke: {command: c.d.Note}
    mapping: {minutes: event.minutes}
    delivery: at_most_once
    on_failure: drop""",
)
SWEPT = (
    "bindings: []",
    """  - name: c.d.Large
    source: c.d.Claim
    filter: [cost > 70, state == Filed]
    fields: [{name: claim, type: Uuid}]
actors: [{name: c.d.Clerk, may: [c.d.Pay]}]
components:
  - component: desk
    owns: {domains: [c.d]}
    accepts: {commands: [c.d.File, c.d.Pay, c.d.Note]}
    steps: [{form: level, view: c.d.Large, command: c.d.Pay, actor: c.d.Clerk}]""",
)
TOTALS = (
    "bindings: []",
    """  - name: c.d.Totals
    source: c.d.Claim
    group_by: [cost]
    fields: [{name: cost, type: Integer}, {name: claims, type: Integer, aggregate: {count: {}}}]""",
)
UNANSWERED = ("      - {name: twice, wrong_state: true, error: c.d.No}\n", "")
OPENING = (
    "commands:\n",
    "preconditions: [{command: c.d.Open}]\ncommands:\n"
    "  - {name: c.d.Open, outcomes: [{name: ok, emits: [c.d.Noted]}]}\n",
)


def claims(*swaps):
    return load_texts({"claims.yaml": replaced(CLAIMS, *swaps)})


@pytest.mark.parametrize(
    ("base", "swap", "change"),
    [
        (bound("pay"), ("cost > 500", "cost > 400"), "command/c.d.Pay/outcome-condition-changed/dear"),
        (bound("pay"), (bound("pay")[1], bound("pay", "again")[1]), "binding/again/added"),
        (
            (*bound("pay", failure="retry"), "cost > 500", "points > 0"),
            ("points: 1", "points: 2"),
            "command/c.d.File/outcome-sets-changed/filed",
        ),
        (
            (*bound("pay"), *UNANSWERED, "instance: claim\n", "instance: claim\n        into: Paid\n"),
            ("points: 1", "points: 2"),
            "command/c.d.File/outcome-sets-changed/filed",
        ),
        (FROM_OUTSIDE, ("event.minutes", "context.line"), "binding/ring/mapping-value-changed/minutes"),
        (SWEPT, ("cost > 70", "cost > 80"), "view/c.d.Large/filter-changed"),
        ((), OPENING, "command/c.d.Open/added"),
        ((), ("tag: kind", "tag: sort"), "type/c.d.Proof/union-tag-changed"),
        (
            ("    identity:", "    provided: true\n    identity:"),
            ("    consistency:", "    filter: cost > 3\n    consistency:"),
            "view/c.d.Claims/filter-changed",
        ),
        (
            TOTALS,
            ("[cost]\n    fields: [{name: cost, type: Integer}, ", "[]\n    fields: ["),
            "view/c.d.Totals/grouping-changed",
        ),
    ],
    ids=[
        "a guard on the row that sets the binding off",
        "a binding that races another",
        "behind a retry without end",
        "behind a binding that gets no answer",
        "an event from outside",
        "the view of a step",
        "a command that is a precondition",
        "a union's tag",
        "a view of provided rows",
        "groups that become a total",
    ],
)
def test_it_has_a_witness(base, swap, change):
    before, after = claims(*base), claims(*base, *swap)
    scenario = witnesses(ess.diff(before, after, prove=False)).witnessed[change].scenario
    assert passes(scenario, after)
    assert not passes(scenario, before)


def test_rows_that_two_bindings_race_for_are_not_asserted():
    base = (*bound("one", "two"), "c.d.Claim.pay, ", "c.d.Claim.pay, sets: {points: {increment: 1}}, ")
    found = witnesses(ess.diff(claims(*base), claims(*base, "points: 1", "points: 2"), prove=False))
    assert [each.reason for each in found.unwitnessed.values()] == ["unobservable"]


def test_a_system_may_go_on_refusing_as_it_did_where_no_outcome_answers_any_more():
    (untold,) = witnesses(ess.diff(claims(), claims(*UNANSWERED), prove=False)).unwitnessed.values()
    assert (untold.reason, untold.is_harmless) == ("left-open", False)


def test_a_scenario_of_the_suite_is_no_witness_where_another_change_could_fail_it():
    swaps = (
        "event.minutes",
        "context.line",
        "name: noted, emits: [c.d.Noted]",
        "name: noted, emits: [c.d.Paid]",
    )
    found = witnesses(ess.diff(claims(*FROM_OUTSIDE), claims(*FROM_OUTSIDE, *swaps), prove=False))
    assert "binding/ring/mapping-value-changed/minutes" in found.unwitnessed


def test_a_binding_whose_command_emits_nothing_is_refused_for_that_reason():
    silent = claims(*bound("one"), "instance: claim, emits: [c.d.Paid]", "instance: claim, returns: false")
    causes = [each.cause for each in ess.synthesize(silent).refusals]
    assert "`c.d.Pay` answers `paid` with no event, so nothing shows that it ran" in causes
