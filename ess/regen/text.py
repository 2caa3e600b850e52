"""The format's text primitives. Every hash is made of these, so none may change."""

from __future__ import annotations

import base64
import hashlib
import re
from collections.abc import Sequence

_SPACING = re.compile(r"[ \t]+")


def with_lf(content: bytes) -> bytes:
    """A file as the format reads it: every line ends in LF, the last one too."""
    return (content.removesuffix(b"\n") + b"\n").replace(b"\r\n", b"\n")


def norm(heading: str) -> str:
    return _SPACING.sub(" ", heading).strip(" ").casefold()


def is_blank(line: str) -> bool:
    return not line.strip(" \t")


def block(lines: Sequence[str]) -> str:
    """The lines, less the blank ones at either end."""
    filled = [index for index, line in enumerate(lines) if not is_blank(line)]
    return "\n".join(lines[filled[0] : filled[-1] + 1]) + "\n" if filled else ""


def digest(content: bytes) -> str:
    raw = hashlib.sha1(content, usedforsecurity=False).digest()
    return base64.urlsafe_b64encode(raw).decode().rstrip("=")


def raw_digest(encoded: str) -> bytes:
    return base64.urlsafe_b64decode(encoded + "=")


def checksum(content: bytes) -> str:
    return digest(with_lf(content))
