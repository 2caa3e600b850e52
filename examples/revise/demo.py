"""The whole loop of `ess revise`, on synthetic runs and with a scripted agent, in a new temporary folder."""

import os
import shlex
import shutil
import sys
import tempfile
from pathlib import Path

import make_runs

from ess.cli import main

HERE = Path(__file__).resolve().parent


def revise(*words):
    print(f"\n> ess revise {shlex.join(words)}", flush=True)
    try:
        main(["revise", "--root", ".", *words], prog_name="ess")
    except SystemExit as ending:
        if ending.code:
            raise


def record(stage):
    Path(f"{stage}.jsonl").write_text(make_runs.as_lines(stage), encoding="utf-8")
    revise("record", f"{stage}.jsonl")


folder = Path(tempfile.mkdtemp(prefix="ess-revise-"))
for name in ("AGENTS.md", "agent.py", "tasks.txt", "run_task.py"):
    shutil.copy(HERE / name, folder)
os.chdir(folder)
# Synthetic runs must never reach a team's database.
os.environ.pop("ESS_REVISE_DB", None)

print("The runs in this example are synthetic, and the agent is a script.")
revise("track", "AGENTS.md", "--guards", "skipped-tests", "edited-migration")
record("before")
revise("scan")
revise("run", "--agent", shlex.join([sys.executable, "agent.py"]))
revise("diff", "AGENTS.md")
revise("trial", "--tasks", "tasks.txt", "--command", shlex.join([sys.executable, "run_task.py"]))
revise("adopt", "AGENTS.md")
record("after")
revise("compare")
revise("report")
print(f"\nOpen {(folder / 'revise-report.html').as_uri()}")
