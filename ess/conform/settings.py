"""`[tool.ess]` in a project's `pyproject.toml`."""

from __future__ import annotations

import tomllib
from collections.abc import Iterator
from pathlib import Path

import msgspec

from ess.errors import EssError
from ess.files import MEGABYTE, read_text

_PROJECT_FILE = "pyproject.toml"


class SettingsError(EssError):
    """`[tool.ess]` says something that cannot be read, or that is not so."""

    def __init__(self, file: Path, problem: object) -> None:
        super().__init__(file, problem)

    def __str__(self) -> str:
        return "{}: in [tool.ess]: {}".format(*self.args)


class Settings(msgspec.Struct, forbid_unknown_fields=True):
    """A misspelt key must not quietly lift a horizon, or hide a change of the code."""

    horizon: str | None = None
    horizons: dict[str, str] = {}
    code: list[str] = []
    implements: dict[str, list[str]] = {}
    thorough: bool = False
    waive: list[str] = []


def settings_at(*places: Path) -> dict[Path, Settings]:
    """By file: those of the nearest `pyproject.toml` with a `[tool.ess]`, at or above each place."""
    return dict(found for place in places if (found := next(_upwards(place.resolve()), None)))


def is_thorough(specification: Path, asked: bool | None = None) -> bool:
    """As `asked`, or else as the project says."""
    if asked is not None:
        return asked
    return any(each.thorough for each in settings_at(specification, Path()).values())


def _upwards(place: Path) -> Iterator[tuple[Path, Settings]]:
    for file in filter(Path.is_file, (folder / _PROJECT_FILE for folder in (place, *place.parents))):
        try:
            tools = tomllib.loads(read_text(file, limit=MEGABYTE)).get("tool")
            if isinstance(tools, dict) and "ess" in tools:
                yield file, msgspec.convert(tools["ess"], Settings)
        except (tomllib.TOMLDecodeError, RecursionError) as problem:
            raise EssError(f"{file}: {problem}") from problem
        except msgspec.ValidationError as problem:
            raise SettingsError(file, problem) from problem
