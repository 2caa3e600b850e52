"""Which values are a type's, and what is said of the others."""

from decimal import Decimal

import pytest

from ess.model.data import OPEN
from ess.model.types import ListOf, MapOf, Named, OptionalOf, Primitive
from ess.semantics import misfit
from ess.semantics.values import is_malformed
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


@pytest.mark.parametrize(
    ("type_ref", "fitting", "others"),
    [
        (Primitive.INTEGER, [2, Decimal("2.0")], [Decimal("2.5"), "2", True]),
        (Primitive.TIMESTAMP, ["2030-01-01T00:00:00Z"], ["noon", 12]),
        (Primitive.DECIMAL, [2, Decimal("2.5")], ["2.5", False]),
        (Primitive.BOOLEAN, [False], [0, "true"]),
        (Primitive.JSON, [None, 1, {"a": []}], []),
        (ListOf(Primitive.STRING), [[], ["a"]], ["a", {}]),
        (MapOf(Primitive.STRING, Primitive.INTEGER), [{}, {"a": 1}], [[], {"a": "b"}]),
        (MapOf(Primitive.INTEGER, Primitive.INTEGER), [{"1": 1}], [[1]]),
        (Named("k.s.Size"), [{"height": 1}], [[1], 1]),
        (
            Named("k.s.Clay"),
            [{"sort": "Dug"}],
            ["Dug", {}, {"sort": []}],
        ),
    ],
)
def test_each_kind_admits_its_own_values_alone(type_ref, fitting, others):
    assert [each for each in (*fitting, *others) if misfit(kiln(), type_ref, each) is None] == fitting


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (None, False),
        ({"height": 1}, False),
        ({"height": 0}, False),
        ({"height": 1, "depth": "deep"}, True),
        ({}, True),
        (3, True),
    ],
)
def test_breaking_a_rule_is_not_being_malformed(value, expected):
    assert is_malformed(kiln(), OptionalOf(Named("k.s.Size")), value) is expected


def test_a_rule_that_reads_an_absent_value_is_not_met_unless_something_is_open():
    strict = kiln("height >= 1", "depth >= 1")
    size = Named("k.s.Size")
    assert misfit(strict, size, {"height": 1}) == "the value breaks `depth >= 1`"
    assert misfit(strict, size, {"height": 1, "depth": OPEN}) is None
