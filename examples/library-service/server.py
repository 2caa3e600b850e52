"""The library over HTTP, on loopback. It prints its port, and knows nothing of ess.

It is an example: it believes the actor that a request names, and its `/test/` routes are open.
"""

from __future__ import annotations

import json
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any

import library
from store import Fields, Store


class Handler(BaseHTTPRequestHandler):
    db = Store()

    def do_POST(self) -> None:
        _, kind, name = self.path.split("/")
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if kind == "test":
            self.answer(HTTPStatus.OK, self.for_tests(name, body))
        elif name not in (library.COMMANDS if kind == "commands" else library.VIEWS):
            self.answer(HTTPStatus.NOT_FOUND, None)
        elif name in library.GRANTS and library.GRANTS[name] != self.headers["X-Actor"]:
            self.answer(HTTPStatus.FORBIDDEN, None)
        elif kind == "views":
            self.answer(HTTPStatus.OK, library.VIEWS[name](self.db, body))
        else:
            branch = {"branch": self.headers["X-Branch"]} if "X-Branch" in self.headers else {}
            with self.db.connection:
                self.answer(HTTPStatus.OK, library.execute(self.db, name, body | branch))

    def for_tests(self, action: str, body: Fields) -> Any:
        match action:
            case "reset":
                Handler.db = Store()
            case "fail":
                self.db.faults[body["command"]] = [body["outcome"]] * body["times"]
            case "redeliver":
                library.react(self.db, body["event"], library.events(self.db, body["event"])[-1])
            case "events":
                return library.events(self.db, body["event"])
            case "deliveries":
                return library.deliveries(self.db, body["binding"])
        return None

    def answer(self, status: HTTPStatus, body: Any) -> None:
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, format: str, *args: Any) -> None:
        pass


if __name__ == "__main__":
    server = HTTPServer(("127.0.0.1", 0), Handler)
    print(server.server_port, flush=True)
    server.serve_forever()
