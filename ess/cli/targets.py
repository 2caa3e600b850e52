"""From `--target` to something that answers, and back to nothing left running."""

from __future__ import annotations

import contextlib
import os
import pkgutil
import signal
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import click

from ess.cli.obliged import Obliged, warn
from ess.conform.checked import Checked
from ess.conform.process import ProcessTarget
from ess.conform.process.server import private_output
from ess.conform.runner import MISHAPS, described
from ess.conform.suite_file import FILE_NAME
from ess.conform.target import Target
from ess.report.terminal import harmless

MODEL, PROCESS = "model", "process"


class NoTarget(click.ClickException):
    exit_code = 2


class Wanted(NamedTuple):
    """What the options ask for."""

    name: str
    program: Sequence[str]
    directory: Path | None
    timeout: float

    def check(self, path: str | None) -> None:
        if self.name == PROCESS and not self.program:
            raise click.UsageError("--target process needs a command: end the line with -- PROGRAM [ARGS]")
        if self.name != PROCESS and self.program:
            raise click.UsageError(f"`{self.program[0]}` is a command, which only --target process takes")
        if self.name == MODEL and path is None:
            raise click.UsageError("--target model interprets a specification, so it needs --path")
        if self.name not in (MODEL, PROCESS) and ":" not in self.name.strip(":"):
            raise click.UsageError(f"--target is model, process or package.module:factory, not `{self.name}`")


@contextlib.contextmanager
def started(wanted: Wanted, obliged: Obliged, suite_file: Path | None) -> Iterator[Target]:
    """What the target prints goes to standard error meanwhile, so that it cannot spoil a report."""
    with contextlib.ExitStack() as stack:
        for surrounding in (_ending_on_signals(), private_output(), contextlib.redirect_stdout(sys.stderr)):
            stack.enter_context(surrounding)
        held = stack.enter_context(contextlib.ExitStack())
        try:
            made = _made(wanted, obliged, suite_file)
            target = Checked(held.enter_context(made) if hasattr(made, "__enter__") else made)
        except MISHAPS as mishap:
            raise NoTarget(harmless(f"the target could not start: {described(mishap)}")) from mishap
        yield target
        _close(held)


def _made(wanted: Wanted, obliged: Obliged, suite_file: Path | None) -> Any:
    if wanted.name == MODEL:
        from ess.conform.interpreter import Interpreter

        assert obliged.model is not None
        return Interpreter(obliged.model)
    if wanted.name == PROCESS:
        file = suite_file / FILE_NAME if suite_file and suite_file.is_dir() else suite_file
        content = file.read_bytes() if file else None
        return ProcessTarget(
            wanted.program, obliged.suite, timeout=wanted.timeout, cwd=wanted.directory, suite_bytes=content
        )
    sys.path.insert(0, os.fspath((wanted.directory or Path()).resolve()))
    return pkgutil.resolve_name(wanted.name)()


def _close(stack: contextlib.ExitStack) -> None:
    """The results stand, whatever becomes of the target after the last scenario has ended."""
    try:
        stack.close()
    except MISHAPS as mishap:
        warn(f"the target did not close: {described(mishap)}")


class _Signalled(BaseException):
    pass


@contextlib.contextmanager
def _ending_on_signals() -> Iterator[None]:
    """A cancelled job unwinds as it does for Ctrl-C, or it would leave the target's processes behind."""

    def unwind(number: int, _: object) -> None:
        raise _Signalled(number)

    fatal = [each for each in (signal.SIGTERM, signal.SIGHUP) if signal.getsignal(each) is signal.SIG_DFL]
    for number in fatal:
        signal.signal(number, unwind)
    try:
        yield
    except _Signalled as signalled:
        raise click.exceptions.Exit(128 + signalled.args[0]) from None
    finally:
        for number in fatal:
            signal.signal(number, signal.SIG_DFL)
