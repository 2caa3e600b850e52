"""`ess specify`: the Rust tool's spelling of some verbs, so that scripts written for it keep working."""

from ess.cli import VERBS
from ess.cli.group import Verbs

command = Verbs(
    "specify", help=VERBS["specify"].summary, verbs={name: VERBS[name] for name in ("validate", "compile")}
)
