"""Rules of a valid specification that can never apply. Only what is proved is reported."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from attrs import frozen

from ess.logic.questions import Impossible, Possible
from ess.logic.rewriting import is_modelled
from ess.logic.search import NoValueError, find
from ess.logic.symbolic import Symbolic, any_call, any_read
from ess.model.commands import DEFAULT, Outcome, RowByIdentity
from ess.model.data import OPEN, Value
from ess.model.predicates import Predicate, facts_read
from ess.model.refs import Kind, Ref
from ess.model.scopes import Scope, entity_scope, is_required, type_scope
from ess.model.system import Model
from ess.model.types import Newtype, Struct
from ess.semantics import Call, CommandRules, Program, Reading, answering
from ess.semantics.expressions import entities_read

UNSATISFIABLE = "unsatisfiable"
SHADOWED = "shadowed_outcome"
WRITTEN_ORDER = "written_order"
_ORDER_IS_A_RULE = 29


@frozen
class Lint:
    code: str
    message: str
    construct: Ref
    key: str


def lint(model: Model) -> Iterator[Lint]:
    for name, declared in model.types.items():
        body = declared.body
        if isinstance(body, Newtype | Struct) and _is_impossible(
            model, type_scope(body), [each.predicate for each in body.invariants]
        ):
            yield Lint(
                UNSATISFIABLE,
                f"no value meets the invariants of `{name}`",
                Ref(Kind.TYPE, name),
                "invariants",
            )
    for name, entity in model.entities.items():
        if _is_impossible(model, entity_scope(entity), [each.predicate for each in entity.invariants]):
            yield Lint(
                UNSATISFIABLE,
                f"no row meets the invariants of `{name}`",
                Ref(Kind.ENTITY, name),
                "invariants",
            )
    program = Program(model)
    try:
        yield from _filters(program)
        for command in model.commands.values():
            if any(each.condition.predicates or each.condition.subject_states for each in command.outcomes):
                yield from _outcomes(program.command(command.name))
    except NoValueError:
        # A type without a value is reported above, and would make every guard that reads it impossible.
        pass
    yield from _preconditions(program)


def _filters(program: Program) -> Iterator[Lint]:
    for name, view in program.model.views.items():
        if view.filter is not None:
            reading = Symbolic(program.model)
            admits = reading.value(program.view(name).filter, any_read(reading, program.view(name)))
            if _cannot(reading, [admits]):
                yield Lint(
                    UNSATISFIABLE, f"no row passes the filter of `{name}`", Ref(Kind.VIEW, name), "filter"
                )


def _preconditions(program: Program) -> Iterator[Lint]:
    model = program.model
    for stated in model.preconditions:
        rules = program.command(stated.command)
        given = {each.name: OPEN for each in rules.command.input if is_required(model, each.type)}
        given |= {name: each.value for name, each in stated.input.items()}
        answer = answering(rules, Call(stated.command, given, is_trusted=True), {}, Reading()).answer
        if (
            isinstance(answer, Outcome)
            and answer.error
            and not entities_read(*(each.guard for each in rules.rules))
        ):
            message = (
                f"the precondition `{stated.command}` is refused, by `{answer.name}`, so no scenario can run"
            )
            yield Lint(UNSATISFIABLE, message, Ref(Kind.SYSTEM, model.system), "preconditions")


def _outcomes(rules: CommandRules) -> Iterator[Lint]:
    reading = Symbolic(rules.model)
    names = any_call(reading, rules)
    tried: list[tuple[Outcome, Value]] = []
    for outcome in rules.branches if rules.is_understood else ():
        own = reading.value(rules.condition(outcome), names)
        construct = Ref(Kind.OUTCOME, rules.command.name, outcome.name)
        if _cannot(reading, [own], [test for _, test in tried]):
            if _cannot(reading, [own]):
                yield Lint(
                    UNSATISFIABLE, f"nothing meets the condition of `{outcome.name}`", construct, "when"
                )
            else:
                winners = [each for each, test in tried if _cannot(reading, [own], [test])]
                yield Lint(SHADOWED, _shadowed(outcome, winners), construct, "name")
        elif winner := _written_later(reading, rules, outcome, own, tried):
            message = (
                f"`{winner.name}` is tried before `{outcome.name}` and can hold with it, so write it first"
            )
            yield Lint(WRITTEN_ORDER, message, Ref(Kind.OUTCOME, rules.command.name, winner.name), "name")
        tried.append((outcome, own))


def _written_later(
    reading: Symbolic,
    rules: CommandRules,
    outcome: Outcome,
    own: Value,
    tried: Sequence[tuple[Outcome, Value]],
) -> Outcome | None:
    """A guard that wins over this one and stands after it. Markers and the default may stand anywhere."""
    if not _is_guard(outcome):
        return None
    outcomes = rules.command.outcomes
    later = {each.name for each in outcomes[outcomes.index(outcome) + 1 :] if _is_guard(each)}
    for each, test in tried:
        is_ruled = rules.model.format >= _ORDER_IS_A_RULE or each.condition.reads_subject
        if each.name in later and is_ruled and isinstance(reading.solve([own, test], ()), Possible):
            return each
    return None


def _is_guard(outcome: Outcome) -> bool:
    condition = outcome.condition
    is_missing_row = any(
        isinstance(each, RowByIdentity) and each.predicate is None for each in condition.related
    )
    return condition != DEFAULT and condition.marker is None and not is_missing_row


def _cannot(reading: Symbolic, wanted: Sequence[Value], unwanted: Sequence[Value] = ()) -> bool:
    return isinstance(reading.solve(wanted, unwanted), Impossible)


def _shadowed(outcome: Outcome, winners: Sequence[Outcome]) -> str:
    who = (
        f"`{winners[0].name}` always wins" if winners else "the outcomes that are tried before it always win"
    )
    return f"`{outcome.name}` can never be the answer: {who}"


def _is_impossible(model: Model, scope: Scope, holds: Sequence[Predicate]) -> bool:
    if not holds or not all(map(is_modelled, holds)):
        return False
    read = {fact.path[0] for each in holds for fact in facts_read(each)}
    return isinstance(
        find(model, {name: each for name, each in scope.items() if name in read}, holds), Impossible
    )
