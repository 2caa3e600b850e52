"""The verbs that take things in: `track`, `record` and `import`."""

from __future__ import annotations

import sys
from pathlib import Path

import click

from ess.agent import split_command
from ess.cli.conventions import REFUSED, format_option, progress
from ess.cli.revise.common import FILE, project_options, show, tell, the_project, timeout_option
from ess.report import revise_json, revise_text
from ess.revise import recording, versions
from ess.revise.importing import Importer
from ess.revise.judge import Judge


class _ManyGuards(click.Command):
    """Click's options take a fixed number of values, so `--guards a b` is spelled out for it."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        spelled: list[str] = []
        for word in args:
            continues = spelled[-2:-1] == ["--guards"] or (spelled and spelled[-1].startswith("--guards="))
            spelled += ["--guards", word] if continues and not word.startswith("-") else [word]
        return super().parse_args(ctx, spelled)


@click.command(cls=_ManyGuards)
@click.argument("path", type=FILE)
@click.option("--guards", multiple=True, metavar="KIND...", help="The kinds of trouble that it should stop.")
@project_options
@format_option()
def track(path: Path, guards: tuple[str, ...], output_format: str) -> None:
    """Register what a file holds as its current version.

    Run it again after you edit the file. Without --guards, the file keeps the ones it has.
    """
    kinds = [kind for word in guards for kind in word.split(",") if kind.strip()]
    switch = versions.track(the_project(create=True), path, kinds)
    show(output_format, revise_text.tracked(switch), revise_json.switch(switch))


@click.command()
@click.argument("files", type=FILE, nargs=-1, required=True, metavar="FILE.jsonl...")
@project_options
@format_option()
def record(files: tuple[Path, ...], output_format: str) -> None:
    """Take in runs, one JSON object a line; `-` is standard input.

    \b
    {"id": "...", "started_at": "2026-03-01T09:30:00Z",
     "loaded": [{"path": "AGENTS.md", "sha256": "optional"}],
     "troubles": [{"kind": "...", "severity": 0.5, "at": 0}],
     "transcript": [{"role": "...", "text": "..."}]}

    A run whose id is known is left alone. If a line is bad the rest are kept, and the exit status is 1.
    """
    _acknowledge(recording.record(the_project(create=True), files), output_format)


@click.command("import")
@click.argument("files", type=FILE, nargs=-1, required=True, metavar="TRANSCRIPT...")
@click.option("--judge", metavar="COMMAND", help="Also ask this command what went wrong in each run.")
@timeout_option
@click.option("--loaded", type=FILE, multiple=True, help="A file that you know all these runs loaded.")
@click.option("--ran-in", metavar="DIR", help="Where the project was when the runs took place.")
@project_options
@format_option()
def import_(
    files: tuple[Path, ...],
    judge: str | None,
    timeout: float,
    loaded: tuple[Path, ...],
    ran_in: str | None,
    output_format: str,
) -> None:
    """Take in Claude Code and Codex session files, each as one run.

    It finds these kinds of trouble by itself: failed-command, tool-error, interruption,
    rejected-command and rejected-edit.
    """
    if judge is not None:
        split_command(judge)
    project = the_project(create=True)
    vouched = [project.name_of(path) for path in loaded]
    importer = Importer(project, Judge(judge, timeout) if judge else None, vouched, ran_in)
    _acknowledge(importer.import_all(progress(files, "Importing")), output_format)


def _acknowledge(receipt: recording.Receipt, output_format: str) -> None:
    tell("Error", receipt.refused)
    tell("Warning", receipt.warnings)
    show(output_format, revise_text.receipt(receipt), revise_json.receipt(receipt))
    if receipt.refused:
        sys.exit(REFUSED)
