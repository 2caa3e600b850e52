"""Saves its prompt and prints answer.txt. With `waits`, it first waits for a file named `go`."""

import os
import sys
import time
from pathlib import Path

Path("prompt.txt").write_bytes(sys.stdin.buffer.read())
if "waits" in sys.argv:
    Path(f"{os.getpid()}.started").touch()
    deadline = time.monotonic() + 60
    while not Path("go").exists() and time.monotonic() < deadline:
        time.sleep(0.01)
sys.stdout.buffer.write(Path("answer.txt").read_bytes())
