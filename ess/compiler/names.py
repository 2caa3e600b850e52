"""How names are spelt, and what things are called besides."""

from __future__ import annotations

import re

from attrs import frozen

from ess.compiler import syntax
from ess.compiler.diagnostics import Code
from ess.compiler.nodes import Step
from ess.compiler.places import Place
from ess.model.refs import local_name
from ess.model.types import UNNAMED, Naming

QUALIFIED = re.compile(r"[A-Za-z][\w-]*(?:\.[A-Za-z][\w-]*)*", re.ASCII)
_REFERENCE = re.compile(r"[a-z0-9-]+:(?!//)\S(.*\S)?")


@frozen
class NameRule:
    what: str
    pattern: re.Pattern[str]
    rule: str

    def check(self, name: str, at: Place, *steps: Step) -> None:
        if not self.pattern.fullmatch(name):
            at.breach(Code.INVALID_NAME, f"`{name}` is not a valid {self.what}", *steps, hint=self.rule)


NAME = NameRule("name", QUALIFIED, "each segment is a letter, then letters, digits, `_` or `-`")
FIELD = NameRule(
    "field name", re.compile(r"[A-Za-z]\w*", re.ASCII), "use a letter, then letters, digits or `_`"
)
STATE = NameRule("state name", re.compile(r"[A-Z][A-Za-z0-9]*"), "use a capital, then letters or digits")
KEBAB = NameRule("name", re.compile(r"[a-z][a-z0-9]*(?:-[a-z0-9]+)*"), "use lower-kebab-case")
REFERENCE = NameRule("reference", _REFERENCE, "write `provider:key`, as in `wiki:kilns/7`")


def naming(written: syntax.Naming | None, name: str) -> Naming:
    if written is None:
        return UNNAMED
    return Naming.written(local_name(name), written.wire, written.display, written.summary, written.code)


def summarised(written: syntax.Naming | None, name: str, summary: str | None, at: Place) -> Naming:
    """A `summary` beside `naming` sits inside it, unless that has its own."""
    if written is None:
        return Naming.written(local_name(name), None, None, summary, None)
    if written.summary is not None and summary not in (None, written.summary):
        at.warn(Code.NO_EFFECT, "this `summary` has no effect, since `naming` has its own", "summary")
    chosen = summary if written.summary is None else written.summary
    return Naming.written(local_name(name), written.wire, written.display, chosen, written.code)


def references(written: tuple[str, ...], at: Place) -> tuple[str, ...]:
    for reference in written:
        REFERENCE.check(reference, at, "refs", reference)
    return written


def lies_inside(name: str, outer: str) -> bool:
    return name.startswith(f"{outer}.")
