domain: bikes.fleet

types:
  - {name: bikes.fleet.Frame, kind: enum, variants: [City, Folding]}
  - name: bikes.fleet.Build
    kind: struct
    fields:
      - {name: frame, type: bikes.fleet.Frame}
      - {name: gears, type: Integer}
    invariants: ["gears>=1"]

entities:
  - name: bikes.fleet.Bike
    identity: {name: bike_id, type: Uuid}
    fields:
      - {name: build, type: bikes.fleet.Build}
    lifecycle:
      initial: InService
      states: [InService, Scrapped]
      terminal: [Scrapped]
      transitions:
        - {name: scrap, from: [InService], to: Scrapped}

commands:
  - name: bikes.fleet.AddBike
    input:
      - {name: build, type: bikes.fleet.Build}
    outcomes:
      - name: added
        creates: bikes.fleet.Bike
        instance: bike_id
        emits: [bikes.fleet.BikeAdded]
  - name: bikes.fleet.ScrapBike
    input:
      - {name: bike_id, type: Uuid}
    outcomes:
      - name: scrapped
        moves: bikes.fleet.Bike.scrap
        instance: bike_id
        emits: [bikes.fleet.BikeScrapped]
        payload:
          bikes.fleet.BikeScrapped: {bike_id: input.bike_id}

events:
  - name: bikes.fleet.BikeAdded
    fields:
      - {name: bike_id, type: Uuid}
  - name: bikes.fleet.BikeScrapped
    fields:
      - {name: bike_id, type: Uuid}

actors:
  - {name: bikes.fleet.Manager, may: [bikes.fleet.AddBike, bikes.fleet.ScrapBike]}
  - {name: bikes.fleet.Mechanic}
