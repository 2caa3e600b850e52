"""An author's mistake is one error, on its line, with a stable code and the word at fault."""

import pytest

from ess import SpecificationError
from ess.compiler import Compiler, Tolerance, load_texts
from ess.compiler.trees import Texts
from tests.support import KILN, kiln, replaced

CORE = replaced(KILN, "ess/37", "ess/1")
MISTAKES = [
    ("invariants: [firings", "invarients: [firings", "unknown_key", "did you mean `invariants`"),
    ("height, type: Integer", "height, type: Intger", "invalid_type", "did you mean `Integer`"),
    ("of: Uuid", "of: Set<Uuid>", "invalid_type", "Set"),
    ("of: Bytes", 'of: "Map<k.s.Size, String>"', "invalid_type", "key of a `Map`"),
    ("note, type: Optional<String>", "note, type: Map<String, String>", "invalid_yaml", "quote it"),
    ("note, type: Optional<String>", "note, type: k.s.Glace", "undeclared_reference", "`k.s.Glaze`"),
    ("name: note,", "name: note, name: other,", "duplicate_key", "`name`"),
    ("name: note,", "name: size,", "duplicate_declaration", "`size`"),
    ("name: note,", "name: 9note,", "invalid_name", "9note"),
    ("Gloss, Raw]", "Gloss, Gloss]", "duplicate_declaration", "Gloss"),
    ("Raw]", "{name: Raw, wire: Matte}]", "conflicting_declaration", "Matte"),
    ("of: Bytes", "of: k.s.Spare", "type_without_value", "k.s.Spare"),
    ("prefix: t", "prefix: x", "conflicting_declaration", "alphabet"),
    ("of: Bytes", "of: Bytes, prefix: a", "type_mismatch", "prefix"),
    ("name: height,", "name: height, presence: null_when_absent,", "type_mismatch", "presence"),
    ("{name: k.s.Cracked}", "{name: k.s.Cracked}, {name: k.s.Done}", "duplicate_declaration", "k.s.Done"),
    ("{name: k.s.Cracked}", "{name: k.s.Cracked}, {name: j.Odd}", "misplaced_declaration", "j.Odd"),
    ("version: v1", "version: one", "invalid_header", "one"),
    ("version: v1", "domains: [k.s, k.ghost]", "undeclared_reference", "k.ghost"),
    ("initial: Wet", "initial: Wett", "unknown_state", "did you mean `Wet`"),
    ("from: [Wet], to: Dry", "from: [Wet], to: Dri", "unknown_state", "Dri"),
    ("states: [Up], terminal: [Up]", "states: [Up, Down], terminal: [Up, Down]", "unreachable_state", "Down"),
    ("terminal: [Fired]", "terminal: []", "dead_end_state", "Fired"),
    ("terminal: [Up]", "transitions: [{name: dust, from: [Up], to: Up}]", "unused_transition", "dust"),
    ("[firings >= 0]", "[firngs >= 0]", "unknown_field", "did you mean `firings`"),
    ("size.height > 50", "size.hight > 50", "unknown_field", "did you mean `height`"),
    ("size.height > 50", "size.height > tall", "type_mismatch", "tall"),
    ("size.height > 50", "glaze == Glos", "type_mismatch", "did you mean `Gloss`"),
    ("size.height > 50", "glaze > Gloss", "type_mismatch", "no order"),
    ("size.height > 50", "size.height > 5 and note", "invalid_predicate", "`and`"),
    ("when: size.height > 50, ", "", "conflicting_declaration", "default"),
    ("{name: pong,", "{name: pong, when: level > 0,", "non_exhaustive_branches", "k.s.Ping"),
    ("error: k.s.TooTall", "error: k.s.TooTall, emits: [k.s.Aired]", "conflicting_declaration", "too-tall"),
    ("pong, returns: true", "pong", "empty_change", "pong"),
    ("emits: [k.s.PotFired]", "emits: [k.s.PotFried]", "undeclared_reference", "`k.s.PotFired`"),
    ("moves: k.s.Pot.fire", "moves: k.s.Pot.frie", "undeclared_reference", "did you mean `fire`"),
    ("soak, instance: pot", "soak", "missing_key", "instance"),
    ("soak, instance: pot", "soak, instance: pots", "unknown_field", "pots"),
    ("when_subject_state: Wet", "when_subject_state: Fired", "conflicting_declaration", "Fired"),
    ("glaze: input.glaze}}", "glace: input.glaze}}", "unknown_field", "glace"),
    ("glaze: input.glaze}}", "glaze: input.size}}", "type_mismatch", "conversion"),
    ("glaze: input.glaze}}", "glaze: inptu.glaze}}", "misspelled_reference", "`input.glaze`"),
    ("firings: 0}", "firings: many}", "type_mismatch", "many"),
    ("firings: 0}", "firings: {increment: 1}}", "type_mismatch", "increment"),
    ("firings: 0}", "firings: {cleared: true}}", "type_mismatch", "Optional"),
    ("firings: 0}", "firings: {caller: shift}}", "unknown_field", "shift"),
    (
        "quiet, when: level == 0, accepts: nothing",
        "quiet, unknown_instance: true, error: k.s.Done",
        "unreachable_branch",
        "quiet",
    ),
    ("when: level == 0", "when_related: {via: input.level, exists: false}", "type_mismatch", "no entity"),
    ("{type: Integer, name: firings}", "{type: String, name: firings}", "type_mismatch", "firings"),
    ("order_by: [firings]", "order_by: [glaze]", "unknown_field", "glaze"),
    ("source: k.s.Pot, filter", "source: k.s.Pan, filter", "undeclared_reference", "k.s.Pan"),
    ("shape: k.s.Row", "shape: k.s.Glaze", "type_mismatch", "struct"),
    ("shape: k.s.Row", "shape: k.s.Row, params: [{name: p, type: Integer}]", "no_effect", "`p`"),
    ("{count: {}}", "{avg: firings}", "type_mismatch", "Optional<Decimal>"),
    ("may: [k.s.Fire]", "may: [k.s.Aired]", "undeclared_reference", "names an event"),
    ("component: porch,", "component: porch, owns: {domains: [k.s]},", "conflicting_declaration", "k.s"),
    ("mapping: {level: 2}", "mapping: {}", "unmapped_field", "level"),
    ("mapping: {level: 2}", "mapping: {level: event.glaze}", "type_mismatch", "level"),
    ("on_failure: retry", "on_failure: retyr", "invalid_value", "did you mean `retry`"),
    ("on_failure: retry", "on_failure: {retry: {attempts: 1}}", "invalid_value", "attempts"),
    ("{studio: {", "{stable: {", "undeclared_reference", "stable"),
    ("{min: 1}, stateless: true", "{min: 2}, stateless: false", "conflicting_declaration", "stateless"),
    ("input: {level: 1}", "input: {}", "unmapped_field", "level"),
]


def errors(text):
    with pytest.raises(SpecificationError) as raised:
        load_texts({"kiln.yaml": text})
    return raised.value.diagnostics


@pytest.mark.parametrize(("old", "new", "code", "words"), MISTAKES, ids=[each[1][:40] for each in MISTAKES])
def test_one_mistake_is_one_error(old, new, code, words):
    text = replaced(CORE, old, new)
    (error,) = errors(text)
    assert (error.code, error.location.file) == (code, "kiln.yaml")
    assert words in str(error)
    assert error.source_line == text.splitlines()[error.location.line - 1]
    edited_line = CORE[: CORE.index(old)].count("\n") + 1
    assert abs(error.location.line - edited_line) <= 2


def test_all_mistakes_are_reported_in_one_run():
    text = replaced(
        CORE, "initial: Wet", "initial: Damp", "may: [k.s.Fire]", "may: [k.s.Fly]", "of: Uuid", "of: Guid"
    )
    assert [each.code for each in errors(text)] == ["invalid_type", "unknown_state", "undeclared_reference"]


def test_a_name_that_many_places_miss_is_one_error():
    (error,) = errors(replaced(CORE, "{name: k.s.Glaze,", "{name: k.s.Coat,"))
    assert len(error.also_at) == 4


def test_a_broken_file_does_not_make_its_names_missing_elsewhere():
    files = {"system.yaml": "system: k\ntypes: [{name: k.A, kind: newtype, of: k.s.B}]", "b.yaml": "types: ["}
    with pytest.raises(SpecificationError) as raised:
        load_texts(files)
    assert [(each.code, each.location.file) for each in raised.value.diagnostics] == [
        ("invalid_yaml", "b.yaml")
    ]


BREACHES = (
    *("name: 9note,", "states: [Up, Down], terminal: [Up, Down]", "terminal: []", "pong"),
    *("transitions: [{name: dust, from: [Up], to: Up}]", "when_subject_state: Fired"),
    "quiet, unknown_instance: true, error: k.s.Done",
    "shape: k.s.Row, params: [{name: p, type: Integer}]",
    *("component: porch, owns: {domains: [k.s]},", "{min: 2}, stateless: false"),
)
FATAL = (
    *("of: k.s.Spare", "initial: Wett", "note, type: Map<String, String>", "name: note, name: other,"),
    *("{name: k.s.Cracked}, {name: k.s.Done}", "{name: k.s.Cracked}, {name: j.Odd}"),
)


def compiled(text, tolerance=Tolerance.STRICT):
    return Compiler().compile(Texts({"kiln.yaml": text}), tolerance)


@pytest.mark.parametrize(("old", "new", "code", "words"), [each for each in MISTAKES if each[1] not in FATAL])
def test_a_later_format_refuses_what_we_would_guess_and_the_old_side_only_warns(old, new, code, words):
    text = replaced(KILN, old, new)
    found = compiled(text).warnings if new in BREACHES else errors(text)
    assert code in [each.code for each in found]
    earlier = compiled(text, Tolerance.EARLIER)
    assert code in [each.code for each in earlier.warnings]
    assert earlier.model != kiln()


def test_guards_that_cover_an_enum_need_no_default():
    covering = replaced(
        CORE,
        "when: size.height > 50",
        "when: glaze == Raw",
        "creates: k.s.Pot",
        "when: glaze != Raw\n        creates: k.s.Pot",
    )
    assert len(load_texts({"kiln.yaml": covering}).commands["k.s.Throw"].outcomes) == 2
    (error,) = errors(replaced(covering, "glaze != Raw", "glaze == Matte"))
    assert error.code == "non_exhaustive_branches"


def test_an_input_that_a_command_misses_in_many_places_is_one_error():
    (error,) = errors(replaced(CORE, "      - {type: k.s.Glaze, name: glaze}\n", ""))
    assert (error.code, len(error.also_at)) == ("unknown_field", 1)
