"""Random commands, sent to a target and to the interpreted specification side by side."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress

from attrs import asdict
from hypothesis import note, reject
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule

from ess.conform.checked import Checked
from ess.conform.matching import Unmet
from ess.conform.playing import Play
from ess.conform.runner import DEADLINE
from ess.conform.steps import ExecuteCommand, Step
from ess.conform.target import BadAnswer, Rejected, Target, Unsendable
from ess.errors import EssError
from ess.model.system import Model
from ess.testing.dice import LowestDice, NoChoice, SeededDice
from ess.testing.sampling import Landmarks, Sampler
from ess.testing.turns import Turns

_SCENARIO = "random-commands"
_SEEDS = 2**16


def state_machine(
    model: Model, target: Callable[[], Target], *, deadline: float = DEADLINE
) -> type[RuleBasedStateMachine]:
    """A Hypothesis state machine that fails, with a short sequence, where the target and the model disagree.

    `target` makes the target of each run. After each command, its answer and the views are compared.
    """
    turns, landmarks = Turns(model), Landmarks(model)
    said: set[str] = set()
    if not turns.aims:
        raise EssError(f"`{model.system}` has no command that can be sent")

    class Conformance(RuleBasedStateMachine):
        def __init__(self) -> None:
            super().__init__()
            self.target = Checked(target())
            self.target.begin_scenario(_SCENARIO)
            self.play, self.history = Play(self.target, deadline), turns.opening()
            self.sampler = Sampler(model, landmarks)
            self.take(self.history.steps)

        # A step is two draws that mean the same in any state, so Hypothesis can drop steps quickly.
        @rule(towards=st.sampled_from(list(turns.aims)), seed=st.integers(0, _SEEDS))
        def send(self, towards: str, seed: int) -> None:
            dice = SeededDice(seed) if seed else LowestDice()
            with suppress(NoChoice):
                turn = turns.next(self.history, towards, self.sampler, dice)
                note(f"  # {turn}")
                if self.take(turn.steps):
                    self.history = turn.history

        def take(self, steps: Sequence[Step]) -> bool:
            """Says whether the command was sent: a path or a header cannot carry every random text."""
            for index, step in enumerate(steps):
                try:
                    self.play.take(step, may_be_denied=False)
                except Unsendable:
                    if index and isinstance(step, ExecuteCommand):
                        # An outcome has been forced for it, and would fall to a later command.
                        reject()
                    return index > 0
                except Unmet as unmet:
                    raise _disagreement(self.target, step, expected=unmet.expected, seen=unmet.seen) from None
                except Rejected as rejected:
                    raise _disagreement(self.target, step, rejected=str(rejected)) from None
                except BadAnswer as bad:
                    raise _disagreement(self.target, step, seen=str(bad)) from None
            return True

        def teardown(self) -> None:
            self.target.end_scenario(_SCENARIO)
            for what in sorted(self.play.unchecked - said):
                said.add(what)
                warnings.warn(f"not checked, as the target does not show it: {what}", stacklevel=1)

    return Conformance


def _disagreement(target: Target, step: Step, **rows: str) -> AssertionError:
    if exchange := target.last_exchange():
        rows |= asdict(exchange)
    lines = [str(step), *(f"  {label}: {text}" for label, text in rows.items())]
    return AssertionError(target.redacted("\n".join(lines)))
