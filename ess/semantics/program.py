"""A model, lowered: each command, view and binding when it is first asked for."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from functools import cache, cached_property

from attrs import frozen

from ess.model.commands import Origin, Outcome
from ess.model.predicates import Op
from ess.model.system import Model
from ess.model.types import Field, OptionalOf, Struct
from ess.model.wiring import Binding, Selection, Step
from ess.semantics.expressions import (
    ABSENT,
    TRUE,
    Expr,
    First,
    Let,
    Operation,
    Record,
    Variable,
    all_of,
    apply,
    first_present,
    holds,
    negate,
    part,
)
from ess.semantics.predicates import anywhere, binding, lower
from ess.semantics.rules import CommandRules
from ess.semantics.sources import Sources
from ess.semantics.views import Projection, projection


@frozen
class Reaction:
    """A binding, as a rule on an event. It reads `event`, `context`, `host_context` and `host_read`."""

    binding: Binding
    command: str
    guard: Expr
    input: Expr
    fields: tuple[Field, ...]
    """The inputs that it sends: those that it maps, and the required ones, which are then left open."""


class Program:
    def __init__(self, model: Model) -> None:
        self.model = model
        self.command = cache(self._command)
        self.view = cache(self._view)
        self.reaction = cache(self._reaction)

    def _command(self, name: str) -> CommandRules:
        return CommandRules(self.model, self.model.commands[name])

    def _view(self, name: str) -> Projection:
        return projection(self.model, self.model.views[name])

    def reactions(self, event: str) -> list[Reaction]:
        return [self.reaction(each.name) for each in self.model.reactions.get(event, ()) if each.command]

    @cached_property
    def writers(self) -> Mapping[str, list[str]]:
        """By entity: the commands that write its rows."""
        return self._commands_by(
            lambda outcome: [each.entity for each in (outcome.effect, *outcome.rows_effects) if each]
        )

    @cached_property
    def emitters(self) -> Mapping[str, list[str]]:
        """By event: the commands that emit it."""
        return self._commands_by(lambda outcome: outcome.emits)

    @cached_property
    def invoked(self) -> set[str]:
        """The commands that the system sends by itself."""
        steps = (step for component in self.model.components.values() for step in component.steps)
        return {each.command for each in self.model.bindings.values() if each.command} | {
            each.command for each in steps
        }

    def _commands_by(self, keys: Callable[[Outcome], Iterable[str]]) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for command in self.model.commands.values():
            for key in {key for outcome in command.outcomes for key in keys(outcome)}:
                found.setdefault(key, []).append(command.name)
        return found

    @cached_property
    def level_steps(self) -> list[tuple[str, Step]]:
        """With its component, each step that runs a command for the rows of a view."""
        components = self.model.components.values()
        return [(component.name, step) for component in components for step in component.steps if step.view]

    def _reaction(self, name: str) -> Reaction:
        stated = self.model.bindings[name]
        command = self.model.commands[stated.command or ""]
        event = self.model.events[stated.event].fields if stated.event else ()
        sources = Sources(self.model, command, types={Origin.EVENT: Struct(event)})
        fields = tuple(
            each
            for each in command.input
            if each.name in stated.mapping or not isinstance(each.type, OptionalOf)
        )
        sent: Expr = Record(tuple(sources.record(fields, stated.mapping).items()))
        if stated.selections:
            sent = Let(Origin.SELECTION, _selected(stated.selections, sources), sent)
        return Reaction(
            stated, command.name, TRUE if stated.where is None else lower(stated.where), sent, fields
        )


def _selected(selections: tuple[Selection, ...], sources: Sources) -> Expr:
    found: dict[str, Expr] = {}
    for selection in selections:
        found[selection.name] = _entry(selection, found, sources)
    return Record(tuple((name, part(entry, ("item",))) for name, entry in found.items()))


def _entry(selection: Selection, earlier: Mapping[str, Expr], sources: Sources) -> Expr:
    """The `{index, item}` at which a selection stops."""
    if selection.over is None:
        found: Expr = ABSENT
        for name in reversed(selection.first_present):
            found = first_present(earlier[name], found)
        return found
    entry = Variable(f"an item of {selection.name}")
    place = binding("item", lambda path: part(entry, ("item", *path)), anywhere)
    taken = (
        apply(Op.EQ, part(entry, ("index",)), part(earlier[name], ("index",))) for name in selection.excluding
    )
    test = holds(lower(selection.where, place)) if selection.where else TRUE
    is_free = [negate(holds(each)) for each in taken]
    return First(apply(Operation.INDEXED, sources.read(selection.over)), entry.name, all_of([test, *is_free]))
