"""Whether a command still accepts every call that it did, under precedence."""

from __future__ import annotations

from ess.delta.compatibility.uses import Revisions
from ess.delta.compatibility.verdicts import CALLERS, breaks, fine, unknown
from ess.delta.findings import Compatibility
from ess.delta.proofs.predicates import example, reads_alike, with_types_of
from ess.delta.wording import spelled_example
from ess.logic import Impossible, Undecided, Witness, find, is_modelled
from ess.logic.selection import Selection, Situation, is_encodable
from ess.model.commands import Outcome
from ess.model.precedence import precedence
from ess.model.predicates import NEVER, Defined, Fact, Predicate, any_of, facts_read, negate
from ess.model.scopes import fields_scope, unwrap

_STILL_ACCEPTED = fine("The command still accepts every call that it did.")


def judge(revisions: Revisions, command: str, outcome: str) -> Compatibility:
    """Of the calls that `outcome` answers in either revision, or of all calls when it is empty."""
    real = _Lost(revisions, command, outcome, exact=True)
    answer = real.ask()
    if isinstance(answer, Witness):
        call = {
            path: value
            for path, value in example(real.tests, answer.values).items()
            if value is not True or " " not in path
        }
        which = f"a call with {spelled_example(call)}" if call else "a call"
        return breaks([CALLERS], f"The command accepted {which}, and no longer does.")
    if isinstance(answer, Impossible) and real.situation.has_queries:
        answer = _Lost(revisions, command, outcome, exact=False).ask()
    if isinstance(answer, Impossible):
        return _STILL_ACCEPTED
    why = answer.why if isinstance(answer, Undecided) else "it turns on how two queries of other rows relate"
    return unknown([CALLERS], f"Whether the command accepts every call that it did was not decided: {why}.")


class _Lost:
    """The question for a call that the old revision accepts and the new does not."""

    def __init__(self, revisions: Revisions, command: str, outcome: str, *, exact: bool) -> None:
        self.revisions, self.outcome = revisions, outcome
        self.old, self.new = (
            precedence(each, each.commands[command]) for each in (revisions.before, revisions.after)
        )
        self.situation = Situation(with_types_of(revisions.before, revisions.after), exact=exact)
        self.tests: list[Predicate] = []

    def ask(self) -> Witness | Impossible | Undecided:
        if not (is_encodable(self.old) and is_encodable(self.new)):
            return Undecided("a condition is not modelled, or the outcomes address different rows")
        situation, solve = self.situation, self.revisions.prove
        old, new = Selection(situation, self.old), Selection(situation, self.new)
        accepted, still = old.answers(_accepts), new.answers(_accepts)
        if accepted in (still, NEVER):
            return Impossible()
        self.tests = [accepted, still]
        apart = Situation(self.revisions.after, exact=situation.exact)
        as_written = Selection(apart, self.new).answers(_accepts)
        if not (
            is_modelled(still)
            and (
                not situation.exact
                or reads_alike(situation.model, situation.scope, as_written, apart.model, apart.scope)
            )
        ):
            return Undecided("what its guards read has changed its type too")
        holds = [accepted, *self._new_inputs_are_absent()]
        if self.outcome:
            holds.append(
                any_of([old.answers(self._is_at_issue), new.answers(self._is_at_issue), *self._undecided()])
            )
        holds += situation.assumptions(solve=solve)
        return find(situation.model, situation.read_by([*holds, still]), holds, fails=[still], solve=solve)

    def _is_at_issue(self, answer: Outcome | None) -> bool:
        return answer is not None and answer.name == self.outcome

    def _undecided(self) -> list[Predicate]:
        """A guard that reads an absent value decides nothing, and so loses the call to no outcome at all."""
        changed = self.new.command.outcome(self.outcome)
        guard = (
            Selection(self.situation, self.new).condition(changed)
            if changed and changed.condition.marker is None
            else NEVER
        )
        return [negate(Defined(fact)) for fact in facts_read(guard)]

    def _new_inputs_are_absent(self) -> list[Predicate]:
        old = fields_scope(self.old.command.input)
        added = [
            each
            for each in self.new.command.input
            if each.name not in old and each.name in self.situation.scope
        ]
        return [
            negate(Defined(Fact((each.name,))))
            for each in added
            if unwrap(self.revisions.after, each.type).optional
        ]


def _accepts(answer: Outcome | None) -> bool:
    return answer is not None and answer.error is None
