format: ess-inputs/1
specification: [system.yaml]
scenarios:
  - scenarios/fares-add-up.yaml
  - scenarios/fitter-is-turned-away.yaml
  - scenarios/late-bike-is-recalled.yaml
  - scenarios/worn-bikes-come-first.yaml
