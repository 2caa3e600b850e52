"""Run every benchmark, or those named. Exits 1 if any misses its target."""

import subprocess
import sys

ALL = (
    "scale",
    "long_evidence",
    "start_up",
    "soundness",
    "strength",
    "faults",
    "witnesses",
    "regen_status",
    "revise_detection",
    "revise_speed",
    "revise_trial",
)

missed = []
for name in sys.argv[1:] or ALL:
    print(f"\n== {name}", flush=True)
    if subprocess.run([sys.executable, "-m", f"benchmarks.{name}"]).returncode:
        missed.append(name)
sys.exit(f"missed a target: {', '.join(missed)}" if missed else 0)
