"""Whole processes, timed."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

ESS = Path(sys.executable).with_name("ess")


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    printed: int


def cost(*words: object, rounds: int = 2) -> Cost:
    """Of the quickest round."""
    found = []
    for _ in range(rounds):
        with tempfile.TemporaryFile() as output:
            start = time.perf_counter()
            child = subprocess.Popen(list(map(str, words)), stdout=output)
            _, status, usage = os.wait4(child.pid, 0)
            if status:
                sys.exit(f"failed: {words}")
            found.append(
                Cost(time.perf_counter() - start, usage.ru_maxrss / 1024, os.fstat(output.fileno()).st_size)
            )
    return min(found)
