"""What a scenario file may hold. The classes are read as those of `ess.compiler.syntax` are."""

# The tables on the classes are never changed.
# ruff: noqa: RUF012

from collections.abc import Mapping
from typing import Literal

from ess.compiler.syntax import Data, Names, Predicate, Record

TYPE = "ess-scenario/"
NEWEST_VERSION = 7


class Setup(Record):
    """A row that the target stores without a command."""

    identity: Data
    fields: Mapping[str, Data]
    state: str


class Instance(Record):
    """A name for a row, which its `setup` or a later `capture` gives an identity."""

    since = {"setup": 2}
    instance: str
    entity: str
    setup: Setup | None = None


class Error(Record):
    name: str
    fields: Mapping[str, Data] = {}


class Event(Record):
    event: str
    payload: Mapping[str, Data] = {}


class Capture(Record):
    """Without an `event`, `field` is one of the response."""

    instance: str
    field: str
    event: str | None = None


class Observation(Record):
    """What `$observed` holds."""

    event: str
    field: str


class Quiet(Record):
    for_: str
    events: Names


class Window(Record):
    """How long after a mark an act comes."""

    since_: str
    not_before: str | None = None
    within: str | None = None
    quiet: Quiet | None = None


class Act(Record):
    """A command, and what is claimed of its answer."""

    since = {"response": 4, "refused": 4, "caller": 5}
    at: str
    command: str
    actor: str | None = None
    caller: Mapping[str, Data] | None = None
    input: Mapping[str, Data] = {}
    outcome: str | None = None
    error: Error | None = None
    response: Mapping[str, Data] | None = None
    events: tuple[Event, ...] = ()
    no_events: Names = ()
    capture: Capture | None = None
    refused: Literal["not_granted"] | None = None
    mark: str | None = None
    elapsed: tuple[Window, ...] = ()


class Bounds(Record):
    at_least: int | None = None
    at_most: int | None = None


class Position(Record):
    row: str
    fields: Mapping[str, Data] = {}


class Assertion(Record):
    """One claim about a view, once the timeline is over."""

    view: str
    params: Mapping[str, Data] = {}
    contains: Mapping[str, Data] | None = None
    excludes: Mapping[str, Data] | None = None
    counts: Bounds | None = None
    at: Position | None = None
    ranked: bool | None = None
    satisfies: Predicate = None
    halts_after: int | None = None


class Scenario(Record):
    since = {"fixtures": 3, "covers": 7}
    instead = {"format": "a scenario states its version under `type`, as in `type: ess-scenario/7`"}
    type: str
    domain: str
    scenario: str
    summary: str
    fixtures: Mapping[str, str] = {}
    arrange: tuple[Instance, ...] = ()
    timeline: tuple[Act, ...] = ()
    assert_: tuple[Assertion, ...] = ()
    covers: Names = ()
