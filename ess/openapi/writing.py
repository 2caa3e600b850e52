"""Names that the language accepts, and YAML with the comments that a draft needs."""

from __future__ import annotations

import re
import textwrap
import unicodedata
from collections.abc import Container, Iterable, Iterator, Mapping
from decimal import Decimal
from typing import Any

from ess import exact_json

_WIDTH = 110
_LONGEST_NAME = 80
_PLAIN = re.compile(r"[A-Za-z/]([\w ./<>=()-]*[\w/>)])?", re.ASCII)
_KEYWORDS = frozenset({"true", "false", "null", "yes", "no", "on", "off"})


class Noted(dict[str, Any]):
    """A mapping with comments above it."""

    def __init__(self, entries: Mapping[str, Any], notes: Iterable[str] = ()) -> None:
        super().__init__({key: held for key, held in entries.items() if held not in (None, [], ())})
        self.notes = list(dict.fromkeys(notes))


def words(text: str) -> list[str]:
    unaccented = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    return re.findall(r"[A-Z]+(?![a-z])\d*|[A-Z]?[a-z]+\d*|\d+", unaccented)


def pascal(text: str, otherwise: str) -> str:
    """`otherwise` goes before a name that would not start with a letter."""
    name = "".join(map(str.capitalize, words(text)))[:_LONGEST_NAME]
    return name if name[:1].isalpha() else otherwise + name


def snake(text: str, otherwise: str) -> str:
    name = "_".join(words(text)).lower()[:_LONGEST_NAME]
    return name if name[:1].isalpha() else f"{otherwise}_{name}".rstrip("_")


def singular(noun: str) -> str:
    return re.sub(r"ies$", "y", re.sub(r"(?<=ss)es$|(?<=x|h)es$|(?<![sue])s$|(?<=[^i]e)s$", "", noun))


def unused(name: str, taken: Container[str]) -> str:
    found, number = name, 1
    while found in taken:
        number += 1
        found = f"{name}{number}"
    return found


def as_yaml(document: Noted) -> str:
    """A blank line stands before each list or mapping of the top level."""
    lines = list(_comments(document.notes, ""))
    for key, held in document.items():
        lines += [""] * isinstance(held, list | dict) + list(_entry(f"{flow(key)}:", held, "", is_top=True))
    return "\n".join(lines) + "\n"


def flow(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{flow(key)}: {flow(held)}" for key, held in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(flow, value))}]"
    if not isinstance(value, str):
        return format(value, "f") if isinstance(value, Decimal) else exact_json.compact(value)
    if _PLAIN.fullmatch(value) and value.lower() not in _KEYWORDS:
        return value
    escaped = value.replace("\\", "\\\\").replace('"', '\\"')
    return '"' + "".join(each if each.isprintable() else f"\\U{ord(each):08x}" for each in escaped) + '"'


def _entry(label: str, value: Any, indent: str, *, is_top: bool = False) -> Iterator[str]:
    """`label` is a key with its colon, or the dash of a list's item."""
    yield from _comments(getattr(value, "notes", ()), indent)
    parts = list(value.values()) if isinstance(value, dict) else value if isinstance(value, list) else []
    line = f"{indent}{label} {flow(value)}"
    if not parts or (len(line) <= _WIDTH and not is_top and not any(map(_wants_lines, parts))):
        yield line
        return
    labels = [f"{flow(key)}:" for key in value] if isinstance(value, dict) else ["-"] * len(parts)
    first, *rest = [each for pair in zip(labels, parts, strict=True) for each in _entry(*pair, f"{indent}  ")]
    yield from [f"{indent}- {first.lstrip()}"] if label == "-" else [f"{indent}{label}", first]
    yield from rest


def _wants_lines(value: Any) -> bool:
    """People add to lists of mappings, and comments need lines of their own."""
    if isinstance(value, list):
        return any(isinstance(each, Noted) for each in value)
    return isinstance(value, dict) and bool(
        getattr(value, "notes", ()) or any(map(_wants_lines, value.values()))
    )


def _comments(notes: Iterable[str], indent: str) -> Iterator[str]:
    for note in notes:
        printable = "".join(each if each.isprintable() else " " for each in note)
        wrapped = textwrap.wrap(printable, max(_WIDTH - len(indent), 40), max_lines=4, break_on_hyphens=False)
        yield from (f"{indent}# {line}" for line in wrapped)
