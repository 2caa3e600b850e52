"""What a suite asks of the system under test. A target reports what it saw, and the runner judges it."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, Protocol, TypeAlias

from attrs import field, frozen

from ess.errors import EssError

Fields: TypeAlias = Mapping[str, Any]
"""Values by declared field name, as in JSON. A whole number is an `int`, and any other a `Decimal`."""

EVENTS, BINDINGS = "events", "what bindings do"
"""As `Unobservable` names them."""


class TargetError(EssError):
    """The target gave no answer."""


class Unsupported(TargetError):
    """The target cannot do or show what was asked. The scenario is `unsupported`."""


class Unobservable(Unsupported):
    """The system does not show what the message names. A step that only looks at that goes unchecked."""


class Unsendable(Unsupported):
    """The transport has no way to carry one of the request's values, so nothing was sent."""


class Unavailable(TargetError):
    """The system could not be reached. The scenario is an `error`, as it is for any other exception."""


class Rejected(TargetError):
    """The system knows no such command, view or actor, or the input does not fit. The scenario fails."""


class BadAnswer(TargetError):
    """The system answered as no specification allows, with a crash or a garbled body. The scenario fails."""


class NotGranted(TargetError):
    """The actor may not send the command or read the view. That is an answer, and the suite judges it."""

    def __init__(self, actor: str | None = None) -> None:
        super().__init__(f"not granted to {actor or 'an anonymous caller'}")
        self.actor = actor


@frozen
class Implementation:
    """What is under test. Evidence is bound to it."""

    name: str
    version: str

    def __str__(self) -> str:
        return f"{self.name} {self.version}"


@frozen
class Event:
    name: str
    payload: Fields = field(factory=dict)


@frozen
class CommandRequest:
    command: str
    input: Fields = field(factory=dict)
    actor: str | None = None
    caller: Fields | None = None
    """The attributes of the actor's credential, when it declares any."""
    without_input: bool = field(default=False, kw_only=True)
    """Send no body at all, which differs from an empty one. Only an `input_absent` outcome asks for it."""


@frozen
class Hidden:
    """What an answer does not show. It is reported as unchecked, and never judged."""

    outcomes: tuple[str, ...] = ()
    """All that answer in this way, when there are several. Any of them may have been taken."""
    events: bool = False
    """Then the result's events hold only what was learnt otherwise, such as a new identity."""
    error: bool = False
    """Which error it is."""
    fields: frozenset[str] = frozenset()
    """Of the error, or of the response."""


@frozen
class CommandResult:
    """The outcome that a command took. A declared refusal is a result like any other."""

    outcome: str | None
    """`None` when the system refused in a way that no outcome declares."""
    events: Sequence[Event] = ()
    """Those that the command emitted itself, and not those of the bindings that it set off."""
    error: str | None = field(default=None, kw_only=True)
    error_fields: Fields = field(factory=dict, kw_only=True)
    response: Fields | None = field(default=None, kw_only=True)
    consistency: str | None = field(default="written", kw_only=True)
    """Comes back as `ViewRequest.at_least`. `None` says that no read can be promised to see this write."""
    note: str | None = field(default=None, kw_only=True)
    """Shown beside a failure, and never judged."""
    hidden: Hidden = field(default=Hidden(), kw_only=True)


@frozen
class ViewRequest:
    view: str
    params: Fields = field(factory=dict)
    at_least: str | None = field(default=None, kw_only=True)
    """The `consistency` of the command whose write the answer must reflect."""
    reader: str | None = field(default=None, kw_only=True)
    """The actor to read as. A view that is open to all is read as none."""
    caller: Fields | None = field(default=None, kw_only=True)
    """The attributes of the reader's credential, when the view turns on them."""
    anonymous: bool = field(default=False, kw_only=True)
    """Send no credential at all, not even the target's own: the suite expects to be denied."""


@frozen
class ViewResult:
    rows: Sequence[Fields]
    total: int | None = None
    """The count before paging, for a view that declares `total`."""
    may_have_others: bool = field(default=False, kw_only=True)
    """The system was not emptied, so a row may be none of this scenario's."""


@frozen
class Scan:
    """How far the producer of a view's rows got, for a reader that stopped."""

    produced: int
    halted: bool


@frozen
class FixtureRequest:
    name: str
    type: str
    entity: str | None = None
    """With `state`: the value is the identity of such a row, which is there once the scenario has begun."""
    state: str | None = None


@frozen
class FixturesRequest:
    scenario: str
    fixtures: Sequence[FixtureRequest]
    declarations: Fields = field(factory=dict)
    """What the declared types with parts hold, by name, as a suite file writes that."""


@frozen
class Elapsed:
    """Since a mark, on the target's own clock."""

    milliseconds: int
    published: int = 0
    """How many of the watched event."""


@frozen
class AwaitRequest:
    command: str
    instance: Any
    """The identity of the row that it addresses."""
    within: int | None = None
    """Seconds to wait for it. With `None`, answer at once, and the runner asks again."""
    compared: Fields = field(factory=dict)
    """Other inputs that it must have been issued with."""


@frozen
class Awaited:
    result: CommandResult | None
    """`None` when the system did not issue the command."""
    input: Fields = field(factory=dict)
    milliseconds: int | None = None
    """How long it took, or was waited for. Needed when the request has `within`."""


@frozen
class Exchange:
    """A request and its response as they travelled, in words and without credentials."""

    request: str
    response: str
    repeat: str
    """A shell command that sends the request again."""


class Target(Protocol):
    """Subclass this, and write the methods that your specification needs."""

    implementation: Implementation

    @abstractmethod
    def begin_scenario(self, scenario: str) -> None:
        """Start from empty state: no instance, no event, no forced outcome."""

    def end_scenario(self, scenario: str) -> None:
        """Release what the scenario held. Called whenever `begin_scenario` returned."""
        return

    @abstractmethod
    def execute_command(self, request: CommandRequest) -> CommandResult:
        """Raises `NotGranted` when the actor may not send the command."""

    def query_view(self, request: ViewRequest) -> ViewResult:
        """Answer with what is there. The runner asks again while an eventual view lags."""
        raise Unsupported("this target does not query views")

    def observe_events(self, event: str) -> Sequence[Fields]:
        """The payload of each such event since the scenario began, whoever emitted it."""
        raise Unsupported("this target does not observe events")

    def force_outcome(self, command: str, outcome: str, times: int) -> None:
        """Make the outside cause of an external outcome hold for the command's next `times` invocations."""
        raise Unsupported("this target does not force external outcomes")

    def redeliver_event(self, event: str) -> None:
        """Hand the latest such event to its bindings once more."""
        raise Unsupported("this target does not redeliver events")

    def observe_invocations(self, binding: str, command: str) -> Sequence[Fields]:
        """The input of each call that the binding made since the scenario began."""
        raise Unsupported("this target does not observe a binding's invocations")

    def deliver_event(self, event: str, authority: str, payload: Fields, context: Fields) -> None:
        """Hand an event from outside to its bindings, as the channel `authority` would."""
        raise Unsupported("this target does not deliver events from outside")

    def establish_entity(self, entity: str, identity: Any, fields: Fields, state: str) -> None:
        """Store the row, so that the next request can read it. Run no command, and publish nothing."""
        raise Unsupported("this target does not set up rows")

    def fixture_values(self, request: FixturesRequest) -> Fields:
        """A value for each fixture, by name. Called before `begin_scenario`."""
        raise Unsupported("this target does not supply fixtures")

    def mark_instant(self, instant: str) -> None:
        """Remember this moment of the system's clock under a name."""
        raise Unsupported("this target does not measure time")

    def observe_elapsed(self, instant: str, hold: int, watching: str | None) -> Elapsed:
        """Wait, or move the system's clock on, until `hold` seconds have passed since the mark."""
        raise Unsupported("this target does not measure time")

    def scan_view(self, request: ViewRequest, stop_after: int) -> Scan:
        """Read the rows one by one, and stop after so many."""
        raise Unsupported("this target does not scan views")

    def await_outcome(self, request: AwaitRequest) -> Awaited:
        """Let the system issue a command of its own, which the target has held back until now."""
        raise Unsupported("this target does not await the system's own commands")

    def checks_grants(self) -> bool:
        """True asks for the denials of the default suite. A thorough suite expects them of any target."""
        return False

    def parses_input(self) -> bool:
        """True asks to be sent input that lacks a field or has one of another kind, and to reject it."""
        return False

    def is_settled(self) -> bool:
        """True promises that nothing will change before the next request, so that polling can stop."""
        return False

    def last_exchange(self) -> Exchange | None:
        """Shown beside a failure."""
        return None

    def redacted(self, text: str) -> str:
        """The text without the target's credentials, which a system may have put into an answer."""
        return text
