"""A value written in the specification, read as the type that it meets."""

from __future__ import annotations

from ess.compiler.diagnostics import Code, Nearest, Unreadable, listed
from ess.compiler.nodes import Node, as_data, describe, scalar
from ess.compiler.places import Place
from ess.model.data import Literal, Unmodelled, Value
from ess.model.scopes import fields_scope, unwrap
from ess.model.system import Model
from ess.model.types import NUMBERS, Enumeration, ListOf, MapOf, Primitive, Struct, TaggedUnion, TypeRef
from ess.model.values import is_primitive, misfit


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
