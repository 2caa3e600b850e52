"""The command as a process, and what every verb does alike."""

import json
import os
import signal
import subprocess
import sys

import pytest

from benchmarks import shapes
from tests.support import EXAMPLES, PAIR, answer, ess, kiln_file

PROGRAM = [sys.executable, "-m", "ess"]


def imported_by(*words):
    printed = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "ess", *words], capture_output=True, text=True
    )
    return {line.rpartition("|")[2].strip() for line in printed.stderr.splitlines()}


def test_only_the_verbs_that_need_a_library_import_it():
    heavy = {"z3", "networkx", "rich", "jinja2", "sqlalchemy", "hypothesis"}
    assert not imported_by("--help") & {*heavy, "attrs", "ruamel.yaml", "msgspec"}
    assert imported_by("diff", *PAIR, "--no-prove") & {*heavy, "attrs"} == {"attrs"}


def test_output_is_utf8_in_a_c_locale():
    environment = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert "v1 → v1" in subprocess.check_output([*PROGRAM, "diff", *PAIR], env=environment).decode()


@pytest.fixture
def talkative(tmp_path):
    """A run that prints more than a pipe holds."""
    for name, text in shapes.wide(30)[0].items():
        (tmp_path / name).write_text(text)
    words = [*PROGRAM, "compile", tmp_path, "--format", "json"]
    pipe = subprocess.PIPE
    with subprocess.Popen(
        words, stdout=pipe, stderr=pipe, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as child:
        child.stdout.read(1)
        yield child


def test_a_closed_pipe_is_quiet(talkative):
    talkative.stdout.close()
    assert talkative.stderr.read() == b""


def test_ctrl_c_is_quiet(talkative):
    talkative.send_signal(signal.SIGINT)
    assert (talkative.communicate()[1], talkative.returncode) == (b"Interrupted.\n", 130)


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda text: text[: len(text) // 2], "suite"),
        (lambda text: "", "empty"),
        (lambda text: "{}", "suite"),
        (lambda text: text.replace("ess-suite/2", "ess-suite/9"), "ess-suite/9"),
        (lambda text: text.replace("expect_outcome", "expect_magic"), "expect_magic"),
        (lambda text: text.replace('"spec_digest":"f', '"spec_digest":"0'), "stale"),
    ],
)
def test_a_bad_suite_never_reads_as_nothing_owed(spoil, words, tmp_path):
    file = tmp_path / "suite.json"
    ess("conform", "synthesize", PAIR[1], "--out", tmp_path)
    text = file.read_text()
    file.write_bytes(("\ufeff" + text).replace("\n", "\r\n").encode())
    assert answer("impact", *PAIR, "--suite", file) == answer("impact", *PAIR)
    file.write_text(spoil(text))
    result = ess("impact", *PAIR, "--suite", file)
    assert (result.exit_code, result.stdout) == (1, "")
    assert words in result.stderr


@pytest.mark.parametrize(
    "words",
    [
        ("diff",),
        ("diff", "--from", "a"),
        ("impact", "--against", "x", *PAIR),
        ("validate", "a", "--path", "b"),
    ],
)
def test_wrong_usage(words):
    assert ess(*words).exit_code == 2


def test_validate_as_json(tmp_path):
    result = ess(
        "validate", kiln_file(tmp_path / "k.yaml", "initial: Wet", "initial: Wett"), "--format", "json"
    )
    (error,) = json.loads(result.stdout)["errors"]
    assert (result.exit_code, error["code"], error["hint"]) == (1, "unknown_state", "did you mean `Wet`?")
    (warning, *_) = answer("validate", kiln_file(tmp_path / "k.yaml", "height > 50", "height < 0"))[
        "warnings"
    ]
    assert "too-tall" in warning["source_line"]


def test_the_rust_tools_spellings():
    assert ess("verify", "diff", *PAIR, "--compatibility").stdout == ess("diff", *PAIR).stdout
    assert answer("specify", "compile", "--path", PAIR[1]) == answer("compile", PAIR[1])


def test_init_writes_a_sound_specification_and_overwrites_nothing(tmp_path):
    assert ess("init", tmp_path, "--system", "acme").exit_code == 0
    assert answer("validate", tmp_path)["warnings"] == []
    assert answer("conform", "synthesize", tmp_path, "--out", tmp_path)["refusals"] == []
    (tmp_path / "system.yaml").unlink()
    assert ess("init", tmp_path).exit_code == 1
    assert not (tmp_path / "system.yaml").exists()


def test_strict_fails_on_a_warning(tmp_path):
    warned = kiln_file(tmp_path / "k.yaml", "height > 50", "height < 0")
    assert [ess("validate", warned, *flags).exit_code for flags in ([], ["--strict"])] == [0, 4]
    assert ess("validate", EXAMPLES / "library", "--strict").exit_code == 0
