"""Each claim passes on a system that keeps it, and fails on one that does not."""

# A row of a table, or of a YAML text, stays on one line.
# ruff: noqa: E501

import sys

import pytest
from attrs import evolve

import ess
from ess.compiler import load_texts
from ess.conform.process import ProcessTarget
from ess.conform.suite import SUITE_VERSION, Provenance, Suite
from ess.conform.target import Unobservable
from ess.target import Awaited, Elapsed, Interpreter, NotGranted, Scan, Target, ViewResult
from tests.authored.conftest import FARES, FITTER, HIRE, LATE, WORN, files, hire, named, text_of
from tests.support import ROOT, depot


def suite_of(model, *texts):
    authored = files(*texts).compiled(model)
    authored.raise_errors()
    return authored.joined(Suite(Provenance(SUITE_VERSION, model.system, "v1", model.digest), {}))


def result_of(text, target, model=None):
    (result,) = ess.run(suite_of(model or hire(), text), target, deadline=0).results.values()
    return result


def altered(method, change, model=None):
    """An interpreter, one of whose answers is changed."""
    target = Interpreter(model or hire())
    honest = getattr(target, method)
    setattr(target, method, lambda *asked: change(honest(*asked)))
    return target


def test_every_example_passes_from_a_suite_file_and_in_another_process(tmp_path):
    written = suite_of(hire(), *map(text_of, (FARES, FITTER, LATE, WORN)))
    ess.write_suite(written, tmp_path / "suite.json")
    suite = ess.read_suite(tmp_path)
    assert suite == written
    serving = f"import ess, ess.target as t; t.serve(t.Interpreter(ess.load({str(HIRE)!r})))"
    with ProcessTarget([sys.executable, "-c", serving], suite, cwd=ROOT) as target:
        assert ess.run(suite, target).counts["passed"] == 4


def late(answer):
    return evolve(answer, milliseconds=3_600_001) if answer.result else answer


# The scenario, the answer that is wrong, the line that claims otherwise, and what is then expected.
FAULTS = [
    (FITTER, "query_view", lambda _: ViewResult([{"state": "Out"}]), 25, "no row with"),
    (LATE, "await_outcome", lambda each: each if each.result else Awaited(None, milliseconds=5), 13, "watched for 3600 s"),
    (LATE, "await_outcome", lambda each: Awaited(None, milliseconds=3_600_000), 25, "the system to issue"),
    (LATE, "await_outcome", late, 25, "issued within 3600 s"),
    (LATE, "await_outcome", lambda each: evolve(each, input={**each.input, "van": 7}), 25, "`van` is any String"),
    (LATE, "observe_elapsed", lambda each: Elapsed(each.milliseconds - 1), 23, "at least 86400 s"),
    (LATE, "observe_elapsed", lambda each: Elapsed(each.milliseconds, 1), 23, "no event hire.bikes.Docked"),
    (LATE, "observe_elapsed", lambda each: Elapsed(90_000_001), 24, "at most 90000 s"),
    (WORN, "query_view", lambda each: ViewResult(each.rows[::-1]), 13, "a row at index 0"),
    (WORN, "query_view", lambda each: ViewResult(each.rows[:1]), 14, "a last row"),
    (WORN, "query_view", lambda each: ViewResult([*each.rows, *each.rows]), 15, "ordered by km desc"),
    (WORN, "query_view", lambda each: ViewResult([*each.rows, each.rows[1]]), 16, "2 to 2 row(s)"),
    (WORN, "scan_view", lambda _: Scan(2, halted=True), 17, "to stop after 1 row(s)"),
    (WORN, "scan_view", lambda _: Scan(1, halted=False), 17, "to stop after 1 row(s)"),
]  # fmt: skip


@pytest.mark.parametrize(("scenario", "method", "change", "line", "expected"), FAULTS)
def test_a_wrong_answer_fails_at_the_line_that_claims_otherwise(scenario, method, change, line, expected):
    result = result_of(text_of(scenario), altered(method, change))
    assert (result.status, result.problem.claim.line) == ("failed", line)
    assert expected in result.problem.expected


def test_a_fixture_of_the_wrong_type_is_an_error_of_the_set_up():
    result = result_of(text_of(FARES), altered("fixture_values", lambda _: {"test-card": "visa"}))
    assert (result.status, result.problem.claim.line) == ("error", 5)
    assert "text that begins with `card-`" in result.problem.expected


def test_a_system_that_acts_where_it_should_not_fails():
    eager = hire("{name: recall, from: [Out]", "{name: recall, from: [Docked, Out]")
    assert "not to issue" in result_of(text_of(LATE), Interpreter(eager)).problem.expected


def test_a_system_that_runs_a_command_before_it_denies_it_fails():
    class Careless(Interpreter):
        def execute_command(self, request):
            super().execute_command(evolve(request, actor="hire.bikes.Rider"))
            raise NotGranted(request.actor)

    assert (
        result_of(text_of(FITTER), Careless(hire())).problem.expected == "no further event hire.bikes.Taken"
    )


@pytest.mark.parametrize(
    ("scenario", "method"),
    [(FARES, "fixture_values"), (WORN, "establish_entity"), (WORN, "scan_view"), (LATE, "await_outcome"), (LATE, "mark_instant"), (LATE, "observe_elapsed")],
)  # fmt: skip
def test_a_target_that_lacks_an_operation_does_not_pass(scenario, method):
    lacking = type("Lacking", (Interpreter,), {method: getattr(Target, method)})
    assert result_of(text_of(scenario), lacking(hire())).status == "unsupported"


def test_events_that_a_target_does_not_show_go_unchecked():
    class Mute(Interpreter):
        def observe_events(self, event):
            raise Unobservable("events")

    result = result_of(text_of(FITTER), Mute(hire()))
    assert (result.status, result.unchecked) == ("passed", ("events",))


def test_fixtures_are_taken_before_the_scenario_begins():
    calls = []

    class Watched(Interpreter):
        def fixture_values(self, request):
            calls.append([(each.name, each.type) for each in request.fixtures])
            return super().fixture_values(request)

        def begin_scenario(self, scenario):
            calls.append(scenario)

    assert result_of(text_of(FARES), Watched(hire())).passed
    assert calls == [[("test-card", "hire.bikes.Card")], named(FARES)]


VAN = "00000000-0000-4000-8000-000000000001"
PARCEL = f"fields: {{sender: s, van: {VAN}, size: Crate, grams: 5, notes: []}}, state: Held"
DEPOT = f"""
type: ess-scenario/6
domain: d.p
scenario: a-round
summary: Two parcels leave.
arrange:
  - {{instance: van, entity: d.p.Van, setup: {{identity: {VAN}, fields: {{plate: p, load: 9}}, state: Ready}}}}
  - {{instance: one, entity: d.p.Parcel, setup: {{identity: 1, {PARCEL}}}}}
  - {{instance: two, entity: d.p.Parcel, setup: {{identity: 2, {PARCEL}}}}}
timeline:
  - at: 2030-01-01T00:00:00Z
    command: d.p.Leave
    actor: d.p.Clerk
    input: {{van: {{$instance: van}}}}
    events: [{{event: d.p.Sent}}, {{event: d.p.Sent, payload: {{parcel: {{$instance: one}}}}}}]
  - at: 2030-01-01T00:00:01Z
    command: d.p.Reweigh
    actor: d.p.Clerk
    input: {{van: {{$instance: van}}, readings: [{{parcel: {{$observed: {{event: d.p.Sent, field: parcel}}}}, grams: 6}}]}}
    outcome: weighed
  - at: 2030-01-01T00:00:02Z
    command: d.p.Accept
    actor: d.p.Sender
    caller: {{account: s}}
    input: {{van: {{$instance: van}}, size: Letter, grams: 1}}
    outcome: accepted
    response: {{parcel: 1003}}
assert:
  - {{view: d.p.Mine, counts: {{at_least: 3}}}}
  - {{view: d.p.Load, params: {{van: {{$instance: van}}}}, contains: {{load: 10}}}}
"""


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("", "", None),
        ("{event: d.p.Sent}", "{event: d.p.Sent, payload: {parcel: 1}}", "for each of 2 claims"),
        ("{event: d.p.Sent}", "{event: d.p.Sent}, {event: d.p.Sent}", "for each of 3 claims"),
        ("parcel: 1003", "parcel: 2", "a response whose `parcel` is 2"),
        ("account: s", "account: t", "3 or more row(s)"),
    ],
)
def test_repeated_events_responses_and_the_last_caller_as_reader(old, new, expected):
    problem = result_of(DEPOT.replace(old, new), Interpreter(depot()), depot()).problem
    assert problem is None if expected is None else expected in problem.expected


BELLS = """
format: ess/38
system: b
domain: b.t
preconditions: [{command: b.t.Open, input: {key: {fixture: the-key}}}]
events: [{name: b.t.Opened}, {name: b.t.Pulled}, {name: b.t.Rung}]
commands:
  - {name: b.t.Open, input: [{name: key, type: String}], outcomes: [{name: opened, emits: [b.t.Opened]}]}
  - {name: b.t.Pull, outcomes: [{name: pulled, emits: [b.t.Pulled]}]}
  - {name: b.t.Ring, outcomes: [{name: rung, emits: [b.t.Rung]}]}
bindings:
  - {id: rope, when: {event: b.t.Pulled}, invoke: {command: b.t.Ring}, delivery: at_most_once, on_failure: drop}
components:
  - {component: tower, accepts: {commands: [b.t.Ring]}, steps: [{form: time, command: b.t.Ring, every: PT1H}]}
"""
PULLING = """
type: ess-scenario/1
domain: b.t
scenario: pull
summary: The bell rings when it is pulled, and on the hour.
timeline:
  - {at: 2030-01-01T00:00:00Z, command: b.t.Pull, events: [{event: b.t.Rung}], mark: pulled}
  - {at: 2030-01-02T00:00:00Z, command: b.t.Pull, elapsed: [{since: pulled, quiet: {for: PT59M, events: [b.t.Rung]}}]}
"""


def test_preconditions_come_first_bindings_are_waited_for_and_timers_run():
    model = load_texts({"b.yaml": BELLS})
    (scenario,) = suite_of(model, PULLING).scenarios.values()
    opening = [
        "take the fixture(s) the-key",
        "execute b.t.Open with {key: <fixture the-key>}",
        "expect no error",
    ]
    assert list(map(str, scenario.steps[: scenario.setup])) == opening
    assert result_of(PULLING, Interpreter(model), model).passed
    assert result_of(PULLING.replace("PT59M", "PT60M"), Interpreter(model), model).problem.seen == "1 of them"
