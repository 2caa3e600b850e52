"""A service with no events, whose identities are all integers that its responses carry."""

import pytest

import ess as api
from ess.target import Interpreter
from tests.support import ess, replaced

OFFICE = """
format: ess/37
system: o
domain: o.r
types: [{name: o.r.RoomId, kind: newtype, of: Integer}]
entities:
  - name: o.r.Room
    identity: {name: room, type: o.r.RoomId}
    fields: [{name: seats, type: Integer}]
    lifecycle: {initial: Live, states: [Live], terminal: [Live]}
  - name: o.r.Booking
    identity: {name: booking, type: Integer}
    lifecycle: {initial: Live, states: [Live], terminal: [Live]}
errors: [{name: o.r.No}]
commands:
  - name: o.r.Add
    input: [{name: size, type: Integer}]
    response: [{name: room, type: o.r.RoomId}]
    outcomes: [{name: added, creates: o.r.Room, instance: room, returns: true, sets: {seats: input.size}}]
  - name: o.r.Book
    input: [{name: room, type: o.r.RoomId}, {name: hours, type: Integer}]
    response: [{name: booking, type: Integer}]
    outcomes:
      - {name: long, when: hours > 4, error: o.r.No}
      - {name: no-room, when_related: {via: input.room, exists: false}, error: o.r.No}
      - {name: booked, creates: o.r.Booking, instance: booking, returns: true}
views:
  - name: o.r.Rooms
    source: o.r.Room
    consistency: read_your_writes
    fields: [{name: room, type: o.r.RoomId}, {name: seats, type: Integer}]
actors:
  - {name: o.r.Admin, may: [o.r.Add, o.r.Book, o.r.Rooms]}
  - {name: o.r.Guest, may: [o.r.Rooms]}
"""


@pytest.fixture
def revised(tmp_path):
    def both(text):
        (tmp_path / "old.yaml").write_text(OFFICE)
        (tmp_path / "new.yaml").write_text(text)
        return tmp_path / "old.yaml", tmp_path / "new.yaml"

    return both


def test_a_call_names_the_entity_that_its_identity_belongs_to(revised):
    old, new = revised(replaced(OFFICE, "hours > 4", "hours > 3"))
    assert "Book(room: <Room 1>, hours: 4)" in ess("diff", "--from", old, "--to", new).stdout


def test_scenarios_that_several_changes_exercise_are_listed_once(revised):
    old, new = revised(OFFICE.replace("seats", "places"))
    brief, full = (ess("impact", "--from", old, "--to", new, *more).stdout for more in ((), ("--all",)))
    assert brief.count("the same scenarios as entity/o.r.Room/field-added/places") >= 2
    assert brief.count("    o.r.Book/outcome/booked") == 1
    assert "the same scenarios" not in full


def test_a_read_that_should_be_denied_is_the_request_that_its_failure_names(revised):
    old, new = revised(replaced(OFFICE, "may: [o.r.Rooms]", "may: [o.r.Book]"))
    results = api.run_from(old, new, Interpreter(api.load(old))).results
    failed = results["witness/actor/o.r.Guest/grant-removed/o.r.Rooms"]
    assert failed.problem.after == "query o.r.Rooms as o.r.Guest"


def test_an_authored_scenario_captures_an_identity_from_a_response(revised, tmp_path):
    spec, _ = revised(OFFICE)
    story = """
    type: ess-scenario/7
    domain: o.r
    scenario: attic
    summary: A new room is listed.
    arrange: [{instance: attic, entity: o.r.Room}]
    timeline:
      - {at: 2030-01-01T09:00:00Z, command: o.r.Add, actor: o.r.Admin, input: {size: 6},
         capture: {instance: attic, field: room}}
    assert: [{view: o.r.Rooms, contains: {room: {$instance: attic}, seats: 6}}]
    """

    def ran(*swaps):
        (tmp_path / "story.yaml").write_text(replaced(story, *swaps))
        chosen = ("--scenarios", tmp_path / "story.yaml", "--scenario", "*/authored/*")
        return ess("conform", "run", spec, "--target", "model", *chosen)

    assert "1 scenario(s) ran: 1 passed" in ran().stdout
    assert "1 scenario(s) ran: 1 failed" in ran("seats: 6", "seats: 7").stdout
    assert "has no `rom`" in ran("field: room", "field: rom").stderr
