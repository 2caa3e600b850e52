"""A file that lets reviewed changes through the gate. It holds for one pair of revisions only."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection
from pathlib import Path

from attrs import frozen

from ess import exact_json
from ess.delta.differ import Delta
from ess.errors import EssError
from ess.files import MEGABYTE, read_text, write_atomically

FORMAT = "ess-diff-acknowledgements/1"
_LIMIT = 16 * MEGABYTE
_KEYS = ("format", "before", "after", "acknowledged")


class AcknowledgementsError(EssError):
    """An acknowledgement file is malformed, or names a change that did not happen."""


@frozen
class Acknowledgements:
    before: str
    after: str
    ids: tuple[str, ...]


def acknowledged(path: Path, delta: Delta) -> frozenset[str] | None:
    """The ids in the file. `None` if it is for other revisions, as it is once it has been merged."""
    found = _parse(read_text(path, limit=_LIMIT), path)
    if (found.before, found.after) != (delta.before.digest, delta.after.digest):
        return None
    if unknown := set(found.ids) - {change.id for change in delta}:
        raise AcknowledgementsError(f"{path}: {min(unknown)!r} is no change between these revisions")
    return frozenset(found.ids)


def acknowledge(path: Path, delta: Delta, ids: Collection[str]) -> frozenset[str]:
    """Write the file, keeping what it acknowledges for these revisions already. Returns all its ids."""
    digests = delta.before.digest, delta.after.digest
    wanted = set(ids)
    if (held := _held(path)) and (held.before, held.after) == digests:
        wanted.update(held.ids)
    in_order = [change.id for change in delta if change.id in wanted]
    document = dict(zip(_KEYS, (FORMAT, *digests, in_order), strict=True))
    write_atomically(path, exact_json.indented(document) + "\n")
    return frozenset(in_order)


def _held(path: Path) -> Acknowledgements | None:
    text = read_text(path, limit=_LIMIT) if path.exists() else ""
    try:
        return _parse(text, path) if text.strip() else None
    except AcknowledgementsError as problem:
        raise AcknowledgementsError(f"{problem}; it is left as it is") from problem


def _parse(text: str, path: Path) -> Acknowledgements:
    try:
        document = exact_json.parse(text)
    except ValueError as problem:
        raise AcknowledgementsError(f"{path}: not an acknowledgement file: {problem}") from problem
    if problem_found := _flaw(document):
        raise AcknowledgementsError(f"{path}: {problem_found}")
    return Acknowledgements(
        document["before"].lower(), document["after"].lower(), tuple(document["acknowledged"])
    )


def _flaw(document: object) -> str | None:
    if not isinstance(document, dict) or "format" not in document:
        return f"not an acknowledgement file: it has no `format`, which should be {FORMAT}"
    if document["format"] != FORMAT:
        return f"its format is {document['format']!r}, and only {FORMAT} is known"
    if odd := document.keys() ^ set(_KEYS):
        return f"{min(odd)!r} is {'missing' if min(odd) in _KEYS else 'an unknown key'}"
    if not isinstance(document["before"], str) or not isinstance(document["after"], str):
        return "`before` and `after` must be digests"
    ids = document["acknowledged"]
    if not isinstance(ids, list) or not all(isinstance(each, str) for each in ids):
        return "`acknowledged` must be a list of change ids"
    repeated = [each for each, count in Counter(ids).items() if count > 1]
    return f"{repeated[0]!r} is repeated" if repeated else None
