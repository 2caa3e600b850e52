"""The calls that follow an outcome never ask of a sound system what its specification does not."""

import pytest

import ess
from ess.compiler import load_texts
from ess.conform import steps
from ess.target import Interpreter

BAKERY = """
format: ess/37
system: b
domain: b.k
types:
  - {name: b.k.SackId, kind: newtype, of: Uuid}
  - {name: b.k.LoafId, kind: newtype, of: Uuid}
  - {name: b.k.Price, kind: newtype, of: Decimal, invariants: [value >= 0.05, value <= 2500.5]}
errors: [{name: b.k.No}]
events:
  - {name: b.k.Sold}
  - {name: b.k.Hired, fields: [{name: baker, type: String}]}
  - {name: b.k.Tipped, fields: [{name: receipt, type: Uuid}]}
entities:
  - name: b.k.Sack
    identity: {name: sack, type: b.k.SackId}
    fields: [{name: grams, type: Integer}]
    lifecycle: {initial: Open, states: [Open], terminal: [Open]}
  - name: b.k.Loaf
    identity: {name: loaf, type: b.k.LoafId}
    fields: [{name: price, type: b.k.Price}]
    lifecycle:
      initial: Baked
      states: [Baked, Sold, Stale]
      terminal: [Sold, Stale]
      transitions: [{name: sell, from: [Baked], to: Sold}, {name: age, from: [Baked], to: Stale}]
  - name: b.k.Baker
    identity: {name: baker, type: String}
    fields: [{name: years, type: Integer}]
    lifecycle: {initial: Hired, states: [Hired], terminal: [Hired]}
commands:
  - name: b.k.Deliver
    input: [{name: grams, type: Integer}]
    response: [{name: sack, type: b.k.SackId}]
    outcomes:
      - {name: delivered, creates: b.k.Sack, instance: sack, returns: true, sets: {grams: input.grams}}
  - name: b.k.Bake
    input: [{name: sack, type: b.k.SackId}]
    response: [{name: loaf, type: b.k.LoafId}]
    outcomes:
      - {name: lost, when_related: {via: input.sack, exists: false}, error: b.k.No}
      - {name: short, when_related: {via: input.sack, predicate: grams < 500}, error: b.k.No}
      - name: baked
        creates: b.k.Loaf
        instance: loaf
        returns: true
        sets: {price: 1}
        affects: [{entity: b.k.Sack, where: sack == input.sack, sets: {grams: {expr: row.grams - 500}}}]
  - name: b.k.Sell
    input: [{name: loaf, type: b.k.LoafId}, {name: price, type: b.k.Price}]
    outcomes:
      - {name: sold, moves: b.k.Loaf.sell, instance: loaf, sets: {price: input.price}, emits: [b.k.Sold]}
  - name: b.k.Age
    input: [{name: loaf, type: b.k.LoafId}, {name: days, type: Integer}]
    outcomes:
      - {name: fresh, when: days < 2, error: b.k.No}
      - {name: aged, moves: b.k.Loaf.age, instance: loaf, emits: [b.k.Sold]}
  - name: b.k.Apply
    input: [{name: years, type: Integer}]
    outcomes:
      - name: hired
        creates: b.k.Baker
        instance: baker
        sets: {years: input.years}
        emits: [b.k.Hired]
        payload: {b.k.Hired: {baker: {caller: login}}}
  - name: b.k.Tip
    input: [{name: receipt, type: Uuid}, {name: price, type: b.k.Price}, {name: till, type: Integer}]
    fixture_inputs: {till: the-till}
    outcomes: [{name: tipped, emits: [b.k.Tipped], payload: {b.k.Tipped: {receipt: input.receipt}}}]
views:
  - {name: b.k.Sacks, source: b.k.Sack, fields: [{name: grams, type: Integer}]}
actors:
  - {name: b.k.Applicant, attributes: [{name: login, type: String}], may: [b.k.Apply]}
  - {name: b.k.Clock, system: true, may: [b.k.Age]}
"""
MODEL = load_texts({"bakery.yaml": BAKERY})


def made_in(scenario, kind, command):
    found = ess.synthesize(MODEL, only=[ess.Ref("command", command)]).scenarios[f"{command}/{scenario}"]
    return [each for each in found.steps if isinstance(each, kind) and each.command == command]


@pytest.mark.parametrize("thorough", [False, True])
def test_a_row_that_is_made_for_a_further_call_leaves_the_written_set_up_alone(thorough):
    assert not ess.run(ess.synthesize(MODEL, thorough=thorough), Interpreter(MODEL), deadline=0).not_passed


def test_no_caller_creates_the_row_of_their_name_twice():
    callers = [
        each.caller["login"]
        for each in made_in("outcome/hired", steps.ExecuteCommand, "b.k.Apply")
        if each.caller and not each.trespasses
    ]
    assert len(callers) == len(set(callers)) == 2


def test_the_system_is_not_asked_to_issue_its_command_with_other_values():
    assert len(made_in("outcome/aged", steps.AwaitOutcome, "b.k.Age")) == 1


def test_the_ends_are_the_exact_bounds_and_each_call_has_its_own_key():
    calls = [each.input for each in made_in("outcome/tipped", steps.ExecuteCommand, "b.k.Tip")]
    assert [str(each["price"]) for each in calls[1:]] == ["0.05", "2500.5"]
    assert len({each["receipt"] for each in calls}) == 3
