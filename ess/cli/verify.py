"""`ess verify`: the Rust tool's spelling of some verbs, so that scripts written for it keep working."""

from ess.cli import VERBS
from ess.cli.group import Verbs

command = Verbs(
    "verify",
    help=VERBS["verify"].summary,
    verbs={name: VERBS[name] for name in ("diff", "impact", "conform")},
)
