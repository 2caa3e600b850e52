"""The scenarios that the pytest plugin turns into tests."""

from __future__ import annotations

import os
import traceback
from functools import cache
from pathlib import Path

from attrs import frozen

from ess.compiler import Compiler, tree_at
from ess.conform.evidence import Recorder
from ess.conform.runner import Result, run, select
from ess.conform.settings import is_thorough
from ess.conform.suite import Suite
from ess.conform.synthesis import synthesize
from ess.conform.target import Target
from ess.model.system import Model
from ess.report.run import explanation


@frozen(repr=False, eq=False)
class Obligation:
    name: str
    is_due: bool
    suite: Suite
    model: Model
    path: Path

    def __repr__(self) -> str:
        return f"<scenario {self.name}>"

    def run(self, target: Target, deadline: float, evidence: Path | None) -> Result:
        ran = run(self.suite, target, only=[self.name], model=self.model, deadline=deadline)
        result = ran.results[self.name]
        if evidence is not None:
            with Recorder(evidence, self.suite.provenance, ran.implementation) as recorder:
                recorder.add(result)
        return result

    def explained(self, result: Result) -> str:
        """Why it did not pass."""
        assert result.problem is not None
        heading = f"{result.status}: {self.suite.scenarios[self.name].purpose}"
        raised = traceback.format_exception(result.problem.exception) if result.problem.exception else []
        return "\n".join(
            [heading, *explanation(result.problem, os.path.relpath(self.path)), "".join(raised)]
        ).rstrip()


class Obligations:
    """With `old`, only the scenarios that the changes since then put in `scope` are due."""

    def __init__(self, old: str | None, scope: str | None) -> None:
        self.old, self.scope, self.of = old, scope, cache(self._synthesized)

    def _synthesized(self, path: Path, asked: bool | None, scenarios: Path | None) -> list[Obligation]:
        compiler, thorough = Compiler(), is_thorough(path, asked)
        compiled = compiler.compile(tree_at(path))
        model = compiled.model
        if self.old is None:
            suite, reached = synthesize(model, thorough=thorough, scenarios=scenarios), None
        else:
            from ess.closure import Scope, due, impact_since

            since = impact_since(self.old, compiled, compiler, thorough=thorough, scenarios=scenarios)
            found = due(since, Scope(self.scope or Scope.OWED))
            suite, reached = found.suite, found.names
        return [
            Obligation(name, reached is None or name in reached, suite, model, path)
            for name in select(suite).names
        ]
