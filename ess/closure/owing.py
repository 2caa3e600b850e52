"""The main question: which scenarios does a revision put back to owed, and why?"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

from attrs import evolve, frozen
from msgspec.structs import replace

from ess import second_core
from ess.closure.code import ChangedFile
from ess.closure.edges import carriers
from ess.closure.exercised import Exercise, exercised
from ess.closure.graph import Spread, spreads
from ess.closure.lattice import (
    Cause,
    Everything,
    Narrowed,
    Owed,
    Reach,
    Reason,
    changed_beyond_the_graph,
    join,
    reached,
    scenarios_by_source,
    ungraphed,
)
from ess.closure.members import moved_members
from ess.closure.rewrites import explained, named_by, rewrites
from ess.closure.surroundings import Surroundings
from ess.closure.witnesses import Unwitnessed, Witness, Witnesses, witnesses
from ess.conform.authored import Authored, ScenarioFiles, ScenarioPlace
from ess.conform.suite import Refusal, Suite, SuiteError
from ess.conform.synthesis import sealed, synthesize, synthesized_part
from ess.delta import Delta, diff
from ess.model.progress import Progress
from ess.model.refs import Ref
from ess.model.system import Model

_WORTH_A_FORK = range(4, 100)
"""Commands."""


class StaleSuiteError(SuiteError):
    """The suite was not synthesized from the revision that the comparison starts from."""


@frozen(repr=False)
class Impact:
    """What a revision puts back to owed. A scenario that is not in `owed` was not reached; that is all."""

    delta: Delta
    suite: Suite
    """The old revision's."""
    answer: Owed
    owed: Mapping[str, tuple[Reason, ...]]
    """By scenario id. When `answer` is `Everything`, these are all of the suite's."""
    exercised: Mapping[str, tuple[Exercise, ...]]
    """Those of `owed` that evaluate a changed member, and any that evaluate what `code` implements."""
    new: tuple[str, ...]
    """Scenarios that only the new revision obliges."""
    dropped: Mapping[str, Refusal | None]
    """Scenarios that the new suite lacks, each with its refusal if it has one."""
    uncovered: tuple[str, ...]
    """Ids of the changes that reach no scenario, old or new."""
    missing: tuple[str, ...]
    """Scenarios that both revisions oblige, and that the given suite lacks."""
    code: tuple[ChangedFile, ...]
    _spliced: Suite
    """The new revision's, with the old one's scenarios where no change has a bearing."""
    _is_spliced_from_a_file: bool = False

    @cached_property
    def new_suite(self) -> Suite:
        if not self._is_spliced_from_a_file:
            return self._spliced
        # Steps that were read from a file may have been edited.
        fresh = synthesize(self.delta.after, thorough=self._spliced.provenance.thorough)
        refusals = tuple(dict.fromkeys([*fresh.refusals, *self._spliced.refusals]))
        return replace(fresh, scenarios={**self._spliced.scenarios, **fresh.scenarios}, refusals=refusals)

    @property
    def witnessed(self) -> Mapping[str, Witness]:
        """By change id: a scenario that the new revision passes, and a system built to the old one fails."""
        return self._witnesses.witnessed

    @property
    def unwitnessed(self) -> Mapping[str, Unwitnessed]:
        """By change id: why there is no such scenario."""
        return self._witnesses.unwitnessed

    @property
    def witness_suite(self) -> Suite:
        return Suite(self._spliced.provenance, dict(sorted(self._witnesses.scenarios.items())))

    @cached_property
    def _witnesses(self) -> Witnesses:
        return witnesses(self.delta)

    def __repr__(self) -> str:
        return f"<Impact: {len(self.owed)} of {len(self.suite.scenarios)} scenario(s) owed again>"


def impact(
    before: Model,
    after: Model,
    *,
    suite: Suite | None = None,
    thorough: bool = False,
    scenarios: ScenarioPlace | tuple[ScenarioPlace, ScenarioPlace] | None = None,
    code: Sequence[ChangedFile] = (),
    prove: bool = True,
    progress: Progress | None = None,
) -> Impact:
    """The scenarios of `suite`, by default `before`'s own, that `after` puts back to owed.

    `scenarios` is a file or a folder of authored ones, or the old and the new revision's as a pair.
    """
    authored = _authored(scenarios, before, after)
    if suite is not None:
        _check_provenance(suite, before, after)
        thorough = suite.provenance.thorough
    stored = suite and synthesized_part(suite)
    # A large system's synthesis shares both cores by itself, and that of `ess/1` seldom needs the solver.
    is_long = not stored and before.format > 1 and len(before.commands) in _WORTH_A_FORK
    track = None if is_long else progress
    with second_core.ahead(
        lambda: stored or synthesize(before, thorough=thorough, progress=track), is_long=is_long
    ) as obliged:
        delta = diff(before, after, prove=prove, progress=progress)
        around = Surroundings.of(delta, thorough=thorough, progress=progress)
        old = obliged()
    if stored:
        # Only its ids are trusted, so what is near a change is written for both sides.
        nearby = synthesize(before, thorough=thorough, only=around.refs, progress=progress)
        old = around.spliced(nearby, stored, before)
    found = assess(delta, old, around, suite=suite, authored=authored, code=code, progress=progress)
    return evolve(found, is_spliced_from_a_file=True) if stored else found


def assess(
    delta: Delta,
    old: Suite,
    around: Surroundings | None = None,
    *,
    suite: Suite | None = None,
    authored: tuple[Authored, Authored] | None = None,
    code: Sequence[ChangedFile] = (),
    progress: Progress | None = None,
) -> Impact:
    """`old` is what the old revision obliges, and `suite` a stored one that stands for it."""
    revisions, (earlier, later) = (delta.before, delta.after), authored or (Authored(), Authored())
    around = around or Surroundings.of(delta, thorough=old.provenance.thorough, progress=progress)
    graph, nearby = around.graph, around.refs
    new = later.joined(sealed(around.spliced(around.anew, old, delta.before)), later.broken_since(earlier))
    old = earlier.joined(old)
    suite = suite or old

    # How far does each change spread, towards anything that matters here?
    sources, rewritten = _sources(suite, old), rewrites(old, new, suite, revisions)
    by_source = scenarios_by_source(sources)
    added = tuple(name for name in new.scenarios if name not in old.scenarios)
    written_anew = [new.scenarios[name] for name in (*added, *rewritten) if name in new.scenarios]
    newly_needed = {ref for scenario in written_anew for ref in scenario.source}
    suspects = {ref for rewrite in rewritten.values() for ref in rewrite.suspects[-1]}
    carrying = {holder for model in revisions for holder, _, _ in carriers(model)}
    spread = spreads(graph, delta, {*by_source, *newly_needed, *suspects, *carrying})

    # What does that owe?
    causes = (*changed_beyond_the_graph(spread), *ungraphed(revisions, by_source))
    answers = [explained(rewritten, spread), *(reached(each, by_source) for each in spread)]
    listed = _listed(answers, causes, delta, suite)

    # And which of those evaluate a member that moved?
    moves = moved_members(delta, graph, spread, carrying, code)
    near = {
        name: reasons
        for name, reasons in listed.scenarios.items()
        if nearby is None
        or name in rewritten
        or suite.scenarios[name].authored
        or not nearby.isdisjoint(sources[name])
    }
    return Impact(
        delta,
        suite,
        answer=join(listed, Everything(causes)) if causes else listed,
        owed=listed.scenarios,
        exercised=exercised(delta, suite, near, causes, moves, code, progress),
        new=added,
        dropped=_dropped(old, new),
        uncovered=_uncovered(spread, listed, causes, newly_needed),
        missing=tuple(
            name for name in old.scenarios if name in new.scenarios and name not in suite.scenarios
        ),
        code=tuple(code),
        spliced=new,
    )


def _authored(
    scenarios: ScenarioPlace | tuple[ScenarioPlace, ScenarioPlace] | None, before: Model, after: Model
) -> tuple[Authored, Authored]:
    if scenarios is None:
        return Authored(), Authored()
    old, new = scenarios if isinstance(scenarios, tuple) else (ScenarioFiles.at(scenarios),) * 2
    return ScenarioFiles.at(old).compiled(before), ScenarioFiles.at(new).compiled(after)


def _listed(answers: list[Narrowed], causes: Sequence[Cause], delta: Delta, suite: Suite) -> Narrowed:
    """With a ground for owing everything, every scenario has that among its reasons."""
    if causes:
        blanket = Reason(len(delta), causes[0].change, Reach.EVERYTHING, causes[0].construct)
        answers = [*answers, Narrowed(dict.fromkeys(suite.scenarios, (blanket,)))]
    listed = join(*answers)
    assert isinstance(listed, Narrowed)
    return listed


def _check_provenance(suite: Suite, before: Model, after: Model) -> None:
    made_for = suite.provenance
    if made_for.system != before.system:
        raise StaleSuiteError(f"the suite is for the system `{made_for.system}`, not `{before.system}`")
    if made_for.spec_digest == before.digest:
        return
    if made_for.spec_digest == after.digest:
        raise StaleSuiteError(
            "the suite was synthesized from the new (--to) revision; impact needs the old (--from) one's"
        )
    raise StaleSuiteError(
        f"the suite is stale: its spec_digest is {made_for.spec_digest}, and the old (--from) revision's is "
        f"{before.digest}; synthesize it again, or leave the suite out"
    )


def _sources(suite: Suite, old: Suite) -> dict[str, Iterable[Ref]]:
    """A scenario that we do not write cannot show as rewritten, so it depends on all that it names."""
    return {
        name: scenario.source if name in old.scenarios else named_by(scenario)
        for name, scenario in suite.scenarios.items()
    }


def _dropped(old: Suite, new: Suite) -> dict[str, Refusal | None]:
    refusals = {refusal.scenario: refusal for refusal in new.refusals}
    return {name: refusals.get(name) for name in old.scenarios if name not in new.scenarios}


def _uncovered(
    spread: Iterable[Spread], listed: Narrowed, causes: Iterable[Cause], newly_needed: set[Ref]
) -> tuple[str, ...]:
    covered = {reason.change for reasons in listed.scenarios.values() for reason in reasons}
    covered |= {cause.change for cause in causes}
    return tuple(
        change.id
        for each in spread
        if newly_needed.isdisjoint(each.paths)
        for _, change in each.changes
        if change.id not in covered
    )
