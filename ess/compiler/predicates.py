"""The two spellings of a predicate, text and data, read into its normal form."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from typing import TypeVar

from ess.compiler import limits
from ess.compiler.diagnostics import Code, Nearest, Unreadable
from ess.compiler.nodes import Node, describe, scalar
from ess.compiler.words import PATH, Words
from ess.errors import EssError
from ess.model.data import Unmodelled, Value
from ess.model.evaluation import TEXT_TESTS
from ess.model.predicates import (
    ALWAYS,
    NEVER,
    Compare,
    Defined,
    Fact,
    OneOf,
    Op,
    Operand,
    Predicate,
    Quantified,
    Truthy,
    all_of,
    any_of,
    negate,
)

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
_CONNECTIVES: dict[str, Callable[[Iterable[Predicate]], Predicate]] = {
    **dict.fromkeys(("all", "and", "all_of"), all_of),
    **dict.fromkeys(("any", "or"), any_of),
    **dict.fromkeys(("none", "none_of_these"), lambda parts: negate(any_of(parts))),
}
_CONSTANTS = {"always": ALWAYS, "true": ALWAYS, "never": NEVER, "false": NEVER}
CARRIED_FORMS = ("equals_ignore_case", "in_ignore_case", "distinct", "window", "trimmed", "missing")
CARRIED_FUNCTIONS = ("sha256", "base64url", "ascii", "coalesce", "trimmed")

_QUOTED = re.compile(r""""[^"]*"|(?<!\w)'[^']*'""")
_INFIX = re.compile(r"\s(and|or|&&|\|\|)\s")
_CARRIED_CALL = re.compile(rf"\b({'|'.join(CARRIED_FUNCTIONS)})\(")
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
        if self.words.is_authored:
            _refuse_other_grammars(text)
        if call := _PRESENCE_CALL.fullmatch(text):
            present = Defined(self._fact(call[2]))
            return negate(present) if call[1] == "missing" else present
        if (operator := _OPERATOR.search(text)) is None:
            return Truthy(self._fact(text))
        left, op, right = (
            self._fact(text[: operator.start()]),
            Op(operator[0]),
            text[operator.end() :].strip(),
        )
        if not right or right[0] in "=<>":
            raise _invalid(f"`{text}` compares with nothing", "the operators are `==` `!=` `<` `<=` `>` `>=`")
        return Compare(left, op, self.words.operand(left, op, right))

    def _fact(self, text: Node) -> Fact:
        if not isinstance(text, str) or not PATH.fullmatch(text.strip()):
            hint = "write `path`, `path <op> value`, `defined(path)` or `not ...`"
            raise _invalid(f"expected a path, and found {describe(text)}", hint)
        return self.words.fact(tuple(text.strip().split(".")))

    def _entry(self, key: str, node: Node, depth: int) -> Predicate:
        if key in _CONNECTIVES:
            return _CONNECTIVES[key](self._each(node, depth))
        if key == "not":
            return negate(self.read(node, depth + 1))
        if key in ("forall", "exists") and isinstance(node, dict) and "that" in node:
            return self._quantified(key == "forall", node, depth)
        if key == "carried" and isinstance(node, str) and not self.words.is_authored:
            return Unmodelled(node)
        if (key in CARRIED_FORMS and not self.words.knows(key)) or _CARRIED_CALL.search(key):
            raise Unreadable
        fact = self._fact(key)
        if isinstance(node, list):
            return self._membership(fact, node, negated=False)
        if isinstance(node, dict):
            return all_of([_under(name, self._test, fact, name, node[name]) for name in sorted(node)])
        self._count(1)
        return Compare(fact, Op.EQ, self.words.literal(fact, Op.EQ, node))

    def _quantified(self, every: bool, node: dict[str, Node], depth: int) -> Predicate:
        binder = node.get("as")
        if node.keys() != {"in", "as", "that"} or not (isinstance(binder, str) and binder.isidentifier()):
            raise _invalid("a quantifier has exactly `in`, a path, `as`, a name, and `that`")
        over = _under("in", self._fact, node["in"])
        outside, self.words = self.words, self.words.binding(str(binder), over)
        body = _under("that", self.read, node["that"], depth + 1)
        self.words = outside
        return Quantified(every, over, str(binder), body)

    def _membership(self, fact: Fact, nodes: list[Node], *, negated: bool) -> Predicate:
        self._count(len(nodes))
        values = [_under(index, self.words.literal, fact, Op.EQ, each) for index, each in enumerate(nodes)]
        return OneOf(fact, tuple(values), negated)

    def _test(self, fact: Fact, name: str, node: Node) -> Predicate:
        self._count(1)
        if name in COMPARISONS:
            return Compare(fact, COMPARISONS[name], self._operand(fact, COMPARISONS[name], node))
        if name in _MEMBERSHIPS:
            nodes = node if isinstance(node, list) else [] if node is None else [node]
            return self._membership(fact, nodes, negated=_MEMBERSHIPS[name])
        if name in _PRESENCE:
            wanted = scalar(node) if isinstance(node, str) else node
            if not isinstance(wanted, bool):
                raise _invalid(f"`{name}` takes `true` or `false`")
            test = Truthy(fact) if name == "truthy" else Defined(fact)
            return test if wanted else negate(test)
        if name in CARRIED_FORMS:
            raise Unreadable
        raise _invalid(
            f"there is no operator `{name}`", Nearest(name, [*COMPARISONS, *_MEMBERSHIPS, *_PRESENCE])
        )

    def _operand(self, left: Fact, op: Op, node: Node) -> Operand:
        if isinstance(node, str) and _CARRIED_CALL.search(node) and op not in TEXT_TESTS:
            raise Unreadable
        if isinstance(node, str) and op not in TEXT_TESTS:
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
                return self.words.offset(left, self._fact(path), str(amount), direction == "subtract")
        raise _invalid("an operand is a value, `{fact: path}` or `{offset: {fact: path, add: n}}`")


def _refuse_other_grammars(text: str) -> None:
    bare = _QUOTED.sub('""', text)
    if _CARRIED_CALL.search(bare):
        raise Unreadable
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
