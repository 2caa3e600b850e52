"""Single tests, as the evaluator makes them: when each is known, and what it then comes to."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from ess.logic.answers import Path
from ess.logic.terms import FALSE, TRUE, Term, equal, every, number, plus, related, truth
from ess.logic.texts import Text
from ess.logic.unknowns import Unknown, World
from ess.model.data import Literal, Value, is_number
from ess.model.evaluation import TEXT_TESTS
from ess.model.instants import parse_instant
from ess.model.predicates import Compare, Defined, Fact, Offset, Op, Operand, Reading, Truthy
from ess.model.types import ListOf, MapOf, Struct

Resolver = Callable[[str], Unknown | None]


class _Side(NamedTuple):
    """An operand. The `term` of one that is `opaque` or `whole` only tells it from others."""

    sort: str
    present: Term = TRUE
    term: Term = ""
    text: Text | str = ""


_ABSENT = _Side("absent", FALSE)
_OPEN = _Side("open", FALSE)


class Atoms:
    def __init__(self, world: World) -> None:
        self.world = world
        self.indexed: dict[Unknown, int] = {}
        """For each list, how many of its first items are spoken for by an index."""
        self._free: dict[object, Term] = {}

    def atom(self, predicate: Compare | Truthy | Defined, resolve: Resolver) -> tuple[Term, Term]:
        if isinstance(predicate, Compare):
            as_instant = predicate.left.reads is Reading.INSTANT
            left, right = (
                self._side(side, as_instant, resolve) for side in (predicate.left, predicate.right)
            )
            return self._compare(left, predicate.op, right)
        if isinstance(predicate, Truthy):
            return self._truthy(predicate.fact, resolve)
        side = self._fact(predicate.fact, False, resolve)
        if side.sort == "opaque":
            return TRUE, every([side.present, self._left_free("defined", side.term)])
        return truth(side is not _OPEN), side.present

    def unknown_at(self, path: Path, resolve: Resolver) -> Unknown | None:
        """Stops early at a value that is open, or whose parts are not modelled."""
        here = resolve(path[0]) if path else None
        for key in path[1:]:
            if here is None or here.is_open or here.sort == "opaque":
                break
            if isinstance(here.shape, ListOf) and key.isdecimal():
                self.indexed[here] = max(self.indexed.get(here, 0), int(key) + 1)
            here = here.part(key)
        return here

    def _side(self, operand: Operand, as_instant: bool, resolve: Resolver) -> _Side:
        if isinstance(operand, Literal):
            return _literal(operand.value, as_instant)
        if isinstance(operand, Fact):
            return self._fact(operand, as_instant, resolve)
        base = self._fact(operand.fact, as_instant, resolve)
        return _shifted(base, operand)

    def _fact(self, fact: Fact, as_instant: bool, resolve: Resolver) -> _Side:
        is_measure = fact.reads in (Reading.COUNT, Reading.UTF8_BYTES)
        unknown = self.unknown_at(fact.path[:-1] if is_measure else fact.path, resolve)
        if unknown is None or unknown.is_open:
            return _ABSENT if unknown is None else _OPEN
        present, sort = unknown.present, unknown.sort
        opaque = _Side("opaque", present, repr((unknown.path, fact.path, as_instant)))
        if is_measure:
            size = None if as_instant else self._size(unknown, fact.reads)
            return opaque if size is None else _Side("number", present, size)
        if as_instant:
            return _Side("number", present, unknown.scalar) if sort == "instant" else opaque
        if sort == "text":
            return _Side(sort, present, unknown.text.point, unknown.text)
        if sort in ("number", "boolean"):
            return _Side(sort, present, unknown.scalar)
        return opaque if sort == "opaque" else _Side("whole", present, repr(unknown.path))

    def _size(self, unknown: Unknown, reading: Reading) -> Term | None:
        if unknown.sort == "text":
            return unknown.size(reading)
        return unknown.count if isinstance(unknown.shape, ListOf | MapOf) else None

    def _compare(self, left: _Side, op: Op, right: _Side) -> tuple[Term, Term]:
        known = every([left.present, right.present])
        if known == FALSE:
            return FALSE, FALSE
        if {left.sort, right.sort} & {"opaque", "whole"}:
            return self._unmodelled(left, op, right, known)
        if left.sort != right.sort:
            return (known, truth(op is Op.NE)) if op in (Op.EQ, Op.NE) else (FALSE, FALSE)
        if isinstance(left.text, Text):
            return known, self.world.texts.test(left.text, op, self._pinned(right.text))
        if op in TEXT_TESTS or (left.sort == "boolean" and op not in (Op.EQ, Op.NE)):
            return FALSE, FALSE
        return known, related(left.term, op, right.term)

    def _unmodelled(self, left: _Side, op: Op, right: _Side, known: Term) -> tuple[Term, Term]:
        """Left free, but for coming out the same wherever the same test is made."""
        sides = (left.term, right.term or right.text, right.sort)
        if op in (Op.EQ, Op.NE):
            alike = self._left_free("equal", sides)
            return every([known, self._left_free("comparable", sides)]), equal(alike, truth(op is Op.EQ))
        return every([known, self._left_free("known", op, sides)]), self._left_free(op, sides)

    def _pinned(self, text: Text | str) -> Text | str:
        """A fixed text is as good as a literal, of which more is known."""
        return text.start if isinstance(text, Text) and text.point in self.world.pinned else text

    def _truthy(self, fact: Fact, resolve: Resolver) -> tuple[Term, Term]:
        side = self._fact(fact, False, resolve)
        if isinstance(side.text, Text):
            return side.present, self.world.texts.test(side.text, Op.NE, "")
        if side.sort in ("boolean", "number"):
            return side.present, side.term if side.sort == "boolean" else related(side.term, Op.NE, "0")
        unknown = self.unknown_at(fact.path, resolve)
        if side.sort != "whole" or unknown is None:
            return every([side.present, self._left_free("defined", side.term)]), self._left_free(
                "truthy", side.term
            )
        if isinstance(unknown.shape, ListOf | MapOf):
            return side.present, unknown.reaches(0)
        return side.present, truth(not isinstance(unknown.shape, Struct) or bool(unknown.shape.fields))

    def _left_free(self, *key: object) -> Term:
        if key not in self._free:
            self._free[key] = self.world.script.constant("Bool")
        return self._free[key]


def _literal(value: Value, as_instant: bool) -> _Side:
    if as_instant:
        seconds = parse_instant(value) if isinstance(value, str) else None
        return _ABSENT if seconds is None else _Side("number", term=number(seconds))
    if isinstance(value, bool):
        return _Side("boolean", term=truth(value))
    if is_number(value):
        return _Side("number", term=number(value))
    if isinstance(value, str):
        return _Side("text", text=value)
    return _ABSENT if value is None else _Side("whole", term=repr(value))


def _shifted(base: _Side, offset: Offset) -> _Side:
    if base.sort == "opaque":
        return base._replace(term=f"{base.term} + {offset.by}")
    return base._replace(term=plus(base.term, offset.by)) if base.sort == "number" else _ABSENT
