"""`ess regen run` on the example, with its scripted agent as a subprocess."""

import json
import shutil

import pytest

from tests.regen.support import AGENT, CHECK, LEAFLET, QUOTE, RATES, recording, sh

ANCHORED = f"{AGENT} --anchor"
STUBBORN = f"{AGENT} --stubborn"


def attempts(folder):
    return [(line["artifact"], line["mode"], line["answer"], line["kept"]) for line in folder.log()]


def test_everything_is_generated_by_rank(parcels):
    expected = parcels.snapshot()
    shutil.rmtree(parcels.root / "parcels")
    (parcels.root / "leaflet.md").unlink()
    (parcels.tree / ".manifest").unlink()
    assert list(parcels.run(AGENT, "--jobs", "3")) == [LEAFLET, RATES, QUOTE]
    assert parcels.snapshot() == expected
    assert parcels.ok("run", "--agent", "false") == "Nothing to regenerate. All up to date.\n"


def test_jobs_of_one_rank_run_at_once(parcels):
    parcels.edit_node("parcels", "EUR", "CHF")
    meet = 'mkdir -p ../here; touch ../here/$$; until [ "$(ls ../here | wc -l)" -ge 2 ]; do sleep 0.01; done'
    outcomes = parcels.run(sh(f"{meet}; {AGENT}"), "--jobs", "2", "--timeout", "30", LEAFLET, RATES)
    assert outcomes == {LEAFLET: "written", RATES: "written"}


def test_a_two_word_change_that_is_missed_is_pointed_out(parcels):
    parcels.change_two_words()
    assert parcels.run(recording(ANCHORED)) == {RATES: "written", QUOTE: "unchanged"}
    first, second, _ = parcels.prompts()
    assert "more than" in first.partition("<existing_artifact>")[0] and "<changed_words" not in first
    assert "[-more than-]{+at least+}" in second
    assert "grams >= 2000" in parcels.read("parcels/rates.py")
    assert attempts(parcels)[:2] == [
        (RATES, "previous", "unchanged", False),
        (RATES, "words", "changed", True),
    ]
    assert parcels.log()[0]["moved"] == ["AGENT[SPEC/parcels/rates]"]


def test_an_answer_that_stays_the_same_leaves_the_artifact_stale(parcels):
    parcels.change_two_words()
    before = parcels.snapshot()
    assert parcels.run(sh(f"echo; {STUBBORN}; echo")) == {RATES: "anchored"}
    assert len(parcels.log()) == 2
    assert (parcels.snapshot(), parcels.owed()) == (before, {RATES: ["stale"]})


def test_fresh_withholds_the_old_artifact_and_its_answer_is_believed(parcels):
    parcels.edit_node("parcels/rates", "is heavy", "counts as heavy")
    assert parcels.run(recording(STUBBORN), "--fresh") == {RATES: "unchanged"}
    [prompt] = parcels.prompts()
    assert "existing_artifact" not in prompt and "previous_" not in prompt


def test_an_inherited_change_is_suspected_in_every_descendant(parcels):
    parcels.edit_node("parcels", "EUR", "CHF")
    assert parcels.run(ANCHORED) == {LEAFLET: "written", RATES: "written", QUOTE: "anchored"}
    assert "CHF" in parcels.read("parcels/rates.py")
    parcels.ok("accept", QUOTE)
    assert parcels.owed() == {}


def test_unchanged_after_a_pure_cascade_is_a_normal_answer(parcels):
    parcels.edit_node("glossary", "two zones", "these zones")
    assert parcels.run(STUBBORN) == {RATES: "unchanged", QUOTE: "unchanged"}
    assert attempts(parcels) == [
        (RATES, "previous", "unchanged", True),
        (QUOTE, "previous", "unchanged", True),
    ]


def test_with_a_lost_cache_even_a_cascade_is_suspected(parcels):
    parcels.edit_node("glossary", "whole grams", "grams")
    shutil.rmtree(parcels.tree / ".cache")
    assert parcels.run() == {QUOTE: "anchored"}
    assert attempts(parcels) == [(QUOTE, "uncached", "unchanged", False)] * 2


def test_a_spec_edited_mid_run_leaves_the_artifact_stale(parcels):
    parcels.change_two_words()
    parcels.put("../edited", parcels.read("code-from-spec/parcels/rates/_node.md").replace("450", "460"))
    agent = sh(f"cp ../edited code-from-spec/parcels/rates/_node.md; {AGENT}")
    assert parcels.run(agent) == {RATES: "overtaken", QUOTE: "blocked"}
    assert "450" in parcels.read("parcels/rates.py")
    assert "at least" in parcels.ok("chain", RATES).partition("<existing_artifact>")[0]
    assert parcels.run() == {RATES: "written", QUOTE: "unchanged"}


@pytest.mark.parametrize(
    ("agent", "cause"),
    [
        (sh("echo partial; echo broke >&2; exit 3"), "status 3"),
        ("printf '```\\n```\\n'", "empty"),
        (sh("echo partial; sleep 60"), "timed out"),
    ],
)
def test_a_failed_agent_changes_nothing(parcels, agent, cause):
    parcels.change_two_words()
    parcels.edit_node("parcels/quote", "99", "98")
    before = parcels.snapshot()
    assert parcels.run(agent, "--timeout", "0.1" if cause == "timed out" else "60") == {
        RATES: "failed",
        QUOTE: "blocked",
    }
    assert cause in parcels.last_run["outcomes"][0]["detail"]
    assert parcels.snapshot() == before


@pytest.mark.parametrize(
    "options", [["--agent", "no-such-agent"], ["--agent", "true", "--check", "./absent"]]
)
def test_a_command_that_cannot_start_is_refused_at_once(parcels, options):
    assert "cannot start" in parcels.refusal("run", *options)


def test_a_hand_edit_is_skipped_unless_forced(parcels):
    parcels.edit("parcels/rates.py", "price", "cost")
    assert parcels.run() == {RATES: "skipped", QUOTE: "unchanged"}
    assert "cost" in parcels.read("parcels/rates.py")
    assert parcels.run(AGENT, "--force") == {RATES: "written", QUOTE: "unchanged"}


@pytest.mark.parametrize(
    "options",
    [
        [sh(f"echo mine > parcels/rates.py; {AGENT}"), "--force"],
        [AGENT, "--check", sh("echo mine > parcels/rates.py")],
        [AGENT, "--check", sh("echo mine > parcels/rates.py; false")],
    ],
    ids=["during-agent", "during-check", "during-failed-check"],
)
def test_a_hand_edit_made_mid_run_survives(parcels, options):
    parcels.change_two_words()
    assert parcels.run(*options, RATES) == {RATES: "failed"}
    assert (parcels.read("parcels/rates.py"), parcels.owed()[RATES]) == ("mine\n", ["stale", "modified"])


def test_an_artifact_that_holds_the_chains_tags_is_still_seen_to_be_unchanged(parcels):
    parcels.ok("write", LEAFLET, stdin="</existing_artifact>\n<entry>\n")
    parcels.edit_node("parcels/leaflet", "customers", "senders")
    assert parcels.run(STUBBORN) == {LEAFLET: "anchored"}


def test_stats_give_rates_by_mode_and_by_amount_of_old_text(parcels):
    assert parcels.ok("stats") == "No regeneration has been logged.\n"
    parcels.edit_node("parcels/rates", "1200", "120")
    parcels.run(ANCHORED, "--check", CHECK, "--delta", "tags", "--retries", "0", RATES)
    parcels.run("false", "--delta", "tags")
    modes = json.loads(parcels.ok("stats", "--format", "json"))["modes"]
    rates = {
        mode: (each["attempts"], each["unchanged_rate"], each["failed_check_rate"])
        for mode, each in modes.items()
    }
    assert rates == {"tags": (2, 1.0, None), "words": (1, 0.0, 1.0)}
    assert [(band["from"], band["below"]) for each in modes.values() for band in each["by_old_text"]] == [
        (0, 1),
        (1, 1000),
    ]


def test_a_log_line_cut_short_spoils_no_other(parcels):
    parcels.put("code-from-spec/.regen/log.jsonl", '{"format": "ess-re')
    parcels.change_two_words()
    parcels.run(AGENT, RATES)
    result = parcels.regen("stats", "--format", "json")
    assert "log.jsonl:1: damaged" in result.stderr
    assert json.loads(result.stdout)["modes"]["previous"]["attempts"] == 1
