"""Regeneration a step at a time, for a generator that somebody else runs: show, then write or accept."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping

from attrs import evolve, frozen

from ess.errors import FileError
from ess.regen import escape, log, manifest, names, stored
from ess.regen.context import Context, Delta, Showing
from ess.regen.errors import FormatError, RegenError
from ess.regen.install import install, recover, writing
from ess.regen.manifest import Entry
from ess.regen.outline import Outline, outline
from ess.regen.project import DUMPS, FILE_LIMIT, STATE, Project
from ess.regen.status import orphans
from ess.regen.target import Target
from ess.regen.text import checksum, digest


@frozen
class Written:
    path: str
    is_overtaken: bool
    """The spec was edited after the generator saw it, so the artifact is stale already."""
    is_suspect: bool
    """It is the old artifact again, though more than a dependency may have moved."""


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
    context = target.context(delta, fresh=fresh)
    # Where this cannot be saved nothing can be written either, and the chain may still be read.
    with contextlib.suppress(FileError):
        target.project.write(_shown_file(target), stored.dump(context.showing))
    return context


def dump(target: Target, delta: Delta, *, fresh: bool = False) -> tuple[str, Context]:
    """Save the context in a file. Looking at one does not speak for a generator that is still at work."""
    context = target.context(delta, fresh=fresh)
    path = f"{DUMPS}/{target.chain.name}.xml"
    target.project.write(path, context.text)
    earlier = _last_shown(target)
    if earlier is None or earlier.dumped:
        target.project.write(_shown_file(target), stored.dump(evolve(context.showing, dumped=True)))
    return path, context


def write(
    project: Project,
    written: str,
    content: bytes,
    *,
    force: bool = False,
    shown: Mapping[str, Showing] | None = None,
) -> Written:
    """Record `content` against the chain that was last shown or, if none was, against the current one."""
    _check_content(content)
    with writing(project):
        target = find(project, written)
        artifact = target.artifact
        showing = (shown or {}).get(target.chain.name) or _last_shown(target)
        content = escape.restore(content, showing.mark) if showing else content
        if target.is_hand_made and artifact.checksum != checksum(content) and not force:
            raise target.hand_made_error()
        is_repeat = target.is_repeated_by(content)
        chain = showing.chain if showing else target.chain.hash
        target.cache.offer(target.chain)
        install(project, artifact.name, Entry(artifact.path, checksum(content), chain), content)
        if showing:
            _close(target, showing, "unchanged" if is_repeat else "changed")
    is_suspect = is_repeat and showing is not None and showing.suspects_anchoring
    return Written(artifact.path, chain != target.chain.hash, is_suspect)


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
        manifest.update(project, artifact.name, entry)
    return Accepted(artifact.path)


def _drop_orphan(project: Project, whole: Outline, written: str) -> Accepted | None:
    for orphan in orphans(whole, manifest.read(project)):
        node = names.spec_name(orphan.name)
        if written in (orphan.name, node):
            # A node that merely cannot be read still owns its entry.
            if blocking := [problem for problem in whole.problems if problem.node == node]:
                raise FormatError(blocking)
            manifest.update(project, orphan.name, None)
            return Accepted(orphan.path, was_orphan=True)
    return None


def _check_content(content: bytes) -> None:
    if len(content) > FILE_LIMIT:
        raise RegenError(f"the content is larger than the limit of {FILE_LIMIT // 2**20} MB")
    try:
        content.decode()
    except UnicodeDecodeError as problem:
        raise RegenError("the content is not UTF-8 text") from problem


def _close(target: Target, showing: Showing, answer: log.Answer) -> None:
    log.append(target.project, target.artifact.name, showing, answer, kept=True)
    # A generator that was overtaken may write again, and has still not seen the new spec.
    if showing.chain == target.chain.hash and _last_shown(target) == showing:
        target.project.remove(_shown_file(target))


def _shown_file(target: Target) -> str:
    return f"{STATE}/shown/{digest(target.chain.name.encode())}.json"


def _last_shown(target: Target) -> Showing | None:
    path = _shown_file(target)
    record = target.project.read_if_there(path)
    return None if record is None else stored.load(Showing, record, path)
