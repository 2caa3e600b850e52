"""Edits to what commands do, and to the predicates and calculations of any declaration."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from decimal import Decimal
from typing import Any

from attrs import frozen

from ess.testing.drafting.commands import (
    add_changer,
    add_creator,
    add_plain_command,
    announce,
    emit,
    external_refusal,
    input_facts,
    refusal,
    source,
)
from ess.testing.drafting.values import (
    COMPARISONS,
    Fact,
    clause,
    facts,
)
from ess.testing.specification import (
    Document,
    Draft,
    act_of,
    domain_of,
    emitted_by,
    field,
    mappings,
    names,
    stored_fields,
)

_BOUND = re.compile(r"(.*[<>=+] )(-?\d+(?:\.\d+)?)")
_COMPARISON = re.compile(r"(.+?) ([<>]=?|[=!]=) (.+)")
_OPERATION = re.compile(r"(?<= )[-+*](?= )|\b(?:min|max|half_even|half_up|down|\d+(?![.\d]))")
_ALTERNATIVES = (("+", "-", "*"), ("min", "max"), ("half_even", "half_up", "down"))
_COMBINATORS = ("all", "any", "none")


@frozen
class Place:
    """`holder[key]` is a predicate, and these are the facts that it may read."""

    holder: Any
    key: str | int
    known: list[Fact]

    @property
    def written(self) -> Any:
        return self.holder[self.key]

    def write(self, predicate: Any) -> None:
        self.holder[self.key] = predicate


Places = Callable[[Draft], Iterable[Place]]


def _guards(draft: Draft) -> Iterator[Place]:
    for command, outcome in draft.outcomes():
        if "when" in outcome:
            yield Place(outcome, "when", input_facts(draft, command))


def _row_guards(draft: Draft) -> Iterator[Place]:
    for _, outcome in draft.outcomes():
        for guard in (outcome.get("when_subject", {}), outcome.get("when_related", {})):
            for each in (guard, *guard.get("all", ())):
                yield from (Place(each, key, []) for key in ("predicate", "where", "forall") if key in each)


def _selections(draft: Draft) -> Iterator[Place]:
    """Every other `where`: of rows that are changed, read or counted, and of bindings."""
    guards = [place.holder for place in _row_guards(draft)]
    for holder in mappings(draft.files):
        if "where" in holder and not any(holder is guard for guard in guards):
            yield Place(holder, "where", [])


def _filters(draft: Draft) -> Iterator[Place]:
    for view in draft.every("views"):
        if "filter" in view and (entity := draft.named("entities", view["source"])):
            yield Place(view, "filter", facts(draft, stored_fields(entity)))


def _invariants(draft: Draft) -> Iterator[Place]:
    for declaration in (*draft.every("types"), *draft.every("entities")):
        invariants = declaration.get("invariants", ())
        yield from (Place(invariants, index, []) for index in range(len(invariants)))


def _parts(places: Iterable[Place]) -> Iterator[Place]:
    for place in places:
        yield place
        written = place.written
        for key, inner in written.items() if isinstance(written, dict) else ():
            if key in _COMBINATORS and isinstance(inner, list):
                yield from _parts(Place(inner, index, place.known) for index in range(len(inner)))
            elif key == "not":
                yield from _parts([Place(written, key, place.known)])
            elif key in ("forall", "exists") and isinstance(inner, dict):
                yield from _parts([Place(inner, "that", [])])


def _matching(draft: Draft, places: Places, pattern: re.Pattern[str]) -> tuple[Place, re.Match[str]]:
    texts = (place for place in _parts(places(draft)) if isinstance(place.written, str))
    return draft.dice.pick((place, found) for place in texts if (found := pattern.fullmatch(place.written)))


def _move_bound(draft: Draft, places: Places) -> None:
    place, found = _matching(draft, places, _BOUND)
    place.write(f"{found[1]}{Decimal(found[2]) + draft.dice.pick((1, -1, 5, -5))}")


def _change_operator(draft: Draft, places: Places) -> None:
    place, found = _matching(draft, places, _COMPARISON)
    ordered = found[2][0] in "<>" or _BOUND.fullmatch(place.written)
    other = draft.dice.pick(op for op in (COMPARISONS if ordered else ("==", "!=")) if op != found[2])
    place.write(f"{found[1]} {other} {found[3]}")


def _add_clause(draft: Draft, places: Places, combinator: str) -> None:
    place = draft.dice.pick(place for place in places(draft) if place.known)
    place.write({combinator: [place.written, clause(draft, place.known)]})


def guard_bound_moved(draft: Draft) -> None:
    _move_bound(draft, _guards)


def guard_operator_changed(draft: Draft) -> None:
    _change_operator(draft, _guards)


def guard_tightened(draft: Draft) -> None:
    _add_clause(draft, _guards, "all")


def guard_loosened(draft: Draft) -> None:
    _add_clause(draft, _guards, "any")


def guard_clause_removed(draft: Draft) -> None:
    written = (place.written for place in _parts(_guards(draft)) if isinstance(place.written, dict))
    clauses = draft.dice.pick(
        each[key] for each in written for key in _COMBINATORS if len(each.get(key, ())) > 1
    )
    clauses.pop(draft.dice.below(len(clauses)))


def row_guard_bound_moved(draft: Draft) -> None:
    _move_bound(draft, _row_guards)


def row_guard_operator_changed(draft: Draft) -> None:
    _change_operator(draft, _row_guards)


def filter_operator_changed(draft: Draft) -> None:
    _change_operator(draft, _filters)


def filter_tightened(draft: Draft) -> None:
    _add_clause(draft, _filters, "all")


def filter_loosened(draft: Draft) -> None:
    _add_clause(draft, _filters, "any")


def selection_bound_moved(draft: Draft) -> None:
    _move_bound(draft, _selections)


def selection_operator_changed(draft: Draft) -> None:
    _change_operator(draft, _selections)


def selection_negated(draft: Draft) -> None:
    _negate(draft, _selections)


def guard_negated(draft: Draft) -> None:
    _negate(draft, draft.dice.pick((_guards, _row_guards)))


def _negate(draft: Draft, places: Places) -> None:
    place = draft.dice.pick(places(draft))
    place.write({"not": place.written})


def calculation_changed(draft: Draft) -> None:
    holder = draft.dice.pick(each for each in mappings(draft.files) if isinstance(each.get("expr"), str))
    found = draft.dice.pick(_OPERATION.finditer(holder["expr"]))
    others = next((each for each in _ALTERNATIVES if found[0] in each), ("1", "2", "5"))
    other = draft.dice.pick(each for each in others if each != found[0])
    holder["expr"] = holder["expr"][: found.start()] + other + holder["expr"][found.end() :]


def invariant_bound_moved(draft: Draft) -> None:
    _move_bound(draft, _invariants)


def invariant_removed(draft: Draft) -> None:
    place = draft.dice.pick(_invariants(draft))
    del place.holder[place.key]


def _having(draft: Draft, key: str) -> tuple[Document, Document]:
    return draft.dice.pick(pair for pair in draft.outcomes() if pair[1].get(key))


def _held_row(draft: Draft, outcome: Document) -> Document | None:
    return None if outcome.keys() & {"creates", "instances"} else draft.subject_of(outcome)


def command_added(draft: Draft) -> None:
    if draft.dice.chance(70):
        draft.dice.pick((add_changer, add_creator))(draft, draft.dice.pick(draft.every("entities")))
    else:
        add_plain_command(draft, draft.dice.pick(draft.domains()))


def command_removed(draft: Draft) -> None:
    command = draft.dice.pick(each for each in draft.every("commands") if "moves" not in repr(each))
    draft.remove("commands", command)
    holders = [actor.get("may", []) for actor in draft.every("actors")]
    holders += [each.get("accepts", {}).get("commands", []) for each in draft.every("components")]
    for listed in holders:
        listed[:] = [name for name in listed if name != command["name"]]


def input_added(draft: Draft) -> None:
    added = field(draft.fresh("f"), draft.dice.pick(("Optional<String>", "Integer")))
    draft.dice.pick(draft.every("commands")).setdefault("input", []).append(added)


def refusal_added(draft: Draft) -> None:
    command = draft.dice.pick(each for each in draft.every("commands") if input_facts(draft, each))
    when = clause(draft, input_facts(draft, command))
    command["outcomes"].insert(0, refusal(draft, command, when=when))


def external_refusal_added(draft: Draft) -> None:
    command = draft.dice.pick(draft.every("commands"))
    command["outcomes"].append(external_refusal(draft, command))


def refusal_removed(draft: Draft) -> None:
    command, outcome = _having(draft, "error")
    command["outcomes"].remove(outcome)


def outcomes_swapped(draft: Draft) -> None:
    outcomes = draft.dice.pick(
        each["outcomes"] for each in draft.every("commands") if len(each["outcomes"]) > 1
    )
    index = draft.dice.below(len(outcomes) - 1)
    outcomes[index], outcomes[index + 1] = outcomes[index + 1], outcomes[index]


def error_changed(draft: Draft) -> None:
    _, outcome = _having(draft, "error")
    outcome["error"] = draft.dice.pick(
        name for name in names(draft.every("errors")) if name != outcome["error"]
    )
    outcome.pop("payload", None)


def emitted_event_added(draft: Draft) -> None:
    command, outcome = _having(draft, "emits")
    answered = [binding["when"].get("event") for binding in draft.every("bindings")]
    events = (each for each in draft.every("events") if each["name"] not in (*emitted_by(outcome), *answered))
    emit(draft, command, outcome, draft.dice.pick(events), _held_row(draft, outcome))


def emitted_event_replaced(draft: Draft) -> None:
    command, outcome = _having(draft, "emits")
    outcome["emits"], outcome["payload"] = [], {}
    command.setdefault("input", [])
    announce(draft, command, outcome, draft.subject_of(outcome))


def payload_changed(draft: Draft) -> None:
    command, outcome = _having(draft, "emits")
    event = draft.named("events", draft.dice.pick(emitted_by(outcome))) or {}
    target = draft.dice.pick(event.get("fields", ()))
    origin = source(draft, command, {**target, "name": ""}, _held_row(draft, outcome), sets=False)
    written = outcome.setdefault("payload", {}).setdefault(event["name"], {})
    written[target["name"]] = draft.dice.pick([origin][: origin is not None])


def stored_value_changed(draft: Draft) -> None:
    command, outcome = _having(draft, "sets")
    target = draft.dice.pick((draft.subject_of(outcome) or {}).get("fields", ()))
    origin = source(draft, command, {**target, "name": ""}, _held_row(draft, outcome), sets=True)
    outcome["sets"][target["name"]] = draft.dice.pick([origin][: origin is not None])


def stored_value_dropped(draft: Draft) -> None:
    _, outcome = _having(draft, "sets")
    del outcome["sets"][draft.dice.pick(outcome["sets"])]
    if not outcome["sets"]:
        del outcome["sets"]


def effect_dropped(draft: Draft) -> None:
    _, outcome = draft.dice.pick(
        pair for pair in draft.outcomes() if act_of(pair[1]) in ("updates", "deletes")
    )
    for key in (act_of(outcome), "instance", "sets"):
        outcome.pop(key, None)


def creation_state_changed(draft: Draft) -> None:
    _, outcome = draft.dice.pick(
        pair for pair in draft.outcomes() if "creates" in pair[1] and draft.admits(15)
    )
    outcome["into"] = draft.dice.pick(names((draft.subject_of(outcome) or {})["lifecycle"]["states"]))


def wrong_state_made_a_success(draft: Draft) -> None:
    _, outcome = _having(draft, "wrong_state")
    outcome.pop("error", None)
    outcome.pop("payload", None)
    outcome["refuses"] = False


def input_removed(draft: Draft) -> None:
    command, unread = draft.dice.pick(
        (command, each)
        for command in draft.every("commands")
        for each in command.get("input", ())
        if each["name"] not in repr(command["outcomes"])
    )
    command["input"].remove(unread)


def response_changed(draft: Draft) -> None:
    command = draft.dice.pick(each for each in draft.every("commands") if each.get("response"))
    command["response"].append(field(draft.fresh("f"), draft.dice.pick(("Optional<String>", "Integer"))))


def _announce_instead(draft: Draft, key: str) -> None:
    command, outcome = _having(draft, key)
    del outcome[key]
    outcome["emits"] = [draft.declare(domain_of(command), "events", "Happened")["name"]]


def silent_success_announced(draft: Draft) -> None:
    _announce_instead(draft, "accepts")


def replay_announced(draft: Draft) -> None:
    _announce_instead(draft, "replays")


def affected_rows_dropped(draft: Draft) -> None:
    _having(draft, "affects")[1]["affects"].pop()


def affected_value_changed(draft: Draft) -> None:
    entry = draft.dice.pick(each for each in _having(draft, "affects")[1]["affects"] if each.get("sets"))
    entry["sets"][draft.dice.pick(entry["sets"])] = draft.dice.between(1, 9)


def many_rows_deleted(draft: Draft) -> None:
    """In place of what an effect on many rows did to them."""
    entries = [each for _, outcome in draft.outcomes() for each in outcome.get("affects", ())]
    chosen = draft.dice.pick(
        [*entries, *(outcome for _, outcome in draft.outcomes() if "instances" in outcome)]
    )
    deleted = chosen.get("entity") or (draft.subject_of(chosen) or {})["name"]
    for key in ("updates", "moves", "sets"):
        chosen.pop(key, None)
    chosen["deletes"] = deleted


def row_events_dropped(draft: Draft) -> None:
    _, outcome = draft.dice.pick(
        pair for pair in draft.outcomes() if pair[1].get("emits", []) != emitted_by(pair[1])
    )
    each = outcome["emits"].pop(
        draft.dice.pick(at for at, it in enumerate(outcome["emits"]) if isinstance(it, dict))
    )
    outcome.get("payload", {}).pop(each["event"], None)


def compensation_dropped(draft: Draft) -> None:
    _, outcome = _having(draft, "compensates")
    for key in ("compensates", act_of(outcome), "instance", "sets"):
        outcome.pop(key, None)


def repeats_admitted(draft: Draft) -> None:
    command, outcome = _having(draft, "affects")
    draft.dice.pick(each for each in outcome["affects"] if "each" in each)["each"]["repeated"] = "last_wins"
    command["outcomes"] = [each for each in command["outcomes"] if "distinct" not in repr(each.get("when"))]
