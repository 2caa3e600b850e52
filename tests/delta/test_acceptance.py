"""Callers are judged by the whole set of calls that a command accepts."""

import pytest

import ess
from tests.support import kiln

CRACKED = "- {name: cracked,"
SHELVED = ("input: *one-pot", "input: [{name: pot, type: k.s.PotId}, {name: shelf, type: String}]")


def refusing(*conditions):
    refusals = "".join(
        f"- {{name: no-{n}, {each}, error: k.s.Done}}\n      " for n, each in enumerate(conditions) if each
    )
    return kiln(*SHELVED, CRACKED, refusals + CRACKED, lenient=True)


def query(where, test="exists: true"):
    return f"when_related: {{entity: k.s.Pot, where: {where}, {test}}}"


@pytest.mark.parametrize(
    ("before", "after", "verdict"),
    [
        ([], ["when: shelf == top"], "breaking"),
        (["when: shelf == top"], [], "compatible"),
        (["when: shelf.count > 2"], ["when: shelf.count > 2", "when: shelf == top"], "compatible"),
        ([], ["when_subject: {predicate: firings > 3}"], "breaking"),
        ([], ["when_subject_state: Fired"], "compatible"),
        ([], ["external: the power fails"], "breaking"),
        ([], ["when_related: {via: input.shelf, exists: false}"], "breaking"),
        ([query("firings > 1")], [query("firings > 2")], "compatible"),
        ([query("firings > 2")], [query("firings > 1")], "breaking"),
        ([query("firings > 2", "count: {gte: 2}")], [query("firings > 2", "count: {gte: 3}")], "compatible"),
        ([query("firings > 2", "count: {gte: 3}")], [query("firings > 2", "count: {gte: 2}")], "breaking"),
    ],
)
def test_refusals(before, after, verdict):
    assert [each.compatibility.callers for each in ess.diff(refusing(*before), refusing(*after))] == [verdict]


def test_only_the_outcome_that_loses_a_call_is_blamed():
    delta = ess.diff(refusing(), refusing("when: shelf == top", "when_subject_state: Fired"))
    assert [each.compatibility.callers for each in delta] == ["breaking", "compatible"]


def test_a_guard_on_a_new_optional_input_breaks_only_if_it_reads_it_when_absent():
    wider = (SHELVED[0], SHELVED[1].replace("String}", "String}, {name: heat, type: Optional<Integer>}"))

    def callers(guard):
        after = kiln(*wider, CRACKED, f"- {{name: hot, when: {guard}, error: k.s.Done}}\n      {CRACKED}")
        return [each.compatibility.callers for each in ess.diff(refusing(), after)]

    assert callers("[defined(heat), heat > 9]") == ["compatible", "compatible"]
    assert callers("heat > 9") == ["compatible", "breaking"]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ([], ["when_subject: {odd: 1}"]),
        (["when_subject: {odd: 1}"], ["when: shelf == top"]),
        ([], ["when: {distinct: shelf}"]),
    ],
)
def test_a_condition_that_is_not_modelled_is_never_compatible(before, after):
    judged = ess.diff(refusing(*before), refusing(*after)).changes[0].compatibility
    assert judged.callers == "unknown"
    assert judged.readers != "compatible"


def test_a_removed_outcome_breaks_the_calls_that_got_it():
    loud = (CRACKED, "- {name: loud, external: it bangs, emits: [k.s.Aired]}\n      " + CRACKED)
    (change,) = ess.diff(kiln(*loud), kiln())
    assert "`Fire` gave `loud`, and now gives" in change.compatibility.because
