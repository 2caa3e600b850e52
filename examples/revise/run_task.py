"""A scripted stand-in for running one task of a trial. No agent works on it: the troubles are made up.

A real one would start an agent on the task in this folder, then check its work and report what went wrong.
"""

import json
import sys
from pathlib import Path

task, instructions = sys.stdin.read(), Path("AGENTS.md").read_text(encoding="utf-8")
troubles = []
if "make test" not in instructions and "README" not in task:
    troubles.append({"kind": "skipped-tests", "severity": 0.4})
if "make migration" not in instructions and "column" in task:
    troubles.append({"kind": "edited-migration", "severity": 0.6})
print(json.dumps({"troubles": troubles}))
