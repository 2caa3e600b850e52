"""Hypothesis strategies: for specifications and edits to them, and for the values of one."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from hypothesis import reject
from hypothesis import strategies as st

from ess.compiler.diagnostics import Unreadable
from ess.compiler.type_expressions import parse_type
from ess.errors import EssError, did_you_mean
from ess.logic import Possible, find, rebase, valid_value
from ess.model.instants import format_instant
from ess.model.predicates import negate
from ess.model.scopes import input_scope
from ess.model.system import Model
from ess.model.types import Struct, names_in
from ess.semantics import Program
from ess.testing.dice import Dice, DrawnDice, NoChoice
from ess.testing.drafting.system import specification
from ess.testing.editing import EDITS, revision
from ess.testing.sampling import Landmarks, Sampler
from ess.testing.specification import Revision, Specification

_Made = TypeVar("_Made")


def thrown(make: Callable[[Dice], _Made]) -> st.SearchStrategy[_Made]:
    @st.composite
    def strategy(draw: st.DrawFn) -> _Made:
        try:
            return make(DrawnDice(draw))
        except NoChoice:
            reject()

    return strategy()


def specifications(*, later: bool = True) -> st.SearchStrategy[Specification]:
    """Valid specifications. Without `later`, they keep to the `ess/1` core."""
    return thrown(lambda dice: specification(dice, later=later))


def revisions(
    of: st.SearchStrategy[Specification] | None = None, *, max_edits: int = 3
) -> st.SearchStrategy[Revision]:
    """A specification, and the same after edits that each change its model and leave it valid."""
    return (of or specifications()).flatmap(
        lambda before: thrown(lambda dice: revision(before, dice, EDITS, max_edits))
    )


def values(model: Model, type: str) -> st.SearchStrategy[Any]:
    """The valid values of a type expression, such as `shop.Money` or `List<shop.Line>`."""
    try:
        parsed = parse_type(type)
    except Unreadable as problem:
        raise EssError(problem.message) from None
    for name in names_in(parsed):
        _declared("type", name, model.types)
    landmarks = Landmarks(model)
    return thrown(lambda dice: Sampler(model, landmarks).value(dice, parsed))


def inputs(
    model: Model, command: str, outcome: str, *, caller: Mapping[str, Any] | None = None
) -> st.SearchStrategy[dict[str, Any]]:
    """The inputs that meet an outcome's `when`, and the `when` of none that always wins over it.

    What the outcome asks of stored rows is the test's to arrange. `caller` is the sender's attributes.
    """
    declared = _declared("command", command, model.commands)
    wanted = _declared("outcome", outcome, {each.name: each for each in declared.outcomes})
    if not wanted.condition.understood:
        raise EssError(f"the condition of `{outcome}` is not modelled")
    branches = Program(model).command(command).branches
    # A missing row or a wrong state is no branch of its own, and only a refusal of the input comes before it.
    tried = (
        branches[: branches.index(wanted)]
        if wanted in branches
        else [each for each in branches if each.error]
    )
    rivals = [each.condition for each in tried]
    holds = [
        negate(each.when)
        for each in rivals
        if each.when and not (each.external or each.reads_subject or each.related)
    ]
    own = {each.name for each in declared.input}
    # A guard may spell an input `input.x`.
    holds = [
        rebase(each, lambda path: path[1:] if path[0] == "input" and "input" not in own else path)
        for each in (*holds, *filter(None, [wanted.condition.when]))
    ]
    scope = {
        name: each for name, each in input_scope(model, declared).items() if name != "input" or name in own
    }
    around = {
        "now": format_instant(int(time.time())),
        "caller": valid_value(model, scope["caller"], "caller") if caller is None else dict(caller),
    }
    around = {name: value for name, value in around.items() if name not in own}

    def reaching(start: Mapping[str, Any]) -> dict[str, Any] | None:
        answer = find(model, scope, holds, start={**start, **around}, fixed=[(name,) for name in around])
        return (
            {each.name: answer.values[each.name] for each in declared.input}
            if isinstance(answer, Possible)
            else None
        )

    if (known := reaching({})) is None:
        raise EssError(f"no input was found that reaches `{command}/{outcome}`")
    landmarks = Landmarks(model)
    return thrown(
        lambda dice: reaching(Sampler(model, landmarks).value(dice, Struct(declared.input))) or dict(known)
    )


def _declared(kind: str, name: str, declarations: Mapping[str, _Made]) -> _Made:
    if name not in declarations:
        raise EssError(f"there is no {kind} `{name}`{did_you_mean(name, declarations)}")
    return declarations[name]
