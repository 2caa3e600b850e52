domain: bikes.rides

types:
  - {name: bikes.rides.Payment, kind: enum, variants: [Card, Cash, Pass]}
  - name: bikes.rides.RiderAge
    kind: newtype
    of: Integer
    invariants: [value >= 14]

commands:
  - name: bikes.rides.Unlock
    input:
      - {name: age, type: bikes.rides.RiderAge}
      - {name: battery, type: Integer}
    outcomes:
      - name: unlocked
        when: battery >= 10
        emits: [bikes.rides.Unlocked]
      - name: flat
        error: bikes.rides.BatteryTooLow
  - name: bikes.rides.TopUp
    input:
      - {name: by, type: bikes.rides.Payment}
    outcomes:
      - name: topped-up
        emits: [bikes.rides.ToppedUp]

events:
  - {name: bikes.rides.Unlocked}
  - {name: bikes.rides.ToppedUp}

errors:
  - {name: bikes.rides.BatteryTooLow, summary: The bike would not last the ride.}

actors:
  - {name: bikes.rides.Rider, may: [bikes.rides.Unlock, bikes.rides.TopUp]}
