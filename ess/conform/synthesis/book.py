"""The scenarios and refusals written so far, and the tools that every kind of scenario is written with."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from ess.conform.steps import Step
from ess.conform.suite import Refusal, Scenario
from ess.conform.synthesis.reading import Reader
from ess.conform.synthesis.results import Results
from ess.conform.synthesis.routes import Stories
from ess.conform.synthesis.sending import Sender
from ess.conform.synthesis.solving import Solver
from ess.conform.synthesis.stage import Stage
from ess.conform.synthesis.story import Story, Stuck
from ess.errors import LimitError
from ess.model.commands import Outcome
from ess.model.refs import Kind, Ref
from ess.model.system import Model
from ess.model.types import Field, TypeRef

MAX_SCENARIOS = 250_000
MAX_STEPS = 10_000_000


class Draft(NamedTuple):
    steps: Sequence[Step]
    source: Sequence[Ref]
    setup: int
    unread: Sequence[tuple[Ref, Stuck]] = ()
    """The views that could not be asserted."""


class Book:
    def __init__(self, model: Model) -> None:
        self.model, self.stage = model, Stage(model)
        self.sender = Sender(self.stage)
        self.solver = Solver(self.sender)
        self.stories = Stories(self.solver)
        self.results, self.reader = Results(model), Reader(self.stage)
        self.scenarios: dict[str, Scenario] = {}
        self.refusals: list[Refusal] = []
        self._steps = 0
        self._types_reached = cache(self._reached)
        self._sending = cache(self._needed_to_send)
        self._saying = cache(self._needed_to_say)

    def write(self, name: str, purpose: str, construct: Ref, draft: Callable[[], Draft]) -> None:
        """A scenario or, when the draft is stuck, its refusal."""
        try:
            self.add(name, purpose, draft())
        except Stuck as stuck:
            self.refusals.append(Refusal(name, construct, stuck.cause, stuck.mend))

    def add(self, name: str, purpose: str, draft: Draft) -> None:
        self.scenarios[name] = Scenario(
            purpose, tuple(draft.steps), tuple(dict.fromkeys(draft.source)), draft.setup
        )
        for view, stuck in draft.unread:
            self.refusals.append(Refusal(f"{name}/view/{view.name}", view, stuck.cause, stuck.mend))
        self._steps += len(draft.steps)
        check_size(self.model, len(self.scenarios), self._steps)

    def answered(self, story: Story) -> Draft:
        """The story, with all that its last command must answer and leave behind."""
        scene, outcome = story.scene, story.scene.aim.answer
        steps = [*scene.before.steps, *scene.sending, *self.results.of(scene), *scene.closing]
        source = self.under_test(story)
        unread: list[tuple[Ref, Stuck]] = []
        if isinstance(outcome, Outcome):
            source += self.said_by(outcome)
            if outcome.effect is not None:
                for view, read in self._views(story, outcome.effect.entity):
                    if isinstance(read, Stuck):
                        unread.append((view, read))
                    else:
                        steps += read
                        source.append(view)
        return Draft(steps, source, story.setup, unread)

    def under_test(self, story: Story) -> list[Ref]:
        """What any scenario that tests the story's last command depends on."""
        command, outcome = story.scene.aim.command, story.scene.aim.answer
        source = [*story.source, *self._sending(command.name)]
        if isinstance(outcome, Outcome) and outcome.effect is not None:
            source.append(Ref(Kind.ENTITY, outcome.effect.entity))
        return source

    def actor_of(self, command: str) -> list[Ref]:
        actor = self.stage.roles[command].actor
        return [Ref(Kind.ACTOR, actor.name)] if actor else []

    def said_by(self, outcome: Outcome) -> list[Ref]:
        return self._saying(outcome.emits, outcome.error)

    def _needed_to_send(self, command: str) -> list[Ref]:
        return self.actor_of(command) + self.types_in(self.model.commands[command].input)

    def _needed_to_say(self, emits: tuple[str, ...], error: str | None) -> list[Ref]:
        found = []
        for kind, names in ((Kind.EVENT, emits), (Kind.ERROR, [error] if error else [])):
            for name in names:
                found += [Ref(kind, name), *self.types_in(self.model.family(kind)[name].fields)]
        return found

    def types_in(self, fields: Iterable[Field]) -> list[Ref]:
        return [ref for each in fields for ref in self._types_reached(each.type)]

    def _reached(self, type_ref: TypeRef) -> list[Ref]:
        return [Ref(Kind.TYPE, name) for name in sorted(self.model.types_reached([type_ref]))]

    def _views(self, story: Story, entity: str) -> Iterator[tuple[Ref, list[Step] | Stuck]]:
        scene = story.scene
        settled = story.row(entity, scene.happening.identity)
        row = settled or scene.written(entity) or scene.happening.subject
        for view in self.model.projections.get(entity, ()) if row else ():
            assert row is not None
            try:
                yield Ref(Kind.VIEW, view.name), self.reader.after(story, view, row, is_gone=settled is None)
            except Stuck as stuck:
                yield Ref(Kind.VIEW, view.name), stuck


def check_size(model: Model, scenarios: int, steps: int = 0) -> None:
    if scenarios > MAX_SCENARIOS or steps > MAX_STEPS:
        limit = f"{MAX_SCENARIOS:,} scenarios" if scenarios > MAX_SCENARIOS else f"{MAX_STEPS:,} steps"
        raise LimitError(f"the suite of `{model.system}` would have more than the limit of {limit}")
