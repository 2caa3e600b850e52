"""Fields, variants, and the values that are written for them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from ess.compiler import syntax
from ess.compiler.diagnostics import Code, Nearest, Unreadable, listed
from ess.compiler.lowering.index import Index
from ess.compiler.names import FIELD, naming
from ess.compiler.nodes import Node, Step, Steps, as_data, describe, scalar
from ess.compiler.places import Place
from ess.model.data import Literal, Unmodelled, Value
from ess.model.scopes import fields_scope, unwrap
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
from ess.model.values import is_primitive, misfit

_PLAIN_KEYS = frozenset({"name", "type"})


def fields(index: Index, written: Sequence[syntax.Field], at: Place, key: str) -> tuple[Field, ...]:
    if not written:
        return ()
    if len(written) > 1 and len({each.name for each in written}) < len(written):
        written = list(at.distinct(((each.name, each) for each in written), "field", key))
    return tuple([field(index, each, at, key, each.name) for each in written])


def field(index: Index, written: syntax.Field, at: Place, *steps: Step) -> Field:
    """Most fields have only a name and a type, and come again and again. Such a one is read once."""
    plain = (written.name, written.type) if vars(written).keys() == _PLAIN_KEYS else None
    if plain in index.plain_fields:
        return index.plain_fields[plain]
    findings = len(at.log.findings)
    found = _read(index, written, at, steps)
    if plain and len(at.log.findings) == findings and not isinstance(found.type, Unmodelled):
        index.plain_fields[plain] = found
    return found


def _read(index: Index, written: syntax.Field, at: Place, steps: Steps) -> Field:
    if "." in written.name:
        hint = "a dot separates the steps of a path; to send one, give the field a `wire` name"
        at.error(Code.INVALID_NAME, f"`{written.name}` is not a valid field name", *steps, hint=hint)
    else:
        FIELD.check(written.name, at, *steps)
    type_ref = index.type(written.type, at, *steps, "type")
    if written.presence is not None and not isinstance(type_ref, OptionalOf | Unmodelled):
        at.doubt(Code.TYPE_MISMATCH, "`presence` is only for an `Optional` field", *steps, "presence")
    named = naming(written, written.name)
    if written.naming is not None:
        named = _nested_naming(written, named, at.below(*steps))
    return Field(written.name, type_ref, named, written.presence)


def _nested_naming(written: syntax.Field, flat: Naming, at: Place) -> Naming:
    if flat is UNNAMED:
        return naming(written.naming, written.name)
    message = f"`{written.name}` has `wire`, `display`, `summary` or `code` both beside and under `naming`"
    at.set_aside(Code.CONFLICTING_DECLARATION, message, "naming")
    return flat


def variants(written: Iterable[syntax.Variant], what: str, at: Place, *steps: Step) -> list[Variant]:
    distinct = at.distinct(((each.name, each) for each in written), what, *steps)
    found = [Variant(each.name, naming(each, each.name)) for each in distinct]
    spellings: dict[str, str] = {}
    for variant in found:
        wire = variant.name if variant.naming.wire is None else variant.naming.wire
        if (first := spellings.setdefault(wire, variant.name)) != variant.name:
            message = f"`{first}` and `{variant.name}` are both spelt `{wire}` on the wire"
            at.doubt(Code.CONFLICTING_DECLARATION, message, *steps, variant.name)
    return found


def literal(model: Model, type_ref: TypeRef, node: Node, at: Place) -> Literal:
    """Raises `Unreadable` for a value of another shape."""
    value = _value(model, type_ref, node)
    if problem := misfit(model, type_ref, value):
        at.warn(Code.TYPE_MISMATCH, f"this is no valid `{type_ref}`: {problem}")
    return Literal(value)


def _value(model: Model, type_ref: TypeRef, node: Node) -> Value:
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
            return [_value(model, shape.of, item) for item in node]
        case MapOf(), dict():
            return {key: _value(model, shape.of, item) for key, item in node.items()}
        case Struct(), dict() if node.keys() <= (members := fields_scope(shape.fields)).keys():
            return {name: _value(model, member, node.get(name)) for name, member in members.items()}
        case TaggedUnion(), dict() if (name := str(node.get(shape.tag))) in shape.variants:
            content = shape.variants[name]
            held = (
                {}
                if content is None
                else {shape.content_key: _value(model, content, node.get(shape.content_key))}
            )
            if node.keys() <= {shape.tag, *held}:
                return {shape.tag: name, **held}
    raise Unreadable(Code.TYPE_MISMATCH, f"expected a value of `{type_ref}`, and found {describe(node)}")
