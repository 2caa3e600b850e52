"""The file that names the system, whose format decides how all the files are read."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple

from ess.compiler import syntax
from ess.compiler.diagnostics import Code
from ess.compiler.findings import Findings
from ess.compiler.inputs import HEADER
from ess.compiler.names import NAME
from ess.compiler.nodes import describe
from ess.compiler.places import Place
from ess.errors import nearest
from ess.model.data import Carried, Value, fingerprint
from ess.model.system import Model

_FORMAT = re.compile(r"ess/([1-9]\d{0,8})", re.ASCII)
_VERSION = re.compile(r"v?([1-9]\d{0,8})", re.ASCII)


class OpenFile(NamedTuple):
    written: syntax.File
    at: Place


def open_files(names: list[str], findings: Findings) -> tuple[Model, OpenFile, list[OpenFile], bool]:
    """A model of the header alone, the header's file, all the files, and whether each could be read."""
    for name in names:
        findings.add_flaws(name)
    readable = [name for name in names if not findings.files[name].document.is_broken]
    headers = [name for name in readable if isinstance(findings.files[name].get("system"), str)]
    if not headers:
        _refuse_headless(HEADER if HEADER in names else names[0], findings)
    first = min(headers, key=lambda name: (name != HEADER, name))
    number = _format(first, findings)
    opened = {name: _open(name, findings, lenient=number > 1) for name in readable}
    files = [file for file in opened.values() if file is not None]
    header = next(file for file in files if file.at.log.file == first)
    system = header.written.system or ""
    for file in files:
        if file is not header:
            _check_is_no_header(file, header)
    if len(headers) > 1:
        findings.raise_errors()
    NAME.check(system, header.at, "system")
    model = Model(system, _version(header), number, header.written.summary)
    return model, header, files, len(files) == len(names)


def carried_by(files: Iterable[OpenFile]) -> tuple[Carried, ...]:
    """The top-level keys that are not modelled. A key that several files hold has all their values."""
    values: dict[str, list[Value]] = {}
    for file in files:
        for key, value in file.at.carried.items():
            values.setdefault(key, []).append(value)
    return tuple(
        Carried(key, found[0] if len(found) == 1 else {"in several files": sorted(found, key=fingerprint)})
        for key, found in sorted(values.items())
    )


def _refuse_headless(name: str, findings: Findings) -> None:
    # A header whose YAML is broken has its error already.
    findings.raise_errors()
    root = findings.files[name].document.root
    misspelt = nearest("system", root if isinstance(root, dict) else ())
    hint = f"is `{misspelt}` meant to be it?" if misspelt else "write `system: <name>`"
    findings.top_of(name).error(
        Code.INVALID_HEADER, "no file has a `system`", misspelt or "system", hint=hint
    )
    findings.raise_errors()


def _format(name: str, findings: Findings) -> int:
    stated = findings.files[name].get("format")
    if stated is None:
        return 1
    if isinstance(stated, str) and (found := _FORMAT.fullmatch(stated)):
        return int(found[1])
    message = f"expected a format such as `ess/1`, and found {describe(stated)}"
    findings.top_of(name).error(Code.INVALID_HEADER, message, "format")
    # Every other rule depends on the format.
    findings.raise_errors()
    return 1


def _open(name: str, findings: Findings, *, lenient: bool) -> OpenFile | None:
    written, _ = findings.files[name].structured(lenient=lenient)
    top = findings.top_of(name, lenient=lenient)
    if written is None:
        top.error(Code.INVALID_VALUE, f"expected a mapping of keys, and found {describe(top.node)}")
        return None
    return OpenFile(written, top.enter(written))


def _version(header: OpenFile) -> int:
    stated = header.written.version
    if stated is None:
        return 1
    if isinstance(stated, str) and (found := _VERSION.fullmatch(stated)):
        return int(found[1])
    header.at.set_aside(
        Code.INVALID_HEADER, f"expected a version such as `v3`, and found {describe(stated)}", "version"
    )
    return 1


def _check_is_no_header(file: OpenFile, header: OpenFile) -> None:
    written, where = file.written, header.at.log.file
    if written.system is not None:
        message = f"`{written.system}` is a second system: {where} names `{header.written.system}`"
        file.at.error(Code.INVALID_HEADER, message, "system", hint="give each system a folder of its own")
        return
    repeats_format = written.format == (header.written.format or "ess/1")
    for key in ("version", "domains", "preconditions", *(() if repeats_format else ("format",))):
        if getattr(written, key):
            file.at.set_aside(Code.INVALID_HEADER, f"`{key}` belongs in the header, {where}", key)
