"""Where the values of `sets` and `payload` come from."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from attrs import evolve, frozen

from ess.compiler.calculations import calculate_for
from ess.compiler.diagnostics import Code, Hint, Nearest, Unreadable
from ess.compiler.lowering.fields import literal, rankings
from ess.compiler.lowering.invocation import Invocation, type_at
from ess.compiler.nodes import Node, Quoted, describe, scalar
from ess.compiler.places import Place
from ess.compiler.predicates import IN_QUERIES
from ess.compiler.words import PATH
from ess.errors import nearest
from ess.model.commands import (
    Append,
    Condition,
    FirstMissing,
    Increment,
    Members,
    Origin,
    QueriedField,
    Read,
    RelatedField,
    RowByIdentity,
    Source,
    Unwritten,
)
from ess.model.data import Unmodelled
from ess.model.members import Entity
from ess.model.refs import Kind
from ess.model.scopes import Scope, caller_attributes, fields_scope, row_scope, unwrap
from ess.model.system import Model
from ess.model.types import Field, ListOf, OptionalOf, Primitive, Struct, TypeRef, fills

_KEYWORDS = frozenset({"response", "generated", "cleared", "subject", "increment", "input", "else"})
_SINCE: Mapping[str, int] = {
    "response": 4,
    "generated": 4,
    "subject": 14,
    "increment": 14,
    "input": 14,
    "cleared": 1,
    "caller": 16,
    "related": 16,
    "count": 16,
    "changed": 25,
    "expr": 27,
    "payload": 27,
    "missing": 28,
    "append": 31,
}
_NOT_ON_MANY_ROWS: Mapping[str, str] = {
    "increment": 'write `{expr: "row.<field> + 1"}`',
    "subject": "write `{expr: subject.<field>}`",
    "caller": "write `{expr: caller.<attribute>}`",
    **dict.fromkeys(
        ("append", "related", "payload", "response"), "change such rows one by one, with a binding"
    ),
}
_INSTEAD: Mapping[str, str] = {
    "decrement": 'write `{increment: -1}`, or `{expr: "subject.<field> - input.<field>"}`',
    "remove": "a list is replaced, appended to or emptied; to remove an item, make the items an entity",
    "now": "write `{generated: true}`",
    **dict.fromkeys(("if", "when", "case"), "a value has no conditional; write an outcome for each case"),
}


def assignable(model: Model, source: TypeRef, target: TypeRef) -> bool:
    if fills(source, target) or isinstance(source, Unmodelled) or isinstance(target, Unmodelled):
        return True
    return any(f"{source} -> {each}" in model.conversions for each in (target, present(target)))


def check_fills(model: Model, what: object, source: TypeRef, target: TypeRef) -> None:
    if not assignable(model, source, target):
        hint = f"declare a conversion from `{source}` to `{target}`, if that is meant"
        if assignable(model, present(source), target):
            hint = "it may be absent; give a fallback, as in `{input: <field>, else: <literal>}`"
        raise Unreadable(Code.TYPE_MISMATCH, f"`{what}` is `{source}`, which cannot fill `{target}`", hint)


def check_is_no_path(text: str, root: str, fields: Iterable[str]) -> None:
    """Refuse a literal that was surely meant to read a field."""
    head, dot, rest = text.partition(".")
    if dot and PATH.fullmatch(text) and (rest in fields or nearest(head, [root])):
        raise _reads_nothing(text, f"write `{root}.{rest}`")


def present(type_ref: TypeRef) -> TypeRef:
    return type_ref.of if isinstance(type_ref, OptionalOf) else type_ref


def _reads_nothing(text: str, hint: str) -> Unreadable:
    return Unreadable(Code.MISSPELLED_REFERENCE, f"`{text}` looks like a path, and reads nothing", hint)


def _misplaced(message: str, hint: Hint = None) -> Unreadable:
    return Unreadable(Code.CONFLICTING_DECLARATION, message, hint)


@frozen
class Sources:
    """Reads the sources of one place in an outcome. Each attribute is something that they may read there."""

    call: Invocation
    subject: Entity | None
    is_stored: bool = True
    """Whether the place is a `sets`, and not a payload."""
    is_nested: bool = False
    row: Entity | None = None
    """In the `sets` of an effect on many rows: their entity."""
    element: tuple[str, TypeRef] | None = None
    """The binder of an `each`, and the type of the items."""
    published: Mapping[str, Mapping[str, Source]] | None = None
    """In the subject's `sets`: the payloads of the events."""
    counts_rows: bool = False
    changed: Entity | None = None
    """In the payload of an event that comes for each changed row: their entity."""
    refused_on: Condition | None = None
    """In an error's payload: the outcome's condition."""

    @property
    def model(self) -> Model:
        return self.call.index.model

    def assignments(
        self, written: Mapping[str, Node], targets: Iterable[Field], owner: str, at: Place
    ) -> dict[str, Source]:
        types = fields_scope(targets)
        found: dict[str, Source] = {}
        for name, node in written.items():
            if name not in types:
                message = f"`{owner}` has no field `{name}` to fill"
                at.set_aside(Code.UNKNOWN_FIELD, message, name, hint=self._meant(name, owner, types))
                continue
            try:
                found[name] = self._source(node, types[name], at.below(name))
            except Unreadable as problem:
                found[name] = at.give_up(problem, name)
        return found

    def _meant(self, name: str, owner: str, types: Iterable[str]) -> Hint:
        entity = self.model.entities.get(owner)
        if entity and name == "state":
            return "a state is changed by `moves`, or chosen for a new row by `into`"
        if entity and name == entity.identity.name:
            return "`instance` gives a new row its identity, and only `updates` with `instance` changes one"
        return Nearest(name, types)

    def _source(self, node: Node, target: TypeRef, at: Place) -> Source:
        if isinstance(node, str):
            return self._text(node, target, at)
        if isinstance(node, list):
            at.needs(31, "a list as a value")
            if any(isinstance(item, str) and item.startswith("input.") for item in node):
                raise _misplaced(
                    "a list holds only literals", "to add an item, write `{append: input.<field>}`"
                )
            return literal(self.model, target, node, at)
        shape = unwrap(self.model, target).shape
        if not node:
            if node is not None and isinstance(shape, Struct):
                return self._members(node, target, at)
            hint = "write `{cleared: true}` for no value" if node is None else None
            raise Unreadable(Code.INVALID_VALUE, f"expected a value, and found {describe(node)}", hint)
        members = fields_scope(shape.fields) if isinstance(shape, Struct) else {}
        if form := _form_of(node, members):
            at.needs(_SINCE[form], f"`{{{form}: ...}}`")
            if self.row and form in _NOT_ON_MANY_ROWS:
                raise _misplaced(f"an effect on many rows cannot use `{form}`", _NOT_ON_MANY_ROWS[form])
            return self._form(form, node, target, at)
        if isinstance(shape, Unmodelled):
            raise Unreadable
        return self._members(node, target, at)

    def _text(self, text: str, target: TypeRef, at: Place) -> Source:
        root, dot, path = text.partition(".")
        if root == "input" and dot:
            if not PATH.fullmatch(path):
                hint = f'to calculate, write `{{expr: "{text}"}}`'
                raise Unreadable(Code.INVALID_VALUE, f"`{text}` is not a path", hint)
            return self._read(Origin.INPUT, path, target)
        if self.element and root == self.element[0] and PATH.fullmatch(path):
            segments = tuple(path.split("."))
            check_fills(self.model, text, type_at(self.model, root, self.element[1], segments), target)
            return Read(Origin.ELEMENT, segments)
        if dot:
            self._check_is_text(text, root, path)
        return literal(self.model, target, text, at)

    def _check_is_text(self, text: str, root: str, path: str) -> None:
        is_bare = not isinstance(text, Quoted) and PATH.fullmatch(path)
        attributes = fields_scope(caller_attributes(self.model, self.call.command.name))
        if (root == "subject" and PATH.fullmatch(path)) or (root == "caller" and path in attributes):
            raise _reads_nothing(text, f"write `{{{root}: {path}}}`")
        if root in ("caller", "response") and is_bare:
            raise _reads_nothing(text, f'write `{{{root}: {path}}}`, or `"{text}"` for the text')
        if is_bare and root == "row" and self.row:
            raise _reads_nothing(text, f"write `{{expr: {text}}}`")
        if root != "response":
            check_is_no_path(text, "input", [path] if root == "event" else self.call.inputs)

    def _form(self, form: str, node: dict[str, Node], target: TypeRef, at: Place) -> Source:
        value = node[form]
        if form == "related" and isinstance(value, dict):
            return self._related(value, target, at.below("related"))
        if isinstance(value, str) and form == "input" and node.keys() == {"input", "else"}:
            return self._with_fallback(value, node["else"], target, at)
        if form in ("generated", "cleared") and node.keys() - {"present"} == {form}:
            return self._unwritten(form, node, target, at)
        if len(node) > 1 or not isinstance(value, str):
            raise Unreadable(Code.INVALID_VALUE, "this is none of the forms that a value can take")
        if form in ("input", "subject", "response", "caller"):
            return self._read(Origin(form), value, target)
        if form == "increment":
            return self._increment(value, target, at)
        if self.is_nested:
            raise _misplaced(f"`{form}` fills a whole field, and nothing inside one")
        read = {
            "expr": self._calculation,
            "append": self._append,
            "payload": self._published,
            "count": self._count,
            "changed": self._changed,
            "missing": self._missing,
        }[form]
        return read(str(value), target)

    def _with_fallback(self, path: str, fallback: Node, target: TypeRef, at: Place) -> Read:
        read, found = self.call.read(Origin.INPUT, path.removeprefix("input."), self.subject)
        check_fills(self.model, read, present(found), target)
        otherwise = evolve(self, is_nested=True)._source(fallback, target, at.below("else"))
        if otherwise is Unwritten.PRESENT:
            raise _misplaced("`present` cannot follow `else`")
        return Read(read.origin, read.path, otherwise)

    def _unwritten(self, form: str, node: dict[str, Node], target: TypeRef, at: Place) -> Unwritten:
        are_true = all(isinstance(each, str) and scalar(each) is True for each in node.values())
        if not are_true or (len(node) > 1 and form == "cleared"):
            raise Unreadable(Code.INVALID_VALUE, "this is none of the forms that a value can take")
        found = Unwritten.PRESENT if "present" in node else Unwritten(form)
        is_optional = unwrap(self.model, target).optional or isinstance(target, Unmodelled)
        if found is not Unwritten.GENERATED and not is_optional:
            raise Unreadable(
                Code.TYPE_MISMATCH, f"`{found}` is only for an `Optional`, and this is `{target}`"
            )
        if found is Unwritten.PRESENT:
            at.needs(27, "`present`")
        return found

    def _read(self, origin: Origin, path: str, target: TypeRef) -> Read:
        read, found = self.call.read(origin, path, self.subject)
        if not fills(found, target):
            is_guarded = origin is Origin.INPUT and self.call.tests_presence_of(read.path)
            check_fills(self.model, read, present(found) if is_guarded else found, target)
        return read

    def _increment(self, amount: str, target: TypeRef, at: Place) -> Increment:
        shape, optional, _ = unwrap(self.model, target)
        if self.subject is None or optional or shape not in (Primitive.INTEGER, Primitive.DECIMAL):
            message = "`increment` needs a required `Integer` or `Decimal` of a row that exists"
            raise Unreadable(Code.TYPE_MISMATCH, message)
        if "input." in amount:
            hint = f'write `{{expr: "subject.{at.steps[-1]} + {amount}"}}`'
            raise Unreadable(Code.TYPE_MISMATCH, "`increment` takes a constant", hint)
        assert isinstance(shape, Primitive)
        return Increment(literal(self.model, shape, amount, at))

    def _calculation(self, text: str, target: TypeRef) -> Source:
        def is_present(path: tuple[str, ...]) -> bool:
            return path[0] == "input" and len(path) == 2 and self.call.tests_presence_of(path[1:])

        if self.subject is None and "subject." in text:
            raise Unreadable(Code.MISSING_DECLARATION, "this outcome has no stored row to read as `subject`")
        return calculate_for(target, self.model, self._scope(), text, is_present)

    def _scope(self) -> Scope:
        command = self.call.command
        rows = {"subject": self.subject, "row": self.row}
        return {
            "input": Struct(command.input),
            "caller": Struct(caller_attributes(self.model, command.name)),
            **{root: Struct(entity.readable) for root, entity in rows.items() if entity},
            **dict([self.element] if self.element else []),
        }

    def _append(self, text: str, target: TypeRef) -> Append:
        shape = unwrap(self.model, target).shape
        if not (self.is_stored and self.subject):
            raise _misplaced("`append` is only for the `sets` of a row that exists")
        if not isinstance(shape, ListOf):
            raise Unreadable(Code.TYPE_MISMATCH, f"`append` needs a list, and this is `{target}`")
        if not text.startswith("input."):
            raise Unreadable(Code.INVALID_VALUE, "`append` takes an input", "write `{append: input.<field>}`")
        read, found = self.call.read(Origin.INPUT, text.removeprefix("input."), None)
        if found != shape.of:
            raise Unreadable(Code.TYPE_MISMATCH, f"`{read}` is `{found}`, and the list holds `{shape.of}`")
        return Append(read)

    def _published(self, text: str, target: TypeRef) -> Read:
        event, _, name = text.rpartition(".")
        if self.published is None:
            raise _misplaced("`payload` is only for `sets`")
        if name not in self.published.get(event, ()):
            given = [f"{each}.{field}" for each, filled in self.published.items() for field in filled]
            hint = Nearest(text, given, "emit the event, and give the field a source under `payload`")
            raise Unreadable(Code.UNKNOWN_FIELD, f"this outcome publishes no `{text}`", hint)
        check_fills(self.model, text, fields_scope(self.model.events[event].fields)[name], target)
        return Read(Origin.PAYLOAD, (event, name))

    def _count(self, word: str, target: TypeRef) -> Unwritten:
        if word != "changed" or not self.counts_rows:
            raise _misplaced("there is only `{count: changed}`, in an event's payload beside `instances`")
        if unwrap(self.model, target).shape is not Primitive.INTEGER:
            raise Unreadable(Code.TYPE_MISMATCH, f"a count cannot fill `{target}`")
        return Unwritten.ROWS_CHANGED

    def _changed(self, name: str, target: TypeRef) -> Read:
        if self.changed is None:
            raise _misplaced("`changed` is only for the payload of an event emitted with `each: changed`")
        self._check_stored(self.changed, name, target)
        return Read(Origin.ROW, (name,))

    def _missing(self, via: str, target: TypeRef) -> FirstMissing:
        for guard in self.refused_on.related if self.refused_on else ():
            if isinstance(guard, RowByIdentity) and guard.predicate is None and str(guard.via) == via:
                held = present(self.call.read(Origin.INPUT, via.removeprefix("input."), None)[1])
                if isinstance(held, ListOf):
                    check_fills(self.model, f"an item of {via}", held.of, target)
                    return FirstMissing(guard.via, guard.entity)
        raise _misplaced(
            f"`missing` is for the error of `when_related: {{via: {via}, exists: false}}` on a list"
        )

    def _related(self, node: dict[str, Node], target: TypeRef, at: Place) -> Source:
        match node:
            case {"via": str(via), "field": str(name), **rest} if not rest:
                read, entity = self.call.via(via, self.subject)
                self._check_stored(entity, str(name), target)
                return RelatedField(read, entity.name, str(name))
            case {"entity": str(), "where": _, "field": str(name), **rest} if not rest:
                return self._queried(node, str(name), target, at)
            case {"entity": str(), "where": _, "order_by": [_, *_], "first": str(name), **rest} if not rest:
                at.needs(27, "`first`")
                return self._queried(node, str(name), target, at)
        hint = "write `{via, field}`, `{entity, where, field}` or `{entity, where, order_by, first}`"
        raise Unreadable(Code.INVALID_VALUE, "this is none of the forms of `related`", hint)

    def _queried(self, node: dict[str, Node], name: str, target: TypeRef, at: Place) -> QueriedField:
        at.needs(22, "`related` with a query")
        index = self.call.index
        entity = self.model.entities[index.require(Kind.ENTITY, node["entity"], "related", "entity")]
        self._check_stored(entity, name, target)
        scope = row_scope(self.model, self.call.command, entity, self.subject)
        where = index.predicate(node["where"], scope, at, "where", forms=IN_QUERIES)
        return QueriedField(entity.name, where, name, rankings(node.get("order_by", ()), entity.readable, at))

    def _check_stored(self, entity: Entity, name: str, target: TypeRef) -> None:
        stored = fields_scope(entity.readable)
        if name not in stored:
            raise Unreadable(
                Code.UNKNOWN_FIELD, f"`{entity.name}` has no field `{name}`", Nearest(name, stored)
            )
        check_fills(self.model, name, stored[name], target)

    def _members(self, node: dict[str, Node], target: TypeRef, at: Place) -> Members:
        shape = unwrap(self.model, target).shape
        if not isinstance(shape, Struct):
            key = next(iter(node))
            message = f"`{key}` is no form of value, and `{target}` is no struct"
            raise Unreadable(Code.INVALID_VALUE, message, _INSTEAD.get(key) or Nearest(key, _SINCE))
        found = evolve(self, is_nested=True).assignments(node, shape.fields, str(target), at)
        if len(found) < len(node):
            raise Unreadable
        if missing := [each.name for each in shape.fields if each.name not in found]:
            raise Unreadable(Code.UNMAPPED_FIELD, f"the member `{missing[0]}` of `{target}` has no source")
        return Members(found)


def _form_of(node: dict[str, Node], members: Mapping[str, TypeRef]) -> str | None:
    """The form of value that a mapping is, unless it builds a struct, whose members may be named like one."""
    all_paths = all(isinstance(value, str) and value.startswith("input.") for value in node.values())
    form = next((key for key in node if key in _SINCE), None)
    if node.keys() <= _KEYWORDS:
        return None if all_paths and node.keys() == members.keys() else form
    if len(node) == 1 and (
        (form == "caller" and not all_paths) or (form == "related" and _is_lookup(node[form]))
    ):
        return form
    return None if (node.keys() & members.keys() and node.keys() <= members.keys()) or len(node) > 2 else form


def _is_lookup(node: Node) -> bool:
    return isinstance(node, dict) and node.keys() == {"via", "field"}
