"""The scenario of calls that someone else has chosen, as the search for a witness does."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from attrs import evolve

from ess.conform import steps
from ess.conform.suite import Scenario
from ess.conform.synthesis.bindings import awaiting, invocation_count
from ess.conform.synthesis.deliveries import MAX_DELIVERIES
from ess.conform.synthesis.drafts import Draft, Drafter
from ess.conform.synthesis.history import Backlog, Delivery, History, Untestable
from ess.conform.synthesis.sending import sent_terms
from ess.conform.synthesis.values import NOW, known
from ess.model.refs import Kind, Ref
from ess.model.wiring import Binding, Policy
from ess.semantics import Call, NoAnswer, query

_SILENT = (NoAnswer.WRONG_STATE, NoAnswer.UNKNOWN_INSTANCE)
"""No outcome answers, and nothing may change."""


def scenario_of(
    drafter: Drafter,
    calls: Sequence[Call],
    purpose: str,
    *,
    silent: Iterable[str] = (),
    counted: Sequence[str] = (),
) -> Scenario:
    """These commands and reads, after the preconditions, with all that the model determines of each answer.

    Their identities are those that `StandIns` draws, and their clock is `NOW`. What the last command sets
    off is asserted too. The `silent` bindings make no call, and of each `counted` event there are
    just as many as the model publishes. Raises `Untestable`.
    """
    program, history = drafter.sender.program, drafter.sender.opening()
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
        if number == len(calls) - 1 and then.last.result.answer in _SILENT:
            written += [steps.ExpectRejected(), *drafter.read_back(then, True).steps]
        if number < len(calls) - 1 and (rested := _rested(drafter, then)):
            history = rested
            written.append(steps.AwaitRest())
    for binding in map(program.model.bindings.__getitem__, silent):
        if invocation_count(drafter, history, binding) == 0:
            written.append(steps.ExpectInvocation(binding.name, binding.command or "", count=0))
    if counted and history.latest:
        history = _rested(drafter, history) or history
    if all(each.is_certain for each in history.backlog.unawaited):
        published = Counter(name for name, _ in history.events)
        written += [steps.EventuallyEvent(event=name, count=published[name]) for name in counted]
    return Draft(written, [*source, *(ref for step in written for ref in step.refs)], history.setup).scenario(
        purpose
    )


def _rested(drafter: Drafter, history: History) -> History | None:
    """Once the bindings that show no sign of being done have had their time. `None` if that tells nothing."""
    backlog, deliveries = history.backlog, history.last.deliveries
    earlier, footprint = history.last.before.backlog, drafter.sender.deliveries.footprint
    if not deliveries or backlog is earlier or not (backlog.unsettled or backlog.contested):
        return None
    unsure = _unsure(drafter, deliveries, earlier)
    unsettled = {
        name: each.binding.name for each in unsure for name in sorted(footprint(each.binding).writes)
    }
    # These are tried again for ever, and in vain until their rows change.
    endless = (
        each.binding
        for each in deliveries
        if not _is_bounded(each.binding) and not all(call.result.is_accepted for call in each.invocations)
    )
    contested = {name: each.name for each in endless for name in sorted(footprint(each).touches)}
    results = (call.result for each in deliveries for call in each.invocations)
    rested = Backlog(
        {**unsettled, **earlier.unsettled},
        {**contested, **earlier.contested},
        backlog.rewritten.union(entity for each in results for entity, _ in each.changed),
        (*earlier.unawaited, *(evolve(each, is_certain=False) for each in unsure)),
    )
    is_news = (rested.unsettled, rested.contested) != (backlog.unsettled, backlog.contested)
    return evolve(history, backlog=rested) if is_news else None


def _unsure(drafter: Drafter, deliveries: Sequence[Delivery], earlier: Backlog) -> list[Delivery]:
    """Those whose effect turns on an open value or on a race, and those that read what these write."""
    footprint = drafter.sender.deliveries.footprint

    def may_lose(one: Delivery) -> bool:
        ahead = (each.binding for each in deliveries if one.binding in each.waiting)
        return any(footprint(each).writes & footprint(one.binding).touches for each in (*ahead, *one.waiting))

    found = [
        each
        for number, each in enumerate(deliveries)
        if number >= MAX_DELIVERIES
        or not (each.is_certain or _is_idle(drafter, each))
        or may_lose(each)
        or not footprint(each.binding).touches.isdisjoint([*earlier.unsettled, *earlier.contested])
    ]
    for one in found:
        own = footprint(one.binding)
        found += [
            each
            for each in deliveries
            if each not in found
            and (own.writes & footprint(each.binding).touches or each.binding.event in own.events)
        ]
    return found


def _is_idle(drafter: Drafter, delivery: Delivery) -> bool:
    """Whether it changes nothing, though the language does not say if it has failed."""
    answers = [each.result.answer for each in delivery.invocations]
    is_silent = bool(answers) and all(each in _SILENT for each in answers)
    return is_silent and not any(name in drafter.model.reactions for name, _ in delivery.events)


def _reading(drafter: Drafter, history: History, call: Call) -> list[steps.Step]:
    reader, view = drafter.reader, drafter.sender.program.view(call.name)
    answer = query(view, call, history.rows, drafter.sender.reading(history))
    if not isinstance(answer, NoAnswer):
        read, rows = reader.read(history, call), history.stored(view.source.name)
        if rows and not view.view.is_aggregate and (view.source.provided or not read.page.is_certain):
            return list(_row_by_row(drafter, history, call))
        return reader.steps(history, call, [reader.whole(history, read)])
    if answer is not NoAnswer.DENIED:
        raise Untestable(
            f"a suite cannot expect `{call.name}` to reject its params", "read it with valid ones"
        )
    params, caller = sent_terms(call.input or {}, history.names), sent_terms(call.caller, history.names)
    return [
        steps.QueryView(call.name, params=params, reader=call.actor, caller=caller or None),
        steps.ExpectDenied(),
    ]


def _row_by_row(drafter: Drafter, history: History, call: Call) -> Iterator[steps.Step]:
    """For a view whose other rows are not known."""
    for row in history.stored(drafter.model.views[call.name].source):
        with suppress(Untestable):
            yield from drafter.reader.about(history, call, row)


def _set_off(drafter: Drafter, history: History) -> Iterator[steps.Step]:
    last = history.last
    for delivery in (each for each in last.deliveries if each.invocations):
        binding, calls = delivery.binding, delivery.invocations
        is_sure = delivery.is_certain and not drafter.sender.deliveries.races(delivery, last.before.backlog)
        # What the call's own event is mapped to is the same whoever wins a race.
        if is_sure or any(payload is delivery.payload for _, payload in last.result.events):
            given = known(calls[0].call.input or {}, history.names)
            yield steps.ExpectInvocation(binding.name, calls[0].call.name, given)
        if is_sure:
            count = invocation_count(drafter, history, binding)
            # A retry without a bound may be made any number of times.
            if count is not None and all(each.result.is_accepted or _is_bounded(binding) for each in calls):
                yield steps.ExpectInvocation(binding.name, calls[0].call.name, count=count)
            yield from awaiting(drafter, history, delivery)


def _is_bounded(binding: Binding) -> bool:
    failures = (binding.failure, *binding.refusal_policies.values())
    return all(each and (each.policy is not Policy.RETRY or each.attempts) for each in failures)
