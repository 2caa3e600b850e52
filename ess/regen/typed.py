"""Typed positions: an ESS construct and all that it depends on, as text that only its meaning moves."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any, get_args

import attrs

from ess import exact_json
from ess.closure import Edge, Verb, dependency_graph
from ess.closure.graph import ref_order
from ess.closure.witnesses import witnesses
from ess.compiler import Compiler, Tolerance
from ess.compiler.trees import Texts, Tree
from ess.delta import diff
from ess.errors import did_you_mean
from ess.model.canonical import parts
from ess.model.commands import Source
from ess.model.data import Carried
from ess.model.predicates import Invariant, Predicate
from ess.model.refs import Kind, Ref
from ess.model.system import FAMILIES, Model
from ess.model.types import TypeRef
from ess.regen.project import RegenError

_NAMED = tuple(kind for kind in FAMILIES if kind not in (Kind.CONVERSION, Kind.TOPOLOGY))


class Specification:
    def __init__(self, model: Model, texts: Mapping[str, str]) -> None:
        self.model, self.texts = model, texts

    @classmethod
    def read(cls, tree: Tree) -> Specification:
        compiled = Compiler().compile(tree)
        return cls(compiled.model, {name: file.text for name, file in compiled.findings.files.items()})

    @classmethod
    def unpacked(cls, packed: str) -> Specification:
        texts = exact_json.parse(packed)
        return cls(Compiler().compile(Texts(texts), Tolerance.EARLIER).model, texts)

    @cached_property
    def packed(self) -> str:
        """The files, from which a later run can compile this revision again."""
        return exact_json.compact(self.texts)

    def text(self, construct: str | None) -> str:
        model = self.model
        lines = [
            f"system {model.system}, format ess/{model.format}",
            *_entries({"carried": _plain(model.carried)}),
        ]
        for ref in sorted(self.ways_from(construct), key=ref_order):
            if not ref.member and ref.kind in FAMILIES:
                declared = _plain(model.family(ref.kind)[ref.name])
                lines += [
                    "",
                    str(ref),
                    *_entries(
                        {key: value for key, value in declared.items() if key not in ("name", "domain")}
                    ),
                ]
        return "\n".join(lines) + "\n"

    def changes_since(self, before: Specification, construct: str | None) -> str:
        """Each change to what the construct depends on, with its path to the construct and its witness."""
        old, new = before.ways_from(construct), self.ways_from(construct)
        delta = diff(before.model, self.model)
        witnessed, lines = witnesses(delta).witnessed, []
        for change in delta:
            ways = new if change.subject in new else old
            if change.subject in ways or (
                change.subject.kind is Kind.SYSTEM
                and (change.is_unmodelled or change.kind == "format-changed")
            ):
                lines.append(f"{change.id}: {change.sentence}")
                ref = change.subject
                while edge := ways.get(ref):
                    lines.append(f"  -> {edge}")
                    ref = edge.dependent if edge.dependency == ref else edge.dependency
                if witness := witnessed.get(change.id):
                    lines += (f"  call: {call}" for call in witness.calls)
                    lines += [f"  was:  {witness.was}", f"  is:   {witness.now}"]
        return "".join(f"{line}\n" for line in lines)

    def ways_from(self, construct: str | None) -> dict[Ref, Edge | None]:
        """All that the construct depends on, each with the edge by which it was first reached."""
        ways: dict[Ref, Edge | None] = dict.fromkeys(self._roots(construct))
        pending = deque(ways)
        while pending:
            for edge, reached in self._onward(pending.popleft()):
                if reached not in ways:
                    ways[reached] = edge
                    pending.append(reached)
        return ways

    @cached_property
    def _graph(self) -> Any:
        return dependency_graph(self.model)

    def _roots(self, construct: str | None) -> list[Ref]:
        """A domain stands for all its members, and no name at all for the whole specification."""
        declared = [
            (Ref(kind, name), each)
            for kind in (_NAMED if construct else FAMILIES)
            for name, each in self.model.family(kind).items()
        ]
        roots = [
            ref
            for ref, each in declared
            if construct in (None, ref.name) or getattr(each, "domain", None) == construct
        ]
        if construct is not None and not roots:
            hint = did_you_mean(construct, [ref.name for ref, _ in declared])
            raise RegenError(f"`{self.model.system}` has no construct `{construct}`{hint}")
        return roots

    def _onward(self, ref: Ref) -> Iterator[tuple[Edge, Ref]]:
        if ref.kind is Kind.COMMAND:
            for outcome in self.model.commands[ref.name].outcomes:
                branch = Ref(Kind.OUTCOME, ref.name, outcome.name)
                yield Edge(branch, Verb.BRANCH_OF, ref), branch
        for other in sorted(self._graph[ref], key=ref_order):
            yield Edge(ref, self._graph[ref][other]["verb"], other), other


def _entries(declared: Mapping[str, Any]) -> Iterator[str]:
    for key, value in declared.items():
        if isinstance(value, list) and any(isinstance(item, dict) for item in value):
            yield from (f"  {key}:", *(f"    - {exact_json.one_line(item)}" for item in value))
        elif isinstance(value, dict) and key == "body":
            yield from _entries(value)
        elif value != []:
            yield f"  {key}: {exact_json.one_line(value)}"


def _plain(value: Any) -> Any:
    """What counts for equality and is not a default, with mappings sorted."""
    if isinstance(value, get_args(TypeRef)):
        return str(value)
    if isinstance(value, Invariant | Carried):
        return _plain(value.predicate) if isinstance(value, Invariant) else parts.carried((value,))
    if isinstance(value, get_args(Predicate)):
        return parts.predicate(value)
    if isinstance(value, get_args(Source)):
        return parts.source(value)
    if attrs.has(type(value)):
        held = ((each, getattr(value, each.name)) for each in attrs.fields(type(value)) if each.eq)
        return {each.name: _plain(found) for each, found in held if found != each.default and found != {}}
    if isinstance(value, Mapping):
        return {key: _plain(value[key]) for key in sorted(value)}
    return [_plain(item) for item in value] if isinstance(value, tuple) else value
