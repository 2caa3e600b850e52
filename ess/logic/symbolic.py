"""The symbolic reading: the same `step`, on values that may hold terms.

A term is an expression over variables that the solver may choose. Whatever reads no term is worked out at
once, by the concrete reading. Where `step` must know a value to go on, the reading assumes one.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from enum import Enum
from typing import Any, Self, cast

from ess.logic.choices import Choices
from ess.logic.questions import Answer, Impossible, Possible, value_of
from ess.logic.search import find
from ess.model import scopes
from ess.model.commands import Origin
from ess.model.data import OPEN, Unmodelled, Value
from ess.model.members import Entity
from ess.model.predicates import Op
from ess.model.scopes import Unwrapped, unwrap
from ess.model.system import Model
from ess.model.types import NUMBERS, Enumeration, Field, ListOf, MapOf, Primitive, Struct, TypeRef, fills
from ess.semantics import CommandRules, Expr, Path, Reading, Row, Rows, misfit, row_key, value_at
from ess.semantics import expressions as terms
from ess.semantics.consequences import KEPT_REPLY
from ess.semantics.evaluation import Names
from ess.semantics.expressions import (
    ROWS,
    Apply,
    Choice,
    Constant,
    First,
    Fits,
    Lookup,
    Operation,
    Part,
    Record,
    Some,
    Variable,
)
from ess.semantics.predicates import lowered
from ess.semantics.sources import FORCED, NOW, fits
from ess.semantics.views import PARAM, Projection

Type = TypeRef | Struct

_TERMS = frozenset({Variable, Apply, Choice, Part, Some, First, Fits})
_STRUCTURAL = frozenset(
    {Operation.DEFINED, Operation.TRUTHY, Operation.COUNT, Operation.APPEND, Operation.INDEXED}
)
"""They do not look into the items of their first argument, or at any other."""
_TOTAL = frozenset(
    {*Op, Operation.ALL, Operation.ANY, Operation.NOT, Operation.AT_LEAST, Operation.DEFINED}
) | {
    *(
        Operation.ADD,
        Operation.SUBTRACT,
        Operation.MULTIPLY,
        Operation.COUNT,
        Operation.INSTANT,
        Operation.APPEND,
    ),
}
"""Present wherever their arguments are."""
_TEXTS = frozenset(
    {Primitive.STRING, Primitive.UUID, Primitive.TIMESTAMP, Primitive.DURATION, Primitive.BYTES}
)
_DEEPEST_TYPE = 8


class _AnyRows(Enum):
    ANY_ROWS = "any rows"


ANY_ROWS = cast(Rows, _AnyRows.ANY_ROWS)
"""In place of the stored rows, for a proof: any rows of their types, reachable or not.

Expressions can be evaluated on it, and `step` cannot write to it. `rows of <entity>` is then a variable."""


def is_term(value: Value) -> bool:
    return type(value) in _TERMS


def holds_terms(value: Value) -> bool:
    if isinstance(value, (dict, list)):
        return any(map(holds_terms, value.values() if isinstance(value, dict) else value))
    return type(value) in _TERMS


def as_term(value: Value) -> Expr:
    if not holds_terms(value):
        return terms.TRUE if value is True else terms.FALSE if value is False else Constant(value)
    if isinstance(value, dict):
        return Record(tuple((name, as_term(member)) for name, member in value.items()))
    return Apply(Operation.LIST, tuple(map(as_term, value))) if isinstance(value, list) else cast(Expr, value)


def _as_value(term: Expr) -> Value:
    if isinstance(term, Record):
        return {name: _as_value(member) for name, member in term.members}
    if isinstance(term, Apply) and term.operation is Operation.LIST:
        return [_as_value(item) for item in term.of]
    return term.value if isinstance(term, Constant) else term


class Symbolic(Reading):
    """`model` gives the types of the variables. The expressions that it reads may be any revision's."""

    def __init__(self, model: Model, choices: Choices | None = None) -> None:
        super().__init__()
        self.model, self.choices = model, choices or Choices(model)
        self.scope: dict[str, Type] = {}
        self.guess: dict[str, Value] = {}
        """A value for each variable. After `solve`, all that is assumed holds of it."""
        self.assumed: list[Expr] = []
        self.identities: dict[str, dict[str, Value]] = {}
        """By entity, then `row_key`: the values that stand for identities that the system chose."""
        self.strangers: frozenset[Expr] = frozenset()
        """Terms that are assumed to name no row but one that was created with that very term."""
        self._confirmed = 0
        self._binders: dict[str, Type | None] = {}
        self._shared: dict[Expr, Expr] = {}
        self._sure: dict[Expr, bool] = {}

    def copy(self) -> Self:
        """One that can assume more, and leave this one as it is."""
        twin = copy(self)
        twin.scope, twin.guess, twin.assumed = {**self.scope}, {**self.guess}, [*self.assumed]
        twin.identities, twin._sure = {**self.identities}, {**self._sure}
        twin._shared = {**self._shared}
        return twin

    def variable(self, name: str, type_ref: Type, start: Value = OPEN) -> Variable:
        """Any value of the type, as near to `start` as can be. Raises `NoValueError` if the type has none."""
        if name not in self.scope:
            self.scope[name] = type_ref
            self.guess[name] = self.choices.valid(type_ref, name) if start is OPEN else start
        return Variable(name)

    def assume(self, truth: Value) -> None:
        if truth is not True:
            self.assumed.append(as_term(truth))

    def solve(self, wanted: Sequence[Value] = (), unwanted: Sequence[Value] = ()) -> Answer:
        """Values of which all that is assumed or `wanted` is true, and nothing `unwanted`: the new guess."""
        holds, fails = [*self.assumed, *map(as_term, wanted)], [as_term(each) for each in unwanted]
        if terms.TRUE in fails or any(
            isinstance(each, Constant) and each.value is not True for each in holds
        ):
            return Impossible()
        answer: Answer = Possible(self.guess)
        if fails or any(value_of(each, self.guess) is not True for each in holds[self._confirmed :]):
            read = {each.name for each in terms.variables_read(*holds, *fails)}
            scope = {name: each for name, each in self.scope.items() if name in read}
            answer = find(self.model, scope, list(dict.fromkeys(holds)), fails=fails, start=self.guess)
        if not isinstance(answer, Possible):
            return answer
        self.guess, self._confirmed = {**self.guess, **answer.values}, len(self.assumed)
        return Possible(self.guess)

    def guessed(self, value: Value) -> Value:
        """With the guess for each variable."""
        return value_of(as_term(value), self.guess) if holds_terms(value) else value

    def settled(self, value: Value, wish: bool | None = None) -> Value:
        if not holds_terms(value):
            return value
        if wish is None and self._confirmed < len(self.assumed):
            self.solve()
        known = self.guessed(value) if wish is None else wish
        if isinstance(known, bool):
            self.assume(value if known else self.apply(Operation.NOT, [value]))
        else:
            self.assume(self._matches(value, known))
        return known

    def _matches(self, value: Value, known: Value) -> Value:
        is_there = self.apply(Operation.DEFINED, [value])
        if known is OPEN:
            return self._unless_open(is_there, lambda: False, lambda: False)
        return self.apply(Operation.NOT, [is_there]) if known is None else self.apply(Op.EQ, [value, known])

    def new_identity(self, entity: Entity, rows: Rows) -> Value:
        taken = self.identities.get(entity.name, {})
        # Revisions must draw alike, though they may type the identity otherwise.
        identity = self.choices.identity(self.model.entities.get(entity.name, entity), taken)
        self.identities[entity.name] = {**taken, row_key(identity): identity}
        return identity

    def key_among(self, stored: Mapping[str, Row], name: str, identity: Value) -> str:
        if (key := _holding(stored, name, identity)) is not None:
            return key
        for key, row in stored.items():
            if self.settled(self.apply(Op.EQ, [row[name], identity])):
                return key
        return repr(identity) if holds_terms(identity) else row_key(identity)

    def apply(self, operation: Operation | Op, values: list[Value]) -> Value:
        is_known = not is_term(values[0]) if operation in _STRUCTURAL else not any(map(holds_terms, values))
        if (is_known or operation is Operation.LIST) and operation is not Operation.UNMODELLED:
            return super().apply(operation, values)
        if isinstance(operation, Op):
            return self._compared(operation, *values)
        if operation in (Operation.ALL, Operation.ANY, Operation.AT_LEAST):
            return self._joined(operation, values)
        if operation is Operation.NOT:
            return self._term(terms.negate(values[0]))
        if operation is Operation.BOUNDED or (operation is Operation.HOLDS and self._is_sure(values[0])):
            return values[0]
        if operation is Operation.DEFINED and self._is_sure(values[0]):
            return True
        return self._term(Apply(operation, tuple(map(as_term, values))))

    def _compared(self, op: Op, left: Value, right: Value) -> Value:
        if any(each is None or each is OPEN for each in (left, right)):
            return None
        if op in (Op.EQ, Op.NE) and (alike := self._alike(left, right)) is not OPEN:
            return alike if op is Op.EQ else self.apply(Operation.NOT, [alike])
        return self._term(Apply(op, (as_term(left), as_term(right))))

    def _alike(self, left: Value, right: Value) -> Value:
        """`OPEN` where it takes the solver to say."""
        if is_term(left) and left == right:
            return self.either(self.apply(Operation.DEFINED, [left]), True, None)
        if not (isinstance(left, dict) and isinstance(right, dict)):
            return OPEN
        members = [self.same(left.get(name), right.get(name)) for name in {**left, **right}]
        return self.apply(Operation.ALL, members)

    def same(self, one: Value, other: Value) -> Value:
        """Equal, or both absent. One term is the same as itself, even where it is open."""
        if holds_terms(one) and one == other:
            return True
        return self.value(terms.same(Variable("one"), Variable("other")), {"one": one, "other": other})

    def _joined(self, operation: Operation, values: list[Value]) -> Value:
        if operation is Operation.AT_LEAST:
            count, truths = values[0], [each for each in values[1:] if each is not False]
            if count != 1:
                is_decided = count <= 0 or len(truths) < count
                return (
                    count <= 0
                    if is_decided
                    else self._term(Apply(operation, tuple(map(as_term, [count, *truths]))))
                )
            operation, values = Operation.ANY, truths
        decisive = operation is Operation.ANY
        if any(each is decisive for each in values):
            return decisive
        kept = tuple(dict.fromkeys(as_term(each) for each in values if each is not (not decisive)))
        return self._term(Apply(operation, kept)) if len(kept) > 1 else _as_value(kept[0])

    def part(self, value: Value, path: Path) -> Value:
        for index, key in enumerate(path):
            if isinstance(value, Choice):
                return self._distributed(value, lambda each: self.part(each, path[index:]))  # noqa: B023
            if isinstance(value, Variable):
                return self._term(Variable(value.name, (*value.path, *path[index:])))
            if is_term(value):
                return self._term(Part(value, path[index:]))
            value = value_at(value, (key,))
        return value

    def choice(self, test: Value, then: Callable[[], Value], otherwise: Callable[[], Value]) -> Value:
        if not is_term(test):
            return super().choice(test, then, otherwise)
        one, other = as_term(then()), as_term(otherwise())
        if self._is_sure(test) and (one == other or (one, other) == (terms.TRUE, terms.FALSE)):
            return _as_value(one) if one == other else test
        return self._term(Choice(test, one, other))

    def _distributed(self, value: Choice, function: Callable[[Value], Value]) -> Value:
        then, otherwise = _as_value(value.then), _as_value(value.otherwise)
        return self.choice(value.test, lambda: function(then), lambda: function(otherwise))

    def search(self, expr: Some | First, over: Value, names: Names) -> Value:
        if isinstance(over, Choice):
            return self._distributed(over, lambda each: self.search(expr, each, names))
        if not is_term(over):
            return super().search(expr, over, names)
        binder, test = self._of_any_item(
            over, lambda item: self.value(expr.test, {**names, expr.binder: item})
        )
        return self._term(
            Some(over, binder, test, expr.at_least) if isinstance(expr, Some) else First(over, binder, test)
        )

    def _of_any_item(self, over: Value, function: Callable[[Value], Value]) -> tuple[str, Expr]:
        # Named by depth, so that two spellings of one test give one term.
        binder = f"item {len(self._binders)}"
        self._binders[binder] = self._item_type(over)
        outer = self._sure
        self._sure = {}
        try:
            return binder, as_term(function(Variable(binder)))
        finally:
            del self._binders[binder]
            self._sure = outer

    def stored(self, rows: Rows, entity: str) -> Value:
        if rows is not ANY_ROWS:
            return super().stored(rows, entity)
        declared = self.model.entities.get(entity)
        row = cast(Any, Struct(declared.readable if declared else KEPT_REPLY))
        return self.variable(f"rows of {entity}", ListOf(row), [])

    def lookup(self, rows: Rows, expr: Lookup, identity: Value) -> Value:
        if identity is None or (rows is not ANY_ROWS and not rows.get(expr.entity)):
            return None
        if (
            rows is not ANY_ROWS
            and (key := _holding(rows.get(expr.entity, {}), expr.key, identity)) is not None
        ):
            return rows[expr.entity][key]
        if is_term(identity) and identity in self.strangers:
            return None
        if rows is ANY_ROWS and isinstance(identity, Variable) and identity.path == (expr.key,):
            # No two rows have one identity.
            held = self._binders.get(identity.name) or self.scope.get(identity.name)
            if held is not None and held == self._item_type(self.stored(rows, expr.entity)):
                return self._term(Variable(identity.name))
        row, wanted = Variable("row", (expr.key,)), Variable("identity")
        test = terms.all_of([terms.defined(wanted), terms.apply(Op.EQ, wanted, row)])
        return self.search(
            First(terms.ABSENT, row.name, test), self.stored(rows, expr.entity), {wanted.name: identity}
        )

    def fits(self, expr: Fits, value: Value) -> Value:
        return self._fits(expr.model, expr.type, value, 0)

    def _fits(self, model: Model, type_ref: Type, value: Value, depth: int) -> Value:
        """`misfit`, as a term."""
        if not holds_terms(value):
            return misfit(model, type_ref, value) is None
        own = self._type_of(value)
        if (
            own is not None
            and self._is_same_type(own, model, type_ref)
            and (self._is_sure(value) or _is_optional(model, type_ref))
        ):
            return True
        if isinstance(value, Choice):
            then, otherwise = _as_value(value.then), _as_value(value.otherwise)
            return self._unless_open(
                value.test,
                lambda: self._fits(model, type_ref, then, depth),
                lambda: self._fits(model, type_ref, otherwise, depth),
            )
        place = unwrap(model, type_ref)

        def if_present() -> Value:
            held = None if own is None else unwrap(self.model, own)
            tests = [
                self._has_shape(model, place, value, held, depth),
                *self._meets_rules(place, value, held),
            ]
            if depth >= _DEEPEST_TYPE or any(each is OPEN for each in tests):
                return self._term(fits(model, as_term(value), type_ref))
            return self.apply(Operation.ALL, tests)

        is_there = self.apply(Operation.DEFINED, [value])
        return self._unless_open(
            is_there, if_present, lambda: place.optional or place.shape is Primitive.JSON
        )

    def _has_shape(
        self, model: Model, place: Unwrapped, value: Value, held: Unwrapped | None, depth: int
    ) -> Value:
        """`OPEN` where no expression says it."""
        shape, own = place.shape, held and held.shape
        if isinstance(shape, Unmodelled) or shape is Primitive.JSON or depth >= _DEEPEST_TYPE:
            return True
        if isinstance(shape, Enumeration):
            return self._is_variant(shape, value, own)
        if isinstance(shape, Primitive):
            return self._is_primitive(shape, value, own)
        if isinstance(shape, Struct) and (isinstance(value, dict) or isinstance(own, Struct)):
            names = [each.name for each in own.fields] if isinstance(own, Struct) else list(value)
            declared = scopes.fields_scope(shape.fields)
            strays = [self.part(value, (name,)) for name in names if name not in declared and not shape.open]
            tests = [
                self._fits(model, each, self.part(value, (name,)), depth + 1)
                for name, each in declared.items()
            ]
            return self.apply(Operation.ALL, [*tests, *(self._matches(each, None) for each in strays), True])
        if isinstance(shape, ListOf | MapOf) and (type(own) is type(shape) or isinstance(value, list)):
            item = Variable("item")
            misfits = Some(terms.ABSENT, item.name, terms.negate(fits(model, item, shape.of)))
            is_deep = len(self._binders) >= _DEEPEST_TYPE // 2
            return OPEN if is_deep else self.apply(Operation.NOT, [self.search(misfits, value, {})])
        return OPEN

    def _is_variant(self, wanted: Enumeration, value: Value, own: object) -> Value:
        """Said of the variants that are ruled out, where those are fewer."""
        admitted = set(wanted.names)
        strays = (
            [name for name in own.names if name not in admitted] if isinstance(own, Enumeration) else None
        )
        if strays is not None and len(strays) < len(admitted):
            return self.apply(Operation.ALL, [self.apply(Op.NE, [value, name]) for name in strays])
        return self.apply(Operation.ANY, [self.apply(Op.EQ, [value, name]) for name in wanted.names])

    def _is_primitive(self, wanted: Primitive, value: Value, own: object) -> Value:
        is_number = own in NUMBERS if isinstance(own, Primitive) else own is None and _is_arithmetic(value)
        if own is wanted or (is_number and wanted in NUMBERS - {Primitive.INTEGER}):
            return True
        if is_number and wanted is Primitive.INTEGER:
            return self.apply(Op.EQ, [self.apply(Operation.MODULO, [value, 1]), 0])
        is_text = isinstance(own, Enumeration) or (isinstance(own, Primitive) and own in _TEXTS)
        if is_text or is_number or own is Primitive.BOOLEAN:
            return is_text if wanted is Primitive.STRING else OPEN if is_text and wanted in _TEXTS else False
        return OPEN

    def _meets_rules(self, place: Unwrapped, value: Value, held: Unwrapped | None) -> Iterable[Value]:
        if isinstance(place.shape, Struct):
            members = {each.name: self.part(value, (each.name,)) for each in place.shape.fields}
            yield from (self._is_met(each.predicate, members) for each in place.shape.invariants)
        alphabets = [
            set(each.alphabet) for each in (held.newtypes if held else ()) if each.alphabet is not None
        ]
        for newtype in place.newtypes:
            yield from (self._is_met(each.predicate, {"value": value}) for each in newtype.invariants)
            if newtype.prefix:
                yield self.apply(Op.STARTS_WITH, [value, newtype.prefix])
            if newtype.alphabet is not None and not any(each <= set(newtype.alphabet) for each in alphabets):
                yield OPEN

    def _is_met(self, invariant: Any, names: Names) -> Value:
        test = lowered(invariant)
        return self.apply(Operation.HOLDS, [self.value(test, names)]) if terms.is_modelled(test) else True

    def _unless_open(self, test: Value, then: Callable[[], Value], otherwise: Callable[[], Value]) -> Value:
        """True when the test is unknown."""
        is_false = self.apply(Operation.HOLDS, [self.apply(Operation.NOT, [test])])
        rest = (
            (lambda: self.choice(is_false, otherwise, lambda: True)) if not self._is_sure(test) else otherwise
        )
        return self.choice(self.apply(Operation.HOLDS, [test]), then, rest)

    def _is_same_type(self, own: Type, model: Model, wanted: Type) -> bool:
        if isinstance(own, Struct) or isinstance(wanted, Struct) or not fills(own, wanted):
            return False
        return terms.is_declared_alike(own, self.model, model)

    def _type_of(self, value: Value) -> Type | None:
        """Of a term that only copies. It may be absent besides."""
        if isinstance(value, First):
            return self._item_type(value.over)
        if not isinstance(value, Variable | Part):
            return None
        whole = (
            self._type_of(value.of)
            if isinstance(value, Part)
            else self._binders.get(value.name) or self.scope.get(value.name)
        )
        found = scopes.find(self.model, {"whole": whole}, ("whole", *value.path)) if whole else 0
        return None if isinstance(found, int) or found.reads in ("count", "utf8_bytes") else found.type

    def _item_type(self, over: Value) -> Type | None:
        shape = (own := self._type_of(over)) and unwrap(self.model, own).shape
        return shape.of if isinstance(shape, ListOf | MapOf) else None

    def _is_sure(self, value: Value) -> bool:
        """Whether it is present and not open, whatever the variables are. A truth is then true or false."""
        term = as_term(value) if not isinstance(value, Constant | Record) else value
        if term not in self._sure:
            self._sure[term] = self._is_surely_present(term)
        return self._sure[term]

    def _is_surely_present(self, term: Expr) -> bool:
        if isinstance(term, Constant):
            return term.value is not None and term.value is not OPEN
        if isinstance(term, Variable):
            whole = self._binders.get(term.name) or self.scope.get(term.name)
            found = scopes.find(self.model, {"whole": whole}, ("whole", *term.path)) if whole else 0
            return (
                not isinstance(found, int) and not found.optional and not _is_optional(self.model, found.type)
            )
        if isinstance(term, Apply):
            is_two_valued = term.operation in (Operation.HOLDS, Operation.LIST) or (
                term.operation is Operation.DEFINED and isinstance(term.of[0], Variable)
            )
            return is_two_valued or (term.operation in _TOTAL and all(map(self._is_sure, term.of)))
        return isinstance(term, Record | Fits) or (
            isinstance(term, Choice) and all(map(self._is_sure, terms.children(term)))
        )

    def _term(self, term: Expr) -> Value:
        """Equal terms are one object, so that comparing them is quick however deep they are."""
        return _as_value(self._shared.setdefault(term, term))


def any_call(reading: Symbolic, rules: CommandRules) -> dict[str, Value]:
    """Names for a proof about a command: any input, caller, moment, outside cause and stored rows."""
    names = _any_request(reading, rules.command.name, Origin.INPUT, rules.command.input)
    if rules.takes_absent_input:
        names[Origin.INPUT] = reading.either(
            reading.variable("has input", Primitive.BOOLEAN), names[Origin.INPUT], None
        )
    return {**names, FORCED: reading.variable(FORCED, Primitive.STRING, "")}


def any_read(reading: Symbolic, view: Projection) -> dict[str, Value]:
    """The same, about a view and any one `row` of its source."""
    row = {each.name: reading.variable(f"row.{each.name}", each.type) for each in view.source.readable}
    return {**_any_request(reading, view.view.name, PARAM, view.view.params), Origin.ROW: row}


def _any_request(reading: Symbolic, name: str, root: str, fields: tuple[Field, ...]) -> dict[str, Value]:
    attributes = scopes.caller_attributes(reading.model, name)
    return {
        root: {each.name: reading.variable(each.name, each.type) for each in fields},
        Origin.CALLER: {each.name: reading.variable(f"caller.{each.name}", each.type) for each in attributes},
        NOW: reading.variable("the moment", Primitive.TIMESTAMP),
        ROWS: ANY_ROWS,
    }


def _holding(stored: Mapping[str, Row], name: str, identity: Value) -> str | None:
    """The row that has this very identity, whatever the variables are."""
    if isinstance(identity, str):
        return identity if identity in stored else None
    if is_term(identity):
        return next((key for key, row in stored.items() if row[name] == identity), None)
    wanted = as_term(identity)
    return next((key for key, row in stored.items() if as_term(row[name]) == wanted), None)


def _is_optional(model: Model, type_ref: Type) -> bool:
    shape, optional, _ = unwrap(model, type_ref)
    return optional or shape is Primitive.JSON or isinstance(shape, Unmodelled)


def _is_arithmetic(value: Value) -> bool:
    arithmetic = (
        Operation.ADD,
        Operation.SUBTRACT,
        Operation.MULTIPLY,
        Operation.DIVIDE,
        Operation.ROUND,
        Operation.COUNT,
    )
    return isinstance(value, Apply) and value.operation in arithmetic
