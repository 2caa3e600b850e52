"""From `--target` to something that answers, and back to nothing left running."""

from __future__ import annotations

import contextlib
import inspect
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
from ess.compiler import SpecificationError
from ess.conform.checked import Checked, TimeLimit
from ess.conform.process import ProcessTarget
from ess.conform.process.server import private_output
from ess.conform.runner import described, pass_on_interruption
from ess.conform.suite_file import suite_path
from ess.conform.target import Target
from ess.report.diagnostics import lines
from ess.report.terminal import harmless

MODEL, PROCESS = "model", "process"
_START_SECONDS = 10.0
"""Beyond `--target-timeout`, for a Python target's imports and its factory."""


class NoTarget(click.ClickException):
    exit_code = 2


@frozen
class Wanted:
    """What the options ask for."""

    name: str
    program: Sequence[str]
    directory: Path | None
    timeout: float
    binding: Path | None = None

    @property
    def is_url(self) -> bool:
        return "://" in self.name

    @property
    def is_python(self) -> bool:
        return re.fullmatch(r"[\w.]+:(?!\d)[\w.]+", self.name) is not None

    def files(self) -> list[Path]:
        """The binding, and those that the program's command line names. No report may replace one."""
        named = ((self.directory or Path()) / word for word in self.program)
        return list(filter(os.path.isfile, [*named, *filter(None, [self.binding])]))

    def check(self, path: str | None) -> None:
        if self.directory is not None and not self.directory.is_dir():
            raise click.UsageError(f"--target-dir {self.directory} is not a folder")
        if self.name == PROCESS and not self.program:
            raise click.UsageError("--target process needs a command: end the line with -- PROGRAM [ARGS]")
        if self.name != PROCESS and self.program:
            raise click.UsageError(f"`{self.program[0]}` is a command, which only --target process takes")
        if self.name == MODEL and path is None:
            raise click.UsageError("--target model interprets a specification, so it needs --path")
        if self.name not in (MODEL, PROCESS) and not (self.is_url or self.is_python):
            raise click.UsageError(
                "--target is a URL with its http://, model, process or package.module:name"
            )
        if self.binding is not None and self.name in (MODEL, PROCESS):
            raise click.UsageError("--binding goes with a URL, or with an ASGI or WSGI application")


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
            with limit.answering(_START_SECONDS) if limit else contextlib.nullcontext():
                made = _made(wanted, obliged, suite_file)
                target = Checked(held.enter_context(made) if hasattr(made, "__enter__") else made, limit)
        except click.UsageError:
            raise
        except BaseException as mishap:
            pass_on_interruption(mishap)
            if isinstance(mishap, SpecificationError):
                raise NoTarget(
                    "\n".join(["the target could not start:", *lines(mishap.diagnostics)])
                ) from None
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
    if wanted.is_url:
        return _over_http(wanted, obliged, wanted.name)
    sys.path.insert(0, os.fspath((wanted.directory or Path()).resolve()))
    named = pkgutil.resolve_name(wanted.name)
    made = named if _is_application(named) else named()
    if _is_application(made):
        return _over_http(wanted, obliged, made)
    if wanted.binding is not None:
        raise click.UsageError(f"`{wanted.name}` is no ASGI or WSGI application, so it takes no --binding")
    return made


def _is_application(found: Any) -> bool:
    """One is called with two or three arguments, and a factory with none."""
    if not callable(found) or isinstance(found, type) or hasattr(found, "execute_command"):
        return False
    parameters = inspect.signature(found).parameters.values()
    return sum(each.default is each.empty and each.kind < each.VAR_POSITIONAL for each in parameters) > 1


def _over_http(wanted: Wanted, obliged: Obliged, service: Any) -> Target:
    from ess.conform.http import HttpTarget

    if obliged.model is None:
        raise click.UsageError(
            "a service's routes and wire names come from the specification, so give --path"
        )
    target = HttpTarget(obliged.model, service, wanted.binding, timeout=wanted.timeout)
    effects = (each.effect for command in obliged.model.commands.values() for each in command.outcomes)
    if not target.is_reset and any(each and not each.addresses_row for each in effects):
        warn("the binding has no `target.reset`, so a scenario may fail on what another left behind")
    return target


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
