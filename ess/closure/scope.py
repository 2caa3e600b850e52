"""What `--from` runs: the scenarios of the new revision that the changes since an earlier one make due."""

from __future__ import annotations

import os
from collections.abc import Callable
from enum import StrEnum
from pathlib import Path

from attrs import frozen
from msgspec.structs import replace

from ess.closure.code import changed_code
from ess.closure.owing import Impact, impact
from ess.compiler import Compiled, Compiler, Tolerance, earlier_tree, tree_at
from ess.conform.authored import ScenarioFiles, ScenarioPlace
from ess.conform.runner import DEADLINE, Result, Run, run
from ess.conform.settings import is_thorough
from ess.conform.suite import Suite
from ess.conform.synthesis import Refused
from ess.conform.target import Target
from ess.model.progress import Progress


class Scope(StrEnum):
    EXERCISED = "exercised"
    OWED = "owed"
    """All that is exercised too."""


@frozen
class Due:
    suite: Suite
    """The new revision's, with the witnesses."""
    names: frozenset[str]


def due(found: Impact, scope: Scope = Scope.OWED, stored: Suite | None = None) -> Due:
    """Of the new revision's suite, or a `stored` one. What is new, and each witness, is in every scope."""
    suite = stored or found.new_suite
    reached = {*found.exercised, *(found.owed if scope is Scope.OWED else ())}
    names = (name for name in suite.scenarios if name in reached or name not in found.suite.scenarios)
    witnesses = found.witness_suite.scenarios
    return Due(replace(suite, scenarios={**suite.scenarios, **witnesses}), frozenset({*names, *witnesses}))


def impact_since(
    old: str,
    new: Compiled,
    compiler: Compiler,
    *,
    thorough: bool = False,
    scenarios: ScenarioPlace | None = None,
    progress: Progress | None = None,
) -> Impact:
    """`old` is a path, `REF:PATH`, or a git ref at which to read the files that `new` was compiled from."""
    earlier = earlier_tree(old, Path(new.tree.root, new.tree.only_file or ""))
    revisions = compiler.compile(earlier, Tolerance.EARLIER).model, new.model
    code = changed_code(earlier, new.tree, revisions)
    files = None if scenarios is None else ScenarioFiles.at(scenarios)
    pair = files and (files.as_of(earlier, new.tree), files)
    found = impact(*revisions, thorough=thorough, scenarios=pair, code=code, prove=False, progress=progress)
    if files is not None:
        # These are about to be run, so one that the changes have broken is an error, and not just dropped.
        files.compiled(new.model).check_covers(Refused(new.model, found.new_suite))
    return found


def run_from(
    old: str | os.PathLike[str],
    path: str | os.PathLike[str],
    target: Target,
    *,
    scope: str = Scope.OWED,
    thorough: bool | None = None,
    scenarios: ScenarioPlace | None = None,
    deadline: float = DEADLINE,
    on_result: Callable[[Result], object] | None = None,
) -> Run:
    """Run what `ess conform run PATH --from OLD` runs. `old` is a path, `REF:PATH` or a git ref."""
    compiler = Compiler()
    new = compiler.compile(tree_at(path))
    thorough = is_thorough(Path(path), thorough)
    since = impact_since(os.fspath(old), new, compiler, thorough=thorough, scenarios=scenarios)
    found = due(since, Scope(scope))
    names = [name for name in found.suite.scenarios if name in found.names]
    return run(found.suite, target, only=names, model=new.model, deadline=deadline, on_result=on_result)
