"""The few ways in which two revisions of anything are compared. `families` says which applies where."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from operator import attrgetter
from typing import Any, Protocol, TypeAlias

from attrs import evolve, frozen

from ess.delta.changes import Added, Change, Locations, Removed, Reordered, Unclassified
from ess.model.refs import Location, Ref
from ess.model.system import Model

Reader: TypeAlias = str | Callable[[Any], Any]
"""A dotted attribute, or a function of the construct."""


@frozen
class Site:
    """Where a comparison stands: in which declaration, in which part of it, and under which YAML keys."""

    before: Model
    after: Model
    subject: Ref
    part: str = ""
    member: str = ""
    path: tuple[str, ...] = ()

    def inside(self, part: str, at: str, member: str = "") -> Site:
        steps = (step for step in (*at.split("."), member) if step)
        return evolve(self, part=part, member=member, path=(*self.path, *steps))

    def change(
        self, sort: type[Change], aspect: str, before: Any, after: Any, at: Sequence[str] = ()
    ) -> Change:
        location = Locations(
            None if aspect.endswith("added") else self._locate(self.before, at),
            None if aspect.endswith("removed") else self._locate(self.after, at),
        )
        return sort(self.subject, self.part, aspect, self.member, before, after, location)

    def _locate(self, model: Model, keys: Sequence[str]) -> Location | None:
        """The first of the dotted keys that was written, or else the part itself."""
        for key in keys:
            *holder, last = (*self.path, *key.split("."))
            if (found := model.locate(self.subject, *holder, last)) != model.locate(self.subject, *holder):
                return found
        return model.locate(self.subject, *self.path, *(keys[0].split(".") if keys else ()))


class Comparer(Protocol):
    def changes(self, site: Site, before: Any, after: Any) -> Iterable[Change]:
        """What moved between two revisions of the construct at `site`."""

    def kinds(self) -> Iterable[str]:
        """The kinds of change that it can report."""


def _reader(read: Reader) -> Callable[[Any], Any]:
    return attrgetter(read) if isinstance(read, str) else read


class Whole:
    """A value that is compared in one piece. `at` names the YAML keys that may hold it."""

    def __init__(self, read: Reader, sort: type[Change], aspect: str, *at: str) -> None:
        self.read, self.sort, self.aspect = _reader(read), sort, aspect
        self.at = at or ((read,) if isinstance(read, str) else ())

    def changes(self, site: Site, before: Any, after: Any) -> Iterator[Change]:
        old, new = self.read(before), self.read(after)
        if old != new:
            yield site.change(self.sort, self.aspect, old, new, self.at)

    def kinds(self) -> Iterator[str]:
        yield self.aspect


class Parts:
    """A construct that is made of others.

    Those in `listed` speak also when the construct comes or goes, with `None` for the missing side.
    """

    def __init__(self, *parts: Comparer, listed: Sequence[Comparer] = ()) -> None:
        self.parts, self.listed = (*parts, *listed), listed

    def changes(self, site: Site, before: Any, after: Any) -> Iterator[Change]:
        if before != after:
            for part in self.parts:
                yield from part.changes(site, before, after)

    def among(
        self, site: Site, name: str, old: Mapping[str, Any], new: Mapping[str, Any]
    ) -> Iterator[Change]:
        """What became of the construct called `name`, which at least one side has."""
        before, after = old.get(name), new.get(name)
        if name in old and name in new:
            yield from self.changes(site, before, after)
            return
        sort, aspect = (Added, "added") if name in new else (Removed, "removed")
        yield site.change(sort, aspect, before, after)
        for part in self.listed:
            yield from part.changes(site, before, after)

    def kinds(self) -> Iterator[str]:
        for part in self.parts:
            yield from part.kinds()


class Within:
    """A part of which there is one, such as an entity's identity."""

    def __init__(self, part: str, parts: Parts) -> None:
        self.part, self.parts = part, parts

    def changes(self, site: Site, before: Any, after: Any) -> Iterator[Change]:
        inside = site.inside(self.part, self.part)
        return self.parts.changes(inside, getattr(before, self.part), getattr(after, self.part))

    def kinds(self) -> Iterator[str]:
        return (f"{self.part}-{kind}" for kind in self.parts.kinds())


class Members:
    """Things that match by name: a set of names, a mapping, or a list of constructs."""

    def __init__(
        self, attribute: str, part: str, each: Parts | None = None, *, at: str = "", ordered: bool = False
    ) -> None:
        self.attribute, self.part, self.each = attribute, part, each or Parts()
        self.at, self.ordered = at or attribute, ordered

    def changes(self, site: Site, before: Any, after: Any) -> Iterator[Change]:
        old, new = (by_name(getattr(side, self.attribute, ())) for side in (before, after))
        for name in moved(old, new):
            yield from self.each.among(site.inside(self.part, self.at, name), name, old, new)
        was, now = (tuple(name for name in own if name in other) for own, other in ((old, new), (new, old)))
        if self.ordered and was != now:
            yield site.inside(self.part, self.at).change(Reordered, "order-changed", was, now)

    def kinds(self) -> Iterator[str]:
        aspects = ("added", "removed", *self.each.kinds(), *(["order-changed"] if self.ordered else []))
        return (f"{self.part}-{aspect}" for aspect in aspects)


class CarriedKeys:
    """What a construct holds that is not modelled, key by key."""

    def changes(self, site: Site, before: Any, after: Any) -> Iterator[Change]:
        old, new = ({each.key: each for each in getattr(side, "carried", ())} for side in (before, after))
        for key in moved(old, new):
            event = "added" if key not in old else "removed" if key not in new else "changed"
            yield site.change(Unclassified, f"unmodelled-{event}", old.get(key), new.get(key), [key])

    def kinds(self) -> Iterator[str]:
        return (f"unmodelled-{event}" for event in ("added", "removed", "changed"))


def moved(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[str]:
    """The names that only one side has, or under which the two sides differ."""
    differing = [name for name, item in old.items() if name not in new or not _same(item, new[name])]
    return differing + [name for name in new if name not in old]


def _same(before: object, after: object) -> bool:
    return before is after or before == after


def by_name(members: Mapping[str, Any] | Iterable[Any]) -> Mapping[str, Any]:
    """Later formats let a name repeat in a list. A repeat is keyed `name#2`, so that it is not lost."""
    if isinstance(members, Mapping):
        return members
    named: dict[str, Any] = {}
    counts: dict[str, int] = {}
    for member in members:
        name = member if isinstance(member, str) else member.name
        counts[name] = counts.get(name, 0) + 1
        named[name if counts[name] == 1 else f"{name}#{counts[name]}"] = member
    return named
