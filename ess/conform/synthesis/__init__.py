"""The suite that a model obliges.

A scenario is a `History` of calls that the semantics have answered, with assertions at its end. `arranging`
picks the calls, `steering` their values, `sending` confirms them, and `assertions` says what must be seen.
What cannot be told for sure becomes a refusal.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import partial

from attrs import evolve

from ess import second_core
from ess.conform import steps
from ess.conform.authored import Authored, ScenarioFiles, ScenarioPlace
from ess.conform.suite import SUITE_VERSION, Obstacle, Provenance, Refusal, Scenario, Suite, Unchecked
from ess.conform.synthesis.bindings import awaiting, binding_scenarios, invocation_count
from ess.conform.synthesis.commands import CommandScenarios
from ess.conform.synthesis.drafts import Draft, Drafter, SuiteWriter, check_size
from ess.conform.synthesis.history import History, Untestable
from ess.conform.synthesis.invariants import InvariantScenarios
from ess.conform.synthesis.sending import sent_terms
from ess.conform.synthesis.values import NOW, StandIns, known
from ess.conform.synthesis.variations import CommandVariations, ViewVariations
from ess.conform.synthesis.views import ViewScenarios
from ess.model.progress import Progress
from ess.model.refs import Kind, Ref
from ess.model.system import FAMILIES, Model
from ess.model.types import Newtype
from ess.model.wiring import Binding, Policy
from ess.semantics import Call, NoAnswer, Program, query

__all__ = ["NOW", "Refused", "StandIns", "Untestable", "owner", "scenario_of", "synthesize"]

_WORTH_A_FORK = 100
"""Commands, entities, views and bindings."""


def synthesize(
    model: Model,
    *,
    thorough: bool = False,
    scenarios: ScenarioPlace | None = None,
    only: Collection[Ref] | None = None,
    progress: Progress | None = None,
) -> Suite:
    """With `thorough`, the same scenarios and more: boundaries, variants, states, denials and rejections.

    `scenarios` is a file or a folder of authored ones, which join them.
    With `only`, just those of these commands, entities, views and bindings, each as the whole suite has it.
    """
    authored = Authored() if scenarios is None else ScenarioFiles.at(scenarios).compiled(model)
    authored.raise_errors()
    check_size(model, _fewest_scenarios(model))
    written, refusals = _written(model, _owners(model, only), thorough, progress)
    suite = Suite(
        Provenance(SUITE_VERSION, model.system, f"v{model.version}", model.digest, thorough),
        {name: written[name] for name in sorted(written)},
        tuple(sorted(refusals, key=lambda refusal: refusal.scenario)),
        tuple(_unchecked(model)),
    )
    authored.check_covers(Refused(model, suite))
    return authored.joined(suite)


def _owners(model: Model, only: Collection[Ref] | None) -> list[Ref]:
    """Those of a domain come together, since they share set-ups and each core must find its own."""
    near = {
        Ref(kind, name): name
        for kind in (Kind.COMMAND, Kind.ENTITY, Kind.VIEW)
        for name in model.family(kind)
    }
    near |= {Ref(Kind.BINDING, name): each.event or name for name, each in model.bindings.items()}
    clocked = (each for each in model.types.values() if isinstance(each.body, Newtype) and each.body.reading)
    near |= {Ref(Kind.TYPE, each.name): each.name for each in clocked}
    return sorted((ref for ref in near if only is None or ref in only), key=near.__getitem__)


def _written(
    model: Model, owners: list[Ref], thorough: bool, progress: Progress | None
) -> tuple[dict[str, Scenario], list[Refusal]]:
    write = partial(_write, SuiteWriter(Program(model), thorough=thorough))
    scenarios: dict[str, Scenario] = {}
    refusals: list[Refusal] = []
    step_count = 0
    with second_core.mapped(write, owners, is_long=len(owners) > _WORTH_A_FORK) as parts:
        # It is needed in any case, and the other core is at work meanwhile.
        _ = model.digest
        for _ in progress(owners, "Synthesizing") if progress else owners:
            written, refused = next(parts)
            scenarios |= written
            refusals += refused
            step_count += sum(len(each.steps) for each in written.values())
            check_size(model, len(scenarios), step_count)
    return scenarios, refusals


def _write(writer: SuiteWriter, owner: Ref) -> tuple[dict[str, Scenario], list[Refusal]]:
    model, name = writer.model, owner.name
    if owner.kind is Kind.COMMAND:
        (of_command := CommandScenarios(writer, model.commands[name])).write()
        if writer.is_thorough:
            CommandVariations(of_command).write()
    elif owner.kind is Kind.VIEW:
        (of_view := ViewScenarios(writer, model.views[name])).write()
        if writer.is_thorough:
            ViewVariations(of_view).write()
    elif owner.kind is Kind.ENTITY:
        InvariantScenarios(writer, model.entities[name]).write()
    elif owner.kind is Kind.TYPE:
        cause = f"no value shows which clock and formatter produced a `{name}`, and a suite cannot ask"
        writer.refuse(
            f"{name}/reading", owner, Untestable(cause, "test it by other means", Obstacle.UNSUPPORTED)
        )
    else:
        binding_scenarios(writer, model.bindings[name]).write()
    return writer.handed_over()


class Refused(Collection[str]):
    """The ids that either suite of a model refuses. No more is synthesized than a question takes."""

    def __init__(self, model: Model, suite: Suite | None = None) -> None:
        self._model, self._suite = model, suite

    def __contains__(self, name: object) -> bool:
        if name not in self._names and self._suite and not self._suite.provenance.thorough:
            self._suite = synthesize(self._model, thorough=True)
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    @property
    def _names(self) -> set[str]:
        self._suite = self._suite or synthesize(self._model)
        return {each.scenario for each in self._suite.refusals}


def owner(model: Model, scenario: str) -> Ref | None:
    """What `only` must name for the scenario to be written. `None` for an id that is not synthesized."""
    match scenario.split("/"):
        case [name, "outcome" | "grant" | "rejects" | "state", *_] if name in model.commands:
            return Ref(Kind.COMMAND, name)
        case [_, "transition" | "state", _, "by" | "refuses", command, *_]:
            return Ref(Kind.COMMAND, command)
        case [entity, "invariant", "after", *_]:
            return Ref(Kind.ENTITY, entity)
        case [_, "invariant", "at", view, *_] if view in model.views:
            return Ref(Kind.ENTITY, model.views[view].source)
        case [view, "view" | "grant", *_] if view in model.views:
            return Ref(Kind.VIEW, view)
        case [name, "reading"]:
            return Ref(Kind.TYPE, name)
        case [binding, "binding", *_]:
            return Ref(Kind.BINDING, binding)
    return None


def _fewest_scenarios(model: Model) -> int:
    """Counted before any is written, since states times commands can be far more than the text suggests."""
    count = 0
    for command in model.commands.values():
        moved = {each.effect.entity for each in command.outcomes if each.effect and each.effect.transition}
        count += len(command.outcomes) + sum(len(model.states(model.entities[name])) // 2 for name in moved)
    return count


def _unchecked(model: Model) -> Iterator[Unchecked]:
    yield from (Unchecked(Ref(Kind.SYSTEM, model.system), each.key) for each in model.carried)
    for kind in FAMILIES:
        for name, declaration in model.family(kind).items():
            yield from (Unchecked(Ref(kind, name), each.key) for each in declaration.carried)
    for name, command in model.commands.items():
        for outcome in command.outcomes:
            yield from (
                Unchecked(Ref(Kind.OUTCOME, name, outcome.name), each.key) for each in outcome.carried
            )


def scenario_of(
    program: Program,
    calls: Sequence[Call],
    purpose: str,
    *,
    silent: Iterable[str] = (),
    counted: Iterable[str] = (),
) -> Scenario:
    """These commands and reads, after the preconditions, with all that the model determines of each answer.

    Their identities are those that `StandIns` draws, and their clock is `NOW`. What the last command sets
    off is asserted too. The `silent` bindings make no call, and of each `counted` event there are
    just as many as the model publishes. Raises `Untestable`.
    """
    drafter = Drafter(program)
    history = drafter.sender.opening()
    written, source = list(history.steps), list(history.source)
    last = max(
        (number for number, each in enumerate(calls) if each.name in program.model.commands), default=0
    )
    for number, each in enumerate(calls):
        call = evolve(each, now=NOW, is_trusted=False)
        if call.name in program.model.views:
            written += _reading(drafter, history, call)
            source.append(Ref(Kind.VIEW, call.name))
            continue
        if (then := drafter.sender.send(history, call)) is None:
            cause = f"what `{call.name}` answers turns on a value that the specification leaves open"
            raise Untestable(cause, "fill each stored field that a guard reads with `sets`")
        history = then
        written += [*then.last.sending, *drafter.answers.of(then.last), *then.last.closing]
        written += _set_off(drafter, then) if number == last else ()
        source += drafter.under_test(then)
        if number < len(calls) - 1 and (rested := _rested(drafter, then)):
            history = rested
            written.append(steps.AwaitRest())
    for binding in map(program.model.bindings.__getitem__, silent):
        if invocation_count(drafter, history, binding) == 0:
            written.append(steps.ExpectInvocation(binding.name, binding.command or "", count=0))
    if all(each.is_certain for each in history.backlog.unawaited):
        published = Counter(name for name, _ in history.events)
        written += [steps.EventuallyEvent(event=name, count=published[name]) for name in counted]
    return Draft(written, [*source, *(ref for step in written for ref in step.refs)], history.setup).scenario(
        purpose
    )


def _rested(drafter: Drafter, history: History) -> History | None:
    """Once the bindings that show no sign of being done have had their time, if what they do is certain."""
    backlog, deliveries = history.backlog, history.last.deliveries
    earlier = history.last.before.backlog
    if not (backlog.unsettled or backlog.contested) or earlier.unsettled or earlier.contested:
        return None
    for each in deliveries:
        may_go_on = not _is_bounded(each.binding) and not all(
            call.result.is_accepted for call in each.invocations
        )
        if may_go_on or not each.is_certain or drafter.sender.deliveries.races(each, earlier):
            return None
    written = {
        entity for each in deliveries for call in each.invocations for entity, _ in call.result.changed
    }
    return evolve(history, backlog=evolve(earlier, rewritten=backlog.rewritten.union(written)))


def _reading(drafter: Drafter, history: History, call: Call) -> list[steps.Step]:
    reader, view = drafter.reader, drafter.sender.program.view(call.name)
    answer = query(view, call, history.rows, drafter.sender.reading(history))
    if not isinstance(answer, NoAnswer):
        return reader.steps(history, call, [reader.whole(history, reader.read(history, call))])
    if answer is not NoAnswer.DENIED:
        raise Untestable(
            f"a suite cannot expect `{call.name}` to reject its params", "read it with valid ones"
        )
    params, caller = sent_terms(call.input or {}, history.names), sent_terms(call.caller, history.names)
    return [
        steps.QueryView(call.name, params=params, reader=call.actor, caller=caller or None),
        steps.ExpectDenied(),
    ]


def _set_off(drafter: Drafter, history: History) -> Iterator[steps.Step]:
    for delivery in history.last.deliveries:
        binding, calls = delivery.binding, delivery.invocations
        if (
            calls
            and delivery.is_certain
            and not drafter.sender.deliveries.races(delivery, history.last.before.backlog)
        ):
            count = invocation_count(drafter, history, binding)
            given = known(calls[0].call.input or {}, history.names)
            yield steps.ExpectInvocation(binding.name, calls[0].call.name, given)
            # A retry without a bound may be made any number of times.
            if count is not None and all(each.result.is_accepted or _is_bounded(binding) for each in calls):
                yield steps.ExpectInvocation(binding.name, calls[0].call.name, count=count)
            yield from awaiting(drafter, history, delivery)


def _is_bounded(binding: Binding) -> bool:
    failures = (binding.failure, *binding.refusal_policies.values())
    return all(each and (each.policy is not Policy.RETRY or each.attempts) for each in failures)
