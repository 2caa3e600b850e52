"""Every part of the model is compared, and every name in it is an edge. A new construct cannot fail open."""

import importlib
from collections.abc import Mapping
from enum import Enum

import attrs
import networkx
import pytest

import ess
from ess.closure import dependency_graph
from ess.delta import compare
from ess.model.data import Carried
from ess.model.declarations import FAMILIES
from ess.model.refs import Kind, Ref
from ess.model.types import Naming
from tests.support import FUTURE, LIBRARY, depot, kiln

MODELS = [
    ess.load(LIBRARY),
    depot(),
    kiln("size.height > 50", "{all: [always, {note: {equals_ignore_case: a}}]}"),
    kiln(*FUTURE, "size.height > 50", "{note: {sounds_like: a}}"),
    kiln("size.height > 50", "{any: [never, note]}"),
    kiln("{level: 1}", "{level: {fixture: usual}}"),
]
MODULES = ("commands", "data", "members", "predicates", "system", "types", "wiring")
# These key a declaration in its family, so another value is another declaration.
KEYS = {"Model.system", "Conversion.source", "Conversion.target"}


def places(value, rebuild):
    """Each field of each object below `value`, with a function that gives the whole with it replaced."""
    if attrs.has(type(value)):
        for field in attrs.fields(type(value)):
            if field.eq:

                def with_field(new, field=field):
                    return rebuild(attrs.evolve(value, **{field.name: new}))

                yield f"{type(value).__name__}.{field.name}", getattr(value, field.name), with_field
                yield from places(getattr(value, field.name), with_field)
    elif isinstance(value, Mapping):
        for key, item in value.items():
            yield from places(item, lambda new, key=key: rebuild({**value, key: new}))
    elif isinstance(value, tuple):
        for at, item in enumerate(value):
            yield from places(item, lambda new, at=at: rebuild((*value[:at], new, *value[at + 1 :])))


def test_a_change_to_any_field_is_reported():
    found = [(model, *place) for model in MODELS for place in places(model, lambda whole: whole)]
    values = {}
    for _, name, value, _ in found:
        values.setdefault(name, []).append(value)
    noticed = set()
    for model, name, value, rebuild in found:
        if name not in noticed and name not in KEYS and not is_family_key(name):
            other = another(value, values[name])
            if (edited := rebuild(other)) != model:
                assert compare(model, edited), name
                noticed.add(name)
    assert {name for name in declared_fields() if not is_family_key(name)} - noticed == KEYS


def declared_fields():
    classes = {
        each
        for name in MODULES
        for each in vars(importlib.import_module(f"ess.model.{name}")).values()
        if isinstance(each, type) and attrs.has(each) and not each.__subclasses__()
    }
    return {f"{cls.__name__}.{field.name}" for cls in classes for field in attrs.fields(cls) if field.eq}


def is_family_key(name):
    owner, _, field = name.partition(".")
    keyed = [
        "Domain",
        "TypeDeclaration",
        "Entity",
        "Command",
        "Message",
        "View",
        "Actor",
        "Component",
        "Binding",
        "Workload",
    ]
    return field == "name" and owner in keyed


def another(value, seen):
    if isinstance(value, Enum):
        return next(each for each in type(value) if each is not value)
    if isinstance(value, bool | int | str):
        return not value if isinstance(value, bool) else value + type(value)(1)
    if value == () and not any(seen):
        return (Carried("key", 1),)
    if isinstance(value, Naming):
        return attrs.evolve(value, code="other")
    fallback = (
        {} if isinstance(value, Mapping) else () if isinstance(value, tuple) else None if value else "1"
    )
    return next((each for each in seen if each != value), fallback)


@pytest.mark.parametrize("model", MODELS[:3], ids=["library", "depot", "kiln"])
def test_every_name_that_a_declaration_holds_is_a_dependency(model):
    graph = dependency_graph(model)
    declared = {
        name: Ref(kind, name) for kind in FAMILIES if kind is not Kind.TOPOLOGY for name in model.family(kind)
    }
    checked = 0
    # A change to a conversion, the topology or a precondition owes everything, so they need no edges.
    for kind in FAMILIES.keys() - {Kind.CONVERSION, Kind.TOPOLOGY}:
        for name, declaration in model.family(kind).items():
            holders = [
                Ref(kind, name),
                *(Ref(Kind.OUTCOME, name, each.name) for each in getattr(declaration, "outcomes", ())),
            ]
            reached = {*holders, *(ref for holder in holders for ref in networkx.descendants(graph, holder))}
            for field, value, _ in places(declaration, None):
                for word in value if isinstance(value, tuple | Mapping) else [value]:
                    if isinstance(word, str) and word in declared:
                        assert declared[word] in reached, (name, field, word)
                        checked += 1
    assert checked > 50


def test_a_wire_name_in_a_list_of_fields_is_not_documentation():
    def changed(naming):
        (change,) = ess.diff(kiln(), kiln("load, type: Integer", f"load, type: Integer, naming: {naming}"))
        return change.is_documentation

    assert (changed("{wire: l}"), changed("{display: Load}")) == (False, True)


def test_a_view_reports_its_fields_only_when_its_shape_does_not():
    def kinds(*swaps):
        return [f"{each.subject.kind} {each.kind}" for each in ess.diff(kiln(), kiln(*swaps))]

    row = "{name: k.s.Row, kind: struct, fields: [{name: pot, type: k.s.PotId}"
    wider = row + ", {name: firings, type: Integer}"
    assert kinds(row, wider) == ["type field-added"]
    other = f"{wider.replace('Row', 'Line')}]}}\n  - {row}"
    assert "view field-added" in kinds(row, other, "shape: k.s.Row", "shape: k.s.Line")


def test_a_command_that_comes_or_goes_reports_the_keys_that_its_outcomes_carry():
    nod = "  - {name: k.s.Nod, outcomes: [{name: ok, accepts: nothing, odd: 1}]}\n  - name: k.s.Ping\n"
    without, with_it = kiln(*FUTURE), kiln(*FUTURE, "  - name: k.s.Ping\n", nod)
    for sides, aspect in (((without, with_it), "added"), ((with_it, without), "removed")):
        assert f"command/k.s.Nod/outcome-unmodelled-{aspect}/ok/odd" in [each.id for each in ess.diff(*sides)]


def test_a_renamed_identity_is_spelt_otherwise_on_the_wire():
    delta = ess.diff(kiln(), kiln("name: shelf,", "name: code,"))
    assert ("identity-wire-name-changed", "shelf", "code") in [(c.kind, c.before, c.after) for c in delta]


def test_the_first_of_two_members_with_one_name_is_compared_too():
    def twice(first):
        return kiln(
            "{name: note, type:", f"{{name: note, type: {first}}}\n      - {{name: note, type:", lenient=True
        )

    assert "input-type-changed" in [each.kind for each in ess.diff(twice("Integer"), twice("Boolean"))]


def test_a_stated_wire_name_is_what_is_compared():
    before, after = (
        kiln("name: shelf,", f"name: {name}, naming: {{wire: {wire}}},")
        for name, wire in (("shelf", "a"), ("code", "b"))
    )
    moved = [(each.kind, each.before, each.after) for each in ess.diff(before, after)]
    assert ("identity-wire-name-changed", "a", "b") in moved


def test_a_summary_that_is_both_the_systems_and_a_domains_is_one_change():
    edited = kiln("domain: k.s\n", "domain: k.s\nsummary: Pots.\n")
    assert [each.id for each in compare(kiln(), edited)] == ["system/k/summary-changed"]
