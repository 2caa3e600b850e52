"""Hashes, chain order and the manifest, against the format's test vector and its rules."""

import base64
import hashlib
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ess.regen.chain import with_lf

MANIFEST = (
    "code-from-spec: v5\n"
    "ARTIFACT/a/b;path:out.txt;checksum:VcpihuPk9Pul0ESDM_qZ_FpASnM;chain:spzu_yTS2zvzPo546T7GoYr4e1k\n"
)
PARENT = "# SPEC/a\n# Public\n## Rules\n\nBe brief.\n\n## Empty\n"
LEAF = "---\ninput: EXTERNAL/in.txt\noutput: out.txt\n---\n# SPEC/a/b\n# Agent\nSay hi.\n"


def put_vector(folder, save=str):
    folder.put("code-from-spec/a/_node.md", save(PARENT))
    folder.put("code-from-spec/a/b/_node.md", save(LEAF))
    folder.put("in.txt", "x")


def sha(content):
    return hashlib.sha1(content).digest()


def recorded_chain(folder):
    return base64.urlsafe_b64decode(folder.read("code-from-spec/.manifest").split("chain:")[1].strip() + "=")


def test_vector_gives_its_hashes_and_manifest(folder):
    put_vector(folder)
    assert folder.ok("write", "SPEC/a/b", stdin="hi\n") == "wrote out.txt\n"
    assert folder.read("code-from-spec/.manifest") == MANIFEST
    assert folder.read("code-from-spec/.cache/.chains/.spzu_yTS2zvzPo546T7GoYr4e1k") == (
        "SPEC/a: oowxLlu8K_y1eW6NSIc-Ge-Yoqk\n"
        "AGENT[SPEC/a/b]: CT_qoaMztu5ia_Xxezu8GSU0WYY\n"
        "INPUT[EXTERNAL/in.txt]: b8-d-9R57YJpf-5xm5-MYQoR_yo\n"
    )
    content = folder.read("code-from-spec/.cache/.content/.oowxLlu8K_y1eW6NSIc-Ge-Yoqk")
    assert content == "## Rules\nBe brief.\n\n## Empty\n"
    assert folder.status() == {"errors": [], "artifacts": {"ARTIFACT/a/b": []}}


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "\ufeff" + text,
        lambda text: text.rstrip("\n"),
        lambda text: text + "\n\n",
    ],
    ids=["crlf", "bom", "no-final-newline", "blank-lines"],
)
def test_files_as_people_save_them_give_the_same_hashes(folder, save):
    put_vector(folder, save)
    folder.put("out.txt", "hi\r\n")
    folder.put("code-from-spec/.manifest", save(MANIFEST))
    assert folder.owed() == {}


@given(st.text("a\r\n\x0b\u2028").map(str.encode))
def test_reading_follows_the_format_line_by_line(content):
    lines = content.split(b"\n")
    lines = lines[:-1] if content.endswith(b"\n") else lines
    assert with_lf(content) == b"\n".join(line.removesuffix(b"\r") for line in lines) + b"\n"


def test_positions_come_in_the_formats_order(folder):
    folder.node("top", "# Public\n## T\n")
    folder.node("x", "# Public\n## b\n## A\n## c\n")
    folder.node("x-y", "# Public\n## One\n## Two\n", output="made.txt")
    folder.put("app/(group)/page.txt", "")
    listed = [
        "SPEC/x-y(One)",
        "SPEC/x-y",
        "SPEC/x(b)",
        "EXTERNAL/app/(group)/page.txt",
        "SPEC/x(A)",
        "SPEC/x(b)",
    ]
    folder.node("top/leaf", "# Public\n## L\n", depends_on=[*listed, "ARTIFACT/x-y"], output="out.txt")
    folder.ok("write", "SPEC/x-y", stdin="made")
    assert re.findall('name="(.*)"', folder.ok("chain", "out.txt")) == [
        "SPEC/top",
        "ARTIFACT/x-y",
        "EXTERNAL/app/(group)/page.txt",
        "SPEC/x(A)",
        "SPEC/x(b)",
        "SPEC/x-y",
        "SPEC/top/leaf",
    ]


def test_empty_positions_are_not_hashed_but_an_empty_input_is_marked(folder):
    folder.node("bare")
    folder.node("a", "# Public\n## P\n# Agent\n\n", depends_on=["SPEC/bare"], input="SPEC/bare", output="o")
    folder.ok("write", "SPEC/a", stdin="x")
    assert recorded_chain(folder) == sha(sha(b"## P\n") + b"I")
    assert folder.ok("chain", "SPEC/a").endswith(
        "<instructions>\n</instructions>\n<input>\n</input>\n</chain>\n"
    )
    folder.edit_node("a", "## P", "## Q")
    assert folder.status()["moved"]["ARTIFACT/a"]["cause"] == "own"


def test_an_external_file_is_hashed_with_its_bom(folder):
    folder.put("in.txt", "\ufeffé\r\n")
    folder.node("a", depends_on="EXTERNAL/in.txt", output="o")
    folder.ok("write", "SPEC/a", stdin="x")
    assert recorded_chain(folder) == sha(sha("\ufeffé\n".encode()))


def test_manifest_is_sorted_by_name_and_not_by_line(folder):
    for name in ("a-b", "a", "B"):
        folder.node(name, output=f"{name}.txt")
        folder.ok("write", f"SPEC/{name}", stdin="x")
    assert re.findall("ARTIFACT/(.*?);", folder.read("code-from-spec/.manifest")) == ["B", "a", "a-b"]


@pytest.mark.parametrize(
    ("manifest", "line"),
    [
        (MANIFEST.replace("v5", "v6"), 1),
        (MANIFEST.replace("path:", "file:"), 2),
        (MANIFEST + "=======\n" + MANIFEST.split("\n")[1].replace("spzu", "0000"), 4),
        (b"\xff\xfe", 1),
    ],
)
def test_a_manifest_that_is_not_understood_is_never_rewritten(folder, manifest, line):
    put_vector(folder)
    folder.put("code-from-spec/.manifest", manifest)
    before = folder.snapshot()
    assert folder.errors() == [("", line, "manifest")]
    assert f".manifest:{line}:" in folder.refusal("write", "SPEC/a/b", stdin="hi\n")
    assert folder.snapshot() == before


def test_an_entry_cut_short_is_owed_again(folder):
    put_vector(folder)
    folder.put("out.txt", "hi\n")
    folder.put("code-from-spec/.manifest", MANIFEST.partition(";chain")[0])
    assert folder.owed() == {"ARTIFACT/a/b": ["missing"]}
