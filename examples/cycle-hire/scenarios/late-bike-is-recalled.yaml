type: ess-scenario/5
domain: hire.bikes
scenario: late-bike-is-recalled
summary: The system leaves a docked bike alone, and recalls one that stays out.
arrange:
  - instance: blue
    entity: hire.bikes.Bike
    setup: {identity: 00000000-0000-4000-8000-0000000000b1, fields: {km: 12}, state: Docked}
timeline:
  - at: 2030-05-04T07:00:00Z
    command: hire.bikes.Recall
    input: {bike: {$instance: blue}}
    outcome: not-out
  - at: 2030-05-04T09:00:00Z
    command: hire.bikes.Take
    actor: hire.bikes.Rider
    caller: {member: m-1}
    input: {bike: {$instance: blue}, card: card-1}
    outcome: taken
    mark: left
  - at: 2030-05-05T09:00:00Z
    elapsed:
      - {since: left, quiet: {for: PT24H, events: [hire.bikes.Docked]}}
      - {since: left, within: PT25H}
    command: hire.bikes.Recall
    input: {bike: {$instance: blue}}
    outcome: recalled
    events: [{event: hire.bikes.Recalled, payload: {bike: {$instance: blue}}}]
assert:
  - {view: hire.bikes.Fleet, satisfies: state == Recalled}
