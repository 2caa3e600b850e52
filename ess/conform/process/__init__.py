"""`ess-conformance-target/1`: a target in another process, asked in JSON lines over its standard streams."""

from ess.conform.process.client import HandshakeError, ProcessTarget
from ess.conform.process.server import serve

__all__ = ["HandshakeError", "ProcessTarget", "serve"]
