"""The versions of each tracked file: those that a person registers, and those that git remembers."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path

import sqlalchemy as sa
from attrs import frozen

from ess.errors import NotTextError
from ess.files import decode, read_bytes
from ess.revise import schema
from ess.revise.content import FILE_LIMIT, digests, plain, sha256
from ess.revise.model import Activation, Pair, ReviseError, Standing, TrackedFile, Trial, Version
from ess.revise.project import Project
from ess.revise.run_format import read_kind, read_path


@frozen
class Switch:
    """A file's current version, before and after a command."""

    file: TrackedFile
    previous: Version | None


def track(project: Project, path: Path, guards: Iterable[str], *, force: bool = False) -> Switch:
    """Make what the file holds its current version. With no guards, it keeps those that it has."""
    name = read_path(project.name_of(path), "the path")
    content = read_bytes(path, limit=FILE_LIMIT)
    if "\0" in decode(content, path):
        raise NotTextError(path, 1)
    kinds = sorted({read_kind(kind, "a guard") for kind in guards})
    with project.database.writing() as connection:
        connection.execute(project.database.insert_new(schema.files).values(path=name, guards=[]))
        file = tracked_file(connection, name, lock=True)
        if not (kinds or file.guards):
            raise ReviseError(f"say which kinds of trouble {name} is meant to stop, with --guards KIND...")
        if kinds:
            connection.execute(schema.files.update().where(schema.files.c.id == file.id).values(guards=kinds))
        previous = file.current if file.versions else None
        if previous is None or plain(previous.content) != plain(content):
            same = _version_with(file, content)
            if previous and project.shares_database and not force:
                _refuse_if_behind(project, file, same)
            activate(project, connection, file, same.id if same else add_version(connection, file, content))
        switch = Switch(tracked_file(connection, name), previous)
    add_versions_from_git(project, [name])
    return switch


def tracked_files(connection: sa.Connection) -> list[TrackedFile]:
    paths = sorted(connection.scalars(sa.select(schema.files.c.path)))
    return [tracked_file(connection, path) for path in paths]


def tracked_file(connection: sa.Connection, path: str, *, lock: bool = False) -> TrackedFile:
    """With `lock`, nobody else changes the file's versions until this transaction ends."""
    query = sa.select(schema.files).where(schema.files.c.path == path)
    file = connection.execute(query.with_for_update(key_share=True) if lock else query).first()
    if file is None:
        raise ReviseError(f"{path} is not tracked; start with: ess revise track PATH --guards KIND...")
    of_file = schema.versions.c.file_id == file.id
    versions = {
        r.id: Version(r.id, r.number, r.content, r.sha256, r.parent_id, r.created_at, r.committed_at)
        for r in connection.execute(sa.select(schema.versions).where(of_file).order_by("number"))
    }
    timeline = sa.select(schema.activations).join(schema.versions).where(of_file)
    rows = connection.execute(timeline.order_by(schema.activations.c.id))
    activations = tuple(Activation(versions[row.version_id], row.at, row.checkout) for row in rows)
    trials = _trials(connection, versions)
    return TrackedFile(file.id, path, tuple(file.guards), tuple(versions.values()), activations, trials)


def add_version(
    connection: sa.Connection,
    file: TrackedFile,
    content: bytes,
    *,
    parent: Version | None = None,
    committed_at: datetime | None = None,
) -> int:
    """The id of the new version. The caller holds the file's lock."""
    count = sa.select(sa.func.count()).where(schema.versions.c.file_id == file.id).scalar_subquery()
    insert = schema.versions.insert().values(
        file_id=file.id,
        number=count + 1,
        content=content,
        sha256=sha256(content),
        parent_id=parent.id if parent else None,
        created_at=datetime.now(UTC),
        committed_at=committed_at,
    )
    return int(connection.execute(insert.returning(schema.versions.c.id)).scalar_one())


def activate(project: Project, connection: sa.Connection, file: TrackedFile, version_id: int) -> None:
    # A team's clocks differ, and the timeline must not run backwards.
    at = max([datetime.now(UTC), *(activation.at for activation in file.activations)])
    insert = schema.activations.insert().values(version_id=version_id, at=at, checkout=project.checkout)
    connection.execute(insert)


def add_versions_from_git(project: Project, names: Iterable[str]) -> None:
    """Make a version of each committed text that some run loaded and that is no version yet."""
    for name in sorted(names):
        with project.database.reading() as connection:
            if not _unmatched_digests(connection, tracked_file(connection, name)):
                continue
        commits = project.commits(name)
        with project.database.writing() as connection:
            file = tracked_file(connection, name, lock=True)
            wanted = _unmatched_digests(connection, file)
            for commit in reversed(commits):
                if matched := wanted & digests(commit.content):
                    add_version(connection, file, commit.content, committed_at=commit.at)
                    wanted -= matched


def is_edited(project: Project, file: TrackedFile) -> bool:
    """Whether the file is gone, or holds anything but its current version."""
    path = project.root / file.path
    if not path.is_file() or path.stat().st_size > 2 * FILE_LIMIT:
        return True
    return plain(read_bytes(path, limit=2 * FILE_LIMIT)) != plain(file.current.content)


def _trials(connection: sa.Connection, versions: dict[int, Version]) -> tuple[Trial, ...]:
    if not any(version.parent_id for version in versions.values()):
        return ()
    query = sa.select(schema.pairs, schema.trials.c.rewrite_id).join(schema.trials)
    in_order = query.where(schema.trials.c.rewrite_id.in_(versions)).order_by("trial_id", "position")
    pairs = defaultdict(list)
    for row in connection.execute(in_order):
        pairs[row.trial_id, row.rewrite_id].append(
            Pair(row.parent_score, row.rewrite_score, tuple(row.kinds))
        )
    return tuple(Trial(id_, versions[rewrite], tuple(found)) for (id_, rewrite), found in pairs.items())


def _version_with(file: TrackedFile, content: bytes) -> Version | None:
    return next((v for v in reversed(file.versions) if plain(v.content) == plain(content)), None)


def _unmatched_digests(connection: sa.Connection, file: TrackedFile) -> set[str]:
    loads = schema.loads.c
    query = sa.select(loads.sha256).distinct().where(loads.path == file.path, loads.sha256.is_not(None))
    return set(connection.scalars(query)).difference(*(digests(v.content) for v in file.versions))


def _refuse_if_behind(project: Project, file: TrackedFile, same: Version | None) -> None:
    """Tracking a copy that is out of date would undo the current version for the whole team."""
    if same and _is_superseded(file, same):
        cause = f"holds the text of v{same.number}"
    elif not same and _lacks_current_version(project, file):
        cause = "comes from an older commit"
    else:
        return
    raise ReviseError(
        f"{file.path} {cause}, and the shared database has moved on to v{file.current.number}; "
        "pull first, or add --force to make this text the current version for everyone"
    )


def _is_superseded(file: TrackedFile, version: Version) -> bool:
    standing = file.standing(version)
    if standing is Standing.FROM_GIT and version.committed_at:
        return version.committed_at < file.activations[-1].at
    return standing is not Standing.PROPOSED


def _lacks_current_version(project: Project, file: TrackedFile) -> bool:
    """Whether another checkout made the current version, and this one's commits stop short of it."""
    latest = file.activations[-1]
    if latest.checkout in (None, project.checkout) or not (commits := project.commits(file.path)):
        return False
    if any(plain(commit.content) == plain(file.current.content) for commit in commits):
        return False
    return commits[0].at < latest.at or _version_with(file, commits[0].content) is not None
