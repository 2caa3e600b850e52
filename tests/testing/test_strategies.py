import pytest
from hypothesis import find, given, settings
from hypothesis import strategies as st
from hypothesis.stateful import run_state_machine_as_test

import ess
from ess.model.types import Named
from ess.semantics.values import misfit
from ess.target import CommandRequest, Interpreter
from ess.testing import inputs, state_machine, values
from tests.support import LIBRARY, kiln

MODEL = ess.load(LIBRARY)


@settings(max_examples=60)
@given(st.sampled_from(list(MODEL.types)).flatmap(lambda name: st.tuples(st.just(name), values(MODEL, name))))
def test_values_are_of_their_type(drawn):
    assert misfit(MODEL, Named(drawn[0]), drawn[1]) is None


def test_values_vary():
    assert find(values(kiln(), "List<k.s.Size>"), lambda sizes: len(sizes) > 1 and sizes[0]["height"] > 50)


@pytest.mark.parametrize("outcome", ["too-tall", "thrown"])
@settings(max_examples=25)
@given(st.data())
def test_inputs_reach_their_outcome(outcome, data):
    request = CommandRequest("k.s.Throw", data.draw(inputs(kiln(), "k.s.Throw", outcome)), "k.s.Potter")
    assert Interpreter(kiln()).execute_command(request).outcome == outcome


def test_what_cannot_be_drawn_is_an_error():
    with pytest.raises(ess.EssError, match=r"did you mean `k\.s\.Size`"):
        values(kiln(), "k.s.Sise")
    with pytest.raises(ess.EssError, match="no input"):
        inputs(kiln("height > 50", "height < 0"), "k.s.Throw", "too-tall")


def test_the_machine_agrees_with_a_faithful_target():
    steps = []

    class Watched(Interpreter):
        def execute_command(self, request):
            steps.append(request.command)
            return super().execute_command(request)

    run_state_machine_as_test(
        state_machine(MODEL, lambda: Watched(MODEL)),
        settings=settings(max_examples=15, stateful_step_count=20),
    )
    assert len(set(steps)) > 10


def test_the_machine_shrinks_a_disagreement():
    faulty = kiln("from: [Wet, Dry]", "from: [Wet]")
    with pytest.raises(AssertionError, match="outcome fired") as raised:
        run_state_machine_as_test(
            state_machine(kiln(), lambda: Interpreter(faulty)),
            settings=settings(max_examples=3000, stateful_step_count=10),
        )
    sent = [note for note in raised.value.__notes__ if note.startswith("  # ")]
    assert [note.split()[2] for note in sent] == ["k.s.Throw", "k.s.Air", "k.s.Fire"]
