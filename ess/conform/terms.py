"""The values that a step sends or expects, some of which are only known once the scenario runs.

A seen value matches an expected one when they are equal, where numbers compare by value, two RFC 3339
timestamps by their instant, two UUIDs in any letter case, and an absent member of a mapping equals `null`.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import TypeAlias

from msgspec import Struct

from ess import exact_json
from ess.model.data import Value


class Part(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True, gc=False):
    """A piece of a suite. Its attributes are its JSON keys."""


class _Term(Part, frozen=True, tag_field="kind"):
    pass


class Given(_Term, frozen=True, tag="literal"):
    """Exactly this value. `None` is absent."""

    value: Value

    def __str__(self) -> str:
        return exact_json.one_line(self.value)


class Instance(_Term, frozen=True, tag="instance"):
    """The identity that an earlier `CaptureInstance` kept under this name."""

    instance: str

    def __str__(self) -> str:
        return f"<{self.instance}>"


class Observed(_Term, frozen=True, tag="observed"):
    """A field (a dotted path) of the latest such event that a command of the scenario emitted itself.

    With `first`, of the first that the scenario saw at all.
    """

    event: str
    field: str
    first: bool = False

    def __str__(self) -> str:
        return f"<{self.event}.{self.field}>"


class Fixture(_Term, frozen=True, tag="fixture"):
    """The value that the target gave to `TakeFixtures` under this name."""

    fixture: str

    def __str__(self) -> str:
        return f"<fixture {self.fixture}>"


class Returned(_Term, frozen=True, tag="response"):
    """A field (a dotted path) of the last command's response."""

    field: str

    def __str__(self) -> str:
        return f"<response.{self.field}>"


class Now(_Term, frozen=True, tag="now"):
    """A timestamp: the whole second at which the scenario began, in UTC, plus `seconds`.

    The clock is read once a scenario, so that a value that was sent can be expected again.
    """

    seconds: int = 0

    def __str__(self) -> str:
        return f"<now{self.seconds:+}s>"


class Record(_Term, frozen=True, tag="record"):
    """A struct, map or union value with a term somewhere inside it."""

    members: Mapping[str, Term]

    def __str__(self) -> str:
        return spell_terms(self.members)


class Items(_Term, frozen=True, tag="list"):
    """A list with a term somewhere inside it."""

    items: tuple[Term, ...]

    def __str__(self) -> str:
        return f"[{', '.join(map(str, self.items))}]"


Term: TypeAlias = Given | Instance | Observed | Fixture | Returned | Now | Record | Items
Terms: TypeAlias = Mapping[str, Term]
"""What is sent, by field name; or what is expected, by dotted path, leaving all other paths free."""


def spell_terms(terms: Terms) -> str:
    return "{" + ", ".join(f"{name}: {term}" for name, term in terms.items()) + "}"
