"""The inputs that name a row: which rows a call needs, and the identities to send."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property, partial

from attrs import frozen

from ess.conform.synthesis.history import History, Subject
from ess.conform.synthesis.sending import Key, Sendable, Sender
from ess.conform.synthesis.values import is_stand_in
from ess.model.commands import (
    Condition,
    Origin,
    Outcome,
    Read,
    RowByIdentity,
)
from ess.model.data import OPEN, Value, is_number, with_value
from ess.model.members import STATE, Entity, ReferencedField
from ess.model.scopes import fields_scope, find, is_list_at
from ess.semantics import Expr, Path, Rule, value_at
from ess.semantics.consequences import addressed
from ess.semantics.evaluation import EVALUATOR
from ess.semantics.expressions import (
    Apply,
    Operation,
    Variable,
    all_of,
    entities_read,
    negate,
    variables_read,
)
from ess.semantics.step import Fields

ROW = Variable(Origin.ROW)


@frozen
class Need:
    entity: str
    states: Sequence[str] = ()
    """In one of which the row is to be. With none, any will do."""


def clauses(test: Expr) -> list[Expr]:
    if isinstance(test, Apply) and test.operation is Operation.ALL:
        return [clause for part in test.of for clause in clauses(part)]
    return [test]


class Keys:
    def __init__(self, sender: Sender) -> None:
        self.sender, self.model = sender, sender.model
        self._needs_by_rule: dict[int, dict[Path, Need]] = {}

    @cached_property
    def links(self) -> dict[str, dict[str, str]]:
        """By entity: the stored fields that name an owner or a row that is read, with that row's entity."""
        links: dict[str, dict[str, str]] = {}
        for command in map(self.sender.command, self.model.commands):
            for via, entity in command.vias.items():
                if via.origin is Origin.SUBJECT and command.rules.subject:
                    links.setdefault(command.rules.subject.entity, {})[via.path[0]] = entity
        for view in self.model.views.values():
            shown = {
                each.via: each.entity for each in view.computed.values() if isinstance(each, ReferencedField)
            }
            links.setdefault(view.source, {}).update({**shown, **view.references})
        for owner in self.model.entities.values():
            for relation in owner.relations:
                if relation.kind == "owns":
                    links.setdefault(relation.target, {})[relation.via] = owner.name
        return links

    def states_allowing(self, entity: Entity, tests: Sequence[Expr]) -> list[str]:
        """Those in which no test of `ROW` is false whatever the other values are."""
        names = dict.fromkeys((each.name for each in variables_read(*tests)), OPEN)
        row, test = dict.fromkeys((each.name for each in entity.readable), OPEN), all_of(tests)
        if entities_read(test):
            test = all_of(each for each in clauses(test) if not entities_read(each))
        states = self.model.states(entity)
        return [
            each
            for each in states
            if EVALUATOR.value(test, {**names, ROW.name: {**row, STATE: each}}) is not False
        ]

    def needs(self, command: Sendable, rule: Rule) -> dict[Path, Need]:
        if id(rule) not in self._needs_by_rule:
            self._needs_by_rule[id(rule)] = self._needed(command, rule)
        return self._needs_by_rule[id(rule)]

    def _needed(self, command: Sendable, rule: Rule) -> dict[Path, Need]:
        """The inputs that are to name some stored row other than the subject."""
        guards = rule.branch.condition.related if rule.branch else ()
        missing = [each.via for each in guards if isinstance(each, RowByIdentity) and each.predicate is None]
        vias = (via for via in command.vias if via.origin is Origin.INPUT and via not in missing)
        needs = {via.path: Need(command.vias[via], self._states_for(command, rule, via)) for via in vias}
        needs |= {path: Need(key.entity) for path, key in command.keys.items() if key.member}
        outcome = rule.answer if isinstance(rule.answer, Outcome) and rule.answer.effect else rule.branch
        if outcome and outcome.effect and outcome.sets:
            for field, entity in self.links.get(outcome.effect.entity, {}).items():
                source = outcome.sets.get(field)
                if isinstance(source, Read) and source.origin is Origin.INPUT and source not in missing:
                    needs.setdefault(source.path, Need(entity))
        return needs

    def _states_for(self, command: Sendable, rule: Rule, via: Read) -> list[str]:
        """In which the row that `via` names may meet the rule's own guard, and none that comes before."""
        entity, tests = self.model.entities[command.vias[via]], []
        for outcome in command.rules.branches:
            is_own, stated = outcome is rule.branch, outcome.condition
            for guard in stated.related if is_own or stated == Condition(related=stated.related[:1]) else ():
                if isinstance(guard, RowByIdentity) and guard.via == via and guard.predicate is not None:
                    test = command.rules.sources(outcome).on_row(guard.predicate, entity, ROW)
                    tests.append(test if is_own else negate(test))
            if is_own:
                break
        return self.states_allowing(entity, tests) if tests else []

    def fitting(self, subject: Subject, need: Need) -> list[Value]:
        """The identities of the rows that may serve, the newest first."""
        history = subject.history
        named = history.addressable(need.entity, self.model.entities[need.entity].identity.name)
        others = (each for each in named if (need.entity, each) != (subject.entity, subject.identity))
        return [
            each
            for each in others
            if not need.states or value_at(history.row(need.entity, each), (STATE,)) in need.states
        ]

    def wired(self, subject: Subject, command: Sendable, rule: Rule, given: Fields) -> Fields:
        """With an identity in each input that takes one: the subject's, another row's, or one of no row."""
        needs, own, taken = (
            self.needs(command, rule),
            self.subject_path(subject, command, rule),
            list[Value](),
        )
        for path, key in {**{path: Key(need.entity) for path, need in needs.items()}, **command.keys}.items():
            if path == own:
                continue
            start, stored = (
                value_at(given, path),
                self.fitting(subject, needs.get(path) or Need(key.entity)),
            )
            named = [each for each in stored if each not in taken] or stored
            of_no_row = partial(
                self.identity_of_no_row, subject.history, self.model.entities[key.entity], path=path
            )
            value: Value
            if key.member:
                identities = [*named[:1], of_no_row(value_at(start, ("1", key.member)))]
                value = [
                    {**item, key.member: each} for item, each in zip(start or (), identities, strict=False)
                ]
            elif is_list_at(self.model, command.command.input, path):
                value = named[:2] if path in needs else [*named[:1], of_no_row(value_at(start, ("0",)))]
            elif path in needs and named:
                taken.append(value := named[0])
            else:
                value = None if path in needs and self._is_optional(command, path) else of_no_row(start)
            given = with_value(given, path, value)
        return with_value(given, own, subject.identity) if own else given

    def subject_path(self, subject: Subject, command: Sendable, rule: Rule) -> Path:
        if not subject.entity:
            return ()
        effect = (rule.branch and addressed(rule.branch)) or command.rules.subject
        if effect is not None:
            return (effect.instance,)
        return next(path for path, key in reversed(command.keys.items()) if key.entity == subject.entity)

    def identity_of_no_row(self, history: History, entity: Entity, start: Value, path: Path) -> Value:
        held = [row[entity.identity.name] for row in history.stored(entity.name)]
        stand_ins = self.sender.stand_ins
        if is_number(start) and any(is_stand_in(each, history.names) for each in held):
            start = stand_ins.never_assigned(entity, history.length) or start
        return stand_ins.unused(entity, start, ".".join(path), held)

    def _is_optional(self, command: Sendable, path: Path) -> bool:
        found = find(self.model, fields_scope(command.command.input), path)
        return not isinstance(found, int) and found.optional
