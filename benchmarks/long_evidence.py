"""`conform status` on ten times the evidence: time may grow twelvefold, and memory hardly at all."""

from __future__ import annotations

import json
import sys
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

import ess
from benchmarks.timing import ESS, Cost, cost
from ess.conform.evidence import EVIDENCE_VERSION
from ess.files import MEGABYTE

LIBRARY = Path(__file__).parents[1] / "examples/library"
RECORDS = (450_000, 4_500_000)
MOST_TIME, MOST_MEMORY = 12, 2


def write_history(file: Path, suite: ess.Suite, records: int) -> None:
    """A new build every hour, each of which passes the whole suite."""
    made = suite.provenance
    with file.open("w", encoding="utf-8") as lines:
        for build in range(records // len(suite.scenarios)):
            record = {
                "format": EVIDENCE_VERSION,
                "system": made.system,
                "spec_digest": made.spec_digest,
                "status": "passed",
                "implementation": {"name": "service", "version": f"{build:040x}"},
                "observed_at": (datetime(2010, 1, 1, tzinfo=UTC) + timedelta(hours=build)).isoformat(),
            }
            opening = json.dumps(record, separators=(",", ":")).removesuffix("}")
            lines.writelines(f'{opening},"scenario":"{name}"}}\n' for name in suite.scenarios)


def measure(suite: ess.Suite, records: int) -> Cost:
    with tempfile.TemporaryDirectory() as folder:
        suite_file, evidence = Path(folder, "suite.json"), Path(folder, "evidence.jsonl")
        ess.write_suite(suite, suite_file)
        write_history(evidence, suite, records)
        took = cost(ESS, "conform", "status", "--suite", suite_file, "--evidence", evidence, rounds=1)
        size = evidence.stat().st_size / MEGABYTE
    print(f"{records:9,}  {size:7.0f}  {took.seconds:7.1f}  {took.megabytes:9.0f}", flush=True)
    return took


def main() -> int:
    suite = ess.synthesize(ess.load(LIBRARY))
    print("  records  file MB  seconds  memory MB")
    small, large = (measure(suite, records) for records in RECORDS)
    slower, bigger = large.seconds / small.seconds, large.megabytes / small.megabytes
    print(f"time grew {slower:.1f} times, and memory {bigger:.2f}")
    return int(slower > MOST_TIME or bigger > MOST_MEMORY)


if __name__ == "__main__":
    sys.exit(main())
