"""Scenarios in which someone is denied a command or a view."""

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
        book.write(f"{command.name}/grant/denied", purpose, construct, partial(_denied, book, command, actor))


def write_denials(book: Book, granted: Command | View) -> None:
    holders = {each.name for each in book.model.grantees.get(granted.name, ())}
    for actor in book.stage.actors_in(granted.domain) if holders else ():
        if actor.name not in holders:
            purpose = f"`{actor.name}` is denied `{granted.name}`"
            name = f"{granted.name}/grant/denied/{actor.name}"
            book.write(name, purpose, Ref(Kind.ACTOR, actor.name), partial(_denied, book, granted, actor))


def _denied(book: Book, granted: Command | View, actor: Actor) -> Draft:
    """The grant is checked before anything else, so no set-up is needed."""
    plain = book.stage.supplies.plain
    if isinstance(granted, View):
        ref, asking = (
            Ref(Kind.VIEW, granted.name),
            steps.QueryView(granted.name, params=sent(plain(granted.params), {}), reader=actor.name),
        )
        return Draft((asking, steps.ExpectDenied()), (ref, Ref(Kind.ACTOR, actor.name)), 0)
    call = Call(plain(granted.input), caller=plain(actor.attributes, "caller."))
    source = (Ref(Kind.COMMAND, granted.name), Ref(Kind.ACTOR, actor.name))
    return Draft((execute(granted.name, actor, call, {}), steps.ExpectDenied()), source, 0)
