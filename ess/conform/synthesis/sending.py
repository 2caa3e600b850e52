"""Adding one call to a history. The semantics answer it, so an input is never merely claimed to get there."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import cache, cached_property
from itertools import count

from attrs import evolve, frozen
from msgspec.structs import replace

from ess.conform import steps
from ess.conform.shapes import Shapes
from ess.conform.steps import OutcomeName, Step
from ess.conform.suite import Obstacle
from ess.conform.synthesis.deliveries import Deliveries, WatchedSystem
from ess.conform.synthesis.history import Backlog, Events, History, SentCall, Untestable
from ess.conform.synthesis.outside import Fixtures, waiting_for
from ess.conform.synthesis.values import (
    BEFORE_ANY_RUN,
    LATE,
    LEAST_UNASSIGNED,
    NOW,
    NOW_SECONDS,
    Names,
    StandIns,
    Style,
    from_now,
    is_near_now,
    is_stand_in,
    name_key,
    term,
)
from ess.conform.terms import Fixture, Instance, Terms
from ess.model.commands import (
    Command,
    FirstMissing,
    Origin,
    Outcome,
    Read,
    RelatedField,
    RowByIdentity,
    sources_in,
)
from ess.model.data import OPEN, Value, is_number, leaves
from ess.model.members import STATE, Entity
from ess.model.predicates import Op
from ess.model.refs import Kind, Ref, local_name
from ess.model.scopes import fields_scope, is_required
from ess.model.types import Struct, fills
from ess.model.wiring import Precondition
from ess.semantics import (
    Answer,
    Call,
    Expr,
    NoAnswer,
    Path,
    Program,
    Reading,
    Result,
    Rows,
    Rule,
    answering,
    misfit,
    row_key,
    senders,
)
from ess.semantics.evaluation import Names as Variables
from ess.semantics.expressions import Lookup, Operation, entities_read, variables_read
from ess.semantics.operations import MEANINGS
from ess.semantics.step import Fields
from ess.semantics.values import is_malformed

_BLIND = frozenset(Operation[name] for name in "ALL ANY NOT HOLDS AT_LEAST DEFINED LIST APPEND".split())  # noqa: SIM905
"""They come out the same whatever a stand-in or the clock is."""
_LONGEST_OFFSET = 10**9
_NO_FIELDS: Fields = {}
"""One object, so that `Planner.begun` takes callers without attributes for the same."""


class Cautious(Reading):
    """A concrete reading in which nothing turns on what a stand-in, or the clock, happens to be."""

    def __init__(self, stand_ins: StandIns, history: History) -> None:
        super().__init__()
        self._stand_ins, self.names, self.identities = stand_ins, history.names, history.identities
        self._sees_clock = self._has_doubted = False

    def new_identity(self, entity: Entity, rows: Rows) -> Value:
        taken = self.identities.get(entity.name, {})
        identity = self._stand_ins.identity(entity, taken)
        if name_key(identity) in self.names or row_key(identity) in rows.get(entity.name, {}):
            cause = f"`{entity.name}` has too few identities to tell a new one from another value"
            raise Untestable(cause, "let the caller supply its identity, or give that a wider type")
        self.identities = {**self.identities, entity.name: {**taken, row_key(identity): identity}}
        parts = _telling_parts(identity) if isinstance(identity, dict) else ()
        self.names = {**self.names, **dict.fromkeys([*parts, name_key(identity)])}
        return identity

    def apply(self, operation: Operation | Op, values: list[Value]) -> Value:
        if operation in _BLIND:
            return MEANINGS[operation](*values)
        if self._turns_on_a_stand_in(operation, values) or (
            self._sees_clock and self._turns_on_the_date(operation, values)
        ):
            self._has_doubted = True
            return None if isinstance(operation, Op) else OPEN
        result = MEANINGS[operation](*values)
        if operation is Operation.INSTANT and is_near_now(result):
            self._sees_clock = True
        return result

    def _turns_on_a_stand_in(self, operation: Operation | Op, values: list[Value]) -> bool:
        for value in values:
            if is_stand_in(value, self.names):
                others = (each for each in values if not is_stand_in(each, self.names))
                return operation not in (Op.EQ, Op.NE) or any(map(_may_be_assigned, others))
        return False

    def _turns_on_the_date(self, operation: Operation | Op, values: list[Value]) -> bool:
        if sum(map(is_near_now, values)) != 1:
            return False
        if isinstance(operation, Op):
            earliest = [each - NOW_SECONDS + BEFORE_ANY_RUN if is_near_now(each) else each for each in values]
            return super().apply(operation, earliest) is not super().apply(operation, values)
        is_shift = operation in (Operation.ADD, Operation.SUBTRACT, Operation.TIMESTAMP)
        fixed = (each for each in values if is_number(each) and not is_near_now(each))
        return not is_shift or any(abs(each) > _LONGEST_OFFSET for each in fixed)

    def lookup(self, rows: Rows, expr: Lookup, identity: Value) -> Value:
        row = super().lookup(rows, expr, identity)
        if row is not None or not _may_be_assigned(identity) or is_stand_in(identity, self.names):
            return row
        stored = rows.get(expr.entity, {})
        return OPEN if any(key in stored for key in self.identities.get(expr.entity, ())) else None

    def selects(self, test: Expr, names: Variables) -> Value:
        self._has_doubted = False
        truth = super().selects(test, names)
        return None if self._has_doubted and self.value(test, names) is None else truth


def _may_be_assigned(value: Value) -> bool:
    return is_number(value) and bool(value < LEAST_UNASSIGNED)


def _telling_parts(identity: Value) -> list[Value]:
    """The members of a composite stand-in that were made up for it."""
    numbers = [each for each in leaves(identity) if is_number(each) and not _may_be_assigned(each)]
    return numbers + [
        each for each in leaves(list(identity.values())) if isinstance(each, str) and "-" in each
    ]


@frozen
class Key:
    """An input that names a row of `entity`. With `member`, it is a list whose items do so by that member."""

    entity: str
    member: str = ""


class Sendable:
    """What planning looks up about one command, worked out once."""

    def __init__(self, program: Program, stand_ins: StandIns, command: Command) -> None:
        model = program.model
        self.model, self.command, self.rules = model, command, program.command(command.name)
        self.senders = senders(model, command.name)
        self.actor = self.senders[0] if self.senders else None
        self.conditions = [each.condition for each in command.outcomes if each.condition.understood]
        self.related = [guard for each in self.conditions for guard in each.related]
        self.reads_clock = self.rules.reads_clock
        self.reads_stored_values = bool(self.related) or any(each.subject for each in self.conditions)
        self._last_rules = {(id(each.answer), id(each.branch)): each for each in self.rules.rules}
        self.ref = Ref(Kind.COMMAND, command.name)
        self._refs = {
            id(each): (self.ref, Ref(Kind.OUTCOME, command.name, each.name)) for each in command.outcomes
        }
        self.is_awaited = model.is_system_issued(command.name)
        self._stand_ins = stand_ins

    def starting(self, style: Style) -> Fields:
        return self._stand_ins.starting(self.command.input, style)

    def can_take(self, given: Value, paths: Iterable[Path]) -> bool:
        """Whether the inputs that these paths lead into are of their types."""
        roots = {path[0] for path in paths}
        inputs = (each for each in self.command.input if each.name in roots)
        return not any(misfit(self.model, each.type, given[each.name]) for each in inputs)

    def refs_of(self, answer: Answer) -> tuple[Ref, ...]:
        return self._refs.get(id(answer)) or (self.ref,)

    def rule(self, answer: Answer, branch: Outcome | None) -> Rule | None:
        """Of two with one answer and branch, that for a missing row comes first, and this is the other."""
        return self._last_rules.get((id(answer), id(branch)))

    @cached_property
    def rules_for_a_missing_row(self) -> list[Rule]:
        """The one that answers at once, or else that of each branch."""
        found: dict[str | None, Rule] = {}
        for rule in self.rules.rules:
            if rule.answer is self.rules.unknown_instance and rule.branch is not rule.answer:
                found.setdefault(rule.branch.name if rule.branch else None, rule)
        return [found[None]] if None in found else list(found.values())

    @cached_property
    def vias(self) -> dict[Read, str]:
        """What names another row in a guard or a value, with that row's entity."""
        sources = (each for outcome in self.command.outcomes for each in sources_in(outcome))
        naming = (*self.related, *sources)
        return {
            each.via: each.entity
            for each in naming
            if isinstance(each, RowByIdentity | RelatedField | FirstMissing)
        }

    @cached_property
    def keys(self) -> dict[Path, Key]:
        """The inputs that name a row, or give a new one its identity."""
        found = {via.path: Key(entity) for via, entity in self.vias.items() if via.origin is Origin.INPUT}
        for outcome in self.command.outcomes:
            if outcome.effect and outcome.effect.addresses_row:
                found[outcome.effect.instance,] = Key(outcome.effect.entity)
            elif outcome.effect and (supplied := outcome.supplied_identity):
                found[supplied.path] = Key(outcome.effect.entity)
            for rows in outcome.affects:
                found |= {rows.each.over.path: Key(rows.entity, rows.each.instance)} if rows.each else {}
        return found

    @cached_property
    def unguarded(self) -> list[str]:
        """The inputs that name no row, and that no guard reads."""
        read = variables_read(*(rule.guard for rule in self.rules.rules))
        paths = (*self.keys, *(each.path for each in read if each.name == Origin.INPUT and each.path))
        named = {path[0] for path in paths}
        return [each.name for each in self.command.input if each.name not in named]

    @cached_property
    def keys_fit(self) -> bool:
        """Whether any identity is of the type of the input that takes it. Other values are made to fit."""
        inputs, entities = fields_scope(self.command.input), self.model.entities
        return all(
            len(path) == 1
            and path[0] in inputs
            and fills(entities[key.entity].identity.type, inputs[path[0]])
            for path, key in self.keys.items()
        )

    @cached_property
    def writes(self) -> tuple[str, ...]:
        effects = (
            each for outcome in self.command.outcomes for each in (outcome.effect, *outcome.rows_effects)
        )
        return tuple(dict.fromkeys(each.entity for each in effects if each))

    @cached_property
    def touches(self) -> tuple[str, ...]:
        """The entities that it reads or writes."""
        expressions = (
            each for rule in self.rules.rules for each in (rule.guard, *rule.consequence.expressions)
        )
        return tuple(dict.fromkeys([*self.writes, *entities_read(*expressions)]))

    def check_can_be_sent(self) -> None:
        name = self.command.name
        if not self.senders:
            cause = f"a network serves `{name}` and no actor holds it, so nobody can send it"
            raise Untestable(cause, "grant it to an actor", Obstacle.UNREACHABLE)
        if self.is_awaited and self.rules.subject is None:
            cause = f"only the system issues `{name}`, and it addresses no stored row on which to await it"
            raise Untestable(cause, "grant it to an actor that a test can act as", Obstacle.UNSUPPORTED)


class Sender:
    def __init__(self, program: Program) -> None:
        self.program, self.model, self.stand_ins = program, program.model, StandIns(program.model)
        self.command = cache(lambda name: Sendable(program, self.stand_ins, self.model.commands[name]))
        self.caller = cache(self._caller)
        self.deliveries, self.shapes = Deliveries(self.model, self.command), Shapes(self.model)
        self._fixtures = Fixtures(self.stand_ins, self.shapes)
        self.nothing = History(names=self._fixtures.names)
        """What a scenario starts from, preconditions aside."""
        self.unchosen = cache(self._unchosen)

    def _unchosen(self, name: str) -> Fields:
        """The inputs whose values are not the scenario's to choose, with what stands for each."""
        command = self.command(name)
        if command.is_awaited:
            return dict.fromkeys(command.unguarded, OPEN)
        return {key: self._fixtures.values[each] for key, each in command.command.fixture_inputs.items()}

    def _caller(self, actor: str | None, serial: int = 0) -> Fields:
        attributes = self.model.actors[actor].attributes if actor else ()
        return self.stand_ins.starting(attributes, Style(serial), "caller.") if attributes else _NO_FIELDS

    def reading(self, history: History) -> Cautious:
        return Cautious(self.stand_ins, history)

    def call(self, name: str, given: Fields | None, branch: Outcome | None = None) -> Call:
        """By the command's first actor, with the outside cause of `branch` if it has one."""
        command = self.command(name)
        is_forced = branch is not None and branch.condition.external is not None and not branch.replays
        forced = branch.name if branch and is_forced else None
        return Call(name, given, command.actor, self.caller(command.actor), NOW, forced, command.keys_fit)

    def send(
        self, history: History, call: Call, aim: Rule | None = None, fixtures: Mapping[str, str] | None = None
    ) -> History | None:
        """`None` when the answer is not that of `aim`, or is not sure. `fixtures` are a precondition's."""
        command = self.command(call.name)
        if call.input is not None and (unchosen := self.unchosen(call.name)):
            call = evolve(call, input={**call.input, **unchosen})
        if history.backlog.unsettled or history.backlog.contested:
            history.backlog.check(command.touches, to_write=True)
        reading = self.reading(history)
        system = WatchedSystem(self.program, reading, history.rows)
        result = system.execute(call)
        if result.answer is NoAnswer.UNDECIDED or (aim is not None and result.answer is not aim.answer):
            return None
        if command.reads_clock:
            later = answering(command.rules, evolve(call, now=LATE), history.rows, self.reading(history))
            if later is not result.rule:
                return None
        if result.answer is not NoAnswer.DENIED:
            command.check_can_be_sent()
        if not result.is_certain:
            cause = f"which rows `{call.name}` changes turns on a value that the specification leaves open"
            raise Untestable(cause, "fill the fields that its `where` reads with `sets`")
        return self._recorded(history, call, result, system, reading, fixtures or {})

    def refused_alike(self, history: History, earlier: SentCall) -> History | None:
        """A quick `send` of a call that was refused, for other rows that get the same steps."""
        call, rule = earlier.call, earlier.result.rule
        command, outcome = self.command(call.name), rule.answer
        is_fixed = not (isinstance(outcome, Outcome) and (outcome.payload or outcome.effect or outcome.emits))
        is_alike = history.names is earlier.before.names and history.backlog is earlier.before.backlog
        if not (is_fixed and is_alike) or command.reads_clock or command.is_awaited:
            return None
        if answering(command.rules, call, history.rows, self.reading(history)) is not rule:
            return None
        result = Result(rule, history.rows, (), earlier.result.error_fields)
        sent = SentCall(history, call, result, history.names, earlier.sending, (), ())
        return _after(
            history, sent, command.refs_of(outcome), history.identities, (), history.backlog, history.rows
        )

    def _recorded(
        self,
        before: History,
        call: Call,
        result: Result,
        system: WatchedSystem,
        reading: Cautious,
        fixtures: Mapping[str, str],
    ) -> History:
        outcome, command = result.answer, self.command(call.name)
        sending = self._forcing(before, call) if call.forced or call.forcing else []
        sending += self._request(before, call, result, fixtures)
        closing: list[Step] = []
        names = reading.names
        if isinstance(outcome, Outcome) and not isinstance(sending[-1], steps.ExpectNotIssued):
            sending.append(steps.ExpectOutcome(OutcomeName(call.name, outcome.name)))
            if names is not before.names and (capture := self._capture(before, outcome, result, names)):
                names = {**names, name_key(result.identity): Instance(capture.instance)}
                closing.append(capture)
            closing += [steps.KeepSecret(outcome.one_time_response)] if outcome.one_time_response else []
        elif outcome is NoAnswer.DENIED or outcome is NoAnswer.REJECTED:
            sending.append(steps.ExpectDenied() if outcome is NoAnswer.DENIED else steps.ExpectRejected())
        backlog = before.backlog
        if system.deliveries:
            events = (*before.events, *result.events)
            waits, backlog = self.deliveries.settle(system.deliveries, events, backlog, names)
            closing += waits
        sent = SentCall(before, call, result, names, tuple(sending), tuple(closing), tuple(system.deliveries))
        return _after(
            before,
            sent,
            command.refs_of(outcome),
            reading.identities,
            tuple(system.published),
            backlog,
            system.rows,
        )

    def _request(self, before: History, call: Call, result: Result, more: Mapping[str, str]) -> list[Step]:
        command = self.command(call.name)
        if command.is_awaited and result.answer is not NoAnswer.DENIED:
            known = {name: value for name, value in (call.input or {}).items() if value is not OPEN}
            stated, reading = sent_terms(known, before.names), self.reading(before)
            return [waiting_for(command.rules, call, result, before.rows, stated, self.shapes, reading)]
        fixtures = {**command.command.fixture_inputs, **more} if call.input is not None else {}
        if fixtures or command.is_awaited:
            # What is open is a fixture, or in a call that is denied, where any value of its type will do.
            plain, given = command.starting(Style()), (call.input or {}).items()
            call = evolve(call, input={name: plain[name] if each is OPEN else each for name, each in given})
        request = execute(call, before.names)
        if result.answer is NoAnswer.REJECTED:
            is_broken = is_malformed(self.model, Struct(command.command.input), call.input)
            request = replace(request, forbidden=True, malformed=is_broken)
        if not fixtures:
            return [request]
        taken = {name: Fixture(each) for name, each in fixtures.items()}
        return [self._fixtures.taken(fixtures.values()), replace(request, input={**request.input, **taken})]

    def with_provided_row(self, history: History, entity: Entity, state: str) -> tuple[History, Value] | None:
        """With the identity of a row in that state. It is there from the start, and the only such."""
        start = history.calls()[0].before if history.latest else history
        for row in start.stored(entity.name):
            if row[STATE] == state:
                held = history.row(entity.name, row[entity.identity.name])
                return (history, row[entity.identity.name]) if held and held[STATE] == state else None
        reading = self.reading(start)
        identity = reading.new_identity(entity, start.rows)
        drawn = evolve(start, names=reading.names, identities=reading.identities)
        then: History | None = self._fixtures.with_row(drawn, entity, state, identity)
        for sent in history.calls():
            then = then and self.send(then, sent.call, sent.result.rule)
        return (then, identity) if then else None

    def _forcing(self, history: History, call: Call) -> list[Step]:
        found: list[Step] = []
        forcing = {**call.forcing, call.name: (call.forced, 1)} if call.forced else call.forcing
        for command, (outcome, times) in forcing.items():
            found += self.deliveries.drained(history, command)
            found.append(steps.ConfigureExternalOutcome(OutcomeName(command, outcome), times))
        return found

    def _capture(
        self, before: History, outcome: Outcome, result: Result, names: Names
    ) -> steps.CaptureInstance | None:
        """For a new identity that the system chose, if an event or the response reveals it."""
        key = name_key(result.identity)
        if outcome.effect is None or key in before.names or key not in names:
            return None
        carriers: list[tuple[str | None, Fields]] = [*result.events, (None, result.response)]
        fields = (
            (event, name)
            for event, values in carriers
            for name in sorted(values, key=lambda name: name != outcome.effect.instance)  # type: ignore[union-attr]
            if values[name] is result.identity
        )
        if (carrier := next(fields, None)) is None:
            return None
        plain = local_name(outcome.effect.entity).lower()
        free = (f"{plain}-{number}" if number > 1 else plain for number in count(1))
        instance = next(each for each in free if Instance(each) not in names.values())
        return steps.CaptureInstance(instance, outcome.effect.entity, *carrier)

    def opening(self) -> History:
        """The preconditions, which every scenario starts with."""
        history = self.nothing
        for stated in self.model.preconditions:
            history = self._after_precondition(history, stated)
        return evolve(history, latest=None, length=0, setup=len(history.steps))

    def _after_precondition(self, history: History, stated: Precondition) -> History:
        command = self.command(stated.command)
        required = [each for each in command.command.input if is_required(self.model, each.type)]
        given = {**self.stand_ins.starting(required, Style())}
        given |= {name: each.value for name, each in stated.input.items()}
        given |= {name: self._fixtures.values[each] for name, each in stated.fixtures.items()}
        actor = stated.actor or command.actor
        then = self.send(
            history, Call(stated.command, given, actor, self.caller(actor), NOW), None, stated.fixtures
        )
        if then is None or not then.last.result.is_accepted:
            cause = f"the precondition `{stated.command}` does not select one accepting outcome"
            raise Untestable(cause, "give it an actor and an input that the command accepts")
        return then


def _after(
    before: History,
    sent: SentCall,
    source: tuple[Ref, ...],
    identities: Mapping[str, dict[str, Value]],
    events: Events,
    backlog: Backlog,
    rows: Rows,
) -> History:
    steps_so_far, source = before.steps + sent.sending + sent.closing, before.source + source
    return History(
        steps_so_far,
        source,
        rows,
        sent.names,
        identities,
        before.events + events,
        backlog,
        sent,
        before.length + 1,
        before.setup,
    )


def execute(call: Call, names: Names) -> steps.ExecuteCommand:
    caller, given = sent_terms(call.caller, names) or None, sent_terms(call.input or {}, names)
    return steps.ExecuteCommand(call.name, call.actor, caller, given, call.input is None)


def sent_terms(values: Fields, names: Names) -> Terms:
    terms = {}
    for name, value in values.items():
        if value is not None:
            if (found := term(value, names)) is None:
                if any((from_now(each) or 0) % 1 for each in leaves(value)):
                    cause = f"`{name}` would have to lie between two whole seconds from `now`"
                    raise Untestable(cause, "leave a second between the instants", Obstacle.UNSUPPORTED)
                cause = f"`{name}` needs an identity that no event or response reveals"
                raise Untestable(cause, "emit the new identity in an event, or return it")
            terms[name] = found
    return terms
