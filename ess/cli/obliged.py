"""What `ess conform run` and `status` share: the suite in question, what a revision reached, the clock."""

from __future__ import annotations

from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import click

from ess.cli.conventions import progress
from ess.cli.loading import load_earlier, load_model
from ess.conform.suite import Suite, SuiteError
from ess.conform.suite_file import read_suite
from ess.model.system import Model
from ess.report.terminal import harmless

_Function = TypeVar("_Function", bound=Callable[..., Any])


class Obliged(NamedTuple):
    suite: Suite
    model: Model | None
    reached: frozenset[str] | None
    """With `--from`: the scenarios that are owed or new."""

    @property
    def is_stale(self) -> bool:
        return self.model is not None and self.model.digest != self.suite.provenance.spec_digest

    @property
    def staleness(self) -> str:
        digests = (self.suite.provenance.spec_digest, self.model.digest if self.model else "")
        return "the suite is for digest {:.12}, and the specification's is {:.12}".format(*digests)


def suite_options(verb: _Function) -> _Function:
    """The arguments `path`, `suite_file`, `thorough` and `old`, which `obliged` takes."""
    options = (
        click.option("--path", type=click.Path(), help="The specification: a file, a directory or REF:PATH."),
        click.option(
            "--suite",
            "suite_file",
            type=click.Path(path_type=Path),
            help="A suite file, or its directory.  [default: synthesized from --path]",
        ),
        click.option("--thorough", is_flag=True, help="Synthesize the thorough suite."),
        click.option(
            "--from",
            "old",
            type=click.Path(),
            metavar="OLD",
            help="An earlier revision, as a path, REF:PATH or a git ref: what did the changes since reach?",
        ),
    )
    for option in reversed(options):
        verb = option(verb)
    return verb


def obliged(path: str | None, suite_file: Path | None, thorough: bool, old: str | None) -> Obliged:
    if path is None and suite_file is None:
        raise click.UsageError("name a specification with --path, or a suite with --suite")
    if path is None and old is not None:
        raise click.UsageError("--from needs --path, the revision to compare it with")
    if thorough and suite_file is not None:
        raise click.UsageError("--thorough synthesizes a suite, so it cannot go with --suite")
    if path is None:
        assert suite_file is not None
        return Obliged(read_suite(suite_file), None, None)
    model = load_model(path)
    found = Obliged(
        _synthesized(model, thorough) if suite_file is None else read_suite(suite_file), model, None
    )
    if (system := found.suite.provenance.system) != model.system:
        raise SuiteError(f"the suite is for the system `{system}`, not `{model.system}`")
    if old is None:
        return found
    if found.is_stale:
        raise SuiteError(f"{found.staleness}; --from needs the new revision's suite, or no --suite")
    from ess.closure import due

    return found._replace(reached=due(load_earlier(old, path), model, found.suite))


def _synthesized(model: Model, thorough: bool) -> Suite:
    from ess.conform.synthesis import synthesize

    return synthesize(model, thorough=thorough, progress=progress)


def now_option(meaning: str) -> Callable[[_Function], _Function]:
    return click.option(
        "--now", type=_moment, metavar="TIME", help=f"{meaning}: an ISO date or time, by default in UTC."
    )


def _moment(written: str) -> datetime:
    try:
        moment = datetime.fromisoformat(written.strip().upper())
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise ValueError(f"`{written}` is not a time such as 2030-01-31 or 2030-01-31T09:30:00Z") from None


def warn(message: str) -> None:
    click.echo(harmless(f"warning: {message}"), err=True)
