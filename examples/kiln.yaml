# A pottery's kiln bookings, in one file. Each entry of docs/changes.md is an edit to it.
format: ess/37
system: k
version: v1
domain: k.s
preconditions: [{command: k.s.Ping, input: {level: 1}}]

types:
  - {name: k.s.PotId, kind: newtype, of: Uuid}
  - {name: k.s.Tag, kind: newtype, of: String, prefix: t, alphabet: abt}
  - {name: k.s.Glaze, kind: enum, variants: [Matte, Gloss, Raw]}
  - {name: k.s.Clay, kind: union, tag: sort, variants: {Bought: Integer, Dug: null}}
  - {name: k.s.Spare, kind: newtype, of: Bytes, reading: hex}
  - name: k.s.Size
    kind: struct
    fields: [{name: height, type: Integer}, {name: depth, type: Optional<Integer>}]
    invariants: [height >= 1]
  - {name: k.s.Row, kind: struct, fields: [{name: pot, type: k.s.PotId}]}

entities:
  - name: k.s.Pot
    identity: {type: k.s.PotId, name: pot}
    fields:
      - {name: size, type: k.s.Size}
      - {name: glaze, type: k.s.Glaze}
      - {name: tag, type: Optional<k.s.Tag>}
      - {name: clay, type: Optional<k.s.Clay>}
      - {name: firings, type: Integer}
    invariants: [firings >= 0]
    lifecycle:
      initial: Wet
      states: [Wet, Dry, Fired]
      terminal: [Fired]
      transitions:
        - {name: dry, from: [Wet], to: Dry}
        - {name: soak, from: [Dry], to: Wet}
        - {name: fire, from: [Wet, Dry], to: Fired}
  - name: k.s.Shelf
    identity: {name: shelf, type: String}
    fields: [{name: top, type: Optional<k.s.PotId>}]
    lifecycle: {initial: Up, states: [Up], terminal: [Up]}

commands:
  - name: k.s.Throw
    input:
      - {type: k.s.Size, name: size}
      - {type: k.s.Glaze, name: glaze}
      - {name: note, type: Optional<String>}
    outcomes:
      - {name: too-tall, when: size.height > 50, error: k.s.TooTall}
      - name: thrown
        creates: k.s.Pot
        instance: pot
        sets: {size: input.size, glaze: input.glaze, firings: 0}
        emits: [k.s.Thrown]
        payload: {k.s.Thrown: {pot: {generated: true}, glaze: input.glaze}}
  - name: k.s.Air
    input: &one-pot [{name: pot, type: k.s.PotId}]
    outcomes:
      - {name: dried, when_subject_state: Wet, moves: k.s.Pot.dry, instance: pot, emits: [k.s.Aired]}
      - {name: soaked, moves: k.s.Pot.soak, instance: pot, emits: [k.s.Aired]}
      - {name: too-late, wrong_state: true, error: k.s.Done}
  - name: k.s.Fire
    input: *one-pot
    outcomes:
      - name: fired
        moves: k.s.Pot.fire
        instance: pot
        sets: {firings: {increment: 1}}
        emits: [k.s.PotFired]
      - {name: cracked, external: the pot cracks, error: k.s.Cracked}
      - {name: twice, wrong_state: true, error: k.s.Done}
  - name: k.s.Ping
    input: [{name: level, type: Integer}, {name: about, type: Optional<k.s.Glaze>}]
    response: [{name: load, type: Integer}]
    outcomes:
      - {name: pong, returns: true}
      - {name: quiet, when: level == 0, accepts: nothing}

events:
  - {name: k.s.Thrown, fields: [{name: pot, type: k.s.PotId}, {name: glaze, type: k.s.Glaze}]}
  - {name: k.s.Aired}
  - {name: k.s.PotFired}

errors: [{name: k.s.TooTall}, {name: k.s.Done}, {name: k.s.Cracked}]

views:
  - name: k.s.Pots
    source: k.s.Pot
    consistency: read_your_writes
    params: [{name: page, type: Optional<Integer>}, {name: per, type: Optional<Integer>}]
    order_by: [firings]
    paging: {page: page, size: per}
    fields:
      - {name: pot, type: k.s.PotId}
      - {type: Integer, name: firings}
      - {"name": size, type: k.s.Size}
  - {name: k.s.Waiting, source: k.s.Pot, filter: state == Dry, shape: k.s.Row}
  - name: k.s.Totals
    source: k.s.Pot
    group_by: [glaze]
    fields: [{name: glaze, type: k.s.Glaze}, {name: n, type: Integer, aggregate: {count: {}}}]

actors:
  - {name: k.s.Potter, may: [k.s.Throw, k.s.Air]}
  - {name: k.s.Stoker, may: [k.s.Fire]}

components:
  - component: studio
    owns: {domains: [k.s]}
    accepts: {commands: [k.s.Throw]}
    publishes: {events: [k.s.Thrown]}
  - {component: porch, publishes: {events: [k.s.Aired]}}

bindings:
  - id: tell
    when: {event: k.s.Thrown}
    invoke: {command: k.s.Ping}
    mapping: {level: 2}
    delivery: at_least_once
    on_failure: retry

conversions: [{from: k.s.Tag, to: String, because: A tag is text.}]

topology: {workloads: {studio: {replicas: {min: 1}, stateless: true, requires: [{disk: pots}]}}}
