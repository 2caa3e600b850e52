"""From a history to a scenario: what it asserts at its end, and what it depends on."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache, cached_property

from attrs import define

from ess.conform.steps import Step
from ess.conform.suite import MAX_SCENARIOS, MAX_STEPS, Obstacle, Refusal, Scenario
from ess.conform.synthesis.arranging import Planner
from ess.conform.synthesis.assertions import Answers, Reader
from ess.conform.synthesis.history import History, Untestable
from ess.conform.synthesis.outside import with_fixtures_first
from ess.conform.synthesis.sending import Sender
from ess.conform.synthesis.sweeps import texts_in
from ess.conform.terms import Observed, Terms
from ess.errors import LimitError
from ess.logic import NoValueError
from ess.model.commands import Origin, Outcome, Read
from ess.model.members import Consistency, View
from ess.model.refs import Kind, Ref
from ess.model.system import Model
from ess.model.types import Field, TypeRef
from ess.semantics import Program, Row, value_at

_OTHER_ROWS = 2
"""Of one entity, that are read one by one where no view lists them together."""


@define
class Draft:
    steps: Sequence[Step]
    source: Sequence[Ref]
    setup: int = 0
    unread: Sequence[tuple[Ref, Untestable]] = ()
    """The views that could not be asserted."""

    def scenario(self, purpose: str) -> Scenario:
        steps, setup = with_fixtures_first(self.steps, self.setup)
        return Scenario(purpose, steps, tuple(dict.fromkeys(self.source)), setup)


class Drafter:
    """The tools that every kind of scenario is written with."""

    def __init__(self, program: Program) -> None:
        self.model, self.sender = program.model, Sender(program)
        self.planner, self.shapes = Planner(self.sender), self.sender.shapes
        self.steering = self.planner.steering
        self.answers, self.reader = Answers(self.model, self.shapes), Reader(self.sender, self.shapes)
        self._types_reached = cache(self._reached)
        self._to_send = cache(lambda name: self.types_in(self.model.commands[name].input))
        self._to_test: dict[tuple[str, str | None, int], list[Ref]] = {}
        self.actor_of = cache(lambda actor: [Ref(Kind.ACTOR, actor)] if actor else [])
        self._unchanged: dict[tuple[History, str, int], list[tuple[View, list[Step]]]] = {}
        self._to_say = cache(self._needed_to_say)

    def answered(self, history: History, *, reads_back: bool | None = None) -> Draft:
        """The history, with all that its last call must answer and leave behind.

        With `reads_back`, a call that changes nothing is shown to. That is the default above `ess/1`.
        """
        last, source = history.last, self.under_test(history)
        steps = [*last.before.steps, *last.sending, *self.answers.of(last), *last.closing]
        if isinstance(last.result.answer, Outcome):
            source += self.said_by(last.result.answer)
        read = self.read_back(history, reads_back)
        return Draft([*steps, *read.steps], [*source, *read.source], history.setup, read.unread)

    def read_back(self, history: History, even_if_unchanged: bool | None = None) -> Draft:
        """The views of the rows that the last call changed, or could have."""
        last, outcome = history.last, history.last.result.answer
        effects = (outcome.effect, *outcome.rows_effects) if isinstance(outcome, Outcome) else ()
        changed = dict.fromkeys(each.entity for each in effects if each)
        steps: list[Step] = []
        source: list[Ref] = []
        unread: list[tuple[Ref, Untestable]] = []
        for entity in changed:
            for view, read in self._every_view(history, entity):
                if isinstance(read, Untestable):
                    unread.append((Ref(Kind.VIEW, view.name), read))
                else:
                    steps += read
                    source.append(self.reader.view(view.name).ref)
        if not changed and (self.model.format > 1 if even_if_unchanged is None else even_if_unchanged):
            return self.read_fewest(history, self.sender.command(last.call.name).writes)
        return Draft(steps, source, unread=unread)

    def read_fewest(self, history: History, entities: Iterable[str]) -> Draft:
        """Of entities that the last call left as they were."""
        steps: list[Step] = []
        source: list[Ref] = []
        for entity in entities:
            rows, last = self._rows_concerned(history, entity), history.last
            # Every command that one state refuses is followed by the same reads.
            is_idle = history.rows is last.before.rows and not last.deliveries
            key = last.before if is_idle else history, entity, id(rows[0] if rows else None)
            if key not in self._unchanged:
                self._unchanged[key] = list(self._fewest_views(history, entity))
            for view, read in self._unchanged[key]:
                steps += read
                source.append(self.reader.view(view.name).ref)
        return Draft(steps, source)

    def _rows_concerned(self, history: History, entity: str) -> list[Row]:
        """The one that the last call names or changed comes first, even if it is gone; then the newest."""
        last = history.last
        keys = self.sender.command(last.call.name).keys
        named = (value_at(last.call.input, path) for path, key in keys.items() if key.entity == entity)
        stored, before = history.rows.get(entity, {}), last.before.rows.get(entity, {})
        own = [stored.get(key) or before.get(key) for name, key in last.result.changed if name == entity]
        own += [history.row(entity, each) for each in named if not own]
        rows = [*filter(None, own), *reversed(list(stored.values()))]
        return list({id(row): row for row in rows}.values())

    def _every_view(self, history: History, entity: str) -> Iterator[tuple[View, list[Step] | Untestable]]:
        views, rows = self.model.projections.get(entity, ()), self._rows_concerned(history, entity)
        seen, calls = self._published_and_stored(history, entity), []
        for view in views if rows else ():
            try:
                calls.append(self.reader.asking(history, view.name, rows[0]))
                yield view, self.reader.about(history, calls[-1], rows[0], seen)
            except Untestable as untestable:
                yield view, untestable
        askable = [
            each for each in views if self.reader.view(each.name).can_be_asked and not each.is_aggregate
        ]
        for row in rows[1 : 1 + _OTHER_ROWS] if askable else ():
            listing = (each for each in calls if not self.model.views[each.name].is_aggregate)
            if not any(self.reader.truth(history, each, row) for each in listing):
                yield from self._one_that_shows(history, askable, row)

    def _one_that_shows(
        self, history: History, views: list[View], row: Row
    ) -> Iterator[tuple[View, list[Step]]]:
        for view in views:
            with suppress(Untestable):
                if self.reader.truth(history, call := self.reader.asking(history, view.name, row), row):
                    yield view, self.reader.about(history, call, row)
                    return

    def _published_and_stored(self, history: History, entity: str) -> dict[int, Terms]:
        """What the subject must hold of a value that only the outcome's event reveals."""
        result = history.last.result
        if not isinstance(result.answer, Outcome) or entity in history.backlog.rewritten:
            return {}
        copies = {
            name: Observed(source.path[0], ".".join(source.path[1:]))
            for name, source in result.answer.sets.items()
            if isinstance(source, Read) and source.origin is Origin.PAYLOAD
        }
        return {id(history.row(entity, result.identity)): copies} if copies else {}

    def _fewest_views(self, history: History, entity: str) -> Iterator[tuple[View, list[Step]]]:
        """Enough to show each field that any view does, and the widest and promptest first."""
        rows, unseen = (
            self._rows_concerned(history, entity),
            {each.name for each in self.model.entities[entity].readable},
        )
        for view in sorted(self.model.projections.get(entity, ()), key=_narrowness):
            fields = {each.name for each in view.fields}
            if not view.is_aggregate and not unseen.isdisjoint(fields):
                with suppress(Untestable):
                    if not rows:
                        read = self.reader.read(history, self.reader.view(view.name).call)
                        if not read.facts.projection.source.provided:
                            yield (
                                view,
                                self.reader.steps(history, read.call, [self.reader.whole(history, read)]),
                            )
                        return
                    call = self.reader.asking(history, view.name, rows[0])
                    yield view, self.reader.about(history, call, rows[0])
                    unseen -= fields if self.reader.truth(history, call, rows[0]) else set()

    def under_test(self, history: History) -> list[Ref]:
        """What any scenario that tests the history's last call depends on."""
        call, outcome = history.last.call, history.last.result.answer
        if (key := (call.name, call.actor, id(outcome))) not in self._to_test:
            effects = (outcome.effect, *outcome.rows_effects) if isinstance(outcome, Outcome) else ()
            entities = [Ref(Kind.ENTITY, each.entity) for each in effects if each]
            self._to_test[key] = [*self.actor_of(call.actor), *self._to_send(call.name), *entities]
        return [*history.source, *self._to_test[key]]

    def said_by(self, outcome: Outcome) -> list[Ref]:
        return self._to_say(outcome.emits, outcome.error)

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


def _narrowness(view: View) -> tuple[bool, bool, int]:
    return view.filter is not None, view.consistency is Consistency.EVENTUAL, -len(view.fields)


class SuiteWriter(Drafter):
    """Collects the scenarios, and the refusals of those that cannot be written."""

    def __init__(self, program: Program, *, thorough: bool) -> None:
        super().__init__(program)
        self.is_thorough = thorough
        self.is_extended = thorough or self.model.format > 1
        """Under `ess/1` the default suite has the reference's scenarios, and no others."""
        self.scenarios: dict[str, Scenario] = {}
        self.refusals: list[Refusal] = []
        self._steps = 0

    @cached_property
    def texts(self) -> dict[str, list[str]]:
        return texts_in(self.model)

    def write(self, name: str, purpose: str, construct: Ref, draft: Callable[[], Draft]) -> None:
        """A scenario that is obliged, or else its refusal."""
        try:
            drafted = draft()
        except Untestable as untestable:
            self.refuse(name, construct, untestable)
        except (NoValueError, LimitError) as problem:
            mend = "loosen the type, or give the input an `example`"
            self.refuse(name, construct, Untestable(str(problem), mend, Obstacle.NOT_FOUND))
        else:
            self._add(name, purpose, drafted)

    def vary(self, name: str, purpose: str, draft: Callable[[], Draft | None]) -> bool:
        """A variation that no values allow is not obliged, so it has no refusal."""
        try:
            drafted = draft()
        except (Untestable, NoValueError, LimitError):
            return False
        if drafted is not None:
            repeats = (
                f"{name}/{number}" if number > 1 else name for number in range(1, len(self.scenarios) + 2)
            )
            self._add(next(each for each in repeats if each not in self.scenarios), purpose, drafted)
        return drafted is not None

    def _add(self, name: str, purpose: str, draft: Draft) -> None:
        self.scenarios[name] = draft.scenario(purpose)
        for view, untestable in draft.unread:
            self.refuse(f"{name}/view/{view.name}", view, untestable)
        self._steps += len(draft.steps)
        check_size(self.model, len(self.scenarios), self._steps)

    def handed_over(self) -> tuple[dict[str, Scenario], list[Refusal], int]:
        """What has been written since it was last asked, and how many steps that has."""
        written = self.scenarios, self.refusals, self._steps
        self.scenarios, self.refusals, self._steps = {}, [], 0
        return written

    def refuse(self, name: str, construct: Ref, why: Untestable) -> None:
        self.refusals.append(Refusal(name, construct, why.cause, why.mend, why.obstacle))


def check_size(model: Model, scenarios: int, steps: int = 0) -> None:
    if scenarios > MAX_SCENARIOS or steps > MAX_STEPS:
        limit = f"{MAX_SCENARIOS:,} scenarios" if scenarios > MAX_SCENARIOS else f"{MAX_STEPS:,} steps"
        raise LimitError(f"the suite of `{model.system}` would have more than the limit of {limit}")
