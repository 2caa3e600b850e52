"""Fields and variants."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from ess.compiler import syntax
from ess.compiler.diagnostics import Code
from ess.compiler.lowering.index import Index
from ess.compiler.names import FIELD, naming
from ess.compiler.nodes import Step, Steps
from ess.compiler.places import Place
from ess.model.data import Unmodelled
from ess.model.types import UNNAMED, Field, Naming, OptionalOf, Variant

_PLAIN_KEYS = frozenset({"name", "type"})


def fields(index: Index, written: Sequence[syntax.Field], at: Place, key: str) -> tuple[Field, ...]:
    if not written:
        return ()
    if len(written) > 1 and len({each.name for each in written}) < len(written):
        written = list(at.distinct(((each.name, each) for each in written), "field", key))
    return tuple([field(index, each, at, key, each.name) for each in written])


def field(index: Index, written: syntax.Field, at: Place, *steps: Step) -> Field:
    """Most fields have only a name and a type, and come again and again. Such a one is read once."""
    plain = (written.name, written.type) if vars(written).keys() == _PLAIN_KEYS else None
    if plain in index.plain_fields:
        return index.plain_fields[plain]
    findings = len(at.log.findings)
    found = _read(index, written, at, steps)
    if plain and len(at.log.findings) == findings and not isinstance(found.type, Unmodelled):
        index.plain_fields[plain] = found
    return found


def _read(index: Index, written: syntax.Field, at: Place, steps: Steps) -> Field:
    if "." in written.name:
        hint = "a dot separates the steps of a path; to send one, give the field a `wire` name"
        at.error(Code.INVALID_NAME, f"`{written.name}` is not a valid field name", *steps, hint=hint)
    else:
        FIELD.check(written.name, at, *steps)
    type_ref = index.type(written.type, at, *steps, "type")
    if written.presence is not None and not isinstance(type_ref, OptionalOf | Unmodelled):
        at.doubt(Code.TYPE_MISMATCH, "`presence` is only for an `Optional` field", *steps, "presence")
    named = naming(written, written.name)
    if written.naming is not None:
        named = _nested_naming(written, named, at.below(*steps))
    return Field(written.name, type_ref, named, written.presence)


def _nested_naming(written: syntax.Field, flat: Naming, at: Place) -> Naming:
    if flat is UNNAMED:
        return naming(written.naming, written.name)
    message = f"`{written.name}` has `wire`, `display`, `summary` or `code` both beside and under `naming`"
    at.set_aside(Code.CONFLICTING_DECLARATION, message, "naming")
    return flat


def variants(written: Iterable[syntax.Variant], what: str, at: Place, *steps: Step) -> list[Variant]:
    distinct = at.distinct(((each.name, each) for each in written), what, *steps)
    found = [Variant(each.name, naming(each, each.name)) for each in distinct]
    spellings: dict[str, str] = {}
    for variant in found:
        wire = variant.name if variant.naming.wire is None else variant.naming.wire
        if (first := spellings.setdefault(wire, variant.name)) != variant.name:
            message = f"`{first}` and `{variant.name}` are both spelt `{wire}` on the wire"
            at.doubt(Code.CONFLICTING_DECLARATION, message, *steps, variant.name)
    return found
