"""What each change does to calls and reads: the ways that it opens, whom they harm, and what they allow."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import count, product
from typing import Any

from attrs import evolve

from ess.delta.causes import Causes, is_all_behaviour
from ess.delta.changes import Change, Reconstrained, Retyped
from ess.delta.examples import Telling
from ess.delta.findings import Compatibility, Dimension, Unproved, breaks, unknown
from ess.delta.type_proofs import stray_value
from ess.delta.values import PROOFS_OFF
from ess.delta.wording import quoted
from ess.logic.differences import Differences
from ess.logic.lockstep import MAX_DETOURS, Example, Lockstep, Search
from ess.logic.one_step import OneStep
from ess.logic.questions import Impossible, Possible
from ess.logic.setups import Effort
from ess.logic.ways import Hint, Matter, Obstacle, Party, Side, Way, every
from ess.model.commands import Origin
from ess.model.data import Value
from ess.model.refs import Kind, Ref
from ess.model.scopes import fields_scope, is_required
from ess.model.system import Model
from ess.model.types import Enumeration, Field, Struct, TaggedUnion, TypeBody, TypeRef, names_in
from ess.semantics.expressions import TRUE, Expr, Variable, defined, negate
from ess.semantics.sources import fits
from ess.semantics.views import PARAM

OLD, NEW = Side.OLD, Side.NEW
MAX_SEARCHES = 4
"""Ways of one change that are searched in vain, for one party, before its verdict is `unknown`."""
_OF_VALUES = ("added", "removed", "kind-changed", "openness-changed")

_Use = tuple[Ref, str, Mapping[Side, Mapping[str, TypeRef]]]


class Behaviour:
    def __init__(self, before: Model, after: Model, changes: Sequence[Change]) -> None:
        self.before, self.after, self.causes = before, after, Causes(before, after, changes)
        self.differences = Differences(before, after, set(self.causes.by_subject))
        self.one_step = OneStep(self.differences)
        self._lockstep = Lockstep(self.one_step)
        self._searched: dict[tuple[Way, Party], Example | str] = {}

    @cached_property
    def _subjects(self) -> list[Ref]:
        return self.causes.subjects()

    @cached_property
    def _ways(self) -> tuple[Mapping[str, list[Way]], Mapping[str, list[Way]]]:
        """By change: those that it is behind, the least shared first; and those it is seen with."""
        behind: dict[str, list[Way]] = defaultdict(list)
        beside: dict[str, list[Way]] = defaultdict(list)
        explained = [
            (way, self.causes.behind(way)) for each in self._subjects for way in self.differences.of(each)
        ]
        for way, changes in sorted(explained, key=lambda pair: len(pair[1])):
            for name in dict.fromkeys(each.id for each in changes):
                behind[name].append(way)
            for change in self.causes.beside(way):
                beside[change.id].append(way)
        return behind, beside

    def ways_showing(self, change: Change) -> Iterator[Way]:
        """All that a witness of the change could take, the most telling first."""
        behind, beside = (each.get(change.id, []) for each in self._ways)
        at_the_gate = self._at_the_gate(change)
        # A system that ignores a new required input gets a call without it wrong, and maybe no other.
        if (
            change.kind == "input-added"
            and isinstance(change.after, Field)
            and is_required(self.after, change.after.type)
        ):
            yield from at_the_gate
        yield from (*behind, *beside)
        yield from at_the_gate

    def bearing_of(self, change: Change) -> set[Ref]:
        """The declarations that may do something else because of it."""
        found = {way.subject for ways in self._ways for way in ways.get(change.id, ())}
        if change.is_documentation or is_all_behaviour(change):
            return found
        holders = self.causes.holders_of([change.subject.name]) if change.subject.kind is Kind.TYPE else ()
        return {change.subject, *found, *(use[0] for each in holders for _, use in self._uses.get(each, ()))}

    def is_unseen(self, way: Way) -> bool:
        """Whether it only stores something else, and nothing that anyone sees depends on that."""
        if way.matter is not Matter.ROWS or way.harms:
            return False
        spread = self.differences.spread(way, to_old_users=False)
        return not spread.sets_off and all(
            each.matter is Matter.ROWS and not each.harms for each in spread.sightings
        )

    def harms(self, change: Change, *, prove: bool) -> Iterator[Compatibility]:
        ways = self._ways[0].get(change.id, ())
        for party in Party:
            risky = [way for way in ways if party in way.harms or party in self._harmed_later(way)]
            if risky and (found := self._verdict(risky, party, prove)):
                yield found

    def _harmed_later(self, way: Way) -> frozenset[Party]:
        return self.differences.spread(way, to_old_users=True).harms if way.taints else frozenset()

    def _verdict(self, ways: Sequence[Way], party: Party, prove: bool) -> Compatibility | None:
        whom, doubts, effort = [Dimension(party)], list[str](), Effort(MAX_DETOURS)
        for way in sorted(ways, key=lambda way: party not in way.harms):
            if way.matter is Matter.EXISTENCE or (way.matter is Matter.GRANT and not prove):
                return breaks(whom, f"{quoted(way.subject.name)} can no longer be called as it was.")
            if not prove or way.obstacle is Obstacle.NOT_MODELLED:
                doubts.append("a condition is not modelled" if prove else PROOFS_OFF)
            elif self.one_step.is_open(way, OLD):
                if len(doubts) >= MAX_SEARCHES and party not in way.harms:
                    break
                if isinstance(found := self._example(way, party, effort), Example):
                    told = Telling(found)
                    return evolve(
                        breaks(whom, told.sentence), calls=told.lines if len(told.lines) > 1 else ()
                    )
                if way.matter is Matter.GRANT:
                    return breaks(whom, f"{quoted(way.subject.name)} can no longer be called as it was.")
                doubts.append(found)
        return (
            unknown(whom, f"Whether {party} get anything else was not decided: {doubts[0]}.")
            if doubts
            else None
        )

    def _example(self, way: Way, party: Party, effort: Effort) -> Example | str:
        """Or why there is none. One sequence often harms both parties."""
        known = (self._searched.get((way, each)) for each in Party)
        if found := next(
            (each for each in known if isinstance(each, Example) and party in each.discrepancy.harms), None
        ):
            return found
        if (way, party) not in self._searched:
            search = Search(self._lockstep, way, effort, party)
            self._searched[way, party] = next(search.examples(), None) or search.doubt
        return self._searched[way, party]

    def gain(self, change: Change) -> str | None:
        """What more can be done because of it, unless it is proved that nothing can."""
        doubted = None
        for way in (each for each in self._ways[0].get(change.id, ()) if each.gain and each.only is not OLD):
            for answer in (self.one_step.answer(way, side) for side in Side):
                if isinstance(answer, Possible) and way.obstacle is not Obstacle.NOT_MODELLED:
                    return way.gain
                doubted = doubted if isinstance(answer, Impossible) else "is not proved to allow nothing more"
        return doubted

    def _at_the_gate(self, change: Change) -> Iterator[Way]:
        """For each value that one revision lets in and the other does not, because of this change."""
        if change.subject.kind is Kind.TYPE:
            is_of_values = change.aspect in _OF_VALUES and change.kind not in _OF_VALUES[:2]
            if (
                is_of_values
                or isinstance(change, Retyped | Reconstrained)
                or change.kind == "union-tag-changed"
            ):
                yield from self._of_a_type(change)
        elif change.kind == "params-changed" or (
            change.part == "input" and change.aspect in ("added", "removed", "type-changed")
        ):
            sent = self._sent(change.subject)
            for name in [change.member] if change.member else {**sent[NEW], **sent[OLD]}:
                yield from self._of_an_input(change.subject, name, sent)

    def _sent(self, subject: Ref) -> dict[Side, Mapping[str, TypeRef]]:
        declared = {
            side: model.family(subject.kind)[subject.name] for side, model in self.differences.models.items()
        }
        return {
            side: fields_scope(each.input if subject.kind is Kind.COMMAND else each.params)
            for side, each in declared.items()
        }

    def _of_an_input(
        self, subject: Ref, name: str, sent: Mapping[Side, Mapping[str, TypeRef]]
    ) -> Iterator[Way]:
        models = self.differences.models
        for side in (OLD, NEW):
            own, others = sent[side].get(name), sent[side.other].get(name)
            if own is None and others is not None and is_required(models[side.other], others):
                yield self._letting_in(subject, name, side, TRUE, (None,))
            elif own is not None and others is not None and own != others:
                stray = stray_value(models[side], own, models[side.other], others, ())
                if stray is not None:
                    yield self._letting_in(
                        subject,
                        name,
                        side,
                        negate(fits(models[side.other], _input(subject, name), others)),
                        stray,
                    )
        for side in (each for each in Side if name in sent[each] and name not in sent[each.other]):
            way = self._letting_in(subject, name, side, defined(_input(subject, name)), None)
            # A view ignores a parameter that it does not declare.
            yield way if subject.kind is Kind.COMMAND else evolve(way, obstacle=Obstacle.UNSEEN)

    @cached_property
    def _uses(self) -> Mapping[str, list[tuple[int, _Use]]]:
        """By type: the inputs and params of both revisions that name it, each with its place among all."""
        models, places = self.differences.models.values(), count()
        uses: dict[str, list[tuple[int, _Use]]] = defaultdict(list)
        for subject in (each for each in self._subjects if each.kind in (Kind.COMMAND, Kind.VIEW)):
            if all(subject.name in model.family(subject.kind) for model in models):
                sent = self._sent(subject)
                for field, place in zip(
                    (each for each in sent[NEW] if each in sent[OLD]), places, strict=False
                ):
                    for name in names_in(sent[NEW][field]):
                        uses[name].append((place, (subject, field, sent)))
        return uses

    def _of_a_type(self, change: Change) -> Iterator[Way]:
        models, name = self.differences.models, change.subject.name
        holders = self.causes.holders_of([name])
        found = {place: use for holder in holders for place, use in self._uses.get(holder, ())}
        uses = [found[place] for place in sorted(found)]
        changed_alone = {
            side: _changed_alone(models[side], models[side.other], change) for side in Side if uses
        }
        for (subject, field, sent), side in product(uses, Side):
            own, alone, value = sent[side][field], changed_alone[side], _input(subject, field)
            if (stray := stray_value(models[side], own, alone, own, holders)) is not None:
                misfits = fits(alone, value, own), fits(models[side.other], value, sent[side.other][field])
                yield self._letting_in(subject, field, side, every(*map(negate, misfits)), stray)

    def _letting_in(
        self, subject: Ref, name: str, side: Side, test: Expr, stray: tuple[Value] | Unproved | None
    ) -> Way:
        """`stray` is a value that meets the test, if one is known."""
        answered = self.differences.answered(subject, side)
        pinned = (
            [evolve(each, given={name: stray[0]}) for each in (*answered, Hint())]
            if isinstance(stray, tuple)
            else []
        )
        free = [] if test is TRUE else answered
        hints = (*pinned[:1], *free[:1], *pinned[1:], *free[1:])
        return Way(
            subject,
            Matter.INPUT,
            frozenset({Ref(Kind.INPUT, subject.name, name)}),
            test,
            hints=hints,
            only=side,
        )


def _input(subject: Ref, name: str) -> Variable:
    return Variable(Origin.INPUT if subject.kind is Kind.COMMAND else PARAM, (name,))


def _changed_alone(own: Model, other: Model, change: Change) -> Model:
    name = change.subject.name
    body = _taking(own.types[name].body, other.types[name].body, change)
    return evolve(own, types={**other.types, **own.types, name: evolve(own.types[name], body=body)})


def _taking(own: TypeBody, other: TypeBody, change: Change) -> TypeBody:
    """One revision's type, with only what this change is about as the other has it."""

    def mixed(mine: Iterable[Any], theirs: Iterable[Any]) -> tuple[Any, ...]:
        return (
            *(each for each in mine if each.name != change.member),
            *(each for each in theirs if each.name == change.member),
        )

    match own, other:
        case Struct(), Struct() if change.part == "field":
            return evolve(own, fields=mixed(own.fields, other.fields), invariants=())
        case Enumeration(), Enumeration():
            return evolve(own, variants=mixed(own.variants, other.variants))
        case TaggedUnion(), TaggedUnion() if change.kind == "union-tag-changed":
            return evolve(own, tag=other.tag)
        case TaggedUnion(), TaggedUnion():
            kept = {name: each for name, each in own.variants.items() if name != change.member}
            return evolve(
                own,
                variants=kept
                | {name: each for name, each in other.variants.items() if name == change.member},
            )
    attribute = _ATTRIBUTES.get(change.kind)
    return other if attribute is None else evolve(own, **{attribute: getattr(other, attribute)})


_ATTRIBUTES = {"invariants-changed": "invariants", "alphabet-changed": "alphabet", "prefix-changed": "prefix"}
