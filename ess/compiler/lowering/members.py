"""Domains, events, errors and actors."""

from __future__ import annotations

from ess.compiler.diagnostics import Code
from ess.compiler.lowering.fields import fields
from ess.compiler.lowering.header import OpenFile, carried_by
from ess.compiler.lowering.index import Index
from ess.compiler.names import naming, summarised
from ess.model.members import Actor, Domain, Message
from ess.model.refs import Kind, name_order
from ess.model.types import UNNAMED, Naming


def add_messages(index: Index) -> None:
    for kind in (Kind.EVENT, Kind.ERROR):
        for name, (written, at, domain) in index.entries[kind].items():
            held = fields(index, written.fields, at, "fields")
            named = (
                summarised(written.naming, name, written.summary, at)
                if kind is Kind.ERROR
                else naming(written.naming, name)
            )
            index.add(kind, Message(name, domain, held, named, at.all_carried()))


def add_actors(index: Index) -> None:
    views = index.entries[Kind.VIEW]
    for name, (written, at, domain) in index.entries[Kind.ACTOR].items():
        granted = {
            each
            for each in written.may
            if each in views or index.resolves(Kind.COMMAND, each, at, "may", each)
        }
        attributes = fields(index, written.attributes, at, "attributes")
        may = tuple(sorted(granted, key=name_order))
        index.add(
            Kind.ACTOR, Actor(name, domain, may, attributes, naming(written.naming, name), at.all_carried())
        )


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
                report = file.at.warn if key == "summary" else file.at.doubt
                report(Code.CONFLICTING_DECLARATION, message, *way)
                stated[key] = "\n".join(sorted({*stated[key].split("\n"), *value.split("\n")}))
    if not stated and not spelled_out:
        return UNNAMED
    return Naming(
        **stated, spelled_out=tuple(key for key in ("wire", "display") if key in spelled_out - stated.keys())
    )
