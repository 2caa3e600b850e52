"""Scenarios for what one row cannot show of a view: its params, order, pages and aggregates."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from ess.conform.expectations import Contains, Counts, Excludes, Expectation, Ordered
from ess.conform.steps import Step
from ess.conform.synthesis.arranging import Held
from ess.conform.synthesis.book import Book, Draft
from ess.conform.synthesis.reactions import check_is_settled
from ess.conform.synthesis.reading import Params
from ess.conform.synthesis.stand_ins import is_stand_in
from ess.conform.synthesis.story import Story, Stuck
from ess.conform.synthesis.tracing import Trace
from ess.model.calls import Row
from ess.model.commands import Act
from ess.model.data import OPEN, is_determined
from ess.model.members import STATE, View
from ess.model.predicates import Compare, Fact, Op, Predicate, Reading, facts_read
from ess.model.projection import rank
from ess.model.refs import Kind, Ref
from ess.model.scopes import fields_scope, unwrap
from ess.model.types import NUMBERS, Primitive, Struct
from ess.semantics.values import misfit

_OTHER_STATES = 4
_RANKED = NUMBERS | {Primitive.STRING, Primitive.TIMESTAMP, Primitive.UUID}


def write(book: Book, view: View, *, with_filter: bool) -> None:
    def add(aspect: str, purpose: str, draft: Callable[[_Rows], Draft]) -> None:
        name, construct = f"{view.name}/view/{aspect}", Ref(Kind.VIEW, view.name)
        book.write(name, f"`{view.name}` {purpose}", construct, lambda: draft(_Rows(book, view)))

    if view.is_aggregate:
        add("aggregate", "computes over two rows", _Rows.aggregated)
        return
    if view.filter is not None and len(view.params) > (2 if view.paging else 0):
        add("params", "leaves out a row that its params do not ask for", _Rows.left_out)
    elif with_filter and view.filter and any(fact.path != (STATE,) for fact in facts_read(view.filter)):
        # Plain values may never meet such a filter, and then a view that is always empty would pass.
        add("filter", "lists a row that its filter admits", _Rows.admitted)
    for depth, ranking in enumerate(view.order_by):
        add(f"order/{ranking.field}", f"orders two rows by `{ranking}`", partial(_Rows.ordered, depth=depth))
    if view.paging is not None and view.order_by:
        add("paging", "puts each of two rows on its own page", _Rows.paged)


class _Rows:
    """A row that the view shows, and then a second."""

    def __init__(self, book: Book, view: View) -> None:
        self.book, self.view, self.reader = book, view, book.reader
        self.entity = book.model.entities[view.source]
        found = next(filter(None, map(self._shown, book.stories.routes.states(view.source).values())), None)
        if found is None:
            raise Stuck(
                f"no set-up was found that surely leaves a row in `{view.name}`",
                "fill the fields that its filter reads with `sets`",
            )
        self.first, self.params = found

    def admitted(self) -> Draft:
        story = self.first.story
        shown = Contains(self.reader.projected(story, self.view, self._row(story, self.first)))
        return self._draft(story, self._read(story, self.params, [shown]))

    def left_out(self) -> Draft:
        story, row = self.first.story, self._row(self.first.story, self.first)
        other = self.reader.params_for(story, self.view, row, shown=False)
        identity = self.reader.identifying(story, self.view, row)
        if self.reader.shows(story, self.view, row, other) is not False:
            raise Stuck("no params were found that hide the row", "check that the filter turns on them")
        hidden = Excludes(identity) if identity else Counts(len(self.reader.listed(story, self.view, other)))
        asked = self._read(story, self.params, [Contains(self.reader.projected(story, self.view, row))])
        return self._draft(story, [*asked, *self._read(story, other, [hidden])])

    def aggregated(self) -> Draft:
        second = next(self._seconds())
        measured = sorted({each.of for each in self.view.aggregates.values() if each.of})
        differing = partial(
            self._goal, second, dict.fromkeys(self.view.group_by, Op.EQ) | dict.fromkeys(measured, Op.NE)
        )
        story = self.book.solver.refined(second.story, differing) or second.story
        return self._draft(
            story, self._read(story, self.params, self.reader.summaries(story, self.view, self.params))
        )

    def ordered(self, depth: int) -> Draft:
        story, rows = self._ranked(depth)
        expected = Ordered(tuple(self.reader.projected(story, self.view, row) for row in rows))
        return self._draft(story, self._read(story, self.params, [expected]))

    def paged(self) -> Draft:
        story, rows = self._ranked(0)
        paging = self.view.paging
        assert paging is not None
        if len(self.reader.listed(story, self.view, self.params)) != len(rows):
            raise Stuck(
                "the set-up leaves further rows in the view",
                "give the entity a creation that needs no other of its rows",
            )
        steps: list[Step] = []
        for number, row in enumerate(rows, start=paging.first_page):
            page = {**self.params, paging.page: number, paging.size: 1}
            if problem := misfit(self.book.model, Struct(self.view.params), page):
                raise Stuck(f"a page of one row cannot be asked for: {problem}", "allow a page size of 1")
            expected = Contains(self.reader.projected(story, self.view, row))
            steps += self._read(story, page, [expected, Counts(1, len(rows) if paging.total else None)])
        return self._draft(story, steps)

    def _shown(self, held: Held) -> tuple[Held, Params] | None:
        for story in self._variations(held):
            row = story.row(held.entity, held.identity)
            if row is not None and self.reader.shows(
                story, self.view, row, params := self.reader.params_for(story, self.view, row)
            ):
                return held._replace(story=story), params
        return None

    def _variations(self, held: Held) -> Iterator[Story]:
        yield held.story
        row = self._row(held.story, held)
        params = self.reader.params_for(held.story, self.view, row)
        if story := self.book.solver.refined(held.story, lambda trace: self._admitting(trace, [row], params)):
            yield story

    def _seconds(self, field: str = "") -> Iterator[Held]:
        """A second row in the first one's state, then in others, then after a command that sets `field`."""
        routes, state = self.book.stories.routes, self._row(self.first.story, self.first)[STATE]
        reached = routes.explore(self.first.story, self.entity.name)
        found = [each for each in reached.values() if each.story.row(*self.first[1:]) is not None]
        if not found:
            raise Stuck(f"no second `{self.entity.name}` could be made", "let a command create more than one")
        yield from sorted(found, key=lambda each: each is not reached.get(state))[:_OTHER_STATES]
        for move in self.book.stage.effects[self.entity.name]:
            if (
                field in move.outcome.sets
                and move.outcome.effect
                and move.outcome.effect.act is Act.UPDATES
                and (story := routes.arranger.optional(found[0], move, 0))
            ):
                yield found[0]._replace(story=story)

    def _ranked(self, depth: int) -> tuple[Story, list[Row]]:
        """Two rows that tie on the earlier keys. If it can, the later one comes first, against their age."""
        *earlier, ranking = self.view.order_by[: depth + 1]
        ties = {each.field: Op.EQ for each in earlier}
        for second in self._seconds(ranking.field):
            for op in (Op.GT if ranking.descending else Op.LT, Op.NE):
                story = self.book.solver.refined(
                    second.story, partial(self._goal, second, {**ties, ranking.field: op})
                )
                if story and (rows := self._in_order(story, second, depth)):
                    return story, rows
        cause = f"no two rows were found that `{ranking.field}` surely tells apart"
        raise Stuck(
            cause,
            "fill it from an input with `sets`; an enum, a boolean or a generated value has no known order",
        )

    def _in_order(self, story: Story, second: Held, depth: int) -> list[Row]:
        rows = [story.row(*self.first[1:]), story.row(second.entity, story.scene.happening.identity)]
        found = [
            row for row in rows if row is not None and self.reader.shows(story, self.view, row, self.params)
        ]
        ranking = self.view.order_by[depth]
        values = [row.get(ranking.field, OPEN) for row in found]
        is_known = all(
            each is not None and is_determined(each) and not is_stand_in(each, story.names) for each in values
        )
        if (
            len(found) < 2
            or not is_known
            or values[0] == values[1]
            or self._shape(ranking.field) not in _RANKED
        ):
            return []
        return sorted(
            found,
            key=lambda row: rank(self.book.model, self.view, ranking.field, row[ranking.field]),
            reverse=ranking.descending,
        )

    def _goal(self, second: Held, ops: dict[str, Op], trace: Trace) -> Iterator[Predicate]:
        older, newer = self._row(second.story, self.first), self._row(second.story, second)
        yield from self._admitting(trace, [older, newer], self.params)
        for name, op in ops.items():
            if name in older:
                reads = Reading.INSTANT if self._shape(name) is Primitive.TIMESTAMP else Reading.VALUE
                left, right = (Fact(trace.stored(self.entity, row, (name,)), reads) for row in (newer, older))
                yield Compare(left, op, right)

    def _admitting(self, trace: Trace, rows: Sequence[Row], params: Params) -> list[Predicate]:
        if self.view.filter is None:
            return []
        asked = {
            name: trace.constant(each, params.get(name))
            for name, each in fields_scope(self.view.params).items()
        }
        return [test for row in rows for test in trace.throughout(self.view.filter, self.entity, row, asked)]

    def _shape(self, name: str) -> Primitive | None:
        held = self.reader.stored(self.entity.name).get(name)
        shape = held and unwrap(self.book.model, held).shape
        return shape if isinstance(shape, Primitive) else None

    def _row(self, story: Story, held: Held) -> Row:
        row = story.row(held.entity, held.identity)
        assert row is not None
        return row

    def _read(self, story: Story, params: Params, expectations: Sequence[Expectation]) -> list[Step]:
        check_is_settled(story, [self.entity.name], to_write=False)
        return self.reader.steps(story, self.view, params, expectations)

    def _draft(self, story: Story, read: list[Step]) -> Draft:
        source = [*story.source, Ref(Kind.ENTITY, self.entity.name), Ref(Kind.VIEW, self.view.name)]
        return Draft((*story.steps, *read), source, story.setup)
