"""An OpenAPI document as data: its operations, and its schemas with every `$ref` and `allOf` undone."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from contextlib import closing
from decimal import Decimal
from pathlib import Path
from typing import Any, TypeAlias
from urllib.parse import unquote

from attrs import frozen

from ess.compiler import reader
from ess.compiler.nodes import as_data
from ess.conform.http.requests import Request
from ess.conform.http.transport import TIMEOUT, Connection
from ess.errors import FileError, LimitError
from ess.exact_json import pointed_at
from ess.files import MEGABYTE, decode, read_text

Data: TypeAlias = dict[str, Any]

MAX_DOCUMENT_BYTES = 64 * MEGABYTE
_MOST_INDIRECTIONS = 32
_METHODS = ("get", "post", "put", "patch", "delete", "head", "options", "trace")
_ANNOTATIONS = frozenset({"description", "summary", "title", "deprecated", "externalDocs", "xml"})
_LOWER_BOUNDS, _UPPER_BOUNDS = ("minimum", "minLength", "minItems"), ("maximum", "maxLength", "maxItems")


class LeftOut(Exception):
    """A part of the document that a draft cannot say. The message names its kind."""


@frozen
class Operation:
    method: str
    path: str
    data: Any
    shared_parameters: Any
    """Those of its path."""

    def __str__(self) -> str:
        return f"{self.method.upper()} {self.path}"


@frozen(eq=False)
class Schema:
    """There is one for each schema of the document, however many references lead to it."""

    keys: Data
    name: str | None = None

    @property
    def kinds(self) -> list[Any]:
        stated = self.keys.get("type", [])
        return stated if isinstance(stated, list) else [stated]

    @property
    def values(self) -> list[Any]:
        return [self.keys["const"]] if "const" in self.keys else listing(self.keys.get("enum"))

    @property
    def kind(self) -> str | None:
        """`None` when it admits any kind, or several."""
        kinds = [str(each) for each in self.kinds if each != "null"]
        if kinds:
            return kinds[0] if len(kinds) == 1 else None
        if any(self.values) and all(isinstance(each, str | None) for each in self.values):
            return "string"
        return "object" if "properties" in self.keys else "array" if "items" in self.keys else None

    @property
    def is_nullable(self) -> bool:
        return self.keys.get("nullable") is True or "null" in self.kinds or None in self.values

    @property
    def alternatives(self) -> list[Any]:
        return listing(self.keys.get("oneOf") or self.keys.get("anyOf"))

    @property
    def properties(self) -> Data:
        return mapping(self.keys.get("properties")) if self.kind == "object" else {}


def mapping(node: Any) -> Data:
    if node is not None and not isinstance(node, dict):
        raise LeftOut("something else where OpenAPI has an object")
    return node or {}


def listing(node: Any) -> list[Any]:
    if node is not None and not isinstance(node, list):
        raise LeftOut("something else where OpenAPI has an array")
    return node or []


class Document:
    def __init__(self, path: str) -> None:
        """`path` may be a URL."""
        root = _parsed(
            _fetched(path) if "://" in path else read_text(Path(path), limit=MAX_DOCUMENT_BYTES), path
        )
        if isinstance(root, dict) and "swagger" in root:
            raise FileError(f"{path}: this is Swagger 2.0; convert it to OpenAPI 3.0 or 3.1 first")
        if not isinstance(root, dict) or not re.match(r"3($|\.[01]($|\.))", str(root.get("openapi"))):
            raise FileError(f"{path}: not an OpenAPI document whose `openapi` is 3.0 or 3.1")
        if not isinstance(root.get("paths"), dict):
            raise FileError(f"{path}: has no `paths`, so there is nothing to draft")
        self.root: Data = root
        self._schemas: dict[int, tuple[Any, Schema]] = {}

    def operations(self, path: str) -> Iterator[Operation]:
        item = self.resolved(self.root["paths"][path])
        yield from (
            Operation(key, path, item[key], item.get("parameters")) for key in item if key in _METHODS
        )

    def resolved(self, node: Any) -> Data:
        for _ in range(_MOST_INDIRECTIONS):
            if "$ref" not in (found := mapping(node)):
                return found
            node = self._referred(found["$ref"])
        raise LeftOut("a `$ref` that leads back to itself")

    def schema(self, node: Any, depth: int = 0) -> Schema:
        if id(node) not in self._schemas:
            if depth > _MOST_INDIRECTIONS:
                raise LeftOut("a `$ref` that leads back to itself")
            # Holding the node keeps its `id` from being used again.
            self._schemas[id(node)] = node, self._flattened({} if node is True else mapping(node), depth + 1)
        return self._schemas[id(node)][1]

    def first_alternative(self, schema: Schema) -> Schema:
        """Any value of it is one of the schema's, which is all that a request needs."""
        for _ in range(_MOST_INDIRECTIONS):
            if not (options := [each for each in schema.alternatives if not self._is_null(each)]):
                break
            own = {key: held for key, held in schema.keys.items() if key not in ("oneOf", "anyOf")}
            first = self.schema(options[0])
            # Where a parent lists its children, a child has the parent's list again.
            inherited = {key: held for key, held in first.keys.items() if held is not schema.alternatives}
            schema = Schema(_merged(own, inherited), first.name or schema.name)
        return schema

    def _flattened(self, keys: Data, depth: int) -> Schema:
        own = {key: held for key, held in keys.items() if key not in ("$ref", "allOf")}
        parts = [self.schema(each, depth) for each in listing(keys.get("allOf"))]
        if "$ref" in keys:
            referred = self._referred(keys["$ref"])
            part = self.schema(referred, depth)
            if "/schemas/" in keys["$ref"] and keys["$ref"].count("/") == 3 and part.name is None:
                part = Schema(part.keys, keys["$ref"].rpartition("/")[2])
                self._schemas[id(referred)] = referred, part
            parts.append(part)
        options = Schema(own).alternatives
        if len(present := [each for each in options if not self._is_null(each)]) < len(options):
            own["nullable"] = True
        if len(present) == 1 and not Schema(own).properties:
            own = {key: held for key, held in own.items() if key not in ("oneOf", "anyOf")}
            parts.append(self.schema(present[0], depth))
        if len(parts) == 1 and own.keys() <= _ANNOTATIONS:
            return parts[0]
        merged: Data = {}
        for each in (*(part.keys for part in parts), own):
            merged = _merged(merged, each)
        is_only_marked = len(parts) == 1 and not own.keys() & {"properties", "required"}
        return Schema(merged, parts[0].name if is_only_marked else None)

    def _is_null(self, node: Any) -> bool:
        return isinstance(node, dict) and node.get("type", "") in ("null", None, ["null"])

    def _referred(self, reference: Any) -> Any:
        if not isinstance(reference, str) or not reference.startswith("#/"):
            raise LeftOut("a `$ref` to another file")
        if (found := pointed_at(self.root, unquote(reference[1:]))) is None:
            raise LeftOut("a `$ref` to nothing")
        return found


def _merged(one: Data, other: Data) -> Data:
    both = {**one, **other}
    for key in one.keys() & other.keys():
        pair = one[key], other[key]
        if key == "properties":
            members, refined = mapping(pair[0]), mapping(pair[1])
            shared = {name: {"allOf": [members[name], refined[name]]} for name in members if name in refined}
            both[key] = {**members, **refined, **shared}
        elif key == "required" and all(isinstance(each, list) for each in pair):
            both[key] = [*pair[0], *(each for each in pair[1] if each not in pair[0])]
        elif key in (*_LOWER_BOUNDS, *_UPPER_BOUNDS) and all(
            isinstance(each, int | Decimal) for each in pair
        ):
            both[key] = max(pair) if key in _LOWER_BOUNDS else min(pair)
    return both


def _fetched(url: str) -> str:
    with closing(Connection(url, TIMEOUT)) as connection:
        response = connection.send(Request("get", ""))
    if response.status != 200:
        raise FileError(f"{url}: answered with status {response.status_line}")
    return decode(response.content, url)


def _parsed(text: str, path: str) -> Any:
    if not text.lstrip().startswith("{"):
        document = reader.read(text)
        for flaw in document.flaws:
            raise FileError(f"{path}:{flaw.position[0]}: {flaw.message}")
        return as_data(document.root)
    try:
        return json.loads(text, parse_float=Decimal)
    except json.JSONDecodeError as problem:
        raise FileError(f"{path}:{problem.lineno}: not valid JSON: {problem.msg}") from None
    except (RecursionError, ValueError):
        raise LimitError(f"{path}: nested too deeply, or has a number that is too long") from None
