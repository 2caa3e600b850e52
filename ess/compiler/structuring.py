"""Nodes to the classes of `syntax`, strictly: nothing is coerced, and nothing is dropped unseen.

A hook that cannot read all of its node raises `_Partial`, with what it did read. The oddities rise,
gaining a step at each level, to the nearest `Holder`.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from functools import cache, partial
from inspect import get_annotations
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NamedTuple, TypeAlias, Union, get_args, get_origin

from cattrs import BaseConverter

from ess.compiler.diagnostics import Code, Hint, Nearest, listed
from ess.compiler.nodes import BOOLEANS, Node, Quoted, Step, describe, name_of
from ess.compiler.syntax import Holder, Oddity, Record
from ess.errors import nearest

_Hook: TypeAlias = Callable[[Node, Any], Any]
_NOTHING: Any = object()
_WHOLE_NUMBER = re.compile(r"[-+]?\d{1,18}", re.ASCII)


class Key(NamedTuple):
    name: str
    attribute: str
    type: Any
    """Without its `| None`."""
    needed: bool


class _Partial(Exception):
    def __init__(self, result: Any, oddities: list[Oddity]) -> None:
        self.result, self.oddities = result, oddities

    def under(self, step: Step) -> list[Oddity]:
        return [oddity._replace(steps=(step, *oddity.steps)) for oddity in self.oddities]


def structure(node: Node, cls: Any, *, mend: bool) -> tuple[Any, list[Oddity]]:
    """The result, or `None` if there is none, and the oddities that no holder in it keeps.

    With `mend`, a misspelt key is also read as the key that was meant, so that one mistake is one error.
    """
    try:
        return _converter(mend).structure(node, cls), []
    except _Partial as rest:
        return None if rest.result is _NOTHING else rest.result, rest.oddities


def keys_of(cls: type[Record]) -> Iterator[Key]:
    for owner in reversed(cls.__mro__):
        for name, declared in () if owner in (Record, Holder) else get_annotations(owner).items():
            if _is_a(Union)(declared) or _is_a(UnionType)(declared):
                declared = next(each for each in get_args(declared) if each is not NoneType)
            yield Key(name.rstrip("_"), name, declared, not hasattr(cls, name))


@cache
def _converter(mend: bool) -> BaseConverter:
    converter = BaseConverter()
    converter.register_structure_hook(str, _text)
    converter.register_structure_hook(bool, _boolean)
    converter.register_structure_hook(int, _whole_number)
    converter.register_structure_hook_func(_is_a(Annotated), lambda node, _: node)
    converter.register_structure_hook_func(_is_a(Literal), _choice)
    for applies, factory in (
        (_is_a(tuple), partial(_list_hook, converter)),
        (_is_a(Mapping), partial(_mapping_hook, converter)),
        (_is_record, lambda cls: _RecordHook(converter, cls, mend).structure),
    ):
        converter.register_structure_hook_factory(applies, factory)
    return converter


def _is_record(cls: Any) -> bool:
    return isinstance(cls, type) and issubclass(cls, Record)


def _is_a(origin: object) -> Callable[[Any], bool]:
    return lambda cls: get_origin(cls) is origin


def _expected(what: str, node: Node, hint: Hint = None) -> _Partial:
    message = f"expected {what}, and found {describe(node)}"
    return _Partial(_NOTHING, [Oddity((), node, Code.INVALID_VALUE, message, hint)])


def _text(node: Node, _: Any) -> str:
    if type(node) is str:
        return node
    if isinstance(node, Quoted):
        return str(node)
    raise _expected("text", node, "quote text that holds `: `" if isinstance(node, dict) else None)


def _boolean(node: Node, _: Any) -> bool:
    if type(node) is str and node in BOOLEANS:
        return BOOLEANS[node]
    raise _expected("`true` or `false`", node)


def _whole_number(node: Node, _: Any) -> int:
    if type(node) is str and _WHOLE_NUMBER.fullmatch(node):
        return int(node)
    raise _expected("a whole number", node)


def _choice(node: Node, cls: Any) -> str:
    if node in cls.__args__:
        return str(node)
    raise _expected(listed(cls.__args__, "or"), node, Nearest(str(node), cls.__args__))


def _list_hook(converter: BaseConverter, cls: Any) -> _Hook:
    item_type = get_args(cls)[0]
    hook = converter.get_structure_hook(item_type)

    def structure_list(node: Node, _: Any) -> tuple[Any, ...]:
        if type(node) is not list:
            raise _expected("a list", node, f"write `[{node}]`" if isinstance(node, str) else None)
        items, oddities = [], []
        for index, item in enumerate(node):
            try:
                items.append(hook(item, item_type))
            except _Partial as rest:
                oddities += rest.under(name_of(item) or index)
                if rest.result is not _NOTHING:
                    items.append(rest.result)
        if oddities:
            raise _Partial(tuple(items), oddities)
        return tuple(items)

    return structure_list


def _mapping_hook(converter: BaseConverter, cls: Any) -> _Hook:
    value_type = get_args(cls)[1]
    hook = converter.get_structure_hook(value_type)
    may_be_blank = _is_record(value_type) or get_origin(value_type) is Mapping

    def structure_mapping(node: Node, _: Any) -> dict[str, Any]:
        if type(node) is not dict:
            raise _expected("a mapping", node)
        entries, oddities = {}, []
        for key, value in node.items():
            try:
                entries[key] = hook({} if value is None and may_be_blank else value, value_type)
            except _Partial as rest:
                oddities += rest.under(key)
                if rest.result is not _NOTHING:
                    entries[key] = rest.result
        if oddities:
            raise _Partial(entries, oddities)
        return entries

    return structure_mapping


class _RecordHook:
    def __init__(self, converter: BaseConverter, cls: type[Record], mend: bool) -> None:
        self.cls, self.mend = cls, mend
        self.holds = issubclass(cls, Holder)
        keys = list(keys_of(cls))
        self.readers = {
            key.name: (key.attribute, converter.get_structure_hook(key.type), key.type) for key in keys
        }
        self.readers |= {other: self.readers[key] for other, key in cls.synonyms.items()}
        self.needed = frozenset(key.attribute for key in keys if key.needed)
        self.required = self.needed | set(cls.expected)

    def structure(self, node: Node, _: Any) -> Any:
        if type(node) is not dict:
            if self.cls.bare_key is None or not isinstance(node, str):
                keys = None if self.cls.bare_key else f"its keys are {listed(self.readers)}"
                raise _expected("a name" if self.cls.bare_key else "a mapping", node, keys)
            node = {self.cls.bare_key: node}
        values: dict[str, Any] = {}
        oddities: list[Oddity] = []
        for key, value in node.items():
            reader = self.readers.get(key)
            if reader is None or reader[0] in values:
                reader = self._stray(key, node, values, oddities)
            if reader is None or value is None:
                continue
            attribute, hook, declared = reader
            try:
                values[attribute] = value if declared is str and type(value) is str else hook(value, declared)
            except _Partial as rest:
                oddities += rest.under(key)
                if rest.result is not _NOTHING:
                    values[attribute] = rest.result
        if not values.keys() >= self.required:
            self._lacking(node, values, oddities)
        if self.holds:
            return self.cls(**values, node=node, oddities=tuple(oddities))
        if oddities:
            raise _Partial(self.cls(**values), oddities)
        return self.cls(**values)

    def _stray(self, key: str, node: Node, values: dict[str, Any], oddities: list[Oddity]) -> Any:
        """Note a key that has no reader, and give the reader of the key that was meant, if any."""
        note = partial(Oddity, (key,), node[key])
        if key in self.readers:
            oddities.append(note(Code.DUPLICATE_KEY, f"`{key}` says again what another key has said"))
        elif key.endswith(">") and node[key] is None:
            oddities.append(self._split_type(key, node, values))
        else:
            known = [name for name in self.readers if name not in node]
            keys = f"the keys here are {listed(self.readers, most=40)}"
            hint = self.cls.instead.get(key) or Nearest(key, known, keys)
            oddities.append(note(Code.UNKNOWN_KEY, f"unknown key `{key}`", hint))
            if self.mend and len(oddities) < 100:
                return self.readers.get(nearest(key, known) or "")
        return None

    def _split_type(self, key: str, node: Node, values: dict[str, Any]) -> Oddity:
        keys = list(node)
        before = keys[keys.index(key) - 1]
        whole = f"{node[before]}, {key}"
        if before in self.readers and self.readers[before][2] is str:
            values[self.readers[before][0]] = whole
        message = f"YAML splits `{whole}` at its comma"
        return Oddity((key,), None, Code.INVALID_YAML, message, f'quote it: `{before}: "{whole}"`')

    def _lacking(self, node: Node, values: dict[str, Any], oddities: list[Oddity]) -> None:
        faulty = {
            self.readers[key][0] for key in self.readers if any(each.steps[0] == key for each in oddities)
        }
        for attribute in sorted(self.required - values.keys() - faulty):
            spelt = [key for key, reader in self.readers.items() if reader[0] == attribute]
            owner = f"`{name}`" if (name := name_of(node)) else f"this {self.cls.__name__.lower()}"
            message, hint = f"{owner} has no `{spelt[-1]}`", self.cls.instead.get(attribute)
            oddities.append(Oddity((spelt[-1],), None, Code.MISSING_KEY, message, hint))
        if not values.keys() >= self.needed:
            whole = [each._replace(steps=(), node=node, below=each.steps + each.below) for each in oddities]
            raise _Partial(_NOTHING, whole)
