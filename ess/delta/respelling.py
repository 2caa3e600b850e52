"""Members that were renamed, and the two revisions with one name for each that kept its `wire` spelling.

Those revisions are what callers and readers see, so they are the ones that are judged.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import attrs
from attrs import evolve, frozen

from ess.delta.changes import Added, Change, Removed
from ess.model.data import Carried, Literal
from ess.model.predicates import Fact
from ess.model.scopes import unwrap
from ess.model.system import Model
from ess.model.types import Enumeration, Field, Naming, Variant

_RESERVED = ("state", "count", "value", "input", "param", "caller", "subject", "now", "row", "item")
"""Words of the language that may also name a field, and that must keep their meaning."""


def renamed_members(changes: Iterable[Change]) -> Iterator[tuple[Change, Change]]:
    """A removed and an added member of one declaration: spelt alike on the wire, or the only two alike."""
    groups: dict[object, list[Change]] = {}
    for change in changes:
        if isinstance(change, Added | Removed) and change.part in ("field", "input", "variant"):
            groups.setdefault((change.subject, change.part), []).append(change)
    for group in groups.values():
        for likeness in (lambda each: _wire(_member(each)), _shape):
            alike: dict[object, list[Change]] = {}
            for change in group:
                alike.setdefault(likeness(change), []).append(change)
            for few in (each for key, each in alike.items() if key is not None):
                match few:
                    case [Added() as new, Removed() as old] | [Removed() as old, Added() as new]:
                        group.remove(old)
                        group.remove(new)
                        yield old, new


def _member(change: Change) -> object:
    return change.after if isinstance(change, Added) else change.before


def _wire(member: object) -> str | None:
    return member.naming.wire or member.name if isinstance(member, Field | Variant) else None


def _shape(change: Change) -> object:
    member = _member(change)
    if isinstance(member, Field):
        return member.type, member.presence
    return (member.attributes if isinstance(member, Variant) else member,)


@frozen
class Respelling:
    """Each field or variant with one name gets another, in both revisions, and keeps its spelling."""

    fields: Mapping[str, str]
    variants: Mapping[str, str]

    @staticmethod
    def of(before: Model, after: Model, changes: Sequence[Change]) -> Respelling | None:
        pairs = [(_member(old), _member(new)) for old, new in renamed_members(changes)]
        listed = [each for each in changes if each.kind in ("params-changed", "response-changed")]
        pairs += [
            (old, new) for each in listed for old in _listed(each.before) for new in _listed(each.after)
        ]
        kept: list[tuple[Any, Any]] = [
            (old, new) for old, new in pairs if _wire(old) and _wire(old) == _wire(new)
        ]
        kept = [(old, new) for old, new in kept if old.name != new.name]
        if not kept:
            return None
        siblings = [
            {each.name for each in listed} for model in (before, after) for listed in _member_lists(model)
        ]
        names: dict[type, dict[str, str]] = {Field: {}, Variant: {}}
        for old, new in kept:
            source, target = (old.name, new.name) if new.name in _RESERVED else (new.name, old.name)
            own = names[type(old)]
            is_tangled = not {source, target}.isdisjoint({*own, *own.values()})
            if not (is_tangled or source in _RESERVED or any({source, target} <= each for each in siblings)):
                own[source] = target
        return Respelling(names[Field], names[Variant]) if any(names.values()) else None

    def applied(self, model: Model) -> Model:
        fields = (each for listed in _member_lists(model) for each in listed if isinstance(each, Field))
        kinds: dict[str, set[bool]] = {}
        for each in fields:
            kinds.setdefault(each.name, set()).add(isinstance(unwrap(model, each.type).shape, Enumeration))
        rewriting = _Rewriting(self, {name for name, found in kinds.items() if found == {True}})
        rewritten: Model = rewriting.of(model, "")
        return rewritten

    def counterparts(self, change: Change, respelt: Iterable[Change]) -> list[Change]:
        """What is left of the change between the respelt revisions."""
        names = self.variants if change.part == "variant" else self.fields
        is_named = change.part in ("field", "input", "variant", "mapping")
        member = names.get(change.member, change.member) if is_named else change.member
        found = [
            each
            for each in respelt
            if (each.subject, each.part, each.member) == (change.subject, change.part, member)
        ]
        if is_named and member in names.values() and isinstance(change, Added | Removed):
            return found
        return [each for each in found if each.id == evolve(change, member=member).id]


def _listed(fields: object) -> tuple[Field, ...]:
    return fields if isinstance(fields, tuple) else ()


def _member_lists(model: Model) -> Iterator[Sequence[Field | Variant]]:
    for body in (each.body for each in model.types.values()):
        yield body.variants if isinstance(body, Enumeration) else getattr(body, "fields", ())
    yield from (each.readable for each in model.entities.values())
    yield from (each.fields for each in (*model.events.values(), *model.errors.values()))
    yield from (fields for each in model.views.values() for fields in (each.fields, each.params))
    yield from (fields for each in model.commands.values() for fields in (each.input, each.response))
    yield from (each.attributes for each in model.actors.values())


@frozen
class _Rewriting:
    respelling: Respelling
    enumerated: set[str]
    """The names of the fields that only ever hold a variant. Other text stays as it is."""

    def of(self, value: Any, field: str) -> Any:
        """`field` is the one that a literal here is compared with, or fills."""
        fields, variants = self.respelling.fields, self.respelling.variants
        match value:
            case Literal(value=str() as text) if field in self.enumerated:
                return Literal(variants.get(text, text))
            case Literal() | Naming() | Carried():
                return value
            case Field() | Variant():
                name = (fields if isinstance(value, Field) else variants).get(value.name, value.name)
                wire = _wire(value)
                return evolve(
                    value, name=name, naming=evolve(value.naming, wire=None if wire == name else wire)
                )
            case str() if type(value) is str:
                return fields.get(value, value)
            case dict():
                return {self.of(key, ""): self.of(each, key) for key, each in value.items()}
            case tuple() if type(value) is tuple:
                return tuple(self.of(each, field) for each in value)
        if not attrs.has(type(value)):
            return value
        parts = {
            each.alias: getattr(value, each.name)
            for each in attrs.fields(type(value))
            if each.eq and each.name not in _NOT_FIELDS
        }
        field = next((each.path[-1] for each in parts.values() if isinstance(each, Fact)), field)
        return evolve(value, **{name: self.of(each, field) for name, each in parts.items()})


_NOT_FIELDS = (
    *("name", "system", "domain", "summary", "prefix", "alphabet", "tag", "external", "replays", "final"),
    *("transition", "transitions", "initial", "terminal", "into", "subject_states", "function", "components"),
)
"""The attributes of the model whose text never names a field."""
