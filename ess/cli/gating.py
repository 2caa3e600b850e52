"""The gate's options, which `ess diff` and `ess impact` share."""

from __future__ import annotations

import functools
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from attrs import frozen

from ess.cli.conventions import GATE_FAILED, guard_outputs, tell, warn
from ess.cli.loading import Revisions
from ess.delta import Dimension
from ess.delta.gate import BREAKING_OR_UNKNOWN, IMPACT_WORDS, WORDS, Gate, Ruling

if TYPE_CHECKING:
    from ess.delta import Delta

_Verb = Callable[..., None]
_REVIEW = "review the changes, and write it again with --acknowledge"
_SAME_FILE = "\0"


@frozen
class Gating:
    """What the options ask. A verb calls `guard` and `rule`, prints its report, and calls `conclude`."""

    gate: Gate
    read_from: Path | None
    write_to: Path | None

    def files(self) -> list[Path]:
        return [file for file in (self.read_from, self.write_to) if file is not None]

    def guard(self, revisions: Revisions, *more_inputs: Path) -> None:
        if self.write_to is not None:
            guard_outputs([self.write_to], [*revisions.files(), *more_inputs])

    def rule(
        self,
        revisions: Revisions,
        delta: Delta,
        dropped: Mapping[str, Collection[str]] | None = None,
        untested: Mapping[str, str] | None = None,
    ) -> Ruling | None:
        """Only `impact` has `dropped` and `untested`, which are as `Gate.offences` takes them."""
        from ess.delta import acknowledgements

        if revisions.is_new:
            return None
        offences = list(self.gate.offences(delta, dropped or {}, untested or {}))
        acknowledged: frozenset[str] = frozenset()
        if self.read_from is not None and self.read_from != self.write_to:
            listed = acknowledgements.acknowledged(self.read_from, delta)
            if listed is None and offences:
                warn(f"{self.read_from} is for other revisions, so it acknowledges nothing; {_REVIEW}")
            acknowledged = listed or frozenset()
        if self.write_to is not None:
            failing = {change for offence in offences for change in offence.changes}
            wanted = failing if self.gate.conditions else {change.id for change in delta}
            acknowledged = acknowledgements.acknowledge(self.write_to, delta, wanted | acknowledged)
            tell(f"{self.write_to} acknowledges {len(acknowledged)} change(s)")
        return self.gate.rule(offences, acknowledged) if self.gate.conditions else None


def conclude(delta: Delta, ruling: Ruling | None) -> None:
    """Warn on standard error, say what the gate decided, and exit if it failed."""
    from ess.delta.authority import last_grants
    from ess.delta.patterns import doubt
    from ess.report.delta_text import gate_lines

    for warning in last_grants(delta):
        warn(warning.message)
    if ruling is not None:
        for message in filter(None, (doubt(each, (delta.before, delta.after)) for each in ruling.conditions)):
            warn(message)
        click.echo("\n".join(gate_lines(ruling)), err=True)
        if ruling.failed:
            raise click.exceptions.Exit(GATE_FAILED)


def gate_options(*, of_impact: bool = False) -> Callable[[_Verb], _Verb]:
    """Hands the verb `gating: Gating`. Put it above `revision_options`, so that misuse is refused at once."""
    words = (*WORDS, *IMPACT_WORDS) if of_impact else WORDS

    def decorate(verb: _Verb) -> _Verb:
        @click.option(
            "--fail-on",
            multiple=True,
            metavar="CONDITION",
            shell_complete=lambda _, __, start: [word for word in words if word.startswith(start)],
            help=f"Exit 4 on {', '.join(words)}, or a pattern of change ids such as 'actor/*'. Repeats.",
        )
        @click.option(
            "--gate", "is_gate", is_flag=True, help=f"Without --fail-on, fail on {BREAKING_OR_UNKNOWN}."
        )
        @click.option(
            "--dimension",
            multiple=True,
            type=click.Choice([dimension.value for dimension in Dimension], case_sensitive=False),
            help="Whom a change must break to fail the gate. Repeats.  [default: all]",
        )
        @click.option(
            "--acknowledgements",
            "read_from",
            type=click.Path(path_type=Path),
            metavar="FILE",
            help="Let through the changes that this file lists.",
        )
        @click.option(
            "--acknowledge",
            "write_to",
            is_flag=False,
            flag_value=_SAME_FILE,
            metavar="[FILE]",
            help="Write the changes that fail the gate to FILE, by default that of --acknowledgements.",
        )
        @click.option(
            "--compatibility", is_flag=True, expose_value=False, help="Accepted; verdicts are always given."
        )
        @functools.wraps(verb)
        def gated(
            fail_on: Sequence[str],
            is_gate: bool,
            dimension: Sequence[str],
            read_from: Path | None,
            write_to: str | None,
            **rest: Any,
        ) -> None:
            gate = _gate(fail_on or ([BREAKING_OR_UNKNOWN] if is_gate else []), dimension, words)
            verb(gating=Gating(gate, read_from, _target(write_to, read_from)), **rest)

        return gated

    return decorate


def _gate(conditions: Sequence[str], dimensions: Sequence[str], words: Sequence[str]) -> Gate:
    if dimensions and not conditions:
        raise click.UsageError("--dimension narrows a gate, so it needs --fail-on")
    stated = (_condition(condition, words) for condition in conditions)
    return Gate(tuple(dict.fromkeys(stated)), tuple(map(Dimension, dimensions or Dimension)))


def _condition(stated: str, words: Sequence[str]) -> str:
    from ess.delta.patterns import flaw

    if stated.lower() in words:
        return stated.lower()
    problem = f"only `ess impact` knows what is {stated}" if stated in IMPACT_WORDS else flaw(stated, words)
    if problem is not None:
        raise click.BadParameter(problem, param_hint="--fail-on")
    return stated


def _target(stated: str | None, read_from: Path | None) -> Path | None:
    if stated != _SAME_FILE:
        return None if stated is None else Path(stated)
    if read_from is None:
        raise click.UsageError("--acknowledge needs a FILE, or --acknowledgements to name one")
    return read_from
