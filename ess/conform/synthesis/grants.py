"""Scenarios in which someone is denied, or allowed, a command or a view."""

from __future__ import annotations

from functools import partial

from ess.conform import steps
from ess.conform.synthesis.book import Book, Draft
from ess.conform.synthesis.sending import execute, sent
from ess.model.calls import Call
from ess.model.commands import Command
from ess.model.members import Actor, View
from ess.model.refs import Kind, Ref


def write_closed(book: Book, command: Command) -> None:
    if book.stage.roles[command.name].is_closed:
        actor = next(iter(book.stage.actors_in(command.domain) or book.model.actors.values()))
        purpose, construct = (
            f"`{command.name}` is granted to nobody, so it is denied",
            Ref(Kind.COMMAND, command.name),
        )
        book.write(
            f"{command.name}/grant/denied", purpose, construct, partial(_asking, book, command, actor, True)
        )


def write_each_actor(book: Book, granted: Command | View) -> None:
    holders = {each.name for each in book.model.grantees.get(granted.name, ())}
    for actor in book.stage.actors_in(granted.domain) if holders else ():
        is_denied = actor.name not in holders
        verdict = "denied" if is_denied else "allowed"
        name, purpose = (
            f"{granted.name}/grant/{verdict}/{actor.name}",
            f"`{actor.name}` is {verdict} `{granted.name}`",
        )
        book.write(
            name, purpose, Ref(Kind.ACTOR, actor.name), partial(_asking, book, granted, actor, is_denied)
        )


def _asking(book: Book, granted: Command | View, actor: Actor, is_denied: bool) -> Draft:
    """The grant is checked before anything else, so no set-up is needed, and any other answer allows."""
    plain = book.stage.supplies.plain
    asking: steps.Step
    if isinstance(granted, View):
        kind, asking = (
            Kind.VIEW,
            steps.QueryView(granted.name, params=sent(plain(granted.params), {}), reader=actor.name),
        )
    else:
        call = Call(plain(granted.input), caller=plain(actor.attributes, "caller."))
        kind, asking = Kind.COMMAND, execute(granted.name, actor, call, {})
    source = (Ref(kind, granted.name), Ref(Kind.ACTOR, actor.name))
    return Draft((asking, steps.ExpectDenied()) if is_denied else (asking,), source, 0)
