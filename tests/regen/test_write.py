import fcntl
import shutil

import pytest

from ess.regen import manifest
from tests.regen.support import LEAFLET, QUOTE, RATES


def test_content_is_written_verbatim_and_keeps_its_mode(parcels):
    (parcels.root / "leaflet.md").chmod(0o755)
    parcels.ok("write", LEAFLET, stdin="é\r\nno end".encode())
    assert parcels.read("leaflet.md") == "é\r\nno end"
    assert (parcels.root / "leaflet.md").stat().st_mode & 0o777 == 0o755
    assert parcels.owed() == {}


@pytest.mark.parametrize("options", [[], ["--dump"]])
def test_a_spec_edited_after_it_was_shown_leaves_the_artifact_stale(parcels, options):
    parcels.ok("chain", LEAFLET, *options)
    parcels.edit_node("parcels/leaflet", "customers", "senders")
    for content in ("first try\n", "second try\n"):
        assert "edited after its chain was shown" in parcels.regen("write", LEAFLET, stdin=content).stderr
        assert parcels.owed() == {LEAFLET: ["stale"]}
    assert "customers" in parcels.ok("chain", LEAFLET).partition("</previous_instructions>")[0]
    parcels.ok("write", LEAFLET, stdin="third try\n")
    assert parcels.owed() == {}


def test_neither_a_dump_nor_a_lost_cache_forgets_what_was_shown(parcels):
    parcels.ok("chain", LEAFLET)
    parcels.edit_node("parcels/leaflet", "customers", "senders")
    parcels.ok("chain", LEAFLET, "--dump")
    shutil.rmtree(parcels.tree / ".cache")
    parcels.ok("write", LEAFLET, stdin="new\n")
    assert parcels.owed() == {LEAFLET: ["stale"]}


@pytest.mark.parametrize("is_shown", [True, False])
def test_the_old_file_is_not_recorded_for_a_changed_spec(parcels, is_shown):
    parcels.change_two_words()
    if is_shown:
        parcels.ok("chain", RATES, "--delta", "tags")
    result = parcels.regen("write", RATES, "--force", stdin=parcels.read("parcels/rates.py") + "\n")
    assert (result.exit_code, "the same as before" in result.stderr) == (4, True)
    assert parcels.owed() == {RATES: ["stale"]}
    if is_shown:
        [line] = parcels.log()
        assert (line["mode"], line["answer"], line["suspected"], line["kept"]) == (
            "tags",
            "unchanged",
            True,
            False,
        )


def test_the_old_file_is_believed_after_a_cascade_or_when_it_was_withheld(parcels):
    parcels.edit_node("glossary", "whole grams", "grams")
    parcels.edit_node("parcels/leaflet", "customers", "senders")
    parcels.ok("write", QUOTE, stdin=parcels.read("parcels/quote.py"))
    parcels.ok("chain", LEAFLET, "--fresh")
    parcels.ok("write", LEAFLET, stdin=parcels.read("leaflet.md"))
    assert parcels.owed() == {}


def test_a_file_edited_in_place_counts_as_changed_unless_it_was_shown_so(parcels):
    parcels.edit_node("parcels/leaflet", "customers", "senders")
    parcels.edit("leaflet.md", "liquids", "plants")
    parcels.ok("chain", LEAFLET, "--force")
    assert parcels.regen("write", LEAFLET, stdin=parcels.read("leaflet.md")).exit_code == 4
    parcels.edit("leaflet.md", "plants", "seeds")
    parcels.ok("write", LEAFLET, stdin=parcels.read("leaflet.md"))
    assert parcels.owed() == {}


def test_a_hand_edit_is_overwritten_only_when_asked(parcels):
    parcels.put("leaflet.md", "mine\n")
    assert "edited by hand" in parcels.refusal("chain", LEAFLET)
    assert "edited by hand" in parcels.refusal("write", LEAFLET, stdin="theirs\n")
    assert parcels.read("leaflet.md") == "mine\n"
    parcels.ok("write", LEAFLET, "--force", stdin="theirs\n")
    assert (parcels.read("leaflet.md"), parcels.owed()) == ("theirs\n", {})


def test_a_file_that_was_never_generated_counts_as_hand_made(parcels):
    parcels.node("new", output="terms.txt")
    assert "not in the manifest" in parcels.refusal("write", "SPEC/new", stdin="theirs\n")
    parcels.ok("write", "SPEC/new", stdin=parcels.read("terms.txt"))


def test_a_renamed_node_may_replace_its_own_file(parcels):
    shutil.rmtree(parcels.tree / "parcels/leaflet")
    parcels.node("flyer", output="leaflet.md")
    parcels.ok("write", "SPEC/flyer", stdin="new\n")
    assert parcels.owed() == {LEAFLET: ["orphan"]}


def test_an_empty_artifact_is_up_to_date_but_empty_input_wipes_nothing(parcels):
    assert "the content is empty" in parcels.refusal("write", RATES, stdin="")
    parcels.node("init", output="parcels/__init__.py")
    parcels.ok("write", "SPEC/init", stdin="")
    assert (parcels.read("parcels/__init__.py"), parcels.owed()) == ("", {})


def test_content_must_be_text(parcels):
    assert "not UTF-8" in parcels.refusal("write", RATES, stdin=b"\xff")


def test_accept_clears_stale_and_modified(parcels):
    parcels.edit_node("parcels/leaflet", "customers", "senders")
    parcels.put("leaflet.md", "mine\n")
    assert parcels.ok("accept", LEAFLET) == "accepted leaflet.md\n"
    assert parcels.owed() == {}
    assert "already up to date" in parcels.refusal("accept", LEAFLET)


def test_accept_makes_an_entry_but_needs_a_file(parcels):
    expected = parcels.read(manifest.PATH)
    (parcels.root / manifest.PATH).unlink()
    for name in (RATES, QUOTE, LEAFLET):
        parcels.ok("accept", name)
    assert parcels.read(manifest.PATH) == expected
    (parcels.root / "leaflet.md").unlink()
    assert "does not exist" in parcels.refusal("accept", LEAFLET)


def test_accept_drops_an_orphan_unless_its_node_is_only_broken(parcels):
    parcels.edit_node("parcels/leaflet", "# SPEC", "# SPAC")
    assert "name_heading" in parcels.refusal("accept", LEAFLET)
    shutil.rmtree(parcels.tree / "parcels/leaflet")
    assert "dropped the entry" in parcels.ok("accept", LEAFLET)
    assert parcels.owed() == {}
    assert "liquids" in parcels.read("leaflet.md")


def test_the_manifest_lock_is_the_formats(parcels, monkeypatch):
    monkeypatch.setattr(manifest, "_LOCK_SECONDS", 0)
    before = parcels.snapshot()
    with (parcels.tree / ".manifest.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_SH)
        assert parcels.owed() == {}
        assert "holds this lock" in parcels.refusal("write", LEAFLET, stdin="new\n")
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert "holds this lock" in parcels.refusal("status")
    assert parcels.snapshot() == before


@pytest.mark.parametrize("name", [".regen", ".dump", ".manifest"])
def test_a_link_cannot_lead_a_write_outside_the_root(parcels, name):
    outside = parcels.root.parent / "outside"
    outside.mkdir()
    (parcels.tree / name).unlink(missing_ok=True)
    (parcels.tree / name).symlink_to(outside / "x")
    parcels.regen("chain", "--dump")
    parcels.regen("write", LEAFLET, "--force", stdin="new\n")
    assert list(outside.iterdir()) == []
