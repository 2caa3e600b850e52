domain: bikes.fleet

actors:
  - name: bikes.fleet.Mechanic
    may:
      - bikes.fleet.ScrapBike
  - name: bikes.fleet.Manager
    may:
      - bikes.fleet.AddBike
