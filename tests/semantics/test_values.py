"""Which values are a type's, and what is said of the others."""

import pytest

from ess.model.data import OPEN
from ess.model.types import ListOf, Named, Primitive
from ess.semantics import misfit
from tests.support import kiln


@pytest.mark.parametrize(
    ("name", "value", "problem"),
    [
        ("Tag", "tab", None),
        ("Tag", "bat", "the value does not begin with `t`"),
        ("Tag", "tax", "the value has a character outside its alphabet"),
        ("Tag", None, "the value is absent"),
        ("Tag", OPEN, None),
        ("PotId", "pot", 'the value is "pot", which is no Uuid'),
        ("PotId", 7, "the value is 7, which is no Uuid"),
        ("Size", {"height": 1, "width": None}, None),
        ("Size", {"height": OPEN}, None),
        ("Size", {"height": 0}, "the value breaks `height >= 1`"),
        ("Size", {"height": 1, "width": 2}, "the value has no member `width`"),
        ("Size", {"height": 1, "depth": True}, "`depth` is true, which is no Integer"),
        ("Clay", {"sort": "Dug"}, None),
        ("Clay", {"sort": "Bought", "value": 3}, None),
        ("Clay", {"sort": "Bought"}, "`value` is absent"),
        ("Clay", {"sort": "Dug", "value": None}, "the value is a unit variant, and yet has content"),
        ("Clay", {"sort": "Found"}, "the value has a `sort` that is none of Bought, Dug"),
    ],
)
def test_misfit(name, value, problem):
    assert misfit(kiln(), Named(f"k.s.{name}"), value) == problem


def test_a_problem_names_its_whole_path():
    assert misfit(kiln(), ListOf(Primitive.STRING), ["a", None], "notes") == "`notes.1` is absent"
