"""What tests of every part share."""

import json
import subprocess
from functools import cache
from pathlib import Path

from click.testing import CliRunner

from ess.cli import main
from ess.compiler import load_texts

ROOT = Path(__file__).resolve().parent.parent
EXAMPLES = ROOT / "examples"
LIBRARY = EXAMPLES / "library"
PAIR = ("--from", EXAMPLES / "revision-pair/before", "--to", EXAMPLES / "revision-pair/after")
KILN = (EXAMPLES / "kiln.yaml").read_text(encoding="utf-8")
DEPOT = (EXAMPLES / "depot.yaml").read_text(encoding="utf-8")
FUTURE = ("ess/37", "ess/99")
"""The swap after which the kiln may hold keys that are only carried."""


def ess(*words, stdin=None):
    """Run the command in this process. The result has `exit_code`, `stdout` and `stderr`."""
    return CliRunner().invoke(main, [str(word) for word in words], input=stdin, catch_exceptions=False)


def answer(*words):
    """What the command prints as JSON, once it has exited 0."""
    result = ess(*words, "--format", "json")
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def replaced(text, *swaps):
    """`swaps` are old and new texts in turn. Each old one must stand in the text exactly once."""
    for old, new in zip(swaps[::2], swaps[1::2], strict=True):
        assert text.count(old) == 1, old
        text = text.replace(old, new)
    return text


@cache
def kiln(*swaps, lenient=False):
    """The model of `examples/kiln.yaml`, after the swaps."""
    return load_texts({"kiln.yaml": replaced(KILN, *swaps)}, lenient=lenient)


@cache
def depot(*swaps):
    """The model of `examples/depot.yaml`, after the swaps."""
    return load_texts({"depot.yaml": replaced(DEPOT, *swaps)})


def kiln_file(path, *swaps):
    path.write_text(replaced(KILN, *swaps), encoding="utf-8")
    return path


def git(folder, *words):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    subprocess.run(["git", *identity, *words], cwd=folder, check=True, capture_output=True)
