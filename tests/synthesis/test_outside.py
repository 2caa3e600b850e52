"""What a suite cannot choose: fixtures, provided rows, the system's own calls, outside events."""

import pytest
from attrs import evolve

import ess
from ess.conform import steps
from ess.target import Awaited, Interpreter, Unsupported
from tests.authored.conftest import hire
from tests.support import depot

_SUITES = {}
CONCERNED = [
    ess.Ref("type", "d.p.Stamp"),
    *(ess.Ref("command", f"d.p.{name}") for name in ("Accept", "Note", "Relabel", "Sweep")),
    *(ess.Ref("binding", name) for name in ("log-scans", "heartbeat")),
]
RECALLED, NOTED = "hire.bikes.Recall/outcome/recalled", "d.p.Note/outcome/noted"
NOT_RECALLED = "hire.bikes.Bike/state/Docked/refuses/hire.bikes.Recall"


def synthesized(model):
    if model.digest not in _SUITES:
        _SUITES[model.digest] = ess.synthesize(model, only=CONCERNED if model.system == "d" else None)
    return _SUITES[model.digest]


def not_passed(model, target):
    return ess.run(synthesized(model), target, deadline=0).not_passed


def refusal(model, name):
    return next(each for each in synthesized(model).refusals if each.scenario == name)


@pytest.mark.parametrize("model", [hire, depot])
def test_each_passes_on_its_own_model(model):
    assert not not_passed(model(), Interpreter(model()))


def test_a_fixture_is_sent_as_the_target_gives_it_and_followed_into_the_row():
    class Supplying(Interpreter):
        def fixture_values(self, request):
            return {**super().fixture_values(request), "a-note": "from the target"}

    class Forgetful(Supplying):
        def execute_command(self, request):
            lost = {"text": "lost"} if request.command == "d.p.Note" else {}
            return super().execute_command(evolve(request, input={**request.input, **lost}))

    assert not not_passed(depot(), Supplying(depot()))
    assert "from the target" in not_passed(depot(), Forgetful(depot()))[NOTED].problem.expected


def test_only_the_scenarios_that_need_a_fixture_ask_for_one():
    class Lacking(Interpreter):
        def fixture_values(self, request):
            raise Unsupported("no fixtures")

    asking = {name.partition("/")[0] for name in not_passed(depot(), Lacking(depot()))}
    assert asking == {"d.p.Note", "d.p.Relabel"}


def test_a_fixture_with_few_values_is_left_open():
    model = depot("{name: text, type: String}]\n    fixture_inputs: {text: a-note}", FLAGGED)
    assert NOTED in synthesized(model).scenarios
    assert not not_passed(model, Interpreter(model))


FLAGGED = "{name: text, type: String}, {name: is_loud, type: Boolean}]\n    fixture_inputs: {is_loud: a-flag}"


def test_a_precondition_takes_its_fixture():
    model = depot(
        "domain: d.p\n", "domain: d.p\npreconditions: [{command: d.p.Log, input: {text: {fixture: hi}}}]\n"
    )
    first, second, *_ = synthesized(model).scenarios[NOTED].steps
    assert (str(first), str(second)) == (
        "take the fixture(s) hi, a-note",
        "execute d.p.Log with {text: <fixture hi>}",
    )
    assert not not_passed(model, Interpreter(model))


def test_a_provided_row_is_asked_for_by_entity_and_state():
    (wanted,) = synthesized(depot()).scenarios["d.p.Relabel/outcome/relabelled"].steps[0].fixtures
    assert wanted == steps.WantedFixture("d-p-door-fitted", "String", "d.p.Door", "Fitted")


def test_a_command_of_the_system_is_awaited_and_never_sent():
    sent = (step for each in synthesized(hire()).scenarios.values() for step in each.steps)
    assert "hire.bikes.Recall" not in {
        step.command for step in sent if isinstance(step, steps.ExecuteCommand)
    }

    class Idle(Interpreter):
        def await_outcome(self, request):
            return Awaited(None, milliseconds=request.within * 1000)

    assert RECALLED in not_passed(hire(), Idle(hire()))
    eager = hire("{name: recall, from: [Out]", "{name: recall, from: [Docked, Out]")
    assert "not to issue" in not_passed(hire(), Interpreter(eager))[NOT_RECALLED].problem.expected


def test_the_system_is_held_only_to_the_inputs_that_a_guard_reads():
    def awaited(model):
        return next(
            each
            for each in synthesized(model).scenarios[RECALLED].steps
            if isinstance(each, steps.AwaitOutcome)
        )

    guarded = hire("      - name: recalled\n", '      - {name: no-van, when: van == "", error: hire.bikes.Unavailable}\n      - name: recalled\n')  # fmt: skip  # noqa: E501
    assert (list(awaited(hire()).input), sorted(awaited(guarded).input)) == (["bike"], ["bike", "van"])
    assert refusal(guarded, "hire.bikes.Recall/outcome/no-van").obstacle == "unreachable"
    assert not not_passed(guarded, Interpreter(guarded))


def test_an_outside_event_is_delivered_under_two_contexts():
    class KeepsTheFirst(Interpreter):
        def deliver_event(self, event, authority, payload, context):
            self.contexts = [*getattr(self, "contexts", ()), context]
            super().deliver_event(event, authority, payload, self.contexts[0])

    assert "log-scans/binding/mapping" in not_passed(depot(), KeepsTheFirst(depot()))
    deaf = depot("      where: event.kind == weight\n", "")
    assert list(not_passed(depot(), Interpreter(deaf))) == ["log-scans/binding/condition-false"]
    stubborn = depot("{drop: [full], retry: {except: [full]}}", "retry")
    assert list(not_passed(depot(), Interpreter(stubborn))) == ["log-scans/binding/refusal/full"]


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("d.p.Stamp/reading", "which clock"),
        ("heartbeat/binding/flow", "its host's timer"),
        ("d.p.Sweep/outcome/swept", "addresses no stored row"),
    ],
)
def test_what_no_step_can_ask_for_stays_a_refusal(name, cause):
    assert (refusal(depot(), name).obstacle, cause in refusal(depot(), name).cause) == ("unsupported", True)
