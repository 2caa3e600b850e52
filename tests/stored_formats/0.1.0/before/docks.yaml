domain: bikes.docks

entities:
  - name: bikes.docks.Dock
    identity: {name: dock_id, type: Uuid}
    fields:
      - {name: slots, type: Integer}
    lifecycle:
      initial: Open
      states: [Open, Shut]
      transitions:
        - {name: shut, from: [Open], to: Shut}
        - {name: reopen, from: [Shut], to: Open}

commands:
  - name: bikes.docks.BuildDock
    input:
      - {name: slots, type: Integer}
    outcomes:
      - name: built
        when: slots >= 4
        creates: bikes.docks.Dock
        instance: dock_id
        emits: [bikes.docks.DockOpened]
      - name: too-small
        error: bikes.docks.TooFewSlots
  - name: bikes.docks.ShutDock
    input:
      - {name: dock_id, type: Uuid}
    outcomes:
      - name: shut
        moves: bikes.docks.Dock.shut
        instance: dock_id
        emits: [bikes.docks.DockShut]
  - name: bikes.docks.ReopenDock
    input:
      - {name: dock_id, type: Uuid}
    outcomes:
      - name: reopened
        moves: bikes.docks.Dock.reopen
        instance: dock_id
        emits: [bikes.docks.DockOpened]

events:
  - name: bikes.docks.DockOpened
    fields:
      - {name: dock_id, type: Uuid}
  - name: bikes.docks.DockShut
    fields:
      - {name: dock_id, type: Uuid}

errors:
  - {name: bikes.docks.TooFewSlots, summary: A dock holds at least four bikes.}

views:
  - name: bikes.docks.OpenDocks
    source: bikes.docks.Dock
    filter: state == Open
    fields:
      - {name: dock_id, type: Uuid}

actors:
  - name: bikes.docks.Planner
    may: [bikes.docks.BuildDock, bikes.docks.ShutDock, bikes.docks.ReopenDock]
