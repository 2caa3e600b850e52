"""Have an agent regenerate one artifact, and decide whether to keep its answer."""

from __future__ import annotations

import threading
from typing import Literal

from attrs import field, frozen

from ess import agent
from ess.agent import AgentError
from ess.regen import log, manifest, prompt
from ess.regen.context import Delta, Showing
from ess.regen.errors import RegenError
from ess.regen.install import install, writing
from ess.regen.manifest import Entry
from ess.regen.target import Target
from ess.regen.text import checksum
from ess.regen.tree import Tree

Result = Literal["written", "unchanged", "overtaken", "anchored", "rejected", "failed", "skipped", "blocked"]


@frozen
class Settings:
    agent: str
    check: str | None = None
    delta: Delta = "previous"
    fresh: bool = False
    force: bool = False
    jobs: int = 1
    timeout: float = 600
    stop: threading.Event = field(factory=threading.Event)
    """Set to end every command that is running."""


@frozen
class Outcome:
    name: str
    path: str
    result: Result
    detail: str = ""


def regenerate(target: Target, settings: Settings) -> tuple[Result, str]:
    deltas: tuple[Delta, ...] = (settings.delta, "words")
    for attempt, delta in enumerate(deltas):
        showing, answer = _ask(target, settings, delta, again=attempt > 0)
        if not (target.is_repeated_by(answer) and showing.suspects_anchoring):
            return _keep(target, settings, showing, answer)
        log.append(target.project, target.artifact.name, showing, "unchanged", kept=False)
    moved = "its own spec changed" if showing.cause == "own" else "no cache says what changed"
    return "anchored", f"came back unchanged twice, and {moved}; accept it, or run it with --fresh"


def _ask(target: Target, settings: Settings, delta: Delta, *, again: bool) -> tuple[Showing, bytes]:
    context = target.context(delta, fresh=settings.fresh)
    path = target.artifact.path
    try:
        answer = agent.ask(
            settings.agent,
            prompt.prompt(path, context, again=again),
            timeout=settings.timeout,
            cwd=target.project.root,
            variables=_variables(target),
            stop=settings.stop,
        )
        return context.showing, prompt.file_in(answer, path, context)
    except AgentError:
        if not settings.stop.is_set():
            log.append(target.project, target.artifact.name, context.showing, "failed", kept=False)
        raise


def _keep(target: Target, settings: Settings, showing: Showing, answer: bytes) -> tuple[Result, str]:
    project, artifact = target.project, target.artifact
    is_repeat = target.is_repeated_by(answer)
    content = target.existing if is_repeat and target.existing is not None else answer
    entry = Entry(artifact.path, checksum(content), showing.chain)
    kept = False
    check: log.Check | None = None
    try:
        with writing(project, settings.stop):
            _refuse_if_touched(target)
            install(project, artifact.name, entry, content, lambda: _check(target, settings))
        kept, check = True, "passed" if settings.check else None
    except AgentError as failure:
        check = None if settings.stop.is_set() else "failed"
        return "rejected", f"the check failed: {failure}"
    finally:
        log.append(
            project, artifact.name, showing, "unchanged" if is_repeat else "changed", kept=kept, check=check
        )
    return "unchanged" if is_repeat else "written", ""


def _refuse_if_touched(target: Target) -> None:
    project, artifact = target.project, target.artifact
    is_untouched = (
        project.read_if_there(artifact.path) == target.existing
        and manifest.read(project).get(artifact.name) == artifact.entry
        and Tree(project).node(target.chain.name).output == artifact.path
    )
    if not is_untouched:
        raise RegenError("its file, entry or `output` changed while the agent ran, so the answer was dropped")


def _check(target: Target, settings: Settings) -> None:
    if settings.check:
        root, variables = target.project.root, _variables(target)
        agent.run(
            settings.check, "", timeout=settings.timeout, cwd=root, variables=variables, stop=settings.stop
        )


def _variables(target: Target) -> dict[str, str]:
    return {"ESS_ARTIFACT": target.artifact.name, "ESS_OUTPUT": target.artifact.path}
