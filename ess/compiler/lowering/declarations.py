"""What is declared, in which domain and under which name; and domains, events, errors and actors."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import count
from typing import Any

from ess.compiler.diagnostics import Code, Nearest
from ess.compiler.lowering.fields import fields
from ess.compiler.lowering.index import Entry, Index, OpenFile, carried_by
from ess.compiler.names import KEBAB, NAME, lies_inside, naming, summarised
from ess.compiler.nodes import Node
from ess.compiler.places import Place
from ess.model.declarations import FAMILIES
from ess.model.members import Actor, Domain, Message
from ess.model.refs import Kind, name_order
from ess.model.types import UNNAMED, Naming

_MEMBERS = (Kind.TYPE, Kind.ENTITY, Kind.COMMAND, Kind.EVENT, Kind.ERROR, Kind.VIEW, Kind.ACTOR)
_WIRING = (Kind.COMPONENT, Kind.BINDING)
_FAMILY_KEYS = {FAMILIES[kind] for kind in (*_MEMBERS, *_WIRING)}


def declare(index: Index) -> None:
    index.origins[Kind.SYSTEM, index.model.system] = index.header.at.log.file, ()
    for file in index.files:
        _note_unread(index, file)
        _declare_domain(index, file)
    _check_domains(index)
    taken: dict[str, Place] = {}
    for file in index.files:
        for kind in _MEMBERS:
            for written, at in listed(file, FAMILIES[kind]):
                domain = _domain_of(index, file, kind, written.name, at)
                _declare_member(index, kind, Entry(written, at, domain), taken)
        for kind in _WIRING:
            for written, at in listed(file, FAMILIES[kind]):
                KEBAB.check(written.name, at)
                register(index, kind, written.name, Entry(written, at))
    for name in index.entries[Kind.ENTITY]:
        _know(index, Kind.TYPE, f"{name}.State")
        if (clash := taken.get(f"{name}.State")) is not None:
            clash.error(
                Code.DUPLICATE_DECLARATION, f"`{name}.State` is the enum of the states of `{name}`", "name"
            )
    _set_aside_sourceless_views(index)


def _set_aside_sourceless_views(index: Index) -> None:
    """Nothing of a view can be modelled without its entity, so its file carries it."""
    views, files = index.entries[Kind.VIEW], {file.at.log.file: file for file in index.files}
    for name, (written, at, _) in list(views.items()):
        if not index.resolves(Kind.ENTITY, written.source, at, "source"):
            files[at.log.file].at.carry("views", name)
            index.unread.add(name)
            index.kinds[name] = tuple(kind for kind in index.kinds[name] if kind is not Kind.VIEW)
            del views[name]


def listed(file: OpenFile, key: str) -> Iterator[tuple[Any, Place]]:
    """The declarations under a top-level key, each with its place."""
    declarations = getattr(file.written, key)
    if declarations:
        node, first = file.written.node, declarations[0].node
        if not _holds(node.get(key), first):
            # A misspelt key was read as this one.
            key = next(spelt for spelt, nodes in node.items() if _holds(nodes, first))
        numbers = dict(zip(map(id, node[key]), count()))
        for written in declarations:
            yield written, file.at.enter(written, key, numbers[id(written.node)])


def _holds(nodes: Node, item: Node) -> bool:
    return isinstance(nodes, list) and id(item) in map(id, nodes)


def register(index: Index, kind: Kind, name: str, entry: Entry) -> None:
    if (first := index.entries[kind].setdefault(name, entry)) is not entry:
        for place in (first.at, entry.at):
            place.error(Code.DUPLICATE_DECLARATION, f"`{name}` is declared twice", cause=f"twice {name}")
    else:
        index.origins[kind, name] = entry.at.log.file, entry.at.root
        _know(index, kind, name)


def _know(index: Index, kind: Kind, name: str) -> None:
    index.kinds[name] = (*index.kinds.get(name, ()), kind)


def _note_unread(index: Index, file: OpenFile) -> None:
    for oddity in file.written.oddities:
        key, *rest = oddity.steps
        if key in _FAMILY_KEYS and rest and isinstance(rest[0], str):
            index.unread |= {rest[0], f"{rest[0]}.State"}
        elif key in _FAMILY_KEYS or key == "domain":
            index.is_whole = False


def _declare_domain(index: Index, file: OpenFile) -> None:
    name, at = file.written.domain, file.at
    if name is None:
        for key in ("naming", *(() if file is index.header else ("summary",))):
            if getattr(file.written, key) is not None:
                at.warn(Code.NO_EFFECT, f"`{key}` has no effect in a file without a `domain`", key)
        return
    if name not in index.entries[Kind.DOMAIN]:
        NAME.check(name, at, "domain")
        index.entries[Kind.DOMAIN][name] = Entry([], at)
        _know(index, Kind.DOMAIN, name)
    index.entries[Kind.DOMAIN][name].written.append(file)
    if (Kind.DOMAIN, name) not in index.origins or file.written.naming or file.written.summary:
        index.origins[Kind.DOMAIN, name] = at.log.file, ()


def _check_domains(index: Index) -> None:
    domains, system, header = index.entries[Kind.DOMAIN], index.model.system, index.header
    roster = set(header.written.domains)
    for name, (_, at, _) in domains.items():
        if not lies_inside(name, system):
            message = f"the domain `{name}` is not inside the system `{system}`"
            at.breach(Code.MISPLACED_DECLARATION, message, "domain", cause="outside the system")
        elif outer := enclosing(index, name):
            at.breach(
                Code.MISPLACED_DECLARATION, f"the domain `{name}` is inside the domain `{outer}`", "domain"
            )
    if not roster or not index.is_whole:
        return
    ghosts, unlisted = sorted(roster - domains.keys()), [name for name in domains if name not in roster]
    for name in ghosts:
        message = f"`{name}` is listed in `domains`, and no file declares it"
        header.at.set_aside(Code.UNDECLARED_REFERENCE, message, "domains", name, hint=Nearest(name, unlisted))
    # One of each is a single misspelling.
    for name in [] if len(ghosts) == len(unlisted) == 1 else unlisted:
        message = f"the domain `{name}` is not listed in the `domains` of {header.at.log.file}"
        domains[name].at.breach(Code.MISSING_DECLARATION, message, "domain")


def enclosing(index: Index, name: str) -> str | None:
    """The innermost domain that `name` lies in."""
    while name := name.rpartition(".")[0]:
        if name in index.entries[Kind.DOMAIN]:
            return name
    return None


def _domain_of(index: Index, file: OpenFile, kind: Kind, name: str, at: Place) -> str:
    """Empty for a type of the system itself."""
    stated = file.written.domain
    if stated is not None and lies_inside(name, stated):
        return stated
    found = enclosing(index, name)
    is_system_type = kind is Kind.TYPE and found is None and lies_inside(name, index.model.system)
    if is_system_type and file is index.header:
        return ""
    report = at.breach if found or is_system_type else at.error
    cause = f"misplaced in {at.log.file}"
    if stated is None:
        report(Code.MISPLACED_DECLARATION, f"`{name}` is in a file that has no `domain`", "name", cause=cause)
    else:
        message = f"`{name}` is not inside this file's domain, `{stated}`"
        report(Code.MISPLACED_DECLARATION, message, "name", hint=f"a name is `{stated}.<Name>`", cause=cause)
    return found or ""


def _declare_member(index: Index, kind: Kind, entry: Entry, taken: dict[str, Place]) -> None:
    name = entry.written.name
    NAME.check(name, entry.at, "name")
    if (first := taken.setdefault(name, entry.at)) is not entry.at and name not in index.entries[kind]:
        message = f"`{name}` is declared twice, in different families"
        for place in (first, entry.at):
            place.breach(Code.DUPLICATE_DECLARATION, message, cause=f"twice {name}")
    register(index, kind, name, entry)


def add_messages(index: Index) -> None:
    index.add_each(Kind.EVENT, _event)
    index.add_each(Kind.ERROR, _error)


def _event(index: Index, entry: Entry) -> Message:
    written, at, domain = entry
    held = fields(index, written.fields, at, "fields")
    return Message(written.name, domain, held, naming(written.naming, written.name), at.all_carried())


def _error(index: Index, entry: Entry) -> Message:
    written, at, domain = entry
    held = fields(index, written.fields, at, "fields")
    named = summarised(written.naming, written.name, written.summary, at)
    return Message(written.name, domain, held, named, at.all_carried())


def add_actors(index: Index) -> None:
    index.add_each(Kind.ACTOR, _actor)


def _actor(index: Index, entry: Entry) -> Actor:
    written, at, domain = entry
    views = {each for each in written.may if index.declares(Kind.VIEW, each)}
    commands = index.declared(Kind.COMMAND, (each for each in written.may if each not in views), at, "may")
    attributes = fields(index, written.attributes, at, "attributes")
    may = tuple(sorted({*views, *commands}, key=name_order))
    if written.system and attributes:
        at.mistake(Code.CONFLICTING_DECLARATION, "a `system` actor has no `attributes`", "attributes")
    if views:
        at.needs(22, "a grant of a view", "may")
    named = naming(written.naming, written.name)
    return Actor(written.name, domain, may, attributes, named, at.all_carried(), written.system)


def add_domains(index: Index) -> None:
    """Last, since a domain keeps whatever its files carry."""
    for name, (files, _, _) in index.entries[Kind.DOMAIN].items():
        named = _naming(name, files)
        index.add(
            Kind.DOMAIN, Domain(name, named, carried_by(file for file in files if file is not index.header))
        )


def _naming(name: str, files: list[OpenFile]) -> Naming:
    """Several files may add to a domain. Which of them says what must not depend on their names."""
    stated: dict[str, str] = {}
    spelled_out: set[str] = set()
    for file in files:
        named = summarised(file.written.naming, name, file.written.summary, file.at)
        spelled_out.update(named.spelled_out)
        for key in ("wire", "display", "summary", "code"):
            value = getattr(named, key)
            if value is not None and stated.setdefault(key, value) != value:
                way = ("summary",) if key == "summary" and file.written.naming is None else ("naming", key)
                message = f"another file gives the domain `{name}` a different `{key}`"
                report = file.at.warn if key == "summary" else file.at.breach
                report(Code.CONFLICTING_DECLARATION, message, *way)
                stated[key] = "\n".join(sorted({*stated[key].split("\n"), *value.split("\n")}))
    if not stated and not spelled_out:
        return UNNAMED
    return Naming(
        **stated, spelled_out=tuple(key for key in ("wire", "display") if key in spelled_out - stated.keys())
    )
