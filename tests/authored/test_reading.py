"""Which files are read, and what is refused in them."""

# A row of a table, or of a YAML text, stays on one line.
# ruff: noqa: E501

import pytest

from ess.compiler import SpecificationError
from ess.conform.authored import ScenarioFiles
from tests.authored.conftest import FARES, FITTER, LATE, WORN, edit, files, hire, named, text_of
from tests.support import answer, ess

TAKE = "input: {bike: {$instance: red}, card: {$fixture: test-card}}"
FIRST_DOCK = "{bike: {$instance: red}, km: 3}"
CLAIM = "contains: {bike: {$instance: red}, km: 7}"
BLUE = "fields: {km: 12}, state: Docked"

# The file, the old and the new text, the line of the error, and a part of its message.
MISTAKES = [
    (FARES, "ess-scenario/6", "ess-scenario/8", 1, "expected one of `ess-scenario/1` to `ess-scenario/7`"),
    (FARES, "ess-scenario/6", "ess-scenario/5", 25, "dotted path came with `ess-scenario/6`"),
    (WORN, "assert:", "covers: [x]\nassert:", 12, "`covers` came with `ess-scenario/7`"),
    (WORN, "assert:", "timelime: []\nassert:", 12, "unknown key `timelime`"),
    (FARES, "km: 3}\n    out", "km: 3, km: 4}\n    out", 23, "`km`"),
    (FARES, "domain: hire.bikes", "domain: hire.bike", 2, "no domain `hire.bike`"),
    (FARES, "scenario: fares-add-up", "scenario: Fares", 3, "not a valid name"),
    (FARES, "summary: Two", "summary: |\n  One.\n  Two", 4, "one line"),
    (FARES, "hire.bikes.Card}", "hire.bikes.Cart}", 5, "no type `hire.bikes.Cart`"),
    (FARES, "hire.bikes.Bike}", "hire.bikes.Bik}", 7, "no entity `hire.bikes.Bik`"),
    (FARES, "bikes.Add\n", "bikes.Ad\n", 10, "no command `hire.bikes.Ad`"),
    (FARES, "bikes.Fitter", "bikes.Rider", 11, "`hire.bikes.Rider` is not granted"),
    (FARES, "outcome: added", "outcome: adde", 12, "has no outcome `adde`"),
    (FARES, "Added, field: bike", "Docked, field: fare", 13, "identifies no `hire.bikes.Bike`"),
    (FARES, "T09:00:00Z", "T08:00:00Z", 14, "not later than the act before"),
    (FARES, "T09:00:00Z", "T09:00:00+01:00", 14, "not a moment"),
    (FARES, "    caller: {member: m-1}\n", "", 16, "needs a value for `member`"),
    (FARES, "member: m-1", "member: m-1, age: 3", 17, "has no `age`"),
    (FARES, "member: m-1", "member: {$instance: red}", 17, "an instance without `setup` cannot stand here"),
    (FARES, TAKE, "input: {bike: {$instance: red}}", 18, "needs a value for `card`"),
    (FARES, TAKE, "input: {bike: {$instance: red}, card: visa}", 18, "does not begin with `card-`"),
    (FARES, TAKE, TAKE.replace("test-card", "card"), 18, "no fixture `card`"),
    (FARES, TAKE, TAKE.replace("red", "green"), 18, "no instance `green`"),
    (FARES, TAKE, TAKE.replace("$fixture: test-card", "$instance: red"), 18, "expected a value of `hire.bikes.Card`"),
    (FARES, FIRST_DOCK, FIRST_DOCK.replace("3", "far"), 23, "expected a value of `Integer`"),
    (FARES, FIRST_DOCK, FIRST_DOCK.replace("3", "-3"), 24, "rules out `docked`"),
    (FARES, "fare.km", "fare.miles", 25, "`fare` has no `miles`"),
    (FARES, "Docked, field: bike", "Taken, field: bike", 30, "no earlier act has claimed `hire.bikes.Taken`"),
    (FARES, CLAIM, "contains: {rider: m-1}", 38, "has no `rider`"),
    (FARES, CLAIM, "params: {}", 38, "makes none"),
    (FARES, CLAIM, f"{CLAIM}, ranked: true", 38, "makes `contains` and `ranked`"),
    (FARES, CLAIM, "counts: {at_least: 2, at_most: 1}", 38, "no range"),
    (FARES, CLAIM, "at: {row: second}", 38, "an index from 0"),
    (FARES, CLAIM, "halts_after: 0", 38, "one row at the least"),
    (FARES, CLAIM, "satisfies: miles > 0", 38, "no `miles`"),
    (FITTER, BLUE, "fields: {}, state: Docked", 8, "needs a value for `km`"),
    (FITTER, BLUE, "fields: {km: 12}, state: Lost", 8, "no state `Lost`"),
    (FITTER, BLUE, "fields: {km: -1}, state: Docked", 8, "invariant `km >= 0`"),
    (FITTER, "bikes.Fitter", "bikes.Rider", 14, "is granted"),
    (FITTER, "not_granted", "not_granted\n    outcome: taken", 15, "does not run, so it has no `outcome`"),
    (FITTER, "    outcome: declined\n", "", 21, "only `declined` reports"),
    (FITTER, "    outcome: declined\n", "    outcome: declined\n    response: {}\n", 22, "declares no `response`"),
    (LATE, "    outcome: not-out", "    actor: hire.bikes.Dispatch\n    outcome: not-out", 13, "names no actor"),
    (LATE, "{bike: {$instance: blue}}\n    outcome: rec", "{van: v}\n    outcome: rec", 26, "needs the input `bike`"),
    (LATE, "not-out", "not-out\n    error: {name: hire.bikes.Unavailable}", 14, "does not issue"),
    (LATE, "since: left, within", "since: gone, within", 24, "no earlier act has the mark `gone`"),
    (LATE, "PT25H", "PT23H", 24, "86400 s after `left`"),
    (LATE, "PT24H", "PT25H", 23, "86400 s after `left`"),
    (LATE, "PT25H", "PT0S", 24, "a length of time"),
    (LATE, "PT25H", "PT25H, not_before: PT1S", 24, "exactly one of"),
    (WORN, "0000000000a2", "0000000000a1", 11, "another `hire.bikes.Bike` is set up"),
    (WORN, "instance: fresh", "instance: worn", 9, "arranged twice"),
]  # fmt: skip


def errors(*texts, model=None):
    with pytest.raises(SpecificationError) as refused:
        files(*texts).compiled(model or hire()).raise_errors()
    return refused.value.diagnostics


@pytest.mark.parametrize(
    ("scenario", "old", "new", "line", "words"), MISTAKES, ids=[each[4] for each in MISTAKES]
)
def test_a_mistake_is_one_error_on_its_line(scenario, old, new, line, words):
    (error,) = errors(text_of(scenario, old, new))
    assert words in error.message
    assert error.location[:2] == ("1.yaml", line)


def test_an_instance_is_refused_until_it_is_bound():
    found = errors(text_of(FARES, "    capture: {instance: red, event: hire.bikes.Added, field: bike}\n", ""))
    assert {each.message for each in found} == {"`red` has no identity yet"}


def test_a_scenario_must_do_something():
    assert "does nothing" in errors(text_of(WORN).partition("assert:")[0])[0].message


@pytest.mark.parametrize("text", ["", "- a list", "type: [1]", "a: [", "format: ess-scenario/1"])
def test_a_file_that_is_no_scenario_is_refused(text):
    assert errors(text)[0].location.file == "1.yaml"


def test_two_files_cannot_have_one_id():
    (error,) = errors(text_of(WORN), text_of(WORN, "by distance", "by wear"))
    assert (error.location.file, error.message) == (
        "2.yaml",
        f"`{named(WORN)}` is also the scenario of 1.yaml",
    )


def test_claims_about_order_need_an_order():
    found = errors(text_of(WORN), model=hire("    order_by: [km desc]\n", ""))
    assert [each.location.line for each in found] == [13, 14, 15, 17]


def test_an_old_format_lets_nobody_claim_a_generated_value():
    text = text_of(
        FARES,
        "    capture:",
        "    events: [{event: hire.bikes.Added, payload: {bike: 00000000-0000-4000-8000-000000000001}}]\n    capture:",
    )
    files(text).compiled(hire()).raise_errors()
    assert "the system chooses `bike`" in errors(text, model=hire("ess/37", "ess/29"))[0].message


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("card: card-2", "card: visa", "does not begin with `card-`"),
        ("    actor: hire.bikes.Rider\n    caller: {member: m-1}\n", "", "names no actor"),
        ("name: hire.bikes.Declined", "name: hire.bikes.Unavailable", "`declined` never reports"),
    ],
)
def test_what_the_format_allows_and_must_fail_is_a_warning(old, new, words):
    authored = files(text_of(FITTER, old, new)).compiled(hire())
    assert list(authored.scenarios) == [named(FITTER)]
    assert [words in each.message for each in authored.warnings] == [True]


def test_layout_and_comments_do_not_move_the_digest_and_all_else_does(tmp_path):
    def scenario(text):
        (tmp_path / "s.yaml").write_bytes(text.encode())
        return ScenarioFiles.at(tmp_path / "s.yaml").compiled(hire()).scenarios[named(WORN)]

    plain = scenario(text_of(WORN))
    assert scenario(f"\ufeff# née\n\n{text_of(WORN)}".replace("\n", "\r\n")) == plain
    assert scenario(text_of(WORN, "by distance", "by wear")).digest != plain.digest


def ids(place):
    return sorted(ScenarioFiles.at(place).compiled(hire()).scenarios)


def test_a_folder_gives_what_its_manifest_lists_or_else_its_own_files(spec):
    edit(spec / "ess-inputs.yaml", f"  - scenarios/{LATE}.yaml\n", "")
    assert ids(spec) == [named(FARES), named(FITTER), named(WORN)]
    (spec / "ess-inputs.yaml").unlink()
    with pytest.raises(SpecificationError, match="holds no scenario file"):
        ids(spec)
    (spec / "scenarios" / f"{WORN}.yaml").rename(spec / "worn.yml")
    assert ids(spec) == [named(WORN)]
    assert ids((spec / "worn.yml").rename(spec / "worn.txt")) == [named(WORN)]


def test_validate_checks_what_the_manifest_lists_and_other_verbs_do_not(spec):
    edit(spec / "scenarios" / f"{FARES}.yaml", "bikes.Add\n", "bikes.Ad\n")
    refused = ess("validate", "spec")
    assert refused.exit_code == 1
    assert f"spec/scenarios/{FARES}.yaml:10:14: error[undeclared_reference]" in refused.stderr
    (spec / "scenarios" / f"{FARES}.yaml").unlink()
    assert f"there is no file `scenarios/{FARES}.yaml`" in ess("validate", "spec").stderr
    assert answer("compile", "spec")["system"] == "hire"
    assert "left out without --scenarios" in ess("conform", "synthesize", "spec").stderr
