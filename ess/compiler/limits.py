"""How large a specification may be. Each limit is far above real use."""

from ess.files import MEGABYTE

FILE_BYTES = 16 * MEGABYTE
TOTAL_BYTES = 64 * MEGABYTE
FILES = 10_000
DIRECTORY_ENTRIES = 200_000
FOLDER_DEPTH = 64
YAML_DEPTH = 128
ALIAS_VALUES = 500_000
"""Values that aliases add to a specification. A long text counts once for each 64 characters."""
TYPE_DEPTH = 32
PREDICATE_DEPTH = 32
PREDICATE_TERMS = 10_000
CALCULATION_PARTS = 200
"""The paths, literals, operators and brackets of one `expr`."""
VALUE_PARTS = 100_000
"""The parts of the smallest value of a type."""
GROUP_OUTCOMES = 200_000
"""Outcomes that outcome groups add to a specification."""
DIAGNOSTICS = 200
"""How many errors, and how many warnings, are shown."""
