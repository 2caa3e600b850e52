"""What depends on what in one revision: the edges of the graph."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from enum import StrEnum
from itertools import accumulate, chain
from typing import Any

from attrs import frozen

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
from ess.model.data import Carried, leaves
from ess.model.members import Actor, Entity, ReferencedField, View
from ess.model.predicates import entities_read
from ess.model.refs import Kind, Ref
from ess.model.system import FAMILIES, Model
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
_NAME = re.compile(r"[A-Za-z][\w.-]*")
_MOST_SEGMENTS = 32


class Verb(StrEnum):
    """How a dependent stands to its dependency. The value is the word in JSON."""

    wording: str

    def __new__(cls, value: str, wording: str = "") -> Verb:
        verb = str.__new__(cls, value)
        verb._value_, verb.wording = value, wording
        return verb

    DECLARED_IN = "declared-in", "is declared in"
    WRAPS = "wraps", "wraps"
    FIELD_TYPE = "field-type", "has a field of"
    VARIANT_TYPE = "variant-type", "has a variant carrying"
    STATE_TYPE = "state-type", "takes its state from"
    RELATES_TO = "relates-to", "has a relation with"
    MOVES = "moves", "is a move of"
    BRANCH_OF = "branch-of", "is a branch of"
    EMITS = "emits", "emits"
    REFUSES_WITH = "refuses-with", "refuses with"
    ACTS_ON = "acts-on", "acts on"
    TAKES = "takes", "takes"
    READS = "reads", "reads rows of"
    SETS_OFF = "sets-off", "sets off"
    PROJECTS = "projects", "projects"
    SHAPED_BY = "shaped-by", "takes its fields from"
    MAY_INVOKE = "may-invoke", "may invoke"
    MAY_READ = "may-read", "may read"
    REACTS_TO = "reacts-to", "reacts to"
    INVOKES = "invokes", "invokes"
    ACTS_AS = "acts-as", "acts as"
    ESCALATES_TO = "escalates-to", "escalates into"
    STOPS_AT = "stops-at", "stops retrying at"
    MAPS = "maps", "maps a value of"
    DRIVEN_BY = "driven-by", "may at any time be changed by"
    OWNS = "owns", "owns"
    ACCEPTS = "accepts", "accepts"
    PUBLISHES = "publishes", "publishes"
    MAY_USE = "may-use", "holds keys that are not modelled, and so may use"
    INCLUDES = "includes", "includes"


_WHOLE = "*"


def whole_domain(name: str) -> Ref:
    """The node for everything in a domain, which saves an edge from each dependent to each member."""
    return Ref(Kind.DOMAIN, name, _WHOLE)


def describe(ref: Ref) -> str:
    return f"all of domain {ref.name}" if ref.member == _WHOLE else str(ref)


@frozen(order=True)
class Edge:
    dependent: Ref
    verb: Verb
    dependency: Ref

    def __str__(self) -> str:
        return f"{describe(self.dependent)} {self.verb.wording} {describe(self.dependency)}"


def edges_in(model: Model, known: Model | None = None) -> Iterator[Edge]:
    """With `known`, some that it has too are left out: those of the declarations that both have alike."""
    return chain(_declared_edges(model, known), _reaction_edges(model), _carried_edges(model))


def _declared_edges(model: Model, known: Model | None) -> Iterator[Edge]:
    """Those that a declaration states by naming another."""
    fresh = {
        kind: _unshared(model.family(kind), known.family(kind) if known else {}) for kind in MEMBER_KINDS
    }
    for kind, members in fresh.items():
        for member in members:
            if member.domain is not None:
                yield Edge(Ref(kind, member.name), Verb.DECLARED_IN, Ref(Kind.DOMAIN, member.domain))
    for declaration in fresh[Kind.TYPE]:
        yield from _type(declaration)
    for entity in fresh[Kind.ENTITY]:
        yield from _entity(entity)
    for command in fresh[Kind.COMMAND]:
        yield from _command(command)
    for kind in (Kind.EVENT, Kind.ERROR):
        for message in fresh[kind]:
            yield from _fields(Ref(kind, message.name), message.fields)
    for view in fresh[Kind.VIEW]:
        yield from _view(view)
    # The edges of these also depend on the declarations that they name.
    for actor in model.actors.values():
        yield from _actor(model, actor)
    for binding in model.bindings.values():
        yield from _binding(model, binding)
    for component in model.components.values():
        yield from _component(component)


def _unshared(family: Mapping[str, Any], known: Mapping[str, Any]) -> list[Any]:
    return [
        each
        for name, each in family.items()
        if (other := known.get(name)) is not each and (other != each or other.domain != each.domain)
    ]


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


def _reaction_edges(model: Model) -> Iterator[Edge]:
    """To the bindings that change stored state behind a scenario's back."""
    chains = _chains(model)
    writers = [binding.name for binding in model.bindings.values() if _may_write(model, binding)]
    links = [(first, second) for first, seconds in chains.items() for second in seconds]
    backwards: dict[str, list[str]] = {name: [] for name in chains}
    for first, second in links:
        backwards[second].append(first)
    effectful = set(_following(backwards, writers))
    for first, second in links:
        if second in effectful:
            yield Edge(Ref(Kind.BINDING, first), Verb.SETS_OFF, Ref(Kind.BINDING, second))
    for command in model.commands.values():
        for outcome in command.outcomes:
            for binding in _reacting(model, outcome.emits):
                if binding.name in effectful:
                    branch = Ref(Kind.OUTCOME, command.name, outcome.name)
                    yield Edge(branch, Verb.SETS_OFF, Ref(Kind.BINDING, binding.name))
    yield from _unprompted(model, chains)


def _chains(model: Model) -> dict[str, list[str]]:
    """From each binding to those that its command, or its escalation, sets off."""
    chains = {}
    for binding in model.bindings.values():
        events = [event for outcome in _outcomes(model, binding) for event in outcome.emits]
        policies = (binding.failure, *binding.refusal_policies.values())
        events += [each.escalation for each in policies if each and each.escalation]
        chains[binding.name] = [each.name for each in _reacting(model, tuple(events))]
    return chains


def _following(chains: Mapping[str, list[str]], starts: list[str]) -> list[str]:
    """These bindings, and all further along."""
    found, seen = list(starts), set(starts)
    for name in found:
        fresh = [each for each in dict.fromkeys(chains[name]) if each not in seen]
        found += fresh
        seen.update(fresh)
    return found


def _unprompted(model: Model, chains: Mapping[str, list[str]]) -> Iterator[Edge]:
    """A component's step, a timer, or a trigger that is not modelled needs no outcome to set it off."""
    for component in model.components.values():
        for step in component.steps:
            outcomes = model.commands[step.command].outcomes
            yield from _driven(outcomes, Ref(Kind.COMPONENT, component.name))
            for binding in _reacting(model, tuple(event for each in outcomes for event in each.emits)):
                yield Edge(
                    Ref(Kind.COMPONENT, component.name), Verb.SETS_OFF, Ref(Kind.BINDING, binding.name)
                )
                for name in _following(chains, [binding.name]):
                    yield from _driven(
                        _outcomes(model, model.bindings[name]), Ref(Kind.COMPONENT, component.name)
                    )
    for binding in model.bindings.values():
        if binding.event is not None:
            continue
        for name in _following(chains, [binding.name]):
            yield from _driven(_outcomes(model, model.bindings[name]), Ref(Kind.BINDING, binding.name))


def _driven(outcomes: tuple[Outcome, ...], driver: Ref) -> Iterator[Edge]:
    for outcome in outcomes:
        for effect in filter(None, (outcome.effect, *outcome.rows_effects)):
            yield Edge(Ref(Kind.ENTITY, effect.entity), Verb.DRIVEN_BY, driver)


def _may_write(model: Model, binding: Binding) -> bool:
    """What is not modelled may be an effect too."""
    return binding.command is None or any(
        each.effect or each.rows_effects or each.carried for each in _outcomes(model, binding)
    )


def _outcomes(model: Model, binding: Binding) -> tuple[Outcome, ...]:
    return model.commands[binding.command].outcomes if binding.command else ()


def _reacting(model: Model, events: tuple[str, ...]) -> list[Binding]:
    return [binding for event in events for binding in model.reactions.get(event, ())]


def _carried_edges(model: Model) -> Iterator[Edge]:
    """From keys that are not modelled, to all that they name and to all of their own domain."""
    holders = list(carriers(model))
    if not holders:
        return
    declared = _declarations(model)
    used: set[Ref] = set()
    for holder, carried, domains in holders:
        dependencies = {*_named(carried, declared), *map(whole_domain, domains)} - {holder}
        used |= dependencies
        yield from (Edge(holder, Verb.MAY_USE, each) for each in sorted(dependencies))
    for kind in MEMBER_KINDS:
        for name, member in model.family(kind).items():
            if member.domain is not None and whole_domain(member.domain) in used:
                yield Edge(whole_domain(member.domain), Verb.INCLUDES, Ref(kind, name))


def carriers(model: Model) -> Iterator[tuple[Ref, tuple[Carried, ...], list[str]]]:
    """Each construct that holds keys which are not modelled, with those keys and its own domains."""
    if model.carried:
        yield Ref(Kind.SYSTEM, model.system), model.carried, []
    for kind in FAMILIES:
        for name, declaration in model.family(kind).items():
            if declaration.carried:
                yield Ref(kind, name), declaration.carried, _own_domains(model, kind, declaration)
    for command in model.commands.values():
        for outcome in command.outcomes:
            if outcome.carried:
                # A condition that is not understood may win over any sibling.
                kind, member = (
                    (Kind.OUTCOME, outcome.name) if outcome.condition.understood else (Kind.COMMAND, "")
                )
                yield Ref(kind, command.name, member), outcome.carried, [command.domain]


def _own_domains(model: Model, kind: Kind, declaration: Any) -> list[str]:
    if isinstance(declaration, Component):
        return list(declaration.owns)
    if isinstance(declaration, Binding):
        ends = (model.events.get(declaration.event or ""), model.commands.get(declaration.command or ""))
        return [end.domain for end in ends if end is not None]
    if kind is Kind.DOMAIN:
        return [declaration.name]
    return [declaration.domain] if kind in MEMBER_KINDS and declaration.domain else []


def _declarations(model: Model) -> Mapping[str, list[Ref]]:
    by_name = {name: [whole_domain(name)] for name in model.domains}
    for kind in (*MEMBER_KINDS, Kind.COMPONENT, Kind.BINDING):
        for name in model.family(kind):
            by_name.setdefault(name, []).append(Ref(kind, name))
    return by_name


def _named(carried: tuple[Carried, ...], declared: Mapping[str, list[Ref]]) -> Iterator[Ref]:
    """A word names the longest declaration that it begins with: `k.Pot.fire` names the entity `k.Pot`."""
    texts = [leaf for entry in carried for leaf in (entry.key, *leaves(entry.value)) if isinstance(leaf, str)]
    for word in {word for text in texts for word in _NAME.findall(text)}:
        segments = word.split(".", _MOST_SEGMENTS)
        # A key leads with its position, as in `payload.k.Fired.heat`, so a name may start anywhere.
        for start in range(len(segments)):
            prefixes = accumulate(segments[start:], lambda head, segment: f"{head}.{segment}")
            yield from next((declared[name] for name in reversed(list(prefixes)) if name in declared), ())
