"""Files or a git revision in; a model out, or every diagnostic at once."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from ess.compiler.diagnostics import Code, Diagnostic, Severity, SpecificationError, Tolerance, refusal
from ess.compiler.findings import Findings
from ess.compiler.inputs import gather
from ess.compiler.source_file import SourceFile
from ess.compiler.trees import Folder, Texts, Tree
from ess.model.refs import Ref
from ess.model.sharing import Memo

if TYPE_CHECKING:
    from ess.model.system import Model

__all__ = [
    "Compiled",
    "Compiler",
    "Diagnostic",
    "Severity",
    "SpecificationError",
    "Tolerance",
    "compile_alone",
    "earlier_tree",
    "load",
    "load_texts",
    "tree_at",
]


class Compiled:
    def __init__(self, model: Model, tree: Tree, findings: Findings) -> None:
        self.model, self.tree, self.findings = model, tree, findings

    @property
    def warnings(self) -> list[Diagnostic]:
        return self.findings.diagnostics(Severity.WARNING)

    def warning(self, code: str, message: str, construct: Ref, key: str) -> Diagnostic:
        """One more, about a key of a construct of the model."""
        found = self.model.locate(construct, key)
        if found is None:
            return Diagnostic(Severity.WARNING, code, message)
        line = self.findings.files[found.file].line(found.line)
        return Diagnostic(
            Severity.WARNING, code, message, found._replace(file=self.tree.label(found.file)), line
        )


class Compiler:
    """For several revisions. What they have in common is parsed, lowered and digested once."""

    def __init__(self) -> None:
        self._parse = cache(SourceFile)
        self._memo: Memo = {}

    def compile(self, tree: Tree, tolerance: Tolerance = Tolerance.STRICT) -> Compiled:
        return _compile(tree, tolerance, self._parse, self._memo)


def compile_alone(tree: Tree, tolerance: Tolerance = Tolerance.STRICT) -> Compiled:
    """Keeps nothing for another revision, and so is quicker for one."""
    return _compile(tree, tolerance, SourceFile, None)


def _compile(
    tree: Tree, tolerance: Tolerance, parse: Callable[[str], SourceFile], memo: Memo | None
) -> Compiled:
    findings = Findings(tree.label, tolerance)
    names = gather(tree, parse, findings)
    # Only now, so that the program can import it while its second core parses.
    from ess.compiler.lowering import lower

    model = lower(names, findings, memo)
    findings.raise_errors()
    return Compiled(model, tree, findings)


def load(path: str | os.PathLike[str], *, revision: str | None = None, lenient: bool = False) -> Model:
    """Compile the specification at `path`, as it is or as a git `revision` has it.

    Raises `SpecificationError`, which holds every error. With `lenient`, a mistake is no error, and what
    it spoils is compared as data.
    """
    return compile_alone(tree_at(path, revision), Tolerance.lenient_if(lenient)).model


def load_texts(texts: Mapping[str, str], *, lenient: bool = False) -> Model:
    """Compile files that are given by name and content."""
    return compile_alone(Texts(texts), Tolerance.lenient_if(lenient)).model


def tree_at(path: str | os.PathLike[str], revision: str | None = None) -> Tree:
    """A file, a folder, or `REF:PATH` as git spells it."""
    written = os.fspath(path)
    if revision is None and os.path.lexists(written):
        return Folder(Path(written))
    ref, colon, inside = written.partition(":")
    if revision is None and not (ref and colon):
        raise refusal(Code.UNREADABLE_INPUT, f"{written}: no such file or folder")

    from ess.compiler.git import Revision

    return Revision(ref, inside) if revision is None else Revision.of(revision, Path(written))


def earlier_tree(old: str, path: str | os.PathLike[str]) -> Tree:
    """`old` is a path, `REF:PATH`, or a git ref at which to read `path`."""
    return tree_at(old) if ":" in old or os.path.lexists(old) else tree_at(path, old)
