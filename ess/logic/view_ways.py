"""The ways in which two revisions of a view may show the stored rows differently."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from attrs import evolve

from ess.logic.ways import (
    NOBODY,
    READERS,
    Differ,
    Hint,
    Matter,
    Obstacle,
    Programs,
    Side,
    Taint,
    Way,
    departures,
    every,
    one_only,
    unless,
)
from ess.model.commands import Origin
from ess.model.predicates import Op
from ess.model.refs import Kind, Ref
from ess.semantics import Expr
from ess.semantics.expressions import (
    ABSENT,
    FALSE,
    TRUE,
    Let,
    Some,
    Stored,
    Variable,
    any_of,
    apply,
    defined,
    members_read,
    negate,
    same,
)
from ess.semantics.sources import lookup
from ess.semantics.views import Measure, Projection

OLD, NEW = Side.OLD, Side.NEW
_ONE, _OTHER = "one row", "another row"


def shows_a_row(view: Projection, side: Side) -> Expr:
    return side.reads(Some(Stored(view.source.name), Origin.ROW, view.filter))


class ViewWays:
    def __init__(self, programs: Programs, name: str, differ: Differ) -> None:
        self.views = {side: program.view(name) for side, program in programs.items()}
        self.old, self.new, self.differ = self.views[OLD], self.views[NEW], differ
        self.subject = Ref(Kind.VIEW, name)
        steps = (step for program in programs.values() for _, step in program.level_steps)
        self.taints = tuple(
            {Taint(Ref(Kind.COMMAND, each.command)): 0 for each in steps if each.view == name}
        )
        self.is_rewritten = differ(None, TRUE)

    def ways(self) -> Iterator[Way]:
        old, new = self.old, self.new
        if old.source.name != new.source.name:
            hints = tuple(Hint(shows_a_row(self.views[side], side)) for side in (NEW, OLD))
            yield from [evolve(self._way(Matter.PAGE, TRUE), hints=hints)] * self.is_rewritten
            return
        stored = Stored(new.source.name)
        if self.differ(old.filter, new.filter) or self.differ(stored, stored):
            test = any_of(self._some(side, _ONE, self._is_shown_only(side)) for side in Side)
            yield self._way(Matter.FILTER, test, old.filter, new.filter)
        if self.taints and self.differ(old.filter, new.filter):
            # A step may take a row out of its view at once, so it stays only where that step does not run.
            parted = Some(stored, Origin.ROW, one_only(old.filter, new.filter))
            yield self._way(
                Matter.FILTER, any_of(side.reads(parted) for side in Side), old.filter, new.filter
            )
        for each in new.view.fields:
            yield from self._column(each.name)
        yield from self._ranking()
        yield from self._page()

    def _way(self, matter: Matter, test: Expr, *read: Expr, field: str = "") -> Way:
        members = frozenset({Ref(Kind.FIELD, self.subject.name, field), *members_read(*read)})
        return Way(self.subject, matter, members, test, READERS, self.taints)

    def _some(self, side: Side, row: str, test: Expr) -> Expr:
        """Some row of this side, beside its twin in the other, passes the test."""
        own, other = self.views[side].source, self.views[side.other].source
        twin = side.other.reads(lookup(other, Variable(f"{row} of {side.name}", (own.identity.name,))))
        within = Let(f"{row} of {side.other.name}", twin, test)
        return FALSE if test is FALSE else Some(side.reads(Stored(own.name)), f"{row} of {side.name}", within)

    def _is_shown(self, side: Side, row: str = _ONE) -> Expr:
        return every(defined(Variable(f"{row} of {side.name}")), _at(side, row, self.views[side].filter))

    def _is_shown_only(self, side: Side) -> Expr:
        return every(self._is_shown(side), unless(self._is_shown(side.other)))

    def _on_a_shown_row(self, test: Expr, row: str = _ONE) -> Expr:
        return self._some(NEW, row, every(self._is_shown(OLD, row), self._is_shown(NEW, row), test))

    def _on_two_shown_rows(self, test: Expr) -> Expr:
        one, other = (Variable(f"{row} of NEW", (self.new.source.identity.name,)) for row in (_ONE, _OTHER))
        return self._on_a_shown_row(self._on_a_shown_row(every(apply(Op.NE, one, other), test), _OTHER))

    def _column(self, name: str) -> Iterator[Way]:
        """A field that is gone is judged as a value, and not here."""
        was, now = (each.columns.get(name) or each.measures.get(name) for each in (self.old, self.new))
        if isinstance(now, Measure) or isinstance(was, Measure):
            yield from self._measure(name, was, now)
        elif now is not None and was is None and self.is_rewritten:
            is_there = unless(negate(_at(NEW, _ONE, defined(now))))
            way = self._way(
                Matter.COLUMN, self._some(NEW, _ONE, every(self._is_shown(NEW), is_there)), now, field=name
            )
            hint = Hint(self._some(NEW, _ONE, every(self._is_shown(NEW), _at(NEW, _ONE, defined(now)))))
            yield evolve(way, harms=NOBODY, hints=(hint,))
        elif now is not None and self.differ(was, now):
            old = _bound(OLD, _ONE, was) if was else ABSENT
            for test, is_broken, obstacle in departures(old, _bound(NEW, _ONE, now)):
                way = self._way(Matter.COLUMN, self._on_a_shown_row(test), old, now, field=name)
                yield evolve(way, harms=READERS if is_broken and was else NOBODY, obstacle=obstacle)

    def _measure(self, name: str, was: Expr | Measure | None, now: Expr | Measure | None) -> Iterator[Way]:
        measures = [each for each in (now, was) if isinstance(each, Measure)]
        read = [expr for each in measures for expr in (each.where, each.of)]
        if (
            isinstance(was, Measure)
            and isinstance(now, Measure)
            and evolve(was, where=now.where, of=now.of) == now
        ):
            if self.differ(was.where, now.where) or self.differ(was.of, now.of):
                old, new = _at(OLD, _ONE, was.where), _at(NEW, _ONE, now.where)
                parted = unless(same(_at(OLD, _ONE, was.of), _at(NEW, _ONE, now.of)))
                test = self._on_a_shown_row(any_of([one_only(old, new), every(old, new, parted)]))
                yield self._way(Matter.COLUMN, test, *read, field=name)
        elif self.is_rewritten:
            one, other = (_at(NEW, row, measures[0].of) for row in (_ONE, _OTHER))
            counted = every(*(_at(NEW, row, measures[0].where) for row in (_ONE, _OTHER)))
            unlike = every(apply(Op.NE, one, other), self._in_one_group(NEW))
            twos = (unlike, every(apply(Op.EQ, one, other), self._in_one_group(NEW)))
            hints = (
                *(Hint(self._on_two_shown_rows(every(counted, each))) for each in twos),
                Hint(shows_a_row(self.new, NEW)),
            )
            way = self._way(Matter.COLUMN, TRUE, *read, field=name)
            yield evolve(way, harms=NOBODY if was is None else READERS, hints=hints)

    def _in_one_group(self, side: Side) -> Expr:
        return every(*(same(_at(side, _ONE, key), _at(side, _OTHER, key)) for key in self.views[side].groups))

    def _ranking(self) -> Iterator[Way]:
        old, new = ([each.key for each in view.ranks] for view in (self.old, self.new))
        is_turned = [each.descending for each in self.old.ranks] != [
            each.descending for each in self.new.ranks
        ]
        if not ((is_turned and self.is_rewritten) or any(map(self.differ, old, new))):
            return
        was, now = (self._precedes(side, _ONE, _OTHER) for side in Side)
        was_not, now_not = (self._precedes(side, _OTHER, _ONE) for side in Side)
        for test, harms, obstacle in (
            (every(was, now_not), READERS, None),
            (every(was, unless(now), unless(now_not)), READERS, Obstacle.NEW_IS_OPEN),
            (every(now, unless(was), unless(was_not)), NOBODY, Obstacle.OLD_IS_OPEN),
        ):
            way = self._way(Matter.RANKING, self._on_two_shown_rows(test), *old, *new)
            yield evolve(way, harms=harms, obstacle=obstacle, taints=())

    def _precedes(self, side: Side, first: str, second: str) -> Expr:
        ways, tied = [], list[Expr]()
        for rank in self.views[side].ranks:
            one, other = _at(side, first, rank.key), _at(side, second, rank.key)
            ways.append(every(*tied, apply(Op.GT if rank.descending else Op.LT, one, other)))
            tied.append(apply(Op.EQ, one, other))
        return any_of(ways)

    def _page(self) -> Iterator[Way]:
        old, new = self.old, self.new
        if self._differ_pairwise(old.groups, new.groups) or (
            self.is_rewritten and old.view.is_aggregate != new.view.is_aggregate
        ):
            parted = Hint(self._on_two_shown_rows(one_only(*map(self._in_one_group, Side))))
            two = Hint(self._on_two_shown_rows(TRUE))
            # Of no rows there is no group, but there is a total.
            none = [Hint(negate(shows_a_row(new, NEW)))] * (bool(old.groups) != bool(new.groups))
            hints: tuple[Hint, ...] = (*none, parted, two, Hint(shows_a_row(new, NEW)))
            yield evolve(self._way(Matter.PAGE, TRUE, *old.groups, *new.groups), hints=hints)
        if not self.is_rewritten:
            return
        if self.differ(old.if_none, new.if_none):
            yield self._way(Matter.PAGE, negate(shows_a_row(new, NEW)))
        if old.view.paging != new.view.paging and (paging := new.view.paging or old.view.paging):
            ranked = self._on_two_shown_rows(self._precedes(NEW, _ONE, _OTHER) if new.ranks else TRUE)
            hints = tuple(
                Hint(ranked, {paging.page: paging.first_page + page, paging.size: 1}) for page in (0, 1)
            )
            was = old.view.paging
            only_adds = was is None or evolve(was, total=True) == new.view.paging
            yield evolve(self._way(Matter.PAGE, TRUE), hints=hints, harms=NOBODY if only_adds else READERS)

    def _differ_pairwise(self, old: Sequence[Expr], new: Sequence[Expr]) -> bool:
        return (self.is_rewritten and len(old) != len(new)) or any(map(self.differ, old, new))


def _bound(side: Side, row: str, expr: Expr) -> Expr:
    return Let(Origin.ROW, Variable(f"{row} of {side.name}"), expr)


def _at(side: Side, row: str, expr: Expr) -> Expr:
    return expr if expr is TRUE else side.reads(_bound(side, row, expr))
