domain: bikes.docks

actors:
  - name: bikes.docks.Planner
    may:
      - bikes.docks.BuildDock
      - bikes.docks.ReopenDock
      - bikes.docks.ShutDock

entities:
  - name: bikes.docks.Dock
    identity: &dock-id
      name: dock_id
      type: Uuid
    fields:
      - name: slots
        type: Integer
    lifecycle:
      initial: Open
      states: [Open, Shut]
      transitions:
        - name: reopen
          from: [Shut]
          to: Open
        - name: shut
          from: [Open]
          to: Shut

views:
  # The map in the riders' app reads this.
  - name: bikes.docks.OpenDocks
    source: bikes.docks.Dock
    consistency: eventual
    filter:
      state: Open
    fields: [*dock-id]

commands:
  - name: bikes.docks.BuildDock
    input:
      - name: slots
        type: Integer
    outcomes:
      - name: built
        when:
          slots: {gte: 4}
        creates: bikes.docks.Dock
        instance: dock_id
        emits:
          - bikes.docks.DockOpened
      - name: too-small
        error: bikes.docks.TooFewSlots

  - name: bikes.docks.ReopenDock
    input: [*dock-id]
    outcomes:
      - name: reopened
        moves: bikes.docks.Dock.reopen
        instance: dock_id
        emits:
          - bikes.docks.DockOpened

  - name: bikes.docks.ShutDock
    input: [*dock-id]
    outcomes:
      - name: shut
        moves: bikes.docks.Dock.shut
        instance: dock_id
        emits:
          - bikes.docks.DockShut

events:
  - &dock-event
    name: bikes.docks.DockOpened
    fields: [*dock-id]
  - <<: *dock-event
    name: bikes.docks.DockShut

errors:
  - name: bikes.docks.TooFewSlots
    summary: A dock holds at least four bikes.
