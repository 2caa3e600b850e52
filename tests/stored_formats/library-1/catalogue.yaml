domain: library.catalogue
summary: The titles that the library holds, and each copy of them.
naming: {wire: books, display: Catalogue}

types:
  - name: library.catalogue.Isbn
    kind: newtype
    of: String
    alphabet: "0123456789"
    prefix: "97"
    invariants: [value.count <= 13]
  - {name: library.catalogue.Barcode, kind: newtype, of: String, prefix: "C-"}
  - name: library.catalogue.Shelf
    kind: struct
    fields:
      - {name: room, type: String}
      - {name: bay, type: Integer}
    invariants: [bay >= 1]
  - name: library.catalogue.CopyRow
    kind: struct
    fields:
      - {name: barcode, type: library.catalogue.Barcode}
      - {name: isbn, type: library.catalogue.Isbn}
      - {name: shelf, type: library.catalogue.Shelf}
      - {name: times_lent, type: Integer}
      - {name: state, type: library.catalogue.Copy.State}

entities:
  - name: library.catalogue.Title
    identity: {name: isbn, type: library.catalogue.Isbn}
    fields:
      - {name: name, type: String}
      - {name: authors, type: List<String>}
      - {name: translations, type: "Map<String, String>", summary: The name in other languages.}
      - {name: cover, type: Optional<Bytes>, presence: omitted_when_absent}
      - {name: publisher_record, type: Optional<Json>}
      - {name: reading_time, type: Optional<Duration>}
      - {name: weight_kg, type: Optional<Binary64>}
    relations:
      - {name: copies, kind: owns, target: library.catalogue.Copy, cardinality: many, via: isbn}
    lifecycle: {initial: Listed, states: [Listed], terminal: [Listed]}

  - name: library.catalogue.Copy
    identity: {name: barcode, type: library.catalogue.Barcode}
    fields:
      - {name: isbn, type: library.catalogue.Isbn}
      - {name: shelf, type: library.catalogue.Shelf}
      - {name: times_lent, type: Integer}
    invariants: [times_lent >= 0]
    lifecycle:
      initial: Shelved
      states:
        - Shelved
        - {name: OnLoan, wire: out, summary: A member has it.}
        - InRepair
      transitions:
        - {name: lend, from: [Shelved], to: OnLoan}
        - {name: mend, from: [Shelved], to: InRepair}
        - {name: reshelve, from: [OnLoan, InRepair], to: Shelved}

commands:
  - name: library.catalogue.ListTitle
    naming: {wire: list-title, display: List a title, code: put_title}
    refs: ["handbook:cataloguing/2"]
    input:
      - {name: isbn, type: library.catalogue.Isbn}
      - {name: name, type: String}
      - {name: authors, type: List<String>, example: [Mary Shelley]}
      - {name: translations, type: "Map<String, String>"}
      - {name: cover, type: Optional<Bytes>}
      - {name: publisher_record, type: Optional<Json>}
      - {name: reading_time, type: Optional<Duration>}
      - {name: weight_kg, type: Optional<Binary64>}
    outcomes:
      - name: badly-written
        when:
          any:
            - name.utf8_bytes > 40
            - name: {starts_with: " "}
            - exists: {in: authors, as: author, that: author.count == 0}
        error: library.catalogue.BadlyWritten
        summary: The name must fit a spine label, and no author may be blank.
      - name: listed
        unknown_instance: true
        creates: library.catalogue.Title
        instance: isbn
        sets: &title-details
          name: input.name
          authors: input.authors
          translations: input.translations
          cover: input.cover
          publisher_record: input.publisher_record
          reading_time: input.reading_time
          weight_kg: input.weight_kg
        emits: [library.catalogue.TitleListed]
        payload:
          library.catalogue.TitleListed: {isbn: input.isbn}
      - name: corrected
        updates: library.catalogue.Title
        instance: isbn
        sets: *title-details
        emits: [library.catalogue.TitleCorrected]
        payload:
          library.catalogue.TitleCorrected: {isbn: input.isbn, old_name: {subject: name}}

  - name: library.catalogue.WithdrawTitle
    input:
      - {name: isbn, type: library.catalogue.Isbn}
    outcomes:
      - {name: not-listed, unknown_instance: true, refuses: false}
      - name: copies-remain
        when_related: {entity: library.catalogue.Copy, where: isbn == input.isbn, exists: true}
        error: library.catalogue.CopiesRemain
      - {name: withdrawn, deletes: library.catalogue.Title, instance: isbn}

  - name: library.catalogue.AddCopy
    input:
      - {name: barcode, type: library.catalogue.Barcode}
      - {name: isbn, type: library.catalogue.Isbn}
      - {name: room, type: Optional<String>}
      - {name: condition, type: Integer, example: 5, summary: From 1 (falling apart) to 5 (new).}
    outcomes:
      - {name: barcode-taken, existing_instance: true, error: library.catalogue.BarcodeTaken}
      - name: no-such-title
        when_related: {via: input.isbn, exists: false}
        error: library.catalogue.NoSuchTitle
        payload:
          library.catalogue.NoSuchTitle: {isbn: input.isbn}
      - name: added-for-repair
        when: condition <= 2
        into: InRepair
        <<: &new-copy
          creates: library.catalogue.Copy
          instance: barcode
          sets:
            isbn: input.isbn
            shelf: {room: {input: room, else: Stacks}, bay: 1}
            times_lent: 0
          emits: [library.catalogue.CopyAdded]
          payload:
            library.catalogue.CopyAdded: {barcode: input.barcode}
      - name: added
        <<: *new-copy

  - name: library.catalogue.MarkOut
    input: &one-copy
      - {name: barcode, type: library.catalogue.Barcode}
    outcomes:
      - name: marked
        moves: library.catalogue.Copy.lend
        instance: barcode
        sets: {times_lent: {increment: 1}}
        emits: [library.catalogue.CopyMoved]
        payload: &copy-moved
          library.catalogue.CopyMoved: {barcode: input.barcode, was: {subject: state}}
      - name: not-on-the-shelf
        wrong_state: true
        refuses: false
        summary: Succeeds, so that a loan announced twice is counted once.

  - name: library.catalogue.SendForRepair
    input: *one-copy
    outcomes:
      - {name: no-such-copy, unknown_instance: true, error: library.catalogue.NoSuchCopy}
      - name: sent
        moves: library.catalogue.Copy.mend
        instance: barcode
        emits: [library.catalogue.CopyMoved]
        payload: *copy-moved
      - name: not-on-the-shelf
        wrong_state: true
        error: library.catalogue.NotOnTheShelf
        payload:
          library.catalogue.NotOnTheShelf: {state: {subject: state}}

  - name: library.catalogue.Reshelve
    input: *one-copy
    outcomes:
      - name: reshelved
        moves: library.catalogue.Copy.reshelve
        instance: barcode
        emits: [library.catalogue.CopyMoved]
        payload: *copy-moved
      - {name: already-there, wrong_state: true, refuses: false}

events:
  - name: library.catalogue.TitleListed
    fields:
      - {name: isbn, type: library.catalogue.Isbn}
  - name: library.catalogue.TitleCorrected
    fields:
      - {name: isbn, type: library.catalogue.Isbn}
      - {name: old_name, type: String, wire: previous}
  - {name: library.catalogue.CopyAdded, fields: *one-copy}
  - name: library.catalogue.CopyMoved
    fields:
      - {name: barcode, type: library.catalogue.Barcode}
      - {name: was, type: library.catalogue.Copy.State}

errors:
  - {name: library.catalogue.BadlyWritten}
  - {name: library.catalogue.BarcodeTaken, naming: {wire: barcode_in_use}}
  - {name: library.catalogue.CopiesRemain, summary: A title stays listed while the library has a copy.}
  - {name: library.catalogue.NoSuchCopy}
  - name: library.catalogue.NoSuchTitle
    fields:
      - {name: isbn, type: library.catalogue.Isbn}
  - name: library.catalogue.NotOnTheShelf
    fields:
      - {name: state, type: library.catalogue.Copy.State}

views:
  - name: library.catalogue.Titles
    source: library.catalogue.Title
    consistency: read_your_writes
    params:
      - {name: page, type: Optional<Integer>}
      - {name: per_page, type: Optional<Integer>}
    order_by: [name, isbn]
    paging: {page: page, size: per_page, first_page: 1, total: true}
    fields:
      - {name: isbn, type: library.catalogue.Isbn}
      - {name: name, type: String}
      - {name: authors, type: List<String>}
      - {name: translations, type: "Map<String, String>"}
      - {name: cover, type: Optional<Bytes>}
      - {name: publisher_record, type: Optional<Json>}
      - {name: reading_time, type: Optional<Duration>}
      - {name: weight_kg, type: Optional<Binary64>}

  - name: library.catalogue.Copies
    source: library.catalogue.Copy
    consistency: read_your_writes
    params:
      - {name: isbn, type: Optional<library.catalogue.Isbn>}
    filter:
      any: [not defined(param.isbn), isbn == param.isbn]
    shape: library.catalogue.CopyRow

  - name: library.catalogue.Stock
    source: library.catalogue.Copy
    group_by: [isbn]
    fields:
      - {name: isbn, type: library.catalogue.Isbn}
      - {name: copies, type: Integer, aggregate: {count: {}}}
      - {name: on_the_shelf, type: Integer, aggregate: {count: {}, where: state == Shelved}}
      - {name: loans, type: Integer, aggregate: {sum: times_lent}}

actors:
  - name: library.catalogue.Cataloguer
    may:
      - library.catalogue.ListTitle
      - library.catalogue.WithdrawTitle
      - library.catalogue.AddCopy
      - library.catalogue.MarkOut
      - library.catalogue.SendForRepair
      - library.catalogue.Reshelve
