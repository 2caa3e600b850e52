"""What the words of a predicate mean: without types, as in a suite, or in a scope of a specification."""

from __future__ import annotations

import copy
import re
from collections.abc import Callable, Collection, Mapping

from ess.compiler import limits
from ess.compiler.diagnostics import Code, Nearest, Unreadable, listed
from ess.compiler.nodes import Node, Quoted, describe, number, scalar
from ess.compiler.places import Place
from ess.model.data import Literal, Unmodelled, Value, is_number
from ess.model.members import Entity
from ess.model.predicates import TEXT_OPS, Fact, Offset, Op, Operand
from ess.model.scopes import Found, Scope, Shape, field_named, find, unwrap
from ess.model.system import Model
from ess.model.types import (
    NUMBERS,
    Enumeration,
    ListOf,
    MapOf,
    Named,
    Primitive,
    Struct,
    TypeRef,
)
from ess.semantics.values import is_primitive

PATH = re.compile(r"[A-Za-z_][\w-]*(\.[\w-]+)*", re.ASCII)
_OFFSET = re.compile(r"([A-Za-z_][\w.]*)\s*([-+])\s*(\d+[a-z]?)", re.ASCII)
_AMOUNT = re.compile(r"(-?(?:0|[1-9]\d{0,18}))([smh]?)", re.ASCII)
_SECONDS = {"": 1, "s": 1, "m": 60, "h": 3600}
_BARE_FIELDS = 22
"""The format from which a bare word on the right may name a field."""
_CALCULATED = re.compile(r"[A-Za-z_][\w.]*\s*[-+*/].*|.*\s[-+*/]\s.*", re.ASCII | re.DOTALL)
NO_ARITHMETIC = (
    "a predicate has no arithmetic but one offset on the right, as in `hi >= lo + 2`; "
    "store the result in a field with `expr`, and test that"
)
_ORDERED = NUMBERS | {Primitive.STRING, Primitive.TIMESTAMP, Primitive.UUID, Primitive.BYTES}


def _unquoted(word: str) -> Quoted | None:
    return Quoted(word[1:-1]) if len(word) > 1 and word[0] == word[-1] and word[0] in "\"'" else None


class Words:
    """Without types: a dotted word is a path, and any other that is no number or boolean is text."""

    def __init__(self, binders: frozenset[str] = frozenset()) -> None:
        self.binders = binders

    def knows(self, name: str) -> bool:
        return True

    def fact(self, path: tuple[str, ...]) -> Fact:
        return Fact(path)

    def binding(self, binder: str, over: Fact) -> Words:
        return Words(self.binders | {binder})

    def operand(self, left: Fact, op: Op, word: str) -> Operand:
        if (text := _unquoted(word)) is not None:
            return Literal(str(text))
        if "." in word and PATH.fullmatch(word):
            return Fact(tuple(word.split(".")))
        return Literal(scalar(word))

    def literal(self, left: Fact, op: Op, node: Node) -> Literal:
        if node is None or isinstance(node, dict | list):
            raise Unreadable(Code.INVALID_PREDICATE, f"expected a value, and found {describe(node)}")
        return Literal(node)

    def other_fact(self, left: Fact, op: Op, right: Fact) -> Operand:
        return right

    def offset(self, left: Fact, op: Op, base: Fact, amount: str, backwards: bool) -> Operand:
        if not (parts := _AMOUNT.fullmatch(amount)):
            hint = "an offset is a whole number, with `s`, `m` or `h` after a timestamp; a day is `24h`"
            raise Unreadable(Code.INVALID_PREDICATE, f"`{amount}` is not an offset", hint)
        return Offset(base, int(parts[1]) * _SECONDS[parts[2]] * (-1 if backwards else 1))


class TypedWords(Words):
    """In a scope, where each path must lead somewhere and a literal is read as the type that it meets."""

    def __init__(
        self,
        model: Model,
        scope: Scope,
        at: Place,
        forms: Collection[str] = (),
        referent: Callable[[str], Entity | None] = lambda _: None,
    ) -> None:
        """`forms` are the rarer ones that the place admits. `referent` gives the entity that a field names,
        where a path may lead on into that row."""
        self.model, self.scope, self.at, self.forms, self.referent = model, scope, at, forms, referent
        self.binders = frozenset()
        self.attributes: dict[tuple[str, ...], Mapping[str, Literal | None]] = {}
        """By each path that ended in an attribute of an enum: its value for each variant."""
        self._followed: dict[tuple[str, ...], Found] = {}

    def having(self, binder: str, type_ref: TypeRef | Struct) -> TypedWords:
        inner = copy.copy(self)
        inner.scope, inner.binders = {**self.scope, binder: type_ref}, self.binders | {binder}
        inner.attributes, inner._followed = {}, {}
        return inner

    def knows(self, name: str) -> bool:
        return name in self.scope

    def fact(self, path: tuple[str, ...]) -> Fact:
        return Fact(path, self._follow(path).reads)

    def _type(self, fact: Fact) -> TypeRef | Struct:
        return self._follow(fact.path).type

    def _follow(self, path: tuple[str, ...]) -> Found:
        if path not in self._followed:
            self._followed[path] = self._beyond_the_scope(path) or follow(self.model, self.scope, path)
        return self._followed[path]

    def _beyond_the_scope(self, path: tuple[str, ...]) -> Found | None:
        """A path into a referenced row, or to an attribute of an enum."""
        if (
            not 1 < len(path) <= limits.TYPE_DEPTH
            or path[0] not in self.scope
            or isinstance(find(self.model, self.scope, path), Found)
        ):
            return None
        shape = unwrap(self.model, self._follow(path[:-1]).type).shape
        if isinstance(shape, Enumeration) and (attribute := field_named(shape.attributes, path[-1])):
            self.attributes[path] = {
                each.name: dict(each.attributes).get(path[-1]) for each in shape.variants
            }
            return Found(attribute.type, optional=True)
        if entity := self.referent(path[0]):
            found = follow(self.model, {path[0]: Struct(entity.readable)}, path)
            return Found(found.type, True, found.reads)
        return None

    def may_be_absent(self, fact: Fact) -> bool:
        return self._follow(fact.path).optional

    def shape(self, fact: Fact) -> Shape:
        return unwrap(self.model, self._type(fact)).shape

    def binding(self, binder: str, over: Fact) -> Words:
        shape = self.shape(over)
        if not isinstance(shape, ListOf | MapOf | Unmodelled):
            raise Unreadable(Code.TYPE_MISMATCH, f"`{over}` is neither a list nor a map")
        item = shape if isinstance(shape, Unmodelled) else shape.of
        return self.having(binder, item)

    def operand(self, left: Fact, op: Op, word: str) -> Operand:
        if (text := _unquoted(word)) is not None:
            if op in (Op.EQ, Op.NE) and self._names_field(text) and self.shape(left) is Primitive.STRING:
                hint = (
                    f"for the text, write `{left}: {text}`; for the field, `{left}: {{eq: {{fact: {text}}}}}`"
                )
                self.at.warn(
                    Code.MISSPELLED_REFERENCE, f'"{text}" is text here, and also names a field', hint=hint
                )
            return self._literal(left, op, text)
        shape = self.shape(left)
        if shape in (Primitive.INTEGER, Primitive.TIMESTAMP) and (parts := _OFFSET.fullmatch(word)):
            base = tuple(parts[1].split("."))
            if base[0] in self.scope:
                return self.offset(left, op, self.fact(base), parts[3], parts[2] == "-")
        if PATH.fullmatch(word) and self._is_path(word, shape):
            return self.other_fact(left, op, self._right_fact(word))
        if word == "null" and not isinstance(word, Quoted):
            raise Unreadable(Code.TYPE_MISMATCH, "nothing equals `null`", f"write `not defined({left})`")
        if self._names_field(word) and shape is Primitive.STRING:
            hint = f"write `{left}: {word}` for the text, or `{left}: {{eq: {{fact: {word}}}}}` for the field"
            self.at.mistake(
                Code.MISSPELLED_REFERENCE, f"`{word}` is read as text, not as the field", hint=hint
            )
        return self.literal(left, op, word)

    def _names_field(self, word: str) -> bool:
        return word in self.scope and word != "now" and not isinstance(self.scope[word], Struct)

    def _is_path(self, word: str, shape: Shape) -> bool:
        if word in self.binders:
            return True
        if isinstance(shape, Enumeration) and word in shape.names:
            return False
        if "." in word:
            return True
        if word == "now" and self.scope.get(word) is Primitive.TIMESTAMP:
            return shape is Primitive.TIMESTAMP
        names_field = word in self.scope and not isinstance(self.scope[word], Struct)
        return names_field and self.model.format >= _BARE_FIELDS

    def _right_fact(self, word: str) -> Fact:
        try:
            return self.fact(tuple(word.split(".")))
        except Unreadable as problem:
            if isinstance(problem.hint, Nearest) and word.partition(".")[0] not in self.scope:
                problem.hint.otherwise = f'a word with a dot is a path; write `"{word}"` for the text'
            raise

    def literal(self, left: Fact, op: Op, node: Node) -> Literal:
        super().literal(left, op, node)
        shape = self.shape(left)
        if shape is Primitive.STRING and self._is_path_as_text(node):
            test = f"{left} == {node}" if op is Op.EQ else f"{op}: {{fact: {node}}}"
            hint = f'write `{test}` to read it, or `"{node}"` for the text'
            self.at.mistake(
                Code.MISSPELLED_REFERENCE, f"`{node}` is read as text here, not as a path", hint=hint
            )
        # YAML's own quotes do not make a number text: JSON, and many editors, add them to everything.
        is_unquoted = isinstance(shape, Primitive) and (shape in NUMBERS or shape is Primitive.BOOLEAN)
        return self._literal(left, op, str(node) if is_unquoted else node)

    def _is_path_as_text(self, text: str) -> bool:
        is_dotted = "." in text and not isinstance(text, Quoted) and PATH.fullmatch(text)
        return bool(is_dotted) and isinstance(find(self.model, self.scope, tuple(text.split("."))), Found)

    def _literal(self, left: Fact, op: Op, text: str) -> Literal:
        shape = self.shape(left)
        self._check_operator(left, op, shape)
        if isinstance(shape, Enumeration):
            if text not in shape.names:
                hint = Nearest(text, shape.names, f"the variants are {listed(shape.names)}")
                raise Unreadable(
                    Code.TYPE_MISMATCH, f"`{text}` is not a variant of `{self._type(left)}`", hint
                )
            return Literal(str(text))
        value = scalar(text)
        if not (isinstance(shape, Unmodelled) or _admits(shape, op, value)):
            if shape in (Primitive.INTEGER, Primitive.DECIMAL) and _CALCULATED.fullmatch(text):
                raise Unreadable(Code.TYPE_MISMATCH, f"{describe(text)} calculates", NO_ARITHMETIC)
            message = f"`{left}` is {a_type(self._type(left))}, and {describe(text)} is not"
            raise Unreadable(Code.TYPE_MISMATCH, message, self._mismatch_hint(left, shape, text))
        if op in TEXT_OPS and value == "":
            self.at.mistake(Code.INVALID_PREDICATE, f"`{op}` takes text that is not empty")
        return Literal(value)

    def _mismatch_hint(self, left: Fact, shape: Shape, text: str) -> str | None:
        if shape is Primitive.STRING:
            return f'quote it: `{left} == "{text}"`'
        if text == "now":
            return "`now` is only for guards and filters, since what always holds cannot depend on the time"
        if text in self.scope:
            return f"to compare two fields, write `{left}: {{eq: {{fact: {text}}}}}`"
        return "write it as in `2026-01-31T09:00:00Z`" if shape is Primitive.TIMESTAMP else None

    def _check_operator(self, left: Fact, op: Op, shape: Shape) -> None:
        if op in TEXT_OPS:
            self.at.needs(8, f"`{op}`")
        if isinstance(shape, Unmodelled):
            return
        if op in TEXT_OPS and shape is not Primitive.STRING:
            search = (
                f"write `exists: {{in: {left}, as: x, that: x == ...}}`"
                if isinstance(shape, ListOf)
                else None
            )
            message = f"`{op}` tests text, and `{left}` is {a_type(self._type(left))}"
            raise Unreadable(Code.TYPE_MISMATCH, message, search)
        if op in (Op.EQ, Op.NE) or (isinstance(shape, Primitive) and shape in _ORDERED):
            return
        hint = f"list the variants: `{left}: {{any_of: [...]}}`" if isinstance(shape, Enumeration) else None
        raise Unreadable(
            Code.TYPE_MISMATCH, f"`{left}` is {a_type(self._type(left))}, which has no order", hint
        )

    def _check_clock(self, op: Op, right: Fact) -> None:
        if right.path == ("now",) and self.scope["now"] is Primitive.TIMESTAMP:
            self.at.needs(16, "`now`")
            if op in (Op.EQ, Op.NE):
                hint = "compare with `<`, `<=`, `>` or `>=`"
                self.at.mistake(Code.INVALID_PREDICATE, "no call can be made to hit `now` exactly", hint=hint)

    def other_fact(self, left: Fact, op: Op, right: Fact) -> Operand:
        shape, other = self.shape(left), self.shape(right)
        self._check_operator(left, op, shape)
        if not (isinstance(shape, Unmodelled) or isinstance(other, Unmodelled) or _comparable(shape, other)):
            message = f"`{left}` is {a_type(self._type(left))}, and `{right}` is {a_type(self._type(right))}"
            raise Unreadable(Code.TYPE_MISMATCH, message)
        self._check_clock(op, right)
        return right

    def offset(self, left: Fact, op: Op, base: Fact, amount: str, backwards: bool) -> Operand:
        shape = self.shape(left)
        wanted = Primitive.INTEGER if number(amount) is not None else Primitive.TIMESTAMP
        if shape is not wanted or self.shape(base) is not wanted:
            message = "an offset adds a whole number to an `Integer`, or `s`, `m` or `h` to a `Timestamp`"
            raise Unreadable(Code.TYPE_MISMATCH, message)
        self._check_clock(op, base)
        if base.path != ("now",):
            self.at.needs(22, "an offset")
        return super().offset(left, op, base, amount, backwards)


def follow(model: Model, scope: Scope, path: tuple[str, ...]) -> Found:
    """What a path leads to. Raises `Unreadable`, with the nearest name, if it leads nowhere."""
    found = find(model, scope, path)
    if not isinstance(found, int):
        return found
    if found == 0:
        fields = [name for name, each in scope.items() if not isinstance(each, Struct) and name != "now"]
        hint = Nearest(path[0], scope, f"there are {listed(fields)}" if fields else None)
        raise Unreadable(Code.UNKNOWN_FIELD, f"there is no `{path[0]}` to read here", hint)
    holder = follow(model, scope, path[:found]).type
    shape = unwrap(model, holder).shape
    held = (
        shape.fields
        if isinstance(shape, Struct)
        else shape.attributes
        if isinstance(shape, Enumeration)
        else ()
    )
    members = [each.name for each in held]
    otherwise: str | None
    if path[0] == "caller" and found == 1:
        otherwise = "every actor that is granted this must declare it under `attributes`, with one type"
    elif any(each.identity.type == holder for each in model.entities.values()) and isinstance(holder, Named):
        otherwise = "it is an identity; that row is read with `when_related`, or with `related: {via, field}`"
    elif shape is Primitive.STRING or isinstance(shape, ListOf | MapOf):
        otherwise = "its length is `.count`"
    else:
        otherwise = f"it has {listed(members)}" if members else None
    message = f"`{'.'.join(path[:found])}` has no `{path[found]}`"
    raise Unreadable(Code.UNKNOWN_FIELD, message, Nearest(path[found], members, otherwise))


def a_type(type_ref: TypeRef | Struct) -> str:
    if isinstance(type_ref, Struct):
        return "a set of fields"
    article = "an" if not isinstance(type_ref, Named) and str(type_ref)[0] in "IO" else "a"
    return f"{article} `{type_ref}`"


def _admits(shape: Shape, op: Op, value: Value) -> bool:
    if not isinstance(shape, Primitive) or shape is Primitive.JSON:
        return False
    if shape in NUMBERS and op not in (Op.EQ, Op.NE):
        return is_number(value)
    return is_primitive(shape, value)


def _comparable(shape: Shape, other: Shape) -> bool:
    if isinstance(shape, Primitive) and isinstance(other, Primitive):
        return shape is other or {shape, other} <= NUMBERS
    return shape == other
