"""A suite: the scenarios that a specification obliges an implementation to pass."""

from __future__ import annotations

from collections.abc import Mapping
from enum import StrEnum

from attrs import field, frozen
from msgspec import Struct

from ess.conform.steps import Step
from ess.errors import EssError
from ess.model.refs import Location, Ref

SUITE_VERSION = "ess-suite/2"
REFERENCE_VERSION = "ess-conformance/1"
READABLE_VERSIONS = (SUITE_VERSION, "ess-suite/1", REFERENCE_VERSION)
AUTHORED = "/authored/"
"""In the id of a scenario that a person wrote, between its domain and its name."""
MAX_SCENARIOS = 250_000
MAX_STEPS = 10_000_000


class SuiteError(EssError):
    """A file is not a suite that this version can read."""


class Provenance(Struct, frozen=True):
    suite_version: str
    system: str
    specification_version: str
    """As in `v3`."""
    spec_digest: str
    thorough: bool = False


@frozen
class Authorship:
    """Of a scenario that a person wrote."""

    digest: str
    """Of what its file says, comments and layout aside. Evidence is bound to it."""
    covers: tuple[str, ...] = ()
    """The ids of the refusals that it stands in for."""
    places: tuple[Location, ...] = field(default=(), eq=False)
    """Where each step is asked for. A suite file does not keep these."""


class Scenario(Struct, frozen=True, gc=False):
    """It starts from empty state, and passes when each step in turn is met."""

    purpose: str
    steps: tuple[Step, ...]
    source: tuple[Ref, ...]
    """What it depends on."""
    setup: int = 0
    """How many of the first steps run `preconditions`. One of them that is not met is an error of set-up."""
    authored: Authorship | None = None
    against: str | None = None
    """Of a witness: the digest of the earlier revision. Against another, the same id tests something else."""

    @property
    def digest(self) -> str | None:
        """What its evidence is bound to, besides the specification's digest."""
        return self.authored.digest if self.authored else self.against


class Obstacle(StrEnum):
    """What kind of thing keeps a scenario from being written."""

    UNREACHABLE = "unreachable"
    """Proved: no system that follows the specification can be brought there by a caller."""
    NOT_FOUND = "not-found"
    """The search for an input and a set-up found none. There may be one."""
    UNDETERMINED = "undetermined"
    """It turns on a value that the specification leaves open, on a race, or on a key that is only carried."""
    UNSUPPORTED = "unsupported"
    """It needs something of the target that a suite cannot ask for."""


class Refusal(Struct, frozen=True):
    """A scenario that the specification obliges, and that could not be written."""

    scenario: str
    construct: Ref
    cause: str
    mend: str
    obstacle: Obstacle = Obstacle.NOT_FOUND


class Unchecked(Struct, frozen=True):
    """A key that is only carried, so that no scenario checks what it means."""

    construct: Ref
    key: str


class Suite(Struct, frozen=True):
    provenance: Provenance
    scenarios: Mapping[str, Scenario]
    """By id. Ours are in the order of their ids."""
    refusals: tuple[Refusal, ...] = ()
    unchecked: tuple[Unchecked, ...] = ()
    seal: str | None = None
    """Shows the planner that wrote the suite that no scenario has since been added or taken away."""

    def __repr__(self) -> str:
        return f"<Suite of {self.provenance.system}: {len(self.scenarios)} scenario(s)>"
