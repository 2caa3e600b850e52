"""Faults that no clause of the specification points at: a rule too many, or a write too many."""

from functools import cache

import pytest

import ess
from ess.compiler import load_texts
from ess.target import Interpreter, Unsupported
from tests.support import replaced

INN = """
format: ess/37
system: i
domain: i.n
types: [{name: i.n.Sign, kind: newtype, of: String, invariants: [value.count <= 30]}]
entities:
  - name: i.n.Room
    identity: {name: room, type: Uuid}
    fields: [{name: beds, type: Integer}, {name: host, type: String}, {name: rate, type: Decimal},
             {name: sign, type: i.n.Sign}, {name: stays, type: Integer}]
    lifecycle: {initial: Free, states: [Free], terminal: [Free]}
  - name: i.n.Bill
    identity: {name: bill, type: Uuid}
    fields: []
    lifecycle: {initial: Due, states: [Due], terminal: [Due]}
errors: [{name: i.n.No}]
events:
  - {name: i.n.Added, fields: [{name: room, type: Uuid}]}
  - {name: i.n.Billed, fields: [{name: bill, type: Uuid}]}
  - {name: i.n.Aired}
commands:
  - name: i.n.Add
    input: [{name: beds, type: Integer}, {name: floor, type: Integer}, {name: sign, type: i.n.Sign}]
    outcomes:
      - {name: none, when: beds < 1, error: i.n.No}
      - name: added
        creates: i.n.Room
        instance: room
        sets: {beds: input.beds, host: {caller: name}, rate: 1, sign: input.sign, stays: 0}
        emits: [i.n.Added]
        payload: {i.n.Added: {room: {generated: true}}}
  - name: i.n.Air
    input: [{name: room, type: Uuid}]
    outcomes: [{name: aired, updates: i.n.Room, instance: room, sets: {rate: 1}, emits: [i.n.Aired]}]
  - name: i.n.Let
    input: [{name: room, type: Uuid}, {name: guest, type: String}, {name: tip, type: Decimal}]
    outcomes:
      - {name: barred, when: guest == Mallory, error: i.n.No}
      - {name: never, when: [tip > 70, tip < 60], error: i.n.No}
      - {name: dormitory, when_subject: {predicate: beds > 20}, error: i.n.No}
      - {name: let, updates: i.n.Room, instance: room, emits: [i.n.Aired],
         sets: {rate: input.tip, stays: {increment: 1}}}
  - name: i.n.Charge
    input: [{name: cash, type: Boolean}, {name: cards, type: Integer}]
    outcomes:
      - {name: in-cash, when: cash, emits: [i.n.Aired]}
      - {name: declined, external: the bank declines, error: i.n.No}
      - {name: refused, external: the card is refused, when: cards > 5, error: i.n.No}
      - name: billed
        creates: i.n.Bill
        instance: bill
        emits: [i.n.Billed]
        payload: {i.n.Billed: {bill: {generated: true}}}
  - {name: i.n.Close, outcomes: [{name: closed, emits: [i.n.Aired]}]}
views:
  - {name: i.n.Rooms, source: i.n.Room, fields: [{name: room, type: Uuid}]}
  - {name: i.n.Large, source: i.n.Room, filter: [beds > 40, beds < 60], fields: [{name: beds, type: Integer}]}
  - name: i.n.Popular
    source: i.n.Room
    order_by: [stays desc]
    fields: [{name: room, type: Uuid}, {name: stays, type: Integer}]
  - {name: i.n.Bills, source: i.n.Bill, fields: [{name: bill, type: Uuid}]}
actors:
  - {name: i.n.Host, attributes: [{name: name, type: String}], may: [i.n.Add, i.n.Air, i.n.Charge]}
  - {name: i.n.Porter, may: []}
components:
  - {component: desk, owns: {domains: [i.n]}, accepts: {commands: [i.n.Close]}, reached_by: network}
"""
CASH = "      - {name: in-cash, when: cash, emits: [i.n.Aired]}\n"
DECLINED = "      - {name: declined, external: the bank declines, error: i.n.No}\n"
BILLING = """bindings:
  - {id: bill, when: {event: i.n.Added}, invoke: {command: i.n.Charge}, mapping: {cash: false, cards: 1},
     delivery: at_most_once, on_failure: drop}
components:"""


@cache
def inn(*swaps):
    return load_texts({"inn.yaml": replaced(INN, *swaps)})


@cache
def suite(thorough):
    return ess.synthesize(inn(), thorough=thorough)


@pytest.mark.parametrize("thorough", [False, True])
def test_a_sound_system_passes(thorough):
    assert ess.run(suite(thorough), Interpreter(inn())).passed


@pytest.mark.parametrize(
    ("thorough", "scenario", "fault"),
    [
        (False, "i.n.Large/view/filter", ("beds < 60", "beds <= 60")),
        (False, "i.n.Add/outcome/none", ("when: beds < 1", "when: [beds < 1, floor < 6]")),
        (False, "i.n.Air/outcome/aired", ("updates: i.n.Room, instance: room, sets: {rate: 1}, ", "")),
        (False, "i.n.Close/grant/denied", ("reached_by: network", "reached_by: in_process")),
        (False, "i.n.Add/outcome/added", ("value.count <= 30", "value.count <= 29")),
        (False, "i.n.Let/outcome/let", ("guest == Mallory", "{any: [guest == Mallory, guest.count > 15]}")),
        (False, "i.n.Let/outcome/let", ("[tip > 70, tip < 60]", "[tip > 70, tip < 80]")),
        (True, "i.n.Charge/outcome/billed/despite/refused", (", when: cards > 5", "")),
        (False, "i.n.Let/outcome/let", ("beds > 20", "beds > 19")),
        (True, "i.n.Add/outcome/added/with/small-numbers", ("beds < 1,", "{any: [beds < 1, floor == 11]},")),
        (
            True,
            "i.n.Let/outcome/let/with/small-numbers",
            ("guest == Mallory", "{any: [guest == Mallory, tip == 8.5]}"),
        ),
        (
            True,
            "i.n.Add/outcome/added/with/known-texts",
            ("beds < 1,", "{any: [beds < 1, sign == Mallory]},"),
        ),
        (False, "i.n.Close/grant/denied", ("may: []", "may: [i.n.Close]")),
        (False, "i.n.Popular/view/order/stays", ("[stays desc]", "[stays]")),
        (
            True,
            "i.n.Let/outcome/let/with/small-numbers",
            ("Rooms, source: i.n.Room,", "Rooms, source: i.n.Room, filter: rate != 3.5,"),
        ),
        (True, "i.n.Charge/outcome/in-cash/over/declined", (CASH + DECLINED, DECLINED + CASH)),
        (True, "i.n.Add/outcome/added/leaves-the-rest", ("components:", BILLING)),
        (True, "i.n.Add/outcome/added/with/high-values", ("beds < 1,", "{any: [beds < 1, floor > 900]},")),
        (
            True,
            "i.n.Add/outcome/added/with/low-values",
            ("Rooms, source: i.n.Room,", "Rooms, source: i.n.Room, filter: host.count > 2,"),
        ),
    ],
)
def test_the_scenario_that_is_there_for_it_fails(thorough, scenario, fault):
    result = ess.run(suite(thorough), Interpreter(inn(*fault)), only=[scenario]).results[scenario]
    assert result.status == "failed"


def test_a_view_of_another_entity_owes_the_scenario_that_reads_it():
    after = inn("Bills, source: i.n.Bill,", "Bills, source: i.n.Bill, consistency: read_your_writes,")
    found = ess.impact(inn(), after, thorough=True, prove=False)
    assert found.new_suite == ess.synthesize(after, thorough=True)
    assert "i.n.Add/outcome/added/leaves-the-rest" in found.exercised


def test_a_new_text_rewrites_the_sweeps_of_other_commands():
    after = inn(
        "{name: cash, type: Boolean}",
        "{name: cash, type: String}",
        "when: cash,",
        "when: cash == Euro,",
    )
    found = ess.impact(inn(), after, thorough=True, prove=False)
    assert found.new_suite == ess.synthesize(after, thorough=True)
    assert "Euro" in str(found.new_suite.scenarios["i.n.Add/outcome/added/with/known-texts"].steps)


def test_an_actor_of_another_domain_is_kept_out():
    def two_domains(may):
        street = f"domain: i.s\nactors: [{{name: i.s.Stranger, may: [{may}]}}]"
        return load_texts({"system.yaml": INN, "street.yaml": street})

    failed = ess.run(ess.synthesize(two_domains("")), Interpreter(two_domains("i.n.Air"))).not_passed
    assert list(failed) == ["i.n.Air/outcome/aired"]


def test_a_write_to_another_domain_shows_in_a_small_system():
    street = """
domain: i.s
events: [{name: i.s.Rang}]
commands: [{name: i.s.Ring, outcomes: [{name: rang, emits: [i.s.Rang]}]}]
"""
    stray = BILLING.replace("i.n.Added", "i.s.Rang").removesuffix("components:")
    sound, faulty = (load_texts({"system.yaml": INN, "street.yaml": street + each}) for each in ("", stray))
    name = "i.s.Ring/outcome/rang/leaves-the-rest"
    assert not ess.run(ess.synthesize(sound, thorough=True), Interpreter(faulty), only=[name]).passed


def test_an_example_is_never_replaced_by_an_end():
    with_example = inn("{name: guest, type: String}", "{name: guest, type: String, example: Ada}")
    steps = ess.synthesize(with_example).scenarios["i.n.Let/outcome/let"].steps
    guests = {step.input["guest"].value for step in steps if getattr(step, "command", "") == "i.n.Let"}
    assert guests == {"Ada"}


def test_a_target_that_cannot_ask_as_a_trespasser_leaves_that_unchecked():
    class KnowsOnlyHosts(Interpreter):
        def execute_command(self, request):
            if request.actor is None:
                raise Unsupported("no credentials")
            return super().execute_command(request)

    name = "i.n.Air/outcome/aired"
    result = ess.run(suite(False), KnowsOnlyHosts(inn()), only=[name]).results[name]
    assert (result.status, list(result.unchecked)) == ("passed", ["whether it denies other actors"])


def test_a_filter_on_rows_that_only_the_deployment_provides_is_refused_and_no_crash():
    site = """  - name: i.n.Site
    provided: true
    identity: {name: site, type: Uuid}
    fields: [{name: stars, type: Integer}]
    lifecycle: {initial: Up, states: [Up], terminal: [Up]}
errors:"""
    view = "  - {name: i.n.Good, source: i.n.Site, filter: stars > 3, fields: [{name: site, type: Uuid}]}"
    refusals = ess.synthesize(inn("errors:", site, "views:", f"views:\n{view}")).refusals
    assert "i.n.Good/view/filter" in [each.scenario for each in refusals]
