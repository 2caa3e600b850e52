"""The text of instruction files: when two copies are the same, how two differ, and how text is cut to fit."""

from __future__ import annotations

import codecs
import difflib
import hashlib
import re

from ess.files import MEGABYTE

FILE_LIMIT = MEGABYTE

_FRONT_MATTER = re.compile(r"\A---[ \t]*\n((?:.*\n)*?)---[ \t]*(?:\n|\Z)")
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


def sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def is_text(content: bytes) -> bool:
    return b"\0" not in content and content.decode(errors="replace").encode() == content


def plain(content: bytes) -> bytes:
    """Without what an editor or a checkout changes by itself: the byte order mark and the line ends."""
    return content.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n")


def styled_like(model: bytes, content: bytes) -> bytes:
    """`content`, with the byte order mark and the line ends of `model`."""
    mark = codecs.BOM_UTF8 if model.startswith(codecs.BOM_UTF8) else b""
    return mark + plain(content).replace(b"\n", b"\r\n" if b"\r\n" in model else b"\n")


def front_matter(text: str) -> str | None:
    found = _FRONT_MATTER.match(text)
    return found[1] if found else None


def diff_lines(old: str, new: str) -> list[str]:
    """The hunks of a unified diff."""
    before, after = (text.removesuffix("\n").split("\n") if text else [] for text in (old, new))
    return list(difflib.unified_diff(before, after, lineterm=""))[2:]


def wording(text: str) -> str:
    """What an agent is sure to be shown of a file: no front matter, comments or layout."""
    body = _FRONT_MATTER.sub("", text.removeprefix("\ufeff").replace("\r\n", "\n"))
    return " ".join(_COMMENT.sub("", body).split())


def wording_digest(text: str) -> str:
    return sha256(storable(wording(text)).encode())


def digests(content: bytes) -> set[str]:
    """Every hash by which a run can name this content."""
    styles = [mark + end for mark in (b"", codecs.BOM_UTF8) for end in (b"\n", b"\r\n")]
    copies = [content, *(styled_like(style, content) for style in styles)]
    return {*map(sha256, copies), wording_digest(content.decode())}


def storable(text: str) -> str:
    """JSON can spell NUL and half a surrogate pair, which a database or a pipe would refuse."""
    return _UNSTORABLE.sub("\ufffd", text)


def clip(text: str, limit: int) -> str:
    """At most `limit` characters. The middle goes, since output tends to end with its error."""
    if len(text) <= limit:
        return text
    gap = " [...] "
    half = max(1, (limit - len(gap)) // 2)
    return text[:half] + gap + text[-half:]
