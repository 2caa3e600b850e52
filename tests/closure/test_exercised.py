"""Which of the owed scenarios evaluate what changed."""

from functools import cache

import pytest
from msgspec.structs import replace

import ess
from ess.compiler import load_texts
from ess.conform.steps import ExpectOutcome, OutcomeName
from tests.support import answer, replaced
from tests.support import ess as command

FERRY = """
format: ess/37
system: ferry
domain: ferry.quay
types:
  - {name: ferry.quay.Tons, kind: newtype, of: Integer, invariants: [value >= 1]}
  - {name: ferry.quay.Load, kind: struct, fields: [{name: tons, type: ferry.quay.Tons}]}
entities:
  - name: ferry.quay.Trip
    identity: {name: trip, type: Uuid}
    fields: [{name: seats, type: Integer}]
    lifecycle:
      initial: Moored
      states: [Moored, Away, Back]
      terminal: [Back]
      transitions: [{name: leave, from: [Moored], to: Away}, {name: land, from: [Away], to: Back}]
errors: [{name: ferry.quay.Heavy}, {name: ferry.quay.Empty}, {name: ferry.quay.NotNow}]
events:
  - {name: ferry.quay.Planned, fields: [{name: trip, type: Uuid}]}
  - {name: ferry.quay.Moved}
  - {name: ferry.quay.Weighed}
commands:
  - name: ferry.quay.Plan
    input: [{name: seats, type: Integer}]
    outcomes:
      - {name: empty, when: seats < 1, error: ferry.quay.Empty}
      - {name: huge, when: seats > 90, error: ferry.quay.Heavy}
      - name: planned
        creates: ferry.quay.Trip
        instance: trip
        sets: {seats: input.seats}
        emits: [ferry.quay.Planned]
        payload: {ferry.quay.Planned: {trip: {generated: true}}}
  - name: ferry.quay.Leave
    input: [{name: trip, type: Uuid}]
    outcomes:
      - {name: left, moves: ferry.quay.Trip.leave, instance: trip, emits: [ferry.quay.Moved]}
      - {name: late, wrong_state: true, error: ferry.quay.NotNow}
  - name: ferry.quay.Land
    input: [{name: trip, type: Uuid}]
    outcomes:
      - {name: landed, moves: ferry.quay.Trip.land, instance: trip, emits: [ferry.quay.Moved]}
      - {name: early, wrong_state: true, error: ferry.quay.NotNow}
  - name: ferry.quay.Weigh
    input: [{name: load, type: ferry.quay.Load}]
    outcomes: [{name: weighed, emits: [ferry.quay.Weighed]}]
views:
  - name: ferry.quay.Board
    source: ferry.quay.Trip
    consistency: read_your_writes
    filter: seats >= 0
    fields: [{name: trip, type: Uuid}, {name: seats, type: Integer}]
actors:
  - {name: ferry.quay.Master, may: [ferry.quay.Plan, ferry.quay.Leave, ferry.quay.Land, ferry.quay.Weigh]}
"""
PLANNED, EMPTY, HUGE = (f"ferry.quay.Plan/outcome/{name}" for name in ("planned", "empty", "huge"))
WEIGHED, LEFT, LANDED = (
    f"ferry.quay.{name}" for name in ("Weigh/outcome/weighed", "Leave/outcome/left", "Land/outcome/landed")
)
BOUND = ("seats > 90", "seats > 80")


@cache
def ferry(*swaps):
    return load_texts({"ferry.yaml": replaced(FERRY, *swaps)})


def impact(*swaps, base=(), **options):
    return ess.impact(ferry(*base), ferry(*base, *swaps), prove=False, **options)


def told(found, scenario):
    return [(each.how, each.step, str(each.member)) for each in found.exercised[scenario]]


def test_a_guard_is_exercised_where_it_is_tested_and_in_a_set_up():
    found = impact(*BOUND)
    assert told(found, HUGE) == told(found, LANDED) == [("evaluated", 1, "condition ferry.quay.Plan/huge")]
    assert found.exercised[HUGE][0].rewrite.number == 1
    assert WEIGHED in found.owed.keys() - found.exercised.keys()


def test_a_guard_is_not_exercised_by_a_call_that_an_earlier_one_answers():
    suite = ess.synthesize(ferry())
    refused = replace(suite.scenarios[EMPTY], steps=suite.scenarios[EMPTY].steps[:2])
    found = impact(*BOUND, suite=replace(suite, scenarios={"mine": refused}))
    assert (list(found.owed), found.exercised) == (["mine"], {})


def test_an_error_is_exercised_only_where_it_is_given():
    assert list(impact("90, error: ferry.quay.Heavy", "90, error: ferry.quay.Empty").exercised) == [HUGE]


def test_a_transition_is_exercised_from_the_step_that_tries_it():
    found = impact("name: land, from: [Away]", "name: land, from: [Away, Moored]")
    ((how, step, member),) = told(found, LANDED)
    assert (how, member) == ("evaluated", "transition ferry.quay.Trip/land")
    assert found.suite.scenarios[LANDED].steps[step - 1].command == "ferry.quay.Land"
    assert not {PLANNED, LEFT} & found.exercised.keys()


def test_a_renamed_transition_is_not_exercised_by_a_call_that_is_refused_before_it():
    guarded = (
        *("Land\n    input: [", "Land\n    input: [{name: knots, type: Integer}, "),
        *(
            "      - {name: landed,",
            "      - {name: fast, when: knots > 9, error: ferry.quay.NotNow}\n      - {name: landed,",
        ),
    )
    found = impact("name: land,", "name: dock,", "Trip.land", "Trip.dock", base=guarded)
    assert LANDED in found.exercised
    fast = found.suite.scenarios["ferry.quay.Land/outcome/fast"]
    refused = fast.steps.index(ExpectOutcome(OutcomeName("ferry.quay.Land", "fast")))
    assert found.exercised["ferry.quay.Land/outcome/fast"][0].step > refused + 1


def test_a_filter_is_exercised_where_it_meets_a_row():
    found = impact("seats >= 0", "seats > -1")
    assert [str(each.member) for each in found.exercised[PLANNED]] == ["filter ferry.quay.Board"]
    # A refusal reads its bystander row back through the filter.
    assert [str(each.member) for each in found.exercised[EMPTY]] == ["filter ferry.quay.Board"]
    assert WEIGHED not in found.exercised


def test_a_grant_is_exercised_where_it_is_used():
    second = ("actors:", "actors:\n  - {name: ferry.quay.Pilot, may: [ferry.quay.Weigh]}")
    found = impact(", ferry.quay.Weigh]", "]", base=second)
    assert [name for name in found.exercised if "/outcome/" in name] == [WEIGHED]
    assert told(found, WEIGHED) == [("evaluated", 1, "grant ferry.quay.Master/ferry.quay.Weigh")]


def test_a_type_is_exercised_where_a_value_of_it_is_sent_however_deep():
    found = impact("value >= 1", "value >= 0")
    assert list(found.exercised) == [WEIGHED]
    (exercise,) = found.exercised[WEIGHED]
    assert str(exercise.member) == "input ferry.quay.Weigh/load"
    assert [edge.dependent.name for edge in exercise.path] == ["ferry.quay.Load", "ferry.quay.Weigh"]


def test_a_shape_is_exercised_wherever_its_view_is_read():
    fields = "fields: [{name: trip, type: Uuid}, {name: seats, type: Integer}]"
    shaped = (
        fields,
        "shape: ferry.quay.Line",
        "types:",
        f"types:\n  - {{name: ferry.quay.Line, kind: struct, {fields}}}",
    )
    found = impact("Uuid}, {name: seats,", "Uuid}, {name: seats, wire: places,", base=shaped)
    assert [str(each.member) for each in found.exercised[PLANNED]] == ["view ferry.quay.Board"]


def test_an_order_is_exercised_through_the_outcomes_that_changed_places():
    empty, huge = (line + "\n" for line in FERRY.splitlines() if "when: seats" in line)
    found = impact(empty + huge, huge + empty)
    assert {EMPTY, HUGE, PLANNED} <= found.exercised.keys()
    assert WEIGHED not in found.exercised


def test_each_change_that_a_scenario_evaluates_is_named():
    found = impact(*BOUND, "seats >= 0", "seats > -1")
    assert [each.change for each in found.exercised[PLANNED]] == [change.id for change in found.delta]


@pytest.mark.parametrize(
    "swap",
    [
        ("name: weighed,", "name: weighed, summary: On the scale.,"),
        ("system: ferry", "system: ferry\nversion: v2"),
        ("ess/37", "ess/36"),
        ("ess/37", "ess/25"),
    ],
)
def test_what_no_call_evaluates_is_owed_and_exercises_nothing(swap):
    found = impact(*swap)
    assert (bool(found.owed), found.exercised) == (True, {})


def test_a_format_exercises_the_commands_that_it_reads_differently():
    related = "when_related: {via: input.trip, exists: false}"
    base = (
        "type: ferry.quay.Load}]\n    outcomes: [",
        "type: ferry.quay.Load}, {name: trip, type: Uuid}]\n    outcomes: ["
        "{name: over, when: load.tons > 9, error: ferry.quay.Heavy}, "
        f"{{name: lost, {related}, error: ferry.quay.NotNow}}, ",
    )
    found = impact("ess/37", "ess/26", base=base)
    assert WEIGHED in found.exercised
    assert {name.partition("/")[0] for name in found.exercised} == {"ferry.quay.Weigh"}


@pytest.mark.parametrize(
    ("base", "swap"),
    [
        (("ess/37", "ess/99"), ("name: weighed,", "name: weighed, tide: high,")),
        ((), ("ess/37", "ess/99")),
    ],
)
def test_what_is_not_understood_exercises_everything(base, swap):
    found = impact(*swap, base=base)
    assert found.exercised.keys() == found.suite.scenarios.keys()
    assert found.exercised[EMPTY][-1].how == "everything"


def test_a_key_that_is_not_modelled_may_evaluate_any_change_in_its_domain():
    carried = ("ess/37", "ess/99", "name: weighed,", "name: weighed, tide: high,")
    found = impact("90, error: ferry.quay.Heavy", "90, error: ferry.quay.Empty", base=carried)
    assert (WEIGHED in found.exercised, LEFT in found.exercised) == (True, False)


def test_revisions_that_part_ways_are_exercised_though_no_member_is_known_to_have_moved(monkeypatch):
    monkeypatch.setattr("ess.closure.owing.moved_members", lambda *_: {})
    suite = ess.synthesize(ferry())
    mine = replace(suite, scenarios={"mine": suite.scenarios[LEFT], "other": suite.scenarios[WEIGHED]})
    found = impact("seats > 90", "seats > 0", suite=mine)
    assert {name: each[0].how for name, each in found.exercised.items()} == {"mine": "diverted"}


def test_a_scenario_that_cannot_be_played_to_its_end_is_exercised():
    suite = ess.synthesize(ferry())
    weighed = suite.scenarios[WEIGHED]
    wrong = ExpectOutcome(OutcomeName("ferry.quay.Leave", "left"))
    later = [step for each in suite.scenarios.values() for step in each.steps]
    mine = replace(weighed, steps=(weighed.steps[0], wrong, *later), source=())
    found = impact(*BOUND, suite=replace(suite, scenarios={"mine": mine}))
    assert [(each.how, each.step) for each in found.exercised["mine"]] == [("unplayable", 2)]


@pytest.fixture
def pair(tmp_path):
    def written(*swaps):
        (tmp_path / "old.yaml").write_text(FERRY)
        (tmp_path / "new.yaml").write_text(replaced(FERRY, *swaps))
        return "--from", tmp_path / "old.yaml", "--to", tmp_path / "new.yaml"

    return written


def test_json_gives_the_step_and_the_member(pair):
    (reason,) = answer("impact", *pair(*BOUND))["exercised"][LEFT]["reasons"]
    assert reason == {
        "class": "evaluated",
        "step": 1,
        "member": {"kind": "condition", "name": "ferry.quay.Plan", "member": "huge"},
        "change": "command/ferry.quay.Plan/outcome-condition-changed/huge",
    }


@pytest.mark.parametrize("output_format", ["text", "markdown", "html"])
def test_a_report_only_counts_the_rest_unless_it_is_asked_for_all(output_format, pair):
    words = ("impact", *pair(*BOUND), "--format", output_format)
    brief, full = command(*words).stdout, command(*words, "--all").stdout
    assert (HUGE in brief, WEIGHED in brief, WEIGHED in full) == (True, False, True)
    assert "evaluate nothing that changed" in brief


def test_a_rewritten_step_shows_what_differs_where_its_wording_does_not():
    found = impact(
        "{name: ferry.quay.Weighed}",
        "{name: ferry.quay.Weighed, fields: [{name: at, type: Optional<Timestamp>}]}",
        "emits: [ferry.quay.Weighed]",
        "emits: [ferry.quay.Weighed], payload: {ferry.quay.Weighed: {at: {generated: true}}}",
    )
    (step,) = filter(None, (each.rewrite for each in found.exercised[WEIGHED]))
    assert ("shape.at.kind: none" in step.before, 'shape.at.kind: "timestamp"' in step.after) == (True, True)


def test_thorough_compares_the_thorough_suites(pair):
    sizes = [len(answer("impact", *pair(*BOUND), *more)["exercised"]) for more in ((), ["--thorough"])]
    assert sizes[0] < sizes[1]
    assert command("impact", *pair(), "--thorough", "--suite", "suite.json").exit_code == 2
