"""Where each command and view is served, and how it answers: as a binding says, or else as derived."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from enum import Enum, auto
from urllib.parse import quote

from attrs import field, frozen

from ess.compiler.diagnostics import Code, Hint, Nearest
from ess.compiler.nodes import Node, Step, describe
from ess.conform.http import binding as written
from ess.conform.http.binding import Binding
from ess.model.commands import DEFAULT, Command, Condition, Marker, Outcome
from ess.model.members import View
from ess.model.predicates import facts_read
from ess.model.refs import local_name
from ess.model.scopes import field_named, is_required
from ess.model.system import Model
from ess.model.types import Field

VARIABLE = re.compile(r"\{([^{}/]+)\}")
_SEGMENT = re.compile(r"(?!\.\.?$)(\{[^{}]+\}|[^{}?#%\x00-\x20\x7f])+")
_POINTER = re.compile(r"(/([^~]|~[01])*)?")
RETURNS_AT_200 = 22
"""The format from which an outcome that returns is answered with 200."""
_SUCCESSES, _FAILURES = range(200, 300), range(400, 600)
_MARKED_STATUSES = {Marker.UNKNOWN_INSTANCE: 404, Marker.WRONG_STATE: 409, Marker.EXISTING_INSTANCE: 409}
_REFUSALS = ("malformed", "not_granted", "too_large", "unauthenticated", "unfinished")


class Form(Enum):
    """What a body holds."""

    ENVELOPE = auto()
    NONE = auto()
    RESPONSE = auto()
    CODE = auto()
    """The error's wire name under a key, beside its fields."""
    POINTED = auto()
    """The error's wire name and fields, wherever `target.error` points."""
    ARRAY = auto()
    SINGLE = auto()


@frozen
class Body:
    form: Form
    key: str | None = None
    """The member of the JSON object that holds it. Without one it is the whole body."""
    only: Field | None = None
    """The one field that it gives, bare."""
    total: str | None = None
    """The member that holds a page's total."""


@frozen
class Reply:
    """How one outcome is answered."""

    outcome: Outcome
    statuses: Sequence[int]
    body: Body
    stated: written.Answer | None = None


@frozen
class Route:
    method: str
    path: str
    variables: Mapping[str, Field | None] = field(factory=dict)
    """Of the path. `None` is one whose value is ignored."""
    request: written.Request = field(factory=written.Request)
    refusals: Mapping[str, written.Answer] = field(factory=dict)
    replies: Sequence[Reply] = ()
    """A command's."""
    rows: Body = Body(Form.ARRAY, "rows", total="total")
    """A view's."""
    empty: int | None = None
    """The status with which a `single` view says that there is no row."""


def routes_of(model: Model, binding: Binding) -> dict[str, Route]:
    """By command or view. Each mistake in the binding is noted in it."""
    _check_header(model, binding)
    routes: dict[str, Route] = {}
    for index in range(len(binding.document.routes)):
        reader = _RouteReader(model, binding, index)
        if (operation := reader.operation()) is None:
            continue
        if operation.name in routes:
            reader.refuse(f"`{operation.name}` has a route already", code=Code.DUPLICATE_DECLARATION)
        routes[operation.name] = reader.route(operation)
    for name, path in _derived_paths(model):
        if name in model.views:
            routes.setdefault(name, Route("get", path))
        elif name not in routes:
            command = model.commands[name]
            replies = [_usual_reply(model, command, each, binding) for each in command.outcomes]
            routes[name] = Route("post", path, replies=replies)
    return routes


def is_path(path: str) -> bool:
    """A closing slash is allowed, since many frameworks redirect without theirs."""
    return path.startswith("/") and all(map(_SEGMENT.fullmatch, path.removesuffix("/").split("/")[1:]))


def _check_header(model: Model, binding: Binding) -> None:
    stated, pointers = binding.document.specification, binding.document.target.error
    for key, actual in (("system", model.system), ("version", f"v{model.version}")):
        if (given := getattr(stated, key, None)) not in (None, actual):
            binding.refuse(f"this binds `{given}`, and the specification is `{actual}`", "specification", key)
    for key in ("name", "fields"):
        if not _POINTER.fullmatch(getattr(pointers, key, None) or ""):
            binding.refuse("expected a JSON pointer", "target", "error", key, hint="write `/error/code`")


def _derived_paths(model: Model) -> Iterator[tuple[str, str]]:
    owners = {domain: part.name for part in model.components.values() for domain in part.owns}
    places = {}
    for kind, family in (("commands", model.commands), ("views", model.views)):
        for name, operation in family.items():
            domain = model.domains[operation.domain]
            words = (
                domain.naming.wire or local_name(domain.name),
                kind,
                operation.naming.wire or local_name(name),
            )
            acceptors = model.acceptors.get(name)
            places[name] = (acceptors[0].name if acceptors else owners.get(domain.name), words)
    sharing = Counter(places.values())
    for name, (_, words) in places.items():
        segments = words if sharing[places[name]] == 1 else (words[1], name)
        yield name, "".join(f"/{quote(each, safe='')}" for each in segments)


def _usual_reply(model: Model, command: Command, outcome: Outcome, binding: Binding) -> Reply:
    """Of an outcome that the binding says nothing about."""
    pointers = binding.document.target.error
    statuses: Sequence[int] = _derived_statuses(model, command, outcome)
    if pointers is not None and outcome.error is None:
        statuses = _SUCCESSES
    elif pointers is not None and pointers.name is not None:
        statuses = _FAILURES
    return Reply(outcome, statuses, Body(_usual_form(outcome, binding)))


def _usual_form(outcome: Outcome, binding: Binding) -> Form:
    if binding.document.target.error is None:
        return Form.ENVELOPE
    return Form.RESPONSE if outcome.error is None else Form.POINTED


def _derived_statuses(model: Model, command: Command, outcome: Outcome) -> Sequence[int]:
    if outcome.error is None:
        return (200,) if outcome.returns and model.format >= RETURNS_AT_200 else (202,)
    if not outcome.condition.understood:
        return _FAILURES
    # A default branch may also count as decided by the guards that it is the rest of.
    guarded = [each for each in command.outcomes if each.error is None and outcome.condition == DEFAULT]
    return sorted({_refusing_status(each.condition) for each in (outcome, *guarded)})


def _refusing_status(condition: Condition) -> int:
    if any(fact.path[0] == "caller" for test in condition.predicates for fact in facts_read(test)):
        return 403
    if condition.external is not None:
        return 502
    if condition.marker is not None:
        return _MARKED_STATUSES.get(condition.marker, 400)
    return 409 if condition.reads_subject or condition.related else 422


class _RouteReader:
    def __init__(self, model: Model, binding: Binding, index: int) -> None:
        self._model, self._binding, self._index = model, binding, index
        self._stated = binding.document.routes[index]

    def refuse(self, message: str, *steps: Step, hint: Hint = None, code: Code = Code.INVALID_VALUE) -> None:
        self._binding.refuse(message, "routes", self._index, *steps, hint=hint, code=code)

    def operation(self) -> Command | View | None:
        stated = self._stated
        if (stated.command is None) == (stated.view is None):
            self.refuse("a route names either a `command` or a `view`", code=Code.MISSING_KEY)
            return None
        kind, name = ("view", stated.view) if stated.view else ("command", stated.command or "")
        family: Mapping[str, Command | View] = self._model.views if stated.view else self._model.commands
        if name not in family:
            self._undeclared(f"no {kind} `{name}` is declared", Nearest(name, family), kind)
        return family.get(name)

    def route(self, operation: Command | View) -> Route:
        stated = self._stated
        refusals = {
            kind: answer
            for holder in (self._binding.document.refusals, stated.refusals)
            for kind in _REFUSALS
            if (answer := getattr(holder, kind, None))
        }
        if isinstance(operation, View):
            self._only_for("command", "request", "outcomes", "errors", "alike")
            if stated.method != "get":
                self.refuse("a view is read with `get`", "method")
            variables, rows = self._variables("param", operation.params), self._rows(operation)
            empty = (stated.empty.status if stated.empty else 404) if rows.form is Form.SINGLE else None
            return Route("get", stated.path, variables, refusals=refusals, rows=rows, empty=empty)
        self._only_for("view", "body", "empty", "representations")
        variables = self._variables("input", operation.input)
        request = self._request(operation, {each.name for each in variables.values() if each})
        return Route(stated.method, stated.path, variables, request, refusals, self._replies(operation))

    def _only_for(self, kind: str, *keys: str) -> None:
        for key in keys:
            if getattr(self._stated, key):
                self.refuse(f"only a {kind}'s route takes `{key}`", key, code=Code.UNKNOWN_KEY)

    def _undeclared(self, message: str, hint: Hint, *steps: Step) -> None:
        self.refuse(message, *steps, hint=hint, code=Code.UNDECLARED_REFERENCE)

    def _field(self, source: str, root: str, fields: Sequence[Field], *steps: Step) -> Field | None:
        known = {f"{root}.{each.name}": each for each in fields}
        if source not in known:
            hint = Nearest(source, known, f"write `{root}.` and the name of a field")
            self._undeclared(f"`{source}` names no field here", hint, *steps)
        return known.get(source)

    def _variables(self, root: str, fields: Sequence[Field]) -> dict[str, Field | None]:
        path, parameters = self._stated.path, self._stated.parameters
        if not is_path(path):
            hint = "start with `/`, and write no space, `?`, `#` or `%`, and no segment that is empty or dots"
            self.refuse(f"`{path}` is not a path", "path", hint=hint)
        named = VARIABLE.findall(path)
        for name in named:
            if name not in parameters:
                hint = f"add `parameters: {{{name}: {root}.{name}}}`"
                self.refuse(f"nothing fills `{{{name}}}`", "path", hint=hint, code=Code.MISSING_KEY)
        variables: dict[str, Field | None] = {}
        for name, source in parameters.items():
            if name not in named:
                self._undeclared(f"the path has no `{{{name}}}`", None, "parameters", name)
            found = None if source == "ignored" else self._field(source, root, fields, "parameters", name)
            if found and not is_required(self._model, found.type):
                self.refuse(f"`{source}` may be absent, so a path cannot carry it", "parameters", name)
            variables[name] = found
        return variables

    def _request(self, command: Command, in_path: set[str]) -> written.Request:
        request = self._stated.request or written.Request()
        sources = [request.body, *request.query, *(f"input.{name}" for name in request.parts)]
        sources += [each for part in request.parts.values() for each in (part.filename, part.media_type)]
        for source in filter(None, sources):
            self._field(source, "input", command.input, "request")
        left = {f"input.{each.name}" for each in command.input if each.name not in in_path} - {*request.query}
        if request.body in left and (homeless := left - {request.body}):
            self.refuse(
                f"`{min(homeless)}` is in neither the path, the query nor the body", "request", "body"
            )
        if self._stated.method == "get" and left and request.encoding != "query":
            hint = "add `request: {encoding: query}`"
            self.refuse(f"a `get` has no body to carry `{min(left)}`", "method", hint=hint)
        return request

    def _replies(self, command: Command) -> list[Reply]:
        stated, declared = self._stated, [each.name for each in command.outcomes]
        named = [(name, ("outcomes", name)) for name in stated.outcomes]
        named += [(name, ("alike", name)) for group in stated.alike for name in group]
        for name, steps in named:
            if name not in declared:
                self._undeclared(f"`{command.name}` has no outcome `{name}`", Nearest(name, declared), *steps)
        replies = []
        for outcome in command.outcomes:
            if outcome.name in stated.outcomes:
                replies.append(
                    self._reply(command, outcome, stated.outcomes[outcome.name], "outcomes", outcome.name)
                )
            elif outcome.error is not None and stated.errors is not None:
                replies.append(self._reply(command, outcome, stated.errors, "errors"))
            else:
                replies.append(_usual_reply(self._model, command, outcome, self._binding))
        return replies

    def _reply(self, command: Command, outcome: Outcome, answer: written.Answer, *steps: Step) -> Reply:
        allowed = range(300, 400) if answer.redirect else _FAILURES if outcome.error else _SUCCESSES
        if answer.status not in allowed:
            message = f"`{outcome.name}` takes a status from {allowed[0]} to {allowed[-1]}"
            self.refuse(message, *steps, "status")
        roots = {
            "input": command.input,
            "response": command.response,
            "error": self._model.errors[outcome.error].fields if outcome.error else (),
        }
        for name, header in answer.headers.items():
            # One answer for all errors may name a field that only some of them have.
            if header.source not in (None, "error.wire") and steps != ("errors",):
                root = str(header.source).partition(".")[0]
                self._field(str(header.source), root, roots.get(root, ()), *steps, "headers", name)
        return Reply(
            outcome, (answer.status,), self._outcome_body(command, outcome, answer, *steps, "body"), answer
        )

    def _outcome_body(self, command: Command, outcome: Outcome, answer: written.Answer, *steps: Step) -> Body:
        if answer.body is None:
            return Body(
                Form.NONE if answer.redirect or answer.status == 204 else _usual_form(outcome, self._binding)
            )
        key, word = _keyed(answer.body)
        if key is None and word in ("envelope", "none"):
            return Body(Form[word.upper()])
        if outcome.error is not None and key is not None and word == "error":
            return Body(Form.CODE, key)
        if outcome.error is None and word.partition(".")[0] == "response":
            only = None if word == "response" else self._field(word, "response", command.response, *steps)
            return Body(Form.RESPONSE, key, only)
        forms = "`{code: error}`" if outcome.error else "`response`, `response.f` or `{key: response}`"
        self.refuse(f"expected `envelope`, `none` or {forms}, and found {describe(answer.body)}", *steps)
        return Body(Form.NONE)

    def _rows(self, view: View) -> Body:
        node, total = self._stated.body, None
        if node is None or node == "rows":
            return Body(Form.ARRAY, "rows", total="total")
        if isinstance(node, dict):
            total = next((key for key, word in node.items() if word == "total"), None)
            node = {key: word for key, word in node.items() if key != total}
        key, word = _keyed(node)
        form, dot, name = word.partition(".")
        if form not in ("array", "single"):
            hint = "write `rows`, `array`, `single`, `array.f` or `{items: array, total: total}`"
            self.refuse(f"{describe(self._stated.body)} is not a view's body", "body", hint=hint)
        elif (total is not None) != (view.paging is not None and view.paging.total):
            has = "no total" if total else "a total, and this body has no place for it"
            self.refuse(
                f"`{view.name}` has {has}",
                "body",
                hint=None if total else "write `{items: array, total: total}`",
            )
        if dot:
            self._field(word, form, view.fields, "body")
        return Body(
            Form.SINGLE if form == "single" else Form.ARRAY, key, field_named(view.fields, name), total
        )


def _keyed(node: Node) -> tuple[str | None, str]:
    """Of `word` or `{key: word}`."""
    key, word = next(iter(node.items())) if isinstance(node, dict) and len(node) == 1 else (None, node)
    return key, word if isinstance(word, str) else ""
