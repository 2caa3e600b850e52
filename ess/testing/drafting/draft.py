"""A specification's files while they are being written or edited."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from itertools import count
from typing import Any

from ess.testing.dice import Dice
from ess.testing.specification import Document, Specification

MEMBERS = ("types", "entities", "commands", "events", "errors", "views", "actors")
ACTS = ("creates", "moves", "updates", "preserves", "deletes")


class Draft:
    def __init__(self, files: Mapping[str, Document], dice: Dice, *, later: bool = False) -> None:
        """`later` admits what `ess/1` gained after the core, as any higher format does."""
        written = json.dumps(files)
        self.files: dict[str, Document] = json.loads(written)
        self.dice = dice
        self.header = next(document for document in self.files.values() if "system" in document)
        self.later = later or self.format > 1
        self._written, self._serials = written, count(1)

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
        home = next(document for document in self.files.values() if document.get("domain") == domain)
        home.setdefault(family, []).append(declaration)
        return declaration

    def wire(self, family: str, declaration: Document) -> None:
        """Add a declaration that belongs to the whole system."""
        self.header.setdefault(family, []).append(declaration)

    def remove(self, family: str, declaration: Document) -> None:
        next(each[family] for each in self.files.values() if declaration in each.get(family, ())).remove(
            declaration
        )

    def finished(self) -> Specification:
        return Specification(json.loads(json.dumps(self.files)))


def field(name: str, spelled_type: str) -> Document:
    return {"name": name, "type": spelled_type}


def domain_of(member: Document) -> str:
    return str(member["name"]).rpartition(".")[0]


def act_of(outcome: Document) -> str:
    return next((act for act in ACTS if act in outcome), "")


def names(items: Iterable[Document | str]) -> list[str]:
    """Of declarations, or of variants and states in either of their forms."""
    return [item if isinstance(item, str) else item["name"] for item in items]


def stored_fields(entity: Document) -> list[Document]:
    return [*entity.get("fields", ()), field("state", f"{entity['name']}.State")]
