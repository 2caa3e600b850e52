"""The YAML at the top of a node file, with the line of each value."""

from __future__ import annotations

from attrs import frozen
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

_FENCE = "---"
_KEYS = ("depends_on", "input", "output")
_FIRST_LINE = 2
_SIZE_LIMIT = 256 * 1024


class Malformed(Exception):
    def __init__(self, line: int, message: str) -> None:
        super().__init__(message)
        self.line = line


@frozen
class Value:
    text: str
    line: int


@frozen
class Frontmatter:
    depends_on: tuple[Value, ...] = ()
    input: Value | None = None
    output: Value | None = None

    @property
    def references(self) -> tuple[Value, ...]:
        return (*self.depends_on, self.input) if self.input else self.depends_on


def split(lines: list[str]) -> tuple[Frontmatter, int]:
    """The frontmatter, and the number of lines that it takes up."""
    if lines[0] != _FENCE:
        if lines[0].partition("\r")[0].strip() == _FENCE:
            raise Malformed(1, "the first line must be exactly `---`, with no spaces, and end in LF or CRLF")
        return Frontmatter(), 0
    if _FENCE not in lines[1:]:
        raise Malformed(1, "the frontmatter is never closed by a line that is exactly `---`")
    end = lines.index(_FENCE, 1)
    fields = _fields(_compose("\n".join(lines[1:end])))
    listed = _entries(fields.get("depends_on"))
    single = {key: _value(fields[key], key) for key in ("input", "output") if key in fields}
    return Frontmatter(tuple(_value(entry, "depends_on") for entry in listed), **single), end + 1


def _compose(text: str) -> Node | None:
    if len(text) > _SIZE_LIMIT:
        raise Malformed(1, f"the frontmatter is larger than the limit of {_SIZE_LIMIT // 1024} KB")
    try:
        document: Node | None = YAML(typ="safe", pure=True).compose(text)
    except YAMLError as problem:
        mark = getattr(problem, "problem_mark", None)
        cause = getattr(problem, "problem", None) or str(problem).partition("\n")[0]
        line = _FIRST_LINE + (mark.line if mark else 0)
        raise Malformed(line, f"the frontmatter is not valid YAML: {cause}") from problem
    except (RecursionError, ValueError, OverflowError, AssertionError) as problem:
        # The parser lets these out for deep nesting, an impossible escape and an unknown %YAML version.
        raise Malformed(_FIRST_LINE, "the frontmatter is not YAML that can be read") from problem
    return document


def _fields(document: Node | None) -> dict[str, Node]:
    if document is None or _is_null(document):
        return {}
    if not isinstance(document, MappingNode):
        raise Malformed(_line(document), "the frontmatter must be a mapping of keys to values")
    fields: dict[str, Node] = {}
    for key, value in document.value:
        if key.value == "<<":
            raise Malformed(_line(key), "merge keys are not read; write each key out")
        if key.value in _KEYS:
            if key.value in fields:
                raise Malformed(_line(key), f"`{key.value}` is given twice")
            fields[key.value] = value
    return {key: value for key, value in fields.items() if not _is_null(value)}


def _entries(node: Node | None) -> list[Node]:
    if isinstance(node, SequenceNode):
        return list(node.value)
    return [] if node is None else [node]


def _value(node: Node, key: str) -> Value:
    if not isinstance(node, ScalarNode):
        shape = "a list of names" if key == "depends_on" else "a single value"
        raise Malformed(_line(node), f"`{key}` takes {shape}")
    return Value(node.value, _line(node))


def _is_null(node: Node) -> bool:
    return str(node.tag).endswith(":null")


def _line(node: Node) -> int:
    return _FIRST_LINE + int(node.start_mark.line)
