"""The edges of keys that are not modelled: to all that they name, and to all of their own domain."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from itertools import accumulate
from typing import Any

from ess.closure.declared import MEMBER_KINDS
from ess.closure.edges import Edge, Verb, whole_domain
from ess.model.data import Carried, leaves
from ess.model.refs import Kind, Ref
from ess.model.system import FAMILIES, Model
from ess.model.wiring import Binding, Component

_NAME = re.compile(r"[A-Za-z][\w.-]*")
_MOST_SEGMENTS = 32


def carried_edges(model: Model) -> Iterator[Edge]:
    holders = list(_holders(model))
    if not holders:
        return
    declared = _declarations(model)
    used: set[Ref] = set()
    for holder, carried, domains in holders:
        dependencies = {*_named(carried, declared), *map(whole_domain, domains)} - {holder}
        used |= dependencies
        yield from (Edge(holder, Verb.MAY_USE, each) for each in sorted(dependencies))
    for kind in MEMBER_KINDS:
        for name, member in model.family(kind).items():
            if member.domain is not None and whole_domain(member.domain) in used:
                yield Edge(whole_domain(member.domain), Verb.INCLUDES, Ref(kind, name))


def _holders(model: Model) -> Iterator[tuple[Ref, tuple[Carried, ...], list[str]]]:
    if model.carried:
        yield Ref(Kind.SYSTEM, model.system), model.carried, []
    for kind in FAMILIES:
        for name, declaration in model.family(kind).items():
            if declaration.carried:
                yield Ref(kind, name), declaration.carried, _own_domains(model, kind, declaration)
    for command in model.commands.values():
        for outcome in command.outcomes:
            if outcome.carried:
                # A condition that is not understood may win over any sibling.
                kind, member = (
                    (Kind.OUTCOME, outcome.name) if outcome.condition.understood else (Kind.COMMAND, "")
                )
                yield Ref(kind, command.name, member), outcome.carried, [command.domain]


def _own_domains(model: Model, kind: Kind, declaration: Any) -> list[str]:
    if isinstance(declaration, Component):
        return list(declaration.owns)
    if isinstance(declaration, Binding):
        ends = (model.events.get(declaration.event or ""), model.commands.get(declaration.command or ""))
        return [end.domain for end in ends if end is not None]
    if kind is Kind.DOMAIN:
        return [declaration.name]
    return [declaration.domain] if kind in MEMBER_KINDS and declaration.domain else []


def _declarations(model: Model) -> Mapping[str, list[Ref]]:
    by_name = {name: [whole_domain(name)] for name in model.domains}
    for kind in (*MEMBER_KINDS, Kind.COMPONENT, Kind.BINDING):
        for name in model.family(kind):
            by_name.setdefault(name, []).append(Ref(kind, name))
    return by_name


def _named(carried: tuple[Carried, ...], declared: Mapping[str, list[Ref]]) -> Iterator[Ref]:
    """A word names the longest declaration that it begins with: `k.Pot.fire` names the entity `k.Pot`."""
    texts = [leaf for entry in carried for leaf in (entry.key, *leaves(entry.value)) if isinstance(leaf, str)]
    for word in {word for text in texts for word in _NAME.findall(text)}:
        segments = word.split(".", _MOST_SEGMENTS)
        # A key leads with its position, as in `payload.k.Fired.heat`, so a name may start anywhere.
        for start in range(len(segments)):
            prefixes = accumulate(segments[start:], lambda head, segment: f"{head}.{segment}")
            yield from next((declared[name] for name in reversed(list(prefixes)) if name in declared), ())
