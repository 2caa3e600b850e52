"""A script in the place of a model. It reads the one guard of this example's specification."""

import re
import sys

constraints = re.search(r"^<constraints>$.*?^</constraints>$", sys.stdin.read(), re.DOTALL | re.MULTILINE)[0]
guard = re.search(r"height < \d+", constraints)[0]
print("=== BEGIN FILE ===")
print(f'def enter(height):\n    return "too-short" if {guard} else "entered"')
print("=== END FILE ===")
