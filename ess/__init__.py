"""What moved between two revisions of a system specification, and what that puts back to owed.

These names, and those of `ess.target` and `ess.testing`, are the public API. All other modules are internal.
"""

from typing import TYPE_CHECKING

from ess.lazy import exports

if TYPE_CHECKING:
    from ess.closure import Everything, Exercise, Impact, Narrowed, Reason, Witness, impact, run_from
    from ess.compiler import Diagnostic, SpecificationError, load
    from ess.conform.runner import Result, Run, run
    from ess.conform.suite import Scenario, Suite
    from ess.conform.suite_file import read_suite, write_suite
    from ess.conform.synthesis import synthesize
    from ess.delta import (
        Added,
        Change,
        Compatibility,
        Delta,
        Proof,
        Reconstrained,
        Redocumented,
        Removed,
        Reordered,
        Replaced,
        Respelled,
        Retyped,
        Unclassified,
        diff,
    )
    from ess.errors import EssError
    from ess.model.refs import Ref
    from ess.model.system import Model
else:
    __getattr__ = exports(
        __name__,
        {
            "ess.closure": "Everything Exercise Impact Narrowed Reason Witness impact run_from",
            "ess.compiler": "Diagnostic SpecificationError load",
            "ess.conform.runner": "Result Run run",
            "ess.conform.suite": "Scenario Suite",
            "ess.conform.suite_file": "read_suite write_suite",
            "ess.conform.synthesis": "synthesize",
            "ess.delta": "Added Change Compatibility Delta Proof Reconstrained Redocumented Removed "
            "Reordered Replaced Respelled Retyped Unclassified diff",
            "ess.errors": "EssError",
            "ess.model.refs": "Ref",
            "ess.model.system": "Model",
        },
    )

__all__ = [
    "Added",
    "Change",
    "Compatibility",
    "Delta",
    "Diagnostic",
    "EssError",
    "Everything",
    "Exercise",
    "Impact",
    "Model",
    "Narrowed",
    "Proof",
    "Reason",
    "Reconstrained",
    "Redocumented",
    "Ref",
    "Removed",
    "Reordered",
    "Replaced",
    "Respelled",
    "Result",
    "Retyped",
    "Run",
    "Scenario",
    "SpecificationError",
    "Suite",
    "Unclassified",
    "Witness",
    "diff",
    "impact",
    "load",
    "read_suite",
    "run",
    "run_from",
    "synthesize",
    "write_suite",
]


def __dir__() -> list[str]:
    return __all__
