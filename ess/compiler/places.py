"""Where the compiler is in a file, and what it has found and carried there."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TypeVar

from attrs import frozen

from ess.compiler.diagnostics import Code, Gravity, Hint, Tolerance, Unreadable
from ess.compiler.nodes import Again, Node, Step, Steps, as_data, descend, dotted
from ess.compiler.syntax import Holder, Oddity, Record
from ess.model.data import Carried, Unmodelled, Value

_Item = TypeVar("_Item")


@frozen
class Finding:
    """A diagnostic that has not been given its line yet."""

    gravity: Gravity
    code: Code
    message: str
    file: str
    steps: Steps
    hint: Hint = None
    cause: str | None = None
    """Findings that share one are a single mistake."""


class Tally:
    """How many things have been found or carried, in all the files."""

    count = 0


class Log:
    """The findings about one file."""

    def __init__(self, file: str, number: int, is_future: bool, tolerance: Tolerance, tally: Tally) -> None:
        self.file, self.format, self.tally = file, number, tally
        self.is_future = is_future
        """Whether its format is later than any that we know."""
        self.lenient = is_future or tolerance is not Tolerance.STRICT
        """Whether a key that we do not know may end up in the model, carried."""
        self.findings: list[Finding] = []


class Place:
    """A place inside a holder. Each method takes further steps from it.

    `root` leads from the file to the holder, and `steps` from the holder to here.
    """

    __slots__ = ("carried", "log", "node", "root", "steps")

    def __init__(
        self, log: Log, root: Steps, node: Node, carried: dict[str, Value], steps: Steps = ()
    ) -> None:
        self.log, self.root, self.node, self.carried, self.steps = log, root, node, carried, steps

    def below(self, *steps: Step) -> Place:
        return Place(self.log, self.root, self.node, self.carried, self.steps + steps)

    def enter(self, holder: Holder, *steps: Step) -> Place:
        """The place of a holder inside this one, with its oddities reported and carried."""
        place = Place(self.log, self.root + self.steps + steps, holder.node, {})
        if holder.oddities:
            place.absorb(holder.oddities)
        if self.log.format < holder.newest_key:
            place.check_format(holder)
        return place

    def report(
        self,
        gravity: Gravity,
        code: Code,
        message: str,
        *steps: Step,
        hint: Hint = None,
        cause: str | None = None,
    ) -> None:
        way = self.root + self.steps + steps
        self.log.findings.append(Finding(gravity, code, message, self.log.file, way, hint, cause))
        self.log.tally.count += 1

    def error(
        self, code: Code, message: str, *steps: Step, hint: Hint = None, cause: str | None = None
    ) -> None:
        self.report(Gravity.FATAL, code, message, *steps, hint=hint, cause=cause)

    def mistake(
        self, code: Code, message: str, *steps: Step, hint: Hint = None, cause: str | None = None
    ) -> None:
        self.report(Gravity.MISTAKE, code, message, *steps, hint=hint, cause=cause)

    def breach(
        self, code: Code, message: str, *steps: Step, hint: Hint = None, cause: str | None = None
    ) -> None:
        self.report(Gravity.BREACH, code, message, *steps, hint=hint, cause=cause)

    def warn(self, code: Code, message: str, *steps: Step, hint: Hint = None) -> None:
        self.report(Gravity.REMARK, code, message, *steps, hint=hint)

    def needs(self, number: int, what: str, *steps: Step) -> None:
        """Note a construct that the language has only from `ess/<number>`."""
        if self.log.format < number:
            message = f"{what} came with `ess/{number}`, and the header says `ess/{self.log.format}`"
            hint = "raise the `format`, or other tools will refuse it"
            self.report(Gravity.REMARK, Code.FORMAT_TOO_LOW, message, *steps, hint=hint, cause=message)

    def check_format(self, written: Record, *steps: Step) -> None:
        if self.log.format < written.newest_key and not vars(written).keys().isdisjoint(written.since):
            for key, number in written.since.items():
                if key in vars(written):
                    self.needs(number, f"`{key}`", *steps, key)

    def as_written(self, *ways: Steps) -> tuple[Carried, ...]:
        """What stands at the end of each way, where something does."""
        found = ((self.steps + way, descend(self.node, self.steps + way)) for way in ways)
        return tuple(Carried(dotted(way), as_data(node)) for way, node in found if node is not None)

    def carry(self, *steps: Step) -> Unmodelled:
        """Keep what is written there as data."""
        way = self.steps + steps
        return self._keep(way, descend(self.node, way))

    def _keep(self, way: Steps, node: Node) -> Unmodelled:
        key = dotted(way)
        self.carried[key] = as_data(node)
        self.log.tally.count += 1
        return Unmodelled(key)

    def give_up(self, problem: Unreadable, *steps: Step) -> Unmodelled:
        if problem.code is not None:
            report = self.error if problem.code is Code.LIMIT_EXCEEDED else self.mistake
            report(problem.code, problem.message, *steps, *problem.steps, hint=problem.hint)
        return self.carry(*steps)

    def set_aside(self, code: Code, message: str, *steps: Step, hint: Hint = None) -> Unmodelled:
        self.mistake(code, message, *steps, hint=hint)
        return self.carry(*steps)

    def absorb(self, oddities: Iterable[Oddity]) -> None:
        for oddity in oddities:
            report = self.error if oddity.code is Code.INVALID_YAML else self.mistake
            report(oddity.code, oddity.message, *oddity.steps, *oddity.below, hint=oddity.hint)
            way = self.steps + oddity.steps
            if dotted(way) in self.carried and not oddity.below:
                # Two items of a list share a name, or a key holds a dot: neither value may hide the other.
                way = (*way, len(self.carried))
            self._keep(way, oddity.node)

    def holds(self, *keys: str) -> bool:
        """Whether something at or below one of these keys, or without any below here, is only carried."""
        if not self.carried:
            return False
        starts = tuple(f"{dotted((*self.steps, key))}." for key in keys) or f"{dotted(self.steps)}."
        return any(f"{key}.".startswith(starts) for key in self.carried)

    def all_carried(self) -> tuple[Carried, ...]:
        if not self.carried:
            return ()
        return tuple(Carried(key, self.carried[key]) for key in sorted(self.carried))

    def distinct(
        self, named: Iterable[tuple[str, _Item]], what: str, *steps: Step, fatal: bool = False
    ) -> Iterator[_Item]:
        """The items whose name has not come before. A repeat is reported, and carried."""
        seen: dict[str, int] = {}
        for name, item in named:
            if name not in seen:
                seen[name] = 0
                yield item
                continue
            seen[name] += 1
            again = Again(name, seen[name])
            report = self.error if fatal else self.mistake
            report(Code.DUPLICATE_DECLARATION, f"the {what} `{name}` is declared twice", *steps, again)
            if seen[name] == 1:
                self.carry(*steps)
