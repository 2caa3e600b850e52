"""A run of calls from empty state whose inputs are yet to be chosen, on one revision or on several."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice, product

from attrs import evolve, frozen

from ess.logic.questions import Possible
from ess.logic.symbolic import Symbolic
from ess.model import scopes
from ess.model.commands import Origin
from ess.model.data import OPEN, Value, with_value
from ess.model.plain import labelled
from ess.model.predicates import Op
from ess.model.refs import Kind, Ref
from ess.model.types import Field, ListOf, Struct, TypeRef
from ess.semantics import Call, Expr, Path, Program, Result, Rule, System, readers, senders
from ess.semantics.expressions import ROWS, Let, Lookup, Operation, Part, Some, Variable, variables_read, walk
from ess.semantics.query import view_names
from ess.semantics.sources import NOW, fits
from ess.semantics.step import UNDECIDED, call_names, command_names
from ess.semantics.views import PARAM

_OTHER_ROWS = "the other revision's rows"
_NEWEST_ROWS = 4
_MOST_WIRINGS = 24

Keys = Mapping[Path, str]
"""The inputs that name a row, by path, with that row's entity."""


def on_the_other(expr: Expr) -> Expr:
    """The expression, reading the rows of a rehearsal's last revision in place of its first's."""
    return Let(ROWS, Variable(_OTHER_ROWS), expr)


def keys_in(expressions: Iterable[Expr]) -> dict[Path | Ref, str]:
    """What the expressions look rows up by: an input's path, or a stored field. Each with the entity."""
    keys: dict[Path | Ref, str] = {}
    lists: dict[str, Expr] = {}
    for expr in walk(*expressions):
        if isinstance(expr, Some):
            lists[expr.binder] = expr.over
        if isinstance(expr, Lookup) and isinstance(key := expr.identity, Variable | Part):
            named = lists.get(key.name, key) if isinstance(key, Variable) and not key.path else key
            if isinstance(named, Variable) and named.name in (Origin.INPUT, PARAM) and named.path:
                keys[named.path] = expr.entity
            elif isinstance(named, Variable | Part) and named.reads and named.reads.kind is Kind.FIELD:
                keys[named.reads] = expr.entity
    return keys


@frozen
class Rehearsal:
    """Each method gives a new one. The first revision leads: aims are its rules."""

    reading: Symbolic
    systems: tuple[System, ...]
    now: Value
    calls: tuple[Call, ...] = ()
    """Their values hold terms. The preconditions are not among them."""
    results: tuple[tuple[Result, ...], ...] = ()
    """For each call, in each revision."""
    later: tuple[Value, ...] = ()
    """Other moments at which each aim must be met too, since a real clock runs on."""
    spared: frozenset[Ref] | None = None
    """With this, every input but these is one that the last revision's types admit too."""

    @staticmethod
    def of(programs: Sequence[Program], reading: Symbolic, now: Value = OPEN) -> Rehearsal:
        """With the first revision's preconditions run. The reading's model gives the types of the inputs."""
        begun = Rehearsal(reading, tuple(System(each, reading) for each in programs), now)
        for stated in programs[0].model.preconditions:
            if all(stated.command in each.model.commands for each in programs):
                given = {name: each.value for name, each in stated.input.items()}
                begun = begun.sent(Call(stated.command, given, stated.actor, now=now, is_trusted=True))
        return evolve(begun, calls=(), results=())

    def copy(self) -> Rehearsal:
        reading = self.reading.copy()
        return evolve(self, reading=reading, systems=tuple(each.copy(reading) for each in self.systems))

    def actor_for(self, name: str) -> str | None:
        """The first whom every revision lets call the command or view, or else the first revision's first."""
        models = [each.model for each in self.systems]
        allowed = [senders(each, name) for each in models if name in each.commands]
        allowed += [readers(each, name) for each in models if name in each.views and name in each.grantees]
        shared = (
            actor for actor in (allowed[0] if allowed else ()) if all(actor in each for each in allowed)
        )
        return next(shared, allowed[0][0] if allowed and allowed[0] else None)

    def drafts(self, name: str, keys: Keys, actor: str | None, forced: str | None = None) -> Iterator[Draft]:
        """A call with a variable for each input, for each way that its keys can name stored rows or none."""
        model = self.reading.model
        fields = (
            model.commands[name].input if name in model.commands else model.views[name].params if name else ()
        )
        paths = [
            path
            for path in keys
            if not isinstance(scopes.find(model, scopes.fields_scope(fields), path), int)
        ]
        ways = [self._ways_to_name(fields, path, keys[path]) for path in paths]
        for wiring in islice(product(*ways), _MOST_WIRINGS):
            twin = self.copy()
            given = twin._admitted(name, fields, twin._variables(fields, ""))
            for path, identity in zip(paths, wiring, strict=True):
                given = twin._wired(fields, given, path, keys[path], identity)
            caller = (
                twin._variables(model.actors[actor].attributes, "caller.")
                if actor and actor in model.actors
                else {}
            )
            # Revisions may differ in what they let in, which is not what a run on several is about.
            is_trusted = len(self.systems) > 1
            yield Draft(twin, Call(name, given, actor, caller, self.now, forced, is_trusted))

    def sent(self, call: Call, aim: Rule | None = None) -> Rehearsal:
        """After the call, assuming what it takes for `aim`, and its like in the others, to answer.

        The last result says which rule did. `is_possible` says whether the assumptions can all be met.
        """
        then, results, after = self.copy(), [], self.reading.identities
        if aim is not None and self.later:
            then._assume_later(call, aim)
        for system in then.systems:
            if call.name not in system.model.commands:
                results.append(Result(UNDECIDED, system.rows))
                continue
            # Each revision draws the same identities.
            then.reading.identities = {**self.reading.identities}
            rules = system.program.command(call.name).rules
            results.append(
                system.execute(call, aim and next((each for each in rules if _is_like(each, aim)), None))
            )
            after = {
                **after,
                **{
                    name: max(each, after.get(name, {}), key=len)
                    for name, each in then.reading.identities.items()
                },
            }
        then.reading.identities = after
        return evolve(then, calls=(*self.calls, call), results=(*self.results, tuple(results)))

    def _assume_later(self, call: Call, aim: Rule) -> None:
        rules = self.systems[0].program.command(call.name)
        if any(each.name == NOW for each in variables_read(rules.reaches(aim))):
            for moment in self.later:
                names = command_names(rules, evolve(call, now=moment), self.systems[0].rows)
                self.reading.assume(self.reading.value(rules.reaches(aim), names))

    def is_possible(self) -> bool:
        return isinstance(self.reading.solve(), Possible)

    def concrete(self, *more: Call) -> list[Call]:
        """The calls, and any more, with the values of the latest solution."""
        return [
            evolve(call, input=self._guessed(call.input), caller=self._guessed(call.caller))
            for call in (*self.calls, *more)
        ]

    def _guessed(self, values: Mapping[str, Value] | None) -> Value:
        return values and {name: labelled(self.reading.guessed(each), name) for name, each in values.items()}

    def _variables(self, fields: tuple[Field, ...], prefix: str) -> dict[str, Value]:
        suffix = f"-{len(self.calls) + 1}" if self.calls else ""
        return {
            each.name: self.reading.variable(
                prefix + each.name + suffix, each.type, each.example.value if each.example else OPEN
            )
            for each in fields
        }

    def _admitted(self, name: str, fields: tuple[Field, ...], given: dict[str, Value]) -> dict[str, Value]:
        model = self.systems[-1].model
        if self.spared is None or (name not in model.commands and name not in model.views):
            return given
        types = scopes.fields_scope(
            model.commands[name].input if name in model.commands else model.views[name].params
        )
        for each in (each for each in fields if Ref(Kind.INPUT, name, each.name) not in self.spared):
            if each.name in types:
                self.reading.assume(
                    self.reading.value(fits(model, Variable(each.name), types[each.name]), given)
                )
            elif not scopes.is_required(self.reading.model, each.type):
                given[each.name] = None
        return given

    def _identities(self, entity: str) -> list[Value]:
        """The newest first."""
        holder = next((each for each in self.systems if entity in each.model.entities), None)
        if holder is None:
            return []
        name = holder.model.entities[entity].identity.name
        return [row[name] for row in reversed(list(holder.rows.get(entity, {}).values()))]

    def _ways_to_name(self, fields: tuple[Field, ...], path: Path, entity: str) -> list[Value]:
        """`OPEN` is an identity that no row has."""
        found = scopes.find(self.reading.model, scopes.fields_scope(fields), path)
        assert not isinstance(found, int)
        stored = self._identities(entity)[:_NEWEST_ROWS]
        if isinstance(scopes.unwrap(self.reading.model, found.type).shape, ListOf):
            stored = [[each] for each in stored] + [stored] * (len(stored) > 1)
        return [*stored, OPEN, *[None] * scopes.unwrap(self.reading.model, found.type).optional]

    def _wired(
        self, fields: tuple[Field, ...], given: dict[str, Value], path: Path, entity: str, identity: Value
    ) -> dict[str, Value]:
        reading = self.reading
        if identity is not OPEN:
            return dict(self._with(Struct(fields), given, path, identity))
        stranger = reading.part(given, path)
        if isinstance(stranger, Variable):
            reading.strangers = reading.strangers | {stranger}
            reading.assume(reading.apply(Operation.DEFINED, [stranger]))
            for held in self._identities(entity):
                reading.assume(reading.apply(Op.NE, [stranger, held]))
        return given

    def _with(self, type_ref: TypeRef | Struct, whole: Value, path: Path, value: Value) -> Value:
        """A struct that is one variable is taken apart, to hold the value at `path`."""
        shape = scopes.unwrap(self.reading.model, type_ref).shape
        if not path or not isinstance(shape, Struct):
            return whole if path else value
        self.reading.assume(self.reading.apply(Operation.DEFINED, [whole]))
        members = {each.name: self.reading.part(whole, (each.name,)) for each in shape.fields}
        inner = self._with(scopes.fields_scope(shape.fields)[path[0]], members[path[0]], path[1:], value)
        return with_value(members, path[:1], inner)


@frozen
class Draft:
    """A call that is yet to be sent, and the rehearsal that knows its variables."""

    rehearsal: Rehearsal
    call: Call

    def giving(self, values: Mapping[str, Value] | None) -> Draft:
        sent = None if values is None else {**(self.call.input or {}), **values}
        return evolve(self, call=evolve(self.call, input=sent))

    @property
    def names(self) -> dict[str, Value]:
        """For the expressions of its command or view. `on_the_other` works with them too."""
        systems, call = self.rehearsal.systems, self.call
        holder = next((each for each in systems if call.name in each.model.commands), None)
        if holder is not None:
            names = command_names(holder.program.command(call.name), call, systems[0].rows)
        else:
            names = view_names(call, systems[0].rows) if call.name else call_names(call, systems[0].rows)
        return {**names, _OTHER_ROWS: systems[-1].rows}


def _is_like(rule: Rule, aim: Rule) -> bool:
    def label(each: Rule) -> tuple[str, str | None]:
        return each.answer.name, each.branch.name if each.branch else None

    return rule is aim or label(rule) == label(aim)
