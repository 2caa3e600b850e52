"""Random commands, sent to a target and to the interpreted specification side by side."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress

from hypothesis import note
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule

from ess.conform.checked import Checked
from ess.conform.matching import Unmet
from ess.conform.playing import Play
from ess.conform.runner import DEADLINE
from ess.conform.steps import Step
from ess.conform.synthesis.book import Book
from ess.conform.target import Rejected, Target
from ess.errors import EssError
from ess.model.system import Model
from ess.testing.dice import LowestDice, NoChoice, SeededDice
from ess.testing.landmarks import Landmarks
from ess.testing.sampling import Sampler
from ess.testing.turns import aims_of, next_turn

_SCENARIO = "random-commands"
_SEEDS = 2**16


def state_machine(
    model: Model, target: Callable[[], Target], *, deadline: float = DEADLINE
) -> type[RuleBasedStateMachine]:
    """A Hypothesis state machine that fails, with a short sequence, where the target and the model disagree.

    `target` makes the target of each run. After each command, its answer and the views are compared.
    """
    book, landmarks = Book(model), Landmarks(model)
    if not (aims := aims_of(book)):
        raise EssError(f"`{model.system}` has no command that can be sent")

    class Conformance(RuleBasedStateMachine):
        def __init__(self) -> None:
            super().__init__()
            self.target = Checked(target())
            self.target.begin_scenario(_SCENARIO)
            self.play, self.story = Play(self.target, deadline), book.sender.opening()
            self.sampler = Sampler(model, landmarks)
            self.take(self.story.steps)

        # A step is two draws that mean the same in any state, so Hypothesis can drop steps quickly.
        @rule(towards=st.sampled_from(list(aims)), seed=st.integers(0, _SEEDS))
        def send(self, towards: str, seed: int) -> None:
            dice = SeededDice(seed) if seed else LowestDice()
            with suppress(NoChoice):
                turn = next_turn(book, self.sampler, self.story, *aims[towards], dice)
                note(f"  # {turn}")
                self.story = turn.story
                self.take(turn.steps)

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
