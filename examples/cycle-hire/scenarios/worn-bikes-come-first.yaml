type: ess-scenario/2
domain: hire.bikes
scenario: worn-bikes-come-first
summary: The fleet is listed by distance, the most worn first.
arrange:
  - instance: fresh
    entity: hire.bikes.Bike
    setup: {identity: 00000000-0000-4000-8000-0000000000a1, fields: {km: 5}, state: Docked}
  - instance: worn
    entity: hire.bikes.Bike
    setup: {identity: 00000000-0000-4000-8000-0000000000a2, fields: {km: 9000, rider: m-1}, state: Out}
assert:
  - {view: hire.bikes.Fleet, at: {row: first, fields: {bike: {$instance: worn}}}}
  - {view: hire.bikes.Fleet, at: {row: last, fields: {km: 5}}}
  - {view: hire.bikes.Fleet, ranked: true}
  - {view: hire.bikes.Fleet, counts: {at_least: 2, at_most: 2}}
  - {view: hire.bikes.Fleet, halts_after: 1}
