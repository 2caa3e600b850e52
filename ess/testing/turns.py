"""The next of a run of random commands, with what the specification says must follow it."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

from attrs import evolve, frozen

from ess.conform.steps import ExecuteCommand, Step
from ess.conform.synthesis.drafts import Drafter
from ess.conform.synthesis.history import History, Untestable
from ess.conform.synthesis.sending import Sendable
from ess.conform.synthesis.steering import AimedCall
from ess.model.commands import Outcome
from ess.model.data import Value, with_value
from ess.model.members import Entity
from ess.model.system import Model
from ess.model.types import Struct
from ess.semantics import Call, Program, value_at
from ess.testing.dice import Dice
from ess.testing.sampling import Sampler


@frozen
class Turn:
    """One command, and all that must follow it. It has no steps when the specification leaves that open."""

    history: History
    steps: Sequence[Step] = ()

    def __str__(self) -> str:
        return next((str(step) for step in self.steps if isinstance(step, ExecuteCommand)), "nothing is sent")


class Turns:
    def __init__(self, model: Model) -> None:
        self.model, self._drafter = model, Drafter(Program(model))
        self._sender = self._drafter.sender
        self.opening = self._sender.opening
        self.aims: dict[str, tuple[Sendable, Outcome]] = {
            f"{command.command.name}/{branch.name}": (command, branch)
            for command in map(self._sender.command, model.commands)
            if command.senders
            for branch in reversed(command.rules.branches or command.command.outcomes)
        }
        """What a command can be sent for, by `Command/outcome`. Its last outcome, the plainest, leads."""

    def next(self, history: History, towards: str, sampler: Sampler, dice: Dice) -> Turn:
        command, branch = self.aims[towards]
        call, aim = self._call(history, command, branch, sampler, dice), command.rule(branch, branch)
        with suppress(Untestable):
            # Random values rarely get past a narrow guard, so most are steered to the outcome.
            # The lowest throw sends nothing where that fails, so that the step shrinks away.
            throw = dice.below(12)
            then = (
                self._drafter.steering.solved(history, [AimedCall(call, aim)]) if aim and throw < 9 else None
            )
            then = then or (self._sender.send(history, call) if throw else None)
            if then is not None and self._is_sure(then):
                return Turn(then, self._drafter.answered(then, reads_back=True).steps[len(history.steps) :])
        return Turn(history)

    def _is_sure(self, history: History) -> bool:
        is_sound = not history.backlog.unsettled and not self._drafter.steering.breaks_an_invariant(history)
        return history.is_specified and is_sound

    def _call(
        self, history: History, command: Sendable, branch: Outcome, sampler: Sampler, dice: Dice
    ) -> Call:
        given = sampler.value(dice, Struct(command.command.input))
        for path, key in command.keys.items():
            entity, start = self.model.entities[key.entity], value_at(given, path)
            if key.member:
                value = [
                    {**each, key.member: self._identity(history, command, entity, each[key.member], dice)}
                    for each in start or ()
                ]
            elif isinstance(start, list):
                value = [self._identity(history, command, entity, each, dice) for each in start]
            else:
                value = self._identity(history, command, entity, start, dice)
            given = given if value is start else with_value(given, path, value)
        call = self._sender.call(command.command.name, given, branch)
        attributes = self.model.actors[call.actor].attributes if call.actor else ()
        return evolve(call, caller=sampler.value(dice, Struct(attributes)))

    def _identity(
        self, history: History, command: Sendable, entity: Entity, start: Value, dice: Dice
    ) -> Value:
        """Mostly a stored row's. A small random number may be one that the system has assigned, or will."""
        stored, creations = (
            list(history.addressable(entity.name, entity.identity.name)),
            self._drafter.planner.creations(entity.name),
        )
        if stored and dice.below(10) < (3 if any(each.command is command for each in creations) else 9):
            return dice.pick(stored)
        is_assigned = start is not None and any(not each.outcome.supplied_identity for each in creations)
        return (self._sender.stand_ins.never_assigned(entity) if is_assigned else None) or start
