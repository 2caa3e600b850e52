"""The implementation's files that changed since a git revision, and the constructs that claim each."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from attrs import frozen

from ess import git
from ess.compiler.git import Revision
from ess.compiler.trees import Tree
from ess.conform.runner import is_match
from ess.conform.settings import Settings, SettingsError, settings_at
from ess.errors import did_you_mean
from ess.model.refs import Kind, Ref
from ess.model.system import FAMILIES, Model

_CLAIMANTS = [kind for kind in FAMILIES if kind not in (Kind.CONVERSION, Kind.TOPOLOGY)]


@frozen
class ChangedFile:
    name: str
    """From the folder of the `pyproject.toml` that lists it."""
    implements: tuple[Ref, ...] = ()
    """With none, it may implement anything."""


def changed_code(old: Tree, new: Tree, revisions: Sequence[Model]) -> tuple[ChangedFile, ...]:
    """Only git can say what the code was, so there is none against a folder."""
    if not isinstance(old, Revision):
        return ()
    changed: list[ChangedFile] = []
    for file, settings in settings_at(Path(new.root), Path()).items():
        if settings.code or settings.implements:
            names = _changed_names(file.parent, old, new)
            changed += _Project(file, settings, revisions).claimed(names, _held_names(file.parent, old, new))
    return tuple(changed)


def _changed_names(folder: Path, old: Revision, new: Tree) -> set[str]:
    """A moved file counts under both of its names, and so does one that git has not been told of."""
    trees = (old.tree, new.tree) if isinstance(new, Revision) else (old.tree,)
    names = _listed(folder, "diff", "-z", "--name-only", "--no-renames", "--relative", *trees, "--")
    if not isinstance(new, Revision):
        names |= _listed(folder, "ls-files", "-z", "--others", "--exclude-standard")
    return names


def _held_names(folder: Path, old: Revision, new: Tree) -> set[str]:
    names = _listed(folder, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    return names | _listed(folder, "ls-tree", "-z", "-r", "--name-only", old.tree)


def _listed(folder: Path, *words: str) -> set[str]:
    return set(os.fsdecode(git.run(folder, *words)).split("\0")[:-1])


@frozen
class _Project:
    file: Path
    settings: Settings
    revisions: Sequence[Model]

    def claimed(self, changed: set[str], held: set[str]) -> Iterator[ChangedFile]:
        claims: dict[str, list[list[Ref]]] = {
            name: [] for name in self._matching(self.settings.code, changed, held)
        }
        declared = {
            Ref(kind, name) for model in self.revisions for kind in _CLAIMANTS for name in model.family(kind)
        }
        for construct, patterns in self.settings.implements.items():
            constructs = self._named(construct, declared)
            for name in self._matching(patterns, changed, held):
                claims.setdefault(name, []).append(constructs)
        for name, claimants in sorted(claims.items()):
            # A claim that is not understood, such as another system's, narrows nothing.
            known = {ref for each in claimants for ref in each} if all(claimants) else set()
            yield ChangedFile(name, tuple(sorted(known)))

    def _matching(self, patterns: list[str], changed: set[str], held: set[str]) -> list[str]:
        """A pattern that matches no file is a mistake, which would hide every change of the ones meant."""
        from pathspec import GitIgnoreSpec

        try:
            spec = GitIgnoreSpec.from_lines(patterns)
        except ValueError as problem:
            raise SettingsError(self.file, problem) from problem
        for pattern in patterns:
            alone = GitIgnoreSpec.from_lines([pattern])
            if not pattern.startswith("!") and not any(map(alone.match_file, changed | held)):
                problem_text = f"`{pattern}` matches no file that git sees in {self.file.parent}"
                raise SettingsError(self.file, f"{problem_text}; patterns are written as in .gitignore")
        return list(filter(spec.match_file, changed))

    def _named(self, construct: str, declared: set[Ref]) -> list[Ref]:
        found = [ref for ref in declared if is_match(ref.name, construct)]
        if not found and construct.startswith(f"{self.revisions[-1].system}."):
            hint = did_you_mean(construct, {ref.name for ref in declared})
            raise SettingsError(self.file, f"the specification has no `{construct}`{hint}")
        return found
