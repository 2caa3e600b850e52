"""`ess revise`: record runs, find the files that slip, have them rewritten, and see whether it helped."""

from __future__ import annotations

import contextlib
import os
import signal
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, TypeVar

import click

from ess.cli.conventions import GATE_FAILED, REFUSED, echo_json, format_option, guard_outputs, progress
from ess.cli.group import missing_extra
from ess.files import write_atomically
from ess.report import revise_json, revise_text
from ess.revise import adoption, findings, prompts, recording, tracking
from ess.revise.answers import STARTED_BY_US, Agent
from ess.revise.findings import Finding, TrialResult, examine
from ess.revise.importing import Importer
from ess.revise.jobs import Worker, list_jobs
from ess.revise.model import ReviseError, Standing
from ess.revise.project import Project, hide_from_git, open_project
from ess.revise.scoring import History, histories
from ess.revise.significance import Verdict
from ess.revise.tracking import is_edited, tracked_file
from ess.revise.trial import MOST_TASKS, Plan, read_tasks, run_trial

_Function = TypeVar("_Function", bound=Callable[..., Any])
_DB_VARIABLE = "ESS_REVISE_DB"
_A_DAY = 24 * 60 * 60

_FILE = click.Path(path_type=Path)
_optional_path = click.argument("path", type=_FILE, required=False)
_timeout_option = click.option(
    "--timeout",
    type=click.FloatRange(0, _A_DAY, min_open=True),
    metavar="SECONDS",
    default=900,
    show_default=True,
    help="How long one call of the command may take.",
)
_budget_option = click.option(
    "--budget",
    type=click.IntRange(min=2000),
    metavar="CHARACTERS",
    default=prompts.DEFAULT_BUDGET,
    show_default=True,
    help="The most that the excerpts from transcripts may take.",
)


def _version_option(help_text: str) -> Callable[[_Function], _Function]:
    return click.option("--version", "number", type=click.IntRange(min=1), metavar="N", help=help_text)


def _project_options(function: _Function) -> _Function:
    """`--db` and `--root`, which may come before the verb or after it."""
    shared: dict[str, Any] = {"expose_value": False, "callback": _remember}
    db_help = f"A PostgreSQL or SQLite URL.  [default: ${_DB_VARIABLE}, or .ess/revise/history.db]"
    root_help = "The project's folder.  [default: the nearest with .ess/revise or .git]"
    folder = click.Path(exists=True, file_okay=False, path_type=Path)
    function = click.option("--root", type=folder, metavar="DIR", help=root_help, **shared)(function)
    return click.option("--db", metavar="URL", help=db_help, **shared)(function)


def _remember(ctx: click.Context, option: click.Parameter, value: object) -> None:
    if value == "":
        raise click.BadParameter("it is empty")
    if value is not None:
        ctx.meta[f"{__name__}.{option.name}"] = value


class _InLoopOrder(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


@click.group("revise", cls=_InLoopOrder)
@_project_options
def command() -> None:
    """Find instruction files that slip, and have them rewritten.

    The loop is: track, record or import, scan, run, trial, adopt, record again, compare.
    """


class _ManyGuards(click.Command):
    """Click's options take a fixed number of values, so `--guards a b` is spelled out for it."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        spelled: list[str] = []
        for word in args:
            continues = spelled[-2:-1] == ["--guards"] or (spelled and spelled[-1].startswith("--guards="))
            spelled += ["--guards", word] if continues and not word.startswith("-") else [word]
        return super().parse_args(ctx, spelled)


@command.command(cls=_ManyGuards)
@click.argument("path", type=_FILE)
@click.option("--guards", multiple=True, metavar="KIND...", help="The kinds of trouble that it should stop.")
@click.option("--force", is_flag=True, help="Take an older text back, though the database is shared.")
@_project_options
@format_option()
def track(path: Path, guards: tuple[str, ...], force: bool, output_format: str) -> None:
    """Register what a file holds as its current version.

    Run it again after you edit the file. Without --guards, the file keeps the ones it has.
    """
    kinds = [kind for word in guards for kind in word.split(",") if kind.strip()]
    switch = tracking.track(_the_project(create=True), path, kinds, force=force)
    _show(output_format, revise_text.tracked(switch), revise_json.switch(switch))


@command.command()
@click.argument("files", type=_FILE, nargs=-1, required=True, metavar="FILE.jsonl...")
@_project_options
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
    _acknowledge(recording.record(_the_project(create=True), files), output_format)


@command.command("import")
@click.argument("paths", type=_FILE, nargs=-1, metavar="[FILE|FOLDER]...")
@click.option(
    "--judge", metavar="AGENT", help="Also ask claude, codex or a command what went wrong in each run."
)
@_timeout_option
@click.option("--loaded", type=_FILE, multiple=True, help="A file that you know all these runs loaded.")
@click.option("--ran-in", metavar="DIR", help="Where the project was when the runs took place.")
@_project_options
@format_option()
def import_(
    paths: tuple[Path, ...],
    judge: str | None,
    timeout: float,
    loaded: tuple[Path, ...],
    ran_in: str | None,
    output_format: str,
) -> None:
    """Take in Claude Code and Codex sessions, each as one run.

    With no path, it finds this project's sessions. It sees these kinds of trouble by itself:
    failed-command, tool-error, interruption, rejected-command and rejected-edit.
    """
    agent = None if judge is None else Agent(judge, timeout)
    if not paths and STARTED_BY_US in os.environ:
        _tell("Note", ["nothing is imported from inside a judge, a rewriter or a trial"])
        return
    project = _the_project(create=True)
    importer = Importer(project, agent, [project.name_of(path) for path in loaded], ran_in)
    with _stopping_cleanly():
        receipt = importer.import_all(progress(importer.sources(paths), "Importing"))
    if not paths and receipt == recording.Receipt():
        _tell("Note", [f"no session was found that ran in {project.root}; see --ran-in, or name a folder"])
    _acknowledge(receipt, output_format)


@command.command()
@_optional_path
@click.option("--check", is_flag=True, help="Exit with status 4 if a file is slipping, or worse than before.")
@_project_options
@format_option()
def scan(path: Path | None, check: bool, output_format: str) -> None:
    """Say which files are slipping or did worse, and why.

    It is safe to scan after every run: looking often does not add false alarms.
    """
    project = _the_project()
    found = histories(project, _name_of(project, path))
    if check and not found:
        raise ReviseError(f"there is nothing to check: {project.database.name} has no tracked file")
    results = [examine(history) for history in found]
    _caution(project, found)
    _show(output_format, revise_text.scan(results), revise_json.scan(results))
    if check and any(finding.needs_attention for finding in results):
        sys.exit(GATE_FAILED)


@command.command()
@click.argument("path", type=_FILE)
@_budget_option
@_project_options
def prompt(path: Path, budget: int) -> None:
    """Print what `run` would send to the agent."""
    project = _the_project()
    (history,) = histories(project, project.name_of(path))
    jobs = list_jobs(project.database, history.file.path)
    written = prompts.rewriter_prompt(project.database, examine(history), jobs, budget)
    click.echo(revise_text.printable(written), nl=False)


@command.command()
@_optional_path
@click.option(
    "--agent", required=True, metavar="AGENT", help="claude, codex, or a command that answers a prompt."
)
@_timeout_option
@_budget_option
@_project_options
@format_option()
def run(path: Path | None, agent: str, timeout: float, budget: int, output_format: str) -> None:
    """Have an agent propose a rewrite.

    With PATH, of that file. Without, of each slipping file that has no proposal waiting.
    """
    rewriter, project = Agent(agent, timeout), _the_project()
    targets = _targets(project, _name_of(project, path))
    # Before the agent is paid for a rewrite that could not be adopted.
    _caution(project, [target.history for target in targets])
    intact = [target.history.file for target in targets if not is_edited(project, target.history.file)]
    with _stopping_cleanly():
        outcome = Worker(project.database, rewriter, budget).run(targets, _announce_job)
    _tell("Warning", (f"{f.path} was edited while the agent ran" for f in intact if is_edited(project, f)))
    text = revise_text.outcome(outcome.jobs) if targets else "No file needs a rewrite, so no job was started."
    _show(output_format, text, revise_json.outcome(outcome))
    errors = [f"job {job.id} on {job.path} failed: {job.error}" for job in outcome.jobs if job.error]
    if path:
        errors += [f"{name} already has a job running" for name in outcome.busy]
    else:
        _tell("Note", (f"another worker took {name}" for name in outcome.busy))
    _tell("Error", errors)
    if errors:
        sys.exit(REFUSED)


@command.command()
@_optional_path
@_project_options
@format_option()
def status(path: Path | None, output_format: str) -> None:
    """List each file's versions and jobs."""
    project = _the_project()
    name = _name_of(project, path)
    jobs, found = list_jobs(project.database, name), histories(project, name)
    _caution(project, found)
    _show(output_format, revise_text.status(found, jobs), revise_json.status(found, jobs))


@command.command()
@click.argument("path", type=_FILE)
@_version_option("The version to show.  [default: the newest that is not from git]")
@_project_options
@format_option()
def diff(path: Path, number: int | None, output_format: str) -> None:
    """Show what a version changed."""
    project = _the_project()
    with project.database.reading() as connection:
        file = tracked_file(connection, project.name_of(path))
    newest = [version for version in file.versions if file.standing(version) is not Standing.FROM_GIT][-1]
    version = file.version(number) if number else newest
    text = revise_text.diff(file, version)
    _show(output_format, text, revise_json.version_text(file, version, text))


@command.command()
@_optional_path
@click.option(
    "--tasks", type=_FILE, required=True, help="A file with a task a line, or a folder with one a file."
)
@click.option(
    "--command", "runner", required=True, metavar="COMMAND", help="It runs a task and prints its troubles."
)
@click.option(
    "--budget",
    type=click.IntRange(min=1),
    metavar="TASKS",
    default=MOST_TASKS,
    show_default=True,
    help="The most tasks to run. Each runs twice, once under each version.",
)
@_version_option("The rewrite to try.  [default: the newest proposal]")
@_timeout_option
@_project_options
@format_option()
def trial(
    path: Path | None,
    tasks: Path,
    runner: str,
    budget: int,
    number: int | None,
    timeout: float,
    output_format: str,
) -> None:
    """Try a proposal against the current version, on the same tasks.

    COMMAND starts in a scratch copy of the project, reads a task on standard input, and prints
    {"troubles": [{"kind": "...", "severity": 0.5}]}. The exit status is 4 if the proposal did worse.
    """
    plan, project = Plan(read_tasks(tasks), runner, timeout, budget), _the_project()
    with project.database.reading() as connection:
        file = tracked_file(connection, _name_of(project, path) or adoption.file_with_proposal(connection))
    rewrite = adoption.choose_rewrite(file, number)
    _caution(project, histories(project, file.path))
    with _stopping_cleanly():
        result, unguarded = run_trial(project, file, rewrite, plan, _announce_pair)
    if result.trial in file.trials:
        _tell("Note", ["this trial was already over, so no task was run; other tasks make a new one"])
    if kinds := ", ".join(sorted(unguarded)):
        _tell("Warning", [f"{file.path} does not guard against {kinds}, which did not count"])
    _show(output_format, revise_text.trial(file.path, result), revise_json.trial(file.path, result))
    if result.verdict is Verdict.WORSE:
        sys.exit(GATE_FAILED)


@command.command()
@_optional_path
@_version_option("The rewrite to adopt.  [default: the newest proposal]")
@click.option("--force", is_flag=True, help="Even if it is damaged, or did worse.")
@_project_options
@format_option()
def adopt(path: Path | None, number: int | None, force: bool, output_format: str) -> None:
    """Write a proposal over its file, unless that was edited."""
    project = _the_project()
    switch = adoption.adopt(project, _name_of(project, path), number, force=force)
    if switch.previous:
        _tell("Warning", revise_text.shrinkage(switch.previous, switch.file.current))
    _show(output_format, revise_text.adopted(switch), revise_json.switch(switch))


@command.command()
@_optional_path
@_project_options
@format_option()
def rollback(path: Path | None, output_format: str) -> None:
    """Undo `adopt`, unless the file was edited."""
    project = _the_project()
    switch = adoption.rollback(project, _name_of(project, path))
    _show(output_format, revise_text.switched("Restored", switch), revise_json.switch(switch))


@command.command()
@_optional_path
@_version_option("The child to judge.  [default: the current version, or else its newest rewrite]")
@_project_options
@format_option()
def compare(path: Path | None, number: int | None, output_format: str) -> None:
    """Say whether a rewrite does better than its parent."""
    if number and not path:
        raise click.UsageError("--version needs a PATH")
    project = _the_project()
    found = histories(project, _name_of(project, path))
    results = [result for history in found if (result := findings.compare(history, number))]
    if path and not results:
        raise ReviseError(f"{found[0].file.path} v1 has no parent to be compared with")
    _caution(project, found)
    _show(output_format, revise_text.comparisons(results), revise_json.comparisons(results))


@command.command()
@click.option(
    "-o", "--output", type=_FILE, default="revise-report.html", show_default=True, help="Or - to print."
)
@_project_options
def report(output: Path) -> None:
    """Write one page with the scores, lineage and jobs."""
    # Only this verb should pay for importing jinja2.
    from ess.report.revise_html import page

    project = _the_project()
    jobs, found = list_jobs(project.database), histories(project)
    if output == Path("-"):
        click.echo(page(project.database, found, jobs), nl=False)
    else:
        tracked = [project.root / history.file.path for history in found]
        guard_outputs([output], [*tracked, *filter(None, [project.database.file])])
        write_atomically(output, page(project.database, found, jobs), private=True)
        hide_from_git(output)
        click.echo(revise_text.printable(f"Wrote {output}."))


def _the_project(*, create: bool = False) -> Project:
    """Open until the command ends."""
    ctx = click.get_current_context()
    root, db = ctx.meta.get(f"{__name__}.root"), ctx.meta.get(f"{__name__}.db", os.environ.get(_DB_VARIABLE))
    try:
        return ctx.with_resource(open_project(root, db, create=create))
    except ModuleNotFoundError as missing:
        raise click.ClickException(missing_extra("postgres", missing)) from missing


def _name_of(project: Project, path: Path | None) -> str | None:
    return project.name_of(path) if path else None


def _show(output_format: str, text: str, document: object) -> None:
    if output_format == "json":
        echo_json(document)
    elif text:
        click.echo(revise_text.printable(text))


def _tell(label: str, messages: Iterable[str]) -> None:
    for message in messages:
        click.echo(revise_text.printable(f"{label}: {message}"), err=True)


def _caution(project: Project, histories: Iterable[History]) -> None:
    for history in histories:
        _tell("Warning", revise_text.cautions(history, edited=is_edited(project, history.file)))


def _acknowledge(receipt: recording.Receipt, output_format: str) -> None:
    _tell("Error", receipt.refused)
    _tell("Warning", receipt.warnings)
    _show(output_format, revise_text.receipt(receipt), revise_json.receipt(receipt))
    if receipt.refused:
        sys.exit(REFUSED)


def _targets(project: Project, name: str | None) -> list[Finding]:
    found = [examine(history) for history in histories(project, name)]
    if not found:
        raise ReviseError(
            "there is no version to rewrite; start with: ess revise track PATH --guards KIND..."
        )
    if name:
        return found
    slipping = [finding for finding in found if finding.slipping]
    waiting = [finding.history.file.path for finding in slipping if finding.history.file.proposals]
    _tell("Note", (f"{path} has a proposal waiting; name the file to ask for another" for path in waiting))
    return [finding for finding in slipping if not finding.history.file.proposals]


def _announce_pair(so_far: TrialResult) -> None:
    if sys.stderr.isatty():
        _tell("So far", [so_far.reason])


def _announce_job(target: Finding) -> None:
    if sys.stderr.isatty():
        _tell("Rewriting", [f"{target.history.file.path} v{target.version.number}"])


@contextlib.contextmanager
def _stopping_cleanly() -> Iterator[None]:
    """Take a polite kill, or a closed terminal, as Ctrl-C, which stops the agent and fails the job."""
    fatal = [
        number for number in (signal.SIGTERM, signal.SIGHUP) if signal.getsignal(number) is signal.SIG_DFL
    ]
    for number in fatal:
        signal.signal(number, signal.default_int_handler)
    try:
        yield
    finally:
        for number in fatal:
            signal.signal(number, signal.SIG_DFL)
