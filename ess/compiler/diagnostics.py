"""What is wrong with a specification, and where."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from enum import Enum, StrEnum, auto
from typing import NamedTuple

from ess.errors import EssError, nearest
from ess.model.refs import Location


class Severity(StrEnum):
    ERROR = auto()
    WARNING = auto()


class Gravity(Enum):
    """What a finding means for our reading. With the format and the `Tolerance`, it decides the severity."""

    FATAL = auto()
    """There is no model."""
    UNDECLARED = auto()
    """A declaration is named that does not exist."""
    MISTAKE = auto()
    """We would have to guess the meaning. If that is tolerated, what was written is carried."""
    BREACH = auto()
    """A rule is broken and the meaning is plain. Only `ess/1` refuses it."""
    REMARK = auto()


class Tolerance(Enum):
    STRICT = auto()
    LENIENT = auto()
    """Mistakes only warn."""
    EARLIER = auto()
    """For the old side of a comparison, which no change can mend: only what leaves no model is refused."""

    @staticmethod
    def lenient_if(asked: bool) -> Tolerance:
        return Tolerance.LENIENT if asked else Tolerance.STRICT


class Code(StrEnum):
    """Stable: a code keeps its spelling and its meaning."""

    UNREADABLE_INPUT = auto()
    LIMIT_EXCEEDED = auto()
    INVALID_MANIFEST = auto()
    UNMET_REQUIREMENT = auto()
    INVALID_YAML = auto()
    DUPLICATE_KEY = auto()
    FOREIGN_FILE = auto()
    INVALID_HEADER = auto()
    UNKNOWN_KEY = auto()
    MISSING_KEY = auto()
    INVALID_VALUE = auto()
    NO_EFFECT = auto()
    INVALID_NAME = auto()
    MISPLACED_DECLARATION = auto()
    DUPLICATE_DECLARATION = auto()
    EMPTY_DECLARATION = auto()
    MISSING_DECLARATION = auto()
    CONFLICTING_DECLARATION = auto()
    UNDECLARED_REFERENCE = auto()
    MISSPELLED_REFERENCE = auto()
    UNKNOWN_FIELD = auto()
    INVALID_TYPE = auto()
    TYPE_MISMATCH = auto()
    TYPE_WITHOUT_VALUE = auto()
    INVALID_PREDICATE = auto()
    UNKNOWN_STATE = auto()
    UNREACHABLE_STATE = auto()
    DEAD_END_STATE = auto()
    UNUSED_TRANSITION = auto()
    EMPTY_CHANGE = auto()
    NON_EXHAUSTIVE_BRANCHES = auto()
    UNREACHABLE_BRANCH = auto()
    UNMAPPED_FIELD = auto()
    UNKNOWN_FORMAT = auto()
    FORMAT_TOO_LOW = auto()
    UNDECIDED_GUARD = auto()


class Diagnostic(NamedTuple):
    """The file of `location` can be opened from the current directory."""

    severity: Severity
    code: str
    message: str
    location: Location | None = None
    source_line: str | None = None
    hint: str | None = None
    also_at: tuple[Location, ...] = ()
    """Other places that the same mistake shows in."""

    def __str__(self) -> str:
        where = f"{self.location}: " if self.location else ""
        hint = f"; {self.hint}" if self.hint else ""
        return f"{where}{self.severity}[{self.code}]: {self.message}{hint}"


class SpecificationError(EssError):
    """A specification was refused. `diagnostics` holds every error, and `warnings` the rest."""

    def __init__(self, diagnostics: Iterable[Diagnostic], warnings: Iterable[Diagnostic] = ()) -> None:
        self.diagnostics = tuple(diagnostics)
        self.warnings = tuple(warnings)
        super().__init__(self.diagnostics, self.warnings)

    def __str__(self) -> str:
        return "\n".join(map(str, self.diagnostics))


def refusal(code: Code, message: str, hint: str | None = None) -> SpecificationError:
    """For a fault that has no line: a missing folder, an unknown revision."""
    return SpecificationError([Diagnostic(Severity.ERROR, code, message, hint=hint)])


class Nearest:
    """A "did you mean" hint, worked out only if it is shown."""

    def __init__(self, word: str, candidates: Iterable[str], otherwise: str | None = None) -> None:
        self.word = word
        self.candidates = tuple(candidates) if isinstance(candidates, Iterator) else candidates
        self.otherwise = otherwise

    def text(self) -> str | None:
        found = nearest(self.word, self.candidates)
        return f"did you mean `{found}`?" if found else self.otherwise


Hint = str | Nearest | None


class Unreadable(Exception):
    """A type expression, predicate or value that cannot be modelled.

    Without a `code`, the cause has been reported where it lies.
    """

    def __init__(
        self,
        code: Code | None = None,
        message: str = "",
        hint: Hint = None,
        steps: tuple[str | int, ...] = (),
    ) -> None:
        self.code, self.message, self.hint = code, message, hint
        self.steps = steps
        """The way to the faulty part, from the value that was being read."""


def listed(names: Iterable[str], conjunction: str = "and", most: int = 12) -> str:
    quoted = [f"`{name}`" for name in names]
    if len(quoted) > most:
        quoted[most:] = [f"{len(quoted) - most} more"]
    return f"{', '.join(quoted[:-1])} {conjunction} {quoted[-1]}" if len(quoted) > 1 else "".join(quoted)
