"""The commands that run ahead of every scenario."""

from __future__ import annotations

from ess.compiler import syntax
from ess.compiler.diagnostics import Code, Nearest, Unreadable
from ess.compiler.lowering.index import Index
from ess.compiler.lowering.literals import literal
from ess.compiler.places import Place
from ess.model.data import Literal
from ess.model.refs import Kind
from ess.model.scopes import fields_scope, is_required
from ess.model.wiring import Precondition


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
