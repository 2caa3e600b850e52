"""The options that name a specification, or two revisions of one."""

from __future__ import annotations

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import click

from ess.compiler import Compiled, Compiler, earlier_tree, tree_at
from ess.model.system import Model

_Function = TypeVar("_Function", bound=Callable[..., Any])
_PLACE = "a file, a folder or REF:PATH"


class Revisions(NamedTuple):
    before: Model
    after: Model
    root: str
    """The new revision's folder, from the current directory."""


def path_option(verb: _Function) -> _Function:
    """`--path P`, or a bare `P`, as the argument `path`."""

    @click.option("--path", "named", type=click.Path(), help=f"The specification: {_PLACE}.  [default: .]")
    @click.argument("bare", metavar="[PATH]", required=False, type=click.Path())
    @functools.wraps(verb)
    def with_path(named: str | None, bare: str | None, **rest: Any) -> None:
        if named is not None and bare is not None:
            raise click.UsageError("name the specification once, with --path or without")
        verb(path=next((each for each in (named, bare) if each is not None), "."), **rest)

    return with_path  # type: ignore[return-value]


def revision_options(verb: Callable[..., None]) -> Callable[..., None]:
    """Hands the verb `revisions: Revisions`."""

    @click.option("--from", "old", type=click.Path(), metavar="OLD", help=f"The old revision: {_PLACE}.")
    @click.option("--to", "new", type=click.Path(), metavar="NEW", help="The new revision, likewise.")
    @click.option(
        "--against", metavar="REF", help="Compare PATH, by default here, with what this git ref has there."
    )
    @click.argument("path", required=False, type=click.Path())
    @functools.wraps(verb)
    def with_revisions(
        old: str | None, new: str | None, against: str | None, path: str | None, **rest: Any
    ) -> None:
        if against is not None and old is None and new is None:
            trees = (tree_at(path or ".", against), tree_at(path or "."))
        elif against is None and path is None and old is not None and new is not None:
            trees = (tree_at(old), tree_at(new))
        else:
            raise click.UsageError(
                "name the revisions with --from OLD --to NEW, or with --against REF [PATH]"
            )
        compiler = Compiler()
        before, after = (compiler.compile(tree) for tree in trees)
        _mention_warnings(after)
        verb(revisions=Revisions(before.model, after.model, after.tree.root), **rest)

    return with_revisions


def load_model(path: str) -> Model:
    compiled = Compiler().compile(tree_at(path))
    _mention_warnings(compiled)
    return compiled.model


def load_earlier(old: str, path: str) -> Model:
    """`old` is a path, `REF:PATH`, or a git ref at which to read `path`."""
    return Compiler().compile(earlier_tree(old, path)).model


def _mention_warnings(compiled: Compiled) -> None:
    if count := compiled.findings.warning_count:
        click.echo(f"warning: the specification has {count} warning(s), which `ess validate` shows", err=True)


def compile_at(path: str) -> Compiled:
    return Compiler().compile(tree_at(path))


def files_of(path: str) -> list[Path]:
    return [Path(path)]
