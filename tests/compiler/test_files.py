"""Which files are read, and files as people really save them."""

import shutil
import unicodedata

import pytest

import ess
from ess.compiler import load_texts
from ess.model import canonical
from tests.support import EXAMPLES, KILN, LIBRARY, kiln, replaced

ACCENTED = replaced(KILN, "the pot cracks", "le pot se fêle")
SAVED = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "bom": lambda text: "\ufeff" + text,
    "trailing spaces": lambda text: text.replace("\n", "  \n"),
    "blank lines": lambda text: text.replace("\n", "\n\n"),
    "document markers": lambda text: f"%YAML 1.2\n---\n{text}...\n",
    "closing marker": lambda text: f"---\n{text}---\n",
    "no last line end": str.rstrip,
}


def refusal(path):
    with pytest.raises(ess.SpecificationError) as raised:
        ess.load(path)
    return str(raised.value)


@pytest.fixture
def library(tmp_path):
    return shutil.copytree(LIBRARY, tmp_path / "bibliothèque du coin")


@pytest.mark.parametrize("how", SAVED)
def test_a_file_as_an_editor_saves_it_is_the_same(how, tmp_path):
    (tmp_path / "k.yaml").write_bytes(SAVED[how](ACCENTED).encode())
    assert ess.load(tmp_path / "k.yaml").digest == kiln("the pot cracks", "le pot se fêle").digest


@pytest.mark.parametrize("how", SAVED)
def test_so_is_a_manifest(how, library):
    manifest = library / "ess-inputs.yaml"
    manifest.write_bytes(SAVED[how](manifest.read_text()).encode())
    assert ess.load(library) == ess.load(LIBRARY)


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_another_encoding_is_named(encoding, tmp_path):
    (tmp_path / "k.yaml").write_bytes(ACCENTED.encode(encoding))
    assert "save the file as UTF-8" in refusal(tmp_path / "k.yaml")


def test_words_that_yaml_would_convert_stay_as_typed():
    words = ["NO", "on", "1.10", "010", "2026-01-01", "y"]
    assert kiln("Raw]", f"Raw, {', '.join(words)}]").types["k.s.Glaze"].body.names[3:] == words


def test_aliases_and_merges_equal_their_expansion():
    merged = kiln(
        "{name: twice, wrong_state: true, error: k.s.Done}",
        "{<<: *late, name: twice}",
        "- {name: too-late,",
        "- &late {name: too-late,",
    )
    assert merged.digest == kiln().digest


def test_spelled_out_defaults_are_equal_and_move_only_the_digest():
    spelled = kiln(
        "{name: k.s.Aired}", "{name: k.s.Aired, naming: {wire: Aired}}", "height >= 1", "height>=1"
    )
    assert spelled == kiln()
    assert spelled.digest != kiln().digest


def test_the_core_digest_never_moves():
    model = ess.load(EXAMPLES / "revision-pair/before")
    assert model.digest == "fdf9f52cb1515c46dddb3521a09d2537e59d3a115dc4807601b8f40376a279f3"
    assert list(canonical.document(model))[:5] == ["system", "version", "naming", "summary", "domains"]


def test_a_manifest_reads_only_what_it_lists(library):
    (library / "junk.yaml").write_text("[")
    assert ess.load(library) == ess.load(LIBRARY)


@pytest.mark.parametrize(
    ("new", "words"),
    [
        ("../wiring.yaml", "cannot be listed"),
        ("gone.yaml", "no file `gone.yaml`"),
        ("wiring.yaml, wiring.yaml", "listed twice"),
        ("link.yaml", "symbolic link"),
    ],
)
def test_a_bad_manifest_is_never_a_reason_to_scan(new, words, library):
    (library / "link.yaml").symlink_to("wiring.yaml")
    manifest = library / "ess-inputs.yaml"
    manifest.write_text(manifest.read_text().replace("wiring.yaml", new))
    assert words in refusal(library)
    assert "ess-inputs.yaml:2" in refusal(library)


def test_without_a_manifest_a_file_of_another_format_is_left_alone(library):
    from ess.compiler import Compiler, tree_at

    (library / "ess-inputs.yaml").unlink()
    (library / "notices.yaml").rename(library / "NOTICES.YML")
    (library / "story.yaml").write_text("format: ess-scenario/1\nsteps: []\n")
    compiled = Compiler().compile(tree_at(library))
    assert compiled.model == ess.load(LIBRARY)
    assert [each.code for each in compiled.warnings] == ["foreign_file"]


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({}, "neither `system.yaml`"),
        ({"system.yaml": ""}, "no file has a `system`"),
        ({"system.yaml": "sytem: a"}, "is `sytem` meant"),
        ({"system.yaml": "system: a", "b.yaml": "system: b"}, "second system"),
        ({"system.yaml": "system: a\nformat: ess-1"}, "such as `ess/1`"),
        ({"system.yaml": "system: a", "b.yaml": "- 1"}, "expected a mapping"),
        ({"system.yaml": "system: a\n\tdomain: b"}, "system.yaml:2"),
        ({"system.yaml": "system: a\n---\nsystem: b"}, "one YAML document"),
    ],
)
def test_what_is_no_specification_is_refused(files, words, tmp_path):
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert words in refusal(tmp_path)


def test_accents_that_are_only_encoded_otherwise_are_a_change_that_says_so():
    composed, decomposed = (
        load_texts({"k.yaml": unicodedata.normalize(form, ACCENTED)}) for form in ("NFC", "NFD")
    )
    (change,) = ess.diff(composed, decomposed)
    assert change.sentence.endswith("(they differ only in how accents are encoded)")
