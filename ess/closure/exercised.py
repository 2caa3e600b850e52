"""Which scenarios evaluate a moved member: each is played on both revisions, and what it touches recorded."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from enum import StrEnum
from itertools import islice

from attrs import evolve, field, frozen

from ess.closure.code import ChangedFile
from ess.closure.graph import Path
from ess.closure.lattice import SYSTEM_WIDE, Cause, MovedStep, Reach, Reason
from ess.closure.members import Move
from ess.conform.interpreter import Interpreter
from ess.conform.matching import Unmet
from ess.conform.playing import Play
from ess.conform.steps import ExpectDenied
from ess.conform.suite import Scenario, Suite
from ess.delta import Delta
from ess.errors import EssError
from ess.model.instants import format_instant
from ess.model.progress import Progress
from ess.model.refs import Kind, Ref
from ess.model.system import NEWEST_KNOWN_FORMAT, Model
from ess.semantics import Program

_NOW = 1_900_000_000
"""The clock stands still, so that the answer is the same on every day."""


class Involvement(StrEnum):
    """How a scenario is exercised: its `class` in JSON."""

    EVALUATED = "evaluated"
    REWRITTEN = "rewritten"
    DIVERTED = "diverted"
    """The revisions take a step differently, though it has evaluated nothing that is known to have moved."""
    UNPLAYABLE = "unplayable"
    """The old revision does not meet a step, so what the later ones evaluate is unknown."""
    EVERYTHING = "everything"


@frozen
class Exercise:
    """Why a scenario is exercised: at `step`, counted from 1, it first evaluates `member`."""

    how: Involvement
    step: int | None = None
    member: Ref | None = None
    change: str = ""
    """The id of the change behind it. It is empty when none can be named."""
    file: str = ""
    """In place of `change`: the changed file of the implementation, or of an authored scenario."""
    path: Path = field(factory=Path)
    """From a changed type to the declaration whose `member` holds a value of it."""
    rewrite: MovedStep | None = None
    """Where the change has the scenario written differently."""


def exercised(
    delta: Delta,
    suite: Suite,
    owed: Mapping[str, Sequence[Reason]],
    causes: Sequence[Cause],
    moves: Mapping[Ref, Sequence[Move]],
    code: Sequence[ChangedFile],
    progress: Progress | None = None,
) -> dict[str, tuple[Exercise, ...]]:
    """By scenario id, one for each change or file. Whatever is not understood exercises every scenario."""
    blanket, replay = tuple(_blanket(delta, causes, code)), _Replay(delta, moves)
    graphed = {
        change.id for change in delta if not change.is_inert and change.subject.kind not in SYSTEM_WIDE
    }
    # No path leads from the code, or from the header, to the scenarios that they concern.
    anywhere = {move.cause for each in moves.values() for move in each} - graphed
    sent = None if anywhere else _only_ways_in(delta, moves)
    names, found = sorted(suite.scenarios if blanket or anywhere else owed), {}
    for name in progress(names, "Playing") if progress else names:
        reasons = owed.get(name, ())
        sought = anywhere.union(reason.change for reason in reasons if reason.change in graphed)
        scenario = suite.scenarios[name]
        may_meet_it = sent is None or any(not sent.isdisjoint(each.refs) for each in scenario.steps)
        played = replay.exercises(name, scenario, sought) if sought and may_meet_it and not blanket else []
        if exercises := (*_with_rewrite(played, reasons, scenario), *blanket):
            found[name] = exercises
    return found


def _only_ways_in(delta: Delta, moves: Mapping[Ref, Sequence[Move]]) -> set[Ref] | None:
    """The changed commands, if nothing else has moved and only a step can send them."""
    commands = {change.subject for change in delta if not change.is_inert}
    names = {each.name for each in commands if each.kind is Kind.COMMAND}
    invoked = Program(delta.before).invoked | Program(delta.after).invoked
    are_all = len(names) == len(commands) and all(each.name in names for each in moves)
    return commands if are_all and names.isdisjoint(invoked) else None


def _blanket(delta: Delta, causes: Sequence[Cause], code: Sequence[ChangedFile]) -> Iterator[Exercise]:
    """The first change whose meaning is unknown, and the first file that nothing claims."""
    inert = {change.id for change in delta if change.is_inert}
    unknown = [
        (cause.construct, cause.change)
        for cause in causes
        if cause.ground not in SYSTEM_WIDE.values() and cause.change not in inert
    ]
    if max(delta.before.format, delta.after.format) > NEWEST_KNOWN_FORMAT:
        unknown += ((change.subject, change.id) for change in delta if change.aspect == "format-changed")
    yield from (Exercise(Involvement.EVERYTHING, None, *each) for each in unknown[:1])
    unclaimed = [file.name for file in code if not file.implements]
    yield from (Exercise(Involvement.EVERYTHING, file=name) for name in unclaimed[:1])


def _with_rewrite(played: list[Exercise], reasons: Sequence[Reason], scenario: Scenario) -> list[Exercise]:
    rewrite = next((reason for reason in reasons if reason.reach is Reach.REWRITTEN), None)
    if rewrite is None:
        return played
    evaluated, step = [each for each in played if each.how is Involvement.EVALUATED], rewrite.step
    if rewrite.change and any(each.change == rewrite.change for each in evaluated):
        return [evolve(each, rewrite=step) if each.change == rewrite.change else each for each in evaluated]
    number = step.number if step else None
    places = scenario.authored.places if scenario.authored and not rewrite.change else ()
    file = places[0].file if places else ""
    return [
        *evaluated,
        Exercise(Involvement.REWRITTEN, number, rewrite.target, rewrite.change, file, rewrite=step),
    ]


@frozen
class _Taken:
    """One step, on one revision."""

    touched: frozenset[Ref]
    is_met: bool


class _Recording:
    def __init__(self, model: Model) -> None:
        self._touched: set[Ref] = set()
        self._interpreter = Interpreter(model, now=format_instant(_NOW), touched=self._touched)

    def steps(self, name: str, scenario: Scenario) -> Iterator[_Taken]:
        """Up to the first that is not met."""
        self._interpreter.begin_scenario(name)
        play = Play(self._interpreter, 0, began=_NOW)
        for index, step in enumerate(scenario.steps, start=1):
            self._touched.clear()
            self._touched.update(step.refs)
            try:
                play.take(step, may_be_denied=scenario.steps[index : index + 1] == (ExpectDenied(),))
            except (Unmet, EssError):
                yield _Taken(frozenset(self._touched), is_met=False)
                return
            yield _Taken(frozenset(self._touched), is_met=True)


class _Replay:
    """Plays a scenario on the old revision, and then on the new."""

    def __init__(self, delta: Delta, moves: Mapping[Ref, Sequence[Move]]) -> None:
        self._moves, self._before = moves, _Recording(delta.before)
        self._after = _Recording(delta.after) if delta else None

    def exercises(self, name: str, scenario: Scenario, sought: set[str]) -> list[Exercise]:
        """It stops once each of the `sought` changes and files is found."""
        found: dict[str, Exercise] = {}
        was = self._until_found(self._before.steps(name, scenario), sought, found)
        if sought <= found.keys():
            return list(found.values())
        now = self._until_found(self._after.steps(name, scenario), sought, found) if self._after else was
        return list(found.values()) or list(islice(_partings(was, now), 1))

    def _until_found(
        self, steps: Iterator[_Taken], sought: set[str], found: dict[str, Exercise]
    ) -> list[_Taken]:
        taken = []
        for number, step in enumerate(steps, start=1):
            taken.append(step)
            for ref in sorted(filter(self._moves.__contains__, step.touched), key=_members_first):
                for move in self._moves[ref]:
                    exercise = Exercise(
                        Involvement.EVALUATED, number, move.member, move.change, move.file, move.path
                    )
                    found.setdefault(move.cause, exercise)
            if sought <= found.keys():
                break
        return taken


def _partings(was: list[_Taken], now: list[_Taken]) -> Iterator[Exercise]:
    for number, (old, new) in enumerate(zip(was, now, strict=False), start=1):
        if old != new or not old.is_met:
            how = Involvement.DIVERTED if old != new else Involvement.UNPLAYABLE
            yield Exercise(how, number, min(old.touched ^ new.touched or old.touched, default=None))


def _members_first(ref: Ref) -> tuple[bool, Ref]:
    """A member says more than the declaration that holds it."""
    return not ref.member and ref.kind not in (Kind.FILTER, Kind.INITIAL), ref
