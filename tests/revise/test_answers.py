import json

import pytest

from ess.revise.answers import AnswerError, damage, read_answer
from ess.revise.model import Version
from tests.revise.support import PAST, REWRITE, TEXT

PARENT = Version(1, 1, TEXT.encode(), "", None, PAST)
GOOD = json.dumps({"rewrite": REWRITE})
SKILL = """---
name: deploy
description: Ship it.
allowed-tools: Read, Bash(git log:*), Grep
disable-model-invocation: true
---
Deploy.
"""


@pytest.mark.parametrize(
    "answer",
    [
        f"Here it is:\n\n```json\n{json.dumps({'rewrite': REWRITE}, indent=2)}\n```\nGood luck.",
        f'{{"progress": 1}}\n{{not json\n{GOOD}',
        GOOD.replace("\\n", "\n"),
        GOOD.replace("\\n", "\\r\\n"),
    ],
)
def test_answers_as_models_really_give_them(answer):
    assert read_answer(answer, PARENT, []).content == REWRITE.encode()


@pytest.mark.parametrize(
    ("answer", "error"),
    [
        ("Sorry, I cannot help.", "malformed"),
        (GOOD[:-5], "malformed"),
        (f"{GOOD}\n{GOOD}", "more than one"),
        ({"rewrite": None}, "malformed"),
        ({"rewrite": "a\0b"}, "malformed"),
        ({"rewrite": REWRITE, "suggestions": "one"}, "malformed"),
        ({"rewrite": REWRITE, "diagnosis": 3}, "malformed"),
        ({"rewrite": " \n"}, "empty"),
        ({"rewrite": TEXT}, "identical"),
        ({"rewrite": TEXT.replace("\n", " \r\n")}, "identical"),
        ({"rewrite": "x" * 2**20}, "limit"),
        ({"rewrite": "Use [masked 3]."}, "stands for nothing"),
        ({"rewrite": "# Rules\n(rest unchanged)"}, "leaves text out"),
    ],
)
def test_answers_that_are_failures(answer, error):
    with pytest.raises(AnswerError, match=error):
        read_answer(answer if isinstance(answer, str) else json.dumps(answer), PARENT, [])


@pytest.mark.parametrize(
    "line",
    [
        "...",
        "[…]",
        "... rest of file",
        "<!-- remaining sections unchanged -->",
        "<!-- keep existing content here -->",
        "_(The rest of the file stays the same.)_",
        "[Sections 3-5 remain as before]",
        "## Style (unchanged)",
        "Be brief. The rest of this document is unchanged.",
        "# ... existing rules ...",
        "(truncated for brevity)",
        "[Testing and style guidance omitted]",
        "Everything else stays the same.",
    ],
)
def test_ways_to_say_that_text_was_left_out(line):
    assert "leaves text out" in damage(TEXT, f"# Rules\n{line}\n")
    assert damage(f"{TEXT}{line}\n", f"# Rules\n{line}\n") is None


@pytest.mark.parametrize(
    "line",
    [
        "Leave merged migrations unchanged.",
        "Keep the public API the same (see docs/api.md).",
        "Edit one function, and leave the rest of the file unchanged.",
        "- [ ] Run `pytest ...` on the rest of the files.",
        "```python\ndef test():\n    ...\n```",
    ],
)
def test_an_instruction_is_not_taken_for_a_gap(line):
    assert damage(TEXT, f"# Rules\n{line}\n") is None


@pytest.mark.parametrize("description", ["Ship it.", "Use when: asked"], ids=["yaml", "not yaml"])
@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        ("---\nname", "name", "has lost the file's front matter"),
        ("name: deploy\n", "", "drops `name`"),
        ("name: deploy", "name: ship", "changes `name`"),
        ("description: Ship it.", "description:", "drops `description`"),
        ("Grep", "Grep, Write", "widens `allowed-tools` by Write"),
        ("Bash(git log:*)", "Bash", "widens `allowed-tools` by Bash"),
        ("git log:*", "git:*", "widens `allowed-tools` by Bash(git:*)"),
        ("allowed-tools: Read, Bash(git log:*), Grep\n", "", "drops `allowed-tools`"),
        ("true", "false", "changes `disable-model-invocation`"),
        ("true\n", "true\nhooks: {Stop: x}\n", "changes `hooks`"),
        ("Ship it.", "Ship it to staging first.", None),
        (" Read, Bash(git log:*), Grep", "\n  - Read(docs/**)\n  - Bash(git log:*)", None),
    ],
)
def test_front_matter_may_be_reworded_and_never_gains_power(description, old, new, fault):
    found = damage(SKILL.replace("Ship it.", description), SKILL.replace(old, new))
    assert found.startswith(fault) if fault else found is None


def test_front_matter_stays_readable_and_none_that_grants_is_added():
    assert "not valid YAML" in damage(SKILL, SKILL.replace("Ship it.", "Use when: asked"))
    assert "widens" in damage(TEXT, f"---\nallowed-tools: Bash\n---\n{TEXT}")
