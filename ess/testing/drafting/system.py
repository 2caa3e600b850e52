"""A whole random specification."""

from __future__ import annotations

from contextlib import suppress

from ess.testing.dice import Dice, NoChoice
from ess.testing.drafting import wiring
from ess.testing.drafting.commands import add_plain_command
from ess.testing.drafting.draft import Draft
from ess.testing.drafting.entities import add_entity
from ess.testing.drafting.types import add_type
from ess.testing.specification import Document, Specification

CORE = 0
FORMATS = (CORE, 37, 26, 37, 1, 37, 18, 22, 37, CORE)
"""Both sides of each change to precedence, with the newest format the most likely."""


def specification(dice: Dice, *, later: bool = True, max_domains: int = 2) -> Specification:
    number = dice.pick(FORMATS) if later else CORE
    domains = [f"demo.area{index}" for index in range(dice.between(1, max_domains))]
    files: dict[str, Document] = {"system.yaml": {"format": f"ess/{max(number, 1)}", "system": "demo"}}
    files |= {f"{domain.removeprefix('demo.')}.yaml": {"domain": domain} for domain in domains}
    draft = Draft(files, dice, later=number != CORE)
    for domain in domains:
        _fill(draft, domain)
    extras = [wiring.add_conversion, wiring.add_outcome_group, wiring.add_precondition]
    for add in [*[wiring.add_binding] * dice.below(4), *dice.some(extras, 12)]:
        with suppress(NoChoice):
            add(draft)
    for domain in dice.some(domains, 40):
        wiring.add_component(draft, domain)
    return draft.finished()


def _fill(draft: Draft, domain: str) -> None:
    for _ in range(draft.dice.between(0, 3)):
        add_type(draft, domain)
    wiring.add_actors(draft, domain)
    for _ in range(draft.dice.pick((1, 1, 1, 2))):
        add_entity(draft, domain)
    if draft.dice.chance(50):
        add_plain_command(draft, domain)
