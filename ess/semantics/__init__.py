"""What a model does, said once. The interpreter, the planner and the prover are all its clients.

    model ──lower──▶ rules ──▶ step(rows, call) → rows, what is observed, the members touched

`Program` lowers a model. `step` and `query` answer one call, and `System` also runs what a call sets off.
Each takes a `Reading`: the concrete one, which clients extend to say what becomes of open values, or the
symbolic one of `ess.logic`.
"""

from ess.semantics.evaluation import Row, Rows, row_key
from ess.semantics.expressions import Expr, Path
from ess.semantics.operations import Truth, value_at
from ess.semantics.predicates import evaluate
from ess.semantics.program import Program
from ess.semantics.query import Page, query
from ess.semantics.rules import Answer, CommandRules, NoAnswer, Rule, is_closed, senders
from ess.semantics.step import Call, Reading, Result, answering, step
from ess.semantics.system import System
from ess.semantics.values import misfit
from ess.semantics.views import readers

__all__ = [
    "Answer",
    "Call",
    "CommandRules",
    "Expr",
    "NoAnswer",
    "Page",
    "Path",
    "Program",
    "Reading",
    "Result",
    "Row",
    "Rows",
    "Rule",
    "System",
    "Truth",
    "answering",
    "evaluate",
    "is_closed",
    "misfit",
    "query",
    "readers",
    "row_key",
    "senders",
    "step",
    "value_at",
]
