"""A pattern that can match no change would leave the gate open for good."""

import pytest

from tests.support import PAIR, ess


@pytest.mark.parametrize(
    ("pattern", "status"),
    [
        ("actor", 4),
        ("actor/", 4),
        ("type/bikes.fleet.Frame", 4),
        ("type/bikes.fleet.Frame/variant-added", 4),
        ("type/bikes.fleet.Frame/variant-a*", 4),
        ("*/grant-added/*", 4),
        ("*/grant-*", 4),
        ("type/bikes.fleet.Frame/variant-removed", 0),
        ("view/*/filter-changed", 0),
    ],
)
def test_a_pattern_matches_an_id_or_all_that_is_under_it(pattern, status):
    assert ess("diff", *PAIR, "--no-prove", "--fail-on", pattern).exit_code == status


@pytest.mark.parametrize(
    ("pattern", "advice"),
    [
        ("actors/*", "did you mean `actor/*`"),
        ("act", "did you mean `actor/*`"),
        ("zzz", "choose from"),
        ("type/bikes.fleet.Frame/variant-add", "did you mean `variant-added`"),
        ("type/bikes.fleet.Frame/variant-add/*", "did you mean `variant-added`"),
        ("type/bikes.fleet.Frame/grant-*", "kind of type change"),
        ("*/grant-adedd/*", "did you mean `grant-added`"),
    ],
)
def test_a_pattern_that_can_match_nothing_is_refused(pattern, advice):
    result = ess("diff", *PAIR, "--fail-on", pattern)
    assert (result.exit_code, advice in " ".join(result.stderr.split())) == (2, True), result.stderr


@pytest.mark.parametrize(
    ("pattern", "is_doubted"),
    [
        ("type/bikes.fleet.Fram", True),
        ("type/bikes.fleet.Fram/*", True),
        ("type/bikes.flet.*", True),
        ("type/bikes.fleet.Fram*", False),
        ("type/bikes.fleet.Frame/*", False),
        ("type/*", False),
    ],
)
def test_a_subject_that_neither_revision_declares_is_a_warning(pattern, is_doubted):
    told = ess("diff", *PAIR, "--no-prove", "--fail-on", pattern).stderr
    assert ("matches no type of either revision" in told) == is_doubted
