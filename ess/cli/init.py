"""`ess init`: a small specification to start from."""

from __future__ import annotations

import os
import shlex
from importlib.resources import files
from pathlib import Path
from string import Template

import click

from ess.compiler.names import NAME
from ess.errors import FileError
from ess.files import write_atomically
from ess.report.terminal import harmless

_FILES = ("system.yaml", "orders.yaml")


@click.command("init")
@click.argument("folder", default="spec", type=click.Path(file_okay=False, path_type=Path))
@click.option("--system", default="shop", show_default=True, help="The system's name.")
def command(folder: Path, system: str) -> None:
    """Start a small working specification in FOLDER, by default `spec`."""
    if not NAME.pattern.fullmatch(system):
        raise click.BadParameter(NAME.rule, param_hint="--system")
    if taken := [name for name in (*_FILES, "ess-inputs.yaml") if os.path.lexists(folder / name)]:
        raise FileError(f"{folder / taken[0]} is there already, so nothing was written")
    for name in _FILES:
        template = Template((files("ess.cli") / "starter" / name).read_text(encoding="utf-8"))
        write_atomically(folder / name, template.substitute(system=system))
        click.echo(harmless(f"wrote {folder / name}"))
    click.echo(harmless(f"Next: ess validate {shlex.quote(str(folder))}"))
