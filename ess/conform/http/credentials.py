"""The headers that say who is asking, and keeping what is secret in them out of reports."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterator, Mapping
from urllib.parse import quote

from attrs import field, frozen

from ess.compiler.diagnostics import Code, Nearest
from ess.compiler.nodes import Step
from ess.conform.http.binding import Binding
from ess.conform.http.wire import Wire, as_text
from ess.conform.target import Fields, Unsendable, Unsupported
from ess.model.members import Actor
from ess.model.plain import labelled, plain_value
from ess.model.scopes import field_named
from ess.model.system import Model

DEFAULT = "default"
"""In place of an actor: whoever uses what is open to all."""
_SLOT = re.compile(r"\{caller\.(?P<caller>\w+)\}|\{env\.(?P<env>\w+)\}|\$\{(?P<shell>\w+)\}", re.ASCII)
_NAME = re.compile(r"\??[\w!#$%&'*+.^`|~-]+", re.ASCII)
_VALUE = re.compile(r"([!-~]([ -~]*[!-~])?)?")
_SCHEME = re.compile(r"^(basic|bearer|token|apikey|actor) +", re.IGNORECASE)
_PUBLIC = re.compile(r"accept(-\w+)?|user-agent|host|origin", re.IGNORECASE)
_SENSITIVE = re.compile(r"auth|cookie|credential|key|pass|secret|session|signature|token", re.IGNORECASE)
_SHORTEST_SECRET = 4
_REDACTED = "<redacted>"


@frozen
class Header:
    name: str
    """One that starts with `?` is a key of the query, where some services want a credential."""
    value: str = field(repr=False)
    in_shell: str
    """The whole header as a word of a shell command, with a variable in place of each secret."""

    @property
    def is_in_query(self) -> bool:
        return self.name.startswith("?")

    @staticmethod
    def public(name: str, value: str) -> Header:
        return Header(name, value, shlex.quote(f"{name}: {value}"))


class Credentials:
    def __init__(self, model: Model, binding: Binding, wire: Wire) -> None:
        self._model, self._binding, self._wire = model, binding, wire
        self._templates = binding.document.target.headers
        self._environment: dict[str, str] = {}
        self._secrets: set[str] = set()
        for holder, templates in (self._templates or {}).items():
            if holder != DEFAULT and holder not in model.actors:
                message, hint = f"no actor `{holder}` is declared", Nearest(holder, [*model.actors, DEFAULT])
                binding.refuse(
                    message, "target", "headers", holder, hint=hint, code=Code.UNDECLARED_REFERENCE
                )
                continue
            for name, template in templates.items():
                self._check_header(
                    model.actors.get(holder), name, template, "target", "headers", holder, name
                )
        self._secrets.update(self._environment.values())

    def filled(self, template: str, *steps: Step) -> str:
        """A setting that is no secret, with its values from the environment."""
        return _SLOT.sub(lambda slot: self._from_environment(slot, *steps), template)

    def of(self, actor: str | None, caller: Fields | None = None) -> list[Header]:
        """Without an actor, the default ones."""
        if actor is None:
            return list(self._headers((self._templates or {}).get(DEFAULT, {}), {}))
        declared = self._model.actors[actor]
        if self._templates is None and not declared.attributes:
            return [Header.public("Authorization", f"Actor {actor}")]
        if self._templates is None or actor not in self._templates:
            raise Unsupported(f"the binding's `target.headers` does not say how to ask as {actor}")
        return list(self._headers(self._templates[actor], self._attributes(declared, caller or {})))

    def redacted(self, text: str) -> str:
        spellings = {each for secret in self._secrets for each in (secret, quote(secret, safe=""))}
        for secret in sorted(spellings, key=lambda each: (-len(each), each)):
            if len(secret) >= _SHORTEST_SECRET:
                text = text.replace(secret, _REDACTED)
            # A long value is cut short where it is shown, perhaps in the middle of a secret.
            for end in range(len(secret) - 1, _SHORTEST_SECRET - 1, -1) if "…" in text else ():
                text = text.replace(f"{secret[:end]}…", f"{_REDACTED}…")
        return text

    def _check_header(self, actor: Actor | None, name: str, template: str, *steps: Step) -> None:
        for slot in _SLOT.finditer(template):
            if not slot["caller"]:
                self._environment[slot[0]] = self._from_environment(slot, *steps)
            elif not field_named(actor.attributes if actor else (), slot["caller"]):
                message = f"`{actor.name if actor else DEFAULT}` has no attribute `{slot['caller']}`"
                self._binding.refuse(message, *steps, code=Code.UNKNOWN_FIELD)
        sample = _SLOT.sub(lambda slot: self._environment.get(slot[0]) or "x", template)
        if not (_NAME.fullmatch(name) and _VALUE.fullmatch(sample)):
            hint = "a header is one line of ASCII, with no space at either end"
            self._binding.refuse(f"`{name}` cannot be sent as a header", *steps, hint=hint)

    def _from_environment(self, slot: re.Match[str], *steps: Step) -> str:
        name = slot["env"] or slot["shell"] or slot[0]
        if not (value := os.environ.get(name, "").strip()):
            self._binding.refuse(f"the environment variable `{name}` is not set", *steps)
        return value

    def _attributes(self, actor: Actor, caller: Fields) -> dict[str, str]:
        """As text. A step that does not turn on an attribute may leave it out."""
        texts = {}
        for each in actor.attributes:
            label = f"caller.{each.name}"
            value = caller.get(each.name)
            if value is None and not caller:
                value = labelled(plain_value(self._model, each.type, label), label)
            if value is not None and not isinstance(value, dict | list):
                texts[each.name] = as_text(self._wire.encode(each.type, value), label)
        return texts

    def _headers(self, templates: Mapping[str, str], attributes: Mapping[str, str]) -> Iterator[Header]:
        for name, template in templates.items():
            wanted = [slot["caller"] for slot in _SLOT.finditer(template) if slot["caller"]]
            if all(each in attributes for each in wanted):
                yield self._header(name, template, {each: attributes[each] for each in wanted})

    def _header(self, name: str, template: str, attributes: Mapping[str, str]) -> Header:
        for attribute, text in attributes.items():
            if not text or not _VALUE.fullmatch(text):
                raise Unsendable(
                    f"a header cannot carry this `caller.{attribute}`: it takes ASCII text, trimmed"
                )
        value = _SLOT.sub(
            lambda slot: attributes[slot["caller"]] if slot["caller"] else self._environment[slot[0]],
            template,
        )
        has_literal_secret = any(map(str.isalnum, _SLOT.sub("", _SCHEME.sub("", template))))
        label = f"{name[1:]}=" if name.startswith("?") else f"{name}: "
        if not has_literal_secret or _PUBLIC.fullmatch(name):
            return Header(name, value, _in_shell(label + template, attributes))
        if _SENSITIVE.search(name):
            self._secrets.add(_SCHEME.sub("", value))
        variable = re.sub(r"\W", "_", name.lstrip("?")).upper()
        return Header(name, value, _in_shell(f"{label}${{{variable}}}", {}))


def _in_shell(template: str, attributes: Mapping[str, str]) -> str:
    word, start = "", 0
    for slot in _SLOT.finditer(template):
        filling = (
            _escaped(attributes[slot["caller"]]) if slot["caller"] else f"${{{slot['env'] or slot['shell']}}}"
        )
        word, start = word + _escaped(template[start : slot.start()]) + filling, slot.end()
    return f'"{word}{_escaped(template[start:])}"'


def _escaped(text: str) -> str:
    """For the inside of double quotes. An interactive shell would expand `!` even there."""
    return re.sub(r'[\\"$`]', r"\\\g<0>", text).replace("!", "\"'!'\"")
