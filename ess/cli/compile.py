"""`ess compile`: the model that the digest is taken of."""

from __future__ import annotations

import click

from ess.cli.conventions import echo_json, format_option
from ess.cli.loading import load_model, path_option
from ess.model import canonical
from ess.report.terminal import harmless


@click.command("compile")
@path_option
@format_option()
def command(path: str, output_format: str) -> None:
    """Print the specification's digest or, as JSON, the compiled model that it is taken of."""
    model = load_model(path)
    if output_format == "json":
        echo_json(canonical.document(model))
    else:
        click.echo(harmless(f"{model.system} v{model.version} {model.digest}"))
