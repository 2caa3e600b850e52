"""What the rarer constructs compile to, and the mistakes in them that are refused."""

import re

import pytest

import ess
from ess.compiler import Compiler, Tolerance, load_texts
from ess.compiler.predicates import read_predicate
from ess.compiler.trees import Texts
from ess.logic.lint import lint
from ess.model.canonical.parts import predicate
from ess.model.spelling import spell, spell_source
from tests.support import DEPOT, KILN, ROOT, depot, kiln, replaced

KILOS = 'type: Decimal, expr: "round(grams / 1000, 1, half_up)"'
HEAVY = "grams > size.most_grams"
LOAD = "{expr: row.load + input.grams}"
LEAVING = "instances: {where: van == input.van}"


def compiled(text, tolerance=Tolerance.STRICT):
    return Compiler().compile(Texts({"a.yaml": text}), tolerance)


@pytest.mark.parametrize(
    ("type_name", "written", "read"),
    [
        ("Integer", "grams - 1 - (2 - grams) * -3", "grams - 1 - (2 - grams) * -3"),
        ("Integer", "grams - (1 - grams)", "grams - (1 - grams)"),
        ("Integer", "((grams*2))+notes.count", "grams * 2 + notes.count"),
        ("Integer", "-(grams + 1)", "-(grams + 1)"),
        ("Integer", "max(0, grams, 5)", "max(max(0, grams), 5)"),
        ("Integer", "round(grams / 3, 0, down)", 'round(grams / 3, 0, "down")'),
        ("Decimal", "coalesce(1 / grams, 0.50)", "coalesce(1 / grams, 0.5)"),
        ("Duration", "2h - 90s", '"PT7200S" - "PT90S"'),
        ("String", "coalesce(code, 'none')", 'coalesce(code, "none")'),
        ("String", "base64url(sha256(sender))", "base64url(sha256(sender))"),
    ],
)
def test_a_calculation(type_name, written, read):
    view = depot(KILOS, f'type: {type_name}, expr: "{written}"').views["d.p.Parcels"]
    assert spell_source(view.computed["kilos"]) == read


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ("size.most_grams < 500", "size in [Letter]"),
        ("size.by_hand != false", "size in [Letter]"),
        ("not defined(size.by_hand)", "not size in [Letter]"),
        (HEAVY, "(size in [Letter] and grams > 100) or (size in [Crate] and grams > 9000)"),
        (
            "size.most_grams <= grams",
            "(size in [Letter] and grams >= 100) or (size in [Crate] and grams >= 9000)",
        ),
        (
            "{street.line: {in_ignore_case: [Öd, B]}}",
            'folded(street.line) == "Öd" or folded(street.line) == "b"',
        ),
        ('"coalesce(street.floor, 0) > grams + 2"', "coalesce(street.floor, 0) > grams + 2"),
        (
            '{"coalesce(street.floor, 0)": [1, 2]}',
            "coalesce(street.floor, 0) == 1 or coalesce(street.floor, 0) == 2",
        ),
        (
            "street.line == base64url(ascii(caller.account))",
            "street.line == base64url(ascii(caller.account))",
        ),
        (
            '{window: {at: now, days: [sun, mon], from: "21:00", to: "03:30", offset: "-05:30"}}',
            "now is on mon or sun from 21:00 to 03:30 at -05:30",
        ),
    ],
)
def test_a_guard_and_its_form_in_a_suite(written, read):
    guard = depot(HEAVY, written).commands["d.p.Accept"].outcomes[0].condition.when
    assert spell(guard) == read
    assert read_predicate(predicate(guard)) == guard


def test_a_move_that_changes_the_state_or_does_not():
    def states(changes):
        command = depot("when_state_changes: true", f"when_state_changes: {changes}").commands["d.p.Lose"]
        return command.outcomes[0].condition.subject_states

    assert (states("true"), states("false")) == (("Held",), ("Lost",))


def test_a_new_identity_comes_from_an_event_the_input_or_the_response():
    creations = [kiln().commands["k.s.Throw"], *map(depot().commands.get, ("d.p.AddVan", "d.p.Accept"))]
    assert [each.outcomes[-1].effect.identity_in for each in creations] == ["event", "input", "response"]


MISTAKES = [
    (LOAD, "{expr: banana}", "no `banana`"),
    (LOAD, "{expr: grams}", "write `input.grams`"),
    (LOAD, "{expr: row.load +}", "found its end"),
    (LOAD, "{expr: row.load > 1}", "an outcome for each case"),
    (LOAD, "{expr: row.load / 2}", "round("),
    (LOAD, "{expr: row.load + row.plate}", "does not take"),
    (LOAD, "{expr: input.street.floor}", "coalesce("),
    (LOAD, "{expr: subject.grams}", "no stored row"),
    (LOAD, "{expr: now}", "{generated: true}"),
    (LOAD, "{expr: sqrt(row.load)}", "no function `sqrt`"),
    (LOAD, f"{{expr: {'1 + ' * 100}1}}", "limit of 200"),
    (LOAD, "{increment: 1}", "row.<field> + 1"),
    (LOAD, "row.load", "{expr: row.load}"),
    ("entity: d.p.Van, where: van == input.van", "entity: Van, where: always", "in full: `d.p.Van`"),
    (" where: van == input.van, sets", " sets", "has a `where`"),
    ("moves: d.p.Parcel.lose, sets: {grams", "moves: d.p.Parcel.drop, sets: {grams", "no transition `drop`"),
    ("instance: r.parcel", "instance: r.grams", "the identity of"),
    ("by: r.parcel", "by: r.grams", "repeated: last_wins"),
    (", by: r.parcel", "", "cannot tell items apart"),
    (LEAVING, f"{LEAVING}\n        instance: van", "cannot go with `instance`"),
    (
        "- name: left\n",
        "- {name: idle, accepts: nothing}\n      - name: left\n        external: a strike\n",
        "no condition but `when`",
    ),
    (LEAVING, "instances: {where: \"coalesce(code, '') == a\"}", "a command's guards"),
    ("each: changed", "each: changed, when_state: Out", "cannot start from `Out`"),
    ("{count: changed}", "{changed: grams}", "`each: changed`"),
    ("{generated: true, present: true}", "{generated: true, present: false}", "none of the forms"),
    ("{payload: d.p.Noted.code}", "{payload: d.p.Noted.cod}", "did you mean `d.p.Noted.code`"),
    ("{append: input.text}", "{append: input.parcel}", "the list holds `String`"),
    ("{append: input.text}", "{remove: input.text}", "make the items an entity"),
    ("notes: []", "notes: {append: input.grams}", "a row that exists"),
    ("{missing: input.vans}", "{missing: input.least}", "on a list"),
    ("{caller: account}", '"caller.account"', "{caller: account}"),
    ("{caller: account}", "caller.acount", "{caller: acount}"),
    ("p.van == van", "p.grams > 0", "tie the row"),
    ("compensates: true, ", "", "`compensates`"),
    ("replays: lost", "replays: gone", "no earlier success"),
    ("[receipt]", "[parcel]", "no required `String`"),
    ("        returns: true\n        one_time_response: [receipt]\n", "", "needs `returns: true`"),
    ("where: door == input.renamed", "where: door == input.door", "no refusal has"),
    (
        "when_state_changes: true, moves: d.p.Parcel.lose",
        "when_state_changes: false, moves: d.p.Parcel.send",
        "in no state",
    ),
    ("{text: a-note}", "{parcel: a-note}", "a say in the outcome"),
    ("Janitor, system: true,", "Janitor,", "only `system` actors"),
    ("PT30S", "30s", "`PT30S`"),
    (HEAVY, "grams * 2 > 5", "no arithmetic"),
    (HEAVY, "grams > grams - grams", "`grams - grams` calculates"),
    (HEAVY, "van.load > 5", "it is an identity"),
    (HEAVY, "{street.line: {contains: caller.account}}", "`contains: {fact: caller.account}`"),
    ("van.load > 0", "{notes: {contains: urgent}}", "`exists: {in: notes"),
    ("when_subject_state: Lost", "when_subject: state == Lost", "`predicate`"),
    (HEAVY, "size > Letter", "any_of"),
    (HEAVY, "size.least_grams > 1", "did you mean `most_grams`"),
    (HEAVY, "{street.line: {matches: a}}", "`starts_with`"),
    (HEAVY, "{street.line: caller.account}", "read as text"),
    (HEAVY, "! defined(street)", "negate with `not`"),
    ('[none, ""]', '[" none"]', "no trimmed text"),
    ("offset: Z", "offset: Europe/Oslo", "no names of zones"),
    ("{most_grams: 9000}", "{}", "`most_grams` of `Crate` has no value"),
    ("    ordered: true\n", "", "`ordered: true`"),
    ("shorthand: line", "shorthand: floor", "only required field"),
    ("{name: floor,", "{name: floor, wire: line,", "both spelt `line`"),
    ("{name: floor,", "{name: floor, min: 0,", "a newtype with `invariants`"),
    (
        "plate, type: Optional<String>, field",
        "plate, type: String, field",
        "make the field `Optional<String>`",
    ),
    ("van.load > 0", "van.lode > 0", "did you mean `load`"),
    ("sender == caller.account", "sender == caller.name", "every actor"),
    ("filter: van == param.van", "filter: van != param.van", "`absent` needs the filter"),
    ("commands: [d.p.Leave], groups", "groups", "placed 0 times"),
    ("value: 4", "value: 4, required: false", "unless its type is `Optional`"),
    ("form: time", "form: level", "has a `view`"),
    ("event.kind == weight", "event.kind > a", "only presence"),
    ("excluding: [heavy]", "excluding: [chosen]", "no earlier selection"),
    ("context.scanner", "context.scaner", "did you mean `scanner`"),
    ("except: [full]", "except: []", "exactly one policy"),
]


@pytest.mark.parametrize(
    ("old", "new", "words"), MISTAKES, ids=[each[1][:40] or each[0][:40] for each in MISTAKES]
)
def test_a_mistake_is_refused_and_is_still_a_change_when_tolerated(old, new, words):
    text = replaced(DEPOT, old, new)
    with pytest.raises(ess.SpecificationError) as refused:
        compiled(text)
    assert words in str(refused.value.diagnostics[0])
    assert refused.value.diagnostics[0].location.line > 1
    if "limit" not in words:
        tolerated = compiled(text, Tolerance.LENIENT)
        assert any(words in str(each) for each in tolerated.warnings)
        assert tolerated.model.digest != depot().digest


@pytest.mark.parametrize(
    ("swaps", "code"),
    [
        (("ess/37", "ess/15"), "format_too_low"),
        (("ess/37", "ess/39"), "unknown_format"),
        (("pot: {generated: true}, ", ""), "unmapped_field"),
        (("external: the pot cracks", "when_subject: {predicate: tag == tab}"), "undecided_guard"),
        (
            (
                "- {name: quiet,",
                "- {name: low, when: level < 1, returns: true}\n"
                "      - {name: off, when: level < -5, error: k.s.Done}\n      - {name: quiet,",
                "level == 0",
                "level == 7",
            ),
            "written_order",
        ),
    ],
)
def test_a_rule_that_leaves_the_meaning_plain_only_warns(swaps, code):
    found = compiled(replaced(KILN, *swaps))
    assert {each.code for each in (*found.warnings, *lint(found.model))} == {code}


def test_a_format_that_we_do_not_know_still_refuses_an_unknown_name_that_no_key_explains():
    typo = replaced(KILN, "ess/37", "ess/99", "size.height > 50", "size.hight > 50")
    with pytest.raises(ess.SpecificationError, match="did you mean `height`"):
        compiled(typo)
    assert compiled(replaced(typo, "name: k.s.Size\n", "name: k.s.Size\n    derived: [hight]\n")).warnings


def test_only_the_old_side_may_name_a_declaration_that_is_missing():
    text = replaced(KILN, "may: [k.s.Fire]", "may: [k.s.Fly]")
    with pytest.raises(ess.SpecificationError):
        load_texts({"a.yaml": text}, lenient=True)
    assert [each.code for each in compiled(text, Tolerance.EARLIER).warnings] == ["undeclared_reference"]


def test_a_file_that_the_manifest_leaves_out_is_mentioned():
    manifest = "{format: ess-inputs/1, specification: [a.yaml], scenarios: []}"
    others = {"b.yaml": "{domain: k.s, actors: [{name: k.s.Any}]}", "copy.yaml": KILN, "ci.yaml": "steps: ["}
    (warning,) = Compiler().compile(Texts({"ess-inputs.yaml": manifest, "a.yaml": KILN, **others})).warnings
    assert "`b.yaml`" in warning.message


@pytest.mark.parametrize(
    ("swap", "is_inert"),
    [
        (("binary: depot", "binary: parcels"), True),
        (("On the road.", "Gone."), True),
        (("by_hand: true", "by_hand: false"), True),
        (("ess/38", "ess/37"), True),
        (("most_grams: 100", "most_grams: 200"), False),
        (("ess/38", "ess/26"), False),
        (("ess/38", "ess/39"), False),
        (("PT1H", "PT2H"), False),
    ],
)
def test_what_no_scenario_can_observe_is_inert_and_still_moves_the_digest(swap, is_inert):
    changes = ess.diff(depot(), depot(*swap), prove=False).changes
    assert changes
    assert all(each.is_inert for each in changes) == is_inert
    assert depot().digest != depot(*swap).digest


def test_the_guide_quotes_its_rarer_examples_from_files_that_compile():
    guide = (ROOT / "docs/language.md").read_text(encoding="utf-8")
    section = guide[guide.index("## Rarer constructs") : guide.index("## Files")]
    cells = re.findall(r"^\| (`.+?`) \|", section, re.MULTILINE)
    examples = [each for cell in cells for each in re.findall("`(.+?)`", cell)]
    assert len(examples) > 30
    assert [each for each in examples if each not in DEPOT + KILN] == []
