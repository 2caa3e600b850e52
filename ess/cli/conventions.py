"""What every verb does alike: its output formats, exit statuses, warnings and progress bar."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeVar

import click

from ess.errors import FileError
from ess.files import check_outputs
from ess.report.terminal import harmless

REFUSED = 1
GATE_FAILED = 4
STRICT_REQUIRES = "--strict-requires"
LENIENT = "--lenient"

_Item = TypeVar("_Item")
_Function = TypeVar("_Function", bound=Callable[..., Any])


def format_option(*more: str) -> Callable[[_Function], _Function]:
    """`--format text|json`, and any further formats, as the argument `output_format`."""
    choice = click.Choice(["text", "json", *more], case_sensitive=False)
    return click.option(
        "--format", "output_format", type=choice, default="text", show_default=True, help="How to print."
    )


def echo_json(document: object) -> None:
    from ess import exact_json

    click.echo(exact_json.indented(document))


def progress(items: Iterable[_Item], description: str, total: int | None = None) -> Iterable[_Item]:
    """The same items, behind a progress bar when standard error is a terminal."""
    if not sys.stderr.isatty():
        return items
    from rich.console import Console
    from rich.progress import track

    return track(items, description, total=total, console=Console(stderr=True), transient=True)


def echo_lines(lines: Iterable[str]) -> None:
    if text := "\n".join(lines):
        click.echo(text)


prove_option = click.option(
    "--prove/--no-prove", default=True, help="Decide which way each rule and type moved.  [default: prove]"
)


def tell(line: str) -> None:
    click.echo(harmless(line), err=True)


def warn(message: str) -> None:
    tell(f"warning: {message}")


def guard_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path]) -> None:
    """A verb calls this before its work starts, with every file that it will write or read."""
    try:
        check_outputs(filter(None, outputs), inputs)
    except FileError as problem:
        raise click.UsageError(harmless(str(problem))) from problem
