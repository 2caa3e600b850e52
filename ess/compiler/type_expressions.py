"""`Optional<List<shop.Line>>` and the like."""

from __future__ import annotations

import re
from functools import lru_cache

from ess.compiler import limits
from ess.compiler.diagnostics import Code, Nearest, Unreadable
from ess.compiler.names import QUALIFIED
from ess.model.types import ListOf, MapOf, Named, OptionalOf, Primitive, TypeRef

PRIMITIVES = {primitive.value: primitive for primitive in Primitive}
_GENERIC = re.compile(r"(\w+)\s*<(.*)>", re.DOTALL)
_GENERICS = ("Optional", "List", "Map")
NO_KEYS = (Primitive.JSON, Primitive.BINARY64)
KEY_RULE = "a key is a primitive other than `Json` and `Binary64`, or a newtype of one"


@lru_cache(maxsize=16384)
def parse_type(text: str) -> TypeRef:
    """Raises `Unreadable`. Whether a qualified name is declared is checked once all files are read."""
    return _parse(text, 0)


def _parse(text: str, depth: int) -> TypeRef:
    text = text.strip()
    if depth > limits.TYPE_DEPTH:
        raise Unreadable(
            Code.LIMIT_EXCEEDED, f"a type is nested deeper than the limit of {limits.TYPE_DEPTH}"
        )
    if text in PRIMITIVES:
        return PRIMITIVES[text]
    if generic := _GENERIC.fullmatch(text):
        return _generic(generic[1], generic[2], depth + 1)
    if not QUALIFIED.fullmatch(text):
        raise Unreadable(Code.INVALID_TYPE, f"`{text}` is not a type expression")
    if "." not in text:
        hint = Nearest(text, PRIMITIVES, "a declared type is named in full, with its domain")
        raise Unreadable(Code.INVALID_TYPE, f"`{text}` is not a primitive type", hint)
    return Named(text)


def _generic(name: str, arguments: str, depth: int) -> TypeRef:
    if name not in _GENERICS:
        hint = Nearest(name, _GENERICS, "there are `Optional<T>`, `List<T>` and `Map<K, V>`")
        raise Unreadable(Code.INVALID_TYPE, f"there is no type `{name}<...>`", hint)
    if name != "Map":
        inner = _parse(arguments, depth)
        return OptionalOf(inner) if name == "Optional" else ListOf(inner)
    written_key, comma, value = arguments.partition(",")
    if not comma:
        raise Unreadable(Code.INVALID_TYPE, "a `Map` takes a key type and a value type")
    key = _parse(written_key, depth)
    if not isinstance(key, Primitive | Named) or key in NO_KEYS:
        raise Unreadable(Code.INVALID_TYPE, f"`{key}` cannot be the key of a `Map`", KEY_RULE)
    return MapOf(key, _parse(value, depth))
