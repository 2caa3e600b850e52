"""Scenarios for the invariants of an entity, and of the types that its views publish."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache, partial

from msgspec.structs import replace

from ess.conform.expectations import Satisfies
from ess.conform.steps import Step
from ess.conform.synthesis.arranging import Case
from ess.conform.synthesis.drafts import Draft, SuiteWriter
from ess.conform.synthesis.history import History, Untestable
from ess.conform.synthesis.values import known
from ess.conform.synthesis.views import of_row
from ess.logic import Path, is_modelled, rebase
from ess.model.commands import Act
from ess.model.data import is_determined
from ess.model.members import Entity, View
from ess.model.predicates import Predicate, facts_read
from ess.model.refs import Kind, Ref
from ess.model.scopes import fields_scope
from ess.model.spelling import spell
from ess.model.system import Model
from ess.model.types import Named, Newtype, Struct, TypeRef, fills
from ess.semantics import Row, evaluate


class InvariantScenarios:
    def __init__(self, writer: SuiteWriter, entity: Entity) -> None:
        self.writer, self.entity, self.reader = writer, entity, writer.reader
        self.ref = Ref(Kind.ENTITY, entity.name)
        self._copies, self._satisfies = cache(self._copied_by), cache(lambda test: Satisfies.of(test, {}))
        self.views = [each for each in writer.model.projections.get(entity.name, ()) if not each.is_aggregate]
        cases = writer.planner.cases_on(entity.name)
        self.cases = [
            each for each in cases if each.outcome.effect and each.outcome.effect.act is not Act.DELETES
        ]

    def write(self) -> None:
        entity = self.entity
        checks = [(view, tests) for view in self.views if (tests := self._readable_in(view))]
        for case in self.cases if entity.invariants else ():
            name, purpose = (
                f"{entity.name}/invariant/after/{case}",
                f"a `{entity.name}` meets its invariants after `{case}`",
            )
            self.writer.write(name, purpose, self.ref, partial(self._after, case, checks))
        for view in self.views:
            for name, path, tests in _published(self.writer.model, view):
                place = ".".join(path)
                purpose = f"the `{name}` that `{view.name}` shows at `{place}` meets its invariants"
                draft = partial(self._at, view, name, tests)
                self.writer.write(
                    f"{name}/invariant/at/{view.name}/{place}", purpose, Ref(Kind.TYPE, name), draft
                )

    def _copied_by(self, name: str) -> set[str]:
        """The fields that a view shows just as they are stored."""
        view = self.writer.model.views[name]
        stored, carried = fields_scope(self.entity.readable), [f"{each.key}." for each in view.carried]
        return {
            each.name
            for each in view.fields
            if each.name in stored and each.name not in view.computed and fills(stored[each.name], each.type)
            if not any(key.startswith(f"fields.{each.name}.") for key in carried)
        }

    def _readable_in(self, view: View) -> list[Predicate]:
        tests, copies = (each.predicate for each in self.entity.invariants), self._copies(view.name)
        return [test for test in tests if all(fact.path[0] in copies for fact in facts_read(test))]

    def _histories(self, case: Case, views: Sequence[View]) -> Iterator[History]:
        """The outcome's own and then, if a filter hides its row, one with values that the filter admits."""
        history = self.writer.planner.history(case)
        yield history
        if row := history.row(self.entity.name, history.last.result.identity):
            for view in views:
                call, admits = (
                    self.reader.asking(history, view.name, row),
                    self.reader.view(view.name).projection.filter,
                )
                goal = of_row(view, call, history.stored(self.entity.name).index(row), admits)
                yield from filter(None, [self.writer.steering.refined(history, goal)])

    def _after(self, case: Case, checks: list[tuple[View, list[Predicate]]]) -> Draft:
        for history in self._histories(case, [view for view, _ in checks]):
            reads = [
                (view, read) for view, tests in checks if (read := self._satisfying(history, view, tests))
            ]
            if reads:
                source = [*self.writer.under_test(history), *(Ref(Kind.VIEW, view.name) for view, _ in reads)]
                return Draft(
                    [*history.steps, *(step for _, read in reads for step in read)], source, history.setup
                )
        cause = f"no view then surely shows the `{self.entity.name}` with the fields that an invariant reads"
        raise Untestable(cause, "declare a view without a filter that has those fields")

    def _at(self, view: View, name: str, tests: list[Predicate]) -> Draft:
        for steered in ((), [view]):
            for case in self.cases:
                with suppress(Untestable):
                    for history in self._histories(case, steered):
                        if read := self._satisfying(history, view, tests):
                            source = [
                                *self.writer.under_test(history),
                                Ref(Kind.TYPE, name),
                                Ref(Kind.VIEW, view.name),
                            ]
                            return Draft((*history.steps, *read), source, history.setup)
        cause = f"no outcome surely leaves a row in `{view.name}` that the invariants can be read on"
        raise Untestable(cause, "fill the fields that its filter reads with `sets`")

    def _satisfying(self, history: History, view: View, tests: Sequence[Predicate]) -> list[Step]:
        """Nothing, when the view does not surely show the row that the history is about."""
        tests, key = list(filter(is_modelled, tests)), self.entity.identity.name
        if not tests or (row := history.row(view.source, history.last.result.identity)) is None:
            return []
        history.backlog.check(self.reader.view(view.name).entities, to_write=False)
        call = self.reader.asking(history, view.name, row)
        if not self.reader.truth(history, call, row):
            return []
        identity = known({key: row[key]}, history.names) if key in self._copies(view.name) else {}
        for test in tests:
            if any(_is_broken(test, each) for each in ([row] if identity else history.stored(view.source))):
                cause = f"the values that the commands write do not meet `{spell(test)}`"
                raise Untestable(cause, "guard the command, or mend its `sets`")
        return self.reader.steps(
            history, call, [replace(self._satisfies(test), fields=identity) for test in tests]
        )


def _is_broken(invariant: Predicate, row: Row) -> bool:
    """A field that the view computes, or that is left open, is the implementation's to get right."""
    truth = evaluate(invariant, row)
    is_decided = all(
        fact.path[0] in row and is_determined(row[fact.path[0]]) for fact in facts_read(invariant)
    )
    return truth is False or (truth is None and is_decided)


def _published(model: Model, view: View) -> Iterator[tuple[str, Path, list[Predicate]]]:
    """Each type with invariants that every row has, its place, and the invariants as they read there."""
    pending: list[tuple[Path, TypeRef]] = [((each.name,), each.type) for each in reversed(view.fields)]
    while pending:
        path, type_ref = pending.pop()
        body = model.types[type_ref.name].body if isinstance(type_ref, Named) else None
        if not isinstance(body, Newtype | Struct):
            continue
        if body.invariants:
            place = partial(_below, path, isinstance(body, Newtype))
            yield str(type_ref), path, [rebase(each.predicate, place) for each in body.invariants]
        if isinstance(body, Newtype):
            pending.append((path, body.of))
        else:
            pending += [((*path, each.name), each.type) for each in reversed(body.fields)]


def _below(place: Path, is_newtype: bool, path: Path) -> Path:
    return (*place, *(path[1:] if is_newtype else path))
