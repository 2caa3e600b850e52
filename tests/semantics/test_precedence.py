import pytest

from ess.compiler import load_texts
from ess.semantics import Call, NoAnswer, Program, Reading, answering, senders, step
from ess.semantics.step import command_names
from tests.support import kiln

OUTCOMES = """\
      - {name: warm, when: heat > 5, emits: [k.s.Aired]}
      - {name: hot, when: heat > 9, error: k.s.Done}
      - {name: bare, when_related: {via: input.shelf, exists: false}, error: k.s.Done}
      - {name: raw, when_subject: {field: glaze, equals: Raw}, error: k.s.Done}
      - {name: lost, unknown_instance: true, error: k.s.Done}
      - name: fired"""


def answer(number, heat=0, shelf="top", pot="p", forced=None, **row):
    inputs = """input: [{name: pot, type: k.s.PotId}, {name: heat, type: Optional<Integer>},
      {name: shelf, type: String}]"""
    model = kiln("ess/37", f"ess/{number}", "input: *one-pot", inputs, "      - name: fired", OUTCOMES)
    rows = {"k.s.Pot": {"p": {"state": "Dry", "glaze": "Matte", **row}}, "k.s.Shelf": {"top": {}}}
    call = Call("k.s.Fire", {"pot": pot, "heat": heat, "shelf": shelf}, forced=forced, is_trusted=True)
    found = answering(Program(model).command("k.s.Fire"), call, rows, Reading()).answer
    return found if isinstance(found, NoAnswer) else found.name


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ({}, "fired"),
        ({"heat": 10}, "hot"),
        ({"heat": 6, "forced": "cracked"}, "warm"),
        ({"forced": "cracked"}, "cracked"),
        ({"heat": None}, NoAnswer.UNDECIDED),
        ({"pot": "q"}, "lost"),
        ({"pot": "q", "heat": 10}, "hot"),
        ({"glaze": "Raw", "state": "Fired"}, "raw"),
        ({"state": "Fired", "shelf": "none"}, "twice"),
        ({"state": "Fired", "heat": 6}, "warm"),
        ({"shelf": "none", "heat": 6}, "bare"),
    ],
)
def test_the_first_step_with_an_answer_decides(call, expected):
    assert answer(37, **call) == expected


def test_an_older_format_asks_for_the_related_row_first():
    assert [answer(number, heat=10, shelf="none") for number in (26, 27)] == ["bare", "hot"]


DOCK = """
format: ess/{number}
system: d
domain: d.k
entities:
  - name: d.k.Boat
    identity: {{name: boat, type: String}}
    fields: [{{name: home, type: Integer}}, {{name: calls, type: List<Integer>}}]
    lifecycle:
      {{initial: In, states: [In, Out], terminal: [Out], transitions: [{{name: sail, from: [In], to: Out}}]}}
  - name: d.k.Pier
    identity: {{name: pier, type: Integer}}
    fields: [{{name: shut, type: Boolean}}]
    lifecycle: {{initial: Up, states: [Up], terminal: [Up]}}
errors: [{{name: d.k.No}}, {{name: d.k.Lost, fields: [{{name: boat, type: String}}]}}]
events: [{{name: d.k.Done}}, {{name: d.k.Built, fields: [{{name: boat, type: String}}]}}]
commands:
  - name: d.k.Try
    input: [{{name: boat, type: String}}, {{name: pier, type: Integer}},
      {{name: to, type: Integer}}, {{name: n, type: Integer}}]
    outcomes: [{outcomes}]
"""
REFUSALS = {
    "big": "when: n > 5",
    "always": "when: always",
    "early": "external: fog, before_row: true",
    "fog": "external: fog",
    "no-pier": "when_related: {via: input.pier, exists: false}",
    "no-target": "when_related: {via: input.to, exists: false}",
    "no-home": "when_related: {via: home, exists: false}",
    "no-call": "when_related: {via: calls, exists: false}",
    "shut": "when_related: {via: input.pier, predicate: shut == true}",
    "any-shut": "when_related: {entity: d.k.Pier, where: shut == true, exists: true}",
    "open-home": "when_related: {via: home, predicate: shut == false}",
    "stuck": "wrong_state: true",
    "unknown": "unknown_instance: true",
    "taken": "existing_instance: true",
}
BUILDS = "creates: d.k.Boat, instance: boat, emits: [d.k.Built], payload: {d.k.Built: {boat: input.boat}}"
OTHERS = {
    "small": "when: n < 3, emits: [d.k.Done]",
    "by-open": "when_related: {via: input.pier, predicate: shut == false}, emits: [d.k.Done]",
    "lost": "external: not found, error: d.k.Lost",
    "unsure": "when: n > 5, error: d.k.Lost",
    "late": "external: tide, emits: [d.k.Done]",
    "moored-at": "when: n < 3, updates: d.k.Pier, instance: pier, emits: [d.k.Done]",
    "mislaid": "external: mislaid, error: d.k.Lost",
    "sailed": "moves: d.k.Boat.sail, instance: boat, emits: [d.k.Done]",
    "touched": "updates: d.k.Boat, instance: boat, emits: [d.k.Done]",
    "built": BUILDS,
    "upserted": f"unknown_instance: true, {BUILDS}",
}
DOCK_ROWS = {
    "d.k.Boat": {
        "in": {"boat": "in", "state": "In", "home": 1, "calls": [1]},
        "out": {"boat": "out", "state": "Out", "home": 9, "calls": [1, 9]},
    },
    "d.k.Pier": {"1": {"pier": 1, "shut": False}, "2": {"pier": 2, "shut": True}},
}


def dock(number, names, more=""):
    stated = {name: f"{condition}, error: d.k.No" for name, condition in REFUSALS.items()} | OTHERS
    outcomes = ", ".join(f"{{name: {name}, {stated[name]}}}" for name in names.split())
    return load_texts({"d.yaml": DOCK.format(number=number, outcomes=outcomes) + more}, lenient=True)


@pytest.mark.parametrize(
    ("number", "outcomes", "call", "expected"),
    [
        (37, "unknown fog early sailed", {"boat": "?", "forced": "early"}, "early"),
        (37, "early unknown any-shut sailed", {"boat": "?", "forced": "early"}, "early"),
        (37, "fog unknown any-shut sailed", {"boat": "?", "forced": "fog"}, "unknown"),
        (37, "big always unknown sailed", {"boat": "?"}, "unknown"),
        (37, "always big unknown sailed", {"n": 6}, "big"),
        (37, "always stuck sailed", {"boat": "out"}, "always"),
        # A missing row, without its marker.
        (37, "lost fog stuck sailed", {"boat": "?"}, "lost"),
        (37, "lost mislaid stuck sailed", {"boat": "?"}, "stuck"),
        (37, "unsure stuck sailed", {"boat": "?"}, "stuck"),
        (37, "late sailed", {"boat": "?"}, NoAnswer.UNKNOWN_INSTANCE),
        (37, "no-home touched", {"boat": "?"}, NoAnswer.UNKNOWN_INSTANCE),
        (37, "no-home touched moored-at", {"pier": 9, "n": 1}, NoAnswer.UNKNOWN_INSTANCE),
        (22, "no-home small open-home touched", {"n": 1}, "open-home"),
        (37, "fog sailed", {"boat": "?"}, NoAnswer.UNKNOWN_INSTANCE),
        # It is answered at once only beside a query or a stored reference.
        (37, "unknown no-pier small sailed", {"boat": "?", "n": 1}, "small"),
        (37, "unknown no-pier any-shut small sailed", {"boat": "?", "n": 1}, "unknown"),
        (37, "unknown no-pier no-home small sailed", {"boat": "?", "n": 1}, "unknown"),
        (37, "no-home touched", {"boat": "out"}, "no-home"),
        (37, "no-call touched", {"boat": "out"}, "no-call"),
        (37, "no-call touched", {}, "touched"),
        # An upsert waits for a query's refusal, and for no other.
        (37, "upserted any-shut touched", {"boat": "?"}, "any-shut"),
        (37, "upserted no-pier any-shut touched", {"boat": "in", "pier": 9}, "no-pier"),
        (37, "upserted no-pier touched", {"boat": "?", "pier": 9}, "upserted"),
        (37, "unknown any-shut touched", {"boat": "?"}, "unknown"),
        # `existing_instance` went before the input's refusals, where a guard read another row.
        (26, "big taken no-pier built", {"n": 6, "pier": 9}, "taken"),
        (27, "big taken no-pier built", {"n": 6, "pier": 9}, "big"),
        (26, "big taken built", {"n": 6}, "big"),
        # A refusal about a related row waited its turn among the accepting branches.
        (26, "no-pier small shut touched", {"n": 1, "pier": 2}, "small"),
        (27, "no-pier small shut touched", {"n": 1, "pier": 2}, "shut"),
        (22, "no-pier small shut stuck sailed", {"n": 1, "pier": 2}, "shut"),
        (21, "no-pier small shut stuck sailed", {"n": 1, "pier": 2}, "small"),
        (22, "no-pier no-target small shut touched", {"n": 1, "pier": 2}, "shut"),
        (22, "no-pier no-home small shut touched", {"n": 1, "pier": 2}, "shut"),
        (26, "small any-shut touched", {"n": 1}, "any-shut"),
        (26, "big no-home touched", {"n": 6, "boat": "out"}, "big"),
        (37, "no-pier small by-open touched", {"n": 1}, "small"),
        (37, "any-shut no-pier touched", {"pier": 9}, "no-pier"),
    ],
)
def test_the_finer_points(number, outcomes, call, expected):
    rules = Program(dock(number, outcomes)).command("d.k.Try")
    given = {"boat": "in", "pier": 1, "to": 1, "n": 4, **call}
    sent = Call("d.k.Try", given, forced=given.pop("forced", None))
    rule = step(rules, sent, DOCK_ROWS, Reading()).rule
    assert expected in (rule.answer, rule.answer.name)
    names = command_names(rules, sent, DOCK_ROWS)
    assert [each for each in rules.rules if Reading().value(rules.reaches(each), names)] == [rule]


def test_a_command_is_open_to_all_where_no_actor_is_declared():
    more = """components: [{component: port, owns: {domains: [d.k]}, accepts: {commands: [d.k.Try]},
  reached_by: network}]"""
    assert senders(dock(2, "sailed", more), "d.k.Try") == [None]


@pytest.mark.parametrize(
    ("number", "may", "reached_by", "expected"),
    [
        (2, "", "network", []),
        (1, "", "network", [None]),
        (2, "", "in_process", [None]),
        (2, "d.k.Try", "network", ["d.k.Hand"]),
    ],
)
def test_who_may_send(number, may, reached_by, expected):
    more = f"""actors: [{{name: d.k.Hand, may: [{may}]}}]
components: [{{component: port, owns: {{domains: [d.k]}}, accepts: {{commands: [d.k.Try]}},
  reached_by: {reached_by}}}]"""
    assert senders(dock(number, "sailed", more), "d.k.Try") == expected
