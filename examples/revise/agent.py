"""A scripted stand-in for a coding agent: it reads the prompt, and always gives this answer."""

import json
import sys

REWRITE = """\
# Working on the shop service

- Keep each change small, and say what it is for.
- Run `make test` before you say that you are done. Plain `pytest` has no database, and skips most tests.
- To change the schema, add a migration with `make migration`. Never edit one that is merged.
- Never commit secrets.

## Wrong

Edit `migrations/0007_orders.py`, run `pytest`, see "3 passed, 212 skipped", and report success.

## Right

Run `make migration NAME=order_notes`, then `make test`, and report the count of tests that passed.
"""

sys.stdin.read()
answer = {
    "diagnosis": "The file does not say how to run the tests, or what being careful with the schema means.",
    "rewrite": REWRITE,
    "suggestions": ["Make `pytest` fail, not skip, when the database is missing."],
}
print(json.dumps(answer))
