"""The library as a whole: who may do what, notices, and what follows each event."""

from __future__ import annotations

import json
from typing import NamedTuple

import catalogue
import lending
from store import Fields, Refused, Store, done

SEND_NOTICE = "library.notices.SendNotice"
GRANTS = {
    **dict.fromkeys(catalogue.COMMANDS, "library.catalogue.Cataloguer"),
    **dict.fromkeys([*lending.COMMANDS, "library.lending.Members"], "library.lending.Librarian"),
}


class Reaction(NamedTuple):
    binding: str
    command: str
    topic: str | None = None
    attempts: int = 1


REACTIONS = {
    "library.lending.LoanOpened": Reaction("mark-out-what-is-lent", "library.catalogue.MarkOut"),
    "library.lending.LoanClosed": Reaction("reshelve-what-is-returned", "library.catalogue.Reshelve"),
    "library.lending.MemberEnrolled": Reaction("welcome-a-member", SEND_NOTICE, "Welcome"),
    "library.lending.FineCharged": Reaction("announce-a-fine", SEND_NOTICE, "Fine", attempts=3),
    "library.lending.LoanRenewed": Reaction("confirm-a-renewal", SEND_NOTICE, "Renewal"),
}


def send_notice(db: Store, given: Fields) -> Fields:
    fault = db.fault(SEND_NOTICE)
    if fault == "bounced" and given["topic"] != "Renewal":
        raise Refused("bounced", "notices.Bounced")
    if fault == "mail-is-down":
        raise Refused("mail-is-down", "notices.MailIsDown")
    return done("sent", "notices.NoticeSent", to=given["to"], topic=given["topic"])


COMMANDS = {**catalogue.COMMANDS, **lending.COMMANDS, SEND_NOTICE: send_notice}
VIEWS = {**catalogue.VIEWS, **lending.VIEWS}


def execute(db: Store, command: str, given: Fields) -> Fields:
    try:
        answer = COMMANDS[command](db, given)
    except Refused as refusal:
        return refusal.answer
    for name, payload in answer["events"]:
        publish(db, name, payload)
    return answer


def publish(db: Store, event: str, payload: Fields) -> None:
    db.run("INSERT INTO events VALUES (?, ?)", event, payload)
    react(db, event, payload)


def react(db: Store, event: str, payload: Fields) -> None:
    if (reaction := REACTIONS.get(event)) is None:
        return
    given = (
        {"to": payload["member_id"], "topic": reaction.topic}
        if reaction.topic
        else {"barcode": payload["barcode"]}
    )
    for _ in range(reaction.attempts):
        db.run("INSERT INTO deliveries VALUES (?, ?)", reaction.binding, given)
        answer = execute(db, reaction.command, given)
        if answer["outcome"] != "mail-is-down":
            break
    if "error" in answer and reaction.topic == "Welcome":
        publish(db, "library.notices.NoticeLeftAtDesk", given)


def events(db: Store, name: str) -> list[Fields]:
    return [json.loads(row["payload"]) for row in db.all("SELECT payload FROM events WHERE name = ?", name)]


def deliveries(db: Store, binding: str) -> list[Fields]:
    return [
        json.loads(row["input"]) for row in db.all("SELECT input FROM deliveries WHERE binding = ?", binding)
    ]
