"""The library service as an ess target: `ess conform run --target adapter:Library`."""

from __future__ import annotations

import json
import subprocess
import sys
from collections.abc import Mapping, Sequence
from decimal import Decimal
from http import HTTPStatus
from http.client import HTTPConnection
from pathlib import Path
from typing import Any, Self

from ess.target import (
    CommandRequest,
    CommandResult,
    Event,
    Implementation,
    NotGranted,
    Rejected,
    Target,
    ViewRequest,
    ViewResult,
    serve,
)


class Library(Target):
    implementation = Implementation("library-service", "1.0")

    def __enter__(self) -> Self:
        self.server = subprocess.Popen(
            [sys.executable, Path(__file__).with_name("server.py")], stdout=subprocess.PIPE
        )
        assert self.server.stdout is not None
        self.port = int(self.server.stdout.readline())
        return self

    def __exit__(self, *_: object) -> None:
        self.server.terminate()
        self.server.communicate()

    def begin_scenario(self, scenario: str) -> None:
        self.post("/test/reset", {})

    def execute_command(self, request: CommandRequest) -> CommandResult:
        answer = self.post(
            f"/commands/{request.command}", request.input, request.actor, (request.caller or {}).get("branch")
        )
        return CommandResult(
            answer["outcome"],
            [Event(name, payload) for name, payload in answer.get("events", ())],
            error=answer.get("error"),
            error_fields=answer.get("fields", {}),
            response=answer.get("response"),
        )

    def query_view(self, request: ViewRequest) -> ViewResult:
        answer = self.post(f"/views/{request.view}", request.params, request.reader)
        return ViewResult(answer["rows"], answer.get("total"))

    def observe_events(self, event: str) -> Sequence[Mapping[str, Any]]:
        return self.post("/test/events", {"event": event})

    def force_outcome(self, command: str, outcome: str, times: int) -> None:
        self.post("/test/fail", {"command": command, "outcome": outcome, "times": times})

    def redeliver_event(self, event: str) -> None:
        self.post("/test/redeliver", {"event": event})

    def observe_invocations(self, binding: str, command: str) -> Sequence[Mapping[str, Any]]:
        return self.post("/test/deliveries", {"binding": binding})

    def is_settled(self) -> bool:
        """The service reacts to an event before it answers the command."""
        return True

    def post(
        self, path: str, body: Mapping[str, Any], actor: str | None = None, branch: str | None = None
    ) -> Any:
        headers = {name: value for name, value in (("X-Actor", actor), ("X-Branch", branch)) if value}
        connection = HTTPConnection("127.0.0.1", self.port, timeout=10)
        try:
            connection.request("POST", path, json.dumps(body, default=float), headers)
            response = connection.getresponse()
            if response.status == HTTPStatus.FORBIDDEN:
                raise NotGranted(actor)
            if response.status == HTTPStatus.NOT_FOUND:
                raise Rejected(f"the service has no {path}")
            return json.load(response, parse_float=Decimal)
        finally:
            connection.close()


if __name__ == "__main__":
    with Library() as library:
        serve(library)
