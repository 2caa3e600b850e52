"""From `--target` to something that answers, and back to nothing left running."""

from __future__ import annotations

import contextlib
import os
import pkgutil
import re
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from typing import Any

import click
from attrs import frozen

from ess.cli.conventions import warn
from ess.cli.obliged import Obliged
from ess.conform.checked import Checked, TimeLimit
from ess.conform.process import ProcessTarget
from ess.conform.process.server import private_output
from ess.conform.runner import described, pass_on_interruption
from ess.conform.suite_file import suite_path
from ess.conform.target import Target
from ess.report.terminal import harmless

MODEL, PROCESS = "model", "process"


class NoTarget(click.ClickException):
    exit_code = 2


@frozen
class Wanted:
    """What the options ask for."""

    name: str
    program: Sequence[str]
    directory: Path | None
    timeout: float

    @property
    def is_python(self) -> bool:
        return re.fullmatch(r"[\w.]+:[\w.]+", self.name) is not None

    def files(self) -> list[Path]:
        """Those that the program's command line names. No report may replace one."""
        named = ((self.directory or Path()) / word for word in self.program)
        return list(filter(os.path.isfile, named))

    def check(self, path: str | None) -> None:
        if self.directory is not None and not self.directory.is_dir():
            raise click.UsageError(f"--target-dir {self.directory} is not a folder")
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
        # Every other kind of target keeps its own time.
        limit = stack.enter_context(TimeLimit(wanted.timeout)) if wanted.is_python else None
        in_time = limit.answering if limit else contextlib.nullcontext
        held = contextlib.ExitStack()
        stack.push(partial(_close, held, in_time))
        try:
            with in_time():
                made = _made(wanted, obliged, suite_file)
                target = Checked(held.enter_context(made) if hasattr(made, "__enter__") else made, limit)
        except BaseException as mishap:
            pass_on_interruption(mishap)
            raise NoTarget(harmless(f"the target could not start: {described(mishap)}")) from mishap
        yield target


def _made(wanted: Wanted, obliged: Obliged, suite_file: Path | None) -> Any:
    if wanted.name == MODEL:
        from ess.conform.interpreter import Interpreter

        assert obliged.model is not None
        return Interpreter(obliged.model)
    if wanted.name == PROCESS:
        content = suite_path(suite_file).read_bytes() if suite_file else None
        return ProcessTarget(
            wanted.program, obliged.suite, timeout=wanted.timeout, cwd=wanted.directory, suite_bytes=content
        )
    sys.path.insert(0, os.fspath((wanted.directory or Path()).resolve()))
    return pkgutil.resolve_name(wanted.name)()


def _close(
    held: contextlib.ExitStack, in_time: Callable[[], AbstractContextManager[None]], *raised: Any
) -> None:
    """The results stand, whatever becomes of the target after the last scenario has ended."""
    try:
        with in_time():
            held.__exit__(*raised)
    except BaseException as mishap:
        pass_on_interruption(mishap)
        warn(f"the target did not close: {described(mishap)}")


class _Signalled(KeyboardInterrupt):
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
