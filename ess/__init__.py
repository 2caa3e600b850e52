"""What moved between two revisions of a specification, and what that puts back to owed."""
