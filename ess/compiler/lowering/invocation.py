"""What the outcomes of one command can read."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

from ess.compiler import syntax
from ess.compiler.diagnostics import Code, Unreadable
from ess.compiler.lowering.index import Index
from ess.compiler.words import PATH, follow
from ess.model.commands import Command, Origin, Read
from ess.model.data import Unmodelled, leaves
from ess.model.members import Entity
from ess.model.scopes import Scope, caller_attributes, fields_scope, input_scope
from ess.model.system import Model
from ess.model.types import OptionalOf, Struct, TypeRef


def type_at(model: Model, root: str, held: TypeRef | Struct, path: tuple[str, ...]) -> TypeRef:
    """`Optional` if anything on the way may be absent. Raises `Unreadable`."""
    found = follow(model, {root: held}, (root, *path))
    assert not isinstance(found.type, Struct)
    is_hidden_optional = (
        found.optional and len(path) > 1 and not isinstance(found.type, OptionalOf | Unmodelled)
    )
    return OptionalOf(found.type) if is_hidden_optional else found.type


class Invocation:
    """`command` has no outcomes yet. `entities` are those that its outcomes have an effect on."""

    def __init__(self, index: Index, command: Command, written: syntax.Command) -> None:
        self.index, self.command, self.written = index, command, written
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
        return Read(origin, segments), type_at(
            self.index.model, origin, self._root(origin, subject), segments
        )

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
        return read, self.index.identified_by(written, held, self._related_by(read))

    def _related_by(self, read: Read) -> Iterator[str]:
        sets = [entry for outcome in self.written.outcomes for entry in (outcome.sets or {}).items()]
        names = {read.path[-1], *(name for name, source in sets if source == str(read))}
        own = {entity.name for entity in self.entities}
        for entity in self.index.model.entities.values():
            for relation in entity.relations:
                carrier, other = (entity.name, relation.target)[:: -1 if relation.kind == "owns" else 1]
                if relation.via in names and (carrier in own or not own):
                    yield other
