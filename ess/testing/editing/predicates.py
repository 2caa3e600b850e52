"""Edits to guards, filters and invariants."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from decimal import Decimal
from typing import Any, NamedTuple

from ess.testing.drafting.draft import Draft, stored_fields
from ess.testing.drafting.guards import input_facts
from ess.testing.drafting.predicates import COMPARISONS, Fact, clause, facts

_BOUND = re.compile(r"(.*[<>=+] )(-?\d+(?:\.\d+)?)")
_COMPARISON = re.compile(r"(\S+) ([<>]=?|[=!]=) (.+)")
_COMBINATORS = ("all", "any", "none")


class Place(NamedTuple):
    """`holder[key]` is a predicate, and these are the facts that it may read."""

    holder: Any
    key: str | int
    known: list[Fact]

    @property
    def written(self) -> Any:
        return self.holder[self.key]

    def write(self, predicate: Any) -> None:
        self.holder[self.key] = predicate


Places = Callable[[Draft], Iterable[Place]]


def _guards(draft: Draft) -> Iterator[Place]:
    for command, outcome in draft.outcomes():
        if "when" in outcome:
            yield Place(outcome, "when", input_facts(draft, command))


def _row_guards(draft: Draft) -> Iterator[Place]:
    for _, outcome in draft.outcomes():
        for guard in (outcome.get("when_subject", {}), outcome.get("when_related", {})):
            yield from (Place(guard, key, []) for key in ("predicate", "where", "forall") if key in guard)


def _filters(draft: Draft) -> Iterator[Place]:
    for view in draft.every("views"):
        if "filter" in view and (entity := draft.named("entities", view["source"])):
            yield Place(view, "filter", facts(draft, stored_fields(entity)))


def _invariants(draft: Draft) -> Iterator[Place]:
    for declaration in (*draft.every("types"), *draft.every("entities")):
        invariants = declaration.get("invariants", ())
        yield from (Place(invariants, index, []) for index in range(len(invariants)))


def _parts(places: Iterable[Place]) -> Iterator[Place]:
    for place in places:
        yield place
        written = place.written
        for key, inner in written.items() if isinstance(written, dict) else ():
            if key in _COMBINATORS and isinstance(inner, list):
                yield from _parts(Place(inner, index, place.known) for index in range(len(inner)))
            elif key in ("forall", "exists") and isinstance(inner, dict):
                yield from _parts([Place(inner, "that", [])])


def _matching(draft: Draft, places: Places, pattern: re.Pattern[str]) -> tuple[Place, re.Match[str]]:
    texts = (place for place in _parts(places(draft)) if isinstance(place.written, str))
    return draft.dice.pick((place, found) for place in texts if (found := pattern.fullmatch(place.written)))


def _move_bound(draft: Draft, places: Places) -> None:
    place, found = _matching(draft, places, _BOUND)
    place.write(f"{found[1]}{Decimal(found[2]) + draft.dice.pick((1, -1, 5, -5))}")


def _change_operator(draft: Draft, places: Places) -> None:
    place, found = _matching(draft, places, _COMPARISON)
    ordered = found[2][0] in "<>" or _BOUND.fullmatch(place.written)
    other = draft.dice.pick(op for op in (COMPARISONS if ordered else ("==", "!=")) if op != found[2])
    place.write(f"{found[1]} {other} {found[3]}")


def _add_clause(draft: Draft, places: Places, combinator: str) -> None:
    place = draft.dice.pick(place for place in places(draft) if place.known)
    place.write({combinator: [place.written, clause(draft, place.known)]})


def guard_bound_moved(draft: Draft) -> None:
    _move_bound(draft, _guards)


def guard_operator_changed(draft: Draft) -> None:
    _change_operator(draft, _guards)


def guard_tightened(draft: Draft) -> None:
    _add_clause(draft, _guards, "all")


def guard_loosened(draft: Draft) -> None:
    _add_clause(draft, _guards, "any")


def guard_clause_removed(draft: Draft) -> None:
    written = (place.written for place in _parts(_guards(draft)) if isinstance(place.written, dict))
    clauses = draft.dice.pick(
        each[key] for each in written for key in _COMBINATORS if len(each.get(key, ())) > 1
    )
    clauses.pop(draft.dice.below(len(clauses)))


def row_guard_bound_moved(draft: Draft) -> None:
    _move_bound(draft, _row_guards)


def row_guard_operator_changed(draft: Draft) -> None:
    _change_operator(draft, _row_guards)


def filter_operator_changed(draft: Draft) -> None:
    _change_operator(draft, _filters)


def filter_tightened(draft: Draft) -> None:
    _add_clause(draft, _filters, "all")


def filter_loosened(draft: Draft) -> None:
    _add_clause(draft, _filters, "any")


def invariant_bound_moved(draft: Draft) -> None:
    _move_bound(draft, _invariants)


def invariant_removed(draft: Draft) -> None:
    place = draft.dice.pick(_invariants(draft))
    del place.holder[place.key]


EDITS = (
    guard_bound_moved,
    guard_operator_changed,
    guard_tightened,
    guard_loosened,
    guard_clause_removed,
    row_guard_bound_moved,
    row_guard_operator_changed,
    filter_operator_changed,
    filter_tightened,
    filter_loosened,
    invariant_bound_moved,
    invariant_removed,
)
