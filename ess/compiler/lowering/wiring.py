"""Conversions, components and the topology."""

from __future__ import annotations

from collections.abc import Iterable

from ess.compiler import syntax
from ess.compiler.diagnostics import Code
from ess.compiler.lowering.declarations import listed, register
from ess.compiler.lowering.index import Entry, Index
from ess.compiler.names import references, summarised
from ess.compiler.places import Place
from ess.model.data import Unmodelled
from ess.model.refs import Kind, name_order
from ess.model.wiring import Component, Conversion, Workload


def add_conversions(index: Index) -> None:
    for file in index.files:
        for written, at in listed(file, "conversions"):
            source, target = index.type(written.from_, at, "from"), index.type(written.to, at, "to")
            if isinstance(source, Unmodelled) or isinstance(target, Unmodelled):
                file.at.carry("conversions", f"{written.from_} -> {written.to}")
                continue
            conversion = Conversion(source, target, written.because, at.all_carried())
            register(index, Kind.CONVERSION, conversion.name, Entry(written, at))
            index.add(Kind.CONVERSION, conversion)


def add_components(index: Index) -> None:
    owners: dict[str, str] = {}
    for name, (written, at, _) in index.entries[Kind.COMPONENT].items():
        component = Component(
            name,
            _set_of(index, Kind.DOMAIN, written.owns.domains if written.owns else (), at, "owns", "domains"),
            _set_of(
                index,
                Kind.COMMAND,
                written.accepts.commands if written.accepts else (),
                at,
                "accepts",
                "commands",
            ),
            _set_of(
                index,
                Kind.EVENT,
                written.publishes.events if written.publishes else (),
                at,
                "publishes",
                "events",
            ),
            written.reached_by,
            summarised(written.naming, name, written.summary, at),
            references(written.refs, at),
            at.all_carried(),
        )
        if not (component.owns or component.accepts or component.publishes or component.carried):
            at.doubt(Code.EMPTY_DECLARATION, f"`{name}` owns, accepts and publishes nothing")
        for domain in component.owns:
            if (owner := owners.setdefault(domain, name)) != name:
                message = f"`{domain}` is owned by both `{owner}` and `{name}`"
                at.doubt(Code.CONFLICTING_DECLARATION, message, "owns", "domains", domain)
        index.add(Kind.COMPONENT, component)
    for name, component in index.model.components.items():
        for command in component.accepts:
            domain = index.model.commands[command].domain
            if domain in owners and domain not in component.owns:
                message = f"`{name}` accepts `{command}`, whose domain `{owners[domain]}` owns"
                at = index.entries[Kind.COMPONENT][name].at
                at.doubt(
                    Code.CONFLICTING_DECLARATION,
                    message,
                    "accepts",
                    "commands",
                    command,
                    cause=f"{name} {domain}",
                )


def _set_of(index: Index, kind: Kind, names: Iterable[str], at: Place, *steps: str) -> tuple[str, ...]:
    return tuple(sorted(set(index.declared(kind, names, at, *steps)), key=name_order))


def add_workloads(index: Index) -> None:
    for file in index.files:
        topology = file.written.topology
        for name, written in (topology.workloads or {}).items() if topology else ():
            if index.resolves(Kind.COMPONENT, name, file.at, "topology", "workloads", name):
                at = file.at.enter(written, "topology", "workloads", name)
                register(index, Kind.TOPOLOGY, name, Entry(written, at))
                index.add(Kind.TOPOLOGY, _workload(name, written, at))


def _workload(name: str, written: syntax.Workload, at: Place) -> Workload:
    replicas = written.replicas or syntax.Replicas()
    if replicas.min < 1 or (replicas.max is not None and replicas.max < replicas.min):
        at.doubt(
            Code.INVALID_VALUE, f"the `min` of `{name}` must be at least 1, and at most its `max`", "replicas"
        )
    elif not written.stateless and replicas.min > 1:
        at.doubt(
            Code.CONFLICTING_DECLARATION,
            f"`{name}` is not stateless, so its `min` must be 1",
            "replicas",
            "min",
        )
    requires = tuple(sorted({need for entry in written.requires for need in entry.items()}))
    return Workload(name, replicas.min, replicas.max, written.stateless, requires, at.all_carried())
