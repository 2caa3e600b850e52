"""Text for a terminal: colour where it is wanted, and no way for other people's text to steer it."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from typing import Any, TypeAlias

import click

Paint: TypeAlias = Callable[..., str]
"""Takes the arguments of `click.style`."""


def unpainted(text: str, **style: Any) -> str:
    return text


def painter() -> Paint:
    """Colour when standard output is a terminal, unless `NO_COLOR` or `TERM=dumb` says otherwise."""
    is_wanted = sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    return click.style if is_wanted else unpainted


def harmless(text: str) -> str:
    """One line, in which control, invisible and text-reversing characters are written out as escapes."""
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)
