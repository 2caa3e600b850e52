"""The MCP server, through the SDK's own client."""

import asyncio
import sys

import pytest
from mcp import Client, StdioServerParameters

from ess.cli.regen_mcp import build_server
from tests.regen.support import LEAFLET
from tests.support import ess

NODE = "SPEC/parcels/leaflet"


def converse(server, conversation, **options):
    async def connect():
        async with Client(server, **options) as client:

            async def call(tool, *, fails=False, **arguments):
                result = await client.call_tool(tool, arguments)
                [content] = result.content
                assert bool(result.is_error) == fails, content.text
                return content.text

            await conversation(client, call)

    asyncio.run(connect())


def test_all_eight_tools_work_over_stdio(parcels):
    async def conversation(client, call):
        assert client.server_info.name == "framework-mcp"
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        assert {name: list(tool.input_schema.get("properties", {})) for name, tool in tools.items()} == {
            **{name: ["logical_name"] for name in ("load_chain", "accept", "dump_chain")},
            **{name: [] for name in ("reconstruct_cache", "prune_cache", "validate_specs", "version")},
            "write_file": ["logical_name", "content"],
        }
        assert tools["load_chain"].meta == {"anthropic/maxResultSizeChars": 500000}
        assert await call("version") in ess("--version").stdout.split()
        assert await call("validate_specs") == "All specs are valid."

        parcels.edit_node("parcels/leaflet", "customers", "senders")
        assert (await call("validate_specs")).startswith(
            f"Staleness:\n  [stale] {NODE} (leaflet.md) rank=1: "
        )
        chain = await call("load_chain", logical_name=NODE)
        assert '<previous_instructions disposition="changed">' in chain
        assert await call("dump_chain", logical_name=NODE) == "wrote dump_chain.xml"
        assert parcels.read("dump_chain.xml") == parcels.read(f"code-from-spec/.dump/{NODE}.xml") == chain
        assert await call("write_file", logical_name=NODE, content='{"a":  1}') == "wrote leaflet.md"
        assert (parcels.read("leaflet.md"), parcels.owed()) == ('{"a":  1}', {})

        parcels.put("leaflet.md", "mine\n")
        assert "edited by hand" in await call("load_chain", logical_name=NODE, fails=True)
        assert "edited by hand" in await call("write_file", logical_name=NODE, content="x", fails=True)
        assert await call("accept", logical_name=NODE) == "accepted leaflet.md"
        assert "already up to date" in await call("accept", logical_name=NODE, fails=True)
        assert await call("prune_cache") == "pruned cache: 1 chain files deleted, 1 content files deleted"
        assert await call("reconstruct_cache") == (
            "reconstructed cache: 3 entries processed, 0 content files written, 0 chain files written"
        )

    server = StdioServerParameters(
        command=sys.executable, args=["-m", "ess", "regen", "mcp"], cwd=parcels.root
    )
    # With the handshake that the original server's clients use.
    converse(server, conversation, mode="legacy")


def test_a_write_is_recorded_against_the_chain_that_this_client_loaded(parcels):
    async def conversation(client, call):
        await call("load_chain", logical_name=NODE)
        parcels.edit_node("parcels/leaflet", "customers", "senders")
        parcels.ok("chain", NODE)
        assert "load the chain again" in await call("write_file", logical_name=NODE, content="new\n")
        assert parcels.owed() == {LEAFLET: ["stale"]}
        await call("load_chain", logical_name=NODE)
        assert await call("write_file", logical_name=NODE, content="newer\n") == "wrote leaflet.md"
        assert parcels.owed() == {}

    converse(build_server(parcels.root, "previous"), conversation)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "the same as before"),
        ("", "empty"),
        ("No changes required.", "talk"),
        ("SPEC QUESTION: Which senders?", "Which senders?"),
    ],
)
def test_what_is_no_new_file_leaves_the_node_stale(parcels, content, message):
    parcels.edit_node("parcels/leaflet", "customers", "senders")
    before = parcels.snapshot()
    content = parcels.read("leaflet.md") if content is None else content

    async def conversation(client, call):
        await call("load_chain", logical_name=NODE)
        assert message in await call("write_file", logical_name=NODE, content=content, fails=True)

    converse(build_server(parcels.root, "previous"), conversation)
    assert (parcels.snapshot(), parcels.owed()) == (before, {LEAFLET: ["stale"]})


def test_a_dump_replaces_no_file_of_the_tree(parcels):
    parcels.put("dump_chain.xml", "<mine/>")
    parcels.node("reader", input="EXTERNAL/dump_chain.xml")

    async def conversation(client, call):
        assert "would replace the input" in await call("dump_chain", logical_name=NODE, fails=True)

    converse(build_server(parcels.root, "previous"), conversation)
    assert parcels.read("dump_chain.xml") == "<mine/>"


def test_writes_in_parallel_lose_no_entry(folder):
    names = [f"n{index}" for index in range(8)]
    for name in names:
        folder.node(name, output=f"{name}.txt")

    async def conversation(client, call):
        await asyncio.gather(
            *(call("write_file", logical_name=f"SPEC/{name}", content=name) for name in names)
        )

    converse(build_server(folder.root, "previous"), conversation)
    assert folder.status()["artifacts"] == {f"ARTIFACT/{name}": [] for name in names}


def test_validation_lists_errors_cycles_and_orphans(parcels):
    parcels.edit_node("parcels/leaflet", "# SPEC", "# SPAC")
    parcels.edit_node("parcels/rates", "SPEC/glossary(Zones)", "ARTIFACT/parcels/quote")

    async def conversation(client, call):
        report = await call("validate_specs")
        assert report.startswith(f"Format errors:\n  [{NODE}] name_heading: ")
        assert "\nCycles:\n  SPEC/parcels/quote\n  SPEC/parcels/rates\nStaleness:\n" in report
        assert f"\n  [orphan] {LEAFLET} (leaflet.md) rank=0: " in report

    converse(build_server(parcels.root, "previous"), conversation)
