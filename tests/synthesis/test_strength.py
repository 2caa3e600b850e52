"""A suite passes on its own model, and fails on one that gets a single thing wrong."""

from decimal import Decimal
from functools import cache

import pytest
from attrs import evolve

import ess
from ess.compiler import load_texts
from ess.target import Event, Interpreter
from tests.support import replaced

FARM = """
format: ess/37
system: f
domain: f.b
types:
  - {name: f.b.Pen, kind: newtype, of: Integer, invariants: [value >= 1, value <= 30]}
  - {name: f.b.Meal, kind: struct, fields: [{name: kilos, type: Integer}], invariants: [kilos >= 0]}
entities:
  - name: f.b.Goat
    identity: {name: goat, type: Integer}
    fields:
      - {name: pen, type: f.b.Pen}
      - {name: age, type: Integer}
      - {name: milk, type: Decimal}
      - {name: keeper, type: String}
      - {name: notes, type: List<String>}
    lifecycle:
      initial: In
      states: [In, Out]
      terminal: [Out]
      transitions: [{name: free, from: [In], to: Out}]
errors: [{name: f.b.No}]
events:
  - {name: f.b.Freed, fields: [{name: goats, type: Integer}]}
  - {name: f.b.Left, fields: [{name: goat, type: Integer}]}
  - {name: f.b.Milked, fields: [{name: litres, type: Decimal}, {name: churn, type: Uuid}]}
commands:
  - name: f.b.Buy
    input: [{name: pen, type: f.b.Pen}, {name: age, type: Integer}]
    response: [{name: goat, type: Integer}, {name: tag, type: String}]
    outcomes:
      - {name: empty, input_absent: true, error: f.b.No}
      - {name: old, when: age > 12, error: f.b.No}
      - name: bought
        creates: f.b.Goat
        instance: goat
        returns: true
        one_time_response: [tag]
        sets: {pen: input.pen, age: input.age, milk: 0, keeper: {caller: name}, notes: []}
  - name: f.b.Milk
    input: [{name: goat, type: Integer}, {name: litres, type: Decimal}, {name: note, type: String},
            {name: churn, type: Uuid}]
    response: [{name: meals, type: List<f.b.Meal>}]
    outcomes:
      - {name: unknown, unknown_instance: true, error: f.b.No}
      - {name: kicked, external: it kicks, error: f.b.No, compensates: true, moves: f.b.Goat.free,
         instance: goat}
      - name: milked
        updates: f.b.Goat
        instance: goat
        returns: true
        sets: {milk: {expr: "subject.milk + input.litres"}, notes: {append: input.note}}
        emits: [f.b.Milked]
        payload: {f.b.Milked: {litres: input.litres, churn: input.churn}}
  - name: f.b.Open
    input: [{name: pen, type: f.b.Pen}]
    outcomes:
      - name: opened
        moves: f.b.Goat.free
        instances: {where: [pen == input.pen, age > 1]}
        emits: [f.b.Freed, {event: f.b.Left, each: changed}]
        payload: {f.b.Freed: {goats: {count: changed}}, f.b.Left: {goat: {changed: goat}}}
  - name: f.b.Tally
    input: [{name: goats, type: Integer}]
    outcomes: [{name: noted, accepts: nothing}]
views:
  - name: f.b.Goats
    source: f.b.Goat
    consistency: read_your_writes
    params: [{name: page, type: Optional<Integer>}, {name: size, type: Optional<Integer>}]
    order_by: [goat desc]
    paging: {page: page, size: size, total: true}
    fields:
      - {name: goat, type: Integer}
      - {name: pen, type: f.b.Pen}
      - {name: age, type: Integer}
      - {name: milk, type: Decimal}
      - {name: notes, type: List<String>}
      - {name: months, type: Integer, expr: "age * 12"}
      - {name: state, type: f.b.Goat.State}
  - {name: f.b.Mine, source: f.b.Goat, filter: keeper == caller.name, fields: [{name: goat, type: Integer}]}
actors:
  - name: f.b.Keeper
    attributes: [{name: name, type: String}]
    may: [f.b.Buy, f.b.Milk, f.b.Open, f.b.Mine]
  - {name: f.b.Vet, may: [f.b.Milk]}
bindings:
  - id: tally
    when: {event: f.b.Freed}
    invoke: {command: f.b.Tally}
    mapping: {goats: event.goats}
    delivery: at_most_once
    on_failure: drop
"""


@cache
def farm(*swaps):
    return load_texts({"farm.yaml": replaced(FARM, *swaps)})


@cache
def suite(thorough=False):
    return ess.synthesize(farm(), thorough=thorough)


def test_both_suites_pass_on_their_own_model():
    assert not ess.run(suite(True), Interpreter(farm())).not_passed
    assert suite().scenarios.items() <= suite(True).scenarios.items()


@pytest.mark.parametrize(
    ("right", "wrong", "scenario"),
    [
        ("pen: input.pen, age: input.age", "pen: input.pen, age: 3", "f.b.Buy/outcome/bought"),
        ("may: [f.b.Milk]}", "may: [f.b.Milk, f.b.Open]}", "f.b.Open/outcome/opened"),
        (
            "may: [f.b.Milk]}",
            "attributes: [{name: name, type: String}], may: [f.b.Milk, f.b.Mine]}",
            "f.b.Buy/outcome/bought",
        ),
        ("age > 12", "age > 11", "f.b.Buy/outcome/old"),
        ("age > 12", "age > 13", "f.b.Buy/outcome/old"),
        ("      - {name: empty, input_absent: true, error: f.b.No}\n", "", "f.b.Buy/outcome/empty"),
        ("subject.milk + input", "subject.milk - input", "f.b.Milk/outcome/milked"),
        (", notes: {append: input.note}", "", "f.b.Milk/outcome/milked"),
        (
            ", compensates: true, moves: f.b.Goat.free,\n         instance: goat",
            "",
            "f.b.Milk/outcome/kicked",
        ),
        ("[pen == input.pen, age > 1]", "[pen == input.pen]", "f.b.Open/outcome/opened"),
        ("[pen == input.pen, age > 1]", "[age > 1]", "f.b.Open/outcome/opened"),
        ("goats: {count: changed}", "goats: 1", "f.b.Open/outcome/opened"),
        ("age * 12", "age + 12", "f.b.Buy/outcome/bought"),
        ("filter: keeper == caller.name, ", "", "f.b.Mine/view/filter"),
        ("[goat desc]", "[goat]", "f.b.Goats/view/order/goat"),
        ("total: true", "first_page: 1, total: true", "f.b.Goats/view/paging"),
        ("{name: f.b.Vet, may: [f.b.Milk]}", "{name: f.b.Vet, may: [f.b.Tally]}", "f.b.Milk/outcome/milked"),
    ],
)
def test_the_default_suite_notices(right, wrong, scenario):
    assert not ess.run(suite(), Interpreter(farm(right, wrong)), only=[scenario]).passed


@pytest.mark.parametrize(
    ("right", "wrong", "scenario"),
    [
        ("value <= 30", "value <= 31", "f.b.Buy/rejects/not-pen<=30"),
        ("age > 1]", "age > 2]", "f.b.Open/outcome/opened/with/age==2"),
        ("may: [f.b.Milk]}", "may: [f.b.Milk, f.b.Open]}", "f.b.Open/grant/denied/f.b.Vet"),
    ],
)
def test_the_thorough_suite_notices(right, wrong, scenario):
    failed = ess.run(suite(True), Interpreter(farm(right, wrong))).not_passed
    assert any(name.startswith(scenario.partition("/with/")[0]) for name in failed)


def answering(change):
    """The farm, with what a command answers passed through `change`."""

    class Changed(Interpreter):
        def execute_command(self, request):
            return change(super().execute_command(request), self)

    return Changed(farm())


def with_payload(change):
    return lambda result, _: evolve(result, events=[Event(e.name, change(e.payload)) for e in result.events])


def with_meals(meals):
    return lambda result, _: (
        evolve(result, response={"meals": meals}) if result.outcome == "milked" else result
    )


@pytest.mark.parametrize(
    ("change", "seen"),
    [
        (with_payload(lambda payload: {**payload, "litres": int(payload["litres"])}), "`litres`"),
        (with_meals([{"kilos": 1}, {"kilos": "two"}]), "`meals.1`"),
        (with_meals([{"kilos": -1}]), "`meals.0`"),
        (with_meals([{"kilos": 1, "salt": Decimal(1)}]), "`meals.0`"),
        (lambda result, _: evolve(result, events=[*result.events, *result.events]), "Milked, f.b.Milked"),
        (
            lambda result, _: (
                evolve(result, response={**result.response, "tag": "same"})
                if result.outcome == "bought"
                else result
            ),
            "an answer holds it",
        ),
    ],
)
def test_what_comes_back_is_checked(change, seen):
    run = ess.run(suite(), answering(change), only=["f.b.Milk/outcome/milked"])
    assert seen in run.results["f.b.Milk/outcome/milked"].problem.seen


def test_a_uuid_in_upper_case_is_the_same():
    shouting = with_payload(lambda payload: {**payload, "churn": payload["churn"].upper()})
    assert ess.run(suite(), answering(shouting), only=["f.b.Milk/outcome/milked"]).passed


@pytest.mark.parametrize("scenario", ["f.b.Milk/outcome/milked", "f.b.Milk/outcome/unknown"])
def test_a_write_to_another_row_is_noticed(scenario):
    def spoiling(result, target):
        if result.outcome != "bought":
            next(iter(target.rows["f.b.Goat"].values()))["age"] += 1
        return result

    assert not ess.run(suite(), answering(spoiling), only=[scenario]).passed


def test_a_system_that_counts_its_identities_from_one_passes():
    class Counting(Interpreter):
        def begin_scenario(self, scenario):
            super().begin_scenario(scenario)
            self._reading.new_identity = lambda entity, rows: len(rows.get(entity.name, ())) + 1

    assert not ess.run(suite(True), Counting(farm())).not_passed
