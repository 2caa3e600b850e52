"""The library's tables, and what every command shares."""

from __future__ import annotations

import json
import sqlite3
from typing import Any

Fields = dict[str, Any]

SCHEMA = """
CREATE TABLE titles (isbn TEXT PRIMARY KEY, name TEXT, details TEXT);
CREATE TABLE copies (barcode TEXT PRIMARY KEY, isbn TEXT, room TEXT, times_lent INTEGER, state TEXT);
CREATE TABLE members (member_id TEXT PRIMARY KEY, tier TEXT, details TEXT, cents INTEGER, state TEXT);
CREATE TABLE loans (
    loan_id TEXT PRIMARY KEY, member_id TEXT, barcode TEXT, isbn TEXT, branch TEXT,
    due_at TEXT, renewed INTEGER, returned_at TEXT, state TEXT
);
CREATE TABLE events (name TEXT, payload TEXT);
CREATE TABLE deliveries (binding TEXT, command TEXT, input TEXT);
"""


class Invalid(Exception):
    """The input is not of its type."""


class Refused(Exception):
    def __init__(self, status: int, outcome: str, error: str, **fields: Any) -> None:
        self.answer = {"status": status, "outcome": outcome, "published": [], "error": error}
        if fields:
            self.answer["payload"] = fields


def done(outcome: str, event: str | None = None, **payload: Any) -> Fields:
    published = [{"event": f"library.{event}", "payload": payload}] if event else []
    return {"status": 202, "outcome": outcome, "published": published}


class Store:
    def __init__(self) -> None:
        self.connection = sqlite3.connect(":memory:")
        self.connection.row_factory = sqlite3.Row
        self.connection.executescript(SCHEMA)
        self.faults: dict[str, list[str]] = {}
        """By command: the outside failures that a test has asked for, one for each coming call."""

    def all(self, query: str, *values: Any) -> list[Fields]:
        return [dict(row) for row in self.connection.execute(query, values)]

    def one(self, query: str, *values: Any) -> Fields | None:
        return next(iter(self.all(query, *values)), None)

    def run(self, statement: str, *values: Any) -> None:
        self.connection.execute(
            statement, [json.dumps(each) if isinstance(each, dict) else each for each in values]
        )

    def fault(self, command: str) -> str | None:
        pending = self.faults.get(command)
        return pending.pop() if pending else None
