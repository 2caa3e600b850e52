"""What the verbs of `ess revise` share: finding the project, and printing."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeVar

import click

from ess.cli.conventions import echo_json
from ess.cli.group import missing_extra
from ess.report import revise_text
from ess.revise.history import History
from ess.revise.project import Project, open_project
from ess.revise.versions import is_edited

_Function = TypeVar("_Function", bound=Callable[..., Any])
_DB_VARIABLE = "ESS_REVISE_DB"
_A_DAY = 24 * 60 * 60

FILE = click.Path(path_type=Path)
optional_path = click.argument("path", type=FILE, required=False)
timeout_option = click.option(
    "--timeout",
    type=click.FloatRange(0, _A_DAY, min_open=True),
    metavar="SECONDS",
    default=900,
    show_default=True,
    help="How long one call of the command may take.",
)


def version_option(help_text: str) -> Callable[[_Function], _Function]:
    return click.option("--version", "number", type=click.IntRange(min=1), metavar="N", help=help_text)


def project_options(function: _Function) -> _Function:
    """`--db` and `--root`, which may come before the verb or after it."""
    shared: dict[str, Any] = {"expose_value": False, "callback": _remember}
    db_help = f"A PostgreSQL or SQLite URL.  [default: ${_DB_VARIABLE}, or .ess/revise/history.db]"
    root_help = "The project's folder.  [default: the nearest with .ess/revise or .git]"
    folder = click.Path(exists=True, file_okay=False, path_type=Path)
    function = click.option("--root", type=folder, metavar="DIR", help=root_help, **shared)(function)
    return click.option("--db", metavar="URL", help=db_help, **shared)(function)


def _remember(ctx: click.Context, option: click.Parameter, value: object) -> None:
    if value == "":
        raise click.BadParameter("it is empty")
    if value is not None:
        ctx.meta[f"{__name__}.{option.name}"] = value


def the_project(*, create: bool = False) -> Project:
    """Open until the command ends."""
    ctx = click.get_current_context()
    root, db = ctx.meta.get(f"{__name__}.root"), ctx.meta.get(f"{__name__}.db", os.environ.get(_DB_VARIABLE))
    try:
        return ctx.with_resource(open_project(root, db, create=create))
    except ModuleNotFoundError as missing:
        raise click.ClickException(missing_extra("postgres", missing)) from missing


def name_of(project: Project, path: Path | None) -> str | None:
    return project.name_of(path) if path else None


def show(output_format: str, text: str, document: object) -> None:
    if output_format == "json":
        echo_json(document)
    elif text:
        click.echo(revise_text.printable(text))


def tell(label: str, messages: Iterable[str]) -> None:
    for message in messages:
        click.echo(revise_text.printable(f"{label}: {message}"), err=True)


def caution(project: Project, histories: Iterable[History]) -> None:
    for history in histories:
        tell("Warning", revise_text.cautions(history, edited=is_edited(project, history.file)))
