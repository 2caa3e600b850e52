"""The builders of expressions keep their meaning, and two revisions' are equal only if they mean the same."""

from itertools import product

import pytest

from ess.model.refs import Kind, Ref
from ess.model.types import Field, Named, Primitive, Struct
from ess.semantics import Reading
from ess.semantics.expressions import (
    FALSE,
    TRUE,
    Constant,
    Operation,
    Record,
    Variable,
    all_of,
    any_of,
    apply,
    is_modelled,
    members_read,
    negate,
    part,
    rewritten,
)
from ess.semantics.sources import fits
from tests.semantics.cellar import model

X, Y = Variable("x"), Variable("y")
LEVEL = Named("c.w.Level")


@pytest.mark.parametrize(("x", "y"), [*product([True, False, None], repeat=2)])
def test_a_short_cut_gives_what_the_long_way_does(x, y):
    def value(expr):
        return Reading().value(expr, {"x": x, "y": y})

    for parts in product([TRUE, FALSE, X, negate(Y)], repeat=2):
        assert value(all_of(parts)) is value(apply(Operation.ALL, *parts))
        assert value(any_of(parts)) is value(apply(Operation.ANY, *parts))
        assert value(negate(parts[0])) is value(apply(Operation.NOT, parts[0]))


def test_a_part_of_a_member_still_reads_that_member():
    member = Ref(Kind.INPUT, "c.w.Blend", "lines")
    assert members_read(part(Variable("input", ("lines",), member), ("0",))) == {member}


@pytest.mark.parametrize("of", [LEVEL, Struct((Field("level", LEVEL),))])
def test_a_check_of_a_type_differs_when_the_type_does(of):
    check = fits(model(), X, of)
    assert check == fits(model(), X, of) == fits(model("Fine, ", ""), X, of)
    assert check != fits(model("value <= 100", "value <= 99"), X, of)
    assert check not in (fits(model(), Y, of), fits(model(), X, Primitive.INTEGER), X)


def test_a_check_of_a_type_differs_when_the_type_is_gone():
    spare = model("types:\n", "types:\n  - {name: c.w.Spare, kind: newtype, of: Integer}\n")
    assert fits(spare, X, Named("c.w.Spare")) != fits(model(), X, Named("c.w.Spare"))


def test_rewriting_reaches_every_node_once():
    met = []

    def renamed(expr):
        met.append(expr)
        return Y if expr == X else expr

    def built(leaf):
        return Record((("a", apply(Operation.ADD, leaf, leaf)), ("b", Constant([1]))))

    assert rewritten(built(X), renamed) == built(Y)
    assert met.count(X) == 1


def test_one_part_that_is_not_understood_is_enough():
    assert is_modelled(all_of([X, negate(Y)]))
    assert not is_modelled(TRUE, all_of([X, apply(Operation.UNMODELLED, Constant("?"))]))
