"""Every declaration by name, and the model as far as it has been built."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from typing import Any, NamedTuple

from ess.compiler.diagnostics import Code, Nearest, Unreadable
from ess.compiler.lowering.header import OpenFile
from ess.compiler.nodes import Node, Step, Steps
from ess.compiler.places import Place
from ess.compiler.predicates import PredicateReader
from ess.compiler.type_expressions import parse_type
from ess.compiler.words import TypedWords
from ess.model.predicates import Invariant, Predicate
from ess.model.refs import Kind
from ess.model.scopes import Scope
from ess.model.system import FAMILIES, Model
from ess.model.types import Field, TypeRef, names_in

NEWEST_KNOWN_FORMAT = 37


class Entry(NamedTuple):
    written: Any
    at: Place
    domain: str = ""


class Index:
    def __init__(self, model: Model, header: OpenFile, files: list[OpenFile], is_whole: bool) -> None:
        self.model, self.header, self.files = model, header, files
        self.is_whole = is_whole
        """False when an error kept declarations from being read, so that a missing name proves nothing."""
        self.entries: Mapping[Kind, dict[str, Entry]] = {kind: {} for kind in FAMILIES}
        self.origins: dict[tuple[Kind, str], tuple[str, Steps]] = {}
        self.type_names: set[str] = set()
        """Those of the entities' states too."""
        self.unread: set[str] = set()
        """Names that are declared in a form that is only carried."""
        self.has_unknown_keys = model.format > NEWEST_KNOWN_FORMAT
        """Such a key, in a later format, may declare a name."""
        self.plain_fields: dict[object, Field] = {}
        self._types: dict[str, TypeRef] = {}

    def add(self, kind: Kind, declaration: Any) -> None:
        getattr(self.model, FAMILIES[kind])[declaration.name] = declaration

    def names(self, kind: Kind) -> Collection[str]:
        return self.type_names if kind is Kind.TYPE else self.entries[kind]

    def resolves(self, kind: Kind, name: str, at: Place, *steps: Step) -> bool:
        """Whether `name` is declared. If it is not, that is reported, and what `steps` lead to is carried."""
        if name in self.names(kind):
            return True
        at.carry(*steps)
        if self.is_whole and name not in self.unread:
            other = next((each for each, named in self.entries.items() if name in named), None)
            message = f"no {kind} `{name}` is declared" + (f", though it names {_a(other)}" if other else "")
            hint = Nearest(name, self.names(kind))
            report = at.doubt if self.has_unknown_keys else at.error
            report(Code.UNDECLARED_REFERENCE, message, *steps, hint=hint, cause=f"{kind} {name}")
        return False

    def declared(self, kind: Kind, names: Iterable[str], at: Place, *steps: Step) -> tuple[str, ...]:
        return tuple(name for name in names if self.resolves(kind, name, at, *steps, name))

    def type(self, text: str | None, at: Place, *steps: Step) -> TypeRef:
        if text is None:
            return at.carry(*steps)
        if text not in self._types:
            try:
                parsed = parse_type(text)
            except Unreadable as problem:
                return at.give_up(problem, *steps)
            if not all(self.resolves(Kind.TYPE, name, at, *steps) for name in names_in(parsed)):
                return at.carry(*steps)
            self._types[text] = parsed
        return self._types[text]

    def predicate(self, node: Node, scope: Scope, at: Place, *steps: Step) -> Predicate:
        try:
            return PredicateReader(TypedWords(self.model, scope, at.below(*steps))).read(node)
        except Unreadable as problem:
            return at.give_up(problem, *steps)

    def invariants(self, nodes: Iterable[Node], scope: Scope, at: Place) -> tuple[Invariant, ...]:
        return tuple(
            Invariant(
                self.predicate(node, scope, at, "invariants", number),
                str(node) if isinstance(node, str) else None,
            )
            for number, node in enumerate(nodes)
        )


def _a(kind: Kind) -> str:
    return f"an {kind}" if kind[0] in "aeiou" else f"a {kind}"
