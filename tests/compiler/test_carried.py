"""A key that is not modelled is kept where it stands, and a change to it owes everything."""

import pytest

import ess
from tests.support import KILN, kiln

# Where the key goes, and the change that reports it.
FLOW = {
    "{name: k.s.Glaze,": "type/k.s.Glaze/unmodelled-changed/glow",
    "{name: height,": "type/k.s.Size/unmodelled-changed/fields.height.glow",
    "{type: k.s.PotId,": "entity/k.s.Pot/unmodelled-changed/identity.glow",
    "{name: dry,": "entity/k.s.Pot/unmodelled-changed/lifecycle.transitions.dry.glow",
    "{initial: Up,": "entity/k.s.Shelf/unmodelled-changed/lifecycle.glow",
    "{name: note,": "command/k.s.Throw/unmodelled-changed/input.note.glow",
    "{name: too-tall,": "command/k.s.Throw/outcome-unmodelled-changed/too-tall/glow",
    "{name: k.s.Thrown,": "event/k.s.Thrown/unmodelled-changed/glow",
    "{name: k.s.Waiting,": "view/k.s.Waiting/unmodelled-changed/glow",
    "{page: page,": "view/k.s.Pots/unmodelled-changed/paging.glow",
    "{name: k.s.Stoker,": "actor/k.s.Stoker/unmodelled-changed/glow",
    "{component: porch,": "component/porch/unmodelled-changed/glow",
    "{from: k.s.Tag,": "conversion/k.s.Tag -> String/unmodelled-changed/glow",
    "{replicas: {min: 1},": "topology/studio/unmodelled-changed/glow",
    "{command: k.s.Ping,": "system/k/unmodelled-changed/preconditions.0.glow",
}
BLOCK = {
    "version: v1": "system/k/unmodelled-changed/glow",
    "    invariants: [firings >= 0]": "entity/k.s.Pot/unmodelled-changed/glow",
    "    input: *one-pot": "command/k.s.Fire/unmodelled-changed/glow",
    "    on_failure: retry": "binding/tell/unmodelled-changed/glow",
}


def with_key(place, value):
    indent = place[: len(place) - len(place.lstrip())]
    return kiln(
        "ess/37",
        "ess/99",
        place,
        f"{place} glow: {value}," if place in FLOW else f"{place}\n{indent}glow: {value}",
    )


@pytest.mark.parametrize(("place", "change_id"), [*FLOW.items(), *BLOCK.items()])
def test_an_invented_key_is_reported_where_it_stands(place, change_id):
    found = ess.impact(with_key(place, 1), with_key(place, 2))
    (change,) = found.delta
    assert (change.id, change.before.value, change.after.value) == (change_id, 1, 2)
    assert change.location.after.line - KILN[: KILN.index(place)].count("\n") == 1 + (place in BLOCK)
    assert isinstance(found.answer, ess.Everything)
    assert found.owed.keys() == found.suite.scenarios.keys() == ess.synthesize(kiln()).scenarios.keys()
    assert any(each.key.endswith("glow") for each in found.suite.unchecked)


@pytest.mark.parametrize(
    ("old", "new", "key"),
    [
        ("size.height > 50", "{note: {sounds_like: a}}", "when"),
        ("name: too-tall,", "name: too-tall, when_raining: true,", "when_raining"),
    ],
)
def test_only_a_condition_that_is_not_understood_costs_its_scenario(old, new, key):
    suite = ess.synthesize(kiln("ess/37", "ess/99", old, new))
    assert "k.s.Throw/outcome/too-tall" in [each.scenario for each in suite.refusals]
    assert "k.s.Throw/outcome/thrown" in suite.scenarios
    assert key in [each.key for each in suite.unchecked]


@pytest.mark.parametrize("value", ["{doubled: firings}", "{expr: cube(subject.firings)}"])
def test_a_value_form_is_carried(value):
    (carried,) = kiln("ess/37", "ess/99", "{increment: 1}", value).commands["k.s.Fire"].outcomes[0].carried
    assert carried.key == "sets.firings"


def test_the_holder_depends_on_its_whole_domain():
    before = with_key("{name: k.s.Stoker,", 1)
    after = kiln(
        "ess/37", "ess/99", "{name: k.s.Stoker,", "{name: k.s.Stoker, glow: 1,", "of: Bytes", "of: Uuid"
    )
    assert "k.s.Fire/outcome/fired" in ess.impact(before, after).owed
    assert not ess.impact(kiln(), kiln("of: Bytes", "of: Uuid")).owed
