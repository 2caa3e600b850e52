"""The library as a WSGI application, which knows nothing of ess. `python server.py PORT` serves it.

It is an example: it believes the role that a request names, and its `/test/` routes are open.
"""

from __future__ import annotations

import json
import sys
from collections.abc import Callable
from http import HTTPStatus
from typing import Any
from urllib.parse import parse_qsl
from wsgiref.simple_server import make_server

import inputs
import library
from store import Fields, Invalid, Store

db = Store()


def app(environ: Fields, start_response: Callable[..., Any]) -> list[bytes]:
    try:
        status, answer = respond(environ)
    except (Invalid, json.JSONDecodeError) as problem:
        status, answer = 400, {"refused": str(problem)}
    start_response(f"{status} {HTTPStatus(status).phrase}", [("Content-Type", "application/json")])
    return [json.dumps(answer).encode()]


def respond(environ: Fields) -> tuple[int, Any]:
    path, role = environ["PATH_INFO"], environ.get("HTTP_X_ROLE")
    body = json.loads(environ["wsgi.input"].read(int(environ.get("CONTENT_LENGTH") or 0)) or "{}")
    if path.startswith("/test/"):
        return 200, for_tests(path.removeprefix("/test/"), body)
    is_query = environ["REQUEST_METHOD"] == "GET"
    if path not in (library.VIEWS if is_query else library.COMMANDS):
        return 404, {"refused": "no such route"}
    if path in library.GRANTS and library.GRANTS[path] != role:
        return 403, {"refused": "not granted", "actor": role}
    if is_query:
        return 200, library.VIEWS[path](db, dict(parse_qsl(environ.get("QUERY_STRING", ""))))
    with db.connection:
        answer = library.execute(
            db, path, inputs.checked(path, body) | {"branch": environ.get("HTTP_X_BRANCH")}
        )
    return answer.pop("status"), answer


def for_tests(action: str, body: Fields) -> Any:
    global db
    match action:
        case "reset":
            db = Store()
        case "fail":
            db.faults[body["command"]] = [body["outcome"]] * body["times"]
        case "redeliver":
            latest = [each for each in library.events(db) if each["event"] == body["event"]][-1]
            library.react(db, latest["event"], latest["payload"])
        case "events":
            return library.events(db)
        case "deliveries":
            return library.deliveries(db)
    return None


if __name__ == "__main__":
    make_server("127.0.0.1", int(sys.argv[1]), app).serve_forever()
