import shutil

import pytest

import ess.git
from tests.regen.support import AGENT, QUOTE, RATES, Folder


def delete(cache):
    shutil.rmtree(cache)


def corrupt(pattern):
    def damage(cache):
        for file in cache.glob(pattern):
            file.write_bytes(b"\xff" + file.read_bytes()[40:])

    return damage


def replace_with_a_file(cache):
    shutil.rmtree(cache)
    cache.write_text("in the way")


@pytest.mark.parametrize(
    "damage", [delete, corrupt(".chains/.*"), corrupt(".content/.*"), replace_with_a_file]
)
def test_regeneration_works_without_the_cache(parcels, damage):
    parcels.change_two_words()
    damage(parcels.tree / ".cache")
    chain = parcels.ok("chain", RATES)
    assert "<existing_artifact>" in chain
    assert "disposition" not in chain and "previous" not in chain
    result = parcels.regen("run", "--agent", AGENT, RATES)
    assert (result.exit_code, parcels.log()[0]["mode"]) == (0, "uncached")
    assert ("git fetch --unshallow" in result.stderr) == (damage is not replace_with_a_file)


def test_a_run_in_a_fresh_clone_knows_what_moved(parcels, monkeypatch):
    parcels.git("init")
    parcels.commit()
    parcels.change_two_words()
    parcels.commit()
    parcels.git("clone", ".", "../clone")
    clone = Folder(parcels.root.parent / "clone")
    monkeypatch.setenv("GIT_DIR", str(parcels.root / "elsewhere"))
    assert clone.run() == {RATES: "written", QUOTE: "unchanged"}
    assert [(line["mode"], line["cause"]) for line in clone.log()] == [
        ("previous", "own"),
        ("previous", "cascade"),
    ]


def test_rebuild_mends_what_is_damaged_and_only_that(parcels):
    assert "0 content files written, 0 chain files written" in parcels.ok("cache", "rebuild")
    corrupt(".c*/.*")(parcels.tree / ".cache")
    assert "3 entries processed, 9 content files written, 3 chain files" in parcels.ok("cache", "rebuild")


def test_rebuild_finds_old_chains_in_git(parcels):
    repository = Folder(parcels.root.parent)
    repository.git("init")
    repository.commit()
    parcels.change_two_words()
    repository.commit()
    parcels.edit("parcels/rates.py", "price", "cost")
    parcels.ok("accept", RATES)
    parcels.edit_node("parcels/rates", "450", "460")
    # This commit records a chain that only the one before it holds.
    repository.commit()
    expected = [parcels.ok("chain", name) for name in (RATES, QUOTE)]
    assert all("<previous_" in chain for chain in expected)
    delete(parcels.tree / ".cache")
    assert parcels.ok("cache", "rebuild").count("old chain found in commit") == 2
    assert [parcels.ok("chain", name) for name in (RATES, QUOTE)] == expected


@pytest.mark.parametrize("has_repository", [False, True])
def test_rebuild_says_what_it_could_not_find(parcels, has_repository):
    parcels.change_two_words()
    if has_repository:
        parcels.git("init")
        parcels.commit()
    delete(parcels.tree / ".cache")
    assert f"{RATES}: old chain not found in git" in parcels.ok("cache", "rebuild")


def test_prune_keeps_what_a_stale_artifact_needs(parcels):
    parcels.change_two_words()
    expected = parcels.ok("chain", RATES)
    assert parcels.ok("cache", "prune") == "pruned cache: 1 chain files deleted, 1 content files deleted\n"
    assert parcels.ok("chain", RATES) == expected


@pytest.mark.parametrize("place", ["../elsewhere", "elsewhere"])
def test_a_linked_cache_leads_to_no_deletion(parcels, place):
    parcels.put(f"{place}/.keep", "mine")
    delete(parcels.tree / ".cache/.content")
    (parcels.tree / ".cache/.content").symlink_to(parcels.root / place)
    parcels.regen("cache", "prune")
    assert parcels.read(f"{place}/.keep") == "mine"


def test_git_sees_none_of_the_working_files(parcels):
    parcels.git("init")
    parcels.commit()
    parcels.change_two_words()
    parcels.ok("chain", "--dump")
    parcels.run()
    parcels.commit()
    tracked = ess.git.text(parcels.root, "ls-files", "code-from-spec/.*")
    assert tracked == "code-from-spec/.manifest"
