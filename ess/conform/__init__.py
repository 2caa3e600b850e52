"""Conformance: the suite that a model obliges, running it against a target, and the evidence."""
