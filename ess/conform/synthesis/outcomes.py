"""Scenarios for each outcome, each move, and each state in which a command moves nothing."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from ess.conform.synthesis.book import Book, Draft
from ess.conform.synthesis.routes import first
from ess.conform.synthesis.story import Move, Story
from ess.model.commands import Command, Marker, Outcome
from ess.model.precedence import NoAnswer
from ess.model.refs import Kind, Ref
from ess.model.system import Model


def write(book: Book, command: Command) -> None:
    for entity, state, movers in stuck_states(book.model, command):
        purpose = f"`{command.name}` does not move a `{entity}` that is `{state}`"
        draft = partial(_refusal, book, command, entity, state, movers)
        book.write(
            f"{entity}/state/{state}/refuses/{command.name}", purpose, Ref(Kind.COMMAND, command.name), draft
        )
    for outcome in command.outcomes:
        if outcome.condition.marker is not Marker.WRONG_STATE:
            _write_outcome(book, Move(command, outcome))


def _write_outcome(book: Book, move: Move) -> None:
    command, name, effect = move.command.name, move.outcome.name, move.outcome.effect
    drafts: list[Draft] = []

    def draft() -> Draft:
        if not drafts:
            drafts.append(book.answered(book.stories.of(move)))
        return drafts[0]

    construct = Ref(Kind.OUTCOME, command, name)
    book.write(f"{command}/outcome/{name}", f"`{command}` answers `{name}`", construct, draft)
    if effect is not None and effect.transition is not None:
        purpose = f"`{command}` moves a `{effect.entity}` along `{effect.transition}`"
        book.write(f"{effect.entity}/transition/{effect.transition}/by/{move}", purpose, construct, draft)


def stuck_states(model: Model, command: Command) -> Iterator[tuple[str, str, list[Outcome]]]:
    """Each entity that the command moves, each state that no move starts from, and the moving outcomes."""
    movers: dict[str, list[Outcome]] = {}
    for outcome in command.outcomes:
        if outcome.effect is not None and outcome.effect.transition is not None:
            movers.setdefault(outcome.effect.entity, []).append(outcome)
    for name, outcomes in movers.items():
        entity = model.entities[name]
        starts = {
            state
            for each in outcomes
            if each.effect
            for state in entity.transitions[each.effect.transition or ""].sources
        }
        yield from ((name, state, outcomes) for state in model.states(entity) if state not in starts)


def _refusal(book: Book, command: Command, entity: str, state: str, movers: list[Outcome]) -> Draft:
    role, routes = book.stage.roles[command.name], book.stories.routes
    order = role.order
    blocked = order.wrong_state or NoAnswer.WRONG_STATE

    def tried(branch: Outcome) -> Story | None:
        answer = blocked if branch.effect and branch.effect.transition else branch
        return routes.in_state(Move(command, branch), answer, entity, state)

    # Where guards on the subject keep every move from being tried, another outcome answers for the state.
    others = [
        each
        for each in reversed((*order.on_subject, *order.branches))
        if not (each.effect and each.effect.transition)
    ]
    story = first(tried, [*movers, *(others if order.on_subject else ())])
    if story is None:
        raise book.stories.unreached(order.wrong_state or movers[0])
    scene = story.scene
    source = [*story.source, Ref(Kind.ENTITY, entity), *book.actor_of(command.name)]
    source += [role.outcome_refs[each.name] for each in movers]
    if isinstance(answer := scene.aim.answer, Outcome):
        source += [ref for ref in book.said_by(answer) if ref.kind is not Kind.TYPE]
    return Draft((*scene.before.steps, *scene.sending, *book.results.of(scene)), source, story.setup)
