"""Pairs of large revisions, each large in one way. A pair is two mappings of file names to text."""

from __future__ import annotations

from string import Template

Files = dict[str, str]

_DESK = Template("""\
domain: $d
types:
  - name: $d.TicketId
    kind: newtype
    of: Uuid
  - name: $d.Urgency
    kind: enum
    variants:
      - Low
      - High
entities:
  - name: $d.Ticket
    identity:
      name: id
      type: $d.TicketId
    fields:
      - name: urgency
        type: $d.Urgency
      - name: cost
        type: firm.Cost
    lifecycle:
      initial: New
      states: [New, Taken, Solved, Closed]
      terminal: [Closed]
      transitions:
        - {name: take, from: [New], to: Taken}
        - {name: solve, from: [Taken], to: Solved}
        - {name: close, from: [New, Solved], to: Closed}
views:
  - name: $d.Queue
    source: $d.Ticket
    filter: state != Closed
    fields:
      - name: id
        type: $d.TicketId
      - name: cost
        type: firm.Cost
errors:
  - name: $d.TooDear
  - name: $d.NotNow
actors:
  - name: $d.Agent
    may: [$d.Raise, $d.Take, $d.Solve, $d.Close]
events:
  - name: $d.Changed
    fields:
      - name: id
        type: $d.TicketId
commands:
  - name: $d.Raise
    input:
      - name: urgency
        type: $d.Urgency
      - name: cost
        type: firm.Cost
    outcomes:
      - name: raised
        when: cost.amount <= 100
        creates: $d.Ticket
        instance: id
        sets:
          urgency: input.urgency
          cost: input.cost
        emits: [$d.Changed]
      - name: too-dear
        error: $d.TooDear
""")
_MOVE = Template("""\
  - name: $d.$command
    input:
      - name: id
        type: $d.TicketId
    outcomes:
      - name: done
        moves: $d.Ticket.$move
        instance: id
        emits: [$d.Changed]
        payload:
          $d.Changed:
            id: input.id
      - name: not-now
        wrong_state: true
        error: $d.NotNow
""")
_HEADER = """\
system: firm
types:
  - {name: firm.Currency, kind: enum, variants: [Crown, Florin]}
  - name: firm.Cost
    kind: struct
    fields: [{name: amount, type: Decimal}, {name: currency, type: firm.Currency}]
    invariants: [amount >= 0]
"""


def _desks(count: int) -> Files:
    def desk(name: str) -> str:
        moves = (
            _MOVE.substitute(d=name, command=each, move=each.lower()) for each in ("Take", "Solve", "Close")
        )
        return _DESK.substitute(d=name) + "".join(moves)

    return {"system.yaml": _HEADER} | {f"desk{n}.yaml": desk(f"firm.desk{n}") for n in range(count)}


def _edited(files: Files, names: list[str], old: str, new: str) -> tuple[Files, Files]:
    assert all(old in files[name] for name in names)
    return files, files | {name: files[name].replace(old, new) for name in names}


def wide(domains: int) -> tuple[Files, Files]:
    """One guard changes."""
    return _edited(_desks(domains), ["desk0.yaml"], "<= 100", "<= 90")


def shared_type(domains: int) -> tuple[Files, Files]:
    """A type that everything uses gains a variant."""
    return _edited(_desks(domains), ["system.yaml"], "Florin]", "Florin, Ducat]")


def many_changes(changes: int) -> tuple[Files, Files]:
    """In every domain an enum gains a variant, and the rest of the file is read again."""
    return _edited(
        _desks(changes), [f"desk{n}.yaml" for n in range(changes)], "- High\n", "- High\n      - Top\n"
    )


def type_chain(length: int) -> tuple[Files, Files]:
    """The innermost of a chain of newtypes changes."""
    links = "".join(
        f"  - {{name: firm.Link{n + 1}, kind: newtype, of: firm.Link{n}}}\n" for n in range(length)
    )
    chain = f"  - {{name: firm.Link0, kind: newtype, of: Decimal, invariants: [value < 5000]}}\n{links}"
    header = _HEADER.replace("type: Decimal", f"type: firm.Link{length}") + chain
    return _edited(_desks(1) | {"system.yaml": header}, ["system.yaml"], "< 5000", "< 4000")


def many_states(count: int) -> tuple[Files, Files]:
    """An entity with a row of states and a command for each step, whose suite grows with the cube of that."""
    states = [f"S{n}" for n in range(count)]
    steps = "".join(f"        - {{name: step{n}, from: [S{n}], to: S{n + 1}}}\n" for n in range(count - 1))
    text = _desks(1)["desk0.yaml"].replace(
        "Closed]\n      terminal: [Closed]", f"Closed, {', '.join(states)}]\n      terminal: [{states[-1]}]"
    )
    text = text.replace(
        "to: Closed}\n", f"to: Closed}}\n        - {{name: start, from: [Closed], to: S0}}\n{steps}"
    )
    moves = ["start", *(f"step{n}" for n in range(count - 1))]
    text += "".join(_MOVE.substitute(d="firm.desk0", command=each.title(), move=each) for each in moves)
    return _edited({"system.yaml": _HEADER, "desk0.yaml": text}, ["desk0.yaml"], "<= 100", "<= 90")


def many_refusals(count: int) -> tuple[Files, Files]:
    """One command that checks each of its inputs. Any two checks can fail together, which is a scenario."""
    inputs = ", ".join(f"{{name: box{each}, type: Integer}}" for each in range(count))
    checks = "".join(
        f"      - {{name: bad-{each}, when: box{each} < 0, error: post.form.Wrong}}\n"
        for each in range(count)
    )
    form = (
        "format: ess/37\nsystem: post\ndomain: post.form\nerrors: [{name: post.form.Wrong}]\ncommands:\n"
        f"  - name: post.form.File\n    input: [{inputs}]\n    outcomes:\n{checks}"
        "      - {name: filed, accepts: nothing}\n"
    )
    return _edited({"system.yaml": form}, ["system.yaml"], "box0 < 0", "box0 < 1")
