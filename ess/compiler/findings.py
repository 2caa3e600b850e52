"""Giving a line to what was found in a specification, and to each construct of its model."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping

from ess.compiler import limits
from ess.compiler.diagnostics import Code, Diagnostic, Nearest, Severity, SpecificationError
from ess.compiler.nodes import Steps
from ess.compiler.places import Finding, Log, Place
from ess.compiler.source_file import SourceFile
from ess.model.refs import Kind, Location, Ref

_AT_THE_KEY = (Code.UNKNOWN_KEY, Code.DUPLICATE_KEY, Code.NO_EFFECT)
_OTHER_PLACES = 20


class Findings:
    def __init__(self, label: Callable[[str], str]) -> None:
        self.label = label
        self.files: dict[str, SourceFile] = {}
        self._logs: list[Log] = []
        self._located: list[Diagnostic] = []

    def top_of(self, name: str, *, lenient: bool = False) -> Place:
        log = Log(name, lenient)
        self._logs.append(log)
        return Place(log, (), self.files[name].document.root, {})

    def add_flaws(self, name: str) -> None:
        """Those of the file's YAML."""
        for flaw in self.files[name].document.flaws[: limits.DIAGNOSTICS]:
            location = Location(self.label(name), *flaw.position)
            line = self.files[name].line(location.line)
            self._located.append(
                Diagnostic(Severity.ERROR, flaw.code, flaw.message, location, line, flaw.hint)
            )

    @property
    def warning_count(self) -> int:
        return len(list(self._mistakes(Severity.WARNING)))

    def raise_errors(self) -> None:
        if errors := self.diagnostics(Severity.ERROR):
            raise SpecificationError(errors, self.diagnostics(Severity.WARNING))

    def diagnostics(self, severity: Severity) -> list[Diagnostic]:
        mistakes = list(self._mistakes(severity))
        shown = [each for each in self._located if each.severity is severity]
        left_out = len(shown) + len(mistakes) - limits.DIAGNOSTICS
        shown += map(self._diagnostic, mistakes[: limits.DIAGNOSTICS])
        shown = sorted(dict.fromkeys(shown), key=lambda each: each.location or ())[: limits.DIAGNOSTICS]
        if left_out > 0:
            shown.append(Diagnostic(severity, Code.LIMIT_EXCEEDED, f"{left_out:,} more are not shown"))
        return shown

    def _mistakes(self, severity: Severity) -> Iterator[list[Finding]]:
        by_cause: dict[object, list[Finding]] = {}
        for log in self._logs:
            for finding in log.findings:
                if finding.severity is severity:
                    # A field that is missing is missing for all of its declaration, however often it is read.
                    place = finding.steps[:2] if finding.code is Code.UNKNOWN_FIELD else finding.steps
                    cause = finding.cause or (finding.file, place, finding.message)
                    by_cause.setdefault(cause, []).append(finding)
        return iter(by_cause.values())

    def _diagnostic(self, findings: list[Finding]) -> Diagnostic:
        (location, first), *others = sorted(
            ((self._location(each), each) for each in findings[:_OTHER_PLACES]), key=lambda pair: pair[0]
        )
        hint = first.hint.text() if isinstance(first.hint, Nearest) else first.hint
        line = self.files[first.file].line(location.line)
        also_at = tuple(dict.fromkeys(other for other, _ in others if other != location))
        return Diagnostic(first.severity, first.code, first.message, location, line, hint, also_at)

    def _location(self, finding: Finding) -> Location:
        position = self.files[finding.file].position(finding.steps, of_key=finding.code in _AT_THE_KEY)
        return Location(self.label(finding.file), *position)


_INSIDE: Mapping[Kind, tuple[Kind, tuple[str, ...]]] = {
    Kind.OUTCOME: (Kind.COMMAND, ("outcomes",)),
    Kind.TRANSITION: (Kind.ENTITY, ("lifecycle", "transitions")),
}


class Locations:
    def __init__(
        self, files: Mapping[str, SourceFile], origins: Mapping[tuple[Kind, str], tuple[str, Steps]]
    ) -> None:
        self.files, self.origins = files, origins

    def locate(self, ref: Ref, *path: str) -> Location | None:
        kind, name, steps = ref.kind, ref.name, path
        if kind in _INSIDE:
            kind, way = _INSIDE[kind]
            steps = (*way, ref.member, *path)
        elif kind is Kind.TYPE and (kind, name) not in self.origins:
            # The enum of an entity's states, whose `variants` are written as `states`.
            kind, name, steps = Kind.ENTITY, name.removesuffix(".State"), ("lifecycle", "states", *path[1:])
        if (kind, name) not in self.origins:
            return None
        file, root = self.origins[kind, name]
        return Location(file, *self.files[file].position(root + steps, of_key=True))
