"""For each change, a scenario that the new revision passes and a system built to the old one fails."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from enum import StrEnum
from functools import cached_property
from itertools import islice

from attrs import frozen
from msgspec.structs import replace

from ess import exact_json
from ess.conform.interpreter import Interpreter
from ess.conform.runner import Problem, Status, run
from ess.conform.steps import ConfigureExternalOutcome, DeliverEvent, ExecuteCommand, QueryView
from ess.conform.suite import SUITE_VERSION, Provenance, Scenario, Suite
from ess.conform.synthesis import NOW, StandIns, Untestable, scenario_of, synthesize
from ess.conform.synthesis.drafts import Drafter
from ess.conform.synthesis.values import LATE
from ess.delta import Added, Change, Delta, Direction, Proof, Reconstrained, Respelled, Retyped
from ess.delta.causes import is_all_behaviour
from ess.delta.examples import Telling
from ess.delta.proofs import prove
from ess.delta.values import Revisions
from ess.errors import LimitError
from ess.logic import NoValueError
from ess.logic.lockstep import MAX_DETOURS, Example, Lockstep, Search
from ess.logic.setups import Effort
from ess.logic.ways import Obstacle, Side, Way
from ess.model.data import leaves
from ess.model.members import Actor
from ess.model.refs import Kind, Ref

PREFIX = "witness/"
MAX_WAYS = 8
"""That are searched in vain for one change."""
MAX_VARIANTS = 50
"""Of one type, that are searched for a witness. A search costs as much as the type has variants."""
_EXAMPLES = 4
_HOLDERS = {Kind.OUTCOME: Kind.COMMAND, Kind.TRANSITION: Kind.ENTITY}
_SENDING = (ConfigureExternalOutcome, DeliverEvent, ExecuteCommand, QueryView)


class Untold(StrEnum):
    """Why a change has no witness."""

    DOCUMENTATION = "documentation"
    NO_DIFFERENCE = "no-difference"
    """Proved: by itself it changes nothing that any call or read gets."""
    LEFT_OPEN = "left-open"
    REMOVED = "removed"
    UNOBSERVABLE = "unobservable"
    NOT_MODELLED = "not-modelled"
    NOT_FOUND = "not-found"


_OBSTACLES = {
    Obstacle.OLD_IS_OPEN: Untold.LEFT_OPEN,
    Obstacle.NEW_IS_OPEN: Untold.LEFT_OPEN,
    Obstacle.UNSEEN: Untold.UNOBSERVABLE,
    Obstacle.GONE: Untold.REMOVED,
    Obstacle.NOT_MODELLED: Untold.NOT_MODELLED,
}


@frozen
class Witness:
    """After `calls`, a system built to the old revision gives `was`, and the new revision asks for `now`."""

    id: str
    scenario: Scenario
    calls: tuple[str, ...]
    was: str
    now: str


@frozen
class Unwitnessed:
    reason: Untold
    detail: str
    """A sentence."""

    @property
    def is_harmless(self) -> bool:
        return self.reason in (Untold.DOCUMENTATION, Untold.NO_DIFFERENCE)


@frozen
class Witnesses:
    """By change id. Each change is in one of the two, and those that are seen together share a witness."""

    witnessed: Mapping[str, Witness]
    unwitnessed: Mapping[str, Unwitnessed]

    @property
    def scenarios(self) -> dict[str, Scenario]:
        return {each.id: each.scenario for each in sorted(self.witnessed.values(), key=lambda each: each.id)}


def witnesses(delta: Delta) -> Witnesses:
    finder = _Finder(delta)
    found = {change.id: finder.of(change) for change in delta}
    for change in (
        each for each in delta if isinstance(each, Added) and isinstance(found[each.id], Unwitnessed)
    ):
        found[change.id] = finder.using(change) or found[change.id]
    return Witnesses(
        {name: each for name, each in found.items() if isinstance(each, Witness)},
        {name: each for name, each in found.items() if isinstance(each, Unwitnessed)},
    )


@frozen
class _Found:
    witness: Witness
    touched: set[Ref]
    values: set[object]
    """Every scalar that it sends or leaves stored."""


class _Finder:
    def __init__(self, delta: Delta) -> None:
        self.delta, self.behaviour = delta, delta.behaviour
        self._lockstep = Lockstep(self.behaviour.one_step, StandIns, (NOW, LATE))
        self._by_way: dict[Way, Witness | Unwitnessed] = {}
        self._by_steps: dict[bytes, Witness] = {}
        self._found: list[_Found] = []
        self._variants: Counter[Ref] = Counter()
        self._uses = (
            Revisions(delta.before, delta.after, prove=False),
            Revisions(delta.after, delta.before, prove=False),
        )

    def of(self, change: Change) -> Witness | Unwitnessed:
        if change.is_documentation:
            return Unwitnessed(Untold.DOCUMENTATION, "No running system can observe it.")
        if change.is_unmodelled:
            return Unwitnessed(Untold.NOT_MODELLED, "The meaning of this key is not modelled.")
        self._variants[change.subject] += change.part == "variant"
        if change.part == "variant" and self._variants[change.subject] > MAX_VARIANTS:
            bound = f"The search reached its bound of {MAX_VARIANTS} changed variants of one type."
            return Unwitnessed(Untold.NOT_FOUND, bound)
        missed: list[Unwitnessed] = []
        hidden: list[tuple[Way, Obstacle]] = []
        effort = Effort(MAX_DETOURS)
        for way in self.behaviour.ways_showing(change):
            if way.obstacle is not None:
                hidden.append((way, way.obstacle))
            elif len(missed) < MAX_WAYS and self.behaviour.one_step.is_open(way, *Side):
                if way not in self._by_way:
                    self._by_way[way] = self._along(way, change, effort)
                if isinstance(found := self._by_way[way], Witness):
                    return found
                missed += [found] * (not found.is_harmless)
        if missed and (planned := self._from_the_suite(change)):
            return planned
        blocked = (_blocked(obstacle) for way, obstacle in hidden if self._is_real(way))
        return next(iter(missed), None) or next(blocked, None) or self._by_itself(change)

    @cached_property
    def _drafter(self) -> Drafter:
        return Drafter(self.behaviour.differences.programs[Side.NEW])

    def _is_real(self, way: Way) -> bool:
        return not self.behaviour.is_unseen(way) and self.behaviour.one_step.is_open(way, *Side)

    def _along(self, way: Way, change: Change, effort: Effort) -> Witness | Unwitnessed:
        if self.behaviour.is_unseen(way):
            return Unwitnessed(Untold.NO_DIFFERENCE, "Nothing reads what it stores.")
        search, doubt = Search(self._lockstep, way, effort), None
        for example in islice(search.examples(), _EXAMPLES):
            try:
                if witness := self._written(example, way, change):
                    return witness
                doubt = Unwitnessed(Untold.UNOBSERVABLE, Obstacle.UNSEEN.value)
            except Untestable as error:
                doubt = Unwitnessed(Untold.UNOBSERVABLE, f"No scenario can show it: {error.cause}.")
            except (NoValueError, LimitError) as error:
                doubt = Unwitnessed(Untold.NOT_FOUND, f"No witness was found: {error}.")
        if doubt is None and search.obstacle is not None:
            return _blocked(search.obstacle)
        return doubt or Unwitnessed(Untold.NOT_FOUND, f"No witness was found: {search.doubt}.")

    def _written(self, example: Example, way: Way, change: Change) -> Witness | None:
        """Its scenario is run on both revisions, so a mistake in the search cannot give a false witness."""
        after, seen, told = self.delta.after, example.discrepancy, Telling(example)
        is_counted = seen.is_set_off and seen.about is not None and seen.about.kind is Kind.EVENT
        scenario = scenario_of(
            self._drafter,
            example.calls,
            f"Gives {told.now}, where the earlier revision gave {told.was}.",
            silent=[
                name
                for name in [way.subject.name]
                if way.subject.kind is Kind.BINDING and name in after.bindings
            ],
            counted=[seen.about.name]
            if is_counted and seen.about and seen.about.name in after.events
            else [],
        )
        if known := self._by_steps.get(written := exact_json.encode(scenario.steps)):
            return known
        if (confirmed := self._confirmed(scenario)) is None:
            return None
        witness = Witness(PREFIX + change.id, confirmed[0], told.lines, told.was, told.now)
        self._by_steps[written] = witness
        _, new, touched = self._interpreters
        held = [
            [dict(call.input or {}) for call in example.calls],
            [[*rows.values()] for rows in new.rows.values()],
        ]
        self._found.append(_Found(witness, {*touched, *scenario.source}, set(leaves(held))))
        return witness

    def _confirmed(self, scenario: Scenario) -> tuple[Scenario, Problem] | None:
        """As a witness, and how it fails on the old revision, if it does and passes on the new."""
        before, after = self.delta.before, self.delta.after
        # A precondition that the old revision may not meet is under test, and no mere set-up.
        setup = scenario.setup if self._has_the_same_setup else 0
        bound = replace(scenario, against=before.digest, setup=setup)
        suite = Suite(Provenance(SUITE_VERSION, after.system, f"v{after.version}", ""), {PREFIX: bound})
        old, new, touched = self._interpreters
        touched.clear()
        result = run(suite, old).results[PREFIX]
        is_telling = result.status is Status.FAILED and run(suite, new).passed
        return (bound, result.problem) if is_telling and result.problem else None

    @cached_property
    def _has_the_same_setup(self) -> bool:
        before, after = self.delta.before, self.delta.after
        sent = {each.command for each in after.preconditions}
        return before.preconditions == after.preconditions and not any(
            each.subject.name in sent or each.member in sent for each in self.delta
        )

    def _from_the_suite(self, change: Change) -> Witness | None:
        """The planner can do what the search cannot, such as deliver an event from outside.

        A scenario is taken only if it meets nothing that another change has a bearing on.
        """
        own = self.behaviour.bearing_of(change)

        def is_its_own(refs: Iterable[Ref]) -> bool:
            declared = (Ref(_HOLDERS.get(each.kind, each.kind), each.name) for each in refs)
            return all(self._bearings[each] == (each in own) for each in declared)

        owners = [each for each in sorted(own) if is_its_own([each])][:MAX_WAYS]
        for scenario in synthesize(self.delta.after, only=owners).scenarios.values() if owners else ():
            found = self._confirmed(scenario) if is_its_own(scenario.source) else None
            if found and is_its_own(self._interpreters[2]):
                bound, problem = found
                taken = bound.steps[: problem.number]
                sent = tuple(str(each) for each in taken if isinstance(each, _SENDING))
                # What was seen may hold the time of day.
                return Witness(PREFIX + change.id, bound, sent, "something else", problem.step)
        return None

    @cached_property
    def _bearings(self) -> Counter[Ref]:
        """How many changes have a bearing on each declaration."""
        return Counter(each for change in self.delta for each in self.behaviour.bearing_of(change))

    @cached_property
    def _interpreters(self) -> tuple[Interpreter, Interpreter, set[Ref]]:
        touched: set[Ref] = set()
        return Interpreter(self.delta.before), Interpreter(self.delta.after, touched=touched), touched

    def using(self, change: Change) -> Witness | None:
        """The witness of another change, which cannot be passed without what this one adds."""
        if not self._by_itself(change).is_harmless or next(self.behaviour.ways_showing(change), None):
            return None
        kinds = {"": change.subject.kind, "field": Kind.FIELD, "transition": Kind.TRANSITION}
        ref = Ref(kinds.get(change.part, Kind.SYSTEM), change.subject.name, change.member)
        if change.part == "variant":
            entity = Ref(Kind.ENTITY, change.subject.name.removesuffix(".State"))
            return next(
                (
                    each.witness
                    for each in self._found
                    if entity in each.touched and change.member in each.values
                ),
                None,
            )
        return next((each.witness for each in self._found if ref in each.touched), None)

    def _by_itself(self, change: Change) -> Unwitnessed:
        """No call gets anything else because of it. That is a proof if all that it means is behaviour."""
        kind = change.subject.kind
        if isinstance(change.before, Actor) and change.before.may:
            return _blocked(Obstacle.GONE)
        if is_all_behaviour(change) or change.kind == "version-changed" or kind is Kind.CONVERSION:
            return _NO_DIFFERENCE
        if isinstance(change, Respelled) or change.kind == "domain-changed":
            return Unwitnessed(
                Untold.UNOBSERVABLE, "Scenarios use declared names, so only a transport sees it."
            )
        if (
            change.part in ("field", "input", "variant")
            or isinstance(change, Retyped | Reconstrained)
            or change.kind in _OF_VALUES
        ):
            return self._of_a_value(change)
        return _blocked(Obstacle.UNSEEN)

    def _of_a_value(self, change: Change) -> Unwitnessed:
        """Whatever callers send is let in alike, so it can only bound the values that the system chooses."""
        name, kind = change.subject.name, change.subject.kind
        if kind is Kind.TYPE:
            is_state = name.removesuffix(".State") in self.delta.after.entities
            is_shown = not is_state and any(
                each.use_of(name).consumers or name in self._in_credentials for each in self._uses
            )
        else:
            is_shown = change.part != "input" and change.kind != "params-changed"
        if not is_shown or self._direction(change) is Direction.EQUIVALENT:
            return _NO_DIFFERENCE
        if change.aspect == "removed" and change.part == "field":
            return Unwitnessed(Untold.REMOVED, "A system that still sends the field conforms.")
        return Unwitnessed(Untold.LEFT_OPEN, "It only bounds values that the system chooses for itself.")

    @cached_property
    def _in_credentials(self) -> set[str]:
        after = self.delta.after
        return after.types_reached(each.type for actor in after.actors.values() for each in actor.attributes)

    def _direction(self, change: Change) -> Direction | None:
        found = change.proof or prove(self.delta.before, self.delta.after, change)
        return found.relation if isinstance(found, Proof) else None


_OF_VALUES = ("kind-changed", "params-changed", "response-changed")
_NO_DIFFERENCE = Unwitnessed(Untold.NO_DIFFERENCE, "It is proved that by itself it changes no answer.")


def _blocked(obstacle: Obstacle) -> Unwitnessed:
    return Unwitnessed(_OBSTACLES[obstacle], obstacle.value)
