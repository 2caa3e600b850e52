"""What an outcome does, lowered: a list of writes, a list of events, and what the caller is told."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from attrs import define, evolve, field

from ess.model.commands import (
    Act,
    Command,
    Effect,
    Origin,
    Outcome,
    Read,
    RowsEffect,
    Source,
    Unwritten,
)
from ess.model.members import STATE, Entity
from ess.model.predicates import Op
from ess.model.refs import Kind, Ref
from ess.model.types import Field, Primitive
from ess.semantics.expressions import (
    LEFT_OPEN,
    TRUE,
    Choice,
    Constant,
    Expr,
    Noting,
    Variable,
    all_of,
    among,
    apply,
    defined,
    first_present,
    holds,
    part,
)
from ess.semantics.predicates import field_of, lower
from ess.semantics.sources import NEW_IDENTITY, Sources, lookup

_INPUT, _ROW, _NEW = Variable(Origin.INPUT), Variable(Origin.ROW), Variable(NEW_IDENTITY)
KEPT_REPLY = Field("request", Primitive.JSON), Field("response", Primitive.JSON)


@define
class Write:
    """To the row that `identity` names or, without one, to every row that `where` is true of.

    With `each`, it is made once for each item of that list that `where` is true of, as `element`.
    `where` and `sets` read the row as `row`. Everything reads the rows as they were before the call.
    """

    entity: Entity = field(eq=lambda entity: entity.name, repr=lambda entity: entity.name)
    identity: Expr | None = None
    where: Expr = TRUE
    each: Expr | None = None
    sets: Mapping[str, Expr] | None = None
    """`state` is among them for a move. `None` deletes the row."""
    if_missing: Mapping[str, Expr] | None = None
    """The fields of the row to create if there is none, before `sets`. `None` creates nothing."""
    is_counted: bool = False
    """Its rows are those of `{count: changed}` and of `each: changed`."""

    @property
    def expressions(self) -> list[Expr]:
        stated = (self.identity, self.where, self.each, *(self.sets or {}).values())
        return [each for each in (*stated, *(self.if_missing or {}).values()) if each is not None]


@define
class Emit:
    event: str
    payload: Mapping[str, Expr]
    each: Expr | None = None
    """With this, once for each changed `row` that it is true of."""


@define
class Consequence:
    """What an outcome does."""

    writes: tuple[Write, ...] = ()
    emits: tuple[Emit, ...] = ()
    error_fields: Mapping[str, Expr] = field(factory=dict)
    response: Mapping[str, Expr] = field(factory=dict)
    creates: tuple[str, Expr] | None = None
    """The entity that gets a row, and its identity. Where that is absent or open, the system chooses one."""
    subject: Expr | None = None
    """The identity of the stored row that the outcome addresses."""

    @property
    def expressions(self) -> list[Expr]:
        return [
            *(each for write in self.writes for each in write.expressions),
            *(each for emit in self.emits for each in (*emit.payload.values(), emit.each or TRUE)),
            *self.error_fields.values(),
            *self.response.values(),
            *(self.creates[1:] if self.creates else ()),
        ]


def replies_to(command: Command, outcome: str) -> Entity:
    """Where the responses of an outcome that is replayed are kept, as if they were an entity's rows."""
    request, response = KEPT_REPLY
    return Entity(f"{command.name}/{outcome}", command.domain, request, (response,), "")


def consequence(outcome: Outcome, sources: Sources) -> Consequence:
    return _Lowering(sources).lowered(outcome)


class _Lowering:
    def __init__(self, sources: Sources) -> None:
        self._sources, self.model, self.command = sources, sources.model, sources.command

    def lowered(self, outcome: Outcome) -> Consequence:
        sources, effect = self._sources, outcome.effect
        if sources.subject and not addressed(outcome):
            # It may answer for a row that is missing, of which nothing is known.
            sources = sources.about(sources.subject[0], first_present(sources.subject[1], LEFT_OPEN))
        subject = self._sources.input(effect.instance) if effect and effect.addresses_row else None
        writes = [*self._own_write(outcome, sources)]
        writes += (self._rows_write(rows, outcome, sources) for rows in outcome.rows_effects)
        if outcome.error is not None:
            fields = sources.record(
                self.model.errors[outcome.error].fields, outcome.payload.get(outcome.error, {})
            )
            return Consequence(tuple(writes), error_fields=fields, subject=subject)
        return Consequence(
            (*writes, *self._reply_writes(outcome, subject or _NEW)),
            tuple(self._emit(outcome, event, sources) for event in outcome.emits),
            response=self._response(outcome),
            creates=(effect.entity, self._new_identity(outcome, effect)) if effect and not subject else None,
            subject=subject,
        )

    def _own_write(self, outcome: Outcome, sources: Sources) -> Iterator[Write]:
        if (effect := outcome.effect) is None or effect.act is Act.PRESERVES:
            return
        entity = self.model.entities[effect.entity]
        sets = _sets(entity, effect.act, effect.transition, sources, outcome.sets)
        if effect.addresses_row:
            yield Write(entity, self._sources.input(effect.instance), sets=sets)
        else:
            yield Write(entity, _NEW, sets=sets, if_missing=_new_row(entity, effect.into))

    def _rows_write(self, rows: RowsEffect, outcome: Outcome, sources: Sources) -> Write:
        entity, each = self.model.entities[rows.entity], rows.each
        sources = evolve(sources, row=entity, binder=each.binder if each else "")
        identity = Variable(Origin.ELEMENT, (each.instance,)) if each else None
        tests = []
        if rows.where is not None:
            tests.append(
                lower(rows.where, sources.place) if each else sources.on_row(rows.where, entity, _ROW)
            )
        if rows.transition:
            tests.append(can_move(entity, rows.transition, _ROW))
        if (own := addressed(outcome)) and own.entity == entity.name:
            tests.append(
                apply(
                    Op.NE, identity or part(_ROW, (entity.identity.name,)), self._sources.input(own.instance)
                )
            )
        return Write(
            entity,
            identity,
            all_of(tests),
            sources.read(each.over) if each else None,
            _sets(entity, rows.act, rows.transition, sources, rows.sets),
            _new_row(entity, None) if each and rows.act is Act.UPDATES else None,
            is_counted=rows is outcome.instances,
        )

    def _reply_writes(self, outcome: Outcome, subject: Expr) -> Iterator[Write]:
        for replay in self.command.outcomes:
            if replay.replays == outcome.name:
                request = subject if replay.condition.external is None else _INPUT
                kept = {"response": Variable(Origin.RESPONSE)}
                yield Write(replies_to(self.command, outcome.name), request, sets=kept, if_missing={})

    def _identity_source(self, outcome: Outcome, effect: Effect) -> Source:
        if effect.identity_in is not Origin.EVENT:
            return Read(effect.identity_in, (effect.instance,))
        event, _ = self.model.identity_event(outcome) or ("", None)
        return outcome.payload.get(event, {}).get(effect.instance, Unwritten.GENERATED)

    def _returned_identity(self, outcome: Outcome) -> str | None:
        """The field of the response that carries the new identity."""
        if outcome.effect is None or outcome.effect.addresses_row:
            return None
        source = self._identity_source(outcome, outcome.effect)
        return source.path[0] if isinstance(source, Read) and source.origin is Origin.RESPONSE else None

    def _new_identity(self, outcome: Outcome, effect: Effect) -> Expr:
        if self._returned_identity(outcome):
            return LEFT_OPEN
        type_ref = self.model.entities[effect.entity].identity.type
        return self._sources.value(self._identity_source(outcome, effect), type_ref, ())

    def _response(self, outcome: Outcome) -> dict[str, Expr]:
        names = [each.name for each in self.command.response]
        if outcome.replays:
            first = next(filter(None, map(addressed, self.command.outcomes)), None)
            is_by_row = outcome.condition.external is None
            request = self._sources.input(first.instance) if first and is_by_row else _INPUT
            reply = first_present(lookup(replies_to(self.command, outcome.replays), request), LEFT_OPEN)
            return {name: part(reply, ("response", name)) for name in names}
        return {name: _NEW if name == self._returned_identity(outcome) else LEFT_OPEN for name in names}

    def _emit(self, outcome: Outcome, name: str, sources: Sources) -> Emit:
        fields, each = self.model.events[name].fields, None
        if name in outcome.emits_each and outcome.instances:
            sources = evolve(sources, row=self.model.entities[outcome.instances.entity])
            states = outcome.emits_each[name]
            each = among(part(_ROW, (STATE,)), states) if states else TRUE
        payload = sources.record(fields, outcome.payload.get(name, {}))
        if (carrier := self._identity_field(outcome, name)) is not None:
            given = payload[carrier]
            payload[carrier] = _NEW if given is LEFT_OPEN else Choice(holds(defined(given)), given, _NEW)
        return Emit(name, payload, each)

    def _identity_field(self, outcome: Outcome, event: str) -> str | None:
        """The event that a suite reads the new identity from has one, as has any other with its field."""
        effect = outcome.effect
        if effect is None or effect.addresses_row or effect.identity_in is not Origin.EVENT:
            return None
        identity = self.model.entities[effect.entity].identity
        is_carrier = event == (self.model.identity_event(outcome) or ("",))[0] or any(
            each.name == effect.instance and each.type == identity.type
            for each in self.model.events[event].fields
        )
        return effect.instance if is_carrier else None


def addressed(outcome: Outcome) -> Effect | None:
    return outcome.effect if outcome.effect and outcome.effect.addresses_row else None


def can_move(entity: Entity, transition: str, row: Expr) -> Expr:
    starts = among(field_of(entity, row, (STATE,)), entity.transitions[transition].sources)
    return Noting(Ref(Kind.TRANSITION, entity.name, transition), starts)


def _sets(
    entity: Entity, act: Act, transition: str | None, sources: Sources, stated: Mapping[str, Source]
) -> dict[str, Expr] | None:
    if act is Act.DELETES:
        return None
    sets = sources.filled(entity.fields if act is Act.CREATES else (entity.identity, *entity.fields), stated)
    return {**sets, STATE: Constant(entity.transitions[transition].target)} if transition else sets


def _new_row(entity: Entity, into: str | None) -> dict[str, Expr]:
    state = Constant(into) if into else Noting(Ref(Kind.INITIAL, entity.name), Constant(entity.initial))
    return {**dict.fromkeys((each.name for each in entity.fields), LEFT_OPEN), STATE: state}
