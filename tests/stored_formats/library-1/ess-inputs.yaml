format: ess-inputs/1
specification: [system.yaml, catalogue.yaml, lending.yaml, notices.yaml, wiring.yaml]
scenarios: []
