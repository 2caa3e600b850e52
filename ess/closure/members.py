"""The members that a change moves, named as `ess.semantics` records them when it evaluates them.

A kind of change that is not singled out here moves the whole of its subject, which fails closed.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import combinations

from attrs import evolve, field, frozen

from ess.closure.code import ChangedFile
from ess.closure.edges import MEMBER_KINDS, Edge, Verb
from ess.closure.graph import Dependents, Path, Spread, users_of
from ess.delta import Change, Delta, Reordered
from ess.model.refs import Kind, Ref
from ess.model.system import Model
from ess.model.types import Field, names_in
from ess.semantics import Program, senders
from ess.semantics.consequences import addressed

_PART_KINDS = {"field": Kind.FIELD, "transition": Kind.TRANSITION}
_FIELD_LISTS: Mapping[Kind, Mapping[str, Kind]] = {
    Kind.ENTITY: {"readable": Kind.FIELD},
    Kind.COMMAND: {"input": Kind.INPUT, "response": Kind.FIELD},
    Kind.VIEW: {"params": Kind.INPUT, "fields": Kind.FIELD},
}
_OF_SELECTION = ("added", "removed", "condition-changed")
_OF_CONSEQUENCE = (
    *("emits-changed", "emits-each-changed", "error-changed", "payload-changed", "sets-changed"),
    *("affects-changed", "instances-changed", "refuses-changed", "returns-changed"),
)


@frozen
class Move:
    """What is behind a moved member."""

    member: Ref
    change: str = ""
    path: Path = field(factory=Path)
    """From a changed type to the declaration whose `member` holds a value of it."""
    file: str = ""
    """In place of `change`: a changed file that implements the member."""

    @property
    def cause(self) -> str:
        return self.change or self.file


def moved_members(
    delta: Delta,
    graph: Dependents,
    spreads: Iterable[Spread],
    carriers: set[Ref],
    code: Iterable[ChangedFile],
) -> dict[Ref, list[Move]]:
    """By what a scenario must touch."""
    revisions, changes = (delta.before, delta.after), [each for each in delta if not each.is_inert]
    moves = [Move(member, change.id) for change in changes for member in _members(change, *revisions)]
    moves += _beside_carried_keys(spreads, carriers, revisions)
    moves += (
        Move(member, file=file.name)
        for file in code
        for construct in file.implements
        for member in _implemented(construct, revisions)
    )
    by_touch: dict[Ref, list[Move]] = {}
    for move in moves:
        is_type = move.member.kind is Kind.TYPE
        for touched, held in _values_of(move, graph, revisions) if is_type else [(move.member, move)]:
            by_touch.setdefault(touched, []).append(held)
    return by_touch


def _beside_carried_keys(
    spreads: Iterable[Spread], carriers: set[Ref], revisions: Sequence[Model]
) -> Iterator[Move]:
    """A key that is not modelled may evaluate whatever reaches the construct that holds it."""
    for spread in spreads:
        change = next((change for _, change in spread.changes if not change.is_inert), None)
        for ref, path in spread.paths.items():
            if change is not None and ref in carriers:
                yield from (Move(member, change.id, path) for member in _whole(ref, revisions))


def _implemented(construct: Ref, revisions: Sequence[Model]) -> Iterator[Ref]:
    """A component stands for the domains that it owns and the commands that it accepts."""
    yield from _whole(construct, revisions)
    for model in revisions if construct.kind is Kind.COMPONENT else ():
        if component := model.components.get(construct.name):
            yield from (Ref(Kind.COMMAND, name) for name in component.accepts)
            yield from (ref for name in component.owns for ref in _whole(Ref(Kind.DOMAIN, name), [model]))


def _whole(construct: Ref, revisions: Iterable[Model]) -> Iterator[Ref]:
    """A construct, and for a domain all that is declared in it."""
    yield construct
    for model in revisions if construct.kind is Kind.DOMAIN else ():
        for kind in MEMBER_KINDS:
            declared = model.family(kind).items()
            yield from (Ref(kind, name) for name, each in declared if each.domain == construct.name)


def _members(change: Change, before: Model, after: Model) -> Iterable[Ref]:
    kind, name, _ = subject = change.subject
    if kind is Kind.SYSTEM:
        return _read_differently(before, after) if change.aspect == "format-changed" else ()
    if kind in (Kind.CONVERSION, Kind.TOPOLOGY):
        # They say what a specification may state, and where a system runs. No call evaluates them.
        return ()
    if kind is Kind.COMMAND and change.part == "outcome":
        return _of_outcome(change, before, after)
    if kind in (Kind.ACTOR, Kind.COMPONENT):
        return _of_access(change, before, after)
    if change.part in _PART_KINDS and change.member and kind in (Kind.ENTITY, Kind.VIEW):
        return [Ref(_PART_KINDS[change.part], name, change.member)]
    if change.aspect == "filter-changed":
        return [Ref(Kind.FILTER, name)]
    if change.aspect == "initial-state-changed":
        return [Ref(Kind.INITIAL, name)]
    if change.part == "terminal":
        # It says which moves a specification must have, and no call asks it.
        return ()
    return _whole(subject, (before, after))


def _of_outcome(change: Change, before: Model, after: Model) -> list[Ref]:
    command = change.subject.name
    if isinstance(change, Reordered):
        place = {name: index for index, name in enumerate(change.after)}
        swapped = (pair for pair in combinations(change.before, 2) if place[pair[0]] > place[pair[1]])
        selected = list(dict.fromkeys(name for pair in swapped for name in pair))
    elif change.aspect in _OF_SELECTION:
        selected = [change.member]
    elif change.aspect in _OF_CONSEQUENCE:
        return [Ref(Kind.OUTCOME, command, change.member)]
    elif change.aspect == "subject-changed":
        return _of_effect(change, before, after)
    else:
        return [change.subject]
    return [Ref(kind, command, name) for name in selected for kind in (Kind.CONDITION, Kind.OUTCOME)]


def _of_effect(change: Change, *revisions: Model) -> list[Ref]:
    """Its siblings read the row that it names, so only what it does to the same row is its own affair."""
    outcomes = (model.commands[change.subject.name].outcome(change.member) for model in revisions)
    was, now = (each and addressed(each) for each in outcomes)
    if not (was and now and (was.entity, was.instance) == (now.entity, now.instance)):
        return [change.subject]
    moves = (Ref(Kind.TRANSITION, each.entity, each.transition) for each in (was, now) if each.transition)
    return [Ref(Kind.OUTCOME, change.subject.name, change.member), *moves]


def _of_access(change: Change, before: Model, after: Model) -> Iterator[Ref]:
    """Actors and components also decide whether a caller needs to be an actor at all."""
    if change.part == "grant":
        yield Ref(Kind.GRANT, change.subject.name, change.member)
        if (change.member in before.grantees) != (change.member in after.grantees):
            yield from (Ref(kind, change.member) for kind in (Kind.COMMAND, Kind.VIEW))
        return
    yield change.subject
    for name in (
        before.commands.keys() & after.commands.keys() - before.grantees.keys() - after.grantees.keys()
    ):
        if senders(before, name) != senders(after, name):
            yield Ref(Kind.GRANT, "", name)


def _read_differently(before: Model, after: Model) -> Iterator[Ref]:
    """What either revision's text means otherwise under the other's format."""
    from ess.conform.http.routes import RETURNS_AT_200

    is_status_moved = (before.format < RETURNS_AT_200) != (after.format < RETURNS_AT_200)
    for model, other in ((before, after), (after, before)):
        own, reread = Program(model), Program(evolve(model, format=other.format))
        for name, command in model.commands.items():
            if _selection(own, name) != _selection(reread, name):
                yield Ref(Kind.COMMAND, name)
            elif is_status_moved:
                yield from (Ref(Kind.OUTCOME, name, each.name) for each in command.outcomes if each.returns)


def _selection(program: Program, command: str) -> object:
    rules = program.command(command).rules
    return senders(program.model, command), [(rule.guard, rule.answer.name) for rule in rules]


def _values_of(moved: Move, graph: Dependents, revisions: Sequence[Model]) -> Iterator[tuple[Ref, Move]]:
    """The members that hold a value of the moved type, at any depth."""
    pending, seen = [moved], {moved.member}
    for move in pending:
        for edge in users_of(graph, move.member):
            user, path = edge.dependent, move.path.then(edge)
            if user.kind is not Kind.TYPE:
                for touched, member in _holders(edge, revisions):
                    yield touched, evolve(move, member=member, path=path)
            elif user not in seen:
                seen.add(user)
                pending.append(evolve(move, member=user, path=path))


def _holders(edge: Edge, revisions: Sequence[Model]) -> Iterator[tuple[Ref, Ref]]:
    """What is touched when the edge's dependent handles a value of its type, and the member to name."""
    user, type_name = edge.dependent, edge.dependency.name
    if user.kind not in _FIELD_LISTS or edge.verb is Verb.SHAPED_BY:
        yield user, user
        return
    for declaration in filter(None, (model.family(user.kind).get(user.name) for model in revisions)):
        for attribute, kind in _FIELD_LISTS[user.kind].items():
            fields: tuple[Field, ...] = getattr(declaration, attribute)
            for member in (
                Ref(kind, user.name, each.name) for each in fields if type_name in names_in(each.type)
            ):
                # Every call has all of its inputs checked, and every row has an identity.
                is_always = kind is Kind.INPUT or (
                    user.kind is Kind.ENTITY and member.member == fields[0].name
                )
                yield user if is_always else member, member
