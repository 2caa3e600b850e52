"""`step` and `query` give the same under the concrete reading and the symbolic one."""

from collections import Counter
from typing import get_args

import pytest

from ess.logic import Impossible, find, search
from ess.logic.symbolic import ANY_ROWS, Symbolic, as_term
from ess.model.commands import Outcome
from ess.model.data import is_determined
from ess.model.scopes import caller_attributes
from ess.model.types import Struct
from ess.semantics import Call, Expr, Page, Program, System, readers, senders
from ess.semantics.evaluation import EVALUATOR
from ess.semantics.expressions import walk
from ess.semantics.step import command_names
from ess.testing.dice import SeededDice
from ess.testing.drafting.system import specification
from ess.testing.sampling import Landmarks, Sampler
from tests.semantics import cellar


def random_call(program, sampler, rows, dice):
    """Half its values are ones that a row holds, so that it names rows and meets filters."""
    model = program.model
    creators = [
        name
        for name, each in model.commands.items()
        if any(o.effect and not o.effect.addresses_row for o in each.outcomes)
    ]
    name = dice.pick([*model.commands, *model.commands, *model.views] if rows or not creators else creators)
    fields = model.commands[name].input if name in model.commands else model.views[name].params
    given = sampler.value(dice, Struct(fields))
    for each in fields:
        held = [
            row[stored.name]
            for entity in model.entities.values()
            for stored in entity.readable
            if stored.type == each.type and (stored.name == each.name or stored is entity.identity)
            for row in rows.get(entity.name, {}).values()
            if is_determined(row[stored.name])
        ]
        given[each.name] = dice.pick(held) if held and dice.below(4) else given.get(each.name)
    allowed = senders(model, name) if name in model.commands else readers(model, name)
    outside = [
        each.name for each in getattr(model.commands.get(name), "outcomes", ()) if each.condition.external
    ]
    caller = sampler.value(dice, Struct(caller_attributes(model, name)))
    return Call(
        name, given, dice.pick(allowed or [None]), caller, cellar.NOON, dice.pick([None, *outside])
    ), fields


def with_variables(reading, call, fields, number):
    given = {
        each.name: reading.variable(f"{each.name}-{number}", each.type, call.input[each.name])
        for each in fields
    }
    return Call(call.name, given, call.actor, call.caller, call.now, call.forced)


def observed(system, call, plain=lambda value: value):
    if call.name in system.model.views:
        page = system.query(call)
        return (plain(page.rows), page.total) if isinstance(page, Page) else page
    result = system.execute(call)
    events = [[name, dict(payload)] for name, payload in system.published]
    rows = [[dict(row) for row in stored.values()] for stored in system.rows.values() if stored]
    return result.answer, plain([events, dict(result.error_fields), dict(result.response), rows])


def compared(model, seed, runs):
    """Each call, with the rows that it met and its answer."""
    program, dice, sampler = Program(model), SeededDice(seed), Sampler(model, Landmarks(model))
    for _ in range(runs):
        reading = Symbolic(model)
        concrete, symbolic = System(program, Symbolic(model, reading.choices)), System(program, reading)
        for number in range(24):
            rows = concrete.rows
            if number == 0 or dice.below(4):
                call, fields = random_call(program, sampler, rows, dice)
            expected = observed(concrete, call)
            assert (
                observed(symbolic, with_variables(reading, call, fields, number), reading.guessed) == expected
            )
            assert all(reading.guessed(each) is True for each in reading.assumed)
            if call.name in model.commands:
                yield program.command(call.name), call, rows, expected[0]


def test_the_cellar_skips_no_kind_of_expression():
    program = Program(cellar.model())
    rules = [rule for name in program.model.commands for rule in program.command(name).rules]
    lowered = [each for rule in rules for each in (rule.guard, *rule.consequence.expressions)]
    assert {type(each) for each in walk(*lowered, program.reaction("pick").input)} == set(get_args(Expr))


def test_every_accepting_outcome_of_the_cellar_reads_alike():
    answers = Counter(answer.name for *_, answer in compared(cellar.model(), 0, 30))
    outcomes = [each for command in cellar.model().commands.values() for each in command.outcomes]
    assert {each.name for each in outcomes if each.error is None} <= answers.keys()


@pytest.mark.parametrize("seed", range(8))
def test_generated_specifications_read_alike(seed):
    calls = compared(specification(SeededDice(seed)).model, seed, 4)
    assert any(isinstance(answer, Outcome) for *_, answer in list(calls))


def test_a_proof_about_any_rows_never_rules_out_what_happened(monkeypatch):
    monkeypatch.setattr(search, "nearby", lambda question: None)
    model, asked = cellar.model(), set()
    for rules, call, rows, _ in compared(model, 1, 15):
        names = command_names(rules, call, rows)
        rule = next(
            (each for each in rules.rules if EVALUATOR.value(rules.reaches(each), names) is True), None
        )
        if rule is None or id(rule) in asked:
            continue
        asked.add(id(rule))
        reading = Symbolic(model)
        free = with_variables(reading, call, rules.command.input, 0)
        term = as_term(reading.value(rules.reaches(rule), command_names(rules, free, ANY_ROWS)))
        held = {f"rows of {name}": list(rows.get(name, {}).values()) for name in model.entities}
        assert EVALUATOR.value(term, {**reading.guess, **held}) is True
        assert not isinstance(find(model, reading.scope, [term]), Impossible)
    assert len(asked) >= 20
