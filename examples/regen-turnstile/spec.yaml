format: ess/37
system: ride
domain: ride.gate
errors: [{name: ride.gate.TooShort}]
commands:
  - name: ride.gate.Enter
    input: [{name: height, type: Integer}]
    outcomes:
      - {name: too-short, when: height < 120, error: ride.gate.TooShort}
      - {name: entered, accepts: nothing}
