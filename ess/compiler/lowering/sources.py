"""What the outcomes of a command can read, and where the values of `sets` and `payload` come from."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property

from ess.compiler import syntax
from ess.compiler.diagnostics import Code, Nearest, Unreadable, listed
from ess.compiler.lowering.fields import literal
from ess.compiler.lowering.index import Index
from ess.compiler.nodes import Node, describe, scalar
from ess.compiler.places import Place
from ess.compiler.words import PATH, follow
from ess.errors import nearest
from ess.model.commands import Command, Increment, Members, Origin, Read, RelatedField, Source, Unwritten
from ess.model.data import Unmodelled, leaves
from ess.model.members import Entity
from ess.model.scopes import Scope, caller_attributes, fields_scope, input_scope, unwrap
from ess.model.system import Model
from ess.model.types import Field, ListOf, OptionalOf, Primitive, Struct, TypeRef, fills


class Invocation:
    """`command` has no outcomes yet. `entities` are those that its outcomes have an effect on."""

    def __init__(
        self,
        index: Index,
        command: Command,
        written: syntax.Command,
        identified: Mapping[TypeRef, list[Entity]],
    ) -> None:
        self.index, self.command, self.written, self.identified = index, command, written, identified
        self.inputs = fields_scope(command.input)
        self.subject: Entity | None = None
        """The entity whose stored row the command addresses."""
        self.entities: list[Entity] = []

    @cached_property
    def scope(self) -> Scope:
        return input_scope(self.index.model, self.command)

    def read(self, origin: Origin, path: str, subject: Entity | None) -> tuple[Read, TypeRef]:
        """Raises `Unreadable`."""
        if not PATH.fullmatch(path):
            raise Unreadable(Code.INVALID_VALUE, f"`{path}` is not a path")
        segments = tuple(str(path).split("."))
        if origin is Origin.INPUT and len(segments) == 1 and path in self.inputs:
            return Read(origin, segments), self.inputs[path]
        found = follow(self.index.model, {origin: self._root(origin, subject)}, (origin, *segments))
        assert not isinstance(found.type, Struct)
        is_hidden_optional = (
            found.optional and len(segments) > 1 and not isinstance(found.type, OptionalOf | Unmodelled)
        )
        return Read(origin, segments), OptionalOf(found.type) if is_hidden_optional else found.type

    def _root(self, origin: Origin, subject: Entity | None) -> Struct:
        if origin is Origin.SUBJECT:
            if subject is None:
                raise Unreadable(Code.MISSING_DECLARATION, "this outcome has no stored row to read")
            return Struct(subject.readable)
        if origin is Origin.CALLER:
            return Struct(caller_attributes(self.index.model, self.command.name))
        return Struct(self.command.input if origin is Origin.INPUT else self.command.response)

    def tests_presence_of(self, path: tuple[str, ...]) -> bool:
        """Whether some guard asks if the input is there, which lets an outcome use it as if it were."""
        words = [str(leaf) for outcome in self.written.outcomes for leaf in leaves(outcome.when)]
        return any(path[0] in word for word in words) and any(
            test in word for word in words for test in ("defined", "exists", "missing")
        )

    def via(self, written: str, subject: Entity | None) -> tuple[Read, Entity]:
        """An input or a stored field that holds an identity, and the entity that it identifies."""
        origin = Origin.INPUT if written.startswith("input.") else Origin.SUBJECT
        read, held = self.read(origin, written.removeprefix(f"{origin}."), subject)
        while isinstance(held, OptionalOf | ListOf):
            held = held.of
        if isinstance(held, Unmodelled):
            raise Unreadable
        found = self.identified.get(held, [])
        if len(found) > 1:
            related = set(self._related_by(read))
            found = [entity for entity in found if entity.name in related] or found
        if len(found) != 1:
            which = f"each of {listed(each.name for each in found)}" if found else "no entity"
            hint = "declare a relation that says which is meant" if found else None
            raise Unreadable(Code.TYPE_MISMATCH, f"`{written}` is `{held}`, which identifies {which}", hint)
        return read, found[0]

    def _related_by(self, read: Read) -> Iterator[str]:
        sets = [entry for outcome in self.written.outcomes for entry in (outcome.sets or {}).items()]
        names = {read.path[-1], *(name for name, source in sets if source == str(read))}
        own = {entity.name for entity in self.entities}
        for entity in self.index.model.entities.values():
            for relation in entity.relations:
                carrier, other = (entity.name, relation.target)[:: -1 if relation.kind == "owns" else 1]
                if relation.via in names and (carrier in own or not own):
                    yield other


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
