"""Further calls of a command that has just answered, with other inputs. They share its set-up."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice, takewhile

from attrs import evolve

from ess.conform.synthesis import probes
from ess.conform.synthesis.arranging import Planner
from ess.conform.synthesis.history import History, Untestable
from ess.conform.synthesis.sending import Sendable
from ess.conform.synthesis.sweeps import Changes
from ess.conform.synthesis.values import Style
from ess.model.commands import Outcome
from ess.model.data import with_value
from ess.model.members import STATE
from ess.model.scopes import is_required
from ess.semantics import Call, Expr, answering, row_key, value_at
from ess.semantics.expressions import all_of, negate

_MOST_EDGES = 24
"""Probes of one guard in its default scenario. A thorough suite has a scenario for every one."""
_MOST_TRIED_ALONE = 24
"""Values of one call, when they do not all go together."""


class Sequels:
    """Of the last call of `history`. Each method goes on from `after`, which begins with that history."""

    def __init__(self, planner: Planner, history: History) -> None:
        self.planner, self.steering, self.sender = planner, planner.steering, planner.sender
        self.history, self.last = history, history.last
        self.command: Sendable = self.sender.command(self.last.call.name)
        self._is_chosen = self.last.call.input is not None and not self.command.is_awaited
        """Whether the input is the scenario's to choose."""
        self.can_vary = self._is_chosen and not self.last.call.forced

    def without_optionals(self) -> History | None:
        """The same answer to a call that leaves them out. Making room for it may change the set-up."""
        inputs = (each for each in self.command.command.input if (each.name,) not in self.command.keys)
        optional = [each.name for each in inputs if not is_required(self.sender.model, each.type)]
        if not (optional and self.can_vary and self.last.result.is_accepted):
            return None
        with suppress(Untestable):
            before, call = self._anew(self.history, may_rearrange=True)
            bare = evolve(call, input={**(call.input or {}), **dict.fromkeys(optional)})
            again = self.steering.extended(before, bare, self.last.result.rule)
            if again and not again.backlog.unsettled and self._is_sound(again):
                return again if None in map((again.last.call.input or {}).get, optional) else None
        return None

    def along_the_edges(self, after: History, outcome: Outcome) -> History:
        """With a call for each clause and boundary of the guard that the input alone can reach."""
        rules = self.command.rules
        if not self.can_vary or outcome.condition.marker:
            return after
        goals = [goal for _, goal, _ in islice(probes.of_condition(rules, outcome), _MOST_EDGES)]
        earlier = takewhile(lambda each: each.branch is not outcome, rules.rules if goals else ())
        is_tried, sent = all_of(negate(each.guard) for each in earlier), [self.history, after]
        if after is self.history and outcome.error and outcome is self.last.result.answer:
            with suppress(Untestable):
                before, call = self._varied(after)
                if call != self.last.call and (then := self.sender.send(before, call, self.last.result.rule)):
                    sent.append(then)
        final = None
        for goal in goals:
            if not any(self.steering.meets(each, goal) for each in sent):
                then = self._meeting(sent[-1], all_of([goal, is_tried]))
                if then and then.backlog.blocks(self.command.touches):
                    final = final or goal
                elif then:
                    sent.append(then)
        return (final and self._meeting(sent[-1], all_of([final, is_tried]))) or sent[-1]

    def _meeting(self, after: History, goal: Expr) -> History | None:
        with suppress(Untestable):
            then = self.steering.followed_by(*self._varied(after), goal)
            if then and self._is_sound(then):
                return then
        return None

    def with_values(self, after: History, changes: Changes) -> History | None:
        """The same answer to a call with these values, or with those of them that leave it the same."""
        if not (changes and self._is_chosen):
            return None
        with suppress(Untestable):
            before, start = self._varied(after)
            if (call := self._changed(before, start, changes)) is start and len(changes) > 1:
                for path, value in islice(changes.items(), _MOST_TRIED_ALONE):
                    call = self._changed(before, call, {path: value})
            then = self.sender.send(before, call, self.last.result.rule) if call is not start else None
            return then if then and self._is_sound(then) else None
        return None

    def sweeping(self, rounds: Iterable[Changes]) -> Iterator[list[History]]:
        """A call for each round, in as few runs as they can follow each other in."""
        run: list[History] = []
        for changes in rounds:
            if then := self.with_values(run[-1] if run else self.history, changes):
                run.append(then)
            elif apart := self.with_values(self.last.before, changes):
                yield from filter(None, [run])
                run = [apart]
        yield from filter(None, [run])

    def _is_sound(self, history: History) -> bool:
        """Nothing says what becomes of a row that is created twice, as one named after its caller may be."""
        last, creates = history.last, history.last.result.rule.consequence.creates
        is_made_twice = creates is not None and last.before.row(creates[0], last.result.identity) is not None
        return history.is_specified and not is_made_twice and not self.steering.breaks_an_invariant(history)

    def _changed(self, before: History, call: Call, changes: Changes) -> Call:
        """The call itself, if the changes are not valid or bring another answer."""
        given = call.input
        for path, value in changes.items():
            given = probes.replaced(given, path, value)
        if given == call.input or not self.command.can_take(given, changes):
            return call
        changed = evolve(call, input=given)
        rule = answering(self.command.rules, changed, before.rows, self.sender.reading(before))
        return changed if rule is self.last.result.rule else call

    def _varied(self, after: History) -> tuple[History, Call]:
        """With other values in the inputs that no guard reads, for a system whose guards do."""
        before, call = self._anew(after)
        stored = before.row_keys()
        others, given = self.command.starting(Style(before.length)), call.input or {}
        free = (name for name in self.command.unguarded if row_key(given.get(name)) not in stored)
        return before, evolve(call, input={**given, **{name: others[name] for name in free}})

    def _anew(self, after: History, *, may_rearrange: bool = False) -> tuple[History, Call]:
        """The same call, but with a new identity for a row that it creates, and a new row for one used up."""
        last, subject, given = self.last, self.command.rules.subject, self.last.call.input or {}
        for outcome in self.command.command.outcomes:
            if outcome.effect and (supplied := outcome.supplied_identity):
                entity = self.sender.model.entities[outcome.effect.entity]
                if last.before.row(entity.name, start := value_at(given, supplied.path)) is None:
                    unused = self.planner.keys.identity_of_no_row(after, entity, start, supplied.path)
                    given = with_value(given, supplied.path, unused)
        if subject and (was := last.before.row(subject.entity, given.get(subject.instance))):
            now = after.row(subject.entity, given[subject.instance])
            is_used_up = now is None or now[STATE] != was[STATE]
            twin = self.planner.plain.another(after, subject.entity, [was[STATE]]) if is_used_up else None
            # Making a row can change the values of earlier calls, whose steps are already written.
            if twin and (may_rearrange or twin.history.steps[: len(after.steps)] == after.steps):
                after, given = twin.history, {**given, subject.instance: twin.identity}
        return after, evolve(last.call, input=given)
