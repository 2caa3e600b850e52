"""RFC 3339 timestamps, as exact seconds since the epoch."""

from __future__ import annotations

import re
from datetime import UTC, datetime, timedelta
from fractions import Fraction
from functools import lru_cache

_TIMESTAMP = re.compile(r"(\d{4}-\d\d-\d\d)[Tt ](\d\d:\d\d:\d\d)(\.\d{1,18})?([Zz]|[+-]\d\d:\d\d)", re.ASCII)
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_SECOND = timedelta(seconds=1)


@lru_cache(maxsize=4096)
def parse_instant(text: str) -> Fraction | None:
    if not (parts := _TIMESTAMP.fullmatch(text)):
        return None
    day, time, fraction, zone = parts.groups()
    try:
        moment = datetime.fromisoformat(f"{day}T{time}{zone.upper()}")
    except ValueError:
        return None
    # `datetime` stops at microseconds, so the fraction is added apart.
    return (moment - _EPOCH) // _SECOND + Fraction(fraction or 0)


def format_instant(seconds: Fraction | int) -> str:
    """In UTC, to the nanosecond."""
    whole, rest = divmod(seconds, 1)
    fraction = f".{int(rest * 10**9):09d}".rstrip("0").rstrip(".")
    return f"{(_EPOCH + whole * _SECOND).replace(tzinfo=None).isoformat()}{fraction}Z"
