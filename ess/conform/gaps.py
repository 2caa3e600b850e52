"""What a suite leaves untested, less what the project has waived and what an authored scenario covers."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from attrs import frozen

from ess.conform.settings import Settings, SettingsError
from ess.conform.suite import Obstacle, Refusal, Suite, Unchecked
from ess.errors import did_you_mean
from ess.model.refs import Kind


@frozen
class Gaps:
    """Each refusal of a suite is in one of these."""

    outcomes: tuple[Refusal, ...] = ()
    """Each stands for an outcome that may be reached, and that no scenario tests."""
    others: tuple[Refusal, ...] = ()
    waived: tuple[Refusal, ...] = ()
    covered: tuple[Refusal, ...] = ()
    unreachable: tuple[Refusal, ...] = ()
    keys: tuple[Unchecked, ...] = ()
    is_authored_only: bool = False
    """Then nothing says which outcomes it leaves out."""

    @property
    def leaves_outcomes(self) -> bool:
        return bool(self.outcomes) or self.is_authored_only

    @property
    def leaves_anything(self) -> bool:
        """Only a scenario that covers it makes up for a refusal."""
        return self.leaves_outcomes or any((self.others, self.waived, self.unreachable, self.keys))


def gaps_in(suite: Suite, waivers: Collection[str] = ()) -> Gaps:
    authorships = [each.authored for each in suite.scenarios.values() if each.authored]
    covered = _with_twins(suite, {name for each in authorships for name in each.covers})
    waived = _with_twins(suite, waivers)
    refusing = {name.rpartition("/")[2] for name in suite.scenarios if "/refuses/" in name}

    def kind(refusal: Refusal) -> str:
        if refusal.scenario in covered or refusal.scenario in waived:
            return "covered" if refusal.scenario in covered else "waived"
        if refusal.obstacle is Obstacle.UNREACHABLE:
            return "unreachable"
        # A wrong state is answered by one outcome, which the scenario of any such state tests.
        name = refusal.construct.name
        is_of_a_state = refusal.scenario.endswith(f"/refuses/{name}") and name not in refusing
        return "outcomes" if is_of_a_state or _is_of_an_outcome(refusal) else "others"

    sorted_out: dict[str, list[Refusal]] = {}
    for refusal in suite.refusals:
        sorted_out.setdefault(kind(refusal), []).append(refusal)
    is_authored_only = 0 < len(authorships) == len(suite.scenarios) and not suite.refusals
    kinds = {key: tuple(refusals) for key, refusals in sorted_out.items()}
    return Gaps(**kinds, keys=suite.unchecked, is_authored_only=is_authored_only)


def _is_of_an_outcome(refusal: Refusal) -> bool:
    kind, command, outcome = refusal.construct
    return kind is Kind.OUTCOME and refusal.scenario == f"{command}/outcome/{outcome}"


def _with_twins(suite: Suite, names: Collection[str]) -> set[str]:
    """An outcome's scenario is also that of the transition which it takes."""
    outcomes = {
        each.construct for each in suite.refusals if each.scenario in names and _is_of_an_outcome(each)
    }
    return {*names, *(each.scenario for each in suite.refusals if each.construct in outcomes)}


def waivers_in(
    settings: Mapping[Path, Settings], suite: Suite, refused: Collection[str] | None
) -> Iterator[str]:
    """Raises for a stale one, which would hide the gap if it came back. Another system's are passed over.

    `refused` has the ids that the specification's suites refuse, if it is at hand.
    """
    own = {name.partition("/")[0] for name in (*suite.scenarios, *(each.scenario for each in suite.refusals))}
    for file, stated in settings.items():
        for name in stated.waive:
            is_ours = name.startswith(f"{suite.provenance.system}.") or name.partition("/")[0] in own
            if name in suite.scenarios:
                raise SettingsError(
                    file, f"the waiver of `{name}` is stale, since it has a scenario; delete it"
                )
            if is_ours and refused is not None and name not in refused:
                hint = did_you_mean(name, refused, likeness=0.9) or "; delete it"
                raise SettingsError(
                    file, f"the waiver of `{name}` is stale, since no such scenario is refused{hint}"
                )
            yield name
