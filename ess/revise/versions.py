"""Track a file, adopt a rewrite of it, and roll that back."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path

import sqlalchemy as sa
from attrs import frozen

from ess.files import decode, read_bytes, write_atomically
from ess.revise import schema
from ess.revise.content import FILE_LIMIT, plain, sha256, styled_like
from ess.revise.model import Activation, ReviseError, TrackedFile, Version
from ess.revise.project import Project
from ess.revise.runs import read_kind, read_path


@frozen
class Switch:
    """A file's current version, before and after a command."""

    file: TrackedFile
    previous: Version | None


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
        row.id: Version(row.id, row.number, row.content, row.sha256, row.parent_id, row.created_at)
        for row in connection.execute(sa.select(schema.versions).where(of_file).order_by("number"))
    }
    timeline = sa.select(schema.activations).join(schema.versions).where(of_file)
    rows = connection.execute(timeline.order_by(schema.activations.c.id))
    activations = tuple(Activation(versions[row.version_id], row.at) for row in rows)
    return TrackedFile(file.id, path, tuple(file.guards), tuple(versions.values()), activations)


def add_version(
    connection: sa.Connection, file: TrackedFile, content: bytes, parent: Version | None = None
) -> int:
    """The id of the new version. The caller holds the file's lock."""
    insert = schema.versions.insert().values(
        file_id=file.id,
        number=len(file.versions) + 1,
        content=content,
        sha256=sha256(content),
        parent_id=parent.id if parent else None,
        created_at=datetime.now(UTC),
    )
    return int(connection.execute(insert.returning(schema.versions.c.id)).scalar_one())


def track(project: Project, path: Path, guards: Iterable[str]) -> Switch:
    """Make what the file holds its current version. With no guards, it keeps those that it has."""
    name = read_path(project.name_of(path), "the path")
    content = read_bytes(path, limit=FILE_LIMIT)
    if "\0" in decode(content, path):
        raise ReviseError(f"{path}: not UTF-8 text; save the file as UTF-8")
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
            same = [version.id for version in file.versions if plain(version.content) == plain(content)]
            _activate(connection, file, same[-1] if same else add_version(connection, file, content))
        return Switch(tracked_file(connection, name), previous)


def adopt(project: Project, name: str | None, number: int | None = None) -> Switch:
    """Write a rewrite of the current version, by default the newest, over the file."""
    with project.database.writing() as connection:
        name = name or _only([f.path for f in tracked_files(connection) if f.proposals], "a proposal")
        file = tracked_file(connection, name, lock=True)
        return _switch(project, connection, file, _rewrite_to_adopt(file, number))


def rollback(project: Project, name: str | None) -> Switch:
    """Write the parent of the current version back over the file."""
    with project.database.writing() as connection:
        name = name or _only(
            [f.path for f in tracked_files(connection) if f.current.parent_id], "an adopted rewrite"
        )
        file = tracked_file(connection, name, lock=True)
        parent = file.parent(file.current)
        if parent is None:
            raise ReviseError(
                f"{name} v{file.current.number} is not a rewrite: there is nothing to roll back"
            )
        return _switch(project, connection, file, parent)


def is_edited(project: Project, file: TrackedFile) -> bool:
    """Whether the file is gone, or holds anything but its current version."""
    path = project.root / file.path
    if not path.is_file() or path.stat().st_size > 2 * FILE_LIMIT:
        return True
    return plain(read_bytes(path, limit=2 * FILE_LIMIT)) != plain(file.current.content)


def _only(paths: list[str], what: str) -> str:
    if not paths:
        raise ReviseError(f"no file has {what}")
    if len(paths) > 1:
        raise ReviseError(f"several files have {what}; name one of: {', '.join(paths)}")
    return paths[0]


def _rewrite_to_adopt(file: TrackedFile, number: int | None) -> Version:
    children = file.children(file.current)
    current = f"its current version, v{file.current.number}"
    if number is None and not children:
        raise ReviseError(f"{file.path} has no rewrite of {current}; ask for one with `ess revise run`")
    chosen = children[-1] if number is None else file.version(number)
    if chosen not in children:
        raise ReviseError(f"{file.path} v{number} is not a rewrite of {current}")
    return chosen


def _switch(project: Project, connection: sa.Connection, file: TrackedFile, to: Version) -> Switch:
    path = project.root / project.name_of(project.root / file.path)
    on_disk = read_bytes(path, limit=2 * FILE_LIMIT)
    # The file may hold the new text already, if an earlier attempt was killed before its commit.
    if plain(on_disk) not in (plain(file.current.content), plain(to.content)):
        raise ReviseError(
            f"{file.path} has been edited since v{file.current.number}, and was left as it is; "
            "undo the edit, or keep it with `ess revise track`"
        )
    _activate(connection, file, to.id)
    write_atomically(
        path, to.content if on_disk == file.current.content else styled_like(on_disk, to.content)
    )
    return Switch(tracked_file(connection, file.path), file.current)


def _activate(connection: sa.Connection, file: TrackedFile, version_id: int) -> None:
    # A team's clocks differ, and the timeline must not run backwards.
    at = max([datetime.now(UTC), *(activation.at for activation in file.activations)])
    connection.execute(schema.activations.insert().values(version_id=version_id, at=at))
