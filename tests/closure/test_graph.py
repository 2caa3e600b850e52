"""An edge that is missing leaves a scenario out, so each kind of construct has its edges spelt out."""

import pytest

import ess
from ess.closure import Edge, Path, Verb, dependency_graph, dependents_in, edges_of, paths_from
from ess.closure.graph import around
from ess.compiler import load_texts
from ess.model.refs import Kind, Ref
from tests.support import kiln

POT_ID = Ref(Kind.TYPE, "k.s.PotId")
SHELF_QUERY = "when_related: {entity: k.s.Shelf, where: defined(top), exists: true}"
FINAL = "on_failure: {retry: {attempts: 2, final: [k.s.Done]}}"
PING_REFUSES = ("accepts: nothing", "error: k.s.Done")


def edges(construct, *swaps, verb=None):
    found = (
        each for each in edges_of(dependency_graph(kiln(*swaps, lenient=True))) if verb in (None, each.verb)
    )
    lines = (str(each).replace("k.s.", "") for each in found if each.verb != "declared-in")
    return sorted(line.removeprefix(f"{construct} ") for line in lines if line.startswith(f"{construct} "))


@pytest.mark.parametrize(
    ("construct", "swaps", "expected"),
    [
        ("type Spare", ("of: Bytes, reading: hex", "of: k.s.Tag"), ["wraps type Tag"]),
        ("type Clay", ("Bought: Integer", "Bought: k.s.Size"), ["has a variant carrying type Size"]),
        ("type Row", (), ["has a field of type PotId"]),
        ("entity Shelf", (), ["has a field of type PotId", "takes its state from type Shelf.State"]),
        ("transition Pot/fire", (), ["is a move of entity Pot"]),
        ("event Thrown", (), ["has a field of type Glaze", "has a field of type PotId"]),
        (
            "error Done",
            ("{name: k.s.Done}", "{name: k.s.Done, fields: [{name: tag, type: k.s.Tag}]}"),
            ["has a field of type Tag"],
        ),
        (
            "command Ping",
            ("load, type: Integer", "load, type: k.s.Size", "when: level == 0", SHELF_QUERY),
            ["has a field of type Glaze", "has a field of type Size", "reads rows of entity Shelf"],
        ),
        ("command Air", (), ["has a field of type PotId", "reads rows of entity Pot"]),
        (
            "outcome Fire/fired",
            (),
            [
                "acts on entity Pot",
                "emits event PotFired",
                "is a branch of command Fire",
                "takes transition Pot/fire",
            ],
        ),
        ("outcome Fire/cracked", (), ["is a branch of command Fire", "refuses with error Cracked"]),
        (
            "view Waiting",
            (),
            ["has a field of type PotId", "projects entity Pot", "takes its fields from type Row"],
        ),
        (
            "actor Stoker",
            ("may: [k.s.Fire]", "may: [k.s.Fire, k.s.Pots], attributes: [{name: tag, type: k.s.Tag}]"),
            ["has a field of type Tag", "may invoke command Fire", "may read view Pots"],
        ),
        (
            "binding tell",
            ("level: 2", "level: 2, about: event.glaze", "on_failure: retry", FINAL, *PING_REFUSES),
            [
                "invokes command Ping",
                "maps a value of type Glaze",
                "reacts to event Thrown",
                "stops retrying at error Done",
            ],
        ),
        (
            "binding tell",
            ("on_failure: retry", "on_failure: {escalate: {emits: k.s.Aired}}"),
            ["escalates into event Aired", "invokes command Ping", "reacts to event Thrown"],
        ),
        ("component studio", (), ["accepts command Throw", "owns domain k.s", "publishes event Thrown"]),
    ],
)
def test_what_a_construct_depends_on(construct, swaps, expected):
    assert edges(construct, *swaps) == expected


def test_a_binding_depends_on_the_types_at_both_ends_of_a_mapping():
    converted = (
        *("level: 2", "level: 2, about: event.pot"),
        *("conversions: [", "conversions: [{from: k.s.PotId, to: Optional<k.s.Glaze>, because: Odd.}, "),
    )
    assert edges("binding tell", *converted, verb="maps") == [
        "maps a value of type Glaze",
        "maps a value of type PotId",
    ]


def test_an_outcome_depends_on_the_rows_that_it_copies_from():
    copied = (
        *("- {name: note, type: Optional<String>}", "- {name: shelf, type: k.s.ShelfId}"),
        *("name: shelf, type: String", "name: shelf, type: k.s.ShelfId"),
        *("  - {name: k.s.Tag,", "  - {name: k.s.ShelfId, kind: newtype, of: String}\n  - {name: k.s.Tag,"),
        *("name: top, type: Optional<k.s.PotId>", "name: heat, type: Integer"),
        *("firings: 0}", "firings: {related: {via: input.shelf, field: heat}}}"),
    )
    assert edges("outcome Throw/thrown", *copied, verb="reads") == ["reads rows of entity Shelf"]


def test_every_member_depends_on_its_domain():
    members = paths_from(dependents_in(kiln()), Ref(Kind.DOMAIN, "k.s"))
    kinds = {ref.kind for ref, path in members.items() if [each.verb for each in path] == ["declared-in"]}
    assert kinds == {"type", "entity", "command", "event", "error", "view", "actor"}


@pytest.mark.parametrize(
    ("holder", "swap", "named"),
    [
        ("type Spare", ("reading: hex", "odd: see k.s.Pot.fire"), ["entity Pot"]),
        ("type Spare", ("reading: hex", "odd: {k.s.Done: [porch]}"), ["component porch", "error Done"]),
        ("type Spare", ("reading: hex", "payload.k.s.Aired.heat: 1"), ["event Aired"]),
        ("outcome Fire/cracked", ("{name: cracked,", "{name: cracked, odd: tell,"), ["binding tell"]),
        ("command Fire", ("external: the pot cracks", "when_subject: {odd: tell}"), ["binding tell"]),
        ("binding tell", ("on_failure: retry", "on_failure: retry\n    odd: 1"), []),
        ("component studio", ("component: studio", "component: studio\n    odd: 1"), []),
    ],
)
def test_a_key_that_is_not_modelled_may_use_what_it_names_and_its_whole_domain(holder, swap, named):
    used = [line.partition("may use ")[2] for line in edges(holder, *swap, verb="may-use")]
    assert used == ["all of domain k.s", *named]


def test_a_whole_domain_includes_each_of_its_members():
    model = kiln("reading: hex", "odd: 1", lenient=True)
    path = paths_from(dependents_in(model), Ref(Kind.ERROR, "k.s.Done"))[Ref(Kind.TYPE, "k.s.Spare")]
    assert [each.verb for each in path] == ["includes", "may-use"]


def test_a_timer_drives_what_the_bindings_behind_it_write():
    chain = """bindings:
  - {id: plain, when: {event: k.s.Aired}, invoke: {command: k.s.Ping}, mapping: {level: 1},
     delivery: at_least_once, on_failure: drop}
  - {id: timer, when: {periodic: {every: PT1H, host: {owner: studio, authority: clock}}},
     invoke: {command: k.s.Ping}, mapping: {level: 1},
     delivery: at_least_once, on_failure: {escalate: {emits: k.s.Thrown}}}
  - {id: behind, when: {event: k.s.Thrown}, invoke: {command: k.s.Fire}, mapping: {pot: event.pot},
     delivery: at_least_once, on_failure: drop}"""
    assert edges("entity Pot", "bindings:", chain, verb="driven-by") == [
        "may at any time be changed by binding timer"
    ]


def test_a_binding_whose_command_holds_a_key_that_is_not_modelled_may_write():
    assert edges("outcome Throw/thrown", verb="sets-off") == []
    odd = ("{name: pong,", "{name: pong, odd: 1,")
    assert edges("outcome Throw/thrown", *odd, verb="sets-off") == ["sets off binding tell"]


def test_of_two_shortest_paths_the_first_by_name_is_given():
    stoker = ("may: [k.s.Fire]", "may: [k.s.Fire, k.s.Air]")
    path = paths_from(dependents_in(kiln(*stoker)), POT_ID)[Ref(Kind.ACTOR, "k.s.Stoker")]
    assert path[0] == Edge(Ref(Kind.COMMAND, "k.s.Air"), Verb.FIELD_TYPE, POT_ID)
    # The second revision's edges come last, so only sorting puts its command first.
    add = "  - {name: k.s.Add, input: *one-pot, outcomes: [{name: ok, accepts: nothing}]}"
    later = kiln("\nevents:", f"{add}\n\nevents:", "may: [k.s.Fire]", "may: [k.s.Fire, k.s.Add]")
    path = paths_from(dependents_in(kiln(), later), POT_ID)[Ref(Kind.ACTOR, "k.s.Stoker")]
    assert path[0].dependent == Ref(Kind.COMMAND, "k.s.Add")


def test_paths_compare_by_their_edges():
    one, other = (Edge(Ref(Kind.TYPE, name), Verb.WRAPS, POT_ID) for name in "ab")
    path = Path().then(one).then(other)
    assert (len(path), path[-1], path[:1]) == (2, other, (one,))
    assert len({path, Path().then(one).then(other), Path().then(other).then(other)}) == 2
    assert Path().then(one) < path < Path().then(other)


def test_around_goes_both_ways_and_names_the_nearest():
    graph = dependency_graph(kiln())
    assert {ref.name for ref in around(graph, "k.s.Row")} >= {"k.s.PotId", "k.s.Waiting"}
    with pytest.raises(ess.EssError, match=r"did you mean `k\.s\.Row`"):
        around(graph, "k.s.Roww")


def test_each_holder_of_such_a_key_depends_on_its_own_domains_and_on_those_that_it_names():
    files = {
        "system.yaml": """{format: ess/99, system: k, bindings: [{id: link, odd: 1, when: {event: k.a.Rang},
            invoke: {command: k.b.Nod}, delivery: at_least_once, on_failure: drop}]}""",
        "a.yaml": "{domain: k.a, events: [{name: k.a.Rang}]}",
        "b.yaml": "{domain: k.b, commands: [{name: k.b.Nod, outcomes: [{name: ok, accepts: nothing}]}]}",
        "c.yaml": "{domain: k.c, errors: [{name: k.c.Odd, see: k.d}]}",
        "d.yaml": "{domain: k.d, errors: [{name: k.d.Far}]}",
    }
    found = list(edges_of(dependency_graph(load_texts(files))))
    assert {(each.dependent.name, each.dependency.name) for each in found if each.verb == "may-use"} == {
        *(("link", domain) for domain in ("k.a", "k.b")),
        *(("k.c.Odd", domain) for domain in ("k.c", "k.d")),
    }
    included = {each.dependency.name for each in found if each.verb == "includes"}
    assert included == {"k.a.Rang", "k.b.Nod", "k.c.Odd", "k.d.Far"}
