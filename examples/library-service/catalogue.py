"""Titles and copies."""

from __future__ import annotations

import json

from store import Fields, Refused, Store, done


def list_title(db: Store, given: Fields) -> Fields:
    isbn, name = given["isbn"], given["name"]
    if len(name.encode()) > 40 or name.startswith(" ") or "" in given["authors"]:
        raise Refused(422, "badly-written", "library.catalogue.BadlyWritten")
    old = db.one("SELECT name FROM titles WHERE isbn = ?", isbn)
    db.run("REPLACE INTO titles VALUES (?, ?, ?)", isbn, name, given)
    if old is None:
        return done("listed", "catalogue.TitleListed", isbn=isbn)
    return done("corrected", "catalogue.TitleCorrected", isbn=isbn, previous=old["name"])


def withdraw_title(db: Store, given: Fields) -> Fields:
    if not db.one("SELECT 1 FROM titles WHERE isbn = ?", given["isbn"]):
        return done("not-listed")
    if db.one("SELECT 1 FROM copies WHERE isbn = ?", given["isbn"]):
        raise Refused(409, "copies-remain", "library.catalogue.CopiesRemain")
    db.run("DELETE FROM titles WHERE isbn = ?", given["isbn"])
    return done("withdrawn")


def add_copy(db: Store, given: Fields) -> Fields:
    barcode, isbn, is_worn = given["barcode"], given["isbn"], given["condition"] <= 2
    if find_copy(db, barcode):
        raise Refused(409, "barcode-taken", "barcode_in_use")
    if not db.one("SELECT 1 FROM titles WHERE isbn = ?", isbn):
        raise Refused(409, "no-such-title", "library.catalogue.NoSuchTitle", isbn=isbn)
    state = "InRepair" if is_worn else "Shelved"
    db.run("INSERT INTO copies VALUES (?, ?, ?, 0, ?)", barcode, isbn, given.get("room", "Stacks"), state)
    return done("added-for-repair" if is_worn else "added", "catalogue.CopyAdded", barcode=barcode)


def mark_out(db: Store, given: Fields) -> Fields:
    copy = find_copy(db, given["barcode"])
    if copy is None or copy["state"] != "Shelved":
        return done("not-on-the-shelf")
    db.run("UPDATE copies SET times_lent = times_lent + 1 WHERE barcode = ?", copy["barcode"])
    return _move(db, copy, "out", "marked")


def send_for_repair(db: Store, given: Fields) -> Fields:
    copy = find_copy(db, given["barcode"])
    if copy is None:
        raise Refused(404, "no-such-copy", "library.catalogue.NoSuchCopy")
    if copy["state"] != "Shelved":
        raise Refused(409, "not-on-the-shelf", "library.catalogue.NotOnTheShelf", state=copy["state"])
    return _move(db, copy, "InRepair", "sent")


def reshelve(db: Store, given: Fields) -> Fields:
    copy = find_copy(db, given["barcode"])
    if copy is None or copy["state"] == "Shelved":
        return done("already-there")
    return _move(db, copy, "Shelved", "reshelved")


def find_copy(db: Store, barcode: str) -> Fields | None:
    return db.one("SELECT * FROM copies WHERE barcode = ?", barcode)


def _move(db: Store, copy: Fields, state: str, outcome: str) -> Fields:
    db.run("UPDATE copies SET state = ? WHERE barcode = ?", state, copy["barcode"])
    return done(outcome, "catalogue.CopyMoved", barcode=copy["barcode"], was=copy["state"])


def titles(db: Store, params: Fields) -> Fields:
    rows = [json.loads(row["details"]) for row in db.all("SELECT details FROM titles ORDER BY name, isbn")]
    size = int(params.get("per_page", len(rows)))
    start = (int(params.get("page", 1)) - 1) * size
    return {"rows": rows[start : start + size], "total": len(rows)}


def copies(db: Store, params: Fields) -> Fields:
    rows = db.all("SELECT * FROM copies WHERE isbn = coalesce(?, isbn)", params.get("isbn"))
    return {"rows": [{"shelf": {"room": row.pop("room"), "bay": 1}, **row} for row in rows]}


def stock(db: Store, params: Fields) -> Fields:
    measures = "count(*) AS copies, sum(state = 'Shelved') AS on_the_shelf, sum(times_lent) AS loans"
    return {"rows": db.all(f"SELECT isbn, {measures} FROM copies GROUP BY isbn")}


COMMANDS = {
    "/books/commands/list-title": list_title,
    "/books/commands/WithdrawTitle": withdraw_title,
    "/books/commands/AddCopy": add_copy,
    "/books/commands/MarkOut": mark_out,
    "/books/commands/SendForRepair": send_for_repair,
    "/books/commands/Reshelve": reshelve,
}
VIEWS = {
    "/books/views/Titles": titles,
    "/books/views/Copies": copies,
    "/books/views/Stock": stock,
}
