"""Giving a line to what was found in a specification, and to each construct of its model."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping

from ess.compiler import limits
from ess.compiler.diagnostics import (
    Code,
    Diagnostic,
    Gravity,
    Nearest,
    Severity,
    SpecificationError,
    Tolerance,
)
from ess.compiler.nodes import Steps
from ess.compiler.places import Finding, Log, Place, Tally
from ess.compiler.reader import Flaw
from ess.compiler.source_file import SourceFile
from ess.model.refs import Kind, Location, Ref

_AT_THE_KEY = (Code.UNKNOWN_KEY, Code.DUPLICATE_KEY, Code.NO_EFFECT)
_OTHER_PLACES = 20
_OF_NAMES_AND_TYPES = (
    Code.UNDECLARED_REFERENCE,
    Code.MISSPELLED_REFERENCE,
    Code.UNKNOWN_FIELD,
    Code.UNKNOWN_STATE,
    Code.TYPE_MISMATCH,
)
"""What is a mistake in a format that we do not know too, unless a key that we do not know may explain it."""


class Findings:
    def __init__(self, label: Callable[[str], str], tolerance: Tolerance) -> None:
        self.label, self.tolerance = label, tolerance
        self.files: dict[str, SourceFile] = {}
        self.tally = Tally()
        self._logs: list[Log] = []
        self._flaws: list[tuple[str, Flaw]] = []

    def top_of(self, name: str, number: int = 1, *, is_future: bool = False) -> Place:
        """`number` is that of the format in which the file is read."""
        log = Log(name, number, is_future, self.tolerance, self.tally)
        self._logs.append(log)
        return Place(log, (), self.files[name].document.root, {})

    def add_flaws(self, name: str) -> None:
        """Those of the file's YAML."""
        self._flaws += [(name, flaw) for flaw in self.files[name].document.flaws[: limits.DIAGNOSTICS]]

    def _of_yaml(self, severity: Severity) -> Iterator[Diagnostic]:
        for name, flaw in self._flaws:
            is_error = flaw.gravity is Gravity.FATAL or self.tolerance is Tolerance.STRICT
            if is_error == (severity is Severity.ERROR):
                location = Location(self.label(name), *flaw.position)
                line = self.files[name].line(location.line)
                yield Diagnostic(severity, flaw.code, flaw.message, location, line, flaw.hint)

    @property
    def warning_count(self) -> int:
        return len([*self._of_yaml(Severity.WARNING), *self._mistakes(Severity.WARNING)])

    def raise_errors(self) -> None:
        if errors := self.diagnostics(Severity.ERROR):
            raise SpecificationError(errors, self.diagnostics(Severity.WARNING))

    def diagnostics(self, severity: Severity) -> list[Diagnostic]:
        mistakes = list(self._mistakes(severity))
        shown = list(self._of_yaml(severity))
        left_out = len(shown) + len(mistakes) - limits.DIAGNOSTICS
        shown += [self._diagnostic(each, severity) for each in mistakes[: limits.DIAGNOSTICS]]
        shown = sorted(dict.fromkeys(shown), key=lambda each: each.location or ())[: limits.DIAGNOSTICS]
        if left_out > 0:
            shown.append(Diagnostic(severity, Code.LIMIT_EXCEEDED, f"{left_out:,} more are not shown"))
        return shown

    def _mistakes(self, severity: Severity) -> Iterator[list[Finding]]:
        by_cause: dict[object, list[Finding]] = {}
        has_unknown_keys = any(each.code is Code.UNKNOWN_KEY for log in self._logs for each in log.findings)
        for log in self._logs:
            for finding in log.findings:
                if self._is_error(finding, log, has_unknown_keys) == (severity is Severity.ERROR):
                    # A field that is missing is missing for all of its declaration, however often it is read.
                    place = finding.steps[:2] if finding.code is Code.UNKNOWN_FIELD else finding.steps
                    cause = finding.cause or (finding.file, place, finding.message)
                    by_cause.setdefault(cause, []).append(finding)
        return iter(by_cause.values())

    def _is_error(self, finding: Finding, log: Log, has_unknown_keys: bool) -> bool:
        gravity = finding.gravity
        if gravity in (Gravity.FATAL, Gravity.REMARK) or self.tolerance is Tolerance.EARLIER:
            return gravity is Gravity.FATAL
        if self.tolerance is Tolerance.LENIENT:
            return gravity is Gravity.UNDECLARED and not (log.is_future or has_unknown_keys)
        if log.is_future:
            return (
                gravity is not Gravity.BREACH and finding.code in _OF_NAMES_AND_TYPES and not has_unknown_keys
            )
        return gravity is not Gravity.BREACH or log.format == 1

    def _diagnostic(self, findings: list[Finding], severity: Severity) -> Diagnostic:
        (location, first), *others = sorted(
            ((self._location(each), each) for each in findings[:_OTHER_PLACES]), key=lambda pair: pair[0]
        )
        hint = first.hint.text() if isinstance(first.hint, Nearest) else first.hint
        line = self.files[first.file].line(location.line)
        also_at = tuple(dict.fromkeys(other for other, _ in others if other != location))
        return Diagnostic(severity, first.code, first.message, location, line, hint, also_at)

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
