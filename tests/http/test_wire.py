"""What is sent for a command or a query, and what each answer is taken to mean."""

import json
from decimal import Decimal

import pytest

from ess import SpecificationError
from ess.compiler import load_texts
from ess.conform.target import BadAnswer, Hidden, Unsendable
from ess.target import (
    CommandRequest,
    Event,
    HttpTarget,
    NotGranted,
    Rejected,
    Unavailable,
    Unsupported,
    ViewRequest,
)
from tests.http.support import LOCKERS, MODEL, REST, Service
from tests.support import replaced

QUOTE, FIT = "gym.lockers.Quote", CommandRequest("gym.lockers.Fit", {"size": "Large"}, "gym.lockers.Fitter")
ASKING = CommandRequest(QUOTE, {"label": "x"})
QUOTED = {"outcome": "quoted", "published": [], "response": {"total": "2.50", "size": "xl"}}


def route(keys, target="{error: {}}"):
    return f"routes: [{{command: {QUOTE}, {keys}}}]\ntarget: {target}"


def test_the_derived_surface_has_wire_names_both_ways():
    service = Service((200, QUOTED))
    given = {
        "label": "é",
        "fee": Decimal("1E-7"),
        "sizes": ["Small", "Large"],
        "locks": {"Large": {"kind": "Coin", "value": 2}, "Small": {"kind": "Own"}},
        "photo": None,
    }
    result = HttpTarget(MODEL, service).execute_command(CommandRequest(QUOTE, given))
    [sent] = service.requests
    assert (sent.method, sent.path) == ("POST", "/hall/commands/quote")
    assert json.loads(sent.body) == {
        "label": "é",
        "feeEur": "0.0000001",
        "sizes": ["Small", "xl"],
        "locks": {"Large": {"kind": "Coin", "value": "2"}, "Small": {"kind": "Own"}},
    }
    assert (result.outcome, result.hidden) == ("quoted", Hidden())
    assert result.response == {"total": Decimal("2.5"), "size": "Large"}


def test_an_envelope_shows_events_and_an_actor_names_itself():
    published = [{"event": "gym.lockers.Fitted", "payload": {"number": 4}}]
    service = Service((202, {"outcome": "fitted", "published": published}))
    assert HttpTarget(MODEL, service).execute_command(FIT).events == [
        Event("gym.lockers.Fitted", {"number": 4})
    ]
    assert service.requests[0].headers["authorization"] == "Actor gym.lockers.Fitter"


def test_no_input_at_all_differs_from_an_empty_one():
    service = Service((200, QUOTED))
    for without_input in (False, True):
        HttpTarget(MODEL, service).execute_command(CommandRequest(QUOTE, without_input=without_input))
    assert [each.body for each in service.requests] == [b"{}", b""]


def test_operations_that_would_share_a_path_all_move():
    model = load_texts({"gym.yaml": replaced(LOCKERS, "{wire: quote}", "{wire: Fit}")})
    service = Service((200, QUOTED))
    HttpTarget(model, service).execute_command(ASKING)
    assert service.requests[0].path == "/commands/gym.lockers.Quote"


@pytest.mark.parametrize(
    ("status", "body", "raised", "words"),
    [
        (202, QUOTED, BadAnswer, "status 202, not 200"),
        (409, {"outcome": "rude", "published": []}, BadAnswer, "not 422"),
        (200, QUOTED | {"response": {"total": 2.5}}, BadAnswer, "no Decimal in a string"),
        (200, QUOTED | {"response": {"total": "02.5"}}, BadAnswer, "no Decimal"),
        (200, QUOTED | {"response": {"total": "1", "size": "Large"}}, BadAnswer, "none of Small, xl"),
        (200, {"outcome": "quoted"}, BadAnswer, "the events are null"),
        (200, {"total": "1"}, BadAnswer, "set `target.error`"),
        (500, b"oops", BadAnswer, "status 500"),
        (307, b"", BadAnswer, "redirects are not followed"),
        (503, b"", Unavailable, "status 503"),
        (501, {"refused": "later"}, Unsupported, "unfinished"),
        (400, {"refused": "no"}, Rejected, "status 400"),
        (403, {"refused": "not granted"}, NotGranted, "anonymous"),
    ],
)
def test_an_answer_off_the_derived_surface(status, body, raised, words):
    with pytest.raises(raised, match=words):
        HttpTarget(MODEL, Service((status, body))).execute_command(ASKING)


@pytest.mark.parametrize(
    ("keys", "path", "query", "body"),
    [
        (
            "method: get, path: /q, request: {encoding: query}",
            "/q",
            "label=a%26b%20%3F&sizes=Small&sizes=xl",
            b"",
        ),
        (
            "method: post, path: /q, request: {encoding: form}",
            "/q",
            "",
            b"label=a%26b+%3F&sizes=Small&sizes=xl",
        ),
        (
            "method: put, path: /q, request: {query: [input.sizes]}",
            "/q",
            "sizes=Small&sizes=xl",
            b'{"label":"a&b ?"}',
        ),
        (
            "method: put, path: '/{v}/{l}.json', parameters: {v: ignored, l: input.label}, "
            "request: {body: input.sizes, query: [input.fee, input.locks, input.photo]}",
            "/-/a&b ?.json",
            "",
            b'["Small","xl"]',
        ),
    ],
)
def test_where_the_input_travels(bound, keys, path, query, body):
    service = Service((200, {"total": 1}))
    bound(service, route(keys)).execute_command(
        CommandRequest(QUOTE, {"label": "a&b ?", "sizes": ["Small", "Large"]})
    )
    assert [(each.path, each.query, each.body) for each in service.requests] == [(path, query, body)]


def test_multipart_sends_bytes_raw_as_a_file(bound):
    service = Service((200, {"total": 1}))
    keys = "method: post, path: /q, request: {encoding: multipart, parts: {photo: {filename: input.label}}}"
    target = bound(service, route(keys))
    target.execute_command(CommandRequest(QUOTE, {"label": "me.png", "photo": "/wA=", "fee": 3}))
    body = service.requests[0].body
    assert (
        b'name="photo"; filename="me.png"\r\nContent-Type: application/octet-stream\r\n\r\n\xff\x00\r\n'
        in body
    )
    assert b'name="feeEur"\r\n\r\n3\r\n' in body
    assert "| base64 -d | curl -X POST" in target.last_exchange().repeat


@pytest.mark.parametrize("label", ["", "..", "a/../b"])
def test_a_value_that_would_name_another_route_is_not_sent(bound, label):
    service = Service((200, {}))
    with pytest.raises(Unsendable):
        target = bound(service, route("method: post, path: '/q/{l}', parameters: {l: input.label}"))
        target.execute_command(CommandRequest(QUOTE, {"label": label}))
    assert not service.requests


@pytest.mark.parametrize(
    ("stated", "answer", "response", "unseen"),
    [
        ("{status: 200}", (200, {"total": 2.5, "more": 1}), {"total": Decimal("2.5")}, set()),
        ("{status: 200, body: {it: response}}", (200, {"it": {"total": "2"}}), {"total": 2}, set()),
        ("{status: 200, body: response.total}", (200, "2"), {"total": 2}, {"size"}),
        ("{status: 204}", (204, b""), {}, {"total", "size"}),
        (
            "{status: 204, headers: {X-Total: {source: response.total}, X-For: {source: input.label}}}",
            (204, b"", ("X-Total", "7"), ("X-For", "x")),
            {"total": 7},
            {"size"},
        ),
    ],
)
def test_what_a_bare_success_shows(bound, stated, answer, response, unseen):
    target = bound(Service(answer), route(f"method: post, path: /q, outcomes: {{quoted: {stated}}}"))
    result = target.execute_command(ASKING)
    assert (result.outcome, result.response) == ("quoted", response)
    assert result.hidden == Hidden(events=True, fields=frozenset(unseen))


@pytest.mark.parametrize(
    ("stated", "answer", "words"),
    [
        ("{status: 201}", (200, {"total": 1}), "status 200 OK, as no outcome answers"),
        ("{status: 200}", (200, b"<html>"), "not JSON"),
        ("{status: 200}", (200, [1]), "not an object"),
        ("{status: 204, headers: {X-A: {literal: b}}}", (204, b""), '`X-A` is absent, in place of "b"'),
    ],
)
def test_a_success_that_is_not_as_bound(bound, stated, answer, words):
    with pytest.raises(BadAnswer, match=words):
        bound(
            Service(answer), route(f"method: post, path: /q, outcomes: {{quoted: {stated}}}")
        ).execute_command(ASKING)


@pytest.mark.parametrize("status", [400, 403, 500])
def test_a_declared_error_wins_over_what_its_status_would_mean(bound, status):
    result = bound(Service((status, {"problem": [{"code": "Refused", "why": "no"}]})), REST).execute_command(
        ASKING
    )
    assert (result.error, result.error_fields) == ("gym.lockers.Refused", {"why": "no"})
    assert result.hidden.outcomes == ("rude", "silly")


def test_an_error_is_no_success(bound):
    with pytest.raises(BadAnswer, match="status 200, not 4xx or 5xx"):
        bound(Service((200, {"problem": [{"code": "Refused"}]})), REST).execute_command(ASKING)


def test_errors_under_a_key_and_refusals_of_the_binding(bound):
    keys = (
        "method: post, path: /q, errors: {status: 409, body: {code: error}}, "
        "refusals: {not_granted: {status: 409, body: {code: {literal: keep-out}}}}"
    )
    refused = bound(Service((409, {"code": "Refused", "why": "no"})), route(keys, "{}")).execute_command(
        ASKING
    )
    assert refused.error_fields == {"why": "no"}
    with pytest.raises(NotGranted):
        bound(Service((409, {"code": "keep-out"})), route(keys, "{}")).execute_command(ASKING)
    assert bound(Service((409, {"code": "other"})), route(keys, "{}")).execute_command(ASKING).outcome is None


def test_decimals_as_numbers(bound):
    service = Service((200, {"total": "2"}))
    with pytest.raises(BadAnswer, match="as a JSON number"):
        target = bound(service, route("method: post, path: /q", "{error: {}, decimals: number}"))
        target.execute_command(CommandRequest(QUOTE, {"fee": Decimal("0.10")}))
    assert service.requests[0].body == b'{"feeEur":0.10}'


def test_a_single_row_and_one_field_of_it(bound):
    asking = ViewRequest("gym.lockers.One", {"number": 3})
    assert bound(Service((404, {})), REST).query_view(asking).rows == []
    one_field = bound(Service((200, "in-use")), replaced(REST, "body: single", "body: single.state"))
    assert one_field.query_view(asking).rows == [{"number": 3, "state": "Taken"}]


def test_every_mistake_of_a_binding_has_its_line(bound):
    binding = replaced(
        REST,
        *("command: gym.lockers.Fit,", "command: gym.lockers.Fitt,"),
        *("input.number", "input.numbr"),
        *("post, path: /quotes}", "get, path: //elsewhere, outcomes: {quoted: {status: 400}}}"),
        *("{items: array, count: total}", "array"),
        *("method: delete, path: /lockers", "path: 'http://elsewhere.example/'"),
        *("name: /problem/0/code", "name: problem.code"),
        *("caller.card", "caller.name"),
        *("Bearer fitters-own", '"{env.ESS_TEST_UNSET}"'),
    )
    with pytest.raises(SpecificationError) as refused:
        bound(Service(None), "\ufeff" + binding.replace("\n", "\r\n"))
    assert [(each.location.line, each.message) for each in refused.value.diagnostics] == [
        (4, "no command `gym.lockers.Fitt` is declared"),
        (5, "`input.numbr` names no field here"),
        (6, "a `get` has no body to carry `input.fee`"),
        (6, "`//elsewhere` is not a path"),
        (6, "`quoted` takes a status from 200 to 299"),
        (7, "`gym.lockers.Lockers` has a total, and this body has no place for it"),
        (10, "expected a path of this service"),
        (11, "expected a JSON pointer"),
        (13, "`gym.lockers.Member` has no attribute `name`"),
        (14, "the environment variable `ESS_TEST_UNSET` is not set"),
    ]


@pytest.mark.parametrize(
    ("binding", "words"),
    [
        ("type: ess-http/2", "expected `ess-http/1`"),
        ("rutes: []", "did you mean `routes`"),
        ("routes: [", "not valid YAML"),
        ("specification: {system: pool, source_digest: any}", "this binds `pool`"),
        ("target: {reset: rm db}", "expected a command or a request"),
        ("target: {headers: {default: Bearer hunter22}}", "expected a mapping$"),
    ],
)
def test_a_binding_that_cannot_be_read(bound, binding, words):
    with pytest.raises(SpecificationError, match=words):
        bound(Service(None), binding)
