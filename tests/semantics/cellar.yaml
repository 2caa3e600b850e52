# A wine cellar that uses every construct that has behaviour.
format: ess/38
system: c
domain: c.w
types:
  - {name: c.w.Level, kind: newtype, of: Integer, invariants: [value >= 0, value <= 100]}
  - {name: c.w.Grade, kind: enum, ordered: true, variants: [Table, Fine, Great]}
  - {name: c.w.Line, kind: struct, fields: [{name: cask, type: String}, {name: litres, type: Integer}]}
  - {name: c.w.Tally, kind: struct, fields: [{name: tasted, type: Integer}, {name: by, type: String}]}
entities:
  - name: c.w.Cask
    identity: {name: cask, type: String}
    fields:
      - {name: litres, type: Integer}
      - {name: rack, type: Optional<String>}
      - {name: grade, type: Optional<c.w.Grade>}
      - {name: keeper, type: Optional<String>}
      - {name: notes, type: Optional<List<String>>}
      - {name: seal, type: Optional<Uuid>}
    lifecycle:
      initial: Resting
      states: [Resting, Tapped, Dry]
      terminal: [Dry]
      transitions: [{name: tap, from: [Resting], to: Tapped}, {name: drain, from: [Resting, Tapped], to: Dry}]
  - name: c.w.Order
    identity: {name: order, type: Uuid}
    fields:
      - {name: cask, type: String}
      - {name: litres, type: Integer}
      - {name: level, type: c.w.Level}
      - {name: due, type: Timestamp}
      - {name: tally, type: c.w.Tally}
    relations: [{name: from, kind: references, target: c.w.Cask, cardinality: one, via: cask}]
    lifecycle: {initial: Open, states: [Open, Void], terminal: [Void], transitions: [{name: void, from: [Open], to: Void}]}
  - name: c.w.Bottle
    identity: {name: label, type: Integer}
    fields: [{name: age, type: Integer}]
    lifecycle: {initial: Corked, states: [Corked, Spoilt], terminal: [Spoilt], transitions: [{name: spoil, from: [Corked], to: Spoilt}]}
errors:
  - {name: c.w.No}
  - {name: c.w.Short, fields: [{name: by, type: Integer}]}
  - {name: c.w.Lost, fields: [{name: which, type: String}]}
events:
  - {name: c.w.Filled, fields: [{name: cask, type: String}, {name: seal, type: Uuid}]}
  - {name: c.w.Placed, fields: [{name: order, type: Uuid}, {name: litres, type: Integer}, {name: rack, type: Optional<String>}]}
  - {name: c.w.Booked, fields: [{name: order, type: Uuid}]}
  - {name: c.w.Drained, fields: [{name: cask, type: String}, {name: had, type: Integer}]}
  - {name: c.w.Cleared, fields: [{name: casks, type: Integer}]}
  - {name: c.w.Found, fields: [{name: cask, type: String}]}
  - {name: c.w.Listed, fields: [{name: lines, type: List<c.w.Line>}]}
  - {name: c.w.Picked, fields: [{name: first, type: Optional<String>}, {name: second, type: Optional<String>}]}
  - {name: c.w.GaveUp}
  - {name: c.w.Done}
  - name: c.w.Reckoned
    fields:
      - {name: share, type: Decimal}
      - {name: rounded, type: Decimal}
      - {name: spread, type: Integer}
      - {name: most, type: Integer}
      - {name: then, type: Timestamp}
      - {name: wait, type: Duration}
commands:
  - name: c.w.Fill
    input: [{name: cask, type: String}, {name: litres, type: Integer}, {name: rack, type: Optional<String>}, {name: grade, type: Optional<c.w.Grade>}]
    outcomes:
      - {name: no-body, input_absent: true, error: c.w.No}
      - {name: taken, existing_instance: true, error: c.w.No}
      - name: filled
        creates: c.w.Cask
        instance: cask
        sets:
          litres: input.litres
          rack: input.rack
          grade: {input: grade, else: Table}
          keeper: {caller: name}
          notes: {cleared: true}
          seal: {payload: c.w.Filled.seal}
        emits: [c.w.Filled]
        payload: {c.w.Filled: {cask: input.cask, seal: {generated: true}}}
  - name: c.w.Note
    input: [{name: cask, type: String}, {name: note, type: String}]
    outcomes:
      - {name: rude, when: {note: {trimmed: {equals_ignore_case: awful}}}, error: c.w.No}
      - {name: noted, updates: c.w.Cask, instance: cask, sets: {notes: {append: input.note}}}
  - name: c.w.Place
    input: [{name: cask, type: String}, {name: litres, type: Integer}, {name: due, type: Timestamp}]
    outcomes:
      - {name: lost, when_related: {via: input.cask, exists: false}, error: c.w.Lost, payload: {c.w.Lost: {which: input.cask}}}
      - {name: short, when_related: {via: input.cask, predicate: litres < input.litres}, error: c.w.No}
      - {name: busy, when_related: {entity: c.w.Order, where: cask == input.cask, count: {gte: 2}}, error: c.w.No}
      - name: placed
        creates: c.w.Order
        instance: order
        sets: {cask: input.cask, litres: input.litres, level: 99, due: input.due, tally: {tasted: 0, by: nobody}}
        affects: [{entity: c.w.Cask, where: cask == input.cask, sets: {litres: {expr: "row.litres - input.litres"}}}]
        emits: [c.w.Placed, c.w.Booked]
        payload:
          c.w.Placed: {order: {generated: true}, litres: input.litres, rack: {related: {via: input.cask, field: rack}}}
          c.w.Booked: {order: {generated: true}}
  - name: c.w.Taste
    input: [{name: order, type: Uuid}]
    outcomes:
      - {name: spilt, external: a glass breaks, compensates: true, moves: c.w.Order.void, instance: order, error: c.w.No}
      - {name: late, wrong_state: true, error: c.w.No}
      - {name: tasted, updates: c.w.Order, instance: order, sets: {level: {increment: 1}, tally: {tasted: {increment: 2}, by: you}}}
  - name: c.w.Tap
    input: [{name: cask, type: String}]
    response: [{name: spigot, type: Uuid}]
    outcomes:
      - {name: tapped, when_subject_state: Resting, moves: c.w.Cask.tap, instance: cask, returns: true}
      - {name: again, when_subject_state: Tapped, replays: tapped}
      - {name: gone, unknown_instance: true, error: c.w.No}
      - {name: dry, error: c.w.Short, payload: {c.w.Short: {by: {expr: "0 - subject.litres"}}}}
  - name: c.w.Clear
    input: [{name: rack, type: String}]
    outcomes:
      - name: cleared
        moves: c.w.Cask.drain
        instances: {where: rack == input.rack}
        sets: {litres: 0}
        emits: [c.w.Cleared, {event: c.w.Drained, each: changed, when_state: Resting}]
        payload: {c.w.Cleared: {casks: {count: changed}}, c.w.Drained: {cask: {changed: cask}, had: {changed: litres}}}
  - name: c.w.Scrap
    input: [{name: cask, type: String}]
    outcomes:
      - {name: scrapped, deletes: c.w.Cask, instance: cask, affects: [{entity: c.w.Order, where: cask == subject.cask, deletes: c.w.Order}]}
  - name: c.w.Blend
    input: [{name: cask, type: String}, {name: lines, type: List<c.w.Line>}]
    outcomes:
      - {name: twice, when: {not: {distinct: {in: lines, as: line, by: line.cask}}}, error: c.w.No}
      - name: blended
        updates: c.w.Cask
        instance: cask
        sets: {litres: 0}
        affects: [{entity: c.w.Cask, each: {in: input.lines, as: line}, instance: line.cask, sets: {litres: line.litres}}]
  - name: c.w.Check
    input: [{name: casks, type: List<String>}]
    outcomes:
      - {name: lost, when_related: {via: input.casks, exists: false}, error: c.w.Lost, payload: {c.w.Lost: {which: {missing: input.casks}}}}
      - {name: all-full, when_related: {entity: c.w.Cask, where: state == Resting, forall: litres >= 10}, emits: [c.w.Done]}
      - name: fullest
        emits: [c.w.Found]
        payload: {c.w.Found: {cask: {related: {entity: c.w.Cask, where: state == Resting, order_by: [litres desc], first: cask}}}}
  - name: c.w.Reckon
    input: [{name: a, type: Integer}, {name: b, type: Integer}, {name: at, type: Timestamp}, {name: word, type: String}, {name: proof, type: Optional<String>}]
    outcomes:
      - {name: shut, when: {window: {at: at, days: [sat], from: "22:00", to: "02:00", offset: "+01:00"}}, error: c.w.No}
      - {name: forged, when: [defined(proof), "proof != base64url(sha256(ascii(word)))"], error: c.w.No}
      - name: reckoned
        emits: [c.w.Reckoned]
        payload:
          c.w.Reckoned:
            share: {expr: "coalesce(input.a / input.b, 0)"}
            rounded: {expr: "round(input.a * 0.25, 1, half_even)"}
            spread: {expr: "abs(input.b - input.a)"}
            most: {expr: "max(input.a, input.b, -input.a)"}
            then: {expr: "input.at + 90m"}
            wait: {expr: "input.at + 2h - input.at"}
  - name: c.w.List
    input: [{name: lines, type: List<c.w.Line>}]
    outcomes: [{name: listed, emits: [c.w.Listed], payload: {c.w.Listed: {lines: input.lines}}}]
  - name: c.w.Pick
    input: [{name: first, type: Optional<String>}, {name: second, type: Optional<String>}]
    outcomes:
      - {name: jammed, external: the door jams, error: c.w.No}
      - {name: dark, external: the lamp fails, error: c.w.Lost, payload: {c.w.Lost: {which: lamp}}}
      - {name: picked, emits: [c.w.Picked], payload: {c.w.Picked: {first: input.first, second: input.second}}}
  - name: c.w.Cork
    input: [{name: age, type: Integer}]
    response: [{name: label, type: Integer}]
    outcomes: [{name: corked, creates: c.w.Bottle, instance: label, sets: {age: input.age}, returns: true}]
  - name: c.w.Relabel
    input: [{name: label, type: Integer}, {name: to, type: Integer}]
    outcomes:
      - {name: taken, when_related: {entity: c.w.Bottle, where: label == input.to, exists: true}, error: c.w.No}
      - {name: relabelled, updates: c.w.Bottle, instance: label, sets: {label: input.to}}
  - name: c.w.Spoil
    input: [{name: label, type: Integer}]
    outcomes: [{name: spoilt, moves: c.w.Bottle.spoil, instance: label}]
views:
  - name: c.w.Casks
    source: c.w.Cask
    params: [{name: page, type: Optional<Integer>}, {name: per, type: Optional<Integer>}]
    order_by: [litres desc, cask]
    paging: {page: page, size: per, first_page: 1, total: true}
    fields: [{name: cask, type: String}, {name: litres, type: Integer}, {name: twice, type: Integer, expr: "litres * 2"}]
  - {name: c.w.Mine, source: c.w.Cask, filter: keeper == caller.name, fields: [{name: cask, type: String}]}
  - name: c.w.One
    source: c.w.Cask
    params: [{name: cask, type: String}]
    filter: cask == param.cask
    absent: {row: {litres: 0}}
    fields: [{name: cask, type: String}, {name: litres, type: Integer}]
  - name: c.w.Racks
    source: c.w.Cask
    group_by: [rack]
    fields:
      - {name: rack, type: Optional<String>}
      - {name: big, type: Integer, aggregate: {count: {}, where: litres > 5}}
      - {name: sizes, type: Integer, aggregate: {count_distinct: litres}}
      - {name: mean, type: Optional<Decimal>, aggregate: {avg: litres}}
      - {name: best, type: Optional<c.w.Grade>, aggregate: {max: grade, skip_absent: true}}
  - name: c.w.Whole
    source: c.w.Cask
    fields:
      - {name: all, type: Integer, aggregate: {sum: litres}}
      - {name: least, type: Optional<Integer>, aggregate: {min: litres}}
  - name: c.w.Orders
    source: c.w.Order
    filter: cask.state != Dry
    order_by: [due]
    fields: [{name: due, type: Timestamp}, {name: left, type: Optional<Integer>, field: {related: {via: cask, field: litres}}}]
  - {name: c.w.Old, source: c.w.Bottle, filter: [age > 50, state == Corked], fields: [{name: label, type: Integer}]}
actors:
  - {name: c.w.Keeper, attributes: [{name: name, type: String}], may: [c.w.Fill, c.w.Mine]}
  - {name: c.w.Guest, may: []}
components:
  - component: cellar
    owns: {domains: [c.w]}
    steps: [{form: level, command: c.w.Spoil, view: c.w.Old}]
bindings:
  - id: tap-big
    when: {event: c.w.Filled, where: event.cask == big}
    invoke: {command: c.w.Tap}
    mapping: {cask: event.cask}
    delivery: at_least_once
    on_failure: drop
  - id: pick
    when: {event: c.w.Listed}
    selection_inputs: [{name: lines, from: event.lines, as: List<c.w.Line>}]
    selections:
      - {name: one, first: {in: lines, where: item.cask != none}}
      - {name: two, first: {in: lines, where: item.cask != none, excluding: [one]}}
      - {name: either, first_present: [two, one]}
    invoke: {command: c.w.Pick}
    mapping: {first: {selection: one, path: [cask]}, second: {selection: either, path: [cask]}}
    delivery: at_most_once
    on_failure: {retry: {attempts: 3, outcomes: [jammed]}, escalate: {emits: c.w.GaveUp, except: [jammed]}}
