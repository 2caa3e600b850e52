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
from typing import Annotated, Any, Literal, TypeAlias, Union, get_args, get_origin

from attrs import evolve, frozen

from ess.compiler.diagnostics import Code, Hint, Nearest, listed
from ess.compiler.nodes import BOOLEANS, Node, Quoted, Step, describe, name_of
from ess.compiler.syntax import Holder, Oddity, Record
from ess.errors import nearest

_Hook: TypeAlias = Callable[[Node], Any]
_NOTHING: Any = object()
_UNIONS: tuple[object, ...] = (Union, UnionType)
_WHOLE_NUMBER = re.compile(r"[-+]?\d{1,18}", re.ASCII)


@frozen
class Key:
    name: str
    attribute: str
    type: Any
    """Without its `| None`."""
    needed: bool


class _Partial(Exception):
    def __init__(self, result: Any, oddities: list[Oddity]) -> None:
        self.result, self.oddities = result, oddities

    def under(self, step: Step) -> list[Oddity]:
        return [evolve(oddity, steps=(step, *oddity.steps)) for oddity in self.oddities]


class UnknownKey(Exception):
    """Met without being told whether to mend it."""


def structure(node: Node, cls: Any, *, mend: bool | None) -> tuple[Any, list[Oddity]]:
    """The result, or `None` if there is none, and the oddities that no holder in it keeps.

    With `mend`, a misspelt key is also read as the key that was meant, so that one mistake is one error.
    With `None`, an unknown key raises `UnknownKey`, so a result is what either choice would give.
    """
    try:
        return _hook(cls, mend)(node), []
    except _Partial as rest:
        return None if rest.result is _NOTHING else rest.result, rest.oddities


def keys_of(cls: type[Record]) -> Iterator[Key]:
    for owner in reversed(cls.__mro__):
        for name, declared in () if owner in (Record, Holder) else get_annotations(owner).items():
            if get_origin(declared) in _UNIONS:
                declared = next(each for each in get_args(declared) if each is not NoneType)
            yield Key(name.rstrip("_"), name, declared, not hasattr(cls, name))


@cache
def _hook(cls: Any, mend: bool | None) -> _Hook:
    origin = get_origin(cls)
    if origin is Annotated:
        return lambda node: node
    if origin is Literal:
        return partial(_choice, get_args(cls))
    if origin is tuple:
        return _list_hook(_hook(get_args(cls)[0], mend))
    if origin is Mapping:
        return _mapping_hook(get_args(cls)[1], mend)
    scalars: dict[type, _Hook] = {str: _text, bool: _boolean, int: _whole_number}
    return scalars.get(cls) or _RecordHook(cls, mend).structure


def _expected(what: str, node: Node, hint: Hint = None) -> _Partial:
    message = f"expected {what}, and found {describe(node)}"
    return _Partial(_NOTHING, [Oddity((), node, Code.INVALID_VALUE, message, hint)])


def _text(node: Node) -> str:
    if type(node) is str:
        return node
    if isinstance(node, Quoted):
        return str(node)
    raise _expected("text", node, "quote text that holds `: `" if isinstance(node, dict) else None)


def _boolean(node: Node) -> bool:
    if type(node) is str and node in BOOLEANS:
        return BOOLEANS[node]
    raise _expected("`true` or `false`", node)


def _whole_number(node: Node) -> int:
    if type(node) is str and _WHOLE_NUMBER.fullmatch(node):
        return int(node)
    raise _expected("a whole number", node)


def _choice(choices: tuple[str, ...], node: Node) -> str:
    if node in choices:
        return str(node)
    raise _expected(listed(choices, "or"), node, Nearest(str(node), choices))


def _list_hook(hook: _Hook) -> _Hook:
    def structure_list(node: Node) -> tuple[Any, ...]:
        if type(node) is not list:
            raise _expected("a list", node, f"write `[{node}]`" if isinstance(node, str) else None)
        items, oddities = [], []
        for index, item in enumerate(node):
            try:
                items.append(hook(item))
            except _Partial as rest:
                oddities += rest.under(name_of(item) or index)
                if rest.result is not _NOTHING:
                    items.append(rest.result)
        if oddities:
            raise _Partial(tuple(items), oddities)
        return tuple(items)

    return structure_list


def _mapping_hook(value_type: Any, mend: bool | None) -> _Hook:
    hook, kind = _hook(value_type, mend), get_origin(value_type) or value_type
    may_be_blank = isinstance(kind, type) and issubclass(kind, Record | Mapping)

    def structure_mapping(node: Node) -> dict[str, Any]:
        if type(node) is not dict:
            raise _expected("a mapping", node)
        entries, oddities = {}, []
        for key, value in node.items():
            try:
                entries[key] = hook({} if value is None and may_be_blank else value)
            except _Partial as rest:
                oddities += rest.under(key)
                if rest.result is not _NOTHING:
                    entries[key] = rest.result
        if oddities:
            raise _Partial(entries, oddities)
        return entries

    return structure_mapping


class _RecordHook:
    def __init__(self, cls: type[Record], mend: bool | None) -> None:
        self.cls, self.mend = cls, mend
        self.holds = issubclass(cls, Holder)
        keys = list(keys_of(cls))
        self.readers = {key.name: (key.attribute, _hook(key.type, mend), key.type) for key in keys}
        self.readers |= {other: self.readers[key] for other, key in cls.synonyms.items()}
        self.needed = frozenset(key.attribute for key in keys if key.needed)
        self.required = self.needed | set(cls.expected)

    def structure(self, node: Node) -> Any:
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
                values[attribute] = value if declared is str and type(value) is str else hook(value)
            except _Partial as rest:
                oddities += rest.under(key)
                if rest.result is not _NOTHING:
                    values[attribute] = rest.result
        if not values.keys() >= self.required:
            self._lacking(node, values, oddities)
        # Passing the values as keywords would copy them.
        record = object.__new__(self.cls)
        record.__dict__ = values
        if self.holds:
            values["node"], values["oddities"] = node, tuple(oddities)
        elif oddities:
            raise _Partial(record, oddities)
        return record

    def _stray(self, key: str, node: Node, values: dict[str, Any], oddities: list[Oddity]) -> Any:
        """Note a key that has no reader, and give the reader of the key that was meant, if any."""
        note = partial(Oddity, (key,), node[key])
        if key in self.readers:
            oddities.append(note(Code.DUPLICATE_KEY, f"`{key}` says again what another key has said"))
        elif key.endswith(">") and node[key] is None:
            oddities.append(self._split_type(key, node, values))
        elif self.mend is None:
            raise UnknownKey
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
            whole = [evolve(each, steps=(), node=node, below=each.steps + each.below) for each in oddities]
            raise _Partial(_NOTHING, whole)
