"""A specification as the data in its files: finished, as a pair of revisions, or as a draft."""

from __future__ import annotations

import io
import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any, TypeAlias

from attrs import frozen
from ruamel.yaml import YAML

from ess.compiler import load_texts
from ess.files import write_atomically
from ess.model.system import Model
from ess.testing.dice import Dice, NoChoice

Document: TypeAlias = dict[str, Any]
MEMBERS = ("types", "entities", "commands", "events", "errors", "views", "actors")
ACTS = ("creates", "moves", "updates", "preserves", "deletes")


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


class Draft:
    def __init__(self, files: Mapping[str, Document], dice: Dice, *, later: bool = False) -> None:
        """`later` admits what `ess/1` gained after the core, as any higher format does."""
        written = json.dumps(files)
        self.files: dict[str, Document] = json.loads(written)
        self.dice = dice
        self.later = later or self.format > 1
        self._written, self._serials = written, count(1)

    @property
    def header(self) -> Document:
        return next(document for document in self.files.values() if "system" in document)

    @property
    def format(self) -> int:
        return int(self.header.get("format", "ess/1").removeprefix("ess/"))

    def admits(self, since: int) -> bool:
        """Whether a later construct that came with format `since` may be used."""
        return self.later and self.format >= since

    def wants(self, since: int, percent: int) -> bool:
        return self.admits(since) and self.dice.chance(percent)

    def fresh(self, stem: str) -> str:
        return next(name for serial in self._serials if (name := f"{stem}{serial}") not in self._written)

    def domains(self) -> list[str]:
        return sorted({document["domain"] for document in self.files.values() if "domain" in document})

    def every(self, family: str) -> list[Document]:
        return [item for document in self.files.values() for item in document.get(family, ())]

    def within(self, domain: str, family: str) -> list[Document]:
        return [item for item in self.every(family) if domain_of(item) == domain]

    def named(self, family: str, name: str) -> Document | None:
        return next((item for item in self.every(family) if item["name"] == name), None)

    def outcomes(self) -> list[tuple[Document, Document]]:
        return [(command, outcome) for command in self.every("commands") for outcome in command["outcomes"]]

    def subject_of(self, outcome: Document) -> Document | None:
        name = outcome["moves"].rpartition(".")[0] if "moves" in outcome else outcome.get(act_of(outcome), "")
        return self.named("entities", name)

    def declare(self, domain: str, family: str, stem: str, **keys: Any) -> Document:
        declaration = {"name": f"{domain}.{self.fresh(stem)}", **keys}
        homes = [document for document in self.files.values() if document.get("domain") == domain]
        if not homes:
            raise NoChoice
        homes[0].setdefault(family, []).append(declaration)
        return declaration

    def wire(self, family: str, declaration: Document) -> None:
        """Add a declaration that belongs to the whole system."""
        self.header.setdefault(family, []).append(declaration)

    def remove(self, family: str, declaration: Document) -> None:
        next(each[family] for each in self.files.values() if declaration in each.get(family, ())).remove(
            declaration
        )

    def attempt(self, write: Callable[[Draft], object]) -> None:
        """What finds no place leaves nothing behind."""
        kept = json.dumps(self.files)
        try:
            write(self)
        except NoChoice:
            self.files = json.loads(kept)

    def finished(self) -> Specification:
        return Specification(json.loads(json.dumps(self.files)))


Constructs: TypeAlias = Mapping[Callable[[Draft], None], int]
"""What writes each construct into a draft, and the lowest format in which it does."""


def field(name: str, spelled_type: str) -> Document:
    return {"name": name, "type": spelled_type}


def domain_of(member: Document) -> str:
    return str(member["name"]).rpartition(".")[0]


def act_of(outcome: Document) -> str:
    return next((act for act in ACTS if act in outcome), "")


def emitted_by(outcome: Document) -> list[str]:
    return [each if isinstance(each, str) else each["event"] for each in outcome.get("emits", ())]


def names(items: Iterable[Document | str]) -> list[str]:
    """Of declarations, or of variants and states in either of their forms."""
    return [item if isinstance(item, str) else item["name"] for item in items]


def stored_fields(entity: Document) -> list[Document]:
    return [*entity.get("fields", ()), field("state", f"{entity['name']}.State")]


def mappings(data: Any) -> Iterator[Document]:
    """Every mapping in the data, at any depth."""
    if isinstance(data, dict):
        yield data
    if isinstance(data, dict | list):
        for inner in data.values() if isinstance(data, dict) else data:
            yield from mappings(inner)
