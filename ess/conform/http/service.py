"""The target: it resets the service, sends each step's request as the right actor, and keeps the last."""

from __future__ import annotations

import os
import shlex
import subprocess
import tempfile
import threading
import time
import uuid
from collections.abc import Callable, Sequence
from typing import Self

from attrs import evolve

from ess import exact_json
from ess.conform.http.answers import Answers
from ess.conform.http.binding import Binding, Hook
from ess.conform.http.credentials import Credentials, Header
from ess.conform.http.requests import Request, Requests, plain_path
from ess.conform.http.routes import Route, is_path, routes_of
from ess.conform.http.transport import TIMEOUT, Application, Connection, Response
from ess.conform.http.wire import Wire
from ess.conform.target import (
    BINDINGS,
    CommandRequest,
    CommandResult,
    Exchange,
    Fields,
    Implementation,
    Rejected,
    Target,
    Unavailable,
    Unobservable,
    Unsupported,
    ViewRequest,
    ViewResult,
)
from ess.model.data import Value
from ess.model.system import Model
from ess.model.wiring import Delivery
from ess.processes import end_group, how_it_ended, start_group

_SHOWN_CHARACTERS = 1000
_MOST_PAGES = 1000
_HOOKS = ("events", "invocations", "force", "redeliver")


class HttpTarget(Target):
    """A service behind HTTP: its base URL, or its ASGI or WSGI application.

    `binding` is the path of an `ess-http/1` file; without one, the service has the derived surface.
    `reset` empties the service before each scenario, in place of the binding's `target.reset`.
    `timeout` is the seconds that each request has. Use it in a `with`, which runs an application's lifespan.
    """

    def __init__(
        self,
        model: Model,
        service: str | Application,
        binding: str | os.PathLike[str] | None = None,
        *,
        reset: Callable[[], object] | None = None,
        timeout: float = TIMEOUT,
    ) -> None:
        self._model, self._timeout, self._binding = model, timeout, Binding(binding)
        self._settings = settings = self._binding.document.target
        self._wire = wire = Wire(model, settings.decimals or (None if settings.error else "string"))
        self._routes = routes_of(model, self._binding)
        self._credentials = Credentials(model, self._binding, wire)
        self._requests, self._answers = Requests(model, wire), Answers(model, wire, settings.error)
        self._reset = reset or self._stated_reset()
        for name in _HOOKS:
            self._check_hook(getattr(settings, name), name)
        version = self._credentials.filled(settings.version, "target", "version")
        self._binding.raise_mistakes()
        self._connection = Connection(service, timeout)
        self.implementation = Implementation(
            self._connection.base if isinstance(service, str) else model.system, version
        )
        self._delivered_again = {
            each.command for each in model.bindings.values() if each.delivery is Delivery.AT_LEAST_ONCE
        }
        self._last: tuple[Request, Response | None] | None = None

    def __enter__(self) -> Self:
        self._connection.open()
        return self

    def __exit__(self, *_: object) -> None:
        self._connection.close()

    @property
    def is_reset(self) -> bool:
        """Whether anything empties the service between scenarios."""
        return self._reset is not None

    def begin_scenario(self, scenario: str) -> None:
        self._last = None
        self._connection.open()
        if self._reset is not None:
            self._reset()
        self._last = None

    def execute_command(self, request: CommandRequest) -> CommandResult:
        route, name = self._route(request.command, request.actor), request.command
        outgoing = self._requests.command(route, self._model.commands[name].input, request.input)
        if request.without_input:
            outgoing = Request(outgoing.method, outgoing.path)
        # With no actor, what is granted to someone is asked for with no credential at all.
        if request.actor is not None or name not in self._model.grantees:
            outgoing = outgoing.with_headers(self._credentials.of(request.actor, request.caller))
        if name in self._delivered_again:
            outgoing = outgoing.with_headers(
                [Header("Idempotency-Key", str(uuid.uuid4()), '"Idempotency-Key: $RANDOM"')]
            )
        return self._answers.result(route, request, self._send(outgoing))

    def query_view(self, request: ViewRequest) -> ViewResult:
        answer = self._page(request)
        paging = self._model.views[request.view].paging
        if (
            self._settings.error is None
            or paging is None
            or {paging.page, paging.size} & request.params.keys()
        ):
            return answer
        # A read that names no page is of every row, and most services give only their first page.
        rows, size = list(answer.rows), len(answer.rows)
        pages = -(-answer.total // size) if size and type(answer.total) is int else 0
        for page in range(1, min(pages, _MOST_PAGES)):
            params = {**request.params, paging.page: paging.first_page + page, paging.size: size}
            rows += self._page(evolve(request, params=params)).rows
        return evolve(answer, rows=rows)

    def observe_events(self, event: str) -> Sequence[Fields]:
        if self._settings.events is None:
            raise Unobservable(BINDINGS)
        published = self._answers.events(self._listing(self._settings.events))
        return [each.payload for each in published if each.name == event]

    def observe_invocations(self, binding: str, command: str) -> Sequence[Fields]:
        if self._settings.invocations is None:
            raise Unobservable(BINDINGS)
        return [
            self._wire.decode_fields(self._model.commands[command].input, each.get("input"), "`input`")
            for each in self._listing(self._settings.invocations)
            if (each.get("binding"), each.get("command")) == (binding, command)
        ]

    def force_outcome(self, command: str, outcome: str, times: int) -> None:
        if self._settings.force is None:
            raise Unsupported("an external outcome cannot be forced, since the binding has no `target.force`")
        self._call(self._settings.force, {"command": command, "outcome": outcome, "times": times})

    def redeliver_event(self, event: str) -> None:
        if self._settings.redeliver is None:
            raise Unsupported(
                "an event cannot be delivered again, since the binding has no `target.redeliver`"
            )
        self._call(self._settings.redeliver, {"event": event})

    def checks_grants(self) -> bool:
        """Without credentials of their own, all actors look alike to the service."""
        return not self._model.actors.keys().isdisjoint(self._settings.headers or ())

    def parses_input(self) -> bool:
        return True

    def is_settled(self) -> bool:
        return self._settings.settled

    def last_exchange(self) -> Exchange | None:
        if self._last is None:
            return None
        request, response = self._last
        sent = f"{request.method.upper()} {request.path} {request.content.decode(errors='replace')}"
        received = "none" if response is None else f"{response.status_line} {response.text}"
        return Exchange(
            self._brief(sent), self._brief(received), self.redacted(request.curl(self._connection.base))
        )

    def redacted(self, text: str) -> str:
        return self._credentials.redacted(text)

    def _brief(self, text: str) -> str:
        line = " ".join(map(str.strip, self.redacted(text).strip().splitlines()))
        return line if len(line) <= _SHOWN_CHARACTERS else f"{line[:_SHOWN_CHARACTERS]}…"

    def _route(self, name: str, actor: str | None) -> Route:
        for wanted, known in ((name, self._routes), (actor, self._model.actors)):
            if wanted is not None and wanted not in known:
                raise Rejected(f"the specification has no `{wanted}`")
        return self._routes[name]

    def _page(self, request: ViewRequest) -> ViewResult:
        route = self._route(request.view, request.reader)
        outgoing = self._requests.query(route, self._model.views[request.view].params, request.params)
        headers = [] if request.anonymous else self._credentials.of(request.reader, request.caller)
        answer = self._answers.rows(route, request, self._send(outgoing.with_headers(headers)))
        return evolve(answer, may_have_others=not self.is_reset)

    def _send(self, request: Request) -> Response:
        self._last = request, None
        response = self._connection.send(request)
        self._last = request, response
        return response

    def _call(self, hook: Hook, body: Fields | None = None) -> Response:
        request = Request(hook.method, plain_path(hook.path), self._credentials.of(None))
        response = self._send(request if body is None else request.with_body(exact_json.encode(body)))
        if not 200 <= response.status < 300:
            raise Unavailable(f"{hook.path} answered with status {response.status_line}")
        return response

    def _listing(self, hook: Hook) -> list[dict[str, Value]]:
        listing = self._call(hook).json
        if not isinstance(listing, list) or not all(isinstance(each, dict) for each in listing):
            raise Unavailable(f"{hook.path} did not answer with an array of objects")
        return listing

    def _check_hook(self, hook: Hook | None, name: str) -> None:
        if hook is not None and (not is_path(hook.path) or "{" in hook.path):
            message, hint = "expected a path of this service", "write it as in `/test/reset`"
            self._binding.refuse(message, "target", name, "path", hint=hint)

    def _stated_reset(self) -> Callable[[], object] | None:
        stated, binding = self._settings.reset, self._binding
        if isinstance(stated, dict):
            hook = binding.structured(stated, Hook, "target", "reset")
            self._check_hook(hook, "reset")
            return lambda: self._call(hook)
        if isinstance(stated, list) and stated:
            words = binding.structured(stated, tuple[str, ...], "target", "reset")
            return lambda: self._run_reset(words)
        if stated is not None:
            hint = "write `[python, reset.py]` or `{method: post, path: /test/reset}`"
            binding.refuse("expected a command or a request", "target", "reset", hint=hint)
        return None

    def _run_reset(self, words: Sequence[str]) -> None:
        """Only the program is named in a message, since an argument may be a database's password."""
        named = f"the reset command {shlex.quote(words[0])}"
        with tempfile.TemporaryFile() as printed:
            try:
                child = start_group(
                    words, cwd=self._binding.folder, stdin=subprocess.DEVNULL, stdout=printed, stderr=printed
                )
            except OSError as problem:
                raise Unavailable(f"{named} could not start: {problem.strerror}") from None
            # Waiting with a time limit would poll, and so add to every scenario.
            limit, started = threading.Timer(self._timeout, child.kill), time.monotonic()
            limit.start()
            try:
                status = child.wait()
            finally:
                limit.cancel()
                end_group(child)
            if status and time.monotonic() - started >= self._timeout:
                raise Unavailable(f"{named} took longer than {self._timeout:g} s")
            if status:
                printed.seek(max(printed.seek(0, os.SEEK_END) - _SHOWN_CHARACTERS, 0))
                last_line = printed.read().decode(errors="replace").strip().rpartition("\n")[2]
                raise Unavailable(f"{named} {how_it_ended(status)}: {last_line}".removesuffix(": "))
