"""What a command reads, and where its values come from, lowered to expressions."""

from __future__ import annotations

from collections.abc import Mapping
from typing import assert_never

from attrs import define, field

from ess.model import scopes
from ess.model.commands import (
    Append,
    Command,
    EveryRow,
    FirstMissing,
    Increment,
    Members,
    Origin,
    QueriedField,
    Read,
    Related,
    RelatedField,
    RowByIdentity,
    RowCount,
    Source,
    Unwritten,
)
from ess.model.data import Literal, Unmodelled
from ess.model.members import Entity, Ranking
from ess.model.predicates import Calculation, Op, Predicate
from ess.model.refs import Kind, Ref
from ess.model.scopes import Scope, fields_scope, unwrap
from ess.model.system import Model
from ess.model.types import Field, Primitive, Struct, TypeRef, fills
from ess.semantics.expressions import (
    ABSENT,
    LEFT_OPEN,
    Choice,
    Constant,
    Expr,
    First,
    Fits,
    Lookup,
    Operation,
    Path,
    Record,
    Some,
    Stored,
    Variable,
    all_of,
    any_of,
    apply,
    defined,
    first_present,
    negate,
)
from ess.semantics.predicates import field_of, lower, lower_term, on_row, unmodelled
from ess.semantics.values import misfit

NOW, ACTOR, FORCED = "now", "the actor", "the forced outcome"
NEW_IDENTITY, ROWS_CHANGED = "the new identity", "the rows changed"
_CANDIDATE, _RIVAL, _NAMED = Variable("a row"), Variable("another row"), Variable("an identity")


def lookup(entity: Entity, identity: Expr) -> Lookup:
    return Lookup(entity.name, entity.identity.name, identity)


def fits(model: Model, value: Expr, type_ref: TypeRef | Struct) -> Expr:
    return Fits(value, type_ref, model, lambda held: misfit(model, type_ref, held) is None)


def crossing(model: Model, value: Expr, type_ref: TypeRef) -> Expr:
    """A conversion says that a value may cross and not how, so one that does not fit is left open."""
    return Choice(fits(model, value, type_ref), value, LEFT_OPEN)


def sort_key(model: Model, value: Expr, type_ref: TypeRef) -> Expr:
    """What a value ranks by."""
    shape = unwrap(model, type_ref).shape
    if shape is Primitive.TIMESTAMP or shape is Primitive.DURATION:
        return apply(Operation.INSTANT if shape is Primitive.TIMESTAMP else Operation.SECONDS, value)
    return value


@define
class Sources:
    """One place in a command or a binding. Each `Origin` is a variable, but for the subject."""

    model: Model
    command: Command
    subject: tuple[Entity, Expr] | None = None
    row: Entity | None = None
    """The entity of `row`, in an effect on many rows."""
    binder: str = ""
    """What the place calls `element`."""
    types: Scope = field(factory=dict)
    """Of the variables that the command does not declare."""

    def place(self, path: Path) -> Expr:
        """Of a path that begins with its root."""
        root, rest = path[0], path[1:]
        if root == self.binder:
            return Variable(Origin.ELEMENT, rest)
        if root == Origin.SUBJECT:
            return field_of(*self.subject, rest) if self.subject else LEFT_OPEN
        if root == Origin.ROW and self.row is not None:
            return field_of(self.row, Variable(Origin.ROW), rest)
        is_input = root == Origin.INPUT and rest
        return Variable(root, rest, Ref(Kind.INPUT, self.command.name, rest[0]) if is_input else None)

    def input(self, name: str) -> Expr:
        return self.place((Origin.INPUT, name))

    def on_input(self, predicate: Predicate) -> Expr:
        inputs = fields_scope(self.command.input)
        return lower(predicate, lambda path: self.place((Origin.INPUT, *path) if path[0] in inputs else path))

    def on_row(self, predicate: Predicate, entity: Entity, row: Expr) -> Expr:
        return lower(predicate, on_row(entity, row, self.place))

    def read(self, source: Read) -> Expr:
        return self.place((source.origin, *source.path))

    def type_of(self, source: Read) -> TypeRef | Struct | None:
        if source.origin is Origin.INPUT and len(source.path) == 1:
            return fields_scope(self.command.input).get(source.path[0])
        roots = {Origin.INPUT: self.command.input, Origin.RESPONSE: self.command.response}
        roots |= {Origin.SUBJECT: self.subject[0].readable} if self.subject else {}
        roots |= {Origin.ROW: self.row.readable} if self.row else {}
        if source.origin in roots:
            found = scopes.find(self.model, fields_scope(roots[source.origin]), source.path)
        else:
            found = scopes.find(self.model, self.types, (source.origin, *source.path))
        is_plain = not isinstance(found, int) and (len(source.path) == 1 or not found.optional)
        return found.type if is_plain and not isinstance(found, int) else None

    def related(self, guard: Related) -> Expr:
        entity = self.model.entities[guard.entity]
        match guard:
            case RowByIdentity():
                return self._by_identity(guard, entity)
            case EveryRow():
                where, test = (
                    self.on_row(each, entity, _CANDIDATE) for each in (guard.where, guard.predicate)
                )
                return negate(_at_least(1, entity, all_of([where, negate(test)])))
            case RowCount():
                return _counted(entity, self.on_row(guard.where, entity, _CANDIDATE), guard.op, guard.count)
            case _:
                assert_never(guard)

    def _by_identity(self, guard: RowByIdentity, entity: Entity) -> Expr:
        def test(identity: Expr) -> Expr:
            row = lookup(entity, identity)
            if guard.predicate is None:
                return negate(defined(row))
            return all_of([defined(row), self.on_row(guard.predicate, entity, row)])

        via = self.read(guard.via)
        return all_of(
            [defined(via), Some(via, _NAMED.name, test(_NAMED)) if self._is_list(guard.via) else test(via)]
        )

    def _is_list(self, via: Read) -> bool:
        holder = (
            self.subject[0].readable if via.origin is Origin.SUBJECT and self.subject else self.command.input
        )
        return scopes.is_list_at(self.model, holder, via.path)

    def filled(
        self, fields: tuple[Field, ...], sources: Mapping[str, Source], below: Path = ()
    ) -> dict[str, Expr]:
        """A value for each of the fields that has a source."""
        return {
            each.name: self.value(sources[each.name], each.type, (*below, each.name))
            for each in fields
            if each.name in sources
        }

    def record(self, fields: tuple[Field, ...], sources: Mapping[str, Source]) -> dict[str, Expr]:
        """The same, with the other fields left open."""
        return {
            each.name: self.value(sources[each.name], each.type, (each.name,))
            if each.name in sources
            else LEFT_OPEN
            for each in fields
        }

    def value(self, source: Source, type_ref: TypeRef, target: Path) -> Expr:
        """What the source gives the field at `target`."""
        match source:
            case Literal():
                return Constant(source.value)
            case Read():
                return self._copy(source, type_ref, target)
            case Unwritten.GENERATED | Unwritten.PRESENT:
                return LEFT_OPEN
            case Unwritten.CLEARED:
                return ABSENT
            case Unwritten.ROWS_CHANGED:
                return Variable(ROWS_CHANGED)
            case Members():
                shape = unwrap(self.model, type_ref).shape
                if not isinstance(shape, Struct):
                    return LEFT_OPEN
                members = self.filled(shape.fields, source.sources, target)
                return Record(tuple((each.name, members.get(each.name, LEFT_OPEN)) for each in shape.fields))
            case Increment():
                total = apply(Operation.ADD, self._held(target), Constant(source.by.value))
                return self._checked(first_present(total, LEFT_OPEN), type_ref)
            case Append():
                return self._checked(
                    apply(Operation.APPEND, self._held(target), self.read(source.item)), type_ref
                )
            case RelatedField() | QueriedField():
                entity = self.model.entities[source.entity]
                stored = fields_scope(entity.readable).get(source.field)
                return self._crossed(self._of_other_row(source, entity), stored, type_ref)
            case FirstMissing():
                row = lookup(self.model.entities[source.entity], _NAMED)
                return First(self.read(source.via), _NAMED.name, negate(defined(row)))
            case Calculation():
                return crossing(self.model, lower_term(source, self.place), type_ref)
            case Unmodelled():
                return unmodelled(source)
            case _:
                assert_never(source)

    def _held(self, target: Path) -> Expr:
        return self.place((Origin.SUBJECT, *target))

    def _checked(self, value: Expr, type_ref: TypeRef) -> Expr:
        """A sum or a longer list can leave its type only where that has a rule."""
        is_ruled = any(each.invariants for each in unwrap(self.model, type_ref).newtypes)
        return crossing(self.model, value, type_ref) if is_ruled else value

    def _copy(self, source: Read, type_ref: TypeRef, target: Path) -> Expr:
        value = self.read(source)
        copy = self._crossed(value, self.type_of(source), type_ref)
        if source.otherwise is None:
            return copy
        return Choice(defined(value), copy, self.value(source.otherwise, type_ref, target))

    def _crossed(self, value: Expr, declared: TypeRef | Struct | None, type_ref: TypeRef) -> Expr:
        is_safe = declared is not None and not isinstance(declared, Struct) and fills(declared, type_ref)
        return value if is_safe else crossing(self.model, value, type_ref)

    def _of_other_row(self, source: RelatedField | QueriedField, entity: Entity) -> Expr:
        if isinstance(source, RelatedField):
            via = self.read(source.via)
            row = lookup(entity, via)
            held = Choice(defined(row), field_of(entity, row, (source.field,)), LEFT_OPEN)
            return Choice(defined(via), held, ABSENT)
        is_itself = apply(
            Op.EQ, *(field_of(entity, row, (entity.identity.name,)) for row in (_CANDIDATE, _RIVAL))
        )
        is_rival = [self.on_row(source.where, entity, _RIVAL), negate(is_itself)]
        contested = Some(
            Stored(entity.name),
            _RIVAL.name,
            all_of([*is_rival, negate(self._outranks(entity, source.order_by))]),
        )
        is_best = all_of([self.on_row(source.where, entity, _CANDIDATE), negate(contested)])
        best = First(Stored(entity.name), _CANDIDATE.name, is_best)
        return Choice(defined(best), field_of(entity, best, (source.field,)), LEFT_OPEN)

    def _outranks(self, entity: Entity, order: tuple[Ranking, ...]) -> Expr:
        """The candidate comes strictly before its rival."""
        types, ways, tied = fields_scope(entity.readable), [], list[Expr]()
        for ranking in order:
            one, other = (
                sort_key(self.model, field_of(entity, row, (ranking.field,)), types[ranking.field])
                for row in (_CANDIDATE, _RIVAL)
            )
            ways.append(all_of([*tied, apply(Op.GT if ranking.descending else Op.LT, one, other)]))
            tied.append(apply(Op.EQ, one, other))
        return any_of(ways)

    def about(self, entity: Entity, row: Expr) -> Sources:
        return Sources(self.model, self.command, (entity, row), self.row, self.binder, self.types)


def _at_least(count: int, entity: Entity, test: Expr) -> Expr:
    return Some(Stored(entity.name), _CANDIDATE.name, test, count)


def _counted(entity: Entity, test: Expr, op: Op, count: int) -> Expr:
    enough, more = _at_least(count, entity, test), _at_least(count + 1, entity, test)
    exactly = all_of([enough, negate(more)]) if count else negate(more)
    forms = {Op.GE: enough, Op.GT: more, Op.LT: negate(enough), Op.LE: negate(more), Op.EQ: exactly}
    return forms[op] if op in forms else negate(exactly)
