"""Regeneration a step at a time, for a generator that somebody else runs: show, then write or accept."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping

from attrs import evolve, frozen

from ess import files
from ess.errors import FileError
from ess.regen import context, log, manifest, names
from ess.regen.chain import checksum, digest
from ess.regen.context import Context, Delta, Showing
from ess.regen.doubts import doubt
from ess.regen.install import Change, new_batch, recover, writing
from ess.regen.manifest import Entry
from ess.regen.node import FormatError
from ess.regen.outline import Outline, files_read, outline
from ess.regen.project import DUMPS, FILE_LIMIT, STATE, Project, RegenError
from ess.regen.prompt import question_in
from ess.regen.status import Outcome, Target, orphans


@frozen
class Accepted:
    path: str
    was_orphan: bool = False


def find(project: Project, written: str) -> Target:
    recover(project)
    whole = outline(project)
    return Target.load(project, whole.find(written), whole.tree)


def find_all(project: Project) -> Iterator[Target]:
    """Every artifact whose chain can be put together."""
    recover(project)
    whole, entries = outline(project), manifest.read(project)
    if whole.problems:
        raise FormatError(whole.problems)
    for node in whole.artifacts():
        with contextlib.suppress(RegenError):
            yield Target.load(project, node.name, whole.tree, entries)


def show(target: Target, delta: Delta, *, fresh: bool = False, force: bool = False) -> Context:
    """The context for a generator. The next `write` is recorded against this chain."""
    if "modified" in target.artifact.states and not force:
        raise target.hand_made_error()
    shown = context.build(target, delta, fresh=fresh)
    # Where this cannot be saved nothing can be written either, and the chain may still be read.
    with contextlib.suppress(FileError):
        target.project.save(_shown_file(target), shown.showing)
    return shown


def dump(target: Target, delta: Delta, *, fresh: bool = False, also: str | None = None) -> str:
    """Save the context in a file. Looking at one does not speak for a generator that is still at work."""
    project, path = target.project, f"{DUMPS}/{target.chain.name}.xml"
    shown = context.build(target, delta, fresh=fresh)
    if also:
        _check_is_free(project, also)
        project.write(also, shown.text)
    project.write(path, shown.text)
    earlier = _last_shown(target)
    if earlier is None or earlier.dumped:
        project.save(_shown_file(target), evolve(shown.showing, dumped=True))
    return path


def write(
    project: Project,
    written: str,
    content: bytes,
    *,
    force: bool = False,
    is_whole: bool | None = None,
    shown: Mapping[str, Showing] | None = None,
) -> Outcome:
    """Record `content` against the chain that was last shown or, if none was, against the current one."""
    if len(content) > FILE_LIMIT:
        raise RegenError(f"the content is larger than the limit of {FILE_LIMIT // files.MEGABYTE} MB")
    text = files.decode(content, "the content", keep_bom=True)
    with writing(project):
        target = find(project, written)
        showing = (shown or {}).get(target.chain.name) or _last_shown(target)
        text = context.unescape(text, showing.mark) if showing else text
        if target.is_hand_made and target.artifact.checksum != checksum(text.encode()) and not force:
            raise target.hand_made_error()
        if target.is_repeated_by(text):
            outcome = target.anchored() if _is_anchored(target, showing) else None
        else:
            outcome = None if force else _refusal(target, text, is_whole)
        outcome = outcome or _install(target, text, showing)
        if showing:
            _close(target, showing, text, outcome)
    return outcome


def accept(project: Project, written: str) -> Accepted:
    """Take things as they are: record the file against the current chain, or drop an orphan's entry."""
    with writing(project):
        whole = outline(project)
        if dropped := _drop_orphan(project, whole, written):
            return dropped
        target = Target.load(project, whole.find(written), whole.tree)
        artifact = target.artifact
        if target.existing is None:
            raise RegenError(f"{artifact.path} does not exist, so there is nothing to accept")
        entry = Entry(artifact.path, checksum(target.existing), target.chain.hash)
        if entry == artifact.entry:
            raise RegenError(f"{artifact.name} is already up to date")
        target.cache.offer(target.chain)
        manifest.update(project, {artifact.name: entry})
    return Accepted(artifact.path)


def _is_anchored(target: Target, showing: Showing | None) -> bool:
    """Whether the file as it is, handed in again, would hide a change to its own spec."""
    artifact = target.artifact
    if "stale" not in artifact.states or artifact.cause == "cascade":
        return False
    if showing and showing.mode == "fresh":
        return False
    # A generator may edit the file in place, and then hand that in.
    return "modified" not in artifact.states or (
        showing is not None and showing.existing == artifact.checksum
    )


def _refusal(target: Target, text: str, is_whole: bool | None) -> Outcome | None:
    path, existing = target.artifact.path, target.existing_text
    if not text.strip() and existing.strip():
        raise RegenError(f"the content is empty; to empty {path}, use `ess regen write --force`")
    if question := question_in(text, "".join([existing, *(each.content for each in target.chain.positions)])):
        return target.ask_user(question.text)
    reason = doubt(path, existing, text, is_whole=is_whole)
    return target.set_aside(text, "doubtful", reason) if reason else None


def _install(target: Target, text: str, showing: Showing | None) -> Outcome:
    chain = showing.chain if showing else target.chain.hash
    target.cache.offer(target.chain)
    with Change(target.project, new_batch()) as change:
        change.put(target.artifact.name, target.artifact.path, text.encode(), chain)
        change.record()
    return target.kept(text, is_overtaken=chain != target.chain.hash)


def _close(target: Target, showing: Showing, text: str, outcome: Outcome) -> None:
    answer: log.Answer = "unchanged" if target.is_repeated_by(text) else "changed"
    log.append(target, showing, "failed" if outcome.note else answer, kept=outcome.is_kept)
    # A generator that was overtaken or refused may write again, and has still seen only this chain.
    if outcome.result in ("written", "unchanged") and _last_shown(target) == showing:
        target.project.remove(_shown_file(target))


def _drop_orphan(project: Project, whole: Outline, written: str) -> Accepted | None:
    for orphan in orphans(whole, manifest.read(project)):
        node = names.spec_name(orphan.name)
        if written in (orphan.name, node):
            # A node that merely cannot be read still owns its entry.
            if blocking := [problem for problem in whole.problems if problem.node == node]:
                raise FormatError(blocking)
            manifest.update(project, {orphan.name: None})
            return Accepted(orphan.path, was_orphan=True)
    return None


def _check_is_free(project: Project, path: str) -> None:
    taken = []
    for node in outline(project).nodes.values():
        taken += [project.root / each for each in (names.node_file(node.name), node.output) if each]
        taken += files_read(project, node)
    files.check_outputs([project.locate(path)], [project.root / manifest.PATH, *taken])


def _shown_file(target: Target) -> str:
    return f"{STATE}/shown/{digest(target.chain.name.encode())}.json"


def _last_shown(target: Target) -> Showing | None:
    return next(iter(target.project.load(Showing, _shown_file(target))), None)
