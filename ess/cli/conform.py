"""`ess conform`: the verbs about conformance suites."""

from __future__ import annotations

import click

from ess.cli.group import Verb, Verbs

_VERBS = {
    "synthesize": Verb("synthesize", "Write the suite that a specification obliges."),
    "run": Verb("run", "Run scenarios against a target."),
    "status": Verb("status", "Say where each scenario stands, given the evidence."),
}


@click.group("conform", cls=Verbs, verbs=_VERBS)
def command() -> None:
    """Write conformance suites, run them, and see where they stand."""
