"""Which stored fields anybody can tell the value of."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ess.model.commands import (
    Command,
    Origin,
    Read,
    Related,
    RelatedField,
    RowByIdentity,
    sources_in,
    tests_of,
)
from ess.model.members import View
from ess.model.predicates import Predicate, facts_read
from ess.model.system import Model

Stored = tuple[str, str]
"""An entity, and one of its fields."""


class Reading:
    def __init__(self, model: Model) -> None:
        self.addressed: set[str] = set()
        """The entities whose rows some command looks up."""
        self.guarded: set[Stored] = set()
        self.published: set[Stored] = {each for view in model.views.values() for each in _in_view(view)}
        """What decides a view's rows or their values, or is copied to where it might."""
        for command in model.commands.values():
            self._add(command)

    def _add(self, command: Command) -> None:
        effects = (each.effect for each in command.outcomes if each.effect)
        subjects = {each.entity for each in effects if each.addresses_row}
        self.addressed |= subjects
        for outcome in command.outcomes:
            for guard in outcome.condition.related:
                self.addressed.add(guard.entity)
                self.guarded.update((guard.entity, name) for name in _fields(tests_of(guard)))
                self.guarded.update((each, name) for each in subjects for name in _of_subject(guard))
            tested = _fields([outcome.condition.subject])
            self.guarded.update((each, name) for each in subjects for name in tested)
            for source in sources_in(outcome):
                if isinstance(source, RelatedField):
                    self.published.add((source.entity, source.field))
                read = source.via if isinstance(source, RelatedField) else source
                if isinstance(read, Read) and read.origin is Origin.SUBJECT:
                    self.published.update((each, read.path[0]) for each in subjects)


def _in_view(view: View) -> Iterator[Stored]:
    aggregates = view.aggregates.values()
    plain = [each.name for each in view.fields if each.name not in view.aggregates]
    tested = _fields([view.filter, *(each.where for each in aggregates)])
    return ((view.source, name) for name in (*plain, *tested, *(each.of for each in aggregates if each.of)))


def _fields(tests: Iterable[Predicate | None]) -> list[str]:
    return [fact.path[0] for test in tests if test is not None for fact in facts_read(test)]


def _of_subject(guard: Related) -> list[str]:
    paths = [fact.path for test in tests_of(guard) for fact in facts_read(test)]
    if isinstance(guard, RowByIdentity):
        paths.append((guard.via.origin, *guard.via.path))
    return [path[1] for path in paths if path[0] == Origin.SUBJECT and len(path) > 1]
