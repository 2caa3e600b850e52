"""What `--from` runs: the scenarios of the new revision that the changes since an earlier one make due."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from enum import StrEnum
from pathlib import Path

from attrs import frozen

from ess.closure.code import ChangedFile, changed_code
from ess.closure.owing import impact
from ess.compiler import Compiler, Tolerance, earlier_tree, tree_at
from ess.compiler.trees import Tree
from ess.conform.runner import DEADLINE, Result, Run, run
from ess.conform.suite import Suite
from ess.conform.synthesis import synthesize
from ess.conform.target import Target
from ess.model.system import Model


class Scope(StrEnum):
    EXERCISED = "exercised"
    OWED = "owed"
    """All that is exercised too."""


@frozen
class Due:
    suite: Suite
    """The new revision's."""
    names: frozenset[str]


def due(
    before: Model, after: Model, suite: Suite, scope: Scope = Scope.OWED, code: Sequence[ChangedFile] = ()
) -> Due:
    """Of `after`'s own `suite`. A scenario that `before` did not oblige is in every scope."""
    found = impact(before, after, thorough=suite.provenance.thorough, code=code, prove=False)
    reached = {*found.exercised, *(found.owed if scope is Scope.OWED else ())}
    names = (name for name in suite.scenarios if name in reached or name not in found.suite.scenarios)
    return Due(suite, frozenset(names))


def due_since(old: str, tree: Tree, after: Model, suite: Suite, scope: Scope, compiler: Compiler) -> Due:
    """`old` is a path, `REF:PATH`, or a git ref at which to read `tree`, which `after` was compiled from."""
    earlier = earlier_tree(old, Path(tree.root, tree.only_file or ""))
    before = compiler.compile(earlier, Tolerance.EARLIER).model
    return due(before, after, suite, scope, changed_code(earlier, tree, (before, after)))


def run_from(
    old: str | os.PathLike[str],
    path: str | os.PathLike[str],
    target: Target,
    *,
    scope: str = Scope.OWED,
    thorough: bool = False,
    deadline: float = DEADLINE,
    on_result: Callable[[Result], object] | None = None,
) -> Run:
    """Run what `ess conform run PATH --from OLD` runs. `old` is a path, `REF:PATH` or a git ref."""
    compiler, tree = Compiler(), tree_at(path)
    model = compiler.compile(tree).model
    found = due_since(
        os.fspath(old), tree, model, synthesize(model, thorough=thorough), Scope(scope), compiler
    )
    names = [name for name in found.suite.scenarios if name in found.names]
    return run(found.suite, target, only=names, model=model, deadline=deadline, on_result=on_result)
