"""`ess conform synthesize` and `author`: write a suite."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
from msgspec.structs import replace

from ess import second_core
from ess.cli.conventions import (
    GATE_FAILED,
    echo_json,
    echo_lines,
    format_option,
    guard_outputs,
    progress,
    tell,
)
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
from ess.conform.settings import is_thorough
from ess.conform.suite import SUITE_VERSION, Provenance, Suite
from ess.conform.suite_file import FILE_NAME, Packer, read_suite, suite_pieces, write_suite
from ess.files import write_atomically
from ess.report import suite as report


def _writing_options(verb: Callable[..., None]) -> Callable[..., None]:
    """Hands the verb `out`, `check`, `compact` and `output_format`."""
    options = (
        click.option(
            "--out",
            type=click.Path(path_type=Path),
            help=f"FILE.json, or a folder for {FILE_NAME}.  [default: write nothing]",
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
def command(path: str, thorough: bool | None, scenarios: str | None, **writing: Any) -> None:
    """Write the suite that a specification obliges, and list what could not be tested."""

    def suite() -> Suite:
        second_core.will_import("ess.conform.synthesis")
        compiled = compile_current(path)
        if scenarios is None:
            mention_scenarios_left_out(compiled)
        from ess.conform.synthesis import synthesize_with

        is_wide = is_thorough(Path(path), thorough)
        return synthesize_with(Packer().packed, compiled.model, is_wide, scenarios, None, progress)

    _deliver(suite, files_of(path, scenarios), **writing)


@click.command("author")
@path_option
@click.option(
    "--scenarios", required=True, type=click.Path(), metavar="PLACE", help=f"The scenario files: {PLACE}."
)
@_writing_options
def author(path: str, scenarios: str, **writing: Any) -> None:
    """Write a suite of the authored scenarios alone."""

    def suite() -> Suite:
        from ess.conform.authored import ScenarioFiles
        from ess.conform.synthesis import Refused

        model = load_model(path)
        authored = ScenarioFiles.at(scenarios).compiled(model)
        authored.check_covers(Refused(model))
        return authored.joined(
            Suite(Provenance(SUITE_VERSION, model.system, f"v{model.version}", model.digest), {})
        )

    _deliver(suite, files_of(path, scenarios), **writing)


def _deliver(
    made: Callable[[], Suite],
    inputs: list[Path],
    *,
    out: Path | None,
    check: bool,
    compact: bool,
    output_format: str,
) -> None:
    if check and out is None:
        raise click.UsageError("--check needs --out, the suite to compare with")
    file = out and _file_for(out)
    if file is not None and not check:
        guard_outputs([file], inputs)
    suite = made()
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
    """Layout and line ends do not count, and neither does which version of `ess` sealed it."""
    stored = replace(read_suite(file), seal=suite.seal) if file.exists() else None
    if stored is None or list(suite_pieces(stored)) != list(suite_pieces(suite)):
        state = "is not this specification's suite" if file.exists() else "is missing"
        tell(f"{file} {state}; write it by leaving out --check")
        raise click.exceptions.Exit(GATE_FAILED)
