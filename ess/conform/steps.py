"""The steps of a scenario. `str(step)` words one on a line, and `step.refs` are the constructs that it names.

A step that is not met fails the scenario. "The last command" is that of the latest `ExecuteCommand`.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Annotated, TypeAlias

from msgspec import Meta, field

from ess.conform.expectations import Expectation, Shape
from ess.conform.terms import Given, Part, Term, Terms, spell_terms
from ess.model.data import Value
from ess.model.refs import Kind, Ref


class OutcomeName(Part, frozen=True):
    command: str
    outcome: str

    @property
    def ref(self) -> Ref:
        return Ref(Kind.OUTCOME, self.command, self.outcome)

    def __str__(self) -> str:
        return f"{self.command}/{self.outcome}"


class _Step(Part, frozen=True, tag_field="step"):
    @property
    def refs(self) -> tuple[Ref, ...]:
        """An attribute that is called after a kind of construct names one."""
        named = ((kind, getattr(self, key, None)) for key, kind in _NAMING_ATTRIBUTES.items())
        return tuple(
            name.ref if isinstance(name, OutcomeName) else Ref(kind, name) for kind, name in named if name
        )


_NAMING_ATTRIBUTES = {
    **{kind.value: kind for kind in (Kind.BINDING, Kind.COMMAND, Kind.OUTCOME, Kind.ENTITY, Kind.EVENT)},
    **{kind.value: kind for kind in (Kind.ERROR, Kind.VIEW, Kind.ACTOR)},
    "force": Kind.OUTCOME,
    "reader": Kind.ACTOR,
}


class ConfigureExternalOutcome(_Step, frozen=True, tag="configure_external_outcome"):
    """The outside cause of `force` holds for the next `times` invocations of its command, by anyone."""

    force: OutcomeName
    times: Annotated[int, Meta(ge=1)] = 1

    def __str__(self) -> str:
        return f"force {self.force}" + (f" {self.times} times" if self.times > 1 else "")


class ExecuteCommand(_Step, frozen=True, tag="execute_command"):
    """Send a command as `actor`, whose credential has the attributes `caller`. An input left out is absent.

    Any answer meets this step, one without an outcome too. Only "not granted" does not, unless the next step
    is `ExpectDenied`, and a rejection does not, unless the input is `forbidden` by its types.
    """

    command: str
    actor: str | None = None
    caller: Terms | None = None
    input: Terms = field(default_factory=dict)
    without_input: bool = False
    """The request has no body at all, which differs from an empty one."""
    forbidden: bool = False
    malformed: bool = False
    """It lacks a field or has one of another kind, so only a target that `parses_input` is sent it."""
    trespasses: bool = False
    """The actor lacks the grant, and only a target that `checks_grants` is sent it."""

    def __str__(self) -> str:
        given = "no input at all" if self.without_input else spell_terms(self.input)
        return f"execute {self.command}{_sender(self.actor, self.caller)} with {given}"


def _sender(actor: str | None, caller: Terms | None) -> str:
    return (f" as {actor}" if actor else "") + (f" {spell_terms(caller)}" if caller else "")


class ExpectDenied(_Step, frozen=True, tag="expect_denied"):
    """The step before, an `ExecuteCommand` or a `QueryView`, was answered "not granted"."""

    def __str__(self) -> str:
        return "expect it to be denied"


class ExpectRejected(_Step, frozen=True, tag="expect_rejected"):
    """The last command was not carried out: it was rejected, or answered with an error or with no outcome."""

    def __str__(self) -> str:
        return "expect it to be rejected"


class ExpectOutcome(_Step, frozen=True, tag="expect_outcome"):
    """The last command answered with this outcome."""

    outcome: OutcomeName

    def __str__(self) -> str:
        return f"expect outcome {self.outcome}"


class _ExpectsValues(_Step, frozen=True, kw_only=True):
    """A payload matches `values` and has `shape`."""

    payload: Mapping[str, Value] = field(default_factory=dict)
    derived: Terms = field(default_factory=dict)
    shape: Shape = field(default_factory=dict)
    types: Shape = field(default_factory=dict)

    @property
    def values(self) -> Terms:
        """By dotted path: `payload`, which was known beforehand, and `derived`, which was not."""
        return {**{path: Given(value) for path, value in self.payload.items()}, **self.derived}

    def _with_values(self, wording: str) -> str:
        return f"{wording} with {spell_terms(self.values)}" if self.payload or self.derived else wording


class ExpectError(_ExpectsValues, frozen=True, tag="expect_error"):
    """The last command answered with this error, whose fields match `values` and have `shape`."""

    error: str

    def __str__(self) -> str:
        return self._with_values(f"expect error {self.error}")


class ExpectNoError(_Step, frozen=True, tag="expect_no_error"):
    """The last command answered without an error."""

    def __str__(self) -> str:
        return "expect no error"


class ExpectResponse(_Step, frozen=True, tag="expect_response"):
    """The last command returned a response, which has `shape` and, when `closed`, no other member.

    With `replays`, it equals the response that the command last gave with that outcome.
    """

    shape: Shape
    types: Shape = field(default_factory=dict)
    closed: bool = False
    replays: str | None = None
    values: Terms = field(default_factory=dict)
    """By dotted path."""

    def __str__(self) -> str:
        again = f", as `{self.replays}` gave it" if self.replays else ""
        held = spell_terms(self.values) if self.values else ", ".join(self.shape)
        return f"expect a response with {held}{again}"


class KeepSecret(_Step, frozen=True, tag="keep_secret"):
    """These fields of the last response are in no event, and in no later answer, even inside a text."""

    fields: tuple[str, ...]

    def __str__(self) -> str:
        return f"expect {', '.join(self.fields)} never to be shown again"


class ExpectEvent(_ExpectsValues, frozen=True, tag="expect_event"):
    """The last command itself emitted such an event, whose payload matches `values` and has `shape`."""

    event: str
    another: bool = False
    """It is none of those that earlier steps have expected of the command."""

    def __str__(self) -> str:
        return self._with_values(f"expect {'another ' if self.another else ''}event {self.event}")


class ExpectNoEvent(_Step, frozen=True, tag="expect_no_event"):
    """The last command itself emitted no such event."""

    event: str

    def __str__(self) -> str:
        return f"expect no event {self.event}"


class ExpectNoOtherEvent(_Step, frozen=True, tag="expect_no_other_event"):
    """Each event that the last command emitted itself was named by an `ExpectEvent` since that command.

    With `count`, there were exactly that many.
    """

    count: Annotated[int, Meta(ge=1)] | None = None

    def __str__(self) -> str:
        return "expect no other event"


class CaptureInstance(_Step, frozen=True, tag="capture_instance"):
    """Keep, as `instance`, the identity in `field` of an `event` that the last command emitted itself.

    Without an event, it is a field of the response.
    """

    instance: str
    entity: str
    event: str | None
    field: str

    def __str__(self) -> str:
        return f"keep {self.event or 'response'}.{self.field} as <{self.instance}>"


class _Reads(_Step, frozen=True, kw_only=True):
    """`reader` is the actor who reads, or `None` where the view is open. A param left out is absent."""

    params: Terms = field(default_factory=dict)
    reader: str | None = None
    caller: Terms | None = None

    def _asking(self, view: str) -> str:
        asked = f" for {spell_terms(self.params)}" if self.params else ""
        return view + asked + _sender(self.reader, self.caller)


class QueryView(_Reads, frozen=True, tag="query_view"):
    """Read a `read_your_writes` view once, at least as fresh as the latest consistency token, if any was due.

    "Not granted" fails this step, unless the next is `ExpectDenied`.
    """

    view: str
    trespasses: bool = False
    """As of a command."""

    def __str__(self) -> str:
        return f"query {self._asking(self.view)}"


class ExpectView(_Step, frozen=True, tag="expect_view"):
    """The answer to the latest `QueryView` of this view meets the expectation."""

    view: str
    expectation: Expectation

    def __str__(self) -> str:
        return f"expect in {self.view} {self.expectation}"


class EventuallyView(_Reads, frozen=True, tag="eventually_view"):
    """Read the view, as it currently is, until an answer meets the expectation or the deadline passes."""

    view: str
    expectation: Expectation

    def __str__(self) -> str:
        return f"wait in {self._asking(self.view)} for {self.expectation}"


class EventuallyEvent(_ExpectsValues, frozen=True, tag="eventually_event"):
    """By the deadline, an event of the scenario, a binding's too, matches `values` and has `shape`.

    With `count`, exactly that many do.
    """

    event: str
    count: Annotated[int, Meta(ge=0)] | None = None

    def __str__(self) -> str:
        return self._with_values(
            f"wait for {'' if self.count is None else f'just {self.count} of '}event {self.event}"
        )


class AwaitRest(_Step, frozen=True, tag="await_rest"):
    """Wait until the target says that it has settled, or else for the deadline: bindings have run by then."""

    def __str__(self) -> str:
        return "wait until every binding has run"


class RedeliverEvent(_Step, frozen=True, tag="redeliver_event"):
    """Hand the latest such event to its `at_least_once` bindings again."""

    event: str

    def __str__(self) -> str:
        return f"redeliver {self.event}"


class ExpectInvocation(_Step, frozen=True, tag="expect_invocation"):
    """By the deadline, the binding has invoked the command with an input that matches `input`.

    With `count`, exactly that many such invocations were made in the scenario, each retry being one.
    """

    binding: str
    command: str
    input: Terms = field(default_factory=dict)
    count: Annotated[int, Meta(ge=0)] | None = None

    def __str__(self) -> str:
        if self.count == 0:
            return f"expect {self.binding} not to invoke {self.command}"
        times = "" if self.count is None else f" {self.count} time(s)"
        return f"expect {self.binding} to invoke {self.command}{times} with {spell_terms(self.input)}"


class ExpectHalt(_Reads, frozen=True, tag="expect_halt"):
    """A reader that stops after `after` rows stops their producer too. An `eventual` view is polled."""

    view: str
    after: int
    eventual: bool = False

    def __str__(self) -> str:
        return f"stop reading {self._asking(self.view)} after {self.after} row(s)"


class AwaitOutcome(_Step, frozen=True, tag="await_outcome"):
    """The system issues the command itself, on the row that the input `subject` names. It is then the last.

    Its input matches `input` and has `shape`. It takes at most `within` seconds, or else the deadline.
    """

    command: str
    subject: str
    input: Terms
    within: int | None = None
    shape: Shape = field(default_factory=dict)
    types: Shape = field(default_factory=dict)

    def __str__(self) -> str:
        return f"wait for the system to issue {self.command} with {spell_terms(self.input)}"


class ExpectNotIssued(_Step, frozen=True, tag="expect_not_issued"):
    """The system does not issue the command on this row for `within` seconds, or else until the deadline."""

    command: str
    instance: Term
    within: int | None = None

    def __str__(self) -> str:
        return f"expect the system not to issue {self.command} on {self.instance}"


class WantedFixture(Part, frozen=True):
    """With `entity`, it is the identity of a row in `state` that the deployment provides."""

    name: str
    type: str
    entity: str | None = None
    state: str | None = None


class TakeFixtures(_Step, frozen=True, tag="take_fixtures"):
    """The target supplies values, which have `shape`. If first, this comes before the scenario begins."""

    fixtures: tuple[WantedFixture, ...]
    shape: Shape
    types: Shape = field(default_factory=dict)

    def __str__(self) -> str:
        return f"take the fixture(s) {', '.join(each.name for each in self.fixtures)}"


class EstablishEntity(_Step, frozen=True, tag="establish_entity"):
    """The target stores this row, without a command or an event."""

    entity: str
    identity: Value
    fields: Mapping[str, Value]
    state: str

    def __str__(self) -> str:
        return f"set up the {self.entity} {Given(self.identity)} as {self.state}, with {Given(self.fields)}"


class DeliverEvent(_Step, frozen=True, tag="deliver_event"):
    """An event comes from outside, by the channel `authority`, which knows the facts `context`."""

    event: str
    authority: str
    payload: Terms
    context: Terms

    def __str__(self) -> str:
        channel = f"{self.authority} {spell_terms(self.context)}"
        return f"deliver {self.event} with {spell_terms(self.payload)} by {channel}"


class MarkInstant(_Step, frozen=True, tag="mark_instant"):
    """Name this moment of the target's own clock."""

    instant: str

    def __str__(self) -> str:
        return f"mark the moment {self.instant}"


class LetPass(_Step, frozen=True, tag="let_pass"):
    """The target lets time pass until `seconds` after the mark, and publishes no `event` since the mark."""

    instant: str
    seconds: int
    event: str | None = None

    def __str__(self) -> str:
        quiet = f", with no event {self.event}" if self.event else ""
        return f"let {self.seconds} s pass since {self.instant}{quiet}"


class ExpectWithin(_Step, frozen=True, tag="expect_within"):
    """At most `seconds` have passed since the mark."""

    instant: str
    seconds: int

    def __str__(self) -> str:
        return f"expect to be within {self.seconds} s of {self.instant}"


class CountEvents(_Step, frozen=True, tag="count_events"):
    """Count such events in the whole log of the scenario."""

    event: str

    def __str__(self) -> str:
        return f"count the events {self.event}"


class ExpectSameCount(_Step, frozen=True, tag="expect_same_count"):
    """The log has no more such events than when they were last counted."""

    event: str

    def __str__(self) -> str:
        return f"expect no further event {self.event}"


Control: TypeAlias = (
    TakeFixtures
    | EstablishEntity
    | DeliverEvent
    | MarkInstant
    | LetPass
    | ExpectWithin
    | CountEvents
    | ExpectSameCount
    | ExpectNotIssued
)
"""Those that neither give nor read the answer to a command or a query."""

Step: TypeAlias = (
    ConfigureExternalOutcome
    | ExecuteCommand
    | ExpectDenied
    | ExpectRejected
    | ExpectOutcome
    | ExpectError
    | ExpectNoError
    | ExpectResponse
    | KeepSecret
    | ExpectEvent
    | ExpectNoEvent
    | ExpectNoOtherEvent
    | CaptureInstance
    | QueryView
    | ExpectView
    | EventuallyView
    | EventuallyEvent
    | AwaitRest
    | RedeliverEvent
    | ExpectInvocation
    | ExpectHalt
    | AwaitOutcome
    | Control
)
