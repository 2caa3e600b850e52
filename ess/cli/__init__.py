"""The `ess` command. Each verb is a thin module, imported only when it runs."""

from __future__ import annotations

import atexit
import gc
import io
import sys

import click

from ess.cli.group import Verb, Verbs

_OBJECTS_BETWEEN_COLLECTIONS = 2_000_000

VERBS = {
    "impact": Verb("impact", "List the scenarios that a revision puts back to owed, and why."),
    "diff": Verb("diff", "Say what changed between two revisions, and whom it breaks."),
    "validate": Verb("validate", "Check a specification, and report every error."),
    "compile": Verb("compile", "Print the compiled model, or its digest."),
    "init": Verb("init", "Start a small working specification."),
    "schema": Verb("schema", "Print a JSON Schema for specification files."),
    "graph": Verb("graph", "Print what depends on what, as Mermaid or DOT."),
    "conform": Verb("conform", "Write conformance suites, run them, and see where they stand."),
    "regen": Verb("regen", "Tell an agent that regenerates code what changed.", extra="regen"),
    "revise": Verb("revise", "Find instruction files that slip, and have them rewritten.", extra="revise"),
    "verify": Verb("verify", "The Rust tool's spelling of diff, impact and conform.", hidden=True),
    "specify": Verb("specify", "The Rust tool's spelling of validate and compile.", hidden=True),
}


@click.group(cls=Verbs, verbs=VERBS, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="ess")
def main() -> None:
    """Say what moved in a system specification, and what that puts back to owed.

    Exit status: 0 answered, 1 input refused, 2 wrong usage, 4 a gate failed.
    """


def run() -> None:
    """The program: `main`, in a process of its own."""
    # A model is a great many small objects that live to the end, and collecting would only visit them again.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    # Output is UTF-8 whatever the locale, so that reports are the same bytes everywhere.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    main(prog_name="ess")
