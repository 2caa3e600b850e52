"""Changes and their proofs in words. Whatever comes from a specification is set in backticks."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from ess import exact_json
from ess.delta.findings import Example
from ess.delta.written import written
from ess.model.data import Carried
from ess.model.members import Transition
from ess.model.types import Field

if TYPE_CHECKING:
    from ess.delta.changes import Change

_PHRASES = {
    "grant-added": "is granted {member}",
    "grant-removed": "is no longer granted {member}",
    "owns-added": "now owns {member}",
    "owns-removed": "no longer owns {member}",
    "accepts-added": "now accepts {member}",
    "accepts-removed": "no longer accepts {member}",
    "publishes-added": "now publishes {member}",
    "publishes-removed": "no longer publishes {member}",
    "terminal-added": "state {member} is now terminal",
    "terminal-removed": "state {member} is no longer terminal",
    "mapping-added": "fills {member} from {after}",
    "mapping-removed": "no longer fills {member}",
    "mapping-value-changed": "fills {member} from {after}, was {before}",
    "identity-renamed": "identity is named {after}, was {before}",
    "representation-changed": "wraps {after}, was {before}",
    "source-changed": "projects {after}, was {before}",
    "event-changed": "reacts to {after}, was {before}",
    "command-changed": "invokes {after}, was {before}",
    "reach-changed": "is reached by {after}, was {before}",
}
_NOUNS = {
    "accepts": "`accepts: nothing`",
    "affects": "further effect",
    "attributes": "attribute",
    "cli": "command line entry",
    "context": "context field",
    "emits-each": "event for each row",
    "fixtures": "fixture input",
    "instances": "effect on many rows",
    "one-time-response": "one-time field",
    "openness": "`undeclared_fields`",
    "ordered": "`ordered`",
    "provided": "`provided`",
    "references": "row that the filter reads",
    "refusal-policies": "policy",
    "replays": "replayed outcome",
    "selections": "selection",
    "settings": "setting",
    "steps": "step",
    "system": "`system`",
    "emits": "emitted event",
    "failure": "failure policy",
    "grouping": "group key",
    "invariants": "invariant",
    "params": "parameter",
    "preconditions": "precondition",
    "ranking": "sort key",
    "refs": "reference",
    "refuses": "`refuses`",
    "relations": "relation",
    "replicas": "replica count",
    "requires": "requirement",
    "response": "response field",
    "returns": "`returns`",
    "sets": "assignment",
    "stateless": "`stateless`",
    "subject": "effect",
}
_FATES = {
    "filter-changed": ("was hidden, and is now listed", "was listed, and is now hidden"),
    "outcome-condition-changed": ("now meets the condition", "no longer meets the condition"),
}
_ADMISSION = ("was refused, and is now accepted", "was accepted, and is now refused")


def quoted(text: object) -> str:
    """A CommonMark code span, whose fence is longer than any run of backticks inside."""
    text = str(text) or '""'
    if "`" not in text:
        return f"`{text}`"
    fence = "`" * (max(map(len, re.findall("`+", text))) + 1)
    return f"{fence} {text} {fence}"


def sentence(change: Change) -> str:
    told = _told(change)
    texts = set(told.split("`")[1::2])
    look_alike = len({unicodedata.normalize("NFC", text) for text in texts}) < len(texts)
    return f"{told} (they differ only in how accents are encoded)" if look_alike else told


def _told(change: Change) -> str:
    if change.is_unmodelled:
        return _unmodelled(change)
    if change.kind in ("added", "removed"):
        return change.kind
    before, after = written(change.kind, change.before), written(change.kind, change.after)
    if phrase := _PHRASES.get(change.kind):
        return phrase.format(member=quoted(change.member), before=_shown(before), after=_shown(after))
    if change.aspect in ("added", "removed"):
        return f"{change.part} {quoted(_introduced(change))} {change.aspect}"
    if change.aspect == "order-changed":
        return f"{change.part}s are in the order {_shown(after)}, were {_shown(before)}"
    word = change.aspect.removesuffix("-changed")
    noun = _NOUNS.get(word, word.replace("-", " "))
    if isinstance(before, list) and isinstance(after, list):
        return _itemised(noun, _holder(change), before, after)
    return _replaced(noun, _holder(change), before, after)


def witnesses(change: Change) -> list[str]:
    """For each side that has a value of its own, that value and what became of it."""
    if change.proof is None:
        return []
    fates = zip(change.proof, _FATES.get(change.kind, _ADMISSION), strict=True)
    return [f"{spelled_example(example)} {fate}" for example, fate in fates if example is not None]


def spelled_example(example: Example) -> str:
    facts = (
        f"{path} absent" if value is None else f"{path} = {exact_json.one_line(value)}"
        for path, value in example.items()
    )
    return quoted(", ".join(facts)) if example else "any value"


def _holder(change: Change) -> str:
    if change.member:
        return f"{change.part} {quoted(change.member)}"
    return f"the {change.part}" if change.part else ""


def _introduced(change: Change) -> str:
    member = change.before if change.after is None else change.after
    if isinstance(member, Field):
        return f"{change.member}: {member.type}"
    if isinstance(member, Transition):
        return f"{change.member}: {written(change.kind, member)}"
    return change.member


def _replaced(noun: str, holder: str, before: Any, after: Any) -> str:
    what = f"{noun} of {holder}" if holder else noun
    return f"{what} is {_shown(after)}, was {_shown(before)}"


def _itemised(noun: str, holder: str, before: list[str], after: list[str]) -> str:
    """Only the items that moved, since the others may be many."""
    gained, lost = _beyond(after, before), _beyond(before, after)
    if len(gained) == len(lost) == 1:
        return _replaced(noun, holder, lost[0], gained[0])
    if not gained and not lost:
        return _replaced(f"{noun} list", holder, before, after)
    moves = [
        f"{', '.join(map(quoted, items))} {verb}"
        for items, verb in ((gained, "added"), (lost, "removed"))
        if items
    ]
    return f"{noun} {' and '.join(moves)}{f' in {holder}' if holder else ''}"


def _beyond(items: Iterable[str], others: Iterable[str]) -> list[str]:
    known = set(others)
    return [item for item in items if item not in known]


def _unmodelled(change: Change) -> str:
    sides = [side for side in (change.after, change.before) if isinstance(side, Carried)]
    values = [quoted(exact_json.one_line(side.value)) for side in sides]
    what = f"unmodelled key {quoted(sides[0].key)}{f' of {_holder(change)}' if change.member else ''}"
    if len(sides) == 2:
        return f"{what} is {values[0]}, was {values[1]}"
    return f"{what} removed, was {values[0]}" if change.after is None else f"{what} added as {values[0]}"


def _shown(value: Any) -> str:
    if value is None:
        return "none"
    if isinstance(value, list):
        return quoted(", ".join(value))
    return quoted(value if isinstance(value, str) else exact_json.one_line(value))
