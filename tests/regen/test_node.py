import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ess.regen.node import UnmatchedError, parse_node


def node(text, name="SPEC/a"):
    return parse_node(name, text if isinstance(text, bytes) else text.encode())


@pytest.mark.parametrize(
    "content",
    [
        "```\n# Agent\n```",
        "    # Agent",
        "<div>\n# Agent\n</div>",
        "- # Agent",
        "> ## Quoted",
        "### Deeper",
        "Setext\n---",
        "Setext\n===",
        "##",
        "#hashtag",
        "one\r# Agent",
        "one\u2028# Agent\x0c",
        "\n".join("  " * depth + "- deep" for depth in range(15)),
        pytest.param("x" * 70_000, id="long-line"),
    ],
)
def test_what_only_looks_like_structure_is_content(content):
    parsed = node(f"# SPEC/a\n# Public\n## One\n{content}\n\n## Two\nz\n")
    assert parsed.problems == ()
    assert parsed.public_text("one") == f"## One\n{content}\n"
    assert parsed.public_text("two") == "## Two\nz\n"


def test_instructions_are_the_direct_text_and_then_the_subsections():
    parsed = node("# SPEC/a\nhidden\n# AGENT\n \t\ndo  \n\n\n ##  Step ## \t\n\nnow\n\n# Private\nhidden\n")
    assert parsed.instructions == "do  \n\n ##  Step ##\nnow\n"


@pytest.mark.parametrize(
    ("heading", "qualifier"),
    [("Straße", "STRASSE"), ("A \t b", " a b"), ("`Foo` API", "Foo API"), ("`Foo` API", "`foo` api")],
)
def test_a_qualifier_matches_a_heading_as_written_or_as_read(heading, qualifier):
    assert node(f"# SPEC/a\n# Public\n## {heading}\n").public_text(qualifier) == f"## {heading}\n"


@pytest.mark.parametrize("qualifier", ["API", "", "Foo API"])
def test_a_qualifier_must_match_exactly_one_heading(qualifier):
    with pytest.raises(UnmatchedError, match="it has ``Foo` API`, `\\*Foo\\* API`"):
        node("# SPEC/a\n# Public\n## `Foo` API\n## *Foo* API\n").public_text(qualifier)


def test_a_name_is_not_taken_for_markup():
    assert node("# SPEC/a/__init__\n", "SPEC/a/__init__").problems == ()


@pytest.mark.parametrize("front", ["", "# a comment\n", "depends_on:\noutput: ~\n", "other: [1, {a: b}]\n"])
def test_frontmatter_may_say_nothing(front):
    parsed = node(f"---\n{front}---\n\n# SPEC/a\n")
    assert (parsed.problems, parsed.fields.references, parsed.output) == ((), (), None)


def test_a_value_stays_as_written():
    assert node("---\noutput: 1.10\n---\n# SPEC/a\n").output == "1.10"


@pytest.mark.parametrize(
    ("text", "line", "rule"),
    [
        ("", 1, "parse"),
        ("\nhello\n# SPEC/a\n", 2, "parse"),
        ("\n# SPEC/b\n", 2, "name_heading"),
        ("## SPEC/a\n", 1, "name_heading"),
        ("# SPEC/a\n# Notes\n", 2, "parse"),
        ("# SPEC/a\n# Agent\n# agent\n", 3, "parse"),
        ("# SPEC/a\n# Public\n\nloose\n## A\n", 4, "public_subsection_required"),
        ("# SPEC/a\n# Private\n## A\n##  a\n", 4, "duplicate_subsections"),
        ("---\noutput: x\n# SPEC/a\n", 1, "parse"),
        ("---\noutput: x\noutput: y\n---\n# SPEC/a\n", 3, "parse"),
        ("---\na: b\ninput: [x]\n---\n# SPEC/a\n", 3, "parse"),
        ("---\ndepends_on:\n  - a: b\n---\n# SPEC/a\n", 3, "parse"),
        ("---\na: b\n\tc: d\n---\n# SPEC/a\n", 3, "parse"),
        ("---\n- a\n---\n# SPEC/a\n", 2, "parse"),
        ("---\n<<: {output: x}\n---\n# SPEC/a\n", 2, "parse"),
        ('---\na: "\\U99999999"\n---\n# SPEC/a\n', 2, "parse"),
        (b"# SPEC/a\ncaf\xe9\n", 2, "parse"),
        pytest.param(f"---\na:\n {'- ' * 2000}\n---\n# SPEC/a\n", 2, "parse", id="deep-yaml"),
        pytest.param(f"# SPEC/a\n\n{'- ' * 200}x\n# Agent\n", 3, "parse", id="deep-list"),
        pytest.param("# SPEC/a\n" + "x" * 5_000_000, 1, "parse", id="too-large"),
    ],
)
def test_a_problem_has_its_line_and_rule(text, line, rule):
    assert [(problem.line, problem.rule) for problem in node(text).problems] == [(line, rule)]


@pytest.mark.parametrize("opening", ["--- \n", " ---\n", "---\r"])
def test_a_fence_that_is_nearly_right_is_named_as_the_cause(opening):
    (problem,) = node(f"{opening}output: x\n---\n# SPEC/a\n").problems
    assert "must be exactly `---`" in problem.message


PIECES = [
    "---",
    "# SPEC/a",
    "# Public",
    "# Agent",
    "## A",
    "```",
    "output: o",
    "input:",
    "- x",
    "\r",
    "\0",
    "? [",
    "",
]


@settings(max_examples=150)
@given(st.lists(st.sampled_from(PIECES), max_size=8))
def test_any_text_gives_a_node_whose_problems_lie_within_it(lines):
    assert all(1 <= problem.line <= max(1, len(lines)) * 2 for problem in node("\n".join(lines)).problems)
