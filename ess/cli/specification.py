"""`ess validate`, `compile`, `graph` and `schema`: the verbs that look at one specification."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import click

from ess import exact_json
from ess.cli.conventions import GATE_FAILED, REFUSED, echo_json, echo_lines, format_option, guard_outputs
from ess.cli.loading import compile_at, files_of, load_model, path_option, scenarios_option
from ess.compiler import Diagnostic, SpecificationError, tree_at
from ess.compiler.inputs import lists_scenarios
from ess.compiler.trees import Tree
from ess.files import write_atomically
from ess.model import canonical
from ess.model.system import Model
from ess.report import diagnostics as report
from ess.report.terminal import harmless


@click.command("validate")
@path_option
@scenarios_option
@click.option("--strict", is_flag=True, help="Exit 4 if there is a warning.")
@format_option()
def validate(path: str, scenarios: str | None, strict: bool, output_format: str) -> None:
    """Check a specification and the scenarios that its manifest lists, and report every error and warning."""
    from ess.logic.lint import lint

    warnings: list[Diagnostic] = []
    try:
        compiled = compile_at(path)
        warnings += compiled.warnings
        for each in lint(compiled.model):
            warnings.append(compiled.warning(each.code, each.message, each.construct, each.key))
        if lists_scenarios(compiled.findings):
            warnings += _check_scenarios(compiled.tree, compiled.model)
        if scenarios is not None:
            warnings += _check_scenarios(tree_at(scenarios), compiled.model)
    except SpecificationError as refusal:
        warnings += refusal.warnings
        _print_diagnostics(None, refusal.diagnostics, list(dict.fromkeys(warnings)), output_format)
        raise click.exceptions.Exit(REFUSED) from None
    warnings = list(dict.fromkeys(warnings))
    _print_diagnostics(compiled.model, (), warnings, output_format)
    if strict and warnings:
        raise click.exceptions.Exit(GATE_FAILED)


def _check_scenarios(tree: Tree, model: Model) -> list[Diagnostic]:
    """Gives the warnings, and raises the errors."""
    from ess.conform.authored import ScenarioFiles
    from ess.conform.synthesis import Refused

    authored = ScenarioFiles.of(tree).compiled(model)
    authored.check_covers(Refused(model))
    return authored.warnings


def _print_diagnostics(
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


@click.command("compile")
@path_option
@click.option("--out", type=click.Path(dir_okay=False, path_type=Path), help="Also write the JSON here.")
@format_option()
def compile_(path: str, out: Path | None, output_format: str) -> None:
    """Print the specification's digest or, as JSON, the compiled model that it is taken of."""
    if out is not None:
        guard_outputs([out], files_of(path))
    model = load_model(path)
    if out is not None:
        write_atomically(out, f"{exact_json.indented(canonical.document(model))}\n")
    if output_format == "json":
        echo_json(canonical.document(model))
    else:
        click.echo(harmless(f"{model.system} v{model.version} {model.digest}"))


@click.command("graph")
@path_option
@click.option("--around", "name", metavar="NAME", help="Only what NAME depends on, and what depends on it.")
@click.option(
    "--format",
    "output_format",
    type=click.Choice(["mermaid", "dot"], case_sensitive=False),
    default="mermaid",
    show_default=True,
    help="How to print.",
)
def graph(path: str, name: str | None, output_format: str) -> None:
    """Print what depends on what, as Mermaid or DOT."""
    from ess.closure.graph import around, dependency_graph
    from ess.report.graph import dot, mermaid

    whole = dependency_graph(load_model(path))
    draw = dot if output_format == "dot" else mermaid
    echo_lines(draw(whole if name is None else around(whole, name)))


@click.command("schema")
def schema() -> None:
    """Print a JSON Schema for specification files."""
    from ess.compiler.schema import schema

    echo_json(schema())
