"""Suites as JSON files: ours, `ess-suite/2` and `/1`, and the reference's, `ess-conformance/1`.

Scenarios that begin alike for long share that beginning. It is written once, as a chain of `setups`.
"""

from __future__ import annotations

import hashlib
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from decimal import Decimal
from pathlib import Path
from typing import Any, Generic, TypeVar

import msgspec
from attrs import define, field
from msgspec import Raw, Struct

from ess import exact_json
from ess.conform import SUITE_FILE
from ess.conform.expectations import Satisfies
from ess.conform.steps import ExecuteCommand, ExpectOutcome, OutcomeName, Step
from ess.conform.suite import (
    MAX_STEPS,
    READABLE_VERSIONS,
    SUITE_VERSION,
    Authorship,
    Obstacle,
    Provenance,
    Refusal,
    Scenario,
    Suite,
    SuiteError,
    Unchecked,
)
from ess.errors import EssError, LimitError
from ess.files import MEGABYTE, read_text, write_atomically
from ess.model.refs import Kind, Ref

MAX_SUITE_BYTES = 512 * MEGABYTE
_SETUP_STEPS = 24
"""In each link of a shared set-up. A scenario that is shorter is written whole, to be read at a glance."""
_MOST_EXPANDED = 2 * MAX_STEPS
"""Those of the set-ups count too."""

_MALFORMED = (ValueError, ArithmeticError, RecursionError, msgspec.DecodeError, EssError)
_Key = TypeVar("_Key")
_Made = TypeVar("_Made")


class _TransitionName(Struct, forbid_unknown_fields=True):
    entity: str
    transition: str


class _WrittenRef(Struct, forbid_unknown_fields=True):
    kind: Kind
    name: Any


class _WrittenAuthorship(Struct, forbid_unknown_fields=True, omit_defaults=True):
    digest: str
    covers: tuple[str, ...] = ()


class _WrittenScenario(Struct, forbid_unknown_fields=True):
    purpose: str
    steps: list[Raw]
    source: list[Raw]
    setup: int = 0
    authored: _WrittenAuthorship | None = None
    against: str | None = None
    after: str | None = None


class _WrittenSetup(Struct, forbid_unknown_fields=True):
    steps: list[Raw]
    source: list[Raw]
    against: str | None = None
    after: str | None = None


class _WrittenRefusal(Struct, forbid_unknown_fields=True):
    scenario: str
    construct: _WrittenRef
    cause: str
    mend: str
    obstacle: Obstacle = Obstacle.NOT_FOUND


class _WrittenUnchecked(Struct, forbid_unknown_fields=True):
    construct: _WrittenRef
    key: str


class _WrittenSuite(Struct, forbid_unknown_fields=True):
    provenance: Provenance
    scenarios: dict[str, Raw]
    setups: dict[str, _WrittenSetup] = {}
    refusals: tuple[_WrittenRefusal, ...] = ()
    unchecked: tuple[_WrittenUnchecked, ...] = ()
    seal: str | None = None


class _Header(Struct):
    provenance: Any = None


def suite_path(path: str | os.PathLike[str]) -> Path:
    """The file itself, or the one in a folder."""
    return Path(path, SUITE_FILE) if Path(path).is_dir() else Path(path)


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
        refusals = tuple(
            Refusal(r.scenario, _ref(r.construct), r.cause, r.mend, r.obstacle) for r in written.refusals
        )
        unchecked = tuple(Unchecked(_ref(each.construct), each.key) for each in written.unchecked)
    except _MALFORMED as problem:
        _check_header(text)
        raise SuiteError(f"the suite is malformed: {_worded(problem)}") from problem
    reader = _ScenarioReader(written.setups)
    scenarios = {name: reader.read(name, raw) for name, raw in written.scenarios.items()}
    return Suite(written.provenance, scenarios, refusals, unchecked, written.seal)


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
    if version not in READABLE_VERSIONS:
        raise SuiteError(f"unknown suite version {version!r}; ess reads {', '.join(READABLE_VERSIONS)}")


def _worded(problem: BaseException) -> str:
    if isinstance(problem, RecursionError):
        return "it is nested too deeply"
    return "a number is out of range" if isinstance(problem, ArithmeticError) else str(problem)


class _Memo(dict[_Key, _Made], Generic[_Key, _Made]):
    """Most steps and references recur in many scenarios, so each is read, or written, once."""

    def __init__(self, make: Callable[[_Key], _Made]) -> None:
        self.make = make

    def __missing__(self, key: _Key) -> _Made:
        self[key] = found = self.make(key)
        return found


def _all_read(memo: _Memo[bytes, _Made], written: list[Raw]) -> tuple[_Made, ...]:
    return tuple(map(memo.__getitem__, map(bytes, written)))


class _ScenarioReader:
    def __init__(self, setups: Mapping[str, _WrittenSetup]) -> None:
        self.scenario = msgspec.json.Decoder(_WrittenScenario)
        self.step = msgspec.json.Decoder(Step, float_hook=Decimal)
        self.steps = _Memo(self._step)
        self.ref = msgspec.json.Decoder(_WrittenRef)
        self.refs = _Memo[bytes, Ref](lambda written: _ref(self.ref.decode(written)))
        self._setups: dict[str | None, tuple[tuple[Step, ...], tuple[Ref, ...]]] = {None: ((), ())}
        self._count = 0
        for name, written in setups.items():
            try:
                self._setups[name] = self._whole(written)
            except _MALFORMED as problem:
                raise SuiteError(f"the set-up {name!r} is malformed: {_worded(problem)}") from problem

    def _whole(self, written: _WrittenScenario | _WrittenSetup) -> tuple[tuple[Step, ...], tuple[Ref, ...]]:
        if written.after not in self._setups:
            raise ValueError(f"it comes after {written.after!r}, which is no earlier set-up")
        steps, source = self._setups[written.after]
        # A small file can name a long set-up many times.
        self._count += max(len(steps), len(source)) + len(written.steps)
        if self._count > _MOST_EXPANDED:
            raise ValueError(f"the suite has more than the limit of {MAX_STEPS:,} steps")
        return steps + _all_read(self.steps, written.steps), source + _all_read(self.refs, written.source)

    def read(self, name: str, raw: Raw) -> Scenario:
        try:
            written = self.scenario.decode(raw)
            steps, source = self._whole(written)
        except _MALFORMED as problem:
            raise SuiteError(f"scenario {name!r} is malformed: {_worded(problem)}") from problem
        # Such a scenario would always pass, or never be owed.
        if not steps or not source:
            raise SuiteError(f"scenario {name!r} has {'an empty `source`' if steps else 'no steps'}")
        authored = Authorship(written.authored.digest, written.authored.covers) if written.authored else None
        return Scenario(written.purpose, steps, source, written.setup, authored, written.against)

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
    """Write the file atomically, one step a line. Raises `LimitError` for one too large to read again."""
    write_atomically(Path(path), suite_pieces(suite))


def suite_pieces(suite: Suite) -> Iterator[bytes]:
    size = 0
    for piece in _Writer(suite).pieces():
        if (size := size + len(piece)) > MAX_SUITE_BYTES:
            limit = f"{MAX_SUITE_BYTES // MEGABYTE} MB"
            raise LimitError(
                f"the suite of `{suite.provenance.system}` would be larger than the limit of {limit}"
            )
        yield piece


@define(eq=False)
class _Setup:
    """One link of a beginning that scenarios have in common."""

    name: str = ""
    """It follows from the steps so far, so an edit renames only the set-ups that it changes."""
    after: _Setup | None = None
    steps: tuple[Step, ...] = ()
    source: tuple[Ref, ...] = ()
    """The commands and outcomes of all the steps so far, with which the source of a scenario begins."""
    uses: int = 0
    onward: dict[object, _Setup] = field(factory=dict)
    """By the identities of their steps, which is quick, and by their bytes."""


class _Packed(Scenario, frozen=True, gc=False):
    """It is good only for writing, since `text` takes the place of all else."""

    text: bytes = b""


class Packer:
    """Encodes steps and references, each once, since scenarios share most of theirs."""

    def __init__(self) -> None:
        self._ref = _Memo[Ref, bytes](lambda ref: exact_json.encode(ref_document(ref))).__getitem__
        self._by_id: dict[int, bytes] = {}
        self._kept: list[tuple[Step, ...]] = []

    def packed(self, scenario: Scenario) -> Scenario:
        """Bytes are far quicker to hand to another process. One that may share a set-up is left as it is."""
        if len(scenario.steps) > _SETUP_STEPS:
            return scenario
        return _Packed("", (), (), text=self.whole(scenario, None, scenario.steps))

    def whole(self, scenario: Scenario, after: _Setup | None, own: tuple[Step, ...]) -> bytes:
        purpose, rest = exact_json.encode(scenario.purpose), self.rest(after, own, scenario.source)
        return b'{"purpose":%b,%b%b}' % (purpose, _optional_members(scenario), rest)

    def rest(self, after: _Setup | None, steps: tuple[Step, ...], source: tuple[Ref, ...]) -> bytes:
        refs = b",".join(map(self._ref, source[len(after.source) :] if after else source))
        link = b'"after":"%b",' % after.name.encode() if after and after.name else b""
        known, encode = self._by_id, exact_json.encode
        lines = [known.get(id(each)) or known.setdefault(id(each), encode(each)) for each in steps]
        # So that no `id` is used again.
        self._kept.append(steps)
        return b'%b"steps":%b,"source":[%b]' % (link, _listed(lines), refs)


class _Writer:
    def __init__(self, suite: Suite) -> None:
        self.suite, self._root, self._setups, self._packer = suite, _Setup(), list[_Setup](), Packer()

    def pieces(self) -> Iterator[bytes]:
        suite, encode = self.suite, exact_json.encode
        can_share = suite.provenance.suite_version == SUITE_VERSION
        long = (each for each in suite.scenarios.items() if can_share and len(each[1].steps) > _SETUP_STEPS)
        chains = {name: self._chain(each) for name, each in long}
        yield b'{\n"provenance":%b,\n' % encode(suite.provenance)
        if shared := [each for each in self._setups if each.uses > 1]:
            entries = (
                b"%b:{%b}" % (encode(each.name), self._packer.rest(each.after, each.steps, each.source))
                for each in shared
            )
            yield b'"setups":{\n%b\n},\n' % b",\n".join(entries)
        yield b'"scenarios":{'
        for index, (name, scenario) in enumerate(suite.scenarios.items()):
            yield b"%b\n%b:%b" % (b"," if index else b"", encode(name), self._text(name, scenario, chains))
        yield b'\n},\n"refusals":%b,' % _notes(suite.refusals)
        yield b'\n"unchecked":%b' % _notes(suite.unchecked)
        yield b',\n"seal":%b\n}\n' % encode(suite.seal) if suite.seal else b"\n}\n"

    def _text(self, name: str, scenario: Scenario, chains: Mapping[str, list[_Setup]]) -> bytes:
        if isinstance(scenario, _Packed):
            return scenario.text
        links = [each for each in chains.get(name, ()) if each.uses > 1]
        own = scenario.steps[len(links) * _SETUP_STEPS :]
        return self._packer.whole(scenario, links[-1] if links else None, own)

    def _chain(self, scenario: Scenario) -> list[_Setup]:
        chain, link = [], self._root
        for start in range(0, len(scenario.steps) - _SETUP_STEPS, _SETUP_STEPS):
            steps = scenario.steps[start : start + _SETUP_STEPS]
            if (key := tuple(map(id, steps))) not in link.onward:
                link.onward[key] = self._link(link, steps)
            link = link.onward[key]
            if scenario.source[: len(link.source)] != link.source:
                break
            link.uses += 1
            chain.append(link)
        return chain

    def _link(self, after: _Setup, steps: tuple[Step, ...]) -> _Setup:
        if (written := exact_json.encode(steps)) not in after.onward:
            ran = (each.refs[0] for each in steps if isinstance(each, ExecuteCommand | ExpectOutcome))
            name = hashlib.sha256(after.name.encode() + written).hexdigest()[:16]
            after.onward[written] = _Setup(name, after, steps, tuple(dict.fromkeys([*after.source, *ran])))
            self._setups.append(after.onward[written])
        return after.onward[written]


def _optional_members(scenario: Scenario) -> bytes:
    setup = b'"setup":%d,' % scenario.setup if scenario.setup else b""
    if scenario.against is not None:
        return setup + b'"against":%b,' % exact_json.encode(scenario.against)
    if (authored := scenario.authored) is None:
        return setup
    return setup + b'"authored":%b,' % exact_json.encode(_WrittenAuthorship(authored.digest, authored.covers))


def _notes(notes: Iterable[Refusal | Unchecked]) -> bytes:
    return _listed([exact_json.encode(note_document(each)) for each in notes])


def _listed(lines: list[bytes]) -> bytes:
    return b"[\n  %b\n]" % b",\n  ".join(lines) if lines else b"[]"
