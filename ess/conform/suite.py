"""A suite: the scenarios that a specification obliges an implementation to pass."""

from __future__ import annotations

from collections.abc import Mapping

from msgspec import Struct

from ess.conform.steps import Step
from ess.errors import EssError
from ess.model.refs import Ref

SUITE_VERSION = "ess-suite/1"
REFERENCE_VERSION = "ess-conformance/1"


class SuiteError(EssError):
    """A file is not a suite that this version can read."""


class Provenance(Struct, frozen=True):
    suite_version: str
    system: str
    specification_version: str
    """As in `v3`."""
    spec_digest: str
    thorough: bool = False


class Scenario(Struct, frozen=True, gc=False):
    """It starts from empty state, and passes when each step in turn is met."""

    purpose: str
    steps: tuple[Step, ...]
    source: tuple[Ref, ...]
    """What it depends on."""
    setup: int = 0
    """How many of the first steps run `preconditions`. One of them that is not met is an error of set-up."""


class Refusal(Struct, frozen=True):
    """A scenario that the specification obliges, and that could not be written."""

    scenario: str
    construct: Ref
    cause: str
    mend: str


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

    def __repr__(self) -> str:
        return f"<Suite of {self.provenance.system}: {len(self.scenarios)} scenario(s)>"
