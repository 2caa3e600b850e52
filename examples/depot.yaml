# A parcel depot, which uses the language's rarer constructs. Some entries of docs/changes.md are edits to it.
format: ess/38
system: d
domain: d.p

types:
  - {name: d.p.ParcelId, kind: newtype, of: Integer}
  - {name: d.p.VanId, kind: newtype, of: Uuid}
  - {name: d.p.Stamp, kind: newtype, of: Timestamp, reading: {encoding: rfc3339, origins: [{role: scanner}]}}
  - {name: d.p.Side, kind: enum, variants: [Flat, Upright]}
  - name: d.p.Size
    kind: enum
    ordered: true
    attributes: [{name: most_grams, type: Integer}, {name: by_hand, type: Optional<Boolean>}]
    variants:
      - {name: Letter, attributes: {most_grams: 100, by_hand: true}}
      - {name: Crate, attributes: {most_grams: 9000}}
  - name: d.p.Street
    kind: struct
    shorthand: line
    undeclared_fields: ignored
    fields: [{name: line, type: String}, {name: floor, type: Optional<Integer>}]
  - {name: d.p.Reading, kind: struct, fields: [{name: parcel, type: d.p.ParcelId}, {name: grams, type: Integer}]}

entities:
  - name: d.p.Van
    identity: {name: van, type: d.p.VanId}
    fields: [{name: plate, type: String}, {name: load, type: Integer}]
    lifecycle: {initial: Ready, states: [Ready], terminal: [Ready]}
  - name: d.p.Parcel
    identity: {name: parcel, type: d.p.ParcelId}
    fields:
      - {name: sender, type: String}
      - {name: van, type: d.p.VanId}
      - {name: size, type: d.p.Size}
      - {name: grams, type: Integer}
      - {name: notes, type: List<String>}
      - {name: code, type: Optional<String>}
    lifecycle:
      initial: Held
      states: [Held, Out, Lost]
      terminal: [Out, Lost]
      transitions:
        - {name: send, from: [Held], to: Out, summary: On the road.}
        - {name: lose, from: [Held, Lost], to: Lost}
  - name: d.p.Door
    provided: true
    identity: {name: door, type: String}
    lifecycle: {initial: Fitted, states: [Fitted], terminal: [Fitted]}

commands:
  - name: d.p.AddVan
    input: [{name: van, type: d.p.VanId}, {name: plate, type: String}]
    outcomes:
      - {name: no-body, input_absent: true, error: d.p.Invalid}
      - {name: blank, when: {plate: {trimmed: {in_ignore_case: [none, ""]}}}, error: d.p.Invalid}
      - {name: known, existing_instance: true, error: d.p.Taken}
      - {name: added, creates: d.p.Van, instance: van, sets: {plate: input.plate, load: 0}}
  - name: d.p.Accept
    input:
      - {name: van, type: d.p.VanId}
      - {name: size, type: d.p.Size}
      - {name: grams, type: Integer}
      - {name: street, type: Optional<d.p.Street>}
    response: [{name: parcel, type: d.p.ParcelId}, {name: receipt, type: String}]
    undeclared_fields: ignored
    outcomes:
      - {name: heavy, when: grams > size.most_grams, error: d.p.Invalid}
      - {name: no-van, when_related: {via: input.van, exists: false}, error: d.p.NoVan}
      - name: accepted
        creates: d.p.Parcel
        instance: parcel
        sets: {sender: {caller: account}, van: input.van, size: input.size, grams: input.grams, notes: []}
        affects: [{entity: d.p.Van, where: van == input.van, sets: {load: {expr: row.load + input.grams}}}]
        returns: true
        one_time_response: [receipt]
  - name: d.p.Note
    input: [{name: parcel, type: d.p.ParcelId}, {name: text, type: String}]
    fixture_inputs: {text: a-note}
    outcomes:
      - {name: unknown, unknown_instance: true, error: d.p.NoParcel}
      - name: noted
        updates: d.p.Parcel
        instance: parcel
        sets: {notes: {append: input.text}, code: {payload: d.p.Noted.code}}
        emits: [d.p.Noted]
        payload: {d.p.Noted: {code: {generated: true, present: true}}}
      - {name: torn, external: the label tears, compensates: true, updates: d.p.Parcel, instance: parcel, sets: {code: {cleared: true}}, error: d.p.Invalid}
  - name: d.p.Lose
    input: [{name: parcel, type: d.p.ParcelId}]
    response: [{name: claim, type: String}]
    outcomes:
      - {name: lost, when_state_changes: true, moves: d.p.Parcel.lose, instance: parcel, returns: true}
      - {name: again, when_subject_state: Lost, replays: lost}
      - {name: gone, error: d.p.Invalid}
  - name: d.p.Reweigh
    input: [{name: van, type: d.p.VanId}, {name: readings, type: List<d.p.Reading>}]
    outcomes:
      - {name: twice, when: {not: {distinct: {in: readings, as: r, by: r.parcel}}}, error: d.p.Invalid}
      - {name: unknown, unknown_instance: true, error: d.p.NoVan}
      - name: weighed
        updates: d.p.Van
        instance: van
        affects:
          - {entity: d.p.Parcel, each: {in: input.readings, as: r}, instance: r.parcel, moves: d.p.Parcel.lose, sets: {grams: r.grams}}
  - name: d.p.Leave
    input: [{name: van, type: d.p.VanId}, {name: at, type: Optional<Timestamp>}]
    outcomes:
      - {name: closed, when: [defined(at), {window: {at: at, days: [sun], from: "00:00", to: "24:00", offset: Z}}], error: d.p.Invalid}
      - name: left
        moves: d.p.Parcel.send
        instances: {where: van == input.van}
        emits: [d.p.Left, {event: d.p.Sent, each: changed}]
        payload: {d.p.Left: {parcels: {count: changed}}, d.p.Sent: {parcel: {changed: parcel}}}
  - name: d.p.Check
    input: [{name: vans, type: List<d.p.VanId>}, {name: least, type: Optional<Integer>}]
    outcomes:
      - {name: odd, when: "coalesce(least, 0) < 0", error: d.p.Invalid}
      - name: no-van
        when_related: {via: input.vans, exists: false}
        error: d.p.NoVan
        payload: {d.p.NoVan: {van: {missing: input.vans}}}
      - name: busy
        when_related: {entity: d.p.Van, where: {exists: {in: {entity: d.p.Parcel}, as: p, that: p.van == van}}, exists: true}
        error: d.p.Busy
        payload: {d.p.Busy: {load: {related: {entity: d.p.Van, where: load >= 0, order_by: [load desc], first: load}}}}
      - {name: idle, accepts: nothing}
  - name: d.p.Relabel
    input: [{name: door, type: String}, {name: renamed, type: String}]
    outcomes:
      - {name: unknown, unknown_instance: true, error: d.p.Invalid}
      - {name: clash, when_related: {entity: d.p.Door, where: door == input.renamed, exists: true}, error: d.p.Taken}
      - {name: relabelled, updates: d.p.Door, instance: door, sets: {door: input.renamed}}
  - name: d.p.Sweep
    await_within: PT30S
    outcomes: [{name: swept, accepts: nothing}]
  - name: d.p.Log
    input: [{name: text, type: Optional<String>}, {name: grams, type: Optional<Integer>}]
    outcomes:
      - {name: full, external: the disk is full, error: d.p.Busy}
      - {name: logged, accepts: nothing}

events:
  - {name: d.p.Noted, fields: [{name: code, type: Optional<String>}]}
  - {name: d.p.Left, fields: [{name: parcels, type: Integer}]}
  - {name: d.p.Sent, fields: [{name: parcel, type: d.p.ParcelId}]}
  - {name: d.p.Scanned, fields: [{name: kind, type: String}, {name: readings, type: List<d.p.Reading>}]}

errors:
  - {name: d.p.Invalid}
  - {name: d.p.Taken}
  - {name: d.p.NoParcel}
  - {name: d.p.NoVan, fields: [{name: van, type: Optional<d.p.VanId>}]}
  - {name: d.p.Busy, fields: [{name: load, type: Optional<Integer>}]}

views:
  - name: d.p.Parcels
    source: d.p.Parcel
    consistency: read_your_writes
    fields:
      - {name: parcel, type: d.p.ParcelId}
      - {name: state, type: d.p.Parcel.State}
      - {name: grams, type: Integer}
      - {name: notes, type: List<String>}
      - {name: kilos, type: Decimal, expr: "round(grams / 1000, 1, half_up)"}
      - {name: plate, type: Optional<String>, field: {related: {via: van, field: plate}}}
  - {name: d.p.Mine, source: d.p.Parcel, filter: [sender == caller.account, van.load > 0], fields: [{name: parcel, type: d.p.ParcelId}]}
  - name: d.p.Load
    source: d.p.Van
    consistency: read_your_writes
    params: [{name: van, type: d.p.VanId}]
    filter: van == param.van
    absent: {row: {load: 0}}
    fields: [{name: van, type: d.p.VanId}, {name: load, type: Integer}]
  - name: d.p.Totals
    source: d.p.Parcel
    fields:
      - {name: largest, type: Optional<d.p.Size>, aggregate: {max: size}}
      - {name: packed, type: Integer, aggregate: {sum: {expr: grams + 20}}}

actors:
  - {name: d.p.Sender, attributes: [{name: account, type: String}], may: [d.p.Accept, d.p.Mine]}
  - {name: d.p.Clerk, may: [d.p.AddVan, d.p.Note, d.p.Lose, d.p.Reweigh, d.p.Leave, d.p.Check, d.p.Relabel]}
  - {name: d.p.Janitor, system: true, may: [d.p.Sweep]}

components:
  - component: desk
    accepts: {commands: [d.p.AddVan, d.p.Leave]}
    reached_by: command_line
    cli: {binary: depot, commands: [d.p.Leave], groups: [{name: vans, commands: [d.p.AddVan], views: [d.p.Load]}]}
    settings: [{name: street, type: d.p.Street}, {name: lanes, type: Integer, value: 4}]
    steps: [{form: time, command: d.p.Log, every: PT1H}]

bindings:
  - id: log-scans
    when:
      event: d.p.Scanned
      where: event.kind == weight
      context_fields: [{name: scanner, type: String}]
      context_authority: scanner-bus
    selection_inputs: [{name: readings, from: event.readings, as: List<d.p.Reading>}]
    selections:
      - {name: heavy, first: {in: readings, where: item.grams > 5000}}
      - {name: other, first: {in: readings, excluding: [heavy]}}
      - {name: chosen, first_present: [heavy, other]}
    invoke: {command: d.p.Log}
    mapping: {text: context.scanner, grams: {selection: chosen, path: [grams]}}
    delivery: at_least_once
    on_failure: {drop: [full], retry: {except: [full]}}
  - id: heartbeat
    when: {periodic: {every: PT60S, overlap: serial, host: {owner: scheduler, authority: clock, read_fields: [{name: status, type: String}]}}}
    invoke: {command: d.p.Log}
    mapping: {text: host_read.status}
    delivery: at_most_once
    on_failure: drop
