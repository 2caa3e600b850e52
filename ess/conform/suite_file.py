"""Suites as JSON files: ours, `ess-suite/1`, and the reference's, `ess-conformance/1`."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from decimal import Decimal
from functools import cache
from pathlib import Path
from typing import Any, Generic, TypeVar

import msgspec
from msgspec import Raw, Struct

from ess import exact_json
from ess.conform.expectations import Satisfies
from ess.conform.steps import OutcomeName, Step
from ess.conform.suite import (
    REFERENCE_VERSION,
    SUITE_VERSION,
    Provenance,
    Refusal,
    Scenario,
    Suite,
    SuiteError,
    Unchecked,
)
from ess.errors import EssError
from ess.files import MEGABYTE, read_text, write_atomically
from ess.model.refs import Kind, Ref

MAX_SUITE_BYTES = 512 * MEGABYTE
FILE_NAME = "suite.json"

_MALFORMED = (ValueError, ArithmeticError, RecursionError, msgspec.DecodeError, EssError)
_Read = TypeVar("_Read")


class _TransitionName(Struct, forbid_unknown_fields=True):
    entity: str
    transition: str


class _WrittenRef(Struct, forbid_unknown_fields=True):
    kind: Kind
    name: Any


class _WrittenScenario(Struct, forbid_unknown_fields=True):
    purpose: str
    steps: list[Raw]
    source: list[Raw]
    setup: int = 0


class _WrittenRefusal(Struct, forbid_unknown_fields=True):
    scenario: str
    construct: _WrittenRef
    cause: str
    mend: str


class _WrittenUnchecked(Struct, forbid_unknown_fields=True):
    construct: _WrittenRef
    key: str


class _WrittenSuite(Struct, forbid_unknown_fields=True):
    provenance: Provenance
    scenarios: dict[str, Raw]
    refusals: tuple[_WrittenRefusal, ...] = ()
    unchecked: tuple[_WrittenUnchecked, ...] = ()


class _Header(Struct):
    provenance: Any = None


def suite_path(path: str | os.PathLike[str]) -> Path:
    """The file itself, or the one in a folder."""
    return Path(path, FILE_NAME) if Path(path).is_dir() else Path(path)


def read_suite(path: str | os.PathLike[str]) -> Suite:
    """Read a suite file, or the `suite.json` in a directory. Raises `SuiteError` if it is not one."""
    file = suite_path(path)
    text = read_text(file, limit=MAX_SUITE_BYTES)
    try:
        return parse_suite(text)
    except SuiteError as problem:
        raise SuiteError(f"{file}: {problem}") from problem


def parse_suite(text: str) -> Suite:
    try:
        written = msgspec.json.decode(text, type=_WrittenSuite)
        _check_version(written.provenance.suite_version)
        refusals = tuple(Refusal(r.scenario, _ref(r.construct), r.cause, r.mend) for r in written.refusals)
        unchecked = tuple(Unchecked(_ref(each.construct), each.key) for each in written.unchecked)
    except _MALFORMED as problem:
        _check_header(text)
        raise SuiteError(f"the suite is malformed: {_worded(problem)}") from problem
    reader = _ScenarioReader()
    scenarios = {name: reader.read(name, raw) for name, raw in written.scenarios.items()}
    return Suite(written.provenance, scenarios, refusals, unchecked)


def _check_header(text: str) -> None:
    """Raise the plainest cause, if the text is not even meant to be a suite that we read."""
    if not text or text.isspace():
        raise SuiteError("the file is empty, and is no suite")
    try:
        provenance = msgspec.json.decode(text, type=_Header).provenance
    except msgspec.ValidationError:
        provenance = None
    except _MALFORMED as problem:
        if "truncated" in str(problem):
            raise SuiteError("the suite is truncated; synthesize it again") from problem
        raise SuiteError(f"not a suite, since it is not JSON: {_worded(problem)}") from problem
    if not isinstance(provenance, dict) or "suite_version" not in provenance:
        raise SuiteError("not a suite: it has no `provenance.suite_version`")
    _check_version(provenance["suite_version"])


def _check_version(version: object) -> None:
    if version not in (SUITE_VERSION, REFERENCE_VERSION):
        raise SuiteError(
            f"unknown suite version {version!r}; ess reads {SUITE_VERSION} and {REFERENCE_VERSION}"
        )


def _worded(problem: BaseException) -> str:
    if isinstance(problem, RecursionError):
        return "it is nested too deeply"
    return "a number is out of range" if isinstance(problem, ArithmeticError) else str(problem)


class _Shared(dict[bytes, _Read], Generic[_Read]):
    """Most steps and references recur in many scenarios, so each spelling is read once."""

    def __init__(self, read: Callable[[bytes], _Read]) -> None:
        self.read = read

    def __missing__(self, written: bytes) -> _Read:
        self[written] = found = self.read(written)
        return found

    def all(self, written: list[Raw]) -> tuple[_Read, ...]:
        return tuple(map(self.__getitem__, map(bytes, written)))


class _ScenarioReader:
    def __init__(self) -> None:
        self.scenario = msgspec.json.Decoder(_WrittenScenario)
        self.step = msgspec.json.Decoder(Step, float_hook=Decimal)
        self.steps = _Shared(self._step)
        self.refs = _Shared(lambda written: _ref(msgspec.json.decode(written, type=_WrittenRef)))

    def read(self, name: str, raw: Raw) -> Scenario:
        try:
            written = self.scenario.decode(raw)
            steps, source = self.steps.all(written.steps), self.refs.all(written.source)
        except _MALFORMED as problem:
            raise SuiteError(f"scenario {name!r} is malformed: {_worded(problem)}") from problem
        # Such a scenario would always pass, or never be owed.
        if not steps or not source:
            raise SuiteError(f"scenario {name!r} has {'an empty `source`' if steps else 'no steps'}")
        return Scenario(written.purpose, steps, source, written.setup)

    def _step(self, written: bytes) -> Step:
        try:
            step: Step = self.step.decode(written)
        except msgspec.ValidationError as problem:
            if str(problem).startswith("Invalid value") and str(problem).endswith("`$.step`"):
                raise ValueError(f"unknown step {exact_json.parse(written)['step']!r}") from problem
            raise ValueError(f"in a step: {problem}") from problem
        if isinstance(expectation := getattr(step, "expectation", None), Satisfies):
            _ = expectation.test
        return step


def _ref(written: _WrittenRef) -> Ref:
    if written.kind is Kind.OUTCOME:
        return msgspec.convert(written.name, OutcomeName).ref
    if written.kind is Kind.TRANSITION:
        name = msgspec.convert(written.name, _TransitionName)
        return Ref(written.kind, name.entity, name.transition)
    return Ref(written.kind, msgspec.convert(written.name, str))


def ref_document(ref: Ref) -> dict[str, Any]:
    if ref.kind is Kind.OUTCOME:
        return {"kind": ref.kind, "name": {"command": ref.name, "outcome": ref.member}}
    if ref.kind is Kind.TRANSITION:
        return {"kind": ref.kind, "name": {"entity": ref.name, "transition": ref.member}}
    return {"kind": ref.kind, "name": ref.name}


def note_document(note: Refusal | Unchecked) -> dict[str, Any]:
    return msgspec.structs.asdict(note) | {"construct": ref_document(note.construct)}


def write_suite(suite: Suite, path: str | os.PathLike[str]) -> None:
    """Write the file atomically, one step a line."""
    write_atomically(Path(path), suite_pieces(suite))


def suite_pieces(suite: Suite) -> Iterator[bytes]:
    encode = exact_json.encode
    written_ref = cache(lambda ref: encode(ref_document(ref)))
    yield b'{\n"provenance":%b,\n"scenarios":{' % encode(suite.provenance)
    for index, (name, scenario) in enumerate(suite.scenarios.items()):
        yield b'%b\n%b:{"purpose":%b%b,"steps":%b,"source":[%b]}' % (
            b"," if index else b"",
            encode(name),
            encode(scenario.purpose),
            b',"setup":%d' % scenario.setup if scenario.setup else b"",
            _lines(scenario.steps),
            b",".join(map(written_ref, scenario.source)),
        )
    yield b'\n},\n"refusals":%b,' % _lines(map(note_document, suite.refusals))
    yield b'\n"unchecked":%b\n}\n' % _lines(map(note_document, suite.unchecked))


def _lines(items: Iterable[object]) -> bytes:
    lines = b",\n  ".join(map(exact_json.encode, items))
    return b"[\n  %b\n]" % lines if lines else b"[]"
