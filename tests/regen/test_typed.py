"""Positions that are taken from an ESS specification."""

import shutil

import pytest

from tests.support import KILN

NAME = "ARTIFACT/firing"


@pytest.fixture
def pottery(folder):
    folder.put("spec/system.yaml", KILN)
    folder.node(
        "firing", "# Agent\nWrite the handler.\n", depends_on=["ESS/spec(k.s.Fire)"], output="firing.py"
    )
    folder.ok("chain", NAME)
    folder.ok("write", NAME, stdin="pass\n")
    return folder


def test_it_brings_in_the_construct_and_what_it_depends_on(pottery):
    chain = pottery.regen("chain", NAME).stdout
    assert all(
        f"\n{each}\n" in chain
        for each in ("command k.s.Fire", "entity k.s.Pot", "type k.s.Size", "error k.s.Cracked")
    )
    assert "k.s.Throw" not in chain


@pytest.mark.parametrize(
    "swap",
    [
        ("types:", "# The types.\ntypes:"),
        ("height >= 1", "height>=1"),
        ("{name: k.s.PotFired}", "{name: k.s.PotFired, naming: {wire: PotFired}}"),
        (
            "- {name: dry, from: [Wet], to: Dry}\n        - {name: soak, from: [Dry], to: Wet}",
            "- {name: soak, from: [Dry], to: Wet}\n        - {name: dry, from: [Wet], to: Dry}",
        ),
        ("height > 50", "height > 60"),
    ],
)
def test_what_does_not_concern_it_leaves_it_up_to_date(swap, pottery):
    pottery.edit("spec/system.yaml", *swap)
    assert pottery.regen("status").exit_code == 0


TYPED = """\
<typed_changes name="ESS/spec(k.s.Fire)">
type/k.s.Size/invariants-changed: invariant is `height >= 2`, was `height >= 1`
  -> entity k.s.Pot has a field of type k.s.Size
  -> outcome k.s.Fire/fired acts on entity k.s.Pot
  -> outcome k.s.Fire/fired is a branch of command k.s.Fire
  call: Throw\
"""


def test_a_real_change_arrives_typed_with_its_path(pottery):
    pottery.edit("spec/system.yaml", "height >= 1", "height >= 2")
    pottery.edit("spec/system.yaml", "height > 50", "height > 60")
    pottery.ok("cache", "prune")
    assert TYPED in pottery.regen("chain", NAME).stdout
    assert "invariants-changed" in pottery.regen("status").stdout


def test_git_brings_back_the_old_specification(pottery):
    pottery.git("init")
    pottery.commit()
    pottery.edit("spec/system.yaml", "height >= 1", "height >= 2")
    shutil.rmtree(pottery.tree / ".cache")
    assert "typed_changes" not in pottery.regen("chain", NAME).stdout
    pottery.ok("cache", "rebuild")
    assert TYPED in pottery.regen("chain", NAME).stdout


@pytest.mark.parametrize(
    ("position", "words"),
    [
        ("ESS/spec(k.s.Fier)", "did you mean `k.s.Fire`"),
        ("ESS/gone(k.s.Fire)", "no such file"),
        ("ESS/../x(a)", "outside"),
    ],
)
def test_a_position_that_names_nothing_is_an_error(position, words, pottery):
    pottery.edit_node("firing", "ESS/spec(k.s.Fire)", position)
    result = pottery.regen("status")
    assert (result.exit_code, words in result.output) == (1, True)
