"""The edges that a declaration states by naming another."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ess.closure.edges import Edge, Verb
from ess.model.commands import (
    Command,
    FirstMissing,
    Origin,
    Outcome,
    QueriedField,
    Read,
    RelatedField,
    sources_in,
)
from ess.model.members import Actor, Entity, ReferencedField, View
from ess.model.predicates import entities_read
from ess.model.refs import Kind, Ref
from ess.model.system import Model
from ess.model.types import (
    Enumeration,
    Field,
    Newtype,
    TaggedUnion,
    TypeDeclaration,
    TypeRef,
    names_in,
    parts_of,
)
from ess.model.wiring import Binding, Component

MEMBER_KINDS = (Kind.TYPE, Kind.ENTITY, Kind.COMMAND, Kind.EVENT, Kind.ERROR, Kind.VIEW, Kind.ACTOR)


def declared_edges(model: Model) -> Iterator[Edge]:
    for kind in MEMBER_KINDS:
        for name, member in model.family(kind).items():
            if member.domain is not None:
                yield Edge(Ref(kind, name), Verb.DECLARED_IN, Ref(Kind.DOMAIN, member.domain))
    for declaration in model.types.values():
        yield from _type(declaration)
    for entity in model.entities.values():
        yield from _entity(entity)
    for command in model.commands.values():
        yield from _command(command)
    for kind in (Kind.EVENT, Kind.ERROR):
        for name, message in model.family(kind).items():
            yield from _fields(Ref(kind, name), message.fields)
    for view in model.views.values():
        yield from _view(view)
    for actor in model.actors.values():
        yield from _actor(model, actor)
    for binding in model.bindings.values():
        yield from _binding(model, binding)
    for component in model.components.values():
        yield from _component(component)


def _to(dependent: Ref, verb: Verb, kind: Kind, names: Iterable[str | None]) -> list[Edge]:
    return [Edge(dependent, verb, Ref(kind, name)) for name in names if name is not None]


def _types(dependent: Ref, verb: Verb, type_refs: Iterable[TypeRef]) -> list[Edge]:
    return _to(dependent, verb, Kind.TYPE, (name for each in type_refs for name in names_in(each)))


def _fields(dependent: Ref, fields: Iterable[Field]) -> list[Edge]:
    return _types(dependent, Verb.FIELD_TYPE, (field.type for field in fields))


def _type(declaration: TypeDeclaration) -> list[Edge]:
    verbs = {Newtype: Verb.WRAPS, TaggedUnion: Verb.VARIANT_TYPE}
    verb = verbs.get(type(declaration.body), Verb.FIELD_TYPE)
    this, body = Ref(Kind.TYPE, declaration.name), declaration.body
    return _types(this, verb, parts_of(body)) + _fields(
        this, body.attributes if isinstance(body, Enumeration) else ()
    )


def _entity(entity: Entity) -> Iterator[Edge]:
    this = Ref(Kind.ENTITY, entity.name)
    yield Edge(this, Verb.STATE_TYPE, Ref(Kind.TYPE, entity.state_type))
    yield from _fields(this, (entity.identity, *entity.fields))
    for name in entity.transitions:
        yield Edge(Ref(Kind.TRANSITION, entity.name, name), Verb.MOVES, this)
    for relation in entity.relations:
        other = Ref(Kind.ENTITY, relation.target)
        yield Edge(this, Verb.RELATES_TO, other)
        yield Edge(other, Verb.RELATES_TO, this)


def _command(command: Command) -> Iterator[Edge]:
    this = Ref(Kind.COMMAND, command.name)
    yield from _fields(this, (*command.input, *command.response))
    for outcome in command.outcomes:
        # What one guard reads decides whether its siblings are reached, so the edge is the command's.
        yield from _to(this, Verb.READS, Kind.ENTITY, _rows_guarded_by(command, outcome))
        branch = Ref(Kind.OUTCOME, command.name, outcome.name)
        yield Edge(branch, Verb.BRANCH_OF, this)
        yield from _outcome(branch, outcome)


def _rows_guarded_by(command: Command, outcome: Outcome) -> Iterator[str]:
    yield from (guard.entity for guard in outcome.condition.related)
    yield from (name for test in outcome.condition.predicates for name in entities_read(test))
    if outcome.condition.reads_subject:
        yield from (
            each.effect.entity for each in command.outcomes if each.effect and each.effect.addresses_row
        )


def _outcome(this: Ref, outcome: Outcome) -> Iterator[Edge]:
    # The event that carries a new identity is among these, so it needs no edge of its own.
    yield from _to(this, Verb.EMITS, Kind.EVENT, outcome.emits)
    yield from _to(this, Verb.REFUSES_WITH, Kind.ERROR, [outcome.error])
    for effect in filter(None, (outcome.effect, *outcome.rows_effects)):
        yield Edge(this, Verb.ACTS_ON, Ref(Kind.ENTITY, effect.entity))
        if effect.transition is not None:
            yield Edge(this, Verb.TAKES, Ref(Kind.TRANSITION, effect.entity, effect.transition))
    for source in sources_in(outcome):
        if isinstance(source, RelatedField | QueriedField | FirstMissing):
            yield Edge(this, Verb.READS, Ref(Kind.ENTITY, source.entity))
        if isinstance(source, QueriedField):
            yield from _to(this, Verb.READS, Kind.ENTITY, entities_read(source.where))


def _view(view: View) -> Iterator[Edge]:
    this = Ref(Kind.VIEW, view.name)
    yield Edge(this, Verb.PROJECTS, Ref(Kind.ENTITY, view.source))
    yield from _to(this, Verb.SHAPED_BY, Kind.TYPE, [view.shape])
    yield from _fields(this, (*view.fields, *view.params))
    referenced = [each.entity for each in view.computed.values() if isinstance(each, ReferencedField)]
    yield from _to(this, Verb.READS, Kind.ENTITY, (*view.references.values(), *referenced))


def _actor(model: Model, actor: Actor) -> Iterator[Edge]:
    this = Ref(Kind.ACTOR, actor.name)
    yield from _to(this, Verb.MAY_READ, Kind.VIEW, (name for name in actor.may if name in model.views))
    yield from _to(
        this, Verb.MAY_INVOKE, Kind.COMMAND, (name for name in actor.may if name not in model.views)
    )
    yield from _fields(this, actor.attributes)


def _binding(model: Model, binding: Binding) -> Iterator[Edge]:
    this = Ref(Kind.BINDING, binding.name)
    yield from _to(this, Verb.REACTS_TO, Kind.EVENT, [binding.event])
    yield from _to(this, Verb.INVOKES, Kind.COMMAND, [binding.command])
    for failure in filter(None, (binding.failure, *binding.refusal_policies.values())):
        yield from _to(this, Verb.ESCALATES_TO, Kind.EVENT, [failure.escalation])
        yield from _to(
            this, Verb.STOPS_AT, Kind.ERROR, (name for name in failure.final if name in model.errors)
        )
    filled = model.commands[binding.command].input if binding.command else ()
    reads = (*binding.mapping.values(), *(each.over for each in binding.selections))
    copied = {
        source.path[0] for source in reads if isinstance(source, Read) and source.origin is Origin.EVENT
    }
    tick = binding.periodic
    yield from _fields(
        this, (*binding.context_fields, *(tick.context_fields + tick.read_fields if tick else ()))
    )
    offered = model.events[binding.event].fields if binding.event else ()
    yield from _types(this, Verb.MAPS, (field.type for field in filled if field.name in binding.mapping))
    yield from _types(this, Verb.MAPS, (field.type for field in offered if field.name in copied))


def _component(component: Component) -> Iterator[Edge]:
    this = Ref(Kind.COMPONENT, component.name)
    yield from _to(this, Verb.OWNS, Kind.DOMAIN, component.owns)
    yield from _to(this, Verb.ACCEPTS, Kind.COMMAND, component.accepts)
    yield from _to(this, Verb.PUBLISHES, Kind.EVENT, component.publishes)
    yield from _types(this, Verb.FIELD_TYPE, (each.type for each in component.settings))
    groups = (component.cli, *component.cli.groups) if component.cli else ()
    yield from _to(this, Verb.MAY_READ, Kind.VIEW, (name for each in groups for name in each.views))
    for step in component.steps:
        yield Edge(this, Verb.INVOKES, Ref(Kind.COMMAND, step.command))
        yield from _to(this, Verb.MAY_READ, Kind.VIEW, [step.view])
        yield from _to(this, Verb.ACTS_AS, Kind.ACTOR, [step.actor])
