"""What a delta puts back to owed, and what of that it exercises. Read `owing` first; it calls the rest.

`edges`, `graph` and `surroundings` say how far a change spreads, and `lattice` and `rewrites` what it owes.
`members` and `code` say what moved, and `exercised` which scenarios evaluate that. `witnesses` writes
a test for each change, and `scope` says what to run.
"""

from ess.closure.code import ChangedFile, changed_code
from ess.closure.edges import Edge, Verb
from ess.closure.exercised import Exercise, Involvement
from ess.closure.graph import Path, dependency_graph, dependents_in, edges_of, paths_from
from ess.closure.lattice import Cause, Everything, Ground, MovedStep, Narrowed, Owed, Reach, Reason, join
from ess.closure.owing import Impact, StaleSuiteError, impact
from ess.closure.scope import Due, Scope, due, impact_since, run_from
from ess.closure.witnesses import Unwitnessed, Witness

__all__ = [
    "Cause",
    "ChangedFile",
    "Due",
    "Edge",
    "Everything",
    "Exercise",
    "Ground",
    "Impact",
    "Involvement",
    "MovedStep",
    "Narrowed",
    "Owed",
    "Path",
    "Reach",
    "Reason",
    "Scope",
    "StaleSuiteError",
    "Unwitnessed",
    "Verb",
    "Witness",
    "changed_code",
    "dependency_graph",
    "dependents_in",
    "due",
    "edges_of",
    "impact",
    "impact_since",
    "join",
    "paths_from",
    "run_from",
]
