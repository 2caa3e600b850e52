"""Fuzz a parser with atheris: `python -m tests.fuzz TARGET -max_total_time=300`.

Anything but a result or one of our errors is a bug. Each that was found is a case of `test_fuzzed.py`.
"""

import json
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import atheris
from ruamel.yaml import YAML

with atheris.instrument_imports(include=["ess"]):
    import ess
    from ess.compiler import load_texts
    from ess.compiler.diagnostics import Unreadable
    from ess.compiler.type_expressions import parse_type
    from ess.conform.suite_file import parse_suite, suite_pieces
    from ess.logic.lint import lint
    from ess.target import Interpreter

from tests.support import KILN, LIBRARY, kiln, replaced

ODD_VALUES = [None, True, 0, -1, 10**30, 0.5, "", " ", "a.b", [], {}, [[]], {"": None}]
GUARDED = """
format: ess/%d
system: f
domain: f.d
types: [{name: f.d.E, kind: enum, variants: [A, B]}]
errors: [{name: f.d.No}]
events: [{name: f.d.Yes}]
commands:
  - name: f.d.Go
    input: [{name: n, type: Integer}, {name: d, type: Optional<Decimal>}, {name: s, type: String},
            {name: e, type: f.d.E}, {name: t, type: Timestamp}, {name: xs, type: List<Integer>}]
    outcomes:
      - {name: yes, emits: [f.d.Yes]}
      - name: no
        error: f.d.No
        when: %s
"""


def exercise(before, after):
    """Whatever compiles must also compare and synthesize, and its suite must pass on it."""
    list(lint(after))
    assert all(change.sentence for change in ess.impact(before, after).delta)
    assert not ess.run(ess.synthesize(after), Interpreter(after)).not_passed


def types(data):
    with suppress(Unreadable):
        parsed = parse_type(data.decode(errors="replace"))
        assert parse_type(str(parsed)) == parsed


def predicates(data):
    version = 1 if len(data) % 2 else 37
    after = load_texts({"f.yaml": GUARDED % (version, data.decode(errors="replace"))}, lenient=True)
    exercise(load_texts({"f.yaml": GUARDED % (version, "n > 3")}), after)


def reader(data):
    load_texts({"f.yaml": data.decode(errors="replace")})


def specifications(data):
    exercise(kiln(), load_texts({"f.yaml": spliced(KILN_JSON, data)}, lenient=True))


def suites(data):
    text = data.decode(errors="replace") if data.startswith(b"{") else spliced(SUITE_JSON, data)
    suite = parse_suite(text)
    ess.run(
        parse_suite(b"".join(suite_pieces(suite)).decode()), Interpreter(kiln()), model=kiln(), deadline=0
    )


def places(value):
    """Each (container, key) at or below a value."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


def spliced(text, data):
    """The JSON, with a few parts removed or replaced. Changing bytes seldom gets past a parser."""
    document, dice = json.loads(text), atheris.FuzzedDataProvider(data)
    found = list(places(document))
    for _ in range(dice.ConsumeIntInRange(1, 3)):
        (holder, key), (donor, other) = dice.PickValueInList(found), dice.PickValueInList(DONORS + found)
        with suppress(LookupError):
            match dice.ConsumeIntInRange(0, 3):
                case 0:
                    del holder[key]
                case 1:
                    holder[key] = json.loads(json.dumps(dice.PickValueInList(ODD_VALUES)))
                case how:
                    is_added = how == 2 and isinstance(holder, dict)
                    holder[other if is_added else key] = json.loads(json.dumps(donor[other]))
    return json.dumps(document)


KILN_JSON = json.dumps(YAML(typ="safe").load(KILN))
SUITE_JSON = b"".join(suite_pieces(ess.synthesize(kiln()))).decode()
DONORS = [place for file in sorted(LIBRARY.glob("*.yaml")) for place in places(YAML(typ="safe").load(file))]
SEEDS = {
    types: ["Map<String, List<Optional<a.B>>>"],
    predicates: [
        *("n >= 1", "d < 0.5", 's == "a"', "e != A", "not defined(d)", "t < now - 90m", "xs.count > n + 2"),
        *("{any: [n == 1, {e: [A]}]}", "{s: {starts_with: a}}", "{forall: {in: xs, as: x, that: x > 0}}"),
        *('t > "2026-01-01T00:00:00Z"', "s.utf8_bytes <= 4", "{n: {gte: 1e3, lt: {fact: xs.0}}}"),
    ],
    reader: [KILN, replaced(KILN, "ess/37", "ess/1"), "a: &x {<<: [{b: !!str c}], ? d : [*x]}\n---\n|+\n e"],
    specifications: [],
    suites: [SUITE_JSON],
}


def main():
    target = {each.__name__: each for each in SEEDS}[sys.argv[1]]

    def attempt(data):
        with suppress(ess.EssError):
            target(data)

    with tempfile.TemporaryDirectory() as corpus:
        for number, seed in enumerate(SEEDS[target]):
            Path(corpus, str(number)).write_text(seed, encoding="utf-8")
        atheris.Setup([sys.argv[0], corpus, *sys.argv[2:]], attempt)
        atheris.Fuzz()


if __name__ == "__main__":
    main()
