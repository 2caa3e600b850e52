import json
import random
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from tests.support import ess, git

TEXT = "# Rules\n\nRun the tests.\n"
REWRITE = "# Rules\n\nRun `make test`.\n"
SCRIPTED = "sh -c 'cat > prompt.txt; cat answer.txt'"
PAST, FUTURE = datetime(2020, 1, 1, tzinfo=UTC), datetime(2100, 1, 1, tzinfo=UTC)


def revise(*words, status=0, stdin=None):
    result = ess("revise", *words, stdin=stdin)
    assert result.exit_code == status, result.output
    return result


def revise_json(*words, status=0):
    return json.loads(revise(*words, "--format", "json", status=status).stdout)


def a_run(
    number, score=0.5, *, start=PAST, path="AGENTS.md", sha256=None, kind="slip", said="Oops.", **fields
):
    return {
        "id": f"run-{number}",
        "started_at": (start + timedelta(hours=number)).isoformat(),
        "loaded": [{"path": path, "sha256": sha256}],
        "troubles": [{"kind": kind, "severity": round(1 - score, 6), "at": 1}],
        "transcript": [{"role": "user", "text": "Fix it."}, {"role": "assistant", "text": said}],
        **fields,
    }


def noisy(*levels, seed=0):
    """Scores at each (mean, count) in turn."""
    chance = random.Random(seed)
    return [min(1, max(0, chance.gauss(mean, 0.1))) for mean, count in levels for _ in range(count)]


def runs_of(scores, first=0, **options):
    return [a_run(number, score, **options) for number, score in enumerate(scores, start=first)]


def slipping_runs(first=0, **options):
    """20 good runs and 15 bad ones, with a sharp edge that leaves the date of the drop in no doubt."""
    return runs_of([*noisy((0.8, 19)), 1, 0.1, *noisy((0.4, 14))], first, **options)


def write_lines(path, records):
    Path(path).write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def record(runs, *words, status=0):
    return revise("record", write_lines("runs.jsonl", runs), *words, status=status)


def counts(path="AGENTS.md"):
    """How many runs count for each version."""
    return [version["runs"] for version in revise_json("status", path)["files"][0]["versions"]]


def scripted(answer=None):
    """The command of an agent that saves its prompt, then prints `answer`."""
    answer = {"rewrite": REWRITE} if answer is None else answer
    Path("answer.txt").write_text(answer if isinstance(answer, str) else json.dumps(answer))
    return SCRIPTED


def propose(rewrite=REWRITE, path="AGENTS.md"):
    revise("run", path, "--agent", scripted({"rewrite": rewrite}))


def commit(folder, day="2026-01-01", files=None):
    """Write `files`, and commit all the Markdown in `folder`."""
    for name, text in (files or {}).items():
        Path(folder, name).write_text(text)
    git(folder, "init")
    git(folder, "add", "--", "*.md")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GIT_COMMITTER_DATE", f"{day}T12:00:00Z")
        git(folder, "commit", "--allow-empty", "--message", day)
