"""Changes that look harmless one line at a time, and what they do to callers and readers."""

import pytest

import ess
from ess.delta.authority import widening
from ess.report import delta_text
from tests.support import FUTURE, kiln

THROWN = "      - name: thrown\n"
TOO_TALL = "- {name: too-tall, when: size.height > 50, error: k.s.TooTall}"
TOO_DEEP = "- {name: too-deep, when: glaze == Raw, error: k.s.Cracked}"
NETWORK = ("component: studio", "component: studio\n    reached_by: network")
SERVES_PING = ("commands: [k.s.Throw]", "commands: [k.s.Throw, k.s.Ping]")
NO_PRECONDITION = ("preconditions: [{command: k.s.Ping, input: {level: 1}}]\n", "")


def harm(change):
    judged = change.compatibility
    verdicts = {whom: getattr(judged, whom) for whom in ("callers", "readers", "history")}
    return ", ".join(f"{verdict} {whom}" for whom, verdict in verdicts.items() if verdict != "compatible")


def harms(swaps, base=()):
    return {
        each.kind: harm(each)
        for each in ess.diff(kiln(*base, lenient=True), kiln(*base, *swaps, lenient=True))
    }


def test_an_outcome_that_swallows_calls_breaks_those_who_read_their_results():
    swallowing = f"      - {{name: ignored, when: size.height == 7, accepts: nothing}}\n{THROWN}"
    (change,) = ess.diff(kiln(), kiln(THROWN, swallowing))
    assert harm(change) == "breaking callers, breaking readers"
    assert "`size = {height: 7" in change.compatibility.because


def test_refusals_that_change_places_break_readers_only_if_they_overlap():
    def swapped(other):
        base = (TOO_TALL, f"{TOO_TALL}\n      {other}")
        return harms((base[1], f"{other}\n      {TOO_TALL}"), base)

    assert swapped(TOO_DEEP) == {"outcome-order-changed": "breaking readers"}
    assert swapped(TOO_DEEP.replace("glaze == Raw", "size.height == 7")) == {"outcome-order-changed": ""}


def test_the_name_of_an_outcome_is_part_of_its_answer():
    renamed = harms(("{name: pong, returns: true}", "{name: ack, returns: true}"))
    assert set(renamed.values()) == {"breaking callers, breaking readers"}


@pytest.mark.parametrize(
    ("twin", "expected"),
    [
        ("kind: enum, variants: [Matte, Gloss, Raw]", ""),
        ("kind: enum, variants: [Matte, Gloss, {name: Raw, wire: raw}]", "breaking callers"),
        ("kind: enum, variants: [Matte, Gloss, Raw], odd: 1", "unknown callers"),
    ],
)
def test_a_type_that_takes_over_must_be_spelt_alike(twin, expected):
    base = ("  - {name: k.s.Tag,", f"  - {{name: k.s.Twin, {twin}}}\n  - {{name: k.s.Tag,")
    assert harms(("Optional<k.s.Glaze>", "Optional<k.s.Twin>"), base) == {"input-type-changed": expected}


@pytest.mark.parametrize(
    ("variant", "expected"), [("Hot", ""), ("{name: Hot, wire: hot}", "breaking callers")]
)
def test_an_enum_that_becomes_text_loses_its_wire_spellings(variant, expected):
    enum = f"kind: enum, variants: [{variant}]"
    base = ("kind: newtype, of: Bytes, reading: hex", enum, "Optional<k.s.Glaze>", "Optional<k.s.Spare>")
    assert harms((enum, "kind: newtype, of: String"), base) == {"kind-changed": expected}


@pytest.mark.parametrize(
    ("reader", "expected"),
    [
        ((), ""),
        (("filter: state == Dry", "filter: heat > 3"), "breaking readers"),
        (("{count: {}}", "{sum: heat}"), "breaking readers"),
        (
            ("external: the pot cracks", "when_subject: {predicate: heat > 3}"),
            "breaking callers, unknown readers",
        ),
        (
            ("when: level == 0", "when_related: {entity: k.s.Pot, where: heat > 3, exists: true}"),
            "breaking callers, breaking readers",
        ),
        (("{increment: 1}", "{subject: heat}"), "breaking readers"),
    ],
)
def test_a_stored_value_matters_to_whoever_can_tell_it(reader, expected):
    stored = ("    invariants: [firings", "      - {name: heat, type: Integer}\n    invariants: [firings")
    base = (*stored, "firings: 0}", "firings: 0, heat: 1}", *reader)
    assert harms(("heat: 1}", "heat: 5}"), base) == {"outcome-sets-changed": expected}


@pytest.mark.parametrize(
    ("base", "swap"),
    [
        (NETWORK, SERVES_PING),
        (SERVES_PING, NETWORK),
        ((*NETWORK, *SERVES_PING, "ess/37", "ess/1", "reading: hex", "naming: {}"), ("ess/1", "ess/37")),
    ],
)
def test_a_command_that_nobody_holds_is_closed_once_a_network_serves_it(base, swap):
    opened, closed = kiln(*NO_PRECONDITION, *base), kiln(*NO_PRECONDITION, *base, *swap)
    (change,) = ess.diff(opened, closed)
    assert change.compatibility.callers == "breaking"
    assert "`Ping` as no actor gave `pong`, and now gives `not granted`" in change.compatibility.because
    back = ess.diff(closed, opened)
    assert [widening(back, each) for each in back] == ["opens `k.s.Ping` to every caller"]


@pytest.mark.parametrize(
    ("swap", "expected"),
    [
        (("> 50, error: k.s.TooTall", "> 50, accepts: nothing"), "accepts calls that it did not"),
        (("emits: [k.s.PotFired]", "emits: [k.s.PotFired, k.s.Thrown]"), "sets off the binding `tell`"),
        (("may: [k.s.Fire]", "may: [k.s.Fire, k.s.Air]"), "widens"),
        (("height >= 1", "height >= 0"), "is proved to admit more"),
        (("reading: hex", "reading: hex, odd: 1"), "is not proved to admit nothing more"),
        (("height >= 1", "height >= 2"), None),
        (("emits: [k.s.PotFired]", "emits: [k.s.PotFired, k.s.Aired]"), None),
    ],
)
def test_what_counts_as_widening(swap, expected):
    delta = ess.diff(kiln(), kiln(*swap, lenient=True))
    assert {widening(delta, each) for each in delta} - {None} == {expected} - {None}


def retry(attempts=None, final=""):
    return f"{{retry: {{attempts: {attempts}, final: [{final}]}}}}" if attempts else "retry"


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("drop", retry(), ""),
        (retry(), "drop", "breaking readers"),
        (retry(), retry(3), "breaking readers"),
        (retry(3), retry(), ""),
        (retry(3), retry(2), "breaking readers"),
        (retry(2), retry(3), ""),
        (retry(3), retry(3, "k.s.Done"), "breaking readers"),
        (retry(3, "k.s.Done"), retry(3), ""),
        ("{escalate: {emits: k.s.PotFired}}", "{escalate: {emits: k.s.Aired}}", "breaking readers"),
    ],
)
def test_a_failure_policy_may_not_promise_less(old, new, expected):
    fallible = ("when: level == 0, accepts: nothing", "external: it is down, error: k.s.Done")
    base = (*fallible, "returns: true", "emits: [k.s.Aired]", "on_failure: retry", f"on_failure: {old}")
    assert harms((base[-1], f"on_failure: {new}"), base) == {"failure-changed": expected}


LOAD = "{name: load, type: Integer}"
SPARE = "{name: spare, type: Optional<Integer>%s}"


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (LOAD, "{name: load, type: Integer, naming: {display: Load}}", ""),
        (LOAD, "{name: load, type: Integer, naming: {wire: l}}", "breaking readers"),
        (LOAD, f"{LOAD}, {{name: more, type: k.s.Glaze}}", ""),
        (f"{SPARE % ''}, {LOAD}", LOAD, "breaking readers"),
        (f"{SPARE % ''}, {LOAD}", "{name: load, type: Decimal}", "breaking readers"),
        ("{name: load, type: k.s.Tag}", "{name: load, type: k.s.Glaze}", "breaking readers"),
        (f"{LOAD}, {{name: more, type: k.s.Glaze}}", LOAD, "breaking readers"),
        ("{name: load, type: Decimal}", LOAD, ""),
        (SPARE % ", presence: null_when_absent", SPARE % "", "breaking readers"),
        (SPARE % "", SPARE % ", presence: null_when_absent", ""),
    ],
)
def test_each_field_of_a_response_is_judged(old, new, expected):
    assert harms((old, new), (LOAD, old)) == {"response-changed": expected}


def test_a_retyped_field_of_a_response_is_unknown_without_proofs():
    (change,) = ess.diff(kiln(), kiln(LOAD, "{name: load, type: Decimal}"), prove=False)
    assert harm(change) == "unknown readers"


@pytest.mark.parametrize(
    "holder",
    [
        "newtype, of: 'List<%s>'",
        "newtype, of: 'Map<String, %s>'",
        "struct, fields: [{name: it, type: %s}, {name: n, type: Integer}]",
        "union, tag: is, variants: {It: %s, Not: null}",
    ],
)
def test_a_spelling_is_compared_at_any_depth(holder):
    declared = f"""  - {{name: k.s.Twin, kind: enum, variants: [Matte, Gloss, {{name: Raw, wire: raw}}]}}
  - {{name: k.s.Old, kind: {holder % "k.s.Glaze"}}}
  - {{name: k.s.New, kind: {holder % "k.s.Twin"}}}
  - {{name: k.s.Tag,"""
    base = ("  - {name: k.s.Tag,", declared, "Optional<k.s.Glaze>", "Optional<k.s.Old>")
    assert harms(("<k.s.Old>", "<k.s.New>"), base) == {"input-type-changed": "breaking callers"}


SHELF_RULE = "    lifecycle: {initial: Up"


@pytest.mark.parametrize(
    ("base", "swap", "expected"),
    [
        ((), ("firings >= 0", "firings >= -1"), "breaking readers"),
        ((SHELF_RULE, f"    invariants: [defined(top)]\n{SHELF_RULE}"), ("[defined(top)]", "[]"), ""),
        ((), ("from: [Wet, Dry]", "from: [Wet]"), "breaking callers"),
        (("from: [Wet, Dry]", "from: [Wet]"), ("fire, from: [Wet]", "fire, from: [Wet, Dry]"), ""),
        (
            (),
            ("soak, from: [Dry], to: Wet", "soak, from: [Dry], to: Fired"),
            "breaking callers, unknown readers",
        ),
        (("state == Dry", "firings > 0"), ("firings > 0", "firings >= 1"), ""),
        (("state == Dry", "firings > 0"), ("firings > 0", "firings != 0"), ""),
        (FUTURE, ("state == Dry", "{firings: {odd: 1}}"), "unknown readers"),
        ((), ("shape: k.s.Row}", "shape: k.s.Row, consistency: read_your_writes}"), ""),
        ((), ("order_by: [firings]", "order_by: [firings, pot]"), ""),
        (
            ("    paging: {page: page, size: per}\n", ""),
            ("[firings]", "[firings]\n    paging: {page: page, size: per}"),
            "",
        ),
        ((), ("{count: {}}", "{sum: firings}"), "breaking readers"),
        ((), ("preconditions: [{command: k.s.Ping, input: {level: 1}}]", ""), ""),
        (
            ("firings: {increment: 1}", "glaze: Raw"),
            ("glaze: Raw", "glaze: Raw, firings: 3"),
            "breaking readers",
        ),
        (("firings: 0}", "firings: {generated: true}}"), ("firings: {generated: true}", "firings: 0"), ""),
    ],
)
def test_one_change(base, swap, expected):
    assert harm(ess.diff(kiln(*base), kiln(*base, *swap)).changes[0]) == expected


def test_a_view_opens_to_everyone_when_its_last_grant_goes():
    delta = ess.diff(kiln("may: [k.s.Fire]", "may: [k.s.Fire, k.s.Pots]"), kiln())
    assert [widening(delta, each) for each in delta] == ["opens `k.s.Pots` to every caller"]


FIRED = "      - name: fired\n"


def refusing_to_fire(guard):
    return FIRED, f"      - {{name: spent, when_subject: {{predicate: {guard}}}, error: k.s.Done}}\n{FIRED}"


def test_a_limit_that_no_set_up_reaches_still_breaks():
    base = refusing_to_fire("firings >= 10000")
    (change,) = ess.diff(kiln(*base), kiln(*base, "10000", "5000"))
    assert change.compatibility.callers == "breaking"
    assert change.compatibility.because.startswith("Given a stored `Pot` with `firings = 5000")


def test_a_sequence_that_breaks_is_shown_call_by_call():
    (change,) = ess.diff(kiln(), kiln("from: [Wet, Dry]", "from: [Wet]"))
    assert [each.partition("(")[0] for each in change.compatibility.calls] == ["Throw", "Air", "Fire"]
    assert change.compatibility.because.endswith("gave `fired`, and now gives `twice (error Done)`.")


@pytest.mark.parametrize(("start", "expected"), [("false", False), ("true", True)])
def test_a_guard_on_a_new_field_breaks_only_if_old_calls_can_meet_it(start, expected):
    held = ("    invariants: [firings", "      - {name: held, type: Boolean}\n    invariants: [firings")
    swaps = (*held, "firings: 0}", f"firings: 0, held: {start}}}", *refusing_to_fire("held == true"))
    assert ("callers" in harms(swaps)["outcome-added"]) is expected


def test_the_last_of_many_refusals_is_judged_like_the_first():
    def form(bound):
        checks = [f"{{name: no{n}, when: level == {n + 100}, error: k.s.Done}}" for n in range(80)]
        checks.append(f"{{name: last, when: level > {bound}, error: k.s.Done}}")
        return kiln("- {name: pong,", "".join(f"- {each}\n      " for each in checks) + "- {name: pong,")

    assert [harm(each) for each in ess.diff(form(900), form(800))] == ["breaking callers"]


def test_a_lower_limit_that_is_written_as_a_refusal_does_not_widen():
    lower, higher = (ess.diff(kiln(), kiln("> 50", bound)) for bound in ("> 40", "> 60"))
    assert [widening(each, each.changes[0]) for each in (lower, higher)] == [
        None,
        "accepts calls that it did not",
    ]
    assert "proved to refuse more" in "\n".join(delta_text.lines(lower))


def test_a_richer_struct_in_place_of_another_breaks_no_reader():
    richer = "  - {name: k.s.Full, kind: struct, fields: [%s]}\n"
    richer %= "{name: pot, type: k.s.PotId}, {name: n, type: Integer}"
    base = ("  - {name: k.s.Tag,", f"{richer}  - {{name: k.s.Tag,", LOAD, "{name: load, type: k.s.Row}")
    swap = ("load, type: k.s.Row", "load, type: k.s.Full")
    assert harms(swap, base) == {"response-changed": ""}
    assert harms(swap[::-1], (*base, *swap)) == {"response-changed": "breaking readers"}
