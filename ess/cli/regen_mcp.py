"""The format's eight MCP tools, under the server name and with the result texts that its users rely on."""

from __future__ import annotations

import functools
from collections.abc import Callable
from pathlib import Path

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError

from ess.errors import EssError
from ess.regen import cache, steps
from ess.regen.context import Delta, Showing
from ess.regen.project import Project, RegenError
from ess.regen.status import survey
from ess.report import regen as report
from ess.version import VERSION

_DUMP = "dump_chain.xml"
_LARGE_RESULT = {"anthropic/maxResultSizeChars": 500_000}


class _Tools:
    """The docstrings are what the client's model reads."""

    def __init__(self, root: Path, delta: Delta) -> None:
        self._root = root
        self._delta = delta
        # Kept here as well as on disk, where another process may show the same node a newer chain.
        self._shown: dict[str, Showing] = {}

    @property
    def _project(self) -> Project:
        return Project(self._root)

    def load_chain(self, logical_name: str) -> str:
        """The whole specification of one node, such as SPEC/a/b, with what has changed in it."""
        target = steps.find(self._project, logical_name)
        context = steps.show(target, self._delta)
        self._shown[target.chain.name] = context.showing
        return context.text

    def write_file(self, logical_name: str, content: str) -> str:
        """Write the node's whole output file, and record it against the chain that load_chain gave.

        If the specification has a gap or a contradiction, do not guess: as content, give a line that starts
        with `SPEC QUESTION:` and asks what has to be settled.
        """
        encoded = content.encode(errors="surrogatepass")
        outcome = steps.write(self._project, logical_name, encoded, is_whole=True, shown=self._shown)
        if not outcome.is_kept:
            raise RegenError(f"not written: {report.outcome_text(outcome)}")
        return f"wrote {outcome.path}" + (outcome.detail and f"\n{outcome.detail}: load the chain again")

    def accept(self, logical_name: str) -> str:
        """Record the node's file, as it is, as up to date. Given an orphan's name, drop its entry."""
        return report.accepted_text(steps.accept(self._project, logical_name))

    def dump_chain(self, logical_name: str) -> str:
        """Save what load_chain would give in dump_chain.xml, and under code-from-spec/.dump/."""
        steps.dump(steps.find(self._project, logical_name), self._delta, also=_DUMP)
        return f"wrote {_DUMP}"

    def reconstruct_cache(self) -> str:
        """Fill the cache from the current tree, and from git history for artifacts that are stale."""
        return report.rebuilt_line(cache.rebuild(self._project))

    def prune_cache(self) -> str:
        """Delete cached chains and content that the manifest does not lead to."""
        return report.pruned_text(cache.prune(self._project))

    def validate_specs(self) -> str:
        """List format errors, cycles, and artifacts that are stale, modified, missing or orphans, by rank."""
        return report.validation_text(survey(self._project))

    def version(self) -> str:
        """The version of this server."""
        return VERSION


def build_server(root: Path, delta: Delta) -> MCPServer:
    tools = _Tools(root, delta)
    server = MCPServer("framework-mcp", version=tools.version(), log_level="WARNING")
    server.add_tool(_refusing(tools.load_chain), meta=_LARGE_RESULT, structured_output=False)
    for tool in (
        tools.write_file,
        tools.accept,
        tools.dump_chain,
        tools.reconstruct_cache,
        tools.prune_cache,
        tools.validate_specs,
        tools.version,
    ):
        server.add_tool(_refusing(tool), structured_output=False)
    return server


def _refusing(tool: Callable[..., str]) -> Callable[..., str]:
    """The SDK passes on the message of a `ToolError`, and hides that of any other exception."""

    @functools.wraps(tool)
    def call(**arguments: str) -> str:
        try:
            return tool(**arguments)
        except EssError as problem:
            raise ToolError(str(problem)) from problem

    return call
