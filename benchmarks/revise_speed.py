"""Time `ess revise` on 100,000 synthetic runs of one file, whose scores drop for the last tenth."""

import argparse
import json
import random
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def write_runs(path, count):
    chance = random.Random(0)
    with path.open("w", encoding="utf-8") as file:
        for index in range(count):
            severity = min(1, max(0, chance.gauss(0.3 if index < count * 0.9 else 0.4, 0.1)))
            run = {
                "id": f"synthetic-{index}",
                "synthetic": True,
                "started_at": 1_750_000_000 + 60 * index,
                "loaded": [{"path": "AGENTS.md"}],
                "troubles": [{"kind": "failed-command", "severity": round(severity, 3), "at": 2}],
                "transcript": [{"role": "user", "text": "Run the tests. " * 15}] * 4,
            }
            file.write(json.dumps(run) + "\n")


def timed(folder, db, *words):
    """What the command printed. Processor time is shown too, as other load hardly changes it."""
    started, used = time.perf_counter(), processor_seconds()
    command = [sys.executable, "-m", "ess", "revise", "--db", db, "--root", folder, *words]
    printed = subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout
    print(
        f"{words[0]:8}{time.perf_counter() - started:6.1f} s, {processor_seconds() - used:.1f} s of processor"
    )
    return printed


def processor_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100_000)
    parser.add_argument("--db", default="sqlite:///speed.db", help="an empty database that may be filled")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "AGENTS.md").write_text("Run the tests.\n", encoding="utf-8")
        write_runs(Path(folder, "runs.jsonl"), options.runs)
        timed(folder, options.db, "track", "AGENTS.md", "--guards", "failed-command")
        timed(folder, options.db, "record", "runs.jsonl")
        scan = timed(folder, options.db, "scan")
        timed(folder, options.db, "prompt", "AGENTS.md")
        timed(folder, options.db, "report")
        print(scan, end="")


if __name__ == "__main__":
    main()
