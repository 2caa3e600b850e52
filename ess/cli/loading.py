"""The options that name a specification, or two revisions of one."""

from __future__ import annotations

import contextlib
import functools
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click
from attrs import evolve, frozen

from ess import second_core
from ess.cli.conventions import LENIENT, STRICT_REQUIRES, tell, warn
from ess.compiler import Compiled, Compiler, Severity, SpecificationError, compile_alone, tree_at
from ess.compiler.diagnostics import Code, Diagnostic, Tolerance
from ess.compiler.inputs import lists_scenarios, possible_files
from ess.compiler.trees import Folder, Tree

if TYPE_CHECKING:
    from ess.model.system import Model

_Function = TypeVar("_Function", bound=Callable[..., Any])
_WORTH_A_FORK = 500
"""Commands."""
_FOR_VERDICTS = ("ess.delta.compatibility", "ess.delta.proofs", "ess.logic.encoding", "ess.report.delta_text")
PLACE = "a file, a folder or REF:PATH"


@frozen
class Revisions:
    before: Model
    after: Model
    places: tuple[str, ...]
    """As the options name them."""
    folder: str
    """The new revision's, from the current directory."""
    is_new: bool = False
    """There is no old revision, so `before` is a system that declares nothing."""
    trees: tuple[Tree, Tree] | None = None
    """What each was compiled from, unless `is_new`."""

    def files(self) -> list[Path]:
        return files_of(*self.places)

    def digesting(self) -> contextlib.AbstractContextManager[None]:
        """For the revision that was compiled last."""
        return _digesting(self.before if "digest" in vars(self.after) else self.after)

    def root(self) -> str:
        """The new revision's folder, from the top of its repository."""
        from ess.compiler.git import path_in_repository

        return path_in_repository(self.folder)


@contextlib.contextmanager
def _digesting(model: Model) -> Iterator[None]:
    """The second core works out the digest while the block runs."""
    if len(model.commands) <= _WORTH_A_FORK or not second_core.is_free():
        yield
        return
    # What the copy would note for the other revision's digest could not be handed back.
    with second_core.ahead(lambda: evolve(model, memo=None).digest) as digest:
        yield
        # Where the cached property keeps it.
        vars(model)["digest"] = digest()


def one_path(named: str | None, bare: str | None) -> str | None:
    if named is not None and bare is not None:
        raise click.UsageError("name the specification once, with --path or without")
    return bare if named is None else named


def path_option(verb: _Function) -> _Function:
    """`--path P`, or a bare `P`, as the argument `path`."""

    @click.option("--path", "named", type=click.Path(), help=f"The specification: {PLACE}.  [default: .]")
    @click.argument("bare", metavar="[PATH]", required=False, type=click.Path())
    @functools.wraps(verb)
    def with_path(named: str | None, bare: str | None, **rest: Any) -> None:
        path = one_path(named, bare)
        verb(path="." if path is None else path, **rest)

    return with_path  # type: ignore[return-value]


scenarios_option = click.option(
    "--scenarios", type=click.Path(), metavar="PLACE", help=f"Also the authored scenarios of {PLACE}."
)


def thorough_option(meaning: str) -> Callable[[_Function], _Function]:
    """As `thorough: bool | None`."""
    return click.option(
        "--thorough/--no-thorough", default=None, help=f"{meaning}  [default: as in pyproject.toml]"
    )


def revision_options(verb: Callable[..., None]) -> Callable[..., None]:
    """Hands the verb `revisions: Revisions`."""

    @click.option("--from", "old", type=click.Path(), metavar="OLD", help=f"The old revision: {PLACE}.")
    @click.option("--to", "--path", "new", type=click.Path(), metavar="NEW", help="The new one, likewise.")
    @click.option(
        "--against",
        metavar="REF",
        help="Compare PATH, by default here, with what this git ref has there. `main...` is the merge base.",
    )
    @click.option("--allow-new", is_flag=True, help="Pass a specification that --against does not have yet.")
    @click.argument("bare", metavar="[PATH]", required=False, type=click.Path())
    @functools.wraps(verb)
    def with_revisions(
        old: str | None, new: str | None, against: str | None, allow_new: bool, bare: str | None, **rest: Any
    ) -> None:
        path = one_path(new, bare)
        second_core.will_import("ess.compiler.lowering", *_FOR_VERDICTS)
        if against is not None and old is None:
            revisions = _against(against, path or ".", allow_new)
        elif against is None and old is not None and path is not None and not allow_new:
            revisions = _between(old, path)
        else:
            raise click.UsageError(
                "name the revisions with --from OLD --to NEW, or with --against REF [--allow-new] [PATH]"
            )
        verb(revisions=revisions, **rest)

    return with_revisions


def _between(old: str, new: str) -> Revisions:
    compiler = Compiler()
    before = compiler.compile(tree_at(old), Tolerance.EARLIER)
    with _digesting(before.model):
        after = compile_current(new, compiler)
    return Revisions(before.model, after.model, (old, new), after.tree.root, trees=(before.tree, after.tree))


def _against(ref: str, path: str, allow_new: bool) -> Revisions:
    from ess.compiler.git import MERGE_BASE, Revision, predecessor
    from ess.model.system import Model

    compiler = Compiler()
    after = compile_current(path, compiler)
    model, folder = after.model, after.tree.root
    tree = predecessor(ref, Path(path), model.system) if allow_new else Revision.of(ref, Path(path))
    if tree is None:
        tell(f"`{model.system}` is new since `{ref}`: nothing relied on it, so no gate applies")
        return Revisions(
            Model(model.system, model.version, model.format), model, (path,), folder, is_new=True
        )
    if tree.is_ahead():
        warn(
            f"`{ref}` has changes to the specification that HEAD lacks, and they show here reversed; "
            f"for this branch's own, use --against {ref}{MERGE_BASE}"
        )
    with _digesting(model):
        before = compiler.compile(tree, Tolerance.EARLIER)
    return Revisions(before.model, model, (path,), folder, trees=(tree, after.tree))


def compile_at(path: str, compiler: Compiler | None = None) -> Compiled:
    flags = click.get_current_context().meta
    second_core.will_import("ess.compiler.lowering")
    compiled = (compiler.compile if compiler else compile_alone)(
        tree_at(path), Tolerance.lenient_if(flags.get(LENIENT, False))
    )
    if flags.get(STRICT_REQUIRES):
        for unmet in (each for each in compiled.warnings if each.code == Code.UNMET_REQUIREMENT):
            error = Diagnostic(Severity.ERROR, unmet.code, unmet.message, unmet.location, unmet.source_line)
            raise SpecificationError([error])
    return compiled


def compile_current(path: str, compiler: Compiler | None = None) -> Compiled:
    compiled = compile_at(path, compiler)
    if count := compiled.findings.warning_count:
        warn(f"the specification has {count} warning(s), which `ess validate` shows")
    return compiled


def mention_scenarios_left_out(compiled: Compiled) -> None:
    if lists_scenarios(compiled.findings):
        warn("the manifest lists authored scenarios, which are left out without --scenarios")


def load_model(path: str) -> Model:
    return compile_current(path).model


def files_of(*places: str | None) -> list[Path]:
    """The files on disk of these specifications, which no output may replace."""
    trees = [Folder(Path(place)) for place in places if place is not None and os.path.lexists(place)]
    return [tree.folder / name for tree in trees for name in possible_files(tree)]
