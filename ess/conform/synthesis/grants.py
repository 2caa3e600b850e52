"""Who is let in and who is not. A grant is checked before anything else, so these calls need no set-up."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from msgspec.structs import replace

from ess.conform import steps
from ess.conform.synthesis.drafts import Draft, SuiteWriter
from ess.conform.synthesis.sending import Sendable, execute, sent_terms
from ess.conform.synthesis.values import Style
from ess.model.commands import Command
from ess.model.members import Actor, View
from ess.model.refs import Kind, Ref
from ess.model.system import Model
from ess.semantics import Call, readers, senders

_FEW_ACTORS = 25
_AFTER_ANY_SET_UP = 500


def actors_tried_in(model: Model, domain: str) -> list[Actor]:
    """All or, of many, those that the domain declares and those that hold something of it."""
    return [
        actor
        for actor in model.actors.values()
        if len(model.actors) <= _FEW_ACTORS
        or actor.domain == domain
        or any((model.commands.get(name) or model.views[name]).domain == domain for name in actor.may)
    ]


def denied_to_all(writer: SuiteWriter, command: Command) -> Draft:
    first, *others = actors_tried_in(writer.model, command.domain) or list(writer.model.actors.values())[:1]
    draft = _asking(writer, command, first, is_denied=True)
    for actor in (*others, None):
        request, denial = _asking(writer, command, actor, is_denied=True).steps
        more = replace(request, trespasses=True), denial
        draft = Draft((*draft.steps, *more), (*draft.source, *request.refs))
    return draft


def by_other_actors(writer: SuiteWriter, command: Sendable) -> Iterator[steps.Step]:
    """For the end of a default scenario. Any answer but a denial allows."""
    declared, given = command.command, command.starting(Style(_AFTER_ANY_SET_UP))
    if declared.name not in writer.model.grantees or command.is_awaited or declared.fixture_inputs:
        return
    actors = [each.name for each in actors_tried_in(writer.model, declared.domain) if not each.system]
    for actor in (*actors, None):
        request = execute(Call(declared.name, given, actor, writer.sender.caller(actor)), {})
        if actor not in command.senders:
            yield from (replace(request, trespasses=True), steps.ExpectDenied())
        elif actor != command.actor:
            yield request


def by_other_readers(writer: SuiteWriter, entity: str) -> Iterator[steps.Step]:
    """Those who must be denied its views, once there is a row to leak."""
    for view in writer.model.projections.get(entity, ()):
        holders = writer.model.grantees.get(view.name, [])
        for actor in (*actors_tried_in(writer.model, view.domain), None) if holders else ():
            if actor not in holders and not (actor and actor.system):
                read, denial = _asking(writer, view, actor, is_denied=True).steps
                yield from (replace(read, trespasses=True), denial)


def write_grants(writer: SuiteWriter, granted: Command | View, *, is_untried: bool = False) -> None:
    """A thorough suite's. One that `is_untried` has no other scenario to show that it is open to all."""
    holders = {each.name for each in writer.model.grantees.get(granted.name, ())}
    actors = actors_tried_in(writer.model, granted.domain) if holders else []
    if isinstance(granted, Command) and writer.model.is_system_issued(granted.name):
        actors = [each for each in actors if each.name not in holders]
    for actor in actors:
        verdict = "allowed" if actor.name in holders else "denied"
        writer.write(
            f"{granted.name}/grant/{verdict}/{actor.name}",
            f"`{actor.name}` is {verdict} `{granted.name}`",
            Ref(Kind.ACTOR, actor.name),
            partial(_asking, writer, granted, actor, is_denied=verdict == "denied"),
        )
    is_command = isinstance(granted, Command)
    is_denied = None not in (senders if is_command else readers)(writer.model, granted.name)
    if is_denied or is_untried:
        purpose = f"a caller with no actor is {'denied' if is_denied else 'allowed'} `{granted.name}`"
        construct = Ref(Kind.COMMAND if is_command else Kind.VIEW, granted.name)
        draft = partial(_asking, writer, granted, None, is_denied=is_denied)
        writer.write(f"{granted.name}/grant/anonymous", purpose, construct, draft)


def _asking(writer: SuiteWriter, granted: Command | View, actor: Actor | None, *, is_denied: bool) -> Draft:
    name = actor.name if actor else None
    caller = writer.sender.caller(name)
    step: steps.Step
    if isinstance(granted, View):
        params = sent_terms(writer.reader.view(granted.name).call.input or {}, {})
        step = steps.QueryView(
            granted.name, params=params, reader=name, caller=sent_terms(caller, {}) or None
        )
    else:
        step = execute(
            Call(granted.name, writer.sender.command(granted.name).starting(Style()), name, caller), {}
        )
    return Draft((step, steps.ExpectDenied()) if is_denied else (step,), step.refs)
