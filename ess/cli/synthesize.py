"""`ess conform synthesize`: write the suite that a specification obliges."""

from __future__ import annotations

from pathlib import Path

import click

from ess.cli.conventions import (
    GATE_FAILED,
    echo_json,
    echo_lines,
    format_option,
    guard_outputs,
    progress,
    tell,
)
from ess.cli.loading import files_of, load_model, path_option
from ess.conform.suite import Suite
from ess.conform.suite_file import FILE_NAME, read_suite, suite_pieces, write_suite
from ess.conform.synthesis import synthesize
from ess.files import write_atomically
from ess.report import suite as report


@click.command("synthesize")
@path_option
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    help=f"FILE.json, or a folder for {FILE_NAME}.  [default: write nothing]",
)
@click.option("--check", is_flag=True, help="Write nothing, and exit 4 unless --out holds this suite.")
@click.option("--compact", is_flag=True, help="Write the suite on one line.")
@click.option("--thorough", is_flag=True, help="Also try boundaries, variants, states and denied actors.")
# The Rust tool's name for a suite as JSON. Its other targets generate code.
@click.option("--target", type=click.Choice(["ir"]), hidden=True, expose_value=False)
@format_option()
def command(
    path: str, out: Path | None, check: bool, compact: bool, thorough: bool, output_format: str
) -> None:
    """Write the suite that a specification obliges, and list what could not be tested."""
    if check and out is None:
        raise click.UsageError("--check needs --out, the suite to compare with")
    file = out and _file_for(out)
    if file is not None and not check:
        guard_outputs([file], files_of(path))
    suite = synthesize(load_model(path), thorough=thorough, progress=progress)
    if file is not None and check:
        _check(suite, file)
    elif file is not None:
        _write(suite, file, compact)
    if output_format == "json":
        echo_json(report.document(suite, file))
    else:
        echo_lines(report.lines(suite, file))


def _file_for(out: Path) -> Path:
    return out if out.suffix.lower() == ".json" and not out.is_dir() else out / FILE_NAME


def _write(suite: Suite, file: Path, compact: bool) -> None:
    if compact:
        # JSON has no raw line end inside a text, so each one is layout.
        lines = (line.lstrip() for piece in suite_pieces(suite) for line in piece.split(b"\n"))
        write_atomically(file, [*lines, b"\n"])
    else:
        write_suite(suite, file)


def _check(suite: Suite, file: Path) -> None:
    """Layout and line ends do not count."""
    if not file.exists() or list(suite_pieces(read_suite(file))) != list(suite_pieces(suite)):
        state = "is not this specification's suite" if file.exists() else "is missing"
        tell(f"{file} {state}; write it by leaving out --check")
        raise click.exceptions.Exit(GATE_FAILED)
