from pathlib import Path

from tests.revise.support import (
    FUTURE,
    REWRITE,
    TEXT,
    a_run,
    counts,
    noisy,
    propose,
    record,
    revise,
    revise_json,
    runs_of,
    scripted,
    slipping_runs,
)


def test_the_whole_loop(db):
    at = ("--db", db)
    revise("track", "AGENTS.md", "--guards", "slip", *at)
    runs = slipping_runs()
    record(runs[:20], *at)
    assert revise_json("scan", "--check", *at)["slipping"] == []

    assert record(runs, *at).stdout == "Recorded 15 runs, 20 already known.\n"
    (found,) = revise_json(*at, "scan", "--check", status=4)["slipping"]
    assert (found["path"], found["drop"]["id"]) == ("AGENTS.md", "run-20")

    answer = {"diagnosis": "Too vague.", "rewrite": REWRITE, "suggestions": ["Add a Makefile."]}
    (job,) = revise_json("run", "--agent", scripted(answer), *at)["jobs"]
    assert (job["state"], job["target"], job["rewrite"]) == ("succeeded", 1, 2)
    assert (job["diagnosis"], job["suggestions"]) == ("Too vague.", ["Add a Makefile."])
    assert found["reason"] in Path("prompt.txt").read_text()
    assert Path("AGENTS.md").read_text() == TEXT
    versions = revise_json("status", *at)["files"][0]["versions"]
    assert [(v["standing"], v["parent"]) for v in versions] == [("current", None), ("proposed", 1)]
    assert "-Run the tests.\n+Run `make test`.\n" in revise("diff", "AGENTS.md", *at).stdout

    revise("adopt", *at)
    assert Path("AGENTS.md").read_text() == REWRITE
    later = runs_of(noisy((0.8, 15), seed=1), first=100, start=FUTURE)
    record(later[:1], *at)
    assert "too early to tell" in revise("compare", *at).stdout
    record(later, *at)
    (result,) = revise_json("compare", *at)["comparisons"]
    assert (result["verdict"], result["child"]["runs"], result["parent"]["runs"]) == ("better", 15, 15)
    assert revise_json("scan", *at)["slipping"] == []
    assert "v2 does better than v1" in revise("report", "-o", "-", *at).stdout

    revise("rollback", *at)
    assert Path("AGENTS.md").read_text() == TEXT
    assert "v2 rolled back, rewrite of v1" in revise("status", *at).stdout


def test_a_rewrite_that_changes_nothing_gets_no_verdict(project):
    record(runs_of(noisy((0.7, 20))))
    propose()
    assert "v2 has not been adopted" in revise("compare").stdout
    revise("adopt")
    record(runs_of(noisy((0.7, 20), seed=1), first=100, start=FUTURE))
    assert revise_json("compare", "AGENTS.md")["comparisons"][0]["verdict"] == "too early to tell"


def test_a_run_that_loaded_both_versions_counts_for_each_and_decides_nothing(project):
    propose()
    hashes = [version["sha256"] for version in revise_json("status")["files"][0]["versions"]]
    record([a_run(1, loaded=[{"path": "AGENTS.md", "sha256": digest} for digest in hashes])])
    assert counts() == [1, 1]
    assert revise_json("compare")["comparisons"][0]["evidence"] is None


def test_an_edit_is_compared_with_what_it_replaced_but_has_no_parent(project):
    assert "no parent" in revise("compare", "AGENTS.md", status=1).stderr
    Path("AGENTS.md").write_text("Edited.\n")
    revise("track", "AGENTS.md")
    record(runs_of(noisy((0.4, 15))) + runs_of(noisy((0.8, 15)), first=100, start=FUTURE))
    assert "v2 does better than v1" in revise("compare").stdout
    assert revise_json("status")["files"][0]["versions"][1]["parent"] is None
    assert "nothing to roll back" in revise("rollback", "AGENTS.md", status=1).stderr
