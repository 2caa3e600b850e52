"""A command's scenarios: each outcome, each state in which it moves nothing, and guards that overlap."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from functools import cache, cached_property, partial
from itertools import combinations, islice

from attrs import evolve

from ess.conform.steps import Step
from ess.conform.synthesis import probes, sweeps
from ess.conform.synthesis.arranging import Case, Routes, first
from ess.conform.synthesis.drafts import Draft, SuiteWriter
from ess.conform.synthesis.grants import by_other_actors, by_other_readers, denied_to_all
from ess.conform.synthesis.history import History, SentCall, Subject, Untestable
from ess.conform.synthesis.keys import ROW, clauses
from ess.conform.synthesis.sequels import Sequels
from ess.conform.synthesis.steering import AimedCall
from ess.errors import LimitError
from ess.logic import NoValueError
from ess.model.commands import Command, Marker, Origin, Outcome
from ess.model.data import fingerprint
from ess.model.members import STATE
from ess.model.predicates import ALWAYS, Op
from ess.model.refs import Kind, Ref
from ess.model.scopes import unwrap
from ess.model.system import Model
from ess.model.types import Primitive
from ess.semantics import Expr, NoAnswer, value_at
from ess.semantics.consequences import Write, addressed
from ess.semantics.expressions import (
    LEFT_OPEN,
    Apply,
    Constant,
    Let,
    Operation,
    Part,
    Some,
    Stored,
    Variable,
    all_of,
    among,
    any_of,
    apply,
    holds,
    members_read,
    negate,
    same,
    walk,
)
from ess.semantics.predicates import field_of
from ess.semantics.sources import lookup

_MISSING_ROWS_ARE_ANSWERED = 15
"""The format from which `wrong_state` is specified to answer for an identity that no row has."""
_MOST_CLAUSES = 4
"""Of a `where`, that each get a row which fails it alone."""
_MOST_STORED_BOUNDS = 3
"""In the guards of a command, beside which the rows of a default scenario are put."""
_ARITHMETIC = (Operation.ADD, Operation.SUBTRACT, Operation.MULTIPLY, Operation.DIVIDE)
_MOST_TWINS = 3
"""Pairs of inputs that steering made equal, and that are steered apart again."""


class CommandScenarios:
    def __init__(self, writer: SuiteWriter, command: Command) -> None:
        self.writer, self.model, self.planner = writer, writer.model, writer.planner
        self.name, self.command = command.name, writer.sender.command(command.name)
        self._telling: dict[str, History] = {}
        self._drafts: dict[str, Draft] = {}
        self._behind_a_refusal: dict[tuple[str, str | None, int], list[Ref]] = {}
        self._refusals: dict[str, SentCall] = {}
        """By entity: the first call that a state refused, which mostly serves for its other states too."""

    def write(self) -> None:
        for entity, state, movers in stuck_states(self.model, self.command.command):
            purpose = f"`{self.name}` does not move a `{entity}` that is `{state}`"
            draft = partial(self._refused, entity, state, movers)
            self.writer.write(f"{entity}/state/{state}/refuses/{self.name}", purpose, self.command.ref, draft)
        for outcome in self.obliged():
            self._write_outcome(outcome)
        if not self.command.senders:
            purpose = f"`{self.name}` is granted to nobody, so it is denied"
            draft = partial(denied_to_all, self.writer, self.command.command)
            self.writer.write(f"{self.name}/grant/denied", purpose, self.command.ref, draft)
        if self.writer.is_extended:
            self._write_overlaps()

    def obliged(self) -> list[Outcome]:
        """`wrong_state` has a scenario of its own only where it answers for a missing row."""
        rules = self.command.rules
        stands_in = self.model.format >= _MISSING_ROWS_ARE_ANSWERED and rules.subject is not None
        return [
            each
            for each in self.command.command.outcomes
            if each.condition.marker is not Marker.WRONG_STATE
            or (stands_in and each is rules.unknown_instance)
        ]

    def histories(self) -> dict[str, History]:
        """By outcome, of those that have one."""
        for outcome in self.obliged():
            with suppress(Untestable, NoValueError, LimitError):
                self._history(outcome)
        return {each.name: self._telling[each.name] for each in self.obliged() if each.name in self._telling}

    def _write_outcome(self, outcome: Outcome) -> None:
        draft = partial(self._drafted, outcome)
        construct, effect = Ref(Kind.OUTCOME, self.name, outcome.name), outcome.effect
        self.writer.write(
            f"{self.name}/outcome/{outcome.name}", f"`{self.name}` answers `{outcome.name}`", construct, draft
        )
        if effect is not None and effect.transition is not None:
            name = f"{effect.entity}/transition/{effect.transition}/by/{self.name}/{outcome.name}"
            purpose = f"`{self.name}` moves a `{effect.entity}` along `{effect.transition}`"
            self.writer.write(
                name, purpose, construct, lambda: self._from_the_farthest_state(outcome) or draft()
            )

    def _drafted(self, outcome: Outcome) -> Draft:
        if outcome.name not in self._drafts:
            self._drafts[outcome.name] = self._answered(outcome)
        return self._drafts[outcome.name]

    def _from_the_farthest_state(self, outcome: Outcome) -> Draft | None:
        """The outcome's own scenario starts from the nearest."""
        effect, rule, routes = (
            outcome.effect,
            self.command.rule(outcome, outcome),
            self.planner.with_bystanders,
        )
        assert effect is not None
        sources = self.model.entities[effect.entity].transitions[effect.transition or ""].sources
        if self.model.format == 1 or len(sources) < 2 or rule is None:
            return None
        starts = [each for state, each in routes.states(effect.entity).items() if state in sources]
        with suppress(Untestable):
            history = routes.attempt(starts[-1], self.command, rule) if starts[1:] else None
            return self.writer.answered(history) if history and not history.backlog.unsettled else None
        return None

    def _answered(self, outcome: Outcome) -> Draft:
        """Once the outcome is asserted, further calls show where its guard ends, and who may send it."""
        history = self._history(outcome)
        if self.model.format == 1:
            draft = self.writer.answered(history)
            lost = self._on_a_missing_row(history, outcome)
            return evolve(draft, steps=[*draft.steps, *lost]) if lost else draft
        after = Sequels(self.planner, history).without_optionals() or history
        history = history if after is history else after.calls()[history.length].before
        sequels, draft = Sequels(self.planner, history), self.writer.answered(history)
        is_kept = sequels.can_vary and (outcome.sets or outcome.emits)
        for ends in sweeps.ends(self.command, history) if is_kept else ():
            then = sequels.with_values(after, ends)
            after = then if then and not then.backlog.blocks(self.command.touches) else after
        for guarded in (outcome, *(self._unanswered if outcome is self._last_answered else ())):
            after = sequels.along_the_edges(after, guarded)
        more = list(after.steps[len(history.steps) :])
        if after.rows is not history.rows and not after.backlog.unsettled:
            read = self.writer.read_back(after)
            more, draft = [*more, *read.steps], evolve(draft, source=[*draft.source, *read.source])
        more += self._on_a_missing_row(after, outcome)
        if outcome is self._last_answered:
            more += by_other_actors(self.writer, self.command)
        creations = self.planner.creations(outcome.effect.entity) if outcome.effect else []
        if creations and creations[0].outcome is outcome and outcome.effect:
            more += by_other_readers(self.writer, outcome.effect.entity)
        source = [
            *draft.source,
            *after.source,
            *(ref for step in more for ref in step.refs if ref.kind is Kind.ACTOR),
        ]
        return evolve(draft, steps=[*draft.steps, *more], source=source)

    @cached_property
    def _last_answered(self) -> Outcome | None:
        found = self.histories()
        return next((each for each in reversed(self.command.rules.branches) if each.name in found), None)

    @cached_property
    def _unanswered(self) -> list[Outcome]:
        """They have no scenario in which their guards would be probed."""
        found, tried = self.histories(), self.command.rules.branches
        return [each for each in tried if each.name not in found and each.condition.when]

    def _on_a_missing_row(self, history: History, outcome: Outcome) -> list[Step]:
        """Where no outcome answers for one, and so no scenario shows that nothing is published."""
        rules = self.command.rules
        if rules.unknown_instance or not (addressed(outcome) and outcome.emits) or self.command.is_awaited:
            return []
        missing = (each for each in rules.rules if each.answer is NoAnswer.UNKNOWN_INSTANCE)
        aims = (each for each in missing if each.branch in (None, outcome))
        with suppress(Untestable):
            found = first(partial(self.planner.plain.attempt, Subject(history), self.command), aims)
            if found and found.last.before is history and not outcome.condition.external:
                return [*found.last.sending, *self.writer.answers.of(found.last)]
        return []

    def _history(self, outcome: Outcome) -> History:
        """With such rows and values that a wrong write shows."""
        if outcome.name not in self._telling:
            history = self.planner.history(Case(self.command, outcome))
            writes = [
                each
                for each in history.last.result.rule.consequence.writes
                if each.entity.name in self.model.entities
            ]
            for write in writes:
                history = self._among_many_rows(history, write) if write.identity is None else history
            for _ in range(max(map(self._repeats_needed, writes), default=0)):
                history = self._once_more(history)
            writes = writes or self._writes_refused(history)
            wishes = [
                wish
                for write in writes
                if write.identity is None or (write.sets or {}).keys() - {STATE}
                for wish in (*_telling_rows(write), *_telling_operands(write))
            ]
            wishes += (
                self._values_apart(history)
                if outcome.error is None and len(self.command.command.input) > 1
                else ()
            )
            if self.model.format > 1 and self.command.reads_stored_values:
                wishes += islice(
                    probes.beside_stored_bounds(self.command.rules, outcome), _MOST_STORED_BOUNDS
                )
            self._telling[outcome.name] = self.writer.steering.wished(history, wishes) if wishes else history
        return self._telling[outcome.name]

    def _repeats_needed(self, write: Write) -> int:
        """A first increment of 0 cannot be told from a plain write, and twice a half has no fraction."""
        if not (names := _built_on(write)):
            return 0
        shapes = [unwrap(self.model, each.type).shape for each in write.entity.fields if each.name in names]
        return 2 if Primitive.DECIMAL in shapes else min(len(shapes), 1)

    def _once_more(self, history: History) -> History:
        effect, result = self.command.rules.subject, history.last.result
        subject = Subject(history, effect.entity if effect else "", result.identity)
        with suppress(Untestable):
            again = self.planner.plain.attempt(subject, self.command, result.rule)
            return again if again and not again.backlog.unsettled else history
        return history

    def _writes_refused(self, history: History) -> list[Write]:
        """Those that the command would have made to its subject."""
        effect, last = self.command.rules.subject, history.last
        if effect is None or not last.before.row(
            effect.entity, value_at(last.call.input, (effect.instance,))
        ):
            return []
        return [
            write
            for rule in self.command.rules.rules
            if rule.consequence.subject
            for write in rule.consequence.writes[:1]
        ][-1:]

    def _among_many_rows(self, history: History, write: Write) -> History:
        """With two rows that can be chosen, one more for each clause, and one in each kind of other state."""
        entity, last, routes = write.entity, history.last, self.planner.plain
        reached, allowed = (
            routes.states(entity.name),
            self.planner.keys.states_allowing(entity, [write.where]),
        )
        usual, *others = [each for each in reached if each in allowed] or [""]
        count = 2 + len(clauses(write.where)[:_MOST_CLAUSES]) - len(last.before.stored(entity.name))
        barred = [each for each in reached if each not in allowed]
        before = last.before
        for state in [usual] * max(count, 1) + others[:2] + barred[:1]:
            made = routes.another(before, entity.name, [state])
            before = made.history if made and not made.history.backlog.unsettled else before
        with suppress(Untestable):
            subject = last.result.rule.consequence.subject and self.command.rules.subject
            about = Subject(before, subject.entity, last.result.identity) if subject else Subject(before)
            found = routes.attempt(about, self.command, last.result.rule)
            # The newest row may lack what the set-up gave to the one that the call names.
            return found or self.writer.steering.extended(before, last.call, last.result.rule) or history
        return history

    def _values_apart(self, history: History) -> Iterator[Expr]:
        """A guard moves each value no further than it must, which can leave two alike."""
        given, alike = history.last.call.input or {}, dict[str, list[str]]()
        for name, value in given.items():
            if (
                value is not None
                and not isinstance(value, bool | list | dict)
                and (name,) not in self.command.keys
            ):
                alike.setdefault(fingerprint(value), []).append(name)
        pairs = (pair for names in alike.values() for pair in combinations(names, 2))
        for pair in islice(pairs, _MOST_TWINS):
            yield apply(Op.NE, *(Variable(Origin.INPUT, (name,)) for name in pair))

    def refusing(self, entity: str, state: str, movers: list[Outcome]) -> History:
        command, rules = self.command, self.command.rules
        if (earlier := self._refusals.get(entity)) and (
            subject := self.planner.with_bystanders.states(entity).get(state)
        ):
            is_named = subject.identity in (earlier.call.input or {}).values()
            if is_named and (history := self.writer.sender.refused_alike(subject.history, earlier)):
                return history
        blocked = rules.wrong_state or NoAnswer.WRONG_STATE
        aims = [command.rule(blocked, each) for each in movers]
        # Where guards on the subject keep every move from being tried, another outcome answers for the state.
        if any(each.reads_subject or each.when == ALWAYS for each in command.conditions):
            others = (each for each in reversed(rules.branches) if _may_answer_for_a_state(each))
            aims += [command.rule(each, each) for each in others]

        def by(routes: Routes) -> History | None:
            return first(partial(routes.on_a_row_in, state, entity, command), filter(None, aims))

        command.check_can_be_sent()
        if (history := self.planner.by_some_route(command, by)) is None:
            raise self.planner.unreached(command, rules.wrong_state or movers[0])
        self._refusals.setdefault(entity, history.last)
        return history

    def _refused(self, entity: str, state: str, movers: list[Outcome]) -> Draft:
        history, writer = self.refusing(entity, state, movers), self.writer
        last, outcome = history.last, history.last.result.answer
        if (key := (entity, last.call.actor, id(outcome))) not in self._behind_a_refusal:
            said = writer.said_by(outcome) if isinstance(outcome, Outcome) else ()
            self._behind_a_refusal[key] = [
                Ref(Kind.ENTITY, entity),
                *writer.actor_of(last.call.actor),
                *(self.command.refs_of(each)[1] for each in movers),
                *(ref for ref in said if ref.kind is not Kind.TYPE),
            ]
        source = [*history.source, *self._behind_a_refusal[key]]
        sent = (*last.before.steps, *last.sending, *writer.answers.of(last))
        if self.model.format == 1:
            return Draft(sent, source, history.setup)
        read = writer.read_back(history)
        return Draft((*sent, *last.closing, *read.steps), [*source, *read.source], history.setup)

    def _write_overlaps(self) -> None:
        """Where two guards on the input both hold, the one that precedence names answers."""
        rules = self.command.rules
        guards = {
            each.name: rules.sources(each).on_input(each.condition.when)
            for each in rules.branches
            if each.condition.when not in (None, ALWAYS)
            and each.condition.when
            and not each.condition.external
        }
        histories = self.histories() if len(guards) > 1 else {}
        latest = None
        for number, winner in reversed(list(enumerate(guards))):
            losers = dict(islice(guards.items(), number + 1, None)) if winner in histories else {}
            for history, beaten in self._overlaps(histories[winner], losers, latest) if losers else ():
                latest = history
                draft = cache(partial(self.writer.answered, history))
                for loser in beaten:
                    purpose = f"`{winner}` answers where the guard of `{loser}` holds too"
                    self.writer.vary(f"{self.name}/outcome/{winner}/over/{loser}", purpose, draft)

    def _overlaps(
        self, history: History, guards: dict[str, Expr], latest: History | None
    ) -> Iterator[tuple[History, list[str]]]:
        """One input serves each guard that it meets. The `latest` mostly lacks only the winner's."""
        steering, last, every = self.writer.steering, history.last, all_of(guards.values())
        if latest and latest.last.before is last.before:
            nearer = steering.solved(last.before, [AimedCall(latest.last.call, last.result.rule)])
            history = nearer if nearer and steering.meets(nearer, every) else history
        if found := steering.refined(history, every):
            yield found, list(guards)
            return
        while guards and (found := steering.refined(history, any_of(guards.values()))):
            met = [name for name, guard in guards.items() if steering.meets(found, guard)]
            yield found, met
            guards = {name: each for name, each in guards.items() if met and name not in met}


def _may_answer_for_a_state(outcome: Outcome) -> bool:
    """It is no move, and is tried only once the subject is found."""
    stated = outcome.condition
    reads_only_input = stated.when not in (None, ALWAYS) and not (stated.reads_subject or stated.related)
    comes_early = (
        stated.marker or stated.before_row or (outcome.error and reads_only_input and not stated.external)
    )
    return not comes_early and not (outcome.effect and outcome.effect.transition)


def _built_on(write: Write) -> list[str]:
    """The fields of one row whose new values are worked out from those that it holds."""
    is_own = write.identity is not None and write.each is None and write.if_missing is None
    sets = (write.sets or {}).items() if is_own else ()
    computed = [(name, value) for name, value in sets if not isinstance(value, Constant | Variable)]
    return [name for name, it in computed if Ref(Kind.FIELD, write.entity.name, name) in members_read(it)]


def _telling_operands(write: Write) -> Iterator[Expr]:
    """That no input or field of the subject in a formula is 0 or 1, which steering tends to make them."""
    formulas = (
        each
        for each in walk(*(write.sets or {}).values())
        if isinstance(each, Apply) and each.operation in _ARITHMETIC
    )
    for operand in dict.fromkeys(each for formula in formulas for each in formula.of):
        if isinstance(operand, Part) or (isinstance(operand, Variable) and operand.name == Origin.INPUT):
            yield negate(holds(among(operand, (0, 1))))


def _telling_rows(write: Write) -> Iterator[Expr]:
    """That the write changes each field that it sets and, of many rows, takes some and not others."""
    entity = write.entity
    changes = [
        negate(same(value, field_of(entity, ROW, (name,))))
        for name, value in (write.sets or {}).items()
        if name != STATE and value is not LEFT_OPEN
    ]
    if write.identity is None:
        parts = clauses(write.where)
        misses = (
            all_of([*(each for each in parts if each is not one), negate(one)])
            for one in parts[:_MOST_CLAUSES]
        )
        yield from (Some(Stored(entity.name), ROW.name, write.where, count) for count in (1, 2))
        tests = (*misses, *(all_of([write.where, each]) for each in changes))
        yield from (Some(Stored(entity.name), ROW.name, each) for each in tests)
    elif write.each is None and write.if_missing is None:
        yield from (Let(ROW.name, lookup(entity, write.identity), each) for each in changes)


def stuck_states(model: Model, command: Command) -> Iterator[tuple[str, str, list[Outcome]]]:
    """Each entity that the command moves, each state that no move starts from, and its movers."""
    movers: dict[str, list[Outcome]] = {}
    for outcome in command.outcomes:
        if outcome.effect is not None and outcome.effect.transition is not None:
            movers.setdefault(outcome.effect.entity, []).append(outcome)
    for name, outcomes in movers.items():
        entity = model.entities[name]
        moves = (entity.transitions[each.effect.transition or ""] for each in outcomes if each.effect)
        starts = {state for each in moves for state in each.sources}
        yield from ((name, state, outcomes) for state in model.states(entity) if state not in starts)
