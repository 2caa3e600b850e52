"""Regenerate files from a Code from Spec v5 tree, and tell the generator what changed."""
