type: ess-scenario/5
domain: hire.bikes
scenario: fitter-is-turned-away
summary: Neither a fitter nor a rider with a bad card takes a bike.
arrange:
  - instance: blue
    entity: hire.bikes.Bike
    setup: {identity: 00000000-0000-4000-8000-0000000000b1, fields: {km: 12}, state: Docked}
timeline:
  - at: 2030-05-04T09:00:00Z
    command: hire.bikes.Take
    actor: hire.bikes.Fitter
    input: {bike: {$instance: blue}, card: card-1}
    refused: not_granted
    no_events: [hire.bikes.Taken]
  - at: 2030-05-04T09:01:00Z
    command: hire.bikes.Take
    actor: hire.bikes.Rider
    caller: {member: m-1}
    input: {bike: {$instance: blue}, card: card-2}
    outcome: declined
    error: {name: hire.bikes.Declined}
    no_events: [hire.bikes.Taken]
assert:
  - {view: hire.bikes.Fleet, excludes: {state: Out}}
