"""Each change gets a scenario that only the new revision passes, or the true reason why none can."""

import pytest

import ess
from ess.closure.witnesses import witnesses
from ess.conform.steps import AwaitRest
from ess.conform.suite import SUITE_VERSION, Provenance, Suite
from ess.target import Interpreter
from tests.support import depot, kiln

FIRED = "      - name: fired\n"
BURNT = (FIRED, "      - {name: burnt, when_subject: {predicate: firings >= 30}, error: k.s.Done}\n" + FIRED)
REFIRED = ("fire, from: [Wet, Dry], to: Fired", "fire, from: [Wet, Dry], to: Dry")
LOUD = ("returns: true", "emits: [k.s.Aired]")
FALLIBLE = ("when: level == 0, accepts: nothing", "external: it is down, error: k.s.Done")
TELL = (
    "  - id: tell\n    when: {event: k.s.Thrown}\n    invoke: {command: k.s.Ping}\n    mapping: {level: 2}\n"
)
NO_BINDING = (f"bindings:\n{TELL}    delivery: at_least_once\n    on_failure: retry\n", "")


def found(swap, base=(), model=kiln):
    return witnesses(ess.diff(model(*base), model(*base, *swap), prove=False))


def passes(scenario, model):
    suite = Suite(Provenance(SUITE_VERSION, model.system, "v1", ""), {"it": scenario})
    return ess.run(suite, Interpreter(model)).passed


@pytest.mark.parametrize(
    ("model", "base", "swap", "calls", "was", "now"),
    [
        (kiln, (), ("height > 50", "height > 40"), "Throw", "thrown", "too-tall (error TooTall)"),
        (kiln, (), ("height >= 1", "height >= 5"), "Throw", "thrown", "rejected as invalid"),
        (kiln, (), ("Raw]", "Raw, Salt]"), "Ping", "rejected as invalid", "pong"),
        (kiln, (), ("k.s.Throw, k.s.Air]", "k.s.Throw]"), "Throw Air", "dried", "not granted"),
        (kiln, (), ("increment: 1", "increment: 2"), "Throw Fire Pots", "firings = 1", "firings = 2"),
        (kiln, (), ("initial: Wet", "initial: Dry"), "Throw Waiting", "0 row(s)", "1 row(s)"),
        (kiln, (), ("[firings]", "[firings desc]"), "Throw Throw Fire Pots", "1>, <Pot 2>]", "2>, <Pot 1>]"),
        (kiln, (), ("{level: 2}", "{level: 3}"), "Throw", "level = 2", "level = 3"),
        (kiln, LOUD, NO_BINDING, "Throw", "event Aired", "no event Aired"),
        (
            kiln,
            (*LOUD, *FALLIBLE),
            ("failure: retry", "failure: drop"),
            "Throw",
            "event Aired",
            "no event Aired",
        ),
        (kiln, (*BURNT, *REFIRED), ("firings >= 30", "firings >= 20"), "Throw Fire Fire", "fired", "Done)"),
        (depot, (), ("row.load + input.grams", "row.load + 1"), "AddVan Accept Load", "load = 0", "load = 1"),
        (depot, (), ("1, half_up", "1, down"), "AddVan Accept Parcels", "kilos = 0.1", "kilos = 0"),
        (
            depot,
            (),
            (
                "true, error: d.p.Invalid}\n      - {name: blank",
                "true, error: d.p.Taken}\n      - {name: blank",
            ),
            "AddVan",
            "Invalid)",
            "Taken)",
        ),
    ],
)
def test_a_witness(model, base, swap, calls, was, now):
    (witness,) = found(swap, base, model).witnessed.values()
    assert sorted(line.partition("(")[0] for line in witness.calls) == sorted(calls.split())
    assert witness.was.endswith(was) and witness.now.endswith(now)
    assert passes(witness.scenario, model(*base, *swap))
    assert not passes(witness.scenario, model(*base))


@pytest.mark.parametrize(
    ("base", "swap", "reason"),
    [
        ((), ("name: pong,", "name: pong, summary: Alive.,"), "documentation"),
        ((), ("height > 50", "height >= 51"), "no-difference"),
        (("firings: 0}", "firings: 0, tag: ta}"), ("tag: ta}", "tag: tb}"), "no-difference"),
        ((), ("firings: 0}", "firings: {generated: true}}"), "left-open"),
        (
            ("firings: 0}", "firings: {generated: true}}"),
            ("firings: {generated: true}", "firings: 0"),
            "left-open",
        ),
        (
            (),
            ("  - {name: k.s.Waiting, source: k.s.Pot, filter: state == Dry, shape: k.s.Row}\n", ""),
            "removed",
        ),
        ((), ("      - {name: cracked, external: the pot cracks, error: k.s.Cracked}\n", ""), "removed"),
        ((), ("name: note,", "name: note, wire: n,"), "unobservable"),
        (BURNT, ("firings >= 30", "firings >= 20"), "not-found"),
    ],
)
def test_why_there_is_none(base, swap, reason):
    (untold,) = found(swap, base).unwitnessed.values()
    assert untold.reason == reason
    assert untold.is_harmless == (reason in ("documentation", "no-difference"))


def test_a_system_that_makes_only_one_of_two_changes_fails_the_witness_of_the_other():
    stored, told = ("firings: 0}", "firings: 7}"), ("glaze: input.glaze}}", "glaze: Raw}}")
    both = found((*stored, *told)).witnessed
    assert not passes(both["command/k.s.Throw/outcome-sets-changed/thrown"].scenario, kiln(*told))
    assert not passes(both["command/k.s.Throw/outcome-payload-changed/thrown"].scenario, kiln(*stored))


def test_a_call_that_the_new_types_reject_is_no_witness_of_another_change():
    edits = {
        "type/k.s.Size/invariants-changed": ("height >= 1", "height >= 5"),
        "type/k.s.Glaze/variant-removed/Matte": ("[Matte, Gloss", "[Gloss"),
        "command/k.s.Throw/outcome-condition-changed/too-tall": ("height > 50", "height > 40"),
    }
    witnessed = found([text for swap in edits.values() for text in swap]).witnessed
    for ignored in edits:
        others = [text for name, swap in edits.items() if name != ignored for text in swap]
        assert not passes(witnessed[ignored].scenario, kiln(*others)), ignored


def test_each_new_variant_is_sent():
    both = found(("Raw]", "Raw, Salt, Ash]")).witnessed
    assert not passes(both["type/k.s.Glaze/variant-added/Ash"].scenario, kiln("Raw]", "Raw, Salt]"))
    assert not passes(both["type/k.s.Glaze/variant-added/Salt"].scenario, kiln("Raw]", "Raw, Ash]"))


def test_changes_that_are_only_seen_together_share_one():
    given = ("{name: about,", "{name: hurry, type: Optional<Boolean>}, {name: about,")
    refused = (
        "- {name: pong,",
        "- {name: busy, when: defined(hurry), error: k.s.Busy}\n      - {name: pong,",
    )
    shared = found((*given, *refused, "{name: k.s.Done}", "{name: k.s.Done}, {name: k.s.Busy}"))
    assert len(shared.witnessed) == 3 and len(shared.scenarios) == 1


def test_a_witness_waits_for_a_binding_that_shows_no_sign_of_being_done():
    silent = ("invoke: {command: k.s.Ping}", "invoke: {command: k.s.Air}", "{level: 2}", "{pot: event.pot}")
    base = (*silent, "Pot.dry, instance: pot, emits: [k.s.Aired]", "Pot.dry, instance: pot")
    (witness,) = found(("increment: 1", "increment: 2"), base).witnessed.values()
    assert AwaitRest() in witness.scenario.steps
    assert passes(witness.scenario, kiln(*base, "increment: 1", "increment: 2"))
    assert not passes(witness.scenario, kiln(*base))


def test_variants_past_the_bound_are_reported_as_untested(monkeypatch):
    monkeypatch.setattr("ess.closure.witnesses.MAX_VARIANTS", 2)
    found = ess.impact(kiln(), kiln("Raw]", "Raw, Ash, Salt, Tin]"))
    (left,) = found.unwitnessed.values()
    assert (len(found.witnessed), left.reason, left.is_harmless) == (2, "not-found", False)
    assert "bound of 2" in left.detail
