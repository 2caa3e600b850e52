"""The lines of the protocol, and the shapes of its answers. An answer is closed: no member is unknown."""

from __future__ import annotations

import json
from collections import Counter
from decimal import Decimal
from typing import Annotated, Any, TypeAlias, TypeVar

import msgspec
from msgspec import Meta, Struct

from ess.conform.checked import as_value
from ess.errors import EssError
from ess.files import MEGABYTE

VERSION = "ess-conformance-target/1"
MAX_LINE_BYTES = 16 * MEGABYTE
MAX_IDENTITY_BYTES = 256
_MAX_NUMBER_CHARACTERS = 512

_Shape = TypeVar("_Shape")
_Values: TypeAlias = dict[str, Any]
_Count: TypeAlias = Annotated[int, Meta(ge=0)]


class Fault(EssError):
    """The other side broke the protocol. The message finishes a sentence about it, and quotes no value."""


class _Closed(Struct, frozen=True, forbid_unknown_fields=True):
    pass


class Identity(_Closed, frozen=True):
    name: str
    version: str


class Greeting(_Closed, frozen=True):
    speaks: str
    implementation: Identity


class OutcomeTaken(_Closed, frozen=True):
    command: str
    outcome: str


class ErrorGiven(_Closed, frozen=True):
    error: str
    fields: _Values


class EventSeen(_Closed, frozen=True):
    event: str
    payload: _Values
    correlation: str | None = None
    sequence: _Count | None = None


class CommandAnswer(_Closed, frozen=True):
    outcome: OutcomeTaken | None = None
    error: ErrorGiven | None = None
    consistency: Annotated[str, Meta(min_length=1)] | None = None
    direct_events: list[EventSeen] | None = None
    response: _Values | None = None


class ViewAnswer(_Closed, frozen=True):
    rows: list[_Values]
    total: _Count | None = None


class InvocationSeen(_Closed, frozen=True):
    binding: str
    command: str
    input: _Values


class ElapsedAnswer(_Closed, frozen=True):
    elapsed_ms: _Count
    published: _Count


class ScanAnswer(_Closed, frozen=True):
    produced: _Count
    halted: bool


class Reached(_Closed, frozen=True, tag_field="answer", tag="reached"):
    result: CommandAnswer
    input: _Values
    elapsed_ms: _Count | None = None


class NotIssued(_Closed, frozen=True, tag_field="answer", tag="not_issued"):
    elapsed_ms: _Count | None = None


AwaitAnswer: Any = Reached | NotIssued


class UnsupportedError(_Closed, frozen=True, tag_field="kind", tag="unsupported"):
    observation: str
    why: str


class UnavailableError(_Closed, frozen=True, tag_field="kind", tag="unavailable"):
    operation: str
    detail: str


class NotGrantedError(_Closed, frozen=True, tag_field="kind", tag="not_granted"):
    actor: str | None = None


ErrorAnswer: TypeAlias = UnsupportedError | UnavailableError | NotGrantedError


class Answer(_Closed, frozen=True):
    id: _Count
    ok: Any = msgspec.UNSET
    target_error: ErrorAnswer | msgspec.UnsetType = msgspec.UNSET


def read_line(line: bytes) -> Any:
    """The one JSON value on a line, with exact numbers."""
    try:
        # The standard parser, since it alone can show a repeated key.
        document = json.loads(
            line.decode(),
            object_pairs_hook=_without_repeats,
            parse_float=_number,
            parse_int=_number,
            parse_constant=_number,
        )
        return as_value(document)
    except UnicodeError as problem:
        raise Fault("is not UTF-8 text") from problem
    except json.JSONDecodeError as problem:
        hint = "" if line.lstrip().startswith(b"{") else "; print anything else to standard error"
        raise Fault(f"is not JSON at column {problem.colno}{hint}") from problem
    except RecursionError as problem:
        raise Fault("is nested too deeply") from problem
    except ArithmeticError as problem:
        raise Fault("cannot be held: a number is out of range") from problem
    except ValueError as problem:
        raise Fault(f"cannot be held: {problem}") from problem


def shaped(document: object, shape: type[_Shape]) -> _Shape:
    try:
        return msgspec.convert(document, shape)
    except msgspec.ValidationError as problem:
        raise Fault(f"has the wrong shape: {problem}") from problem


def _without_repeats(members: list[tuple[str, Any]]) -> _Values:
    if len(found := dict(members)) < len(members):
        ((name, _),) = Counter(name for name, _ in members).most_common(1)
        raise Fault(f"repeats the member {name[:80]!r}")
    return found


def _number(token: str) -> Decimal:
    if len(token) > _MAX_NUMBER_CHARACTERS:
        raise OverflowError
    return Decimal(token)
