"""The steps that assert what a command answered."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any

from ess.conform import steps
from ess.conform.expectations import Holds, Shape
from ess.conform.steps import Step
from ess.conform.synthesis.happening import values
from ess.conform.synthesis.stand_ins import known
from ess.conform.synthesis.story import Scene
from ess.conform.terms import Given, Returned, Term
from ess.model.commands import Origin, Outcome, Read
from ess.model.members import Message
from ess.model.scopes import unwrap
from ess.model.system import Model
from ess.model.types import Enumeration, Field, ListOf, MapOf, Primitive, Struct, TaggedUnion, TypeRef

_MOST_PATHS = 64
"""Of one field's shape. Past that, a struct is only expected to be one."""
_NO_OTHER_EVENT = steps.ExpectNoOtherEvent()


class Results:
    def __init__(self, model: Model) -> None:
        self.model = model
        self._field_shape = cache(self._shape_of)
        self._unvarying: dict[tuple[str, str], list[Step]] = {}

    def of(self, scene: Scene) -> list[Step]:
        outcome = scene.aim.answer
        if not isinstance(outcome, Outcome):
            return [_NO_OTHER_EVENT]
        if outcome.payload:
            return self._steps(scene, outcome)
        # Without a payload, an outcome answers alike in every scene.
        key = scene.aim.command.name, outcome.name
        if key not in self._unvarying:
            self._unvarying[key] = self._steps(scene, outcome)
        return self._unvarying[key]

    def _steps(self, scene: Scene, outcome: Outcome) -> list[Step]:
        command = scene.aim.command
        found: list[Step] = []
        if outcome.error is not None:
            error = self.model.errors[outcome.error]
            found.append(steps.ExpectError(error=error.name, **self._expected(scene, outcome, error)))
        elif not outcome.emits and not outcome.carried:
            found.append(steps.ExpectNoError())
        events = (self.model.events[name] for name in dict.fromkeys(outcome.emits))
        found += [
            steps.ExpectEvent(event=each.name, **self._expected(scene, outcome, each)) for each in events
        ]
        if outcome.returns and command.response:
            found.append(steps.ExpectResponse(self.shape(command.response)))
        # A key that is not modelled may emit more.
        if not any(each.key.startswith(("emits", "affects", "instances")) for each in outcome.carried):
            found.append(_NO_OTHER_EVENT)
        return found

    def shape(self, fields: Iterable[Field]) -> Shape:
        return {path: holds for each in fields for path, holds in self._field_shape(each.name, each.type)}

    def _expected(self, scene: Scene, outcome: Outcome, message: Message) -> dict[str, Any]:
        terms: dict[str, Term] = {}
        if sources := outcome.payload.get(message.name):
            stated = values(self.model, outcome, message, scene.call, scene.happening.subject)
            terms = known(stated, scene.before.names)
            for name, source in sources.items():
                if isinstance(source, Read) and source.origin is Origin.RESPONSE:
                    terms[name] = Returned(".".join(source.path))
        return {
            "payload": {path: each.value for path, each in terms.items() if isinstance(each, Given)},
            "derived": {path: each for path, each in terms.items() if not isinstance(each, Given)},
            # An error may stand in for a missing row, and then has nothing to fill its fields from.
            "shape": self.shape(message.fields) if message.name in outcome.emits else {},
        }

    def _shape_of(self, name: str, type_ref: TypeRef) -> list[tuple[str, Holds]]:
        return list(self._paths(name, type_ref))

    def _paths(self, name: str, type_ref: TypeRef) -> Iterator[tuple[str, Holds]]:
        pending = [(name, type_ref)]
        for path, held in pending:
            shape, optional, _ = unwrap(self.model, held)
            match shape:
                case Primitive():
                    yield path, Holds("primitive", shape.lower(), optional=optional)
                case Enumeration():
                    yield path, Holds("enum", variants=tuple(shape.names), optional=optional)
                case Struct() if (
                    shape.fields and not optional and len(pending) + len(shape.fields) <= _MOST_PATHS
                ):
                    pending += [(f"{path}.{each.name}", each.type) for each in shape.fields]
                case Struct():
                    yield path, Holds("struct", optional=optional)
                case TaggedUnion():
                    yield path, Holds("union", optional=optional)
                case ListOf() | MapOf():
                    yield path, Holds("list" if isinstance(shape, ListOf) else "map", optional=optional)
