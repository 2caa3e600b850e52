"""The inputs with which a history goes as it is meant to. The solver proposes, and sending them confirms.

A stored field that was copied from an input is that input, so a guard on it can change the set-up.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

from attrs import evolve, frozen

from ess.conform.synthesis.history import History, Untestable
from ess.conform.synthesis.sending import Sender
from ess.conform.synthesis.values import LATE, NOW, Style, beside_the_clock
from ess.logic import Possible, Undecided, is_modelled
from ess.logic.rehearsal import Rehearsal
from ess.logic.symbolic import Symbolic, holds_terms
from ess.model.commands import Origin
from ess.model.data import Value, is_determined, leaves, with_value
from ess.model.plain import labelled
from ess.model.predicates import facts_read
from ess.model.scopes import unwrap
from ess.model.types import Field, ListOf
from ess.semantics import Call, Expr, Reading, Result, Rows, Rule, System, row_key, value_at
from ess.semantics.expressions import (
    ROWS,
    TRUE,
    Let,
    Operation,
    Variable,
    all_of,
    entities_read,
    variables_read,
)
from ess.semantics.predicates import lowered
from ess.semantics.sources import NOW as CLOCK
from ess.semantics.step import Fields, command_names, perform

_ROWS_AFTER = "the rows after the call"


def afterwards(test: Expr) -> Expr:
    """A goal reads what its call's guards do, and its events as `payload`. This one reads the rows left."""
    return Let(ROWS, Variable(_ROWS_AFTER), test)


@frozen(eq=False)
class AimedCall:
    """A call with the values to start from, and the rule that is to answer it."""

    call: Call
    aim: Rule


def aimed_calls(history: History) -> tuple[AimedCall, ...]:
    return tuple(AimedCall(each.call, each.result.rule) for each in history.calls())


def start_of(history: History) -> History:
    """What its first call was sent after."""
    return history.calls()[0].before if history.latest else history


@frozen(eq=False)
class _Question:
    """Calls with variables for values. All but the last are sent, and that is assumed to reach its aim."""

    start: History
    rehearsal: Rehearsal
    calls: tuple[AimedCall, ...]
    last: Call
    invariants: tuple[Value, ...]


class Steering:
    def __init__(self, sender: Sender) -> None:
        self.sender, self.program, self.model = sender, sender.program, sender.model
        self.doubt: str | None = None
        """Why the latest question that was left undecided was."""
        self._about = lru_cache(maxsize=64)(self._question_about)

    def extended(
        self, history: History, call: Call, aim: Rule, *, may_rearrange: bool = True
    ) -> History | None:
        """With one more call: as it starts, else with other values, else with other values in the set-up."""
        plain = self.sender.send(history, call, aim)
        if plain is not None and not self.breaks_an_invariant(plain):
            return plain
        last = (AimedCall(call, aim),)
        found = self.solved(history, last)
        is_sound = found is not None and not self.breaks_an_invariant(found)
        if not is_sound and may_rearrange and history.latest and self._reads_values(call.name, aim):
            whole = self.solved(start_of(history), (*aimed_calls(history), *last))
            found = whole if whole and not (found and self.breaks_an_invariant(whole)) else found
        return plain if plain and (found is None or self.breaks_an_invariant(found)) else found

    def _reads_values(self, name: str, aim: Rule) -> bool:
        entities = (each.entity for each in aim.consequence.writes if each.sets)
        return self.sender.command(name).reads_stored_values or any(each.invariants for each in entities)

    def solved(self, start: History, calls: Sequence[AimedCall]) -> History | None:
        """The calls, sent after `start` with values as near to theirs as their aims allow."""
        return self._answer(self._question(start, tuple(calls)), TRUE)

    def restyled(self, history: History, style: Style) -> History | None:
        """The same calls on the same rows with the same answers, starting from values of another style."""
        stored = {key for each in history.calls() for rows in each.result.rows.values() for key in rows}
        calls = []
        for serial, each in enumerate(aimed_calls(history)):
            command, was = self.sender.command(each.call.name), each.call.input
            kept = {name: value for name, value in (was or {}).items() if row_key(value) in stored}
            given = {**command.starting(evolve(style, serial=serial)), **kept}
            for path in command.keys:
                given = with_value(given, path, value_at(was, path))
            actor, caller = each.call.actor, each.call.caller
            if actor and caller == self.sender.caller(actor):
                caller = self.sender.stand_ins.starting(self.model.actors[actor].attributes, style, "caller.")
            call = evolve(each.call, input=given, caller=caller)
            calls.append(each if was is None else AimedCall(call, each.aim))
        return self.solved(start_of(history), calls) if calls else None

    def refined(self, history: History, goal: Expr) -> History | None:
        """The same calls with the same answers, and with values that meet the goal too."""
        if self.meets(history, goal):
            return history
        if history.latest is None:
            # The deployment provided its rows, so there is no call to steer.
            return None
        found = self._answer(self._about(history, False), goal)
        is_about_rows = self.sender.command(history.last.call.name).reads_stored_values or entities_read(goal)
        if found is None and history.length > 1 and is_about_rows:
            found = self._answer(self._about(history, True), goal)
        return (
            None if found and self.breaks_an_invariant(found) > self.breaks_an_invariant(history) else found
        )

    def followed_by(self, history: History, call: Call, goal: Expr) -> History | None:
        """With one more call, as near to this one as the goal allows, whatever answers it."""
        rehearsal, _ = self._rehearsed(history, ())
        last = self._with_variables(rehearsal, call, history.length, is_last=True)
        _assume_throughout(
            rehearsal.reading, goal, command_names(self.program.command(call.name), last, history.rows)
        )
        if not self._is_solved(rehearsal.reading):
            return None
        return self.sender.send(history, _guessed(rehearsal.reading, last, call))

    def wished(self, history: History, wishes: Iterable[Expr], kept: Sequence[Expr] = ()) -> History:
        """With as many of the wishes met as can be, the earlier ones first. What is `kept` stays true."""
        wishes, kept = list(wishes), list(kept)
        if len(wishes) > 1 and (found := self.refined(history, all_of([*kept, *wishes]))):
            return found
        for wish in wishes:
            if found := self.refined(history, all_of([*kept, wish])):
                history, kept = found, [*kept, wish]
        return history

    def meets(self, history: History, goal: Expr) -> bool:
        if goal is TRUE:
            return True
        names: dict[str, Value] = {_ROWS_AFTER: history.rows}
        if last := history.latest:
            names = command_names(self.program.command(last.call.name), last.call, last.before.rows)
            names |= _outcome_names(last.result, history.rows)
        reading = self.sender.reading(history)
        return all(reading.value(goal, {**names, CLOCK: clock}) is True for clock in _clocks([goal]))

    def breaks_an_invariant(self, history: History) -> bool:
        """The specification contradicts itself there, so a system may do either."""
        result = history.last.result
        return bool(result.changed) and not all(self._invariants(self.sender.reading(history), result))

    def _invariants(self, reading: Reading, result: Result) -> Iterator[Value]:
        """Of the rows written. What is left open is the implementation's to get right."""
        for name, key in result.changed:
            entity, row = self.model.entities.get(name), result.rows[name].get(key)
            for each in entity.invariants if entity and row else ():
                read = (value_at(row, fact.path[:1]) for fact in facts_read(each.predicate))
                if row and is_modelled(each.predicate) and all(map(is_determined, read)):
                    yield reading.apply(Operation.HOLDS, [reading.value(lowered(each.predicate), row)])

    def rehearsal(self, history: History) -> Rehearsal:
        """Its calls again, with variables for their values, for a search to go on from."""
        return self._rehearsed(start_of(history), aimed_calls(history))[0]

    def _question_about(self, history: History, is_whole: bool) -> _Question:
        calls = aimed_calls(history)
        return (
            self._question(start_of(history), calls)
            if is_whole
            else self._question(history.last.before, calls[-1:])
        )

    def _question(self, start: History, calls: tuple[AimedCall, ...]) -> _Question:
        rehearsal, invariants = self._rehearsed(start, calls[:-1])
        last = self._with_variables(rehearsal, calls[-1].call, start.length, is_last=True)
        self._assume_aim(rehearsal, last, calls[-1].aim, (NOW, LATE))
        return _Question(start, rehearsal, calls, last, tuple(invariants))

    def _rehearsed(self, start: History, calls: Iterable[AimedCall]) -> tuple[Rehearsal, list[Value]]:
        reading = Symbolic(self.model, self.sender.stand_ins)
        reading.identities = {**start.identities}
        system, invariants = System(self.program, reading, start.rows), list[Value]()
        rehearsal = Rehearsal(reading, (system,), NOW)
        for each in calls:
            call = self._with_variables(rehearsal, each.call, start.length, is_last=False)
            self._assume_aim(rehearsal, call, each.aim, (LATE,))
            result = system.execute(call, each.aim)
            invariants += self._invariants(reading, result)
            rehearsal = evolve(
                rehearsal, calls=(*rehearsal.calls, call), results=(*rehearsal.results, (result,))
            )
        return rehearsal, invariants

    def _assume_aim(self, rehearsal: Rehearsal, call: Call, aim: Rule, clocks: Sequence[str]) -> None:
        command, reading = self.sender.command(call.name), rehearsal.reading
        names = command_names(command.rules, call, rehearsal.systems[0].rows)
        for clock in clocks:
            if clock is NOW or command.reads_clock:
                reading.assume(reading.value(command.rules.reaches(aim), {**names, CLOCK: clock}))

    def _with_variables(self, rehearsal: Rehearsal, call: Call, offset: int, *, is_last: bool) -> Call:
        """Later calls name the rows of earlier ones, so only the last may come to name other rows."""
        command, reading, rows = self.sender.command(call.name), rehearsal.reading, rehearsal.systems[0].rows
        number = offset + len(rehearsal.calls)
        suffix = f"-{number + 1}" if number else ""

        def variables(fields: Iterable[Field], values: Fields, prefix: str = "") -> dict[str, Value]:
            return {
                each.name: reading.variable(prefix + each.name + suffix, each.type, values.get(each.name))
                for each in fields
            }

        attributes = self.model.actors[call.actor].attributes if call.actor else ()
        caller = variables(attributes, call.caller, "caller.")
        if call.input is None:
            return evolve(call, caller=caller, is_trusted=True)
        unchosen = self.sender.unchosen(call.name)
        given = variables((each for each in command.command.input if each.name not in unchosen), call.input)
        given |= unchosen
        for path, key in command.keys.items():
            named = value_at(call.input, path)
            if is_last and (
                row_key(named) not in rows.get(key.entity, {}) or self._may_vary(command.command.input, path)
            ):
                continue
            if len(path) == 1:
                given[path[0]] = named
            elif holds_terms(given[path[0]]):
                reading.assume(reading.same(reading.part(given, path), named))
        return evolve(call, input=given, caller=caller, is_trusted=True)

    def _may_vary(self, inputs: Iterable[Field], path: tuple[str, ...]) -> bool:
        """Whether a guard may ask for a key to be absent, or of another length."""
        places = (unwrap(self.model, each.type) for each in inputs if each.name == path[0])
        return any(place.optional or isinstance(place.shape, ListOf) for place in places)

    def _answer(self, question: _Question, goal: Expr) -> History | None:
        found, was_proposed = self._confirmed(question, goal)
        if found is None and was_proposed and self._reads_clock(question, goal):
            # A fixed instant may lie on another side of the real clock than of its stand-in.
            calls = tuple(
                evolve(each, call=evolve(each.call, input=beside_the_clock(each.call.input)))
                for each in question.calls
            )
            found, _ = self._confirmed(self._question(question.start, calls), goal)
        return found

    def _reads_clock(self, question: _Question, goal: Expr) -> bool:
        commands = (self.sender.command(each.call.name) for each in question.calls)
        return len(_clocks([goal])) > 1 or any(each.reads_clock for each in commands)

    def _confirmed(self, question: _Question, goal: Expr) -> tuple[History | None, bool]:
        """And whether the solver had values to propose."""
        rehearsal = question.rehearsal.copy()
        reading, rules = rehearsal.reading, self.program.command(question.last.name)
        names = command_names(rules, question.last, rehearsal.systems[0].rows)
        # Doing the call settles what it must know on a guess, so a goal that can come first does.
        comes_first = not any(each.name in (_ROWS_AFTER, Origin.PAYLOAD) for each in variables_read(goal))
        if comes_first:
            _assume_throughout(reading, goal, names)
            if not self._is_solved(reading):
                return None, False
        result = perform(rules, question.calls[-1].aim, names, reading)
        if not comes_first:
            _assume_throughout(reading, goal, names | _outcome_names(result, result.rows))
        invariants = [
            each for each in (*question.invariants, *self._invariants(reading, result)) if holds_terms(each)
        ]
        if not (invariants and self._is_solved(reading, invariants)) and not self._is_solved(reading):
            return None, False
        history = self._sent(question, reading, (*rehearsal.calls, question.last))
        return (history if history and self.meets(history, goal) else None), True

    def _is_solved(self, reading: Symbolic, wanted: Sequence[Value] = ()) -> bool:
        answer = reading.solve(wanted)
        self.doubt = answer.why if isinstance(answer, Undecided) else self.doubt
        return isinstance(answer, Possible)

    def _sent(self, question: _Question, reading: Symbolic, calls: Sequence[Call]) -> History | None:
        history, literals = question.start, set[Value]()
        for each, call in zip(question.calls, calls, strict=True):
            chosen = _guessed(reading, call, each.call)
            sent = leaves([*(chosen.input or {}).values(), *chosen.caller.values()])
            literals.update(value for value in sent if value not in history.names)
            try:
                then = self.sender.send(history, chosen, each.aim)
            except Untestable:
                return None
            if then is None:
                return None
            history = then
        # The solver knows the identities to come, and a caller does not.
        return history if literals.isdisjoint(history.names) else None


def _guessed(reading: Symbolic, call: Call, original: Call) -> Call:
    def guessed(values: Fields) -> Fields:
        return {name: labelled(reading.guessed(each), name) for name, each in values.items()}

    return evolve(original, input=call.input and guessed(call.input), caller=guessed(call.caller))


def _outcome_names(result: Result, rows: Rows) -> dict[str, Value]:
    return {_ROWS_AFTER: rows, Origin.PAYLOAD: dict(result.events)}


def _clocks(tests: Sequence[Expr]) -> tuple[str, ...]:
    return (NOW, LATE) if any(each.name == CLOCK for each in variables_read(*tests)) else (NOW,)


def _assume_throughout(reading: Symbolic, goal: Expr, names: Fields) -> None:
    for clock in _clocks([goal]):
        reading.assume(reading.value(goal, {**names, CLOCK: clock}))
