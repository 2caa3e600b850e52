"""Regenerate what is owed, rank by rank."""

from __future__ import annotations

import contextlib
import itertools
import shutil
from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor

from attrs import evolve

from ess.agent import AgentError, split_command
from ess.errors import EssError
from ess.regen import names
from ess.regen.attempt import Outcome, Result, Settings, regenerate
from ess.regen.errors import FormatError
from ess.regen.install import recover
from ess.regen.locks import locked
from ess.regen.project import STATE, Project
from ess.regen.ranks import needs
from ess.regen.status import Artifact, Status, survey
from ess.regen.target import Target
from ess.regen.text import digest
from ess.regen.tree import Tree

_KEPT = ("written", "unchanged")


class Run:
    def __init__(self, project: Project, settings: Settings, wanted: Sequence[str] = ()) -> None:
        self._project = project
        self._settings = settings
        for command in (settings.agent, settings.check):
            if command is not None:
                _check_command(project, command)
        self._status = survey(project)
        if self._status.problems:
            raise FormatError(self._status.problems)
        self._wanted = {names.artifact_name(self._status.outline.find(name)) for name in wanted}
        self._visited: set[str] = set()
        self._still_stale: set[str] = set()

    def outcomes(self) -> Generator[Outcome, None, None]:
        """What became of each artifact that needed anything, in an order that the jobs do not affect."""
        with ThreadPoolExecutor(self._settings.jobs) as pool:
            try:
                for _, rank in itertools.groupby(self._selected(self._status), self._status.rank):
                    due = [
                        artifact
                        for artifact in rank
                        if artifact.states or self._needs(artifact) & self._visited
                    ]
                    yield from filter(None, pool.map(self._visit, due))
            except BaseException:
                self._settings.stop.set()
                pool.shutdown(cancel_futures=True)
                raise

    def remaining(self) -> Status:
        """What is not up to date now, of all that this run was for."""
        status = survey(self._project)
        return evolve(status, artifacts=[artifact for artifact in self._selected(status) if artifact.states])

    def _selected(self, status: Status) -> list[Artifact]:
        artifacts = [artifact for artifact in status.artifacts if "orphan" not in artifact.states]
        return [artifact for artifact in artifacts if not self._wanted or artifact.name in self._wanted]

    def _needs(self, artifact: Artifact) -> set[str]:
        return set(needs(self._status.outline.nodes[names.spec_name(artifact.name)]))

    def _visit(self, artifact: Artifact) -> Outcome | None:
        self._visited.add(artifact.name)
        # A second run waits here, and then finds the work done.
        claim = f"{STATE}/claims/{digest(artifact.name.encode())}.lock"
        try:
            with locked(self._project, claim, stop=self._settings.stop):
                found = self._bring_up_to_date(artifact)
        except EssError as problem:
            found = "failed", str(problem)
        if found is None:
            return None
        if found[0] not in _KEPT and artifact.states != ("modified",):
            self._still_stale.add(artifact.name)
        return Outcome(artifact.name, artifact.path, *found)

    def _bring_up_to_date(self, planned: Artifact) -> tuple[Result, str] | None:
        if waiting := sorted(self._needs(planned) & self._still_stale):
            return ("blocked", f"waits for {', '.join(waiting)}") if self._is_owed(planned) else None
        target = self._look(planned)
        if not target.artifact.states:
            return None
        if target.artifact.path != planned.path:
            return "skipped", "its `output` changed during the run; run again"
        if target.is_hand_made and not self._settings.force:
            return "skipped", str(target.hand_made_error())
        result, detail = regenerate(target, self._settings)
        if result in _KEPT and self._is_owed(planned):
            return "overtaken", "the spec was edited while the agent ran, so the answer is kept but stale"
        return result, detail

    def _look(self, artifact: Artifact) -> Target:
        """The artifact as it is on disk at this moment. Only its own chain is read."""
        recover(self._project)
        return Target.load(self._project, names.spec_name(artifact.name), Tree(self._project))

    def _is_owed(self, artifact: Artifact) -> bool:
        with contextlib.suppress(EssError):
            return bool(self._look(artifact).artifact.states)
        return True


def _check_command(project: Project, command: str) -> None:
    """A mistyped command would otherwise fail once for each artifact, or after the agent has been paid."""
    program = split_command(command)[0]
    if not shutil.which(project.root / program if "/" in program else program):
        where = "from the project root" if "/" in program else "on PATH"
        raise AgentError(f"cannot start `{program}`: no such program {where}")
