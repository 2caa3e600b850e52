"""Rules that can never apply are found."""

import pytest

import ess
from ess.logic.lint import lint
from tests.support import LIBRARY, kiln


@pytest.mark.parametrize(
    ("swap", "code", "words"),
    [
        (("height >= 1", "height >= 1, height < 1"), "unsatisfiable", "k.s.Size"),
        (("[firings >= 0]", "[firings > 0, firings < 1]"), "unsatisfiable", "k.s.Pot"),
        (("state == Dry", "[state == Dry, state == Wet]"), "unsatisfiable", "k.s.Waiting"),
        (("height > 50", "height < 1"), "unsatisfiable", "too-tall"),
        (("height > 50", "height > 0"), "shadowed_outcome", "`too-tall` always wins"),
    ],
)
def test_rules_that_can_never_apply(swap, code, words):
    first, *_ = lint(kiln(*swap))
    assert first.code == code
    assert words in first.message


def test_a_sound_specification_has_no_warning():
    assert [*lint(kiln()), *lint(ess.load(LIBRARY))] == []


def test_a_precondition_that_is_refused_is_a_warning():
    (found,) = lint(kiln("level == 0, accepts: nothing", "level == 1, error: k.s.Done"))
    assert "the precondition `k.s.Ping` is refused, by `quiet`" in found.message
