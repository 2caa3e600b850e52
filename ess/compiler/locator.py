"""From a construct of the model back to its line."""

from __future__ import annotations

from collections.abc import Mapping

from ess.compiler.nodes import Steps
from ess.compiler.source_file import SourceFile
from ess.model.refs import Kind, Location, Ref

_INSIDE: Mapping[Kind, tuple[Kind, tuple[str, ...]]] = {
    Kind.OUTCOME: (Kind.COMMAND, ("outcomes",)),
    Kind.TRANSITION: (Kind.ENTITY, ("lifecycle", "transitions")),
}


class Locations:
    def __init__(
        self, files: Mapping[str, SourceFile], origins: Mapping[tuple[Kind, str], tuple[str, Steps]]
    ) -> None:
        self.files, self.origins = files, origins

    def locate(self, ref: Ref, *path: str) -> Location | None:
        kind, name, steps = ref.kind, ref.name, path
        if kind in _INSIDE:
            kind, way = _INSIDE[kind]
            steps = (*way, ref.member, *path)
        elif kind is Kind.TYPE and (kind, name) not in self.origins:
            # The enum of an entity's states, whose `variants` are written as `states`.
            kind, name, steps = Kind.ENTITY, name.removesuffix(".State"), ("lifecycle", "states", *path[1:])
        if (kind, name) not in self.origins:
            return None
        file, root = self.origins[kind, name]
        return Location(file, *self.files[file].position(root + steps, of_key=True))
