"""Have an agent regenerate what is owed, rank by rank, and a check judge the change as a whole."""

from __future__ import annotations

import contextlib
import itertools
import shutil
import threading
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

from attrs import evolve, field, frozen

from ess import agent, files
from ess.agent import AgentError
from ess.errors import EssError
from ess.regen import cache, context, log, manifest, names
from ess.regen.chain import digest
from ess.regen.context import Delta, Rejection, Showing
from ess.regen.doubts import doubt
from ess.regen.install import Change, new_batch, writing
from ess.regen.node import FormatError
from ess.regen.project import STATE, Project, RegenError
from ess.regen.prompt import SCHEMA, File, Prompt, Question
from ess.regen.status import Artifact, Outcome, Status, Target, survey
from ess.regen.tree import Tree

_REPEATED = (
    "An earlier answer was the existing file, though the specification changed. Look for what it missed."
)


@frozen
class Settings:
    agent: str
    check: str | None = None
    retries: int = 2
    """Further tries after the check fails."""
    delta: Delta = "previous"
    fresh: bool = False
    force: bool = False
    jobs: int = 1
    timeout: float = 600
    stop: threading.Event = field(factory=threading.Event)
    """Set to end every command that is running."""


@frozen
class _Answer:
    """A file that is fit to be put in place."""

    target: Target
    showing: Showing
    text: str

    def put(self, change: Change) -> None:
        target, artifact = self.target, self.target.artifact
        is_untouched = (
            target.project.read_if_there(artifact.path) == target.existing
            and manifest.read(target.project).get(artifact.name) == artifact.entry
            and Tree(target.project).node(target.chain.name).output == artifact.path
        )
        if not is_untouched:
            self.log(kept=False)
            raise RegenError(
                "its file, entry or `output` changed while the agent ran, so the answer was dropped"
            )
        kept = target.existing if target.is_repeated_by(self.text) else None
        change.put(
            artifact.name, artifact.path, self.text.encode() if kept is None else kept, self.showing.chain
        )

    def log(self, *, kept: bool, check: log.Check | None = None) -> None:
        answer: log.Answer = "unchanged" if self.target.is_repeated_by(self.text) else "changed"
        log.append(self.target, self.showing, answer, kept=kept, check=check)


class Run:
    def __init__(
        self, project: Project, settings: Settings, wanted: Sequence[str], notify: Callable[[str], None]
    ) -> None:
        self.project, self.settings, self.batch = project, settings, new_batch()
        self._notify = notify
        for command in (settings.agent, settings.check):
            if command is not None:
                _check_command(project, command)
        self.status = survey(project)
        if self.status.problems:
            raise FormatError(self.status.problems)
        self._wanted = {names.artifact_name(self.status.outline.find(name)) for name in wanted}

    def outcomes(self) -> Generator[Outcome, None, None]:
        """What became of each artifact that needed anything, in an order that the jobs do not affect."""
        if any(artifact.states for artifact in self.selected(self.status)):
            files.check_outputs([self.project.locate(manifest.PATH)])
        self._fill_cache()
        yield from self._checked(self.settings.check) if self.settings.check else _Round(self).outcomes()

    def remaining(self) -> Status:
        """What is not up to date now, of all that this run was for."""
        status = survey(self.project)
        return evolve(status, artifacts=[artifact for artifact in self.selected(status) if artifact.states])

    def selected(self, status: Status) -> list[Artifact]:
        artifacts = [artifact for artifact in status.artifacts if "orphan" not in artifact.states]
        return [artifact for artifact in artifacts if not self._wanted or artifact.name in self._wanted]

    def _fill_cache(self) -> None:
        """A fresh clone has none. The run goes on without one, as it must where the cache is read-only."""
        with contextlib.suppress(EssError):
            lost = set(cache.rebuild(self.project).lost)
            if count := sum(each.name in lost for each in self.selected(self.status)):
                self._notify(
                    f"Neither the cache nor git has the old spec of {count} of the artifacts, so nothing "
                    "tells the agent what moved. A shallow clone needs `git fetch --unshallow`."
                )

    def _checked(self, check: str) -> list[Outcome]:
        rejections: dict[str, Rejection] = {}
        with writing(self.project, self.settings.stop):
            for number in itertools.count(1):
                with Change(self.project, self.batch) as change:
                    trial = _Round(self, change, rejections)
                    outcomes = list(trial.outcomes())
                    answers = {each.name: trial.answers[each.name] for each in outcomes if each.is_kept}
                    try:
                        failure = self._judge(check, change, list(answers.values())) if answers else None
                    except RegenError as problem:
                        return [_failed(each, problem) if each.is_kept else each for each in outcomes]
                if failure is None:
                    return outcomes
                # With a part of the change missing, a further try would bend the rest to fit the old part.
                if number > self.settings.retries or any(
                    each.note or each.result == "failed" for each in outcomes
                ):
                    break
                self._notify(f"The check failed; try {number + 1} of {self.settings.retries + 1}.")
                texts = {name: answer.text for name, answer in answers.items()}
                rejections = {
                    each.name: Rejection(failure.details, texts.get(each.name, "")) for each in outcomes
                }
        return list(_rejected(outcomes, answers, str(failure)))

    def _judge(self, check: str, change: Change, answers: list[_Answer]) -> AgentError | None:
        """Record the change, unless the check fails."""
        verdict: log.Check | None = None
        is_recorded = False
        # Python dates its compiled files to the second, so one try could be judged by the code of another.
        variables = {**_variables([answer.target for answer in answers]), "PYTHONDONTWRITEBYTECODE": "1"}
        try:
            try:
                agent.run(
                    check, "", timeout=self.settings.timeout, cwd=self.project.root, variables=variables
                )
            except AgentError as failure:
                verdict = "failed"
                change.refuse_if_edited()
                return failure
            verdict = "passed"
            change.refuse_if_edited()
            change.record()
            is_recorded = True
            return None
        finally:
            for answer in answers:
                answer.log(kept=is_recorded, check=verdict)


class _Round:
    """One pass over the ranks. Each answer joins `change` or, without one, is recorded at once."""

    def __init__(
        self, run: Run, change: Change | None = None, rejections: Mapping[str, Rejection] | None = None
    ) -> None:
        self._run, self._project, self._settings = run, run.project, run.settings
        self._change, self._rejections = change, rejections or {}
        self._visited: set[str] = set()
        self._still_stale: set[str] = set()
        self.answers: dict[str, _Answer] = {}

    def outcomes(self) -> Generator[Outcome, None, None]:
        status = self._run.status
        with ThreadPoolExecutor(self._settings.jobs) as pool:
            try:
                for _, rank in itertools.groupby(self._run.selected(status), status.rank):
                    due = [each for each in rank if each.states or self._needs(each) & self._visited]
                    yield from filter(None, pool.map(self._visit, due))
            except BaseException:
                self._settings.stop.set()
                pool.shutdown(cancel_futures=True)
                raise

    def _needs(self, artifact: Artifact) -> set[str]:
        return set(self._run.status.outline.nodes[names.spec_name(artifact.name)].needs)

    def _visit(self, artifact: Artifact) -> Outcome | None:
        self._visited.add(artifact.name)
        try:
            with self._claimed(artifact):
                outcome = self._bring_up_to_date(artifact)
        except EssError as problem:
            outcome = _failed(artifact, problem)
        if outcome and outcome.result not in ("written", "unchanged") and artifact.states != ("modified",):
            self._still_stale.add(artifact.name)
        return outcome

    def _claimed(self, artifact: Artifact) -> contextlib.AbstractContextManager[None]:
        """A second run waits here, and then finds the work done. A change on trial already has every file."""
        claim = f"{STATE}/claims/{digest(artifact.name.encode())}.lock"
        return (
            contextlib.nullcontext()
            if self._change
            else self._project.locked(claim, stop=self._settings.stop)
        )

    def _look(self, artifact: Artifact) -> Target:
        """The artifact as it is on disk at this moment. Only its own chain is read."""
        with contextlib.nullcontext() if self._change else writing(self._project, self._settings.stop):
            return Target.load(self._project, names.spec_name(artifact.name), Tree(self._project))

    def _bring_up_to_date(self, planned: Artifact) -> Outcome | None:
        if waiting := sorted(self._needs(planned) & self._still_stale):
            with contextlib.suppress(EssError):
                if not self._look(planned).artifact.states:
                    return None
            return Outcome(planned.name, planned.path, "blocked", f"waits for {', '.join(waiting)}")
        target = self._look(planned)
        if not target.artifact.states:
            return None
        if target.artifact.path != planned.path:
            return target.outcome("skipped", "its `output` changed during the run; run again")
        if target.is_hand_made and not self._settings.force:
            return target.outcome("skipped", str(target.hand_made_error()))
        files.check_outputs([self._project.locate(planned.path)])
        answer = _regenerate(target, self._settings, self._rejections.get(planned.name))
        return self._keep(answer) if isinstance(answer, _Answer) else answer

    def _keep(self, answer: _Answer) -> Outcome:
        target = answer.target
        if self._change:
            answer.put(self._change)
            self.answers[target.artifact.name] = answer
        else:
            with (
                writing(self._project, self._settings.stop),
                Change(self._project, self._run.batch) as change,
            ):
                answer.put(change)
                change.record()
            answer.log(kept=True)
        is_overtaken = True
        with contextlib.suppress(EssError):
            is_overtaken = Tree(self._project).chain(target.chain.name).hash != answer.showing.chain
        return target.kept(answer.text, is_overtaken=is_overtaken)


def _regenerate(target: Target, settings: Settings, rejection: Rejection | None) -> _Answer | Outcome:
    """An answer that is doubtful, or suspected of anchoring, is asked for once more."""
    delta, remark, refusal = settings.delta, "", None
    for _ in range(2):
        shown = context.build(target, delta, fresh=settings.fresh, rejection=rejection)
        found = _ask(
            target, settings, Prompt(target.artifact.path, shown, agent.is_named(settings.agent), remark)
        )
        if isinstance(found, Question):
            log.append(target, shown.showing, "failed")
            return target.ask_user(found.text)
        answer = _Answer(target, shown.showing, found.text)
        if target.is_repeated_by(found.text):
            if not shown.showing.suspects_anchoring:
                return answer
            answer.log(kept=False)
            delta, remark, refusal = "words", _REPEATED, target.anchored()
        elif reason := doubt(target.artifact.path, target.existing_text, found.text, is_whole=found.is_whole):
            log.append(target, shown.showing, "failed")
            remark = f"An earlier answer could not be used, since {reason}."
            refusal = target.set_aside(found.text, "doubtful", reason)
        else:
            return answer
    assert refusal
    return refusal


def _ask(target: Target, settings: Settings, prompt: Prompt) -> File | Question:
    try:
        found = prompt.read(
            agent.ask(
                settings.agent,
                prompt.text,
                schema=SCHEMA,
                timeout=settings.timeout,
                cwd=target.project.root,
                variables=_variables([target]),
                stop=settings.stop,
            )
        )
        if isinstance(found, File) and not found.is_whole and not found.text.strip():
            raise AgentError("the agent's answer is empty")
    except AgentError:
        if not settings.stop.is_set():
            log.append(target, prompt.context.showing, "failed")
        raise
    return found


def _variables(targets: Sequence[Target]) -> dict[str, str]:
    return {
        "ESS_ARTIFACT": "\n".join(target.artifact.name for target in targets),
        "ESS_OUTPUT": "\n".join(target.artifact.path for target in targets),
    }


def _failed(subject: Artifact | Outcome, problem: EssError) -> Outcome:
    return Outcome(subject.name, subject.path, "failed", str(problem))


def _rejected(outcomes: list[Outcome], answers: Mapping[str, _Answer], failure: str) -> Iterator[Outcome]:
    """What the check printed is given once."""
    reason = f"the check failed: {failure}"
    for outcome in outcomes:
        if answer := answers.get(outcome.name):
            target, is_new = answer.target, not answer.target.is_repeated_by(answer.text)
            yield (
                target.set_aside(answer.text, "rejected", reason)
                if is_new
                else target.outcome("rejected", reason)
            )
            reason = "the check failed on the change that it was part of"
        else:
            yield outcome


def _check_command(project: Project, command: str) -> None:
    """A mistyped command would otherwise fail once for each artifact, or after the agent has been paid."""
    program = agent.split_command(command)[0]
    if not shutil.which(project.root / program if "/" in program else program):
        where = "from the project root" if "/" in program else "on PATH"
        raise AgentError(f"cannot start `{program}`: no such program {where}")
