"""What release 0.1.0 made of the examples and of some generated specifications. Never write these again.

Stored suites and evidence name a digest and scenario ids, so they move only when our reading does.
"""

import json
from pathlib import Path

import pytest

import ess
from ess.compiler import load_texts

LINES = Path(__file__).with_name("frozen.jsonl").read_text(encoding="utf-8").splitlines()


@pytest.mark.parametrize("frozen", [json.loads(line) for line in LINES], ids=lambda frozen: frozen["name"])
def test_the_digest_and_the_default_scenarios_stay(frozen):
    model = load_texts(frozen["files"])
    assert model.digest == frozen["digest"]
    assert sorted(ess.synthesize(model).scenarios) == sorted(frozen["scenarios"])
