"""Fields, variants, and the values that are written for them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

from ess.compiler import syntax
from ess.compiler.diagnostics import Code, Gravity, Nearest, Unreadable, listed
from ess.compiler.lowering.index import Index
from ess.compiler.names import FIELD, naming
from ess.compiler.nodes import Node, Step, as_data, describe, scalar
from ess.compiler.places import Place
from ess.compiler.type_expressions import parse_type
from ess.model.data import Literal, Unmodelled, Value
from ess.model.members import Ranking
from ess.model.scopes import fields_scope, is_required, unwrap
from ess.model.system import Model
from ess.model.types import (
    NUMBERS,
    UNNAMED,
    Enumeration,
    Field,
    ListOf,
    MapOf,
    Naming,
    OptionalOf,
    Primitive,
    Struct,
    TaggedUnion,
    TypeRef,
    Variant,
)
from ess.semantics.values import is_primitive, misfit

_DIRECTIONS = {"asc": False, "ascending": False, "desc": True, "descending": True}
_SECONDS = re.compile(r"PT(?=.)(?:(\d{1,9})H)?(?:(\d{1,9})M)?(?:(\d{1,9})S)?", re.ASCII)
_DISTINCT_SPELLINGS = 32
_PLAIN_KEYS = frozenset({"name", "type"})


def fields(index: Index, written: Sequence[syntax.Field], at: Place, key: str) -> tuple[Field, ...]:
    if not written:
        return ()
    if len(written) > 1 and len({each.name for each in written}) < len(written):
        written = list(at.distinct(((each.name, each) for each in written), "field", key))
    found = tuple([field(index, each, at, key, each.name) for each in written])
    for each in found:
        if each.naming.wire is not None:
            check_wire_names(found, at.below(key), Gravity.MISTAKE)
            break
    return found


def check_wire_names(named: Iterable[Field | Variant], at: Place, gravity: Gravity) -> None:
    spellings: dict[str, str] = {}
    for each in named:
        wire = each.name if each.naming.wire is None else each.naming.wire
        if (first := spellings.setdefault(wire, each.name)) != each.name:
            message = f"`{first}` and `{each.name}` are both spelt `{wire}` on the wire"
            at.report(gravity, Code.CONFLICTING_DECLARATION, message, each.name)


def field(index: Index, written: syntax.Field, at: Place, *steps: Step) -> Field:
    plain = vars(written).keys() == _PLAIN_KEYS and _plain_field(written.name, written.type)
    if plain:
        type_ref = index.type(written.type, at, *steps, "type")
        return plain if type_ref is plain.type else Field(plain.name, type_ref)
    if "." in written.name:
        hint = "a dot separates the steps of a path; to send one, give the field a `wire` name"
        at.error(Code.INVALID_NAME, f"`{written.name}` is not a valid field name", *steps, hint=hint)
    else:
        FIELD.check(written.name, at, *steps)
    at.check_format(written, *steps)
    type_ref = index.type(written.type, at, *steps, "type")
    if written.presence is not None and not isinstance(type_ref, OptionalOf | Unmodelled):
        at.mistake(Code.TYPE_MISMATCH, "`presence` is only for an `Optional` field", *steps, "presence")
    named = naming(written, written.name)
    if written.naming is not None:
        named = _nested_naming(written, named, at.below(*steps))
    return Field(written.name, type_ref, named, written.presence)


@lru_cache(maxsize=16384)
def _plain_field(name: str, type_text: str) -> Field | None:
    """Most fields have only a sound name and a type, and come again and again. Such a one is made once."""
    try:
        return Field(name, parse_type(type_text)) if FIELD.pattern.fullmatch(name) else None
    except Unreadable:
        return None


def _nested_naming(written: syntax.Field, flat: Naming, at: Place) -> Naming:
    if flat is UNNAMED:
        return naming(written.naming, written.name)
    message = f"`{written.name}` has `wire`, `display`, `summary` or `code` both beside and under `naming`"
    at.set_aside(Code.CONFLICTING_DECLARATION, message, "naming")
    return flat


def variants(written: Iterable[syntax.Variant], what: str, at: Place, *steps: Step) -> list[Variant]:
    distinct = at.distinct(((each.name, each) for each in written), what, *steps)
    found = [Variant(each.name, naming(each, each.name)) for each in distinct]
    is_refused = at.log.format >= _DISTINCT_SPELLINGS
    check_wire_names(found, at.below(*steps), Gravity.MISTAKE if is_refused else Gravity.BREACH)
    return found


def literal(model: Model, type_ref: TypeRef, node: Node, at: Place) -> Literal:
    """Raises `Unreadable` for a value of another shape."""
    value = typed_value(model, type_ref, node)
    if problem := misfit(model, type_ref, value):
        at.mistake(Code.TYPE_MISMATCH, f"this is no valid `{type_ref}`: {problem}")
    return Literal(value)


def typed_value(model: Model, type_ref: TypeRef, node: Node) -> Value:
    """Raises `Unreadable` for a value of another shape. The rules of its type are not checked."""
    shape, optional, _ = unwrap(model, type_ref)
    if isinstance(shape, Unmodelled) or shape is Primitive.JSON or (node is None and optional):
        return as_data(node)
    match shape, node:
        case Primitive(), str():
            # YAML's own quotes do not make a number text: JSON, and many editors, add them to everything.
            value = scalar(str(node)) if shape in NUMBERS or shape is Primitive.BOOLEAN else str(node)
            if is_primitive(shape, value):
                return value
        case Enumeration(), str():
            if node in shape.names:
                return str(node)
            hint = Nearest(node, shape.names, f"the variants are {listed(shape.names)}")
            raise Unreadable(Code.TYPE_MISMATCH, f"`{node}` is not a variant of `{type_ref}`", hint)
        case ListOf(), list():
            return [typed_value(model, shape.of, item) for item in node]
        case MapOf(), dict():
            return {key: typed_value(model, shape.of, item) for key, item in node.items()}
        case Struct(), dict() if node.keys() <= (members := fields_scope(shape.fields)).keys():
            return {name: typed_value(model, member, node.get(name)) for name, member in members.items()}
        case TaggedUnion(), dict() if (name := str(node.get(shape.tag))) in shape.variants:
            content = shape.variants[name]
            held = (
                {}
                if content is None
                else {shape.content_key: typed_value(model, content, node.get(shape.content_key))}
            )
            if node.keys() <= {shape.tag, *held}:
                return {shape.tag: name, **held}
    advice = "for the present time, write `{generated: true}`" if node == "now" else None
    raise Unreadable(
        Code.TYPE_MISMATCH, f"expected a value of `{type_ref}`, and found {describe(node)}", advice
    )


def literals(
    model: Model, written: Mapping[str, Node], targets: Iterable[Field], owner: str, at: Place
) -> dict[str, Literal]:
    """A value for each required one of `targets`, and for any other."""
    types, found = fields_scope(targets), {}
    for name, node in written.items():
        try:
            if name not in types:
                raise Unreadable(
                    Code.UNKNOWN_FIELD, f"`{owner}` has no `{name}` to fill", Nearest(name, types)
                )
            found[name] = literal(model, types[name], node, at.below(name))
        except Unreadable as problem:
            at.give_up(problem, name)
    missing = [name for name, each in types.items() if name not in written and is_required(model, each)]
    if missing and written.keys() <= types.keys():
        at.mistake(Code.UNMAPPED_FIELD, f"`{missing[0]}` of `{owner}` has no value")
    return found


def seconds(text: str, at: Place, *steps: Step) -> int | None:
    parts = _SECONDS.fullmatch(text)
    found = parts and sum(
        int(part or 0) * size for part, size in zip(parts.groups(), (3600, 60, 1), strict=True)
    )
    if not found:
        at.set_aside(
            Code.INVALID_VALUE, f"expected a length of time such as `PT30S`, and found `{text}`", *steps
        )
    return found or None


def rankings(written: Sequence[Node], sortable: Iterable[Field], at: Place) -> tuple[Ranking, ...]:
    """`at` holds the `order_by`."""
    found, names = [], fields_scope(sortable)
    for number, node in enumerate(written):
        name, *direction = node.split() or [""] if isinstance(node, str) else [""]
        descending = _DIRECTIONS.get(" ".join(direction).lower() or "asc")
        if not name or descending is None:
            message = f"expected a field, then perhaps `asc` or `desc`, and found {describe(node)}"
            at.mistake(Code.INVALID_VALUE, message, "order_by", number)
        elif name not in names:
            hint = Nearest(name, names, f"there are {listed(names)}")
            at.mistake(
                Code.UNKNOWN_FIELD, f"there is no field `{name}` to order by", "order_by", number, hint=hint
            )
        else:
            found.append(Ranking(name, descending))
    if len(found) < len(written):
        at.carry("order_by")
        return ()
    return tuple(found)
