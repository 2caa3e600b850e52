"""The rarer constructs of commands. Each is written into a finished draft, among the rows that it has."""

from __future__ import annotations

from typing import Any

from ess.testing.dice import NoChoice
from ess.testing.drafting.commands import (
    GENERATED,
    TALLY,
    announce,
    new_command,
    refusal,
    refuse_first,
)
from ess.testing.drafting.entities import shown_entity, stored_field
from ess.testing.drafting.values import COMPARISONS, WORDS, Fact, calculation, clause
from ess.testing.specification import Constructs, Document, Draft, domain_of, field, mappings, names


def _succeed(draft: Draft, command: Document, **keys: Any) -> Document:
    outcome = {"name": draft.fresh("done-"), **keys}
    command["outcomes"].append(outcome)
    return outcome


def _addressing(draft: Draft, entity: Document, stem: str, *given: Document) -> tuple[Document, str]:
    """A new command, and its input that names a row of the entity."""
    identity = field(entity["identity"]["name"], entity["identity"]["type"])
    return new_command(draft, domain_of(entity), stem, [identity, *given]), identity["name"]


def _updating(draft: Draft, entity: Document, stem: str, *given: Document) -> tuple[Document, Document]:
    command, instance = _addressing(draft, entity, stem, *given)
    if draft.dice.chance(50):
        command["outcomes"].append(refusal(draft, command, unknown_instance=True))
    return command, _succeed(draft, command, updates=entity["name"], instance=instance)


def _carry(draft: Draft, command: Document, outcome: Document, **values: tuple[str, Any]) -> str:
    """A refusal gets a new error, and a success one more event. Each value is a type and a source."""
    family, stem = ("errors", "Problem") if "error" in outcome else ("events", "Happened")
    fields = [field(name, spelled) for name, (spelled, _) in values.items()]
    message: str = draft.declare(domain_of(command), family, stem, fields=fields)["name"]
    if "error" in outcome:
        outcome.update(error=message, payload={})
    else:
        outcome.setdefault("emits", []).append(message)
    outcome.setdefault("payload", {})[message] = {name: origin for name, (_, origin) in values.items()}
    return message


def _transition(draft: Draft, entity: Document) -> tuple[Document, str]:
    transition = draft.dice.pick(entity["lifecycle"].get("transitions", ()))
    return transition, f"{entity['name']}.{transition['name']}"


def _verb(
    draft: Draft, entity: Document, *, moves: int, deletes: int, by: Document | None = None
) -> Document:
    """A move or a deletion, from the format that admits it. A command deletes only in its own domain."""
    if entity["lifecycle"].get("transitions") and draft.wants(moves, 40):
        return {"moves": _transition(draft, entity)[1]}
    is_near = domain_of(by or entity) == domain_of(entity)
    return {"deletes": entity["name"]} if is_near and draft.wants(deletes, 30) else {}


def _chosen_rows(draft: Draft, entity: Document, beside: str) -> Any:
    where = f"{stored_field(draft, entity, 'Integer')} {draft.dice.pick(COMPARISONS)} {beside}"
    if draft.wants(30, 25):
        return {"all": [where, f"state == {draft.dice.pick(names(entity['lifecycle']['states']))}"]}
    if draft.dice.chance(25):
        return {"all": [where, clause(draft, [Fact(stored_field(draft, entity, "Boolean"), "Boolean")])]}
    return where


def _instances(draft: Draft) -> None:
    entity = shown_entity(draft)
    number = stored_field(draft, entity, "Integer")
    command = new_command(draft, domain_of(entity), "Sweep", [field("bound", "Integer")])
    verb = _verb(draft, entity, moves=16, deletes=23) or {"updates": entity["name"]}
    outcome = _succeed(
        draft, command, instances={"where": _chosen_rows(draft, entity, "input.bound")}, **verb
    )
    if "updates" in verb or ("moves" in verb and draft.dice.chance(40)):
        outcome["sets"] = {number: draft.dice.pick((7, "input.bound"))}
    _carry(draft, command, outcome, rows=("Integer", {"count": "changed"}))
    if draft.wants(25, 60):
        row = (entity["identity"]["type"], {"changed": entity["identity"]["name"]})
        was = draft.dice.pick(
            (("Integer", {"changed": number}), (f"{entity['name']}.State", {"changed": "state"}))
        )
        outcome["emits"][-1] = {"event": _carry(draft, command, outcome, row=row, was=was), "each": "changed"}
        if draft.dice.chance(50):
            outcome["emits"][-1]["when_state"] = [draft.dice.pick(_starting_states(entity, verb))]


def _starting_states(entity: Document, verb: Document) -> list[str]:
    lifecycle, moved = entity["lifecycle"], verb.get("moves", "").rpartition(".")[2]
    routes = (each["from"] for each in lifecycle.get("transitions", ()) if each["name"] == moved)
    return next(routes, names(lifecycle["states"]))


def _affects(draft: Draft) -> None:
    entity, other = shown_entity(draft), shown_entity(draft)
    own, far = stored_field(draft, entity, "Integer"), stored_field(draft, other, "Integer")
    command, outcome = _updating(draft, entity, "Spread", field("amount", "Integer"))
    verb = _verb(draft, other, moves=22, deletes=23, by=command)
    where = _chosen_rows(draft, other, draft.dice.pick((f"subject.{own}", "input.amount")))
    entry = {"entity": other["name"], "where": where, **verb}
    if not verb or ("moves" in verb and draft.dice.chance(40)):
        entry["sets"] = {far: draft.dice.pick((3, "input.amount"))}
    if draft.wants(23, 25):
        outcome["deletes"] = outcome.pop("updates")
    else:
        outcome["sets"] = {own: "input.amount"}
    outcome["affects"] = [entry]
    announce(draft, command, outcome, entity)


def _affects_beside_creates(draft: Draft) -> None:
    """A creation that draws on a stock, as an order does."""
    command, outcome = draft.dice.pick(pair for pair in draft.outcomes() if "creates" in pair[1])
    other, amount, named = shown_entity(draft), draft.fresh("amount"), draft.fresh("ref")
    stock = stored_field(draft, other, "Integer")
    command.setdefault("input", []).append(field(amount, "Integer"))
    where = _chosen_rows(draft, other, f"input.{amount}")
    if draft.dice.chance(60):
        command["input"].append(field(named, other["identity"]["type"]))
        where = f"{other['identity']['name']} == input.{named}"
    sets = {stock: {"expr": f"row.{stock} {draft.dice.pick('-+')} input.{amount}"}}
    outcome.setdefault("affects", []).append({"entity": other["name"], "where": where, "sets": sets})


def _affects_each(draft: Draft) -> None:
    entity, other = shown_entity(draft), shown_entity(draft)
    far = stored_field(draft, other, "Integer")
    members = [field("row", other["identity"]["type"]), field("amount", "Integer")]
    line = draft.declare(domain_of(entity), "types", "Line", kind="struct", fields=members)
    command, outcome = _updating(draft, entity, "Load", field("lines", f"List<{line['name']}>"))
    each: Document = {"in": "input.lines", "as": "line"}
    verb = _verb(draft, other, moves=27, deletes=27, by=command)
    entry = {"entity": other["name"], "each": each, "instance": "line.row", **verb}
    if "deletes" not in verb:
        # A row that is created must meet the invariants, which read only the tally.
        tally = {TALLY: 0} if not verb and TALLY in names(other["fields"]) else {}
        entry["sets"] = {far: "line.amount", **tally}
    if verb and draft.dice.chance(50):
        each["where"] = clause(draft, [Fact("line.amount", "Integer")])
    if draft.wants(35, 40):
        each["repeated"] = "last_wins"
    else:
        refuse_first(draft, command, {"not": {"distinct": {"in": "lines", "as": "line", "by": "line.row"}}})
    outcome["affects"] = [entry]
    announce(draft, command, outcome, entity)


def _append(draft: Draft) -> None:
    entity = shown_entity(draft)
    listed = stored_field(draft, entity, draft.dice.pick(("List<String>", "Optional<List<String>>")))
    _, outcome = _updating(draft, entity, "Note", field("note", "String"))
    outcome["sets"] = {listed: {"append": "input.note"}}


def _arithmetic(draft: Draft) -> None:
    entity = shown_entity(draft)
    held = f"subject.{stored_field(draft, entity, 'Integer')}"
    command, outcome = _updating(draft, entity, "Reckon", field("amount", "Integer"))
    spelled, expr = calculation(draft, held, "input.amount")
    outcome["sets"] = {stored_field(draft, entity, spelled): {"expr": expr}}
    if draft.dice.chance(60):
        spelled, expr = calculation(draft, "input.amount", held)
        _carry(draft, command, outcome, worked=(spelled, {"expr": expr}))
    if draft.dice.chance(40):
        short = {"predicate": f"{held.removeprefix('subject.')} < input.amount"}
        command["outcomes"].insert(-1, refused := refusal(draft, command, when_subject=short))
        _carry(draft, command, refused, short=("Integer", {"expr": f"input.amount - {held}"}))


def _time_arithmetic(draft: Draft) -> None:
    entity = shown_entity(draft)
    due = stored_field(draft, entity, "Timestamp")
    command, outcome = _updating(draft, entity, "Defer", field("at", "Timestamp"))
    outcome["sets"] = {
        due: {"expr": f"input.at {draft.dice.pick('+-')} {draft.dice.pick(('45s', '3m', '2h'))}"}
    }
    _carry(draft, command, outcome, waited=("Duration", {"expr": f"input.at - subject.{due}"}))


def _published_value(draft: Draft) -> None:
    entity = shown_entity(draft)
    code = stored_field(draft, entity, "Optional<String>")
    command, outcome = _updating(draft, entity, "Mint")
    event = _carry(draft, command, outcome, code=("Optional<String>", {**GENERATED, "present": True}))
    outcome["sets"] = {code: {"payload": f"{event}.code"}}


def _missing_item(draft: Draft) -> None:
    entity = shown_entity(draft)
    key = entity["identity"]["type"]
    command = new_command(draft, domain_of(entity), "Check", [field("rows", f"List<{key}>")])
    command["outcomes"].append(
        lost := refusal(draft, command, when_related={"via": "input.rows", "exists": False})
    )
    _carry(draft, command, lost, which=(key, {"missing": "input.rows"}))
    _succeed(draft, command, accepts="nothing")


def _queried_value(draft: Draft) -> None:
    entity = shown_entity(draft)
    number = stored_field(draft, entity, "Integer")
    command = new_command(draft, domain_of(entity), "Find", [field("bound", "Integer")])
    query = {"entity": entity["name"], "where": f"{number} >= input.bound"}
    if draft.wants(27, 50):
        test: Document = {"exists": False}
        read = {"order_by": [number + draft.dice.pick(("", " desc"))], "first": number}
    else:
        test, read = {"count": {"ne": 1}}, {"field": number}
    command["outcomes"].append(refusal(draft, command, when_related=query | test))
    _carry(draft, command, _succeed(draft, command), found=("Integer", {"related": query | read}))


def _tied_rows(draft: Draft) -> None:
    entity, other = shown_entity(draft), shown_entity(draft)
    tie = f"tied.{stored_field(draft, other, 'Integer')} == {stored_field(draft, entity, 'Integer')}"
    where = {"exists": {"in": {"entity": other["name"]}, "as": "tied", "that": tie}}
    command = new_command(draft, domain_of(entity), "Audit", [])
    query = {"entity": entity["name"], "where": where, "exists": draft.dice.chance(50)}
    command["outcomes"].append(refusal(draft, command, when_related=query))
    _succeed(draft, command, accepts="nothing")


def _several_related_rows(draft: Draft) -> None:
    entity = shown_entity(draft)
    number, vias = Fact(stored_field(draft, entity, "Integer"), "Integer"), ("one", "other")
    command = new_command(
        draft, domain_of(entity), "Pair", [field(via, entity["identity"]["type"]) for via in vias]
    )
    guards = [{"via": f"input.{via}", "exists": False} for via in vias]
    both = {"all": [{"via": f"input.{via}", "predicate": clause(draft, [number])} for via in vias]}
    command["outcomes"] += [refusal(draft, command, when_related=guard) for guard in (*guards, both)]
    _succeed(draft, command, accepts="nothing")


def _written_identity(draft: Draft) -> None:
    entity = shown_entity(draft)
    related = [each["target"] for other in draft.every("entities") for each in other.get("relations", ())]
    if entity["name"] in related or entity.get("relations"):
        raise NoChoice
    command, outcome = _updating(draft, entity, "Rename", field("renamed", entity["identity"]["type"]))
    clash = {"entity": entity["name"], "where": f"{outcome['instance']} == input.renamed", "exists": True}
    command["outcomes"].insert(-1, refusal(draft, command, when_related=clash))
    outcome["sets"] = {outcome["instance"]: "input.renamed"}


def _silent_creation(draft: Draft) -> None:
    """A creation with no event, whose identity is the caller's choice or is in the response."""
    command, outcome = draft.dice.pick(pair for pair in draft.outcomes() if pair[1].get("creates"))
    identity = (draft.subject_of(outcome) or {})["identity"]
    outcome.pop("emits", None)
    outcome.pop("payload", None)
    if outcome["instance"] not in names(command.get("input", ())):
        command["response"] = [field(outcome["instance"], identity["type"])]
        outcome["returns"] = True


def _state_changes(draft: Draft) -> None:
    entity = shown_entity(draft)
    route = _transition(draft, entity)[0]
    again = {"name": draft.fresh("ensure-"), "from": sorted({*route["from"], route["to"]}), "to": route["to"]}
    entity["lifecycle"]["transitions"].append(again)
    command, instance = _addressing(draft, entity, "Ensure")
    for changes in (True, False):
        keys = {
            "when_state_changes": changes,
            "moves": f"{entity['name']}.{again['name']}",
            "instance": instance,
        }
        announce(draft, command, _succeed(draft, command, **keys), entity)
    command["outcomes"].append(refusal(draft, command))


def _absent_input(draft: Draft) -> None:
    command = draft.dice.pick(
        each for each in draft.every("commands") if each.get("input") and "input_absent" not in repr(each)
    )
    error = draft.declare(domain_of(command), "errors", "Empty")["name"]
    command["outcomes"].insert(0, {"name": draft.fresh("refused-"), "input_absent": True, "error": error})


def _compensation(draft: Draft) -> None:
    entity = shown_entity(draft)
    number = stored_field(draft, entity, "Integer")
    command, outcome = _updating(draft, entity, "Charge", field("amount", "Integer"))
    outcome["sets"] = {number: "input.amount"}
    undo = _verb(draft, entity, moves=22, deletes=34) or {"updates": entity["name"], "sets": {number: 0}}
    keys = {"external": "the bank declines", "compensates": True, "instance": outcome["instance"], **undo}
    late = [refusal(draft, command, wrong_state=True)] if "moves" in undo else []
    command["outcomes"][-1:-1] = [*late, refusal(draft, command, **keys)]
    announce(draft, command, outcome, entity)


def _replay(draft: Draft) -> None:
    entity = shown_entity(draft)
    route, moves = _transition(draft, entity)
    start = draft.dice.pick(state for state in route["from"] if state != route["to"])
    command, instance = _addressing(draft, entity, "Claim")
    command["response"] = [field("ticket", "Uuid")]
    first = _succeed(draft, command, when_subject_state=start, moves=moves, instance=instance, returns=True)
    _succeed(draft, command, when_subject_state=route["to"], replays=first["name"])
    command["outcomes"].append(refusal(draft, command))


def _responding(draft: Draft) -> tuple[Document, Document]:
    command = new_command(draft, draft.dice.pick(draft.domains()), "Issue", [])
    command["response"] = [field("token", "String"), field("hint", "String")]
    return command, _succeed(draft, command, returns=True)


def _one_time_response(draft: Draft) -> None:
    _responding(draft)[1]["one_time_response"] = ["token"]


def _open_response(draft: Draft) -> None:
    _responding(draft)[0]["undeclared_fields"] = "ignored"


def _fixture_input(draft: Draft) -> None:
    entity = shown_entity(draft)
    text = stored_field(draft, entity, "String")
    command, outcome = _updating(draft, entity, "Attach")
    command["input"].append(field("key", "String"))
    command["fixture_inputs"] = {"key": "a-key"}
    outcome["sets"] = {text: "input.key"}


def _system_issued(draft: Draft) -> None:
    entity = shown_entity(draft)
    identity = field(entity["identity"]["name"], entity["identity"]["type"])
    command = draft.declare(domain_of(entity), "commands", "Expire", input=[identity], outcomes=[])
    command["outcomes"].append(refusal(draft, command, wrong_state=True))
    outcome = _succeed(draft, command, moves=_transition(draft, entity)[1], instance=identity["name"])
    announce(draft, command, outcome, entity)
    if draft.dice.chance(70):
        command["await_within"] = "PT30S"
    draft.declare(domain_of(entity), "actors", "Clock", system=True, may=[command["name"]])


def _closed_command(draft: Draft) -> None:
    command, outcome = _updating(draft, shown_entity(draft), "Shut")
    command["outcomes"].insert(-1, refusal(draft, command, when="always"))
    announce(draft, command, outcome, draft.subject_of(outcome))


def _guard(draft: Draft, when: Any, **inputs: str) -> None:
    """Refuse some values of new inputs, in a command that no binding or step would have to give them to."""
    wired = {each["command"] for each in mappings(draft.files) if "command" in each}
    command = draft.dice.pick(
        each
        for each in draft.every("commands")
        if each["name"] not in wired and not inputs.keys() & names(each.get("input", ()))
    )
    command.setdefault("input", []).extend(field(name, spelled) for name, spelled in inputs.items())
    refuse_first(draft, command, when)


def _case_test(draft: Draft) -> Document:
    tests: list[Document] = [{"equals_ignore_case": "Red"}, {"in_ignore_case": ["Green", "blue"]}]
    return draft.dice.pick(tests)


def _ignored_case(draft: Draft) -> None:
    _guard(draft, {"colour": _case_test(draft)}, colour="String")


def _trimmed_text(draft: Draft) -> None:
    operator = draft.dice.pick(("equals", "starts_with", "ends_with", "contains"))
    test = draft.dice.pick(({operator: draft.dice.pick(WORDS)}, {"in": ["", "red"]}, _case_test(draft)))
    _guard(draft, {"remark": {"trimmed": test}}, remark="String")


def _fallback(draft: Draft) -> None:
    test = f"coalesce(level, {draft.dice.between(0, 6)}) {draft.dice.pick(COMPARISONS)} 3"
    _guard(draft, test, level="Optional<Integer>")


def _distinct_items(draft: Draft) -> None:
    items = f"List<{draft.dice.pick(('Integer', 'String', 'Timestamp'))}>"
    _guard(draft, {"not": {"distinct": {"in": "items", "as": "item"}}}, items=items)


def _window(draft: Draft) -> None:
    dice = draft.dice
    opens, closes = dice.pick((("09:00", "17:00"), ("21:00", "03:00"), ("00:00", "24:00")))
    days, offset = dice.some(("mon", "wed", "sun")) or ["sat"], dice.pick(("Z", "+01:00", "-05:30"))
    window = {"at": "moment", "days": days, "from": opens, "to": closes, "offset": offset}
    _guard(draft, {"window": window}, moment="Timestamp")


def _deadline(draft: Draft) -> None:
    _guard(draft, f"until {draft.dice.pick('<>')} now{draft.dice.pick(('', ' + 2h'))}", until="Timestamp")


def _digest(draft: Draft) -> None:
    hashed = draft.dice.pick(("sha256(ascii(secret))", "sha256(secret)", "ascii(secret)"))
    _guard(
        draft, f"proof {draft.dice.pick(('==', '!='))} base64url({hashed})", proof="String", secret="String"
    )


def _other_spelling(draft: Draft) -> None:
    dice = draft.dice
    words = ("eq", "equals", "not_equals", "lt", "le", "lte", "gt", "ge", *COMPARISONS)
    compared = {word: dice.between(0, 9) for word in dice.shuffled(words)[:2]}
    listed = dice.pick(([1, 2], {dice.pick(("in", "one_of", "not_in")): [1, 2]}))
    present = {dice.pick(("defined", "exists", "truthy")): True}
    combinator = dice.pick(("and", "all_of", "or", "none_of_these"))
    tests = [{"score": compared}, {"score": listed}, {"flag": present}]
    _guard(draft, {combinator: tests}, score="Integer", flag="Optional<Boolean>")


def _spelled_operand(draft: Draft) -> None:
    offset = {"offset": {"fact": "low", draft.dice.pick(("add", "subtract")): 2}}
    _guard(
        draft,
        {"high": {"lt": draft.dice.pick(({"fact": "low"}, offset, offset))}},
        low="Integer",
        high="Integer",
    )


RARER: Constructs = {
    _other_spelling: 1,
    _state_changes: 4,
    _fixture_input: 14,
    _ignored_case: 15,
    _absent_input: 16,
    _affects: 16,
    _instances: 16,
    _silent_creation: 17,
    _replay: 18,
    _one_time_response: 21,
    _compensation: 22,
    _deadline: 22,
    _distinct_items: 22,
    _queried_value: 22,
    _spelled_operand: 22,
    _window: 22,
    _affects_each: 23,
    _open_response: 24,
    _closed_command: 25,
    _trimmed_text: 25,
    _affects_beside_creates: 27,
    _arithmetic: 27,
    _digest: 27,
    _published_value: 27,
    _system_issued: 27,
    _tied_rows: 27,
    _time_arithmetic: 27,
    _written_identity: 27,
    _missing_item: 28,
    _several_related_rows: 28,
    _fallback: 29,
    _append: 31,
}
