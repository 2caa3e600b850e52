"""A JSON Schema for specification files, derived from the classes that read them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Annotated, Any, Literal, get_args, get_origin

from ess.compiler import syntax
from ess.compiler.predicates import COMPARISONS, CONNECTIVES, OPERATORS
from ess.compiler.structuring import keys_of
from ess.model.predicates import DAYS

Schema = dict[str, Any]

# A scalar stays text until its place says otherwise, so what YAML takes for a number may be a name.
_TEXT: Schema = {"type": ["string", "number", "boolean"]}
_SCALARS: Mapping[Any, Schema] = {str: _TEXT, bool: {"type": "boolean"}, int: {"type": "integer"}}


def schema() -> Schema:
    builder = _Builder()
    root = builder.record(syntax.File)
    free_forms = {**_values(), **_predicates(), **_others(builder)}
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "ESS specification file",
        **root,
        "$defs": builder.definitions | free_forms,
    }


def _ref(name: str) -> Schema:
    return {"$ref": f"#/$defs/{name}"}


def _list_of(items: Schema) -> Schema:
    return {"type": "array", "items": items}


def _form(
    description: str, keys: Mapping[str, Schema], optional: Mapping[str, Schema] | None = None
) -> Schema:
    properties = {**keys, **(optional or {})}
    closed = {
        "type": "object",
        "properties": properties,
        "required": list(keys),
        "additionalProperties": False,
    }
    return {"description": description, **closed}


def _values() -> dict[str, Schema]:
    true = {"const": True}
    query = {"entity": _TEXT, "where": _ref("predicate")}
    lookups = [
        _form("Of the row that `via` identifies.", {"via": _TEXT, "field": _TEXT}),
        _form("Of the only row that satisfies `where`.", {**query, "field": _TEXT}),
        _form("Of the first such row.", {**query, "order_by": _list_of(_ref("ranking")), "first": _TEXT}),
    ]
    calculation = _form("A calculation, such as `subject.stock - input.count`.", {"expr": _TEXT})
    forms = [
        calculation,
        _form("An input, and what stands in when it is absent.", {"input": _TEXT}, {"else": _ref("source")}),
        _form("The implementation chooses.", {"generated": true}, {"present": true}),
        _form("No value.", {"cleared": true}),
        _form("A field of the addressed row, as it was.", {"subject": _TEXT}),
        _form("An attribute of the sender.", {"caller": _TEXT}),
        _form("A field of this call's response.", {"response": _TEXT}),
        _form("The old value plus a constant.", {"increment": {"type": ["number", "string"]}}),
        _form("The old list, and then an input.", {"append": {"type": "string", "pattern": r"^input\."}}),
        _form("A field of another row.", {"related": {"anyOf": lookups}}),
        _form("What this outcome publishes in `<event>.<field>`.", {"payload": _TEXT}),
        _form("How many rows `instances` changed.", {"count": {"const": "changed"}}),
        _form("A field of the changed row, as it was.", {"changed": _TEXT}),
        _form("The first item of an input list that names no row.", {"missing": _TEXT}),
    ]
    # A struct whose only member is named like a form is rarer than a mistake in that form.
    is_a_form = {"maxProperties": 1, "anyOf": [{"required": each["required"]} for each in forms]}
    struct = {
        "description": "A struct, member by member.",
        "type": "object",
        "additionalProperties": _ref("source"),
        "not": is_a_form,
    }
    selected = _form("A member of what a selection found.", {"selection": _TEXT}, {"path": _list_of(_TEXT)})
    return {
        "source": {
            "anyOf": [
                {"description": "`input.<field>`, or a literal.", **_TEXT},
                {"type": "array"},
                *forms,
                struct,
            ]
        },
        "mapped": {"anyOf": [{"description": "`event.<field>`, or a literal.", **_TEXT}, selected]},
        "measure": {"anyOf": [_TEXT, calculation]},
    }


def _predicates() -> dict[str, Schema]:
    predicate, texts = _ref("predicate"), {"anyOf": [_TEXT, _list_of(_TEXT)]}
    offset = _form("A fact and a constant.", {"fact": _TEXT}, {"add": _TEXT, "subtract": _TEXT})
    operands = {"fact": _TEXT, "param": _TEXT, "input": _TEXT, "offset": offset}
    operand = {"anyOf": [_TEXT, _form("Another fact.", {}, operands)]}
    operators = {name: operand if name in COMPARISONS else texts for name in OPERATORS}
    operators["trimmed"] = _form("A test of the text without the blanks at its ends.", {}, operators)
    tests = {"anyOf": [texts, _form("Tests of one path.", {}, operators)]}
    over = {"anyOf": [_TEXT, _form("The rows of an entity.", {"entity": _TEXT})]}
    quantifier = _form("A test of the items of a list.", {"in": over, "as": _TEXT, "that": predicate})
    distinct = _form("No two items share a key.", {"in": _TEXT, "as": _TEXT}, {"by": _TEXT})
    hours = {"at": _TEXT, "days": _list_of({"enum": list(DAYS)}), "from": _TEXT, "to": _TEXT}
    window = _form("A weekly window.", hours, {"offset": _TEXT})
    forms = {"forall": quantifier, "exists": quantifier, "distinct": distinct, "window": window}
    keys = {name: {"anyOf": [form, tests]} for name, form in forms.items()}
    keys |= dict.fromkeys((*CONNECTIVES, "not"), _or_blank(predicate))
    text = {"description": "Such as `count >= 1` or `defined(note)`.", "type": ["string", "boolean"]}
    mapping = {"type": "object", "properties": keys, "additionalProperties": tests}
    return {"predicate": {"anyOf": [text, _list_of(predicate), mapping]}}


def _others(builder: _Builder) -> dict[str, Schema]:
    contents = {"type": "object", "additionalProperties": {"type": ["string", "null"]}}
    policies = builder.record(syntax.FailurePolicy)
    for policy in ("drop", "retry"):
        policies["properties"][policy]["anyOf"].append(_list_of(_TEXT))
    return {
        "data": {},
        "emitted": {"anyOf": [_TEXT, builder.of(syntax.EmittedForEach)]},
        "states": {"anyOf": [_TEXT, _list_of(_TEXT)]},
        "ranking": {"description": "A field, then perhaps `asc` or `desc`.", "type": "string"},
        "variants": {"anyOf": [_list_of(builder.of(syntax.Variant)), contents]},
        "on_failure": {"anyOf": [{"enum": ["retry", "drop"]}, policies]},
        "version": {
            "anyOf": [{"type": "integer", "minimum": 1}, {"type": "string", "pattern": "^v?[1-9][0-9]*$"}]
        },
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
