"""Two models in; typed changes out, with proofs and compatibility. `families` lists every kind."""

from typing import TYPE_CHECKING

from ess.delta.findings import Compatibility, Dimension, Direction, Proof, Unproved, Verdict
from ess.lazy import exports

if TYPE_CHECKING:
    from ess.delta.changes import (
        Added,
        Change,
        Reconstrained,
        Redocumented,
        Relation,
        Removed,
        Reordered,
        Replaced,
        Respelled,
        Retyped,
        Unclassified,
    )
    from ess.delta.differ import Delta, DifferentSystemsError, compare, diff
else:
    # The command line reads the gate's options, and starts to parse, before it needs these.
    __getattr__ = exports(
        __name__,
        {
            "ess.delta.changes": "Added Change Reconstrained Redocumented Relation Removed Reordered "
            "Replaced Respelled Retyped Unclassified",
            "ess.delta.differ": "Delta DifferentSystemsError compare diff",
        },
    )

__all__ = [
    "Added",
    "Change",
    "Compatibility",
    "Delta",
    "DifferentSystemsError",
    "Dimension",
    "Direction",
    "Proof",
    "Reconstrained",
    "Redocumented",
    "Relation",
    "Removed",
    "Reordered",
    "Replaced",
    "Respelled",
    "Retyped",
    "Unclassified",
    "Unproved",
    "Verdict",
    "compare",
    "diff",
]
