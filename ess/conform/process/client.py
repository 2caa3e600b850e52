"""The runner's side of the protocol."""

from __future__ import annotations

import contextlib
import hashlib
import os
import selectors
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path
from types import NoneType
from typing import Any, Self, TypeVar

from attrs import asdict
from msgspec import UNSET

from ess import exact_json
from ess.conform.process import wire
from ess.conform.process.wire import MAX_LINE_BYTES, Fault
from ess.conform.suite import Suite
from ess.conform.suite_file import suite_pieces
from ess.conform.target import (
    Awaited,
    AwaitRequest,
    CommandRequest,
    CommandResult,
    Elapsed,
    Event,
    Fields,
    FixturesRequest,
    Implementation,
    NotGranted,
    Scan,
    Target,
    TargetError,
    Unavailable,
    Unsupported,
    ViewRequest,
    ViewResult,
)
from ess.files import MEGABYTE
from ess.processes import end_group, how_it_ended, start_group

TIMEOUT = 30.0
"""Seconds that the program has for each answer."""
_MAX_REASON_CHARACTERS = 4096

_Shape = TypeVar("_Shape")
GRACE = 5.0
"""Seconds that a child has to exit, once its standard input is closed."""
_SETTLE = 0.5
_GLANCE = 0.05
_CHUNK = 64 * 1024


class HandshakeError(Unavailable):
    """The program could not be started, or does not speak the protocol."""


class ProcessTarget(Target):
    """A program, started at once and without a shell. Use it in a `with` block.

    After a crash, a timeout or a malformed answer the program is killed, and the next scenario starts
    another. `suite_bytes` are those of the suite's file, when ess did not write it.
    """

    def __init__(
        self,
        command: Sequence[str | os.PathLike[str]],
        suite: Suite,
        *,
        timeout: float = TIMEOUT,
        cwd: Path | None = None,
        suite_bytes: bytes | None = None,
    ) -> None:
        if isinstance(command, str) or not command:
            raise HandshakeError("a target's command is a list of words, of which the first is the program")
        self._command, self._timeout, self._cwd = [os.fspath(word) for word in command], timeout, cwd
        self._suite = _described(suite, suite_bytes)
        self._child: _Child | None = None
        self._lost: HandshakeError | None = None
        self._next_id, self._scenarios, self._correlation = 0, 0, ""
        self._prepared: str | None = None
        """The scenario that has taken its fixtures, and has yet to begin."""
        self.implementation = self._start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is not None:
            self._kill()
        self.close()

    def close(self) -> None:
        child, self._child = self._child, None
        if child is not None:
            child.close()

    def fixture_values(self, request: FixturesRequest) -> Fields:
        self._open()
        fields = [asdict(each, filter=lambda _, value: value is not None) for each in request.fixtures]
        asked = {
            "scenario": {"scenario": request.scenario, "correlation": self._correlation},
            "contract": {"fields": fields, "declarations": request.declarations},
        }
        values = self._exchange("fixture_values", dict[str, Any], asked)
        self._prepared = request.scenario
        return values

    def begin_scenario(self, scenario: str) -> None:
        if self._prepared != scenario:
            self._open()
        self._prepared = None
        self._ask("begin_scenario", NoneType, scenario=scenario)

    def _open(self) -> None:
        self._prepared = None
        if self._child is None:
            self._restart()
        self._scenarios += 1
        self._correlation = f"{self._suite['system']}-{self._suite['spec_digest']}-{self._scenarios:06d}"

    def end_scenario(self, scenario: str) -> None:
        if self._child is not None:
            self._ask("end_scenario", NoneType, scenario=scenario)

    def execute_command(self, request: CommandRequest) -> CommandResult:
        sent = {"command": request.command, "actor": request.actor, "caller": request.caller}
        if request.without_input:
            answer = self._ask("execute_command_without_input", wire.CommandAnswer, **sent)
        else:
            answer = self._ask("execute_command", wire.CommandAnswer, **sent, input=request.input)
        return _result(answer, request.command)

    def query_view(self, request: ViewRequest) -> ViewResult:
        answer = self._read("query_view", wire.ViewAnswer, request)
        return ViewResult(answer.rows, answer.total)

    def scan_view(self, request: ViewRequest, stop_after: int) -> Scan:
        answer = self._read("scan_view", wire.ScanAnswer, request, stop_after=stop_after)
        return Scan(answer.produced, answer.halted)

    def _read(self, op: str, shape: type[_Shape], request: ViewRequest, **more: object) -> _Shape:
        token = request.at_least
        asked: dict[str, Any] = {
            "view": request.view,
            **({"params": request.params} if request.params else {}),
            "consistency": {"consistency": "at_least", "token": token}
            if token
            else {"consistency": "current"},
            "deadline": self._deadline(),
            **({"caller": request.caller} if request.caller else {}),
            **more,
        }
        try:
            if request.reader is not None:
                return self._ask(f"{op}_as", shape, **asked, reader=request.reader)
            if request.anonymous:
                return self._ask(f"{op}_anonymous", shape, **asked)
        except Unsupported:
            pass  # A target that checks no read grant is asked plainly, and so fails a check of one.
        return self._ask(op, shape, **asked)

    def observe_events(self, event: str) -> Sequence[Fields]:
        seen = self._ask("observe_events", list[wire.EventSeen], event=event, deadline=self._deadline())
        return [each.payload for each in seen if each.event == event]

    def force_outcome(self, command: str, outcome: str, times: int) -> None:
        force = {"command": command, "outcome": outcome}
        if times == 1:
            self._ask("configure_external_outcome", NoneType, force=force)
        else:
            self._ask("configure_external_outcome_repeatedly", NoneType, force=force, times=times)

    def redeliver_event(self, event: str) -> None:
        self._ask("redeliver_event", NoneType, event=event)

    def observe_invocations(self, binding: str, command: str) -> Sequence[Fields]:
        asked = {"binding": binding, "command": command, "deadline": self._deadline()}
        seen = self._ask("observe_invocations", list[wire.InvocationSeen], **asked)
        return [each.input for each in seen if (each.binding, each.command) == (binding, command)]

    def deliver_event(self, event: str, authority: str, payload: Fields, context: Fields) -> None:
        self._ask(
            "deliver_event", NoneType, event=event, authority=authority, payload=payload, context=context
        )

    def establish_entity(self, entity: str, identity: Any, fields: Fields, state: str) -> None:
        self._ask("establish_entity", NoneType, entity=entity, identity=identity, fields=fields, state=state)

    def mark_instant(self, instant: str) -> None:
        self._ask("mark_instant", NoneType, instant=instant)

    def observe_elapsed(self, instant: str, hold: int, watching: str | None) -> Elapsed:
        answer = self._ask(
            "observe_elapsed", wire.ElapsedAnswer, hold, instant=instant, hold=hold, watching=watching
        )
        return Elapsed(answer.elapsed_ms, answer.published)

    def await_outcome(self, request: AwaitRequest) -> Awaited:
        asked = {**asdict(request), "deadline": self._deadline()}
        answer = self._ask("await_outcome", wire.AwaitAnswer, request.within or 0, **asked)
        if isinstance(answer, wire.NotIssued):
            return Awaited(None, milliseconds=answer.elapsed_ms)
        return Awaited(_result(answer.result, request.command), answer.input, answer.elapsed_ms)

    def _deadline(self) -> int:
        return int((time.time() + self._timeout) * 1000)

    def _start(self) -> Implementation:
        self._next_id = 0
        try:
            self._child = _Child(self._command, self._cwd)
        except Fault as fault:
            raise HandshakeError(f"`{self._command[0]}` {fault}") from fault
        try:
            request = {"reads": [wire.VERSION], "suite": self._suite}
            return _identity(self._exchange("handshake", wire.Greeting, request))
        except TargetError as problem:
            self._kill()
            raise HandshakeError(f"the handshake with `{self._command[0]}` failed: {problem}") from problem

    def _restart(self) -> None:
        if self._lost is None:
            try:
                if (again := self._start()) == self.implementation:
                    return
                self._kill()
                self._lost = HandshakeError(f"the target restarted as {again}, not as {self.implementation}")
            except HandshakeError as problem:
                self._lost = HandshakeError(f"the target did not restart: {problem}")
        raise self._lost.with_traceback(None)

    def _ask(self, op: str, shape: type[_Shape], waiting: int = 0, /, **members: object) -> _Shape:
        """`waiting` is how long the program is asked to wait, which adds to its time limit."""
        return self._exchange(op, shape, {**members, "correlation": self._correlation}, waiting)

    def _exchange(self, op: str, shape: type[_Shape], request: object, waiting: int = 0) -> _Shape:
        if self._child is None:
            raise Unavailable("the target process is not running")
        number, self._next_id = self._next_id, self._next_id + 1
        limit = self._timeout + waiting
        message = {"id": number, "op": op, "limit_ms": round(limit * 1000), "request": request}
        culprit = f"on request {number} ({op}), the target process"
        try:
            line = self._child.exchange(exact_json.encode(message), limit)
            culprit = f"the answer to request {number} ({op})"
            answer = _answer(line, number)
            if answer.target_error is UNSET:
                return wire.shaped(answer.ok, shape)
        except BaseException as problem:
            # After an interrupt too: the program's next line would answer the wrong request.
            self._kill()
            if isinstance(problem, Fault):
                raise Unavailable(f"{culprit} {problem}") from problem
            raise
        raise _exception(answer.target_error)

    def _kill(self) -> None:
        child, self._child = self._child, None
        if child is not None:
            child.kill()


def _described(suite: Suite, content: bytes | None) -> dict[str, str]:
    digest, made = hashlib.sha256(), suite.provenance
    for piece in [content] if content else suite_pieces(suite):
        digest.update(piece)
    return {
        "system": made.system,
        "specification_version": made.specification_version,
        "suite_version": made.suite_version,
        "spec_digest": made.spec_digest,
        "suite_digest": f"sha256:{digest.hexdigest()}",
    }


def _identity(greeting: wire.Greeting) -> Implementation:
    name, version = greeting.implementation.name, greeting.implementation.version
    if greeting.speaks != wire.VERSION:
        raise Unavailable(f"it speaks {greeting.speaks[:80]!r}, and ess reads {wire.VERSION}")
    if max(len(name.encode()), len(version.encode())) > wire.MAX_IDENTITY_BYTES:
        raise Unavailable(f"its name or version is longer than {wire.MAX_IDENTITY_BYTES} bytes")
    return Implementation(name, version)


def _answer(line: bytes, number: int) -> wire.Answer:
    answer = wire.shaped(wire.read_line(line), wire.Answer)
    if answer.id != number:
        raise Fault(f"has the id {answer.id}")
    if (answer.ok is UNSET) == (answer.target_error is UNSET):
        raise Fault("must hold exactly one of `ok` and `target_error`")
    return answer


def _result(answer: wire.CommandAnswer, command: str) -> CommandResult:
    taken, error = answer.outcome, answer.error
    foreign = f"{taken.command}/" if taken and taken.command != command else ""
    return CommandResult(
        foreign + taken.outcome if taken else None,
        [Event(each.event, each.payload) for each in answer.direct_events or ()],
        error=error.error if error else None,
        error_fields=error.fields if error else {},
        response=answer.response,
        consistency=answer.consistency,
    )


def _exception(error: wire.ErrorAnswer) -> TargetError:
    if isinstance(error, wire.NotGrantedError):
        return NotGranted(error.actor and error.actor[:_MAX_REASON_CHARACTERS])
    if isinstance(error, wire.UnsupportedError):
        return Unsupported(f"{error.observation}: {error.why}"[:_MAX_REASON_CHARACTERS])
    return Unavailable(f"{error.operation}: {error.detail}"[:_MAX_REASON_CHARACTERS])


class _Child:
    """A process that trades lines under a time limit, and leaves nothing running behind it."""

    def __init__(self, command: Sequence[str], cwd: Path | None) -> None:
        pipe = subprocess.PIPE
        try:
            self._process = start_group(command, stdin=pipe, stdout=pipe, bufsize=0, cwd=cwd)
        except OSError as problem:
            raise Fault(f"could not be started: {problem.strerror}") from problem
        assert self._process.stdin and self._process.stdout
        self._stdin, self._stdout = self._process.stdin, self._process.stdout
        self._received = bytearray()
        # A child that stops reading must not hold us in a write.
        os.set_blocking(self._stdin.fileno(), False)

    def exchange(self, line: bytes, limit: float) -> bytes:
        """Send a line, and return the next one that the child writes."""
        give_up, unsent = time.monotonic() + limit, memoryview(line + b"\n")
        end = self._received.find(b"\n")
        with selectors.DefaultSelector() as selector:
            selector.register(self._stdin, selectors.EVENT_WRITE)
            selector.register(self._stdout, selectors.EVENT_READ)
            while unsent or end < 0:
                if time.monotonic() >= give_up:
                    raise Fault(f"gave no answer within {limit:g} s")
                is_gone = self._process.poll() is not None
                ready = [key.fileobj for key, _ in selector.select(min(_GLANCE, limit))]
                if self._stdin in ready and not (unsent := unsent[self._write(unsent) :]):
                    selector.unregister(self._stdin)
                if self._stdout in ready:
                    found = self._read()
                    end = found if end < 0 else end
                # A program that the child started may keep the pipe open after it is gone.
                if is_gone and not ready:
                    raise self._ended()
        answer = bytes(self._received[:end])
        del self._received[: end + 1]
        return answer

    def close(self) -> None:
        try:
            self._stdin.close()
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(GRACE)
        finally:
            self.kill()

    def kill(self) -> None:
        end_group(self._process)
        self._stdin.close()
        self._stdout.close()

    def _write(self, unsent: memoryview) -> int:
        try:
            return os.write(self._stdin.fileno(), unsent[:_CHUNK])
        except BlockingIOError:
            return 0
        except BrokenPipeError:
            raise self._ended() from None

    def _read(self) -> int:
        """Take in what is waiting. Returns the place of the first line end in it, or -1."""
        chunk, known = os.read(self._stdout.fileno(), _CHUNK), len(self._received)
        if not chunk:
            raise self._ended()
        self._received += chunk
        end = self._received.find(b"\n", known)
        if (len(self._received) if end < 0 else end) > MAX_LINE_BYTES:
            raise Fault(f"wrote a line of more than {MAX_LINE_BYTES // MEGABYTE} MiB")
        return end

    def _ended(self) -> Fault:
        try:
            status = self._process.wait(_SETTLE)
        except subprocess.TimeoutExpired:
            return Fault("closed a standard stream")
        return Fault(how_it_ended(status))
