"""`ess revise`: record runs, find the files that slip, have them rewritten, and see whether it helped."""

from __future__ import annotations

import click

from ess.cli.revise import reading, recording, rewriting
from ess.cli.revise.common import project_options


class _InLoopOrder(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


@click.group("revise", cls=_InLoopOrder)
@project_options
def command() -> None:
    """Find instruction files that slip, and have them rewritten.

    The loop is: track, record or import, scan, run, adopt, record again, compare.
    """


for _verb in (
    recording.track,
    recording.record,
    recording.import_,
    reading.scan,
    rewriting.prompt,
    rewriting.run,
    reading.status,
    reading.diff,
    rewriting.adopt,
    rewriting.rollback,
    reading.compare,
    reading.report,
):
    command.add_command(_verb)
