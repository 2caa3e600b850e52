"""The steps that assert what a command answered, and what a view shows."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any

from attrs import define, evolve

from ess.conform import steps
from ess.conform.expectations import Contains, Excludes, Expectation, Rows
from ess.conform.shapes import Shapes
from ess.conform.steps import Step
from ess.conform.synthesis.history import History, SentCall, Untestable
from ess.conform.synthesis.sending import Sender, sent_terms
from ess.conform.synthesis.values import LATE, NOW, Names, Style, from_now, is_stand_in, known, name_key
from ess.conform.terms import Observed, Returned, Term, Terms
from ess.logic import Possible
from ess.logic.symbolic import Symbolic
from ess.model.commands import Marker, Origin, Outcome, Read
from ess.model.data import OPEN
from ess.model.members import Consistency, View
from ess.model.plain import labelled
from ess.model.refs import Kind, Ref
from ess.model.scopes import fields_scope, unwrap
from ess.model.system import Model
from ess.model.types import (
    NUMBERS,
    Field,
    Primitive,
    fills,
)
from ess.semantics import Call, Expr, NoAnswer, Page, Program, Row, query, readers
from ess.semantics.expressions import TRUE, entities_read
from ess.semantics.query import view_names
from ess.semantics.sources import NOW as CLOCK
from ess.semantics.step import Fields

_NO_OTHER_EVENT = steps.ExpectNoOtherEvent()
_RANKED = NUMBERS | {Primitive.STRING, Primitive.TIMESTAMP, Primitive.UUID}
"""The order of other types is not specified."""


class Answers:
    def __init__(self, model: Model, shapes: Shapes) -> None:
        self.model, self.shapes = model, shapes
        self._unvarying: dict[int, list[Step]] = {}

    def of(self, sent: SentCall) -> list[Step]:
        """Beyond the outcome itself, which every call of a history asserts."""
        outcome, rule = sent.result.answer, sent.result.rule
        if isinstance(sent.sending[-1], steps.ExpectNotIssued):
            return []
        if not isinstance(outcome, Outcome):
            return [] if outcome in (NoAnswer.DENIED, NoAnswer.REJECTED) else [_NO_OTHER_EVENT]
        if outcome.payload or outcome.emits or outcome.replays:
            return list(self._steps(sent, outcome))
        if id(rule) not in self._unvarying:
            self._unvarying[id(rule)] = list(self._steps(sent, outcome))
        return self._unvarying[id(rule)]

    def _steps(self, sent: SentCall, outcome: Outcome) -> Iterator[Step]:
        result, command = sent.result, self.model.commands[sent.call.name]
        if outcome.error is not None:
            # An error that only stands in for a missing row has nothing to fill its fields from.
            fields = () if self._lacks_row(sent) else self.model.errors[outcome.error].fields
            values = known(result.error_fields, sent.before.names)
            yield steps.ExpectError(error=outcome.error, **self.shapes.expected(fields, values))
        elif not result.events and not outcome.carried:
            yield steps.ExpectNoError()
        for name, payload in result.events:
            values = self._event_values(sent, outcome, name, payload)
            yield steps.ExpectEvent(
                event=name,
                **self.shapes.expected(
                    [each for each in self.model.events[name].fields if not self._is_at_odds(sent, each)],
                    values,
                ),
            )
        if (outcome.returns or outcome.replays) and command.response:
            replays = outcome.replays if self._replays_the_latest(sent, outcome) else None
            yield steps.ExpectResponse(
                **self.shapes.of(command.response), closed=not command.open_response, replays=replays
            )
        # A key that is not modelled may emit more.
        if not any(each.key.startswith(("emits", "affects", "instances")) for each in outcome.carried):
            yield steps.ExpectNoOtherEvent(len(result.events) or None)

    def _is_at_odds(self, sent: SentCall, carrier: Field) -> bool:
        """A lenient reading lets an event carry a new identity in a field of another type."""
        creates, outcome = sent.result.rule.consequence.creates, sent.result.answer
        if creates is None or not isinstance(outcome, Outcome) or not outcome.effect:
            return False
        identity = self.model.entities[creates[0]].identity
        return carrier.name == outcome.effect.instance and not fills(identity.type, carrier.type)

    def _lacks_row(self, sent: SentCall) -> bool:
        rule, outcome = sent.result.rule, sent.result.answer
        if rule.branch is outcome or (
            isinstance(outcome, Outcome) and outcome.condition.marker is Marker.UNKNOWN_INSTANCE
        ):
            return False
        effect = rule.branch and rule.branch.effect
        return not (
            effect
            and sent.call.input
            and sent.before.row(effect.entity, sent.call.input.get(effect.instance))
        )

    def _event_values(self, sent: SentCall, outcome: Outcome, event: str, payload: Fields) -> dict[str, Term]:
        capture = next((each for each in sent.closing if isinstance(each, steps.CaptureInstance)), None)
        names = sent.names
        if capture is not None:
            # The identity is kept only after these steps, so they name the place where it was first seen.
            seen = Observed(capture.event, capture.field) if capture.event else Returned(capture.field)
            names = {**names, name_key(sent.result.identity): seen}
        values = known(payload, names)
        for name, source in outcome.payload.get(event, {}).items():
            if isinstance(source, Read) and source.origin is Origin.RESPONSE:
                values[name] = Returned(".".join(source.path))
        return {path: each for path, each in values.items() if each != Observed(event, path)}

    def _replays_the_latest(self, sent: SentCall, outcome: Outcome) -> bool:
        """Whether the response to give again is the last one that the replayed outcome gave."""
        earlier = (each for each in reversed(sent.before.calls()) if each.call.name == sent.call.name)
        latest = next((each for each in earlier if each.result.answer.name == outcome.replays), None)
        return latest is not None and latest.call.input == sent.call.input


class ViewFacts:
    """What planning looks up about one view, worked out once."""

    def __init__(self, program: Program, sender: Sender, view: View) -> None:
        self.view, self.projection, self.ref = view, program.view(view.name), Ref(Kind.VIEW, view.name)
        paging = (view.paging.page, view.paging.size) if view.paging else ()
        self.params = tuple(each for each in view.params if each.name not in paging)
        reader = readers(program.model, view.name)[0]
        self.attributes = program.model.actors[reader].attributes if reader else ()
        given = sender.stand_ins.starting(self.params, Style())
        self.call = Call(view.name, given, reader, sender.caller(reader), NOW, is_trusted=True)
        self.reads_clock = self.projection.reads(CLOCK)
        self.can_be_asked = bool(self.params) or self.projection.reads(Origin.CALLER)
        self.entities = (view.source, *entities_read(*self.projection.expressions))
        carried = [f"{each.key}." for each in view.carried]
        self.fields = [
            each for each in view.fields if not any(key.startswith(f"fields.{each.name}.") for key in carried)
        ]
        types = fields_scope(self.projection.source.readable) | fields_scope(view.fields)
        shapes = (
            unwrap(program.model, types[each.field]).shape if each.field in types else None
            for each in view.order_by
        )
        self.is_ranked = [isinstance(each, Primitive) and each in _RANKED for each in shapes]
        """For each key of `order_by`."""


@define(eq=False)
class ViewRead:
    facts: ViewFacts
    call: Call
    page: Page


class Reader:
    def __init__(self, sender: Sender, shapes: Shapes) -> None:
        self.sender, self.model, self.shapes = sender, sender.model, shapes
        self.view = cache(lambda name: ViewFacts(sender.program, sender, self.model.views[name]))

    def read(self, history: History, call: Call) -> ViewRead:
        """Raises `Untestable` when a binding may still change what it reads."""
        facts = self.view(call.name)
        history.backlog.check(facts.entities, to_write=False)
        page = query(facts.projection, call, history.rows, self.sender.reading(history))
        assert isinstance(page, Page)
        if facts.reads_clock:
            later = query(
                facts.projection, evolve(call, now=LATE), history.rows, self.sender.reading(history)
            )
            page = page if later == page else evolve(page, is_certain=False)
        return ViewRead(facts, call, page)

    def truth(self, history: History, call: Call, row: Row, test: Expr | None = None) -> bool | None:
        """Of the filter, as a running system decides it. `None` when that is open."""
        facts = self.view(call.name)
        if (test := test or facts.projection.filter) is TRUE:
            return True
        names, clocks = view_names(call, history.rows, row), (NOW, LATE) if facts.reads_clock else (NOW,)
        truths = {self.sender.reading(history).selects(test, {**names, CLOCK: each}) for each in clocks}
        return truths.pop() if len(truths) == 1 else None

    def asking(self, history: History, view: str, row: Row, test: Expr | None = None) -> Call:
        """A read whose params and caller let the row through the filter, or make `test` true, if any do."""
        facts = self.view(view)
        start, test = facts.call, test or facts.projection.filter
        if not facts.can_be_asked or test is TRUE or self.truth(history, start, row, test):
            return start
        reading = Symbolic(self.model, self.sender.stand_ins)
        params = {
            each.name: reading.variable(each.name, each.type, (start.input or {})[each.name])
            for each in facts.params
        }
        caller = {
            each.name: reading.variable(f"caller.{each.name}", each.type, start.caller[each.name])
            for each in facts.attributes
        }
        names = view_names(evolve(start, input=params, caller=caller), history.rows, row)
        clocks = (NOW, LATE) if facts.reads_clock else (NOW,)
        if not isinstance(
            reading.solve([reading.value(test, {**names, CLOCK: each}) for each in clocks]), Possible
        ):
            return start
        params, caller = (
            {name: labelled(reading.guessed(each), name) for name, each in values.items()}
            for values in (params, caller)
        )
        is_named = len(known({**params, **caller}, history.names)) == len({**params, **caller})
        return evolve(start, input=params, caller=caller) if is_named else start

    def steps(self, history: History, call: Call, expectations: Iterable[Expectation]) -> list[Step]:
        facts = self.view(call.name)
        asked: dict[str, Any] = {"reader": call.actor}
        if call.input or call.caller:
            asked["params"] = sent_terms(call.input or {}, history.names)
            asked["caller"] = sent_terms(call.caller, history.names) or None
        if facts.view.consistency is Consistency.EVENTUAL or not history.backlog.rewritten.isdisjoint(
            facts.entities
        ):
            return [steps.EventuallyView(call.name, each, **asked) for each in expectations]
        return [
            steps.QueryView(call.name, **asked),
            *(steps.ExpectView(call.name, each) for each in expectations),
        ]

    def whole(self, history: History, read: ViewRead, seen: Mapping[int, Terms] | None = None) -> Rows:
        """Every row, with all that is determined of it. `seen` adds to what is, by `id` of the stored row."""
        facts, page, view = read.facts, read.page, read.facts.view
        if facts.projection.source.provided:
            cause = f"the deployment may provide any number of `{view.source}`, and `{view.name}` shows them"
            raise Untestable(cause, "write an authored scenario about the rows that you know")
        if not page.is_certain or (view.is_aggregate and view.carried):
            raise undetermined(view)
        rows = [self._determined(history, read, each) for each in page.rows]
        if seen and len(page.shown) == len(rows) and not view.is_aggregate:
            copies = {each.name for each in facts.fields if each.name not in view.computed}
            extra = (
                {name: each for name, each in seen.get(id(row), {}).items() if name in copies}
                for row in page.shown
            )
            rows = [{**row, **more} for row, more in zip(rows, extra, strict=True)]
        is_ordered = bool(view.order_by) and self._is_ordered(history, read)
        if len(rows) < page.total and not is_ordered:
            rows = [{} for _ in rows]
        total = page.total if view.paging and view.paging.total else None
        open_names = {each.name for row in rows for each in facts.fields if each.name not in row}
        open_fields = [each for each in facts.fields if each.name in open_names]
        return Rows(tuple(rows), is_ordered and len(rows) > 1, total, **self.shapes.of(open_fields))

    def _is_ordered(self, history: History, read: ViewRead) -> bool:
        """Whether the specification says where each row stands, whatever the system generates."""
        facts, reading = read.facts, self.sender.reading(history)
        keys: list[tuple[object, ...]] = [() for _ in read.page.shown]
        for ranking, rank, is_ranked in zip(
            facts.view.order_by, facts.projection.ranks, facts.is_ranked, strict=True
        ):
            stored = [row.get(ranking.field) for row in read.page.shown]
            values = [
                reading.value(rank.key, view_names(read.call, history.rows, row)) for row in read.page.shown
            ]
            if not is_ranked or not _can_rank(stored, history.names) or None in values or OPEN in values:
                return False
            keys = [(*key, value) for key, value in zip(keys, values, strict=True)]
            if len(set(keys)) == len(keys):
                return True
        return False

    def _determined(self, history: History, read: ViewRead, row: Row) -> dict[str, Term]:
        view, names = read.facts.view, history.names
        values = {each.name: row[each.name] for each in read.facts.fields}
        for name, measure in view.aggregates.items():
            measured = [each.get(measure.of or "") for each in read.page.shown]
            if measure.function in ("min", "max") and len(measured) > 1 and not _can_rank(measured, names):
                values.pop(name, None)
        return known(values, names)

    def about(
        self, history: History, call: Call, row: Row, seen: Mapping[int, Terms] | None = None
    ) -> list[Step]:
        """The whole view or, where other rows may or may not be in it, that it has this row or has it not."""
        read = self.read(history, call)
        view, entity = read.facts.view, read.facts.projection.source
        if view.is_aggregate or (read.page.is_certain and not entity.provided and not view.carried):
            return self.steps(history, call, [self.whole(history, read, seen)])
        key = entity.identity.name
        is_stored = history.row(entity.name, row[key]) is not None
        is_shown = is_stored and self.truth(history, call, row)
        identity = (
            known({key: row[key]}, history.names) if any(each.name == key for each in view.fields) else {}
        )
        if is_shown is None or not (is_shown or identity):
            raise undetermined(view)
        if not is_shown:
            return self.steps(history, call, [Excludes(identity)])
        shown = read.page.rows[read.page.shown.index(row)]
        return self.steps(history, call, [Contains(self._determined(history, read, shown))])


def _can_rank(values: Sequence[object], names: Names) -> bool:
    """A stand-in has no known order, and neither has a fixed instant against one beside the clock."""
    return (
        not any(is_stand_in(each, names) for each in values)
        and len({from_now(each) is None for each in values}) < 2
    )


def undetermined(view: View) -> Untestable:
    cause = f"what `{view.name}` shows turns on a value that the specification leaves open"
    return Untestable(cause, "fill the fields that it reads with `sets`")
