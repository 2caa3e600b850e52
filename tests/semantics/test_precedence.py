import pytest

from ess.semantics import Call, NoAnswer, Program, Reading, answering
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
