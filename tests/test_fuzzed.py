"""What `fuzz.py` and the soundness benchmark found."""

import pytest

import ess
from ess.target import Interpreter
from tests.support import kiln

DOUBTFUL = {
    "an identity of a type that is only carried": ("{name: k.s.PotId, kind:", "{kind:"),
    "an instance that is no input": ("input: *one-pot", "input: []"),
    "an instance of another type": ("input: *one-pot", "input: [{name: pot, type: Integer}]"),
    "an identity with no type": ("{type: k.s.PotId, name: pot}", "{name: pot}"),
    "a view's field of another type": ("- {name: size, type: k.s.Size}", "- {name: size, type: Integer}"),
    "a view's field that is not stored": ('{"name": size,', "{name: bulk,"),
    "a group's key of another type": (
        "fields: [{name: glaze, type: k.s.Glaze}",
        "fields: [{name: glaze, type: Uuid}",
    ),
}


@pytest.mark.parametrize("swap", DOUBTFUL.values(), ids=DOUBTFUL)
def test_a_specification_that_is_let_through_with_a_warning_passes_its_own_suite(swap):
    model = kiln(*swap, lenient=True)
    assert ess.run(ess.synthesize(model), Interpreter(model)).passed


def test_a_view_shows_a_converted_field_as_a_value_of_its_own_type():
    model = kiln(
        *("- {name: size, type: k.s.Size}", "- {name: size, type: Integer}"),
        *("conversions: [", "conversions: [{from: Integer, to: k.s.Size, because: A height.}, "),
        lenient=True,
    )
    suite = ess.synthesize(model)
    assert "k.s.Size/invariant/at/k.s.Pots/size" in suite.scenarios
    assert ess.run(suite, Interpreter(model)).passed


def test_no_format_lets_a_field_name_hold_a_dot():
    with pytest.raises(ess.SpecificationError, match="is not a valid field name"):
        kiln("{name: n, type: Integer,", "{name: a.b, type: Integer,")


def test_everything_is_owed_when_the_actor_of_a_precondition_loses_its_grant():
    stated = ("{command: k.s.Ping,", "{command: k.s.Ping, as: k.s.Stoker,")
    found = ess.impact(kiln(*stated, "may: [k.s.Fire]", "may: [k.s.Fire, k.s.Ping]"), kiln(*stated))
    assert found.owed.keys() == found.suite.scenarios.keys()
    assert "precondition" in found.dropped["k.s.Throw/outcome/thrown"].cause
