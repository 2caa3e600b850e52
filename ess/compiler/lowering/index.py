"""The header, whose format decides how the files are read, and every declaration by name."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping
from typing import Any, NamedTuple

from ess.compiler import syntax
from ess.compiler.diagnostics import Code, Nearest, Unreadable
from ess.compiler.findings import Findings
from ess.compiler.inputs import HEADER
from ess.compiler.names import NAME
from ess.compiler.nodes import Node, Step, Steps, describe
from ess.compiler.places import Place
from ess.compiler.predicates import PredicateReader
from ess.compiler.type_expressions import parse_type
from ess.compiler.words import TypedWords
from ess.errors import nearest
from ess.model.data import Carried, Value, fingerprint
from ess.model.predicates import Invariant, Predicate
from ess.model.refs import Kind
from ess.model.scopes import Scope
from ess.model.system import FAMILIES, Model
from ess.model.types import Field, TypeRef, names_in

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


NEWEST_KNOWN_FORMAT = 37


class Entry(NamedTuple):
    written: Any
    at: Place
    domain: str = ""


class Index:
    def __init__(self, model: Model, header: OpenFile, files: list[OpenFile], is_whole: bool) -> None:
        self.model, self.header, self.files = model, header, files
        self.is_whole = is_whole
        """False when an error kept declarations from being read, so that a missing name proves nothing."""
        self.entries: Mapping[Kind, dict[str, Entry]] = {kind: {} for kind in FAMILIES}
        self.origins: dict[tuple[Kind, str], tuple[str, Steps]] = {}
        self.type_names: set[str] = set()
        """Those of the entities' states too."""
        self.unread: set[str] = set()
        """Names that are declared in a form that is only carried."""
        self.has_unknown_keys = model.format > NEWEST_KNOWN_FORMAT
        """Such a key, in a later format, may declare a name."""
        self.plain_fields: dict[object, Field] = {}
        self._types: dict[str, TypeRef] = {}

    def add(self, kind: Kind, declaration: Any) -> None:
        getattr(self.model, FAMILIES[kind])[declaration.name] = declaration

    def names(self, kind: Kind) -> Collection[str]:
        return self.type_names if kind is Kind.TYPE else self.entries[kind]

    def resolves(self, kind: Kind, name: str, at: Place, *steps: Step) -> bool:
        """Whether `name` is declared. If it is not, that is reported, and what `steps` lead to is carried."""
        if name in self.names(kind):
            return True
        at.carry(*steps)
        if self.is_whole and name not in self.unread:
            other = next((each for each, named in self.entries.items() if name in named), None)
            message = f"no {kind} `{name}` is declared" + (f", though it names {_a(other)}" if other else "")
            hint = Nearest(name, self.names(kind))
            report = at.doubt if self.has_unknown_keys else at.error
            report(Code.UNDECLARED_REFERENCE, message, *steps, hint=hint, cause=f"{kind} {name}")
        return False

    def declared(self, kind: Kind, names: Iterable[str], at: Place, *steps: Step) -> tuple[str, ...]:
        return tuple(name for name in names if self.resolves(kind, name, at, *steps, name))

    def type(self, text: str | None, at: Place, *steps: Step) -> TypeRef:
        if text is None:
            return at.carry(*steps)
        if text not in self._types:
            try:
                parsed = parse_type(text)
            except Unreadable as problem:
                return at.give_up(problem, *steps)
            if not all(self.resolves(Kind.TYPE, name, at, *steps) for name in names_in(parsed)):
                return at.carry(*steps)
            self._types[text] = parsed
        return self._types[text]

    def predicate(self, node: Node, scope: Scope, at: Place, *steps: Step) -> Predicate:
        try:
            return PredicateReader(TypedWords(self.model, scope, at.below(*steps))).read(node)
        except Unreadable as problem:
            return at.give_up(problem, *steps)

    def invariants(self, nodes: Iterable[Node], scope: Scope, at: Place) -> tuple[Invariant, ...]:
        return tuple(
            Invariant(
                self.predicate(node, scope, at, "invariants", number),
                str(node) if isinstance(node, str) else None,
            )
            for number, node in enumerate(nodes)
        )


def _a(kind: Kind) -> str:
    return f"an {kind}" if kind[0] in "aeiou" else f"a {kind}"
