"""What each family of declarations is made of, and so which kinds of change it has."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from attrs import evolve

from ess.delta.changes import Change, Inert, Reconstrained, Redocumented, Replaced, Respelled, Retyped
from ess.delta.comparers import CarriedKeys, Comparer, Members, Parts, Site, Whole, Within, by_name, moved
from ess.model.commands import Act, Command, Marker
from ess.model.members import View
from ess.model.refs import Kind, local_name
from ess.model.system import NEWEST_KNOWN_FORMAT, Model
from ess.model.types import Enumeration, Field, Naming, Newtype, Struct, TaggedUnion, TypeDeclaration


class _Name(Whole):
    """A wire or display name. Left out it is the construct's own, and so moves with a renamed identity."""

    def __init__(self, key: str, sort: type[Change]) -> None:
        super().__init__(f"naming.{key}", sort, f"{key}-name-changed", f"naming.{key}", key)

    def changes(self, site: Site, before: Any, after: Any) -> Iterator[Change]:
        old, new = self._in_effect(before), self._in_effect(after)
        if old != new or (before.name == after.name and self.read(before) != self.read(after)):
            yield site.change(self.sort, self.aspect, old, new, self.at)

    def _in_effect(self, named: Any) -> str:
        stated: str | None = self.read(named)
        return local_name(named.name) if stated is None else stated


def _itself(value: Any) -> Any:
    return value


_NAMING = (
    _Name("wire", Respelled),
    _Name("display", Redocumented),
    Whole("naming.summary", Redocumented, "summary-changed", "naming.summary", "summary"),
    Whole("naming.code", Redocumented, "code-name-changed", "naming.code", "code"),
)
_FIELD = Parts(
    Whole("type", Retyped, "type-changed"),
    Whole("presence", Respelled, "presence-changed"),
    Whole("example", Redocumented, "example-changed"),
    *_NAMING,
)
_FIELDS = Members("fields", "field", _FIELD, ordered=True)
_INVARIANTS = Whole("invariants", Reconstrained, "invariants-changed")
_REFS = Whole("refs", Redocumented, "refs-changed")
_DOMAIN = Whole("domain", Replaced, "domain-changed", "name")
_ATTRIBUTES = Whole("attributes", Inert, "attributes-changed")
_CARRIED = CarriedKeys()


class _FieldList(Whole):
    """Fields that are one change together, which is documentation when nothing else in them moved."""

    def __init__(self, attribute: str) -> None:
        super().__init__(attribute, Replaced, f"{attribute}-changed")

    def changes(self, site: Site, before: Any, after: Any) -> Iterator[Change]:
        old, new = self.read(before), self.read(after)
        if old != new:
            sort = Redocumented if _undocumented(old) == _undocumented(new) else Replaced
            yield site.change(sort, self.aspect, old, new, self.at)


def _undocumented(fields: tuple[Field, ...]) -> list[Field]:
    return [evolve(field, naming=Naming(field.naming.wire), example=None) for field in fields]


class _Body:
    """The insides of a type are compared only while it stays the same kind of type."""

    _INSIDES: Mapping[type, Parts] = {
        Newtype: Parts(
            Whole("of", Retyped, "representation-changed"),
            Whole("alphabet", Reconstrained, "alphabet-changed"),
            Whole("prefix", Reconstrained, "prefix-changed"),
            Whole("reading", Replaced, "reading-changed"),
            _INVARIANTS,
        ),
        Struct: Parts(
            _FIELDS,
            _INVARIANTS,
            Whole("open", Replaced, "openness-changed", "undeclared_fields"),
            Whole("shorthand", Inert, "shorthand-changed"),
        ),
        Enumeration: Parts(
            Members("variants", "variant", Parts(_ATTRIBUTES, *_NAMING), ordered=True),
            _ATTRIBUTES,
            Whole("ordered", Inert, "ordered-changed"),
        ),
        TaggedUnion: Parts(
            Whole("tag", Respelled, "union-tag-changed"),
            Members("variants", "variant", Parts(Whole(_itself, Retyped, "type-changed"))),
        ),
    }
    _KIND = Whole("body", Replaced, "kind-changed", "kind")

    def changes(self, site: Site, before: TypeDeclaration, after: TypeDeclaration) -> Iterator[Change]:
        insides = self._INSIDES.get(type(before.body))
        if insides is None or type(before.body) is not type(after.body):
            return self._KIND.changes(site, before, after)
        return insides.changes(site, before.body, after.body)

    def kinds(self) -> Iterator[str]:
        return Parts(self._KIND, *self._INSIDES.values()).kinds()


class _ViewFields:
    """A view's fields, each with how it is computed. Fields that come from a shape move with that type."""

    _COMPUTED = (
        ("aggregates", "aggregate-changed", ["aggregate"]),
        ("computed", "value-changed", ["expr", "field"]),
    )

    def changes(self, site: Site, before: View, after: View) -> Iterator[Change]:
        if before.shape != after.shape or not (_mirrors(site.before, before) and _mirrors(site.after, after)):
            yield from _FIELDS.changes(site, before, after)
        on_one_side = {field.name for field in before.fields} ^ {field.name for field in after.fields}
        for attribute, aspect, keys in self._COMPUTED:
            old, new = getattr(before, attribute), getattr(after, attribute)
            for name in moved(old, new):
                if name not in on_one_side:
                    inside = site.inside("field", "fields", name)
                    yield inside.change(Replaced, aspect, old.get(name), new.get(name), keys)

    def kinds(self) -> Iterator[str]:
        yield from _FIELDS.kinds()
        yield from (f"field-{aspect}" for _, aspect, _ in self._COMPUTED)


def _mirrors(model: Model, view: View) -> bool:
    shape = model.types.get(view.shape or "")
    return shape is not None and isinstance(shape.body, Struct) and shape.body.fields == view.fields


class _CarriedByOutcomes:
    """The unmodelled keys in the outcomes of a command that comes or goes."""

    def changes(self, site: Site, before: Command | None, after: Command | None) -> Iterator[Change]:
        if before is None or after is None:
            old, new = (by_name(side.outcomes if side else ()) for side in (before, after))
            for name in moved(old, new):
                inside = site.inside("outcome", "outcomes", name)
                yield from _CARRIED.changes(inside, old.get(name), new.get(name))

    def kinds(self) -> Iterator[str]:
        return (f"outcome-{kind}" for kind in _CARRIED.kinds())


class _Format(Whole):
    """Between some formats the same text is run or tested otherwise. The rest only add constructs."""

    _TURNING_POINTS = (2, 7, 22, 23, 26, 27)

    def changes(self, site: Site, before: Model, after: Model) -> Iterator[Change]:
        low, high = sorted((before.format, after.format))
        if low != high:
            matters = high > NEWEST_KNOWN_FORMAT or any(low < each <= high for each in self._TURNING_POINTS)
            yield site.change(
                Replaced if matters else Inert, self.aspect, before.format, after.format, self.at
            )


def _construct(*parts: Comparer) -> Parts:
    return Parts(*parts, listed=[_CARRIED])


_CONDITION_KEYS = (
    "when",
    "when_subject",
    "when_subject_state",
    "when_state_changes",
    "when_related",
    "external",
    *Marker,
)
_OUTCOME = _construct(
    Whole("condition", Reconstrained, "condition-changed", *_CONDITION_KEYS),
    Whole("effect", Replaced, "subject-changed", *Act),
    Whole("emits", Replaced, "emits-changed"),
    Whole("error", Replaced, "error-changed"),
    Whole("payload", Replaced, "payload-changed"),
    Whole("sets", Replaced, "sets-changed"),
    Whole("instances", Replaced, "instances-changed"),
    Whole("affects", Replaced, "affects-changed"),
    Whole("emits_each", Replaced, "emits-each-changed", "emits"),
    Whole("replays", Replaced, "replays-changed"),
    Whole("one_time_response", Replaced, "one-time-response-changed"),
    Whole("refuses", Replaced, "refuses-changed"),
    Whole("accepts_nothing", Replaced, "accepts-changed", "accepts"),
    Whole("returns", Replaced, "returns-changed"),
    Whole("summary", Redocumented, "summary-changed"),
    _REFS,
)
_ROUTE = Parts(
    Whole(lambda move: evolve(move, summary=None), Reconstrained, "route-changed"),
    Whole("summary", Redocumented, "summary-changed"),
)
_MESSAGE = _construct(_DOMAIN, _FIELDS, *_NAMING)

HEADER = _construct(
    Whole("version", Replaced, "version-changed"),
    _Format("format", Replaced, "format-changed"),
    Whole("summary", Redocumented, "summary-changed"),
    Whole("preconditions", Replaced, "preconditions-changed"),
)

# In the order in which changes are reported.
FAMILIES: Mapping[Kind, Parts] = {
    Kind.TYPE: _construct(_Body(), *_NAMING),
    Kind.ENTITY: _construct(
        _DOMAIN,
        Within("identity", Parts(Whole("name", Respelled, "renamed"), *_FIELD.parts)),
        _FIELDS,
        Whole("initial", Replaced, "initial-state-changed", "lifecycle.initial"),
        Members("terminal", "terminal", at="lifecycle.terminal"),
        Members("transitions", "transition", _ROUTE, at="lifecycle.transitions"),
        _INVARIANTS,
        Whole("relations", Replaced, "relations-changed"),
        Whole("provided", Replaced, "provided-changed"),
        *_NAMING,
    ),
    Kind.COMMAND: Parts(
        _DOMAIN,
        Members("input", "input", _FIELD, ordered=True),
        Members("outcomes", "outcome", _OUTCOME, ordered=True),
        _FieldList("response"),
        Whole("open_response", Replaced, "openness-changed", "undeclared_fields"),
        Whole("fixture_inputs", Replaced, "fixtures-changed"),
        Whole("await_within", Replaced, "wait-changed"),
        _REFS,
        *_NAMING,
        listed=[_CARRIED, _CarriedByOutcomes()],
    ),
    Kind.EVENT: _MESSAGE,
    Kind.ERROR: _MESSAGE,
    Kind.VIEW: _construct(
        _DOMAIN,
        Whole("source", Replaced, "source-changed"),
        Whole("shape", Replaced, "shape-changed"),
        _ViewFields(),
        Whole("filter", Reconstrained, "filter-changed"),
        Whole("consistency", Replaced, "consistency-changed"),
        _FieldList("params"),
        Whole("order_by", Replaced, "ranking-changed"),
        Whole("group_by", Replaced, "grouping-changed"),
        Whole("paging", Replaced, "paging-changed"),
        Whole("references", Replaced, "references-changed", "filter"),
        Whole("absent_row", Replaced, "absent-row-changed", "absent"),
        *_NAMING,
    ),
    Kind.ACTOR: Parts(
        _DOMAIN,
        _FieldList("attributes"),
        Whole("system", Replaced, "system-changed"),
        *_NAMING,
        listed=[Members("may", "grant"), _CARRIED],
    ),
    Kind.COMPONENT: _construct(
        Members("owns", "owns", at="owns.domains"),
        Members("accepts", "accepts", at="accepts.commands"),
        Members("publishes", "publishes", at="publishes.events"),
        Whole("reached_by", Replaced, "reach-changed"),
        Whole("cli", Inert, "cli-changed"),
        Whole("settings", Inert, "settings-changed"),
        Whole("steps", Replaced, "steps-changed"),
        _REFS,
        *_NAMING,
    ),
    Kind.BINDING: _construct(
        Whole("event", Replaced, "event-changed", "when.event"),
        Whole("where", Replaced, "condition-changed", "when.where"),
        Whole("periodic", Replaced, "period-changed", "when.periodic"),
        Whole("context_fields", Replaced, "context-changed", "when.context_fields"),
        Whole("context_authority", Replaced, "authority-changed", "when.context_authority"),
        Whole("selections", Replaced, "selections-changed"),
        Whole("command", Replaced, "command-changed", "invoke.command"),
        Members("mapping", "mapping", Parts(Whole(_itself, Replaced, "value-changed"))),
        Whole("failure", Replaced, "failure-changed", "on_failure"),
        Whole("refusal_policies", Replaced, "refusal-policies-changed", "on_failure"),
        Whole("delivery", Replaced, "delivery-changed"),
        _REFS,
        *_NAMING,
    ),
    Kind.DOMAIN: _construct(*_NAMING),
    Kind.CONVERSION: _construct(Whole("because", Redocumented, "reason-changed")),
    Kind.TOPOLOGY: _construct(
        Whole(lambda it: (it.min_replicas, it.max_replicas), Replaced, "replicas-changed", "replicas"),
        Whole("stateless", Replaced, "stateless-changed"),
        Whole("requires", Replaced, "requires-changed"),
    ),
}


def kinds_by_family() -> dict[Kind, list[str]]:
    """Every kind of change that can be reported, with the families in their order."""
    declared = {kind: sorted({"added", "removed", *parts.kinds()}) for kind, parts in FAMILIES.items()}
    return {Kind.SYSTEM: sorted(HEADER.kinds())} | declared
