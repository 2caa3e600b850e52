"""One invocation of a command, and the facts that its guards read. They mirror `scopes`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TypeAlias

from attrs import field, frozen

from ess.model.commands import Command, Origin, Read
from ess.model.data import OPEN, Value, fingerprint, is_determined
from ess.model.evaluation import Facts, value_at

Row: TypeAlias = Mapping[str, Value]
"""A stored instance: a value, `None` or `OPEN` for each of its entity's readable fields."""

Rows: TypeAlias = Mapping[str, Mapping[str, Row]]
"""By entity, then by `row_key`."""


def row_key(identity: Value) -> str:
    return identity if isinstance(identity, str) else fingerprint(identity)


@frozen
class Call:
    input: Mapping[str, Value]
    rows: Rows = field(factory=dict)
    """As they are before the call."""
    caller: Mapping[str, Value] = field(factory=dict)
    now: Value = OPEN
    forced: str | None = None
    """The external outcome whose outside cause holds."""

    def row(self, entity: str, identity: Value) -> Row | None:
        if identity is None or not is_determined(identity):
            return None
        return self.rows.get(entity, {}).get(row_key(identity))

    def read(self, source: Read, subject: Row | None) -> Value:
        if source.origin is Origin.INPUT:
            return value_at(self.input, source.path)
        if source.origin is Origin.CALLER:
            return value_at(self.caller, source.path)
        if source.origin is Origin.SUBJECT and subject is not None:
            return value_at(subject, source.path)
        return OPEN

    def input_facts(self, command: Command) -> Facts:
        return {**self._roots(), **{each.name: self.input.get(each.name) for each in command.input}}

    def row_facts(self, row: Row, subject: Row | None = None) -> Facts:
        return {**self._roots(), "subject": subject, **row}

    def _roots(self) -> Facts:
        return {"now": self.now, "input": self.input, "caller": self.caller}


@frozen
class Occasion(Call):
    """A call that also knows the event that caused it and the response that it gives."""

    event: Mapping[str, Value] = field(factory=dict)
    response: Mapping[str, Value] = field(factory=dict)

    def read(self, source: Read, subject: Row | None) -> Value:
        if source.origin is Origin.EVENT:
            return value_at(self.event, source.path)
        if source.origin is Origin.RESPONSE:
            return value_at(self.response, source.path)
        return super().read(source, subject)
