system: gym
domain: gym.door
commands:
  - name: gym.door.Enter
    input: [{name: age, type: Integer}]
    outcomes:
      - {name: let-in, when: age >= 18, emits: [gym.door.Entered], payload: {gym.door.Entered: {age: input.age}}}
      - {name: too-young, error: gym.door.TooYoung}
events:
  - {name: gym.door.Entered, fields: [{name: age, type: Integer}]}
  - {name: gym.door.Left}
errors: [{name: gym.door.TooYoung}]
