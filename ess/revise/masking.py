"""Hide what may be a credential, before text goes to an agent or onto a page.

A secret is known by its shape, by the syntax that ties it to a label, or by standing near a label and
looking like no ordinary word. In doubt it is masked: that costs a word, and a leak cannot be undone.
"""

from __future__ import annotations

import functools
import importlib
import itertools
import re
from collections.abc import Callable, Iterator, Sequence

MASK = "[masked]"
PLACEHOLDER = re.compile(r"\[masked \d+\]")

Span = tuple[int, int]

# ---- By shape

# The rules of detect-secrets that go by shape. Only their patterns are used, so nothing is verified online.
_DETECTORS = {
    "artifactory": "ArtifactoryDetector",
    "aws": "AWSKeyDetector",
    "azure_storage_key": "AzureStorageKeyDetector",
    "discord": "DiscordBotTokenDetector",
    "github_token": "GitHubTokenDetector",
    "gitlab_token": "GitLabTokenDetector",
    "mailchimp": "MailchimpDetector",
    "openai": "OpenAIDetector",
    "pypi_token": "PypiTokenDetector",
    "sendgrid": "SendGridDetector",
    "slack": "SlackDetector",
    "square_oauth": "SquareOAuthDetector",
    "stripe": "StripeDetector",
    "telegram_token": "TelegramBotTokenDetector",
    "twilio": "TwilioKeyDetector",
}
# Rules are tried on one long word at a time, since some take quadratic time.
_LONG_WORD = re.compile(r"[\w+/=:.@-]{19,}+")
_LONGEST_WORD = 1000
_BASE64 = re.compile(r"[A-Za-z0-9+/_-]{32,}+={0,2}")
_CHANGE_OF_CLASS = re.compile(r"(?=[a-z][A-Z0-9]|[A-Z][0-9]|[0-9][A-Za-z])")

# Tokens that are newer than those rules, or that they would mask only in part.
_PREFIXED = re.compile(
    r"(?:(?<![\w-])|(?<=\\[nt]))(?:"
    r"(?:[sr]k[-_]|gh[pousr]_|github_pat_|xox[a-z]-|xapp-|whsec_|AIza|ya29\.|hv[sb]\.)[\w-]{16,}+"
    r"|(?:npm_|hf_|dop_v1_|shp[a-z]{2}_|gsk_|dapi|dckr_pat_|lin_api_|sbp_)[A-Za-z0-9]{24}[\w-]*+"
    r"|eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*+)"
)

# In each, the secret is the last group that matched or, with no group, the whole match.
_SHAPES = (
    r"(?s)-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----.*?(?:-----END [A-Z0-9 ]{1,50}-----|\Z)",
    r"://[^\s/:@]{0,200}:([^\s/]{1,500})@",
    r"https?://(\w{6,200})@",
    r"(?:sqlplus |thin:)\w{1,99}/([^\s@]{1,200})@",
    r"(?:hooks\.slack\.com/\w+|discord(?:app)?\.com/api/webhooks)/([\w/-]++)",
    # A line of .pgpass.
    r":(?:[56]\d{3}|\*):[a-zA-Z*][\w*-]{0,99}:[\w*-]{1,99}:(\S++)",
)

# ---- By syntax

# Where a label may be. This is looked for first, in lower case, since it is many times quicker to find.
_HINT = re.compile(
    "secret|token|pass|cred|pw|psk|pin|auth|key|pat|salt|log|bearer|sig|sess|secur|contra|kennw|senha"
)
# In a JSON string, a line starts after the letter of its `\n`.
_WORD_START = r"(?:(?<![a-z])|(?<=\\[nt]))"
_KINDS_OF_PASS = "db|pg|key|user|store"
_KINDS_OF_KEY = "api|app|auth|access|account|client|master|private|secret|signing|encryption|license"


def _after(words: str, gaps: Sequence[str] = ("",)) -> str:
    """A look-behind for each, since one can have only a single width."""
    return "(?:" + "|".join(f"(?<={word}{gap})" for word in words.split("|") for gap in gaps) + ")"


_SUBJECT = (
    r"(?:secret|token|pass(?:wor[dt]|wd|phrase|code)|credential|creds|contraseña|kennwort|senha"
    rf"|{_WORD_START}(?:pwd|pw|psk|pin)(?![a-z])"
    r"|(?<=[_.-])(?:pass|auth|keys?|pat|salt)(?![a-z])"
    rf"|{_after(_KINDS_OF_PASS)}pass(?![a-z])|{_after(_KINDS_OF_KEY, ('', ' '))}key)"
)
# `DB_PASSWORD_PROD` and `SecretString` name a secret. `max_tokens` and `password_file` do not.
_HARMLESS_ENDING = (
    r"(?<=token)(?:s|i[sz])|(?<=keys)|ar[yi]"
    r"|[_-]?(?:file|path|dir|name|type|length|count|limit|ref|expiry|expires|ttl)(?![a-z])"
)
_LABEL = rf"{_SUBJECT}(?!{_HARMLESS_ENDING})[\w-]{{0,40}}+"
# Quotes are escaped where the text is itself JSON, as the arguments of a tool call are.
_QUOTE = r"""\\{0,3}["']"""
_GAP = r"(?:\s|\\[nrt]){0,80}+"
_QUOTED = r"""(?:\\*"((?:[^"\n\\]|\\+[^"\n\\]){1,1000})\\*"|'([^'\n]{1,1000})'|`([^`\n]{1,1000})`)"""
_BARE = r"""(?!(?:true|false|none|null|str|string)\b|\{\W)([^\s"'`=|>][^\s"'`]*+)"""
_VALUE = rf"""(?:(?:[\w.]{{1,40}}\(|[brf@])?{_QUOTED}|\\?["']?{_BARE})"""
_WORD = r"""\\?["']?((?<=["'])[^"'\n]{1,200}?(?=\\?["'])|[^\s"'-][^\s"']*+)"""
_TYPE = r"(?:: ?[&\w.\[\]|' ]{1,40}?| \w{1,20})"
_ASSIGN = r"[ \t]{0,40}+(?::=|=>|\?=|[:=])[* \t]{0,40}+"
_CLOSED = rf"{_LABEL}(?:{_QUOTE})?"

# Each is tried where a label starts.
_AFTER_LABEL = (
    # password=x, "password": "x", env["PASSWORD"] = "x", **Password:** x
    rf"{_CLOSED}[\]*`]{{0,2}}{_ASSIGN}(?![\w.\[\]|& ]{{1,40}} = ){_VALUE}",
    # password: str = "x", var password string = "x"
    rf"{_LABEL}{_TYPE} = {_VALUE}",
    # setenv("PASSWORD", "x"), setPassword("x"), env.PASSWORD || "x", WITH PASSWORD 'x'
    rf"{_LABEL}(?:{_QUOTE}, ?|\(| is | to | (?!`)){_QUOTED}",
    rf"{_CLOSED}[\])]? ?(?:or|\|\||\?\?|[=!]==?) ?{_QUOTED}",
    # the password is 12345678
    rf"{_SUBJECT} (?:is )?(?=\S{{0,200}}\d)(\S{{8,}}+)",
    # {name: PASSWORD, value: x}, key="password" value="x", --name password --value x
    rf"{_CLOSED},?{_GAP}(?:--|{_QUOTE})?(?:parameter)?value(?:{_QUOTE})?(?:{_ASSIGN}| (?=\W)){_VALUE}",
    # <password>x</password>, <key>password</key><string>x</string>
    rf"{_CLOSED}(?: [^<>\n]{{0,200}}|</\w+)?>(?:{_GAP}<(?:string|value)>)?([^<>\n]{{1,1000}})</",
    # YAML's blocks, and its plain values of several words.
    rf"{_LABEL}: [|>][+-]?{_GAP}([^\n\\]{{1,1000}})",
    rf"{_LABEL}: (\w[^\n#\\]{{0,200}}?)(?<![.:?!,\s])(?=[ \t\r]*+$)",
)
# --password x, ENV PASSWORD x, configure set secret_key x, login me password x
_SPACED_VALUE = rf"{_LABEL}[ \t]+(?![=:]){_WORD}"
_BEFORE_SPACED = re.compile(
    r"(?:--|(?:\bENV|\bARG|configure set|config set|\bsetx|\blogin \S+\s*) )[\w.:/-]*\Z"
)
_OPTIONS = r"(?:[^\n]{0,200}? )??"
_COMMANDS = (
    r"""(?:uthorization|UTHORIZATION|ookie)\\?["']?[ \t]{0,9}[:=][ \t]{0,9}\\?["']?([^\n"'`\\]{8,}+)""",
    r"(?:earer|EARER) ([\w.~+/=-]{16,}+)",
    r""" -(?:[uUa]|-user|-proxy-user|-auth)[ =]["']?[^\s:%]{1,200}[:%]([^\s"']++)""",
    rf"(?:mysql|mariadb)[\w-]{{0,9}} {_OPTIONS}-p{_WORD}",
    rf"(?:login|sshpass|mongo\w{{0,9}}) {_OPTIONS}-p ?{_WORD}",
    rf"(?:sqlcmd|bcp|ipmitool|mosquitto_[ps]ub|zip) {_OPTIONS}-P ?{_WORD}",
    rf"redis-cli {_OPTIONS}-a {_WORD}",
    rf"ldap\w{{1,9}} {_OPTIONS}-w {_WORD}",
    rf"secret {_OPTIONS}(?:-b|--body|--value) {_WORD}",
    rf"(?:net user|add_user) \S++ {_WORD}",
    rf"htpasswd -\w{{0,5}}b\w{{0,5}} \S++ \S++ {_WORD}",
    rf"echo(?: -n)? {_WORD}(?:{_QUOTE})? ?\|[^\n]{{0,200}}?(?:-stdin|passwd|sudo -S|secret|--with-token)",
    rf"(?:identified|IDENTIFIED) (?i:with \w{{1,40}} )?(?i:by) {_WORD}",
    r"""pass:(?<!\wpass:)([^\s"']++)""",
    rf"(?:[Aa]uth ?= ?|Auth|login|Credentials?)\([^,()\n]{{1,100}}, ?{_QUOTED}",
    rf"(?:requirepass|masterauth) {_WORD}",
)

# ---- By neighbourhood

_CUE = (
    rf"{_SUBJECT}|securestring|(?-i:PASS) |{_WORD_START}"
    r"(?:(?:pass|key|sig|session(?:_?id)?)(?=\W{0,3}[:=]| is )|log ?in|auth|bearer)(?![a-z])"
)
_LINES_BELOW = 3
_REACH = 200
_PIECE = re.compile(r"""\\[nrt]|([^\s"'`,;:=|/<>()\[\]{}\\]{6,}+)""")
_ORDINARY = re.compile(
    r"""(?ix)
      [\d.+TZ_-]+ | v?\d+(?:\.[\d.]+)?[a-z%]{0,4}\.?           # a number, a date, a version
    | .*\.[a-z]{1,5}\.? | \$.*                                 # a file, a host, a variable
    | [\W_]*+(?:[^\W\d]|[.-]|(?<=[_.])v?\d{1,3}(?![^\W_]))++\W*  # words, and names made of words
    | [a-z_-]*?(?:sha|md|base|utf|oauth|python|int|float|argon|pbkdf|ed|\b[hre]s)-?\d+[a-z_.-]*
    """
)
_DELIMITERS = "|,\t"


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
        return PLACEHOLDER.sub(lambda found: secrets.get(found[0], found[0]), text)


def _secret_spans(text: str) -> list[Span]:
    """In order, with those that overlap made one. Masking twice changes nothing."""
    merged: list[Span] = []
    hints = [hint.start() for hint in _HINT.finditer(text.encode("ascii", "replace").lower().decode())]
    for start, end in sorted({*_by_shape(text), *_by_syntax(text, hints), *_by_neighbourhood(text, hints)}):
        if text.startswith("[masked", start):
            continue
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    return merged


def _secret_of(found: re.Match[str]) -> Span:
    return found.span(found.lastindex or 0)


@functools.cache
def _compiled(patterns: tuple[str, ...], flags: int = 0) -> list[re.Pattern[str]]:
    """On first use, so that the verbs which mask nothing do not pay."""
    return [re.compile(pattern, flags) for pattern in patterns]


@functools.cache
def _detector_rules() -> list[re.Pattern[str]]:
    plugins = (importlib.import_module(f"detect_secrets.plugins.{module}") for module in _DETECTORS)
    classes = map(getattr, plugins, _DETECTORS.values())
    return [rule for detector in classes for rule in detector().denylist]


def _by_shape(text: str) -> Iterator[Span]:
    yield from (_secret_of(found) for shape in _compiled(_SHAPES) for found in shape.finditer(text))
    for word in _LONG_WORD.finditer(text):
        yield from (found.span() for found in _PREFIXED.finditer(text, *word.span()))
        yield from (found.span() for found in _BASE64.finditer(text, *word.span()) if _looks_random(found[0]))
        for start in range(*word.span(), _LONGEST_WORD // 2):
            piece = text[start : min(start + _LONGEST_WORD, word.end())]
            matches = (found for rule in _detector_rules() for found in rule.finditer(piece))
            yield from ((start + found.start(), start + found.end()) for found in matches)


def _looks_random(word: str) -> bool:
    """Paths and identifiers seldom change between cases and digits, and hashes have one case."""
    has_both_cases = word not in (word.lower(), word.upper())
    return has_both_cases and len(_CHANGE_OF_CLASS.findall(word)) * 4 >= len(word)


def _by_syntax(text: str, hints: Sequence[int]) -> Iterator[Span]:
    yield from (_secret_of(found) for command in _compiled(_COMMANDS) for found in command.finditer(text))
    label, spaced, *rules = _compiled((_LABEL, _SPACED_VALUE, *_AFTER_LABEL), re.IGNORECASE | re.MULTILINE)
    covered = (0, 0)
    for start in hints:
        # Reading a long value again from each label inside it would take quadratic time.
        if covered[0] <= start < covered[1] - _REACH or not label.match(text, start):
            continue
        is_option = _BEFORE_SPACED.search(text, max(0, start - 80), start)
        for rule in [*rules, spaced] if is_option else rules:
            if found := rule.match(text, start):
                yield (covered := _secret_of(found))


def _by_neighbourhood(text: str, hints: Sequence[int]) -> Iterator[Span]:
    """Odd words on the lines around a label, and in the rows of a table whose header has it."""
    (cue,), searched = _compiled((_CUE,), re.IGNORECASE), 0
    for at in (hint for hint in hints if cue.match(text, hint)):
        above = text[max(0, at - _REACH) : at].split("\n")[-2:]
        start, end = max(searched, at - len("\n".join(above))), _end_of_reach(text, at, above[-1])
        for piece in _PIECE.finditer(text, start, end + _REACH):
            if piece.start() >= end:
                break
            searched = piece.end()
            if piece[1] and not _ORDINARY.fullmatch(piece[1][:100]):
                yield piece.start(), piece.start() + len(piece[1].rstrip("."))


def _end_of_reach(text: str, at: int, line_so_far: str) -> int:
    line, *below = text[at : at + 20 * _REACH].split("\n")
    near = "\n".join([line, *below[:_LINES_BELOW]])
    if len(near) > 2 * _REACH:
        return at + 2 * _REACH
    columns = {mark: (line_so_far + line).count(mark) for mark in _DELIMITERS if mark in line_so_far + line}
    rows = itertools.takewhile(lambda row: any(row.count(m) == n for m, n in columns.items()), below[1:])
    return at + max(len(near), len("\n".join([line, *below[:1], *rows])))
