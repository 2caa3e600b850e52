"""Commands, the outcome groups that add to them, and the preconditions that send them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from attrs import evolve

from ess.compiler import limits, syntax
from ess.compiler.diagnostics import Code, Nearest, Unreadable
from ess.compiler.lowering import branches
from ess.compiler.lowering.effects import effect
from ess.compiler.lowering.fields import fields, literal, literals, seconds
from ess.compiler.lowering.index import Entry, Index
from ess.compiler.lowering.invocation import Invocation
from ess.compiler.lowering.outcomes import outcome
from ess.compiler.names import naming, references
from ess.compiler.places import Place
from ess.model.commands import DEFAULT, Command, Outcome, RowByIdentity
from ess.model.predicates import facts_read
from ess.model.refs import Kind
from ess.model.types import Field
from ess.model.wiring import Precondition


def add_commands(index: Index) -> None:
    grouped = grouped_outcomes(index)
    for name, entry in index.entries[Kind.COMMAND].items():
        index.add(Kind.COMMAND, index.lowered(_command, entry, *grouped.get(name, ())))


def _command(index: Index, entry: Entry, *grouped: Entry) -> Command:
    (written, at, domain), name = entry, entry.written.name
    inputs, response = _inputs(index, written, at), fields(index, written.response, at, "response")
    call = Invocation(index, Command(name, domain, inputs, (), response), written)
    outcomes = _outcomes(call, _placed(written, grouped, at))
    branches.check(call, outcomes, at)
    if written.undeclared_fields and not (response or at.holds("response")):
        message = "`undeclared_fields` is about the `response`, and there is none"
        at.set_aside(Code.CONFLICTING_DECLARATION, message, "undeclared_fields")
    return Command(
        name,
        domain,
        inputs,
        outcomes,
        response,
        naming=naming(written.naming, name),
        refs=references(written.refs, at),
        fixture_inputs=_fixture_inputs(call, outcomes, at.below("fixture_inputs"))
        if written.fixture_inputs
        else {},
        open_response=written.undeclared_fields == "ignored",
        await_within=None if written.await_within is None else _wait(index, written.await_within, name, at),
        carried=at.all_carried(),
    )


def _fixture_inputs(call: Invocation, outcomes: tuple[Outcome, ...], at: Place) -> dict[str, str]:
    decisive = {name for each in outcomes for name in _inputs_that_decide(each)}
    found = {}
    for name, fixture in sorted((call.written.fixture_inputs or {}).items()):
        if name not in call.inputs:
            at.set_aside(
                Code.UNKNOWN_FIELD, f"there is no input `{name}`", name, hint=Nearest(name, call.inputs)
            )
        elif name in decisive:
            message = f"`{name}` has a say in the outcome, so scenarios must choose its value"
            at.set_aside(Code.CONFLICTING_DECLARATION, message, name)
        else:
            found[name] = fixture
    return found


def _inputs_that_decide(outcome: Outcome) -> Iterator[str]:
    condition = outcome.condition
    if outcome.effect and outcome.effect.addresses_row:
        yield outcome.effect.instance
    if condition.when is not None:
        yield from (fact.path[0] for fact in facts_read(condition.when))
    paths = [fact.path for each in condition.predicates for fact in facts_read(each)]
    paths += [
        (each.via.origin, *each.via.path) for each in condition.related if isinstance(each, RowByIdentity)
    ]
    yield from (path[1] for path in paths if path[0] == "input" and len(path) > 1)


def _wait(index: Index, written: str, command: str, at: Place) -> int | None:
    if index.model.is_system_issued(command):
        return seconds(written, at, "await_within")
    message = "`await_within` is for a command that only `system` actors are granted"
    at.set_aside(Code.CONFLICTING_DECLARATION, message, "await_within")
    return None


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


def _placed(written: syntax.Command, grouped: Iterable[Entry], at: Place) -> list[Placed]:
    own = at.distinct(((each.name, each) for each in written.outcomes), "outcome", "outcomes", fatal=True)
    placed = {each.name: (each, at.enter(each, "outcomes", each.name)) for each in own}
    for each, place, _ in grouped:
        if placed.setdefault(each.name, (each, place))[0] is not each:
            place.error(Code.DUPLICATE_DECLARATION, f"`{written.name}` already has an outcome `{each.name}`")
    return list(placed.values())


def _outcomes(call: Invocation, placed: list[Placed]) -> tuple[Outcome, ...]:
    entities = call.index.model.entities
    effects = [effect(call.index, written, at) for written, at in placed]
    call.entities = [entities[each.entity] for each in effects if each]
    call.subject = next(
        (entities[each.entity] for each in effects if each and each.addresses_row and each.instance), None
    )
    found = [outcome(call, written, acts, at) for (written, at), acts in zip(placed, effects, strict=True)]
    defaults = [each for each in found if each.condition.is_default]
    if len(defaults) > 1:
        # What tells such outcomes apart can only be a key that is not modelled.
        unclear = {each.name for each in defaults if each.carried}
        found = [
            evolve(each, condition=evolve(DEFAULT, understood=False)) if each.name in unclear else each
            for each in found
        ]
    return tuple(found)


Placed = tuple[syntax.Outcome, Place]


def grouped_outcomes(index: Index) -> dict[str, list[Entry]]:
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
    added: dict[str, list[Entry]] = {}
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
                at.breach(Code.MISSING_KEY, message, "outcomes", each.name)
            for name in selected:
                added.setdefault(name, []).append(Entry(each, at.enter(each, "outcomes", each.name)))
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
                at.breach(
                    Code.CONFLICTING_DECLARATION, f"`{written.as_}` may not send `{written.command}`", "as"
                )
            found.append(_precondition(index, written, at.below("input")))
        else:
            at.carry()
    return tuple(found)


def _precondition(index: Index, written: syntax.Precondition, at: Place) -> Precondition:
    inputs, stated = index.model.commands[written.command].input, written.input or {}
    fixtures = {
        each.name: str(node["fixture"])
        for each in inputs
        if isinstance(node := stated.get(each.name), dict) and node.keys() == {"fixture"}
    }
    sent = {name: node for name, node in stated.items() if name not in fixtures}
    values = literals(
        index.model, sent, [each for each in inputs if each.name not in fixtures], written.command, at
    )
    return Precondition(written.command, written.as_, values, fixtures)
