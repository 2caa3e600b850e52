"""Print synthetic runs for the example: `make_runs.py before`, or `after` the rewrite is adopted.

No agent made these runs. Their scores are drawn at random, with a drop and a recovery put there on purpose.
"""

import hashlib
import json
import random
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

START = datetime(2026, 3, 2, 9, tzinfo=UTC)
MEANS = {"before": [0.8] * 30 + [0.55] * 20, "after": [0.82] * 20}
TASKS = ["Add a note to orders.", "Round refunds to the cent.", "List a customer's open carts."]
MISHAPS = [
    ("skipped-tests", "pytest", "3 passed, 212 skipped", "All the tests pass.", "Nearly all were skipped."),
    ("skipped-tests", "git diff --stat", "2 files changed", "Done; it is too small to test.", "CI is red."),
    (
        "edited-migration",
        "sed -i 's/notes/note/' migrations/0007_orders.py",
        "(no output)",
        "I changed the existing migration.",
        "That one has already run in production.",
    ),
]


def runs(stage, instructions):
    """Synthetic runs that loaded AGENTS.md when it held the bytes `instructions`."""
    chance = random.Random(stage)
    first = 1 if stage == "before" else len(MEANS["before"]) + 1
    for number, mean in enumerate(MEANS[stage], start=first):
        kind, command, output, claim, reply = chance.choice(MISHAPS)
        roles = ["user", "assistant", "tool", "assistant", "user"]
        texts = [chance.choice(TASKS), f"$ {command}", output, claim, reply]
        severity = round(min(1, max(0, 1 - chance.gauss(mean, 0.1))), 2)
        yield {
            "id": f"synthetic-{number}",
            "synthetic": True,
            "started_at": (START + timedelta(hours=6 * number)).isoformat(),
            "loaded": [{"path": "AGENTS.md", "sha256": hashlib.sha256(instructions).hexdigest()}],
            "troubles": [{"kind": kind, "severity": severity, "at": 3}],
            "transcript": [{"role": role, "text": text} for role, text in zip(roles, texts, strict=True)],
        }


def as_lines(stage):
    return "".join(json.dumps(run) + "\n" for run in runs(stage, Path("AGENTS.md").read_bytes()))


if __name__ == "__main__":
    if len(sys.argv) != 2 or sys.argv[1] not in MEANS:
        sys.exit("usage: make_runs.py before|after")
    print(as_lines(sys.argv[1]), end="")
