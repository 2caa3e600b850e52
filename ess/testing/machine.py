"""Random commands, sent to a target and to the interpreted specification side by side."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress

from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule

from ess.conform.checked import Checked
from ess.conform.matching import Unmet
from ess.conform.playing import Play
from ess.conform.runner import DEADLINE
from ess.conform.steps import ExecuteCommand, Step
from ess.conform.synthesis.book import Book
from ess.conform.synthesis.happening import decide, is_broken
from ess.conform.synthesis.stage import Role
from ess.conform.synthesis.story import Aim, Story, Stuck
from ess.conform.target import Rejected, Target
from ess.errors import EssError
from ess.logic import Path
from ess.model.data import Value, with_value
from ess.model.evaluation import value_at
from ess.model.precedence import NoAnswer
from ess.model.system import Model
from ess.model.types import Struct
from ess.testing.dice import Dice
from ess.testing.landmarks import Landmarks
from ess.testing.sampling import Sampler
from ess.testing.strategies import thrown

_SCENARIO = "random-commands"
_SPECIFIED_SILENCES = (NoAnswer.WRONG_STATE, NoAnswer.UNKNOWN_INSTANCE)


class _Turn:
    """One command, and all that must follow it. It has no steps when the specification leaves that open."""

    def __init__(self, story: Story, steps: Sequence[Step] = ()) -> None:
        self.story, self.steps = story, steps

    def __repr__(self) -> str:
        return repr(next((str(step) for step in self.steps if isinstance(step, ExecuteCommand)), "nothing"))


def state_machine(
    model: Model, target: Callable[[], Target], *, deadline: float = DEADLINE
) -> type[RuleBasedStateMachine]:
    """A Hypothesis state machine that fails, with a short sequence, where the target and the model disagree.

    `target` makes the target of each run. After each command, its answer and the views are compared.
    """
    book, landmarks = Book(model), Landmarks(model)
    roles = [role for role in book.stage.roles.values() if not role.is_closed]
    if not roles:
        raise EssError(f"`{model.system}` has no command that can be sent")

    class Conformance(RuleBasedStateMachine):
        def __init__(self) -> None:
            super().__init__()
            self.target = Checked(target())
            self.target.begin_scenario(_SCENARIO)
            self.play, self.story = Play(self.target, deadline), book.sender.opening()
            self.sampler = Sampler(model, landmarks)
            self.take(self.story.steps)

        @rule(
            command=st.runner().flatmap(
                lambda self: thrown(
                    lambda dice: _turn(book, self.sampler, self.story, dice.pick(roles), dice)
                )
            )
        )
        def send(self, command: _Turn) -> None:
            self.story = command.story
            self.take(command.steps)

        def take(self, steps: Sequence[Step]) -> None:
            for step in steps:
                try:
                    self.play.take(step, may_be_denied=False)
                except Unmet as unmet:
                    raise AssertionError(
                        f"{step}\n  expected: {unmet.expected}\n  seen: {unmet.seen}"
                    ) from None
                except Rejected as rejected:
                    raise AssertionError(f"{step}\n  rejected: {rejected}") from None

        def teardown(self) -> None:
            self.target.end_scenario(_SCENARIO)

    return Conformance


def _turn(book: Book, sampler: Sampler, story: Story, role: Role, dice: Dice) -> _Turn:
    inputs, wired = (
        sampler.value(dice, Struct(role.command.input)),
        _stored_rows(book.model, story, role, dice),
    )
    for path, identity in wired.items():
        inputs = with_value(
            inputs, path, [identity] if isinstance(value_at(inputs, path), list) else identity
        )
    caller = sampler.value(dice, Struct(role.actor.attributes)) if role.actor else {}
    # Random values rarely get past a narrow guard, so most are steered to an outcome, the last ones first.
    branch = dice.pick(reversed(role.order.in_order or role.command.outcomes))
    aim = Aim(role.command, branch, branch, wired)
    with suppress(Stuck):
        then = book.solver.steered(story, aim, inputs, caller) if dice.below(4) < 3 else None
        if then is None:
            call = book.sender.call(story, aim, inputs, caller)
            answer = decide(role, call, story.names)
            if not isinstance(answer, NoAnswer) or answer in _SPECIFIED_SILENCES:
                then = book.sender.send(story, aim._replace(answer=answer), call)
        if then is not None and not then.backlog.unsettled and not _breaks_invariants(book.model, then):
            return _Turn(then, book.answered(then).steps[len(story.steps) :])
    return _Turn(story)


def _stored_rows(model: Model, story: Story, role: Role, dice: Dice) -> dict[Path, Value]:
    wired = {}
    for path, entity in role.identifiers.items():
        rows = list(story.addressable(entity))
        is_new = any(
            each.effect and not each.effect.addresses_row and each.effect.entity == entity
            for each in role.command.outcomes
        )
        if rows and dice.below(10) < (3 if is_new else 9):
            wired[path] = dice.pick(rows)[model.entities[entity].identity.name]
    return wired


def _breaks_invariants(model: Model, story: Story) -> bool:
    """The specification contradicts itself there, so a target may do either."""
    return any(
        is_broken(each.predicate, row)
        for name, rows in story.rows.items()
        for each in model.entities[name].invariants
        for row in rows.values()
    )
