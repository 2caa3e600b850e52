"""The timeline of a scenario file: each act as steps, and the claims that it cannot make."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from fractions import Fraction

from ess.compiler.diagnostics import Code, Nearest, Unreadable, listed
from ess.compiler.lowering.fields import seconds
from ess.compiler.names import KEBAB
from ess.compiler.places import Place
from ess.conform import steps
from ess.conform.authored import syntax
from ess.conform.authored.script import May, Script, reporting
from ess.conform.steps import OutcomeName
from ess.conform.terms import Given, Instance, Terms
from ess.model.commands import Origin, Outcome, Read, Unwritten, sources_in
from ess.model.data import OPEN, Value
from ess.model.instants import parse_instant
from ess.model.predicates import facts_read
from ess.model.refs import Kind, Ref
from ess.model.scopes import caller_attributes
from ess.model.system import Model
from ess.model.types import Field, fills
from ess.semantics import Call, CommandRules, Program, Rows, senders
from ess.semantics.evaluation import Evaluator
from ess.semantics.expressions import Lookup
from ess.semantics.step import command_names

_MOMENT = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", re.ASCII)
_EXACT_GENERATED_VALUES = 30
"""The format from which a scenario may say what a generated field holds."""
_ANSWERS = ("outcome", "error", "response", "events", "capture")
_IN_MESSAGES = May.FIXTURE | May.SEEDED | May.CAPTURED


def read_timeline(acts: Iterable[syntax.Act], script: Script, program: Program, at: Place) -> None:
    clock = _Clock(script)
    for index, act in enumerate(acts):
        here = at.below(index)
        script.check_version(act, here)
        clock.advance(act, here)
        with reporting(here):
            rules = program.command(script.declared(Kind.COMMAND, act.command, "command"))
            _Act(act, script, rules, here).write()
        # Whatever is wrong with this act, later ones are not blamed for it.
        script.observed.update(each.event for each in act.events)
        if act.capture is not None:
            script.bound.setdefault(act.capture.instance, Instance(act.capture.instance))
        clock.mark(act, here)


class _Clock:
    """`at` never reaches the target. It orders the acts, and each window must agree with it."""

    def __init__(self, script: Script) -> None:
        self._script = script
        self._now: Fraction | None = None
        self._marks: dict[str, Fraction | None] = {}

    def advance(self, act: syntax.Act, at: Place) -> None:
        before, self._now = self._now, parse_instant(act.at) if _MOMENT.fullmatch(act.at) else None
        if self._now is None:
            hint = "write it in UTC, to the second, as in `2030-01-31T09:00:00Z`"
            at.error(Code.INVALID_VALUE, f"`{act.at}` is not a moment of a timeline", "at", hint=hint)
        elif before is not None and self._now <= before:
            at.error(Code.INVALID_VALUE, f"`{act.at}` is not later than the act before", "at")
        for index, window in enumerate(act.elapsed):
            with reporting(at.below("elapsed", index)):
                self._window(window, at.below("elapsed", index))

    def mark(self, act: syntax.Act, at: Place) -> None:
        if act.mark is None:
            return
        KEBAB.check(act.mark, at, "mark")
        if act.mark in self._marks:
            at.error(Code.DUPLICATE_DECLARATION, f"the mark `{act.mark}` is set twice", "mark")
        self._marks[act.mark] = self._now
        self._script.add(at.below("mark"), steps.MarkInstant(act.mark))

    def _window(self, window: syntax.Window, at: Place) -> None:
        mark, quiet = window.since_, window.quiet
        bounds = {
            "not_before": window.not_before,
            "within": window.within,
            "quiet": quiet.for_ if quiet else None,
        }
        stated = [(key, text) for key, text in bounds.items() if text is not None]
        if len(stated) != 1:
            raise Unreadable(Code.INVALID_VALUE, f"a window has exactly one of {listed(bounds, 'or')}")
        if mark not in self._marks:
            message = f"no earlier act has the mark `{mark}`"
            raise Unreadable(Code.UNDECLARED_REFERENCE, message, Nearest(mark, self._marks), ("since",))
        ((key, text),) = stated
        if (length := seconds(text, at, key)) is None:
            return
        self._check_gap(mark, length, key, at)
        if quiet is None:
            is_within = window.within is not None
            self._script.add(at, (steps.ExpectWithin if is_within else steps.LetPass)(mark, length))
        elif not quiet.events:
            at.error(Code.EMPTY_DECLARATION, "`quiet` lists no event to watch", "quiet")
        for index, event in enumerate(quiet.events if quiet else ()):
            watched = self._script.declared(Kind.EVENT, event, "quiet", "events", index)
            self._script.add(at, steps.LetPass(mark, length, watched))

    def _check_gap(self, mark: str, length: int, key: str, at: Place) -> None:
        if (then := self._marks[mark]) is None or self._now is None:
            return
        if (self._now - then > length) if key == "within" else (self._now - then < length):
            message = (
                f"by their `at`, this act comes {self._now - then} s after `{mark}`, which contradicts this"
            )
            at.error(Code.CONFLICTING_DECLARATION, message, key)


class _Act:
    def __init__(self, act: syntax.Act, script: Script, rules: CommandRules, at: Place) -> None:
        self.act, self.script, self.rules, self.at = act, script, rules, at
        self.model, self.command = script.model, rules.command
        self.given = script.sent(
            act.input, self.command.input, act.command, at.below("input"), script.in_inputs
        )
        self.caller = self._caller()
        self.outcome = self._outcome()
        self.possible = [self.outcome] if self.outcome else list(self.command.outcomes)
        script.source |= dict.fromkeys(Ref(Kind.OUTCOME, act.command, each.name) for each in self.possible)

    def write(self) -> None:
        if self.act.refused is not None:
            self._write_denial()
            return
        self._check_grant()
        is_awaited = self.model.is_system_issued(self.act.command)
        if is_awaited and self.outcome and self.outcome.error and not _is_forced(self.outcome):
            self._write_not_issued()
            return
        if self.outcome and _is_forced(self.outcome):
            self._add(
                "outcome", steps.ConfigureExternalOutcome(OutcomeName(self.act.command, self.outcome.name))
            )
        self._add("command", self._awaiting() if is_awaited else self._sending())
        self._write_answer()
        for index, claim in enumerate(self.act.events):
            with reporting(self.at.below("events", index)):
                self._write_event(claim, index, self.at.below("events", index))
        self._add("no_events", *map(steps.ExpectNoEvent, self._absent_events()))
        if self.act.capture is not None:
            with reporting(self.at.below("capture")):
                self._write_capture(self.act.capture)

    def _add(self, key: str, *made: steps.Step) -> None:
        self.script.add(self.at.below(key), *made)

    def _outcome(self) -> Outcome | None:
        if self.act.outcome is None:
            return None
        if (found := self.command.outcome(self.act.outcome)) is None:
            names = [each.name for each in self.command.outcomes]
            hint = Nearest(self.act.outcome, names, f"it has {listed(names)}")
            message = f"`{self.act.command}` has no outcome `{self.act.outcome}`"
            raise Unreadable(Code.UNDECLARED_REFERENCE, message, hint, ("outcome",))
        return found

    def _caller(self) -> Terms | None:
        act, script, at = self.act, self.script, self.at.below("caller")
        if act.actor is None:
            if act.caller:
                at.error(
                    Code.MISSING_KEY, "`caller` gives the attributes of an `actor`, and the act names none"
                )
            return None
        attributes = self.model.actors[script.declared(Kind.ACTOR, act.actor, "actor")].attributes
        found = None
        if act.caller is not None:
            found = script.sent(act.caller, attributes, act.actor, at, May.SEEDED | May.NESTED)
            script.require(act.caller, attributes, act.actor, at)
        elif act.refused is None:
            read = set(self._attributes_read())
            needed = [each for each in caller_attributes(self.model, act.command) if each.name in read]
            script.require((), needed, "caller", self.at.below("actor"))
        script.callers.append((act.actor, found))
        return found

    def _attributes_read(self) -> Iterator[str]:
        for outcome in self.command.outcomes:
            facts = (fact.path for test in outcome.condition.predicates for fact in facts_read(test))
            yield from (path[1] for path in facts if path[0] == Origin.CALLER and path[1:])
            reads = (each for each in sources_in(outcome) if isinstance(each, Read))
            yield from (each.path[0] for each in reads if each.origin is Origin.CALLER)

    def _check_grant(self) -> None:
        actor, command = self.act.actor, self.act.command
        holders = senders(self.model, command)
        if self.model.is_system_issued(command):
            if actor is not None:
                message = f"only the system issues `{command}`, so the act waits for it, and names no actor"
                self.at.error(Code.CONFLICTING_DECLARATION, message, "actor")
        elif actor not in holders and (actor is not None or not holders):
            hint = "to claim that it is turned away, write `refused: not_granted`"
            message = f"{f'`{actor}`' if actor else 'a caller with no actor'} is not granted `{command}`"
            self.at.error(Code.CONFLICTING_DECLARATION, message, "actor" if actor else "command", hint=hint)
        elif actor not in holders:
            message = f"the act names no actor, and `{command}` is denied to a caller without one"
            self.at.warn(Code.MISSING_KEY, message, "command", hint=f"write `actor: {holders[0]}`")

    def _sending(self) -> steps.Step:
        self.script.require(self.act.input, self.command.input, self.act.command, self.at.below("input"))
        return steps.ExecuteCommand(self.act.command, self.act.actor, self.caller, self.given)

    def _subject(self) -> str:
        """The input that names the row on which the system is awaited."""
        if self.rules.subject is None:
            message = f"`{self.act.command}` addresses no stored row, so there is none to await it on"
            raise Unreadable(Code.CONFLICTING_DECLARATION, message, steps=("command",))
        if (name := self.rules.subject.instance) not in self.act.input:
            raise Unreadable(Code.MISSING_KEY, f"an awaited act needs the input `{name}`", steps=("input",))
        if name not in self.given:
            raise Unreadable
        return name

    def _awaiting(self) -> steps.Step:
        shape, within = self.script.shapes.of(self.command.input), self.command.await_within
        return steps.AwaitOutcome(self.act.command, self._subject(), self.given, within, **shape)

    def _write_denial(self) -> None:
        actor, command = self.act.actor, self.act.command
        self._refuse_claims(_ANSWERS, "a command that is not granted does not run")
        if actor is None:
            self.at.error(Code.MISSING_KEY, "`refused` needs the `actor` that lacks the grant", "refused")
        elif actor in senders(self.model, command):
            self.at.error(Code.CONFLICTING_DECLARATION, f"`{actor}` is granted `{command}`", "refused")
        self._write_unheard("refused", self._absent_events(), self._sending(), steps.ExpectDenied())

    def _write_not_issued(self) -> None:
        why = "the system does not issue a command that would be refused"
        self._refuse_claims(_ANSWERS[1:], why)
        subject = self._subject()
        if stray := next((name for name in self.given if name != subject), None):
            self.at.error(Code.CONFLICTING_DECLARATION, f"{why}, so it has no `{stray}`", "input", stray)
        own = (event for outcome in self.command.outcomes for event in outcome.emits)
        step = steps.ExpectNotIssued(self.act.command, self.given[subject], self.command.await_within)
        self._write_unheard("outcome", list(dict.fromkeys([*own, *self._absent_events()])), step)

    def _refuse_claims(self, keys: Iterable[str], why: str) -> None:
        for key in (key for key in keys if getattr(self.act, key) not in (None, ())):
            self.at.error(Code.CONFLICTING_DECLARATION, f"{why}, so it has no `{key}`", key)

    def _write_unheard(self, key: str, events: list[str], *request: steps.Step) -> None:
        """There is no answer to look into, so the events are counted in the whole log."""
        self._add("no_events", *map(steps.CountEvents, events))
        self._add(key, *request)
        self._add("no_events", *map(steps.ExpectSameCount, events))

    def _absent_events(self) -> list[str]:
        found, claimed = [], {each.event for each in self.act.events}
        for index, event in enumerate(self.act.no_events):
            with reporting(self.at.below("no_events", index)):
                found.append(self.script.declared(Kind.EVENT, event))
                if event in claimed:
                    raise Unreadable(Code.CONFLICTING_DECLARATION, f"`{event}` is under `events` too")
        return found

    def _write_answer(self) -> None:
        outcome = self.outcome
        if outcome is not None:
            self._check_input_allows([outcome], "outcome")
            self._add("outcome", steps.ExpectOutcome(OutcomeName(self.act.command, outcome.name)))
        if self.act.error is not None:
            with reporting(self.at.below("error")):
                self._write_error(self.act.error, self.at.below("error"))
        elif outcome is not None and outcome.error is None:
            self._add("outcome", steps.ExpectNoError())
        if self.act.response is not None or (outcome is not None and outcome.returns):
            self._write_response(self.at.below("response" if self.act.response is not None else "outcome"))
        if outcome is not None and outcome.one_time_response:
            self._add("outcome", steps.KeepSecret(outcome.one_time_response))

    def _write_error(self, claim: syntax.Error, at: Place) -> None:
        fields = self.model.errors[self.script.declared(Kind.ERROR, claim.name, "name")].fields
        reporters = [each for each in self.command.outcomes if each.error == claim.name]
        if self._check_claim(reporters, f"reports `{claim.name}`", at) and self.outcome is None:
            self._check_input_allows(reporters, "error")
        values = self.script.claimed(claim.fields, fields, claim.name, at.below("fields"), May.FIXTURE)
        self.script.add(at, steps.ExpectError(claim.name, **self.script.shapes.expected(fields, values)))

    def _write_response(self, at: Place) -> None:
        fields, owner = self.command.response, f"the response of {self.act.command}"
        if not fields:
            at.error(Code.MISSING_DECLARATION, f"`{self.act.command}` declares no `response`")
            return
        self._check_claim([each for each in self.command.outcomes if each.error is None], "responds", at)
        values = self.script.claimed(self.act.response or {}, fields, owner, at, _IN_MESSAGES | May.NESTED)
        shape, closed = self.script.shapes.of(fields), not self.command.open_response
        self.script.add(at, steps.ExpectResponse(**shape, closed=closed, values=values))

    def _write_event(self, claim: syntax.Event, index: int, at: Place) -> None:
        event = self.script.declared(Kind.EVENT, claim.event, "event")
        fields, emitters = self.model.events[event].fields, self._emitters(event)
        values = self.script.claimed(claim.payload, fields, event, at.below("payload"), _IN_MESSAGES)
        self._check_generated(event, values, at.below("payload"))
        expected = self.script.shapes.expected(fields, values)
        is_direct = any(each in self.possible for each in emitters)
        if not is_direct and event in _set_off(self.model, self.possible):
            self.script.add(at, steps.EventuallyEvent(event, **expected))
            return
        self._check_claim(emitters, f"emits `{event}`", at)
        another = any(each.event == event for each in self.act.events[:index])
        self.script.add(at, steps.ExpectEvent(event, another, **expected))

    def _emitters(self, event: str) -> list[Outcome]:
        return [each for each in self.command.outcomes if event in each.emits]

    def _write_capture(self, capture: syntax.Capture) -> None:
        entity = self.script.instance(capture.instance, "instance")
        if capture.instance in self.script.bound:
            message = f"`{capture.instance}` has its identity already"
            raise Unreadable(Code.DUPLICATE_DECLARATION, message, steps=("instance",))
        field = self._carrier(capture, self.at.below("capture"))
        if not fills(entity.identity.type, field.type):
            message = f"`{field.name}` is a `{field.type}`, which identifies no `{entity.name}`"
            raise Unreadable(Code.TYPE_MISMATCH, message, steps=("field",))
        self._add("capture", steps.CaptureInstance(capture.instance, entity.name, capture.event, field.name))

    def _carrier(self, capture: syntax.Capture, at: Place) -> Field:
        if capture.event is None:
            field = self.script.response_field(self.command.name, capture.field)
            self._check_claim([each for each in self.command.outcomes if each.error is None], "responds", at)
            return field
        field = self.script.event_field(capture.event, capture.field)
        if not any(each.event == capture.event for each in self.act.events):
            self._check_claim(self._emitters(capture.event), f"emits `{capture.event}`", at)
        return field

    def _check_claim(self, meeting: list[Outcome], claim: str, at: Place) -> bool:
        """Whether the act can get one of the outcomes that meet a claim."""
        outside = [each for each in meeting if _is_forced(each) and each is not self.rules.unknown_instance]
        if self.outcome in meeting or (self.outcome is None and len(outside) < len(meeting)):
            return True
        if outside and len(outside) == len(meeting):
            message = f"only {listed((each.name for each in outside), 'or')} {claim}, for an outside cause"
            at.error(Code.CONFLICTING_DECLARATION, message, hint="name it under `outcome`, and it is forced")
        else:
            culprit = (
                f"`{self.outcome.name}` never" if self.outcome else f"no outcome of `{self.act.command}`"
            )
            at.warn(Code.CONFLICTING_DECLARATION, f"{culprit} {claim}, so a correct system fails this")
        return False

    def _check_generated(self, event: str, values: Terms, at: Place) -> None:
        fillings = [each.payload.get(event, {}) for each in self.possible if event in each.emits]
        if not fillings or self.model.format >= _EXACT_GENERATED_VALUES:
            return
        for name in (name for name, term in values.items() if isinstance(term, Given)):
            if all(each.get(name) in (Unwritten.GENERATED, Unwritten.PRESENT) for each in fillings):
                message = f"the system chooses `{name}`, so no value of it can be claimed"
                at.error(Code.CONFLICTING_DECLARATION, message, name, hint="leave it out, or `capture` it")

    def _check_input_allows(self, outcomes: list[Outcome], key: str) -> None:
        if len(self.given) < len(self.act.input):
            return
        unstated = OPEN if self.model.is_system_issued(self.act.command) else None
        given = {each.name: _value(self.given, each.name, unstated) for each in self.command.input}
        caller = {each.name: OPEN for each in caller_attributes(self.model, self.act.command)}
        forced = self.outcome.name if self.outcome else None
        names = command_names(self.rules, Call(self.act.command, given, None, caller, forced=forced), {})
        unsure, rules = _AnyRows(), self.rules.rules
        wanted = [rule for rule in rules if rule.answer in outcomes]
        if wanted and all(unsure.value(self.rules.reaches(rule), names) is False for rule in wanted):
            sure = (rule.answer for rule in rules if unsure.value(rule.guard, names) is True)
            instead = next((f"`{each.name}` takes it" for each in sure if isinstance(each, Outcome)), None)
            message = f"this input rules out {listed(each.name for each in outcomes)}, whatever is stored"
            self.at.error(Code.UNREACHABLE_BRANCH, message, key, hint=instead)


class _AnyRows(Evaluator):
    """Knows nothing of what is stored."""

    def stored(self, rows: Rows, entity: str) -> Value:
        return OPEN

    def lookup(self, rows: Rows, expr: Lookup, identity: Value) -> Value:
        return OPEN


def _is_forced(outcome: Outcome) -> bool:
    return outcome.condition.external is not None and not outcome.replays


def _value(given: Terms, name: str, unstated: Value) -> Value:
    if name not in given:
        return unstated
    term = given[name]
    return term.value if isinstance(term, Given) else OPEN


def _set_off(model: Model, outcomes: Iterable[Outcome]) -> set[str]:
    """The events that bindings may emit after one of the outcomes, with no outside cause."""
    heard, found = list({event for outcome in outcomes for event in outcome.emits}), set[str]()
    for event in heard:
        for binding in model.reactions.get(event, ()):
            invoked = model.commands[binding.command].outcomes if binding.command else ()
            unforced = [each for each in invoked if not _is_forced(each)]
            emitted = {name for each in unforced for name in each.emits}
            if any(each.error for each in unforced):
                policies = filter(None, (binding.failure, *binding.refusal_policies.values()))
                emitted.update(filter(None, (each.escalation for each in policies)))
            heard += emitted - found
            found |= emitted
    return found
