"""What a scenario cannot choose: the values that the target supplies, and the calls that the system makes."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from attrs import evolve

from ess.conform import steps
from ess.conform.expectations import Holds
from ess.conform.shapes import Shapes
from ess.conform.steps import Step
from ess.conform.suite import Obstacle
from ess.conform.synthesis.history import History, Untestable
from ess.conform.synthesis.values import Names, StandIns, name_key
from ess.conform.terms import Fixture, Given, Terms
from ess.model.commands import DEFAULT, Command, Marker, Outcome
from ess.model.data import OPEN, Value
from ess.model.members import STATE, Entity
from ess.model.predicates import ALWAYS
from ess.model.scopes import fields_scope
from ess.model.types import Field, TypeRef
from ess.semantics import Answer, Call, CommandRules, NoAnswer, Reading, Result, Rows, row_key
from ess.semantics.rules import is_issued
from ess.semantics.step import command_names


class Fixtures:
    """A text has a stand-in, so that it is followed into events and rows. Any other value is left open."""

    def __init__(self, stand_ins: StandIns, shapes: Shapes) -> None:
        model, self._shapes = stand_ins.model, shapes
        takers = [(each.name, each.fixture_inputs) for each in model.commands.values() if each.fixture_inputs]
        takers += [(each.command, each.fixtures) for each in model.preconditions]
        self._types: dict[str, TypeRef] = {
            fixture: fields_scope(model.commands[command].input)[name]
            for command, inputs in takers
            for name, fixture in inputs.items()
        }
        self.values = {name: _stand_in(stand_ins, name, type_ref) for name, type_ref in self._types.items()}
        self.names: Names = {value: Fixture(name) for name, value in self.values.items() if value is not OPEN}

    def taken(self, names: Iterable[str]) -> steps.TakeFixtures:
        fields = [Field(name, self._types[name]) for name in names]
        wanted = tuple(steps.WantedFixture(each.name, str(each.type)) for each in fields)
        return steps.TakeFixtures(wanted, **self._shapes.of(fields))

    def with_row(self, start: History, entity: Entity, state: str, identity: Value) -> History:
        """A history without calls, with a row that the deployment provides. Its fields are unknown."""
        name, key = f"{entity.name}.{state}".replace(".", "-").lower(), entity.identity
        wanted = steps.WantedFixture(name, str(key.type), entity.name, state)
        row = {**dict.fromkeys(fields_scope(entity.fields), OPEN), key.name: identity, STATE: state}
        return evolve(
            start,
            steps=(*start.steps, steps.TakeFixtures((wanted,), **self._shapes.of([Field(name, key.type)]))),
            rows={**start.rows, entity.name: {**start.rows.get(entity.name, {}), row_key(identity): row}},
            names={**start.names, name_key(identity): Fixture(name)},
            setup=start.setup + 1,
        )


def _stand_in(stand_ins: StandIns, name: str, type_ref: TypeRef) -> Value:
    value = stand_ins.valid(type_ref, f"{name}-fixture")
    return value if isinstance(value, str) and f"{name}-fixture" in value else OPEN


def with_fixtures_first(made: Sequence[Step], setup: int) -> tuple[tuple[Step, ...], int]:
    """The steps, and how many are the set-up's. The target is asked once, before the scenario begins."""
    if steps.TakeFixtures not in map(type, made):
        return tuple(made), setup
    wanted: dict[str, steps.WantedFixture] = {}
    shape, types = dict[str, Holds](), dict[str, Holds]()
    for step in made:
        if isinstance(step, steps.TakeFixtures):
            wanted |= {each.name: each for each in step.fixtures}
            shape |= step.shape
            types |= step.types
    rest = [(index, step) for index, step in enumerate(made) if not isinstance(step, steps.TakeFixtures)]
    first = steps.TakeFixtures(tuple(wanted.values()), shape, types)
    return (first, *(step for _, step in rest)), 1 + sum(index < setup for index, _ in rest)


def waiting_for(
    rules: CommandRules,
    call: Call,
    result: Result,
    rows: Rows,
    stated: Terms,
    shapes: Shapes,
    reading: Reading,
) -> steps.AwaitOutcome | steps.ExpectNotIssued:
    """For a call that only the system makes. It makes none that would be refused, outside causes aside."""
    assert rules.subject is not None
    command, subject, given = rules.command, rules.subject.instance, call.input or {}
    if subject in stated and is_issued(result.answer, call.forced):
        absent = {name: Given(None) for name, value in given.items() if value is None}
        shape = shapes.of(command.input)
        return steps.AwaitOutcome(command.name, subject, {**stated, **absent}, command.await_within, **shape)
    if subject not in stated or result.answer is NoAnswer.REJECTED:
        raise _never_chosen(command)
    check_may_be_chosen(command, result.answer)
    if _is_never_issued(rules, evolve(call, input={subject: given[subject]}), rows, reading):
        return steps.ExpectNotIssued(command.name, stated[subject], command.await_within)
    cause = f"with another input, or a little later, the system may issue `{command.name}` after all"
    raise Untestable(cause, "write an authored scenario, whose `setup` leaves no doubt")


def check_may_be_chosen(command: Command, answer: Answer) -> None:
    """Raises `Untestable` for a refusal that the input alone decides, of a command that the system issues."""
    if not isinstance(answer, Outcome) or answer.error is None or answer.condition.external is not None:
        return
    stated = answer.condition
    deciding = [each.condition for each in command.outcomes] if stated == DEFAULT else [stated]
    reads_rows = any(each.reads_subject or each.related or each.when == ALWAYS for each in deciding)
    if not reads_rows and stated.marker in (None, Marker.INPUT_ABSENT):
        raise _never_chosen(command)


def _never_chosen(command: Command) -> Untestable:
    cause = f"the system chooses the input of `{command.name}`, and never one that is refused"
    return Untestable(cause, "grant it to an actor that a test can act as", Obstacle.UNREACHABLE)


def _is_never_issued(rules: CommandRules, call: Call, rows: Rows, reading: Reading) -> bool:
    """Whatever its other inputs are, and whenever."""
    given: Mapping[str, Value] = {
        **dict.fromkeys(fields_scope(rules.command.input), OPEN),
        **(call.input or {}),
    }
    names = command_names(rules, evolve(call, input=given, now=OPEN), rows)
    return reading.value(rules.issuing(None), names) is False
