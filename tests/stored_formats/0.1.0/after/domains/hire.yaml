domain: bikes.rides

actors:
  - name: bikes.rides.Rider
    may:
      - bikes.rides.TopUp
      - bikes.rides.Unlock

commands:
  - name: bikes.rides.TopUp
    input:
      - name: by
        type: bikes.rides.Payment
    outcomes:
      - name: topped-up
        emits:
          - bikes.rides.ToppedUp

  - name: bikes.rides.Unlock
    input:
      - name: age
        type: bikes.rides.RiderAge
      # Per cent of a full charge.
      - name: battery
        type: Integer
    outcomes:
      - name: unlocked
        when: battery >= 20
        emits:
          - bikes.rides.Unlocked
      - name: flat
        when: always
        error: bikes.rides.BatteryTooLow

errors:
  - name: bikes.rides.BatteryTooLow
    summary: "The bike would not last the ride."

events:
  - name: bikes.rides.ToppedUp
  - name: bikes.rides.Unlocked

types:
  - name: bikes.rides.RiderAge
    kind: newtype
    of: Integer
    invariants:
      - value >= 16

  - name: bikes.rides.Payment
    kind: enum
    variants:
      - Card
      - Pass
