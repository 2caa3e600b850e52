"""What it takes to put a system under test: the protocol, its messages, the interpreter and HTTP."""

from ess.conform.http import HttpTarget
from ess.conform.interpreter import Interpreter
from ess.conform.process import serve
from ess.conform.target import (
    Awaited,
    AwaitRequest,
    CommandRequest,
    CommandResult,
    Elapsed,
    Event,
    FixturesRequest,
    Implementation,
    NotGranted,
    Rejected,
    Scan,
    Target,
    Unavailable,
    Unsupported,
    ViewRequest,
    ViewResult,
)

__all__ = [
    "AwaitRequest",
    "Awaited",
    "CommandRequest",
    "CommandResult",
    "Elapsed",
    "Event",
    "FixturesRequest",
    "HttpTarget",
    "Implementation",
    "Interpreter",
    "NotGranted",
    "Rejected",
    "Scan",
    "Target",
    "Unavailable",
    "Unsupported",
    "ViewRequest",
    "ViewResult",
    "serve",
]
