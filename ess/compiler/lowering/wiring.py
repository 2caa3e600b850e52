"""Conversions, components and the topology."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping

from attrs import evolve

from ess.compiler import syntax
from ess.compiler.diagnostics import Code, Unreadable
from ess.compiler.lowering.declarations import listed, register
from ess.compiler.lowering.fields import literal, seconds
from ess.compiler.lowering.index import Entry, Index
from ess.compiler.lowering.sources import check_fills
from ess.compiler.names import KEBAB, references, summarised
from ess.compiler.places import Place
from ess.model.commands import Command
from ess.model.data import Unmodelled
from ess.model.refs import Kind, name_order
from ess.model.scopes import fields_scope, is_required
from ess.model.system import Model
from ess.model.types import TypeRef
from ess.model.wiring import COMMAND_LINE, CommandGroup, Component, Conversion, Setting, Step, Workload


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
    for name, entry in index.entries[Kind.COMPONENT].items():
        component, at = index.lowered(_component, entry), entry.at
        if not (component.owns or component.accepts or component.publishes or component.carried):
            at.breach(Code.EMPTY_DECLARATION, f"`{name}` owns, accepts and publishes nothing")
        for domain in component.owns:
            if (owner := owners.setdefault(domain, name)) != name:
                message = f"`{domain}` is owned by both `{owner}` and `{name}`"
                at.breach(Code.CONFLICTING_DECLARATION, message, "owns", "domains", domain)
        index.add(Kind.COMPONENT, component)
    for name, component in index.model.components.items():
        for command in component.accepts:
            domain = index.model.commands[command].domain
            if domain in owners and domain not in component.owns:
                message = f"`{name}` accepts `{command}`, whose domain `{owners[domain]}` owns"
                at = index.entries[Kind.COMPONENT][name].at
                at.breach(
                    Code.CONFLICTING_DECLARATION,
                    message,
                    "accepts",
                    "commands",
                    command,
                    cause=f"{name} {domain}",
                )


def _component(index: Index, entry: Entry) -> Component:
    written, at, _ = entry
    accepts = _set_of(
        index, Kind.COMMAND, written.accepts.commands if written.accepts else (), at, "accepts", "commands"
    )
    if (written.cli is None) == (written.reached_by == COMMAND_LINE) and not at.holds("cli"):
        at.mistake(Code.MISSING_KEY, "`cli` and `reached_by: command_line` go together", "reached_by")
    settings = at.distinct(((each.name, each) for each in written.settings), "setting", "settings")
    steps = [_step(index, each, at.below("steps", number)) for number, each in enumerate(written.steps)]
    return Component(
        written.name,
        _set_of(index, Kind.DOMAIN, written.owns.domains if written.owns else (), at, "owns", "domains"),
        accepts,
        _set_of(
            index,
            Kind.EVENT,
            written.publishes.events if written.publishes else (),
            at,
            "publishes",
            "events",
        ),
        written.reached_by,
        summarised(written.naming, written.name, written.summary, at),
        references(written.refs, at),
        cli=_command_line(index, written.cli, accepts, at.below("cli")) if written.cli else None,
        settings=tuple(_setting(index, each, at.below("settings", each.name)) for each in settings),
        steps=tuple(filter(None, steps)),
        carried=at.all_carried(),
        inert_keys=at.as_written(("cli",), ("settings",)),
    )


def _command_line(
    index: Index, written: syntax.CommandLine, accepts: tuple[str, ...], at: Place
) -> CommandGroup:
    named = at.distinct(((each.name, each) for each in written.groups), "group", "groups")
    groups = tuple(
        evolve(_placed(index, each.name, each, at.below("groups", each.name)), summary=each.summary)
        for each in sorted(named, key=lambda each: each.name)
    )
    top = _placed(index, written.binary, written, at)
    placed = Counter(name for each in (top, *groups) for name in each.commands)
    for name in sorted({*placed, *accepts}):
        if placed[name] != (name in accepts):
            fault = (
                f"is placed {placed[name]} times" if name in accepts else "is not accepted by the component"
            )
            at.mistake(
                Code.CONFLICTING_DECLARATION, f"`{name}` {fault}", hint="place each accepted command once"
            )
    return evolve(top, groups=groups)


def _placed(
    index: Index, word: str, written: syntax.CommandLine | syntax.CommandGroup, at: Place
) -> CommandGroup:
    KEBAB.check(word, at)
    commands = _set_of(index, Kind.COMMAND, written.commands, at, "commands")
    return CommandGroup(word, commands, _set_of(index, Kind.VIEW, written.views, at, "views"))


def _setting(index: Index, written: syntax.Setting, at: Place) -> Setting:
    found = Setting(written.name, index.type(written.type, at, "type"), written.secret, None, written.summary)
    if written.required not in (None, is_required(index.model, found.type)):
        at.mistake(
            Code.CONFLICTING_DECLARATION, "a setting is required unless its type is `Optional`", "required"
        )
    try:
        return (
            found
            if written.value is None
            else evolve(found, value=literal(index.model, found.type, written.value, at.below("value")))
        )
    except Unreadable as problem:
        at.give_up(problem, "value")
        return found


def _step(index: Index, written: syntax.Step, at: Place) -> Step | None:
    try:
        command = index.model.commands[index.require(Kind.COMMAND, written.command, "command")]
        actor = written.actor and index.model.actors[index.require(Kind.ACTOR, written.actor, "actor")]
        if actor and command.name not in actor.may:
            raise Unreadable(Code.CONFLICTING_DECLARATION, f"`{actor.name}` may not send `{command.name}`")
        if (written.every if written.form == "time" else written.view) is None or (
            written.form == "time" and written.view
        ):
            raise Unreadable(
                Code.MISSING_KEY, "a `time` step has `every` and no `view`, and a `level` step has a `view`"
            )
        shown = (
            index.model.views[index.require(Kind.VIEW, written.view, "view")].fields if written.view else ()
        )
        _check_is_filled(index.model, command, fields_scope(shown))
    except Unreadable as problem:
        at.give_up(problem)
        return None
    every = None if written.every is None else seconds(written.every, at, "every")
    return Step(command.name, written.view, written.actor, every) if every or written.view else None


def _check_is_filled(model: Model, command: Command, offered: Mapping[str, TypeRef]) -> None:
    for each in command.input:
        if each.name in offered:
            check_fills(model, each.name, offered[each.name], each.type)
        elif is_required(model, each.type):
            raise Unreadable(
                Code.UNMAPPED_FIELD, f"nothing fills the input `{each.name}` of `{command.name}`"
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
        at.breach(
            Code.INVALID_VALUE, f"the `min` of `{name}` must be at least 1, and at most its `max`", "replicas"
        )
    elif not written.stateless and replicas.min > 1:
        at.breach(
            Code.CONFLICTING_DECLARATION,
            f"`{name}` is not stateless, so its `min` must be 1",
            "replicas",
            "min",
        )
    requires = tuple(sorted({need for entry in written.requires for need in entry.items()}))
    return Workload(name, replicas.min, replicas.max, written.stateless, requires, at.all_carried())
