"""The cellar, and a short way to call it."""

from functools import cache
from pathlib import Path

from ess.compiler import load_texts
from ess.conform.interpreter import Interpreter
from ess.logic.choices import Choices
from ess.model.commands import Outcome
from ess.semantics import Call, Page, Program, Reading, System
from tests.support import replaced

TEXT = Path(__file__).with_name("cellar.yaml").read_text(encoding="utf-8")
NOON = "2030-06-01T12:00:00Z"


@cache
def model(*swaps):
    return load_texts({"cellar.yaml": replaced(TEXT, *swaps)})


class Numbering(Reading):
    """Leaves values open, but for new identities."""

    def __init__(self, model, touched=None):
        super().__init__(touched)
        self.choices, self.taken = Choices(model), {}

    def new_identity(self, entity, rows):
        taken = self.taken.setdefault(entity.name, {})
        identity = self.choices.identity(entity, taken)
        taken[str(identity)] = identity
        return identity


class Cellar:
    def __init__(self, *swaps, **casks):
        self.touched = set()
        self.system = System(Program(model(*swaps)), Numbering(model(*swaps), self.touched))
        for cask, litres in casks.items():
            self.fill(cask, litres)

    def send(self, command, actor=None, caller=None, forced=None, **given):
        return self.system.execute(Call(f"c.w.{command}", given, actor, caller or {}, NOON, forced))

    def answer(self, command, **given):
        answer = self.send(command, **given).answer
        return answer.name if isinstance(answer, Outcome) else answer

    def fill(self, cask, litres, keeper="Ana", **more):
        return self.send("Fill", "c.w.Keeper", {"name": keeper}, cask=cask, litres=litres, **more)

    def place(self, cask, litres, due=NOON):
        return self.send("Place", cask=cask, litres=litres, due=due)

    def page(self, view, actor=None, caller=None, **params):
        return self.system.query(Call(f"c.w.{view}", params, actor, caller or {}, NOON))

    def read(self, view, *reader, **params):
        page = self.page(view, *reader, **params)
        return [tuple(row.values()) for row in page.rows] if isinstance(page, Page) else page

    def held(self, entity, *fields):
        rows = self.system.rows.get(f"c.w.{entity}", {}).values()
        return [tuple(row[name] for name in fields) if len(fields) > 1 else row[fields[0]] for row in rows]

    def published(self, event):
        return [payload for name, payload in self.system.published if name == f"c.w.{event}"]


def interpreter():
    return Interpreter(model(), now=NOON)
