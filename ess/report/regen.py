"""The results of `ess regen`, as text and JSON."""

from __future__ import annotations

import shlex
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from attrs import asdict

from ess.regen.cache import Count, Rebuilt
from ess.regen.install import Restored
from ess.regen.log import BANDS, Stats, Tally
from ess.regen.names import spec_name
from ess.regen.status import Artifact, Note, Outcome, Status
from ess.regen.steps import Accepted
from ess.report.terminal import harmless

_CAUSES = {
    "own": "its own spec moved",
    "cascade": "a cascade: only what it depends on moved",
    "unknown": "no cache says what moved; `ess regen cache rebuild` looks in git",
}


def status_json(status: Status) -> dict[str, object]:
    artifacts = sorted(status.artifacts, key=lambda artifact: artifact.name)
    stale = {artifact.name: _stale_json(artifact) for artifact in artifacts if "stale" in artifact.states}
    notes = {
        artifact.name: {"kind": note.kind, "text": note.text, "answer": note.answer}
        for artifact in artifacts
        if (note := artifact.note)
    }
    return {
        "errors": [asdict(problem) for problem in status.problems],
        "artifacts": {artifact.name: list(artifact.states) for artifact in artifacts},
        **({"moved": stale} if stale else {}),
        **({"notes": notes} if notes else {}),
    }


def _stale_json(artifact: Artifact) -> dict[str, object]:
    positions = [
        {"label": move.label, "disposition": move.disposition, "origin": move.origin}
        | ({"changes": move.changes.splitlines()} if move.changes else {})
        for move in artifact.moves or ()
    ]
    return {"cause": artifact.cause, "positions": positions}


def status_text(status: Status, *, everything: bool = False) -> str:
    lines = [str(problem) for problem in status.problems]
    for artifact in status.artifacts:
        if artifact.states or everything:
            lines.append(f"{artifact.name} ({artifact.path}): {', '.join(artifact.states) or 'up to date'}")
            lines += [f"  {line}" for line in _reasons(artifact)]
    return _text([*lines, _summary(status)])


def _reasons(artifact: Artifact) -> Iterator[str]:
    if "stale" in artifact.states:
        yield "its positions changed order" if artifact.moves == () else _CAUSES[artifact.cause]
        for move in artifact.moves or ():
            yield f"  {move.disposition} {move.label} ({move.origin})"
            yield from (f"    {line}" for line in move.changes.splitlines())
    if "modified" in artifact.states:
        yield "edited since it was generated"
    if "orphan" in artifact.states:
        yield f"{artifact.detail}; `ess regen accept` drops the entry"
    elif artifact.detail:
        yield artifact.detail
    if note := artifact.note:
        yield "the generator asks:" if note.kind == "question" else "the last answer was set aside:"
        yield from (f"  {line}" for line in _note_lines(artifact.name, note))


def _note_lines(name: str, note: Note) -> Iterator[str]:
    yield from note.text.splitlines()
    if note.kind == "doubtful":
        yield f"review it; to take it: ess regen write --force {shlex.quote(name)} < {note.answer}"
    elif note.answer:
        yield f"the answer is in {note.answer}"


def _summary(status: Status) -> str:
    counts = Counter(state for artifact in status.artifacts for state in artifact.states or ["up to date"])
    order = ("up to date", "stale", "modified", "missing", "orphan")
    states = ", ".join(f"{counts[state]} {state}" for state in order if counts[state])
    errors = f"{_count(len(status.problems), 'format error')}. " if status.problems else ""
    return f"{errors}{_count(len(status.artifacts), 'artifact')}{states and ': '}{states}."


def validation_text(status: Status) -> str:
    """In the words of the format's `validate_specs`, which agents' instructions rely on."""
    groups = {
        "Format errors": [
            f"[{each.node or each.file}] {each.rule}: {each.message} ({each.file}:{each.line})"
            for each in status.problems
        ],
        "Cycles": status.outline.cycles,
        "Staleness": [line for artifact in status.artifacts for line in _staleness(artifact, status)],
    }
    parts = [
        _text([f"{title}:", *(f"  {item}" for item in items)]) for title, items in groups.items() if items
    ]
    return "\n".join(parts) or "All specs are valid."


def _staleness(artifact: Artifact, status: Status) -> Iterator[str]:
    name = artifact.name if "orphan" in artifact.states else spec_name(artifact.name)
    detail = "; ".join(line.strip() for line in _reasons(artifact))
    for state in artifact.states:
        yield f"[{state}] {name} ({artifact.path}) rank={status.rank(artifact)}: {detail}"


def restored_text(restored: Sequence[Restored]) -> str:
    return _text(
        f"{'removed' if each.was_new else 'restored'} {each.path}"
        + (f"; what it held is in {each.displaced}" if each.displaced else "")
        for each in restored
    )


def accepted_text(accepted: Accepted) -> str:
    if accepted.was_orphan:
        return harmless(f"dropped the entry for {accepted.path}; the file is left as it is")
    return f"accepted {accepted.path}"


def outcome_text(outcome: Outcome) -> str:
    lines = _note_lines(outcome.name, outcome.note) if outcome.note else outcome.detail.splitlines()
    return _text([f"{outcome.name} ({outcome.path}): {outcome.result}", *(f"  {line}" for line in lines)])


def run_summary(outcomes: Sequence[Outcome], remaining: Status) -> str:
    counts = Counter(outcome.result for outcome in outcomes)
    done = ", ".join(f"{count} {result}" for result, count in counts.items()) or "Nothing to regenerate"
    owed = f"{len(remaining.artifacts)} not up to date" if remaining.artifacts else "All up to date"
    return _text([*map(str, remaining.problems), f"{done}. {owed}."])


def run_json(outcomes: Sequence[Outcome], remaining: Status) -> dict[str, object]:
    return {
        "errors": [asdict(problem) for problem in remaining.problems],
        "outcomes": [_outcome_json(outcome) for outcome in outcomes],
        "remaining": {artifact.name: list(artifact.states) for artifact in remaining.artifacts},
    }


def _outcome_json(outcome: Outcome) -> dict[str, object]:
    fields = {"name": outcome.name, "path": outcome.path, "result": outcome.result, "detail": outcome.detail}
    return {**fields, **({"answer": outcome.note.answer} if outcome.note and outcome.note.answer else {})}


def rebuilt_line(rebuilt: Rebuilt) -> str:
    return (
        f"reconstructed cache: {rebuilt.entries} entries processed, "
        f"{rebuilt.written.contents} content files written, {rebuilt.written.chains} chain files written"
    )


def rebuilt_text(rebuilt: Rebuilt) -> str:
    found = [f"{name}: old chain found in commit {commit[:12]}" for name, commit in rebuilt.recovered.items()]
    lost = [f"{name}: old chain not found in git" for name in rebuilt.lost]
    return _text([*found, *lost, rebuilt_line(rebuilt)])


def pruned_text(deleted: Count) -> str:
    return f"pruned cache: {deleted.chains} chain files deleted, {deleted.contents} content files deleted"


def stats_json(stats: Stats) -> dict[str, object]:
    modes = {}
    for mode, tally in stats.modes.items():
        bands = [
            {"from": start, "below": _band_end(start), **_tally_json(band)}
            for (each, start), band in stats.bands.items()
            if each == mode
        ]
        modes[mode] = {**_tally_json(tally), "by_old_text": bands}
    return {"modes": modes}


def _tally_json(tally: Tally) -> dict[str, object]:
    return {
        **asdict(tally),
        "unchanged_rate": tally.unchanged / tally.answers if tally.answers else None,
        "failed_check_rate": tally.failed_checks / tally.checks if tally.checks else None,
    }


def stats_text(stats: Stats) -> str:
    if not stats.modes:
        return "No regeneration has been logged."
    anchoring = [
        (mode, str(each.attempts), _rate(each.unchanged, each.answers), _rate(each.suspected, each.answers))
        for mode, each in stats.modes.items()
    ]
    dilution = [
        (mode, _band(start), _rate(each.failed_checks, each.checks))
        for (mode, start), each in stats.bands.items()
    ]
    return _text(
        [
            "Unchanged answers (a sign of anchoring)",
            *_table([("mode", "attempts", "unchanged", "not by a cascade"), *anchoring]),
            "",
            "Failed checks (a sign of dilution, if they grow with the old text)",
            *_table([("mode", "old text, in characters", "failed"), *dilution]),
        ]
    )


def _band_end(start: int) -> int | None:
    return next((end for end in BANDS if end > start), None)


def _band(start: int) -> str:
    end = _band_end(start)
    return "none" if start == 0 else f"{start:,} to {end - 1:,}" if end else f"{start:,} or more"


def _rate(part: int, whole: int) -> str:
    return f"{part}/{whole} ({part / whole:.0%})" if whole else "-"


def _table(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def _text(lines: Iterable[str]) -> str:
    return "\n".join(harmless(line.expandtabs(4)) for text in lines for line in text.split("\n"))
