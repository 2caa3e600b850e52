"""Bindings."""

from __future__ import annotations

from ess.compiler import syntax
from ess.compiler.diagnostics import Code, Nearest, Unreadable
from ess.compiler.lowering.fields import literal
from ess.compiler.lowering.index import Index
from ess.compiler.lowering.sources import assignable, check_is_no_path, mismatch
from ess.compiler.names import references, summarised
from ess.compiler.nodes import Node, describe
from ess.compiler.places import Place
from ess.compiler.structuring import structure
from ess.compiler.words import PATH
from ess.model.commands import Origin, Read, Source
from ess.model.data import leaves
from ess.model.refs import Kind
from ess.model.scopes import fields_scope, is_required
from ess.model.types import TypeRef
from ess.model.wiring import Binding, Delivery, Failure, Policy

_POLICIES = "write `retry`, `drop` or `{escalate: {emits: <event>}}`"


def add_bindings(index: Index) -> None:
    for name, (written, at, _) in index.entries[Kind.BINDING].items():
        event, command = written.when and written.when.event, written.invoke and written.invoke.command
        if written.when is not None and event is None and not at.holds("when"):
            at.set_aside(Code.MISSING_KEY, f"the `when` of `{name}` has no `event`", "when")
        if event is not None and not index.resolves(Kind.EVENT, event, at, "when", "event"):
            event = None
        if command is not None and not index.resolves(Kind.COMMAND, command, at, "invoke", "command"):
            command = None
        binding = Binding(
            name,
            event,
            command,
            _mapping(index, written, event, command, at),
            _failure(index, written.on_failure, command, at.below("on_failure")),
            Delivery(written.delivery),
            summarised(written.naming, name, written.summary, at),
            references(written.refs, at),
            at.all_carried(),
        )
        index.add(Kind.BINDING, binding)


def _mapping(
    index: Index, written: syntax.Binding, event: str | None, command: str | None, at: Place
) -> dict[str, Source]:
    stated = written.mapping or {}
    if command is None:
        if stated:
            at.carry("mapping")
        return {}
    inputs = fields_scope(index.model.commands[command].input)
    found: dict[str, Source] = {}
    for name, node in stated.items():
        if name not in inputs:
            at.set_aside(
                Code.UNKNOWN_FIELD,
                f"`{command}` has no input `{name}`",
                "mapping",
                name,
                hint=Nearest(name, inputs),
            )
            continue
        try:
            found[name] = _source(index, node, event, name, inputs[name], at)
        except Unreadable as problem:
            found[name] = at.give_up(problem, "mapping", name)
    if len(found) == len(stated) and "mapping" not in at.carried:
        for name, type_ref in inputs.items():
            if name not in found and is_required(index.model, type_ref):
                at.doubt(Code.UNMAPPED_FIELD, f"nothing fills the input `{name}` of `{command}`", "mapping")
    return found


def _source(index: Index, node: Node, event: str | None, name: str, target: TypeRef, at: Place) -> Source:
    if not isinstance(node, str):
        if isinstance(node, dict) and "selection" in node:
            raise Unreadable
        raise Unreadable(
            Code.INVALID_VALUE, f"expected `event.<field>` or a literal, and found {describe(node)}"
        )
    root, dot, path = node.partition(".")
    held = fields_scope(index.model.events[event].fields) if event else {}
    if root != "event" or not dot:
        # A trigger that is only carried may bring roots of its own.
        if dot and PATH.fullmatch(node) and at.holds("when"):
            raise Unreadable
        check_is_no_path(node, "event", held)
        return literal(index.model, target, node, at.below("mapping", name))
    first = path.partition(".")[0]
    if event is None or (first in held and first != path):
        raise Unreadable
    if first not in held:
        raise Unreadable(Code.UNKNOWN_FIELD, f"`{event}` has no field `{first}`", Nearest(first, held))
    if not assignable(index.model, held[first], target):
        problem = mismatch(f"`{node}`", held[first], target)
        problem.message += f", the type of `{name}`"
        raise problem
    return Read(Origin.EVENT, (first,))


def _failure(index: Index, node: Node, command: str | None, at: Place) -> Failure | None:
    if node is None:
        return None
    if node in (Policy.RETRY, Policy.DROP):
        return Failure(Policy(node))
    if not isinstance(node, dict):
        hint = Nearest(str(node), ("retry", "drop"), _POLICIES)
        at.set_aside(Code.INVALID_VALUE, f"{describe(node)} is no failure policy", hint=hint)
        return None
    if "drop" in node or {"outcomes", "except"} & set(leaves(node)):
        # A policy for each refusal.
        at.carry()
        return None
    written, oddities = structure(node, syntax.FailurePolicy, mend=not at.log.lenient)
    at.absorb(oddities)
    if written.retry and not written.escalate:
        return _bounded_retry(index, written.retry, command, at.below("retry"))
    if written.escalate and not written.retry:
        if index.resolves(Kind.EVENT, written.escalate.emits, at, "escalate", "emits"):
            return Failure(Policy.ESCALATE, written.escalate.emits)
    elif not oddities:
        at.doubt(Code.INVALID_VALUE, "`on_failure` takes one policy", hint=_POLICIES)
    at.carry()
    return None


def _bounded_retry(index: Index, written: syntax.Retry, command: str | None, at: Place) -> Failure:
    if written.attempts < 2:
        at.doubt(Code.INVALID_VALUE, "`attempts` counts the first call, and so is at least 2", "attempts")
    if command is not None:
        outcomes = index.model.commands[command].outcomes
        refusals = {name for each in outcomes if each.error for name in (each.name, each.error)}
        for name in set(written.final) - refusals:
            message = f"`{name}` is no refusal of `{command}`"
            at.doubt(Code.UNDECLARED_REFERENCE, message, "final", name, hint=Nearest(name, refusals))
    return Failure(Policy.RETRY, None, written.attempts, tuple(sorted(set(written.final))))
