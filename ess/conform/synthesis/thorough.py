"""Scenarios that vary an outcome's own: other values, other states, and guards that overlap."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

from ess import exact_json
from ess.conform.synthesis import probes
from ess.conform.synthesis.arranging import Held
from ess.conform.synthesis.book import Book
from ess.conform.synthesis.probes import Probe
from ess.conform.synthesis.story import Move, Story, Stuck
from ess.conform.synthesis.tracing import Trace
from ess.model.commands import Command, Marker
from ess.model.precedence import NoAnswer
from ess.model.predicates import Predicate
from ess.model.scopes import input_scope, row_scope
from ess.model.spelling import spell

_Place = Callable[[Trace, Predicate], Predicate]


class Variations:
    """A variation that no values allow is not obliged, so it has no refusal."""

    def __init__(self, book: Book, command: Command) -> None:
        self.book, self.command, self.order = book, command, book.stage.roles[command.name].order
        self.stories = dict(self._told())
        self._seen = {exact_json.encode(story.steps) for story in self.stories.values()}

    def write_overlaps(self) -> None:
        """Where two guards on the input both hold, the one that precedence names answers."""
        guarded = [
            (each, each.condition.when)
            for each in self.order.in_order
            if each.condition.when and not each.condition.external
        ]
        for number, (winner, _) in enumerate(guarded):
            for loser, guard in guarded[number + 1 :] if winner.name in self.stories else ():
                goal = partial(_on, Trace.on_input, (guard,))
                if story := self.book.solver.refined(self.stories[winner.name], goal):
                    purpose = f"`{winner.name}` answers where the guard of `{loser.name}` holds too"
                    self.book.add(
                        f"{self.command.name}/outcome/{winner.name}/over/{loser.name}",
                        purpose,
                        self.book.answered(story),
                    )

    def write_probes(self) -> None:
        for place, probe in self._probes():
            for name, story in self.stories.items():
                found = self.book.solver.refined(story, partial(_on, place, (probe.test, *probe.context)))
                self._add(f"{name}/with/{probe.label}", f"`{name}` with `{spell(probe.test)}`", found)

    def write_states(self) -> None:
        for outcome in self.command.outcomes:
            effect = outcome.effect if outcome.effect and outcome.effect.addresses_row else self.order.subject
            if effect is None or outcome.name not in self.stories or outcome.condition.marker is not None:
                continue
            routes = self.book.stories.routes
            moved = (
                self.book.model.entities[effect.entity].transitions.get(effect.transition or "")
                if effect is outcome.effect
                else None
            )
            for state in moved.sources if moved else routes.states(effect.entity):
                try:
                    story = routes.in_state(Move(self.command, outcome), outcome, effect.entity, state)
                except Stuck:
                    continue
                self._add(
                    f"{outcome.name}/from/{state}",
                    f"`{outcome.name}` on a `{effect.entity}` that is `{state}`",
                    story,
                )

    def write_missing_row(self) -> None:
        """For an identity that no row has: what stands in for `unknown_instance`, or at least no event."""
        answer = self.order.unknown_instance or NoAnswer.UNKNOWN_INSTANCE
        for branch in self.order.in_order:
            if branch.effect is not None and branch.effect.addresses_row:
                with suppress(Stuck):
                    arranger = self.book.stories.routes.arranger
                    story = arranger.attempt(Held(arranger.opening), Move(self.command, branch), answer, 0)
                    self._add(f"{branch.name}/without-a-row", f"no `{branch.name}` for a missing row", story)

    def _told(self) -> Iterator[tuple[str, Story]]:
        for outcome in self.command.outcomes:
            if outcome.condition.marker is not Marker.WRONG_STATE:
                try:
                    yield outcome.name, self.book.stories.of(Move(self.command, outcome))
                except Stuck:
                    continue

    def _probes(self) -> Iterator[tuple[_Place, Probe]]:
        model, subject = self.book.model, self.order.subject
        for condition in self.book.stage.roles[self.command.name].conditions:
            if condition.when is not None:
                yield from (
                    (Trace.on_input, each)
                    for each in probes.of_guard(model, input_scope(model, self.command), condition.when)
                )
            if condition.subject is not None and subject is not None:
                scope = row_scope(model, self.command, model.entities[subject.entity])
                yield from (
                    (Trace.on_subject, each) for each in probes.of_guard(model, scope, condition.subject)
                )
        yield from ((Trace.on_input, each) for each in probes.of_inputs(model, self.command.input))

    def _add(self, name: str, purpose: str, story: Story | None) -> None:
        if story is None or (written := exact_json.encode(story.steps)) in self._seen:
            return
        self._seen.add(written)
        name = first_name = f"{self.command.name}/outcome/{name}"
        for repeat in range(2, len(self._seen) + 2):
            if name not in self.book.scenarios:
                break
            name = f"{first_name}/{repeat}"
        self.book.add(name, f"`{self.command.name}` answers {purpose}", self.book.answered(story))


def _on(place: _Place, tests: tuple[Predicate, ...], trace: Trace) -> list[Predicate]:
    return [place(trace, test) for test in tests]
