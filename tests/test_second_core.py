"""A forked copy gives the answer that the program would, and never outlives its block."""

import os
import signal
import time
from pathlib import Path

import pytest
from click.testing import CliRunner

import ess
from ess import second_core
from ess.cli import loading, main
from ess.compiler import source_file
from ess.compiler.source_file import SourceFile, parse_ahead
from ess.conform import synthesis
from ess.conform.suite_file import suite_pieces
from ess.model.sharing import is_same
from tests.support import PAIR

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")


@pytest.fixture
def copies(monkeypatch):
    """The process ids of those that were made, on a machine of any size. Each takes just the later half."""
    made, fork, program = [], os.fork, os.getpid()
    monkeypatch.setattr(second_core, "is_free", lambda: True)
    monkeypatch.setattr(os, "fork", lambda: made.append(fork()) or made[-1])

    def halving(pair, number):
        return (number < len(pair._items) // 2) == (os.getpid() == program)

    monkeypatch.setattr(second_core._Pair, "_take", halving)
    yield made
    for each in made:
        with pytest.raises(ChildProcessError):
            os.waitpid(each, os.WNOHANG)


def results(work, items=range(4), is_long=True):
    with second_core.mapped(work, items, is_long=is_long) as found:
        return list(found)


def test_a_library_forks_nothing():
    assert set(results(lambda _: os.getpid())) == {os.getpid()}


def test_nor_does_short_work(copies):
    assert results(str, is_long=False) == ["0", "1", "2", "3"]
    assert copies == []


def test_the_copy_does_the_later_items(copies):
    assert results(lambda _: os.getpid()) == [os.getpid()] * 2 + copies * 2


def test_wherever_the_two_meet_each_item_has_its_result(monkeypatch):
    monkeypatch.setattr(second_core, "is_free", lambda: True)
    assert results(str, range(50_000)) == list(map(str, range(50_000)))


@pytest.mark.parametrize("fail", [lambda: 1 / 0, lambda: os.kill(os.getpid(), signal.SIGKILL)])
def test_the_program_does_what_the_copy_could_not(copies, capfd, fail):
    program = os.getpid()
    assert results(lambda item: item if os.getpid() == program or item == 3 else fail()) == [0, 1, 2, 3]
    assert capfd.readouterr() == ("", "")


def test_the_first_error_is_the_one_raised(copies):
    with pytest.raises(KeyError, match="2"):
        results({0: "a", 1: "b"}.__getitem__)


def test_the_program_does_it_all_where_there_can_be_no_copy(copies, monkeypatch):
    def refuse():
        raise BlockingIOError

    monkeypatch.setattr(os, "fork", refuse)
    assert results(abs) == [0, 1, 2, 3]
    assert signal.SIGINT not in signal.pthread_sigmask(signal.SIG_BLOCK, [])


def test_ctrl_c_passes_the_copy_by_and_the_program_ends_it(copies):
    program = os.getpid()

    def interrupted(_):
        if os.getpid() != program:
            os.kill(os.getpid(), signal.SIGINT)
        return os.getpid()

    assert results(interrupted)[-1] == copies[0]
    with pytest.raises(KeyboardInterrupt), second_core.mapped(time.sleep, [600, 600], is_long=True):
        raise KeyboardInterrupt


@pytest.mark.parametrize(
    "text", ["a: &x [1, '1', ~, é]\nb: *x", "a: 1\na: 2", "a: [", "refs: [jira:K-1]", "[" * 128 + "]" * 128]
)
def test_a_file_is_parsed_alike_on_either_core(copies, monkeypatch, text):
    monkeypatch.setattr(source_file, "_WORTH_A_FORK", 1)
    ours, theirs = SourceFile(text), SourceFile(text)
    parse_ahead([ours, theirs])
    assert copies
    assert ours.document == theirs.document
    assert is_same(ours.document.root, theirs.document.root)


@pytest.mark.parametrize(("example", "thorough"), [("kiln.yaml", True), ("shop", False)])
def test_a_suite_is_the_same_bytes_from_either_core(copies, monkeypatch, example, thorough):
    model = ess.load(Path(__file__).parents[1] / "examples" / example)
    alone = list(suite_pieces(ess.synthesize(model, thorough=thorough)))
    monkeypatch.setattr(synthesis, "_WORTH_A_FORK", 1)
    assert list(suite_pieces(ess.synthesize(model, thorough=thorough))) == alone
    assert len(copies) == 1


def test_a_diff_names_the_digests_that_the_copy_worked_out(copies, monkeypatch):
    words = ["diff", "--no-prove", *map(str, PAIR)]
    alone = CliRunner().invoke(main, words)
    monkeypatch.setattr(loading, "_WORTH_A_FORK", 0)
    assert CliRunner().invoke(main, words).output == alone.output
    assert (alone.exit_code, len(copies)) == (0, 2)
    assert f"after   {ess.load(PAIR[-1]).digest}" in alone.output


@pytest.mark.parametrize(
    "verb", [("conform", "synthesize", "--out", "suite.json"), ("impact", "--from", "old")]
)
def test_a_verb_says_the_same_with_a_second_core(copies, monkeypatch, tmp_path, verb):
    text = (Path(__file__).parents[1] / "examples/shop/system.yaml").read_text()
    (tmp_path / "old").write_text(text)
    (tmp_path / "new").write_text(text.replace("quantity > 12", "quantity > 11"))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(synthesis, "_WORTH_A_FORK", 10)

    def said():
        done = CliRunner().invoke(main, [*verb, "new", "--format", "json"])
        return done.exit_code, done.output, [each.read_bytes() for each in tmp_path.glob("*.json")]

    shared = said()
    monkeypatch.setattr(second_core, "is_free", lambda: False)
    assert copies and shared[0] == 0
    assert shared == said()


def test_the_program_writes_the_file_that_the_library_does(tmp_path):
    library = Path(__file__).parents[1] / "examples/library"
    CliRunner().invoke(main, ["conform", "synthesize", str(library), "--out", str(tmp_path)])
    assert (tmp_path / "suite.json").read_bytes() == b"".join(suite_pieces(ess.synthesize(ess.load(library))))
