"""`code-from-spec/.manifest`: what each artifact was generated from, and what was written."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Mapping

from attrs import frozen

from ess import files
from ess.errors import FileError, LimitError
from ess.regen.node import FormatError, Problem
from ess.regen.project import TREE, Project

PATH = f"{TREE}/.manifest"
_LOCK = f"{PATH}.lock"
_LOCK_SECONDS = 30
_HEADER = "code-from-spec: v5"
_ENTRY = re.compile(r"(ARTIFACT/[^;]+);path:([^;]*);checksum:([^;]*);chain:([^;]*)")


@frozen
class Entry:
    path: str
    checksum: str
    chain: str


Entries = Mapping[str, Entry]


def read(project: Project) -> dict[str, Entry]:
    # Whoever writes makes the lock file first, so a reader need not, and works on a read-only disk.
    lock = project.locked(_LOCK, shared=True, timeout=_LOCK_SECONDS)
    with lock if project.exists(_LOCK) else contextlib.nullcontext():
        return _load(project)


def update(project: Project, changed: Mapping[str, Entry | None]) -> None:
    """Set or drop entries in one step, and keep whatever others have written meanwhile."""
    project.ignore(TREE, "/.gitignore", "/.manifest.lock")
    with project.locked(_LOCK, timeout=_LOCK_SECONDS):
        entries = {**_load(project), **changed}
        lines = [
            f"{key};path:{each.path};checksum:{each.checksum};chain:{each.chain}\n"
            for key, each in sorted(entries.items())
            if each
        ]
        project.write(PATH, "".join([f"{_HEADER}\n", *lines]))


def _load(project: Project) -> dict[str, Entry]:
    try:
        text = files.decode(project.read_if_there(PATH) or _HEADER.encode(), PATH)
    except (FileError, LimitError) as problem:
        raise _malformed(1, f"cannot be read ({problem})") from problem
    header, *lines = (line.strip() for line in text.split("\n"))
    if header != _HEADER:
        raise _malformed(1, f"the header is {header[:60]!r}; only `{_HEADER}` can be read")
    entries: dict[str, Entry] = {}
    for number, line in enumerate(lines, 2):
        # The format passes over short lines. An artifact whose entry is cut short is then owed again.
        if line.count(";") < 3:
            continue
        fields = _ENTRY.fullmatch(line)
        if fields is None:
            raise _malformed(number, "expected `ARTIFACT/<name>;path:<path>;checksum:<hash>;chain:<hash>`")
        entry = Entry(*fields.groups()[1:])
        if entries.setdefault(fields[1], entry) != entry:
            raise _malformed(number, f"a second entry for {fields[1]}, as a merge may leave; keep one")
    return entries


def _malformed(line: int, message: str) -> FormatError:
    return FormatError([Problem(PATH, line, "manifest", message)])
