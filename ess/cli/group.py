"""A click group that imports a verb only to run it, and turns our errors into exit statuses."""

from __future__ import annotations

import importlib
from collections.abc import Mapping
from typing import Any

import click

from ess.cli.conventions import REFUSED
from ess.errors import EssError

_INTERRUPTED = 130


class Verb:
    """A plain class, since importing attrs would slow `--help` and shell completion."""

    def __init__(
        self, home: str | Mapping[str, Verb], summary: str, *, extra: str | None = None, hidden: bool = False
    ) -> None:
        """`home` is `module:name` under `ess.cli`, by default with the name `command`, or further verbs."""
        self.home, self.summary, self.extra, self.hidden = home, summary, extra, hidden


class Verbs(click.Group):
    def __init__(self, *args: Any, verbs: Mapping[str, Verb], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.verbs = verbs

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for name, verb in self.verbs.items() if not verb.hidden]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        verb = self.verbs.get(cmd_name)
        if verb is None:
            return None
        if not isinstance(verb.home, str):
            return Verbs(cmd_name, help=verb.summary, verbs=verb.home)
        module, _, name = verb.home.partition(":")
        try:
            command: click.Command = getattr(importlib.import_module(f"ess.cli.{module}"), name or "command")
        except ModuleNotFoundError as missing:
            if verb.extra is None:
                raise
            if ctx.resilient_parsing:
                return click.Command(cmd_name, short_help=verb.summary)
            raise click.ClickException(missing_extra(verb.extra, missing)) from missing
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, self.verbs[name].summary) for name in self.list_commands(ctx)])

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except EssError as problem:
            from ess.report.diagnostics import refusal_lines

            click.echo("\n".join(refusal_lines(problem)), err=True)
            ctx.exit(REFUSED)
        except KeyboardInterrupt:
            click.echo("Interrupted.", err=True)
            ctx.exit(_INTERRUPTED)


def missing_extra(extra: str, missing: ModuleNotFoundError) -> str:
    return (
        f"this needs the `{extra}` extra ({missing.name} is not installed); "
        f'in a clone of ess, run: pip install ".[{extra}]"'
    )
