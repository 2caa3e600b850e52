import json

import pytest
from jsonschema import Draft202012Validator
from ruamel.yaml import YAML

from ess.testing.dice import SeededDice
from ess.testing.drafting.system import specification
from tests.support import EXAMPLES, KILN, ess, replaced

SCHEMA = json.loads(ess("schema").stdout)
VALIDATOR = Draft202012Validator(SCHEMA)


def test_it_is_a_schema():
    Draft202012Validator.check_schema(SCHEMA)
    assert "entities" in SCHEMA["properties"]


def test_it_admits_valid_files():
    files = [path for path in EXAMPLES.rglob("*.yaml") if path.name not in ("ess-inputs.yaml", "http.yaml")]
    drafted = [each for seed in range(10) for each in specification(SeededDice(seed)).files.values()]
    written = [each for each in map(YAML(typ="safe").load, files) if "scenario" not in each]
    for document in [*written, *drafted]:
        assert list(VALIDATOR.iter_errors(document)) == []


@pytest.mark.parametrize(
    "swap",
    [
        ("invariants: [firings", "invarients: [firings"),
        ("read_your_writes", "soon"),
        ("{increment: 1}", "{increment: [1]}"),
        ("{increment: 1}", "{related: {via: pot, feld: size}}"),
        ("{generated: true}", "{generated: maybe}"),
        ("size.height > 50", "{note: {start_with: a}}"),
        ("on_failure: retry", "on_failure: {retyr: {attempts: 2}}"),
        ("      initial: Wet\n", ""),
    ],
)
def test_it_finds_mistakes(swap):
    assert not VALIDATOR.is_valid(YAML(typ="safe").load(replaced(KILN, *swap)))
