"""Every type has some value, and the smallest is of a size that can be written down."""

from __future__ import annotations

import heapq
from collections import defaultdict

from ess.compiler import limits
from ess.compiler.diagnostics import Code
from ess.compiler.lowering.index import Index
from ess.model.refs import Kind
from ess.model.types import Named, TaggedUnion, TypeBody, parts_of


def check(index: Index) -> None:
    needs = {name: _needs(declared.body) for name, declared in index.model.types.items()}
    sizes = _smallest(index, needs)
    entries = index.entries[Kind.TYPE]
    if too_large := next((name for name, size in sizes.items() if size > limits.VALUE_PARTS), None):
        message = f"the smallest `{too_large}` has more than the limit of {limits.VALUE_PARTS:,} parts"
        entries[too_large].at.error(Code.LIMIT_EXCEEDED, message)
    explained: set[str] = set()
    for name in needs:
        # Only the type that closes a loop is at fault, and not those that hold it.
        walked: set[str] = set()
        while name not in sizes and name not in explained and name not in walked:
            walked.add(name)
            name = next(part for part in needs[name] if part not in sizes)
        if name in walked:
            hint = "hold it in an `Optional`, a `List` or a `Map`"
            entries[name].at.error(
                Code.TYPE_WITHOUT_VALUE, f"`{name}` has no value, since it must hold itself", hint=hint
            )
        explained |= walked


def _needs(body: TypeBody) -> list[str]:
    """The types of which a value must hold one: all of them, or for a union any."""
    named = [part.name for part in parts_of(body) if isinstance(part, Named)]
    return [] if isinstance(body, TaggedUnion) and len(named) < len(body.variants) else named


def _smallest(index: Index, needs: dict[str, list[str]]) -> dict[str, int]:
    """The parts of the smallest value of each type that has one, from the smallest up."""
    users = defaultdict(list)
    for name, parts in needs.items():
        for part in parts:
            users[part].append(name)
    waiting = {name: len(parts) for name, parts in needs.items()}
    ready = [(1, name) for name, count in waiting.items() if not count]
    heapq.heapify(ready)
    sizes: dict[str, int] = {}
    while ready:
        size, name = heapq.heappop(ready)
        if name in sizes:
            continue
        sizes[name] = size
        for user in users[name]:
            waiting[user] -= 1
            if isinstance(index.model.types[user].body, TaggedUnion):
                heapq.heappush(ready, (size + 1, user))
            elif not waiting[user]:
                heapq.heappush(ready, (min(1 + sum(sizes[part] for part in needs[user]), 2**62), user))
    return sizes
