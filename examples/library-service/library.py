"""The library as a whole: who may do what, notices, and what follows each event."""

from __future__ import annotations

import json
from typing import NamedTuple

import catalogue
import lending
from store import Fields, Refused, Store, done

SEND_NOTICE = "library.notices.SendNotice"
GRANTS = {
    **dict.fromkeys(catalogue.COMMANDS, "cataloguer"),
    **dict.fromkeys([*lending.COMMANDS, "/lending/views/Members"], "librarian"),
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
        raise Refused(502, "bounced", "library.notices.Bounced")
    if fault == "mail-is-down":
        raise Refused(502, "mail-is-down", "library.notices.MailIsDown")
    return done("sent", "notices.NoticeSent", to=given["to"], topic=given["topic"])


COMMANDS = {**catalogue.COMMANDS, **lending.COMMANDS, "/notices/commands/SendNotice": send_notice}
VIEWS = {**catalogue.VIEWS, **lending.VIEWS}
INVOKED = {
    "library.catalogue.MarkOut": "/books/commands/MarkOut",
    "library.catalogue.Reshelve": "/books/commands/Reshelve",
    SEND_NOTICE: "/notices/commands/SendNotice",
}


def execute(db: Store, path: str, given: Fields) -> Fields:
    try:
        answer = COMMANDS[path](db, given)
    except Refused as refusal:
        return refusal.answer
    for each in answer["published"]:
        publish(db, each["event"], each["payload"])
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
        db.run("INSERT INTO deliveries VALUES (?, ?, ?)", reaction.binding, reaction.command, given)
        answer = execute(db, INVOKED[reaction.command], given)
        if answer["outcome"] != "mail-is-down":
            break
    if "error" in answer and reaction.topic == "Welcome":
        publish(db, "library.notices.NoticeLeftAtDesk", given)


def events(db: Store) -> list[Fields]:
    rows = db.all("SELECT name, payload FROM events")
    return [{"event": row["name"], "payload": json.loads(row["payload"])} for row in rows]


def deliveries(db: Store) -> list[Fields]:
    return [row | {"input": json.loads(row["input"])} for row in db.all("SELECT * FROM deliveries")]
