"""Questions about predicates and types. z3 is imported only once a question needs it."""

from ess.logic.questions import Answer, Impossible, Possible, Undecided, same
from ess.logic.rewriting import is_modelled, rebase
from ess.logic.search import NoValueError, find, own_invariants, valid_value
from ess.semantics import Path

__all__ = [
    "Answer",
    "Impossible",
    "NoValueError",
    "Path",
    "Possible",
    "Undecided",
    "find",
    "is_modelled",
    "own_invariants",
    "rebase",
    "same",
    "valid_value",
]
