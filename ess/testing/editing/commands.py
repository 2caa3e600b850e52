"""Edits to commands and their outcomes."""

from __future__ import annotations

from ess.testing.drafting import guards, results
from ess.testing.drafting.commands import add_changer, add_creator, add_plain_command
from ess.testing.drafting.draft import Draft, act_of, field, names
from ess.testing.drafting.predicates import clause
from ess.testing.specification import Document


def _having(draft: Draft, key: str) -> tuple[Document, Document]:
    return draft.dice.pick(pair for pair in draft.outcomes() if pair[1].get(key))


def _held_row(draft: Draft, outcome: Document) -> Document | None:
    return None if "creates" in outcome else draft.subject_of(outcome)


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
    command = draft.dice.pick(each for each in draft.every("commands") if guards.input_facts(draft, each))
    when = clause(draft, guards.input_facts(draft, command))
    command["outcomes"].insert(0, results.refusal(draft, command, when=when))


def external_refusal_added(draft: Draft) -> None:
    command = draft.dice.pick(draft.every("commands"))
    command["outcomes"].append(guards.external_refusal(draft, command))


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
    events = (each for each in draft.every("events") if each["name"] not in (*outcome["emits"], *answered))
    results.emit(draft, command, outcome, draft.dice.pick(events), _held_row(draft, outcome))


def emitted_event_replaced(draft: Draft) -> None:
    command, outcome = _having(draft, "emits")
    outcome["emits"], outcome["payload"] = [], {}
    command.setdefault("input", [])
    results.announce(draft, command, outcome, draft.subject_of(outcome))


def payload_changed(draft: Draft) -> None:
    command, outcome = _having(draft, "emits")
    event = draft.named("events", draft.dice.pick(outcome["emits"])) or {}
    target = draft.dice.pick(event.get("fields", ()))
    source = results.source(draft, command, {**target, "name": ""}, _held_row(draft, outcome), sets=False)
    written = outcome.setdefault("payload", {}).setdefault(event["name"], {})
    written[target["name"]] = draft.dice.pick([source][: source is not None])


def stored_value_changed(draft: Draft) -> None:
    command, outcome = _having(draft, "sets")
    target = draft.dice.pick((draft.subject_of(outcome) or {}).get("fields", ()))
    source = results.source(draft, command, {**target, "name": ""}, _held_row(draft, outcome), sets=True)
    outcome["sets"][target["name"]] = draft.dice.pick([source][: source is not None])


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


EDITS = (
    refusal_added,
    external_refusal_added,
    refusal_removed,
    outcomes_swapped,
    error_changed,
    emitted_event_added,
    emitted_event_replaced,
    payload_changed,
    stored_value_changed,
    stored_value_dropped,
    effect_dropped,
    creation_state_changed,
    wrong_state_made_a_success,
    input_added,
    command_added,
    command_removed,
)
