"""Members and loans."""

from __future__ import annotations

import json
from datetime import UTC, datetime, timedelta
from uuid import uuid4

from catalogue import find_copy
from store import Fields, Refused, Store, done

LONGEST_LOAN = timedelta(weeks=4)
MOST_LOANS = 2
FINE_CENTS = 50


def open_desk(db: Store, given: Fields) -> Fields:
    if given["till"] < 0:
        raise Refused("till-is-short", "lending.TillIsShort")
    return done("opened")


def enrol(db: Store, given: Fields) -> Fields:
    member_id, details = str(uuid4()), {**given["applicant"], "newsletter": given.get("newsletter")}
    db.run("INSERT INTO members VALUES (?, ?, ?, 0, 'Active')", member_id, details["tier"], details)
    return done("enrolled", "lending.MemberEnrolled", member_id=member_id) | {
        "response": {"member_id": member_id}
    }


def charge_fine(db: Store, given: Fields) -> Fields:
    if _member(db, given)["tier"] == "Child":
        return done("waived")
    db.run("UPDATE members SET cents = cents + ? WHERE member_id = ?", FINE_CENTS, given["member_id"])
    return done("charged", "lending.FineCharged", member_id=given["member_id"])


def leave(db: Store, given: Fields) -> Fields:
    member = _member(db, given)
    if _open_loans(db, given):
        raise Refused("loans-are-open", "lending.LoansAreOpen")
    if member["state"] == "Left":
        raise Refused("already-left", "lending.NotAMember")
    details = json.loads(member["details"]) | {"newsletter": None}
    db.run("UPDATE members SET state = 'Left', details = ? WHERE member_id = ?", details, given["member_id"])
    return done("left", "lending.MemberLeft", member_id=given["member_id"])


def borrow(db: Store, given: Fields) -> Fields:
    if _moment(given["due_at"]) - _moment(given["lent_at"]) > LONGEST_LOAN:
        raise Refused("too-long", "lending.BadDueDate")
    member, copy = _member(db, given), find_copy(db, given["barcode"])
    if copy is None:
        raise Refused("no-such-copy", "lending.CopyUnavailable")
    if member["state"] == "Left":
        raise Refused("member-has-left", "lending.NotAMember")
    if copy["state"] != "Shelved":
        raise Refused("copy-is-away", "lending.CopyUnavailable")
    if _open_loans(db, given) >= MOST_LOANS:
        raise Refused("at-the-limit", "lending.LoansAreOpen")
    loan = (
        str(uuid4()),
        member["member_id"],
        copy["barcode"],
        copy["isbn"],
        given["branch"],
        given["due_at"],
    )
    db.run("INSERT INTO loans VALUES (?, ?, ?, ?, ?, ?, 0, NULL, 'Open')", *loan)
    return done("lent", "lending.LoanOpened", loan_id=loan[0], barcode=copy["barcode"])


def renew(db: Store, given: Fields) -> Fields:
    if _moment(given["until"]) <= datetime.now(UTC):
        raise Refused("in-the-past", "lending.BadDueDate")
    loan = _loan(db, given)
    if loan["state"] == "Returned":
        raise Refused("already-returned", "lending.AlreadyReturned")
    if loan["renewed"]:
        raise Refused("renewed-before", "lending.RenewedBefore")
    db.run("UPDATE loans SET due_at = ?, renewed = 1 WHERE loan_id = ?", given["until"], loan["loan_id"])
    return done("renewed", "lending.LoanRenewed", member_id=loan["member_id"], due_at=given["until"])


def take_back(db: Store, given: Fields) -> Fields:
    if db.fault("library.lending.Return"):
        raise Refused("scanner-is-down", "lending.ScannerIsDown")
    loan = _loan(db, given)
    if loan["branch"] != given["branch"]:
        raise Refused("other-branch", "lending.OtherBranch")
    if loan["state"] == "Returned":
        raise Refused("already-returned", "lending.AlreadyReturned")
    now = datetime.now(UTC).isoformat()
    db.run("UPDATE loans SET state = 'Returned', returned_at = ? WHERE loan_id = ?", now, loan["loan_id"])
    return done("returned", "lending.LoanClosed", loan_id=loan["loan_id"], barcode=loan["barcode"])


def _member(db: Store, given: Fields) -> Fields:
    if member := db.one("SELECT * FROM members WHERE member_id = ?", given["member_id"]):
        return member
    raise Refused("no-such-member", "lending.NoSuchMember")


def _loan(db: Store, given: Fields) -> Fields:
    if loan := db.one("SELECT * FROM loans WHERE loan_id = ?", given["loan_id"]):
        return loan
    raise Refused("no-such-loan", "lending.NoSuchLoan")


def _open_loans(db: Store, given: Fields) -> int:
    return len(db.all("SELECT 1 FROM loans WHERE member_id = ? AND state = 'Open'", given["member_id"]))


def _moment(text: str) -> datetime:
    return datetime.fromisoformat(text)


def members(db: Store, params: Fields) -> Fields:
    rows = db.all("SELECT member_id, details, cents / 100.0 AS fines, state FROM members")
    return {"rows": [{**json.loads(row.pop("details")), **row} for row in rows]}


def open_loans(db: Store, params: Fields) -> Fields:
    rows = db.all("SELECT loan_id, member_id, isbn, branch, due_at, renewed FROM loans WHERE state = 'Open'")
    rows.sort(key=lambda row: _moment(row["due_at"]), reverse=True)
    return {"rows": [{**row, "renewed": bool(row["renewed"])} for row in rows]}


def loan_figures(db: Store, params: Fields) -> Fields:
    loans = db.all("SELECT member_id, due_at, returned_at FROM loans")
    figures = {
        "borrowers": len({loan["member_id"] for loan in loans}),
        "first_due": min((loan["due_at"] for loan in loans), key=_moment, default=None),
        "last_return": max(filter(None, (loan["returned_at"] for loan in loans)), default=None),
    }
    return {"rows": [figures]}


def fine_figures(db: Store, params: Fields) -> Fields:
    return {"rows": db.all("SELECT round(avg(cents) / 100.0, 6) AS average FROM members")}


COMMANDS = {
    "library.lending.OpenDesk": open_desk,
    "library.lending.Enrol": enrol,
    "library.lending.ChargeFine": charge_fine,
    "library.lending.Leave": leave,
    "library.lending.Borrow": borrow,
    "library.lending.Renew": renew,
    "library.lending.Return": take_back,
}
VIEWS = {
    "library.lending.Members": members,
    "library.lending.OpenLoans": open_loans,
    "library.lending.LoanFigures": loan_figures,
    "library.lending.FineFigures": fine_figures,
}
