"""Time `ess regen status` on 200 nodes and on 2,000, and count how often it opens each file.

Exits 1 if the larger tree takes more than twelve times as long, or if any file is opened twice.
"""

from __future__ import annotations

import json
import random
import subprocess
import sys
import tempfile
from pathlib import Path

from ess.regen import manifest
from ess.regen.cache import Cache
from ess.regen.chain import checksum
from ess.regen.outline import outline
from ess.regen.project import Project

SIZES = (200, 2000)
MOST_TIMES_SLOWER = 12
GROUP = 20
ROUNDS = 5
PROSE = "".join(
    f"Rule {number} says what the code must do, and why.\n\n- a case\n- another\n\n" for number in range(8)
)

# A new process each time, so that nothing is remembered. Start-up would flatter the ratio, so it is apart.
PROBE = """
import collections, contextlib, io, json, sys, time
start = time.process_time()
from ess.cli import main
import ess.cli.regen
opened = collections.Counter()
sys.addaudithook(lambda event, details: event == "open" and opened.update([str(details[0])]))
loaded = time.process_time()
with contextlib.redirect_stdout(io.StringIO()) as printed, contextlib.suppress(SystemExit):
    main(["regen", "status", "--format", "json", "--root", sys.argv[1]])
end = time.process_time()
status = json.loads(printed.getvalue())
assert not status["errors"] and all(each["cause"] == "own" for each in status["moved"].values())
counts = [count for path, count in opened.items() if path.startswith(sys.argv[1])]
print(json.dumps([end - loaded, end - start, len(status["moved"]), len(counts), max(counts)]))
"""


def put(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def plant(root: Path, size: int) -> None:
    """Groups of leaves under one parent each. A leaf has three dependencies on earlier leaves."""
    choose = random.Random(size).choice
    leaves: list[str] = []
    for index in range(size):
        name, front, agent = f"g{index // GROUP}", "", ""
        if index % GROUP:
            name += f"/n{index}"
            forms = ("SPEC/{}", "SPEC/{}(Interface)", "ARTIFACT/{}") if leaves else ()
            listed = "".join(f"  - {form.format(choose(leaves))}\n" for form in forms)
            front, agent = (
                f"---\ndepends_on:\n{listed}output: src/{name}.py\n---\n",
                f"# Agent\n{index}\n{PROSE}",
            )
            put(root / f"src/{name}.py", f"value = {index}\n" * 200)
            leaves.append(name)
        text = f"{front}# SPEC/{name}\n# Public\n## Interface\n{name}\n{PROSE}{agent}"
        put(root / "code-from-spec" / name / "_node.md", text)


def record_and_edit(root: Path) -> None:
    """Make every artifact up to date, and then a tenth of them stale."""
    project = Project(root)
    whole, cache = outline(project), Cache(project)
    lines = ["code-from-spec: v5"]
    for index, node in enumerate(whole.artifacts()):
        name, path, chain = node.name.removeprefix("SPEC/"), str(node.output), whole.tree.chain(node.name)
        lines.append(
            f"ARTIFACT/{name};path:{path};checksum:{checksum(project.read(path))};chain:{chain.hash}"
        )
        if index % 10 == 0:
            cache.store(chain)
            file = root / "code-from-spec" / name / "_node.md"
            put(file, file.read_text() + "One more rule.\n")
    put(root / manifest.PATH, "\n".join(lines) + "\n")


def measure(size: int) -> list[float]:
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder).resolve()
        plant(root, size)
        record_and_edit(root)
        command = [sys.executable, "-c", PROBE, str(root)]
        return min(json.loads(subprocess.check_output(command)) for _ in range(ROUNDS))


def main() -> int:
    print(f"CPU seconds, best of {ROUNDS}\nnodes  status  with start-up  stale  files  most opens of one")
    rows = [measure(size) for size in SIZES]
    for size, (work, whole, stale, files, most) in zip(SIZES, rows, strict=True):
        print(f"{size:5}  {work:6.2f}  {whole:13.2f}  {stale:5}  {files:5}  {most:17}")
    ratio = rows[1][0] / rows[0][0]
    print(f"ratio  {ratio:6.1f}  {rows[1][1] / rows[0][1]:13.1f}")
    return int(ratio > MOST_TIMES_SLOWER or any(row[-1] > 1 for row in rows))


if __name__ == "__main__":
    sys.exit(main())
