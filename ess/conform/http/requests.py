"""A command or a query as an HTTP request, and as the `curl` line that repeats it."""

from __future__ import annotations

import base64
import hashlib
import shlex
from collections.abc import Mapping, Sequence
from urllib.parse import quote, urlencode

import httpx
from attrs import evolve, frozen

from ess import exact_json
from ess.conform.http.credentials import Header
from ess.conform.http.routes import VARIABLE, Route
from ess.conform.http.wire import Wire, as_text, wire_name
from ess.conform.target import Fields, Unsendable
from ess.model.data import Value
from ess.model.scopes import unwrap
from ess.model.system import Model
from ess.model.types import Field, Primitive

_PATH_CHARACTERS = "/:@!$&'()*+,;=%"


@frozen
class Request:
    method: str
    path: str
    """With its query, and percent-encoded."""
    headers: Sequence[Header] = ()
    content: bytes = b""

    def with_headers(self, headers: Sequence[Header]) -> Request:
        return evolve(self, headers=[*self.headers, *headers])

    def with_body(self, content: bytes, media_type: str = "application/json") -> Request:
        return evolve(self, content=content).with_headers([Header.public("Content-Type", media_type)])

    @property
    def path_with_credentials(self) -> str:
        query = _query({each.name[1:]: each.value for each in self.headers if each.is_in_query})
        return self.path + (query.replace("?", "&") if "?" in self.path else query)

    def curl(self, base: str) -> str:
        words = ["curl", *(("-X", self.method.upper()) if self.method != "get" else ())]
        words.append(shlex.quote(base + self.path))
        for header in self.headers:
            words += ["--url-query" if header.is_in_query else "-H", header.in_shell]
        if not self.content:
            return " ".join(words)
        text = self.content.decode(errors="surrogateescape")
        if text.isprintable():
            return " ".join([*words, "--data-raw", shlex.quote(text)])
        return (
            f"echo {base64.b64encode(self.content).decode()} | base64 -d | {' '.join(words)} --data-binary @-"
        )


class Requests:
    def __init__(self, model: Model, wire: Wire) -> None:
        self._model, self._wire = model, wire

    def query(self, route: Route, fields: Sequence[Field], params: Fields) -> Request:
        members = self._wire.encode_fields(fields, params)
        return Request(route.method, _filled_path(route, members) + _query(members))

    def command(self, route: Route, fields: Sequence[Field], given: Fields) -> Request:
        stated, members = route.request, self._wire.encode_fields(fields, given)
        if stated.encoding == "query":
            return self.query(route, fields, given)
        keys = {f"input.{each.name}": wire_name(each) for each in fields}
        path = _filled_path(route, members)
        moved = {keys[source]: members.pop(keys[source], None) for source in stated.query}
        request = Request(route.method, path + _query(moved))
        if stated.body is not None:
            whole = members.get(keys[stated.body])
            return request if whole is None else request.with_body(exact_json.encode(whole))
        if stated.encoding == "form":
            return request.with_body(urlencode(_pairs(members)).encode(), "application/x-www-form-urlencoded")
        if stated.encoding == "multipart":
            return request.with_body(*self._multipart(route, fields, members))
        has_no_body = route.method in ("get", "delete") and not members
        return request if has_no_body else request.with_body(exact_json.encode(members))

    def _multipart(
        self, route: Route, fields: Sequence[Field], members: dict[str, Value]
    ) -> tuple[bytes, str]:
        keys = {f"input.{each.name}": wire_name(each) for each in fields}
        # Derived from the content, so that the same input gives the same bytes.
        boundary = hashlib.sha256(exact_json.encode(members)).hexdigest()[:32]
        parts: list[tuple[str, tuple[str | None, bytes, str | None]]] = []
        for field in fields:
            key, part = wire_name(field), route.request.parts.get(field.name)
            if unwrap(self._model, field.type).shape is Primitive.BYTES and members.get(key) is not None:
                name = members.pop(keys[part.filename], key) if part and part.filename else key
                kind = part.media_types[0] if part and part.media_types else "application/octet-stream"
                kind = members.pop(keys[part.media_type], kind) if part and part.media_type else kind
                parts.append((key, (str(name), _raw(members.pop(key), key), _media_type(kind))))
        parts += [(key, (None, text.encode(), None)) for key, text in _pairs(members)]
        media_type = f"multipart/form-data; boundary={boundary}"
        built = httpx.Request("POST", "/", files=parts, headers={"Content-Type": media_type})
        return built.read() or f"--{boundary}--\r\n".encode(), media_type


def plain_path(path: str) -> str:
    return quote(path, safe=_PATH_CHARACTERS)


def _filled_path(route: Route, members: dict[str, Value]) -> str:
    """Takes the members that the path carries out of `members`."""
    segments = {
        name: _segment(members.get(wire_name(field)), field.name) if field else "-"
        for name, field in route.variables.items()
    }
    for field in filter(None, route.variables.values()):
        members.pop(wire_name(field), None)
    # Splitting leaves the names of the variables in every other place.
    pieces = enumerate(VARIABLE.split(route.path))
    return "".join(segments[each] if index % 2 else plain_path(each) for index, each in pieces)


def _segment(value: Value, name: str) -> str:
    text = "" if value is None else as_text(value, name)
    # These would name another route, or be resolved away before they reached the service.
    if any(part in ("", ".", "..") for part in text.split("/")):
        raise Unsendable(f"a path cannot carry a `{name}` that is empty, `.` or `..`")
    return quote(text, safe="")


def _query(members: Mapping[str, Value]) -> str:
    return f"?{urlencode(pairs, quote_via=quote)}" if (pairs := _pairs(members)) else ""


def _pairs(members: Mapping[str, Value]) -> list[tuple[str, str]]:
    """A list repeats its key."""
    return [
        (key, as_text(item, key))
        for key, value in members.items()
        for item in (value if isinstance(value, list) else [value])
        if item is not None
    ]


def _raw(encoded: Value, name: str) -> bytes:
    try:
        return base64.b64decode(encoded, validate=True)
    except (TypeError, ValueError):
        raise Unsendable(f"a file cannot carry a `{name}` that is no Bytes") from None


def _media_type(text: Value) -> str:
    if not (isinstance(text, str) and text.isascii() and text.isprintable()):
        raise Unsendable("a media type is one line of ASCII")
    return text
