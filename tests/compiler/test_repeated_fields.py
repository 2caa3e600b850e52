"""A field that many declarations repeat is checked in each of them."""

import pytest

import ess
from ess.compiler import load_texts


def with_events(*fields, language="ess/1"):
    events = "".join(f"- {{name: k.s.E{number}, fields: [{each}]}}\n" for number, each in enumerate(fields))
    return load_texts(
        {"k.yaml": f"format: {language}\nsystem: k\nversion: v1\ndomain: k.s\nevents:\n{events}"}
    )


def test_each_keeps_its_own_keys():
    plain = "{name: heat, type: Integer}"
    model = with_events(plain, "{name: heat, type: Integer, wire: h}", plain, "{name: heat, type: Decimal}")
    found = [(event.fields[0].type, event.fields[0].naming.wire) for event in model.events.values()]
    assert found == [("Integer", None), ("Integer", "h"), ("Integer", None), ("Decimal", None)]


def test_a_bad_name_is_reported_wherever_it_stands():
    with pytest.raises(ess.SpecificationError) as refused:
        with_events(*["{name: 2hot, type: Integer}"] * 2)
    assert [error.location.line for error in refused.value.diagnostics] == [6, 7]


def test_a_type_that_is_not_modelled_is_carried_by_each():
    model = with_events(*["{name: heat, type: Set<Integer>}"] * 2, language="ess/99")
    assert [[each.key for each in event.carried] for event in model.events.values()] == [
        ["fields.heat.type"]
    ] * 2
