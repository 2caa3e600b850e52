"""YAML as it is read: mappings, lists, `None`, and scalars that stay text until their place types them."""

from __future__ import annotations

import re
from decimal import Decimal
from typing import Any, NamedTuple, TypeAlias

from ess.model.data import Value, shortest

Node: TypeAlias = Any


class Quoted(str):
    """A scalar that can only be text."""

    __slots__ = ()


class Again(NamedTuple):
    """A step to a later item of a list that repeats a name."""

    name: str
    repeat: int

    def __str__(self) -> str:
        return f"{self.name}#{self.repeat + 1}"


Step: TypeAlias = str | int | Again
"""A key, or the name or index of a list's item."""
Steps: TypeAlias = tuple[Step, ...]

BOOLEANS = {"true": True, "True": True, "TRUE": True, "false": False, "False": False, "FALSE": False}
_NUMBER = re.compile(r"[-+]?(\d{1,400}(\.\d{0,400})?|\.\d{1,400})([eE][-+]?\d{1,3})?", re.ASCII)
_TIDY_NUMBER = re.compile(r"-?(0|[1-9]\d*)(\.(0|\d*[1-9]))?", re.ASCII)


def number(text: str) -> int | Decimal | None:
    return shortest(Decimal(text)) if _NUMBER.fullmatch(text) else None


def scalar(text: str) -> Value:
    """The boolean or number that an unquoted scalar spells, or else its text."""
    if isinstance(text, Quoted):
        return str(text)
    if text in BOOLEANS:
        return BOOLEANS[text]
    found = number(text)
    return text if found is None else found


def as_data(node: Node) -> Value:
    """A node whose type nobody declares. `010` and `1.10` stay text, since a number would lose a digit."""
    if isinstance(node, dict):
        return {key: as_data(item) for key, item in node.items()}
    if isinstance(node, list):
        return [as_data(item) for item in node]
    if node is None:
        return None
    return scalar(node) if node in BOOLEANS or _TIDY_NUMBER.fullmatch(node) else str(node)


def describe(node: Node) -> str:
    if isinstance(node, dict | list):
        return "a mapping" if isinstance(node, dict) else "a list"
    if node is None:
        return "nothing"
    text = str(node) if len(str(node)) <= 60 else f"{str(node)[:57]}..."
    return f'the text "{text}"' if isinstance(node, Quoted) else f"`{text}`"


def name_of(item: Node) -> str | None:
    """What a list's item is called, when it is called anything."""
    if isinstance(item, dict):
        if "because" in item or ("name" not in item and "from" in item):
            return f"{item.get('from')} -> {item.get('to')}"
        item = item.get("name") or item.get("component") or item.get("id")
    return str(item) if isinstance(item, str) else None


def slot(node: Node, step: Step) -> str | int | None:
    """The key or index under which `node` holds `step`."""
    if isinstance(node, dict):
        return step if isinstance(step, str) and step in node else None
    if not isinstance(node, list):
        return None
    if not isinstance(step, int):
        name, repeat = (step, 0) if isinstance(step, str) else step
        found = [index for index, item in enumerate(node) if name_of(item) == name]
        if repeat < len(found):
            return found[repeat]
        step = int(name) if name.isdecimal() and len(name) < 10 else len(node)
    return step if step < len(node) else None


def descend(node: Node, steps: Steps) -> Node:
    for step in steps:
        key = slot(node, step)
        if key is None:
            return None
        node = node[key]
    return node


def dotted(steps: Steps) -> str:
    return ".".join(map(str, steps))
