"""Files as released versions wrote them. Every later version must open them."""

import json
import shutil

import pytest

from tests.regen.support import LEAFLET, QUOTE, RATES
from tests.support import ROOT

STORED = ROOT / "tests/stored_formats/regen"
STATE = "code-from-spec/.regen"


def stored(name):
    return (STORED / name).read_text(encoding="utf-8")


def test_manifest(folder):
    folder.node("other")
    folder.put("code-from-spec/.manifest", stored("manifest-v5"))
    assert folder.owed() == {name: ["orphan"] for name in (LEAFLET, QUOTE, RATES)}


def test_a_typed_position_keeps_its_hash(folder):
    shutil.copytree(STORED / "typed", folder.root)
    assert folder.status()["artifacts"] == {"ARTIFACT/command": [], "ARTIFACT/whole": []}


def test_log(parcels):
    parcels.put(f"{STATE}/log.jsonl", stored("log-1.jsonl"))
    modes = json.loads(parcels.ok("stats", "--format", "json"))["modes"]
    assert {mode: each["unchanged_rate"] for mode, each in modes.items()} == {"previous": 1, "words": 0}


def test_history_and_note(folder):
    shutil.copytree(STORED / "history-1", folder.root)
    (folder.tree / "state").rename(folder.root / STATE)
    assert folder.status()["notes"] == {"ARTIFACT/a": {"kind": "question", "text": "Why?", "answer": None}}
    folder.ok("restore")
    assert (folder.read("a.txt"), folder.owed()) == ("one\n", {"ARTIFACT/a": ["stale"]})


def test_record_of_what_was_shown(parcels):
    parcels.ok("chain", LEAFLET)
    [record] = (parcels.root / STATE).glob("shown/*")
    parcels.put(record, stored("shown-1.json"))
    parcels.ok("write", LEAFLET, stdin="&#60;entry>\n")
    assert (parcels.read("leaflet.md"), parcels.owed()) == ("<entry>\n", {LEAFLET: ["stale"]})


def test_record_of_an_unfinished_write(parcels):
    parcels.put("new/out.txt", "hi\n")
    parcels.put(f"{STATE}/pending.json", stored("pending-1.json"))
    assert parcels.owed() == {}
    assert not (parcels.root / "new").exists()


@pytest.mark.parametrize(
    ("name", "path", "verb"),
    [("log-1.jsonl", "log.jsonl", "stats"), ("pending-1.json", "pending.json", "status")],
)
def test_a_later_version_is_refused(parcels, name, path, verb):
    parcels.put(f"{STATE}/{path}", stored(name).replace('/1"', '/2"'))
    assert "this release reads ess-regen-" in parcels.refusal(verb)
