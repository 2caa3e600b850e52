"""What `ess conform run` and `status` share: the suite in question, what a revision reached, the clock."""

from __future__ import annotations

import functools
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypeVar

import click
from attrs import evolve, frozen

from ess.cli.conventions import progress, warn
from ess.cli.loading import (
    PLACE,
    compile_current,
    files_of,
    mention_scenarios_left_out,
    one_path,
    scenarios_option,
    thorough_option,
)
from ess.compiler import Compiler
from ess.compiler.inputs import HEADER, MANIFEST
from ess.conform.gaps import Gaps, gaps_in, waivers_in
from ess.conform.settings import Settings, is_thorough, settings_at
from ess.conform.suite import Suite, SuiteError
from ess.conform.suite_file import read_suite, suite_path
from ess.model.system import Model

_Function = TypeVar("_Function", bound=Callable[..., Any])


@frozen
class Obliged:
    suite: Suite
    model: Model | None
    reached: frozenset[str] | None = None
    """With `--from`: the scenarios that are in the scope."""
    edited: tuple[str, ...] = ()
    """Authored scenarios that a stored suite lacks, or does not have as their files now do."""

    @property
    def is_stale(self) -> bool:
        is_of_another = self.model is not None and self.model.digest != self.suite.provenance.spec_digest
        return is_of_another or bool(self.edited)

    @property
    def staleness(self) -> str:
        digests = (self.suite.provenance.spec_digest, self.model.digest if self.model else "")
        if digests[0] == digests[1]:
            return f"the suite does not have `{self.edited[0]}` as its file now does"
        return "the suite is for digest {:.12}, and the specification's is {:.12}".format(*digests)


@frozen
class SuiteOptions:
    """Where the suite comes from. Nothing is read until `obliged` is called."""

    path: str | None
    suite_file: Path | None
    thorough: bool | None
    old: str | None
    scope: str | None = None
    scenarios: str | None = None

    def files(self) -> list[Path]:
        return [
            *files_of(self.path, self.old, self.scenarios),
            *([suite_path(self.suite_file)] if self.suite_file else []),
        ]

    def or_here(self) -> SuiteOptions:
        """With the specification in the current folder, if none is named and there is one."""
        is_here = self.path is None and (Path(HEADER).exists() or Path(MANIFEST).exists())
        return evolve(self, path=".") if is_here else self

    def obliged(self) -> Obliged:
        self._check()
        if self.path is None:
            assert self.suite_file is not None
            if self.scenarios is not None:
                warn("--scenarios has no effect on a suite file, unless --path is given to compare it with")
            return Obliged(read_suite(self.suite_file), None)
        compiler = Compiler()
        compiled = compile_current(self.path, compiler)
        model = compiled.model
        stored = self._stored(self.suite_file, model) if self.suite_file else None
        if stored is None and self.scenarios is None:
            mention_scenarios_left_out(compiled)
        if self.old is None:
            return stored or Obliged(self._synthesized(model), model)
        if stored and stored.is_stale:
            raise SuiteError(f"{stored.staleness}; --from needs the new revision's suite, or no --suite")
        from ess.closure import Scope, due, impact_since

        thorough = stored.suite.provenance.thorough if stored else is_thorough(Path(self.path), self.thorough)
        since = impact_since(
            self.old, compiled, compiler, thorough=thorough, scenarios=self.scenarios, progress=progress
        )
        found = due(since, Scope(self.scope or Scope.OWED), stored.suite if stored else None)
        return Obliged(found.suite, model, found.names)

    def settings(self) -> dict[Path, Settings]:
        return settings_at(Path(self.path or self.suite_file or ""), Path())

    def gaps(self, found: Obliged) -> Gaps:
        refused, settings = None, self.settings()
        if found.model is not None and any(each.waive for each in settings.values()):
            from ess.conform.synthesis import Refused

            refused = Refused(found.model, None if self.suite_file else found.suite)
        return gaps_in(found.suite, set(waivers_in(settings, found.suite, refused)))

    def _stored(self, file: Path, model: Model) -> Obliged:
        """It runs as it is. Scenario files only show whether it is stale."""
        suite = read_suite(file)
        if (system := suite.provenance.system) != model.system:
            raise SuiteError(f"the suite is for the system `{system}`, not `{model.system}`")
        if self.scenarios is None:
            return Obliged(suite, model)
        from ess.conform.authored import ScenarioFiles

        (authored := ScenarioFiles.at(self.scenarios).compiled(model)).raise_errors()
        held = {name: each.digest for name, each in suite.scenarios.items()}
        return Obliged(
            suite,
            model,
            edited=tuple(name for name, each in authored.scenarios.items() if held.get(name) != each.digest),
        )

    def _check(self) -> None:
        if self.path is None and self.suite_file is None:
            raise click.UsageError("name a specification, or a suite with --suite")
        if self.path is None and self.old is not None:
            raise click.UsageError("--from needs --path, the revision to compare it with")
        if self.scope is not None and self.old is None:
            raise click.UsageError("--scope needs --from, the revision that the changes are since")
        if self.thorough and self.suite_file is not None:
            raise click.UsageError("--thorough synthesizes a suite, so it cannot go with --suite")

    def _synthesized(self, model: Model) -> Suite:
        from ess.conform.synthesis import synthesize

        thorough = is_thorough(Path(self.path or ""), self.thorough)
        return synthesize(model, thorough=thorough, scenarios=self.scenarios, progress=progress)


def suite_options(verb: Callable[..., None]) -> Callable[..., None]:
    """Hands the verb `source: SuiteOptions`."""

    @click.option("--path", "named", type=click.Path(), help=f"The specification: {PLACE}.")
    @click.option(
        "--suite",
        "suite_file",
        type=click.Path(path_type=Path),
        help="A suite file, or its folder.  [default: synthesized from the specification]",
    )
    @thorough_option("Synthesize the thorough suite.")
    @scenarios_option
    @click.option(
        "--from",
        "old",
        type=click.Path(),
        metavar="OLD",
        help="An earlier revision, as a path, REF:PATH or a git ref: what did the changes since reach?",
    )
    @click.option(
        "--scope",
        type=click.Choice(["exercised", "owed"], case_sensitive=False),
        help="With --from: the scenarios that evaluate what changed, or all that depend on it.",
    )
    @click.argument("bare", metavar="[PATH]", required=False, type=click.Path())
    @functools.wraps(verb)
    def with_source(
        named: str | None,
        bare: str | None,
        suite_file: Path | None,
        thorough: bool | None,
        scenarios: str | None,
        old: str | None,
        scope: str | None,
        **rest: Any,
    ) -> None:
        source = SuiteOptions(one_path(named, bare), suite_file, thorough, old, scope, scenarios)
        verb(source=source if suite_file else source.or_here(), **rest)

    return with_source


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
