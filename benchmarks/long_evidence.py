"""`conform status` on ten times the evidence: time may grow twelvefold, and memory by a tenth."""

from __future__ import annotations

import json
import os
import sys
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from benchmarks.timing import ESS, cost

LIBRARY = Path(__file__).parents[1] / "examples/library"
RECORDS = (450_000, 4_500_000)
MOST_TIME, MOST_MEMORY = 12, 1.1


def write_history(file: Path, suite: dict[str, Any], records: int) -> None:
    """A new build every hour, each of which passes the whole suite."""
    with file.open("w", encoding="utf-8") as lines:
        for build in range(records // len(suite["scenarios"])):
            record = {
                "format": "ess-evidence/1",
                "system": suite["provenance"]["system"],
                "spec_digest": suite["provenance"]["spec_digest"],
                "status": "passed",
                "implementation": {"name": "service", "version": f"{build:040x}"},
                "observed_at": (datetime(2010, 1, 1, tzinfo=UTC) + timedelta(hours=build)).isoformat(),
            }
            opening = json.dumps(record, separators=(",", ":")).removesuffix("}")
            lines.writelines(f'{opening},"scenario":"{name}"}}\n' for name in suite["scenarios"])


def measure(suite: Path, records: int) -> tuple[float, float]:
    """Seconds of processor time, which other work on the machine does not move, and megabytes."""
    evidence = suite.with_name("evidence.jsonl")
    write_history(evidence, json.loads(suite.read_bytes()), records)
    spent = _spent()
    took = cost(ESS, "conform", "status", "--suite", suite, "--evidence", evidence, rounds=1)
    seconds = _spent() - spent
    size = evidence.stat().st_size / 2**20
    print(f"{records:9,}  {size:7.0f}  {seconds:7.1f}  {took.megabytes:9.0f}", flush=True)
    return seconds, took.megabytes


def _spent() -> float:
    return os.times().children_user + os.times().children_system


def main() -> int:
    print("  records  file MB  seconds  memory MB")
    with tempfile.TemporaryDirectory() as folder:
        # In another process, since a child's peak memory starts at its parent's.
        cost(ESS, "conform", "synthesize", LIBRARY, "--out", folder, rounds=1)
        small, large = (measure(Path(folder, "suite.json"), records) for records in RECORDS)
    slower, bigger = (after / before for before, after in zip(small, large, strict=True))
    print(f"time grew {slower:.1f} times, and memory {bigger:.2f}")
    return int(slower > MOST_TIME or bigger > MOST_MEMORY)


if __name__ == "__main__":
    sys.exit(main())
