"""YAML text to nodes, straight from the parser's events."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from sys import intern
from typing import Any, TypeAlias

from attrs import frozen
from ruamel.yaml import YAML, CBaseLoader, events
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from ess.compiler import limits
from ess.compiler.diagnostics import Code, Gravity
from ess.compiler.nodes import Node, Quoted

Position: TypeAlias = tuple[int, int]
"""Line and column, from 1."""
Positions: TypeAlias = dict[tuple[int, str | int], tuple[Position, Position]]
"""By a container's `id` and a key or index in it: where the key and the value start."""

_NULLS = frozenset({"", "~", "null"})
_STANDARD_TAG = "tag:yaml.org,2002:"
_MERGE = "<<"
_NO_BANG = "negate with `not`, and quote text that starts with `!`"
_NO_KEY: Any = object()
_STILL_OPEN: Any = object()


@frozen
class Flaw:
    code: Code
    message: str
    position: Position
    hint: str | None = None
    gravity: Gravity = Gravity.FATAL


@frozen
class Document:
    root: Node
    flaws: tuple[Flaw, ...] = ()
    is_broken: bool = False
    """Whether a flaw stopped the reading."""
    alias_values: int = 0


class _Broken(Exception):
    def __init__(self, code: Code, message: str, event: Any, hint: str | None = None) -> None:
        self.flaw = Flaw(code, message, _position(event.start_mark), hint)


def read(text: str, positions: Positions | None = None) -> Document:
    """Positions are recorded only on request, since most files are never pointed into."""
    try:
        try:
            return _Builder(positions).build(iter(CBaseLoader(text).get_event, None))
        except (YAMLError, UnicodeError):
            # The C parser knows only YAML 1.1, and refuses the valid `[jira:KEY-1]`.
            return _Builder(positions).build(_pure_events(text))
    except _Broken as broken:
        return Document(None, (broken.flaw,), True)
    except YAMLError as problem:
        return Document(None, (_syntax_flaw(problem, text),), True)


def _pure_events(text: str) -> Iterator[Any]:
    try:
        for event in YAML(typ="safe", pure=True).parse(text):
            if isinstance(event, events.ScalarEvent):
                event.value.encode()
            yield event
    except (ValueError, OverflowError, AssertionError) as problem:
        # An escape that names no character, or a `%YAML` directive of an unknown version.
        raise YAMLError(str(problem)) from problem


def _position(mark: Any) -> Position:
    return mark.line + 1, mark.column + 1


def _syntax_flaw(problem: YAMLError, text: str) -> Flaw:
    if not isinstance(problem, MarkedYAMLError):
        before = text[: getattr(problem, "position", 0)]
        position = before.count("\n") + 1, len(before) - before.rfind("\n")
        return Flaw(Code.INVALID_YAML, f"not valid YAML: {str(problem).splitlines()[0]}", position)
    mark = problem.problem_mark or problem.context_mark
    hint = None
    if "'\\t'" in (problem.problem or ""):
        hint = "indent with spaces, not tabs"
    elif "mapping values are not allowed" in (problem.problem or ""):
        hint = "check the indentation, and quote text that holds `: `"
    elif problem.context and problem.context_mark:
        hint = f"{problem.context} that starts on line {problem.context_mark.line + 1}"
    message = f"not valid YAML: {problem.problem or problem.context}"
    return Flaw(Code.INVALID_YAML, message, _position(mark) if mark else (1, 1), hint)


class _Builder:
    def __init__(self, positions: Positions | None) -> None:
        self.positions = positions
        self.flaws: list[Flaw] = []
        self.anchors: dict[str, Node] = {}
        self.measures: dict[int, tuple[int, int, Node]] = {}
        self.alias_values = 0

    def build(self, stream: Iterable[Any]) -> Document:  # noqa: C901
        # Every event of every file passes through this loop, so the common cases make no call.
        documents: list[Node] = []
        parent: Node = documents
        key, key_event = _NO_KEY, None
        stack: list[tuple[Node, Any, Any, Any]] = []
        positions = self.positions
        for event in stream:
            kind = type(event)
            if kind is events.ScalarEvent:
                if key is _NO_KEY and type(parent) is dict:
                    key, key_event = intern(event.value), event
                    if event.anchor:
                        self.anchors[event.anchor] = key
                    continue
                value: Node = intern(event.value)
                if event.style or event.ctag:
                    value = self._marked_scalar(event)
                elif value in _NULLS:
                    value = None
                if event.anchor:
                    self.anchors[event.anchor] = value
            elif kind is events.MappingStartEvent or kind is events.SequenceStartEvent:
                if event.anchor or event.ctag or len(stack) >= limits.YAML_DEPTH:
                    self._open(event, len(stack))
                stack.append((parent, key, key_event, event))
                parent, key = {} if kind is events.MappingStartEvent else [], _NO_KEY
                continue
            elif kind is events.MappingEndEvent or kind is events.SequenceEndEvent:
                value = parent
                parent, key, key_event, event = stack.pop()
                if kind is events.MappingEndEvent and _MERGE in value:
                    self._merge(value, event)
                if event.anchor:
                    self.anchors[event.anchor] = value
            elif kind is events.AliasEvent:
                value = self._alias(event, len(stack))
            else:
                continue

            if type(parent) is list:
                if positions is not None:
                    positions[id(parent), len(parent)] = (_position(event.start_mark),) * 2
                parent.append(value)
                if parent is documents:
                    _keep_one_document(documents, event)
            elif key is _NO_KEY:
                key, key_event = _key(value, event), event
            else:
                if key in parent:
                    self._repeated(key, key_event)
                else:
                    parent[key] = value
                    if positions is not None:
                        starts = _position(key_event.start_mark), _position(event.start_mark)  # type: ignore[union-attr]
                        positions[id(parent), key] = starts
                key = _NO_KEY
        return Document(documents[0] if documents else None, tuple(self.flaws), False, self.alias_values)

    def _marked_scalar(self, event: Any) -> Node:
        tag = self._tag(event)
        if tag in (None, "str"):
            return Quoted(event.value)
        return None if tag == "null" else event.value

    def _open(self, event: Any, depth: int) -> None:
        _check_depth(depth + 1, event)
        self._tag(event)
        if event.anchor:
            self.anchors[event.anchor] = _STILL_OPEN

    def _tag(self, event: Any) -> str | None:
        if event.ctag is not None and str(event.ctag) == "!":
            message, position = "YAML takes this `!` for a tag, and drops it", _position(event.start_mark)
            self.flaws.append(Flaw(Code.INVALID_YAML, message, position, _NO_BANG, Gravity.MISTAKE))
        return _standard_tag(event)

    def _repeated(self, key: str, event: Any) -> None:
        message = f"the key `{key}` is written twice"
        self.flaws.append(Flaw(Code.DUPLICATE_KEY, message, _position(event.start_mark)))

    def _alias(self, event: Any, depth: int) -> Node:
        if event.anchor not in self.anchors:
            raise _Broken(Code.INVALID_YAML, f"no anchor `&{event.anchor}` comes before this alias", event)
        value = self.anchors[event.anchor]
        if value is _STILL_OPEN:
            raise _Broken(Code.INVALID_YAML, f"the alias `*{event.anchor}` holds itself", event)
        size, height = self._measure(value)
        _check_depth(depth + height, event)
        self.alias_values += size
        if self.alias_values > limits.ALIAS_VALUES:
            message = f"aliases expand to more than the limit of {limits.ALIAS_VALUES:,} values"
            raise _Broken(Code.LIMIT_EXCEEDED, message, event)
        return value

    def _measure(self, node: Node) -> tuple[int, int]:
        """The size and the height of a node's expansion, found without expanding it."""
        if not isinstance(node, dict | list):
            return 1 + len(node or "") // 64, 0
        if id(node) not in self.measures:
            parts = [*node, *node.values()] if isinstance(node, dict) else node
            measured = [self._measure(part) for part in parts]
            size, height = sum(each[0] for each in measured), max((each[1] for each in measured), default=0)
            # Holding the node keeps its `id` from being used again.
            self.measures[id(node)] = size + 1, height + 1, node
        return self.measures[id(node)][:2]

    def _merge(self, mapping: dict[str, Node], event: Any) -> None:
        merged = mapping.pop(_MERGE)
        for source in merged if isinstance(merged, list) else [merged]:
            if not isinstance(source, dict):
                raise _Broken(Code.INVALID_YAML, "`<<` takes a mapping, or a list of mappings", event)
            for key in [key for key in source if key not in mapping]:
                mapping[key] = source[key]
                if self.positions is not None:
                    self.positions[id(mapping), key] = self.positions[id(source), key]


def _standard_tag(event: Any) -> str | None:
    if event.ctag is None or (tag := str(event.ctag)) == "!":
        return None
    name = tag.removeprefix(_STANDARD_TAG)
    if name not in ("str", "int", "float", "bool", "null", "timestamp", "map", "seq"):
        raise _Broken(Code.INVALID_YAML, f"the tag `{tag}` means nothing in a specification", event, _NO_BANG)
    return name


def _check_depth(depth: int, event: Any) -> None:
    if depth > limits.YAML_DEPTH:
        raise _Broken(Code.LIMIT_EXCEEDED, f"nested deeper than the limit of {limits.YAML_DEPTH}", event)


def _key(value: Node, event: Any) -> str:
    if not isinstance(value, str):
        raise _Broken(
            Code.INVALID_YAML, "a key must be text", event, "quote text that starts with `{` or `[`"
        )
    return str(value)


def _keep_one_document(documents: list[Node], event: Any) -> None:
    """Empty documents, such as the one after a closing `---`, are dropped."""
    if documents[-1] is None:
        documents.pop()
    elif len(documents) > 1:
        raise _Broken(Code.INVALID_YAML, "a file holds one YAML document, and this is a second", event)
