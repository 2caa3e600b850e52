"""One pytest test for each scenario, and Hypothesis strategies. It needs the `testing` extra."""

from typing import TYPE_CHECKING

from ess.lazy import exports

if TYPE_CHECKING:
    from ess.testing.machine import state_machine
    from ess.testing.plugin import conformance
    from ess.testing.specification import Revision, Specification
    from ess.testing.strategies import inputs, revisions, specifications, values
else:
    __getattr__ = exports(
        __name__,
        {
            "ess.testing.machine": "state_machine",
            "ess.testing.plugin": "conformance",
            "ess.testing.specification": "Revision Specification",
            "ess.testing.strategies": "inputs revisions specifications values",
        },
    )

__all__ = [
    "Revision",
    "Specification",
    "conformance",
    "inputs",
    "revisions",
    "specifications",
    "state_machine",
    "values",
]
