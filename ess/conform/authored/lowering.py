"""One scenario file to a `Scenario`: its fixtures, its rows, its timeline and its claims about views."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterator

from ess.compiler.diagnostics import Code, Nearest, Unreadable, listed
from ess.compiler.findings import Findings
from ess.compiler.names import KEBAB
from ess.compiler.nodes import Node, as_data, describe
from ess.compiler.places import Place
from ess.compiler.predicates import ANYWHERE, PredicateReader
from ess.compiler.structuring import structure
from ess.compiler.type_expressions import parse_type
from ess.compiler.words import TypedWords
from ess.conform import expectations, steps
from ess.conform.authored import syntax
from ess.conform.authored.acts import read_timeline
from ess.conform.authored.script import May, Script, reporting
from ess.conform.suite import Authorship, Scenario
from ess.conform.terms import Fixture, Given, Term, Terms
from ess.model.data import fingerprint
from ess.model.members import STATE, Consistency, Entity, View
from ess.model.plain import plain_value
from ess.model.refs import Kind, Location, Ref
from ess.model.scopes import field_named, fields_scope
from ess.model.spelling import spell
from ess.model.system import Model
from ess.model.types import Field, Struct, TypeRef, names_in
from ess.semantics import Program, readers, senders
from ess.semantics.values import broken

_TYPE = re.compile(rf"{syntax.TYPE}([1-{syntax.NEWEST_VERSION}])")
_CLAIMS = ("contains", "excludes", "counts", "at", "ranked", "satisfies", "halts_after")
_OF_ORDER = ("at", "ranked", "halts_after")
_ROWS = {"first": 0, "last": -1}


def lower(name: str, findings: Findings, program: Program) -> Scenario | None:
    """It stands only if `findings` then has no error about the file."""
    file, model = findings.files[name], program.model
    findings.add_flaws(name)
    at = findings.top_of(name, model.format)
    if file.document.is_broken or (opened := _opened(file.document.root, at)) is None:
        return None
    written, script = opened[0], Script(model, opened[1])
    _read_heading(written, script, at)
    _read_fixtures(written, script, at)
    setup = len(script.steps)
    for index, instance in enumerate(written.arrange):
        with reporting(at.below("arrange", index)):
            _arrange(instance, script, at.below("arrange", index))
    read_timeline(written.timeline, script, program, at.below("timeline"))
    for index, assertion in enumerate(written.assert_):
        with reporting(at.below("assert", index)):
            _Assertion(assertion, script, at.below("assert", index)).write()
    places = tuple(
        Location(findings.label(name), *file.position(way, of_key=True)) for _, way in script.steps
    )
    digest = hashlib.sha256(fingerprint(as_data(file.document.root)).encode()).hexdigest()
    made = tuple(step for step, _ in script.steps)
    return Scenario(
        written.summary.strip(), made, _source(script), setup, Authorship(digest, written.covers, places)
    )


def _opened(root: Node, at: Place) -> tuple[syntax.Scenario, int] | None:
    stated = root.get("type") if isinstance(root, dict) else None
    version = _TYPE.fullmatch(str(stated))
    if stated is not None and version is None:
        known = f"`{syntax.TYPE}1` to `{syntax.TYPE}{syntax.NEWEST_VERSION}`"
        at.error(Code.INVALID_HEADER, f"expected one of {known}, and found {describe(stated)}", "type")
        return None
    written, oddities = structure(root, syntax.Scenario, mend=True)
    at.absorb(oddities)
    return None if oddities or version is None else (written, int(version[1]))


def _read_heading(written: syntax.Scenario, script: Script, at: Place) -> None:
    script.check_version(written, at)
    with reporting(at):
        script.declared(Kind.DOMAIN, written.domain, "domain")
    if not KEBAB.pattern.fullmatch(written.scenario):
        at.error(Code.INVALID_NAME, f"`{written.scenario}` is not a valid name", "scenario", hint=KEBAB.rule)
    if len(written.summary.strip().splitlines()) != 1:
        at.error(Code.INVALID_VALUE, "`summary` says in one line what the scenario shows", "summary")
    if not written.timeline and not (written.assert_ and any(each.setup for each in written.arrange)):
        hint = "write a `timeline`, or both a `setup` and an `assert`"
        at.error(Code.EMPTY_DECLARATION, "this scenario does nothing", "timeline", hint=hint)


def _read_fixtures(written: syntax.Scenario, script: Script, at: Place) -> None:
    """They are asked for first of all, with those of the specification's preconditions, which come next."""
    for name, text in written.fixtures.items():
        script.fixtures[name] = None
        KEBAB.check(name, at, "fixtures", name)
        with reporting(at.below("fixtures", name)):
            parsed = parse_type(text)
            for each in names_in(parsed):
                script.declared(Kind.TYPE, each)
            script.fixtures[name] = parsed
    types = {name: type_ref for name, type_ref in script.fixtures.items() if type_ref is not None}
    opening = list(_preconditions(script.model, {act.command for act in written.timeline}, types))
    if types:
        wanted = tuple(steps.WantedFixture(name, str(type_ref)) for name, type_ref in types.items())
        shape = script.shapes.of(Field(name, type_ref) for name, type_ref in types.items())
        script.add(at.below("fixtures"), steps.TakeFixtures(wanted, **shape))
    script.add(at, *opening)


def _preconditions(model: Model, sent: set[str], fixtures: dict[str, TypeRef]) -> Iterator[steps.Step]:
    """Those that the timeline does not send itself."""
    for stated in (each for each in model.preconditions if each.command not in sent):
        inputs = fields_scope(model.commands[stated.command].input)
        given: dict[str, Term] = {name: Given(each.value) for name, each in stated.input.items()}
        for name, fixture in stated.fixtures.items():
            fixtures.setdefault(fixture, inputs[name])
            given[name] = Fixture(fixture)
        actor = stated.actor or next(iter(senders(model, stated.command)), None)
        attributes = plain_value(model, Struct(model.actors[actor].attributes), "caller") if actor else {}
        caller = {name: Given(value) for name, value in attributes.items()}
        yield from (steps.ExecuteCommand(stated.command, actor, caller or None, given), steps.ExpectNoError())


def _arrange(written: syntax.Instance, script: Script, at: Place) -> None:
    name = written.instance
    script.check_version(written, at)
    KEBAB.check(name, at, "instance")
    if name in script.arranged:
        raise Unreadable(
            Code.DUPLICATE_DECLARATION, f"the instance `{name}` is arranged twice", steps=("instance",)
        )
    script.arranged[name] = None
    entity = script.model.entities[script.declared(Kind.ENTITY, written.entity, "entity")]
    if written.setup is not None:
        with reporting(at.below("setup")):
            script.bound[name] = _seeded(written.setup, entity, script, at.below("setup"))
    if written.setup is None or name in script.bound:
        script.arranged[name] = entity


def _seeded(setup: syntax.Setup, entity: Entity, script: Script, at: Place) -> Given:
    states, may = script.model.states(entity), May.SEEDED | May.NESTED
    found = len(at.log.findings)
    fields = script.sent(setup.fields, entity.fields, entity.name, at.below("fields"), may)
    script.require(setup.fields, entity.fields, entity.name, at.below("fields"))
    if setup.state not in states:
        hint = Nearest(setup.state, states, f"it has {listed(states)}")
        at.error(Code.UNKNOWN_STATE, f"`{entity.name}` has no state `{setup.state}`", "state", hint=hint)
    stated = {"identity": setup.identity}
    identity = script.sent(stated, [Field("identity", entity.identity.type)], entity.name, at, may).get(
        "identity"
    )
    if not isinstance(identity, Given):
        raise Unreadable
    if any(script.arranged[name] is entity and held == identity for name, held in script.bound.items()):
        at.error(Code.DUPLICATE_DECLARATION, f"another `{entity.name}` is set up with {identity}", "identity")
    values = {name: term.value for name, term in fields.items() if isinstance(term, Given)}
    row = {**dict.fromkeys(fields_scope(entity.fields)), **values}
    row |= {entity.identity.name: identity.value, STATE: setup.state}
    if len(at.log.findings) == found and (invariant := broken(entity.invariants, row)):
        at.error(Code.INVALID_VALUE, f"this row does not meet the invariant `{spell(invariant.predicate)}`")
    script.add(at, steps.EstablishEntity(entity.name, identity.value, values, setup.state))
    return identity


class _Assertion:
    def __init__(self, written: syntax.Assertion, script: Script, at: Place) -> None:
        self.written, self.script, self.at = written, script, at
        self.view: View = script.model.views[script.declared(Kind.VIEW, written.view, "view")]

    def write(self) -> None:
        view, script, claim = self.view, self.script, self._claim()
        params = script.sent(
            self.written.params, view.params, view.name, self.at.below("params"), script.in_inputs
        )
        script.require(self.written.params, view.params, view.name, self.at.below("params"))
        at, (reader, caller) = self.at.below(claim), self._reader()
        is_eventual = view.consistency is Consistency.EVENTUAL
        if (rows := self.written.halts_after) is not None:
            if rows < 1:
                at.error(Code.INVALID_VALUE, "a reader stops after one row at the least")
            script.add(
                at,
                steps.ExpectHalt(view.name, rows, is_eventual, params=params, reader=reader, caller=caller),
            )
            return
        with reporting(at):
            wanted = self._expectation(at)
            if is_eventual:
                script.add(
                    at, steps.EventuallyView(view.name, wanted, params=params, reader=reader, caller=caller)
                )
            else:
                script.add(self.at, steps.QueryView(view.name, params=params, reader=reader, caller=caller))
                script.add(at, steps.ExpectView(view.name, wanted))

    def _claim(self) -> str:
        made = [key for key in _CLAIMS if getattr(self.written, key) is not None]
        if len(made) != 1:
            hint = "give each an entry of its own" if made else f"write one of {listed(_CLAIMS, 'or')}"
            message = f"an assertion makes one claim, and this makes {listed(made) or 'none'}"
            raise Unreadable(Code.INVALID_VALUE, message, hint)
        if made[0] in _OF_ORDER and not self.view.order_by:
            message = f"`{self.view.name}` has no `order_by`, so its rows may come in any order"
            raise Unreadable(Code.MISSING_DECLARATION, message, steps=(made[0],))
        return made[0]

    def _reader(self) -> tuple[str | None, Terms | None]:
        """The format names none, so it is the last actor of the timeline that may read the view."""
        holders = readers(self.script.model, self.view.name)
        return next(
            (each for each in reversed(self.script.callers) if each[0] in holders), (holders[0], None)
        )

    def _expectation(self, at: Place) -> expectations.Expectation:
        written = self.written
        if written.contains is not None:
            return expectations.Contains(self._row(written.contains, at))
        if written.excludes is not None:
            return expectations.Excludes(self._row(written.excludes, at))
        if written.counts is not None:
            return _between(written.counts)
        if written.at is not None:
            return expectations.RowAt(
                _index(written.at.row), self._row(written.at.fields, at.below("fields"))
            )
        if written.ranked is not None:
            return self._ranked(written.ranked)
        words = TypedWords(self.script.model, fields_scope(self.view.fields), at, ANYWHERE)
        return expectations.Satisfies.of(PredicateReader(words).read(written.satisfies), {})

    def _row(self, fields: Node, at: Place) -> Terms:
        return self.script.claimed(fields, self.view.fields, self.view.name, at, May.ANY_NAME)

    def _ranked(self, is_claimed: bool) -> expectations.Ranked:
        if not is_claimed:
            raise Unreadable(
                Code.INVALID_VALUE, "`ranked: false` claims nothing", "write `true`, or leave it out"
            )
        for each in self.view.order_by:
            if field_named(self.view.fields, each.field) is None:
                message = f"`{self.view.name}` is ordered by `{each.field}`, which its rows do not show"
                raise Unreadable(Code.UNKNOWN_FIELD, message, "claim single rows with `at`")
        return expectations.Ranked(tuple(map(str, self.view.order_by)))


def _between(bounds: syntax.Bounds) -> expectations.Between:
    least, most = bounds.at_least or 0, bounds.at_most
    if bounds.at_least is None and most is None:
        raise Unreadable(Code.MISSING_KEY, "`counts` needs `at_least`, `at_most` or both")
    if least < 0 or (most is not None and most < least):
        raise Unreadable(Code.INVALID_VALUE, "these bounds are no range of numbers of rows")
    return expectations.Between(least, most)


def _index(row: str) -> int:
    if row not in _ROWS and not re.fullmatch(r"\d{1,9}", row, re.ASCII):
        message = f"expected `first`, `last` or an index from 0, and found {describe(row)}"
        raise Unreadable(Code.INVALID_VALUE, message, steps=("row",))
    return _ROWS[row] if row in _ROWS else int(row)


def _source(script: Script) -> tuple[Ref, ...]:
    """Every declaration that the file or a step names, and the types that their fields reach."""
    model = script.model
    named = {*script.source, *(ref for step, _ in script.steps for ref in step.refs)}
    types = [field.type for ref in named for field in _fields_of(model, ref)]
    reached = model.types_reached([*types, *filter(None, script.fixtures.values())])
    return tuple(sorted(named.union(Ref(Kind.TYPE, name) for name in reached)))


def _fields_of(model: Model, ref: Ref) -> tuple[Field, ...]:
    match ref.kind:
        case Kind.COMMAND:
            return (*model.commands[ref.name].input, *model.commands[ref.name].response)
        case Kind.EVENT | Kind.ERROR:
            return tuple(model.family(ref.kind)[ref.name].fields)
        case Kind.ENTITY:
            return model.entities[ref.name].readable
        case Kind.VIEW:
            return (*model.views[ref.name].fields, *model.views[ref.name].params)
        case Kind.ACTOR:
            return model.actors[ref.name].attributes
    return ()
