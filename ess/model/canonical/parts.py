"""The pieces that many declarations are made of."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import Any, TypeAlias, assert_never

from ess import exact_json
from ess.model.commands import (
    Append,
    FirstMissing,
    Increment,
    Members,
    Origin,
    QueriedField,
    Read,
    RelatedField,
    Source,
    Unwritten,
)
from ess.model.data import Carried, Literal, Unmodelled, Value, fingerprint, is_number
from ess.model.declarations import Declarations
from ess.model.predicates import (
    TEXT_OPS,
    AllOf,
    AnyOf,
    Calculation,
    Compare,
    CompareCalculated,
    Constant,
    Defined,
    Distinct,
    Invariant,
    Not,
    Offset,
    OneOf,
    Operand,
    Predicate,
    Quantified,
    SomeRow,
    Term,
    Truthy,
    Window,
)
from ess.model.refs import local_name
from ess.model.spelling import spell, spell_number, window_keys
from ess.model.types import (
    UNNAMED,
    Field,
    ListOf,
    MapOf,
    Named,
    Naming,
    OptionalOf,
    Primitive,
    TypeRef,
    fills,
)

Document: TypeAlias = dict[str, Any]


def where_used(**entries: Any) -> Document:
    """The entries that say something. Empty text and zero do."""
    return {key: value for key, value in entries.items() if value or type(value) in (str, int)}


def data(value: Value) -> Value:
    """With its keys sorted and its numbers at their shortest."""
    return exact_json.parse(fingerprint(value))


def carried(entries: tuple[Carried, ...]) -> Document:
    if not entries:
        return {}
    return {entry.key: data(entry.value) for entry in sorted(entries, key=lambda entry: entry.key)}


def naming(named: Naming, name: str) -> Document:
    if named is UNNAMED:
        return {}
    written = {"wire": named.wire, "display": named.display, "summary": named.summary, "code": named.code}
    return where_used(**written | dict.fromkeys(named.spelled_out, local_name(name)))


def type_ref(written: TypeRef) -> Document:
    if isinstance(written, Named):
        return {"kind": "declared", "name": written.name}
    if isinstance(written, Primitive):
        return {"kind": "primitive", "name": written.lower()}
    if isinstance(written, OptionalOf | ListOf):
        return {"kind": "list" if isinstance(written, ListOf) else "optional", "of": type_ref(written.of)}
    if isinstance(written, MapOf):
        key = written.key.lower() if isinstance(written.key, Primitive) else type_ref(written.key)
        return {"kind": "map", "key": key, "value": type_ref(written.of)}
    return {"kind": "carried", "key": written.key}


def field(member: Field) -> Document:
    written = {
        "name": member.name,
        "type_ref": type_ref(member.type),
        "naming": {} if member.naming is UNNAMED else naming(member.naming, member.name),
    }
    if member.presence is not None:
        written["presence"] = member.presence
    if member.example is not None:
        written["example"] = data(member.example.value)
    return written


def fields(members: Iterable[Field]) -> list[Document]:
    return list(map(field, members))


def invariants(stated: Iterable[Invariant]) -> list[Value]:
    return [predicate(each.predicate) if each.text is None else each.text for each in stated]


def optional_predicate(stated: Predicate | None, key: str) -> Document:
    return {} if stated is None else {key: predicate(stated)}


def predicate(stated: Predicate) -> Value:
    match stated:
        case Compare():
            return _comparison(stated)
        case Constant(holds):
            return holds
        case Truthy() | Defined():
            return spell(stated)
        case OneOf(fact, values, negated):
            return {str(fact): {"none_of" if negated else "any_of": [_listed(each.value) for each in values]}}
        case Not(part):
            return {"not": predicate(part)}
        case AllOf(parts) | AnyOf(parts):
            return {"all" if isinstance(stated, AllOf) else "any": [predicate(part) for part in parts]}
        case Quantified(every, over, binder, body):
            return {"forall" if every else "exists": {"in": str(over), "as": binder, "that": predicate(body)}}
        case CompareCalculated(left, op, right):
            return {"calculated": [term(left), op.value, term(right)]}
        case Distinct(over, binder, key):
            return {"distinct": {"in": str(over), "as": binder, "by": str(key)}}
        case Window():
            return {"window": window_keys(stated)}
        case SomeRow(entity, binder, body):
            return {"exists": {"in": {"entity": entity}, "as": binder, "that": predicate(body)}}
        case Unmodelled(key):
            return {"carried": key}
        case _:
            assert_never(stated)


def term(stated: Term) -> Document:
    if isinstance(stated, Calculation):
        return {"function": stated.function.value, "of": [term(each) for each in stated.of]}
    return {"value": data(stated.value)} if isinstance(stated, Literal) else {"fact": str(stated)}


def _comparison(stated: Compare) -> Value:
    right = stated.right
    if stated.op not in TEXT_OPS and not isinstance(right, Offset):
        if isinstance(right, Literal):
            return f"{stated.left} {stated.op} {_compared(right.value)}"
        if len(right.path) > 1:
            return f"{stated.left} {stated.op} {right}"
    return {str(stated.left): {stated.op.value: _operand(right)}}


def _operand(operand: Operand) -> Value:
    if isinstance(operand, Offset):
        return {"offset": {"fact": str(operand.fact), "add": operand.by}}
    return operand.value if isinstance(operand, Literal) else {"fact": str(operand)}


def _compared(value: Value) -> str:
    if isinstance(value, str) and value and "." not in value:
        return value
    return spell_number(value) if is_number(value) else exact_json.compact(value)


def _listed(value: Value) -> Value:
    if not is_number(value):
        return value
    text = spell_number(value)
    return Decimal(text if "." in text else f"{text}.0")


def assignments(
    model: Declarations, sources: Mapping[str, Source], targets: Iterable[Field], readable: tuple[Field, ...]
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


def _assignment(model: Declarations, stated: Source, target: Field, readable: tuple[Field, ...]) -> Document:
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
    return next((each for each in readable if is_core and each.name == stated.path[0]), None)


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
        case QueriedField(entity, where, name, order_by):
            query = {"kind": "queried", "entity": entity, "where": predicate(where), "field": name}
            return query | where_used(order_by=[str(ranking) for ranking in order_by])
        case FirstMissing(via, entity):
            return {"kind": "missing", "via": str(via), "entity": entity}
        case Append(item):
            return {"kind": "append", "item": str(item)}
        case Calculation():
            return {"kind": "expr", **term(stated)}
        case Unmodelled(key):
            return {"kind": "carried", "key": key}
        case _:
            assert_never(stated)
