"""Random specifications that are valid by construction."""
