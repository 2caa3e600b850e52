"""Members and loans."""

from __future__ import annotations

import json
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from uuid import uuid4

from catalogue import find_copy
from store import Fields, Refused, Store, done

LONGEST_LOAN = timedelta(weeks=4)
MOST_LOANS = 2
FINE_CENTS = 50


def open_desk(db: Store, given: Fields) -> Fields:
    if Decimal(given["till"]) < 0:
        raise Refused(422, "till-is-short", "library.lending.TillIsShort")
    return done("opened")


def enrol(db: Store, given: Fields) -> Fields:
    member_id, details = str(uuid4()), {**given["applicant"], "newsletter": given.get("newsletter")}
    db.run("INSERT INTO members VALUES (?, ?, ?, 0, 'Active')", member_id, details["tier"], details)
    answer = done("enrolled", "lending.MemberEnrolled", member_id=member_id)
    return answer | {"status": 200, "response": {"member_id": member_id}}


def charge_fine(db: Store, given: Fields) -> Fields:
    if _member(db, given)["tier"] == "Child":
        return done("waived")
    db.run("UPDATE members SET cents = cents + ? WHERE member_id = ?", FINE_CENTS, given["member_id"])
    return done("charged", "lending.FineCharged", member_id=given["member_id"])


def leave(db: Store, given: Fields) -> Fields:
    member = _member(db, given)
    if _open_loans(db, given):
        raise Refused(422, "loans-are-open", "library.lending.LoansAreOpen")
    if member["state"] == "Left":
        raise Refused(409, "already-left", "library.lending.NotAMember")
    details = json.loads(member["details"]) | {"newsletter": None}
    db.run("UPDATE members SET state = 'Left', details = ? WHERE member_id = ?", details, given["member_id"])
    return done("left", "lending.MemberLeft", member_id=given["member_id"])


def borrow(db: Store, given: Fields) -> Fields:
    if _moment(given["due_at"]) - _moment(given["lent_at"]) > LONGEST_LOAN:
        raise Refused(422, "too-long", "library.lending.BadDueDate")
    member, copy = _member(db, given, missing=409), find_copy(db, given["barcode"])
    if copy is None:
        raise Refused(409, "no-such-copy", "library.lending.CopyUnavailable")
    if member["state"] == "Left":
        raise Refused(409, "member-has-left", "library.lending.NotAMember")
    if copy["state"] != "Shelved":
        raise Refused(409, "copy-is-away", "library.lending.CopyUnavailable")
    if _open_loans(db, given) >= MOST_LOANS:
        raise Refused(409, "at-the-limit", "library.lending.LoansAreOpen")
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
        raise Refused(422, "in-the-past", "library.lending.BadDueDate")
    loan = _loan(db, given)
    if loan["state"] == "Returned":
        raise Refused(409, "already-returned", "library.lending.AlreadyReturned")
    if loan["renewed"]:
        raise Refused(409, "renewed-before", "library.lending.RenewedBefore")
    db.run("UPDATE loans SET due_at = ?, renewed = 1 WHERE loan_id = ?", given["until"], loan["loan_id"])
    return done("renewed", "lending.LoanRenewed", member_id=loan["member_id"], due_at=given["until"])


def take_back(db: Store, given: Fields) -> Fields:
    if db.fault("library.lending.Return"):
        raise Refused(502, "scanner-is-down", "library.lending.ScannerIsDown")
    loan = _loan(db, given)
    if loan["branch"] != given["branch"]:
        raise Refused(403, "other-branch", "library.lending.OtherBranch")
    if loan["state"] == "Returned":
        raise Refused(409, "already-returned", "library.lending.AlreadyReturned")
    now = datetime.now(UTC).isoformat()
    db.run("UPDATE loans SET state = 'Returned', returned_at = ? WHERE loan_id = ?", now, loan["loan_id"])
    return done("returned", "lending.LoanClosed", loan_id=loan["loan_id"], barcode=loan["barcode"])


def _member(db: Store, given: Fields, missing: int = 404) -> Fields:
    if member := db.one("SELECT * FROM members WHERE member_id = ?", given["member_id"]):
        return member
    raise Refused(missing, "no-such-member", "library.lending.NoSuchMember")


def _loan(db: Store, given: Fields) -> Fields:
    if loan := db.one("SELECT * FROM loans WHERE loan_id = ?", given["loan_id"]):
        return loan
    raise Refused(404, "no-such-loan", "library.lending.NoSuchLoan")


def _open_loans(db: Store, given: Fields) -> int:
    return len(db.all("SELECT 1 FROM loans WHERE member_id = ? AND state = 'Open'", given["member_id"]))


def _moment(text: str) -> datetime:
    return datetime.fromisoformat(text)


def members(db: Store, params: Fields) -> Fields:
    rows = db.all("SELECT member_id, details, printf('%.2f', cents / 100.0) AS fines, state FROM members")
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
    cents = [row["cents"] for row in db.all("SELECT cents FROM members")]
    return {"rows": [{"average": f"{Decimal(sum(cents)) / len(cents) / 100:.6f}"} if cents else {}]}


COMMANDS = {
    "/lending/commands/OpenDesk": open_desk,
    "/lending/commands/Enrol": enrol,
    "/lending/commands/ChargeFine": charge_fine,
    "/lending/commands/Leave": leave,
    "/lending/commands/Borrow": borrow,
    "/lending/commands/Renew": renew,
    "/lending/commands/Return": take_back,
}
VIEWS = {
    "/lending/views/Members": members,
    "/lending/views/OpenLoans": open_loans,
    "/lending/views/LoanFigures": loan_figures,
    "/lending/views/FineFigures": fine_figures,
}
