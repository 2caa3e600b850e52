"""Schemas as the language's types, with a note for each constraint that they cannot say."""

from __future__ import annotations

import random
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from decimal import Decimal
from enum import StrEnum
from typing import Any

from attrs import frozen
from rstr.xeger import Xeger

from ess.compiler.nodes import number
from ess.model.data import Value, is_number, shortest
from ess.openapi.document import Data, Document, LeftOut, Schema
from ess.openapi.writing import Noted, flow, pascal, singular, snake, unused, words

JSON = "Json"
MAX_SCHEMA_DEPTH = 24
_SCALARS = {"string": "String", "integer": "Integer", "number": "Binary64", "boolean": "Boolean"}
_FORMATS = {
    "date-time": "Timestamp",
    "uuid": "Uuid",
    "byte": "Bytes",
    "binary": "Bytes",
    "duration": "Duration",
}
_FORMAT_SAMPLES = {
    "date": "2030-01-02",
    "time": "03:04:05Z",
    "email": "someone@example.com",
    "hostname": "example.com",
    "ipv4": "192.0.2.1",
    "ipv6": "2001:db8::1",
    "uuid4": "00000000-0000-4000-8000-000000000001",
    "decimal": "1.25",
    **dict.fromkeys(["uri", "url", "iri", "uri-reference"], "https://example.com/"),
}
_COUNTED = {"string": "Length", "array": "Items", "object": "Properties"}
_UNSAID = (
    "pattern",
    "multipleOf",
    "uniqueItems",
    "not",
    "if",
    "patternProperties",
    "dependentRequired",
    "contains",
)
_LARGEST_BOUND, _LONGEST_COUNT = 2**63 - 1, 2**31 - 2
_PATTERN_TRIES, _LONGEST_PATTERN = 30, 200
# Making or matching a sample of these could take very long: a repeated group, or a count in the hundreds.
_COSTLY_PATTERN = re.compile(r"[*+}][^()]*\)+[*+{]|\d{3}\}")


class Way(StrEnum):
    REQUEST = "readOnly"
    """Its value is the key that keeps a property from going this way."""
    RESPONSE = "writeOnly"


@frozen
class Member:
    """A property or a parameter."""

    wire: str
    node: Any
    is_required: bool
    example: Value = None
    """A parameter's own, which stands beside its schema."""


class Types:
    """The declarations so far. `left_out` counts what they could not say, by kind."""

    def __init__(self, document: Document, domain: str, left_out: Counter[str]) -> None:
        self._document, self._domain, self._left_out = document, domain, left_out
        self.declared: list[Noted] = []
        self.samples: dict[str, Value] = {}
        """By type: a value that also meets what the type could not say."""
        self._names: set[str] = set()
        self._made: dict[tuple[Schema, Way], str] = {}
        self._by_content: dict[str, str] = {}
        self._under_way: dict[Schema, str | None] = {}

    def new_name(self, wanted: str, second_choice: str | None = None) -> str:
        """For any declaration of the domain."""
        if second_choice and f"{self._domain}.{wanted}" in self._names:
            wanted = second_choice
        self._names.add(name := unused(f"{self._domain}.{wanted}", self._names))
        return name

    def schema(self, node: Any, way: Way) -> Schema:
        schema = self._document.schema(node)
        return self._document.first_alternative(schema) if way is Way.REQUEST else schema

    def members(self, schema: Schema, way: Way) -> Iterator[Member]:
        required = schema.keys.get("required")
        for wire, node in schema.properties.items():
            try:
                goes_this_way = self._document.schema(node).keys.get(way.value) is not True
            except LeftOut:
                goes_this_way = True
            if goes_this_way:
                yield Member(wire, node, isinstance(required, list) and wire in required)

    def fields(
        self, members: Iterable[Member], owner: str, way: Way, reserved: Iterable[str] = ()
    ) -> list[Noted]:
        members, fields = list(members), []
        taken, wires = set(reserved), {each.wire for each in members}
        for member in members:
            name = unused(snake(member.wire, "field"), taken | (wires - {member.wire}))
            taken.add(name)
            notes: list[str] = []
            held = self.of(member.node, owner + pascal(member.wire, "Field"), way, notes)
            is_nullable = held.startswith("Optional<")
            field = {
                "name": name,
                "type": held if member.is_required or is_nullable else f"Optional<{held}>",
                "wire": None if name == member.wire else member.wire,
                "presence": "null_when_absent" if member.is_required and is_nullable else None,
            }
            fields.append(Noted(field, notes))
        return fields

    def of(self, node: Any, name: str, way: Way, notes: list[str]) -> str:
        """A type expression. `name` is for a declaration, if one is needed and the schema has none."""
        try:
            whole = self._document.schema(node)
            if whole.alternatives and way is Way.REQUEST:
                self._note(notes, "all but the first alternative of a `oneOf` or `anyOf` in a request")
            if whole in self._under_way:
                return self._recursion(whole, name)
            if len(self._under_way) >= MAX_SCHEMA_DEPTH:
                raise LeftOut(f"a schema more than {MAX_SCHEMA_DEPTH} levels down")
            if (whole, way) not in self._made:
                self._made[whole, way] = self._declaring(whole, self.schema(node, way), name, way, notes)
        except LeftOut as unsaid:
            self._note(notes, f"{unsaid}, which stands as Json")
            return JSON
        held = self._made[whole, way]
        return f"Optional<{held}>" if whole.is_nullable and held != JSON else held

    def _recursion(self, schema: Schema, name: str) -> str:
        """Optional, so that the type has values of finite size."""
        if not schema.properties or schema.alternatives:
            raise LeftOut("a schema that holds itself, and is no plain object")
        self._under_way[schema] = self._under_way[schema] or self.new_name(
            pascal(schema.name or name, "Type")
        )
        return f"Optional<{self._under_way[schema]}>"

    def _declaring(self, whole: Schema, schema: Schema, name: str, way: Way, notes: list[str]) -> str:
        name, own_notes = pascal(schema.name or name, "Type"), list[str]()
        self._under_way[whole] = None
        try:
            body = self._body(schema, name, way, own_notes)
        except LeftOut as unsaid:
            self._note(own_notes, f"{unsaid}, which stands as Json")
            body = {"kind": "newtype", "of": JSON}
        promised = self._under_way.pop(whole)
        sample = self._sample(schema, body, own_notes)
        if body["kind"] == "newtype" and not body.get("invariants") and sample is None and not promised:
            notes += own_notes
            return str(body["of"])
        # What goes both ways is declared once, as is the `status` that several schemas write out alike.
        content = flow([schema.name or words(name)[-1], body, sample])
        if promised or content not in self._by_content:
            self._by_content[content] = promised or self.new_name(name)
            self.declared.append(Noted({"name": self._by_content[content], **body}, own_notes))
        if sample is not None:
            self.samples[self._by_content[content]] = sample
        return self._by_content[content]

    def _body(self, schema: Schema, name: str, way: Way, notes: list[str]) -> Data:
        keys, kind = schema.keys, schema.kind
        if kind is None and (schema.alternatives or len(set(map(str, schema.kinds)) - {"null"}) > 1):
            raise LeftOut("a choice among schemas")
        if kind is not None and kind not in (*_SCALARS, *_COUNTED):
            raise LeftOut("a `type` that JSON Schema does not have")
        for key in ("minimum", "maximum"):
            if key in keys and number(str(keys[key])) is None:
                self._note(notes, "a bound that is no number")
        if schema.properties and (fields := self.fields(self.members(schema, way), name, way)):
            return {"kind": "struct", "fields": fields}
        values = [each for each in schema.values if each is not None]
        if kind == "string" and values and all(isinstance(each, str) for each in values):
            return {"kind": "enum", "variants": list(_variants(values))}
        if kind == "array":
            if "prefixItems" in keys:
                raise LeftOut("a tuple")
            item = singular(name) if singular(name) != name else f"{name}Item"
            held = f"List<{self.of(keys.get('items'), item, way, notes)}>"
        elif kind == "object":
            extra = keys.get("additionalProperties")
            value = self.of(extra, f"{name}Value", way, notes) if isinstance(extra, dict) else JSON
            held = f"Map<String, {value}>"
        else:
            held = (kind == "string" and _FORMATS.get(str(keys.get("format")))) or _SCALARS.get(
                kind or "", JSON
            )
        return {"kind": "newtype", "of": held, "invariants": list(_invariants(schema, held, values))}

    def _sample(self, schema: Schema, body: Data, notes: list[str]) -> Value:
        keys, held = schema.keys, body.get("of")
        if body["kind"] == "enum":
            return None
        for key in _UNSAID:
            if keys.get(key):
                shown = "" if isinstance(keys[key], dict | bool) else f": {keys[key]}"
                self._note(notes, f"`{key}`", shown)
        if held in ("Integer", "Binary64") and (step := _number(keys.get("multipleOf"))):
            least = _number(keys.get("minimum")) or _number(keys.get("exclusiveMinimum")) or 0
            return shortest((int(Decimal(least) / step) + 1) * step)
        if held != "String":
            return None
        if (usual := _FORMAT_SAMPLES.get(str(keys.get("format")))) is not None:
            self._note(notes, "`format`", f": {keys['format']}")
        return _matching_text(keys, usual) if isinstance(keys.get("pattern"), str) else usual

    def _note(self, notes: list[str], kind: str, detail: str = "") -> None:
        self._left_out[kind] += 1
        notes.append(f"Left out: {kind}{detail}")


def _variants(spellings: Iterable[str]) -> Iterator[Data | str]:
    spellings, taken = dict.fromkeys(spellings), set[str]()
    for wire in spellings:
        name = pascal(wire, "Is")
        while name in taken or (name != wire and name in spellings):
            name = unused(name, taken | {name})
        taken.add(name)
        yield name if name == wire else {"name": name, "wire": wire}


def _invariants(schema: Schema, held: str, values: list[Any]) -> Iterator[Any]:
    keys = schema.keys
    if held in ("Integer", "Binary64"):
        if (allowed := [_number(each) for each in values]) and None not in allowed:
            yield {"value": {"any_of": allowed}}
        for key, sign in (("minimum", ">"), ("maximum", "<")):
            strict = keys.get(f"exclusive{key.capitalize()}")
            # OpenAPI 3.0 has a flag where 3.1 has a bound.
            for bound, op in (
                (_number(keys.get(key)), sign + "=" * (strict is not True)),
                (_number(strict), sign),
            ):
                if bound is not None and (held != "Integer" or isinstance(bound, int)):
                    yield f"value {op} {flow(bound)}"
    elif held == "String" or held.startswith(("List<", "Map<")):
        for word, op, least in (("min", ">=", 1), ("max", "<=", 0)):
            count = _number(keys.get(word + _COUNTED[str(schema.kind)]))
            if isinstance(count, int) and least <= count <= _LONGEST_COUNT:
                yield f"value.count {op} {count}"


def _number(written: Any) -> int | Decimal | None:
    """`None` too for one so large that it only stands for a machine's limit."""
    found = None if isinstance(written, bool | dict | list) else number(str(written))
    return found if found is not None and -_LARGEST_BOUND < found < _LARGEST_BOUND else None


def stated_example(keys: Data) -> Value:
    """A text or a number that a schema or a parameter gives as an example, or else as its default."""
    examples = keys.get("examples")
    if isinstance(examples, dict):
        examples = [each.get("value") for each in examples.values() if isinstance(each, dict)]
    stated = (keys.get("example"), *(examples if isinstance(examples, list) else ()), keys.get("default"))
    return next((each for each in stated if isinstance(each, str) or is_number(each)), None)


def _matching_text(keys: Data, usual: str | None) -> str | None:
    """The document's own example or, failing that, a text made from the pattern."""
    pattern = keys["pattern"]
    if isinstance(example := stated_example(keys), str):
        return example
    if len(pattern) > _LONGEST_PATTERN or _COSTLY_PATTERN.search(pattern):
        return usual
    least, most = _number(keys.get("minLength")) or 1, _number(keys.get("maxLength")) or _LONGEST_COUNT
    maker = Xeger(random.Random(pattern), star_plus_limit=min(2 * int(least) + 6, _LONGEST_PATTERN))
    try:
        with warnings.catch_warnings(action="ignore"):
            made = [maker.xeger(pattern) for _ in range(_PATTERN_TRIES)]
            plainest_first = [usual or "", *sorted(made, key=lambda text: (not text.isalnum(), len(text)))]
            fitting = (text for text in plainest_first if least <= len(text) <= most and text.isprintable())
            return next((text for text in fitting if re.search(pattern, text)), None)
    except (re.error, KeyError, IndexError, ValueError):
        # Python does not read every pattern that ECMAScript does.
        return usual
