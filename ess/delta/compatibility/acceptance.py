"""The calls that a command answers otherwise than it did, under precedence."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

from ess.delta.compatibility import promises
from ess.delta.compatibility.uses import Revisions
from ess.delta.compatibility.verdicts import CALLERS, READERS, breaks, combined, fine, unknown
from ess.delta.findings import Compatibility
from ess.delta.proofs.predicates import example, reads_alike, with_types_of
from ess.delta.wording import quoted, spelled_example
from ess.logic import Impossible, Undecided, Witness, find, is_modelled
from ess.logic.selection import Selection, Situation, Wanted, is_encodable
from ess.model.commands import Outcome
from ess.model.precedence import Precedence, precedence
from ess.model.predicates import NEVER, Defined, Fact, Predicate, any_of, facts_read, negate
from ess.model.scopes import fields_scope, unwrap

_UNENCODABLE = "a condition is not modelled, or the outcomes address different rows"


class _Found(NamedTuple):
    call: str
    """In words."""


def lost(revisions: Revisions, command: str, outcome: str) -> Compatibility:
    """Of the calls that `outcome` answers in either revision, or of all calls when it is empty."""
    match _Question(revisions, command, outcome, _accepts, _accepts, leaves=True).answer():
        case _Found(call):
            return breaks([CALLERS], f"The command accepted {call}, and no longer does.")
        case Undecided(why):
            return unknown([CALLERS], f"Whether it accepts every call that it did was not decided: {why}.")
    return fine("The command still accepts every call that it did.")


def rerouted(revisions: Revisions, command: str, outcome: str) -> Iterator[Compatibility]:
    """Where a call is still accepted, or still refused, and by an outcome that promises less."""
    old, new = (precedence(each, each.commands[command]) for each in (revisions.before, revisions.after))
    if not (is_encodable(old) and is_encodable(new)):
        yield unknown([READERS], f"Whether each call keeps its result was not decided: {_UNENCODABLE}.")
        return
    for was, now in _handovers(old, new, outcome):
        if not (findings := promises.broken(revisions, was, now)):
            continue
        match _Question(revisions, command, "", _is(was), _is(now), leaves=False).answer():
            case _Found(call):
                moved = f"{quoted(now.name)} now answers {call}, which {quoted(was.name)} did."
                yield combined(findings, "")._replace(because=f"{moved} {findings[0].because}")
            case Undecided(why):
                doubt = f"Whether {quoted(now.name)} takes calls from {quoted(was.name)} was not decided"
                yield unknown([READERS], f"{doubt}: {why}.")


def _handovers(old: Precedence, new: Precedence, outcome: str) -> Iterator[tuple[Outcome, Outcome]]:
    """The pairs that `outcome` is one of or, when it is empty, those that have changed places."""
    before, after = ({each.name: at for at, each in enumerate(side.in_order)} for side in (old, new))
    for was, now in product(old.command.outcomes, new.command.outcomes):
        one, other = was.name, now.name
        have_swapped = {one, other} <= before.keys() & after.keys() and (
            (before[one] < before[other]) != (after[one] < after[other])
        )
        is_at_issue = outcome in (one, other) if outcome else have_swapped
        if is_at_issue and one != other and _accepts(was) == _accepts(now):
            yield was, now


class _Question:
    """For a call whose old answer meets `was`, and whose new one meets `now` or, with `leaves`, does not."""

    def __init__(
        self, revisions: Revisions, command: str, outcome: str, was: Wanted, now: Wanted, *, leaves: bool
    ) -> None:
        self.revisions, self.outcome, self.was, self.now, self.leaves = revisions, outcome, was, now, leaves
        self.old, self.new = (
            precedence(each, each.commands[command]) for each in (revisions.before, revisions.after)
        )

    def answer(self) -> _Found | Impossible | Undecided:
        if not (is_encodable(self.old) and is_encodable(self.new)):
            return Undecided(_UNENCODABLE)
        model = with_types_of(self.revisions.before, self.revisions.after)
        real = Situation(model, exact=True)
        found = self._asked(real)
        if not (isinstance(found, Impossible) and real.has_queries):
            return found
        found = self._asked(Situation(model, exact=False))
        return (
            Undecided("it turns on how two queries of other rows relate")
            if isinstance(found, _Found)
            else found
        )

    def _asked(self, situation: Situation) -> _Found | Impossible | Undecided:
        old, new = Selection(situation, self.old), Selection(situation, self.new)
        was, now = old.answers(self.was), new.answers(self.now)
        if was == NEVER or now == (was if self.leaves else NEVER):
            return Impossible()
        apart = Situation(self.revisions.after, exact=situation.exact)
        as_written = Selection(apart, self.new).answers(self.now)
        if not is_modelled(now) or (
            situation.exact
            and not reads_alike(situation.model, situation.scope, as_written, apart.model, apart.scope)
        ):
            return Undecided("what its guards read has changed its type too")
        holds = [was, *([] if self.leaves else [now]), *self._new_inputs_are_absent(situation)]
        if self.outcome:
            at_issue = [each.answers(self._is_at_issue) for each in (old, new)]
            holds.append(any_of([*at_issue, *self._undecided(new)]))
        holds += situation.assumptions()
        answer = find(
            situation.model, situation.read_by([*holds, now]), holds, fails=[now] if self.leaves else []
        )
        return _Found(_worded([was, now], answer)) if isinstance(answer, Witness) else answer

    def _is_at_issue(self, answer: Outcome | None) -> bool:
        return answer is not None and answer.name == self.outcome

    def _undecided(self, new: Selection) -> list[Predicate]:
        """A guard that reads an absent value decides nothing, and so loses the call to no outcome at all."""
        changed = self.new.command.outcome(self.outcome)
        guard = new.condition(changed) if changed and changed.condition.marker is None else NEVER
        return [negate(Defined(fact)) for fact in facts_read(guard)]

    def _new_inputs_are_absent(self, situation: Situation) -> list[Predicate]:
        old = fields_scope(self.old.command.input)
        added = [
            each for each in self.new.command.input if each.name not in old and each.name in situation.scope
        ]
        return [
            negate(Defined(Fact((each.name,))))
            for each in added
            if unwrap(self.revisions.after, each.type).optional
        ]


def _worded(tests: list[Predicate], witness: Witness) -> str:
    # A name with a space is one of our own flags, such as that the subject exists, and goes without saying.
    shown = example(tests, witness.values).items()
    call = {path: value for path, value in shown if value is not True or " " not in path}
    return f"a call with {spelled_example(call)}" if call else "a call"


def _accepts(answer: Outcome | None) -> bool:
    return answer is not None and answer.error is None


def _is(outcome: Outcome) -> Wanted:
    return lambda answer: answer is outcome
