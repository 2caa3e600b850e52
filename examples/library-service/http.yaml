# The service has the derived routes, so this only says how to test it.
type: ess-http/1
specification: {system: library}
target:
  version: "1.0"
  reset: {path: /test/reset}
  headers:
    library.catalogue.Cataloguer: {X-Role: cataloguer}
    library.lending.Librarian: {X-Role: librarian, X-Branch: "{caller.branch}"}
    library.lending.Visitor: {X-Role: visitor}
  events: {method: get, path: /test/events}
  invocations: {method: get, path: /test/deliveries}
  force: {path: /test/fail}
  redeliver: {path: /test/redeliver}
  # It reacts to an event before it answers the command.
  settled: true
