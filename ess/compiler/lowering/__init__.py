"""From what the files say to the model, checking each rule of the language on the way.

Whatever cannot be modelled is carried, so every name in the model is declared, even while errors are found.
"""

from __future__ import annotations

from attrs import evolve

from ess.compiler.findings import Findings, Locations
from ess.compiler.lowering import bindings, branches, commands, declarations, entities, types, views, wiring
from ess.compiler.lowering.index import Index, carried_by
from ess.model.declarations import FAMILIES
from ess.model.refs import name_order
from ess.model.sharing import Memo
from ess.model.system import Model

# Each pass reads what those before it have put into the model.
_PASSES = (
    types.add_shapes,
    entities.add_shapes,
    types.check_inhabited,
    types.add_rules,
    entities.add_rules,
    declarations.add_messages,
    declarations.add_actors,
    wiring.add_conversions,
    commands.add_commands,
    entities.check_transitions_are_taken,
    branches.check_guards_are_decided,
    views.add_views,
    wiring.add_components,
    bindings.add_bindings,
    wiring.add_workloads,
)


def lower(names: list[str], findings: Findings, memo: Memo | None) -> Model:
    index = Index(names, findings, memo)
    declarations.declare(index)
    for add in _PASSES:
        add(index)
    setup = commands.preconditions(index)
    declarations.add_domains(index)
    families = {
        family: {name: declared[name] for name in sorted(declared, key=name_order)}
        for family in FAMILIES.values()
        for declared in [getattr(index.model, family)]
    }
    return evolve(
        index.model,
        **families,  # type: ignore[arg-type]
        preconditions=setup,
        carried=carried_by(
            file for file in index.files if file is index.header or file.written.domain is None
        ),
        locator=Locations(findings.files, index.origins),
        memo=memo,
    )
