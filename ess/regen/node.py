"""One `_node.md`: its frontmatter, its public, agent and private sections, and what is wrong with it."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from attrs import Factory, define, frozen
from markdown_it import MarkdownIt
from ruamel.yaml import YAML, nodes
from ruamel.yaml.error import YAMLError

from ess.errors import NotTextError
from ess.files import MEGABYTE, decode
from ess.regen.chain import with_lf
from ess.regen.names import node_file
from ess.regen.project import RegenError

_SIZE_LIMIT = 4 * MEGABYTE
_NESTING_LIMIT = 100
_SECTIONS = ("public", "agent", "private")
_BLOCKS = MarkdownIt("commonmark", {"maxNesting": _NESTING_LIMIT}).disable("inline")
_INLINE = MarkdownIt("commonmark")
_SPACING = re.compile(r"[ \t]+")

_FENCE = "---"
_KEYS = ("depends_on", "input", "output")
_FIRST_YAML_LINE = 2
_FRONTMATTER_LIMIT = 256 * 1024


@frozen(order=True)
class Problem:
    file: str
    line: int
    rule: str
    """One of the format's rule ids."""
    message: str
    node: str = ""
    """Empty when the problem is the whole tree's."""

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.rule}: {self.message}"


class FormatError(RegenError):
    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = tuple(problems)
        super().__init__("\n".join(map(str, self.problems)))


class UnmatchedError(RegenError):
    """A qualifier selects nothing."""


class _Malformed(Exception):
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


@define
class Section:
    """A `#` or `##` heading, and the lines that it owns."""

    level: int
    title: str
    line: int
    written: str
    lines: list[str]
    subsections: list[Section] = Factory(list)

    @property
    def text(self) -> str:
        return self.written.rstrip(" \t") + "\n" + _block(self.lines)

    @property
    def plain_title(self) -> str:
        """The title as a reader sees it, without its inline markup."""
        pieces = _INLINE.parseInline(self.title)[0].children or []
        return "".join(piece.content for piece in pieces)

    def is_titled(self, title: str) -> bool:
        return _normal(self.title) == _normal(title) or _normal(self.plain_title) == _normal(title)


@frozen
class Node:
    name: str
    fields: Frontmatter = Factory(Frontmatter)
    public: tuple[Section, ...] = ()
    agent: Section | None = None
    problems: tuple[Problem, ...] = ()
    parsed: bool = True

    @property
    def output(self) -> str | None:
        return self.fields.output.text if self.fields.output else None

    @property
    def needs(self) -> dict[str, int]:
        """The SPEC and ARTIFACT names that it refers to, each with the line that does."""
        return {
            value.text.partition("(")[0]: value.line
            for value in self.fields.references
            if value.text.startswith(("SPEC/", "ARTIFACT/"))
        }

    @property
    def instructions(self) -> str | None:
        if self.agent is None:
            return None
        pieces = [_block(self.agent.lines), *(section.text for section in self.agent.subsections)]
        return "\n".join(filter(None, pieces))

    def public_text(self, qualifier: str | None) -> str:
        if qualifier is None:
            return "\n".join(section.text for section in self.public)
        exact = [section for section in self.public if _normal(section.title) == _normal(qualifier)]
        matches = exact or [section for section in self.public if section.is_titled(qualifier)]
        if len(matches) != 1:
            titles = ", ".join(f"`{section.title}`" for section in self.public) or "none"
            count = "more than one" if matches else "no"
            raise UnmatchedError(f"{self.name} has {count} public subsection `{qualifier}`; it has {titles}")
        return matches[0].text


def problem_at(name: str, line: int, rule: str, message: str) -> Problem:
    return Problem(node_file(name), line, rule, message, name)


def unparsed(name: str, line: int, message: str, rule: str = "parse") -> Node:
    return Node(name, problems=(problem_at(name, line, rule, message),), parsed=False)


def parse_node(name: str, content: bytes) -> Node:
    """The node, which carries its own problems: reading one never fails."""
    try:
        lines = _lines(content)
        fields, start = _frontmatter(lines)
        headings = _headings(lines, start)
    except _Malformed as problem:
        return unparsed(name, problem.line, str(problem))
    if headings[0].level != 1 or not headings[0].is_titled(name):
        return unparsed(name, headings[0].line, f"the first heading must be `# {name}`", "name_heading")
    sections = _nest(headings)
    named = {_kind(section): section for section in sections[1:]}
    problems = [problem_at(name, *found) for found in _structure_problems(sections)]
    public = tuple(named["public"].subsections) if "public" in named else ()
    return Node(name, fields, public, named.get("agent"), tuple(problems))


def _lines(content: bytes) -> list[str]:
    if len(content) > _SIZE_LIMIT:
        raise _Malformed(1, f"larger than the limit of {_SIZE_LIMIT // MEGABYTE} MB for a node")
    try:
        return decode(with_lf(content), "").split("\n")[:-1]
    except NotTextError as problem:
        raise _Malformed(problem.line, problem.reason) from problem


def _frontmatter(lines: list[str]) -> tuple[Frontmatter, int]:
    """The frontmatter, and the number of lines that it takes up."""
    if lines[0] != _FENCE:
        if lines[0].partition("\r")[0].strip() == _FENCE:
            raise _Malformed(1, "the first line must be exactly `---`, with no spaces, and end in LF or CRLF")
        return Frontmatter(), 0
    if _FENCE not in lines[1:]:
        raise _Malformed(1, "the frontmatter is never closed by a line that is exactly `---`")
    end = lines.index(_FENCE, 1)
    fields = _fields(_compose("\n".join(lines[1:end])))
    listed = _entries(fields.get("depends_on"))
    single = {key: _value(fields[key], key) for key in ("input", "output") if key in fields}
    return Frontmatter(tuple(_value(entry, "depends_on") for entry in listed), **single), end + 1


def _compose(text: str) -> nodes.Node | None:
    if len(text) > _FRONTMATTER_LIMIT:
        raise _Malformed(1, f"the frontmatter is larger than the limit of {_FRONTMATTER_LIMIT // 1024} KB")
    try:
        document: nodes.Node | None = YAML(typ="safe", pure=True).compose(text)
    except YAMLError as problem:
        mark = getattr(problem, "problem_mark", None)
        cause = getattr(problem, "problem", None) or str(problem).partition("\n")[0]
        line = _FIRST_YAML_LINE + (mark.line if mark else 0)
        raise _Malformed(line, f"the frontmatter is not valid YAML: {cause}") from problem
    except (RecursionError, ValueError, OverflowError, AssertionError) as problem:
        # The parser lets these out for deep nesting, an impossible escape and an unknown %YAML version.
        raise _Malformed(_FIRST_YAML_LINE, "the frontmatter is not YAML that can be read") from problem
    return document


def _fields(document: nodes.Node | None) -> dict[str, nodes.Node]:
    if document is None or _is_null(document):
        return {}
    if not isinstance(document, nodes.MappingNode):
        raise _Malformed(_line_of(document), "the frontmatter must be a mapping of keys to values")
    fields: dict[str, nodes.Node] = {}
    for key, value in document.value:
        if key.value == "<<":
            raise _Malformed(_line_of(key), "merge keys are not read; write each key out")
        if key.value in _KEYS:
            if key.value in fields:
                raise _Malformed(_line_of(key), f"`{key.value}` is given twice")
            fields[key.value] = value
    return {key: value for key, value in fields.items() if not _is_null(value)}


def _entries(node: nodes.Node | None) -> list[nodes.Node]:
    if isinstance(node, nodes.SequenceNode):
        return list(node.value)
    return [] if node is None else [node]


def _value(node: nodes.Node, key: str) -> Value:
    if not isinstance(node, nodes.ScalarNode):
        shape = "a list of names" if key == "depends_on" else "a single value"
        raise _Malformed(_line_of(node), f"`{key}` takes {shape}")
    return Value(node.value, _line_of(node))


def _is_null(node: nodes.Node) -> bool:
    return str(node.tag).endswith(":null")


def _line_of(node: nodes.Node) -> int:
    return _FIRST_YAML_LINE + int(node.start_mark.line)


def _headings(lines: list[str], start: int) -> list[Section]:
    marks = list(_heading_marks(lines, start))
    first = marks[0][0] if marks else len(lines)
    if (stray := _first_text(lines[start:first])) is not None:
        raise _Malformed(
            start + stray + 1, "text before the first heading, which must be `# <the node's name>`"
        )
    if not marks:
        raise _Malformed(1, "no heading; a node starts with `# <the node's name>`")
    return [
        Section(level, title, index + 1, lines[index], lines[index + 1 : end])
        for (index, level, title), (end, _, _) in pairwise([*marks, (len(lines), 0, "")])
    ]


def _heading_marks(lines: list[str], start: int) -> Iterator[tuple[int, int, str]]:
    """The index, level and title of each structural heading."""
    # markdown-it would take a lone CR for a line's end, and the format does not.
    tokens = _BLOCKS.parse("\n".join(lines[start:]).replace("\r", " ") + "\n")
    for token, following in pairwise(tokens):
        index = start + (token.map[0] if token.map else 0)
        # Past its limit markdown-it drops the rest of the file without a word.
        if token.level >= _NESTING_LIMIT - 1:
            raise _Malformed(index + 1, "lists or quotes are nested too deeply")
        is_structural = token.type == "heading_open" and token.level == 0 and token.markup in ("#", "##")
        if is_structural and following.content:
            yield index, len(token.markup), following.content


def _first_text(lines: list[str]) -> int | None:
    return next((index for index, line in enumerate(lines) if not _is_blank(line)), None)


def _nest(headings: list[Section]) -> list[Section]:
    sections: list[Section] = []
    for heading in headings:
        (sections if heading.level == 1 else sections[-1].subsections).append(heading)
    return sections


def _kind(section: Section) -> str | None:
    title = _normal(section.title)
    return title if title in _SECTIONS else next(filter(section.is_titled, _SECTIONS), None)


def _structure_problems(sections: list[Section]) -> Iterator[tuple[int, str, str]]:
    seen = set()
    for section in sections[1:]:
        kind = _kind(section)
        if kind is None:
            yield section.line, "parse", f"`# {section.title}` is not `# Public`, `# Agent` or `# Private`"
        elif kind in seen:
            yield section.line, "parse", f"a second `# {section.title}` section"
        elif kind == "public" and (stray := _first_text(section.lines)) is not None:
            message = "text in `# Public` must be under a `##` heading"
            yield section.line + stray + 1, "public_subsection_required", message
        seen.add(kind)
    for section in sections:
        yield from _duplicates(section)


def _duplicates(section: Section) -> Iterator[tuple[int, str, str]]:
    first_lines: dict[str, int] = {}
    for each in section.subsections:
        first = first_lines.setdefault(_normal(each.title), each.line)
        if first != each.line:
            yield each.line, "duplicate_subsections", f"`## {each.title}` repeats the heading on line {first}"


def _normal(heading: str) -> str:
    return _SPACING.sub(" ", heading).strip(" ").casefold()


def _is_blank(line: str) -> bool:
    return not line.strip(" \t")


def _block(lines: Sequence[str]) -> str:
    """The lines, less the blank ones at either end."""
    filled = [index for index, line in enumerate(lines) if not _is_blank(line)]
    return "\n".join(lines[filled[0] : filled[-1] + 1]) + "\n" if filled else ""
