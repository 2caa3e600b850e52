"""Concrete calls, sent to both revisions, and what is seen to differ. This has the last word."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

from attrs import evolve, frozen

from ess.logic.command_ways import Reply, are_disjoint, label_of, reply_of, told_by
from ess.logic.differences import entities_of
from ess.logic.rehearsal import Rehearsal
from ess.logic.ways import CALLERS, NOBODY, READERS, Party, Side
from ess.model.commands import Outcome
from ess.model.data import OPEN, Value, fingerprint, is_determined, is_number
from ess.model.refs import Kind, Ref, local_name
from ess.model.scopes import is_required
from ess.model.system import Model
from ess.semantics import Call, NoAnswer, Page, Result, Row, System
from ess.semantics.expressions import members_read
from ess.semantics.step import Fields

OLD, NEW = Side.OLD, Side.NEW
_WORDS = {
    NoAnswer.DENIED: "not granted",
    NoAnswer.REJECTED: "rejected as invalid",
    NoAnswer.UNDECIDED: "no answer, since a guard reads an absent value",
    NoAnswer.NO_BRANCH: "no outcome",
    NoAnswer.WRONG_STATE: "no outcome, for the wrong state",
    NoAnswer.UNKNOWN_INSTANCE: "no outcome, for an unknown instance",
    NoAnswer.HELD_IDENTITY: "no outcome, for an identity that is taken",
}
_UNDECLARED = "not declared"


@frozen
class Seen:
    """Words, and a value that follows them if there is one."""

    words: str
    value: tuple[Value] | tuple[()] = ()


@frozen
class Discrepancy:
    was: Seen
    now: Seen
    harms: frozenset[Party] = NOBODY
    is_telling: bool = True
    """The new revision rules out what the old one promises, so a scenario can tell them apart."""
    about: Ref | None = None
    is_answer: bool = False
    """Then the two no longer go in step."""
    is_set_off: bool = False
    index: int = 0
    """Of the call."""


@frozen
class Contrast:
    calls: tuple[Call, ...]
    discrepancies: tuple[Discrepancy, ...]
    identities: Mapping[str, Mapping[str, Value]]
    """As `Symbolic.identities`."""
    undeclared: int | None
    """The first call that the new revision turns away at its gate, or gives no answer."""


def contrast(start: Rehearsal, leading: Side, calls: Sequence[Call]) -> Contrast:
    """What turns on an open value is passed over, as is whatever reads rows that it may have written."""
    found: list[Discrepancy] = []
    then, doubted, undeclared = start, set[str](), None
    for index, call in enumerate(calls):
        before, sides = then, (leading, leading.other)
        if all(call.name not in each.model.commands for each in then.systems):
            views = (each.model.views[call.name] for each in then.systems if call.name in each.model.views)
            is_certain = all(doubted.isdisjoint(entities_of(each)) for each in views)
            seen = list(_read(dict(zip(sides, then.systems, strict=True)), call)) if is_certain else []
        else:
            then = then.sent(call)
            turns = dict(
                zip(
                    sides, map(_Turn, before.systems, then.systems, then.results[-1], [call] * 2), strict=True
                )
            )
            if any(
                each.is_declared and each.is_doubtful(call, each.result, doubted) for each in turns.values()
            ):
                break
            unsure = [(turn, name) for turn in turns.values() for name in turn.doubtful_invocations(doubted)]
            doubted.update(
                entity for turn, name in unsure for entity in _touched_from(turn.after.model, name)
            )
            seen = [
                each
                for each in _sent(turns[OLD], turns[NEW])
                if not (unsure and each.is_set_off and each.about)
            ]
            if undeclared is None and reply_of(turns[NEW].result.answer) is Reply.UNSPECIFIED:
                undeclared = index
        found += (evolve(each, index=index) for each in seen)
    return Contrast(tuple(calls), tuple(found), then.reading.identities, undeclared)


def _touched_from(model: Model, command: str) -> Iterator[str]:
    """The entities that a command, or any that it sets off, may write."""
    names = [command]
    for name in names:
        for outcome in model.commands[name].outcomes:
            yield from (each.entity for each in (outcome.effect, *outcome.rows_effects) if each)
            bindings = (each for event in outcome.emits for each in model.reactions.get(event, ()))
            names += {each.command for each in bindings if each.command and each.command not in names}


@frozen
class _Turn:
    """One command, in one revision."""

    before: System
    after: System
    result: Result
    call: Call

    @property
    def is_declared(self) -> bool:
        return self.call.name in self.after.model.commands

    @property
    def set_off(self) -> list[tuple[str, Fields]]:
        return self.after.published[len(self.before.published) + len(self.result.events) :]

    def invocations(self, named: Model) -> list[tuple[str, Fields]]:
        """A scenario can only ask about the bindings that its revision declares."""
        made = [
            each
            for each in self.after.invocations[len(self.before.invocations) :]
            if each.by in named.bindings
        ]
        return [(f"{each.by} sends {local_name(each.call.name)}", each.call.input or {}) for each in made]

    def doubtful_invocations(self, doubted: set[str]) -> list[str]:
        made = self.after.invocations[len(self.before.invocations) :]
        return [each.call.name for each in made if self.is_doubtful(each.call, each.result, doubted)]

    def is_doubtful(self, call: Call, result: Result, doubted: set[str]) -> bool:
        if doubted and not doubted.isdisjoint(entities_of(self.after.model.commands[call.name])):
            return True
        return not result.is_certain or self._met_an_open_value(call, result)

    def _met_an_open_value(self, call: Call, result: Result) -> bool:
        if result.answer is not NoAnswer.UNDECIDED:
            return False
        read = members_read(*(each.guard for each in self.after.program.command(call.name).rules))
        fields = (each for each in read if each.kind is Kind.FIELD)
        stored = [row.get(each.member) for each in fields for row in result.rows.get(each.name, {}).values()]
        sent = [(call.input or {}).get(each.member) for each in read if each.kind is Kind.INPUT]
        return not is_determined([*stored, *sent, dict(call.caller)])

    @property
    def worded(self) -> Seen:
        answer = self.result.answer
        if not isinstance(answer, Outcome):
            return Seen(_WORDS[answer] if self.is_declared else _UNDECLARED)
        return Seen(f"{answer.name} (error {local_name(answer.error)})" if answer.error else answer.name)


def _sent(old: _Turn, new: _Turn) -> Iterator[Discrepancy]:
    was, now = old.result.answer, new.result.answer
    if label_of(was) != label_of(now):
        is_telling = reply_of(now) is not Reply.UNSPECIFIED or now in (NoAnswer.DENIED, NoAnswer.REJECTED)
        yield Discrepancy(old.worded, new.worded, _harmed(old, new), is_telling, is_answer=True)
        return
    turns, (one, other) = (old, new), (old.result, new.result)
    if isinstance(now, Outcome) and now.error is not None:
        yield from _fields(turns, Ref(Kind.ERROR, now.error), one.error_fields, other.error_fields)
    elif other.response:
        yield from _fields(turns, Ref(Kind.COMMAND, new.call.name), one.response, other.response)
    yield from _events(turns, one.events, other.events)
    yield from (evolve(each, is_set_off=True) for each in _events(turns, old.set_off, new.set_off))
    yield from (
        evolve(each, is_set_off=True)
        for each in _invocations(*(each.invocations(new.after.model) for each in turns))
    )


def _harmed(old: _Turn, new: _Turn) -> frozenset[Party]:
    was, now = old.result.answer, new.result.answer
    if not isinstance(was, Outcome):
        return NOBODY
    if now in (NoAnswer.DENIED, NoAnswer.REJECTED):
        return CALLERS
    if was.error is not None:
        return NOBODY if new.result.is_accepted else READERS
    known = {each.error for each in old.after.model.commands[old.call.name].outcomes} - {None}
    return CALLERS | READERS if isinstance(now, Outcome) and now.error not in known else CALLERS


def _events(
    turns: tuple[_Turn, _Turn], old: Sequence[tuple[str, Fields]], new: Sequence[tuple[str, Fields]]
) -> Iterator[Discrepancy]:
    for name in dict.fromkeys(name for name, _ in (*new, *old)):
        was, now = ([payload for each, payload in side if each == name] for side in (old, new))
        if len(was) != len(now):
            counts = (_times(f"event {local_name(name)}", len(each)) for each in (was, now))
            yield Discrepancy(
                *_both(counts), READERS if len(was) > len(now) else NOBODY, about=Ref(Kind.EVENT, name)
            )
            continue
        for one, other in zip(was, now, strict=True):
            yield from _fields(turns, Ref(Kind.EVENT, name), one, other)


def _invocations(old: list[tuple[str, Fields]], new: list[tuple[str, Fields]]) -> Iterator[Discrepancy]:
    for words in dict.fromkeys(words for words, _ in (*new, *old)):
        was, now = ([sent for each, sent in side if each == words] for side in (old, new))
        if len(was) != len(now):
            yield Discrepancy(*_both(Seen(f"{words} {len(each)} time(s)") for each in (was, now)))
        for one, other in zip(was, now, strict=False):
            for name in (each for each in {**other, **one} if _clash(one.get(each), other.get(each))):
                yield Discrepancy(
                    *_both(Seen(f"{words} with {name} =", (each.get(name),)) for each in (one, other))
                )


def _both(seen: Iterable[Seen]) -> tuple[Seen, Seen]:
    was, now = seen
    return was, now


def _times(what: str, count: int) -> Seen:
    return Seen(f"no {what}" if not count else what if count == 1 else f"{what}, {count} times")


def _fields(turns: tuple[_Turn, _Turn], holder: Ref, old: Fields, new: Fields) -> Iterator[Discrepancy]:
    before, after = (each.after.model for each in turns)
    for name, type_ref in told_by(after, holder).items():
        was, now, words = old.get(name), new.get(name), f"{local_name(holder.name)}.{name}"
        about = Ref(Kind.FIELD, holder.name, name)
        if was is now is OPEN:
            types = told_by(before, holder)[name], type_ref
            if are_disjoint(before, types[0], after, type_ref):
                yield Discrepancy(*_both(Seen(f"{words} of type {each}") for each in types), about=about)
            continue
        is_telling = _clash(was, now) or (was is None and now is OPEN and is_required(after, type_ref))
        harms = READERS if name in old and _is_withdrawn(was, now) else NOBODY
        if is_telling or harms:
            yield Discrepancy(
                Seen(f"{words} =", (was,)), Seen(f"{words} =", (now,)), harms, is_telling, about
            )


def _clash(old: Value, new: Value) -> bool:
    """Whether they differ, whatever the open values in them come to."""
    if old is OPEN or new is OPEN:
        return False
    if isinstance(old, Mapping) and isinstance(new, Mapping):
        return any(_clash(old.get(name), new.get(name)) for name in {**old, **new})
    if isinstance(old, list) and isinstance(new, list):
        return len(old) != len(new) or any(map(_clash, old, new))
    return is_number(old) != is_number(new) or bool(old != new)


def _is_withdrawn(old: Value, new: Value) -> bool:
    """Whether a reader who counts on the old value may not get it. Further members of a record do no harm."""
    if old is OPEN or new is OPEN:
        return old is not OPEN
    if isinstance(old, Mapping) and isinstance(new, Mapping):
        return any(_is_withdrawn(value, new.get(name)) for name, value in old.items())
    if isinstance(old, list) and isinstance(new, list):
        return len(old) != len(new) or any(map(_is_withdrawn, old, new))
    return _clash(old, new)


def _read(systems: Mapping[Side, System], call: Call) -> Iterator[Discrepancy]:
    old, new = (
        systems[side].query(call) if call.name in systems[side].model.views else None for side in (OLD, NEW)
    )
    if isinstance(old, Page) and isinstance(new, Page):
        yield from _pages(systems, call, old, new) if old.is_certain and new.is_certain else ()
    elif old != new and new is not None:
        worded = (
            Seen(
                f"{len(each.rows)} row(s)"
                if isinstance(each, Page)
                else _WORDS[each]
                if each
                else _UNDECLARED
            )
            for each in (old, new)
        )
        yield Discrepancy(*_both(worded), READERS if isinstance(old, Page) else NOBODY, is_answer=True)


def _pages(systems: Mapping[Side, System], call: Call, old: Page, new: Page) -> Iterator[Discrepancy]:
    views = {side: system.model.views[call.name] for side, system in systems.items()}
    has_total = {side: bool(view.paging and view.paging.total) for side, view in views.items()}
    if len(old.rows) != len(new.rows):
        yield Discrepancy(Seen(f"{len(old.rows)} row(s)"), Seen(f"{len(new.rows)} row(s)"), READERS)
        return
    if has_total[OLD] != has_total[NEW] or (has_total[NEW] and old.total != new.total):
        totals = (
            Seen("total =", (page.total if has_total[side] else None,))
            for side, page in ((OLD, old), (NEW, new))
        )
        yield Discrepancy(*_both(totals), READERS if has_total[OLD] else NOBODY, has_total[NEW])
    if len(new.rows) < new.total and not (old.is_ranked and new.is_ranked):
        return
    kept = [
        each.name for each in views[NEW].fields if any(each.name == was.name for was in views[OLD].fields)
    ]
    yield from _order(
        old, new, [systems[side].model.entities[views[side].source].identity.name for side in Side]
    )
    for was, now in _paired(old.rows, new.rows, kept):
        for field in views[NEW].fields:
            one, other = was.get(field.name), now.get(field.name)
            is_broken = field.name in kept and _is_withdrawn(one, other)
            is_missed = one is None and other is OPEN and is_required(systems[NEW].model, field.type)
            if (is_telling := is_missed or _clash(one, other)) or is_broken:
                seen = (Seen(f"a row with {field.name} =", (each,)) for each in (one, other))
                about = Ref(Kind.FIELD, call.name, field.name)
                yield Discrepancy(*_both(seen), READERS if is_broken else NOBODY, is_telling, about)


def _order(old: Page, new: Page, keys: Sequence[str]) -> Iterator[Discrepancy]:
    was, now = ([row[key] for row in page.shown] for page, key in zip((old, new), keys, strict=True))
    if len(was) < 2 or not old.is_ranked or Counter(map(fingerprint, was)) != Counter(map(fingerprint, now)):
        return
    if not new.is_ranked:
        yield Discrepancy(Seen("the order", (was,)), Seen("any order"), READERS, is_telling=False)
    elif was != now:
        yield Discrepancy(Seen("the order", (was,)), Seen("the order", (now,)), READERS)


def _paired(old: list[Row], new: list[Row], kept: Sequence[str]) -> Iterator[tuple[Row, Row]]:
    """Each new row with the old one that is most like it, those that agree in everything first."""
    left = list(old)

    def gap(was: Row, now: Row) -> int:
        return sum(_clash(was.get(name), now.get(name)) for name in kept)

    for now in sorted(new, key=lambda row: min(gap(each, row) for each in old)):
        was = min(left, key=lambda each: gap(each, now))
        left.remove(was)
        yield was, now
