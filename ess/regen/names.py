"""Logical names, and paths inside the project."""

from __future__ import annotations

import posixpath
import re

from attrs import frozen

from ess.regen.errors import RegenError

TREE = "code-from-spec"
NODE_FILE = "_node.md"

_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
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
        if _UNPRINTABLE.search(written):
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
    return visible and not _UNPRINTABLE.search(name) and not set(name) & set("();:\\")


def clean_path(written: str) -> str:
    """A root-relative path in its shortest spelling."""
    if _UNPRINTABLE.search(written):
        raise RegenError(f"{written!r} holds a control character")
    if not written or written.startswith("/") or set(written) & set(":\\"):
        raise RegenError(f"`{written}` is not a path from the project root, with `/` between its parts")
    path = posixpath.normpath(written)
    if path.split("/")[0] == "..":
        raise RegenError(f"`{written}` leads outside the project root")
    return path
