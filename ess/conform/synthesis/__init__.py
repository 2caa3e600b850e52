"""The suite that a model obliges.

Each scenario is a `Story`, played on the model's own evaluator as it is written, so that an input is never
merely claimed to reach its outcome. What cannot be told for sure becomes a refusal.
"""

from __future__ import annotations

from collections.abc import Iterator

from ess.conform.suite import SUITE_VERSION, Provenance, Suite, Unchecked
from ess.conform.synthesis import bindings, grants, invariants, outcomes, views
from ess.conform.synthesis.book import Book, check_size
from ess.conform.synthesis.thorough import Variations
from ess.model.commands import Command
from ess.model.progress import Progress
from ess.model.refs import Kind, Ref
from ess.model.system import FAMILIES, Model


def synthesize(model: Model, *, thorough: bool = False, progress: Progress | None = None) -> Suite:
    """With `thorough`, the same scenarios and more: boundaries, variants, states and denied actors."""
    check_size(model, _fewest_scenarios(model))
    book = Book(model)
    # Under `ess/1` the default suite has the reference's scenarios, and no others.
    is_extended = thorough or model.format > 1
    commands = list(model.commands.values())
    for command in progress(commands, "Synthesizing") if progress else commands:
        _write_command(book, command, thorough, is_extended)
    for entity in model.entities.values():
        invariants.write(book, entity)
    for view in model.views.values():
        views.write(book, view, with_filter=is_extended)
        if thorough:
            grants.write_each_actor(book, view)
    for binding in model.bindings.values():
        bindings.write(book, binding)
    return Suite(
        Provenance(SUITE_VERSION, model.system, f"v{model.version}", model.digest, thorough),
        {name: book.scenarios[name] for name in sorted(book.scenarios)},
        tuple(sorted(book.refusals, key=lambda refusal: refusal.scenario)),
        tuple(_unchecked(model)),
    )


def _write_command(book: Book, command: Command, thorough: bool, is_extended: bool) -> None:
    outcomes.write(book, command)
    grants.write_closed(book, command)
    if is_extended:
        variations = Variations(book, command)
        variations.write_overlaps()
        if thorough:
            variations.write_probes()
            variations.write_states()
            variations.write_missing_row()
            grants.write_each_actor(book, command)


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
