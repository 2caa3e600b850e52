"""`ess impact`: the scenarios that a revision puts back to owed."""

from __future__ import annotations

from pathlib import Path

import click

from ess.cli.conventions import echo_json, echo_lines, format_option, guard_outputs, progress, prove_option
from ess.cli.gating import Gating, conclude, gate_options
from ess.cli.loading import Revisions, files_of, revision_options, scenarios_option, thorough_option
from ess.closure import Impact, Reach, changed_code, impact
from ess.conform.authored import ScenarioFiles
from ess.conform.settings import is_thorough
from ess.conform.suite_file import read_suite, suite_path, write_suite
from ess.delta.gate import Ruling
from ess.errors import EssError, did_you_mean
from ess.report import impact_json, impact_text
from ess.report.terminal import painter


@click.command("impact")
@gate_options(of_impact=True)
@revision_options
@click.option(
    "--suite",
    "suite_file",
    type=click.Path(path_type=Path),
    help="The old revision's suite, or its folder.  [default: synthesized]",
)
@thorough_option("Compare the thorough suites.")
@scenarios_option
@click.option("--all", "in_full", is_flag=True, help="List all that is owed, with the paths that explain it.")
@click.option(
    "--witnesses",
    "witness_file",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write the witnesses here, as a suite.",
)
@click.option("--why", "scenario", metavar="SCENARIO", help="Print this one in full, as text or JSON.")
@prove_option
@format_option("markdown", "github", "html")
def command(
    revisions: Revisions,
    gating: Gating,
    suite_file: Path | None,
    thorough: bool | None,
    scenarios: str | None,
    in_full: bool,
    witness_file: Path | None,
    scenario: str | None,
    prove: bool,
    output_format: str,
) -> None:
    """List the scenarios that a revision exercises, and count all that it puts back to owed."""
    if scenario is not None and output_format not in ("text", "json"):
        raise click.UsageError("--why prints text or JSON")
    if thorough and suite_file is not None:
        raise click.UsageError("--thorough synthesizes a suite, so it cannot go with --suite")
    files = None if scenarios is None else ScenarioFiles.at(scenarios)
    inputs = [*files_of(scenarios), *([suite_path(suite_file)] if suite_file else [])]
    gating.guard(revisions, *inputs)
    if witness_file is not None:
        guard_outputs([witness_file], [*revisions.files(), *inputs, *gating.files()])
    with revisions.digesting():
        suite = None if suite_file is None else read_suite(suite_file)
    models = revisions.before, revisions.after
    code = changed_code(*revisions.trees, models) if revisions.trees else ()
    pair = files and (files.as_of(*revisions.trees) if revisions.trees else files, files)
    thorough = is_thorough(Path(revisions.folder), thorough)
    found = impact(
        *models, suite=suite, thorough=thorough, scenarios=pair, code=code, prove=prove, progress=progress
    )
    if witness_file is not None:
        write_suite(found.witness_suite, witness_file)
    dropped = {name: _behind(found, name) for name in found.dropped}
    untested = {change: each.reason for change, each in found.unwitnessed.items() if not each.is_harmless}
    ruling = gating.rule(revisions, found.delta, dropped, untested)
    if scenario is None:
        _print(found, ruling, output_format, revisions, in_full)
    else:
        _explain(found, scenario, output_format)
    conclude(found.delta, ruling)


def _behind(found: Impact, dropped: str) -> list[str]:
    return [
        each.change for each in found.owed.get(dropped, ()) if each.reach is Reach.REWRITTEN and each.change
    ]


def _print(
    found: Impact, ruling: Ruling | None, output_format: str, revisions: Revisions, in_full: bool
) -> None:
    match output_format:
        case "json":
            echo_json(impact_json.document(found, ruling))
        case "markdown":
            click.echo(impact_text.markdown(found, ruling, in_full=in_full))
        case "github":
            echo_lines(impact_text.github_commands(found, ruling, revisions.root()))
        case "html":
            from ess.report.html import page

            click.echo(page(found.delta, found, ruling=ruling, in_full=in_full))
        case _:
            echo_lines(impact_text.lines(found, painter(), in_full=in_full))


def _explain(found: Impact, scenario: str, output_format: str) -> None:
    known = {*found.suite.scenarios, *found.new, *found.missing, *found.witness_suite.scenarios}
    if scenario not in known:
        raise EssError(f"there is no scenario `{scenario}`{did_you_mean(scenario, known)}")
    if output_format == "json":
        echo_json(impact_json.why(found, scenario))
    else:
        echo_lines(impact_text.why(found, scenario, painter()))
