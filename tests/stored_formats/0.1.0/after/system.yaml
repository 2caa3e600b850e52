# Each domain now has a file under domains/, and the fleet's staff have one of their own.
format: ess/1
system: bikes
version: v1
summary: >-
  A town's electric bike hire.
domains:
  - bikes.fleet
  - bikes.rides
  - bikes.docks
