"""The `ess` command. A verb's module is imported only when the verb runs."""

from __future__ import annotations

import atexit
import gc
import io
import os
import sys
import threading

import click

from ess import second_core
from ess.cli.conventions import LENIENT, REFUSED, STRICT_REQUIRES
from ess.cli.group import Verb, Verbs
from ess.version import VERSION

_OBJECTS_BETWEEN_COLLECTIONS = 2_000_000
_SECONDS_TO_EXIT = 5.0

_CONFORM = {
    "synthesize": Verb("synthesize", "Write the suite that a specification obliges."),
    "author": Verb("synthesize:author", "Write a suite of the authored scenarios alone."),
    "run": Verb("run", "Run scenarios against a target."),
    "status": Verb("status", "Say where each scenario stands, given the evidence."),
}
VERBS = {
    "impact": Verb("impact", "List the scenarios that a revision exercises, and why."),
    "diff": Verb("diff", "Say what changed between two revisions, and whom it breaks."),
    "validate": Verb("specification:validate", "Check a specification, and report every error."),
    "compile": Verb("specification:compile_", "Print the compiled model, or its digest."),
    "init": Verb("init", "Start a small working specification."),
    "schema": Verb("specification:schema", "Print a JSON Schema for specification files."),
    "graph": Verb("specification:graph", "Print what depends on what, as Mermaid or DOT."),
    "conform": Verb(_CONFORM, "Write conformance suites, run them, and see where they stand."),
    "regen": Verb("regen", "Tell an agent that regenerates code what changed.", extra="regen"),
    "revise": Verb("revise", "Find instruction files that slip, and have them rewritten.", extra="revise"),
}
_RUST_SPELLINGS = {
    area: Verb({name: VERBS[name] for name in names}, "The Rust tool's spelling of these verbs.", hidden=True)
    for area, names in (("specify", ("validate", "compile")), ("verify", ("diff", "impact", "conform")))
}


class _Program(Verbs):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """The Rust tool takes `--strict-requires` anywhere on the line, and `--lenient` goes with it."""
        end = args.index("--") if "--" in args else len(args)
        own = sorted(args[:end], key=lambda word: word not in (STRICT_REQUIRES, LENIENT))
        return super().parse_args(ctx, [*own, *args[end:]])


@click.group(
    cls=_Program, verbs=VERBS | _RUST_SPELLINGS, context_settings={"help_option_names": ["-h", "--help"]}
)
@click.option(STRICT_REQUIRES, is_flag=True, help="Refuse a manifest whose `requires` is not met.")
@click.option(LENIENT, is_flag=True, help="Only warn of mistakes in a specification. It goes with any verb.")
@click.version_option(VERSION)
def main(strict_requires: bool, lenient: bool) -> None:
    """Say what moved in a system specification, and what that puts back to owed.

    Exit status: 0 answered, 1 input refused, 2 wrong usage, 4 a gate failed.
    """
    click.get_current_context().meta.update({STRICT_REQUIRES: strict_requires, LENIENT: lenient})


def run() -> None:
    """The program: `main`, in a process of its own."""
    # A model is a great many small objects that live to the end, and collecting would only visit them again.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    second_core.allow()
    # Output is UTF-8 whatever the locale, so that reports are the same bytes everywhere.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        main(prog_name="ess")
    except SystemExit as leaving:
        _leave_threads_behind(leaving.code)
        raise
    except OSError as problem:
        _give_up(problem)


def _leave_threads_behind(status: object) -> None:
    """Python waits for every thread, and one that a target started may never end."""
    if sum(not each.daemon for each in threading.enumerate()) > 1:
        timer = threading.Timer(_SECONDS_TO_EXIT, os._exit, [status if isinstance(status, int) else REFUSED])
        timer.daemon = True
        timer.start()


def _give_up(problem: OSError) -> None:
    """Such as a full disk behind standard output, which Python would try to flush once more as it exits."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    place = f"{problem.filename!r}: " if problem.filename else ""
    print(f"Error: {place}{problem.strerror or problem}", file=sys.stderr)
    sys.exit(REFUSED)
