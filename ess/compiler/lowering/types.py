"""Named types."""

from __future__ import annotations

import heapq
from collections import defaultdict

from attrs import evolve

from ess.compiler import limits, syntax
from ess.compiler.diagnostics import Code, listed
from ess.compiler.lowering.fields import fields, literals, variants
from ess.compiler.lowering.index import Entry, Index
from ess.compiler.names import naming
from ess.compiler.nodes import describe, name_of
from ess.compiler.places import Place
from ess.compiler.structuring import structure
from ess.model.data import Unmodelled, leaves
from ess.model.refs import Kind
from ess.model.scopes import is_required, type_scope, unwrap
from ess.model.types import (
    ClockReading,
    Enumeration,
    Named,
    Newtype,
    Primitive,
    Struct,
    TaggedUnion,
    TypeBody,
    TypeDeclaration,
    TypeRef,
    Variant,
    parts_of,
)

_KEYS = {
    "newtype": ("of", "alphabet", "prefix", "invariants", "reading"),
    "struct": ("fields", "invariants", "undeclared_fields", "shorthand"),
    "enum": ("variants", "attributes", "ordered"),
    "union": ("tag", "variants"),
}
_INERT_KEYS = ("reading", "shorthand", "ordered", "attributes")
_ATTRIBUTE_TYPES = (Primitive.BOOLEAN, Primitive.INTEGER, Primitive.DECIMAL, Primitive.STRING)
_NEEDED = {"newtype": ("of",), "struct": ("fields",), "enum": ("variants",), "union": ("tag", "variants")}
_BODY_KEYS = tuple(dict.fromkeys(key for keys in _KEYS.values() for key in keys))


def add_shapes(index: Index) -> None:
    """Without their invariants, which can be read only when every type is known."""
    index.add_each(Kind.TYPE, _shape)


def _shape(index: Index, entry: Entry) -> TypeDeclaration:
    written, at, domain = entry
    body = _body(index, written, at)
    if body is None:
        body = at.carry("kind")
        for key in _BODY_KEYS:
            if key in written.node:
                at.carry(key)
    named = naming(written.naming, written.name)
    return TypeDeclaration(written.name, body, domain or None, named, at.all_carried())


def add_rules(index: Index) -> None:
    """What reads other types: the attributes of variants, and then the invariants, which may test those."""
    entries = index.entries[Kind.TYPE].values()
    for entry in entries:
        written = entry.written
        if not written.node.keys().isdisjoint(_INERT_KEYS) or _has_attributes(index, written):
            index.add(Kind.TYPE, index.lowered(_with_inert_keys, entry))
    for entry in entries:
        written = entry.written
        _check_rules(index, index.model.types[written.name].body, entry.at)
        if written.invariants:
            index.add(Kind.TYPE, index.lowered(_with_invariants, entry))


def _has_attributes(index: Index, written: syntax.Type) -> bool:
    body = index.model.types[written.name].body
    return isinstance(body, Enumeration) and bool(body.attributes or "attributes" in leaves(written.variants))


def _with_inert_keys(index: Index, entry: Entry) -> TypeDeclaration:
    written, at, _ = entry
    declared = index.model.types[written.name]
    body, ways = declared.body, [(key,) for key in _INERT_KEYS if key in written.node]
    if isinstance(body, Enumeration) and _has_attributes(index, written):
        body = _with_attributes(index, body, written, at)
    names = body.names if isinstance(body, Enumeration) else []
    inert = at.as_written(*ways, *(("variants", each, "attributes") for each in names))
    return evolve(declared, body=body, carried=at.all_carried(), inert_keys=inert)


def _check_rules(index: Index, body: TypeBody, at: Place) -> None:
    if isinstance(body, Newtype) and (body.alphabet is not None or body.prefix is not None):
        _check_text_rules(index, body, at)
    if isinstance(body, Struct) and body.shorthand is not None:
        _check_shorthand(index, body, at)


def _with_invariants(index: Index, entry: Entry) -> TypeDeclaration:
    written, at, _ = entry
    declared = index.model.types[written.name]
    body = declared.body
    if not isinstance(body, Newtype | Struct):
        return declared
    body = evolve(body, invariants=index.invariants(written.invariants, type_scope(body), at))
    return evolve(declared, body=body, carried=at.all_carried())


def _with_attributes(index: Index, body: Enumeration, written: syntax.Type, at: Place) -> Enumeration:
    for each in body.attributes:
        shape = unwrap(index.model, each.type).shape
        if shape not in _ATTRIBUTE_TYPES and not isinstance(shape, Enumeration | Unmodelled):
            message = f"an attribute is an enum, or {listed(_ATTRIBUTE_TYPES, 'or')}"
            at.mistake(Code.TYPE_MISMATCH, message, "attributes", each.name, "type")
    stated = {name_of(each): each.get("attributes") for each in written.variants if isinstance(each, dict)}

    def filled(variant: Variant) -> Variant:
        values, here = stated.get(variant.name), at.below("variants", variant.name, "attributes")
        found = literals(
            index.model, values if isinstance(values, dict) else {}, body.attributes, variant.name, here
        )
        return evolve(
            variant,
            attributes=tuple((name, found[name]) for name in sorted(found) if found[name].value is not None),
        )

    return evolve(body, variants=tuple(map(filled, body.variants)))


def _check_shorthand(index: Index, body: Struct, at: Place) -> None:
    required = {
        each.name: unwrap(index.model, each.type).shape
        for each in body.fields
        if is_required(index.model, each.type)
    }
    if list(required) != [body.shorthand] or not isinstance(
        required[body.shorthand or ""], Primitive | Enumeration
    ):
        message = "`shorthand` names the only required field, which is a scalar"
        at.mistake(Code.CONFLICTING_DECLARATION, message, "shorthand")


def _body(index: Index, written: syntax.Type, at: Place) -> TypeBody | None:
    if written.kind is None:
        return None
    missing = [key for key in _NEEDED[written.kind] if getattr(written, key) is None]
    if missing:
        if not at.holds(*missing):
            at.mistake(Code.MISSING_KEY, f"the {written.kind} `{written.name}` has no `{missing[0]}`")
        return None
    for key in _BODY_KEYS:
        if key not in _KEYS[written.kind] and getattr(written, key) not in (None, ()):
            at.set_aside(Code.UNKNOWN_KEY, f"`{key}` means nothing on `kind: {written.kind}`", key)
    if written.kind == "newtype":
        return Newtype(
            index.type(written.of, at, "of"), (), written.alphabet, written.prefix, _reading(written.reading)
        )
    if written.kind == "struct":
        if not written.fields and at.log.format == 1 and not at.holds("fields"):
            at.breach(Code.EMPTY_DECLARATION, f"the struct `{written.name}` has no fields", "fields")
        held = fields(index, written.fields or (), at, "fields")
        return Struct(held, open=written.undeclared_fields == "ignored", shorthand=written.shorthand)
    if not written.variants:
        at.mistake(Code.EMPTY_DECLARATION, f"the {written.kind} `{written.name}` has no variants", "variants")
        return None
    return _enumeration(index, written, at) if written.kind == "enum" else _union(index, written, at)


def _reading(written: syntax.ClockReading | None) -> ClockReading | None:
    if written is None:
        return None
    return ClockReading(written.encoding, tuple((each.role, each.offset) for each in written.origins))


def _enumeration(index: Index, written: syntax.Type, at: Place) -> Enumeration | None:
    stated, oddities = structure(written.variants, tuple[syntax.Variant, ...], mend=not at.log.lenient)
    at.below("variants").absorb(oddities)
    if not stated:
        return None
    if any(isinstance(each, dict) for each in written.variants):
        at.needs(5, "a variant with keys of its own", "variants")
    attributes = fields(index, written.attributes, at, "attributes")
    return Enumeration(tuple(variants(stated, "variant", at, "variants")), attributes, bool(written.ordered))


def _union(index: Index, written: syntax.Type, at: Place) -> TaggedUnion | None:
    if not isinstance(written.variants, dict):
        message = f"expected a mapping of names to types, and found {describe(written.variants)}"
        at.mistake(Code.INVALID_VALUE, message, "variants")
        return None
    contents: dict[str, TypeRef | None] = {}
    for name, content in sorted(written.variants.items()):
        if isinstance(content, dict | list):
            message = f"expected a type, and found {describe(content)}"
            contents[name] = at.set_aside(Code.INVALID_TYPE, message, "variants", name)
        else:
            contents[name] = None if content is None else index.type(str(content), at, "variants", name)
        if content is None:
            at.needs(22, "a variant without a type", "variants", name)
    return TaggedUnion(written.tag or "", contents)


def _check_text_rules(index: Index, body: Newtype, at: Place) -> None:
    shape, _, inner = unwrap(index.model, body.of)
    key = "alphabet" if body.prefix is None else "prefix"
    if shape is not Primitive.STRING and not isinstance(shape, Unmodelled):
        at.mistake(Code.TYPE_MISMATCH, f"`{key}` is only for a newtype over `String`", key)
        return
    prefix = body.prefix or ""
    alphabets = [each.alphabet for each in (body, *inner) if each.alphabet is not None]
    if any(set(prefix) - set(alphabet) for alphabet in alphabets):
        at.mistake(
            Code.CONFLICTING_DECLARATION, f"the prefix `{prefix}` has a character outside the alphabet", key
        )
    elif prefix and not all(prefix.startswith(each.prefix or "") for each in inner):
        at.mistake(
            Code.CONFLICTING_DECLARATION,
            f"`{prefix}` does not extend the prefix of the type that it wraps",
            key,
        )


def check_inhabited(index: Index) -> None:
    """Every type has some value, and the smallest is of a size that can be written down."""
    needs = {name: _needs(declared.body) for name, declared in index.model.types.items()}
    sizes = _smallest(index, needs)
    entries = index.entries[Kind.TYPE]
    if too_large := next((name for name, size in sizes.items() if size > limits.VALUE_PARTS), None):
        message = f"the smallest `{too_large}` has more than the limit of {limits.VALUE_PARTS:,} parts"
        entries[too_large].at.error(Code.LIMIT_EXCEEDED, message)
    explained: set[str] = set()
    for name in needs:
        # Only the type that closes a loop is at fault, and not those that hold it.
        walked: set[str] = set()
        while name not in sizes and name not in explained and name not in walked:
            walked.add(name)
            name = next(part for part in needs[name] if part not in sizes)
        if name in walked:
            hint = "hold it in an `Optional`, a `List` or a `Map`"
            entries[name].at.error(
                Code.TYPE_WITHOUT_VALUE, f"`{name}` has no value, since it must hold itself", hint=hint
            )
        explained |= walked


def _needs(body: TypeBody) -> list[str]:
    """The types of which a value must hold one: all of them, or for a union any."""
    named = [part.name for part in parts_of(body) if isinstance(part, Named)]
    return [] if isinstance(body, TaggedUnion) and len(named) < len(body.variants) else named


def _smallest(index: Index, needs: dict[str, list[str]]) -> dict[str, int]:
    """The parts of the smallest value of each type that has one, from the smallest up."""
    users = defaultdict(list)
    for name, parts in needs.items():
        for part in parts:
            users[part].append(name)
    waiting = {name: len(parts) for name, parts in needs.items()}
    ready = [(1, name) for name, count in waiting.items() if not count]
    heapq.heapify(ready)
    sizes: dict[str, int] = {}
    while ready:
        size, name = heapq.heappop(ready)
        if name in sizes:
            continue
        sizes[name] = size
        for user in users[name]:
            waiting[user] -= 1
            if isinstance(index.model.types[user].body, TaggedUnion):
                heapq.heappush(ready, (size + 1, user))
            elif not waiting[user]:
                heapq.heappush(ready, (min(1 + sum(sizes[part] for part in needs[user]), 2**62), user))
    return sizes
