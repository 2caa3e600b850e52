"""One `_node.md`: its frontmatter, and its public, agent and private sections."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise

from attrs import Factory, define, frozen
from markdown_it import MarkdownIt

from ess.files import MEGABYTE
from ess.regen import frontmatter
from ess.regen.errors import Problem, UnmatchedError
from ess.regen.frontmatter import Frontmatter, Malformed
from ess.regen.names import node_file
from ess.regen.text import block, is_blank, norm, with_lf

_SIZE_LIMIT = 4 * MEGABYTE
_NESTING_LIMIT = 100
_SECTIONS = ("public", "agent", "private")
_BLOCKS = MarkdownIt("commonmark", {"maxNesting": _NESTING_LIMIT}).disable("inline")
_INLINE = MarkdownIt("commonmark")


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
        return self.written.rstrip(" \t") + "\n" + block(self.lines)

    @property
    def plain_title(self) -> str:
        """The title as a reader sees it, without its inline markup."""
        pieces = _INLINE.parseInline(self.title)[0].children or []
        return "".join(piece.content for piece in pieces)

    def is_titled(self, title: str) -> bool:
        return norm(self.title) == norm(title) or norm(self.plain_title) == norm(title)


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
    def instructions(self) -> str | None:
        if self.agent is None:
            return None
        pieces = [block(self.agent.lines), *(section.text for section in self.agent.subsections)]
        return "\n".join(filter(None, pieces))

    def public_text(self, qualifier: str | None) -> str:
        if qualifier is None:
            return "\n".join(section.text for section in self.public)
        exact = [section for section in self.public if norm(section.title) == norm(qualifier)]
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
        fields, start = frontmatter.split(lines)
        headings = _headings(lines, start)
    except Malformed as problem:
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
        raise Malformed(1, f"larger than the limit of {_SIZE_LIMIT // MEGABYTE} MB for a node")
    try:
        return with_lf(content).decode("utf-8-sig").split("\n")[:-1]
    except UnicodeDecodeError as problem:
        line = problem.object.count(b"\n", 0, problem.start) + 1
        raise Malformed(line, "not UTF-8 text; save the file as UTF-8") from problem


def _headings(lines: list[str], start: int) -> list[Section]:
    marks = list(_heading_marks(lines, start))
    first = marks[0][0] if marks else len(lines)
    if (stray := _first_text(lines[start:first])) is not None:
        raise Malformed(
            start + stray + 1, "text before the first heading, which must be `# <the node's name>`"
        )
    if not marks:
        raise Malformed(1, "no heading; a node starts with `# <the node's name>`")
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
            raise Malformed(index + 1, "lists or quotes are nested too deeply")
        is_structural = token.type == "heading_open" and token.level == 0 and token.markup in ("#", "##")
        if is_structural and following.content:
            yield index, len(token.markup), following.content


def _first_text(lines: list[str]) -> int | None:
    return next((index for index, line in enumerate(lines) if not is_blank(line)), None)


def _nest(headings: list[Section]) -> list[Section]:
    sections: list[Section] = []
    for heading in headings:
        (sections if heading.level == 1 else sections[-1].subsections).append(heading)
    return sections


def _kind(section: Section) -> str | None:
    title = norm(section.title)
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
        first = first_lines.setdefault(norm(each.title), each.line)
        if first != each.line:
            yield each.line, "duplicate_subsections", f"`## {each.title}` repeats the heading on line {first}"
