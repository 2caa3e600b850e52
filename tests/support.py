"""What tests of every part share."""

from pathlib import Path

from click.testing import CliRunner

from ess.cli import main

ROOT = Path(__file__).resolve().parent.parent
EXAMPLES = ROOT / "examples"


def ess(*words, stdin=None):
    """Run the command in this process. The result has `exit_code`, `stdout` and `stderr`."""
    return CliRunner().invoke(main, [str(word) for word in words], input=stdin, catch_exceptions=False)
