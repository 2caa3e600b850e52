"""Model and model in, typed changes out, with proofs and compatibility.

`families` lists every kind of change. `diff` completes the changes of `compare` with two calls:

- `proofs.prove(before, after, change) -> Proof | Unproved | None`, `None` where there is nothing to prove;
- `compatibility.judge(before, after, changes, *, prove) -> Iterable[Compatibility]`, one for each change,
  in order. The changes then hold their proofs. Without `prove` it does not ask the solver.
"""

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
