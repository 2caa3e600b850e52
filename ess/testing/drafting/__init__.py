"""Random specifications that are valid by construction, and random edits to any specification."""
