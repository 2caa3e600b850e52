"""The header, whose format decides how the files are read, and every declaration by name."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import cached_property, lru_cache
from typing import Any, NamedTuple, TypeVar

from attrs import frozen

from ess.compiler import limits, syntax
from ess.compiler.diagnostics import Code, Gravity, Nearest, Unreadable, listed
from ess.compiler.findings import Findings
from ess.compiler.inputs import HEADER
from ess.compiler.names import NAME
from ess.compiler.nodes import Node, Step, Steps, describe
from ess.compiler.places import Place
from ess.compiler.predicates import ANYWHERE, PredicateReader
from ess.compiler.type_expressions import KEY_RULE, NO_KEYS, PRIMITIVES, parse_type
from ess.compiler.words import TypedWords
from ess.errors import nearest
from ess.model.data import Carried, Unmodelled, Value, fingerprint
from ess.model.declarations import FAMILIES
from ess.model.members import Entity
from ess.model.predicates import Invariant, Predicate
from ess.model.refs import Kind
from ess.model.scopes import Scope
from ess.model.sharing import Memo, Sharing
from ess.model.system import NEWEST_KNOWN_FORMAT, Model
from ess.model.types import ListOf, MapOf, OptionalOf, TypeRef, names_in

_Lowered = TypeVar("_Lowered")
_FORMAT = re.compile(r"ess/([1-9]\d{0,8})", re.ASCII)
_VERSION = re.compile(r"v?([1-9]\d{0,8})", re.ASCII)


@frozen
class OpenFile:
    written: syntax.File
    at: Place


def _open_files(names: list[str], findings: Findings) -> tuple[Model, OpenFile, list[OpenFile]]:
    """A model of the header alone, the header's file, and all the files that could be read."""
    for name in names:
        findings.add_flaws(name)
    readable = [name for name in names if not findings.files[name].document.is_broken]
    headers = [name for name in readable if isinstance(findings.files[name].get("system"), str)]
    if not headers:
        _refuse_headless(HEADER if HEADER in names else names[0], findings)
    first = min(headers, key=lambda name: (name != HEADER, name))
    number = _format(first, findings)
    opened = {name: _open(name, findings, number) for name in readable}
    files = [file for file in opened.values() if file is not None]
    header = next(file for file in files if file.at.log.file == first)
    system = header.written.system or ""
    for file in files:
        if file is not header:
            _check_is_no_header(file, header)
    if len(headers) > 1:
        findings.raise_errors()
    if number > NEWEST_KNOWN_FORMAT:
        message = f"`ess/{number}` is later than `ess/{NEWEST_KNOWN_FORMAT}`, the last format that we know"
        hint = "a key that we do not know is compared as data, and a change to it owes everything"
        header.at.warn(Code.UNKNOWN_FORMAT, message, "format", hint=hint)
    NAME.check(system, header.at, "system")
    model = Model(system, _version(header), number, header.written.summary)
    return model, header, files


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


def _open(name: str, findings: Findings, number: int) -> OpenFile | None:
    top = findings.top_of(name, number, is_future=number > NEWEST_KNOWN_FORMAT)
    written = findings.files[name].structured(lenient=top.log.lenient)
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


class Entry(NamedTuple):
    written: Any
    at: Place
    domain: str = ""


def _content(entry: Entry) -> tuple[object, ...]:
    """What an entry says, wherever it stands. One with a part that was not read is like no other."""
    written, at, domain = entry
    return (object(),) if at.carried else (written.node, domain, at.log.format)


class Index:
    def __init__(self, names: list[str], findings: Findings, memo: Memo | None) -> None:
        self.model, self.header, self.files = _open_files(names, findings)
        self.is_whole = len(self.files) == len(names)
        """False when an error kept declarations from being read, so that a missing name proves nothing."""
        self.entries: Mapping[Kind, dict[str, Entry]] = {kind: {} for kind in FAMILIES}
        self.origins: dict[tuple[Kind, str], tuple[str, Steps]] = {}
        self.kinds: dict[str, tuple[Kind, ...]] = {}
        """What each name is declared as. The enum of an entity's states is a type, though it has no entry."""
        self.unread: set[str] = set()
        """Names that are declared in a form that is only carried."""
        self._sharing = (
            None
            if memo is None
            else Sharing(self, memo, parts=("model",), effects=lambda: findings.tally.count)
        )

    def add(self, kind: Kind, declaration: Any) -> None:
        getattr(self.model, FAMILIES[kind])[declaration.name] = declaration

    def add_each(self, kind: Kind, step: Callable[[Index, Entry], Any]) -> None:
        for entry in self.entries[kind].values():
            self.add(kind, self.lowered(step, entry))

    def lowered(self, step: Callable[..., _Lowered], entry: Entry, *more: object) -> _Lowered:
        """`step(self, entry, *more)`, or what that gave in another revision, if it must give the same.

        So a step learns of other declarations only from the index that it is handed, and changes nothing.
        It may report and carry, and is then run in each revision.
        """
        if self._sharing is None:
            return step(self, entry, *more)
        start = _content(entry)
        if more:
            start += tuple(_content(each) if isinstance(each, Entry) else each for each in more)
        return self._sharing.run((step, entry.written.name), start, step, entry, *more)

    def declares(self, kind: Kind, name: str) -> bool:
        return kind in self.kinds.get(name, ())

    def resolves(self, kind: Kind, name: str, at: Place, *steps: Step) -> bool:
        """Whether `name` is declared. If it is not, that is reported, and what `steps` lead to is carried."""
        if kind in self.kinds.get(name, ()):
            return True
        at.carry(*steps)
        if self.is_whole and name not in self.unread:
            problem = self._undeclared(kind, name)
            at.report(
                Gravity.UNDECLARED,
                Code.UNDECLARED_REFERENCE,
                problem.message,
                *steps,
                hint=problem.hint,
                cause=f"{kind} {name}",
            )
        return False

    def require(self, kind: Kind, name: str, *steps: str | int) -> str:
        """Raises `Unreadable` unless `name` is declared."""
        if self.declares(kind, name):
            return str(name)
        problem = self._undeclared(kind, name) if self.is_whole and name not in self.unread else Unreadable()
        problem.steps = steps
        raise problem

    def _undeclared(self, kind: Kind, name: str) -> Unreadable:
        other = next((each for each, named in self.entries.items() if name in named), None)
        message = f"no {kind} `{name}` is declared" + (f", though it names {_a(other)}" if other else "")
        names = self._type_names if kind is Kind.TYPE else self.entries[kind]
        in_full = next((each for each in names if each.endswith(f".{name}")), None)
        hint = f"write it in full: `{in_full}`" if in_full else Nearest(name, names)
        return Unreadable(Code.UNDECLARED_REFERENCE, message, hint)

    @cached_property
    def _type_names(self) -> list[str]:
        return [name for name, kinds in self.kinds.items() if Kind.TYPE in kinds]

    @cached_property
    def _identified(self) -> Mapping[TypeRef, list[Entity]]:
        found: dict[TypeRef, list[Entity]] = {}
        for entity in self.model.entities.values():
            found.setdefault(entity.identity.type, []).append(entity)
        return found

    def identified_by(self, via: str, held: TypeRef, related: Iterable[str]) -> Entity:
        """The entity whose identity `via` holds. `related` settles it where several have that type."""
        while isinstance(held, OptionalOf | ListOf):
            held = held.of
        found = self._identified.get(held, [])
        if isinstance(held, Unmodelled) or (not found and self.unread):
            raise Unreadable
        if len(found) > 1:
            preferred = set(related)
            found = [entity for entity in found if entity.name in preferred] or found
        if len(found) != 1:
            which = f"each of {listed(each.name for each in found)}" if found else "no entity"
            hint = "give each identity a newtype of its own, or declare a relation" if found else None
            raise Unreadable(Code.TYPE_MISMATCH, f"`{via}` is `{held}`, which identifies {which}", hint)
        return found[0]

    def declared(self, kind: Kind, names: Iterable[str], at: Place, *steps: Step) -> tuple[str, ...]:
        return tuple([name for name in names if self.resolves(kind, name, at, *steps, name)])

    def type(self, text: str | None, at: Place, *steps: Step) -> TypeRef:
        if text is None:
            return at.carry(*steps)
        try:
            parsed, names, keys = _type_and_parts(text)
        except Unreadable as problem:
            return at.give_up(problem, *steps)
        for name in names:
            if not self.resolves(Kind.TYPE, name, at, *steps):
                return at.carry(*steps)
        for key in keys:
            if not self._can_be_key(key):
                message = f"`{key}` cannot be the key of a `Map`"
                return at.set_aside(Code.INVALID_TYPE, message, *steps, hint=KEY_RULE)
        return parsed

    def _can_be_key(self, key: TypeRef) -> bool:
        name = str(key)
        for _ in range(limits.TYPE_DEPTH):
            name = self._wrapped.get(name, name)
        return name in PRIMITIVES and name not in NO_KEYS

    @cached_property
    def _wrapped(self) -> Mapping[str, str]:
        """By newtype: its `of` as it is written, since keys are checked while the types are being read."""
        types = (entry.written for entry in self.entries[Kind.TYPE].values())
        return {each.name: str(each.of).strip() for each in types if each.kind == "newtype"}

    def predicate(
        self,
        node: Node,
        scope: Scope,
        at: Place,
        *steps: Step,
        forms: Collection[str] = ANYWHERE,
        referent: Callable[[str], Entity | None] = lambda _: None,
    ) -> Predicate:
        try:
            return PredicateReader(TypedWords(self.model, scope, at.below(*steps), forms, referent)).read(
                node
            )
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


@lru_cache(maxsize=16384)
def _type_and_parts(text: str) -> tuple[TypeRef, tuple[str, ...], tuple[TypeRef, ...]]:
    """With the names that it holds, and the keys of its maps. Raises `Unreadable`."""
    parsed = parse_type(text)
    return parsed, tuple(names_in(parsed)), tuple(_keys_in(parsed))


def _keys_in(type_ref: TypeRef) -> Iterator[TypeRef]:
    while isinstance(type_ref, OptionalOf | ListOf | MapOf):
        if isinstance(type_ref, MapOf):
            yield type_ref.key
        type_ref = type_ref.of


def _a(kind: Kind) -> str:
    return f"an {kind}" if kind[0] in "aeiou" else f"a {kind}"
