"""Whole runs against a service: what is reported, what stays secret, and what is bounded."""

import asyncio
import contextlib
import json
import socket
import subprocess
import sys
import threading

import pytest
from hypothesis import Phase, settings
from hypothesis.stateful import run_state_machine_as_test

from ess import EssError, run, synthesize
from ess.conform.http import transport
from ess.conform.target import BadAnswer, Unsendable
from ess.target import CommandRequest, HttpTarget, Unavailable, Unsupported, ViewRequest
from ess.testing import state_machine
from tests.http.support import LOCKERS, MODEL, REST, Service, rest_service, served
from tests.support import ess, replaced

pytest_plugins = ["pytester"]

FIT = CommandRequest("gym.lockers.Fit", {"size": "Small"}, "gym.lockers.Fitter")
FITTED = "gym.lockers.Fit/outcome/fitted"
SECRET = "s3cret/t0ken"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (tmp_path / "gym.yaml").write_text(LOCKERS)
    (tmp_path / "http.yaml").write_text(REST)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def run_at(url, *words):
    return ess("conform", "run", "--path", "gym.yaml", "--target", url, "--binding", "http.yaml", *words)


def test_what_a_service_hides_is_said_once_and_the_rest_is_checked(folder):
    with served(rest_service()) as url:
        done, strict = run_at(url, "--json", "run.json"), run_at(url, "--strict", "--scenario", FITTED)
    assert (done.exit_code, strict.exit_code) == (0, 3), done.output
    assert done.stdout.count("does not show it: events") == 1
    report = json.loads((folder / "run.json").read_text())
    assert list(report["unchecked"]) == ["events", "which of rude, silly answers gym.lockers.Quote"]
    # The identity that the event would have carried came from the body.
    assert report["results"]["gym.lockers.Take/outcome/taken"] == {
        "status": "passed",
        "unchecked": ["events"],
    }


def test_a_failure_can_be_repeated_and_gives_no_credential_away(folder, monkeypatch):
    monkeypatch.setenv("GYM_TOKEN", SECRET)
    headers = '{Authorization: "Bearer {env.GYM_TOKEN}", X-Api-Key: written-down, "?key": "${GYM_TOKEN}"}'
    (folder / "http.yaml").write_text(f"{REST}    default: {headers}")
    echoing = Service(lambda request: (201, [request.query, request.headers, "x" * 999]))
    files = ("--json", "run.json", "--junit", "run.xml", "--evidence", "evidence.jsonl")
    with served(echoing) as url:
        done = run_at(url, "--scenario", "*/quoted", *files)
        sent = echoing.requests[-1]
    assert done.exit_code == 1
    everything = done.output + "".join((folder / name).read_text() for name in files[1::2])
    assert "<redacted>" in done.stdout
    assert "s3cret" not in everything
    assert "written-down" not in everything
    assert sent.query == "key=s3cret%2Ft0ken"


def test_a_curl_line_is_the_request_with_variables_for_its_secrets(bound, monkeypatch):
    monkeypatch.setenv("GYM_TOKEN", SECRET)
    headers = '{Authorization: "Bearer {env.GYM_TOKEN}", X-Api-Key: written-down, X-Card: "{caller.card}"}'
    target = bound(
        Service((500, b"")), replaced(REST, '{Authorization: "Bearer member-{caller.card}"}', headers)
    )
    card = "$(id) `id` \"'! \\"
    with pytest.raises(BadAnswer):
        target.execute_command(
            CommandRequest("gym.lockers.Quote", {"label": card}, "gym.lockers.Member", {"card": card})
        )
    script = f"X_API_KEY=typed; curl() {{ printf '%s\\n' \"$@\"; }}; {target.last_exchange().repeat}"
    words = subprocess.run(["bash", "-c", script], capture_output=True, text=True).stdout.splitlines()
    assert words[:3] == ["-X", "POST", "http://localhost/quotes"]
    assert words[6:-1:2] == [f"Authorization: Bearer {SECRET}", "X-Api-Key: typed", f"X-Card: {card}"]
    assert json.loads(words[-1]) == {"label": card}


def test_a_credential_goes_with_its_actor_and_nowhere_else(bound, monkeypatch):
    elsewhere = Service((200, {}))
    with served(elsewhere) as other:
        for name in ("HTTP_PROXY", "ALL_PROXY", "http_proxy"):
            monkeypatch.setenv(name, other)
        service = Service((307, b"", ("Location", other), ("Set-Cookie", "session=1")))
        with served(service) as url, bound(url, f"{REST}    default: {{X-Key: for-all}}") as target:
            for request in (FIT, CommandRequest(FIT.command), CommandRequest("gym.lockers.Quote")):
                with pytest.raises(BadAnswer):
                    target.execute_command(request)
    assert not elsewhere.requests
    sent = [each.headers.keys() & {"authorization", "cookie", "x_key"} for each in service.requests]
    assert sent == [{"authorization"}, set(), {"x_key"}]


def test_an_actor_without_headers_is_not_taken_for_nobody(bound):
    target = bound(Service((403, {})), REST.partition("    gym.lockers.Fitter")[0])
    with pytest.raises(Unsupported, match=r"how to ask as gym\.lockers\.Fitter"):
        target.execute_command(FIT)
    with pytest.raises(Unsendable):
        target.execute_command(
            CommandRequest("gym.lockers.Take", {"number": 1}, "gym.lockers.Member", {"card": "a\r\nX: b"})
        )


def test_a_url_with_a_password_is_refused_without_repeating_it():
    with pytest.raises(EssError, match=r"credentials go in `target\.headers`") as refused:
        HttpTarget(MODEL, "http://ann:hunter22@127.0.0.1:1")
    assert "hunter22" not in str(refused.value)


def test_a_service_that_is_not_there_does_not_start(folder):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        done = run_at(f"http://127.0.0.1:{unheard.getsockname()[1]}", "--target-timeout", "0.1")
    assert (done.exit_code, done.stdout) == (2, "")
    assert "cannot be reached" in done.stderr


def test_a_command_that_gets_no_answer_is_sent_once(bound):
    release = threading.Event()
    service = Service(lambda _: (release.wait(), (201, {}))[1])
    with served(service) as url, bound(url, REST, timeout=0.2) as target:
        with pytest.raises(Unavailable, match=r"within 0\.2 s"):
            target.execute_command(FIT)
        release.set()
    assert len(service.requests) == 1
    assert target.last_exchange().response == "none"


def test_a_response_past_the_limit(bound, monkeypatch):
    monkeypatch.setattr(transport, "MAX_RESPONSE_BYTES", 100)
    with pytest.raises(Unavailable, match="past the limit"):
        bound(Service((201, b" " * 101)), REST).execute_command(FIT)


def test_a_reset_command_runs_beside_the_binding_before_each_scenario(bound, tmp_path):
    program = (
        "open('resets', 'a').write('x'); raise SystemExit('full' if len(open('resets').read()) > 1 else 0)"
    )
    target = bound(rest_service(), f"target: {{reset: {json.dumps([sys.executable, '-S', '-c', program])}}}")
    target.begin_scenario("one")
    with pytest.raises(Unavailable, match="exited with status 1: full"):
        target.begin_scenario("two")
    assert (tmp_path / "resets").read_text() == "xx"


def test_a_reset_command_that_hangs_is_ended(bound):
    with pytest.raises(Unavailable, match="sleep took longer than"):
        bound(rest_service(), "target: {reset: [sleep, 600]}", timeout=0.05).begin_scenario("one")


def test_without_a_reset_other_rows_go_unchecked_and_the_scenarios_own_do_not(bound):
    service, suite, taken = rest_service(), synthesize(MODEL), "gym.lockers.Take/outcome/taken"
    target = bound(service, replaced(REST, "  reset: {method: delete, path: /lockers}\n", ""))
    target.execute_command(FIT)
    done = run(suite, target, only=[taken])
    assert done.passed
    assert any("other rows" in each for each in done.unchecked)
    sound = service.answer
    service.answer = lambda request: (204, b"") if request.method == "PUT" else sound(request)
    assert run(suite, target, only=[taken]).status == "failed"


def test_a_read_of_no_page_gets_every_page(bound):
    target = bound(rest_service(), REST)
    for _ in range(5):
        target.execute_command(FIT)
    assert [row["number"] for row in target.query_view(ViewRequest("gym.lockers.Lockers")).rows] == [
        1,
        2,
        3,
        4,
        5,
    ]


def test_an_asgi_application_has_its_lifespan_its_time_limit_and_its_crash_named(bound):
    from fastapi import FastAPI, Request

    seen = []

    @contextlib.asynccontextmanager
    async def lifespan(_):
        yield {"number": 7}
        seen.append("shut down")

    app = FastAPI(lifespan=lifespan)

    @app.post("/lockers")
    def fit(request: Request):
        return {"number": request.state.number}

    @app.get("/lockers")
    async def hang():
        await asyncio.Event().wait()

    @app.post("/quotes")
    def crash():
        raise KeyError("total")

    with bound(app, REST, reset=lambda: None, timeout=1) as target:
        assert target.execute_command(FIT).events[0].payload == {"number": 7}
        with pytest.raises(Unavailable, match="within 1 s"):
            target.query_view(ViewRequest("gym.lockers.Lockers"))
        [result] = run(synthesize(MODEL), target, only=["gym.lockers.Quote/outcome/quoted"]).results.values()
        assert result.status == "failed"
        assert result.problem.seen.startswith("the application raised KeyError: 'total' (test_runs.py:")
    assert seen == ["shut down"]


def test_pytest_says_once_what_was_not_checked(pytester):
    pytester.makefile(".yaml", gym=LOCKERS, http=REST)
    pytester.makepyfile("""
        import pytest
        from ess.target import HttpTarget
        from ess.testing import conformance
        from tests.http.support import MODEL, rest_service

        target = pytest.fixture(lambda: HttpTarget(MODEL, rest_service(), "http.yaml"), name="target")
        test_gym = conformance("gym.yaml")
    """)
    done = pytester.runpytest("-k", "Take")
    assert done.ret == 0
    assert done.stdout.str().count("ess: not checked, as the target does not show it: events") == 1


def test_random_commands_cope_with_identities_in_sequence_and_find_a_fault(bound):
    brief = settings(max_examples=8, stateful_step_count=15, phases=[Phase.generate])
    service = rest_service()
    target = bound(service, REST)
    with pytest.warns(UserWarning, match="not checked"):
        run_state_machine_as_test(state_machine(MODEL, lambda: target), settings=brief)
    taken = {each.path.rpartition("/")[2] for each in service.requests if each.method == "PUT"}
    assert "1" in taken
    assert any(len(each) > 6 for each in taken)

    sound = service.answer
    service.answer = lambda request: (500, b"") if request.path == "/lockers/2" else sound(request)
    with pytest.warns(UserWarning), pytest.raises(AssertionError, match=r"repeat: curl .*/lockers/2"):
        run_state_machine_as_test(state_machine(MODEL, lambda: target), settings=brief)
