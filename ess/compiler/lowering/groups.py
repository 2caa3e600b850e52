"""Outcome groups: outcomes that are written once for many commands."""

from __future__ import annotations

from ess.compiler import limits, syntax
from ess.compiler.diagnostics import Code
from ess.compiler.lowering.index import Index
from ess.compiler.places import Place
from ess.model.refs import Kind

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
