"""What a delta puts back to owed: the dependency graph, paths through it, and the lattice of answers."""

from ess.closure.edges import Edge, Path, Verb
from ess.closure.graph import dependency_graph, edges_of, paths_from
from ess.closure.lattice import Cause, Everything, Ground, MovedStep, Narrowed, Owed, Reach, Reason, join
from ess.closure.owing import Impact, StaleSuiteError, due, impact

__all__ = [
    "Cause",
    "Edge",
    "Everything",
    "Ground",
    "Impact",
    "MovedStep",
    "Narrowed",
    "Owed",
    "Path",
    "Reach",
    "Reason",
    "StaleSuiteError",
    "Verb",
    "dependency_graph",
    "due",
    "edges_of",
    "impact",
    "join",
    "paths_from",
]
