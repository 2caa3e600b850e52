"""A specification as the data in its files, and a pair of revisions of one."""

from __future__ import annotations

import io
import json
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, TypeAlias

from attrs import frozen
from ruamel.yaml import YAML

from ess.compiler import load_texts
from ess.files import write_atomically
from ess.model.system import Model

Document: TypeAlias = dict[str, Any]


@frozen(repr=False)
class Specification:
    """`files` maps each relative path to what that YAML file holds. It prints as those files."""

    files: Mapping[str, Document]

    @cached_property
    def model(self) -> Model:
        # JSON is YAML, and is many times quicker to write.
        return load_texts(
            {path: json.dumps(document, ensure_ascii=False) for path, document in self.files.items()}
        )

    def write(self, folder: str | Path) -> Path:
        for name, document in self.files.items():
            path = Path(folder, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(path, _as_yaml(document))
        return Path(folder)

    def __repr__(self) -> str:
        return "".join(f"\n# {path}\n{_as_yaml(document)}" for path, document in self.files.items())

    def _repr_pretty_(self, printer: Any, _cycle: bool) -> None:
        """Hypothesis would otherwise print an attrs class field by field."""
        printer.text(repr(self))


@frozen
class Revision:
    """`after` is `before` once these kinds of edit have been made to it, in order."""

    before: Specification
    after: Specification
    edits: tuple[str, ...]


def _as_yaml(document: Document) -> str:
    yaml, text = YAML(typ="safe", pure=True), io.StringIO()
    yaml.representer.sort_base_mapping_type_on_output = False
    yaml.width = 110
    yaml.dump(document, text)
    return text.getvalue()
