"""What it takes to put a system under test: the protocol, its messages, the interpreter and HTTP."""

from ess.conform.http import HttpTarget
from ess.conform.interpreter import Interpreter
from ess.conform.process import serve
from ess.conform.target import (
    CommandRequest,
    CommandResult,
    Event,
    Implementation,
    NotGranted,
    Rejected,
    Target,
    Unavailable,
    Unsupported,
    ViewRequest,
    ViewResult,
)

__all__ = [
    "CommandRequest",
    "CommandResult",
    "Event",
    "HttpTarget",
    "Implementation",
    "Interpreter",
    "NotGranted",
    "Rejected",
    "Target",
    "Unavailable",
    "Unsupported",
    "ViewRequest",
    "ViewResult",
    "serve",
]
