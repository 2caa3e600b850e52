import pytest

import ess
from ess.conform.suite_file import parse_suite, suite_pieces
from ess.target import Interpreter
from tests.support import LIBRARY, kiln

BINDING = """bindings:
  - {id: hurry, when: {event: k.s.Thrown}, invoke: {command: k.s.Air}, mapping: {pot: event.pot},
     delivery: at_least_once, on_failure: drop}"""


@pytest.fixture(scope="module")
def library():
    return ess.synthesize(ess.load(LIBRARY))


def steps(suite, name):
    scenario = suite.scenarios[name]
    return [str(step).replace("k.s.", "") for step in scenario.steps[scenario.setup :]]


def own_suite(*swaps, thorough=False):
    suite = ess.synthesize(kiln(*swaps), thorough=thorough)
    assert ess.run(suite, Interpreter(kiln(*swaps))).passed
    return suite


def test_a_scenario_arranges_acts_and_asserts():
    small, large = '{"height": 2, "depth": 3}', '{"height": 6, "depth": 7}'
    *fired, as_potter, denied, as_nobody, denied_too = steps(own_suite(), "k.s.Fire/outcome/fired")
    assert [as_potter.partition(" with")[0], as_nobody.partition(" with")[0]] == [
        "execute Fire as Potter",
        "execute Fire",
    ]
    assert denied == denied_too == "expect it to be denied"
    assert fired == [
        f'execute Throw as Potter with {{size: {small}, glaze: "Matte", note: "note"}}',
        "expect outcome Throw/thrown",
        "keep Thrown.pot as <pot>",
        f'execute Throw as Potter with {{size: {large}, glaze: "Gloss", note: "note-2"}}',
        "expect outcome Throw/thrown",
        "keep Thrown.pot as <pot-2>",
        "execute Fire as Stoker with {pot: <pot-2>}",
        "expect outcome Fire/fired",
        "expect event PotFired",
        "expect no other event",
        "query Pots",
        f"expect in Pots just {{pot: <pot>, firings: 0, size: {small}}} "
        f"then {{pot: <pot-2>, firings: 1, size: {large}}}",
        'wait in Totals for just {glaze: "Matte", n: 1} and {glaze: "Gloss", n: 1}',
        "wait in Waiting for no row",
    ]


def test_every_outcome_of_the_library_has_a_scenario(library):
    model = ess.load(LIBRARY)
    outcomes = {
        f"{name}/outcome/{each.name}"
        for name, command in model.commands.items()
        for each in command.outcomes
        if each.condition.marker != "wrong_state"
    }
    assert outcomes <= library.scenarios.keys()
    assert not library.refusals
    assert ess.run(library, Interpreter(model)).passed


def test_every_kind_of_scenario_is_there(library):
    assert library.scenarios.keys() >= {
        "library.catalogue.Copy/transition/lend/by/library.catalogue.MarkOut/marked",
        "library.catalogue.Copy/state/OnLoan/refuses/library.catalogue.MarkOut",
        "library.lending.Member/invariant/after/library.lending.ChargeFine/charged",
        "library.catalogue.Shelf/invariant/at/library.catalogue.Copies/shelf",
        "library.catalogue.Titles/view/order/isbn",
        "library.catalogue.Titles/view/paging",
        "library.catalogue.Copies/view/params",
        "library.catalogue.Stock/view/aggregate",
        *(
            f"announce-a-fine/binding/{each}"
            for each in ("flow", "delivery", "mapping", "on-failure", "final/bounced")
        ),
    }
    assert "confirm-a-renewal/binding/delivery" not in library.scenarios


def test_a_suite_survives_its_file(library):
    assert parse_suite(b"".join(suite_pieces(library)).decode()) == library


def test_a_guard_on_a_stored_field_changes_the_set_up():
    suite = own_suite(
        "- {name: cracked,",
        "- {name: raw, when_subject: {predicate: [glaze == Raw, size.height > 7]}, error: k.s.Done}"
        "\n      - {name: cracked,",
    )
    assert '{"height": 8, "depth": 7}, glaze: "Raw"' in steps(suite, "k.s.Fire/outcome/raw")[3]


def test_a_count_of_rows_is_arranged():
    suite = own_suite(
        "when: size.height > 50",
        "when_related: {entity: k.s.Pot, where: glaze == input.glaze, count: {gte: 4}}",
    )
    taken = [each for each in steps(suite, "k.s.Throw/outcome/too-tall") if each.startswith("expect outcome")]
    assert taken.index("expect outcome Throw/too-tall") == 4


def test_an_input_that_only_the_solver_finds():
    guard = "[size.height > size.depth + 3, size.height < size.depth + 5, size.depth > 70]"
    assert (
        '"height": 75, "depth": 71'
        in steps(own_suite("size.height > 50", guard), "k.s.Throw/outcome/too-tall")[0]
    )


def test_a_guard_on_the_clock_is_met_at_any_date():
    suite = own_suite(
        "level == 0",
        "due > now + 2h",
        "{name: level, type: Integer}",
        "{name: level, type: Integer}, {name: due, type: Timestamp}",
        "preconditions: [{command: k.s.Ping, input: {level: 1}}]",
        "",
        "{level: 2}",
        "{level: 2, due: '2001-01-01T00:00:00Z'}",
    )
    assert "due: <now+" in steps(suite, "k.s.Ping/outcome/quiet")[0]


def test_a_binding_with_an_effect_is_waited_for():
    suite = own_suite("bindings:", BINDING)
    assert {"wait for event Aired", "wait in Waiting for just {pot: <pot>}"} <= set(
        steps(suite, "k.s.Throw/outcome/thrown")
    )
    assert not any(step.startswith("query") for step in steps(suite, "k.s.Throw/outcome/thrown"))


def test_two_bindings_that_race_are_refused_and_not_guessed():
    suite = own_suite(
        "bindings:",
        BINDING + BINDING.replace("hurry", "rush").replace("Air", "Fire").removeprefix("bindings:"),
    )
    assert "k.s.Fire/outcome/fired" not in suite.scenarios
    assert any(
        each.scenario == "k.s.Throw/outcome/thrown/view/k.s.Pots" and "binding" in each.cause
        for each in suite.refusals
    )


def test_a_filter_on_an_open_value_is_a_refusal_of_that_check_alone():
    suite = own_suite("state == Dry", "defined(clay)")
    assert "k.s.Throw/outcome/thrown" in suite.scenarios
    assert "k.s.Throw/outcome/thrown/view/k.s.Waiting" in [each.scenario for each in suite.refusals]


def test_a_command_that_nobody_may_send_has_only_its_denial():
    suite = own_suite(
        "may: [k.s.Fire]",
        "may: []",
        "commands: [k.s.Throw]}",
        "commands: [k.s.Fire]}\n    reached_by: network",
    )
    assert [name for name in suite.scenarios if "k.s.Fire" in name] == ["k.s.Fire/grant/denied"]


def test_an_overlap_is_sent_apart():
    suite = own_suite(
        "{name: pong,",
        "{name: loud, when: level > 5, error: k.s.Done}\n      - {name: pong,",
        "level == 0",
        "level > 8",
    )
    assert steps(suite, "k.s.Ping/outcome/loud/over/quiet")[:2] == [
        'execute Ping with {level: 9, about: "Matte"}',
        "expect outcome Ping/loud",
    ]


def test_a_thorough_suite_keeps_the_default_one_and_adds_to_it():
    default, thorough = own_suite(), own_suite(thorough=True)
    assert default.scenarios.items() <= thorough.scenarios.items()
    assert thorough.scenarios.keys() >= {
        "k.s.Throw/outcome/thrown/with/size.height==50",
        "k.s.Throw/outcome/too-tall/with/size.height>=1000000",
        "k.s.Throw/outcome/too-tall/with/glaze==Raw",
        "k.s.Throw/outcome/thrown/with/not-defined(note)",
        "k.s.Fire/outcome/fired/from/Dry",
        "k.s.Fire/outcome/fired/beside-a-twin",
        "k.s.Fire/grant/anonymous",
        "k.s.Throw/rejects/not-size.height>=1",
        "k.s.Fire/grant/denied/k.s.Potter",
    }


@pytest.mark.parametrize(
    "swap",
    [
        ("height > 50", "height > 49"),
        ("from: [Wet, Dry]", "from: [Wet]"),
        ("may: [k.s.Fire]", "may: [k.s.Fire, k.s.Air]"),
        ("size.height > 50", "{any: [size.height > 50, glaze == Raw]}"),
    ],
)
def test_faults_that_a_thorough_suite_notices(swap):
    faulty = Interpreter(kiln(*swap))
    assert not ess.run(ess.synthesize(kiln(), thorough=True), faulty).passed


def test_a_length_in_bytes_is_tried_with_characters_of_several():
    suite = own_suite("size.height > 50", "[defined(note), note.utf8_bytes > 9]", thorough=True)
    by_characters = Interpreter(kiln("size.height > 50", "[defined(note), note.count > 9]"))
    assert not ess.run(suite, by_characters).passed


def test_a_view_that_is_always_empty_does_not_pass():
    filtered = ("filter: state == Dry", "filter: size.height == 33")
    suite = own_suite(*filtered)
    empty = Interpreter(kiln("filter: state == Dry", "filter: size.height == 0"))
    assert list(ess.run(suite, empty).not_passed) == ["k.s.Waiting/view/filter"]


def test_a_filter_on_the_clock_is_met_for_the_whole_scenario():
    suite = own_suite(
        *("filter: state == Dry", "filter: due > now + 1h"),
        *("- {name: note, type: Optional<String>}", "- {name: due, type: Timestamp}"),
        *("- {name: tag, type: Optional<k.s.Tag>}", "- {name: due, type: Timestamp}"),
        *("firings: 0}", "firings: 0, due: input.due}"),
    )
    assert "due: <now+" in steps(suite, "k.s.Waiting/view/filter")[0]


def test_two_inputs_that_name_rows_of_one_entity_may_need_a_row_each():
    def named(field, glaze):
        return f"{{via: input.{field}, predicate: glaze == {glaze}}}"

    suite = own_suite(
        "  - name: k.s.Ping\n",
        f"""  - name: k.s.Pair
    input: [{{name: left, type: k.s.PotId}}, {{name: right, type: k.s.PotId}}]
    outcomes:
      - {{name: odd, when_related: {{all: [{named("left", "Raw")}, {named("right", "Gloss")}]}},
         error: k.s.Done}}
      - {{name: paired, accepts: nothing}}
  - name: k.s.Ping
""",
    )
    assert sum(step.startswith("execute Throw") for step in steps(suite, "k.s.Pair/outcome/odd")) == 2
