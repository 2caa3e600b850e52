# Bicycles for hire. docs/authored.md walks through the scenarios beside it.
format: ess/37
system: hire
domain: hire.bikes

types:
  - {name: hire.bikes.BikeId, kind: newtype, of: Uuid}
  - {name: hire.bikes.Card, kind: newtype, of: String, prefix: card-}
  - {name: hire.bikes.Fare, kind: struct, fields: [{name: cents, type: Integer}, {name: km, type: Integer}]}

entities:
  - name: hire.bikes.Bike
    identity: {name: bike, type: hire.bikes.BikeId}
    fields: [{name: km, type: Integer}, {name: rider, type: Optional<String>}]
    invariants: [km >= 0]
    lifecycle:
      initial: Docked
      states: [Docked, Out, Recalled]
      terminal: [Recalled]
      transitions:
        - {name: take, from: [Docked], to: Out}
        - {name: dock, from: [Out], to: Docked}
        - {name: recall, from: [Out], to: Recalled}

commands:
  - name: hire.bikes.Add
    outcomes:
      - name: added
        creates: hire.bikes.Bike
        instance: bike
        sets: {km: 0, rider: {cleared: true}}
        emits: [hire.bikes.Added]
        payload: {hire.bikes.Added: {bike: {generated: true}}}
  - name: hire.bikes.Take
    input: [{name: bike, type: hire.bikes.BikeId}, {name: card, type: hire.bikes.Card}]
    outcomes:
      - {name: declined, external: the bank declines the card, error: hire.bikes.Declined}
      - name: taken
        moves: hire.bikes.Bike.take
        instance: bike
        sets: {rider: {caller: member}}
        emits: [hire.bikes.Taken]
        payload: {hire.bikes.Taken: {bike: input.bike}}
      - {name: not-here, wrong_state: true, error: hire.bikes.Unavailable}
  - name: hire.bikes.Dock
    input: [{name: bike, type: hire.bikes.BikeId}, {name: km, type: Integer}]
    outcomes:
      - {name: backwards, when: km < 0, error: hire.bikes.BadDistance, payload: {hire.bikes.BadDistance: {km: input.km}}}
      - name: docked
        moves: hire.bikes.Bike.dock
        instance: bike
        sets: {km: {expr: subject.km + input.km}, rider: {cleared: true}}
        emits: [hire.bikes.Docked]
        payload: {hire.bikes.Docked: {bike: input.bike, fare: {cents: {generated: true}, km: input.km}}}
      - {name: not-out, wrong_state: true, error: hire.bikes.Unavailable}
  - name: hire.bikes.Recall
    await_within: PT1H
    input: [{name: bike, type: hire.bikes.BikeId}, {name: van, type: String}]
    outcomes:
      - name: recalled
        moves: hire.bikes.Bike.recall
        instance: bike
        emits: [hire.bikes.Recalled]
        payload: {hire.bikes.Recalled: {bike: input.bike, van: input.van}}
      - {name: not-out, wrong_state: true, error: hire.bikes.Unavailable}

events:
  - {name: hire.bikes.Added, fields: [{name: bike, type: hire.bikes.BikeId}]}
  - {name: hire.bikes.Taken, fields: [{name: bike, type: hire.bikes.BikeId}]}
  - {name: hire.bikes.Docked, fields: [{name: bike, type: hire.bikes.BikeId}, {name: fare, type: hire.bikes.Fare}]}
  - {name: hire.bikes.Recalled, fields: [{name: bike, type: hire.bikes.BikeId}, {name: van, type: String}]}

errors:
  - {name: hire.bikes.Declined}
  - {name: hire.bikes.Unavailable}
  - {name: hire.bikes.BadDistance, fields: [{name: km, type: Integer}]}

views:
  - name: hire.bikes.Fleet
    source: hire.bikes.Bike
    consistency: read_your_writes
    order_by: [km desc]
    fields:
      - {name: bike, type: hire.bikes.BikeId}
      - {name: km, type: Integer}
      - {name: state, type: hire.bikes.Bike.State}

actors:
  - {name: hire.bikes.Fitter, may: [hire.bikes.Add]}
  - {name: hire.bikes.Rider, attributes: [{name: member, type: String}], may: [hire.bikes.Take, hire.bikes.Dock]}
  - {name: hire.bikes.Dispatch, system: true, may: [hire.bikes.Recall]}
