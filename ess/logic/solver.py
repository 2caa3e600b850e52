"""z3. Each problem gets a context of its own, so that no answer depends on what was asked before."""

from __future__ import annotations

from fractions import Fraction
from functools import lru_cache
from typing import Any

import z3

from ess.logic.questions import Impossible, Undecided
from ess.logic.terms import Near, Problem, Solution

RESOURCE_LIMIT = 3_000_000
"""z3's count of steps for deciding one problem. Unlike a clock, it is the same under any load."""
_POLISH_LIMIT = 200_000
_SCALES = (1, 2, 10, 100, 1000, 10**6, 10**9, 10**18, 10**40)


@lru_cache(maxsize=1024)
def solve(problem: Problem) -> Solution | Impossible | Undecided:
    session = _Session(problem)
    result = session.solver.check()
    if result == z3.unsat:
        return Impossible()
    if result != z3.sat:
        return Undecided("the question is over the solver's bound")
    return session.polished()


class _Session:
    def __init__(self, problem: Problem) -> None:
        self.problem, self.context = problem, z3.Context()
        self.sorts = dict(problem.constants)
        declared = [f"(declare-const {name} {sort})" for name, sort in problem.constants]
        self.declarations = "".join([*declared, *problem.functions])
        self.solver = z3.SimpleSolver(ctx=self.context)
        # Left to itself, z3 takes Ctrl-C as a reason to answer "unknown" and carry on.
        self.solver.set(rlimit=RESOURCE_LIMIT, ctrl_c=False)
        self.solver.from_string(self._asserting(problem.required))
        self.model: Any = None

    def polished(self) -> Solution:
        self.model = self.solver.model()
        self.solver.set(rlimit=_POLISH_LIMIT)
        for preference in z3.parse_smt2_string(self._asserting(self.problem.preferred), ctx=self.context):
            self._keep(preference)
        for near in self.problem.near:
            self._approach(near)
        return {name: self._value(self._constant(name)) for name in self.sorts}

    def _asserting(self, terms: tuple[str, ...]) -> str:
        return self.declarations + "".join(f"(assert {term})" for term in terms)

    def _constant(self, name: str) -> Any:
        return {"Bool": z3.Bool, "Int": z3.Int, "Real": z3.Real}[self.sorts[name]](name, self.context)

    def _value(self, term: Any) -> Fraction:
        text = self.model.eval(term, model_completion=True).sexpr()
        if text in ("true", "false"):
            return Fraction(text == "true")
        parts = [
            Fraction(word) for word in text.replace("(", " ").replace(")", " ").split() if word[0].isdigit()
        ]
        size = parts[0] / parts[1] if len(parts) > 1 else parts[0]
        return -size if "-" in text else size

    def _keep(self, condition: Any) -> bool:
        """Adds the condition for good, if some solution meets it."""
        if not self._value(condition):
            if self.solver.check(condition) != z3.sat:
                return False
            self.model = self.solver.model()
        self.solver.add(condition)
        return True

    def _approach(self, near: Near) -> None:
        constant = self._constant(near.constant)
        real = z3.ToReal(constant) if self.sorts[near.constant] == "Int" else constant
        if self._keep(real == z3.RealVal(str(near.target), self.context)):
            return
        scale = next((scale for scale in _SCALES if self._keep(z3.IsInt(real * scale))), None)
        if scale is not None:
            self._bisect(real * scale, round(near.target * scale))

    def _bisect(self, steps: Any, target: int) -> None:
        def distance() -> int:
            return int(abs(self._value(steps) - target))

        # A solution is most often at a bound already, which the first try shows.
        too_close, within = -1, distance() - 1
        while too_close + 1 < distance():
            if not self._keep(z3.And(steps >= target - within, steps <= target + within)):
                too_close = within
            within = (too_close + distance()) // 2
        self._keep(steps == int(self._value(steps)))
