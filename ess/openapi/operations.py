"""Operations as commands, views and routes. What a command does to stored rows is left to a person."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from attrs import field, frozen

from ess.conform.http.routes import VARIABLE, is_path
from ess.model.refs import local_name
from ess.openapi.document import Data, Document, LeftOut, Operation, Schema, listing, mapping
from ess.openapi.schemas import JSON, Member, Types, Way, stated_example
from ess.openapi.writing import Noted, flow, pascal, singular, snake, unused, words

_JSON_MEDIA = re.compile(r"(application/([\w.-]+\+)?json|\*/\*)\s*(;.*)?", re.IGNORECASE)
_FORMS = {"application/x-www-form-urlencoded": "form", "multipart/form-data": "multipart"}
_TEXT_KINDS = ("string", "integer", "number", "boolean")
_ROWS_KEYS = ("items", "data", "results", "rows", "records", "content", "entries")
_OWN_HEADERS = ("accept", "content-type", "content-length")
_HEADER_NAME = re.compile(r"[\w-]+", re.ASCII)
_UNDERSTOOD_STATUSES = ("400", "401", "403", "422")
"""A target reads these as a rejection or a denial, with no outcome for them."""
_PRESENT = {"initial": "Present", "states": ["Present"], "terminal": ["Present"]}


@frozen
class _Parameters:
    path: list[Member] = field(factory=list)
    query: list[Member] = field(factory=list)
    headers: Data = field(factory=dict)


@frozen
class _Success:
    status: int | None
    node: Any
    """The schema of its JSON body, if it has one."""


class Operations:
    """Each list holds declarations, or routes, in the document's order."""

    def __init__(self, document: Document, types: Types, system: str, left_out: Counter[str]) -> None:
        self._document, self._types, self._system, self._left_out = document, types, system, left_out
        self.commands: list[Noted] = []
        self.views: list[Noted] = []
        self.routes: list[Noted] = []
        self.entities: list[Noted] = []
        self.not_found: str | None = None
        """The error, once a command needs it."""
        self.secured: list[str] = []
        self.credentials: Data = {}
        self.required_headers: Data = {}
        self.examples: dict[tuple[str, str], Any] = {}
        """The document's own, by command and input. They may not fit their types."""
        self._collections: dict[str, Noted] = {}

    def add_view(self, operation: Operation, siblings: Sequence[Operation]) -> bool:
        """A list of objects is a view when its own path adds to it. Says whether this is one."""
        if (
            operation.method != "get"
            or "{" in operation.path
            or all(each.method != "post" for each in siblings)
        ):
            return False
        notes: list[str] = []
        credentials, success = self._credentials(operation), self._success(operation)
        key, row = self._rows(operation, success.node)
        if row is None or any(each.is_required for each in self._parameters(operation, [], Counter()).query):
            return False
        parameters, name = self._parameters(operation, notes, self._left_out), self._name(operation)
        noun = _noun(operation.path, row.name)
        fields = self._types.fields(self._types.members(row, Way.RESPONSE), noun, Way.RESPONSE, ["state"])
        entity = self._listed_entity(operation.path, noun, fields)
        if parameters.query:
            self._left_out["a query parameter of a view, for a person to give a meaning"] += len(
                parameters.query
            )
            named = ", ".join(f"`{each.wire}`" for each in parameters.query)
            notes.append(f"TODO: declare {named} as `params`, and give them a `filter` or `paging`.")
        view = {"name": name, "source": entity["name"], "consistency": "read_your_writes", "fields": fields}
        self.views.append(Noted(view, [str(operation), *notes]))
        body = "array" if key is None else {key: "array"}
        self._add_route(
            {"view": name, "method": "get", "path": operation.path, "body": body}, parameters, credentials
        )
        return True

    def add_command(self, operation: Operation) -> None:
        if operation.method not in ("get", "post", "put", "patch", "delete"):
            raise LeftOut("a HEAD, OPTIONS or TRACE")
        notes: list[str] = []
        credentials, success = self._credentials(operation), self._success(operation)
        parameters = self._parameters(operation, notes, self._left_out)
        request, in_body = self._request(operation, notes)
        if {each.wire for each in parameters.query} & {each.wire for each in in_body}:
            raise LeftOut("one name in both the query and the body")
        name = self._name(operation)
        inputs, request, variables = self._inputs(operation, local_name(name), parameters, request, in_body)
        for member, each in zip([*in_body, *parameters.query], inputs[len(variables) :], strict=True):
            self.examples[name, each["name"]] = self._example(member)
        response, body = self._response(success, local_name(name), notes)
        outcomes, answers = self._outcomes(operation, inputs, variables, bool(response))
        if success.status is not None or body is not None:
            answers["ok"] = Noted({"status": success.status or 200, "body": body})
        command = {"name": name, "input": inputs, "response": response, "outcomes": outcomes}
        self.commands.append(Noted(command, [str(operation), *notes]))
        route = {"command": name, "method": operation.method, "path": operation.path}
        filled = {wire: f"input.{each['name']}" for wire, each in variables.items()}
        route_keys = {"parameters": filled or None, "request": request or None, "outcomes": answers or None}
        self._add_route({**route, **route_keys}, parameters, credentials)

    def _example(self, member: Member) -> Any:
        with suppress(LeftOut):
            return member.example or stated_example(self._types.schema(member.node, Way.REQUEST).keys)
        return None

    def _add_route(self, route: Data, parameters: _Parameters, credentials: Data) -> None:
        self.routes.append(Noted(route))
        self.required_headers = parameters.headers | self.required_headers
        self.credentials = credentials | self.credentials
        if credentials:
            self.secured.append(route.get("command") or route["view"])

    def _name(self, operation: Operation) -> str:
        stated = str(mapping(operation.data).get("operationId") or "")
        # FastAPI ends each id with the path and the method.
        stated = stated.removesuffix(re.sub(r"\W", "_", f"{operation.path}_{operation.method}"))
        return self._types.new_name(pascal(stated or f"{operation.method} {operation.path}", "Operation"))

    def _from_environment(self, name: str) -> str:
        return f"{{env.{snake(f'{self._system} {name}', 'api').upper()}}}"

    def _credentials(self, operation: Operation) -> Data:
        """The headers of the first way in that a binding can take."""
        ways = listing(mapping(operation.data).get("security", self._document.root.get("security")))
        if not ways or {} in ways:
            return {}
        schemes = mapping(mapping(self._document.root.get("components")).get("securitySchemes"))
        for way in ways:
            headers = [self._credential(self._document.resolved(schemes.get(name))) for name in mapping(way)]
            if all(headers):
                return {name: value for each in headers for name, value in each.items()}
        raise LeftOut("a credential that neither a header nor the query carries")

    def _credential(self, scheme: Data) -> Data:
        kind, name = scheme.get("type"), str(scheme.get("name"))
        if kind in ("oauth2", "openIdConnect", "http"):
            word = pascal(str(scheme.get("scheme", "bearer")), "Bearer")
            return {"Authorization": f"{word} {self._from_environment('token')}"}
        if kind != "apiKey" or not _HEADER_NAME.fullmatch(name):
            return {}
        value = self._from_environment(name)
        places = {
            "header": {name: value},
            "query": {f"?{name}": value},
            "cookie": {"Cookie": f"{name}={value}"},
        }
        return places.get(str(scheme.get("in")), {})

    def _parameters(self, operation: Operation, notes: list[str], left_out: Counter[str]) -> _Parameters:
        if not is_path(operation.path):
            raise LeftOut("a path with a query, a fragment or an empty segment")
        stated = [*listing(operation.shared_parameters), *listing(mapping(operation.data).get("parameters"))]
        by_place = {
            (str(each.get("in")), str(each.get("name"))): each
            for each in map(self._document.resolved, stated)
        }
        found = _Parameters()
        for name in dict.fromkeys(VARIABLE.findall(operation.path)):
            node = by_place.get(("path", name), {}).get("schema")
            found.path.append(Member(name, node if self._is_text(node) else {"type": "string"}, True))
        for (place, name), parameter in by_place.items():
            member = Member(
                name, parameter.get("schema"), parameter.get("required") is True, stated_example(parameter)
            )
            repeats = parameter.get("style", "form") == "form" and parameter.get("explode") is not False
            if place == "query" and (as_text := self._as_text(member, repeats)):
                found.query.append(as_text)
            elif place == "header" and member.is_required and _HEADER_NAME.fullmatch(name):
                found.headers.update(
                    {} if name.lower() in _OWN_HEADERS else {name: self._from_environment(name)}
                )
            elif place != "path":
                what = (
                    "query parameter that is no scalar or repeated key"
                    if place == "query"
                    else "header or cookie"
                )
                _omit(member, what, notes, left_out)
        return found

    def _is_text(self, node: Any) -> bool:
        return self._types.schema(node, Way.REQUEST).kind in _TEXT_KINDS

    def _as_text(self, member: Member, repeats: bool) -> Member | None:
        """The member, if a query or a form can carry it."""
        schema = self._types.schema(member.node, Way.REQUEST)
        if schema.kind in _TEXT_KINDS:
            return member
        if schema.kind != "array" or not repeats or not self._is_text(schema.keys.get("items")):
            return None
        # An empty list sends no key at all.
        return (
            Member(member.wire, {"allOf": [member.node], "minItems": 1}, True)
            if member.is_required
            else member
        )

    def _request(self, operation: Operation, notes: list[str]) -> tuple[Data, list[Member]]:
        """The route's `request`, and the members of the body. A `body` of `True` is its one member."""
        body = self._document.resolved(mapping(operation.data).get("requestBody"))
        content = mapping(body.get("content"))
        if not content or (operation.method == "get" and body.get("required") is not True):
            return {}, []
        media = next(filter(_JSON_MEDIA.fullmatch, content), None) or next(filter(_FORMS.get, content), None)
        if media is None or operation.method == "get":
            raise LeftOut("a request body that is neither JSON nor a form, or is on a GET")
        node = mapping(content[media]).get("schema")
        schema = self._types.schema(node, Way.REQUEST)
        members = list(self._types.members(schema, Way.REQUEST))
        if media not in _FORMS:
            return ({}, members) if schema.properties else ({"body": True}, [Member("body", node, True)])
        carried = []
        for member in members:
            if as_text := self._as_text(member, repeats=True):
                carried.append(as_text)
            else:
                _omit(member, "field of a form that is no scalar or list", notes, self._left_out)
        return {"encoding": _FORMS[media]}, carried

    def _inputs(
        self, operation: Operation, owner: str, parameters: _Parameters, request: Data, in_body: list[Member]
    ) -> tuple[list[Noted], Data, dict[str, Noted]]:
        """The input's fields, the route's `request`, and the field of each variable in the path."""
        fields = self._types.fields([*in_body, *parameters.query], owner, Way.REQUEST)
        in_query = [f"input.{each['name']}" for each in fields[len(in_body) :]]
        if "body" in request:
            request = {"body": f"input.{fields[0]['name']}"}
        if in_query:
            is_bodiless = operation.method in ("get", "delete") and not in_body
            request = {"encoding": "query"} if is_bodiless else {**request, "query": in_query}
        taken, variables = {each.get(key, "") for each in fields for key in ("name", "wire")}, {}
        for member in parameters.path:
            notes: list[str] = []
            held = self._types.of(
                member.node, _noun(operation.path) + pascal(member.wire, "Id"), Way.REQUEST, notes
            )
            taken.add(name := unused(snake(member.wire, "id"), taken))
            variables[member.wire] = Noted(
                {"name": name, "type": re.sub(r"^Optional<(.*)>$", r"\1", held)}, notes
            )
        return [*variables.values(), *fields], request, variables

    def _success(self, operation: Operation) -> _Success:
        """Several that differ are drafted as any success, with nothing said of its body."""
        responses = mapping(mapping(operation.data).get("responses"))
        statuses = [each for each in responses if re.fullmatch(r"2(\d\d|XX)", each, re.IGNORECASE)]
        if not statuses and any(each.startswith("3") for each in responses):
            raise LeftOut("an operation that succeeds with a redirect")
        nodes = []
        for status in statuses:
            content = mapping(self._document.resolved(responses[status]).get("content"))
            media = None if status == "204" else next(filter(_JSON_MEDIA.fullmatch, content), None)
            nodes.append(mapping(content[media]).get("schema") if media else None)
        status_is_known = len(statuses) == 1 and statuses[0].isdigit()
        is_alike = bool(nodes) and all(each == nodes[0] for each in nodes)
        if not is_alike and any(nodes):
            self._left_out["the bodies of successes that differ by status"] += 1
        return _Success(int(statuses[0]) if status_is_known else None, nodes[0] if is_alike else None)

    def _response(self, success: _Success, owner: str, notes: list[str]) -> tuple[list[Noted], str | None]:
        """The response's fields, and the outcome's `body` when that is not the response itself."""
        try:
            schema = self._document.schema(success.node)
        except LeftOut:
            schema = Schema({})
        if schema.properties and not schema.is_nullable:
            members = self._types.members(schema, Way.RESPONSE)
            return self._types.fields(members, pascal(schema.name or owner, "Type"), Way.RESPONSE), None
        held = self._types.of(success.node, f"{owner}Response", Way.RESPONSE, notes)
        if held in (JSON, "Bytes") or success.status is None:
            return [], None
        return [Noted({"name": "body", "type": held})], "response.body"

    def _outcomes(
        self, operation: Operation, inputs: list[Noted], variables: dict[str, Noted], returns: bool
    ) -> tuple[list[Noted], Data]:
        """The outcomes, and the answers of those that refuse."""
        responses = mapping(operation.data.get("responses"))
        entity, key = self._subject(operation, inputs, variables) or (None, None)
        refusing, answers, success = [], {}, {"name": "ok"}
        if entity is not None and "404" in responses:
            self.not_found = self.not_found or self._types.new_name("NotFound")
            refusing = [Noted({"name": "not-found", "unknown_instance": True, "error": self.not_found})]
            answers = {"not-found": {"status": 404}}
        notes = [
            f"TODO: add an outcome for status {status}: {self._description(responses[status])}"
            for status in responses
            if status.startswith("4") and status not in (*_UNDERSTOOD_STATUSES, *("404",) * bool(refusing))
        ]
        if entity is not None:
            is_removal = operation.method == "delete" and operation.path.rstrip("/").endswith("}")
            success |= {"deletes" if is_removal else "preserves": entity["name"], "instance": str(key)}
        if operation.method != "get" and "deletes" not in success:
            notes.append(self._advice(operation, inputs, entity))
        ending = {"returns": True} if returns else {} if entity else {"accepts": "nothing"}
        return [*refusing, Noted({**success, **ending}, notes)], answers

    def _description(self, response: Any) -> str:
        return str(self._document.resolved(response).get("description", "the document does not say when"))

    def _advice(self, operation: Operation, inputs: list[Noted], subject: Noted | None) -> str:
        listed = self._collections.get(_collection(operation.path)) if operation.method == "post" else None
        if (entity := listed or subject) is None:
            return "TODO: if this stores anything, say what with `creates` and `sets`."
        stored = {each["name"]: each["type"] for each in entity.get("fields", ())}
        sets = {
            each["name"]: f"input.{each['name']}"
            for each in inputs
            if stored.get(each["name"]) == each["type"]
        }
        filling = f"`sets: {flow(sets)}`" if sets else "`sets`"
        if listed is None:
            return (
                f"TODO: if this changes the row, write `updates` or `moves` for `preserves`, with {filling}."
            )
        creating = f"`creates: {entity['name']}`, `instance: {entity['identity']['name']}`"
        return f"TODO: if this adds a row, write {creating} and {filling}."

    def _subject(
        self, operation: Operation, inputs: list[Noted], variables: dict[str, Noted]
    ) -> tuple[Noted, str] | None:
        """The row that the operation seems to need: no value that a suite makes up would name one."""
        for wire, variable in reversed(variables.items()):
            if self._is_identity(variable["type"]):
                collection = _collection(operation.path.partition(f"{{{wire}}}")[0])
                entity = self._collections.get(collection)
                if entity is None or entity["identity"]["type"] != variable["type"]:
                    entity = self._entity(collection, _noun(collection), variable, [])
                return entity, variable["name"]
        for entity in self._collections.values():
            reference = (f"{snake(local_name(entity['name']), 'row')}_id", entity["identity"]["type"])
            if any((each["name"], each["type"]) == reference for each in inputs):
                return entity, reference[0]
        return None

    def _is_identity(self, held: str) -> bool:
        base = next((each.get("of") for each in self._types.declared if each["name"] == held), held)
        return base in ("String", "Integer", "Uuid")

    def _listed_entity(self, path: str, noun: str, fields: list[Noted]) -> Noted:
        likely = ("id", f"{snake(noun, 'row')}_id", "uuid", "key", "sku", "slug", "code", "name")
        by_name = {each["name"]: each for each in fields if self._is_identity(each["type"])}
        made_up = Noted({"name": unused("id", {each["name"] for each in fields}), "type": "String"})
        identity = next((by_name[name] for name in likely if name in by_name), made_up)
        return self._entity(
            _collection(path), noun, identity, [each for each in fields if each is not identity]
        )

    def _entity(self, collection: str, noun: str, identity: Noted, fields: list[Noted]) -> Noted:
        name = "id" if identity["name"] == "state" else identity["name"]
        entity = {
            "name": self._types.new_name(noun, f"Stored{noun}"),
            "identity": {"name": name, "type": identity["type"]},
            "fields": [Noted({"name": each["name"], "type": each["type"]}) for each in fields],
            "lifecycle": _PRESENT,
        }
        note = f"TODO: guessed from {collection or '/'}. What needs a row is tested once one is created."
        self.entities.append(Noted(entity, [note]))
        self._collections[collection] = self.entities[-1]
        return self.entities[-1]

    def _rows(self, operation: Operation, node: Any) -> tuple[str | None, Schema | None]:
        """The key that holds an array of objects, if it is not the whole body, and their schema."""
        for key, holder in _candidates(self._document.schema(node), node, operation.path):
            array = self._document.schema(holder)
            row = self._document.schema(array.keys.get("items")) if array.kind == "array" else Schema({})
            if any(self._types.members(row, Way.RESPONSE)):
                return key, row
        return None, None


def _candidates(body: Schema, node: Any, path: str) -> Iterator[tuple[str | None, Any]]:
    yield None, node
    keys = (*_ROWS_KEYS, path.rstrip("/").rpartition("/")[2])
    yield from ((key, body.properties[key]) for key in keys if key in body.properties)


def _omit(member: Member, what: str, notes: list[str], left_out: Counter[str]) -> None:
    if member.is_required:
        raise LeftOut(f"a required {what}")
    left_out[f"an optional {what}"] += 1
    notes.append(f"Left out: `{member.wire}`, an optional {what}")


def _collection(path: str) -> str:
    return VARIABLE.sub("{}", path).rstrip("/")


def _noun(path: str, stated: str | None = None) -> str:
    """What the rows under a path are called."""
    segments = [each for each in path.split("/") if words(each) and "{" not in each]
    return singular(pascal(segments[-1], "Row")) if segments else pascal(stated or "", "Row")
