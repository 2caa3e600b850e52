"""A world so small that every value of it can be listed, and random predicates over it."""

from decimal import Decimal
from itertools import product

from ess.model.data import Literal
from ess.model.predicates import (
    AllOf,
    AnyOf,
    Compare,
    Defined,
    Fact,
    Invariant,
    Not,
    Offset,
    OneOf,
    Op,
    Quantified,
    Reading,
    Truthy,
)
from ess.model.system import Model
from ess.model.types import (
    Enumeration,
    Field,
    ListOf,
    Named,
    Newtype,
    OptionalOf,
    Primitive,
    Struct,
    TypeDeclaration,
    Variant,
)

ORDER = [Op.EQ, Op.NE, Op.LT, Op.LE, Op.GT, Op.GE]
HALF = Decimal("0.5")
DAYS = ["2024-01-01T00:00:00Z", "2024-01-01T01:00:00Z", "2024-01-02T00:00:00Z"]


def fact(path, reads=Reading.VALUE):
    return Fact(tuple(path.split(".")), reads)


def compare(path, op, value, reads=Reading.VALUE):
    return Compare(fact(path, reads), op, Literal(value))


def among(path, values, reads=Reading.VALUE):
    return OneOf(fact(path, reads), tuple(map(Literal, values)))


def newtype(of, *predicates, **spelling):
    return Newtype(of, tuple(map(Invariant, predicates)), **spelling)


BODIES = {
    "s.Digit": newtype(Primitive.INTEGER, compare("value", Op.GE, 0), compare("value", Op.LE, 2)),
    "s.Share": newtype(Primitive.DECIMAL, among("value", [0, HALF, 1])),
    "s.Day": newtype(Primitive.TIMESTAMP, among("value", DAYS, Reading.INSTANT)),
    "s.Word": newtype(Primitive.STRING, compare("value.count", Op.LE, 2, Reading.COUNT), alphabet="ab"),
    "s.Colour": Enumeration((Variant("Red"), Variant("Green"), Variant("Blue"))),
    "s.Digits": newtype(ListOf(Named("s.Digit")), compare("value.count", Op.LE, 2, Reading.COUNT)),
    "s.Span": Struct(
        (Field("lo", Named("s.Digit")), Field("hi", Named("s.Digit"))),
        (Invariant(Compare(fact("lo"), Op.LE, fact("hi"))),),
    ),
}
DIGITS = [0, 1, 2]
WORDS = ["", "a", "b", "aa", "ab", "ba", "bb"]
PLACES = {
    "n": (Named("s.Digit"), DIGITS),
    "m": (OptionalOf(Named("s.Digit")), [None, *DIGITS]),
    "share": (Named("s.Share"), [0, HALF, 1]),
    "flag": (OptionalOf(Primitive.BOOLEAN), [None, False, True]),
    "colour": (Named("s.Colour"), ["Red", "Green", "Blue"]),
    "word": (Named("s.Word"), WORDS),
    "other": (OptionalOf(Named("s.Word")), [None, *WORDS]),
    "day": (Named("s.Day"), DAYS),
    "due": (Named("s.Day"), DAYS),
    "xs": (Named("s.Digits"), [list(xs) for size in range(3) for xs in product(DIGITS, repeat=size)]),
    "span": (
        OptionalOf(Named("s.Span")),
        [None, *({"lo": lo, "hi": hi} for lo, hi in product(DIGITS, repeat=2) if lo <= hi)],
    ),
}
_NUMBERS = {"n": ["n"], "m": ["m"], "share": ["share"], "span": ["span.lo", "span.hi"], "xs": ["xs.0"]}


def world(**more):
    bodies = BODIES | {f"s.{name}": body for name, body in more.items()}
    return Model("s", types={name: TypeDeclaration(name, body) for name, body in sorted(bodies.items())})


def some_places(dice):
    return dice.sample(sorted(PLACES), 3)


def every_value(names):
    for values in product(*(PLACES[name][1] for name in names)):
        yield dict(zip(names, values, strict=True))


def predicate(dice, names, depth=2):
    if depth == 0 or dice.random() < 0.25:
        return _atom(dice, names)
    if dice.random() < 0.25:
        return Not(predicate(dice, names, depth - 1))
    return dice.choice([AllOf, AnyOf])(tuple(predicate(dice, names, depth - 1) for _ in range(2)))


def _atom(dice, names):
    name, op = dice.choice(names), dice.choice(ORDER)
    numbers = [path for each in names for path in _NUMBERS.get(each, [])]
    if dice.random() < 0.15:
        return dice.choice([Defined, Truthy])(fact(name))
    if name == "flag":
        return compare(name, dice.choice(ORDER[:2]), dice.random() < 0.5)
    if name == "colour":
        return among(name, dice.sample(PLACES[name][1], dice.randint(1, 2)))
    if name in ("word", "other"):
        return _about_text(dice, name, names)
    if name in ("day", "due"):
        other = fact(dice.choice([each for each in names if each in ("day", "due")]), Reading.INSTANT)
        right = dice.choice([Literal(dice.choice(DAYS)), other, Offset(other, 3600)])
        return Compare(fact(name, Reading.INSTANT), op, right)
    if name == "xs" and dice.random() < 0.6:
        return Quantified(dice.random() < 0.5, fact("xs"), "x", _about_number(dice, "x", numbers))
    if name == "xs" and dice.random() < 0.5:
        return compare("xs.count", op, dice.randint(0, 2), Reading.COUNT)
    return _about_number(dice, dice.choice(_NUMBERS[name]), numbers)


def _about_number(dice, path, numbers):
    other = fact(dice.choice(numbers))
    right = dice.choice([Literal(dice.choice([0, HALF, 1, 2, 3])), Literal(1), other, Offset(other, -1)])
    return Compare(fact(path), dice.choice(ORDER), right)


def _about_text(dice, name, names):
    other = fact(dice.choice([each for each in names if each in ("word", "other")]))
    return dice.choice(
        [
            compare(name, dice.choice(ORDER), dice.choice([*WORDS, "c"])),
            compare(name, dice.choice([Op.STARTS_WITH, Op.ENDS_WITH, Op.CONTAINS]), dice.choice(WORDS[1:])),
            compare(f"{name}.count", dice.choice(ORDER), dice.randint(0, 2), Reading.COUNT),
            Compare(fact(name), dice.choice(ORDER), other),
        ]
    )
