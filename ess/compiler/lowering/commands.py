"""Commands, the outcome groups that add to them, and the preconditions that send them."""

from __future__ import annotations

from attrs import evolve

from ess.compiler import limits, syntax
from ess.compiler.diagnostics import Code, Nearest, Unreadable
from ess.compiler.lowering import branches
from ess.compiler.lowering.effects import effect
from ess.compiler.lowering.fields import fields, literal
from ess.compiler.lowering.index import Index
from ess.compiler.lowering.outcomes import outcome
from ess.compiler.lowering.sources import Invocation
from ess.compiler.names import naming, references
from ess.compiler.places import Place
from ess.model.commands import DEFAULT, Command, Outcome
from ess.model.data import Literal
from ess.model.members import Entity
from ess.model.refs import Kind
from ess.model.scopes import fields_scope, is_required
from ess.model.types import Field, TypeRef
from ess.model.wiring import Precondition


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


Placed = tuple[syntax.Outcome, Place]


def grouped_outcomes(index: Index) -> dict[str, list[Placed]]:
    """By command, with the groups in name order."""
    groups: dict[str, tuple[syntax.OutcomeGroup, Place]] = {}
    for file in index.files:
        for group in file.written.outcome_groups:
            at = file.at.below("outcome_groups", group.name)
            if groups.setdefault(group.name, (group, at))[0] is not group:
                at.error(Code.DUPLICATE_DECLARATION, f"the outcome group `{group.name}` is declared twice")
    in_domain: dict[str, list[str]] = {}
    for name, entry in index.entries[Kind.COMMAND].items() if groups else ():
        in_domain.setdefault(entry.domain, []).append(name)
    added: dict[str, list[Placed]] = {}
    total = 0
    for _, (group, at) in sorted(groups.items()):
        selected = _selected(index, group, in_domain, at)
        total += len(selected) * len(group.outcomes)
        if total > limits.GROUP_OUTCOMES:
            at.error(
                Code.LIMIT_EXCEEDED,
                f"outcome groups add more than the limit of {limits.GROUP_OUTCOMES:,} outcomes",
            )
            break
        if not selected:
            at.warn(Code.NO_EFFECT, f"the outcome group `{group.name}` selects no command")
        for each in group.outcomes:
            if each.external is None or each.error is None:
                message = "an outcome of a group has an `external` and an `error`"
                at.doubt(Code.MISSING_KEY, message, "outcomes", each.name)
            for name in selected:
                added.setdefault(name, []).append((each, at.enter(each, "outcomes", each.name)))
    return added


def _selected(
    index: Index, group: syntax.OutcomeGroup, in_domain: dict[str, list[str]], at: Place
) -> list[str]:
    commands = index.entries[Kind.COMMAND]
    match group.commands, group.actor, group.domain:
        case tuple(names), None, None if not group.except_:
            return list(dict.fromkeys(index.declared(Kind.COMMAND, names, at, "commands")))
        case None, str(actor), None:
            chosen = (
                list(index.model.actors[actor].may) if index.resolves(Kind.ACTOR, actor, at, "actor") else []
            )
        case None, None, str(domain):
            chosen = in_domain.get(domain, []) if index.resolves(Kind.DOMAIN, domain, at, "domain") else []
        case _:
            message = "a group has `commands`, or else one of `actor` and `domain` and perhaps `except`"
            at.set_aside(Code.CONFLICTING_DECLARATION, message)
            return []
    left_out = set(index.declared(Kind.COMMAND, group.except_, at, "except"))
    return [name for name in chosen if name in commands and name not in left_out]


def preconditions(index: Index) -> tuple[Precondition, ...]:
    found = []
    for number, written in enumerate(index.header.written.preconditions):
        at = index.header.at.below("preconditions", number)
        known = index.resolves(Kind.COMMAND, written.command, at, "command")
        if known and (written.as_ is None or index.resolves(Kind.ACTOR, written.as_, at, "as")):
            if written.as_ is not None and written.command not in index.model.actors[written.as_].may:
                at.doubt(
                    Code.CONFLICTING_DECLARATION, f"`{written.as_}` may not send `{written.command}`", "as"
                )
            found.append(Precondition(written.command, written.as_, _input(index, written, at)))
        else:
            at.carry()
    return tuple(found)


def _input(index: Index, written: syntax.Precondition, at: Place) -> dict[str, Literal]:
    types, stated = fields_scope(index.model.commands[written.command].input), written.input or {}
    found = {}
    for name, node in stated.items():
        if name not in types:
            message = f"`{written.command}` has no input `{name}`"
            at.set_aside(Code.UNKNOWN_FIELD, message, "input", name, hint=Nearest(name, types))
        elif isinstance(node, dict) and node.keys() == {"fixture"}:
            at.carry("input", name)
        else:
            try:
                found[name] = literal(index.model, types[name], node, at.below("input", name))
            except Unreadable as problem:
                at.give_up(problem, "input", name)
    missing = [name for name, each in types.items() if name not in stated and is_required(index.model, each)]
    if missing and stated.keys() <= types.keys():
        at.doubt(
            Code.UNMAPPED_FIELD, f"the input `{missing[0]}` of `{written.command}` has no value", "input"
        )
    return found
