"""Hide what looks like a credential, before text goes to an agent or onto a page."""

from __future__ import annotations

import re
from collections.abc import Callable

MASK = "[masked]"

_NAME = (
    r"(?:secret|token|passw(?:or)?d|passphrase|(?<![a-z])pwd|_pass|_auth|credentials?"
    r"|(?:api|access|account|private|secret|signing|encryption|license)[_ -]?key|_key)"
    r"(?:[_-]?(?:base|id|\d))?"
)
# Quotes are escaped where the text is itself JSON, as the arguments of a tool call are.
_VALUE = (
    r"""(?:\\?"(?P<double>[^"\n]{1,1000}?)\\?"|'(?P<single>[^'\n]{1,1000})'"""
    r"""|\\?["']?(?P<bare>(?!\[masked|(?:true|false|none|null|str|string)\b)[^\s"'`=][^\s"'`]*+))"""
)
# A token starts a word, or follows the `\n` of a JSON string.
_START = r"(?:(?<![\w-])|(?<=\\[nt]))"

# In each, the secret is the last group that matched or, with no group, the whole match.
_PATTERNS = [
    re.compile(pattern)
    for pattern in (
        r"(?s)-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----.*?(?:-----END [A-Z ]{1,50}-----|\Z)",
        r"://[^\s/:@]{0,200}:([^\s/]{1,500})@",
        r"hooks\.slack\.com/services/([\w/]++)",
        r"""(?i)(?:authorization|cookie)\\?["']?[ \t]{0,9}[:=][ \t]{0,9}\\?["']?([^\n"'`\\]{8,}+)""",
        r"(?i)\bbearer ([\w.~+/=-]{16,}+)",
        r"""(?<!\S)(?:-u|--user)[ =]["']?[^\s:]{1,200}:([^\s"']++)""",
        r"mysql\w{0,9} [^\n]{0,200}?(?<= )-p([^\s]++)",
        rf"""(?i){_NAME}\\?["']?[ \t]{{0,40}}(?::=|=>|[:=])[ \t]{{0,40}}{_VALUE}""",
        rf"(?i)--[a-z-]{{0,30}}{_NAME} (?!-){_VALUE}",
        r"(?i)\b(?:password|passphrase|api key|token|secret) (?:is )?(?=\S{0,200}\d)(\S{8,}+)",
        _START + r"(?:[sr]k[-_]|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|xapp-|whsec_|AIza|ya29\.)[\w-]{16,}+",
        _START + r"(?:npm_|hf_|pypi-|dop_v1_|shp[a-z]{2}_|gsk_)[A-Za-z0-9]{24}[\w-]*+",
        r"(?:AKIA|ASIA)[A-Z0-9]{16}",
        _START + r"(?:eyJ[\w-]{8,}+|SG)\.[\w-]{8,}+\.[\w-]*+",
    )
]
_LONG_WORD = re.compile(r"[A-Za-z0-9+/_-]{32,}+={0,2}")
_CHANGE_OF_CLASS = re.compile(r"(?=[a-z][A-Z0-9]|[A-Z][0-9]|[0-9][A-Za-z])")
_PLACEHOLDER = re.compile(r"\[masked \d+\]")


def mask(text: str, replacement: Callable[[str], str] = lambda secret: MASK) -> str:
    pieces, done = [], 0
    for start, end in _secret_spans(text):
        pieces += [text[done:start], replacement(text[start:end])]
        done = end
    return "".join([*pieces, text[done:]])


class ReversibleMask:
    """Numbered masks for the file under rewrite, so that its own secrets survive the trip."""

    def __init__(self, text: str) -> None:
        self._placeholders: dict[str, str] = {}
        self.masked = mask(text, self._placeholder)

    def _placeholder(self, secret: str) -> str:
        return self._placeholders.setdefault(secret, f"[masked {len(self._placeholders) + 1}]")

    def restore(self, text: str) -> str:
        secrets = {placeholder: secret for secret, placeholder in self._placeholders.items()}
        return _PLACEHOLDER.sub(lambda found: secrets.get(found[0], found[0]), text)


def _secret_spans(text: str) -> list[tuple[int, int]]:
    """In order, with those that overlap made one."""
    spans = [found.span(found.lastindex or 0) for pattern in _PATTERNS for found in pattern.finditer(text)]
    spans += [found.span() for found in _LONG_WORD.finditer(text) if _looks_random(found[0])]
    merged: list[tuple[int, int]] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    return merged


def _looks_random(word: str) -> bool:
    """Paths and identifiers seldom change between cases and digits, and hashes have one case."""
    has_both_cases = word not in (word.lower(), word.upper())
    return has_both_cases and len(_CHANGE_OF_CLASS.findall(word)) * 4 >= len(word)
