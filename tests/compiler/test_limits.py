"""Input past a limit is refused, in a process that has 200 MB and a few seconds of processor time."""

import os
import resource
import subprocess
import sys

import pytest

from ess.compiler import load_texts
from ess.files import MEGABYTE
from tests.support import kiln_file

HEADER = "system: k\n"


def doubling():
    level = "{{name: k.T{0}, kind: struct, fields: [{{name: a, type: k.T{1}}}, {{name: b, type: k.T{1}}}]}}"
    levels = ", ".join(level.format(n, n + 1) for n in range(30))
    return f"{HEADER}types: [{{name: k.T30, kind: newtype, of: String}}, {levels}]"


def invariant(predicate):
    return f"{HEADER}types: [{{name: k.T, kind: newtype, of: Integer, invariants: [{predicate}]}}]"


def many_scenarios():
    states = [f"S{n}" for n in range(900)]
    moves = ", ".join(f"{{name: m{n}, from: [S{n}], to: S{n + 1}}}" for n in range(899))
    outcome = "{{name: o, moves: k.d.E.m{0}, instance: id, emits: [k.d.V]}}"
    command = "{{name: k.d.C{0}, input: *id, outcomes: [" + outcome + "]}}"
    return f"""{HEADER}domain: k.d
events: [{{name: k.d.V, fields: &id [{{name: id, type: Uuid}}]}}]
entities: [{{name: k.d.E, identity: {{name: id, type: Uuid}},
  lifecycle: {{initial: S0, states: [{", ".join(states)}], terminal: [S899], transitions: [{moves}]}}}}]
commands: [{", ".join(map(command.format, range(899)))}]"""


TEXTS = {
    "aliases expand": lambda: (
        HEADER + "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))
    ),
    "nested deeper than the limit of 128": lambda: HEADER + "types: " + "[" * 100_000,
    "holds itself": lambda: HEADER + "types: &a [*a]",
    "limit of 100,000 parts": doubling,
    "a type is nested deeper": lambda: (
        f"{HEADER}types: [{{name: k.T, kind: newtype, of: {'List<' * 40}Uuid{'>' * 40}}}]"
    ),
    "a predicate is nested deeper": lambda: invariant("not " * 5000 + "value"),
    "10,000 terms": lambda: invariant(f"{{value: [{', '.join(map(str, range(11_000)))}]}}"),
    "limit of 16 MB": lambda: HEADER + "#" * 17 * MEGABYTE,
    "250,000 scenarios": many_scenarios,
}


def capped():
    resource.setrlimit(resource.RLIMIT_DATA, (200 * MEGABYTE,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (10, 10))


def refusal(folder):
    words = [sys.executable, "-m", "ess", "conform", "synthesize", folder, "--out", folder]
    done = subprocess.run(words, capture_output=True, text=True, preexec_fn=capped, timeout=100)
    assert done.returncode == 1
    assert "Traceback" not in done.stderr
    return done.stderr


@pytest.mark.parametrize("words", TEXTS)
def test_text_past_a_limit(words, tmp_path):
    (tmp_path / "system.yaml").write_text(TEXTS[words]())
    assert words in refusal(tmp_path)


def test_a_loop_of_links(tmp_path):
    kiln_file(tmp_path / "system.yaml")
    (tmp_path / "again").symlink_to(tmp_path)
    assert "symbolic link" in refusal(tmp_path)


def test_a_named_pipe(tmp_path):
    kiln_file(tmp_path / "system.yaml")
    os.mkfifo(tmp_path / "x.yaml")
    assert "x.yaml: not a regular file" in refusal(tmp_path)


def test_too_many_files(tmp_path):
    kiln_file(tmp_path / "system.yaml")
    for number in range(10_000):
        (tmp_path / f"{number}.yaml").touch()
    assert "10,000 files" in refusal(tmp_path)


def test_a_chain_of_two_thousand_types_is_valid():
    import ess
    from benchmarks.shapes import type_chain

    before, after = map(load_texts, type_chain(2000))
    (reason, *_) = ess.impact(before, after).owed["firm.desk0.Take/outcome/done"]
    assert len(reason.path) > 2000
