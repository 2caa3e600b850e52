"""Constructs where a value is open, absent or of another type, and what a system does unasked."""

from types import MappingProxyType

import pytest

from ess.compiler import load_texts
from ess.model.data import OPEN
from ess.model.types import Primitive
from ess.semantics import Call, NoAnswer, Program, Reading, step, value_at
from ess.semantics.expressions import ROWS, Constant, First, Variable, members_read
from ess.semantics.rules import is_issued
from ess.semantics.sources import lookup, sort_key
from ess.semantics.step import ranked
from tests.semantics.cellar import NOON, TEXT, Cellar, model
from tests.support import replaced

CONVERTING = ("actors:", "conversions: [{from: Integer, to: c.w.Level, because: x}]\nactors:")


def sent_by_the_system(cellar):
    return [(each.by, each.call.name.removeprefix("c.w.")) for each in cellar.system.invocations]


@pytest.mark.parametrize(("over", "first"), [(OPEN, OPEN), (None, None), ([False, True], True)])
def test_the_first_of_a_list_that_is_not_known(over, first):
    assert Reading().value(First(Constant(over), "it", Variable("it")), {}) is first


@pytest.mark.parametrize(("identity", "row"), [(OPEN, OPEN), (None, None), ("z", None)])
def test_the_row_of_an_identity_that_is_not_known(identity, row):
    found = lookup(model().entities["c.w.Cask"], Constant(identity))
    cellar = Cellar(a=1, null=1)
    assert Reading().value(found, {ROWS: cellar.system.rows}) is row


def test_a_path_goes_through_any_mapping_and_through_a_list_only_by_index():
    assert value_at(MappingProxyType({"a": [5]}), ("a", "0")) == 5
    assert value_at([5], ("a",)) is None


def test_values_of_any_shape_can_be_ranked():
    assert sorted([{"a": 2}, {"a": 1}, OPEN], key=ranked) == [OPEN, {"a": 1}, {"a": 2}]


def test_durations_rank_by_their_length():
    length = sort_key(model(), Variable("it"), Primitive.DURATION)
    assert [Reading().value(length, {"it": each}) for each in ("PT100S", "PT2M")] == [100, 120]


@pytest.mark.parametrize(
    "source", ["{subject: litres}", "{related: {via: cask, field: litres}}", "input.line.litres"]
)
def test_a_copy_from_anywhere_that_does_not_fit_is_open(source):
    def level(litres):
        cellar = Cellar(
            *CONVERTING,
            "level: {increment: 1}",
            f"level: {source}",
            "c.w.Taste\n    input: [",
            "c.w.Taste\n    input: [{name: line, type: c.w.Line}, ",
            a=2 * litres,
        )
        cellar.send("Taste", order=cellar.place("a", litres).identity, line={"cask": "a", "litres": litres})
        return cellar.held("Order", "level")

    assert (level(100), level(101)) == ([100], [OPEN])


def test_an_effect_on_another_entity_skips_no_row_for_being_the_subject():
    cellar = Cellar(
        "c.w.Order, where: cask == subject.cask, deletes: c.w.Order",
        "c.w.Bottle, where: age > 0, deletes: c.w.Bottle",
    )
    cellar.fill("a", 1)
    cellar.send("Cork", age=1)
    cellar.send("Scrap", cask="a")
    assert cellar.held("Bottle", "age") == []


def test_a_row_that_may_or_may_not_be_chosen_is_kept_with_open_fields():
    cellar = Cellar("sets: {litres: 0}\n        emits", "sets: {litres: 7}\n        emits", a=1)
    cellar.send("Blend", cask="a", lines=[{"cask": "new", "litres": 2}])
    cellar.send("Clear", rack="top")
    assert cellar.held("Cask", "litres", "state") == [(0, "Resting"), (OPEN, OPEN)]


def test_a_row_that_may_or_may_not_be_deleted_stays():
    cellar = Cellar("sets: {cask: input.cask, litres", "sets: {cask: {generated: true}, litres", a=5)
    cellar.place("a", 1)
    assert not cellar.send("Scrap", cask="a").is_certain
    assert cellar.held("Order", "litres") == [1]


def test_a_row_with_an_absent_value_is_surely_not_shown():
    cellar = Cellar("filter: keeper == caller.name", "filter: rack == caller.name", a=1)
    page = cellar.page("Mine", "c.w.Keeper", {"name": "Ana"})
    assert (page.rows, page.is_certain, page.is_ranked) == ([], True, False)


def test_a_group_is_uncertain_when_its_filter_is():
    cellar = Cellar("c.w.Whole\n", "c.w.Whole\n    filter: rack == top\n", a=1)
    cellar.send("Blend", cask="a", lines=[{"cask": "new", "litres": 2}])
    assert not cellar.page("Whole").is_certain


def test_pages_before_the_first_and_sizes_below_one_are_empty():
    cellar = Cellar(a=1, b=2, c=3)
    assert cellar.read("Casks", page=-1, per=1) == cellar.read("Casks", page=1, per=-1) == []


def test_a_read_with_no_params_at_all_is_of_every_row():
    assert Cellar(a=1).system.query(Call("c.w.Casks", None)).total == 1


def test_a_new_identity_that_the_caller_may_give_is_theirs_when_they_do():
    cellar = Cellar(
        "{name: due, type: Timestamp}]\n    outcomes",
        "{name: due, type: Timestamp}, {name: as, type: Optional<Uuid>}]\n    outcomes",
        "c.w.Placed: {order: {generated: true}",
        "c.w.Placed: {order: {input: as, else: {generated: true}}",
        a=5,
    )
    wish = "00000000-0000-4000-8000-00000000abcd"
    given, chosen = (cellar.send("Place", cask="a", litres=1, due=NOON, **{"as": it}) for it in (wish, None))
    assert given.identity == wish != chosen.identity
    assert [each["order"] for each in cellar.published("Placed")] == cellar.held("Order", "order")


def test_what_may_be_read_includes_the_states_that_get_an_event_and_the_new_identity():
    program = Program(model())
    clearing, filling = (program.command(f"c.w.{name}").rules[-1].consequence for name in ("Clear", "Fill"))
    assert clearing.emits[1].each in clearing.expressions
    assert "input c.w.Fill/cask" in map(str, members_read(filling.creates[1]))


def test_the_system_issues_what_succeeds_or_fails_for_the_outside_cause_that_holds():
    jammed, dark, picked = model().commands["c.w.Pick"].outcomes
    answers = (jammed, dark, picked, NoAnswer.WRONG_STATE)
    assert [is_issued(each, "dark") for each in answers] == [False, True, True, False]


def test_a_cause_is_used_up_by_the_calls_that_get_past_the_gate():
    cellar = Cellar()
    cellar.system.forced["c.w.Pick"] = ("jammed", 2)
    calls = ({"first": 1}, {}, {}, {})
    assert [cellar.answer("Pick", **each) for each in calls] == [
        NoAnswer.REJECTED,
        "jammed",
        "jammed",
        "picked",
    ]
    assert not cellar.system.forced


def test_a_binding_sends_an_optional_input_only_if_it_maps_it():
    cellar = Cellar(", second: {selection: either, path: [cask]}", "")
    cellar.send("List", lines=[])
    assert cellar.system.invocations[0].call.input == {"first": None}


def test_a_selection_without_a_test_takes_the_first_item():
    cellar = Cellar("{in: lines, where: item.cask != none}}", "{in: lines}}")
    cellar.send("List", lines=[{"cask": "none", "litres": 1}])
    assert cellar.published("Picked")[0]["first"] == "none"


def test_an_event_from_outside_goes_to_the_bindings_of_its_authority():
    cellar = Cellar(
        "emits: [c.w.Listed], payload: {c.w.Listed: {lines: input.lines}}",
        "emits: [c.w.Done]",
        "when: {event: c.w.Listed}",
        "when: {event: c.w.Listed, context_fields: [{name: by, type: String}], context_authority: post}",
    )
    for authority, sent in [("phone", []), ("post", [("pick", "Pick")])]:
        cellar.system.deliver("c.w.Listed", authority, {"lines": []}, {"by": "Bo"}, NOON)
        assert sent_by_the_system(cellar) == sent


def test_a_binding_whose_command_has_no_answer_fails_as_by_a_refusal():
    cellar = Cellar(
        *("      - {name: gone, unknown_instance: true, error: c.w.No}\n", ""),
        *("mapping: {cask: event.cask}", "mapping: {cask: elsewhere}"),
        *("on_failure: drop", "on_failure: {escalate: {emits: c.w.GaveUp}}"),
        big=1,
    )
    assert cellar.published("GaveUp") == [{}]


def test_a_step_needs_no_grant_of_its_view_and_what_it_emits_is_delivered():
    cellar = Cellar(
        *("may: []", "may: [c.w.Old]"),
        "moves: c.w.Bottle.spoil, instance: label}",
        "emits: [c.w.Listed], payload: {c.w.Listed: {lines: []}}}",
    )
    cellar.send("Cork", age=51)
    assert sent_by_the_system(cellar)[:2] == [("cellar", "Spoil"), ("pick", "Pick")]


def test_a_view_ranks_by_what_it_computes_in_place_of_the_stored_field():
    def order(*swaps):
        return [row[0] for row in Cellar("[litres desc, cask]", "[litres]", *swaps, a=2, b=1).read("Casks")]

    shown = "{name: litres, type: Integer}, {name: twice"
    assert order(shown, '{name: litres, type: Integer, expr: "0 - litres"}, {name: twice') == ["a", "b"]
    assert order() == ["b", "a"]


def test_a_read_that_names_no_page_gets_every_row_though_the_params_are_required():
    cellar = Cellar("page, type: Optional<Integer>", "page, type: Integer", a=1, b=2)
    assert len(cellar.read("Casks")) == 2


def test_a_filter_touches_the_param_that_it_reads():
    cellar = Cellar(a=1)
    cellar.read("One", cask="a")
    assert "input c.w.One/cask" in map(str, cellar.touched)


def test_a_filter_reads_a_reference_both_for_itself_and_for_its_row():
    cellar = Cellar("filter: cask.state != Dry", "filter: [cask.state != Dry, cask != b, cask.count == 1]")
    for cask in ("a", "b", "cc"):
        cellar.fill(cask, 5)
        cellar.place(cask, 1)
    assert len(cellar.read("Orders")) == 1


def test_the_least_duration_is_a_duration_and_a_sum_that_skips_the_absent_may_be_absent():
    views = """views:
  - name: c.w.Waits
    source: c.w.Order
    fields:
      - {name: least, type: Optional<Duration>, aggregate: {min: {expr: "due + 1m - due"}}}
      - {name: all, type: Optional<Integer>, aggregate: {sum: tip, skip_absent: true}}"""
    cellar = Cellar(
        *(
            "views:",
            views,
            "sets: {cask: input.cask, litres",
            "sets: {tip: {cleared: true}, cask: input.cask, litres",
        ),
        *("- {name: level, type", "- {name: tip, type: Optional<Integer>}\n      - {name: level, type"),
        a=5,
    )
    cellar.place("a", 1)
    assert cellar.read("Waits") == [("PT60S", None)]


def test_a_retry_is_known_before_the_identity_is_found_to_be_held():
    cellar = Cellar(
        "  - name: c.w.Note\n",
        "      - {name: again, external: a retry, replays: filled}\n  - name: c.w.Note\n",
        "        creates: c.w.Cask\n",
        "        creates: c.w.Cask\n        returns: true\n",
        "  - name: c.w.Fill\n",
        "  - name: c.w.Fill\n    response: [{name: slip, type: Uuid}]\n",
        a=1,
    )
    assert [cellar.fill("a", litres).answer.name for litres in (1, 2)] == ["again", "taken"]


def test_a_test_that_is_decided_early_touches_no_more():
    cellar = Cellar()
    cellar.send("Reckon", a=1, b=1, at=NOON, word="abc")
    assert "input c.w.Reckon/word" not in map(str, cellar.touched)


def test_the_greatest_of_values_of_which_one_is_open_is_open():
    cellar = Cellar("sets: {litres: line.litres}", "sets: {litres: 1, rack: top}", a=1)
    cellar.send("Blend", cask="a", lines=[{"cask": "n", "litres": 1}])
    assert cellar.read("Racks")[1][-1] is OPEN


def test_a_wrong_state_that_is_no_error_is_still_not_issued():
    cellar = Cellar(
        "{name: late, wrong_state: true, error: c.w.No}", "{name: late, wrong_state: true, refuses: false}"
    )
    assert not is_issued(cellar.system.model.commands["c.w.Taste"].outcomes[1], None)


def test_a_command_is_understood_unless_a_condition_is_only_carried():
    carried = load_texts(
        {"cellar.yaml": replaced(TEXT, "{name: rude, ", "{name: rude, when_moon: full, ")}, lenient=True
    )
    assert [Program(each).command("c.w.Note").is_understood for each in (model(), carried)] == [True, False]


def test_the_rule_that_is_aimed_at_is_the_one_wished_for():
    class Wishing(Reading):
        def settled(self, value, wish=None):
            return value if wish is None else wish

    rules = Program(model()).command("c.w.Pick")
    call = Call("c.w.Pick", is_trusted=True)
    assert [step(rules, call, {}, Wishing(), aim).rule for aim in rules.rules] == list(rules.rules)
    assert step(rules, call, {}, Wishing()).answer.name == "picked"
