"""Where the values of `sets` and `payload` come from."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from ess.compiler.diagnostics import Code, Nearest, Unreadable
from ess.compiler.lowering.invocation import Invocation
from ess.compiler.lowering.literals import literal
from ess.compiler.nodes import Node, describe, scalar
from ess.compiler.places import Place
from ess.compiler.words import PATH
from ess.errors import nearest
from ess.model.commands import Increment, Members, Origin, Read, RelatedField, Source, Unwritten
from ess.model.data import Unmodelled
from ess.model.members import Entity
from ess.model.scopes import fields_scope, unwrap
from ess.model.system import Model
from ess.model.types import Field, OptionalOf, Primitive, Struct, TypeRef, fills

_KEYWORDS = frozenset({"response", "generated", "cleared", "subject", "increment", "input", "else"})
_CARRIED_FORMS = frozenset({"count", "changed", "expr", "payload", "append"})


def assignable(model: Model, source: TypeRef, target: TypeRef) -> bool:
    if fills(source, target) or isinstance(source, Unmodelled) or isinstance(target, Unmodelled):
        return True
    inner = target.of if isinstance(target, OptionalOf) else target
    return any(f"{source} -> {each}" in model.conversions for each in (target, inner))


def mismatch(what: str, source: TypeRef, target: TypeRef) -> Unreadable:
    hint = f"declare a conversion from `{source}` to `{target}`, if that is meant"
    return Unreadable(Code.TYPE_MISMATCH, f"{what} is `{source}`, which cannot fill `{target}`", hint)


def check_is_no_path(text: str, root: str, fields: Iterable[str]) -> None:
    """Refuse a literal that was surely meant to read a field."""
    head, dot, rest = text.partition(".")
    if dot and PATH.fullmatch(text) and (rest in fields or nearest(head, [root])):
        hint = f"write `{root}.{rest}`"
        raise Unreadable(Code.MISSPELLED_REFERENCE, f"`{text}` looks like a path, and reads nothing", hint)


class Sources:
    """Reads the sources of one outcome. `subject` is the stored row that they may read."""

    def __init__(self, call: Invocation, subject: Entity | None) -> None:
        self.call, self.model, self.subject = call, call.index.model, subject

    def assignments(
        self, written: Mapping[str, Node], targets: Iterable[Field], owner: str, at: Place
    ) -> dict[str, Source]:
        types = fields_scope(targets)
        found: dict[str, Source] = {}
        for name, node in written.items():
            if name not in types:
                at.set_aside(
                    Code.UNKNOWN_FIELD, f"`{owner}` has no field `{name}`", name, hint=Nearest(name, types)
                )
                continue
            try:
                found[name] = self._source(node, types[name], at.below(name))
            except Unreadable as problem:
                found[name] = at.give_up(problem, name)
        return found

    def _source(self, node: Node, target: TypeRef, at: Place) -> Source:
        if isinstance(node, str):
            return self._text(node, target, at)
        if isinstance(node, list):
            raise Unreadable
        if not node:
            if node is not None and isinstance(unwrap(self.model, target).shape, Struct):
                return self._members(node, target, at)
            raise Unreadable(Code.INVALID_VALUE, f"expected a value, and found {describe(node)}")
        shape = unwrap(self.model, target).shape
        members = fields_scope(shape.fields) if isinstance(shape, Struct) else {}
        if node.keys() <= _KEYWORDS and not (node.keys() == members.keys() and _all_paths(node)):
            return self._keyword(node, target, at)
        match node:
            case {"caller": str(name), **rest} if not rest and not name.startswith("input."):
                return self._read(Origin.CALLER, name, target)
            case {"related": {"via": str(via), "field": str(name), **inner}, **rest} if (
                not rest and not inner
            ):
                return self._related(via, str(name), target)
        if not node.keys() <= members.keys() and (
            node.keys() & _CARRIED_FORMS or isinstance(shape, Unmodelled)
        ):
            raise Unreadable
        return self._members(node, target, at)

    def _text(self, text: str, target: TypeRef, at: Place) -> Source:
        root, dot, path = text.partition(".")
        if root == "input" and dot:
            return self._read(Origin.INPUT, path, target)
        if root == "subject" and PATH.fullmatch(path):
            raise Unreadable(
                Code.MISSPELLED_REFERENCE, f"`{text}` reads nothing", f"write `{{subject: {path}}}`"
            )
        if root != "response":
            check_is_no_path(text, "input", [path] if root == "event" else self.call.inputs)
        return literal(self.model, target, text, at)

    def _keyword(self, node: dict[str, Node], target: TypeRef, at: Place) -> Source:
        match node:
            case {"input": str(path), "else": fallback, **rest} if not rest:
                read, found = self.call.read(Origin.INPUT, path.removeprefix("input."), self.subject)
                self._check(read, _present(found), target)
                return Read(read.origin, read.path, self._source(fallback, target, at.below("else")))
            case {**entries} if len(entries) == 1:
                ((key, value),) = entries.items()
                if key in ("input", "subject", "response") and isinstance(value, str):
                    return self._read(Origin(key), value, target)
                if key == "increment" and isinstance(value, str):
                    return self._increment(value, target, at)
                if key in ("generated", "cleared") and isinstance(value, str) and scalar(value) is True:
                    if (
                        key == "cleared"
                        and not unwrap(self.model, target).optional
                        and not isinstance(target, Unmodelled)
                    ):
                        raise Unreadable(
                            Code.TYPE_MISMATCH, f"only an `Optional` can be cleared, and this is `{target}`"
                        )
                    return Unwritten(key)
        raise Unreadable(Code.INVALID_VALUE, "this is none of the forms that a value can take")

    def _read(self, origin: Origin, path: str, target: TypeRef) -> Read:
        read, found = self.call.read(origin, path, self.subject)
        if not fills(found, target):
            is_guarded = origin is Origin.INPUT and self.call.tests_presence_of(read.path)
            self._check(read, _present(found) if is_guarded else found, target)
        return read

    def _check(self, read: object, source: TypeRef, target: TypeRef) -> None:
        if not assignable(self.model, source, target):
            raise mismatch(f"`{read}`", source, target)

    def _increment(self, amount: str, target: TypeRef, at: Place) -> Increment:
        shape, optional, _ = unwrap(self.model, target)
        if self.subject is None or optional or shape not in (Primitive.INTEGER, Primitive.DECIMAL):
            message = "`increment` needs a required `Integer` or `Decimal` of a row that exists"
            raise Unreadable(Code.TYPE_MISMATCH, message)
        assert isinstance(shape, Primitive)
        return Increment(literal(self.model, shape, amount, at))

    def _related(self, via: str, name: str, target: TypeRef) -> RelatedField:
        read, entity = self.call.via(via, self.subject)
        stored = fields_scope(entity.readable)
        if name not in stored:
            raise Unreadable(
                Code.UNKNOWN_FIELD, f"`{entity.name}` has no field `{name}`", Nearest(name, stored)
            )
        self._check(name, stored[name], target)
        return RelatedField(read, entity.name, name)

    def _members(self, node: dict[str, Node], target: TypeRef, at: Place) -> Members:
        shape = unwrap(self.model, target).shape
        if not isinstance(shape, Struct):
            key = next(iter(node))
            hint = Nearest(key, [*_KEYWORDS, "caller", "related"])
            raise Unreadable(
                Code.TYPE_MISMATCH, f"`{key}` is no form of value, and `{target}` is no struct", hint
            )
        found = self.assignments(node, shape.fields, str(target), at)
        if len(found) == len(node) and (
            missing := [each.name for each in shape.fields if each.name not in found]
        ):
            raise Unreadable(Code.UNMAPPED_FIELD, f"the member `{missing[0]}` of `{target}` has no source")
        if len(found) < len(node):
            raise Unreadable
        return Members(found)


def _present(type_ref: TypeRef) -> TypeRef:
    return type_ref.of if isinstance(type_ref, OptionalOf) else type_ref


def _all_paths(node: dict[str, Node]) -> bool:
    """A struct may have a member called `subject` or `input`."""
    return all(isinstance(value, str) and value.startswith("input.") for value in node.values())
