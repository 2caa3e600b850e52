import shutil
from functools import cache

import pytest

from ess.compiler import load_texts
from ess.compiler.trees import Texts
from ess.conform.authored import ScenarioFiles
from tests.support import EXAMPLES, replaced

HIRE = EXAMPLES / "cycle-hire"
FARES, FITTER, LATE, WORN = (
    "fares-add-up",
    "fitter-is-turned-away",
    "late-bike-is-recalled",
    "worn-bikes-come-first",
)


def named(scenario):
    return f"hire.bikes/authored/{scenario}"


@cache
def hire(*swaps):
    return load_texts({"system.yaml": replaced((HIRE / "system.yaml").read_text(encoding="utf-8"), *swaps)})


def text_of(scenario, *swaps):
    return replaced((HIRE / "scenarios" / f"{scenario}.yaml").read_text(encoding="utf-8"), *swaps)


def files(*texts):
    tree = Texts({f"{number}.yaml": text for number, text in enumerate(texts, start=1)})
    return ScenarioFiles.of(tree)


def edit(file, *swaps):
    file.write_text(replaced(file.read_text(encoding="utf-8"), *swaps), encoding="utf-8")


@pytest.fixture
def spec(tmp_path, monkeypatch):
    """A copy of the example, as `spec` in the current folder."""
    monkeypatch.chdir(tmp_path)
    return shutil.copytree(HIRE, tmp_path / "spec")
