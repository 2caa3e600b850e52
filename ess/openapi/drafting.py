"""The files of a draft, and the account of what it leaves out."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from urllib.parse import urlsplit

from attrs import frozen

from ess.compiler import load_texts
from ess.conform.http.binding import FORMAT
from ess.conform.http.credentials import DEFAULT
from ess.errors import FileError, LimitError
from ess.exact_json import pointed_at
from ess.logic import NoValueError, valid_value
from ess.model.data import Value
from ess.model.system import Model
from ess.model.types import Field, ListOf, Named, Newtype, OptionalOf, Struct, TypeRef
from ess.openapi.document import Document, LeftOut, Operation
from ess.openapi.operations import Operations
from ess.openapi.schemas import Types
from ess.openapi.writing import Noted, as_yaml, snake
from ess.semantics import misfit

HEADER, DOMAIN, BINDING = "system.yaml", "api.yaml", "http.yaml"
_LANGUAGE = "ess/37"


@frozen
class Draft:
    files: Mapping[str, str]
    """The text of each, by name."""
    model: Model
    operations: int
    """How many the document has."""
    operations_left_out: Mapping[str, str]
    """Why, by method and path."""
    left_out: Mapping[str, int]
    """Of the operations that were drafted: how many parts, by kind."""
    base_path: str
    """What the document's first server puts before each path."""


def draft(path: str, system: str | None = None) -> Draft:
    """`path` is a file or a URL. Without `system`, it is named after the document's title."""
    document, left_out = Document(path), Counter[str]()
    system = system or snake(str(pointed_at(document.root, "/info/title") or ""), "service")
    types = Types(document, f"{system}.api", left_out)
    operations = Operations(document, types, system, left_out)
    skipped = _add_all(document, operations)
    if not operations.routes:
        why = "".join(f"; {name}: {cause}" for name, cause in list(skipped.items())[:3])
        raise FileError(f"{path}: has no operation that can be drafted{why}")
    actor = types.new_name("Client") if operations.secured else None
    header = as_yaml(Noted({"format": _LANGUAGE, "system": system, "version": "v1"}))
    domain = _domain(system, types, operations, actor, skipped)
    files = {HEADER: header, DOMAIN: as_yaml(domain)}
    model = load_texts(files)
    if _add_examples(model, operations, types.samples):
        files[DOMAIN] = as_yaml(domain)
        model = load_texts(files)
    files[BINDING] = as_yaml(_binding(system, operations, actor))
    count = len(operations.routes) + len(skipped)
    return Draft(files, model, count, skipped, dict(left_out.most_common()), _base_path(document))


def _add_all(document: Document, operations: Operations) -> dict[str, str]:
    """Views come first, so that commands find the entities that they list."""
    skipped: dict[str, str] = {}
    commands: list[Operation] = []
    for path in (each for each in document.root["paths"] if not each.startswith("x-")):
        try:
            siblings = list(document.operations(path))
        except LeftOut as unsaid:
            skipped[path], siblings = str(unsaid), []
        for operation in siblings:
            # What cannot be a view gets its say as a command.
            with suppress(LeftOut):
                if operations.add_view(operation, siblings):
                    continue
            commands.append(operation)
    for operation in commands:
        try:
            operations.add_command(operation)
        except LeftOut as unsaid:
            skipped[str(operation)] = str(unsaid)
    return skipped


def _domain(
    system: str, types: Types, operations: Operations, actor: str | None, skipped: Mapping[str, str]
) -> Noted:
    client = Noted({"name": actor, "may": operations.secured}, ["TODO: split this into the service's roles."])
    lists = {
        "types": types.declared,
        "entities": operations.entities,
        "commands": operations.commands,
        "errors": [Noted({"name": operations.not_found})] if operations.not_found else [],
        "views": operations.views,
        "actors": [client] if actor else [],
    }
    notes = [
        "Drafted from an OpenAPI document, which says what goes in and comes out, and not what happens.",
        "Each TODO marks something that only a person can add.",
        *(f"Left out: {name}, for {cause}" for name, cause in skipped.items()),
    ]
    return Noted({"domain": f"{system}.api", **lists}, notes)


def _binding(system: str, operations: Operations, actor: str | None) -> Noted:
    headers = {DEFAULT: operations.required_headers} if operations.required_headers else {}
    if actor is not None:
        headers[actor] = operations.required_headers | operations.credentials
    error = Noted(
        {}, ["TODO: if an error's body names it, point there: `error: {name: /code, fields: /details}`."]
    )
    reset = (
        "TODO: once a command stores anything, empty the service before each scenario: add "
        "`reset: [python, reset.py]` or `reset: {method: post, path: /test/reset}`."
    )
    target = Noted({"error": error, "headers": headers or None}, [reset])
    return Noted(
        {"type": FORMAT, "specification": {"system": system}, "routes": operations.routes, "target": target}
    )


def _base_path(document: Document) -> str:
    with suppress(ValueError):
        return urlsplit(str(pointed_at(document.root, "/servers/0/url") or "")).path.rstrip("/")
    return ""


def _add_examples(model: Model, operations: Operations, samples: Mapping[str, Value]) -> bool:
    """A suite starts from an input's `example`, which here meets what its type cannot say."""
    added = False
    for command in operations.commands:
        name = command["name"]
        for written, field in zip(command.get("input", ()), model.commands[name].input, strict=True):
            stated = operations.examples.get((name, field.name))
            for example in (stated, _sampled(model, field, samples)):
                if example is not None and not misfit(model, field.type, example):
                    written["example"], added = example, True
                    break
    return added


def _sampled(model: Model, field: Field, samples: Mapping[str, Value]) -> Value:
    if not samples.keys().isdisjoint(model.types_reached([field.type])):
        with suppress(NoValueError, LimitError):
            return _with_samples(model, field.type, valid_value(model, field.type, field.name), samples)
    return None


def _with_samples(model: Model, type_ref: TypeRef, value: Value, samples: Mapping[str, Value]) -> Value:
    if value is None:
        return None
    if isinstance(type_ref, Named) and type_ref.name in samples:
        return samples[type_ref.name]
    match shape := model.types[type_ref.name].body if isinstance(type_ref, Named) else type_ref:
        case OptionalOf() | Newtype():
            return _with_samples(model, shape.of, value, samples)
        case ListOf():
            return [_with_samples(model, shape.of, item, samples) for item in value]
        case Struct():
            present = [each for each in shape.fields if value.get(each.name) is not None]
            return {each.name: _with_samples(model, each.type, value[each.name], samples) for each in present}
    return value
