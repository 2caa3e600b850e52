"""JSON whose numbers stay exact: a fraction is a `Decimal`, never a binary float."""

from __future__ import annotations

from decimal import Decimal
from typing import Any

import msgspec

_encoder = msgspec.json.Encoder(decimal_format="number")
_sorting_encoder = msgspec.json.Encoder(decimal_format="number", order="sorted")
_decoder = msgspec.json.Decoder(float_hook=Decimal)

encode = _encoder.encode
"""Compact UTF-8, with keys in the order given."""


def compact(document: object, *, sort_keys: bool = False) -> str:
    return (_sorting_encoder if sort_keys else _encoder).encode(document).decode()


def one_line(document: object) -> str:
    """With a space after each comma and colon, for people."""
    return msgspec.json.format(printable(document), indent=0).decode()


def indented(document: object) -> str:
    return msgspec.json.format(printable(document), indent=2).decode()


def printable(document: object) -> bytes:
    """As `encode`, but half a surrogate pair, which a Latin-1 file name holds, is written out."""
    try:
        return encode(document)
    except UnicodeEncodeError:
        return encode(_escaped(msgspec.to_builtins(document, builtin_types=(Decimal,))))


def _escaped(value: Any) -> object:
    if isinstance(value, dict):
        return {_escaped(key): _escaped(member) for key, member in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_escaped, value))
    return value.encode(errors="backslashreplace").decode() if isinstance(value, str) else value


def parse(text: str | bytes) -> Any:
    """Raises `ValueError` for anything that is not one JSON document."""
    try:
        return _decoder.decode(text)
    except (msgspec.DecodeError, ArithmeticError) as problem:
        raise ValueError(str(problem)) from problem
    except RecursionError:
        raise ValueError("JSON is nested too deeply") from None


def pointed_at(document: Any, pointer: str) -> Any:
    """What a JSON pointer leads to, or `None`."""
    for token in pointer.split("/")[1:]:
        if isinstance(document, list):
            document = {str(index): item for index, item in enumerate(document)}
        key = token.replace("~1", "/").replace("~0", "~")
        document = document.get(key) if isinstance(document, dict) else None
    return document
