"""Options that several `regen` verbs take."""

from __future__ import annotations

from pathlib import Path
from typing import get_args

import click

from ess.regen.context import Delta

root = click.option(
    "--root",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    default=".",
    metavar="DIR",
    help="The folder that holds code-from-spec/.  [default: the current one]",
)
delta = click.option(
    "--delta",
    type=click.Choice(get_args(Delta), case_sensitive=False),
    default="previous",
    show_default=True,
    help="How to show what changed: tags alone, the previous text too, or also the changed words.",
)
fresh = click.option("--fresh", is_flag=True, help="Withhold the old artifact and the old text.")
force = click.option("--force", is_flag=True, help="Go on even if the file was edited by hand.")
