"""Rules of a valid specification that can never apply. Only what is proved is reported."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ess.logic.answers import Impossible
from ess.logic.rewriting import is_modelled
from ess.logic.search import find
from ess.logic.selection import Selection, Situation, is_encodable
from ess.model.calls import Call
from ess.model.commands import Command, Outcome
from ess.model.data import OPEN
from ess.model.precedence import precedence
from ess.model.predicates import Predicate, facts_read
from ess.model.refs import Kind, Ref
from ess.model.scopes import Scope, entity_scope, is_required, type_scope, view_scope
from ess.model.system import Model
from ess.model.types import Newtype, Struct

UNSATISFIABLE = "unsatisfiable"
SHADOWED = "shadowed_outcome"


class Lint(NamedTuple):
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
    for name, view in model.views.items():
        if view.filter and _is_impossible(
            model, view_scope(view, model.entities[view.source]), [view.filter]
        ):
            yield Lint(UNSATISFIABLE, f"no row passes the filter of `{name}`", Ref(Kind.VIEW, name), "filter")
    for command in model.commands.values():
        if any(each.condition.predicates or each.condition.subject_states for each in command.outcomes):
            yield from _outcomes(model, command)
    yield from _preconditions(model)


def _preconditions(model: Model) -> Iterator[Lint]:
    for stated in model.preconditions:
        order = precedence(model, model.commands[stated.command])
        given = {each.name: OPEN for each in order.command.input if is_required(model, each.type)}
        given |= {name: each.value for name, each in stated.input.items()}
        answer = order.decide(Call(given, {}, {}, OPEN))
        reads_rows = order.subject or any(each.condition.related for each in order.in_order)
        if isinstance(answer, Outcome) and answer.error and not reads_rows:
            message = (
                f"the precondition `{stated.command}` is refused, by `{answer.name}`, so no scenario can run"
            )
            yield Lint(UNSATISFIABLE, message, Ref(Kind.SYSTEM, model.system), "preconditions")


def _outcomes(model: Model, command: Command) -> Iterator[Lint]:
    order = precedence(model, command)
    for outcome in order.in_order if is_encodable(order) else ():
        situation = Situation(model, exact=False)
        selection = Selection(situation, order, outcome)
        own, rivals = (
            selection.condition(outcome),
            [(each, selection.condition(each)) for each in order.rivals(outcome)],
        )
        construct = Ref(Kind.OUTCOME, command.name, outcome.name)
        if _is_impossible(model, situation.scope, [own, *situation.given]):
            yield Lint(UNSATISFIABLE, f"nothing meets the condition of `{outcome.name}`", construct, "when")
        elif rivals and _is_impossible(
            model, situation.scope, [own, *situation.given], [test for _, test in rivals]
        ):
            winners = [each for each, test in rivals if _is_impossible(model, situation.scope, [own], [test])]
            yield Lint(SHADOWED, _shadowed(outcome, winners), construct, "name")


def _shadowed(outcome: Outcome, winners: Sequence[Outcome]) -> str:
    who = (
        f"`{winners[0].name}` always wins" if winners else "the outcomes that are tried before it always win"
    )
    return f"`{outcome.name}` can never be the answer: {who}"


def _is_impossible(
    model: Model, scope: Scope, holds: Sequence[Predicate], fails: Sequence[Predicate] = ()
) -> bool:
    tests = [*holds, *fails]
    if not holds or not all(map(is_modelled, tests)):
        return False
    read = {fact.path[0] for each in tests for fact in facts_read(each)}
    return isinstance(
        find(model, {name: each for name, each in scope.items() if name in read}, holds, fails=fails),
        Impossible,
    )
