"""The compiled model, and what it means. Nothing here reads or writes a file."""
