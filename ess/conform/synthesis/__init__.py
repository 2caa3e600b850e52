"""The suite that a model obliges.

A scenario is a `History` of calls that the semantics have answered, with assertions at its end. `arranging`
picks the calls, `keys` the rows that they name, and `steering` their other values. `sending` confirms them,
and `assertions` says what must be seen. What cannot be told for sure becomes a refusal.
"""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Collection, Iterator

from msgspec.structs import replace

from ess import exact_json, second_core
from ess.conform.authored import Authored, ScenarioFiles, ScenarioPlace
from ess.conform.suite import SUITE_VERSION, Obstacle, Provenance, Refusal, Scenario, Suite, Unchecked
from ess.conform.synthesis.bindings import binding_scenarios
from ess.conform.synthesis.commands import CommandScenarios
from ess.conform.synthesis.drafts import SuiteWriter, check_size
from ess.conform.synthesis.given_calls import scenario_of
from ess.conform.synthesis.history import Untestable
from ess.conform.synthesis.invariants import InvariantScenarios
from ess.conform.synthesis.values import NOW, StandIns
from ess.conform.synthesis.variations import CommandVariations, ViewVariations
from ess.conform.synthesis.views import ViewScenarios
from ess.model.progress import Progress
from ess.model.refs import Kind, Ref
from ess.model.system import FAMILIES, Model
from ess.model.types import Newtype
from ess.semantics import Program
from ess.version import VERSION

__all__ = [
    "NOW",
    "Refused",
    "StandIns",
    "Untestable",
    "owner",
    "scenario_of",
    "sealed",
    "synthesize",
    "synthesize_with",
    "synthesized_part",
]

_WORTH_A_FORK = 100
"""Commands, entities, views and bindings."""


def synthesize(
    model: Model,
    *,
    thorough: bool = False,
    scenarios: ScenarioPlace | None = None,
    only: Collection[Ref] | None = None,
    progress: Progress | None = None,
) -> Suite:
    """With `thorough`, the same scenarios and more: boundaries, variants, states, denials and rejections.

    `scenarios` is a file or a folder of authored ones, which join them.
    With `only`, just those of these commands, entities, views and bindings, each as the whole suite has it.
    """
    return synthesize_with(lambda scenario: scenario, model, thorough, scenarios, only, progress)


def synthesize_with(
    keep: Callable[[Scenario], Scenario],
    model: Model,
    thorough: bool,
    scenarios: ScenarioPlace | None,
    only: Collection[Ref] | None,
    progress: Progress | None,
) -> Suite:
    """The suite holds what `keep` makes of each synthesized scenario, on the core that wrote it."""
    authored = Authored() if scenarios is None else ScenarioFiles.at(scenarios).compiled(model)
    authored.raise_errors()
    check_size(model, _fewest_scenarios(model))
    written, refusals = _written(keep, model, _owners(model, only), thorough, progress)
    suite = Suite(
        Provenance(SUITE_VERSION, model.system, f"v{model.version}", model.digest, thorough),
        {name: written[name] for name in sorted(written)},
        tuple(sorted(refusals, key=lambda refusal: refusal.scenario)),
        tuple(_unchecked(model)),
    )
    authored.check_covers(Refused(model, suite))
    return authored.joined(sealed(suite) if only is None else suite)


def sealed(suite: Suite) -> Suite:
    """For a suite that has all the scenarios which this planner writes for its specification."""
    return replace(suite, seal=_seal(suite))


def synthesized_part(suite: Suite) -> Suite | None:
    """The scenarios that this planner wrote, if the seal shows that it would write these ids and no others.

    Their steps may have been edited since.
    """
    if suite.seal != _seal(suite):
        return None
    return Suite(suite.provenance, _synthesized_in(suite))


def _synthesized_in(suite: Suite) -> dict[str, Scenario]:
    return {name: each for name, each in suite.scenarios.items() if each.digest is None}


def _seal(suite: Suite) -> str:
    bound = VERSION, suite.provenance, list(_synthesized_in(suite))
    return hashlib.sha256(exact_json.printable(bound)).hexdigest()


def _owners(model: Model, only: Collection[Ref] | None) -> list[Ref]:
    """Those of a domain come together, since they share set-ups and each core must find its own."""
    near = {
        Ref(kind, name): name
        for kind in (Kind.COMMAND, Kind.ENTITY, Kind.VIEW)
        for name in model.family(kind)
    }
    near |= {Ref(Kind.BINDING, name): each.event or name for name, each in model.bindings.items()}
    clocked = (each for each in model.types.values() if isinstance(each.body, Newtype) and each.body.reading)
    near |= {Ref(Kind.TYPE, each.name): each.name for each in clocked}
    return sorted((ref for ref in near if only is None or ref in only), key=near.__getitem__)


def _written(
    keep: Callable[[Scenario], Scenario],
    model: Model,
    owners: list[Ref],
    thorough: bool,
    progress: Progress | None,
) -> tuple[dict[str, Scenario], list[Refusal]]:
    writer = SuiteWriter(Program(model), thorough=thorough)

    def write(owner: Ref) -> tuple[dict[str, Scenario], list[Refusal], int]:
        written, refused, step_count = _write(writer, owner)
        return {name: keep(each) for name, each in written.items()}, refused, step_count

    scenarios: dict[str, Scenario] = {}
    refusals: list[Refusal] = []
    step_count = 0
    with second_core.mapped(write, owners, is_long=len(owners) > _WORTH_A_FORK) as parts:
        # It is needed in any case, and the other core is at work meanwhile.
        _ = model.digest
        for _ in progress(owners, "Synthesizing") if progress else owners:
            written, refused, more_steps = next(parts)
            scenarios |= written
            refusals += refused
            step_count += more_steps
            check_size(model, len(scenarios), step_count)
    return scenarios, refusals


def _write(writer: SuiteWriter, owner: Ref) -> tuple[dict[str, Scenario], list[Refusal], int]:
    model, name = writer.model, owner.name
    if owner.kind is Kind.COMMAND:
        (of_command := CommandScenarios(writer, model.commands[name])).write()
        if writer.is_thorough:
            CommandVariations(of_command).write()
    elif owner.kind is Kind.VIEW:
        (of_view := ViewScenarios(writer, model.views[name])).write()
        if writer.is_thorough:
            ViewVariations(of_view).write()
    elif owner.kind is Kind.ENTITY:
        InvariantScenarios(writer, model.entities[name]).write()
    elif owner.kind is Kind.TYPE:
        cause = f"no value shows which clock and formatter produced a `{name}`, and a suite cannot ask"
        writer.refuse(
            f"{name}/reading", owner, Untestable(cause, "test it by other means", Obstacle.UNSUPPORTED)
        )
    else:
        binding_scenarios(writer, model.bindings[name]).write()
    return writer.handed_over()


class Refused(Collection[str]):
    """The ids that either suite of a model refuses. No more is synthesized than a question takes."""

    def __init__(self, model: Model, suite: Suite | None = None) -> None:
        self._model, self._suite = model, suite

    def __contains__(self, name: object) -> bool:
        if name not in self._names and self._suite and not self._suite.provenance.thorough:
            self._suite = synthesize(self._model, thorough=True)
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    @property
    def _names(self) -> set[str]:
        self._suite = self._suite or synthesize(self._model)
        return {each.scenario for each in self._suite.refusals}


def owner(model: Model, scenario: str) -> Ref | None:
    """What `only` must name for the scenario to be written. `None` for an id that is not synthesized."""
    match scenario.split("/"):
        case [name, "outcome" | "grant" | "rejects" | "state", *_] if name in model.commands:
            return Ref(Kind.COMMAND, name)
        case [_, "transition" | "state", _, "by" | "refuses", command, *_]:
            return Ref(Kind.COMMAND, command)
        case [entity, "invariant", "after", *_]:
            return Ref(Kind.ENTITY, entity)
        case [_, "invariant", "at", view, *_] if view in model.views:
            return Ref(Kind.ENTITY, model.views[view].source)
        case [view, "view" | "grant", *_] if view in model.views:
            return Ref(Kind.VIEW, view)
        case [name, "reading"]:
            return Ref(Kind.TYPE, name)
        case [binding, "binding", *_]:
            return Ref(Kind.BINDING, binding)
    return None


def _fewest_scenarios(model: Model) -> int:
    """Counted before any is written, since states times commands can be far more than the text suggests."""
    count = 0
    for command in model.commands.values():
        moved = {each.effect.entity for each in command.outcomes if each.effect and each.effect.transition}
        count += len(command.outcomes) + sum(len(model.states(model.entities[name])) // 2 for name in moved)
    return count


def _unchecked(model: Model) -> Iterator[Unchecked]:
    yield from (Unchecked(Ref(Kind.SYSTEM, model.system), each.key) for each in model.carried)
    for kind in FAMILIES:
        declared = model.family(kind).items()
        yield from (Unchecked(Ref(kind, name), each.key) for name, it in declared for each in it.carried)
    yield from (
        Unchecked(Ref(Kind.OUTCOME, name, outcome.name), each.key)
        for name, command in model.commands.items()
        for outcome in command.outcomes
        for each in outcome.carried
    )
