"""`ess conform synthesize`: write the suite that a specification obliges."""

from __future__ import annotations

from pathlib import Path

import click

from ess.cli.conventions import echo_json, echo_lines, format_option, progress
from ess.cli.loading import load_model, path_option
from ess.conform.suite_file import FILE_NAME, write_suite
from ess.conform.synthesis import synthesize
from ess.report import suite as report


@click.command("synthesize")
@path_option
@click.option(
    "--out",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    help=f"Write {FILE_NAME} in this folder.",
)
@click.option("--thorough", is_flag=True, help="Also try boundaries, variants, states and denied actors.")
@format_option()
def command(path: str, out: Path, thorough: bool, output_format: str) -> None:
    """Write the suite that a specification obliges, and list what could not be tested."""
    suite = synthesize(load_model(path), thorough=thorough, progress=progress)
    write_suite(suite, out / FILE_NAME)
    if output_format == "json":
        echo_json(report.document(suite, out / FILE_NAME))
    else:
        echo_lines(report.lines(suite, out / FILE_NAME))
