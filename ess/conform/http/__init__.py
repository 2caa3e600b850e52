"""A service behind HTTP, as a target."""

from ess.conform.http.service import HttpTarget

__all__ = ["HttpTarget"]
