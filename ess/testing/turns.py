"""The next of a run of random commands, with what the specification says must follow it."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

from ess.conform.steps import ExecuteCommand, Step
from ess.conform.synthesis.book import Book
from ess.conform.synthesis.happening import decide, is_broken
from ess.conform.synthesis.stage import Role
from ess.conform.synthesis.story import Aim, Story, Stuck
from ess.logic import Path
from ess.model.commands import Outcome
from ess.model.data import Value, with_value
from ess.model.precedence import NoAnswer, supplied_identity
from ess.model.system import Model
from ess.model.types import Struct
from ess.semantics import value_at
from ess.testing.dice import Dice
from ess.testing.sampling import Sampler

_SPECIFIED_SILENCES = (NoAnswer.WRONG_STATE, NoAnswer.UNKNOWN_INSTANCE)


class Turn:
    """One command, and all that must follow it. It has no steps when the specification leaves that open."""

    def __init__(self, story: Story, steps: Sequence[Step] = ()) -> None:
        self.story, self.steps = story, steps

    def __str__(self) -> str:
        return next((str(step) for step in self.steps if isinstance(step, ExecuteCommand)), "nothing is sent")


def aims_of(book: Book) -> dict[str, tuple[Role, Outcome]]:
    """What a command can be sent for, by `Command/outcome`. A command's last outcome, its plainest, leads."""
    return {
        f"{name}/{branch.name}": (role, branch)
        for name, role in book.stage.roles.items()
        if not role.is_closed
        for branch in reversed(role.order.in_order or role.command.outcomes)
    }


def next_turn(book: Book, sampler: Sampler, story: Story, role: Role, branch: Outcome, dice: Dice) -> Turn:
    inputs, wired = (
        sampler.value(dice, Struct(role.command.input)),
        _stored_rows(book.model, story, role, dice),
    )
    for path, identity in (_absent_rows(book, role, inputs) | wired).items():
        inputs = with_value(
            inputs, path, [identity] if isinstance(value_at(inputs, path), list) else identity
        )
    caller = sampler.value(dice, Struct(role.actor.attributes)) if role.actor else {}
    aim = Aim(role.command, branch, branch, wired)
    with suppress(Stuck):
        # Random values rarely get past a narrow guard, so most are steered to the outcome.
        # The lowest throw sends nothing where that fails, so that the step shrinks away.
        throw = dice.below(12)
        then = book.solver.steered(story, aim, inputs, caller) if throw < 9 else None
        if then is None and throw:
            call = book.sender.call(story, aim, inputs, caller)
            answer = decide(role, call, story.names)
            if not isinstance(answer, NoAnswer) or answer in _SPECIFIED_SILENCES:
                then = book.sender.send(story, aim._replace(answer=answer), call)
        if then is not None and not then.backlog.unsettled and not _breaks_invariants(book.model, then):
            return Turn(then, book.answered(then).steps[len(story.steps) :])
    return Turn(story)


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


def _absent_rows(book: Book, role: Role, inputs: Value) -> dict[Path, Value]:
    """A small random number may be an identity that the system has assigned, or will."""
    absent = {}
    for path, entity in role.identifiers.items():
        is_assigned = any(
            each.effect and each.effect.entity == entity and not each.effect.addresses_row
            for command in book.model.commands.values()
            for each in command.outcomes
            if supplied_identity(each) is None
        )
        if is_assigned and value_at(inputs, path) not in (None, []):
            absent[path] = book.stage.supplies.never_assigned(book.model.entities[entity])
    return {path: identity for path, identity in absent.items() if identity is not None}


def _breaks_invariants(model: Model, story: Story) -> bool:
    """The specification contradicts itself there, so a target may do either."""
    return any(
        is_broken(each.predicate, row)
        for name, rows in story.rows.items()
        for each in model.entities[name].invariants
        for row in rows.values()
    )
