"""Run a command-line coding agent once: a prompt in, text out.

`claude` and `codex` are known by name, and are started confined: in an empty folder, with no tools and no
saved session, and with their result as JSON, in which an answer that was cut short shows.
"""

from __future__ import annotations

import contextlib
import json
import os
import shlex
import shutil
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO, Any

from attrs import evolve, frozen

from ess import files, processes
from ess.errors import EssError, NotTextError
from ess.files import MEGABYTE

OUTPUT_LIMIT = 32 * MEGABYTE
_MESSAGE_BYTES = 1000
_DETAILS_BYTES = 16_000
_POLL_SECONDS = 0.05
_SCRATCH = "ess-agent-"

Schema = Mapping[str, Any]

_CLAUDE_FLAGS = (
    *("--print", "--output-format", "json", "--no-session-persistence"),
    *("--tools", "", "--strict-mcp-config", "--safe-mode", "--disable-slash-commands"),
)
# Even with no tools, Claude Code sends along any file that the prompt spells as `@path`.
_CLAUDE_VARIABLES = {"CLAUDE_CODE_DISABLE_ATTACHMENTS": "1", "CLAUDE_CODE_DISABLE_FILE_MENTIONS": "1"}

_CODEX_FLAGS = ("--json", "--ephemeral", "--skip-git-repo-check", "--sandbox", "read-only")
_CODEX_FEATURES = (
    *("shell_tool", "unified_exec", "view_image", "image_generation", "browser_use", "computer_use"),
    *("multi_agent", "multi_agent_v2", "apps", "plugins", "hooks", "goals", "sleep_tool", "tool_suggest"),
)
_CODEX_SETTINGS = (
    'approval_policy="never"',
    'web_search="disabled"',
    "agents.enabled=false",
    "project_doc_max_bytes=0",
    "skills.include_instructions=false",
    "tools.experimental_request_user_input.enabled=false",
    "tools.update_plan.enabled=false",
)
# No flag takes away the tools that Codex's catalog gives to each model.
_CODEX_MODEL_TOOLS: dict[str, object] = {
    "tool_mode": None,
    "apply_patch_tool_type": None,
    "multi_agent_version": None,
    "experimental_supported_tools": [],
}


class AgentError(EssError):
    """A command could not start, failed, ran out of time, or gave no usable answer."""

    def __init__(self, message: str, details: str | None = None) -> None:
        super().__init__(message)
        self.details = details or message
        """The message, with more of what the command printed."""


def split_command(command: str) -> list[str]:
    """The words of a command line. No shell ever sees it."""
    try:
        words = shlex.split(command)
    except ValueError as problem:
        raise AgentError(f"cannot read the command `{command}`: {problem}") from problem
    if not words:
        raise AgentError("the command is empty")
    return words


def is_named(command: str) -> bool:
    """Whether this is `claude` or `codex`, perhaps with options, and not a command line for batch use."""
    program, *options = split_command(command)
    batch_words = {"claude": {"-p", "--print"}, "codex": {"exec", "e"}}
    return program in batch_words and batch_words[program].isdisjoint(options)


def object_schema(**properties: Schema) -> Schema:
    """A JSON Schema that both agents take: every key is required, and no other is allowed."""
    return {
        "type": "object",
        "properties": properties,
        "required": [*properties],
        "additionalProperties": False,
    }


def run(
    command: str,
    stdin: str,
    *,
    timeout: float,
    cwd: Path | None = None,
    variables: Mapping[str, str] | None = None,
    stop: threading.Event | None = None,
) -> bytes:
    """What `command` printed, provided that it exits 0 within `timeout` seconds and before `stop` is set."""
    return (
        _Launcher(timeout, cwd or Path(), variables or {}, stop).run(split_command(command), stdin).output()
    )


def ask(
    command: str,
    prompt: str,
    *,
    timeout: float,
    schema: Schema | None = None,
    cwd: Path | None = None,
    variables: Mapping[str, str] | None = None,
    stop: threading.Event | None = None,
) -> str:
    """The agent's answer, which is never blank.

    Given a `schema`, an agent that `is_named` answers with one whole JSON object. Any other command is told
    nothing of the schema, and only it runs in `cwd`.
    """
    if is_named(command):
        with _scratch_folder() as folder:
            launcher = _Launcher(timeout, folder, variables or {}, stop)
            found = _ask_by_name(
                launcher, command, prompt, schema or object_schema(answer={"type": "string"})
            )
        answer = json.dumps(found) if schema else str(found["answer"])
    else:
        printed = run(command, prompt, timeout=timeout, cwd=cwd, variables=variables, stop=stop)
        try:
            answer = files.decode(printed, command)
        except NotTextError as problem:
            raise AgentError("the agent's answer is not UTF-8 text") from problem
    if not answer.strip():
        raise AgentError("the agent's answer is empty")
    return answer


@contextlib.contextmanager
def _scratch_folder() -> Iterator[Path]:
    """Locked while in use, so that one which a kill left behind is known, and removed by the next call."""
    for old in Path(tempfile.gettempdir()).glob(f"{_SCRATCH}*"):
        with contextlib.suppress(OSError), (old / "in-use").open() as lock:
            if files.lock(lock, timeout=0):
                shutil.rmtree(old)
    with tempfile.TemporaryDirectory(prefix=_SCRATCH) as name, Path(name, "new").open("w") as lock:
        files.lock(lock)
        yield Path(name, "new").rename(Path(name, "in-use")).parent


def _ask_by_name(launcher: _Launcher, command: str, prompt: str, schema: Schema) -> dict[str, Any]:
    program, *options = split_command(command)
    asker = _ask_claude if program == "claude" else _ask_codex
    try:
        found = asker(launcher, options, prompt, schema)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as problem:
        raise AgentError(f"`{program}` printed a result that cannot be read; is it up to date?") from problem
    if not isinstance(found, dict) or not found.keys() >= set(schema.get("required", ())):
        raise AgentError(f"`{program}` gave no whole answer of the form that was asked for")
    return found


def _ask_claude(launcher: _Launcher, options: list[str], prompt: str, schema: Schema) -> object:
    words = ["claude", *options, *_CLAUDE_FLAGS, "--json-schema", json.dumps(schema)]
    ended = evolve(launcher, variables={**launcher.variables, **_CLAUDE_VARIABLES}).run(words, prompt)
    result = json.loads(ended.printed if ended.printed.startswith((b"{", b"[")) else ended.output())
    if isinstance(result, list):  # With the `verbose` setting, every message comes before the result.
        result = result[-1]
    if result.get("is_error") or ended.status:
        raise AgentError(f"`claude` failed: {result.get('result') or result['subtype']}")
    return None if result.get("stop_reason") == "max_tokens" else result.get("structured_output")


def _ask_codex(launcher: _Launcher, options: list[str], prompt: str, schema: Schema) -> object:
    files.write_atomically(launcher.folder / "schema.json", json.dumps(schema))
    flags = [*_CODEX_FLAGS, "--output-schema", "schema.json", *_without_codex_tools(launcher)]
    ended = launcher.run(["codex", "exec", *options, *flags], prompt)
    events = [json.loads(line) for line in ended.printed.splitlines()]
    if events and events[-1]["type"] == "turn.failed":
        raise AgentError(f"`codex` failed: {events[-1]['error']['message']}")
    ended.output()
    items = [event["item"] for event in events if event["type"] == "item.completed"]
    if used := {item["type"] for item in items} - {"agent_message", "reasoning", "error"}:
        raise AgentError(f"`codex` used a tool, though it should have none: {', '.join(sorted(used))}")
    said = [item["text"] for item in items if item["type"] == "agent_message"]
    with contextlib.suppress(json.JSONDecodeError):
        return json.loads(said[-1]) if said and events[-1]["type"] == "turn.completed" else None
    return None


def _without_codex_tools(launcher: _Launcher) -> list[str]:
    """The user's configuration stays, for its model and provider, so each source of tools is shut by name."""
    features = [word for feature in _CODEX_FEATURES for word in ("--disable", feature)]
    catalog = json.loads(launcher.run(["codex", "debug", "models", *features]).output())
    for model in catalog["models"]:
        model.update(_CODEX_MODEL_TOOLS)
    models = launcher.folder / "models.json"
    files.write_atomically(models, json.dumps(catalog))
    servers = json.loads(launcher.run(["codex", "mcp", "list", "--json", *features]).output())
    shut = ",".join(f"{json.dumps(each['name'], ensure_ascii=False)}={{enabled=false}}" for each in servers)
    settings = [*_CODEX_SETTINGS, f"model_catalog_json={models}", f"mcp_servers={{{shut}}}"]
    return [*features, *(word for setting in settings for word in ("--config", setting))]


@frozen
class _Ended:
    program: str
    status: int
    printed: bytes
    complaint: bytes

    def output(self) -> bytes:
        """Raises unless the program succeeded."""
        if self.status == 0:
            return self.printed
        raise AgentError(self._failure(_MESSAGE_BYTES), self._failure(_DETAILS_BYTES))

    def _failure(self, size: int) -> str:
        tails = (each[-size:].decode(errors="replace").strip() for each in (self.printed, self.complaint))
        said = "\n".join(filter(None, tails))
        return f"`{self.program}` {processes.how_it_ended(self.status)}{said and ': '}{said}"


@frozen
class _Launcher:
    timeout: float
    folder: Path
    variables: Mapping[str, str]
    stop: threading.Event | None

    def run(self, words: Sequence[str], stdin: str = "") -> _Ended:
        # Files, since a pipe stays open for as long as any program that the agent left running.
        with (
            tempfile.TemporaryFile() as given,
            tempfile.TemporaryFile() as out,
            tempfile.TemporaryFile() as err,
        ):
            environment = {**os.environ, **self.variables}
            try:
                given.write(stdin.encode(errors="replace"))
                given.seek(0)
                child = processes.start_group(
                    words, stdin=given, stdout=out, stderr=err, cwd=self.folder, env=environment
                )
            except OSError as problem:
                raise AgentError(f"cannot start `{words[0]}`: {problem.strerror}") from problem
            try:
                if failure := self._wait(child, (out, err)):
                    raise AgentError(f"`{words[0]}` {failure}")
            finally:
                processes.end_group(child)
            out.seek(0)
            err.seek(0)
            return _Ended(words[0], child.returncode, out.read(), err.read())

    def _wait(self, child: subprocess.Popen[bytes], outputs: Sequence[IO[bytes]]) -> str | None:
        """Why the program has to be ended, unless it ends by itself."""
        deadline = time.monotonic() + self.timeout
        while True:
            with contextlib.suppress(subprocess.TimeoutExpired):
                child.wait(_POLL_SECONDS)
            if any(os.fstat(output.fileno()).st_size > OUTPUT_LIMIT for output in outputs):
                return f"printed more than the limit of {OUTPUT_LIMIT // MEGABYTE} MB"
            if child.returncode is not None:
                return None
            if self.stop and self.stop.is_set():
                return "was interrupted"
            if time.monotonic() > deadline:
                return f"timed out after {self.timeout:g} s"
