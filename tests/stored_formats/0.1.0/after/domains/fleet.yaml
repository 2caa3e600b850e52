domain: bikes.fleet
naming:
  wire: fleet

events:
  - name: bikes.fleet.BikeScrapped
    fields:
      - &bike-id
        name: bike_id
        type: Uuid
  - name: bikes.fleet.BikeAdded
    fields: [*bike-id]

commands:
  # Scrapping cannot be undone.
  - name: bikes.fleet.ScrapBike
    input: [*bike-id]
    outcomes:
      - name: scrapped
        moves: bikes.fleet.Bike.scrap
        instance: bike_id
        emits:
          - bikes.fleet.BikeScrapped
        payload:
          bikes.fleet.BikeScrapped:
            bike_id: input.bike_id

  - name: bikes.fleet.AddBike
    naming:
      display: AddBike
    input:
      - name: build
        type: bikes.fleet.Build
    outcomes:
      - name: added
        creates: bikes.fleet.Bike
        instance: bike_id
        emits:
          - bikes.fleet.BikeAdded

entities:
  - name: bikes.fleet.Bike
    identity: *bike-id
    fields:
      - name: build
        type: bikes.fleet.Build
    lifecycle:
      initial: InService
      states:
        - Scrapped
        - InService
      terminal:
        - Scrapped
      transitions:
        - name: scrap
          from: [InService]
          to: Scrapped

types:
  - name: bikes.fleet.Build
    kind: struct
    fields:
      - name: frame
        type: bikes.fleet.Frame
      - name: gears
        type: Integer
        wire: gears
    invariants:
      - gears >= 1

  - name: bikes.fleet.Frame
    kind: enum
    variants:
      - City
      - Folding
      - Cargo
