"""The model as canonical JSON, whose hash is the `spec_digest`.

For the `ess/1` core this is the reference's document, byte for byte, and it can never change. A later
construct adds a key of ours, and only where it is used.
"""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

from msgspec import Raw

from ess import exact_json
from ess.model.canonical import declarations
from ess.model.canonical.parts import Document, carried, where_used
from ess.model.declarations import FAMILIES, Declarations
from ess.model.refs import Kind, Ref
from ess.model.sharing import Sharing

_Writer: TypeAlias = Callable[[Declarations, Any], Document]
_WRITERS: Mapping[Kind, _Writer] = {
    Kind.DOMAIN: declarations.domain,
    Kind.TYPE: declarations.type_declaration,
    Kind.CONVERSION: declarations.conversion,
    Kind.ENTITY: declarations.entity,
    Kind.COMMAND: declarations.command,
    Kind.EVENT: declarations.event,
    Kind.ERROR: declarations.error,
    Kind.VIEW: declarations.view,
    Kind.ACTOR: declarations.actor,
    Kind.BINDING: declarations.binding,
    Kind.COMPONENT: declarations.component,
    Kind.TOPOLOGY: declarations.workload,
}
_DOMAIN_MEMBERS = (Kind.TYPE, Kind.ENTITY, Kind.COMMAND, Kind.EVENT, Kind.ERROR, Kind.VIEW, Kind.ACTOR)


def digest(model: Declarations) -> str:
    return hashlib.sha256(exact_json.encode(document(model))).hexdigest()


def document(model: Declarations) -> Document:
    """Declarations come already encoded, since they would take far more memory as objects."""
    domains = {name: declarations.domain(model, declared) for name, declared in model.domains.items()}
    for domain in domains.values():
        domain.update({FAMILIES[kind]: [] for kind in _DOMAIN_MEMBERS})
    for kind in _DOMAIN_MEMBERS:
        family = FAMILIES[kind]
        for member in model.family(kind).values():
            if member.domain is not None:
                domains[member.domain][family].append(member.name)
    families: Document = {"domains": domains} | {
        FAMILIES[kind]: _encoded_family(model, kind) for kind in _WRITERS if kind is not Kind.DOMAIN
    }
    in_order = sorted(model.conversions.values(), key=declarations.conversion_order)
    families["conversions"] = [families["conversions"][each.name] for each in in_order]
    return header(model) | families


def _encoded_family(model: Declarations, kind: Kind) -> dict[str, Raw]:
    write, family = _WRITERS[kind], model.family(kind).items()
    if model.memo is None:
        return {name: Raw(_encoded(model, write, each)) for name, each in family}
    run = Sharing(model, model.memo).run
    return {name: Raw(run((write, name), each, _encoded, write, each)) for name, each in family}


def _encoded(model: Declarations, write: _Writer, declared: object) -> bytes:
    return exact_json.encode(write(model, declared))


def header(model: Declarations) -> Document:
    return {"system": model.system, "version": model.version, "naming": {}} | where_used(
        summary=model.summary,
        format=f"ess/{model.format}" if model.format != 1 else None,
        preconditions=[declarations.precondition(each) for each in model.preconditions],
        carried=carried(model.carried),
    )


def declaration(model: Declarations, ref: Ref) -> Document:
    """One declaration by itself. A domain comes without the lists of its declarations."""
    return _WRITERS[ref.kind](model, model.family(ref.kind)[ref.name])
