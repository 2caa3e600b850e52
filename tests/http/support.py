"""A specification of lockers, and services for it that answer as a test says."""

import contextlib
import json
import threading
from http import HTTPStatus
from types import SimpleNamespace
from wsgiref.simple_server import WSGIRequestHandler, make_server

from ess.compiler import load_texts

LOCKERS = """
format: ess/37
system: gym
domain: gym.lockers
naming: {wire: hall}
types:
  - {name: gym.lockers.Size, kind: enum, variants: [Small, {name: Large, wire: xl}]}
  - {name: gym.lockers.Lock, kind: union, tag: kind, variants: {Coin: Decimal, Own: null}}
entities:
  - name: gym.lockers.Locker
    identity: {name: number, type: Integer}
    fields: [{name: size, type: gym.lockers.Size}]
    lifecycle:
      initial: Free
      states: [Free, {name: Taken, wire: in-use}]
      terminal: [Taken]
      transitions: [{name: take, from: [Free], to: Taken}]
commands:
  - name: gym.lockers.Fit
    input: [{name: size, type: gym.lockers.Size}]
    outcomes:
      - name: fitted
        creates: gym.lockers.Locker
        instance: number
        sets: {size: input.size}
        emits: [gym.lockers.Fitted]
        payload: {gym.lockers.Fitted: {number: {generated: true}}}
  - name: gym.lockers.Take
    input: [{name: number, type: Integer}]
    outcomes:
      - {name: unknown, unknown_instance: true, error: gym.lockers.Unknown}
      - {name: taken, moves: gym.lockers.Locker.take, instance: number, emits: [gym.lockers.Taken]}
      - {name: busy, wrong_state: true, error: gym.lockers.Busy}
  - name: gym.lockers.Quote
    naming: {wire: quote}
    input:
      - {name: label, type: String}
      - {name: fee, type: Optional<Decimal>, wire: feeEur}
      - {name: sizes, type: Optional<List<gym.lockers.Size>>}
      - {name: locks, type: "Optional<Map<String, gym.lockers.Lock>>"}
      - {name: photo, type: Optional<Bytes>}
    response: [{name: total, type: Decimal}, {name: size, type: Optional<gym.lockers.Size>}]
    outcomes:
      - {name: rude, when: label == "rude", error: gym.lockers.Refused}
      - {name: silly, when: label == "silly", error: gym.lockers.Refused}
      - {name: quoted, returns: true}
events:
  - {name: gym.lockers.Fitted, fields: [{name: number, type: Integer}]}
  - {name: gym.lockers.Taken}
errors:
  - {name: gym.lockers.Unknown}
  - {name: gym.lockers.Busy, naming: {wire: busy}}
  - {name: gym.lockers.Refused, fields: [{name: why, type: Optional<String>}]}
views:
  - name: gym.lockers.Lockers
    source: gym.lockers.Locker
    consistency: read_your_writes
    params: [{name: page, type: Optional<Integer>}, {name: per, type: Optional<Integer>}]
    order_by: [number]
    paging: {page: page, size: per, first_page: 1, total: true}
    fields: &locker
      - {name: number, type: Integer}
      - {name: size, type: gym.lockers.Size}
      - {name: state, type: gym.lockers.Locker.State}
  - name: gym.lockers.One
    source: gym.lockers.Locker
    consistency: read_your_writes
    params: [{name: number, type: Integer}]
    filter: number == param.number
    fields: *locker
actors:
  - name: gym.lockers.Member
    attributes: [{name: card, type: String}]
    may: [gym.lockers.Take]
  - {name: gym.lockers.Fitter, may: [gym.lockers.Fit]}
"""
MODEL = load_texts({"gym.yaml": LOCKERS})

REST = """
type: ess-http/1
routes:
  - {command: gym.lockers.Fit, method: post, path: /lockers}
  - {command: gym.lockers.Take, method: put, path: "/lockers/{n}", parameters: {n: input.number}}
  - {command: gym.lockers.Quote, method: post, path: /quotes}
  - {view: gym.lockers.Lockers, method: get, path: /lockers, body: {items: array, count: total}}
  - {view: gym.lockers.One, method: get, path: "/lockers/{n}", parameters: {n: param.number}, body: single}
target:
  reset: {method: delete, path: /lockers}
  error: {name: /problem/0/code, fields: /problem/0}
  headers:
    gym.lockers.Member: {Authorization: "Bearer member-{caller.card}"}
    gym.lockers.Fitter: {Authorization: Bearer fitters-own}
"""


class Service:
    """A WSGI application that keeps each request. `answer` gives a status, a body and perhaps headers."""

    def __init__(self, answer):
        self.answer, self.requests = answer if callable(answer) else lambda _: answer, []

    def __call__(self, environ, start_response):
        request = SimpleNamespace(
            method=environ["REQUEST_METHOD"],
            path=environ["PATH_INFO"],
            query=environ["QUERY_STRING"],
            body=environ["wsgi.input"].read(int(environ.get("CONTENT_LENGTH") or 0)),
            headers={key[5:].lower(): value for key, value in environ.items() if key.startswith("HTTP_")},
        )
        self.requests.append(request)
        status, body, *headers = self.answer(request)
        start_response(f"{status} {HTTPStatus(status).phrase}", headers)
        return [body if isinstance(body, bytes) else json.dumps(body).encode()]


def rest_service():
    """One that `REST` describes. It counts from 1, shows no events, and gives two rows to a page."""
    lockers = []

    def answer(request):
        token, number = request.headers.get("authorization", ""), request.path.removeprefix("/lockers/")
        locker = next((each for each in lockers if str(each["number"]) == number), None)
        match request.method, request.path:
            case "DELETE", _:
                lockers.clear()
                return 204, b""
            case "POST", "/quotes":
                is_refused = json.loads(request.body)["label"] in ("rude", "silly")
                return (400, {"problem": [{"code": "Refused"}]}) if is_refused else (200, {"total": 2.5})
            case "POST", _:
                lockers.append({"number": len(lockers) + 1, "state": "Free", **json.loads(request.body)})
                return (201, lockers[-1]) if token == "Bearer fitters-own" else (403, {})
            case "PUT", _ if not token.startswith("Bearer member-"):
                return 401, {}
            case "PUT", _ if locker is None or locker["state"] != "Free":
                return 409, {"problem": [{"code": "busy" if locker else "Unknown"}]}
            case "PUT", _:
                locker["state"] = "in-use"
                return 204, b""
            case "GET", "/lockers":
                asked = dict(each.split("=") for each in request.query.split("&") if each)
                page, per = int(asked.get("page", 1)), int(asked.get("per", 2))
                return 200, {"items": lockers[(page - 1) * per : page * per], "count": len(lockers)}
        return (200, {**locker, "extra": 1}) if locker else (404, {})

    return Service(answer)


class _Quiet(WSGIRequestHandler):
    def log_message(self, *_):
        pass


@contextlib.contextmanager
def served(application):
    """Its URL, on loopback."""
    with make_server("127.0.0.1", 0, application, handler_class=_Quiet) as server:
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
            thread.join()
