"""A payload or a mapping: each filled field, with its source and the conversion that it crosses."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from ess.model.canonical.parts import Document, data, type_ref, where_used
from ess.model.commands import Increment, Members, Origin, Read, RelatedField, Source, Unwritten
from ess.model.data import Literal
from ess.model.scopes import field_named
from ess.model.system import Model
from ess.model.types import Field, fills


def assignments(
    model: Model, sources: Mapping[str, Source], targets: Iterable[Field], readable: tuple[Field, ...]
) -> list[Document]:
    """In the order of `targets`. `readable` is the command's input, or the binding's event."""
    filled = [
        _assignment(model, sources[each.name], each, readable) for each in targets if each.name in sources
    ]
    if len(filled) < len(sources):
        # A later format may fill a field that only carried data declares.
        undeclared = sorted(sources.keys() - {each["target"] for each in filled})
        filled += [{"target": name, "value": source(sources[name])} for name in undeclared]
    return filled


def _assignment(model: Model, stated: Source, target: Field, readable: tuple[Field, ...]) -> Document:
    written: Document = {"target": target.name, "target_type": type_ref(target.type)}
    if not (isinstance(stated, Read) and (copied := _copied_field(stated, readable))):
        return written | {"value": source(stated)}
    written["value"] = {
        "kind": f"{stated.origin}_field",
        "field": copied.name,
        "type_ref": type_ref(copied.type),
    }
    if not fills(copied.type, target.type) and (
        crossed := model.conversions.get(f"{copied.type} -> {target.type}")
    ):
        written["conversion"] = crossed.because
    return written


def _copied_field(stated: Read, readable: tuple[Field, ...]) -> Field | None:
    is_core = stated.origin in (Origin.INPUT, Origin.EVENT) and len(stated.path) == 1 and not stated.otherwise
    return field_named(readable, stated.path[0]) if is_core else None


def source(stated: Source) -> Document:
    match stated:
        case Literal(value):
            return {"kind": "literal", "value": data(value)}
        case Read(otherwise=otherwise):
            return {"kind": "read", "path": str(stated)} | where_used(
                otherwise=otherwise and source(otherwise)
            )
        case Unwritten():
            return {"kind": stated.value}
        case Increment(by):
            return {"kind": "increment", "by": data(by.value)}
        case Members(sources):
            return {"kind": "members", "members": {name: source(sources[name]) for name in sorted(sources)}}
        case RelatedField(via, entity, name):
            return {"kind": "related", "via": str(via), "entity": entity, "field": name}
    return {"kind": "carried", "key": getattr(stated, "key", None)}
