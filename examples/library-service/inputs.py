"""What each command's input must look like, before any rule of the library reads it."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

from store import Fields, Invalid

Check = Callable[[Any], bool]


def like(pattern: str) -> Check:
    return lambda value: isinstance(value, str) and re.fullmatch(pattern, value, re.DOTALL) is not None


def optional(check: Check) -> Check:
    return lambda value: value is None or check(value)


def record(**members: Check) -> Check:
    return lambda value: isinstance(value, dict) and all(members[name](value.get(name)) for name in members)


def contact(value: Any) -> bool:
    return value == {"by": "InPerson"} or record(by=like("Email"), value=TEXT)(value)


TEXT, ISBN, BARCODE = like(".*"), like("97[0-9]{0,11}"), like("C-.*")
UUID, MOMENT = like("[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"), like(r"\d{4}-\d\d-\d\dT.+")
CHECKS: dict[str, dict[str, Check]] = {
    "list-title": {
        "isbn": ISBN,
        "name": TEXT,
        "authors": lambda value: isinstance(value, list) and all(map(TEXT, value)),
        "translations": lambda value: isinstance(value, dict) and all(map(TEXT, value.values())),
        "cover": optional(like("([A-Za-z0-9+/]{4})*([A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?")),
        "reading_time": optional(like("-?P.+")),
        "weight_kg": optional(lambda value: type(value) in (int, float)),
    },
    "WithdrawTitle": {"isbn": ISBN},
    "AddCopy": {
        "barcode": BARCODE,
        "isbn": ISBN,
        "room": optional(TEXT),
        "condition": lambda value: type(value) is int,
    },
    **{name: {"barcode": BARCODE} for name in ("MarkOut", "SendForRepair", "Reshelve")},
    "OpenDesk": {"till": like(r"-?\d+(\.\d+)?")},
    "Enrol": {
        "applicant": record(name=TEXT, tier=like("Adult|Child"), contact=contact),
        "newsletter": optional(record()),
    },
    **{name: {"member_id": UUID} for name in ("ChargeFine", "Leave")},
    "Borrow": {"member_id": UUID, "barcode": BARCODE, "lent_at": MOMENT, "due_at": MOMENT},
    "Renew": {"loan_id": UUID, "until": MOMENT},
    "Return": {"loan_id": UUID},
    "SendNotice": {"to": UUID, "topic": like("Welcome|Fine|Renewal")},
}


def checked(path: str, given: Fields) -> Fields:
    """The input, with each UUID in lower case."""
    checks = CHECKS[path.rpartition("/")[2]]
    for name, check in checks.items():
        if not check(given.get(name)):
            raise Invalid(f"{name} is missing or malformed")
    return {name: value.lower() if checks.get(name) is UUID else value for name, value in given.items()}
