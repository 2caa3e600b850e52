"""One self-contained page: the changes, what they exercise and, in full, a picture of all that they owe."""

from __future__ import annotations

import base64
import hashlib
from collections.abc import Iterable
from importlib import resources
from typing import TYPE_CHECKING, Any

from ess.delta import Delta
from ess.delta.authority import is_authority, last_grants
from ess.delta.gate import Ruling
from ess.delta.renames import likely_renames
from ess.model.refs import Ref
from ess.report import delta_text
from ess.report.templating import TEMPLATES

if TYPE_CHECKING:
    from ess.closure import Edge, Impact
    from ess.report.impact_summary import Trail


def page(
    delta: Delta, impact: Impact | None = None, *, ruling: Ruling | None = None, in_full: bool = False
) -> str:
    renames = likely_renames(delta)
    grouped = {change for rename in renames for change in rename.changes}
    script = resources.files("ess.report").joinpath("templates/paths.js").read_text(encoding="utf-8")
    return TEMPLATES.get_template("changes.html").render(
        delta=delta,
        words=delta_text,
        changes=sorted(
            (change for change in delta if change not in grouped),
            key=lambda change: (not is_authority(change), change.is_documentation),
        ),
        renames=renames,
        warnings=list(last_grants(delta)),
        ruling=ruling,
        failed={offence.id for offence in ruling.failed} if ruling else set(),
        owed=impact and _owed(impact, in_full),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _owed(impact: Impact, in_full: bool) -> dict[str, Any]:
    # A page of changes alone need not pay for the graph library.
    from ess.report import impact_summary

    tiers = impact_summary.triage(impact) if in_full else {}
    trails = [trail for groups in tiers.values() for group in groups for trail in group.fresh]
    return {
        "impact": impact,
        "words": impact_summary,
        "tiers": tiers,
        "trails": trails,
        "picture": _picture(trails),
    }


def _picture(trails: Iterable[Trail]) -> dict[str, Any]:
    """What the script draws. Constructs and edges are listed once, and a trail holds their indexes."""
    constructs: dict[Ref, int] = {}
    edges: dict[Edge, int] = {}

    def index(ref: Ref) -> int:
        return constructs.setdefault(ref, len(constructs))

    drawn = {}
    for trail in trails:
        path = list(trail.reason.path)
        drawn[trail.number] = {
            "start": index(path[0].dependency if path else trail.reason.target),
            "edges": [edges.setdefault(edge, len(edges)) for edge in path],
        }
    arrows = [
        {"from": index(edge.dependency), "to": index(edge.dependent), "words": str(edge)} for edge in edges
    ]
    names = [{"kind": ref.kind, "name": "/".join(filter(None, (ref.name, ref.member)))} for ref in constructs]
    return {"constructs": names, "edges": arrows, "trails": drawn}
