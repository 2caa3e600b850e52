"""The predicate for which outcome answers agrees with the precedence rule on the calls of real scenarios."""

import pytest

import ess
from ess.conform.synthesis.book import Book
from ess.conform.synthesis.story import Move, Stuck
from ess.logic.lint import lint
from ess.logic.selection import Selection, Situation, is_encodable
from ess.semantics import evaluate
from ess.testing.dice import SeededDice
from ess.testing.drafting.system import specification
from tests.support import LIBRARY, kiln


def scenes(model):
    book = Book(model)
    for command in model.commands.values():
        for outcome in command.outcomes:
            try:
                yield book.stage.roles[command.name].order, book.stories.of(Move(command, outcome)).scene
            except Stuck:
                continue


@pytest.mark.parametrize("seed", range(6))
def test_the_answer_of_each_call_is_the_only_one_selected(seed):
    model, checked = specification(SeededDice(seed)).model if seed else ess.load(LIBRARY), 0
    for order, scene in scenes(model):
        if not is_encodable(order) or any(each.condition.related for each in order.command.outcomes):
            continue
        call, subject = scene.call, order.subject_row(None, scene.call)
        facts = {
            **call.input,
            **{f"caller.{name}": value for name, value in call.caller.items()},
            **{f"subject.{name}": value for name, value in (subject or {}).items()},
            "the now": call.now,
            "the subject exists": subject is not None,
            "the identity is taken": scene.aim.answer.condition.marker == "existing_instance",
        }
        selection = Selection(Situation(model, exact=True), order, order.command.outcome(call.forced))
        chosen = [
            each
            for each in order.command.outcomes
            if evaluate(selection.answers(lambda answer, each=each: answer is each), facts)
        ]
        assert chosen == [scene.aim.answer]
        checked += 1
    assert checked


@pytest.mark.parametrize(
    ("swap", "code", "words"),
    [
        (("height >= 1", "height >= 1, height < 1"), "unsatisfiable", "k.s.Size"),
        (("[firings >= 0]", "[firings > 0, firings < 1]"), "unsatisfiable", "k.s.Pot"),
        (("state == Dry", "[state == Dry, state == Wet]"), "unsatisfiable", "k.s.Waiting"),
        (("height > 50", "height < 1"), "unsatisfiable", "too-tall"),
        (("height > 50", "height > 0"), "shadowed_outcome", "`too-tall` always wins"),
    ],
)
def test_rules_that_can_never_apply(swap, code, words):
    first, *_ = lint(kiln(*swap))
    assert first.code == code
    assert words in first.message


def test_a_sound_specification_has_no_warning():
    assert [*lint(kiln()), *lint(ess.load(LIBRARY))] == []


def test_a_precondition_that_is_refused_is_a_warning():
    (found,) = lint(kiln("level == 0, accepts: nothing", "level == 1, error: k.s.Done"))
    assert "the precondition `k.s.Ping` is refused, by `quiet`" in found.message
