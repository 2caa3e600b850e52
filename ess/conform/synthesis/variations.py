"""What a thorough suite adds: other values, states and actors, and what must be denied or rejected."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import pairwise, product

from attrs import evolve

from ess import exact_json
from ess.conform.suite import Obstacle
from ess.conform.synthesis import probes, sweeps
from ess.conform.synthesis.arranging import Case, Routes, first
from ess.conform.synthesis.commands import CommandScenarios, stuck_states
from ess.conform.synthesis.drafts import Draft
from ess.conform.synthesis.grants import write_grants
from ess.conform.synthesis.history import History, Subject, Untestable
from ess.conform.synthesis.probes import Probe
from ess.conform.synthesis.sequels import Sequels
from ess.conform.synthesis.steering import AimedCall, aimed_calls, start_of
from ess.conform.synthesis.values import EXTREMES, Style
from ess.conform.synthesis.views import ViewScenarios
from ess.errors import LimitError
from ess.logic import NoValueError
from ess.logic.setups import Goal
from ess.model.commands import Act, Origin, Outcome, RelatedField, RowByIdentity
from ess.model.data import Value, with_value
from ess.model.members import STATE, ReferencedField
from ess.model.predicates import Predicate
from ess.model.refs import Kind, Ref
from ess.model.scopes import is_required, row_scope, view_scope
from ess.model.spelling import spell
from ess.model.system import Model
from ess.model.types import ListOf, MapOf, TaggedUnion
from ess.semantics import Call, Expr, NoAnswer, Rule, value_at
from ess.semantics import expressions as terms
from ess.semantics.consequences import addressed
from ess.semantics.views import filter_of

_DETOURS = 25
_SEVERAL = 5
_MOST_STATES = 8
"""In which a second row is tried, for a guard that reads many."""
_MOST_NEIGHBOURS = 6
"""Other entities that are read back after one outcome."""
_UNPLANNED = (Untestable, NoValueError, LimitError)


def has_few_entities(model: Model) -> bool:
    """Then each command is shown to leave them all alone, and not only those of its domain."""
    return len(model.entities) <= _MOST_NEIGHBOURS


class CommandVariations:
    def __init__(self, scenarios: CommandScenarios) -> None:
        self.scenarios, self.writer, self.command = scenarios, scenarios.writer, scenarios.command
        self.model, self.planner, self.steering = (
            scenarios.model,
            scenarios.planner,
            scenarios.writer.steering,
        )
        self.name, self.rules = scenarios.name, scenarios.command.rules
        found = scenarios.histories()
        self.histories = {name: each for name, each in found.items() if each.last.call.input is not None}
        self.accepted = {name: each for name, each in self.histories.items() if each.last.result.is_accepted}
        self._seen = {exact_json.encode(each.steps) for each in found.values()}
        self._despite = dict(self._despite_a_cause())

    def _despite_a_cause(self) -> Iterator[tuple[str, History]]:
        """The answer that comes next when an outside cause holds, and the guard beside it does not."""
        for place, outcome in enumerate(self.rules.branches):
            stated = outcome.condition
            if stated.external and (stated.when or stated.subject) and not outcome.replays:
                later = (self.histories.get(each.name) for each in self.rules.branches[place + 1 :])
                for last in (each.last for each in later if each and not each.last.call.forced):
                    forced = AimedCall(evolve(last.call, forced=outcome.name), last.result.rule)
                    with suppress(*_UNPLANNED):
                        if history := self.steering.solved(last.before, [forced]):
                            yield f"{last.result.answer.name}/despite/{outcome.name}", history
                            break

    def write(self) -> None:
        for name in self._despite:
            self._add(
                name,
                "`{}` despite the cause of `{}`".format(*name.split("/despite/")),
                partial(self._despite.get, name),
            )
        for outcome in self.rules.branches:
            self._write_guard(outcome)
        varied = {**self.histories, **self._despite}
        for probe in probes.of_inputs(self.model, self.command.command.input):
            goal = self.rules.sources().on_input(probe.whole)
            for name, history in varied.items():
                self._add_probed(name, probe, partial(self.steering.refined, history, goal))
        for (name, history), (label, style) in product(varied.items(), EXTREMES.items()):
            find = partial(self.steering.restyled, history, style)
            self._add(f"{name}/with/{label}", f"`{name}` with {label.replace('-', ' ')}", find)
        for name, history in self.histories.items():
            self._write_precedence(name, history)
        for name, history in varied.items():
            self._write_sweeps(name, history)
        for name, history in self.accepted.items():
            self._write_collections(name, history)
            self._write_many_rows(name, history)
            self._write_later_changes(name, history)
            purpose = f"`{self.name}` leaves the other entities as they were after `{name}`"
            self.writer.vary(
                f"{self.name}/outcome/{name}/leaves-the-rest",
                purpose,
                partial(self._leaving_the_rest, history),
            )
            self._add(
                f"{name}/twice",
                f"again after `{name}`",
                partial(self.writer.sender.send, history, history.last.call),
            )
            self._add(
                f"{name}/beside-a-twin",
                f"`{name}` with a newer row in the same state",
                partial(self._beside_a_twin, history),
            )
        self._note_unvaried_places()
        self._write_states()
        self._write_missing_row()
        self._write_forbidden()
        if self.model.format == 1:
            self._write_unchanged()
        write_grants(self.writer, self.command.command, is_untried=not self.histories)

    def _note_unvaried_places(self) -> None:
        if sum(1 for _ in probes.places(self.model, self.command.command.input)) > probes.MAX_PLACES:
            cause = f"its input has more fields than the bound of {probes.MAX_PLACES:,} that are varied"
            untestable = Untestable(cause, "split the command", Obstacle.NOT_FOUND)
            self.writer.refuse(f"{self.name}/with/other-fields", self.command.ref, untestable)

    def _add(self, name: str, purpose: str, find: Callable[[], History | None]) -> bool:
        """Whether there is such a history, new or not."""
        try:
            history = find()
        except _UNPLANNED:
            return False
        if history is None or not history.is_specified or self.steering.breaks_an_invariant(history):
            return False
        if (written := exact_json.encode(history.steps)) not in self._seen:
            self._seen.add(written)
            draft = partial(self.writer.answered, history, reads_back=True)
            self.writer.vary(f"{self.name}/outcome/{name}", f"`{self.name}` answers {purpose}", draft)
        return True

    def _add_probed(self, name: str, probe: Probe, find: Callable[[], History | None]) -> bool:
        return self._add(f"{name}/with/{probe.label}", f"`{name}` with `{spell(probe.test)}`", find)

    def _write_guard(self, outcome: Outcome) -> None:
        """A probe decides the guard, so it is tried on its own outcome, and else on what comes next."""
        later = [each.name for each in self.rules.branches[self.rules.branches.index(outcome) + 1 :]]
        names = [outcome.name, *sorted(later, key=lambda name: name not in self.accepted)]
        histories = [(name, self.histories[name]) for name in names if name in self.histories]
        histories[1:1] = [each for each in self._despite.items() if each[1].last.call.forced == outcome.name]
        for probe, goal, entity in probes.of_condition(self.rules, outcome):
            for reach in (self._steered, self._with_more_rows, self._sought):
                if any(
                    self._add_probed(name, probe, partial(reach, history, goal, entity))
                    for name, history in histories
                ):
                    break

    def _steered(self, history: History, goal: Expr, entity: str) -> History | None:
        return self.steering.refined(history, goal)

    def _is_worth_seeking(self, history: History, goal: Expr, entity: str) -> bool:
        test = terms.all_of([goal, self.rules.reaches(history.last.result.rule)])
        return bool(entity) and not self.planner.is_impossible(self.name, test)

    def _with_more_rows(self, history: History, goal: Expr, entity: str) -> History | None:
        if not any(
            not isinstance(each, RowByIdentity) and each.entity == entity for each in self.command.related
        ):
            return None
        last, routes = history.last, self.planner.plain
        rows = (
            routes.explore(Subject(last.before), entity)
            if self._is_worth_seeking(history, goal, entity)
            else ()
        )
        for _, (_, more) in zip(range(_MOST_STATES), rows, strict=False):
            then = routes.attempt(self._subject_of(history, more.history), self.command, last.result.rule)
            if found := then and self.steering.refined(then, goal):
                return found
        return None

    def _subject_of(self, history: History, instead: History) -> Subject:
        """The row that the history's last call names, in another history."""
        effect, given = self.rules.subject, history.last.call.input or {}
        subject = Subject(instead, effect.entity, given.get(effect.instance)) if effect else None
        return subject if subject and subject.row else Subject(instead)

    def _sought(self, history: History, goal: Expr, entity: str) -> History | None:
        if not self._is_worth_seeking(history, goal, entity):
            return None
        rule = history.last.result.rule
        aimed = Goal.answered_by(self.rules, rule)
        return self.planner.searched(
            history.last.before, evolve(aimed, test=terms.all_of([goal, aimed.test])), _DETOURS, rule
        )

    def _write_sweeps(self, name: str, history: History) -> None:
        """For a system that treats one value in a way of its own."""
        kinds = {
            "small-numbers": sweeps.small_numbers(self.command, history),
            "known-texts": sweeps.texts(
                self.command, history, self.writer.texts.get(self.command.command.domain, ())
            ),
        }
        for label, rounds in kinds.items():
            with suppress(*_UNPLANNED):
                for swept in Sequels(self.planner, history).sweeping(rounds):
                    purpose = f"`{self.name}` answers `{name}` with {label.replace('-', ' ')}"
                    draft = partial(self._swept, swept)
                    self.writer.vary(f"{self.name}/outcome/{name}/with/{label}", purpose, draft)

    def _swept(self, run: list[History]) -> Draft:
        """A value is read back before the next call writes over it."""
        draft = self.writer.answered(run[-1], reads_back=True)
        steps = list(draft.steps)
        for history, then in reversed(list(pairwise(run))):
            if not set(history.last.result.changed).isdisjoint(then.last.result.changed):
                steps[len(history.steps) : len(history.steps)] = self.writer.read_back(history).steps
        return evolve(draft, steps=steps)

    def _write_collections(self, name: str, history: History) -> None:
        """The whole history again, with other numbers of members in its collections, and other variants."""
        shapes = [place.shape for _, place in probes.places(self.model, self.command.command.input)]
        styles = (
            {"no-members": (0, 0), "several-members": (0, _SEVERAL)}
            if any(isinstance(each, ListOf | MapOf) for each in shapes)
            else {}
        )
        variants = max((len(each.variants) for each in shapes if isinstance(each, TaggedUnion)), default=0)
        styles |= {f"other-variants-{shift}": (shift, Style().members) for shift in range(1, variants)}
        *earlier, last = aimed_calls(history)
        for label, (shift, members) in styles.items():
            with suppress(*_UNPLANNED):
                given = self.command.starting(Style(history.length - 1 + shift, members))
                for path in self.command.keys:
                    given = with_value(given, path, value_at(last.call.input, path))
                calls = [*earlier, AimedCall(evolve(last.call, input=given), last.aim)]
                self._add(
                    f"{name}/with/{label}",
                    f"`{name}` with {label.replace('-', ' ')}",
                    partial(self.steering.solved, start_of(history), calls),
                )

    def _write_many_rows(self, name: str, history: History) -> None:
        outcome, command = history.last.result.answer, self.command.command
        assert isinstance(outcome, Outcome)
        sources, row = self.rules.sources(outcome), terms.Variable(Origin.ROW)
        for effect in outcome.rows_effects:
            if effect.where is None or effect.each is not None:
                continue
            entity = self.model.entities[effect.entity]
            scope = row_scope(self.model, command, entity, sources.subject and sources.subject[0])

            def some(test: Predicate, entity: Value = entity) -> Expr:
                return terms.Some(
                    terms.Stored(entity.name), row.name, evolve(sources, row=entity).on_row(test, entity, row)
                )

            none = partial(self.steering.refined, history, terms.negate(some(effect.where)))
            self._add(f"{name}/with/no-match", f"`{name}` where no `{entity.name}` is chosen", none)
            for probe in probes.of_guard(self.model, scope, effect.where):
                self._add_probed(name, probe, partial(self.steering.refined, history, some(probe.whole)))

    def _write_precedence(self, name: str, history: History) -> None:
        """No outcome that is tried later has a say. The default suite shows that of guards on the input."""
        last, tried = history.last, self.rules.rules
        later = {
            each.branch.name: each.branch for each in tried[tried.index(last.result.rule) :] if each.branch
        }
        for other in (each for each in later.values() if each is not last.result.rule.branch):
            label, when = f"{name}/over/{other.name}", other.condition.when
            if f"{self.name}/outcome/{label}" in self.writer.scenarios:
                continue
            if other.condition.external and not (other.replays or last.call.forced):
                forced = evolve(last.call, forced=other.name)
                find = partial(self.writer.sender.send, last.before, forced, last.result.rule)
                self._add(label, f"`{name}` though the cause of `{other.name}` holds", find)
            elif when is not None and not other.condition.external:
                find = partial(self.steering.refined, history, self.rules.sources(other).on_input(when))
                self._add(label, f"`{name}` where the guard of `{other.name}` holds too", find)

    def _leaving_the_rest(self, history: History) -> Draft | None:
        """With a row of each other entity nearby, for a system that does more than it should."""
        last, routes, before = history.last, self.planner.plain, history.last.before
        is_small, domain = has_few_entities(self.model), self.command.command.domain
        near = (name for name, each in self.model.entities.items() if is_small or each.domain == domain)
        others = [each for each in near if each not in self.command.writes]
        for entity in (others := others[:_MOST_NEIGHBOURS]):
            made = None if before.rows.get(entity) else routes.another(before, entity)
            before = made.history if made and not made.history.backlog.unsettled else before
        then = self.writer.sender.send(before, last.call, last.result.rule) if others else None
        if then is None or not (read := self.writer.read_fewest(then, others)).steps:
            return None
        draft = self.writer.answered(then)
        return evolve(
            draft, steps=[*draft.steps, *read.steps], source=[*draft.source, *read.source], unread=()
        )

    def _write_later_changes(self, name: str, history: History) -> None:
        """A value that was copied from another row stays, and one that a view refers to follows that row."""
        outcome = history.last.result.answer
        assert isinstance(outcome, Outcome)
        entity = outcome.effect.entity if outcome.effect else ""
        shown = (each for view in self.model.projections.get(entity, ()) for each in view.computed.values())
        read = (
            each
            for each in (*outcome.sets.values(), *shown)
            if isinstance(each, RelatedField | ReferencedField)
        )
        for other, field in dict.fromkeys((each.entity, each.field) for each in read):
            for case in self.planner.cases_on(other):
                effect = addressed(case.outcome)
                if effect and (
                    field in case.outcome.sets
                    or effect.act is Act.DELETES
                    or (field == STATE and effect.transition)
                ):
                    purpose = f"what `{self.name}` stored is right after `{case}`"
                    draft = partial(self._changed_later, history, entity, other, case)
                    self.writer.vary(f"{self.name}/outcome/{name}/then/{case}", purpose, draft)

    def _changed_later(self, history: History, entity: str, other: str, case: Case) -> Draft | None:
        newest = next(history.addressable(other, self.model.entities[other].identity.name), None)
        subject, rule = Subject(history, other, newest), case.rule
        then = self.planner.plain.attempt(subject, case.command, rule) if rule and subject.row else None
        if then is None or (row := then.row(entity, history.last.result.identity)) is None:
            return None
        reader, views = self.writer.reader, self.model.projections.get(entity, ())
        reads = [
            step for view in views for step in reader.about(then, reader.asking(then, view.name, row), row)
        ]
        source = [
            *self.writer.under_test(then),
            Ref(Kind.ENTITY, entity),
            *(Ref(Kind.VIEW, each.name) for each in views),
        ]
        return Draft([*then.steps, *reads], source, then.setup)

    def _beside_a_twin(self, history: History) -> History | None:
        """For a system that takes the newest row, or every row in the subject's state."""
        subject = self._subject_of(history, history.last.before)
        if subject.row is None:
            return None
        routes = self.planner.plain
        twin = routes.another(subject.history, subject.entity, [subject.row[STATE]])
        subject = evolve(subject, history=twin.history) if twin else subject
        return routes.attempt(subject, self.command, history.last.result.rule)

    def _write_states(self) -> None:
        for outcome in self.rules.branches:
            effect, rule = addressed(outcome) or self.rules.subject, self.command.rule(outcome, outcome)
            if (
                effect is None
                or rule is None
                or outcome.name not in self.histories
                or outcome.condition.marker
            ):
                continue
            moved = (
                self.model.entities[effect.entity].transitions.get(effect.transition or "")
                if effect is outcome.effect
                else None
            )
            for state in moved.sources if moved else self.planner.plain.states(effect.entity):
                on_a_row = partial(
                    Routes.on_a_row_in, state=state, entity=effect.entity, command=self.command, rule=rule
                )
                find = partial(self.planner.by_some_route, self.command, on_a_row)
                self._add(
                    f"{outcome.name}/from/{state}",
                    f"`{outcome.name}` on a `{effect.entity}` that is `{state}`",
                    find,
                )
        for rule in self.rules.rules:
            self._write_blocked(rule)

    def _write_blocked(self, rule: Rule) -> None:
        """A state that one move cannot start from, though another of the command's can."""
        effect = rule.branch and rule.branch.effect
        blocked = self.rules.wrong_state or NoAnswer.WRONG_STATE
        if not (
            effect and effect.transition and rule.branch and rule is self.command.rule(blocked, rule.branch)
        ):
            return
        stuck = {state for _, state, _ in stuck_states(self.model, self.command.command)}
        sources = self.model.entities[effect.entity].transitions[effect.transition].sources
        for state in self.planner.plain.states(effect.entity):
            if state not in stuck and state not in sources:
                find = partial(self.planner.plain.on_a_row_in, state, effect.entity, self.command, rule)
                self._add(
                    f"{rule.branch.name}/not-from/{state}",
                    f"no `{rule.branch.name}` on a `{effect.entity}` that is `{state}`",
                    find,
                )

    def _write_missing_row(self) -> None:
        """For an identity that no row has: what stands in for `unknown_instance`, or an earlier refusal."""
        missing = self.rules.unknown_instance or NoAnswer.UNKNOWN_INSTANCE
        for outcome in self.rules.branches if self.rules.subject and self.command.senders else ():
            answer = missing if addressed(outcome) else outcome
            aims = [
                each for each in self.rules.rules if each.answer is answer and each.branch in (None, outcome)
            ][:1]
            find = partial(self.planner.by_some_route, self.command, partial(self._on_no_row, aims))
            self._add(
                f"{outcome.name}/without-a-row", f"for a missing row where `{outcome.name}` is aimed at", find
            )

    def _on_no_row(self, aims: list[Rule], routes: Routes) -> History | None:
        start = routes.start(self.rules.subject.entity if self.rules.subject else "")
        return first(partial(routes.attempt, start, self.command), aims)

    def _write_forbidden(self) -> None:
        history = next(iter({**self.accepted, **self.histories}.values()), None)
        if history is None:
            return
        last, unchosen = history.last, self.writer.sender.unchosen(self.name)
        inputs = tuple(each for each in self.command.command.input if each.name not in unchosen)
        for label, path, value in probes.forbidden(self.model, inputs, last.call.input):
            call = evolve(
                last.call, input=probes.replaced(last.call.input, path, value), forced=None, is_trusted=False
            )
            self.writer.vary(
                f"{self.name}/rejects/{label}",
                f"`{self.name}` does not take an input with `{label}`",
                partial(self._rejected, last.before, call),
            )

    def _rejected(self, before: History, call: Value) -> Draft | None:
        history = self.writer.sender.send(before, call, self.rules.gate[1])
        return self.writer.answered(history, reads_back=True) if history else None

    def _write_unchanged(self) -> None:
        """The default scenarios of `ess/1` are the reference's, which read no view after a refusal."""
        refusals = {
            f"outcome/{name}": each for name, each in self.histories.items() if name not in self.accepted
        }
        for entity, state, movers in stuck_states(self.model, self.command.command):
            with suppress(*_UNPLANNED):
                refusals[f"state/{state}"] = self.scenarios.refusing(entity, state, movers)
        for name, history in refusals.items():
            if self.writer.read_back(history, True).steps:
                draft = partial(self.writer.answered, history, reads_back=True)
                self.writer.vary(
                    f"{self.name}/{name}/unchanged", f"`{self.name}` changes nothing when it refuses", draft
                )


class ViewVariations:
    def __init__(self, scenarios: ViewScenarios) -> None:
        self.scenarios, self.writer, self.view = scenarios, scenarios.writer, scenarios.view
        self._seen: set[bytes] = set()

    def write(self) -> None:
        view, model = self.view, self.writer.model
        stated = [view.filter, *(each.where for each in view.aggregates.values())]
        for test in filter(None, stated):
            context = (view.filter,) if view.filter and test is not view.filter else ()
            for probe in probes.of_guard(model, view_scope(model, view), test, context):
                purpose = f"`{view.name}` is right about a row with `{spell(probe.test)}`"
                self.writer.vary(
                    f"{view.name}/view/with/{probe.label}", purpose, partial(self._probed, probe)
                )
        for label, style in EXTREMES.items() if view.filter else ():
            purpose = f"`{view.name}` lists a row with {label.replace('-', ' ')}"
            self.writer.vary(f"{view.name}/view/with/{label}", purpose, partial(self._restyled, style))
        paging = (view.paging.page, view.paging.size) if view.paging else ()
        for each in view.params:
            if not is_required(model, each.type) and each.name not in paging:
                purpose = f"`{view.name}` is right when `{each.name}` is left out"
                self.writer.vary(
                    f"{view.name}/view/without/{each.name}", purpose, partial(self._without, each.name)
                )
        write_grants(self.writer, view)

    def _probed(self, probe: Probe) -> Draft | None:
        return self._about(self.scenarios.meeting(filter_of(self.writer.model, self.view, probe.whole)))

    def _restyled(self, style: Style) -> Draft | None:
        subject, _ = self.scenarios.shown
        history = self.writer.steering.restyled(subject.history, style)
        if history is None or (restyled := evolve(subject, history=history)).row is None:
            return None
        return self._about(self.scenarios.steered(restyled, self.scenarios.projection.filter))

    def _about(self, found: tuple[Subject, Call] | None) -> Draft | None:
        if found is None or (row := found[0].row) is None:
            return None
        history = found[0].history
        draft = self.scenarios.draft(history, self.writer.reader.about(history, found[1], row))
        if (written := exact_json.encode(draft.steps)) in self._seen:
            return None
        self._seen.add(written)
        return draft

    def _without(self, param: str) -> Draft:
        """With a row that the param would have let through, and one that it would not."""
        subject, call = self.scenarios.shown
        history = self.scenarios.with_hidden_row(subject.history, call)
        omitted = evolve(call, input={**(call.input or {}), param: None})
        return self.scenarios.draft(
            history, self.writer.reader.about(history, omitted, history.stored(self.view.source)[0])
        )
