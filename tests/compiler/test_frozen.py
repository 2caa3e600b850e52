"""What release 0.1.0 made of the examples and of some generated specifications. Never write these again.

Stored suites and evidence name a digest and scenario ids, so they move only when our reading does.
"""

import json
from pathlib import Path

import pytest

import ess
from ess.compiler import load_texts

LINES = Path(__file__).with_name("frozen.jsonl").read_text(encoding="utf-8").splitlines()
FOUND_SINCE = {
    "generated-8": [
        *(f"demo.area0.List34/view/{each}" for each in ("paging", "order/id6", "order/desk")),
        "demo.area0.List67/view/order/desk",
    ]
}


@pytest.mark.parametrize("frozen", [json.loads(line) for line in LINES], ids=lambda frozen: frozen["name"])
def test_the_digest_and_the_default_scenarios_stay(frozen):
    model = load_texts(frozen["files"])
    assert model.digest == frozen["digest"]
    suite = ess.synthesize(model)
    assert suite.scenarios.keys() >= set(frozen["scenarios"])
    # That release sent no identity of a missing row to a `wrong_state`, and refused some that are found now.
    wrong_states = {
        f"{name}/outcome/{each.name}"
        for name, command in model.commands.items()
        for each in command.outcomes
        if each.condition.marker == "wrong_state" and model.format >= 15
    }
    assert suite.scenarios.keys() - wrong_states <= {
        *frozen["scenarios"],
        *FOUND_SINCE.get(frozen["name"], ()),
    }
