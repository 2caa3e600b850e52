"""The target's side of the protocol, for a target written in Python."""

from __future__ import annotations

import contextlib
import os
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator
from typing import Any, BinaryIO

from msgspec import Struct

from ess import exact_json
from ess.conform.checked import Checked
from ess.conform.process import wire
from ess.conform.target import (
    AwaitRequest,
    CommandRequest,
    CommandResult,
    FixtureRequest,
    FixturesRequest,
    NotGranted,
    Rejected,
    Target,
    Unsupported,
    ViewRequest,
)
from ess.errors import EssError


class _Request(Struct):
    id: int
    op: str
    request: dict[str, Any]


def serve(target: Target | Callable[[], Target]) -> None:
    """Answer requests on standard input until it closes. What the target prints goes to standard error.

    Given a class or another factory, that holds from the moment that the target is made.
    """
    with private_output() as output:
        made = target() if isinstance(target, type) or not hasattr(target, "execute_command") else target
        for answer in answers(made, sys.stdin.buffer):  # type: ignore[arg-type]
            output.write(answer)
            output.flush()


@contextlib.contextmanager
def private_output() -> Iterator[BinaryIO]:
    """Standard output, taken away from the rest of the process and from the programs that it starts."""
    with os.fdopen(os.dup(1), "wb") as output:
        os.dup2(2, 1)
        try:
            yield output
        finally:
            sys.stdout.flush()
            os.dup2(output.fileno(), 1)


def answers(target: Target, lines: Iterable[bytes]) -> Iterator[bytes]:
    checked = Checked(target)
    for number, line in enumerate(lines, start=1):
        try:
            message = wire.shaped(wire.read_line(line), _Request)
        except wire.Fault as fault:
            raise wire.Fault(f"line {number} of standard input {fault}") from fault
        yield (
            exact_json.printable({"id": message.id, **_answer(checked, message.op, message.request)}) + b"\n"
        )


def _answer(target: Target, op: str, request: dict[str, Any]) -> dict[str, Any]:
    error: wire.ErrorAnswer
    try:
        return {"ok": _perform(target, op, request)}
    except NotGranted as refusal:
        error = wire.NotGrantedError(refusal.actor)
    except (Unsupported, Rejected) as problem:
        # The protocol has no word for `Rejected`, and this one fails the run as well.
        error = wire.UnsupportedError(op, str(problem))
    except EssError as problem:
        error = wire.UnavailableError(op, str(problem))
    except Exception as problem:
        traceback.print_exc()
        error = wire.UnavailableError(op, f"{type(problem).__name__}: {problem}")
    return {"target_error": error}


def _perform(target: Target, op: str, request: dict[str, Any]) -> object:
    match op:
        case "handshake":
            named = target.implementation
            return wire.Greeting(wire.VERSION, wire.Identity(named.name, named.version))
        case "begin_scenario":
            target.begin_scenario(request["scenario"])
        case "end_scenario":
            target.end_scenario(request["scenario"])
        case "execute_command" | "execute_command_without_input":
            return _execute(target, request)
        case "query_view" | "query_view_as" | "query_view_anonymous":
            result = target.query_view(_view_request(op, request))
            return {"rows": result.rows, "total": result.total}
        case "observe_events":
            event = request["event"]
            return [{"event": event, "payload": payload} for payload in target.observe_events(event)]
        case "configure_external_outcome" | "configure_external_outcome_repeatedly":
            force = request["force"]
            target.force_outcome(force["command"], force["outcome"], request.get("times", 1))
        case "redeliver_event":
            target.redeliver_event(request["event"])
        case "observe_invocations":
            made = {"binding": request["binding"], "command": request["command"]}
            return [{**made, "input": given} for given in target.observe_invocations(**made)]
        case _:
            return _perform_rarer(target, op, request)
    return None


def _perform_rarer(target: Target, op: str, request: dict[str, Any]) -> object:
    match op:
        case "deliver_event":
            target.deliver_event(
                request["event"], request["authority"], request["payload"], request["context"]
            )
        case "establish_entity":
            target.establish_entity(
                request["entity"], request["identity"], request["fields"], request["state"]
            )
        case "fixture_values":
            return _fixtures(target, request["scenario"]["scenario"], request["contract"])
        case "mark_instant":
            target.mark_instant(request["instant"])
        case "observe_elapsed":
            elapsed = target.observe_elapsed(request["instant"], request["hold"], request.get("watching"))
            return wire.ElapsedAnswer(elapsed.milliseconds, elapsed.published)
        case "scan_view" | "scan_view_as" | "scan_view_anonymous":
            scan = target.scan_view(_view_request(op, request), request["stop_after"])
            return wire.ScanAnswer(scan.produced, scan.halted)
        case "await_outcome":
            return _await(target, request)
        case _:
            raise Unsupported("a Python target has no such operation")
    return None


def _execute(target: Target, request: dict[str, Any]) -> object:
    given, actor, caller = request.get("input", {}), request.get("actor"), request.get("caller")
    sent = CommandRequest(request["command"], given, actor, caller, without_input="input" not in request)
    return _command_answer(sent.command, target.execute_command(sent))


def _await(target: Target, request: dict[str, Any]) -> object:
    asked = AwaitRequest(
        request["command"], request["instance"], request.get("within"), request.get("compared") or {}
    )
    answer = target.await_outcome(asked)
    if answer.result is None:
        return wire.NotIssued(answer.milliseconds)
    result = _command_answer(asked.command, answer.result)
    return {"answer": "reached", "result": result, "input": answer.input, "elapsed_ms": answer.milliseconds}


def _fixtures(target: Target, scenario: str, contract: dict[str, Any]) -> object:
    wanted = [
        FixtureRequest(each["name"], each["type"], each.get("entity"), each.get("state"))
        for each in contract["fields"]
    ]
    return target.fixture_values(FixturesRequest(scenario, wanted, contract.get("declarations") or {}))


def _command_answer(command: str, result: CommandResult) -> object:
    return {
        "outcome": None if result.outcome is None else {"command": command, "outcome": result.outcome},
        "error": None if result.error is None else {"error": result.error, "fields": result.error_fields},
        "consistency": result.consistency,
        "direct_events": [{"event": event.name, "payload": event.payload} for event in result.events],
        "response": result.response,
    }


def _view_request(op: str, request: dict[str, Any]) -> ViewRequest:
    return ViewRequest(
        request["view"],
        request.get("params") or {},
        at_least=request["consistency"].get("token"),
        reader=request.get("reader"),
        caller=request.get("caller"),
        anonymous=op.endswith("_anonymous"),
    )
