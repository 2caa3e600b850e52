"""How long a result stays good. That belongs to the requirement, so it is declared beside the project."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Iterable, Iterator
from datetime import timedelta
from pathlib import Path
from typing import NamedTuple

import msgspec

from ess.conform.selection import is_match
from ess.errors import EssError
from ess.files import MEGABYTE, read_text

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}
_PROJECT_FILE = "pyproject.toml"


class HorizonError(EssError):
    """A horizon is declared in a way that cannot be read."""


class Horizon(NamedTuple):
    pattern: str
    length: timedelta
    written: str
    origin: str

    @staticmethod
    def parse(pattern: str, written: str, origin: str) -> Horizon:
        if not (parts := re.fullmatch(r"(\d{1,7}) ?([smhdw])", written.strip(), re.ASCII)):
            raise HorizonError(f"`{written}` is not a whole number and one of s, m, h, d, w, such as 30d")
        return Horizon(pattern, timedelta(seconds=int(parts[1]) * _UNITS[parts[2]]), written.strip(), origin)


class _Settings(msgspec.Struct, forbid_unknown_fields=True):
    """A misspelt key must not quietly lift a horizon."""

    horizon: str | None = None
    horizons: dict[str, str] = {}


def horizon_of(scenario: str, horizons: Iterable[Horizon]) -> Horizon | None:
    """The shortest that applies, so that no declaration can loosen another."""
    applying = (each for each in horizons if is_match(scenario, each.pattern))
    return min(applying, key=lambda each: each.length, default=None)


def declared_horizons(*places: Path) -> list[Horizon]:
    """Those of the nearest `pyproject.toml` with a `[tool.ess]`, at or above each place."""
    nearest = dict(found for place in places if (found := next(_tables(place.resolve()), None)))
    return [horizon for file, table in nearest.items() for horizon in _read(file, table)]


def _tables(place: Path) -> Iterator[tuple[Path, object]]:
    for file in (folder / _PROJECT_FILE for folder in (place, *place.parents)):
        try:
            tools = tomllib.loads(read_text(file, limit=MEGABYTE)).get("tool") if file.is_file() else None
        except (tomllib.TOMLDecodeError, RecursionError) as problem:
            raise HorizonError(f"{file}: {problem}") from problem
        if isinstance(tools, dict) and "ess" in tools:
            yield file, tools["ess"]


def _read(file: Path, table: object) -> list[Horizon]:
    try:
        settings = msgspec.convert(table, _Settings)
        general = [] if settings.horizon is None else [("*", settings.horizon)]
        return [Horizon.parse(*pair, str(file)) for pair in (*general, *settings.horizons.items())]
    except (msgspec.ValidationError, HorizonError) as problem:
        raise HorizonError(f"{file}: in [tool.ess]: {problem}") from problem
