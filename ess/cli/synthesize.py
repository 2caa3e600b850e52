"""`ess conform synthesize` and `author`: write a suite."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from ess import second_core
from ess.cli.conventions import format_option, guard_outputs, progress
from ess.cli.loading import (
    PLACE,
    compile_current,
    files_of,
    load_model,
    mention_scenarios_left_out,
    path_option,
    scenarios_option,
    thorough_option,
)
from ess.conform import SUITE_FILE


def _writing_options(verb: Callable[..., None]) -> Callable[..., None]:
    """Hands the verb `out`, `check`, `compact` and `output_format`."""
    options = (
        click.option(
            "--out",
            type=click.Path(path_type=Path),
            help=f"FILE.json, or a folder for {SUITE_FILE}.  [default: write nothing]",
        ),
        click.option(
            "--check", is_flag=True, help="Write nothing, and exit 4 unless --out holds this suite."
        ),
        click.option("--compact", is_flag=True, help="Write the suite on one line."),
        # The Rust tool's name for a suite as JSON. Its other targets generate code.
        click.option("--target", type=click.Choice(["ir"]), hidden=True, expose_value=False),
        format_option(),
    )
    for option in reversed(options):
        verb = option(verb)
    return verb


@click.command("synthesize")
@path_option
@thorough_option("Also try boundaries, variants, states and denied actors.")
@scenarios_option
@_writing_options
def command(
    path: str, thorough: bool | None, scenarios: str | None, out: Path | None, check: bool, **writing: Any
) -> None:
    """Write the suite that a specification obliges, and list what could not be tested."""
    file = _file_for(out, check, files_of(path, scenarios))
    second_core.will_import("ess.conform.synthesis", "ess.cli.suite_output")
    compiled = compile_current(path)
    if scenarios is None:
        mention_scenarios_left_out(compiled)
    from ess.cli.suite_output import deliver
    from ess.conform.settings import is_thorough
    from ess.conform.suite_file import Packer
    from ess.conform.synthesis import synthesize_with

    is_wide = is_thorough(Path(path), thorough)
    suite = synthesize_with(Packer().packed, compiled.model, is_wide, scenarios, None, progress)
    deliver(suite, file, check=check, **writing)


@click.command("author")
@path_option
@click.option(
    "--scenarios", required=True, type=click.Path(), metavar="PLACE", help=f"The scenario files: {PLACE}."
)
@_writing_options
def author(path: str, scenarios: str, out: Path | None, check: bool, **writing: Any) -> None:
    """Write a suite of the authored scenarios alone."""
    from ess.cli.suite_output import deliver
    from ess.conform.authored import ScenarioFiles
    from ess.conform.suite import SUITE_VERSION, Provenance, Suite
    from ess.conform.synthesis import Refused

    file, model = _file_for(out, check, files_of(path, scenarios)), load_model(path)
    authored = ScenarioFiles.at(scenarios).compiled(model)
    authored.check_covers(Refused(model))
    empty = Suite(Provenance(SUITE_VERSION, model.system, f"v{model.version}", model.digest), {})
    deliver(authored.joined(empty), file, check=check, **writing)


def _file_for(out: Path | None, check: bool, inputs: list[Path]) -> Path | None:
    """Misuse is refused before any work is done."""
    if out is None:
        if check:
            raise click.UsageError("--check needs --out, the suite to compare with")
        return None
    file = out if out.suffix.lower() == ".json" and not out.is_dir() else out / SUITE_FILE
    if not check:
        guard_outputs([file], inputs)
    return file
