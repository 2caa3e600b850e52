"""The public API. A name or an argument may be added to it, and none may be taken away."""

import inspect

import pytest

import ess
import ess.target
import ess.testing
from tests.support import ROOT

NAMES = {
    ess: "Added Change Compatibility Delta Diagnostic EssError Everything Exercise Impact Model Narrowed "
    "Proof Reason Reconstrained Redocumented Ref Removed Reordered Replaced Respelled Result Retyped "
    "Run Scenario SpecificationError Suite Unclassified Witness diff impact load read_suite run run_from "
    "synthesize write_suite",
    ess.target: "AwaitRequest Awaited CommandRequest CommandResult Elapsed Event FixturesRequest HttpTarget "
    "Implementation Interpreter NotGranted Rejected Scan Target Unavailable Unsupported "
    "ViewRequest ViewResult serve",
    ess.testing: "Revision Specification conformance inputs revisions specifications state_machine values",
}
SIGNATURES = {
    ess.load: "path * revision lenient",
    ess.diff: "before after * prove progress",
    ess.synthesize: "model * thorough scenarios only progress",
    ess.impact: "before after * suite thorough scenarios code prove progress",
    ess.run_from: "old path target * scope thorough scenarios deadline on_result",
    ess.run: "suite target * only model deadline on_result",
    ess.read_suite: "path",
    ess.write_suite: "suite path",
    ess.target.serve: "target",
    ess.testing.conformance: "path target * thorough scenarios deadline",
    ess.testing.specifications: "* later",
    ess.testing.revisions: "of * max_edits",
    ess.testing.values: "model type",
    ess.testing.inputs: "model command outcome * caller",
    ess.testing.state_machine: "model target * deadline",
}


@pytest.mark.parametrize("module", NAMES, ids=lambda module: module.__name__)
def test_the_names_are_these_and_each_is_documented(module):
    page = (ROOT / "docs/api.md").read_text(encoding="utf-8")
    assert module.__all__ == NAMES[module].split()
    for name in module.__all__:
        assert getattr(module, name).__name__ == name
        assert f"`{name}`" in page or f"`{name}(" in page


@pytest.mark.parametrize("function", SIGNATURES, ids=lambda function: function.__name__)
def test_the_arguments_are_these(function):
    positional, _, named = SIGNATURES[function].partition("*")
    found = inspect.signature(function).parameters.values()
    assert [each.name for each in found if each.kind is not each.KEYWORD_ONLY] == positional.split()
    assert [each.name for each in found if each.kind is each.KEYWORD_ONLY] == named.split()


def test_every_error_has_one_root():
    with pytest.raises(ess.EssError, match="no such file"):
        ess.load("nowhere")
    with pytest.raises(ess.EssError, match="nowhere"):
        ess.read_suite("nowhere")
