"""What every part of the synthesizer looks up about a model, worked out once."""

from __future__ import annotations

from functools import cached_property

from ess.conform.synthesis.stand_ins import reads_clock
from ess.conform.synthesis.story import Move
from ess.conform.synthesis.supplies import Supplies
from ess.model.commands import Command, Effect, Origin, Outcome, Read, RelatedField, RowByIdentity, sources_in
from ess.model.data import Value
from ess.model.members import Actor
from ess.model.precedence import precedence, supplied_identity
from ess.model.refs import Kind, Ref
from ess.model.scopes import caller_attributes, fields_scope
from ess.model.system import Model
from ess.model.types import TypeRef
from ess.semantics import is_closed
from ess.semantics.values import misfit


class Role:
    """One command, as scenarios send it."""

    def __init__(self, stage: Stage, command: Command) -> None:
        model = stage.model
        self.stage, self.command, self.order = stage, command, precedence(model, command)
        holders = model.grantees.get(command.name)
        self.actor = holders[0] if holders else None
        self.is_closed = self.actor is None and is_closed(model, command.name)
        self.attributes = (
            caller_attributes(model, command.name) if self.actor and self.actor.attributes else ()
        )
        self.conditions = [each.condition for each in command.outcomes if each.condition.understood]
        self.related = [guard for condition in self.conditions for guard in condition.related]
        self.predicates = [test for each in self.conditions for test in each.predicates]
        self.reads_clock = any(map(reads_clock, self.predicates))
        self.ref = Ref(Kind.COMMAND, command.name)
        self.outcome_refs = {
            each.name: Ref(Kind.OUTCOME, command.name, each.name) for each in command.outcomes
        }

    @cached_property
    def plain_input(self) -> dict[str, Value]:
        return self.stage.supplies.plain(self.command.input)

    @cached_property
    def plain_caller(self) -> dict[str, Value]:
        return self.stage.supplies.plain(self.actor.attributes, "caller.") if self.actor else {}

    @cached_property
    def vias(self) -> dict[Read, str]:
        """What names another row in a guard or a value, with that row's entity."""
        found = {guard.via: guard.entity for guard in self.related if isinstance(guard, RowByIdentity)}
        for outcome in self.command.outcomes:
            found.update(
                (each.via, each.entity) for each in sources_in(outcome) if isinstance(each, RelatedField)
            )
        return found

    @cached_property
    def identifiers(self) -> dict[tuple[str, ...], str]:
        """The inputs that name a row or give a new one its identity, with that row's entity."""
        found = {via.path: entity for via, entity in self.vias.items() if via.origin is Origin.INPUT}
        for outcome in self.command.outcomes:
            if outcome.effect and outcome.effect.addresses_row:
                found[outcome.effect.instance,] = outcome.effect.entity
            elif outcome.effect and (supplied := supplied_identity(outcome)):
                found[supplied.path] = outcome.effect.entity
        return found

    @cached_property
    def stray_instance(self) -> Effect | None:
        """One whose `instance` is no field that can hold the identity. A later format only warns of it."""
        return next((each.effect for each in self.command.outcomes if self._is_stray(each)), None)

    def _is_stray(self, outcome: Outcome) -> bool:
        model, effect = self.stage.model, outcome.effect
        if effect is None:
            return False
        if effect.addresses_row:
            declared = fields_scope(self.command.input).get(effect.instance)
            return declared is None or not self._holds_identity(declared, effect)
        carrier = model.identity_event(outcome)
        return carrier is not None and not self._holds_identity(carrier[1].type, effect)

    def _holds_identity(self, declared: TypeRef, effect: Effect) -> bool:
        identity = self.stage.model.entities[effect.entity].identity
        return declared == identity.type or not misfit(
            self.stage.model, declared, self.stage.supplies.plain([identity])[identity.name]
        )

    @cached_property
    def writes(self) -> set[str]:
        return {each.effect.entity for each in self.command.outcomes if each.effect}

    @cached_property
    def touches(self) -> list[str]:
        """The entities that it reads or writes."""
        return sorted({*self.writes, *self.vias.values(), *(guard.entity for guard in self.related)})


class Stage:
    def __init__(self, model: Model) -> None:
        self.model, self.supplies = model, Supplies(model)
        self.roles = {name: Role(self, command) for name, command in model.commands.items()}
        self.effects: dict[str, list[Move]] = {}
        """By entity: the outcomes with an effect on it, by command name and then as written."""
        self.emitters: dict[str, list[Move]] = {}
        for command in model.commands.values():
            for outcome in command.outcomes:
                if outcome.effect is not None:
                    self.effects.setdefault(outcome.effect.entity, []).append(Move(command, outcome))
                for event in outcome.emits:
                    self.emitters.setdefault(event, []).append(Move(command, outcome))

    def actors_in(self, domain: str) -> list[Actor]:
        """Those that it declares, and those that hold something of it."""
        return self._actors.get(domain, [])

    @cached_property
    def _actors(self) -> dict[str, list[Actor]]:
        found: dict[str, list[Actor]] = {}
        for actor in self.model.actors.values():
            granted = (self.model.commands.get(name) or self.model.views[name] for name in actor.may)
            for domain in {actor.domain, *(each.domain for each in granted)}:
                found.setdefault(domain, []).append(actor)
        return found

    @cached_property
    def links(self) -> dict[str, dict[str, str]]:
        """By entity: the stored fields that name an owner or a row that is read, with that row's entity."""
        links: dict[str, dict[str, str]] = {}
        for role in self.roles.values():
            for via, entity in role.vias.items():
                if via.origin is Origin.SUBJECT and role.order.subject:
                    links.setdefault(role.order.subject.entity, {})[via.path[0]] = entity
        for owner in self.model.entities.values():
            for relation in owner.relations:
                if relation.kind == "owns":
                    links.setdefault(relation.target, {})[relation.via] = owner.name
        return links
