"""What becomes of an answer: a file, a question, or something to review."""

import json
import os
import re

import pytest

from ess.regen.doubts import doubt
from tests.regen.support import LEAFLET, QUOTE, RATES

BEGIN, END = "=== BEGIN FILE ===\n", "=== END FILE ===\n"
GO = "package fees\n\n" + "".join(f"func Fee{n}() int {{\n\treturn {n}\n}}\n\n" for n in range(5))
PY = "import math\n\n" + "".join(f"def fee_{n}():\n    return {n}\n\n" for n in range(5))
MD = "# Fees\n\nA letter costs little.\n\nA parcel costs more.\n"
LONG = "".join(f"FEE_{n} = {n}\n" for n in range(30))


@pytest.mark.parametrize(
    ("path", "existing", "answer", "sign"),
    [
        ("a.go", GO, "No changes required.", "talk"),
        ("a.go", GO, "Looks good.", "talk"),
        ("a.go", "", "Die Datei ist bereits aktuell.", "talk"),
        ("a.go", GO, f"{GO}\nThis keeps every fee as it was.", "talk"),
        ("a.go", GO, f"## Result\n```go\n{GO}```\n", "code fence"),
        ("a.go", GO, GO[:-4], "braces"),
        ("a.go", GO, GO[GO.index("\treturn 1") :], "braces"),
        ("a.go", GO, GO[GO.index("func Fee2") :], "starts in the middle"),
        ("a.go", GO, "package fees\n\n// ... existing code ...\n", "leaves a part out"),
        ("a.py", PY, "Unchanged", "talk"),
        ("a.py", PY, "import math\n# (rest of the file unchanged)\n", "leaves a part out"),
        (
            "a.py",
            "RATE = 1\n\ndef fee():\n    return RATE\n",
            "def fee():\n    return -RATE\n",
            "in the middle",
        ),
        ("a.py", "", "    return 4\n", "not a valid .py"),
        ("a.py", LONG, "OTHER = 1\n", "1 lines in place of 30"),
        ("a.json", "{}", '{"a": [1', "not a valid .json"),
        ("a.md", MD, "The leaflet agrees with the new wording.\n\nIt can stay.", "talk"),
        ("a.md", "", f"Here's the leaflet:\n\n{MD}", "talk"),
        ("a.md", MD, f"# Result\n```markdown\n{MD}```\n", "code fence"),
        ("a.txt", "One.\nTwo.\nThree.\n", "That all looks right to me.", "talk"),
        ("Makefile", "all:\n\ttrue\n", "Result\n```make\nall:\n```\n", "code fence"),
    ],
)
def test_talk_and_parts_of_files_are_doubted(path, existing, answer, sign):
    assert sign in doubt(path, existing, answer, is_whole=None)


@pytest.mark.parametrize(
    ("path", "existing", "answer"),
    [
        ("a.go", GO, GO + 'var open, url = "{", "http://x" // {\nvar close = \'}\'\n'),
        ("a.go", GO, GO[: GO.index("func Fee3")]),
        ("a.py", PY, PY.removeprefix("import math\n\n")),
        ("a.py", PY, f'"""Use it so:\n```\nfee_1()\n```\n"""\n{PY}'),
        ("a.sh", "true\n", "for fee in 1 2; do\n  echo $fee\ndone\n"),
        ("a.py", "a = 'first'\nb = 'second'\n", "b = 'second'\na = 'first'\n"),
        ("a.py", "print 1\n", "print 2\n"),
        ("a.md", MD, f"{MD}\n```sh\nfee\n# ... other options ...\n```\n\nThat is all there is to it.\n"),
        ("a.txt", "Hello there, dear world.\n", "Good morning, dear world.\n"),
        ("LICENSE", "", "Anyone may use this.\n"),
    ],
)
def test_ordinary_edits_are_not(path, existing, answer):
    assert doubt(path, existing, answer, is_whole=None) is None


@pytest.mark.parametrize(
    ("output", "answer", "expected"),
    [
        ("a.py", f"Here is the file:\n\n{BEGIN}x = 1\n{END}\nI changed x.", "x = 1\n"),
        ("a.py", f"{BEGIN}x = 1\n{END}".replace("\n", "\r\n"), "x = 1\r\n"),
        ("a.py", f"{BEGIN}```python\nx = 1\n```\n{END}", "x = 1\n"),
        ("a.py", BEGIN + END, ""),
        ("a.py", "```python\nx = 1\n```\n", "x = 1\n"),
        ("a.md", "````markdown\n```\nx\n```\n````\n", "```\nx\n```\n"),
        ("a.md", "```sh\nx\n```\ntext\n```\ny\n```\n", "```sh\nx\n```\ntext\n```\ny\n```\n"),
    ],
)
def test_the_file_is_taken_out_of_its_wrapping(folder, output, answer, expected):
    folder.node("a", output=output)
    assert folder.run(folder.answering(answer)) == {"ARTIFACT/a": "written"}
    assert folder.read(output) == expected


def test_an_answer_that_is_marked_whole_may_be_much_shorter(folder):
    folder.node("a", "# Agent\nMany.\n", output="a.py")
    folder.ok("write", "a.py", stdin=LONG)
    folder.edit_node("a", "Many", "One")
    assert folder.run(folder.answering(f"{BEGIN}FEE = 1\n{END}")) == {"ARTIFACT/a": "written"}


def test_a_file_may_hold_the_lines_of_the_protocol(folder):
    text = f"{BEGIN}SPEC QUESTION: like this\n{END}"
    folder.node("a", f"# Agent\nQuote this.\n\n{text}", output="a.md")
    assert folder.run(folder.answering(text)) == {"ARTIFACT/a": "written"}
    assert folder.read("a.md") == text
    assert "`==== END FILE ====`" in folder.prompts()[0]


@pytest.mark.parametrize(
    "answer", [f"{BEGIN}x = 1\n", f"y = 2\n{END}", BEGIN + END, "No changes required.\n"]
)
def test_a_doubtful_answer_is_asked_for_again_and_then_set_aside(parcels, answer):
    parcels.change_two_words()
    before = parcels.snapshot()
    assert parcels.run(parcels.answering(answer), "--force") == {RATES: "doubtful"}
    assert (parcels.snapshot(), parcels.owed()) == (before, {RATES: ["stale"]})
    assert ["could not be used" in prompt for prompt in parcels.prompts()] == [False, True]
    assert parcels.read(parcels.status()["notes"][RATES]["answer"]) == answer.replace(BEGIN + END, "")


def test_an_answer_that_was_set_aside_is_taken_as_status_says(parcels):
    parcels.edit_node("parcels/leaflet", "customers", "senders")
    parcels.ok("chain", LEAFLET)
    assert parcels.regen("write", LEAFLET, stdin="We carry anything at all.\n").exit_code == 4
    words, file = re.search("ess regen (write .*) < (.*)", parcels.regen("status").stdout).groups()
    parcels.ok(*words.split(), stdin=parcels.read(file))
    assert parcels.read("leaflet.md") == "We carry anything at all.\n"
    assert parcels.ok("status") == "3 artifacts: 3 up to date.\n"
    assert [line["answer"] for line in parcels.log()] == ["failed", "changed"]
    parcels.put("leaflet.md", "mine\n")
    assert "notes" not in parcels.status()


@pytest.mark.parametrize("guess", ["", f"{BEGIN}x = 1\n{END}"])
def test_a_question_stands_until_the_spec_moves(parcels, guess):
    parcels.change_two_words()
    parcels.edit_node("parcels/quote", "99", "98")
    before = parcels.snapshot()
    agent = parcels.answering(f"{guess}I see a gap.\nSPEC QUESTION: Gross or net weight?\n")
    assert parcels.run(agent) == {RATES: "question", QUOTE: "blocked"}
    assert parcels.snapshot() == before
    assert "the generator asks:\n    Gross or net weight?\n" in parcels.regen("status").stdout
    parcels.edit_node("parcels/rates", "2000 grams", "2000 grams, gross,")
    assert "notes" not in parcels.status()


@pytest.mark.parametrize(
    ("fields", "result", "content"),
    [
        ({"file": "x = 1", "question": ""}, "written", "x = 1\n"),
        ({"file": "x = 1", "question": "Which x?"}, "question", None),
        ({"file": "Nothing to change.", "question": ""}, "doubtful", None),
        ({"file": None, "question": ""}, "failed", None),
    ],
)
def test_an_agent_by_name_answers_in_fields(folder, monkeypatch, fields, result, content):
    folder.node("a", output="a.py")
    folder.put("../bin/claude", f"#!/bin/sh\necho '{json.dumps({'structured_output': fields})}'\n")
    (folder.root / "../bin/claude").chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder.root.parent}/bin{os.pathsep}{os.defpath}")
    assert folder.run("claude") == {"ARTIFACT/a": result}
    assert (folder.read("a.py") if (folder.root / "a.py").exists() else None) == content
