"""The way to each state of an entity, and the story of each outcome."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator

from ess.conform.synthesis.arranging import FULL_EFFORT, Arranger, Held
from ess.conform.synthesis.solving import Solver
from ess.conform.synthesis.story import Move, Story, Stuck
from ess.model.commands import Marker, Outcome
from ess.model.members import STATE
from ess.model.precedence import Answer, supplied_identity


class Routes:
    def __init__(self, arranger: Arranger) -> None:
        self.arranger, self.stage, self.model = arranger, arranger.stage, arranger.model
        self._states: dict[str, dict[str, Held]] = {}
        self._sent: dict[tuple[str, str, str], Story] = {}
        """The steps of routes, by command, outcome and the state before, which are scenarios too."""

    def states(self, entity: str) -> dict[str, Held]:
        """A row in each state that one can be driven to, by the shortest route; the nearest first."""
        if entity not in self._states:
            self._states[entity] = self.explore(self.arranger.opening, entity)
        return self._states[entity]

    def explore(self, opening: Story, name: str) -> dict[str, Held]:
        entity = self.model.entities[name]
        onward: dict[str, list[tuple[str, Move]]] = {}
        takers = [
            (move.outcome.effect.transition, move)
            for move in self.stage.effects.get(name, ())
            if move.outcome.effect and move.outcome.effect.transition
        ]
        for transition, move in sorted(takers, key=lambda pair: pair[0]):
            for source in entity.transitions[transition].sources:
                onward.setdefault(source, []).append((entity.transitions[transition].target, move))
        found: dict[str, Held] = {}
        starts = [
            (move.outcome.effect.into or entity.initial, move)
            for move in self.arranger.creators(name)
            if move.outcome.effect
        ]
        queue = deque([(Held(opening), "", starts)])
        while queue:
            held, state, ways = queue.popleft()
            for target, move in ways:
                if target in found or not (story := self.arranger.optional(held, move, FULL_EFFORT)):
                    continue
                if opening is self.arranger.opening:
                    self._sent[move.command.name, move.outcome.name, state] = story
                # A binding may have taken the row further.
                row = story.row(name, story.scene.happening.identity)
                if (
                    row is not None
                    and row[STATE] not in found
                    and row in story.addressable(name)
                    and name not in story.backlog.unsettled
                ):
                    found[row[STATE]] = Held(story, name, row[entity.identity.name])
                    queue.append((found[row[STATE]], row[STATE], onward.get(row[STATE], [])))
        return found

    def story(self, move: Move) -> Story | None:
        outcome, order = move.outcome, self.stage.roles[move.command.name].order
        nothing = Held(self.arranger.opening)
        if outcome.condition.marker is Marker.UNKNOWN_INSTANCE:
            addressing = [each for each in order.branches if each.effect and each.effect.addresses_row]
            branches = [outcome] if order.needs_subject else addressing
            return first(
                lambda each: self.arranger.attempt(nothing, Move(move.command, each), outcome, FULL_EFFORT),
                branches,
            )
        if outcome.condition.marker is Marker.EXISTING_INSTANCE:
            entity = next(
                (
                    each.effect.entity
                    for each in move.command.outcomes
                    if each.effect and supplied_identity(each)
                ),
                None,
            )
            return self._from(move, outcome, self._candidates(entity, None)) if entity else None
        effect = outcome.effect if outcome.effect and outcome.effect.addresses_row else None
        if (
            effect is None
            and order.needs_subject
            and not any(each is outcome for each in order.before_subject)
        ):
            effect = order.subject
        if effect is None:
            return (
                self._sent.get((move.command.name, outcome.name, ""))
                or self._from(move, outcome, [("", nothing)])
                or self._beside_a_row(move)
            )
        moved = (
            self.model.entities[effect.entity].transitions.get(effect.transition or "")
            if effect is outcome.effect
            else None
        )
        allowed = [
            state
            for state in (moved.sources if moved else outcome.condition.subject_states)
            if state in (outcome.condition.subject_states or [state])
        ]
        return self._from(move, outcome, self._candidates(effect.entity, allowed or None))

    def in_state(self, move: Move, answer: Answer, entity: str, state: str) -> Story | None:
        story = self._from(move, answer, self._candidates(entity, [state]))
        subject = story and story.scene.before.row(entity, self.states(entity)[state].identity)
        return story if subject and subject[STATE] == state else None

    def _beside_a_row(self, move: Move) -> Story | None:
        """A refusal with no subject of its own may be outranked by a sibling's missing one."""
        subject = self.stage.roles[move.command.name].order.subject
        return self._from(move, move.outcome, list(self.states(subject.entity).items())) if subject else None

    def _candidates(self, entity: str, states: list[str] | None) -> list[tuple[str, Held]]:
        reached = self.states(entity)
        if states is not None and len(states) == 1:
            found = [(states[0], reached[states[0]])] if states[0] in reached else []
        else:
            found = [(state, held) for state, held in reached.items() if states is None or state in states]
        if found:
            return found
        if not self.arranger.creators(entity):
            raise Stuck(
                f"no outcome creates a `{entity}`", f"give a command an outcome with `creates: {entity}`"
            )
        where = (
            f" to {' or '.join(f'`{state}`' for state in states)}" if states and reached else " into being"
        )
        raise Stuck(
            f"no sequence of commands was found that surely brings a `{entity}`{where}",
            "see the refusals of the outcomes on the way there",
        )

    def _from(self, move: Move, answer: Answer, candidates: list[tuple[str, Held]]) -> Story | None:
        def tried(effort: int, candidate: tuple[str, Held]) -> Story | None:
            known = (
                self._sent.get((move.command.name, move.outcome.name, candidate[0]))
                if answer is move.outcome
                else None
            )
            return known or self.arranger.attempt(candidate[1], move, answer, effort)

        return first(lambda pair: tried(*pair), self._efforts(move, candidates))

    def _efforts(
        self, move: Move, candidates: list[tuple[str, Held]]
    ) -> Iterator[tuple[int, tuple[str, Held]]]:
        yield from ((0, each) for each in candidates)
        role = self.stage.roles[move.command.name]
        if role.related or any(each.subject for each in role.conditions):
            yield from ((FULL_EFFORT, each) for each in candidates[:2])
            entity = candidates[0][1].entity if candidates else ""
            # Another way of creating the row may give it other values.
            for creator in self.arranger.creators(entity)[1:]:
                if story := self.arranger.optional(Held(self.arranger.opening), creator, 1):
                    yield FULL_EFFORT, ("?", Held(story, entity, story.scene.happening.identity))


def first(attempt: Callable[..., Story | None], options: Iterable[object]) -> Story | None:
    """The first story that works. If none does, the first obstacle that was met is raised."""
    obstacle = None
    for option in options:
        try:
            if story := attempt(option):
                return story
        except Stuck as stuck:
            obstacle = obstacle or stuck
    if obstacle is not None:
        raise obstacle
    return None


class Stories:
    """Each outcome's story, told once."""

    def __init__(self, solver: Solver) -> None:
        self.solver, self.stage, self.model = solver, solver.stage, solver.model
        self._told: dict[tuple[str, str], Story | Stuck] = {}
        self._obstacle: Stuck | None = None
        try:
            opening = solver.sender.opening()
        except Stuck as stuck:
            opening, self._obstacle = Story(), stuck
        self._routes = Routes(Arranger(solver, opening, links=True))
        self._unlinked = Routes(Arranger(solver, opening, links=False))
        self._bare = Routes(Arranger(solver, Story(), links=True))

    @property
    def routes(self) -> Routes:
        if self._obstacle is not None:
            raise self._obstacle
        return self._routes

    def of(self, move: Move) -> Story:
        """Raises `Stuck`."""
        key = move.command.name, move.outcome.name
        if key not in self._told:
            try:
                self.solver.doubt = None
                self._told[key] = first(
                    lambda routes: routes.story(move), self._ways(move)
                ) or self.unreached(move.outcome)
            except Stuck as stuck:
                self._told[key] = stuck
        if isinstance(told := self._told[key], Stuck):
            raise Stuck(told.cause, told.mend)
        return told

    def unreached(self, outcome: Outcome) -> Stuck:
        if self.solver.doubt:
            return Stuck(
                f"no input was found that reaches `{outcome.name}`: {self.solver.doubt}",
                "simplify its guard, or give the input an `example`",
            )
        cause = f"no input and set-up were found for which `{outcome.name}` is surely the answer"
        return Stuck(
            cause,
            "see what `ess validate` warns of, and fill each stored field that a guard reads with `sets`",
        )

    def _ways(self, move: Move) -> Iterator[Routes]:
        yield self.routes
        if self.stage.links and self.stage.roles[move.command.name].related:
            yield self._unlinked
        # A command that the preconditions send may not be able to succeed a second time.
        if any(each.command == move.command.name for each in self.model.preconditions):
            yield self._bare
