"""Values that are known only once a scenario runs, and the concrete ones that stand for them until then.

A generated identity is stood for by a value that nothing else has, and the clock by a day far in the future.
"""

from __future__ import annotations

from collections.abc import Mapping

from ess.conform.terms import Given, Items, Now, Record, Term
from ess.model.calls import row_key
from ess.model.data import OPEN, Literal, Value, is_determined
from ess.model.evaluation import Facts
from ess.model.instants import format_instant, parse_instant
from ess.model.predicates import Compare, Defined, Fact, Offset, Op, Predicate, Reading, atoms, facts_read
from ess.semantics import value_at

Names = Mapping[str, Term | None]

_YEAR = 365 * 86_400
_NOW_SECONDS = 555 * _YEAR
_NEAR = 200 * _YEAR
_BEFORE_ANY_RUN = 55 * _YEAR
NOW = format_instant(_NOW_SECONDS)
LATE = format_instant(_NOW_SECONDS + 600)
"""The clock at the end of a slow scenario. A guard must decide alike then."""
EARLIEST_RELATIVE = format_instant(_NOW_SECONDS - _NEAR)


def term(value: Value, names: Names) -> Term | None:
    """`None` when some part of the value cannot be named."""
    if value is OPEN:
        return None
    if value is None or isinstance(value, bool):
        return Given(value)
    if names and is_determined(value) and (key := row_key(value)) in names:
        return names[key]
    if not isinstance(value, dict | list):
        seconds = _from_now(value)
        return Given(value) if seconds is None else Now(seconds)
    keyed = value if isinstance(value, dict) else {str(index): item for index, item in enumerate(value)}
    parts = {key: found for key, item in keyed.items() if (found := term(item, names)) is not None}
    if len(parts) < len(keyed):
        return None
    if all(isinstance(part, Given) for part in parts.values()):
        return Given(value)
    return Record(parts) if isinstance(value, dict) else Items(tuple(parts.values()))


def known(values: Mapping[str, Value], names: Names, below: str = "") -> dict[str, Term]:
    """By dotted path, each largest part that can be named."""
    found: dict[str, Term] = {}
    for key, value in values.items():
        if (whole := term(value, names)) is not None:
            found[below + key] = whole
        elif isinstance(value, dict) and not any("." in member for member in value):
            found |= known(value, names, f"{below}{key}.")
    return found


def is_stand_in(value: Value, names: Names) -> bool:
    return value is not None and is_determined(value) and row_key(value) in names


def guesses(predicate: Predicate, facts: Facts, names: Names) -> bool:
    """Whether the predicate turns on what a stand-in happens to be, and not only on which one it is."""
    for atom in atoms(predicate):
        if isinstance(atom, Defined):
            continue
        is_equality = isinstance(atom, Compare) and atom.op in (Op.EQ, Op.NE) and isinstance(atom.right, Fact)
        for fact in facts_read(atom):
            is_measure = fact.reads in (Reading.COUNT, Reading.UTF8_BYTES)
            value = value_at(facts, fact.path[:-1] if is_measure else fact.path)
            if names and (is_measure or not is_equality) and is_stand_in(value, names):
                return True
            if fact.reads is Reading.INSTANT and fact.path != ("now",) and _mixes_clocks(atom, value):
                return True
    return False


def _mixes_clocks(atom: Predicate, value: Value) -> bool:
    right = atom.right if isinstance(atom, Compare) else Literal(None)
    if _from_now(value) is not None:
        return isinstance(right, Literal)
    if not isinstance(value, str) or not reads_clock(atom):
        return False
    # A fixed instant must lie on the same side of the real clock as of its stand-in.
    instant, by = parse_instant(value) or 0, right.by if isinstance(right, Offset) else 0
    return instant - by > _BEFORE_ANY_RUN if instant < _NOW_SECONDS else by > _NEAR


def reads_clock(predicate: Predicate) -> bool:
    return any(fact.path == ("now",) for fact in facts_read(predicate))


def _from_now(value: Value) -> int | None:
    if not (isinstance(value, str) and value.startswith("2")) or (instant := parse_instant(value)) is None:
        return None
    return int(instant - _NOW_SECONDS) if abs(instant - _NOW_SECONDS) <= _NEAR else None
