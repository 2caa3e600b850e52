"""The state of an interpreted system, and what one invocation does to it. Grants and bindings are apart."""

from __future__ import annotations

from collections import Counter, defaultdict

from attrs import evolve

from ess.conform.interpreter.choices import Choices, open_paths
from ess.conform.target import CommandResult, Event, Fields
from ess.logic import Path
from ess.model.calls import Call, Occasion, Row, row_key
from ess.model.commands import (
    Act,
    Command,
    Effect,
    Origin,
    Outcome,
    Read,
    Source,
)
from ess.model.data import OPEN, Value, is_determined
from ess.model.effects import converted, crossed, identity_source, payload, resolve, row_after
from ess.model.members import Entity, Message
from ess.model.precedence import NoAnswer, Precedence
from ess.model.scopes import caller_attributes
from ess.model.system import Model
from ess.model.types import Field, Struct

_HELD_IDENTITY = "a row has the identity already, and no outcome says what then"


class World:
    """Open values are filled in from `choices`; with `keep_open`, only new identities are."""

    def __init__(self, model: Model, choices: Choices, *, keep_open: bool) -> None:
        self.model, self._choices, self._keep_open = model, choices, keep_open
        self.rows: dict[str, dict[str, Row]] = defaultdict(dict)
        self.forced: dict[str, tuple[str, int]] = {}
        """By command: the external outcome, and for how many more invocations."""
        self._identities: dict[str, dict[str, Value]] = defaultdict(dict)
        self._chosen: dict[tuple[str, str], set[Path]] = {}
        """By row: the places whose value the specification never gave."""
        self._uses: Counter[str] = Counter()

    def invoke(self, order: Precedence, given: Fields, caller: Fields, now: str) -> CommandResult:
        command = order.command
        attributes = caller_attributes(self.model, command.name)
        credential = {each.name: caller.get(each.name, OPEN) for each in attributes}
        call = Occasion(
            given, self.rows, self.filled(attributes, credential, "caller"), now, self._spend(command.name)
        )
        outcome = order.decide(call)
        if isinstance(outcome, NoAnswer):
            return CommandResult(None, note=outcome.value)
        subject = order.subject_row(outcome, call)
        if outcome.error is not None:
            error = self.model.errors[outcome.error]
            fields = self.completed(error, self._payload(outcome, error, call, subject))
            return CommandResult(outcome.name, error=error.name, error_fields=fields)
        return self._succeed(command, outcome, call, subject)

    def completed(self, message: Message, known: Fields) -> Fields:
        """Every field of a message. Each use of it gets values of its own, as generated ones would be."""
        self._uses[message.name] += 1
        values = {each.name: known.get(each.name, OPEN) for each in message.fields}
        return self.filled(message.fields, values, f"{message.name}-{self._uses[message.name]}")

    def _spend(self, command: str) -> str | None:
        if command not in self.forced:
            return None
        outcome, times = self.forced.pop(command)
        if times > 1:
            self.forced[command] = outcome, times - 1
        return outcome

    def _succeed(
        self, command: Command, outcome: Outcome, call: Occasion, subject: Row | None
    ) -> CommandResult:
        effect, identity, returned = outcome.effect, None, {}
        if effect is not None and effect.act is Act.CREATES:
            source = identity_source(self.model, outcome)
            identity = self._new_identity(self.model.entities[effect.entity], source, call)
            if row_key(identity) in self.rows[effect.entity]:
                return CommandResult(None, note=_HELD_IDENTITY)
            if isinstance(source, Read) and source.origin is Origin.RESPONSE:
                returned = {source.path[0]: identity}
        response = self.completed(Message(command.name, command.domain, command.response), returned)
        call = evolve(call, response=response)
        events = tuple(self._event(outcome, name, call, subject, identity) for name in outcome.emits)
        if effect is not None:
            self._write(outcome, effect, call, subject, identity)
        return CommandResult(outcome.name, events, response=response or None)

    def _event(self, outcome: Outcome, name: str, call: Call, subject: Row | None, new: Value) -> Event:
        event, effect = self.model.events[name], outcome.effect
        values = self._payload(outcome, event, call, subject)
        if effect is not None and new is not None and self._names_new_row(outcome, event, values):
            values = {**values, effect.instance: new}
        return Event(name, self.completed(event, values))

    def _payload(self, outcome: Outcome, message: Message, call: Call, subject: Row | None) -> Fields:
        sources = outcome.payload.get(message.name, {})
        return converted(self.model, message.fields, sources, payload(outcome, message, call, subject))

    def _names_new_row(self, outcome: Outcome, event: Message, values: Fields) -> bool:
        """The event that a suite reads the identity from does, and so does any other with such a field."""
        effect, carrier = outcome.effect, self.model.identity_event(outcome)
        if effect is None or is_determined(values.get(effect.instance)):
            return False
        identity = self.model.entities[effect.entity].identity
        return (carrier is not None and carrier[0] == event.name) or any(
            each.name == effect.instance and each.type == identity.type for each in event.fields
        )

    def _new_identity(self, entity: Entity, source: Source, call: Call) -> Value:
        identity = crossed(self.model, entity.identity.type, source, resolve(source, call, None, ()))
        if identity is None or not is_determined(identity):
            identity = self._choices.identity(entity, self._identities[entity.name])
        self._identities[entity.name][row_key(identity)] = identity
        return identity

    def _write(self, outcome: Outcome, effect: Effect, call: Call, subject: Row | None, new: Value) -> None:
        entity = self.model.entities[effect.entity]
        key = row_key(call.input[effect.instance] if effect.addresses_row else new)
        row = row_after(self.model, outcome, effect, call, subject, new)
        chosen = self._chosen.pop((entity.name, key), set())
        if row is None:
            del self.rows[entity.name][key]
            return
        row = converted(self.model, entity.fields, outcome.sets, row)
        if not self._keep_open:
            # An earlier choice may be made again, when the new state's invariants ask for another.
            chosen = {path for path in chosen if path[0] not in outcome.sets} | set(open_paths(row))
            self._chosen[entity.name, key] = chosen
            row = self.filled(entity.readable, row, f"{entity.name}-{len(self._identities[entity.name])}")
            if entity.invariants:
                row = self._choices.mended(Struct(entity.readable, entity.invariants), row, chosen)
        self.rows[entity.name][key] = row

    def filled(self, fields: tuple[Field, ...], values: Fields, label: str) -> Fields:
        return values if self._keep_open else dict(self._choices.filled(Struct(fields), dict(values), label))
