"""A JSON Schema for specification files, derived from the classes that read them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Annotated, Any, Literal, get_args, get_origin

from ess.compiler import syntax
from ess.compiler.structuring import keys_of

Schema = dict[str, Any]

# A scalar stays text until its place says otherwise, so what YAML takes for a number may be a name.
_TEXT: Schema = {"type": ["string", "number", "boolean"]}
_SCALARS: Mapping[Any, Schema] = {str: _TEXT, bool: {"type": "boolean"}, int: {"type": "integer"}}


def schema() -> Schema:
    builder = _Builder()
    root = builder.record(syntax.File)
    variants = {"type": "array", "items": builder.of(syntax.Variant)}
    free_forms: dict[str, Schema] = {
        "data": {},
        "measure": {},
        "mapped": {},
        "predicate": {
            "description": "A predicate, as text or as data.",
            "type": ["string", "boolean", "array", "object"],
        },
        "source": {"description": "`input.<field>`, a literal, or a form such as `{generated: true}`."},
        "emitted": {"description": "An event.", "type": ["string", "object"]},
        "states": {"anyOf": [_TEXT, {"type": "array", "items": _TEXT}]},
        "ranking": {"description": "A field, then perhaps `asc` or `desc`.", "type": "string"},
        "variants": {
            "anyOf": [variants, {"type": "object", "additionalProperties": {"type": ["string", "null"]}}]
        },
        "on_failure": {
            "anyOf": [{"enum": ["retry", "drop"]}, builder.of(syntax.FailurePolicy), {"type": "object"}]
        },
        "version": {
            "anyOf": [{"type": "integer", "minimum": 1}, {"type": "string", "pattern": "^v?[1-9][0-9]*$"}]
        },
    }
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "ESS specification file",
        **root,
        "$defs": builder.definitions | free_forms,
    }


class _Builder:
    def __init__(self) -> None:
        self.definitions: dict[str, Schema] = {}

    def of(self, declared: Any) -> Schema:
        origin, arguments = get_origin(declared), get_args(declared)
        if origin is Annotated:
            return {"$ref": f"#/$defs/{arguments[1]}"}
        if origin is Literal:
            return {"enum": list(arguments)}
        if origin is tuple:
            return {"type": "array", "items": self.of(arguments[0])}
        if origin is Mapping:
            return {"type": "object", "additionalProperties": _or_blank(self.of(arguments[1]))}
        if declared in _SCALARS:
            return _SCALARS[declared]
        if declared.__name__ not in self.definitions:
            self.definitions[declared.__name__] = self.record(declared)
        return {"$ref": f"#/$defs/{declared.__name__}"}

    def record(self, cls: type[syntax.Record]) -> Schema:
        keys = list(keys_of(cls))
        required = [key.name for key in keys if key.needed or key.name in cls.expected]
        properties = {
            key.name: self.of(key.type) if key.name in required else _or_blank(self.of(key.type))
            for key in keys
        }
        properties |= {other: properties[key] for other, key in cls.synonyms.items()}
        found: Schema = {"type": "object", "properties": properties, "additionalProperties": False}
        if plain := [name for name in required if name not in cls.synonyms.values()]:
            found["required"] = plain
        for other, key in cls.synonyms.items():
            found["oneOf"] = [{"required": [other]}, {"required": [key]}]
        return {"description": cls.__doc__, **({"anyOf": [_TEXT, found]} if cls.bare_key else found)}


def _or_blank(described: Schema) -> Schema:
    """A key that is written with no value counts as left out."""
    return {"anyOf": [described, {"type": "null"}]}
