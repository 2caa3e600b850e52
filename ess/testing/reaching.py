"""Inputs that reach a given outcome, as far as the input decides it."""

from __future__ import annotations

import time
from collections.abc import Mapping

from ess.errors import EssError
from ess.logic import Witness, find, valid_value
from ess.model.commands import Act, Condition, Marker, Outcome
from ess.model.data import Value
from ess.model.instants import format_instant
from ess.model.precedence import Precedence, precedence
from ess.model.predicates import Predicate, negate
from ess.model.scopes import caller_attributes, fields_scope
from ess.model.system import Model
from ess.model.types import Primitive, Struct
from ess.logic.rewriting import rebase


class UnreachableOutcomeError(EssError):
    """No input was found that reaches the outcome."""
