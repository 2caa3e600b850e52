import pytest
from msgspec.structs import replace

import ess
from ess.closure import MovedStep, StaleSuiteError, dependents_in, due, owing, paths_from
from ess.closure.rewrites import Rewrite, explained
from ess.conform import synthesis
from ess.model.refs import Kind, Ref
from tests.support import EXAMPLES, FUTURE, KILN, kiln

FIRED = "k.s.Fire/outcome/fired"


def impact(*swaps, suite=None):
    return ess.impact(kiln(), kiln(*swaps, lenient=True), suite=suite, prove=False)


def classes(found, scenario):
    return [reason.reach for reason in found.owed[scenario]]


def test_the_example_pair_holds_six_changes_and_no_others():
    before, after = (ess.load(EXAMPLES / "revision-pair" / side) for side in ("before", "after"))
    assert [(change.id, change.relation) for change in ess.diff(before, after)] == [
        ("type/bikes.fleet.Frame/variant-added/Cargo", "expanded"),
        ("type/bikes.rides.Payment/variant-removed/Cash", "narrowed"),
        ("type/bikes.rides.RiderAge/invariants-changed", "changed"),
        ("command/bikes.rides.Unlock/outcome-condition-changed/unlocked", "changed"),
        ("actor/bikes.fleet.Manager/grant-removed/bikes.fleet.ScrapBike", "narrowed"),
        ("actor/bikes.fleet.Mechanic/grant-added/bikes.fleet.ScrapBike", "expanded"),
    ]
    found = ess.impact(before, after)
    assert (
        found.owed["bikes.rides.Unlock/outcome/flat"][-1].change
        == "type/bikes.rides.RiderAge/invariants-changed"
    )
    assert not found.uncovered


def test_no_change_owes_nothing():
    found = impact()
    assert (found.answer, found.new, found.dropped, found.uncovered, found.missing) == (
        ess.Narrowed(),
        (),
        {},
        (),
        (),
    )


def test_a_reason_is_classed_by_the_length_of_its_shortest_path():
    assert classes(impact("increment: 1", "increment: 2"), "k.s.Fire/outcome/cracked") == ["directly-changed"]
    assert classes(impact("prefix: t", "prefix: ta"), FIRED) == ["directly-dependent"]
    # Without views, the refusal reads no pot back.
    blind = (KILN[KILN.index("views:") : KILN.index("actors:")], "")
    found = ess.impact(kiln(*blind), kiln(*blind, "of: Uuid", "of: Uuid, naming: {display: Id}"))
    (reason,) = found.owed["k.s.Throw/outcome/too-tall"]
    assert reason.reach == "transitively-impacted"
    assert [str(edge) for edge in reason.path] == [
        "entity k.s.Pot has a field of type k.s.PotId",
        "outcome k.s.Throw/thrown acts on entity k.s.Pot",
    ]


def test_a_scenario_gets_one_reason_for_each_change_in_the_order_of_the_delta():
    found = impact("prefix: t", "prefix: ta", "alphabet: abt", "alphabet: at", "of: Bytes", "of: Uuid")
    assert [each.change for each in found.owed[FIRED]] == [
        "type/k.s.Tag/alphabet-changed",
        "type/k.s.Tag/prefix-changed",
    ]
    assert found.uncovered == ("type/k.s.Spare/representation-changed",)


def test_a_set_up_that_is_written_differently_is_owed_with_its_step():
    found = impact(
        "k.s.Throw, k.s.Air]",
        "k.s.Air]",
        "{name: k.s.Stoker,",
        "{name: k.s.Helper, may: [k.s.Throw]}\n  - {name: k.s.Stoker,",
    )
    reason = found.owed[FIRED][-1]
    assert (reason.reach, reason.step.number) == ("rewritten", 3)
    assert "as k.s.Potter" in reason.step.before
    assert "as k.s.Helper" in reason.step.after
    assert reason.change.endswith("/k.s.Throw")


def test_new_and_dropped():
    found = impact("{name: cracked,", "{name: split,", "height > 50", "height < 0")
    assert found.new == ("k.s.Fire/outcome/split",)
    assert found.dropped["k.s.Fire/outcome/cracked"] is None
    assert "too-tall" in found.dropped["k.s.Throw/outcome/too-tall"].cause
    assert all(classes(found, name)[-1] == "rewritten" for name in found.dropped)


def test_a_change_that_only_a_new_scenario_meets_is_covered():
    found = impact(
        "  - name: k.s.Ping\n",
        "  - {name: k.s.Nod, outcomes: [{name: ok, accepts: nothing}]}\n  - name: k.s.Ping\n",
    )
    assert (found.new, found.uncovered, dict(found.owed)) == (("k.s.Nod/outcome/ok",), (), {})


def test_a_binding_with_an_effect_reaches_what_it_overtakes():
    binding = """bindings:
  - {id: hurry, when: {event: %s}, invoke: {command: %s}, mapping: {%s},
     delivery: at_least_once, on_failure: drop}"""
    hurried = impact("bindings:", binding % ("k.s.Thrown", "k.s.Fire", "pot: event.pot"))
    assert [edge.verb for edge in hurried.owed["k.s.Air/outcome/dried"][0].path] == ["sets-off"]
    assert not impact("bindings:", binding % ("k.s.Aired", "k.s.Ping", "level: 1")).owed


def test_a_binding_reaches_through_those_that_set_it_off():
    chain = """bindings:
  - {id: first, when: {event: k.s.Aired}, invoke: {command: k.s.Ping}, mapping: {level: 1},
     delivery: at_least_once,
     on_failure: {escalate: {emits: k.s.Thrown}}}
  - {id: second, when: {event: k.s.Thrown}, invoke: {command: k.s.Fire}, mapping: {pot: event.pot},
     delivery: at_least_once, on_failure: %s}"""
    paths = paths_from(dependents_in(kiln("bindings:", chain % "drop")), Ref(Kind.BINDING, "second"))
    assert [edge.verb for edge in paths[Ref(Kind.OUTCOME, "k.s.Air", "dried")]] == ["sets-off", "sets-off"]


def test_a_binding_on_a_timer_may_change_its_entity_at_any_time():
    timer = """bindings:
  - {id: nightly, when: {periodic: {every: PT24H, host: {owner: studio, authority: clock,
       read_fields: [{name: pot, type: k.s.PotId}]}}},
     invoke: {command: k.s.Fire}, mapping: {pot: host_read.pot},
     delivery: at_least_once, on_failure: %s}"""
    found = ess.impact(kiln("bindings:", timer % "drop"), kiln("bindings:", timer % "retry"), prove=False)
    assert [edge.verb for edge in found.owed["k.s.Air/outcome/dried"][0].path] == ["driven-by"]


def test_a_relation_makes_each_entity_depend_on_the_other():
    related = (
        "name: k.s.Shelf",
        "relations: [{name: on, kind: references, target: k.s.Pot, cardinality: one, via: top}]"
        "\n    name: k.s.Shelf",
    )
    renamed = ("name: shelf,", "name: code,")
    assert FIRED in ess.impact(kiln(*related), kiln(*related, *renamed)).owed
    assert FIRED not in impact(*renamed).owed


def test_a_command_depends_on_the_rows_that_a_sibling_guard_reads():
    guard = ("when: level == 0", "when_related: {entity: k.s.Shelf, where: defined(top), exists: true}")
    assert (
        "k.s.Ping/outcome/pong" in ess.impact(kiln(*guard), kiln(*guard, "name: shelf,", "name: code,")).owed
    )


@pytest.mark.parametrize(
    ("swap", "ground"),
    [
        (("version: v1", "version: v2"), "system-changed"),
        (("ess/37", "ess/36"), "system-changed"),
        (("A tag is text.", "Tags print."), "conversion-changed"),
        (("min: 1", "min: 2"), "topology-changed"),
        (("reading: hex", "reading: hex, odd: 1"), "unmodelled-changed"),
    ],
)
def test_what_no_graph_can_follow_owes_everything(swap, ground):
    found = impact(*swap)
    assert [(cause.ground, cause.change) for cause in found.answer.because] == [
        (ground, found.delta.changes[0].id)
    ]
    assert found.owed.keys() == found.suite.scenarios.keys()
    assert not found.uncovered


def test_a_system_wide_key_that_names_what_changed_owes_everything():
    holder = (*FUTURE, "version: v1", "version: v1\nwatch: k.s.Spare")
    found = ess.impact(kiln(*holder), kiln(*holder, "of: Bytes", "of: Uuid"))
    assert [cause.ground for cause in found.answer.because] == ["unmodelled-dependency"]


def test_a_source_that_neither_revision_has_owes_everything():
    suite = ess.synthesize(kiln())
    ghost = replace(suite.scenarios[FIRED], source=(Ref(Kind.TYPE, "k.s.Ghost"),))
    found = impact(suite=replace(suite, scenarios={**suite.scenarios, FIRED: ghost}))
    assert [(cause.ground, cause.scenario) for cause in found.answer.because] == [
        ("ungraphed-dependency", FIRED)
    ]


def test_a_scenario_that_we_do_not_write_depends_on_all_that_its_steps_name():
    suite = ess.synthesize(kiln())
    authored = replace(suite, scenarios={"mine": replace(suite.scenarios[FIRED], source=())})
    found = impact("k.s.Throw, k.s.Air]", "k.s.Throw]", suite=authored)
    assert list(found.owed) == ["mine"]
    assert set(found.missing) == suite.scenarios.keys()


def test_only_a_whole_suite_of_this_planner_spares_a_full_synthesis(monkeypatch):
    suite, in_full = ess.synthesize(kiln()), []

    def noting(model, **how):
        in_full.append("only" not in how)
        return ess.synthesize(model, **how)

    monkeypatch.setattr(owing, "synthesize", noting)
    assert (impact("min: 1", "min: 2", suite=suite).missing, in_full) == ((), [False])

    rest = {name: each for name, each in suite.scenarios.items() if name != FIRED}
    assert impact(suite=replace(suite, scenarios=rest)).missing == (FIRED,)

    with monkeypatch.context() as earlier:
        earlier.setattr(synthesis, "VERSION", "one that could not write it")
        of_another = synthesis.sealed(replace(suite, scenarios=rest))
    assert impact(suite=of_another).missing == (FIRED,)
    assert impact(suite=ess.synthesize(kiln(), only=())).missing == tuple(suite.scenarios)


def test_a_thorough_suite_is_compared_with_a_thorough_one():
    found = impact("Raw]", "Raw, Salt]", suite=ess.synthesize(kiln(), thorough=True))
    assert "k.s.Throw/outcome/thrown/with/glaze==Salt" in found.new


@pytest.mark.parametrize(
    ("swap", "words"),
    [
        (("min: 1", "min: 2"), "--to"),
        (("min: 1", "min: 3"), "stale"),
        (("system: k", "system: j"), "for the system `j`"),
    ],
)
def test_a_suite_of_another_revision_is_refused(swap, words):
    with pytest.raises(StaleSuiteError, match=words):
        impact("min: 1", "min: 2", suite=ess.synthesize(kiln(*swap)))


def test_two_systems_are_refused():
    with pytest.raises(ess.EssError, match="two systems"):
        impact("system: k", "system: j")


def test_what_only_the_old_revision_depends_on_still_counts():
    found = impact("      - {name: tag, type: Optional<k.s.Tag>}\n", "", "prefix: t", "prefix: ta")
    assert "type/k.s.Tag/prefix-changed" in [each.change for each in found.owed[FIRED]]


def test_a_thorough_suite_is_rewritten_only_where_it_differs():
    found = impact(suite=ess.synthesize(kiln(), thorough=True))
    assert (dict(found.owed), found.new) == ({}, ())
    moved = impact("Raw]", "Raw, Salt]", suite=found.suite)
    assert not set(moved.new) & found.suite.scenarios.keys()


def test_a_rewrite_is_found_after_a_scenario_that_we_do_not_write():
    suite = ess.synthesize(kiln())
    mixed = replace(suite, scenarios={"a-mine": suite.scenarios[FIRED], **suite.scenarios})
    assert classes(impact("increment: 1", "increment: 2", suite=mixed), FIRED)[-1] == "rewritten"


def test_everything_is_owed_in_the_name_of_its_first_cause():
    found = impact("min: 1", "min: 2")
    (change,), (reason,) = found.delta, found.owed[FIRED]
    assert (reason.change, reason.reach, reason.target) == (change.id, "everything", change.subject)
    assert [cause.construct for cause in found.answer.because] == [change.subject]


@pytest.mark.parametrize("thorough", [False, True])
def test_due_is_what_is_owed_or_new(thorough):
    after = kiln("{name: cracked,", "{name: split,")
    found = due(ess.impact(kiln(), after, thorough=thorough, prove=False))
    names = found.names
    assert found.suite.scenarios.items() >= ess.synthesize(after, thorough=thorough).scenarios.items()
    assert {"k.s.Fire/outcome/split", FIRED} <= names
    assert not [name for name in names if name.startswith("k.s.Ping/")]


def test_a_rewrite_that_no_change_explains_is_still_owed():
    step, target = MovedStep(1, "was", "is"), Ref(Kind.COMMAND, "k.s.Fire")
    (reason,) = explained({FIRED: Rewrite(step, ({target: None},))}, []).scenarios[FIRED]
    assert (reason.change, reason.reach, reason.target, reason.step) == ("", "rewritten", target, step)
