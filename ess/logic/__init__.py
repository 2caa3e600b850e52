"""Questions about predicates and types. z3 is imported only once a question needs it."""

from ess.logic.answers import Answer, Impossible, Path, Undecided, Witness
from ess.logic.search import NoValueError, find, valid_value

__all__ = ["Answer", "Impossible", "NoValueError", "Path", "Undecided", "Witness", "find", "valid_value"]
