"""A scenario file as it is being read: the steps so far, the names that it has bound, and its values."""

from __future__ import annotations

import contextlib
from collections.abc import Collection, Iterable, Iterator, Mapping
from enum import Flag, auto

from ess.compiler.diagnostics import Code, Gravity, Nearest, Unreadable, listed
from ess.compiler.lowering.fields import typed_value
from ess.compiler.nodes import Node, Steps, describe
from ess.compiler.places import Place
from ess.compiler.structuring import structure
from ess.compiler.syntax import Record
from ess.compiler.words import follow
from ess.conform import terms
from ess.conform.authored import syntax
from ess.conform.shapes import Shapes
from ess.conform.steps import Step
from ess.conform.terms import Given, Term
from ess.model.members import Entity
from ess.model.predicates import Reading
from ess.model.refs import Kind, Ref
from ess.model.scopes import field_named, fields_scope, is_required, unwrap
from ess.model.system import Model
from ess.model.types import Field, ListOf, MapOf, Primitive, Struct, TaggedUnion, TypeRef, fills
from ess.semantics import misfit

_DOTTED_CLAIMS = _VALID_INPUTS = 6
_REFERENCES = ("$instance", "$observed", "$fixture")


class May(Flag):
    """What a place admits besides literals."""

    FIXTURE = auto()
    SEEDED = auto()
    """An instance whose identity its `setup` states."""
    CAPTURED = auto()
    OBSERVED = auto()
    NESTED = auto()
    """An instance inside a list or a mapping."""
    INVALID = auto()
    """A literal that breaks its type's rules, with a warning."""

    ANY_NAME = FIXTURE | SEEDED | CAPTURED | OBSERVED | NESTED


@contextlib.contextmanager
def reporting(at: Place) -> Iterator[None]:
    """What is `Unreadable` in the block is an error there, and reading goes on after it."""
    try:
        yield
    except Unreadable as problem:
        if problem.code is not None:
            at.error(problem.code, problem.message, *problem.steps, hint=problem.hint)


class Script:
    """A method reports what is wrong with a value, and raises `Unreadable` for an undeclared name."""

    def __init__(self, model: Model, version: int) -> None:
        self.model, self.version, self.shapes = model, version, Shapes(model)
        self.steps: list[tuple[Step, Steps]] = []
        """Each with the way to what asks for it in the file."""
        self.source: dict[Ref, None] = {}
        self.fixtures: dict[str, TypeRef | None] = {}
        self.arranged: dict[str, Entity | None] = {}
        """`None` stands for one whose declaration has its error already."""
        self.bound: dict[str, Term] = {}
        self.observed: set[str] = set()
        self.callers: list[tuple[str, terms.Terms | None]] = []
        """The actor of each act so far, with its attributes."""

    def add(self, at: Place, *steps: Step) -> None:
        self.steps += ((step, at.root + at.steps) for step in steps)

    def needs(self, version: int, what: str, at: Place) -> None:
        if self.version < version:
            message = f"{what} came with `{syntax.TYPE}{version}`, and this is `{syntax.TYPE}{self.version}`"
            at.error(Code.FORMAT_TOO_LOW, message, hint=f"write `type: {syntax.TYPE}{version}`")

    def check_version(self, written: Record, at: Place) -> None:
        for key in written.since.keys() & vars(written).keys():
            self.needs(written.since[key], f"`{key}`", at.below(key))

    def declared(self, kind: Kind, name: str, *steps: str | int) -> str:
        """The scenario now depends on it."""
        family = self.model.family(kind)
        if name not in family:
            in_full = next((each for each in family if each.endswith(f".{name}")), None)
            hint = f"write it in full: `{in_full}`" if in_full else Nearest(name, family)
            raise Unreadable(Code.UNDECLARED_REFERENCE, f"no {kind} `{name}` is declared", hint, steps)
        self.source[Ref(kind, name)] = None
        return name

    def instance(self, name: str, *steps: str | int) -> Entity:
        if name not in self.arranged:
            hint = Nearest(name, self.arranged, f"add `{{instance: {name}, entity: ...}}` to `arrange`")
            raise Unreadable(Code.UNDECLARED_REFERENCE, f"no instance `{name}` is arranged", hint, steps)
        if (entity := self.arranged[name]) is None:
            raise Unreadable
        return entity

    def event_field(self, event: str, name: str) -> Field:
        fields = self.model.events[self.declared(Kind.EVENT, event, "event")].fields
        return _chosen_field(event, name, fields)

    def response_field(self, command: str, name: str) -> Field:
        if not (fields := self.model.commands[command].response):
            message = f"`{command}` declares no `response`, so name the `event` that has `{name}`"
            raise Unreadable(Code.MISSING_KEY, message)
        return _chosen_field(f"the response of {command}", name, fields)

    def sent(
        self, written: Mapping[str, Node], fields: Collection[Field], owner: str, at: Place, may: May
    ) -> dict[str, Term]:
        """By field. Those that are not written are left out."""
        found = {}
        for name, node in written.items():
            with reporting(at.below(name)):
                if (field := field_named(fields, name)) is None:
                    raise _no_field(owner, name, fields)
                found[name] = self.term(field.type, node, at.below(name), may)
        return found

    def require(self, written: Collection[str], fields: Collection[Field], owner: str, at: Place) -> None:
        """A key that is misspelt has its error already, and may be the one that is missing."""
        missing = [
            each.name for each in fields if each.name not in written and is_required(self.model, each.type)
        ]
        if missing and fields_scope(fields).keys() >= set(written):
            at.error(Code.MISSING_KEY, f"`{owner}` needs a value for {listed(missing)}")

    @property
    def in_inputs(self) -> May:
        return May.ANY_NAME | (May.INVALID if self.version < _VALID_INPUTS else May(0))

    def claimed(
        self, written: Mapping[str, Node], fields: Collection[Field], owner: str, at: Place, may: May
    ) -> dict[str, Term]:
        """By dotted path."""
        found = {}
        for path, node in written.items():
            with reporting(at.below(path)):
                if (first := path.partition(".")[0]) not in fields_scope(fields):
                    raise _no_field(owner, first, fields)
                if first != path:
                    self.needs(_DOTTED_CLAIMS, "a claim by dotted path", at.below(path))
                end = follow(self.model, fields_scope(fields), tuple(path.split(".")))
                if end.reads not in (Reading.VALUE, Reading.INSTANT) or isinstance(end.type, Struct):
                    raise Unreadable(Code.UNKNOWN_FIELD, f"`{path}` is no member of `{first}`")
                is_absent = node is None and end.optional
                found[path] = (
                    Given(None) if is_absent else self.term(end.type, node, at.below(path), may | May.INVALID)
                )
        return found

    def term(self, type_ref: TypeRef, node: Node, at: Place, may: May) -> Term:
        if _is_reference(node):
            return self._reference(type_ref, node, at, may)
        if not _holds_reference(node):
            return self._literal(type_ref, node, at, may)
        inner = may if May.NESTED in may else may & ~(May.SEEDED | May.CAPTURED)
        parts: dict[str, Term] = {}
        for key, part_type, part in self._parts(type_ref, node, at):
            with reporting(at.below(key)):
                parts[str(key)] = self.term(part_type, part, at.below(key), inner)
        if all(isinstance(part, Given) for part in parts.values()):
            values = {key: part.value for key, part in parts.items() if isinstance(part, Given)}
            return Given([*values.values()] if isinstance(node, list) else values)
        return terms.Items(tuple(parts.values())) if isinstance(node, list) else terms.Record(parts)

    def _parts(self, type_ref: TypeRef, node: Node, at: Place) -> Iterable[tuple[str | int, TypeRef, Node]]:
        shape = unwrap(self.model, type_ref).shape
        match shape, node:
            case ListOf(of), list():
                return [(index, of, item) for index, item in enumerate(node)]
            case MapOf(_, of), dict():
                return [(key, of, item) for key, item in node.items()]
            case Struct(fields), dict():
                return self._members(fields, node, str(type_ref), at)
            case TaggedUnion(tag, variants) as union, dict() if content := variants.get(str(node.get(tag))):
                members = Field(tag, Primitive.STRING), Field(union.content_key, content)
                return self._members(members, node, str(type_ref), at)
        hint = "`Json` holds literals only" if shape is Primitive.JSON else None
        raise Unreadable(
            Code.TYPE_MISMATCH, f"expected a value of `{type_ref}`, and found {describe(node)}", hint
        )

    def _members(
        self, fields: Collection[Field], node: Node, owner: str, at: Place
    ) -> list[tuple[str | int, TypeRef, Node]]:
        types = fields_scope(fields)
        if stray := next((name for name in node if name not in types), None):
            raise _no_field(owner, stray, fields, stray)
        self.require(node, fields, owner, at)
        return [(name, types[name], member) for name, member in node.items()]

    def _literal(self, type_ref: TypeRef, node: Node, at: Place, may: May) -> Given:
        value = typed_value(self.model, type_ref, node)
        if problem := misfit(self.model, type_ref, value):
            gravity = Gravity.REMARK if May.INVALID in may else Gravity.FATAL
            at.report(gravity, Code.TYPE_MISMATCH, f"this is no valid `{type_ref}`: {problem}")
        return Given(value)

    def _reference(self, wanted: TypeRef, node: Node, at: Place, may: May) -> Term:
        ((key, content),) = node.items()
        if key == "$observed":
            held, term = self._observed(content, at.below(key), may)
        elif not isinstance(content, str):
            raise Unreadable(
                Code.INVALID_VALUE, f"expected a name, and found {describe(content)}", steps=(key,)
            )
        elif key == "$fixture":
            self.needs(syntax.Scenario.since["fixtures"], "`$fixture`", at)
            held, term = self._fixture(str(content), may)
        else:
            held, term = self._identity(str(content), may)
        if not fills(held, wanted):
            raise Unreadable(
                Code.TYPE_MISMATCH, f"expected a value of `{wanted}`, and this `{key}` is a `{held}`"
            )
        return term

    def _fixture(self, name: str, may: May) -> tuple[TypeRef, Term]:
        _check_admitted(May.FIXTURE in may, "a `$fixture`")
        if name not in self.fixtures:
            hint = Nearest(name, self.fixtures, "declare it under `fixtures`, with its type")
            raise Unreadable(Code.UNDECLARED_REFERENCE, f"no fixture `{name}` is declared", hint)
        if (held := self.fixtures[name]) is None:
            raise Unreadable
        return held, terms.Fixture(name)

    def _identity(self, name: str, may: May) -> tuple[TypeRef, Term]:
        _check_admitted(May.SEEDED in may, "an `$instance`")
        entity = self.instance(name)
        if name not in self.bound:
            hint = "give it a `setup`, or `capture` it in an earlier act"
            raise Unreadable(Code.UNDECLARED_REFERENCE, f"`{name}` has no identity yet", hint)
        _check_admitted(
            May.CAPTURED in may or isinstance(self.bound[name], Given), "an instance without `setup`"
        )
        return entity.identity.type, self.bound[name]

    def _observed(self, node: Node, at: Place, may: May) -> tuple[TypeRef, Term]:
        _check_admitted(May.OBSERVED in may, "an `$observed` value")
        written, oddities = structure(node, syntax.Observation, mend=True)
        at.absorb(oddities)
        if oddities:
            raise Unreadable
        field = self.event_field(written.event, written.field)
        if written.event not in self.observed:
            hint = "list it under the `events` of an earlier act"
            raise Unreadable(Code.UNDECLARED_REFERENCE, f"no earlier act has claimed `{written.event}`", hint)
        return field.type, terms.Observed(written.event, field.name, first=True)


def _check_admitted(is_admitted: bool, what: str) -> None:
    if not is_admitted:
        raise Unreadable(Code.INVALID_VALUE, f"{what} cannot stand here", "write a literal")


def _chosen_field(owner: str, name: str, fields: Collection[Field]) -> Field:
    if (found := field_named(fields, name)) is None:
        raise _no_field(owner, name, fields, "field")
    return found


def _no_field(owner: str, name: str, fields: Iterable[Field], *steps: str) -> Unreadable:
    names = [each.name for each in fields]
    hint = Nearest(name, names, f"it has {listed(names)}" if names else None)
    return Unreadable(Code.UNKNOWN_FIELD, f"`{owner}` has no `{name}`", hint, steps)


def _is_reference(node: Node) -> bool:
    return isinstance(node, dict) and len(node) == 1 and next(iter(node)) in _REFERENCES


def _holds_reference(node: Node) -> bool:
    parts = node.values() if isinstance(node, dict) else node if isinstance(node, list) else ()
    return _is_reference(node) or any(map(_holds_reference, parts))
