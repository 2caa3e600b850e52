"""Choose the runs that best show what went wrong, and cut out the turns around the trouble."""

from __future__ import annotations

import functools
import re
from collections import Counter
from collections.abc import Iterator, Sequence

import sqlalchemy as sa
from attrs import frozen

from ess.revise import schema
from ess.revise.content import clip
from ess.revise.database import Database
from ess.revise.masking import mask
from ess.revise.model import Trouble
from ess.revise.scoring import ScoredRun

_WORST = 60
_SPREAD = 60
_PER_KIND = 5
_TROUBLES_A_RUN = 3
_TURNS_BEFORE, _TURNS_AFTER = 2, 1
_TURN_LIMIT = 1200
_WORD = re.compile(r"[^\W\d_]+")


@frozen
class QuotedTurn:
    index: int
    role: str
    text: str
    troubles: tuple[Trouble, ...]


@frozen
class Excerpt:
    """Its text is already masked."""

    run: ScoredRun
    turns: tuple[QuotedTurn, ...]

    @functools.cached_property
    def kinds(self) -> set[str]:
        return {trouble.kind for trouble in self.run.troubles}

    @functools.cached_property
    def words(self) -> set[str]:
        troubled = [turn for turn in self.turns if turn.troubles]
        return {word for turn in troubled or self.turns for word in _WORD.findall(turn.text.lower())}


def choose_excerpts(database: Database, runs: Sequence[ScoredRun]) -> Iterator[Excerpt]:
    """The worst run first, then each time the one that is worst and least like those before it."""
    with database.reading() as connection:
        waiting = [_excerpt(connection, run) for run in _candidates(runs)]
    likeness = dict.fromkeys((excerpt.run.id for excerpt in waiting), 0.0)
    kinds_shown: set[str] = set()

    def worth(excerpt: Excerpt) -> tuple[bool, bool, float]:
        fresh = (1 - excerpt.run.score) * (1.1 - likeness[excerpt.run.id])
        return bool(excerpt.turns), not excerpt.kinds <= kinds_shown, fresh

    while waiting:
        chosen = max(waiting, key=worth)
        yield chosen
        waiting.remove(chosen)
        kinds_shown |= chosen.kinds
        for other in waiting:
            shared = len(chosen.words & other.words) / (len(chosen.words | other.words) or 1)
            likeness[other.run.id] = max(likeness[other.run.id], shared)


def _candidates(runs: Sequence[ScoredRun]) -> list[ScoredRun]:
    """Few enough to read their transcripts: the worst, the worst of each kind, and a spread of the rest."""
    troubled = sorted((run for run in reversed(runs) if run.score < 1), key=lambda run: run.score)
    stride = max(1, len(troubled) // _SPREAD)
    seen: Counter[str] = Counter()
    candidates = []
    for rank, run in enumerate(troubled):
        kinds = {trouble.kind for trouble in run.troubles}
        if rank < _WORST or rank % stride == 0 or any(seen[kind] < _PER_KIND for kind in kinds):
            candidates.append(run)
            seen.update(kinds)
    return candidates


def _excerpt(connection: sa.Connection, run: ScoredRun) -> Excerpt:
    transcript = connection.scalar(sa.select(schema.runs.c.transcript).where(schema.runs.c.id == run.id))
    if not transcript:
        return Excerpt(run, ())
    last = len(transcript) - 1
    at_turn: dict[int, list[Trouble]] = {}
    for trouble in sorted(run.troubles, key=lambda trouble: -trouble.severity)[:_TROUBLES_A_RUN]:
        at_turn.setdefault(last if trouble.at is None else min(trouble.at, last), []).append(trouble)
    near = {i for at in at_turn for i in range(max(0, at - _TURNS_BEFORE), min(last, at + _TURNS_AFTER) + 1)}
    task = next((index for index, (role, _) in enumerate(transcript) if role.lower() == "user"), min(near))
    turns = []
    for index in sorted({task, *near}):
        role, text = transcript[index]
        # Masked before it is cut, since half a secret no longer looks like one.
        quoted = clip(mask(text), _TURN_LIMIT)
        turns.append(QuotedTurn(index, mask(role), quoted, tuple(at_turn.get(index, ()))))
    return Excerpt(run, tuple(turns))
