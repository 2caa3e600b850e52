"""What each construct does. The expected values are worked out from the language's rules, not by `step`."""

from decimal import Decimal

import pytest

from ess.conform.target import CommandRequest
from ess.model.data import OPEN
from ess.semantics import Call, NoAnswer
from ess.semantics.expressions import members_read
from ess.semantics.system import MAX_DELIVERIES
from tests.semantics.cellar import NOON, Cellar, interpreter

KEEPER = ("c.w.Keeper", {"name": "Ana"})


def test_a_creation_takes_each_field_from_its_source():
    cellar = Cellar(a=5)
    cellar.fill("b", 6, "Bo", rack="top", grade="Great")
    assert cellar.held("Cask", "cask", "litres", "rack", "grade", "keeper", "notes", "seal", "state") == [
        ("a", 5, None, "Table", "Ana", None, OPEN, "Resting"),
        ("b", 6, "top", "Great", "Bo", None, OPEN, "Resting"),
    ]


def test_a_row_can_keep_the_very_value_that_was_published():
    target = interpreter()
    result = target.execute_command(CommandRequest("c.w.Fill", {"cask": "a", "litres": 1}, *KEEPER))
    assert target.rows["c.w.Cask"]["a"]["seal"] == result.events[0].payload["seal"] is not OPEN


def test_the_grant_comes_first_then_the_types_then_the_markers():
    cellar = Cellar(a=5)
    assert cellar.answer("Fill", actor="c.w.Guest", cask=1) is NoAnswer.DENIED
    assert cellar.answer("Fill", cask="b", litres=1) is NoAnswer.DENIED
    assert cellar.answer("Tap", actor="c.w.Guest", cask="a") is NoAnswer.DENIED
    assert cellar.fill("a", "five").answer is NoAnswer.REJECTED
    assert cellar.fill("a", 1, colour="red").answer is NoAnswer.REJECTED
    assert cellar.fill("a", 1).answer.name == "taken"
    assert cellar.system.execute(Call("c.w.Fill", None, *KEEPER)).answer.name == "no-body"
    assert cellar.system.execute(Call("c.w.Tap", None)).answer is NoAnswer.REJECTED
    assert cellar.held("Cask", "litres") == [5]


def test_a_held_identity_has_no_answer_without_its_marker():
    cellar = Cellar("      - {name: taken, existing_instance: true, error: c.w.No}\n", "", a=5)
    assert cellar.fill("a", 1).answer is NoAnswer.HELD_IDENTITY
    assert cellar.held("Cask", "litres") == [5]


def test_append_counts_an_absent_list_as_empty():
    cellar = Cellar(a=5)
    answers = [cellar.answer("Note", cask="a", note=note) for note in ("oak", "\t AWFul ", "awful too")]
    assert answers == ["noted", "rude", "noted"]
    assert cellar.held("Cask", "notes") == [["oak", "awful too"]]
    assert cellar.answer("Note", cask="z", note="oak") is NoAnswer.UNKNOWN_INSTANCE


def test_an_order_consumes_stock_from_its_own_cask_alone():
    cellar = Cellar(b=9)
    cellar.fill("a", 5, rack="low")
    result = cellar.place("a", 2)
    assert cellar.held("Cask", "cask", "litres") == [("b", 9), ("a", 3)]
    assert dict(result.events) == {
        "c.w.Placed": {"order": result.identity, "litres": 2, "rack": "low"},
        "c.w.Booked": {"order": result.identity},
    }
    assert result.changed == (("c.w.Order", result.identity), ("c.w.Cask", "a"))
    assert cellar.place("z", 1).error_fields == {"which": "z"}
    assert [cellar.place("a", litres).answer.name for litres in (4, 3, 0)] == ["short", "placed", "busy"]
    assert cellar.place("b", 1).is_accepted


@pytest.mark.parametrize(
    ("test", "refused_with"),
    [("eq: 1", [1]), ("eq: 0", [0]), ("ne: 1", [0, 2]), ("lt: 1", [0]), ("lte: 1", [0, 1]), ("gt: 1", [2])],
)
def test_each_comparison_of_a_count(test, refused_with):
    def is_refused(orders):
        cellar, counting = Cellar(a=9), Cellar("gte: 2", test)
        for _ in range(orders):
            cellar.place("a", 1)
        counting.system.rows = cellar.system.rows
        return counting.place("a", 1).answer.name == "busy"

    assert [orders for orders in range(3) if is_refused(orders)] == refused_with


def test_an_increment_reads_its_own_path_and_cannot_leave_its_type():
    cellar = Cellar(a=5)
    order = cellar.place("a", 1).identity
    cellar.send("Taste", order=order)
    assert cellar.held("Order", "level", "tally") == [(100, {"tasted": 2, "by": "you"})]
    cellar.send("Taste", order=order)
    assert cellar.held("Order", "level") == [OPEN]


def test_a_refusal_that_compensates_still_moves():
    cellar = Cellar(a=5)
    order = cellar.place("a", 1).identity
    assert [cellar.answer("Taste", order=order, forced="spilt") for _ in range(2)] == ["spilt", "late"]
    assert cellar.held("Order", "state", "level") == [("Void", 99)]


def test_a_replay_gives_the_first_response_of_that_row():
    target = interpreter()
    for cask in "ab":
        target.execute_command(CommandRequest("c.w.Fill", {"cask": cask, "litres": 1}, *KEEPER))
    first, other, again = (
        target.execute_command(CommandRequest("c.w.Tap", {"cask": each})) for each in "aba"
    )
    assert (first.outcome, again.outcome) == ("tapped", "again")
    assert again.response == first.response != other.response


def test_a_replay_with_an_outside_cause_answers_the_same_input():
    cellar = Cellar(
        "sets: {age: input.age}, returns: true}]",
        "sets: {age: input.age}, returns: true}, {name: again, external: a retry, replays: corked}]",
    )
    first, other, again = (cellar.send("Cork", age=age) for age in (1, 2, 1))
    assert again.answer.name == "again"
    assert again.response == first.response == {"label": first.identity} != other.response
    assert cellar.held("Bottle", "age") == [1, 2]


def test_a_move_of_many_rows_skips_those_that_cannot_move_and_counts_the_rest():
    cellar = Cellar(loose=4)
    for cask, litres, rack in [("d", 1, "top"), ("b", 2, "top"), ("c", 3, "top"), ("a", 5, "low")]:
        cellar.fill(cask, litres, rack=rack)
    cellar.send("Tap", cask="c")
    result = cellar.send("Clear", rack="top")
    assert [tuple(payload.values()) for _, payload in result.events] == [(3,), ("b", 2), ("d", 1)]
    assert cellar.held("Cask", "litres") == [4, 0, 0, 0, 5]
    assert cellar.held("Cask", "state") == ["Resting", "Dry", "Dry", "Dry", "Resting"]
    assert result.is_certain
    assert cellar.send("Clear", rack="top").events == (("c.w.Cleared", {"casks": 0}),)
    assert cellar.send("Tap", cask="b").error_fields == {"by": 0}


def test_an_open_value_leaves_it_unknown_which_rows_change_or_show():
    cellar = Cellar(a=1)
    cellar.send("Blend", cask="a", lines=[{"cask": "new", "litres": 2}])
    result = cellar.send("Clear", rack="top")
    assert (result.is_certain, result.events[0][1]) == (False, {"casks": OPEN})
    assert not cellar.page("Mine", *KEEPER).is_certain
    assert not cellar.page("Racks").is_certain


def test_a_deletion_takes_its_own_orders_with_it():
    cellar = Cellar(a=5, b=5)
    for cask in "aba":
        cellar.place(cask, 1)
    cellar.send("Scrap", cask="a")
    assert (cellar.held("Cask", "cask"), cellar.held("Order", "cask")) == (["b"], ["b"])
    assert cellar.answer("Tap", cask="a") == "gone"


def test_each_updates_or_creates_and_skips_the_subject():
    cellar = Cellar(a=5, b=6, c=7)
    lines = [{"cask": cask, "litres": litres} for cask, litres in [("a", 1), ("b", 2), ("n", 3)]]
    assert cellar.answer("Blend", cask="a", lines=[*lines, lines[1]]) == "twice"
    assert cellar.answer("Blend", cask="a", lines=lines) == "blended"
    assert cellar.held("Cask", "cask", "litres") == [("a", 0), ("b", 2), ("c", 7), ("n", 3)]
    assert cellar.held("Cask", "state", "rack")[-1] == ("Resting", OPEN)


def test_queries_of_other_rows():
    assert Cellar().answer("Check", casks=[]) == "all-full"
    assert Cellar(a=10, b=11).answer("Check", casks=["a"]) == "all-full"
    assert Cellar(a=1).send("Check", casks=["a", "y", "z"]).error_fields == {"which": "y"}
    assert Cellar(a=1, b=3, c=2).send("Check", casks=[]).events[0][1] == {"cask": "b"}
    assert Cellar(a=3, b=3).send("Check", casks=[]).events[0][1] == {"cask": OPEN}


def reckoned(a=1, b=1, at=NOON, word="abc", proof=None):
    result = Cellar().send("Reckon", a=a, b=b, at=at, word=word, proof=proof)
    return (
        result.events[0][1]
        if result.is_accepted
        else getattr(result.answer, "error", None) and result.answer.name
    )


@pytest.mark.parametrize(
    ("a", "b", "expected"),
    [
        (1, 3, (Decimal("0.333333"), Decimal("0.2"), 2, 3)),
        (-7, 0, (0, Decimal("-1.8"), 7, 7)),
        (3, 2_000_000, (Decimal("0.000002"), Decimal("0.8"), 1_999_997, 2_000_000)),
        (2**127, 1, (2**127, 2**125, 2**127 - 1, OPEN)),
    ],
)
def test_arithmetic_is_exact_and_rounds_half_to_even(a, b, expected):
    assert tuple(reckoned(a, b).values()) == (*expected, "2030-06-01T13:30:00Z", "PT7200S")


@pytest.mark.parametrize(
    ("at", "is_shut"),
    [
        ("2030-06-01T20:59:59Z", False),
        ("2030-06-01T21:00:00Z", True),
        ("2030-06-02T01:59:59.5+01:00", True),
        ("2030-06-02T01:00:00Z", False),
        ("2030-06-01T00:30:00Z", False),
        ("2030-06-02T22:00:00Z", False),
    ],
)
def test_a_window_over_midnight_belongs_to_the_day_that_it_opens_on(at, is_shut):
    assert (reckoned(at=at) == "shut") is is_shut


def test_a_hash_is_that_of_the_standard():
    # FIPS 180-2's digest of "abc", in unpadded base64url.
    assert isinstance(reckoned(proof="ungWv48Bz-pBQUDeXa4iI7ADYaOWF3qctBD_YfIAFa0"), dict)
    assert reckoned(proof="abc") == "forged"
    assert reckoned(word="é", proof="abc") is None


def test_writing_the_identity_moves_the_row():
    cellar = Cellar()
    one, other = (cellar.send("Cork", age=age).response["label"] for age in (1, 2))
    assert [cellar.answer("Relabel", label=one, to=to) for to in (other, one, 7)] == [
        "taken",
        "taken",
        "relabelled",
    ]
    assert cellar.held("Bottle", "label", "age") == [(other, 2), (7, 1)]
    assert cellar.answer("Spoil", label=one) is NoAnswer.UNKNOWN_INSTANCE
    assert [cellar.answer("Spoil", label=7) for _ in range(2)] == ["spoilt", NoAnswer.WRONG_STATE]


def test_a_level_step_runs_for_the_rows_of_its_view():
    cellar = Cellar()
    for age in (51, 50):
        touched = touched_by(cellar, lambda age=age: cellar.send("Cork", age=age))
        assert ("component cellar" in touched) is (age == 51)
    assert cellar.held("Bottle", "state") == ["Spoilt", "Corked"]


def test_a_binding_skips_an_event_that_its_condition_is_false_of():
    assert Cellar(small=1, big=1).held("Cask", "state") == ["Resting", "Tapped"]


@pytest.mark.parametrize(
    ("casks", "picked"),
    [
        (["none", "a", "a", "b"], ("a", "a")),
        (["a", "none", "b"], ("a", "b")),
        (["b"], ("b", "b")),
        ([], (None, None)),
    ],
)
def test_selections_go_by_index(casks, picked):
    cellar = Cellar()
    cellar.send("List", lines=[{"cask": cask, "litres": 1} for cask in casks])
    assert [tuple(each.values()) for each in cellar.published("Picked")] == [picked]


@pytest.mark.parametrize(
    ("forced", "expected"),
    [(("jammed", 2), (3, 1, 0)), (("jammed", 9), (3, 0, 0)), (("dark", 1), (1, 0, 1))],
)
def test_each_refusal_has_its_own_policy(forced, expected):
    cellar = Cellar()
    cellar.system.forced["c.w.Pick"] = forced
    cellar.send("List", lines=[])
    counts = map(len, (cellar.system.invocations, cellar.published("Picked"), cellar.published("GaveUp")))
    assert tuple(counts) == expected


def test_only_a_binding_that_may_get_an_event_twice_does():
    cellar = Cellar(big=1)
    cellar.send("List", lines=[])
    for event in ("c.w.Filled", "c.w.Listed"):
        cellar.system.redeliver(event, NOON)
    assert [each.by for each in cellar.system.invocations] == ["tap-big", "pick", "tap-big"]


def test_order_and_paging():
    cellar = Cellar(b=2, c=3, a=2)
    assert cellar.read("Casks") == [("c", 3, 6), ("a", 2, 4), ("b", 2, 4)]
    pages = [[row[0] for row in cellar.read("Casks", page=page, per=2)] for page in (0, 1, 2, 3)]
    assert pages == [[], ["c", "a"], ["b"], []]
    assert (cellar.page("Casks", per=1).total, cellar.page("Casks").is_ranked) == (3, True)
    assert cellar.read("Casks", per="two") is NoAnswer.REJECTED


def test_a_filter_reads_the_caller_and_a_listed_view_needs_its_grant():
    cellar = Cellar(a=1)
    cellar.fill("b", 1, "Bo")
    assert cellar.read("Mine", "c.w.Keeper", {"name": "Bo"}) == [("b",)]
    assert cellar.read("Mine", "c.w.Guest") is cellar.read("Mine") is NoAnswer.DENIED
    assert cellar.read("One", "c.w.Guest", cask="a") == [("a", 1)]
    assert cellar.read("One", cask="z") == [("z", 0)]
    assert cellar.read("One") is NoAnswer.REJECTED


def test_aggregates():
    cellar = Cellar()
    assert (cellar.read("Racks"), cellar.read("Whole")) == ([], [(0, None)])
    for cask, litres, grade in [("a", 6, "Fine"), ("b", 6, "Table"), ("c", 1, "Table")]:
        cellar.fill(cask, litres, rack="top", grade=grade)
    cellar.fill("d", 2)
    assert cellar.read("Racks") == [("top", 2, 2, Decimal("4.333333"), "Fine"), (None, 0, 1, 2, "Table")]
    assert cellar.read("Whole") == [(15, 1)]


def test_a_view_reads_through_a_reference_and_ranks_instants_whatever_their_zone():
    cellar = Cellar(a=5)
    cellar.fill("b", 7, rack="top")
    cellar.place("a", 1, "2030-01-01T10:00:00Z")
    cellar.place("b", 1, "2030-01-01T11:00:00+02:00")
    assert [left for _, left in cellar.read("Orders")] == [6, 4]
    cellar.send("Clear", rack="top")
    assert [left for _, left in cellar.read("Orders")] == [4]
    cellar.place("a", 1, "2030-01-01T12:00:00+02:00")
    assert not cellar.page("Orders").is_ranked


def touched_by(cellar, action):
    cellar.touched.clear()
    action()
    return {
        f"{ref.kind} {ref.name.removeprefix('c.w.')} {ref.member.removeprefix('c.w.')}".strip()
        for ref in cellar.touched
    }


def test_what_is_touched_is_what_was_read_or_written_on_the_way():
    cellar = Cellar("    steps: [{form: level, command: c.w.Spoil, view: c.w.Old}]\n", "", a=5)
    assert touched_by(cellar, lambda: cellar.place("a", 9)) == {
        *("command Place", "grant  Place", "input Place cask", "input Place litres", "entity Cask"),
        *(
            "condition Place lost",
            "condition Place short",
            "field Cask litres",
            "outcome Place short",
            "error No",
        ),
    }
    assert touched_by(cellar, lambda: cellar.send("Tap", cask="a")) >= {
        "transition Cask tap",
        "field Tap spigot",
    }
    assert touched_by(cellar, lambda: cellar.read("Mine", *KEEPER)) == {
        *("view Mine", "grant Keeper Mine", "entity Cask", "filter Mine"),
        *("field Cask keeper", "field Cask cask", "field Mine cask"),
    }
    assert touched_by(cellar, lambda: cellar.fill("big", 1)) >= {
        *(
            "initial Cask",
            "field Cask grade",
            "event Filled",
            "field Filled seal",
            "binding tap-big",
            "outcome Tap tapped",
        ),
    }


def test_a_creation_without_an_event_takes_its_identity_from_the_input():
    cellar = Cellar(
        "input: [{name: age, type: Integer}]\n    response: [{name: label, type: Integer}]",
        "input: [{name: age, type: Integer}, {name: label, type: Integer}]\n"
        "    response: [{name: n, type: Integer}]",
        "instance: label, sets: {age: input.age}",
        "instance: label, into: Spoilt, sets: {age: input.age}",
    )
    first, again = (cellar.send("Cork", label=7, age=age) for age in (1, 2))
    assert (first.response, again.answer) == ({"n": OPEN}, NoAnswer.HELD_IDENTITY)
    assert cellar.held("Bottle", "label", "age", "state") == [(7, 1, "Spoilt")]


def test_only_the_field_for_the_identity_gets_it():
    cellar = Cellar(
        "response: [{name: label, type: Integer}]",
        "response: [{name: label, type: Integer}, {name: other, type: Integer}]",
        "fields: [{name: order, type: Uuid}]}",
        "fields: [{name: order, type: String}, {name: slip, type: Uuid}]}",
        "c.w.Booked: {order: {generated: true}}",
        "c.w.Booked: {order: {generated: true}, slip: {generated: true}}",
        a=5,
    )
    assert cellar.send("Cork", age=1).response["other"] is OPEN
    assert dict(cellar.place("a", 1).events)["c.w.Booked"] == {"order": OPEN, "slip": OPEN}


def test_each_with_a_move_creates_nothing_and_its_where_chooses_among_the_items():
    cellar = Cellar(
        "as: line}, instance: line.cask, sets",
        "as: line, where: line.litres > 1}, moves: c.w.Cask.tap, instance: line.cask, sets",
        a=5,
        b=5,
        c=5,
    )
    cellar.send(
        "Blend",
        cask="a",
        lines=[{"cask": cask, "litres": n} for cask, n in zip("bcn", (1, 2, 3), strict=True)],
    )
    assert cellar.held("Cask", "litres", "state") == [(0, "Resting"), (5, "Resting"), (2, "Tapped")]


def test_without_when_state_every_changed_row_gets_its_event():
    cellar = Cellar(", when_state: Resting}", "}")
    cellar.fill("big", 2, rack="top")
    assert cellar.send("Clear", rack="top").events[1:] == (("c.w.Drained", {"cask": "big", "had": 2}),)


def test_nothing_is_known_of_a_subject_that_is_missing():
    cellar = Cellar(
        "{name: late, wrong_state: true, error: c.w.No}",
        "{name: late, wrong_state: true, error: c.w.Short, payload: {c.w.Short: {by: {subject: litres}}}}",
    )
    assert cellar.send("Taste", order="00000000-0000-4000-8000-000000000000").error_fields == {"by": OPEN}


def test_a_later_key_breaks_a_tie_and_a_tie_that_remains_is_open():
    ranked_twice = ("order_by: [litres desc], first", "order_by: [litres desc, cask], first")
    assert Cellar(*ranked_twice, c=3, b=3, a=1).send("Check", casks=[]).events[0][1] == {"cask": "b"}


def test_a_query_may_ask_for_a_row_of_a_third_entity():
    cellar = Cellar(
        "where: state == Resting, forall: litres >= 10",
        "where: {exists: {in: {entity: c.w.Order}, as: o, that: o.cask == cask}}, forall: litres >= 10",
        a=20,
        b=5,
    )
    cellar.place("a", 1)
    assert cellar.answer("Check", casks=[]) == "all-full"
    cellar.place("b", 1)
    assert cellar.answer("Check", casks=[]) == "fullest"


def test_a_copy_that_crosses_a_conversion_and_does_not_fit_is_open():
    cellar = Cellar(
        "level: 99",
        "level: input.litres",
        "actors:",
        "conversions: [{from: Integer, to: c.w.Level, because: x}]\nactors:",
        a=500,
    )
    for litres in (100, 101):
        cellar.place("a", litres)
    assert cellar.held("Order", "level") == [100, OPEN]


@pytest.mark.parametrize(
    ("stated", "expected"),
    [("min(input.a, input.b)", -2), ("-input.b", -3), ("input.b", 3), ("abs(input.b)", 3)],
)
def test_more_functions(stated, expected):
    cellar = Cellar("max(input.a, input.b, -input.a)", stated)
    assert cellar.send("Reckon", a=-2, b=3, at=NOON, word="").events[0][1]["most"] == expected


def test_a_window_within_a_day_on_any_of_its_days():
    cellar = Cellar('days: [sat], from: "22:00", to: "02:00"', 'days: [mon, sat], from: "13:00", to: "14:00"')
    moments = ["2030-06-01T12:00:00Z", "2030-06-03T12:59:59Z", "2030-06-01T13:00:00Z", "2030-06-02T12:00:00Z"]
    answers = [cellar.answer("Reckon", a=1, b=1, at=at, word="") for at in moments]
    assert answers == ["shut", "shut", "reckoned", "reckoned"]


def test_absent_keys_rank_first_and_leave_the_order_to_choice():
    cellar = Cellar(
        "order_by: [litres desc, cask]",
        "order_by: [rack, cask]",
        '{name: twice, type: Integer, expr: "litres * 2"}',
        "{name: rack, type: Optional<String>}",
    )
    cellar.fill("a", 1, rack="top")
    cellar.fill("b", 1)
    assert [row[0] for row in cellar.read("Casks")] == ["b", "a"]
    assert not cellar.page("Casks").is_ranked
    assert cellar.read("Casks", page=0, per=1) == cellar.read("Casks", page=2, per=-1) == []


def test_a_measure_of_an_open_value_is_open():
    cellar = Cellar("sets: {litres: line.litres}", "sets: {litres: {generated: true}, rack: top}", a=1)
    cellar.send("Blend", cask="a", lines=[{"cask": "n", "litres": 1}])
    assert cellar.read("Whole") == [(OPEN, OPEN)]
    assert cellar.read("Racks")[1][:2] == ("top", OPEN)


def test_what_may_be_touched_covers_what_is():
    cellar = Cellar(a=5)
    cellar.touched.clear()
    rule = cellar.place("a", 1).rule
    stated = [cellar.system.program.command("c.w.Place").reaches(rule), *rule.consequence.expressions]
    read = {each for each in cellar.touched if each.kind in ("input", "initial", "condition")}
    assert read == {each for each in members_read(*stated) if each.kind != "field"}
    assert {str(each) for each in members_read(*stated)} >= {"field c.w.Cask/rack", "field c.w.Cask/litres"}
    assert cellar.system.program.writers["c.w.Order"] == ["c.w.Place", "c.w.Scrap", "c.w.Taste"]


@pytest.mark.parametrize(
    ("policy", "forced", "attempts"),
    [
        ("retry", ("jammed", 5), 6),
        ("{retry: {attempts: 4, final: [jammed]}}", ("jammed", 5), 1),
        ("{retry: {attempts: 4, final: [c.w.Lost]}}", ("dark", 5), 1),
        ("{retry: {attempts: 4, final: [c.w.Lost]}}", ("jammed", 5), 4),
    ],
)
def test_when_a_retry_stops(policy, forced, attempts):
    cellar = Cellar(
        "{retry: {attempts: 3, outcomes: [jammed]}, escalate: {emits: c.w.GaveUp, except: [jammed]}}", policy
    )
    cellar.system.forced["c.w.Pick"] = forced
    cellar.send("List", lines=[])
    assert len(cellar.system.invocations) == attempts


def test_a_binding_needs_no_grant_and_a_hopeless_retry_is_made_once():
    cellar = Cellar(
        *("may: []", "may: [c.w.Tap]", "on_failure: drop", "on_failure: retry"),
        *("mapping: {cask: event.cask}", "mapping: {cask: elsewhere}"),
        big=1,
    )
    assert [each.result.answer.name for each in cellar.system.invocations] == ["gone"]


def test_a_cycle_of_bindings_ends():
    cellar = Cellar(
        "emits: [c.w.Picked], payload: {",
        "emits: [c.w.Picked, c.w.Listed], payload: {c.w.Listed: {lines: []}, ",
    )
    cellar.send("List", lines=[])
    assert len(cellar.system.invocations) == MAX_DELIVERIES


def test_a_step_runs_again_while_it_changes_something():
    cellar = Cellar(
        "moves: c.w.Bottle.spoil, instance: label}]",
        """when_subject: {predicate: age > 60},
        moves: c.w.Bottle.spoil, instance: label},
        {name: aged, updates: c.w.Bottle, instance: label, sets: {age: {increment: 4}}}]""",
    )
    cellar.send("Cork", age=51)
    assert cellar.held("Bottle", "age", "state") == [(63, "Spoilt")]


def test_a_view_may_rank_by_what_it_computes():
    cellar = Cellar(
        "order_by: [litres desc, cask]", "order_by: [twice]", "litres * 2", "0 - litres", a=1, b=3, c=2
    )
    assert [row[0] for row in cellar.read("Casks")] == ["b", "c", "a"]


def test_a_deletion_of_many_rows_leaves_the_others():
    cellar = Cellar(a=5, b=5)
    cellar.place("b", 1)
    assert cellar.send("Scrap", cask="a").changed == (("c.w.Cask", "a"),)


def test_measures_of_time_and_a_field_that_crosses_a_conversion():
    views = """views:
  - name: c.w.Times
    source: c.w.Order
    fields:
      - {name: first, type: Optional<Timestamp>, aggregate: {min: due}}
      - {name: waits, type: Duration, aggregate: {sum: {expr: "due + 1m - due"}}}
  - {name: c.w.Levels, source: c.w.Order, fields: [{name: litres, type: c.w.Level}]}"""
    conversion = "conversions: [{from: Integer, to: c.w.Level, because: x}]\nactors:"
    cellar = Cellar("views:", views, "actors:", conversion, a=500)
    cellar.place("a", 100, "2030-01-01T10:00:00Z")
    cellar.place("a", 101, "2030-01-01T11:00:00+02:00")
    assert cellar.read("Times") == [("2030-01-01T11:00:00+02:00", "PT120S")]
    assert cellar.read("Levels") == [(100,), (OPEN,)]
