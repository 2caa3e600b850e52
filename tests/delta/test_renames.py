"""A change that is grouped under a rename is read less closely, so only what follows from it may be."""

import ess
from ess.compiler import load_texts
from ess.delta import Verdict
from ess.delta.authority import widening
from ess.delta.renames import likely_renames
from tests.support import KILN, kiln, replaced


def renamed(names, *swaps):
    """The renames, and the ids of the changes that stand outside them."""
    text = replaced(KILN, *swaps)
    for old, new in names.items():
        text = text.replace(old, new)
    delta = ess.diff(kiln(), load_texts({"kiln.yaml": text}), prove=False)
    found = likely_renames(delta)
    grouped = {change for each in found for change in each.changes}
    return {each.before: each.after for each in found}, [c.id for c in delta if c not in grouped]


def test_all_that_follows_from_a_rename_is_grouped():
    for names in ({"k.s.Shelf": "k.s.Rack"}, {"k.s.Fire]": "k.s.Bake]", "k.s.Fire\n": "k.s.Bake\n"}):
        pairs, rest = renamed(names)
        assert (len(pairs), rest) == (1, [])
    assert renamed({"k.s.Glaze": "k.s.Coat"}) == ({"k.s.Glaze": "k.s.Coat"}, [])


def test_a_declaration_that_differs_in_anything_else_is_no_rename():
    assert renamed({"k.s.Size": "k.s.Bulk"}, "height >= 1", "height >= 2")[0] == {}
    assert renamed({"k.s.Clay": "k.s.Mud"}, "Bought: Integer", "Bought: Decimal")[0] == {}
    assert (
        renamed(
            {"k.s.Row": "k.s.Line"},
            "fields: [{name: pot, type: k.s.PotId}]}",
            "fields: [{name: firings, type: Integer}]}",
        )[0]
        == {}
    )


def test_a_grant_that_is_new_is_not_hidden_by_the_rename_of_its_command():
    names = {"k.s.Fire]": "k.s.Bake]", "k.s.Fire\n": "k.s.Bake\n"}
    _, rest = renamed(names, "k.s.Throw, k.s.Air]", "k.s.Throw, k.s.Air, k.s.Fire]")
    assert rest == ["actor/k.s.Potter/grant-added/k.s.Bake"]


def test_a_change_that_holds_the_new_name_and_more_is_not_hidden():
    _, rest = renamed({"k.s.Glaze": "k.s.Coat"}, "Optional<k.s.Glaze>", "Optional<List<k.s.Glaze>>")
    assert rest == ["command/k.s.Ping/input-type-changed/about"]


def test_of_several_that_are_alike_none_is_guessed():
    assert renamed({"k.s.TooTall": "k.s.TooBig", "k.s.Cracked": "k.s.Split"})[0] == {}


def input_renamed(wire, *more):
    swaps = (
        "{type: k.s.Glaze, name: glaze}",
        f"{{type: k.s.Glaze, name: coat{wire}}}",
        "glaze: input.glaze, f",
        "glaze: input.coat, f",
    )
    return ess.diff(kiln(), kiln(*swaps, "glaze: input.glaze}}", "glaze: input.coat}}", *more))


def harmful(delta):
    return [each.kind for each in delta if len(each.compatibility.dimensions(Verdict.COMPATIBLE)) < 3]


def test_a_renamed_input_is_one_rename_with_what_follows_from_it():
    delta = input_renamed("")
    (rename,) = likely_renames(delta)
    assert (rename.category, rename.before, rename.after) == ("input", "glaze", "coat")
    assert {"input-added", "input-removed"} <= {each.kind for each in rename.changes}
    assert {"input-added", "input-removed"} <= set(harmful(delta))


def test_a_rename_that_keeps_the_wire_spelling_breaks_nobody_and_hides_nothing():
    assert harmful(input_renamed(", wire: glaze")) == []
    stricter = input_renamed(", wire: glaze", "height > 50", "height > 40")
    assert harmful(stricter) == ["outcome-condition-changed"]


def test_a_variant_that_keeps_its_spelling_neither_breaks_nor_widens():
    base = ("size.height > 50", "glaze == Raw")
    delta = ess.diff(kiln(*base), kiln(*base, "Raw]", "{name: Bare, wire: Raw}]", "== Raw", "== Bare"))
    assert len(delta) == 3 and harmful(delta) == []
    assert [widening(delta, each) for each in delta] == [None] * 3
    assert [len(each.changes) for each in likely_renames(delta)] == [3]


def test_text_that_reads_like_the_variant_is_not_renamed_with_it():
    base = ("size.height > 50", "[defined(note), note == Raw]")
    delta = ess.diff(
        kiln(*base), kiln(*base, "Gloss, Raw]", "Gloss, {name: Bare, wire: Raw}]", "== Raw", "== Bare")
    )
    assert harmful(delta) == ["outcome-condition-changed"]
