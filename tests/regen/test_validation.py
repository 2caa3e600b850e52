import pytest

from ess.regen.project import Project
from ess.regen.status import survey
from tests.regen.support import AGENT
from tests.support import KILN, ess


@pytest.fixture
def tree(folder):
    folder.node("top", "# Public\n## Rules\n")
    folder.node("other", "# Public\n## Rules\n")
    folder.put("latin.txt", b"caf\xe9")
    folder.put("../outside.txt", "secret")
    (folder.root / "away").symlink_to(folder.root.parent)
    return folder


@pytest.mark.parametrize(
    "name",
    [
        "SPEC/nowhere",
        "SPEC/other(Nothing)",
        "SPEC/other(Rules)x",
        "SPEC/top",
        "SPEC/top/leaf",
        "ROOT/other",
        "ARTIFACT/other",
        "ARTIFACT/other(Rules)",
        "EXTERNAL/absent.txt",
        "EXTERNAL/latin.txt",
        "EXTERNAL/code-from-spec",
        "EXTERNAL/../outside.txt",
        "EXTERNAL/away/outside.txt",
        "EXTERNAL/a\nb",
    ],
)
def test_a_bad_dependency_is_an_error(tree, name):
    tree.node("top/leaf", output="o", depends_on=[name])
    assert ("SPEC/top/leaf", 3, "dependency_targets") in tree.errors()
    assert "top/leaf/_node.md:3:" in tree.refusal("chain", "SPEC/top/leaf")


def test_a_bad_input_is_an_error(tree):
    tree.node("top/leaf", input="SPEC/other(Nothing)")
    assert tree.errors() == [("SPEC/top/leaf", 2, "input_target")]


def test_an_unmatched_qualifier_is_an_error_even_where_it_adds_nothing(tree):
    tree.node("top/leaf", output="o", depends_on=["SPEC/other"])
    tree.ok("write", "o", stdin="x")
    tree.node("top/leaf", output="o", depends_on=["SPEC/other", "SPEC/other(Nothing)"])
    assert tree.errors() == [("SPEC/top/leaf", 3, "dependency_targets")]
    assert tree.regen("status").exit_code == 1


@pytest.mark.parametrize(
    "output",
    [
        *[
            "",
            ".",
            "src/",
            "/tmp/x",
            "../x",
            "a/../../x",
            "away/x",
            "c:x",
            "a\\b",
            "a;b",
            "a\nb",
            ".git/config",
        ],
        *["code-from-spec/.manifest", "code-from-spec/other/_node.md"],
    ],
)
def test_a_bad_output_is_an_error_and_is_never_written(tree, output):
    tree.node("top/leaf", output=output)
    assert tree.errors() == [("SPEC/top/leaf", 2, "output_paths")]
    assert "output_paths" in tree.refusal("write", "SPEC/top/leaf", "--force", stdin="x")
    assert sorted(path.name for path in tree.root.parent.iterdir()) == ["outside.txt", "project"]


@pytest.mark.parametrize("spelling", ["src/o.txt", "./src/x/../o.txt", "SRC/O.TXT", "alias/o.txt"])
def test_two_nodes_may_not_share_an_output(tree, spelling):
    (tree.root / "alias").symlink_to("src")
    tree.node("top/one", output="src/o.txt")
    tree.node("top/two", output=spelling)
    assert tree.errors() == [("SPEC/top/one", 2, "output_paths"), ("SPEC/top/two", 2, "output_paths")]
    assert "also the output of SPEC/top/two" in tree.refusal("write", "SPEC/top/one", stdin="x")


@pytest.mark.parametrize(
    ("field", "name", "output"),
    [
        ("input", "EXTERNAL/spec/notes.txt", "spec/./notes.txt"),
        ("depends_on", "EXTERNAL/link", "spec/notes.txt"),
        ("depends_on", "ESS/spec", "spec/system.yaml"),
    ],
)
def test_an_output_may_not_replace_what_its_node_reads(tree, field, name, output):
    tree.put("spec/notes.txt", "mine")
    tree.put("spec/system.yaml", KILN)
    (tree.root / "link").symlink_to("spec/notes.txt")
    tree.node("top/leaf", output=output, **{field: name})
    assert "would replace that input" in tree.refusal("write", "SPEC/top/leaf", "--force", stdin="x")


def test_only_a_leaf_has_fields_or_instructions(tree):
    tree.node("top", "# Agent\n", output="o")
    tree.node("top/leaf")
    assert tree.errors() == [("SPEC/top", 2, "leaf_only_fields"), ("SPEC/top", 5, "leaf_only_agent")]


def test_every_folder_is_a_node_but_for_dot_folders(tree):
    tree.put("code-from-spec/.tools/deep/x", "")
    tree.put("code-from-spec/top/notes.txt", "")
    tree.node("gap/leaf")
    tree.node("semi;colon")
    assert tree.errors() == [("SPEC/gap", 1, "missing_node_md"), ("SPEC/semi;colon", 1, "scan")]


def test_a_link_in_the_tree_stops_everything(tree):
    tree.node("top/leaf", output="o")
    (tree.tree / "link").symlink_to("top")
    assert tree.errors() == [("", 1, "scan")]
    assert "may not hold a link" in tree.refusal("chain", "SPEC/top/leaf")


def test_no_tree_and_an_empty_tree_are_refused(folder, tmp_path):
    assert "no `code-from-spec` folder" in ess("regen", "status", "--root", tmp_path).stderr
    folder.tree.mkdir(parents=True)
    assert folder.errors() == [("", 1, "scan")]


def test_every_cycle_is_listed_and_nothing_runs(folder):
    folder.node("a", depends_on=["ARTIFACT/b"], output="a")
    folder.node("b", output="b", input="ARTIFACT/a")
    folder.node("c", depends_on=["ARTIFACT/c"], output="c")
    folder.node("bystander", depends_on=["SPEC/a"])
    assert folder.errors() == [("SPEC/a", 2, "ranking"), ("SPEC/b", 3, "ranking"), ("SPEC/c", 2, "ranking")]
    assert "a cycle" in folder.refusal("run", "--agent", AGENT)


def test_ranks_follow_parents_dependencies_and_artifacts(parcels):
    ranks = survey(Project(parcels.root)).outline.ranks
    leaves = {name: ranks[f"SPEC/{name}"] for name in ("glossary", "parcels/rates", "parcels/quote")}
    assert leaves == {"glossary": 0, "parcels/rates": 1, "parcels/quote": 3}


def test_a_broken_node_stops_only_the_chains_that_hold_it(parcels):
    parcels.edit_node("glossary", "## Zones", "Zones")
    assert "glossary/_node.md:7: public_subsection_required" in parcels.refusal("chain", "SPEC/parcels/quote")
    assert "<chain>" in parcels.ok("chain", "SPEC/parcels/leaflet")


def test_a_message_cannot_steer_the_terminal(tree):
    tree.node("top/leaf", "# \x1b]0;title\x07\u202e\n", output="o")
    assert "\\x1b]0;title\\x07\\u202e" in tree.regen("status").stdout
    assert "\\x1b]0;title\\x07\\u202e" in tree.refusal("chain", "SPEC/top/leaf")
