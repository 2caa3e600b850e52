"""What becomes of a suite that a verb has made: it is written or compared, and summed up."""

from __future__ import annotations

from pathlib import Path

import click
from msgspec.structs import replace

from ess.cli.conventions import GATE_FAILED, echo_json, echo_lines, tell
from ess.conform.suite import Suite
from ess.conform.suite_file import read_suite, suite_pieces, write_suite
from ess.files import write_atomically
from ess.report import suite as report


def deliver(suite: Suite, file: Path | None, *, check: bool, compact: bool, output_format: str) -> None:
    if file is not None and check:
        _check(suite, file)
    elif file is not None:
        _write(suite, file, compact)
    if output_format == "json":
        echo_json(report.document(suite, file))
    else:
        echo_lines(report.lines(suite, file))


def _write(suite: Suite, file: Path, compact: bool) -> None:
    if compact:
        # JSON has no raw line end inside a text, so each one is layout.
        lines = (line.lstrip() for piece in suite_pieces(suite) for line in piece.split(b"\n"))
        write_atomically(file, [*lines, b"\n"])
    else:
        write_suite(suite, file)


def _check(suite: Suite, file: Path) -> None:
    """Layout and line ends do not count, and neither does which version of `ess` sealed it."""
    stored = replace(read_suite(file), seal=suite.seal) if file.exists() else None
    if stored is None or list(suite_pieces(stored)) != list(suite_pieces(suite)):
        state = "is not this specification's suite" if file.exists() else "is missing"
        tell(f"{file} {state}; write it by leaving out --check")
        raise click.exceptions.Exit(GATE_FAILED)
