"""Which part of the specification asks for a step."""

from __future__ import annotations

from ess.conform import steps
from ess.conform.expectations import Counts, Expectation, Ordered, Satisfies
from ess.conform.suite import Scenario
from ess.model.members import STATE
from ess.model.refs import Kind, Ref
from ess.model.system import Model

Place = tuple[Ref, tuple[str, ...]]
"""A construct, and the keys below it, as `Model.locate` takes them."""


def blame(name: str, scenario: Scenario, index: int, field: str | None, model: Model | None) -> Place | None:
    """`field` is the member that had another value than the step expected."""
    step, below = scenario.steps[index], (field,) if field else ()
    request, outcome = _antecedents(scenario, index)
    match step:
        case steps.ExpectEvent() | steps.ExpectError() if outcome:
            return _message_place(step, outcome, field)
        case steps.ExpectNoEvent() | steps.ExpectNoOtherEvent() | steps.ExpectNoError() if outcome:
            return outcome, ()
        case steps.CaptureInstance() if outcome:
            return outcome, ("instance",)
        case steps.ExpectResponse() if request:
            return request.refs[0], ("response", *below)
        case steps.ExpectDenied() if request:
            return request.refs[-1], ("may",)
        case steps.ExpectView() | steps.EventuallyView():
            return _view_place(name, step.view, step.expectation, outcome, field, model)
        case steps.ExpectInvocation():
            return step.refs[0], ("mapping", *below) if field else ("on_failure",) if step.count else ()
        case steps.EventuallyEvent() | steps.RedeliverEvent() if "/binding/" in name:
            binding, _, aspect = name.split("/")[:3]
            return Ref(Kind.BINDING, binding), (aspect.replace("-", "_"),)
    named = step.refs or (request.refs if request else ())
    return (named[0], ()) if named else None


def _antecedents(scenario: Scenario, index: int) -> tuple[steps.Step | None, Ref | None]:
    """The latest request before a step, and the outcome that its command was to take."""
    request: steps.Step | None = None
    outcome = None
    for step in scenario.steps[:index]:
        if isinstance(step, steps.ExecuteCommand | steps.AwaitOutcome):
            request, outcome = step, None
        elif isinstance(step, steps.QueryView):
            request = step
        elif isinstance(step, steps.ExpectOutcome):
            outcome = step.outcome.ref
    return request, outcome


def _message_place(step: steps.ExpectEvent | steps.ExpectError, outcome: Ref, field: str | None) -> Place:
    message = step.refs[0]
    if field is None:
        return outcome, ("emits" if message.kind is Kind.EVENT else "error",)
    if any(path.partition(".")[0] == field for path in step.values):
        return outcome, ("payload", message.name, field)
    return message, ("fields", field)


def _view_place(
    name: str,
    view: str,
    expectation: Expectation,
    outcome: Ref | None,
    field: str | None,
    model: Model | None,
) -> Place:
    here = Ref(Kind.VIEW, view)
    if isinstance(expectation, Ordered | Counts):
        return here, ("order_by" if isinstance(expectation, Ordered) else "paging",)
    if model is None:
        return here, ()
    if isinstance(expectation, Satisfies) and "/invariant/" in name:
        owner = name.partition("/")[0]
        return Ref(Kind.ENTITY if owner in model.entities else Kind.TYPE, owner), ("invariants",)
    command = model.commands.get(outcome.name) if outcome else None
    taken = command.outcome(outcome.member) if command and outcome else None
    shown = model.views.get(view)
    if outcome and taken and taken.effect and shown and taken.effect.entity == shown.source:
        if field == STATE and taken.effect.transition:
            return outcome, ("moves",)
        if field and field in taken.sets and field not in shown.aggregates:
            return outcome, ("sets", field)
    return here, ("fields", field) if field else ("filter",)
