"""Bindings: what sets one off, how it fills its command, and what it does when that fails."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from attrs import evolve

from ess.compiler import syntax
from ess.compiler.diagnostics import Code, Nearest, Unreadable, listed
from ess.compiler.lowering.fields import fields, literal, seconds
from ess.compiler.lowering.index import Entry, Index
from ess.compiler.lowering.invocation import type_at
from ess.compiler.lowering.sources import check_fills, check_is_no_path, present
from ess.compiler.names import references, summarised
from ess.compiler.nodes import Node, describe
from ess.compiler.places import Place
from ess.compiler.structuring import structure
from ess.compiler.words import PATH
from ess.model.commands import Origin, Read, Source
from ess.model.data import Literal, Unmodelled
from ess.model.predicates import AllOf, Compare, Constant, Defined, OneOf, Op, Predicate, Truthy, atoms
from ess.model.refs import Kind
from ess.model.scopes import fields_scope, is_required, unwrap
from ess.model.types import Field, ListOf, OptionalOf, Struct, TypeRef
from ess.model.wiring import Binding, Delivery, Failure, Periodic, Policy, Selection

_POLICIES = "write `retry`, `drop` or `{escalate: {emits: <event>}}`"
_TICK_WORDS = ("anchor", "cadence", "cancellation", "first", "lifetime", "missed", "overlap")
_ROOTS = (Origin.EVENT, Origin.CONTEXT, Origin.HOST_CONTEXT, Origin.HOST_READ)


def add_bindings(index: Index) -> None:
    index.add_each(Kind.BINDING, _binding)


def _binding(index: Index, entry: Entry) -> Binding:
    (written, at, _), name = entry, entry.written.name
    command = written.invoke and written.invoke.command
    if command is not None and not index.resolves(Kind.COMMAND, command, at, "invoke", "command"):
        command = None
    if command is not None and index.model.is_system_issued(command):
        at.mistake(Code.CONFLICTING_DECLARATION, f"only the system itself issues `{command}`", "invoke")
    failure, by_refusal = _policies(index, written.on_failure, command, at.below("on_failure"))
    named = summarised(written.naming, name, written.summary, at)
    binding = Binding(
        name, None, command, {}, failure, Delivery(written.delivery), named, references(written.refs, at)
    )
    if written.when is not None:
        binding = _triggered(index, binding, written.when, at.below("when"))
    selections, items = _selections(index, written, binding, at)
    mapping = _Mapping(index, binding, items, at).read(written.mapping or {})
    return evolve(
        binding, mapping=mapping, refusal_policies=by_refusal, selections=selections, carried=at.all_carried()
    )


def _triggered(index: Index, binding: Binding, written: syntax.Trigger, at: Place) -> Binding:
    at.check_format(written)
    if written.periodic and vars(written).keys() == {"periodic"}:
        return evolve(binding, periodic=_periodic(index, written.periodic, at.below("periodic")))
    if written.event is None or written.periodic:
        if not at.holds():
            at.mistake(Code.MISSING_KEY, f"the `when` of `{binding.name}` has an `event`, or only `periodic`")
        at.carry()
        return binding
    if not index.resolves(Kind.EVENT, written.event, at, "event"):
        if len(vars(written)) > 1:
            at.carry()
        return binding
    context = fields(index, written.context_fields, at, "context_fields")
    if bool(context) != (written.context_authority is not None):
        at.mistake(Code.MISSING_KEY, "`context_fields` and `context_authority` go together")
    elif context and _is_published(index, written.event):
        message = f"a context is for an event from outside, and the system publishes `{written.event}`"
        at.mistake(Code.CONFLICTING_DECLARATION, message, "context_fields")
    where = (
        None if written.where is None else _condition(index, written.where, written.event, at.below("where"))
    )
    return evolve(
        binding,
        event=written.event,
        where=where,
        context_fields=context,
        context_authority=written.context_authority,
    )


def _is_published(index: Index, event: str) -> bool:
    return any(event in each.emits for command in index.model.commands.values() for each in command.outcomes)


def _condition(index: Index, node: Node, event: str, at: Place) -> Predicate:
    found = index.predicate(node, {"event": Struct(index.model.events[event].fields)}, at, forms=())
    if all(map(_is_simple, atoms(found))):
        return found
    hint = "put any other test in a guard of the command"
    return at.set_aside(
        Code.INVALID_PREDICATE, "a binding tests only presence, and equality with a literal", hint=hint
    )


def _is_simple(test: Predicate) -> bool:
    if isinstance(test, Compare):
        return test.op in (Op.EQ, Op.NE) and isinstance(test.right, Literal)
    return isinstance(test, Defined | OneOf | Truthy | Constant | Unmodelled)


def _periodic(index: Index, written: syntax.Periodic, at: Place) -> Periodic | None:
    host, every = written.host, seconds(written.every, at, "every")
    if every is None:
        at.carry()
        return None
    words = {**{key: getattr(written, key) for key in _TICK_WORDS}, "eligibility": host.eligibility}
    return Periodic(
        every,
        host.owner,
        host.authority,
        fields(index, host.context_fields, at.below("host"), "context_fields"),
        fields(index, host.read_fields, at.below("host"), "read_fields"),
        tuple(sorted((key, word) for key, word in words.items() if word is not None)),
    )


def _selections(
    index: Index, written: syntax.Binding, binding: Binding, at: Place
) -> tuple[tuple[Selection, ...], dict[str, TypeRef]]:
    """With the type of the item that each finds."""
    found: list[Selection] = []
    items: dict[str, TypeRef] = {}
    key = "selection_inputs"
    try:
        lists = {
            each.name: _offered(index, each, binding, at.below(key, each.name))
            for each in written.selection_inputs
        }
        key = "selections"
        for each in at.distinct(((each.name, each) for each in written.selections), "selection", key):
            selection, items[each.name] = _selection(index, each, lists, items, at.below(key, each.name))
            found.append(selection)
    except Unreadable as problem:
        at.give_up(problem, key)
        at.carry("selection_inputs")
        at.carry("selections")
        return (), {}
    return tuple(found), items


def _offered(
    index: Index, written: syntax.SelectionInput, binding: Binding, at: Place
) -> tuple[Read, TypeRef]:
    """A list of the event, and the type of its items."""
    root, *path = written.from_.split(".")
    if binding.event is None or root != Origin.EVENT or not path:
        raise Unreadable(Code.INVALID_VALUE, "`from` is `event.<field>`", steps=(written.name, "from"))
    held = type_at(index.model, root, Struct(index.model.events[binding.event].fields), tuple(path))
    stated = index.type(written.as_, at, "as")
    shape = unwrap(index.model, stated).shape
    if not isinstance(shape, ListOf):
        raise Unreadable(Code.TYPE_MISMATCH, f"`{stated}` is no list", steps=(written.name, "as"))
    check_fills(index.model, written.from_, present(held), stated)
    return Read(Origin.EVENT, tuple(path)), shape.of


def _selection(
    index: Index,
    written: syntax.Selection,
    lists: Mapping[str, tuple[Read, TypeRef]],
    earlier: Mapping[str, TypeRef],
    at: Place,
) -> tuple[Selection, TypeRef]:
    first, here = written.first, (written.name,)
    if (first is None) != bool(written.first_present):
        raise Unreadable(Code.MISSING_KEY, "a selection has `first` or `first_present`", steps=here)
    for name in first.excluding if first else written.first_present:
        if name not in earlier:
            raise Unreadable(
                Code.UNDECLARED_REFERENCE, f"`{name}` is no earlier selection", Nearest(name, earlier), here
            )
    if first is None:
        if len(types := {earlier[name] for name in written.first_present}) > 1:
            raise Unreadable(Code.TYPE_MISMATCH, "these selections find items of different types", steps=here)
        return Selection(written.name, first_present=written.first_present), types.pop()
    if first.in_ not in lists:
        raise Unreadable(
            Code.UNDECLARED_REFERENCE, f"`{first.in_}` is no selection input", Nearest(first.in_, lists), here
        )
    over, item = lists[first.in_]
    where = (
        None
        if first.where is None
        else index.predicate(first.where, {"item": item}, at, "first", "where", forms=())
    )
    return Selection(written.name, over, where, tuple(sorted(set(first.excluding)))), item


class _Mapping:
    def __init__(self, index: Index, binding: Binding, items: Mapping[str, TypeRef], at: Place) -> None:
        self.model, self.binding, self.items, self.at = index.model, binding, items, at

    def read(self, stated: Mapping[str, Node]) -> dict[str, Source]:
        at, command = self.at, self.binding.command
        if command is None:
            if stated:
                at.carry("mapping")
            return {}
        inputs = fields_scope(self.model.commands[command].input)
        found: dict[str, Source] = {}
        for name, node in stated.items():
            if name not in inputs:
                message = f"`{command}` has no input `{name}`"
                at.set_aside(Code.UNKNOWN_FIELD, message, "mapping", name, hint=Nearest(name, inputs))
                continue
            try:
                found[name] = self._source(node, inputs[name], at.below("mapping", name))
            except Unreadable as problem:
                if problem.code is Code.TYPE_MISMATCH:
                    problem.message += f", for the input `{name}`"
                found[name] = at.give_up(problem, "mapping", name)
        if len(found) == len(stated) and "mapping" not in at.carried:
            for name, type_ref in inputs.items():
                if name not in found and is_required(self.model, type_ref):
                    at.mistake(
                        Code.UNMAPPED_FIELD, f"nothing fills the input `{name}` of `{command}`", "mapping"
                    )
        return found

    def _fields_under(self, root: str) -> tuple[Field, ...]:
        binding, tick = self.binding, self.binding.periodic
        if root == Origin.EVENT:
            return self.model.events[binding.event].fields if binding.event else ()
        if root == Origin.CONTEXT:
            return binding.context_fields
        return (
            () if tick is None else tick.context_fields if root == Origin.HOST_CONTEXT else tick.read_fields
        )

    def _source(self, node: Node, target: TypeRef, at: Place) -> Source:
        if isinstance(node, dict) and "selection" in node:
            return self._selected(node, target)
        if not isinstance(node, str):
            raise Unreadable(
                Code.INVALID_VALUE, f"expected `event.<field>` or a literal, and found {describe(node)}"
            )
        root, *path = node.split(".")
        is_of_the_event = root == Origin.EVENT and self.binding.event is not None
        if path and PATH.fullmatch(node) and self.at.holds("when") and not is_of_the_event:
            # A trigger that is only carried may bring roots of its own.
            raise Unreadable
        if root not in _ROOTS or not path:
            check_is_no_path(node, "event", fields_scope(self._fields_under(Origin.EVENT)))
            return literal(self.model, target, node, at)
        if len(path) > 1:
            at.needs(3, "a path into a field")
        held = type_at(self.model, root, Struct(self._fields_under(root)), tuple(path))
        is_proved = any(
            (root, *path) == proved[: len(path) + 1] for proved in _proved_present(self.binding.where)
        )
        check_fills(self.model, node, present(held) if is_proved else held, target)
        return Read(Origin(root), tuple(path))

    def _selected(self, node: dict[str, Node], target: TypeRef) -> Read:
        name, path = str(node["selection"]), node.get("path") or []
        if self.at.holds("selections"):
            raise Unreadable
        if node.keys() - {"selection", "path"} or not isinstance(path, list):
            raise Unreadable(Code.INVALID_VALUE, "write `{selection: <name>, path: [<field>]}`")
        if name not in self.items:
            raise Unreadable(
                Code.UNDECLARED_REFERENCE, f"there is no selection `{name}`", Nearest(name, self.items)
            )
        read = Read(Origin.SELECTION, (name, *map(str, path)))
        check_fills(
            self.model,
            read,
            OptionalOf(present(type_at(self.model, name, self.items[name], read.path[1:]))),
            target,
        )
        return read


def _proved_present(test: Predicate | None) -> Iterator[tuple[str, ...]]:
    """The paths that have a value wherever the test is true."""
    if isinstance(test, AllOf):
        for part in test.of:
            yield from _proved_present(part)
    elif isinstance(test, Defined | OneOf | Truthy | Compare):
        yield (test.left if isinstance(test, Compare) else test.fact).path


def _policies(
    index: Index, node: Node, command: str | None, at: Place
) -> tuple[Failure | None, dict[str, Failure]]:
    """The policy for any failure, and those for single refusals."""
    if node is None:
        return None, {}
    if node in (Policy.RETRY, Policy.DROP):
        return Failure(Policy(node)), {}
    try:
        if not isinstance(node, dict):
            hint = Nearest(str(node), ("retry", "drop"), _POLICIES)
            raise Unreadable(Code.INVALID_VALUE, f"{describe(node)} is no failure policy", hint)
        in_full = {key: {"outcomes": each} if isinstance(each, list) else each for key, each in node.items()}
        written, oddities = structure(in_full, syntax.FailurePolicy, mend=not at.log.lenient)
        at.absorb(oddities)
        stated = [
            (_failure(index, policy, each, command, at.below(policy.value)), each)
            for policy in Policy
            if (each := getattr(written, policy))
        ]
        if len(stated) == 1 and stated[0][1].outcomes is None and stated[0][1].except_ is None:
            return stated[0][0], {}
        if oddities or command is None:
            raise Unreadable
        at.needs(22, "a policy for each refusal")
        return _by_refusal(index, stated, command)
    except Unreadable as problem:
        at.give_up(problem)
        return None, {}


def _failure(
    index: Index, policy: Policy, written: syntax.Refusals, command: str | None, at: Place
) -> Failure:
    if isinstance(written, syntax.Escalation):
        if not index.resolves(Kind.EVENT, written.emits, at, "emits"):
            raise Unreadable
        return Failure(policy, written.emits)
    if not isinstance(written, syntax.Retry):
        return Failure(policy)
    if written.attempts is not None:
        at.needs(16, "`attempts`", "attempts")
        if written.attempts < 2:
            at.mistake(
                Code.INVALID_VALUE, "`attempts` counts the first call, and so is at least 2", "attempts"
            )
    if command is not None:
        refusals = _refusals(index, command)
        for name in sorted(set(written.final) - refusals.keys()):
            message = f"`{name}` is no refusal of `{command}`"
            at.mistake(Code.UNDECLARED_REFERENCE, message, "final", name, hint=Nearest(name, refusals))
    return Failure(policy, None, written.attempts, tuple(sorted(set(written.final))))


def _refusals(index: Index, command: str) -> dict[str, set[str]]:
    """The refusing outcomes that each name of an outcome or an error stands for."""
    found: dict[str, set[str]] = {}
    for outcome in index.model.commands[command].outcomes:
        for name in (outcome.name, outcome.error) if outcome.error else ():
            found.setdefault(name, set()).add(outcome.name)
    return found


def _by_refusal(
    index: Index, stated: list[tuple[Failure, syntax.Refusals]], command: str
) -> tuple[Failure, dict[str, Failure]]:
    rest = [(failure, each.except_) for failure, each in stated if each.except_ is not None]
    if len(rest) != 1 or any((each.outcomes is None) == (each.except_ is None) for _, each in stated):
        message = (
            "`on_failure` takes one policy, or several with `outcomes` of which one has `except` instead"
        )
        raise Unreadable(Code.INVALID_VALUE, message, _POLICIES)
    refusals = _refusals(index, command)

    def outcomes(names: tuple[str, ...]) -> list[str]:
        if unknown := [name for name in names if name not in refusals]:
            raise Unreadable(
                Code.UNDECLARED_REFERENCE,
                f"`{unknown[0]}` is no refusal of `{command}`",
                Nearest(unknown[0], refusals),
            )
        return sorted({each for name in names for each in refusals[name]})

    claims = [(name, failure) for failure, each in stated for name in outcomes(each.outcomes or ())]
    found, excepted = dict(claims), outcomes(rest[0][1])
    claimed = sorted(name for name, _ in claims)
    if claimed != excepted:
        faulty = sorted(name for name in {*claimed, *excepted} if claimed.count(name) != excepted.count(name))
        raise Unreadable(Code.CONFLICTING_DECLARATION, f"{listed(faulty)} must have exactly one policy")
    return rest[0][0], dict(sorted(found.items()))
