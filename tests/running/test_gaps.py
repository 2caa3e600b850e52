"""What goes untested is said, and keeps `status` from passing until it is covered or waived."""

import json
from pathlib import Path

import pytest

from tests.support import answer, ess

SPECIFICATION = """
format: ess/37
system: w
domain: w.d
errors: [{name: w.d.No}]
events: [{name: w.d.Done}]
entities:
  - name: w.d.Draw
    identity: {name: draw, type: String}
    fields: [{name: is_lucky, type: Boolean}]
    lifecycle: {initial: Made, states: [Made], terminal: [Made]}
commands:
  - name: w.d.Enter
    input: [{name: draw, type: String}, {name: stake, type: Integer}]
    outcomes:
      - {name: low, when: stake < 5, error: w.d.No}
      - {name: lower, when: stake < 0, error: w.d.No}
      - {name: entered, creates: w.d.Draw, instance: draw, sets: {is_lucky: {generated: true}}}
  - name: w.d.Claim
    input: [{name: draw, type: String}]
    outcomes:
      - {name: unknown, unknown_instance: true, error: w.d.No}
      - {name: lost, when_subject: {predicate: is_lucky == false}, error: w.d.No}
      - {name: won, preserves: w.d.Draw, instance: draw}
"""
LOST, WON = "w.d.Claim/outcome/lost", "w.d.Claim/outcome/won"
COVER = f"""
type: ess-scenario/7
domain: w.d
scenario: a-lucky-draw
summary: A lucky draw wins.
covers: [{WON}]
arrange: [{{instance: a, entity: w.d.Draw, setup: {{identity: a, fields: {{is_lucky: true}}, state: Made}}}}]
timeline: [{{at: 2030-01-01T00:00:00Z, command: w.d.Claim, input: {{draw: a}}, outcome: won}}]
"""


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("w.yaml").write_text(SPECIFICATION)
    Path("cover.yaml").write_text(COVER)


def settle(*lines):
    Path("pyproject.toml").write_text("\n".join(["[tool.ess]", *lines]))


def status(*words):
    ess("conform", "run", "w.yaml", "--target", "model", "--evidence", "log", *words)
    return ess(
        "conform", "status", "w.yaml", "--evidence", "log", "--implementation", "ess-interpreter", *words
    )


def test_run_names_each_untested_outcome_and_not_one_that_cannot_be_reached():
    untested = answer("conform", "run", "w.yaml", "--target", "model")["untested"]
    assert (untested["outcomes"], untested["unreachable"]) == ([LOST, WON], ["w.d.Enter/outcome/lower"])
    assert f"untested: {WON}, because " in ess("conform", "run", "w.yaml", "--target", "model").stdout


def test_a_key_that_is_only_carried_is_named_too():
    Path("w.yaml").write_text(
        SPECIFICATION.replace("ess/37", "ess/99").replace("w.d.Done}]\n", "w.d.Done, urgent: true}]\n")
    )
    assert "untested: `urgent` of event w.d.Done" in status().stdout


def test_status_passes_only_once_each_is_waived_or_covered():
    assert status().exit_code == 4
    settle(f"waive = {json.dumps([LOST])}")
    waived = status()
    assert (waived.exit_code, f"untested, and waived: {LOST}" in waived.stdout) == (4, True)
    assert status("--scenarios", "cover.yaml").exit_code == 0
    settle(f"waive = {json.dumps([LOST, WON, 'other.system.Command/outcome/x'])}")
    assert status().exit_code == 0


@pytest.mark.parametrize(
    ("name", "why"),
    [
        ("w.d.Enter/outcome/entered", "since it has a scenario"),
        ("w.d.Claim/outcome/wonn", f"did you mean `{WON}`"),
    ],
)
def test_a_stale_waiver_is_an_error(name, why):
    settle(f'waive = ["{name}"]')
    refused = status()
    assert (refused.exit_code, why in refused.stderr) == (1, True)


@pytest.mark.parametrize("verb", [("validate",), ("conform", "synthesize"), ("conform", "author")])
def test_only_what_is_refused_can_be_covered(verb):
    assert ess(*verb, "w.yaml", "--scenarios", "cover.yaml").exit_code == 0
    Path("cover.yaml").write_text(COVER.replace(WON, "w.d.Enter/outcome/entered"))
    refused = ess(*verb, "w.yaml", "--scenarios", "cover.yaml")
    assert (refused.exit_code, "cover.yaml:6:" in refused.stderr) == (1, True)


def test_a_project_can_make_the_thorough_suite_its_default():
    settle("thorough = true")
    assert answer("conform", "synthesize", "w.yaml")["provenance"]["thorough"]
    assert answer("conform", "run", "w.yaml", "--target", "model")["suite"]["thorough"]
    assert answer("impact", "--from", "w.yaml", "--to", "w.yaml")["suite"]["thorough"]
    assert not answer("conform", "synthesize", "w.yaml", "--no-thorough")["provenance"]["thorough"]
