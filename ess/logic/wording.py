"""Text of a given size, close to the text that it replaces."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable
from typing import NamedTuple

from ess.model.types import Newtype

MAX_TEXT = 4_000_000
"""The longest text that a witness may hold."""

_LETTERS = "abcdefghijklmnopqrstuvwxyz"
_MARK = 4


class Spelling(NamedTuple):
    """What the newtypes around a text ask of its characters."""

    prefixes: tuple[str, ...] = ()
    alphabet: str | None = None

    @staticmethod
    def of(newtypes: Iterable[Newtype]) -> Spelling:
        layers = list(newtypes)
        alphabets = [set(layer.alphabet) for layer in layers if layer.alphabet is not None]
        return Spelling(
            tuple(layer.prefix for layer in layers if layer.prefix),
            "".join(sorted(set.intersection(*alphabets))) if alphabets else None,
        )

    @property
    def prefix(self) -> str:
        return max(self.prefixes, key=len, default="")

    @property
    def letters(self) -> str:
        return _LETTERS if self.alphabet is None else self.alphabet

    def can_spell(self, text: str) -> bool:
        return self.alphabet is None or set(text) <= set(self.alphabet)

    def admits(self, text: str) -> bool:
        return self.can_spell(text) and all(map(text.startswith, self.prefixes))

    def resized(self, text: str, size: int) -> str:
        """`text` at `size` characters. What is cut or added depends on all of it, to keep texts apart."""
        if size == len(text) or not self.letters:
            return text[:size]
        digest = hashlib.sha256(text.encode(errors="surrogatepass")).digest()
        filler = "".join(self.letters[byte % len(self.letters)] for byte in digest)
        kept = text if size > len(text) else text[: max(size - _MARK, min(size, len(self.prefix)))]
        return (kept + filler * (size // len(filler) + 1))[:size]


def utf8_size(text: str) -> int:
    return len(text.encode(errors="surrogatepass"))
