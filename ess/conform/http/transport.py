"""Sending one request, once and within limits, to a URL or to an ASGI or WSGI application."""

from __future__ import annotations

import asyncio
import contextlib
import inspect
import socket
import ssl
import time
from collections.abc import Callable, Iterator, MutableMapping
from functools import cached_property
from typing import Any, TypeAlias

import httpx
from attrs import frozen

from ess import exact_json
from ess.conform.http.requests import Request
from ess.conform.runner import described
from ess.conform.target import BadAnswer, Unavailable
from ess.errors import EssError
from ess.files import MEGABYTE
from ess.model.data import OPEN, Value

Application: TypeAlias = Callable[..., Any]
_Message: TypeAlias = MutableMapping[str, Any]

TIMEOUT = 30.0
MAX_RESPONSE_BYTES = 16 * MEGABYTE
_IN_PROCESS = "http://localhost"
_SECONDS_TO_COME_UP = 10.0
_PAUSE = 0.05
# Well inside any server's own idle limit, since a request lost to a closing connection is not sent again.
_IDLE_SECONDS = 0.5


@frozen(slots=False)
class Response:
    status: int
    headers: httpx.Headers
    content: bytes

    @cached_property
    def json(self) -> Value:
        """`OPEN` when the body is no JSON."""
        try:
            return exact_json.parse(self.content)
        except ValueError:
            return OPEN

    @property
    def text(self) -> str:
        return self.content.decode(errors="replace")

    @property
    def status_line(self) -> str:
        return f"{self.status} {httpx.codes.get_reason_phrase(self.status)}".strip()


class Connection:
    """It uses no proxy, keeps no cookie and follows no redirect, so a credential goes nowhere else."""

    def __init__(self, service: str | Application, timeout: float) -> None:
        self._service, self._timeout = service, timeout
        self.base = _base_url(service) if isinstance(service, str) else _IN_PROCESS
        self._transport: httpx.BaseTransport | None = None

    def open(self) -> httpx.BaseTransport:
        if self._transport is None:
            self._transport = self._opened()
        return self._transport

    def close(self) -> None:
        transport, self._transport = self._transport, None
        if transport is not None:
            transport.close()

    def send(self, request: Request) -> Response:
        transport = self.open()
        headers = httpx.Headers({"Accept": "application/json, */*;q=0.1", "User-Agent": "ess"})
        headers.update([(each.name, each.value) for each in request.headers if not each.is_in_query])
        headers["Accept-Encoding"] = "identity"
        outgoing = httpx.Request(
            request.method,
            self.base + request.path_with_credentials,
            headers=headers,
            content=request.content or None,
            extensions={"timeout": httpx.Timeout(self._timeout).as_dict()},
        )
        with self._mishaps_named():
            response = self._received(transport, outgoing)
        if response.status >= 500 and isinstance(self._service, str):
            # A server may drop the connection after a crash, without saying so.
            transport.close()
        return response

    def _opened(self) -> httpx.BaseTransport:
        if not isinstance(self._service, str):
            if any(map(inspect.iscoroutinefunction, (self._service, type(self._service).__call__))):
                return _AsgiTransport(self._service, self._timeout)
            return httpx.WSGITransport(self._service)
        url = httpx.URL(self.base)
        self._await_listener(url.host, url.port or (443 if url.scheme == "https" else 80))
        # The system's certificates take long to load, and plain HTTP needs none.
        trust = (
            ssl.create_default_context() if url.scheme == "https" else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        )
        return httpx.HTTPTransport(verify=trust, limits=httpx.Limits(keepalive_expiry=_IDLE_SECONDS))

    def _await_listener(self, host: str, port: int) -> None:
        """A service that was started a moment ago may not listen yet."""
        give_up = time.monotonic() + min(self._timeout, _SECONDS_TO_COME_UP)
        while True:
            try:
                socket.create_connection((host, port), self._timeout).close()
                return
            except OSError as problem:
                if not isinstance(problem, ConnectionRefusedError) or time.monotonic() >= give_up:
                    raise Unavailable(
                        f"{self.base} cannot be reached: {problem.strerror or problem}"
                    ) from None
            time.sleep(_PAUSE)

    def _received(self, transport: httpx.BaseTransport, request: httpx.Request) -> Response:
        give_up, content = time.monotonic() + self._timeout, bytearray()
        with contextlib.closing(transport.handle_request(request)) as response:
            if response.headers.get("Content-Encoding", "identity") != "identity":
                raise BadAnswer("the response is compressed, though the request asked for it not to be")
            for chunk in response.iter_bytes():
                content += chunk
                if len(content) > MAX_RESPONSE_BYTES:
                    raise Unavailable(
                        f"the response is past the limit of {MAX_RESPONSE_BYTES // MEGABYTE} MB"
                    )
                if time.monotonic() > give_up:
                    raise TimeoutError
        return Response(response.status_code, response.headers, bytes(content))

    @contextlib.contextmanager
    def _mishaps_named(self) -> Iterator[None]:
        try:
            yield
        except EssError:
            raise
        except (httpx.TimeoutException, TimeoutError):
            raise Unavailable(f"no whole answer came within {self._timeout:g} s") from None
        except Exception as mishap:
            if isinstance(self._service, str):
                raise Unavailable(f"{self.base} did not answer: {mishap or type(mishap).__name__}") from None
            raise BadAnswer(f"the application raised {described(mishap)}") from None


def _base_url(text: str) -> str:
    """A URL that is refused is not repeated, since it may hold a password."""
    try:
        url = httpx.URL(text)
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host or (url.port or 0) > 0xFFFF:
        raise EssError("a service's URL is `http://` or `https://`, a host, and perhaps a port and a path")
    if url.userinfo or url.query or url.fragment:
        raise EssError("a service's URL has no user, query or fragment; credentials go in `target.headers`")
    return str(url).rstrip("/?#")


class _AsgiTransport(httpx.BaseTransport):
    """One event loop serves the application from its start-up to its shutdown, as a server's would."""

    def __init__(self, application: Application, timeout: float) -> None:
        self._application, self._timeout, self._runner = application, timeout, asyncio.Runner()
        self._inner = httpx.ASGITransport(self._with_state)
        self._state: dict[str, Any] = {}
        self._to_lifespan: asyncio.Queue[_Message] = asyncio.Queue()
        self._from_lifespan: asyncio.Queue[_Message] = asyncio.Queue()
        self._lifespan = self._runner.get_loop().create_task(self._live())
        try:
            self._announce("startup")
        except BaseException:
            self._runner.close()
            raise

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        return self._runner.run(asyncio.wait_for(self._answered(request), self._timeout))

    def close(self) -> None:
        with self._runner:
            self._announce("shutdown")

    async def _answered(self, request: httpx.Request) -> httpx.Response:
        response = await self._inner.handle_async_request(request)
        content = b"".join([chunk async for chunk in response.aiter_raw()])
        return httpx.Response(
            response.status_code, headers=response.headers, stream=httpx.ByteStream(content)
        )

    async def _with_state(self, scope: _Message, receive: Any, send: Any) -> None:
        await self._application({**scope, "state": dict(self._state)}, receive, send)

    async def _live(self) -> None:
        scope = {"type": "lifespan", "asgi": {"version": "3.0"}, "state": self._state}
        # By the ASGI specification, an application with no use for a lifespan raises.
        with contextlib.suppress(Exception):
            await self._application(scope, self._to_lifespan.get, self._from_lifespan.put)
        await self._from_lifespan.put({"type": "lifespan.over"})

    def _announce(self, phase: str) -> None:
        if self._lifespan.done():
            return
        self._to_lifespan.put_nowait({"type": f"lifespan.{phase}"})
        try:
            reply = self._runner.run(asyncio.wait_for(self._from_lifespan.get(), self._timeout))
        except TimeoutError:
            raise Unavailable(f"the application's {phase} took longer than {self._timeout:g} s") from None
        if reply["type"].endswith(".failed"):
            cause = str(reply.get("message", "")).strip().rpartition("\n")[2]
            raise Unavailable(f"the application's {phase} failed: {cause}")
