"""The inputs with which a story goes as it is meant to. The solver proposes, and a replay confirms."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

from ess.conform.synthesis.happening import is_broken
from ess.conform.synthesis.sending import Sender, Values
from ess.conform.synthesis.story import Aim, Scene, Story, Stuck
from ess.conform.synthesis.tracing import Attempt, Trace
from ess.logic import Undecided, Witness, find
from ess.model.calls import Call
from ess.model.commands import Origin, Outcome
from ess.model.plain import labelled
from ess.model.predicates import Predicate, facts_read
from ess.semantics import evaluate

Goal = Callable[[Trace], Iterable[Predicate]]


class Solver:
    def __init__(self, sender: Sender) -> None:
        self.sender, self.stage, self.model = sender, sender.stage, sender.model
        self.doubt: str | None = None
        """Why the latest question that was left undecided was."""

    def extended(self, story: Story, aim: Aim, inputs: Values, caller: Values) -> Story | None:
        """The story with one more command: as it starts, else with other inputs, else with another set-up."""
        call = self.sender.call(story, aim, inputs, caller)
        plain = self.sender.send(story, aim, call)
        if plain is not None and not self._breaks_an_invariant(plain.scene):
            return plain
        return self._solved(story, _untried(aim, call), None) or plain

    def steered(self, story: Story, aim: Aim, inputs: Values, caller: Values) -> Story | None:
        """The story with one more command, and with its earlier ones left as they are."""
        trace = self._trace([_untried(aim, self.sender.call(story, aim, inputs, caller))], None)
        return self._replayed(story, trace, [*trace.holds, *trace.prefers])

    def refined(self, story: Story, goal: Goal) -> Story | None:
        """The same commands with the same answers, and with values that meet the goal too."""
        return self._solved(story.scene.before, _attempt(story.scene), goal)

    def _solved(self, before: Story, last: Attempt, goal: Goal | None) -> Story | None:
        alone = self._trace([last], goal)
        found = self._replayed(before, alone, [*alone.holds, *alone.prefers])
        if found or (not alone.reads_rows and not alone.prefers):
            return found
        scenes = before.scenes() if alone.reads_rows else []
        whole = self._trace([*map(_attempt, scenes), last], goal)
        start = scenes[0].before if scenes else before
        if scenes and (found := self._replayed(start, whole, [*whole.holds, *whole.prefers])):
            return found
        return self._replayed(start, whole, whole.holds) if whole.prefers and goal is None else None

    def _trace(self, attempts: Sequence[Attempt], goal: Goal | None) -> Trace:
        trace = Trace(self.stage)
        for attempt in attempts:
            trace.add(attempt)
        if goal is not None:
            trace.holds += list(goal(trace))
        trace.fix_identities()
        return trace

    def _replayed(self, story: Story, trace: Trace, holds: list[Predicate]) -> Story | None:
        # Most candidates fail on a state or a missing row, which takes no solver to see.
        for test in holds:
            if all(fact.path[:1] in trace.fixed for fact in facts_read(test)) and not evaluate(
                test, trace.start
            ):
                return None
        answer = find(self.model, trace.scope, holds, start=trace.start, fixed=trace.fixed)
        if isinstance(answer, Undecided):
            self.doubt = answer.why
        if not isinstance(answer, Witness):
            return None
        sent = [
            {Origin.INPUT: dict(each.call.input), Origin.CALLER: dict(each.call.caller)}
            for each in trace.attempts
        ]
        for name, (number, origin, field) in trace.variables.items():
            sent[number][origin][field] = labelled(answer.values[name], field)
        for (aim, _, _), values in zip(trace.attempts, sent, strict=True):
            try:
                then = self.sender.send(
                    story, aim, self.sender.call(story, aim, values[Origin.INPUT], values[Origin.CALLER])
                )
            except Stuck:
                return None
            if then is None:
                return None
            story = then
        return story

    def _breaks_an_invariant(self, scene: Scene) -> bool:
        outcome = scene.aim.answer
        if not isinstance(outcome, Outcome) or not outcome.sets or outcome.effect is None:
            return False
        row = scene.written(outcome.effect.entity)
        invariants = self.model.entities[outcome.effect.entity].invariants
        return row is not None and any(is_broken(each.predicate, row) for each in invariants)


def _attempt(scene: Scene) -> Attempt:
    return Attempt(scene.aim, scene.call, scene.happening.identity)


def _untried(aim: Aim, call: Call) -> Attempt:
    effect = aim.branch.effect
    return Attempt(aim, call, call.input.get(effect.instance) if effect and effect.addresses_row else "new")
