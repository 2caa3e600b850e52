"""Runs, the files that they load, the jobs that rewrite those files, and the trials of the rewrites."""

from __future__ import annotations

import enum
from datetime import datetime

from attrs import frozen

from ess.errors import EssError


class ReviseError(EssError):
    """A step of the loop was refused."""


@frozen
class Load:
    path: str
    sha256: str | None = None


@frozen
class Trouble:
    kind: str
    severity: float
    at: int | None = None


@frozen
class Turn:
    role: str
    text: str


@frozen
class Run:
    id: str
    started_at: datetime
    loaded: tuple[Load, ...]
    troubles: tuple[Trouble, ...]
    transcript: tuple[Turn, ...]
    synthetic: bool = False


@frozen
class Version:
    id: int
    number: int
    content: bytes
    sha256: str
    parent_id: int | None
    """Only an agent's rewrite has a parent."""
    created_at: datetime
    committed_at: datetime | None = None
    """Only a version that was found in git's history has this."""

    @property
    def text(self) -> str:
        return self.content.decode("utf-8-sig").replace("\r\n", "\n")


@frozen
class Activation:
    """The moment at which a version became the current one."""

    version: Version
    at: datetime
    checkout: str | None = None
    """Tells one copy of the project from another, where several share the database."""


@frozen
class Pair:
    """The scores of one task under a rewrite's parent and under the rewrite."""

    parent: float
    rewrite: float
    kinds: tuple[str, ...] = ()
    """The guarded trouble that the task had under the rewrite."""


@frozen
class Trial:
    id: int
    rewrite: Version
    pairs: tuple[Pair, ...]


class Standing(enum.StrEnum):
    CURRENT = "current"
    PROPOSED = "proposed"
    ROLLED_BACK = "rolled back"
    EARLIER = "earlier"
    FROM_GIT = "from git"


@frozen
class TrackedFile:
    id: int
    path: str
    guards: tuple[str, ...]
    versions: tuple[Version, ...]
    activations: tuple[Activation, ...]
    trials: tuple[Trial, ...] = ()

    @property
    def current(self) -> Version:
        return self.activations[-1].version

    def version(self, number: int) -> Version:
        for version in self.versions:
            if version.number == number:
                return version
        raise ReviseError(f"{self.path} has no version {number}; its last is {self.versions[-1].number}")

    def parent(self, version: Version) -> Version | None:
        return next((other for other in self.versions if other.id == version.parent_id), None)

    def children(self, version: Version) -> list[Version]:
        return [other for other in self.versions if other.parent_id == version.id]

    def origin(self, version: Version) -> Version | None:
        """A rewrite's parent or, for an edit by a person, the version that it first replaced."""
        if version.parent_id is not None:
            return self.parent(version)
        used = [activation.version for activation in self.activations]
        if version in used and version != used[0]:
            return used[used.index(version) - 1]
        began = version.committed_at or version.created_at
        older = [
            (v.committed_at, v.number) for v in self.versions if v.committed_at and v.committed_at < began
        ]
        return self.version(max(older)[1]) if older else None

    def standing(self, version: Version) -> Standing:
        if version == self.current:
            return Standing.CURRENT
        newest_first = [activation.version for activation in reversed(self.activations)]
        if version not in newest_first:
            return Standing.FROM_GIT if version.committed_at else Standing.PROPOSED
        successor = newest_first[newest_first.index(version) - 1]
        return Standing.ROLLED_BACK if successor.id == version.parent_id else Standing.EARLIER

    @property
    def proposals(self) -> list[Version]:
        """The rewrites of the current version that have never been adopted."""
        return [child for child in self.children(self.current) if self.standing(child) is Standing.PROPOSED]


class JobState(enum.StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"


@frozen
class Job:
    id: int
    path: str
    target: int
    """The number of the version to rewrite."""
    state: JobState
    agent: str
    reason: str
    queued_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    error: str | None
    rewrite: int | None
    """The number of the version that the job made."""
    diagnosis: str | None
    suggestions: tuple[str, ...]
