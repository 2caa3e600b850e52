"""`ess validate`: every error and warning of a specification."""

from __future__ import annotations

from collections.abc import Sequence

import click

from ess.cli.conventions import GATE_FAILED, REFUSED, echo_json, format_option
from ess.cli.loading import path_option
from ess.compiler import Compiler, Diagnostic, SpecificationError, tree_at
from ess.logic.lint import lint
from ess.model.system import Model
from ess.report import diagnostics as report
from ess.report.terminal import harmless


@click.command("validate")
@path_option
@click.option("--strict", is_flag=True, help="Exit 4 if there is a warning.")
@format_option()
def command(path: str, strict: bool, output_format: str) -> None:
    """Check a specification, and report every error and warning."""
    try:
        compiled = Compiler().compile(tree_at(path))
    except SpecificationError as refusal:
        _print(None, refusal.diagnostics, refusal.warnings, output_format)
        raise click.exceptions.Exit(REFUSED) from None
    warnings = [*compiled.warnings, *(compiled.warning(*each) for each in lint(compiled.model))]
    _print(compiled.model, (), warnings, output_format)
    if strict and warnings:
        raise click.exceptions.Exit(GATE_FAILED)


def _print(
    model: Model | None, errors: Sequence[Diagnostic], warnings: Sequence[Diagnostic], output_format: str
) -> None:
    if output_format == "json":
        echo_json(
            {
                "format": "ess-diagnostics/1",
                "valid": model is not None,
                "errors": [report.document(each) for each in errors],
                "warnings": [report.document(each) for each in warnings],
            }
        )
        return
    for line in report.lines([*warnings, *errors]):
        click.echo(line, err=True)
    counts = f"{len(errors)} error(s), {len(warnings)} warning(s)"
    if model is None:
        click.echo(f"refused: {counts}", err=True)
    else:
        click.echo(harmless(f"{model.system} v{model.version} is valid: {counts}"))
