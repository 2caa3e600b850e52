"""Our own small records on disk: one line of JSON each, which names its format and version."""

from __future__ import annotations

import json
from typing import ClassVar, Protocol, TypeVar

import cattrs

from ess.regen.errors import RegenError


class Record(Protocol):
    FORMAT: ClassVar[str]


_Record = TypeVar("_Record", bound=Record)


class DamagedError(RegenError):
    """A record is cut short, or is not of the shape that its format promises."""


def dump(record: Record) -> str:
    return json.dumps({"format": record.FORMAT, **cattrs.unstructure(record)}) + "\n"


def load(kind: type[_Record], line: bytes, where: str) -> _Record:
    try:
        fields = json.loads(line)
        if fields["format"] != kind.FORMAT:
            raise RegenError(f"{where}: the format is {fields['format']!r}; this release reads {kind.FORMAT}")
        return cattrs.structure(fields, kind)
    except (ValueError, LookupError, TypeError, RecursionError, cattrs.BaseValidationError) as problem:
        raise DamagedError(f"{where}: damaged; delete the file") from problem
