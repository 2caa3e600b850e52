"""Write a rewrite over its file, and take that back."""

from __future__ import annotations

import sqlalchemy as sa

from ess.files import read_bytes, write_atomically
from ess.revise.answers import damage
from ess.revise.content import FILE_LIMIT, plain, styled_like
from ess.revise.findings import shown_worse
from ess.revise.model import ReviseError, TrackedFile, Version
from ess.revise.project import Project
from ess.revise.scoring import history_of
from ess.revise.tracking import Switch, activate, tracked_file, tracked_files


def adopt(project: Project, name: str | None, number: int | None = None, *, force: bool = False) -> Switch:
    """Without `force`, a rewrite that is damaged or did worse is refused."""
    with project.database.writing() as connection:
        file = tracked_file(connection, name or file_with_proposal(connection), lock=True)
        rewrite = choose_rewrite(file, number)
        if not force:
            _refuse_if_harmful(connection, file, rewrite)
        return _switch(project, connection, file, rewrite)


def rollback(project: Project, name: str | None) -> Switch:
    """Write the parent of the current version back over the file."""
    with project.database.writing() as connection:
        adopted = [file.path for file in tracked_files(connection) if file.current.parent_id]
        file = tracked_file(connection, name or _only(adopted, "an adopted rewrite"), lock=True)
        parent = file.parent(file.current)
        if parent is None:
            current = f"{file.path} v{file.current.number}"
            raise ReviseError(f"{current} is not a rewrite: there is nothing to roll back")
        return _switch(project, connection, file, parent)


def file_with_proposal(connection: sa.Connection) -> str:
    return _only([file.path for file in tracked_files(connection) if file.proposals], "a proposal")


def choose_rewrite(file: TrackedFile, number: int | None) -> Version:
    """Of the current version. By default the newest proposal, or failing that the newest rewrite."""
    children = file.children(file.current)
    current = f"its current version, v{file.current.number}"
    if number is None and not children:
        raise ReviseError(f"{file.path} has no rewrite of {current}; ask for one with `ess revise run`")
    chosen = (file.proposals or children)[-1] if number is None else file.version(number)
    if chosen not in children:
        raise ReviseError(f"{file.path} v{number} is not a rewrite of {current}")
    return chosen


def _only(paths: list[str], what: str) -> str:
    if not paths:
        raise ReviseError(f"no file has {what}")
    if len(paths) > 1:
        raise ReviseError(f"several files have {what}; name one of: {', '.join(paths)}")
    return paths[0]


def _refuse_if_harmful(connection: sa.Connection, file: TrackedFile, rewrite: Version) -> None:
    title, way_out = f"{file.path} v{rewrite.number}", "To adopt it all the same, add --force."
    if fault := damage(file.current.text, rewrite.text):
        raise ReviseError(f"{title} {fault}. {way_out}")
    if worse := shown_worse(history_of(connection, file), rewrite):
        raise ReviseError(f"{title} did worse than v{file.current.number}. {worse.reason} {way_out}")


def _switch(project: Project, connection: sa.Connection, file: TrackedFile, to: Version) -> Switch:
    path = project.root / project.name_of(project.root / file.path)
    on_disk = read_bytes(path, limit=2 * FILE_LIMIT)
    # The file may hold the new text already, if an earlier attempt was killed before its commit.
    if plain(on_disk) not in (plain(file.current.content), plain(to.content)):
        raise ReviseError(
            f"{file.path} has been edited since v{file.current.number}, and was left as it is; "
            "undo the edit, or keep it with `ess revise track`"
        )
    activate(project, connection, file, to.id)
    write_atomically(
        path, to.content if on_disk == file.current.content else styled_like(on_disk, to.content)
    )
    return Switch(tracked_file(connection, file.path), file.current)
