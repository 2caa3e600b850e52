"""Public names that are imported when they are first used, so that start-up pays only for what it needs."""

from __future__ import annotations

import importlib
from collections.abc import Callable, Mapping
from typing import Any


def exports(package: str, by_module: Mapping[str, str]) -> Callable[[str], Any]:
    """A module's `__getattr__`. `by_module` gives each module's names, separated by spaces."""
    homes = {name: module for module, names in by_module.items() for name in names.split()}

    def lookup(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(importlib.import_module(homes[name]), name)

    return lookup
