"""Inputs that reach a given outcome, as far as the input decides it."""

from __future__ import annotations

from ess.errors import EssError


class UnreachableOutcomeError(EssError):
    """No input was found that reaches the outcome."""
