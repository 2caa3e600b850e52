"""A view's scenarios, for what one row cannot show: its params, order, pages and aggregates."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property, partial
from itertools import chain, islice, pairwise, product

from attrs import evolve

from ess.conform.expectations import Counts, Expectation, PageOf, Ranked
from ess.conform.steps import Step
from ess.conform.suite import Obstacle
from ess.conform.synthesis import probes
from ess.conform.synthesis.arranging import Case
from ess.conform.synthesis.drafts import Draft, SuiteWriter
from ess.conform.synthesis.history import History, Subject, Untestable
from ess.conform.synthesis.steering import afterwards
from ess.conform.synthesis.values import is_stand_in
from ess.logic.setups import Goal
from ess.model.commands import Origin
from ess.model.data import OPEN, Value, is_number
from ess.model.members import STATE, View
from ess.model.predicates import Op, facts_read
from ess.model.refs import Kind, Ref
from ess.model.scopes import fields_scope, is_required
from ess.model.types import Struct
from ess.semantics import Call, Expr, Row, misfit
from ess.semantics.consequences import addressed
from ess.semantics.expressions import (
    TRUE,
    Constant,
    Let,
    Operation,
    Part,
    Some,
    Stored,
    all_of,
    any_of,
    apply,
    holds,
    negate,
)
from ess.semantics.views import PARAM, filter_of

_DETOURS = 60
_TURNS = {2: [[0]], 3: [[1, 1, 0], [2, 2, 0]]}
"""By the number of rows: which of them are changed, in turn, so that no two are alike."""
_MOST_BOUNDS = 4
"""Of a filter, that get a row in its default scenario."""


def of_row(view: View, call: Call, place: int, test: Expr) -> Expr:
    """A goal: the test, which is one of the view's, of the row at this place among the stored ones."""
    on_row = Let(Origin.ROW, Part(Stored(view.source), (str(place),)), test)
    return afterwards(Let(PARAM, Constant(call.input), Let(Origin.CALLER, Constant(call.caller), on_row)))


class ViewScenarios:
    def __init__(self, writer: SuiteWriter, view: View) -> None:
        self.writer, self.model, self.view, self.reader = writer, writer.model, view, writer.reader
        self.steering, self.entity = writer.steering, writer.model.entities[view.source]
        self.projection = writer.sender.program.view(view.name)

    def write(self) -> None:
        view = self.view
        if view.is_aggregate:
            self._add("aggregate", "computes over several rows", self._aggregated)
            return
        if view.filter is not None and len(view.params) > (2 if view.paging else 0):
            self._add("params", "leaves out a row that its params do not ask for", self._left_out)
        elif (
            self.writer.is_extended
            and view.filter
            and any(each.path != (STATE,) for each in facts_read(view.filter))
        ):
            # Plain values may never meet such a filter, and then a view that is always empty would pass.
            self._add("filter", "lists a row that its filter admits", self._admitted)
        for depth, ranking in enumerate(view.order_by):
            self._add(
                f"order/{ranking.field}", f"orders its rows by `{ranking}`", partial(self._ordered, depth)
            )
        if view.paging is not None and view.order_by:
            self._add("paging", "puts each row on its page", self._paged)
        if view.absent_row is not None:
            self._add("absent", "gives its stated row for an unknown identity", self._absent)

    def _add(self, aspect: str, purpose: str, draft: Callable[[], Draft]) -> None:
        name = self.view.name
        self.writer.write(f"{name}/view/{aspect}", f"`{name}` {purpose}", Ref(Kind.VIEW, name), draft)

    def meeting(self, test: Expr) -> tuple[Subject, Call] | None:
        """A row and a read of which one of the view's tests is true: as set up, else steered, else sought."""
        planner = self.writer.planner
        subjects = planner.plain.states(self.entity.name).values()
        for subject in subjects:
            if found := self.steered(subject, test):
                return found
        goal = Goal(Some(Stored(self.entity.name), Origin.ROW, test), self.view.name)
        history = planner.searched(planner.plain.opening, goal, _DETOURS) if subjects else None
        for identity in history.addressable(self.entity.name, self.entity.identity.name) if history else ():
            assert history is not None
            subject = Subject(history, self.entity.name, identity)
            if self.reader.truth(history, call := self._asking(subject, test), _row(subject), test):
                return subject, call
        return None

    def steered(self, subject: Subject, test: Expr) -> tuple[Subject, Call] | None:
        call, place = self._asking(subject, test), self.place(subject)
        if (history := self.steering.refined(subject.history, of_row(self.view, call, place, test))) is None:
            return None
        return Subject(
            history, subject.entity, history.stored(subject.entity)[place][self.entity.identity.name]
        ), call

    def _asking(self, subject: Subject, test: Expr) -> Call:
        return self.reader.asking(subject.history, self.view.name, _row(subject), test)

    def place(self, subject: Subject) -> int:
        return subject.history.stored(self.entity.name).index(_row(subject))

    @cached_property
    def shown(self) -> tuple[Subject, Call]:
        if (found := self.meeting(self.projection.filter)) is None:
            cause = f"no set-up was found that surely leaves a row in `{self.view.name}`"
            raise Untestable(cause, "fill the fields that its filter reads with `sets`", Obstacle.NOT_FOUND)
        return found

    def with_hidden_row(self, history: History, call: Call, kept: Sequence[Expr] = ()) -> History:
        return self._with_a_row(history, call, negate(holds(self.projection.filter)), kept)

    @cached_property
    def _with_telling_rows(self) -> History:
        """Beside the shown row, one that the filter hides and, above `ess/1`, one at each of its bounds."""
        subject, call = self.shown
        history, kept = subject.history, self._showing(call, [self.place(subject)])
        bounds = probes.of_bounds(self.view.filter) if self.view.filter and self.model.format > 1 else ()
        tests = (filter_of(self.model, self.view, each.whole) for each in islice(bounds, _MOST_BOUNDS))
        for test in (negate(holds(self.projection.filter)), *tests):
            if not any(
                self.reader.truth(history, call, row, test) for row in history.stored(self.entity.name)
            ):
                place, earlier = len(history.stored(self.entity.name)), history
                history = self._with_a_row(history, call, test, kept)
                kept += [of_row(self.view, call, place, test)] * (history is not earlier)
        return history

    def _with_a_row(self, history: History, call: Call, test: Expr, kept: Sequence[Expr]) -> History:
        """One more, of which the test is true, if there can be one."""
        place = len(history.stored(self.entity.name))
        rows = (
            self.writer.planner.plain.explore(Subject(history), self.entity.name) if self.view.filter else ()
        )
        for _, subject in rows:
            goal = all_of([*kept, of_row(self.view, call, place, test)])
            if (found := self.steering.refined(subject.history, goal)) and self.reader.read(
                found, call
            ).page.is_certain:
                return found
        return history

    def _showing(self, call: Call, places: Sequence[int]) -> list[Expr]:
        return [of_row(self.view, call, each, self.projection.filter) for each in places if self.view.filter]

    def _admitted(self) -> Draft:
        subject, call = self.shown
        history = self._with_telling_rows
        return self.draft(
            history, self.reader.about(history, call, history.stored(self.entity.name)[self.place(subject)])
        )

    def _left_out(self) -> Draft:
        subject, call = self.shown
        history = self._with_telling_rows
        row = history.stored(self.entity.name)[self.place(subject)]
        other = self.reader.asking(history, self.view.name, row, negate(holds(self.projection.filter)))
        if self.reader.truth(history, other, row) is not False:
            raise Untestable(
                "no params were found that hide the row",
                "check that the filter turns on them",
                Obstacle.NOT_FOUND,
            )
        reads = [step for each in (call, other) for step in self.reader.about(history, each, row)]
        if (bare := self._without_optionals(call)) != call:
            with suppress(Untestable):
                reads += self.reader.about(history, bare, row)
        return self.draft(history, reads)

    def _without_optionals(self, call: Call) -> Call:
        required = {each.name for each in self.view.params if is_required(self.model, each.type)}
        return evolve(
            call, input={name: each for name, each in (call.input or {}).items() if name in required}
        )

    def _absent(self) -> Draft:
        routes, call = self.writer.planner.with_bystanders, self.reader.view(self.view.name).call
        history = routes.start(self.entity.name).history
        name, start = next(iter((call.input or {}).items()))
        unknown = evolve(
            call, input={name: routes.keys.identity_of_no_row(history, self.entity, start, (name,))}
        )
        return self.draft(
            history,
            self.reader.steps(
                history, unknown, [self.reader.whole(history, self.reader.read(history, unknown))]
            ),
        )

    def crowd(
        self, count: int, *, is_bare: bool = False, out_of_order: bool = False, is_apart: bool = False
    ) -> Iterator[tuple[History, Call, list[int]]]:
        """So many rows that one read shows, with their places: in the first one's state, then in others."""
        first, asked = self.shown
        routes, state = self.writer.planner.plain, _row(first)[STATE]
        bare = self._without_optionals(asked)
        # Without its optional params a read leaves the rows' values free, to be ranked in telling ways.
        is_wide = is_bare and self.reader.truth(first.history, bare, _row(first))
        for call in [asked] if bare == asked else [bare, asked] if is_wide else [asked, bare]:
            for other in dict.fromkeys([state, *routes.states(self.entity.name)]):
                history, places = first.history, [self.place(first)]
                for number in range(1, count):
                    starting = {"serial": history.length + 9 - 3 * number} if out_of_order else {}
                    if made := routes.another(
                        history, self.entity.name, [other], is_apart=is_apart, **starting
                    ):
                        history, places = made.history, [*places, self.place(made)]
                if len(places) == count and (
                    found := self.steering.refined(history, all_of(self._showing(call, places)))
                ):
                    yield found, call, places

    def _aggregated(self) -> Draft:
        """Two rows of one group with other figures, and a third of another group."""
        history, call, places = next(self.crowd(3), None) or next(self.crowd(2), None) or self._alone()
        one, two, three = (*places, places[-1], places[-1])[:3]

        def compared(op: Op, key: Expr, left: int, right: int) -> Expr:
            return apply(op, of_row(self.view, call, left, key), of_row(self.view, call, right, key))

        groups, measures = self.projection.groups, self.projection.measures.values()
        wishes = [compared(Op.EQ, each, one, two) for each in groups]
        for each in (each for each in measures if each.function == "avg"):
            # So that the mean has a fraction.
            low, high, third = (of_row(self.view, call, place, each.of) for place in (one, two, three))
            wishes += [apply(Op.EQ, high, apply(Operation.ADD, low, Constant(1))), apply(Op.EQ, third, low)]
        wishes += [compared(Op.NE, each.of, one, two) for each in measures if each.of is not TRUE]
        wishes += [any_of(compared(Op.NE, each, one, three) for each in groups)] if groups else []
        for test in (each.where for each in measures if each.where is not TRUE):
            wishes += [
                any_of(of_row(self.view, call, place, each) for place in places)
                for each in (test, negate(test))
            ]
        kept = self._showing(call, places)
        history = self.steering.wished(history, wishes, kept)
        history = self.with_hidden_row(
            history, call, [*kept, *(each for each in wishes if self.steering.meets(history, each))]
        )
        return self.draft(
            history,
            self.reader.steps(history, call, [self.reader.whole(history, self.reader.read(history, call))]),
        )

    def _alone(self) -> tuple[History, Call, list[int]]:
        return self.shown[0].history, self.shown[1], [self.place(self.shown[0])]

    def _ranked(self, depth: int, *, is_bare: bool = False) -> tuple[History, Call, list[int]]:
        """Rows that tie on the earlier keys, and whose order by this one follows no order of age."""
        field, is_ranked = self.view.order_by[depth].field, self.reader.view(self.view.name).is_ranked[depth]
        # Rows that share a parent may not be allowed to tie.
        for is_apart, count in product((False, True)[: 1 + bool(depth)], (3, 2) if is_ranked else ()):
            is_identity = field == self.entity.identity.name
            for history, call, places in self.crowd(
                count, is_bare=is_bare, out_of_order=is_identity, is_apart=is_apart
            ):
                for rows in chain([history], self._worked_on(history, places, field)):
                    if found := self._told_apart(rows, call, places, depth):
                        return found, call, places
        mend = "fill it from an input with `sets`; an enum or a boolean has no known order"
        mend = "drop it, if no two rows can tie on the keys before it" if depth and is_ranked else mend
        raise Untestable(
            f"no two rows were found that `{field}` surely tells apart", mend, Obstacle.NOT_FOUND
        )

    def _worked_on(self, history: History, places: list[int], field: str) -> Iterator[History]:
        """For a key that starts alike in every row, such as a count: after calls that change it in some."""
        identities = [history.stored(self.entity.name)[each][self.entity.identity.name] for each in places]
        for case in self.writer.planner.cases_on(self.entity.name):
            if field in case.outcome.sets and addressed(case.outcome):
                for turns in _TURNS[len(places)]:
                    with suppress(Untestable):
                        if then := self._after(history, case, [identities[each] for each in turns]):
                            yield then

    def _after(self, history: History, case: Case, identities: list[Value]) -> History | None:
        for identity in identities:
            subject, rule = Subject(history, self.entity.name, identity), case.rule
            then = self.writer.planner.plain.attempt(subject, case.command, rule) if rule else None
            if then is None or then.backlog.unsettled or then.row(subject.entity, identity) is None:
                return None
            history = then
        return history

    def _told_apart(self, history: History, call: Call, places: list[int], depth: int) -> History | None:
        *earlier, rank = self.projection.ranks[: depth + 1]

        def along(op: Op, key: Expr, order: Sequence[int]) -> list[Expr]:
            return [
                apply(op, *(of_row(self.view, call, each, key) for each in pair)) for pair in pairwise(order)
            ]

        kept = [
            *self._showing(call, places),
            *(tie for each in earlier for tie in along(Op.EQ, each.key, places)),
        ]
        if self._is_generated(history, self.view.order_by[depth].field):
            return self.steering.refined(history, all_of(kept))
        against_age = along(
            Op.GT if rank.descending else Op.LT, rank.key, [places[1], places[0], *places[2:]]
        )
        goals = [against_age, along(Op.NE, rank.key, [*places, *places[: len(places) - 2]])]
        one, other = (of_row(self.view, call, each, rank.key) for each in places[:2])
        if is_number(history.stored(self.entity.name)[places[0]].get(self.view.order_by[depth].field)):
            # As text, 9 would come after 10.
            low, high = (one, other) if rank.descending else (other, one)
            goals.insert(0, [*against_age, apply(Op.EQ, low, Constant(9)), apply(Op.EQ, high, Constant(10))])
        for goal in goals:
            if found := self.steering.refined(history, all_of([*kept, *goal])):
                return found
        return None

    def _is_generated(self, history: History, field: str) -> bool:
        """Then the rows can only be held to the order of the values that they show."""
        values = (row.get(field) for row in history.stored(self.entity.name))
        is_shown = any(each.name == field for each in self.view.fields)
        return is_shown and any(each is OPEN or is_stand_in(each, history.names) for each in values)

    def _in_order(self, history: History, call: Call) -> list[Expectation]:
        read, shown = self.reader.read(history, call), fields_scope(self.view.fields)
        whole = self.reader.whole(history, read)
        keys = []
        for ranking, is_ranked in zip(self.view.order_by, read.facts.is_ranked, strict=True):
            if not is_ranked or ranking.field not in shown:
                break
            keys.append(str(ranking))
        if not whole.ordered and not keys:
            raise Untestable(
                "its rows do not show the keys that it orders them by", "add those to its fields"
            )
        return [whole] if whole.ordered else [whole, Ranked(tuple(keys))]

    def _ordered(self, depth: int) -> Draft:
        history, call, _ = self._ranked(depth, is_bare=True)
        expected = self._in_order(history, call)
        if isinstance(expected[-1], Ranked) and len(expected[-1].by) <= depth:
            raise Untestable(
                "it is ordered first by a key with no known order", "order it by numbers, text or timestamps"
            )
        return self.draft(history, self.reader.steps(history, call, expected))

    def _paged(self) -> Draft:
        history, call, places = self._ranked(0)
        paging, steps = self.view.paging, list[Step]()
        assert paging is not None
        history = self.with_hidden_row(history, call, self._showing(call, places))
        expected, total = self._in_order(history, call), self.reader.read(history, call).page.total
        for size in (2, 1):
            for number in range(-(-total // size) + 1):
                page = evolve(
                    call,
                    input={**(call.input or {}), paging.page: paging.first_page + number, paging.size: size},
                )
                if not misfit(self.model, Struct(self.view.params), page.input):
                    whole = self.reader.whole(history, self.reader.read(history, page))
                    cut: list[Expectation] = [
                        Counts(len(whole.rows), whole.total),
                        PageOf(number * size, size),
                    ]
                    steps += self.reader.steps(history, page, cut if len(expected) > 1 else [whole])
        if not steps:
            raise Untestable("a page of one or two rows cannot be asked for", "allow a page size of 1")
        return self.draft(history, [*self.reader.steps(history, call, expected), *steps])

    def draft(self, history: History, read: list[Step]) -> Draft:
        source = [*history.source, Ref(Kind.ENTITY, self.entity.name), Ref(Kind.VIEW, self.view.name)]
        return Draft((*history.steps, *read), source, history.setup)


def _row(subject: Subject) -> Row:
    assert subject.row is not None
    return subject.row
