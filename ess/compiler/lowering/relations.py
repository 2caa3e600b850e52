"""Relations between entities."""

from __future__ import annotations

from collections.abc import Iterable

from ess.compiler import syntax
from ess.compiler.diagnostics import Code, Nearest
from ess.compiler.lowering.index import Index
from ess.compiler.places import Place
from ess.model.data import Unmodelled
from ess.model.members import Entity, Relation
from ess.model.refs import Kind
from ess.model.scopes import fields_scope
from ess.model.types import ListOf, OptionalOf, TypeRef


class Relations:
    def __init__(self, index: Index) -> None:
        self.index = index
        self.owners: dict[str, str] = {}
        self.carriers: set[tuple[str, str]] = set()

    def of(self, source: Entity, written: Iterable[syntax.Relation], at: Place) -> tuple[Relation, ...]:
        found = []
        for each in at.distinct(((each.name, each) for each in written), "relation", "relations"):
            here = at.below("relations", each.name)
            if self.index.resolves(Kind.ENTITY, each.target, here, "target") and self._fits(
                source, each, here
            ):
                found.append(Relation(each.name, each.kind, each.target, each.cardinality, each.via))
            else:
                here.carry()
        return tuple(sorted(found, key=lambda relation: relation.name))

    def _fits(self, source: Entity, written: syntax.Relation, at: Place) -> bool:
        target = self.index.model.entities[written.target]
        carrier, identified = (target, source) if written.kind == "owns" else (source, target)
        stored = fields_scope((carrier.identity, *carrier.fields))
        if written.via not in stored:
            message = f"`{carrier.name}` has no field `{written.via}`"
            at.doubt(Code.MISSING_DECLARATION, message, "via", hint=Nearest(written.via, stored))
            return False
        identity, held = identified.identity.type, stored[written.via]
        wanted = _carrying_types(written, identity)
        if held not in wanted and not isinstance(held, Unmodelled) and not isinstance(identity, Unmodelled):
            at.doubt(Code.TYPE_MISMATCH, f"`{written.via}` is `{held}`, and must be `{wanted[0]}`", "via")
        if (
            written.kind == "owns"
            and (owner := self.owners.setdefault(target.name, source.name)) != source.name
        ):
            at.doubt(Code.CONFLICTING_DECLARATION, f"`{target.name}` is already owned by `{owner}`", "target")
        elif (carrier.name, written.via) in self.carriers:
            at.doubt(Code.DUPLICATE_DECLARATION, f"`{written.via}` already carries a relation", "via")
        self.carriers.add((carrier.name, written.via))
        return True


def _carrying_types(written: syntax.Relation, identity: TypeRef) -> list[TypeRef]:
    if written.kind == "owns":
        return [identity]
    return [identity, OptionalOf(identity)] if written.cardinality == "one" else [ListOf(identity)]
