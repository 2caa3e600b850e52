"""What a response says: which outcome a command took, or which rows a view has."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from urllib.parse import parse_qsl, urlsplit

from attrs import evolve

from ess.conform.http import binding as written
from ess.conform.http.routes import Body, Form, Reply, Route
from ess.conform.http.transport import Response
from ess.conform.http.wire import Wire, as_text, wire_name
from ess.conform.matching import shown
from ess.conform.target import (
    BadAnswer,
    CommandRequest,
    CommandResult,
    Event,
    Fields,
    Hidden,
    NotGranted,
    Rejected,
    TargetError,
    Unavailable,
    Unsupported,
    ViewRequest,
    ViewResult,
)
from ess.exact_json import pointed_at
from ess.model.commands import Command, Outcome
from ess.model.data import OPEN, Value
from ess.model.members import Message, View
from ess.model.predicates import Compare, Fact, Op, atoms
from ess.model.refs import local_name
from ess.model.system import Model

_USUAL_REFUSALS = {
    400: "malformed",
    401: "unauthenticated",
    403: "not_granted",
    413: "too_large",
    422: "malformed",
    501: "unfinished",
}
_NOT_THE_SERVICES_WORD = (408, 429, 502, 503, 504)
_NO_SUCH_ROUTE = (405, 411, 415)


class Answers:
    """`pointers` is `None` for a service that answers in envelopes."""

    def __init__(self, model: Model, wire: Wire, pointers: written.ErrorPointers | None) -> None:
        self._model, self._wire, self._pointers = model, wire, pointers

    def result(self, route: Route, request: CommandRequest, response: Response) -> CommandResult:
        named = [each for each in route.replies if self._is_named(each, response)]
        fitting = [each for each in named if response.status in each.statuses]
        if named and not fitting:
            statuses = named[0].statuses
            wanted = "4xx or 5xx" if isinstance(statuses, range) else " or ".join(map(str, statuses))
            raise BadAnswer(f"`{named[0].outcome.name}` came with status {response.status}, not {wanted}")
        if not named:
            self._raise_stated_refusal(route, response, request.actor)
            fitting = [each for each in route.replies if self._fits_unnamed(each, response)]
        results, flaws = [], []
        for reply in fitting:
            try:
                self._check_headers(reply, request, response)
                results.append(self._read(self._model.commands[request.command], reply, response))
            except BadAnswer as flaw:
                flaws.append(flaw)
        if flaws and not results:
            raise flaws[0]
        return _any_of(results) if results else self._undeclared(response, request.actor)

    def rows(self, route: Route, request: ViewRequest, response: Response) -> ViewResult:
        view, body = self._model.views[request.view], route.rows
        if response.status == route.empty:
            return ViewResult([])
        if not 200 <= response.status < 300:
            self._raise_stated_refusal(route, response, request.reader)
            raise _refusal(response, request.reader) or BadAnswer(f"status {response.status_line}")
        held = _held(response, body)
        if body.form is Form.ARRAY and not isinstance(held, list):
            raise BadAnswer(f"the rows are {shown(held)}, and not an array")
        rows = [
            self._row(view, body, each, request.params)
            for each in (held if body.form is Form.ARRAY else [held])
        ]
        return ViewResult(rows, _member(response.json, body.total) if body.total else None)

    def events(self, published: Value) -> list[Event]:
        """Of a list like an envelope's `published`."""
        if not isinstance(published, list) or not all(
            isinstance(_member(each, "event"), str) for each in published
        ):
            raise BadAnswer(f"the events are {shown(published)}, and not an array of `event` and `payload`")
        events = []
        for each in published:
            name, payload = each["event"], each.get("payload") or {}
            fields = self._model.events[name].fields if name in self._model.events else ()
            events.append(Event(name, self._wire.decode_fields(fields, payload, f"the payload of {name}")))
        return events

    def _name_in(self, reply: Reply, response: Response) -> Value:
        """What the response calls the outcome or the error, or `OPEN` if such a reply gives no name."""
        match reply.body.form:
            case Form.ENVELOPE:
                return _member(response.json, "outcome")
            case Form.CODE:
                return _member(response.json, reply.body.key)
            case Form.POINTED if self._pointers and self._pointers.name is not None:
                return pointed_at(response.json, self._pointers.name)
        sent = _by_source(reply, response)
        return sent.get("error.wire", OPEN)

    def _is_named(self, reply: Reply, response: Response) -> bool:
        name, error = self._name_in(reply, response), reply.outcome.error
        if reply.body.form is Form.ENVELOPE:
            return bool(name == reply.outcome.name)
        if error is None or not isinstance(name, str | int):
            return False
        return str(name) in _spellings(self._model.errors[error])

    def _fits_unnamed(self, reply: Reply, response: Response) -> bool:
        return response.status in reply.statuses and self._name_in(reply, response) is OPEN

    def _raise_stated_refusal(self, route: Route, response: Response, actor: str | None) -> None:
        for kind, answer in route.refusals.items():
            literals = answer.body if isinstance(answer.body, dict) else {}
            if answer.status == response.status and all(
                _member(response.json, key) == _member(held, "literal") for key, held in literals.items()
            ):
                raise _raised_for(kind, response, actor)

    def _undeclared(self, response: Response, actor: str | None) -> CommandResult:
        if refusal := _refusal(response, actor):
            raise refusal
        if 400 <= response.status < 500:
            hidden = Hidden(events=bool(self._model.events))
            return CommandResult(None, note=f"status {response.status_line}", hidden=hidden)
        if self._pointers is None and _member(response.json, "outcome") is None:
            hint = "for a service with no envelope, set `target.error` in the binding"
            raise BadAnswer(f"status {response.status_line}, with no `outcome`; {hint}")
        raise BadAnswer(f"status {response.status_line}, as no outcome answers")

    def _check_headers(self, reply: Reply, request: CommandRequest, response: Response) -> None:
        inputs = {f"input.{each.name}": each for each in self._model.commands[request.command].input}
        for name, rule, sent in _stated_headers(reply, response):
            wanted, field = rule.literal, inputs.get(rule.source or "")
            if field is not None and request.input.get(field.name) is not None:
                wanted = as_text(self._wire.encode(field.type, request.input[field.name]), name)
            if rule.challenge is not None:
                wanted, sent = rule.challenge.scheme.lower(), sent and sent.partition(" ")[0].lower()
            if wanted is not None and sent != wanted:
                seen = "absent" if sent is None else shown(sent)
                raise BadAnswer(f"`{name}` is {seen}, in place of {shown(wanted)}")

    def _read(self, command: Command, reply: Reply, response: Response) -> CommandResult:
        outcome = reply.outcome
        if reply.body.form is Form.ENVELOPE:
            return self._opened(command, outcome, response.json)
        root = "response" if outcome.error is None else "error"
        fields = command.response if outcome.error is None else self._model.errors[outcome.error].fields
        values = self._from_body(command, reply, response)
        unseen = {each.name for each in fields if values is None or reply.body.only not in (None, each)}
        values, sent = dict(values or {}), _by_source(reply, response)
        for field in fields:
            if (source := f"{root}.{field.name}") in sent and field.name in unseen:
                unseen.remove(field.name)
                values[field.name] = sent[source] and self._wire.from_text(field.type, sent[source], source)
        hidden = Hidden(events=bool(self._model.events), fields=frozenset(unseen))
        if outcome.error is not None:
            return CommandResult(outcome.name, error=outcome.error, error_fields=values, hidden=hidden)
        events = list(
            self._new_identity(outcome, values, _member(response.json, reply.body.key) or response.json)
        )
        return CommandResult(outcome.name, events, response=values if fields else None, hidden=hidden)

    def _opened(self, command: Command, outcome: Outcome, envelope: Mapping[str, Value]) -> CommandResult:
        error, fields, response = envelope.get("error"), {}, envelope.get("response")
        if outcome.error is not None and error in _spellings(declared := self._model.errors[outcome.error]):
            error = declared.name
            fields = self._wire.decode_fields(declared.fields, envelope.get("payload") or {}, "`payload`")
        return CommandResult(
            outcome.name,
            self.events(envelope.get("published")),
            error=None if error is None else str(error),
            error_fields=fields,
            response=None
            if response is None
            else self._wire.decode_fields(command.response, response, "`response`"),
        )

    def _from_body(self, command: Command, reply: Reply, response: Response) -> Fields | None:
        """The fields of the response or of the error. `None` when the body is not meant to have them."""
        body, error = reply.body, reply.outcome.error
        if error is not None:
            pointer = {Form.CODE: "", Form.POINTED: self._pointers and self._pointers.fields}.get(body.form)
            if not isinstance(pointer, str) or not (fields := self._model.errors[error].fields):
                return None
            return self._wire.decode_fields(fields, pointed_at(response.json, pointer) or {}, "the error")
        if body.form is Form.NONE or not command.response or not reply.outcome.returns:
            return None
        if body.only is None:
            return self._wire.decode_fields(command.response, _held(response, body), "the response")
        if reply.stated and reply.stated.encoding == "text":
            return {body.only.name: response.text}
        return {body.only.name: self._wire.decode(body.only.type, _held(response, body), "the response")}

    def _new_identity(self, outcome: Outcome, returned: Fields, body: Value) -> Iterator[Event]:
        """Later steps take a new identity from an event. Where that is hidden, the body may have it."""
        if outcome.effect is not None and (carrier := self._model.identity_event(outcome)):
            event, field = carrier
            for each in (field, self._model.entities[outcome.effect.entity].identity):
                found = self._wire.decode(field.type, _member(body, wire_name(each)), f"`{each.name}`")
                if (identity := returned.get(each.name, found)) is not None:
                    yield Event(event, {field.name: identity})
                    return

    def _row(self, view: View, body: Body, held: Value, params: Fields) -> Fields:
        if body.only is None:
            return self._wire.decode_fields(view.fields, held, "a row")
        # The service gives one field alone, since the request has named the others.
        asked = {field: params.get(param) for field, param in _filtered_by(view)}
        return {**asked, body.only.name: self._wire.decode(body.only.type, held, "a row")}


def _any_of(results: Sequence[CommandResult]) -> CommandResult:
    """One result for outcomes that answer alike."""
    first = results[0]
    if len(results) == 1:
        return first
    hidden = Hidden(
        tuple(str(each.outcome) for each in results),
        events=first.hidden.events,
        error=any(each.error != first.error for each in results),
        fields=frozenset.intersection(*(each.hidden.fields for each in results)),
    )
    response = max((each.response for each in results), key=lambda each: -1 if each is None else len(each))
    events = [event for each in results for event in each.events]
    return evolve(first, events=events, response=response, hidden=hidden)


def _refusal(response: Response, actor: str | None) -> TargetError | None:
    """What a status means when no outcome claims it."""
    if response.status in _USUAL_REFUSALS:
        return _raised_for(_USUAL_REFUSALS[response.status], response, actor)
    if response.status in _NOT_THE_SERVICES_WORD:
        return Unavailable(f"status {response.status_line}")
    if 300 <= response.status < 400:
        return BadAnswer(f"status {response.status_line}, and redirects are not followed")
    if response.status >= 500 or response.status in _NO_SUCH_ROUTE:
        return BadAnswer(f"status {response.status_line}")
    return None


def _raised_for(refusal: str, response: Response, actor: str | None) -> TargetError:
    if refusal in ("unauthenticated", "not_granted"):
        return NotGranted(actor)
    if refusal == "unfinished":
        return Unsupported(f"the service says that this is unfinished, with status {response.status_line}")
    return Rejected(f"the request was rejected, with status {response.status_line}")


def _spellings(error: Message) -> tuple[str, str]:
    return error.naming.wire or local_name(error.name), error.name


def _stated_headers(reply: Reply, response: Response) -> Iterator[tuple[str, written.Header, str | None]]:
    """Each header or parameter of a redirect that the binding states, and what was sent for it."""
    if reply.stated is None:
        return
    yield from ((name, rule, response.headers.get(name)) for name, rule in reply.stated.headers.items())
    if (redirect := reply.stated.redirect) is not None:
        location = response.headers.get("Location", "")
        sent = dict(parse_qsl(getattr(urlsplit(location), redirect.mode), keep_blank_values=True))
        yield from ((name, rule, sent.get(name)) for name, rule in redirect.parameters.items())
        if not redirect.parameters:
            yield "Location", written.Header(source=redirect.location), location or None


def _by_source(reply: Reply, response: Response) -> dict[str, Value]:
    return {rule.source: sent for _, rule, sent in _stated_headers(reply, response) if rule.source}


def _held(response: Response, body: Body) -> Value:
    if response.json is OPEN:
        raise BadAnswer("the body is not JSON" if response.content else "there is no body")
    if body.key is not None and _member(response.json, body.key) is None:
        raise BadAnswer(f"the body has no `{body.key}`")
    return response.json if body.key is None else response.json[body.key]


def _member(holder: Value, key: str | None) -> Value:
    return holder.get(key) if isinstance(holder, dict) else None


def _filtered_by(view: View) -> Iterator[tuple[str, str]]:
    """Each field that the filter equates with a param, and that param."""
    for atom in atoms(view.filter) if view.filter else ():
        if isinstance(atom, Compare) and atom.op is Op.EQ and isinstance(atom.right, Fact):
            for field, param in ((atom.left.path, atom.right.path), (atom.right.path, atom.left.path)):
                if len(field) == 1 and len(param) == 2 and param[0] == "param":
                    yield field[0], param[1]
