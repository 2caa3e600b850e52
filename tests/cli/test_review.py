"""The gate, and the formats that reviewers read."""

import json
import shutil

import pytest
from markdown_it import MarkdownIt

from tests.support import PAIR, answer, ess, kiln_file

MARKUP = "<img src=x onerror=alert(1)> `|@team\\e[31m\\n::error::%0A"
ODD = ("reading: hex", "reading: hex, odd: 1")
GRANT = ("may: [k.s.Fire]", "may: [k.s.Fire, k.s.Air]")


@pytest.fixture
def pair(tmp_path):
    def written(*swaps):
        return ("--from", kiln_file(tmp_path / "old.yaml"), "--to", kiln_file(tmp_path / "new.yaml", *swaps))

    return written


@pytest.mark.parametrize(
    ("swap", "gate", "status"),
    [
        (("height >= 1", "height >= 2"), ["breaking"], 4),
        (("height >= 1", "height >= 2"), ["breaking", "--dimension", "readers"], 0),
        (("height >= 1", "height >= 2"), ["widening"], 0),
        (("height >= 1", "height >= 0"), ["widening"], 4),
        (("height > 50", "height > 60"), ["widening"], 4),
        (("- {name: too-tall, when: size.height > 50, error: k.s.TooTall}", ""), ["widening"], 4),
        (("event: k.s.Thrown", "event: k.s.Aired"), ["widening"], 4),
        (ODD, ["breaking", "--lenient"], 0),
        (ODD, ["breaking-or-unknown", "--lenient"], 4),
        (ODD, ["widening", "--lenient"], 4),
        (ODD, ["widening"], 1),
        (GRANT, ["breaking"], 0),
        (GRANT, ["breaking", "--fail-on", "widening"], 4),
        (GRANT, ["actor/*"], 4),
        (GRANT, ["type/*"], 0),
        (GRANT, ["braking"], 2),
        (GRANT, ["dropped"], 2),
    ],
)
def test_the_gate(swap, gate, status, pair):
    assert ess("diff", *pair(*swap), "--fail-on", *gate).exit_code == status


def test_lost_coverage_fails_until_its_cause_is_acknowledged(pair, tmp_path):
    words = ("impact", *pair("{name: cracked,", "{name: split,"), "--fail-on", "dropped")
    assert "k.s.Fire/outcome/cracked is dropped" in ess(*words).stderr
    assert ess(*words).exit_code == 4
    assert ess(*words, "--acknowledge", tmp_path / "ack.json").exit_code == 0
    assert ess(*words, "--acknowledgements", tmp_path / "ack.json").exit_code == 0


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda held: held | {"acknowledged": ["type/k.s.Ghost/added"]}, "is no change"),
        (lambda held: held | {"acknowledged": held["acknowledged"] * 2}, "repeated"),
        (lambda held: held | {"format": "other/1"}, "only ess-diff-acknowledgements/1"),
        (lambda held: [], "not an acknowledgement file"),
    ],
)
def test_acknowledgements_hold_for_one_pair(spoil, words, pair, tmp_path):
    file, gate = tmp_path / "ack.json", ("diff", *pair(*GRANT), "--fail-on", "widening")
    ess(*gate, "--acknowledge", file)
    held = json.loads(file.read_text())
    file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))
    assert ess(*gate, "--acknowledgements", file).exit_code == 0
    file.write_text(json.dumps(spoil(held)))
    result = ess(*gate, "--acknowledgements", file)
    assert result.exit_code == 1
    assert words in result.stderr


def test_a_merged_acknowledgement_blocks_nothing_and_lets_nothing_through(pair, tmp_path):
    _, before, _, after = pair(*GRANT)
    ess("diff", "--from", before, "--to", after, "--acknowledge", tmp_path / "ack.json")
    gate = ("--fail-on", "actor/*", "--acknowledgements", tmp_path / "ack.json")
    later = ess("diff", "--from", after, "--to", after, *gate)
    assert (later.exit_code, "warning" in later.stderr) == (0, False)
    again = kiln_file(tmp_path / "again.yaml", *GRANT, "name: pong,", "name: pong, summary: Alive.,")
    result = ess("diff", "--from", before, "--to", again, *gate)
    assert (result.exit_code, "is for other revisions" in result.stderr) == (4, True)


def test_a_lost_last_grant_is_a_warning(pair):
    assert "`k.s.Fire` lost its last grant" in ess("diff", *pair("may: [k.s.Fire]", "may: []")).stderr


def test_a_likely_rename_is_grouped_and_its_changes_stand(pair):
    sides = pair("{name: k.s.Row,", "{name: k.s.Line,", "shape: k.s.Row", "shape: k.s.Line")
    assert "likely rename: type k.s.Row → k.s.Line, with 3 change(s)" in ess("diff", *sides).stdout
    assert len(answer("diff", *sides)["changes"]) == 3


def test_json_has_locations_proofs_and_paths():
    report = answer("impact", *PAIR)
    change = report["delta"]["changes"][2]
    assert change["location"]["before"] == {"file": "rides.yaml", "line": 8, "column": 5}
    assert change["proof"] == {"relation": "narrowed", "lost": {"value": 14}}
    assert change["compatibility"]["callers"] == "breaking"
    reason = report["invalidation"]["scenarios"]["bikes.fleet.ScrapBike/outcome/scrapped"]["reasons"][0]
    assert (reason["class"], [edge["relation"] for edge in reason["edges"]]) == (
        "transitively-impacted",
        ["field-type"] * 2,
    )


def test_documentation_comes_last_and_says_so(pair):
    printed = ess("impact", *pair("name: pong,", "name: pong, summary: Alive.,"), "--all").stdout
    assert "Reached only by a change of documentation" in printed


def test_why_names_the_nearest_scenario():
    assert (
        "did you mean `bikes.rides.Unlock/outcome/flat`"
        in ess("impact", *PAIR, "--why", "bikes.rides.Unlock/outcome/flatt").stderr
    )


@pytest.mark.parametrize("verb", ["diff", "impact"])
def test_a_specifications_text_stays_text(verb, pair):
    sides = (verb, *pair("name: pong,", f'name: pong, summary: "{MARKUP}",'))
    assert "\x1b" not in ess(*sides).stdout
    assert "<img" not in ess(*sides, "--format", "html").stdout
    assert "<img" not in MarkdownIt().render(ess(*sides, "--format", "markdown").stdout)
    annotations = ess(*sides, "--format", "github").stdout.splitlines()
    assert annotations
    assert all(line.startswith("::notice") for line in annotations)


def test_markdown_puts_authority_first_and_fits_a_comment(pair):
    printed = ess("impact", *PAIR, "--format", "markdown").stdout
    assert printed.index("bikes.fleet.Mechanic") < printed.index("bikes.fleet.Frame")
    many = ", ".join(f"V{number:060}" for number in range(500))
    assert (
        10_000 < len(ess("impact", *pair("Raw]", f"Raw, {many}]"), "--format", "markdown").stdout) <= 65_536
    )


def test_annotations_point_into_the_new_revision():
    printed = ess("diff", *PAIR, "--format", "github", "--fail-on", "actor/*").stdout
    assert "revision-pair/after/domains/staff.yaml,line=6," in printed.splitlines()[1]
    assert printed.startswith("::error")


@pytest.mark.parametrize(("kind", "start"), [("mermaid", "flowchart"), ("dot", "digraph")])
def test_graph(kind, start):
    whole = ess("graph", PAIR[1], "--format", kind).stdout
    near = ess("graph", PAIR[1], "--format", kind, "--around", "bikes.rides.Payment").stdout
    assert whole.startswith(start)
    assert "entity Bike" in whole
    assert "command TopUp" in near
    assert "entity Bike" not in near


@pytest.mark.browser
def test_choosing_a_scenario_lights_up_its_path(tmp_path):
    from playwright.sync_api import sync_playwright

    (file := tmp_path / "impact.html").write_text(
        ess("impact", *PAIR, "--all", "--format", "html").stdout, encoding="utf-8"
    )
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page, requests, errors = browser.new_page(viewport={"width": 390, "height": 800}), [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", errors.append)
        page.goto(file.as_uri())
        for scenario, lit, unlit in (
            ("TopUp/outcome", "rides.Payment", "fleet.Build"),
            ("ScrapBike/outcome", "fleet.Build", "rides.Payment"),
        ):
            page.get_by_role("button", name=scenario).click()
            shining = " ".join(page.locator(".construct.lit").all_text_contents())
            assert lit in shining
            assert unlit not in shining
        assert (requests, errors) == ([file.as_uri()], [])
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
        browser.close()


def test_acknowledging_again_keeps_what_was_acknowledged_for_this_pair_only(pair, tmp_path):
    file, narrowed = tmp_path / "ack.json", ("height >= 1", "height >= 2")

    def held(sides, gate):
        assert ess("diff", *sides, "--fail-on", gate, "--acknowledge", file).exit_code == 0
        return [each.partition("/")[0] for each in json.loads(file.read_text())["acknowledged"]]

    assert held(pair(*GRANT, *narrowed), "widening") == ["actor"]
    assert held(pair(*GRANT, *narrowed), "breaking") == ["type", "actor"]
    assert held(pair(*GRANT, "height >= 1", "height >= 3"), "breaking") == ["type"]
