"""The steps that assert what a view shows."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import cache

from ess.conform import steps
from ess.conform.expectations import Contains, Counts, Excludes, Expectation
from ess.conform.steps import Step
from ess.conform.synthesis.happening import is_decidable
from ess.conform.synthesis.reactions import check_is_settled
from ess.conform.synthesis.sending import sent
from ess.conform.synthesis.stage import Stage
from ess.conform.synthesis.stand_ins import LATE, NOW, guesses, is_stand_in, known, reads_clock, term
from ess.conform.synthesis.story import Story, Stuck
from ess.conform.terms import Terms
from ess.logic import Witness, find
from ess.model.calls import Row
from ess.model.data import OPEN, Value, is_determined
from ess.model.members import Consistency, View
from ess.model.predicates import Compare, Fact, Op, Predicate, atoms, negate
from ess.model.projection import query, view_facts
from ess.model.scopes import fields_scope
from ess.model.types import Field, Primitive, Struct, fills
from ess.semantics import Truth, evaluate, value_at
from ess.semantics.values import misfit

Params = Mapping[str, Value]


class Reader:
    def __init__(self, stage: Stage) -> None:
        self.stage, self.model = stage, stage.model
        self.stored = cache(lambda entity: fields_scope(self.model.entities[entity].readable))
        self.copies = cache(self._copies)

    def after(self, story: Story, view: View, row: Row, *, is_gone: bool) -> list[Step]:
        """That the view has the row, or has it not. Raises `Stuck` when the specification does not say."""
        check_is_settled(story, [view.source], to_write=False)
        params = self.params_for(story, view, row)
        if view.is_aggregate:
            return self.steps(story, view, params, self.summaries(story, view, params))
        shown = False if is_gone else self.shows(story, view, row, params)
        if shown is None:
            raise _undetermined(view)
        if shown:
            return self.steps(story, view, params, [Contains(self.projected(story, view, row))])
        identity = self.identifying(story, view, row)
        hidden = Excludes(identity) if identity else Counts(len(self.listed(story, view, params)))
        return self.steps(story, view, params, [hidden])

    def steps(
        self, story: Story, view: View, params: Params, expectations: Iterable[Expectation]
    ) -> list[Step]:
        holders = self.model.grantees.get(view.name)
        asked, reader = sent(params, story.names), holders[0].name if holders else None
        if view.consistency is Consistency.EVENTUAL or view.source in story.backlog.rewritten:
            return [
                steps.EventuallyView(view.name, each, params=asked, reader=reader) for each in expectations
            ]
        return [
            steps.QueryView(view.name, params=asked, reader=reader),
            *(steps.ExpectView(view.name, each) for each in expectations),
        ]

    def shows(
        self, story: Story, view: View, row: Row, params: Params, test: Predicate | None = None
    ) -> Truth:
        """As a running system decides it, where an absent value hides the row. `None` when that is open."""
        test = test or view.filter
        if test is None:
            return True
        facts = view_facts(row, params, NOW)
        truth = evaluate(test, facts)
        if guesses(test, facts, story.names) or (
            reads_clock(test) and evaluate(test, view_facts(row, params, LATE)) != truth
        ):
            return None
        return False if truth is None and is_decidable(test, facts) else truth

    def listed(self, story: Story, view: View, params: Params) -> list[Row]:
        """The stored rows that the filter admits."""
        rows = [
            (row, self.shows(story, view, row, params)) for row in story.rows.get(view.source, {}).values()
        ]
        if any(shown is None for _, shown in rows):
            raise _undetermined(view)
        return [row for row, shown in rows if shown]

    def projected(self, story: Story, view: View, row: Row) -> Terms:
        """What the view must show of the row."""
        shown = {name: row[name] for name in self.copies(view.name) if row.get(name, OPEN) is not OPEN}
        return known(shown, story.names)

    def identifying(self, story: Story, view: View, row: Row) -> Terms:
        """Empty when the view does not publish the identity."""
        name = self.model.entities[view.source].identity.name
        return self.projected(story, view, {name: row[name]})

    def summaries(self, story: Story, view: View, params: Params) -> list[Expectation]:
        rows = self.listed(story, view, params)
        tests = [each.where for each in view.aggregates.values() if each.where is not None]
        is_open = any(self.shows(story, view, row, params, test) is None for row in rows for test in tests)
        if (
            is_open
            or view.carried
            or not all(is_determined(row.get(key, OPEN)) for row in rows for key in view.group_by)
        ):
            raise _undetermined(view)
        ranked = {
            name
            for name, each in view.aggregates.items()
            if each.of
            and each.function != "count_distinct"
            and any(is_stand_in(row[each.of], story.names) for row in rows)
        }
        page = query(self.model, view, rows, params, NOW)
        groups = [
            known({key: value for key, value in group.items() if key not in ranked}, story.names)
            for group in page.rows
        ]
        return [*map(Contains, groups), Counts(len(groups))]

    def params_for(self, story: Story, view: View, row: Row, *, shown: bool = True) -> Params:
        """Params that ask for this row, or for others; as near to that as the filter allows."""
        paging = (view.paging.page, view.paging.size) if view.paging else ()
        asked = tuple(each for each in view.params if each.name not in paging)
        if not asked:
            return {}
        params = self.stage.supplies.plain(asked) | self._matching(story, view, row, asked)
        if view.filter is None or self.shows(story, view, row, params) is shown:
            return params
        stored = self.stored(view.source)
        scope = {"now": Primitive.TIMESTAMP, "param": Struct(asked), **stored}
        start = view_facts(row, params, NOW)
        goal = view.filter if shown else negate(view.filter)
        fixed = [(name,) for name in ("now", *stored)]
        # With params left open, a filter that is still decided does not turn on them.
        if evaluate(goal, {**start, "param": OPEN}) is False:
            return params
        answer = find(self.model, scope, [goal], start=start, fixed=fixed)
        found: Params = answer.values["param"] if isinstance(answer, Witness) else params
        return found

    def _matching(self, story: Story, view: View, row: Row, asked: tuple[Field, ...]) -> dict[str, Value]:
        types, found = fields_scope(asked), {}
        for atom in atoms(view.filter) if view.filter else ():
            if isinstance(atom, Compare) and atom.op is Op.EQ and isinstance(atom.right, Fact):
                for param, field in ((atom.left.path, atom.right.path), (atom.right.path, atom.left.path)):
                    value = value_at(row, field)
                    if (
                        len(param) == 2
                        and param[0] == "param"
                        and param[1] in types
                        and value is not None
                        and term(value, story.names)
                        and not misfit(self.model, types[param[1]], value)
                    ):
                        found[param[1]] = value
        return found

    def _copies(self, name: str) -> list[str]:
        """The fields that a view shows just as they are stored."""
        view = self.model.views[name]
        return [each.name for each in view.fields if self._is_copy(view, each)]

    def _is_copy(self, view: View, field: Field) -> bool:
        if view.carried and any(f"{each.key}.".startswith(f"fields.{field.name}.") for each in view.carried):
            return False
        held = self.stored(view.source).get(field.name)
        return held is not None and fills(held, field.type)


def _undetermined(view: View) -> Stuck:
    cause = f"what `{view.name}` shows turns on a value that the specification leaves open"
    return Stuck(cause, "fill the fields that it reads with `sets`")
