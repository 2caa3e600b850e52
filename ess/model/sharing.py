"""Work on one declaration, done once for all the revisions in which it would come out the same.

A step sees its revision only through a stand-in, which notes each value that it hands out. The step's result
serves another revision if the step starts from the same there, and each of those reads has the same answer.
No list says what a step depends on, so none can fall behind the code.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Hashable, Iterator, Mapping
from decimal import Decimal
from functools import partial, reduce
from operator import is_
from types import MethodType
from typing import Any, Generic, TypeAlias, TypeVar, cast

import attrs

_Subject = TypeVar("_Subject")
_Result = TypeVar("_Result")
_ABSENT: Any = object()
_NEVER_RUN = None, None, _ABSENT
_SCALARS, _SEQUENCES = (str, bytes, int), (list, tuple)

_Way: TypeAlias = tuple[str, ...]
"""The attributes that lead from the subject to a part of it."""
_Reads: TypeAlias = dict[tuple[_Way, Hashable], object]
"""By a part and a key or attribute of it: what was found there."""

Memo: TypeAlias = dict[Hashable, tuple[object, _Reads | None, Any]]
"""By step: what it last started from, what it read, and its result. Without reads, it must run again."""


class Sharing(Generic[_Subject]):
    """Runs the steps of one revision.

    Reads are followed into the subject's methods, its dicts, and the attributes named in `parts`. Any
    other value is read as a whole, and must not change afterwards. If `effects` counts higher after a step,
    the step did more than give a result, and is run each time.
    """

    def __init__(
        self,
        subject: _Subject,
        memo: Memo,
        *,
        parts: Collection[str] = (),
        effects: Callable[[], int] = lambda: 0,
    ) -> None:
        self._subject, self._memo, self._effects = subject, memo, effects
        self._notes = _Notes()
        self._stand_in = cast(_Subject, _WatchedObject(subject, (), self._notes, parts))
        self._lookups: dict[_Way, Callable[[Any, object], object]] = {}

    def run(self, key: Hashable, start: object, step: Callable[..., _Result], *given: object) -> _Result:
        """`step(subject, *given)`. `start` is all that it can learn from `given`."""
        earlier: _Result
        earlier_start, reads, earlier = self._memo.get(key, _NEVER_RUN)
        if reads is not None and is_same(earlier_start, start) and self._still_hold(reads):
            return earlier
        notes, effects = self._notes, self._effects()
        notes.reads, notes.is_complete = {}, True
        result = step(self._stand_in, *given)
        if earlier is not _ABSENT and is_same(earlier, result):
            # Whatever reads or compares the two then needs only a glance.
            result = earlier
        can_serve_again = notes.is_complete and self._effects() == effects
        self._memo[key] = start, notes.reads if can_serve_again else None, result
        return result

    def _still_hold(self, reads: _Reads) -> bool:
        lookups = self._lookups
        for (way, key), earlier in reads.items():
            found = (lookups.get(way) or self._lookup(way))(key, _ABSENT)
            if found is not earlier and not is_same(earlier, found):
                return False
        return True

    def _lookup(self, way: _Way) -> Callable[[Any, object], object]:
        part: object = reduce(getattr, way, self._subject)
        self._lookups[way] = part.get if isinstance(part, dict) else partial(getattr, part)
        return self._lookups[way]


def is_same(one: Any, other: Any) -> bool:
    """Whether nothing could tell them apart. `==` overlooks order, quoting, `1` against `1.0`, and more."""
    if one is other:
        return True
    kind = type(one)
    if kind is not type(other):
        return False
    if isinstance(one, _SCALARS):
        return bool(one == other)
    if isinstance(one, _SEQUENCES):
        return len(one) == len(other) and (all(map(is_, one, other)) or all(map(is_same, one, other)))
    if isinstance(one, dict):
        return is_same([*one], [*other]) and all(map(is_same, one.values(), other.values()))
    if attrs.has(kind):
        return all(is_same(getattr(one, each.name), getattr(other, each.name)) for each in attrs.fields(kind))
    if isinstance(one, set | frozenset):
        return all(type(each) is str for each in (*one, *other)) and bool(one == other)
    return isinstance(one, Decimal) and one.as_tuple() == other.as_tuple()


class _Notes:
    """Of the step that is running."""

    def __init__(self) -> None:
        self.reads: _Reads = {}
        self.is_complete = True


class _WatchedObject:
    def __init__(self, watched: object, way: _Way, notes: _Notes, parts: Collection[str]) -> None:
        self.__watching = watched, way, notes, parts

    def __getattr__(self, name: str) -> object:
        watched, way, notes, parts = self.__watching
        value = getattr(watched, name)
        if isinstance(value, MethodType) and value.__self__ is watched:
            value = MethodType(value.__func__, self)
        elif isinstance(value, dict):
            value = _WatchedDict(value, (*way, name), notes)
        elif name in parts:
            value = _WatchedObject(value, (*way, name), notes, ())
        else:
            notes.reads[way, name] = value
            return value
        # These note their own reads, so they need not pass through here again.
        setattr(self, name, value)
        return value


class _WatchedDict(Mapping[Any, Any]):
    def __init__(self, watched: dict[Any, Any], way: _Way, notes: _Notes) -> None:
        self._watched, self._way, self._notes = watched, way, notes

    def get(self, key: Any, default: Any = None) -> Any:
        value = self._notes.reads[self._way, key] = self._watched.get(key, _ABSENT)
        return default if value is _ABSENT else value

    def __getitem__(self, key: Any) -> Any:
        self._notes.reads[self._way, key] = self._watched.get(key, _ABSENT)
        return self._watched[key]

    def __contains__(self, key: object) -> bool:
        return self.get(key, _ABSENT) is not _ABSENT

    def __iter__(self) -> Iterator[Any]:
        # Checking a read of the whole would cost as much as the step.
        self._notes.is_complete = False
        return iter(self._watched)

    def __len__(self) -> int:
        self._notes.is_complete = False
        return len(self._watched)
