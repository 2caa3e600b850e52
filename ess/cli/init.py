"""`ess init`: a small specification to start from, or a draft of a service's."""

from __future__ import annotations

import os
import shlex
from collections import defaultdict
from collections.abc import Iterator, Mapping
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import TYPE_CHECKING

import click

from ess.cli.conventions import echo_lines, guard_outputs
from ess.cli.loading import one_path
from ess.compiler.inputs import HEADER, MANIFEST
from ess.compiler.names import NAME
from ess.errors import FileError
from ess.files import write_atomically
from ess.report.terminal import harmless

if TYPE_CHECKING:
    from ess.openapi import Draft

_STARTER = (HEADER, "orders.yaml")
_FOLDER = click.Path(file_okay=False)


@click.command("init")
@click.argument("bare", metavar="[FOLDER]", required=False, type=_FOLDER)
@click.option("--path", "named", type=_FOLDER, hidden=True)
@click.option("--system", help="The system's name.  [default: shop, or the document's title]")
@click.option(
    "--openapi",
    metavar="FILE|URL",
    type=click.Path(dir_okay=False),
    help="Draft it, and its http.yaml, from this OpenAPI 3.0 or 3.1 document.",
)
def command(bare: str | None, named: str | None, system: str | None, openapi: str | None) -> None:
    """Start a working specification in FOLDER, by default `spec`."""
    folder = Path(one_path(named, bare) or "spec")
    if system is not None and not NAME.pattern.fullmatch(system):
        raise click.BadParameter(NAME.rule, param_hint="--system")
    if openapi is None:
        _write(folder, {name: _starter(name, system or "shop") for name in _STARTER})
        click.echo(harmless(f"Next: ess validate {shlex.quote(str(folder))}"))
        return
    from ess.openapi import BINDING, draft

    drafted = draft(openapi, system)
    _write(folder, drafted.files)
    url = (
        "/".join(openapi.split("/")[:3]) if "://" in openapi else "http://localhost:8000"
    ) + drafted.base_path
    run = shlex.join(["--path", str(folder), "--target", url, "--binding", str(folder / BINDING)])
    echo_lines(map(harmless, [*_account(drafted), f"Next: ess conform run {run}"]))


def _starter(name: str, system: str) -> str:
    return Template((files("ess.cli") / "starter" / name).read_text(encoding="utf-8")).substitute(
        system=system
    )


def _write(folder: Path, texts: Mapping[str, str]) -> None:
    if taken := [name for name in (*texts, MANIFEST) if os.path.lexists(folder / name)]:
        raise FileError(f"{folder / taken[0]} is there already, so nothing was written")
    guard_outputs([folder / name for name in texts], ())
    for name, text in texts.items():
        write_atomically(folder / name, text)
        click.echo(harmless(f"wrote {folder / name}"))


def _account(drafted: Draft) -> Iterator[str]:
    commands, views = len(drafted.model.commands), len(drafted.model.views)
    yield f"{drafted.operations} operation(s): {commands} command(s), {views} view(s)"
    by_cause: dict[str, list[str]] = defaultdict(list)
    for operation, cause in drafted.operations_left_out.items():
        by_cause[cause].append(operation)
    for cause, (first, *others) in by_cause.items():
        yield f"left out: {first}{f' and {len(others)} more' if others else ''}, for {cause}"
    yield from (f"left out in {count} place(s): {kind}" for kind, count in drafted.left_out.items())
