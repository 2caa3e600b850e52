"""`ess schema`: what editors need to complete and check specification files."""

import click

from ess.cli.conventions import echo_json
from ess.compiler.schema import schema


@click.command("schema")
def command() -> None:
    """Print a JSON Schema for specification files."""
    echo_json(schema())
