"""Logical names: `SPEC/a/b`, `ARTIFACT/a/b`, `EXTERNAL/path` and `ESS/path(construct)`."""

from __future__ import annotations

import re

from attrs import frozen

from ess.regen.project import CONTROL_CHARACTER, TREE, RegenError

NODE_FILE = "_node.md"

_QUALIFIED = {
    "SPEC": re.compile(r"([^(]*)\((.*)\)"),
    "ESS": re.compile(r"(.*)\(([^()]*)\)"),
}
_KINDS = ("SPEC", "ARTIFACT", "EXTERNAL", "ESS")


@frozen
class Reference:
    """One entry of `depends_on`, or an `input`."""

    kind: str
    path: str
    qualifier: str | None = None

    @classmethod
    def parse(cls, written: str) -> Reference:
        kind, _, path = written.partition("/")
        if CONTROL_CHARACTER.search(written):
            raise RegenError(f"{written!r} holds a control character")
        if kind not in _KINDS or not path:
            raise RegenError(f"`{written}` does not start with SPEC/, ARTIFACT/, EXTERNAL/ or ESS/")
        qualified = _QUALIFIED[kind].fullmatch(path) if kind in _QUALIFIED else None
        return cls(kind, qualified[1], qualified[2]) if qualified else cls(kind, path)

    @property
    def name(self) -> str:
        return f"{self.kind}/{self.path}"

    @property
    def label(self) -> str:
        return self.name if self.qualifier is None else f"{self.name}({self.qualifier})"


def spec_name(name: str) -> str:
    return "SPEC/" + name.partition("/")[2]


def artifact_name(name: str) -> str:
    return "ARTIFACT/" + name.partition("/")[2]


def node_file(name: str) -> str:
    return f"{TREE}/{name.partition('/')[2]}/{NODE_FILE}"


def parent(name: str) -> str | None:
    return name.rpartition("/")[0] if name.count("/") > 1 else None


def ancestors(name: str) -> list[str]:
    """Root first."""
    parts = name.split("/")
    return ["/".join(parts[:length]) for length in range(2, len(parts))]


def is_below(name: str, ancestor: str) -> bool:
    return name.startswith(ancestor + "/")


def is_node_name(name: str) -> bool:
    """Whether a folder of this name can be referred to, and written in a manifest, which has no escapes."""
    visible = all(part and not part.startswith(".") for part in name.split("/"))
    return visible and not CONTROL_CHARACTER.search(name) and not set(name) & set("();:\\")
