"""One look at a tree. Files are read when first needed and never again, so a look is self-consistent."""

from __future__ import annotations

import functools
from collections.abc import Callable, Hashable, Iterable
from typing import TYPE_CHECKING, Generic, Protocol, TypeVar

from attrs import evolve

from ess import files
from ess.errors import EssError
from ess.regen import names
from ess.regen.chain import AGENT, INPUT, Chain, Position, with_lf
from ess.regen.names import Reference
from ess.regen.node import FormatError, Node, UnmatchedError, parse_node, unparsed
from ess.regen.project import RegenError, clean_path

if TYPE_CHECKING:
    from ess.compiler import trees
    from ess.regen.typed import Specification

_Key = TypeVar("_Key", bound=Hashable)
_Result = TypeVar("_Result")

# A run and a search of history meet the same unchanged nodes again and again.
_parse_node = functools.lru_cache(maxsize=4096)(parse_node)


class Source(Protocol):
    """The working tree, or a commit."""

    def read(self, path: str) -> bytes: ...

    def specification(self, path: str) -> trees.Tree:
        """The ESS specification at a path."""


class _Once(Generic[_Key, _Result]):
    """A function that remembers its answers, refusals included."""

    def __init__(self, function: Callable[[_Key], _Result]) -> None:
        self._function = function
        self._answers: dict[_Key, _Result | EssError] = {}

    def __call__(self, key: _Key) -> _Result:
        if key not in self._answers:
            try:
                self._answers[key] = self._function(key)
            except EssError as refusal:
                self._answers[key] = refusal
        answer = self._answers[key]
        if isinstance(answer, EssError):
            raise answer.with_traceback(None)
        return answer


class Tree:
    def __init__(self, source: Source) -> None:
        self.source = source
        self._read = _Once(source.read)
        self._specification = _Once(self._compiled)
        self.node = _Once(self._node)
        self.position = _Once(self._position)

    def read(self, path: str) -> bytes:
        return self._read(clean_path(path))

    def text(self, path: str) -> str:
        """A file as a chain holds it. A byte order mark stays, since it is hashed."""
        return files.decode(with_lf(self.read(path)), path, keep_bom=True)

    def output(self, name: str) -> str:
        output = self._sound_node(names.spec_name(name)).output
        if output is None:
            raise RegenError(f"{names.spec_name(name)} has no `output`")
        return output

    def chain(self, name: str) -> Chain:
        node = self._sound_node(name)
        listed = _in_chain_order(Reference.parse(value.text) for value in node.fields.depends_on)
        inherited = map(Reference.parse, names.ancestors(name))
        positions = map(self._position_or_blank, [*inherited, *listed, Reference.parse(name)])
        constraints = tuple(position for position in positions if position.content)
        text = node.instructions
        instructions = None if text is None else Position.of(f"{AGENT}{name}]", text)
        return Chain(name, constraints, instructions, self._input(node))

    def check_qualifiers(self, name: str) -> None:
        for value in self.node(name).fields.references:
            self.position(Reference.parse(value.text))

    def _position_or_blank(self, reference: Reference) -> Position:
        """An unmatched qualifier is an error, yet the format gives its chain a hash, which status can use."""
        try:
            return self.position(reference)
        except UnmatchedError:
            return Position.of(reference.label, "")

    def _input(self, node: Node) -> Position | None:
        if node.fields.input is None:
            return None
        position = self._position_or_blank(Reference.parse(node.fields.input.text))
        return evolve(position, label=f"{INPUT}{position.label}]")

    def _node(self, name: str) -> Node:
        if not names.is_node_name(name):
            return unparsed(name, 1, "a node's name cannot hold ( ) ; : \\ or a control character", "scan")
        try:
            return _parse_node(name, self.read(names.node_file(name)))
        except EssError as problem:
            return unparsed(name, 1, str(problem).removeprefix(f"{names.node_file(name)}: "))

    def _sound_node(self, name: str) -> Node:
        node = self.node(name)
        if node.problems:
            raise FormatError(node.problems)
        return node

    def _position(self, reference: Reference) -> Position:
        match reference.kind:
            case "SPEC":
                content = self._sound_node(reference.name).public_text(reference.qualifier)
            case "ARTIFACT":
                content = self._generated(reference.name)
            case "ESS":
                compiled = self._specification(clean_path(reference.path))
                return Position.of(reference.label, compiled.text(reference.qualifier), compiled)
            case _:
                content = self.text(reference.path)
        return Position.of(reference.label, content)

    def _compiled(self, path: str) -> Specification:
        # Most trees have no typed position, and so need neither the compiler nor the graph.
        from ess.regen.typed import Specification

        return Specification.read(self.source.specification(path))

    def _generated(self, name: str) -> str:
        output = self.output(name)
        try:
            return self.text(output)
        except EssError as problem:
            raise RegenError(f"it needs {name} ({problem})") from problem


def _in_chain_order(references: Iterable[Reference]) -> list[Reference]:
    listed = set(references)
    whole = {reference.name for reference in listed if reference.qualifier is None}
    kept = [reference for reference in listed if reference.qualifier is None or reference.name not in whole]
    # Code points sort as their UTF-8 bytes do.
    return sorted(kept, key=lambda reference: (reference.name, reference.qualifier or ""))
