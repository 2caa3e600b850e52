"""Ask a command of the user's for the trouble that no exit status shows."""

from __future__ import annotations

from collections.abc import Sequence

from attrs import frozen

from ess import agent
from ess.revise.answer import find_object
from ess.revise.content import clip
from ess.revise.model import ReviseError, Run, Trouble
from ess.revise.prompt import DATA_RULE, fence, quote
from ess.revise.runs import read_troubles

_TRANSCRIPT_BUDGET = 200_000
_SHORTEST_TURN = 80

_PROMPT = """\
Read this transcript of a coding agent's run, and list the trouble in it.

{data_rule}

# The kinds of trouble to look for

{kinds}

# Trouble that is already counted, and must not be listed again

{known}

# The transcript

{transcript}

# Your answer

Print one JSON object. Its key "troubles" is a list, empty if there was none, of objects with these keys:

- "kind": one of the kinds above.
- "severity": a number from 0 (harmless) to 1 (it ruined the run).
- "at": the number of the turn where it happened.
"""


@frozen
class Judge:
    command: str
    timeout: float

    def troubles(self, run: Run, kinds: Sequence[str]) -> tuple[Trouble, ...]:
        """What the judge finds beyond the run's own troubles. The transcript is already masked."""
        answer = agent.ask(self.command, _prompt(run, kinds), timeout=self.timeout)
        found = read_troubles(find_object(answer, "troubles")["troubles"])
        for trouble in found:
            if (trouble.at or 0) >= len(run.transcript):
                raise ReviseError(f"it names turn {trouble.at}, and the last is {len(run.transcript) - 1}")
        known = {(trouble.kind, trouble.at) for trouble in run.troubles}
        return tuple(trouble for trouble in found if (trouble.kind, trouble.at) not in known)


def _prompt(run: Run, kinds: Sequence[str]) -> str:
    limit = max(len(turn.text) for turn in run.transcript)
    while (
        limit > _SHORTEST_TURN and sum(min(limit, len(t.text)) for t in run.transcript) > _TRANSCRIPT_BUDGET
    ):
        limit = limit * 3 // 4
    turns = (
        quote(f"turn {i}, {turn.role}:", clip(turn.text, limit)) for i, turn in enumerate(run.transcript)
    )
    return _PROMPT.format(
        data_rule=DATA_RULE,
        kinds=fence("\n".join(kinds)) if kinds else "Any. Name each kind in a word or two.",
        known="\n".join(f"turn {trouble.at}: {trouble.kind}" for trouble in run.troubles) or "None.",
        transcript=fence("\n".join(turns)),
    )
