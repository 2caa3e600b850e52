"""Values that no guard of a command points at, and that a system may still treat in a way of its own.

A sweep is a series of rounds. Each gives a value to every input that can take one, and becomes one call.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from decimal import Decimal
from typing import TypeAlias

import attrs

from ess.conform.synthesis import probes
from ess.conform.synthesis.history import History
from ess.conform.synthesis.sending import Sendable
from ess.conform.synthesis.values import from_end_to_end
from ess.model.data import OPEN, Literal, Value, leaves
from ess.model.scopes import Unwrapped
from ess.model.system import Model
from ess.model.types import NUMBERS, Enumeration, Field, Primitive, Struct
from ess.semantics import Path, row_key, value_at

Changes: TypeAlias = Mapping[Path, Value]

_MODEST_NUMBERS, _MODEST_TEXT = (1, 25), 24
_LARGEST_SMALL_NUMBER = 12
_HALF = Decimal("0.5")
_MOST_TEXTS = 12


def ends(command: Sendable, history: History) -> Iterator[Changes]:
    """The least values and then the greatest: at a type's bounds, or else ones that any system takes."""
    least, greatest, given = dict[Path, Value](), dict[Path, Value](), history.last.call.input
    for path, place, held in _free_places(command, history):
        if place.shape is Primitive.TIMESTAMP:
            continue
        row = from_end_to_end(place, held, _MODEST_NUMBERS, _MODEST_TEXT)
        valid = [each for each in row if command.can_take(probes.replaced(given, path, each), [path])]
        if valid:
            greatest[path] = valid[-1]
            # Many systems want a few characters, though their specifications do not say so.
            least |= {} if place.shape is Primitive.STRING and valid[0] == row[0] else {path: valid[0]}
    yield from filter(None, (least, greatest))


def small_numbers(command: Sendable, history: History) -> Iterator[Changes]:
    """Those that people write into code, and the halves between them."""
    shapes = {path: place.shape for path, place, _ in _free_places(command, history)}
    numbers = [path for path, shape in shapes.items() if shape in tuple(NUMBERS)]
    for number in range(_LARGEST_SMALL_NUMBER + 1):
        yield dict.fromkeys(numbers, number)
        yield {path: number + _HALF for path in numbers if shapes[path] is not Primitive.INTEGER}


def texts(command: Sendable, history: History, mentioned: Iterable[str]) -> Iterator[Changes]:
    """For a test that is made of the wrong field, or copied from another command."""
    paths = [path for path, place, _ in _free_places(command, history) if place.shape is Primitive.STRING]
    return (dict.fromkeys(paths, each) for each in mentioned)


def texts_in(model: Model) -> dict[str, list[str]]:
    """By domain: those that commands, views and bindings mention. Of many, only the first few of its own."""
    bodies = (each.body for each in model.types.values())
    variants = {name for each in bodies if isinstance(each, Enumeration) for name in each.names}
    found: dict[str, set[str]] = {}
    mentions: list[tuple[str, object]] = [(each.domain, each) for each in model.commands.values()]
    mentions += [(each.domain, each) for each in model.views.values()]
    mentions += [(model.commands[it.command].domain, it) for it in model.bindings.values() if it.command]
    for domain, declared in mentions:
        if texts := {each for each in _literals(declared) if isinstance(each, str)} - variants:
            found.setdefault(domain, set()).update(texts)
    if len(everywhere := set[str]().union(*found.values())) <= _MOST_TEXTS:
        return dict.fromkeys(model.domains if everywhere else (), sorted(everywhere))
    return {domain: sorted(each)[:_MOST_TEXTS] for domain, each in found.items()}


def _literals(declared: object) -> Iterator[Value]:
    """At any depth, but for the examples of fields."""
    pending = [declared]
    while pending:
        if isinstance(part := pending.pop(), Literal):
            yield from leaves(part.value)
        elif isinstance(part, tuple | dict):
            pending += part.values() if isinstance(part, dict) else part
        elif attrs.has(type(part)) and not isinstance(part, Field):
            pending += attrs.astuple(part, recurse=False)  # type: ignore[arg-type]


def _free_places(command: Sendable, history: History) -> Iterator[tuple[Path, Unwrapped, Value]]:
    """Those of the last call's input that name no row. An `example` may stand for a rule, so it stays."""
    given, stored = history.last.call.input, history.row_keys()
    inputs = command.command.input
    fixed = (each.name for each in inputs if each.example or each.name in command.command.fixture_inputs)
    kept = {*(path[:1] for path in command.keys), *((name,) for name in fixed)}
    for path, place in probes.places(command.model, inputs):
        if path in kept or path[:-1] in kept:
            kept.add(path)
        elif isinstance(place.shape, Struct):
            kept.update((*path, each.name) for each in place.shape.fields if each.example)
        elif (held := value_at(given, path)) is not None and held is not OPEN and row_key(held) not in stored:
            yield path, place, held
