"""Run what the README and the docs show. Each page starts in a folder with a copy of `examples/`.

- A `console` block: `$ ` starts a command, and what follows is its output, with `...` for any text.
  A command must exit 0, unless `$ echo $?` follows it. `$PORT` is a free port.
- A block with `title="path"` is written to that file first.
- A `pycon` block is a doctest.
- An `sh` block holds commands that install something. `.ci/run` runs those, word for word.
"""

import doctest
import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from tests.support import EXAMPLES, ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
COMMAND_AND_OUTPUT = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
END = "@@end-of-command"
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def fences(page):
    tokens = MarkdownIt().parse(page.read_text(encoding="utf-8"))
    return [(token.info, token.content) for token in tokens if token.type == "fence"]


def session(page):
    """The page as one shell script, and the (command, output) pairs that it should give."""
    script, shown = [], []
    for info, content in fences(page):
        if title := re.search(r'title="(.+?)"', info):
            path = shlex.quote(title[1])
            script.append(f'mkdir -p "$(dirname {path})"; printf %s {shlex.quote(content)} > {path}')
        elif info == "console":
            for command, output in COMMAND_AND_OUTPUT.findall(content):
                script.append(f"{command}\nstatus=$?; echo {END} $status; (exit $status)")
                shown.append((command, output))
    return "\n".join(script), shown


@each_page
def test_page_shows_what_really_happens(page, tmp_path, monkeypatch):
    shutil.copytree(EXAMPLES, tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    script, shown = session(page)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    environment = {
        **{name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")},
        "PORT": str(port),
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
        **dict.fromkeys(["GIT_AUTHOR_NAME", "GIT_COMMITTER_NAME"], "docs"),
        **dict.fromkeys(["GIT_AUTHOR_EMAIL", "GIT_COMMITTER_EMAIL"], "docs@example.com"),
    }
    printed = subprocess.run(
        ["bash", "-c", f"exec 2>&1 </dev/null\n{script}"], env=environment, capture_output=True, text=True
    ).stdout
    results = re.findall(rf"(.*?){END} (\d+)\n", printed, re.DOTALL)
    assert len(results) == len(shown), printed
    for index, ((command, expected), (output, status)) in enumerate(zip(shown, results, strict=True)):
        assert doctest.OutputChecker().check_output(expected, output, FLAGS), f"$ {command}\n{output}"
        status_is_shown = index + 1 < len(shown) and shown[index + 1][0] == "echo $?"
        assert status == "0" or status_is_shown, f"$ {command}\nexited {status}"

    examples = "\n".join(content for info, content in fences(page) if info == "pycon")
    test = doctest.DocTestParser().get_doctest(examples, {}, page.name, str(page), 0)
    assert doctest.DocTestRunner(optionflags=FLAGS).run(test).failed == 0


@each_page
def test_ci_runs_every_install_command(page):
    commands = [line for info, content in fences(page) if info == "sh" for line in content.splitlines()]
    for command in commands:
        assert command.split("  #")[0].strip() in (ROOT / ".ci/run").read_text(encoding="utf-8")


def anchors(page):
    headings = re.findall(r"^#+ (.+)$", page.read_text(encoding="utf-8"), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@each_page
def test_links_lead_somewhere(page):
    for link in re.findall(r'href="(?!https:)(.+?)"', MarkdownIt().render(page.read_text(encoding="utf-8"))):
        file, _, anchor = link.partition("#")
        linked = page.parent / (file or page.name)
        assert linked.exists(), link
        assert not anchor or anchor in anchors(linked), link
