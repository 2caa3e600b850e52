import inspect
import shutil
import sys
from collections import Counter

from ess import files
from tests.regen.support import LEAFLET, QUOTE, RATES


def moved(folder, name):
    found = folder.status()["moved"][name]
    return found["cause"], [tuple(position.values()) for position in found["positions"]]


def test_the_example_is_up_to_date(parcels):
    assert parcels.status() == {"errors": [], "artifacts": {LEAFLET: [], QUOTE: [], RATES: []}}
    assert parcels.ok("status") == "3 artifacts: 3 up to date.\n"
    assert f"{RATES} (parcels/rates.py): up to date" in parcels.ok("status", "--all")


def test_private_text_and_other_subsections_do_not_count(parcels):
    parcels.edit_node("parcels", "Floats", "Fractions")
    parcels.edit_node("parcels", "What it costs", "The price")
    parcels.edit_node("glossary", "whole grams", "grams")
    assert parcels.owed() == {QUOTE: ["stale"]}
    assert parcels.regen("status").exit_code == 4


def test_it_says_what_moved_and_whose_it_is(parcels):
    parcels.change_two_words()
    parcels.edit("terms.txt", "liquids", "plants")
    parcels.edit_node("glossary", "whole grams", "grams")
    assert moved(parcels, RATES) == ("own", [("AGENT[SPEC/parcels/rates]", "changed", "own")])
    assert moved(parcels, QUOTE) == ("cascade", [("SPEC/glossary", "changed", "dependency")])
    assert moved(parcels, LEAFLET) == ("cascade", [("INPUT[EXTERNAL/terms.txt]", "changed", "input")])


def test_an_inherited_constraint_is_part_of_the_own_spec(parcels):
    parcels.edit_node("parcels", "# Public\n", "")
    assert moved(parcels, QUOTE) == ("own", [("SPEC/parcels", "removed", "inherited")])


def test_without_a_cache_the_cause_is_unknown(parcels):
    shutil.rmtree(parcels.tree / ".cache")
    parcels.change_two_words()
    assert moved(parcels, RATES) == ("unknown", [])


def test_stale_hides_neither_modified_nor_missing(parcels):
    parcels.edit_node("parcels", "EUR", "CHF")
    parcels.edit("leaflet.md", "liquids", "plants")
    (parcels.root / "parcels/quote.py").unlink()
    assert parcels.owed() == {LEAFLET: ["stale", "modified"], QUOTE: ["stale", "missing"], RATES: ["stale"]}


def test_an_artifact_whose_dependency_is_not_there_is_missing(parcels):
    (parcels.root / "parcels/rates.py").unlink()
    assert parcels.owed() == {QUOTE: ["missing"], RATES: ["missing"]}
    assert f"it needs {RATES}" in parcels.refusal("chain", QUOTE)


def test_an_entry_without_a_node_or_an_output_is_an_orphan(parcels):
    shutil.rmtree(parcels.tree / "parcels/leaflet")
    parcels.edit_node("parcels/quote", "output: parcels/quote.py\n", "")
    assert parcels.owed() == {LEAFLET: ["orphan"], QUOTE: ["orphan"]}


def test_each_file_is_read_once_and_none_is_written(parcels, monkeypatch):
    parcels.edit_node("parcels", "EUR", "CHF")
    before = sorted(parcels.root.rglob("*"))
    reads = Counter()
    read_bytes = files.read_bytes
    monkeypatch.setattr(
        files, "read_bytes", lambda path, limit: reads.update([path]) or read_bytes(path, limit=limit)
    )
    assert len(parcels.owed()) == 3
    assert set(reads.values()) == {1}
    assert {*parcels.tree.rglob("_node.md"), parcels.root / "parcels/rates.py"} < set(reads)
    assert sorted(parcels.root.rglob("*")) == before


def test_a_long_line_of_dependencies_needs_no_recursion(folder):
    for index in range(200):
        folder.node(f"n{index}", depends_on=f"SPEC/n{index + 1}")
    folder.node("n200")
    folder.ok("status")
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(len(inspect.stack(0)) + 100)
    try:
        assert folder.ok("status") == "0 artifacts.\n"
    finally:
        sys.setrecursionlimit(limit)
