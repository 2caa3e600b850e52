"""Conformance: the suite that a model obliges, running it against a target, and the evidence."""

SUITE_FILE = "suite.json"
"""What a suite is called in a folder."""
