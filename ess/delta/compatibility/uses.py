"""Who writes the values of a declaration, and who reads them."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from ess.delta.compatibility.reading import Reading
from ess.delta.compatibility.verdicts import CALLERS, HISTORY, READERS
from ess.delta.findings import Dimension
from ess.model.system import Model
from ess.model.types import Field


class Use(NamedTuple):
    """Writers break when fewer values are admitted, and consumers when more are."""

    writers: frozenset[Dimension] = frozenset()
    consumers: frozenset[Dimension] = frozenset()

    @property
    def everyone(self) -> frozenset[Dimension]:
        return self.writers | self.consumers


SENT = Use(writers=frozenset({CALLERS}))
ASKED = Use(writers=frozenset({READERS}))
"""A view's params."""
SHOWN = Use(consumers=frozenset({READERS}))
STORED = Use(writers=frozenset({HISTORY}))
PUBLISHED = Use(STORED.writers, SHOWN.consumers)


class Revisions:
    """Uses are those of the old revision, since only what exists already can break."""

    def __init__(self, before: Model, after: Model, prove: bool) -> None:
        self.before, self.after, self.prove = before, after, prove

    def use_of(self, type_name: str) -> Use:
        found = [use for use, names in self._types_by_use if type_name in names]
        return Use(
            frozenset().union(*(each.writers for each in found)),
            frozenset().union(*(each.consumers for each in found)),
        )

    @cached_property
    def reading(self) -> Reading:
        return Reading(self.before)

    def shows(self, entity: str, fields: Iterable[str]) -> bool:
        """Whether some view of the entity publishes one of these fields."""
        published = {each.name for view in self.before.projections.get(entity, ()) for each in view.fields}
        return not published.isdisjoint(fields)

    @cached_property
    def _types_by_use(self) -> list[tuple[Use, set[str]]]:
        model = self.before
        commands, views = model.commands.values(), model.views.values()
        held: list[tuple[Use, list[tuple[Field, ...]]]] = [
            (
                SENT,
                [*(each.input for each in commands), *(each.attributes for each in model.actors.values())],
            ),
            (ASKED, [each.params for each in views]),
            (
                SHOWN,
                [
                    *(each.response for each in commands),
                    *(each.fields for each in views),
                    *(each.fields for each in model.errors.values()),
                ],
            ),
            (STORED, [each.readable for each in model.entities.values()]),
            (PUBLISHED, [each.fields for each in model.events.values()]),
        ]
        shapes = {each.shape for each in views if each.shape}
        return [
            (use, model.types_reached({field.type for fields in lists for field in fields}))
            for use, lists in held
        ] + [(SHOWN, shapes)]
