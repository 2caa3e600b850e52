"""The model as canonical JSON, whose hash is the `spec_digest`.

For the `ess/1` core this is the reference's document, byte for byte, and it can never change. A later
construct adds a key of ours, and only where it is used.
"""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Mapping
from typing import Any

from msgspec import Raw

from ess import exact_json
from ess.model.canonical import commands, members, wiring
from ess.model.canonical.parts import Document, carried, where_used
from ess.model.refs import Kind, Ref
from ess.model.system import FAMILIES, Model

_WRITERS: Mapping[Kind, Callable[[Model, Any], Document]] = {
    Kind.DOMAIN: members.domain,
    Kind.TYPE: members.type_declaration,
    Kind.CONVERSION: wiring.conversion,
    Kind.ENTITY: members.entity,
    Kind.COMMAND: commands.command,
    Kind.EVENT: members.event,
    Kind.ERROR: members.error,
    Kind.VIEW: members.view,
    Kind.ACTOR: members.actor,
    Kind.BINDING: wiring.binding,
    Kind.COMPONENT: wiring.component,
    Kind.TOPOLOGY: wiring.workload,
}
_DOMAIN_MEMBERS = (Kind.TYPE, Kind.ENTITY, Kind.COMMAND, Kind.EVENT, Kind.ERROR, Kind.VIEW, Kind.ACTOR)


def digest(model: Model) -> str:
    return hashlib.sha256(exact_json.encode(document(model))).hexdigest()


def document(model: Model) -> Document:
    """Declarations come already encoded, since they would take far more memory as objects."""
    domains = {name: members.domain(model, declared) for name, declared in model.domains.items()}
    for domain in domains.values():
        domain.update({FAMILIES[kind]: [] for kind in _DOMAIN_MEMBERS})
    for kind in _DOMAIN_MEMBERS:
        family = FAMILIES[kind]
        for member in model.family(kind).values():
            if member.domain is not None:
                domains[member.domain][family].append(member.name)
    families: Document = {"domains": domains} | {
        FAMILIES[kind]: {
            name: Raw(exact_json.encode(write(model, declared)))
            for name, declared in model.family(kind).items()
        }
        for kind, write in _WRITERS.items()
        if kind is not Kind.DOMAIN
    }
    in_order = sorted(model.conversions.values(), key=wiring.conversion_order)
    families["conversions"] = [families["conversions"][each.name] for each in in_order]
    return header(model) | families


def header(model: Model) -> Document:
    return {"system": model.system, "version": model.version, "naming": {}} | where_used(
        summary=model.summary,
        format=f"ess/{model.format}" if model.format != 1 else None,
        preconditions=[wiring.precondition(each) for each in model.preconditions],
        carried=carried(model.carried),
    )


def declaration(model: Model, ref: Ref) -> Document:
    """One declaration by itself. A domain comes without the lists of its members."""
    return _WRITERS[ref.kind](model, model.family(ref.kind)[ref.name])
