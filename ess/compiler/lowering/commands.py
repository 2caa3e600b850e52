"""Commands."""

from __future__ import annotations

from attrs import evolve

from ess.compiler import syntax
from ess.compiler.diagnostics import Code, Unreadable
from ess.compiler.lowering import branches
from ess.compiler.lowering.effects import effect
from ess.compiler.lowering.fields import fields
from ess.compiler.lowering.groups import Placed, grouped_outcomes
from ess.compiler.lowering.index import Index
from ess.compiler.lowering.invocation import Invocation
from ess.compiler.lowering.literals import literal
from ess.compiler.lowering.outcomes import outcome
from ess.compiler.names import naming, references
from ess.compiler.places import Place
from ess.model.commands import DEFAULT, Command, Outcome
from ess.model.members import Entity
from ess.model.refs import Kind
from ess.model.types import Field, TypeRef


def add_commands(index: Index) -> None:
    grouped = grouped_outcomes(index)
    identified: dict[TypeRef, list[Entity]] = {}
    for entity in index.model.entities.values():
        identified.setdefault(entity.identity.type, []).append(entity)
    for name, (written, at, domain) in index.entries[Kind.COMMAND].items():
        inputs, response = _inputs(index, written, at), fields(index, written.response, at, "response")
        call = Invocation(index, Command(name, domain, inputs, (), response), written, identified)
        outcomes = _outcomes(call, _placed(written, grouped.get(name, []), at))
        branches.check(call, outcomes, at)
        named, refs = naming(written.naming, name), references(written.refs, at)
        index.add(
            Kind.COMMAND, Command(name, domain, inputs, outcomes, response, named, refs, at.all_carried())
        )


def _inputs(index: Index, written: syntax.Command, at: Place) -> tuple[Field, ...]:
    found = fields(index, written.input, at, "input")
    examples = {each.name: each.example for each in written.input if each.example is not None}
    if not examples:
        return found
    return tuple(
        _with_example(index, each, examples[each.name], at.below("input", each.name, "example"))
        if each.name in examples
        else each
        for each in found
    )


def _with_example(index: Index, field: Field, node: object, at: Place) -> Field:
    try:
        return evolve(field, example=literal(index.model, field.type, node, at))
    except Unreadable as problem:
        at.give_up(problem)
        return field


def _placed(written: syntax.Command, grouped: list[Placed], at: Place) -> list[Placed]:
    own = at.distinct(((each.name, each) for each in written.outcomes), "outcome", "outcomes", fatal=True)
    placed = {each.name: (each, at.enter(each, "outcomes", each.name)) for each in own}
    for each, place in grouped:
        if placed.setdefault(each.name, (each, place))[0] is not each:
            place.error(Code.DUPLICATE_DECLARATION, f"`{written.name}` already has an outcome `{each.name}`")
    return list(placed.values())


def _outcomes(call: Invocation, placed: list[Placed]) -> tuple[Outcome, ...]:
    entities = call.index.model.entities
    effects = [effect(call.index, written, at) for written, at in placed]
    call.entities = [entities[each.entity] for each in effects if each]
    call.subject = next((entities[each.entity] for each in effects if each and each.addresses_row), None)
    found = [outcome(call, written, acts, at) for (written, at), acts in zip(placed, effects, strict=True)]
    defaults = [each for each in found if each.condition == DEFAULT]
    if len(defaults) > 1:
        # What tells such outcomes apart can only be a key that is not modelled.
        unclear = {each.name for each in defaults if each.carried}
        found = [
            evolve(each, condition=evolve(DEFAULT, understood=False)) if each.name in unclear else each
            for each in found
        ]
    return tuple(found)
