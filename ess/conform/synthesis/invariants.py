"""Scenarios for the invariants of entities, and of the types that views publish."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

from ess.conform.expectations import Satisfies
from ess.conform.steps import Step
from ess.conform.synthesis.book import Book, Draft
from ess.conform.synthesis.happening import is_broken
from ess.conform.synthesis.reactions import check_is_settled
from ess.conform.synthesis.story import Move, Story, Stuck
from ess.logic import Path, is_modelled, rebase
from ess.model.commands import Act
from ess.model.members import Entity, View
from ess.model.predicates import Predicate, facts_read
from ess.model.refs import Kind, Ref
from ess.model.spelling import spell
from ess.model.system import Model
from ess.model.types import Named, Newtype, Struct, TypeRef


def write(book: Book, entity: Entity) -> None:
    views = [view for view in book.model.projections.get(entity.name, ()) if not view.is_aggregate]
    moves = [
        each
        for each in book.stage.effects.get(entity.name, ())
        if each.outcome.effect and each.outcome.effect.act is not Act.DELETES
    ]
    checks = [(view, _readable_in(book, view, entity)) for view in views]
    for move in moves if entity.invariants else ():
        purpose = f"a `{entity.name}` meets its invariants after `{move}`"
        book.write(
            f"{entity.name}/invariant/after/{move}",
            purpose,
            Ref(Kind.ENTITY, entity.name),
            partial(_after, book, entity, checks, move),
        )
    for view in views:
        for name, path, tests in _published(book.model, view):
            place = ".".join(path)
            purpose = f"the `{name}` that `{view.name}` shows at `{place}` meets its invariants"
            draft = partial(_at, book, view, moves, name, tests)
            book.write(f"{name}/invariant/at/{view.name}/{place}", purpose, Ref(Kind.TYPE, name), draft)


def _readable_in(book: Book, view: View, entity: Entity) -> list[Predicate]:
    published = set(book.reader.copies(view.name))
    return [
        each.predicate
        for each in entity.invariants
        if all(fact.path[0] in published for fact in facts_read(each.predicate))
    ]


def _after(book: Book, entity: Entity, checks: list[tuple[View, list[Predicate]]], move: Move) -> Draft:
    story = book.stories.of(move)
    steps, source = list(story.steps), book.under_test(story)
    for view, tests in checks:
        if read := _satisfying(book, story, view, tests):
            steps += read
            source.append(Ref(Kind.VIEW, view.name))
    if len(steps) == len(story.steps):
        cause = f"no view then surely shows the `{entity.name}` with the fields that an invariant reads"
        raise Stuck(cause, "declare a view without a filter that has those fields")
    return Draft(steps, source, story.setup)


def _at(book: Book, view: View, moves: list[Move], name: str, tests: list[Predicate]) -> Draft:
    for move in moves:
        try:
            story = book.stories.of(move)
            read = _satisfying(book, story, view, tests)
        except Stuck:
            continue
        if read:
            source = [*book.under_test(story), Ref(Kind.TYPE, name), Ref(Kind.VIEW, view.name)]
            return Draft((*story.steps, *read), source, story.setup)
    raise Stuck(
        f"no outcome surely leaves a row in `{view.name}` that the invariants can be read on",
        "fill the fields that its filter reads with `sets`",
    )


def _satisfying(book: Book, story: Story, view: View, tests: Sequence[Predicate]) -> list[Step]:
    """Nothing, when the view does not surely show the row that the story is about."""
    tests = [each for each in tests if is_modelled(each)]
    if not tests or (row := story.row(view.source, story.scene.happening.identity)) is None:
        return []
    check_is_settled(story, [view.source], to_write=False)
    params = book.reader.params_for(story, view, row)
    if not book.reader.shows(story, view, row, params):
        return []
    identity = book.reader.identifying(story, view, row)
    for test in tests:
        if any(is_broken(test, each) for each in ([row] if identity else story.rows[view.source].values())):
            raise Stuck(
                f"the values that the commands write do not meet `{spell(test)}`",
                "guard the command, or mend its `sets`",
            )
    return book.reader.steps(story, view, params, [Satisfies.of(test, identity) for test in tests])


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
        pending += (
            [(path, body.of)]
            if isinstance(body, Newtype)
            else [((*path, each.name), each.type) for each in reversed(body.fields)]
        )


def _below(place: Path, is_newtype: bool, path: Path) -> Path:
    return (*place, *(path[1:] if is_newtype else path))
