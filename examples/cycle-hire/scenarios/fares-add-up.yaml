type: ess-scenario/6
domain: hire.bikes
scenario: fares-add-up
summary: Two rides of 3 and 4 km leave 7 km on the bike.
fixtures: {test-card: hire.bikes.Card}
arrange:
  - {instance: red, entity: hire.bikes.Bike}
timeline:
  - at: 2030-05-04T08:00:00Z
    command: hire.bikes.Add
    actor: hire.bikes.Fitter
    outcome: added
    capture: {instance: red, event: hire.bikes.Added, field: bike}
  - at: 2030-05-04T09:00:00Z
    command: hire.bikes.Take
    actor: hire.bikes.Rider
    caller: {member: m-1}
    input: {bike: {$instance: red}, card: {$fixture: test-card}}
    outcome: taken
  - at: 2030-05-04T09:20:00Z
    command: hire.bikes.Dock
    actor: hire.bikes.Rider
    input: {bike: {$instance: red}, km: 3}
    outcome: docked
    events: [{event: hire.bikes.Docked, payload: {bike: {$instance: red}, fare.km: 3}}]
  - at: 2030-05-04T17:00:00Z
    command: hire.bikes.Take
    actor: hire.bikes.Rider
    caller: {member: m-2}
    input: {bike: {$observed: {event: hire.bikes.Docked, field: bike}}, card: {$fixture: test-card}}
    outcome: taken
  - at: 2030-05-04T17:30:00Z
    command: hire.bikes.Dock
    actor: hire.bikes.Rider
    input: {bike: {$instance: red}, km: 4}
    outcome: docked
assert:
  - {view: hire.bikes.Fleet, contains: {bike: {$instance: red}, km: 7}}
