"""From changes to behaviour and back: what they can touch, and which of them a difference is due to."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property

from ess.delta.changes import Change, Respelled, Unclassified
from ess.logic.differences import entities_of
from ess.logic.ways import Matter, Obstacle, Way
from ess.model.commands import Command
from ess.model.members import STATE, Entity, Transition, View
from ess.model.refs import Kind, Ref
from ess.model.system import Model
from ess.model.types import Field, Named, names_in, parts_of

_SELECTING = (
    *("added", "removed", "condition-changed", "subject-changed"),
    *("error-changed", "refuses-changed", "replays-changed"),
)
_ON_MANY_ROWS = ("instances-changed", "affects-changed")
_OF_VIEWS: Mapping[Matter, tuple[str, ...]] = {
    Matter.FILTER: ("filter-changed", "references-changed"),
    Matter.RANKING: ("ranking-changed",),
    Matter.PAGE: ("source-changed", "grouping-changed", "paging-changed", "absent-row-changed"),
}
_OF_WIRING: Mapping[Matter, tuple[str, ...]] = {
    Matter.REACTION: (
        "added",
        "removed",
        "event-changed",
        "command-changed",
        "condition-changed",
        "steps-changed",
    ),
    Matter.MAPPING: ("selections-changed",),
    Matter.FAILURE: ("failure-changed", "refusal-policies-changed"),
}
_COMING_AND_GOING = ("added", "removed")
_ALL_BEHAVIOUR: Mapping[Kind, tuple[str, ...]] = {
    Kind.SYSTEM: ("format-changed",),
    Kind.DOMAIN: _COMING_AND_GOING,
    Kind.TYPE: (
        *(*_COMING_AND_GOING, "attributes-changed", "variant-attributes-changed"),
        *("ordered-changed", "field-order-changed", "variant-order-changed"),
    ),
    Kind.ENTITY: (
        *(
            *_COMING_AND_GOING,
            "initial-state-changed",
            "terminal-added",
            "terminal-removed",
            "relations-changed",
        ),
        *("transition-added", "transition-removed", "transition-route-changed"),
        *(
            "field-added",
            "field-removed",
            "field-order-changed",
            "field-type-changed",
            "identity-type-changed",
        ),
    ),
    Kind.COMMAND: (
        *(*_COMING_AND_GOING, "input-order-changed", "outcome-order-changed", "outcome-accepts-changed"),
        *(f"outcome-{aspect}" for aspect in (*_SELECTING, *_ON_MANY_ROWS)),
        *(
            "outcome-emits-changed",
            "outcome-emits-each-changed",
            "outcome-payload-changed",
            "outcome-sets-changed",
        ),
    ),
    Kind.EVENT: (*_COMING_AND_GOING, "field-added", "field-order-changed"),
    Kind.ERROR: (*_COMING_AND_GOING, "field-added", "field-order-changed"),
    Kind.VIEW: (
        *(*_COMING_AND_GOING, "shape-changed", "field-added", "field-order-changed"),
        *("field-aggregate-changed", "field-value-changed"),
        *(kind for kinds in _OF_VIEWS.values() for kind in kinds),
    ),
    Kind.ACTOR: (*_COMING_AND_GOING, "grant-added", "grant-removed"),
    Kind.COMPONENT: ("steps-changed",),
    Kind.BINDING: (
        *("mapping-added", "mapping-removed", "mapping-value-changed"),
        *(kind for kinds in _OF_WIRING.values() for kind in kinds),
    ),
}
"""Whatever these do to a running system is lowered, so one that opens no way makes no difference."""


def is_all_behaviour(change: Change) -> bool:
    return change.kind in _ALL_BEHAVIOUR.get(change.subject.kind, ())


class Causes:
    def __init__(self, before: Model, after: Model, changes: Iterable[Change]) -> None:
        self.models = before, after
        self.by_subject: dict[Ref, list[Change]] = defaultdict(list)
        for change in changes:
            is_lowered = not (change.is_documentation or isinstance(change, Respelled | Unclassified))
            if is_lowered or change.kind in ("identity-renamed", "union-tag-changed"):
                self.by_subject[change.subject].append(change)

    def _of(self, kind: Kind, name: str) -> Sequence[Change]:
        return self.by_subject.get(Ref(kind, name), ())

    def _in(self, *kinds: Kind) -> list[Change]:
        return [each for ref, changes in self.by_subject.items() if ref.kind in kinds for each in changes]

    def subjects(self) -> list[Ref]:
        """The commands, views, bindings and components that may do anything else than they did."""
        found = {
            ref
            for ref in self.by_subject
            if ref.kind in (Kind.COMMAND, Kind.VIEW, Kind.BINDING, Kind.COMPONENT)
        }
        offered = {each.member for each in self._in(Kind.ACTOR) if each.part == "grant"}
        offered.update(
            name
            for each in self._in(Kind.ACTOR, Kind.COMPONENT, Kind.SYSTEM)
            for name in self._gated_by(each)
        )
        is_reformatted = any(
            each.kind == "format-changed" and not each.is_inert for each in self._in(Kind.SYSTEM)
        )
        for model in self.models:
            found.update(
                Ref(kind, name)
                for kind in (Kind.COMMAND, Kind.VIEW)
                for name in offered
                if name in model.family(kind)
            )
        after, dirty = self.models[1], self._dirty
        for kind in (Kind.COMMAND, Kind.VIEW) if dirty or is_reformatted else ():
            declared = after.family(kind).items()
            found.update(
                Ref(kind, name)
                for name, each in declared
                if is_reformatted or not dirty.isdisjoint(_named_by(each))
            )
        for binding in after.bindings.values():
            if binding.event in dirty or Ref(Kind.COMMAND, binding.command or "") in found:
                found.add(Ref(Kind.BINDING, binding.name))
        return sorted(found)

    def _gated_by(self, change: Change) -> Iterable[str]:
        """The commands that nobody holds, and that it may close to every caller or open to all."""
        before, after = self.models
        kind, comes_or_goes = change.subject.kind, change.kind in _COMING_AND_GOING
        is_first_or_last_actor = kind is Kind.ACTOR and comes_or_goes and not (before.actors and after.actors)
        if is_first_or_last_actor or (change.kind == "format-changed" and not change.is_inert):
            return [
                name for name in before.commands if name not in before.grantees or name not in after.grantees
            ]
        if kind is Kind.COMPONENT and change.part == "accepts":
            return [change.member]
        if kind is Kind.COMPONENT and (comes_or_goes or change.kind == "reach-changed"):
            sides = (model.components.get(change.subject.name) for model in self.models)
            return [name for component in sides if component for name in component.accepts]
        return ()

    @cached_property
    def _dirty(self) -> set[str]:
        """The types, entities, events and errors that moved, or that hold a type that did."""
        types = self.holders_of(
            each.subject.name
            for each in self._in(Kind.TYPE)
            if each.part or each.kind not in _COMING_AND_GOING
        )
        dirty = types | {
            each.subject.name
            for each in self._in(Kind.ENTITY, Kind.EVENT, Kind.ERROR)
            if each.kind not in _COMING_AND_GOING
        }
        after = self.models[1]
        held = (
            (
                *((each.name, each.readable) for each in after.entities.values()),
                *((each.name, each.fields) for each in (*after.events.values(), *after.errors.values())),
            )
            if types
            else ()
        )
        return dirty | {name for name, fields in held if not types.isdisjoint(_types_of(fields))}

    def holders_of(self, types: Iterable[str]) -> set[str]:
        """These types, and those that hold one of them at any depth in either revision."""
        found, pending = set[str](), list(types)
        while pending:
            if (name := pending.pop()) not in found:
                found.add(name)
                pending += self._holders.get(name, ())
        return found

    @cached_property
    def _holders(self) -> Mapping[str, list[str]]:
        holders: dict[str, list[str]] = defaultdict(list)
        for declared in (each for model in self.models for each in model.types.values()):
            for name in (name for part in parts_of(declared.body) for name in names_in(part)):
                holders[name].append(declared.name)
        return holders

    def behind(self, way: Way) -> list[Change]:
        """Where the members that differ point at no change, all that the subject rests on is named."""
        return next((found for tier in self._tiers(way) if (found := list(tier))), [])

    def beside(self, way: Way) -> list[Change]:
        """Changes that are seen with the way and are not to blame, such as a new input that it reads."""
        own = self.by_subject.get(way.subject, ())
        read = {each.member for each in way.members if each.kind is Kind.INPUT}
        found = [each for each in own if (each.kind, each.member in read) == ("input-added", True)]
        found += [each for each in own if each.kind == "params-changed" and read]
        if way.matter is Matter.ANSWER:
            relabelled = {each.member for each in own if each.aspect in ("error-changed", "refuses-changed")}
            found += [
                each
                for each in own
                if each.member in relabelled
                and Ref(Kind.OUTCOME, way.subject.name, each.member) in way.members
            ]
        if way.matter is Matter.EVENTS:
            found += [
                each
                for each in own
                if each.aspect == "payload-changed"
                and Ref(Kind.OUTCOME, way.subject.name, each.member) in way.members
            ]
        is_replaced = way.matter is Matter.REACTION and any(
            each.aspect in ("event-changed", "command-changed") for each in own
        )
        is_moved = way.matter is Matter.PAGE and any(each.kind == "source-changed" for each in own)
        return [*own] if is_replaced or is_moved else found

    def _tiers(self, way: Way) -> Iterator[Iterable[Change]]:
        own, name = self.by_subject.get(way.subject, ()), way.subject.name
        grants = (
            [each for each in self._in(Kind.ACTOR) if each.part == "grant" and each.member == name]
            if way.matter in (Matter.EXISTENCE, Matter.GRANT)
            else []
        )
        if way.matter is Matter.EXISTENCE:
            yield [*own, *grants]
        elif way.matter is Matter.GRANT:
            yield (each for each in grants if way.actor in ("", each.subject.name))
            yield (
                each
                for each in self._in(Kind.ACTOR, Kind.COMPONENT, Kind.SYSTEM)
                if name in self._gated_by(each)
            )
            yield grants
        elif way.subject.kind is Kind.COMMAND:
            yield from self._in_a_command(way, own)
        else:
            kinds = {**_OF_VIEWS, **_OF_WIRING}.get(way.matter, ())
            members = {
                each.member
                for each in way.members
                if each.kind is (Kind.INPUT if way.matter is Matter.MAPPING else Kind.FIELD)
            }
            is_by_member = way.matter in (Matter.COLUMN, Matter.MAPPING)
            yield (
                each
                for each in own
                if is_by_member
                and each.member in members
                and (way.matter is Matter.MAPPING or Ref(Kind.FIELD, name, each.member) in way.members)
            )
            yield (each for each in own if each.kind in kinds)
        yield [*own, *self._beneath(way.subject)]
        yield self._in(*Kind)

    def _in_a_command(self, way: Way, own: Sequence[Change]) -> Iterator[Iterable[Change]]:
        def of_outcomes(*aspects: str) -> list[Change]:
            named = {each.member for each in way.members if each.kind in (Kind.OUTCOME, Kind.CONDITION)}
            return [
                each
                for each in own
                if each.part == "outcome" and each.aspect in aspects and each.member in named
            ]

        def of_members(kind: Kind, wanted: Callable[[Change, Ref], bool]) -> list[Change]:
            refs = sorted(each for each in way.members if each.kind is kind)
            holders = (Kind.EVENT, Kind.ERROR) if kind is Kind.FIELD else (Kind.ENTITY,)
            return [
                each
                for ref in refs
                for holder in holders
                for each in self._of(holder, ref.name)
                if wanted(each, ref)
            ]

        starts = of_members(
            Kind.TRANSITION, lambda each, ref: each.member == ref.member and _reroutes(each, "sources")
        )
        if way.obstacle is Obstacle.NOT_MODELLED:
            yield [*of_outcomes(*(each.aspect for each in own)), *starts]
        if way.matter is Matter.ANSWER:
            yield [*of_outcomes(*_SELECTING), *starts]
        if way.matter in (Matter.ANSWER, Matter.ORDER):
            yield (each for each in own if each.kind == "outcome-order-changed")
            yield (each for each in own if each.part == "outcome" and each.aspect in _SELECTING)
        elif way.matter is Matter.EVENTS:
            yield of_outcomes("emits-changed", "emits-each-changed")
        elif way.matter is Matter.PAYLOAD:
            fields = of_members(Kind.FIELD, lambda each, ref: each.member == ref.member)
            responses = [
                each
                for each in own
                if each.kind == "response-changed"
                and any(ref[:2] == (Kind.FIELD, way.subject.name) for ref in way.members)
            ]
            yield [*of_outcomes("payload-changed", "replays-changed"), *fields, *responses]
            yield of_outcomes("subject-changed", "emits-changed")
        elif any(each.kind is Kind.FIELD and each.member == STATE for each in way.members):
            initial = of_members(Kind.INITIAL, lambda each, _: each.kind == "initial-state-changed")
            yield [*of_outcomes("subject-changed", *_ON_MANY_ROWS), *initial, *starts, *self._retargeted(way)]
        if way.matter is Matter.ROWS:
            is_of_a_field = any(each.ref.kind is Kind.FIELD for each in way.taints)
            yield of_outcomes("sets-changed", *_ON_MANY_ROWS) if is_of_a_field else ()
            yield of_outcomes("subject-changed", "sets-changed", "replays-changed", *_ON_MANY_ROWS)

    def _retargeted(self, way: Way) -> Iterator[Change]:
        command = self.models[1].commands[way.subject.name]
        for outcome in (
            each for each in command.outcomes if Ref(Kind.OUTCOME, command.name, each.name) in way.members
        ):
            for effect in filter(None, (outcome.effect, *outcome.rows_effects)):
                changes = self._of(Kind.ENTITY, effect.entity)
                yield from (
                    each for each in changes if each.member == effect.transition and _reroutes(each, "target")
                )

    def _beneath(self, subject: Ref) -> Iterator[Change]:
        after = self.models[1]
        if subject.kind is Kind.BINDING and (binding := after.bindings.get(subject.name)):
            yield from self._of(Kind.EVENT, binding.event or "")
            yield from (
                each for each in self._of(Kind.COMMAND, binding.command or "") if each.part == "input"
            )
            named = set(
                _types_of(
                    (
                        *(after.events[binding.event].fields if binding.event else ()),
                        *(after.commands[binding.command].input if binding.command else ()),
                    )
                )
            )
        elif subject.kind in (Kind.COMMAND, Kind.VIEW) and (
            declared := after.family(subject.kind).get(subject.name)
        ):
            named = _named_by(declared)
        else:
            return
        for name in [*named]:
            holder = after.entities.get(name) or after.events.get(name) or after.errors.get(name)
            named.update(
                _types_of(holder.readable if isinstance(holder, Entity) else holder.fields) if holder else ()
            )
        named |= after.types_reached(Named(name) for name in named if name in after.types)
        yield from (
            each
            for each in self._in(Kind.TYPE, Kind.ENTITY, Kind.EVENT, Kind.ERROR)
            if each.subject.name in named
        )
        yield from (
            each for each in self._in(Kind.SYSTEM) if each.kind == "format-changed" and not each.is_inert
        )


def _reroutes(change: Change, end: str) -> bool:
    old, new = change.before, change.after
    return (
        isinstance(old, Transition) and isinstance(new, Transition) and getattr(old, end) != getattr(new, end)
    )


def _types_of(fields: Iterable[Field]) -> list[str]:
    return [name for each in fields for name in names_in(each.type)]


def _named_by(declared: Command | View) -> set[str]:
    """The types, entities, events and errors."""
    if isinstance(declared, View):
        return {
            *entities_of(declared),
            *_types_of((*declared.params, *declared.fields)),
            declared.shape or "",
        }
    messages = [name for each in declared.outcomes for name in (*each.emits, each.error or "")]
    return {*entities_of(declared), *_types_of((*declared.input, *declared.response)), *messages}
