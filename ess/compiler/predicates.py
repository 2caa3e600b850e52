"""The two spellings of a predicate, text and data, read into its normal form."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from string import ascii_lowercase, ascii_uppercase
from typing import TypeVar

from attrs import evolve

from ess.compiler import limits
from ess.compiler.calculations import CALLS, calculate, substituted
from ess.compiler.diagnostics import Code, Nearest, Unreadable, listed
from ess.compiler.nodes import Node, describe, scalar
from ess.compiler.words import NO_ARITHMETIC, PATH, TypedWords, Words
from ess.errors import EssError
from ess.model.data import Literal, Unmodelled, Value, with_value
from ess.model.predicates import (
    ALWAYS,
    DAYS,
    NEVER,
    TEXT_OPS,
    Calculation,
    Compare,
    CompareCalculated,
    Defined,
    Distinct,
    Fact,
    Function,
    OneOf,
    Op,
    Operand,
    Predicate,
    Quantified,
    Reading,
    SomeRow,
    Term,
    Truthy,
    Window,
    all_of,
    any_of,
    atoms,
    facts_read,
    negate,
)
from ess.model.types import Enumeration, ListOf, Primitive, Struct
from ess.semantics import evaluate

_Result = TypeVar("_Result")

COMPARISONS = {
    **{op.value: op for op in Op},
    "eq": Op.EQ,
    "equals": Op.EQ,
    "ne": Op.NE,
    "not_equals": Op.NE,
    "lt": Op.LT,
    "lte": Op.LE,
    "le": Op.LE,
    "gt": Op.GT,
    "gte": Op.GE,
    "ge": Op.GE,
}
_MEMBERSHIPS = {"any_of": False, "in": False, "one_of": False, "none_of": True, "not_in": True}
_PRESENCE = ("exists", "defined", "truthy")
CONNECTIVES: dict[str, Callable[[Iterable[Predicate]], Predicate]] = {
    **dict.fromkeys(("all", "and", "all_of"), all_of),
    **dict.fromkeys(("any", "or"), any_of),
    **dict.fromkeys(("none", "none_of_these"), lambda parts: negate(any_of(parts))),
}
_CONSTANTS = {"always": ALWAYS, "true": ALWAYS, "never": NEVER, "false": NEVER}
_IGNORING_CASE = ("equals_ignore_case", "in_ignore_case")
OPERATORS = (*COMPARISONS, *_MEMBERSHIPS, *_PRESENCE, *_IGNORING_CASE, "trimmed")

_SINCE: Mapping[str, int] = {
    **dict.fromkeys(_IGNORING_CASE, 15),
    "distinct": 22,
    "window": 22,
    "trimmed": 25,
    "exists over rows": 27,
    "coalesce": 29,
    **dict.fromkeys(("sha256", "base64url", "ascii"), 27),
}
ANYWHERE = frozenset({*_IGNORING_CASE, "distinct"})
"""The rarer forms that every predicate but a binding's may have."""
IN_GUARDS = frozenset(_SINCE.keys() - {"exists over rows"})
IN_QUERIES = frozenset(_SINCE)

_INSTEAD = {
    **dict.fromkeys(("matches", "regex", "like"), "there are `starts_with`, `ends_with` and `contains`"),
    "between": "write `{gte: <low>, lte: <high>}`",
    "implies": "write `any: [{not: <condition>}, <consequence>]`",
}
_FOLDING = str.maketrans(ascii_uppercase, ascii_lowercase)
_BLANKS = " \t\n\v\f\r"
_CLOCK = re.compile(r"([01]\d|2[0-3]):([0-5]\d)|(24):(00)", re.ASCII)

_QUOTED = re.compile(r""""[^"]*"|(?<!\w)'[^']*'""")
_INFIX = re.compile(r"\s(and|or|&&|\|\|)\s")
_CALL = re.compile(rf"\b({'|'.join(CALLS)})\s*\(")

_PRESENCE_CALL = re.compile(r"(defined|exists|missing)\s*\((.*)\)", re.DOTALL)
_OPERATOR = re.compile(r"==|!=|<=|>=|<|>")


def read_predicate(data: Value) -> Predicate:
    """A predicate from JSON data, such as a suite holds. No types are known, so every bare word is text."""
    try:
        return PredicateReader(Words()).read(data)
    except Unreadable as problem:
        raise EssError(f"not a predicate: {problem.message or 'its form is not modelled'}") from None


def _invalid(message: str, hint: str | Nearest | None = None) -> Unreadable:
    return Unreadable(Code.INVALID_PREDICATE, message, hint)


class PredicateReader:
    """Reads one predicate. Raises `Unreadable`."""

    def __init__(self, words: Words) -> None:
        self.words = words
        self.terms = 0

    def read(self, node: Node, depth: int = 0) -> Predicate:
        self._count(1)
        if depth > limits.PREDICATE_DEPTH:
            message = f"a predicate is nested deeper than the limit of {limits.PREDICATE_DEPTH}"
            raise Unreadable(Code.LIMIT_EXCEEDED, message)
        if isinstance(node, str):
            return self._text(node.strip(), depth)
        if isinstance(node, bool):
            return ALWAYS if node else NEVER
        if isinstance(node, list):
            return all_of(self._each(node, depth))
        if isinstance(node, dict):
            return all_of([_under(key, self._entry, key, node[key], depth) for key in sorted(node)])
        raise _invalid(f"expected a predicate, and found {describe(node)}")

    def _count(self, terms: int) -> None:
        self.terms += terms
        if self.terms > limits.PREDICATE_TERMS:
            message = f"a predicate has more than the limit of {limits.PREDICATE_TERMS:,} terms"
            raise Unreadable(Code.LIMIT_EXCEEDED, message)

    def _each(self, node: Node, depth: int) -> list[Predicate]:
        if not isinstance(node, list):
            return [] if node is None else [self.read(node, depth + 1)]
        return [_under(index, self.read, item, depth + 1) for index, item in enumerate(node)]

    def _text(self, text: str, depth: int) -> Predicate:
        if text in _CONSTANTS:
            return _CONSTANTS[text]
        if text.startswith("not "):
            return negate(self.read(text[4:], depth + 1))
        bare = _QUOTED.sub(lambda quoted: "_" * len(quoted[0]), text)
        if isinstance(self.words, TypedWords):
            _refuse_other_grammars(bare)
        if call := _PRESENCE_CALL.fullmatch(text):
            present = self._settled(Defined(self._fact(call[2])))
            return negate(present) if call[1] == "missing" else present
        if (operator := _OPERATOR.search(bare)) is None:
            return self._settled(Truthy(self._fact(text)))
        left, op, right = text[: operator.start()].strip(), Op(operator[0]), text[operator.end() :].strip()
        if not right or right[0] in "=<>":
            raise _invalid(f"`{text}` compares with nothing", "the operators are `==` `!=` `<` `<=` `>` `>=`")
        return self._on(left, lambda fact: self._compared(fact, op, right))

    def _on(self, subject: str, test: Callable[[Fact], Predicate]) -> Predicate:
        """A test of a path, or of what a call gives."""
        if not (isinstance(self.words, TypedWords) and _CALL.match(subject)):
            return test(self._fact(subject))
        outside, (term, stand_in) = self.words, self._result_of(subject)
        found = test(stand_in)
        self.words = outside
        return substituted(found, stand_in, term)

    def _result_of(self, call: str) -> tuple[Term, Fact]:
        """A call, and a fact of its type that the words know from now on."""
        words = self._typed()
        bare = _QUOTED.sub("", call)
        if re.search(r"[*/+]|[\w)]\s*-", bare):
            raise _invalid(f"`{call}` calculates", NO_ARITHMETIC)
        for function in _CALL.findall(bare):
            self._admit(function)
        found = calculate(words.model, words.scope, call)
        self.words = words.having(call, found.type)
        return found.term, self.words.fact((call,))

    def _compared(self, left: Fact, op: Op, node: Node) -> Predicate:
        is_call = isinstance(node, str) and op not in TEXT_OPS and _CALL.match(node)
        if not (is_call and isinstance(self.words, TypedWords)):
            return self._settled(Compare(left, op, self._operand(left, op, node)))
        outside, (term, stand_in) = self.words, self._result_of(node)
        self.words.other_fact(left, op, stand_in)
        self.words = outside
        return self._settled(CompareCalculated(left, op, term))

    def _typed(self) -> TypedWords:
        if not isinstance(self.words, TypedWords):
            raise Unreadable
        return self.words

    def _admit(self, form: str) -> None:
        if not isinstance(self.words, TypedWords):
            return
        if form not in _SINCE:
            raise _invalid(f"`{form}` is only for an `expr`", NO_ARITHMETIC)
        if form not in self.words.forms:
            place = "a command's guards" if form in IN_GUARDS else "the `where` of a `when_related`"
            hint = None if form in ANYWHERE else f"it is only for {place}"
            raise _invalid(f"`{form}` cannot be used here", hint)
        self.words.at.needs(_SINCE[form], f"`{form}`")

    def _settled(self, test: Predicate) -> Predicate:
        """With each attribute of an enum that it reads turned into a choice of variants."""
        words = self.words
        if not isinstance(words, TypedWords) or not words.attributes:
            return test
        read = list(facts_read(test))
        attribute = next((fact for fact in read if fact.path in words.attributes), None)
        if attribute is None:
            return test
        values, enum = words.attributes[attribute.path], words.fact(attribute.path[:-1])
        filled = {name: value for name, value in values.items() if value is not None}
        self._count(len(filled))
        if any(fact != attribute for fact in read):
            cases = [(name, substituted(test, attribute, value)) for name, value in filled.items()]
            return any_of(
                all_of([OneOf(enum, (Literal(name),)), self._settled(each)]) for name, each in cases
            )
        passing = (
            name
            for name, each in filled.items()
            if evaluate(test, with_value({}, attribute.path, each.value))
        )
        chosen = OneOf(enum, tuple(map(Literal, passing)))
        return (
            all_of([Defined(enum), chosen])
            if isinstance(test, Defined) and words.may_be_absent(enum)
            else chosen
        )

    def _fact(self, text: Node) -> Fact:
        if not isinstance(text, str) or not PATH.fullmatch(text.strip()):
            hint = "write `path`, `path <op> value`, `defined(path)` or `not ...`"
            if isinstance(text, str) and re.search(r"[*/+]|\s-\s", text):
                hint = NO_ARITHMETIC
            elif isinstance(text, str) and re.search(r"\sin\s", text):
                hint = "write `<path>: {any_of: [...]}`"
            raise _invalid(f"expected a path, and found {describe(text)}", hint)
        return self.words.fact(tuple(text.strip().split(".")))

    def _entry(self, key: str, node: Node, depth: int) -> Predicate:
        if key in CONNECTIVES:
            return CONNECTIVES[key](self._each(node, depth))
        if key == "not":
            return negate(self.read(node, depth + 1))
        if key in ("forall", "exists") and isinstance(node, dict) and "that" in node:
            return self._quantified(key == "forall", node, depth)
        if key == "distinct" and isinstance(node, dict) and "as" in node:
            return self._distinct(node)
        if key == "window" and isinstance(node, dict) and "at" in node:
            return self._window(node)
        if not isinstance(self.words, TypedWords):
            match key, node:
                case "carried", str():
                    return Unmodelled(node)
                case "calculated", [left, str(op), right] if op in COMPARISONS and isinstance(left, dict):
                    return CompareCalculated(
                        self._term(left, depth), COMPARISONS[op], self._term(right, depth)
                    )
        elif key in _INSTEAD and not self.words.knows(key):
            raise _invalid(f"there is no `{key}`", _INSTEAD[key])
        return self._on(key, lambda fact: self._tests(fact, node))

    def _term(self, node: Node, depth: int) -> Term:
        """As a suite holds it."""
        self._count(1)
        match node:
            case {"fact": path}:
                return self._fact(path)
            case {"value": value}:
                return Literal(value)
            case {"function": str(name), "of": list(parts)} if (
                name in list(Function) and depth < limits.PREDICATE_DEPTH
            ):
                return Calculation(Function(name), tuple(self._term(part, depth + 1) for part in parts))
        raise _invalid(f"expected a term, and found {describe(node)}")

    def _tests(self, fact: Fact, node: Node) -> Predicate:
        if isinstance(node, list):
            return self._membership(fact, node, negated=False)
        if isinstance(node, dict):
            return all_of([_under(name, self._test, fact, name, node[name]) for name in sorted(node)])
        self._count(1)
        return self._settled(Compare(fact, Op.EQ, self.words.literal(fact, Op.EQ, node)))

    def _quantified(self, every: bool, node: dict[str, Node], depth: int) -> Predicate:
        binder = node.get("as")
        if node.keys() != {"in", "as", "that"} or not (isinstance(binder, str) and binder.isidentifier()):
            raise _invalid("a quantifier has exactly `in`, a path, `as`, a name, and `that`")
        if isinstance(node["in"], dict) and not every:
            return self._some_row(node, str(binder), depth)
        over = _under("in", self._fact, node["in"])
        outside, self.words = self.words, self.words.binding(str(binder), over)
        body = _under("that", self.read, node["that"], depth + 1)
        self.words = outside
        return Quantified(every, over, str(binder), body)

    def _some_row(self, node: dict[str, Node], binder: str, depth: int) -> Predicate:
        self._admit("exists over rows")
        outside = self._typed()
        entities, name = outside.model.entities, str(node["in"].get("entity"))
        if node["in"].keys() != {"entity"}:
            raise _invalid("`in` is a path, or `{entity: <entity>}`")
        if name not in entities:
            raise Unreadable(
                Code.UNDECLARED_REFERENCE, f"no entity `{name}` is declared", Nearest(name, entities), ("in",)
            )
        self.words = outside.having(binder, Struct(entities[name].readable))
        body = _under("that", self.read, node["that"], depth + 1)
        self.words = outside
        if not any(_joins(each, binder) for each in atoms(body)):
            raise _invalid(f"`that` must tie the row to the candidate, as in `{binder}.<field> == <field>`")
        return SomeRow(name, binder, body)

    def _distinct(self, node: dict[str, Node]) -> Predicate:
        self._admit("distinct")
        binder = str(node["as"])
        if node.keys() - {"by"} != {"in", "as"} or not binder.isidentifier():
            raise _invalid("`distinct` has `in`, a list, `as`, a name, and for a list of structs `by`")
        over = _under("in", self._fact, node["in"])
        outside, self.words = self.words, self.words.binding(binder, over)
        key = _under("by", self._fact, node.get("by", binder))
        inside, self.words = self.words, outside
        if key.path[0] != binder:
            raise _invalid(f"`by` is a path from `{binder}`")
        if isinstance(inside, TypedWords):
            if not isinstance(self._typed().shape(over), ListOf):
                raise Unreadable(Code.TYPE_MISMATCH, f"`{over}` is not a list")
            if key.path in inside.attributes or not _can_be_key(inside.shape(key)):
                hint = f"name a number, text, timestamp or enum with `by: {binder}.<member>`"
                raise Unreadable(Code.TYPE_MISMATCH, f"`{key}` cannot tell items apart", hint)
        return Distinct(over, binder, key)

    def _window(self, node: dict[str, Node]) -> Predicate:
        self._admit("window")
        if node.keys() - {"offset"} != {"at", "days", "from", "to"}:
            raise _invalid("a `window` has `at`, `days`, `from`, `to` and `offset`")
        at = _under("at", self._fact, node["at"])
        if isinstance(self.words, TypedWords) and self.words.shape(at) is not Primitive.TIMESTAMP:
            raise Unreadable(Code.TYPE_MISMATCH, f"`{at}` is no `Timestamp`", steps=("at",))
        days = node["days"]
        if not (isinstance(days, list) and days and all(day in DAYS for day in days)):
            raise Unreadable(Code.INVALID_PREDICATE, f"`days` lists some of {listed(DAYS)}", steps=("days",))
        opens, closes = (_under(key, _minutes, node[key]) for key in ("from", "to"))
        if opens in (closes, 24 * 60):
            raise _invalid("this window is empty", 'a whole day is `from: "00:00", to: "24:00"`')
        offset = _under("offset", _utc_offset, str(node.get("offset", "Z")))
        return Window(
            evolve(at, reads=Reading.INSTANT),
            tuple(sorted(set(map(DAYS.index, days)))),
            opens,
            closes,
            offset,
        )

    def _membership(self, fact: Fact, nodes: list[Node], *, negated: bool) -> Predicate:
        self._count(len(nodes))
        values = [_under(index, self.words.literal, fact, Op.EQ, each) for index, each in enumerate(nodes)]
        return self._settled(OneOf(fact, tuple(values), negated))

    def _test(self, fact: Fact, name: str, node: Node) -> Predicate:
        self._count(1)
        if name in COMPARISONS:
            return self._compared(fact, COMPARISONS[name], node)
        if name in _MEMBERSHIPS:
            return self._membership(fact, _as_list(node), negated=_MEMBERSHIPS[name])
        if name in _PRESENCE:
            wanted = scalar(node) if isinstance(node, str) else node
            if not isinstance(wanted, bool):
                raise _invalid(f"`{name}` takes `true` or `false`")
            test = self._settled(Truthy(fact) if name == "truthy" else Defined(fact))
            return test if wanted else negate(test)
        if name in _IGNORING_CASE:
            return self._of_text(fact, fact, name, node)
        if name == "trimmed":
            return self._trimmed(fact, node)
        raise _invalid(f"there is no operator `{name}`", _INSTEAD.get(name) or Nearest(name, OPERATORS))

    def _trimmed(self, fact: Fact, node: Node) -> Predicate:
        self._admit("trimmed")
        tests = ("equals", "in", *_IGNORING_CASE, *TEXT_OPS)
        if not (isinstance(node, dict) and len(node) == 1 and node.keys() <= set(tests)):
            raise _invalid(f"`trimmed` takes one of {listed(tests, 'or')}")
        ((name, operand),) = node.items()
        for text in map(str, _as_list(operand)):
            starts_blank = name not in (Op.ENDS_WITH, Op.CONTAINS) and text != text.lstrip(_BLANKS)
            ends_blank = name not in (Op.STARTS_WITH, Op.CONTAINS) and text != text.rstrip(_BLANKS)
            if starts_blank or ends_blank or (text and not text.strip(_BLANKS) and name != Op.CONTAINS):
                raise _invalid(f'no trimmed text can match "{text}"')
        return _under(name, self._of_text, fact, _on_text(Function.TRIMMED, fact), name, operand)

    def _of_text(self, fact: Fact, subject: Term, name: str, node: Node) -> Predicate:
        """A test against texts of `subject`, which is the fact or something made of it."""
        if isinstance(self.words, TypedWords) and self.words.shape(fact) is not Primitive.STRING:
            raise Unreadable(Code.TYPE_MISMATCH, f"`{name}` tests text, and `{fact}` is none")
        texts = _as_list(node) if name in ("in", "in_ignore_case") else [node]
        if not texts or not all(isinstance(text, str) for text in texts):
            raise _invalid(f"`{name}` takes text, and here is {describe(node)}")
        self._count(len(texts))
        if name in _IGNORING_CASE:
            self._admit(name)
            subject, texts = _on_text(Function.FOLDED, subject), [text.translate(_FOLDING) for text in texts]
        op = COMPARISONS.get(name, Op.EQ)
        return any_of(self._settled(CompareCalculated(subject, op, Literal(str(text)))) for text in texts)

    def _operand(self, left: Fact, op: Op, node: Node) -> Operand:
        if isinstance(node, str) and op not in TEXT_OPS:
            return self.words.operand(left, op, node)
        if not isinstance(node, dict):
            return self.words.literal(left, op, node)
        match list(node.items()):
            case [("fact", path)]:
                return self.words.other_fact(left, op, self._fact(path))
            case [("param" | "input" as root, str(name))]:
                return self.words.other_fact(left, op, self._fact(f"{root}.{name}"))
            case [("offset", {"fact": path, **rest})] if len(rest) == 1 and rest.keys() <= {
                "add",
                "subtract",
            }:
                ((direction, amount),) = rest.items()
                return self.words.offset(left, op, self._fact(path), str(amount), direction == "subtract")
        raise _invalid("an operand is a value, `{fact: path}` or `{offset: {fact: path, add: n}}`")


def _as_list(node: Node) -> list[Node]:
    return node if isinstance(node, list) else [] if node is None else [node]


def _on_text(function: Function, term: Term) -> Calculation:
    return Calculation(function, (term,), (Primitive.STRING,), Primitive.STRING)


def _can_be_key(shape: object) -> bool:
    unkeyed = (Primitive.JSON, Primitive.BINARY64, Primitive.BYTES, Primitive.DURATION)
    return isinstance(shape, Enumeration | Primitive) and shape not in unkeyed


def _joins(test: Predicate, binder: str) -> bool:
    if not (isinstance(test, Compare) and test.op is Op.EQ and isinstance(test.right, Fact)):
        return False
    return (test.left.path[0] == binder) != (test.right.path[0] == binder)


def _minutes(node: Node) -> int:
    if not (time := _CLOCK.fullmatch(str(node))):
        raise _invalid(f'expected a time such as "21:30", and found {describe(node)}')
    return int(time[0][:2]) * 60 + int(time[0][3:])


def _utc_offset(text: str) -> int:
    if text == "Z":
        return 0
    if text[:1] not in ("+", "-") or not _CLOCK.fullmatch(text[1:]) or _minutes(text[1:]) > 14 * 60:
        raise _invalid(f"`{text}` is no offset", 'write `Z`, or up to "+14:00"; there are no names of zones')
    return _minutes(text[1:]) * (-1 if text[0] == "-" else 1)


def _refuse_other_grammars(bare: str) -> None:
    """`bare` is a predicate's text without what it quotes."""
    if bare.startswith("!"):
        raise _invalid("there is no `!`", "write `not ...`")
    if infix := _INFIX.search(bare):
        key = "all" if infix[1] in ("and", "&&") else "any"
        raise _invalid(
            f"`{infix[1]}` cannot be written inside a predicate's text", f"write `{key}: [..., ...]`"
        )


def _under(step: str | int, read: Callable[..., _Result], *arguments: object) -> _Result:
    try:
        return read(*arguments)
    except Unreadable as problem:
        problem.steps = (step, *problem.steps)
        raise
