"""Two models in; typed changes out, with proofs and compatibility. `families` lists every kind."""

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
from ess.delta.findings import Compatibility, Dimension, Direction, Proof, Unproved, Verdict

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
