"""A way in which two revisions may differ in one step, and the pieces that its test is built from."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from enum import Enum, StrEnum, auto
from typing import TypeAlias

from attrs import field, frozen

from ess.model.data import Value
from ess.model.refs import Ref
from ess.semantics import Expr, Program
from ess.semantics.expressions import (
    FALSE,
    LEFT_OPEN,
    ROWS,
    TRUE,
    Let,
    Record,
    Variable,
    all_of,
    any_of,
    defined,
    holds,
    negate,
    same,
)


class Party(StrEnum):
    CALLERS = "callers"
    READERS = "readers"


NOBODY: frozenset[Party] = frozenset()
CALLERS, READERS = frozenset({Party.CALLERS}), frozenset({Party.READERS})


class Side(Enum):
    """A revision. The value is the variable that holds its rows."""

    OLD = "the old rows"
    NEW = "the new rows"

    @property
    def other(self) -> Side:
        return Side.NEW if self is Side.OLD else Side.OLD

    def reads(self, expr: Expr) -> Expr:
        """The expression, on this revision's rows."""
        return expr if expr is TRUE or expr is FALSE else Let(ROWS, Variable(self.value), expr)


Programs: TypeAlias = Mapping[Side, Program]
Differ: TypeAlias = Callable[[Expr | None, Expr | None], bool]
"""Whether an old and a new expression may come out differently. `None` is one that a side lacks."""


class Matter(Enum):
    """What it is that differs."""

    EXISTENCE = auto()
    GRANT = auto()
    INPUT = auto()
    ANSWER = auto()
    ORDER = auto()
    EVENTS = auto()
    PAYLOAD = auto()
    ROWS = auto()
    FILTER = auto()
    COLUMN = auto()
    RANKING = auto()
    PAGE = auto()
    REACTION = auto()
    MAPPING = auto()
    FAILURE = auto()


class Obstacle(Enum):
    """Why no scenario can show a difference. The value is a sentence."""

    OLD_IS_OPEN = "The old revision left this open, so a system built to it may do the same already."
    NEW_IS_OPEN = "The new revision leaves this open, so a system built to the old one conforms."
    UNSEEN = "No step of a scenario can see it."
    GONE = "The new revision does not declare what a scenario would have to name."
    NOT_MODELLED = "It turns on a condition that is not modelled."


@frozen
class Taint:
    """What may differ from here on: rows, a stored or published field, an event, or a whole call."""

    ref: Ref
    may_be_lost: bool = True
    """False where only the new revision does it."""


@frozen
class Hint:
    """Calls that are worth trying first: those that meet `test`, with the inputs `given`."""

    test: Expr = TRUE
    given: Mapping[str, Value] = field(factory=dict)


@frozen(eq=False)
class Way:
    """`test` is true of every call, on any rows, that shows the difference, so refuting it is a proof."""

    subject: Ref
    matter: Matter
    members: frozenset[Ref]
    """What the difference lies in, and what that reads."""
    test: Expr
    harms: frozenset[Party] = NOBODY
    """At once. `taints` may do more harm later."""
    taints: tuple[Taint, ...] = ()
    gain: str | None = None
    """What more can then be done, as a verb phrase."""
    obstacle: Obstacle | None = None
    premise: Expr = TRUE
    """A part of the test that several ways share, and that is quicker to refute."""
    hints: tuple[Hint, ...] = ()
    actor: str | None = None
    """Who must call, where that matters. Empty text is a caller with no actor."""
    only: Side | None = None
    """The revision whose calls alone can show it."""


def every(*tests: Expr) -> Expr:
    return FALSE if any(each is FALSE for each in tests) else all_of(tests)


def unless(test: Expr) -> Expr:
    """True where the test is false or unknown."""
    return negate(test if test is TRUE or test is FALSE else holds(test))


def unknown(test: Expr) -> Expr:
    return every(unless(test), unless(negate(test)))


def one_only(old: Expr, new: Expr) -> Expr:
    return any_of([every(old, unless(new)), every(new, unless(old))])


def departures(old: Expr, new: Expr) -> Iterator[tuple[Expr, bool, Obstacle | None]]:
    """The ways for two values to part: each a test, whether it breaks a promise, and what hides it."""
    for was, now in _leaves(old, new):
        alike = same(Side.OLD.reads(was), Side.NEW.reads(now))
        is_promised = FALSE if was is LEFT_OPEN else negate(unknown(Side.OLD.reads(defined(was))))
        if was is not LEFT_OPEN and now is not LEFT_OPEN:
            yield negate(alike), True, None
        yield every(is_promised, unknown(alike)), True, Obstacle.NEW_IS_OPEN
        if now is not LEFT_OPEN:
            is_stated = negate(unknown(Side.NEW.reads(defined(now))))
            yield every(negate(is_promised), is_stated), False, Obstacle.OLD_IS_OPEN


def _leaves(old: Expr, new: Expr) -> Iterator[tuple[Expr, Expr]]:
    """Member by member, since an open one would hide what the others do."""
    if (
        isinstance(old, Record)
        and isinstance(new, Record)
        and dict(old.members).keys() == dict(new.members).keys()
    ):
        for name, was in old.members:
            yield from _leaves(was, dict(new.members)[name])
    elif old is not LEFT_OPEN or new is not LEFT_OPEN:
        yield old, new
