"""Likely renames: a removed and an added declaration or member that are alike but for the name.

They only group changes for a reader. Identity is by name, so the changes stand.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from typing import Any

import attrs

from ess.delta.changes import Added, Change, Removed
from ess.delta.differ import Delta
from ess.delta.respelling import renamed_members
from ess.model.refs import Kind, Ref, local_name

_STATE = ".State"
_NAMED_AFTER_OTHERS = (Kind.CONVERSION, Kind.TOPOLOGY)


@attrs.frozen
class Rename:
    category: str
    """A family, or `field`, `input` or `variant`."""
    before: str
    after: str
    changes: tuple[Change, ...]
    """The removal, the addition, and what only follows from them."""
    holders: tuple[str, ...] = ()
    """The declarations in which a member was renamed."""


def likely_renames(delta: Delta) -> list[Rename]:
    declarations = _of_declarations(delta)
    grouped = {change for rename in declarations for change in rename.changes}
    return [*declarations, *_of_members([change for change in delta if change not in grouped])]


def _of_members(changes: list[Change]) -> Iterator[Rename]:
    """A member that is renamed alike in several declarations is one rename."""
    pairs: dict[tuple[str, str], list[Change]] = {}
    for old, new in renamed_members(changes):
        pairs.setdefault((old.member, new.member), []).extend((old, new))
    taken = {change for own in pairs.values() for change in own}
    names = dict(pairs.keys())
    for (was, now), own in pairs.items():
        following = [each for each in changes if each not in taken and _cause(each, names, {}, set()) == was]
        holders = tuple(dict.fromkeys(each.subject.name for each in own))
        yield Rename(own[0].part, was, now, (*own, *following), holders)


def _of_declarations(delta: Delta) -> list[Rename]:
    pairs = _alike(delta)
    if not pairs:
        return []
    names = _new_names(pairs)
    owners = {name: old for old in pairs for own in _names_of(old) for name in (own, names[own])}
    ids = {change.id for change in delta}
    groups: dict[Ref, list[Change]] = {old: [] for old in pairs}
    counterparts = names | {new: old for old, new in names.items()}
    for change in delta:
        if cause := _cause(change, names, counterparts, ids):
            groups[owners[cause]].append(change)
    return [Rename(old.kind, old.name, pairs[old].name, tuple(changes)) for old, changes in groups.items()]


def _alike(delta: Delta) -> dict[Ref, Ref]:
    """Declarations may be renamed together, so they first pair up with every such name blanked."""
    candidates = [change for change in delta if _is_candidate(delta, change)]
    moving = {name for change in candidates for name in _names_of(change.subject)}
    groups = _grouped(
        candidates, lambda change: _likeness(change, lambda name: "" if name in moving else name)
    )
    pairs = [pair for group in groups for pair in _paired(group)]
    names = _new_names({old.subject: new.subject for old, new in pairs})
    return {
        old.subject: new.subject
        for old, new in pairs
        if _likeness(old, lambda name: names.get(name, name)) == _likeness(new, str)
    }


def _is_candidate(delta: Delta, change: Change) -> bool:
    if change.kind not in ("added", "removed") or change.subject.kind in _NAMED_AFTER_OTHERS:
        return False
    entities = (delta.after if isinstance(change, Added) else delta.before).entities
    name = change.subject.name
    return not (name.endswith(_STATE) and name.removesuffix(_STATE) in entities)


def _grouped(changes: Iterable[Change], key: Callable[[Change], Hashable]) -> Iterable[list[Change]]:
    groups: dict[Hashable, list[Change]] = {}
    for change in changes:
        groups.setdefault(key(change), []).append(change)
    return groups.values()


def _paired(group: list[Change]) -> Iterator[tuple[Change, Change]]:
    """Among several that are alike, only a kept last segment tells which became which."""
    for few in [group] if len(group) == 2 else _grouped(group, lambda each: local_name(each.subject.name)):
        match few:
            case [Removed() as old, Added() as new] | [Added() as new, Removed() as old]:
                yield old, new


def _names_of(ref: Ref) -> list[str]:
    return [ref.name, ref.name + _STATE] if ref.kind is Kind.ENTITY else [ref.name]


def _new_names(pairs: Mapping[Ref, Ref]) -> dict[str, str]:
    return {
        was: now
        for old, new in pairs.items()
        for was, now in zip(_names_of(old), _names_of(new), strict=True)
    }


def _likeness(change: Change, rename: Callable[[str], str]) -> Hashable:
    declared: Any = change.before if change.after is None else change.after
    kept = {
        name: part for name, part in _compared_parts(declared) if name not in ("name", "domain", "naming")
    }
    return change.subject.kind, declared.naming.summary, _frozen(kept, rename)


def _compared_parts(construct: Any) -> Iterator[tuple[str, Any]]:
    return (
        (field.name, getattr(construct, field.name)) for field in attrs.fields(type(construct)) if field.eq
    )


def _frozen(value: Any, rename: Callable[[str], str]) -> Hashable:
    """The value with its names replaced. Lists of names lose their order, which a new name may upset."""
    if isinstance(value, str):
        return rename(value)
    if isinstance(value, Mapping):
        return frozenset((rename(key), _frozen(item, rename)) for key, item in value.items())
    if isinstance(value, tuple | list):
        items = tuple(_frozen(item, rename) for item in value)
        return frozenset(items) if all(isinstance(item, str) for item in value) else items
    if attrs.has(type(value)):
        return type(value), *(_frozen(part, rename) for _, part in _compared_parts(value))
    return repr(value)


def _cause(change: Change, names: Mapping[str, str], counterparts: Mapping[str, str], ids: set[str]) -> str:
    """The old or new name whose renaming accounts for the whole change, or nothing."""
    if change.subject.name in counterparts and (change.before is None or change.after is None):
        return change.subject.name
    if isinstance(change, Added | Removed):
        opposite = "removed" if isinstance(change, Added) else "added"
        twin = attrs.evolve(change, aspect=opposite, member=counterparts.get(change.member, ""))
        return change.member if change.member in counterparts and twin.id in ids else ""
    met: list[str] = []

    def rename(name: str) -> str:
        met.append(name)
        return names.get(name, name)

    explained = _frozen(change.before, rename) == _frozen(change.after, str)
    return next((name for name in met if name in names), "") if explained else ""
