"""What `--from` runs, in each scope, and when the implementation's files change too."""

import html

import pytest

import ess
from ess.target import Interpreter
from tests.closure.test_exercised import BOUND, FERRY, HUGE, LANDED, LEFT, WEIGHED, ferry
from tests.support import answer, git, replaced
from tests.support import ess as command

SETTINGS = """
[tool.ess]
code = ["app/**/*.py"]
[tool.ess.implements]
"ferry.quay.Weigh" = ["app/scale.py"]
"ferry.quay.L[ae]*" = ["app/moves/"]
"""
RUN = ("conform", "run", "spec.yaml", "--from", "main", "--target", "model")
STATUS = ("conform", "status", "spec.yaml", "--evidence", "log", "--implementation", "ess-interpreter")


@pytest.fixture
def project(tmp_path, monkeypatch):
    """Below the top of its repository, as in a monorepo."""
    folder = tmp_path / "service"
    (folder / "app/moves").mkdir(parents=True)
    for name in ("app/scale.py", "app/main.py", "app/moves/café.py", "notes.md"):
        (folder / name).write_text(f"# {name}\n", encoding="utf-8")
    (folder / "spec.yaml").write_text(FERRY)
    (folder / "pyproject.toml").write_text(SETTINGS)
    git(tmp_path, "init", "--initial-branch", "main")
    git(tmp_path, "add", ".")
    git(tmp_path, "commit", "--message", "start")
    monkeypatch.chdir(folder)
    return folder


def ran(scope="exercised"):
    return set(answer(*RUN, "--scope", scope)["results"])


def test_the_scopes_nest_and_the_default_is_owed(project):
    (project / "spec.yaml").write_text(replaced(FERRY, *BOUND))
    exercised, owed = ran(), ran("owed")
    assert HUGE in exercised
    assert WEIGHED in owed - exercised
    assert exercised < owed == set(answer(*RUN)["results"])


def test_a_new_scenario_is_in_every_scope(project):
    (project / "spec.yaml").write_text(replaced(FERRY, "name: weighed", "name: noted"))
    assert "ferry.quay.Weigh/outcome/noted" in ran() & ran("owed")


def test_status_passes_once_all_in_its_scope_has_and_counts_the_rest(project):
    (project / "spec.yaml").write_text(replaced(FERRY, *BOUND))
    scoped = (*STATUS, "--from", "main", "--scope")
    assert command(*scoped, "exercised").exit_code == 4
    inside = len(answer(*RUN, "--scope", "exercised", "--evidence", "log")["results"])
    scope = answer(*scoped, "exercised")["scope"]
    assert (scope["inside"], scope["passed"], scope["outside"] > 0) == (inside, inside, True)
    assert f"{scope['outside']} lie outside" in command(*scoped, "exercised").stdout
    assert [command(*words).exit_code for words in ((*scoped, "owed"), scoped[:-1], STATUS)] == [4, 4, 4]


def test_a_scope_needs_an_earlier_revision(project):
    assert command(*STATUS, "--scope", "owed").exit_code == 2


def test_the_library_runs_what_the_command_runs_so_an_ignored_change_fails(project):
    (project / "spec.yaml").write_text(replaced(FERRY, *BOUND))
    run = ess.run_from("main", "spec.yaml", Interpreter(ferry()), scope="exercised")
    assert (set(run.results), HUGE in run.not_passed) == (ran(), True)


def test_a_claimed_file_exercises_the_scenarios_of_its_constructs_in_every_scope(project):
    (project / "notes.md").write_text("no code")
    assert ran() == set()
    (project / "app/scale.py").write_text("changed")
    assert (
        ran() == ran("owed") == {name for name in ran() if name.startswith("ferry.quay.Weigh/")} >= {WEIGHED}
    )
    report = answer("impact", "--against", "main", "spec.yaml")
    assert report["exercised"][WEIGHED]["reasons"][0]["file"] == "app/scale.py"
    assert report["invalidation"]["scenarios"] == {}


def test_a_deleted_file_counts_and_so_does_a_committed_one(project):
    git(project, "switch", "--create", "work")
    git(project, "rm", "app/moves/café.py")
    git(project, "commit", "--message", "drop")
    assert ({LEFT, LANDED} <= ran(), WEIGHED in ran()) == (True, False)
    between = answer("impact", "--from", "main:./spec.yaml", "--to", "HEAD:./spec.yaml")
    assert [each["file"] for each in between["code"]] == ["app/moves/café.py"]


@pytest.mark.parametrize("name", ["app/main.py", "app/untracked.py"])
def test_a_file_that_nothing_claims_exercises_everything(name, project):
    (project / name).write_text("changed")
    assert ran() == set(ess.synthesize(ferry()).scenarios)


def test_another_systems_claim_narrows_nothing(project):
    (project / "pyproject.toml").write_text(f'{SETTINGS}"fery.quay.Plan" = ["app/scale.py"]')
    (project / "app/scale.py").write_text("changed")
    assert HUGE in ran()


@pytest.mark.parametrize(
    ("swap", "words"),
    [
        (("app/**/*.py", "ap/**/*.py"), "`ap/**/*.py` matches no file"),
        (("quay.Weigh", "quay.Wiegh"), "did you mean `ferry.quay.Weigh`"),
        (("code =", "codes ="), "unknown field `codes`"),
        (('["app/scale.py"]', '"app/scale.py"'), "Expected `array`"),
    ],
)
def test_a_mistake_that_could_hide_a_change_is_refused(swap, words, project):
    (project / "pyproject.toml").write_text(replaced(SETTINGS, *swap))
    result = command(*RUN)
    assert (result.exit_code, words in result.stderr, "pyproject.toml" in result.stderr) == (1, True, True)


UNNOTICED = ("seats > 90", "seats > 95")
WITNESS = "witness/command/ferry.quay.Plan/outcome-condition-changed/huge"


@pytest.mark.parametrize("scope", ["exercised", "owed"])
def test_a_witness_runs_in_every_scope_and_fails_a_system_that_ignored_the_change(scope, project):
    (project / "spec.yaml").write_text(replaced(FERRY, *UNNOTICED))
    assert WITNESS in ess.run_from("main", "spec.yaml", Interpreter(ferry()), scope=scope).not_passed
    assert answer(*RUN, "--scope", scope)["results"][WITNESS]["status"] == "passed"


def test_status_asks_for_the_witness_as_for_any_scenario(project):
    (project / "spec.yaml").write_text(replaced(FERRY, *UNNOTICED))
    status = (*STATUS, "--from", "main", "--scope", "exercised")
    command("conform", "run", "spec.yaml", "--target", "model", "--evidence", "log")
    assert command(*status).exit_code == 4
    command(*RUN, "--scenario", "witness/*", "--evidence", "log")
    assert answer(*status)["scenarios"][WITNESS]["standing"] == "passed"
    (project / "other.yaml").write_text(replaced(FERRY, "seats > 90", "seats > 99"))
    against_another = command(*STATUS, "--from", "other.yaml", "--scope", "exercised")
    assert (against_another.exit_code, "last run against another revision" in against_another.stdout) == (
        4,
        True,
    )


def test_impact_writes_the_witnesses_as_a_suite_and_never_over_an_input(project):
    (project / "spec.yaml").write_text(replaced(FERRY, *UNNOTICED))
    impact = ("impact", "--against", "main", "spec.yaml", "--witnesses")
    (witness,) = answer(*impact, "witnesses.json")["witnessed"].values()
    assert (witness["scenario"], "huge" in witness["was"], "planned" in witness["is"]) == (
        WITNESS,
        True,
        True,
    )
    assert list(ess.run(ess.read_suite("witnesses.json"), Interpreter(ferry())).not_passed) == [WITNESS]
    assert command(*impact, "spec.yaml").exit_code == 2


@pytest.mark.parametrize("output_format", ["text", "markdown", "html"])
def test_each_report_shows_a_witness_by_its_calls(output_format, project):
    (project / "spec.yaml").write_text(replaced(FERRY, *UNNOTICED))
    (witness,) = answer("impact", "--against", "main", "spec.yaml")["witnessed"].values()
    printed = command("impact", "--against", "main", "spec.yaml", "--format", output_format).stdout
    assert witness["calls"][-1] in html.unescape(printed)


@pytest.mark.parametrize(
    ("swap", "status"),
    [
        (UNNOTICED, 0),
        (("seats > 90", "seats >= 91"), 0),
        (("name: weighed,", "name: weighed, summary: On the scale.,"), 0),
        (("ess/37", "ess/99", "name: weighed,", "name: weighed, tide: high,"), 4),
    ],
)
def test_the_gate_fails_on_a_change_that_may_matter_and_has_no_witness(swap, status, project):
    (project / "spec.yaml").write_text(replaced(FERRY, *swap))
    result = command("impact", "--against", "main", "spec.yaml", "--fail-on", "unwitnessed")
    assert (result.exit_code, "Unwitnessed" in result.stdout) == (status, bool(status))
