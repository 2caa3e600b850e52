format: ess/37
system: library
version: v1
summary: A lending library with two branches, its catalogue, its members and the notices that it sends them.
domains: [library.catalogue, library.lending, library.notices]

types:
  - name: library.Branch
    kind: enum
    variants:
      - Central
      - {name: Harbour, wire: harbour-st, display: Harbour Street, summary: Shut on Mondays.}

preconditions:
  - {command: library.lending.OpenDesk, as: library.lending.Librarian, input: {till: 20}}
