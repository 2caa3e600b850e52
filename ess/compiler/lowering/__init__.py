"""From what the files say to the model, checking each rule of the language on the way.

Whatever cannot be modelled is carried, so every name in the model is declared, even while errors are found.
"""

from __future__ import annotations

from attrs import evolve

from ess.compiler.findings import Findings
from ess.compiler.locator import Locations
from ess.compiler.lowering import bindings, commands, entities, inhabited, members, types, views, wiring
from ess.compiler.lowering.declarations import declare
from ess.compiler.lowering.header import carried_by, open_files
from ess.compiler.lowering.index import Index
from ess.compiler.lowering.preconditions import preconditions
from ess.model.refs import name_order
from ess.model.system import FAMILIES, Model

# Each pass reads what those before it have put into the model.
_PASSES = (
    types.add_shapes,
    entities.add_shapes,
    inhabited.check,
    types.add_invariants,
    entities.add_rules,
    members.add_messages,
    members.add_actors,
    wiring.add_conversions,
    commands.add_commands,
    entities.check_transitions_are_taken,
    views.add_views,
    wiring.add_components,
    bindings.add_bindings,
    wiring.add_workloads,
)


def lower(names: list[str], findings: Findings) -> Model:
    index = Index(*open_files(names, findings))
    declare(index)
    for add in _PASSES:
        add(index)
    setup = preconditions(index)
    members.add_domains(index)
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
    )
