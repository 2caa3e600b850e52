"""What an `ess-http/1` file may hold, and reading one. An attribute of these classes is a key."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from ess.compiler import limits
from ess.compiler.diagnostics import Code, Diagnostic, Hint, Nearest, Severity, SpecificationError
from ess.compiler.nodes import Step
from ess.compiler.source_file import SourceFile
from ess.compiler.structuring import structure
from ess.compiler.syntax import Data, Record
from ess.files import read_text
from ess.model.refs import Location

FORMAT = "ess-http/1"
Method = Literal["get", "post", "put", "patch", "delete"]
_NONE: Mapping[str, Any] = {}


class Challenge(Record):
    scheme: str
    params: Data = None


class Header(Record):
    literal: str | None = None
    source: str | None = None
    challenge: Challenge | None = None


class Redirect(Record):
    location: str
    mode: Literal["query", "fragment"] = "query"
    parameters: Mapping[str, Header] = _NONE


class Answer(Record):
    status: int
    body: Data = None
    encoding: Literal["json", "text"] = "json"
    headers: Mapping[str, Header] = _NONE
    redirect: Redirect | None = None


class Refusals(Record):
    malformed: Answer | None = None
    not_granted: Answer | None = None
    too_large: Answer | None = None
    unauthenticated: Answer | None = None
    unfinished: Answer | None = None


class Part(Record):
    filename: str | None = None
    media_type: str | None = None
    media_types: tuple[str, ...] = ()


class Request(Record):
    encoding: Literal["json", "form", "query", "multipart"] = "json"
    unknown: Literal["refuse", "ignore"] = "refuse"
    body: str | None = None
    query: tuple[str, ...] = ()
    parts: Mapping[str, Part] = _NONE


class Route(Record):
    command: str | None = None
    view: str | None = None
    method: Method
    path: str
    parameters: Mapping[str, str] = _NONE
    request: Request | None = None
    outcomes: Mapping[str, Answer] = _NONE
    errors: Answer | None = None
    alike: tuple[tuple[str, ...], ...] = ()
    body: Data = None
    empty: Answer | None = None
    refusals: Refusals | None = None
    # These tell a server or a document what to do, and change no request that a suite sends.
    authentication: Data = None
    representations: Data = None
    limits: Data = None
    operation_id: str | None = None


class Hook(Record):
    """A route that a service offers to tests alone."""

    method: Method = "post"
    path: str


class ErrorPointers(Record):
    name: str | None = None
    fields: str | None = None


class Settings(Record):
    """The key `target`."""

    reset: Data = None
    headers: Mapping[str, Mapping[str, str]] | None = None
    error: ErrorPointers | None = None
    decimals: Literal["string", "number"] | None = None
    version: str = "unversioned"
    settled: bool = False
    events: Hook | None = None
    invocations: Hook | None = None
    force: Hook | None = None
    redeliver: Hook | None = None


class Specification(Record):
    system: str | None = None
    version: str | None = None
    source_digest: str | None = None


class Document(Record):
    type: Literal["ess-http/1"]
    specification: Specification | None = None
    routes: tuple[Route, ...] = ()
    refusals: Refusals | None = None
    target: Settings = Settings()
    authentication: Data = None
    limits: Data = None
    refines: str | None = None
    servers: Data = None


class Binding:
    """A file's content, and the mistakes found in it so far. Without a file, it binds nothing."""

    def __init__(self, path: str | os.PathLike[str] | None) -> None:
        self._name, self._mistakes = os.fspath(path or ""), list[Diagnostic]()
        self.folder = Path(self._name).absolute().parent
        text = f"type: {FORMAT}" if path is None else read_text(Path(path), limit=limits.FILE_BYTES)
        self._file = SourceFile(text)
        for flaw in self._file.document.flaws:
            self._add(flaw.code, flaw.message, flaw.position, flaw.hint)
        self.raise_mistakes()
        self.document: Document = self.structured(self._file.document.root or {}, Document)
        self.raise_mistakes()

    def structured(self, node: Any, cls: Any, *steps: Step) -> Any:
        result, oddities = structure(node, cls, mend=True)
        for each in oddities:
            way = (*steps, *each.steps, *each.below)
            if way[:1] == ("target",) and each.code is Code.INVALID_VALUE:
                # What was found there may be a credential.
                self.refuse(each.message.partition(", and found")[0], *way)
            else:
                self.refuse(each.message, *way, hint=each.hint, code=each.code or Code.UNKNOWN_KEY)
        return result

    def refuse(self, message: str, *steps: Step, hint: Hint = None, code: Code = Code.INVALID_VALUE) -> None:
        self._add(code, message, self._file.position(steps, of_key=code is Code.UNKNOWN_KEY), hint)

    def raise_mistakes(self) -> None:
        if self._mistakes:
            in_order = sorted(dict.fromkeys(self._mistakes), key=lambda each: each.location or ())
            raise SpecificationError(in_order[: limits.DIAGNOSTICS])

    def _add(self, code: Code, message: str, position: tuple[int, int], hint: Hint) -> None:
        """The line itself is not quoted, since it may hold a credential."""
        advice = hint.text() if isinstance(hint, Nearest) else hint
        self._mistakes.append(
            Diagnostic(Severity.ERROR, code, message, Location(self._name, *position), hint=advice)
        )
