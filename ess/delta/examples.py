"""A sequence that tells two revisions apart, in the few words that a reviewer will read."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from functools import cached_property
from itertools import groupby

from ess import exact_json
from ess.delta.wording import quoted
from ess.logic.contrast import Seen
from ess.logic.lockstep import Example
from ess.model.data import OPEN, Value, fingerprint
from ess.model.instants import parse_instant
from ess.model.refs import Kind, local_name
from ess.semantics import Call

_LONGEST_TEXT, _MOST_ITEMS, _MOST_INPUTS = 40, 4, 6
_MOST_FACTS = 3
_LONGEST_VALUE = 70
_LONGEST_RUN = 3
_NEAR_NOW = 5 * 365 * 86_400


class Telling:
    def __init__(self, example: Example) -> None:
        self.example, self.seen = example, example.discrepancy
        self._stand_ins = {
            fingerprint(identity): f"<{local_name(entity)} {number}>"
            for entity, drawn in example.identities.items()
            for number, identity in enumerate(drawn.values(), start=1)
        }

    @cached_property
    def lines(self) -> tuple[str, ...]:
        """A call each, but for a long run of one command, which is told once."""
        lines = [f"given {each.replace('`', '')}" for each in self._given()]
        *set_up, last = self.example.calls
        for _, alike in groupby(set_up, key=lambda call: call.name):
            run = list(alike)
            is_long = len(run) > _LONGEST_RUN
            lines += (
                [f"{self._line(run[0])}, and {len(run) - 1} more like it"]
                if is_long
                else map(self._line, run)
            )
        return (*lines, self._line(last))

    @property
    def was(self) -> str:
        return self._of_its_call(self._worded(self.seen.was))

    @property
    def now(self) -> str:
        return self._of_its_call(self._worded(self.seen.now))

    @property
    def sentence(self) -> str:
        *set_up, last = self.example.calls
        names = list(dict.fromkeys(quoted(local_name(each.name)) for each in set_up))
        after = f"After {', '.join(names)}, " if len(names) <= _MOST_FACTS else f"After {len(set_up)} calls, "
        lead = f"Given {next(self._given())}, " if self.example.given else after if set_up else ""
        facts = self._facts(last.input or {}, self._read(Kind.INPUT, last.name))
        call = quoted(local_name(last.name)) + (f" with {quoted(facts)}" if facts else "")
        is_by_grant = any(each.kind is Kind.GRANT for each in self.example.members)
        call += f" as {quoted(local_name(last.actor)) if last.actor else 'no actor'}" * is_by_grant
        return f"{lead}{call} gave {quoted(self.was)}, and now gives {quoted(self.now)}."

    def _of_its_call(self, words: str) -> str:
        call = self.example.calls[self.seen.index]
        return (
            words if self.seen.index == len(self.example.calls) - 1 else f"{local_name(call.name)}: {words}"
        )

    def _given(self) -> Iterator[str]:
        for entity, rows in self.example.given.items():
            facts = self._facts(next(iter(rows.values())), self._read(Kind.FIELD, entity))
            stored = (
                f"a stored {quoted(local_name(entity))}"
                if len(rows) == 1
                else f"{len(rows)} rows of {quoted(local_name(entity))}, one"
            )
            yield f"{stored} with {quoted(facts)}" if facts else stored.removesuffix(", one")

    def _read(self, kind: Kind, holder: str) -> set[str]:
        return {each.member for each in self.example.members if (each.kind, each.name) == (kind, holder)}

    def _facts(self, values: Mapping[str, Value], names: Collection[str]) -> str:
        told = [f"{name} = {self._spelled(value)}" for name, value in values.items() if name in names]
        return ", ".join(told[:_MOST_FACTS])

    def _line(self, call: Call) -> str:
        sent, read = call.input or {}, self._read(Kind.INPUT, call.name)
        present = [name for name, value in sent.items() if value is not None or name in read]
        kept = set(sorted(present, key=lambda name: name not in read)[:_MOST_INPUTS])
        told = [f"{name}: {self._spelled(sent[name])}" for name in present if name in kept]
        line = f"{local_name(call.name)}({', '.join(told + ['…'] * (len(kept) < len(present)))})"
        line += " with no body" * (call.input is None)
        line += f" as {local_name(call.actor)}" if call.actor else ""
        line += f" {self._spelled(dict(call.caller))}" if call.caller else ""
        forced = [f"{local_name(name)} is {outcome}" for name, (outcome, _) in call.forcing.items()]
        forced += [f"it is {call.forced}"] if call.forced else []
        return line + "".join(f", where {each}" for each in forced)

    def _worded(self, seen: Seen) -> str:
        return " ".join([seen.words, *map(self._spelled, seen.value)])

    def _spelled(self, value: Value) -> str:
        if value is None or value is OPEN:
            return "absent" if value is None else "any value"
        if isinstance(value, dict):
            members = (f"{name}: {self._spelled(each)}" for name, each in value.items() if each is not None)
            return f"{{{_clipped(', '.join(members))}}}"
        if isinstance(value, list):
            items = ", ".join(map(self._spelled, value[:_MOST_ITEMS]))
            return f"[{_clipped(items)}]" if len(value) <= _MOST_ITEMS else f"a list of {len(value)}"
        if (seconds := self._from_now(value)) is not None:
            return f"<now{seconds:+.10g}s>"
        if (
            isinstance(value, str)
            and len(value) > _LONGEST_TEXT
            and fingerprint(value) not in self._stand_ins
        ):
            return f"a text of {len(value)} characters"
        return self._stand_ins.get(fingerprint(value)) or exact_json.one_line(value)

    def _from_now(self, value: Value) -> float | None:
        now, instant = (
            parse_instant(each) if isinstance(each, str) else None for each in (self.example.now, value)
        )
        return float(instant - now) if now and instant and abs(instant - now) < _NEAR_NOW else None


def _clipped(text: str) -> str:
    return text if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}…"
