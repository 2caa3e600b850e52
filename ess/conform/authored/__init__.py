"""Scenarios that a person wrote, `ess-scenario/1` to `/7`, turned into ordinary ones.

`syntax` is what a file may hold. `lowering` reads one, with `acts` for its timeline and `script` for values.
"""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable, Mapping
from itertools import islice
from pathlib import Path
from typing import Self, TypeAlias

from attrs import frozen
from msgspec.structs import replace

from ess.compiler import limits, tree_at
from ess.compiler.diagnostics import Code, Diagnostic, Nearest, Severity, SpecificationError, Tolerance
from ess.compiler.findings import Findings
from ess.compiler.inputs import scenario_files
from ess.compiler.source_file import SourceFile
from ess.compiler.trees import Tree
from ess.conform.authored.lowering import lower
from ess.conform.suite import AUTHORED, Obstacle, Refusal, Scenario, Suite
from ess.errors import EssError
from ess.model.refs import Kind, Ref
from ess.model.system import Model
from ess.semantics import Program

ScenarioPlace: TypeAlias = "str | os.PathLike[str] | ScenarioFiles"


@frozen
class ScenarioFiles:
    """Read, and not yet held against a specification."""

    files: Mapping[str, SourceFile]
    tree: Tree

    @classmethod
    def at(cls, place: ScenarioPlace) -> ScenarioFiles:
        """A file, a folder or `REF:PATH`. Raises `SpecificationError` if it has no scenario file."""
        return place if isinstance(place, ScenarioFiles) else cls.of(tree_at(place))

    @classmethod
    def of(cls, tree: Tree) -> Self:
        findings = Findings(tree.label, Tolerance.STRICT)
        return cls({name: findings.files[name] for name in scenario_files(tree, findings)}, tree)

    def as_of(self, old: Tree, new: Tree) -> ScenarioFiles:
        """As the `old` specification had them, if git or their place inside the `new` one can tell.

        Where they cannot be read there are none, so that each scenario counts as new.
        """
        from ess.compiler.git import Revision

        place, home = Path(self.tree.root, self.tree.only_file or "").resolve(), Path(new.root).resolve()
        if place.is_relative_to(home):
            place = Path(old.root, place.relative_to(home))
        elif not isinstance(old, Revision):
            return self
        try:
            return self.of(Revision.of(old.ref, place) if isinstance(old, Revision) else tree_at(place))
        except EssError:
            return ScenarioFiles({}, self.tree)

    def compiled(self, model: Model) -> Authored:
        program, read = Program(model), dict[str, _Read]()
        clashes = []
        for name, file in self.files.items():
            findings = Findings(self.tree.label, Tolerance.STRICT)
            findings.files[name] = file
            this = _Read(name, findings, lower(name, findings, program))
            if this.id in read and this.scenario is not None:
                message = f"`{this.id}` is also the scenario of {self.tree.label(read[this.id].name)}"
                findings.top_of(name).error(Code.DUPLICATE_DECLARATION, message, "scenario")
            if read.setdefault(this.id, this) is not this:
                clashes.append(this)
        return Authored((*read.values(), *clashes))


@frozen
class _Read:
    name: str
    findings: Findings
    scenario: Scenario | None

    @property
    def file(self) -> SourceFile:
        return self.findings.files[self.name]

    @property
    def id(self) -> str:
        return f"{self.file.get('domain')}{AUTHORED}{self.file.get('scenario')}"

    @property
    def errors(self) -> list[Diagnostic]:
        return self.findings.diagnostics(Severity.ERROR)


@frozen
class Authored:
    """Scenario files, held against one revision."""

    _read: tuple[_Read, ...] = ()

    @property
    def scenarios(self) -> dict[str, Scenario]:
        """By id: those without an error."""
        return {each.id: each.scenario for each in self._read if each.scenario and not each.errors}

    @property
    def warnings(self) -> list[Diagnostic]:
        return _first(each.findings.diagnostics(Severity.WARNING) for each in self._read)

    def raise_errors(self) -> None:
        _raise(self._read, self.warnings)

    def check_covers(self, refused: Collection[str]) -> None:
        """`refused` has the ids that synthesis refuses. Raises every error of the files."""
        for each in self._read:
            for name in each.scenario.authored.covers if each.scenario and each.scenario.authored else ():
                if name not in refused:
                    hint = Nearest(name, refused, "`ess conform synthesize` lists what is; delete this entry")
                    message = f"`{name}` is not refused, so there is nothing to cover"
                    each.findings.top_of(each.name).error(
                        Code.UNDECLARED_REFERENCE, message, "covers", name, hint=hint
                    )
        self.raise_errors()

    def broken_since(self, earlier: Authored) -> list[Refusal]:
        """For each file that is as it was, and that only this revision refuses. Any other error is raised."""
        stood = {each.file.text for each in earlier._read if not each.errors}
        _raise((each for each in self._read if each.file.text not in stood), ())
        return [
            Refusal(
                each.id,
                Ref(Kind.DOMAIN, each.file.get("domain")),
                str(errors[0]),
                "edit the file",
                Obstacle.UNDETERMINED,
            )
            for each in self._read
            if (errors := each.errors)
        ]

    def joined(self, suite: Suite, refusals: Iterable[Refusal] = ()) -> Suite:
        if not self._read:
            return suite
        scenarios = dict(sorted({**suite.scenarios, **self.scenarios}.items()))
        return replace(suite, scenarios=scenarios, refusals=(*suite.refusals, *refusals))


def _raise(read: Iterable[_Read], warnings: Iterable[Diagnostic]) -> None:
    if errors := _first(each.errors for each in read):
        raise SpecificationError(errors, warnings)


def _first(groups: Iterable[list[Diagnostic]]) -> list[Diagnostic]:
    return list(islice((each for group in groups for each in group), limits.DIAGNOSTICS))
