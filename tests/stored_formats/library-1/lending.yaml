domain: library.lending
summary: Members, and the copies that they borrow.

types:
  - {name: library.lending.MemberId, kind: newtype, of: Uuid}
  - {name: library.lending.LoanId, kind: newtype, of: Uuid}
  - {name: library.lending.Tier, kind: enum, variants: [Adult, Child]}
  - name: library.lending.Contact
    kind: union
    tag: by
    variants: {Email: String, InPerson: null}
  - name: library.lending.Consent
    kind: struct
    naming: {summary: Says yes by being there.}
    fields: []
  - name: library.lending.Applicant
    kind: struct
    fields:
      - {name: name, type: String}
      - {name: tier, type: library.lending.Tier}
      - {name: contact, type: library.lending.Contact}

entities:
  - name: library.lending.Member
    identity: {name: member_id, type: library.lending.MemberId}
    fields:
      - {name: name, type: String}
      - {name: tier, type: library.lending.Tier}
      - {name: contact, type: library.lending.Contact}
      - {name: newsletter, type: Optional<library.lending.Consent>}
      - {name: fines, type: Decimal}
    invariants: [fines >= 0]
    lifecycle:
      initial: Active
      states: [Active, Left]
      terminal: [Left]
      transitions:
        - {name: leave, from: [Active], to: Left}

  - name: library.lending.Loan
    identity: {name: loan_id, type: library.lending.LoanId}
    fields:
      - {name: member_id, type: library.lending.MemberId}
      - {name: barcode, type: library.catalogue.Barcode}
      - {name: isbn, type: library.catalogue.Isbn}
      - {name: branch, type: library.Branch}
      - {name: due_at, type: Timestamp}
      - {name: renewed, type: Boolean}
      - {name: returned_at, type: Optional<Timestamp>}
    relations:
      - {name: borrower, kind: references, target: library.lending.Member, cardinality: one, via: member_id}
      - {name: copy, kind: references, target: library.catalogue.Copy, cardinality: one, via: barcode}
    lifecycle:
      initial: Open
      states: [Open, Returned]
      terminal: [Returned]
      transitions:
        - {name: return, from: [Open], to: Returned}

commands:
  - name: library.lending.OpenDesk
    input:
      - {name: till, type: Decimal}
    outcomes:
      - {name: till-is-short, when: till < 0, error: library.lending.TillIsShort}
      - {name: opened, accepts: nothing}

  - name: library.lending.Enrol
    input:
      - {name: applicant, type: library.lending.Applicant}
      - {name: newsletter, type: Optional<library.lending.Consent>}
    response:
      - {name: member_id, type: library.lending.MemberId}
    outcomes:
      - name: enrolled
        creates: library.lending.Member
        instance: member_id
        returns: true
        sets:
          name: input.applicant.name
          tier: input.applicant.tier
          contact: input.applicant.contact
          newsletter: input.newsletter
          fines: 0
        emits: [library.lending.MemberEnrolled]
        payload:
          library.lending.MemberEnrolled: {member_id: {response: member_id}}

  - name: library.lending.ChargeFine
    input: &one-member
      - {name: member_id, type: library.lending.MemberId}
    outcomes:
      - {name: no-such-member, unknown_instance: true, error: library.lending.NoSuchMember}
      - name: waived
        when_subject: {field: tier, equals: Child}
        preserves: library.lending.Member
        instance: member_id
        summary: Children pay no fines.
      - name: charged
        updates: library.lending.Member
        instance: member_id
        sets: {fines: {increment: 0.5}}
        emits: [library.lending.FineCharged]
        payload:
          library.lending.FineCharged: {member_id: input.member_id}

  - name: library.lending.Leave
    input: *one-member
    outcomes:
      - {name: no-such-member, unknown_instance: true, error: library.lending.NoSuchMember}
      - name: left
        when_related:
          entity: library.lending.Loan
          where: member_id == input.member_id
          forall: state == Returned
        moves: library.lending.Member.leave
        instance: member_id
        sets: {newsletter: {cleared: true}}
        emits: [library.lending.MemberLeft]
        payload:
          library.lending.MemberLeft: {member_id: input.member_id}
      - {name: loans-are-open, error: library.lending.LoansAreOpen}
      - {name: already-left, wrong_state: true, error: library.lending.NotAMember}

  - name: library.lending.Borrow
    input:
      - {name: member_id, type: library.lending.MemberId}
      - {name: barcode, type: library.catalogue.Barcode}
      - {name: lent_at, type: Timestamp}
      - {name: due_at, type: Timestamp}
    outcomes:
      - name: too-long
        when: due_at > lent_at + 672h
        error: library.lending.BadDueDate
        summary: A loan lasts four weeks at most.
        refs: ["handbook:lending/1"]
      - name: no-such-member
        when_related: {via: input.member_id, exists: false}
        error: library.lending.NoSuchMember
      - name: no-such-copy
        when_related: {via: input.barcode, exists: false}
        error: library.lending.CopyUnavailable
      - name: member-has-left
        when_related: {via: input.member_id, predicate: state == Left}
        error: library.lending.NotAMember
      - name: copy-is-away
        when_related: {via: input.barcode, predicate: state != Shelved}
        error: library.lending.CopyUnavailable
      - name: at-the-limit
        when_related:
          entity: library.lending.Loan
          where: [member_id == input.member_id, state == Open]
          count: {gte: 2}
        error: library.lending.LoansAreOpen
      - name: lent
        creates: library.lending.Loan
        instance: loan_id
        sets:
          member_id: input.member_id
          barcode: input.barcode
          isbn: {related: {via: input.barcode, field: isbn}}
          branch: {caller: branch}
          due_at: input.due_at
          renewed: false
          returned_at: {cleared: true}
        emits: [library.lending.LoanOpened]
        payload:
          library.lending.LoanOpened: {loan_id: {generated: true}, barcode: input.barcode}

  - name: library.lending.Renew
    input:
      - {name: loan_id, type: library.lending.LoanId}
      - {name: until, type: Timestamp, example: "2999-01-01T00:00:00Z"}
    outcomes:
      - {name: in-the-past, when: until <= now, error: library.lending.BadDueDate}
      - {name: no-such-loan, unknown_instance: true, error: library.lending.NoSuchLoan}
      - {name: already-returned, when_subject_state: Returned, error: library.lending.AlreadyReturned}
      - name: renewed-before
        when_subject: {predicate: renewed}
        error: library.lending.RenewedBefore
      - name: renewed
        updates: library.lending.Loan
        instance: loan_id
        sets: {due_at: input.until, renewed: true}
        emits: [library.lending.LoanRenewed]
        payload:
          library.lending.LoanRenewed: {member_id: {subject: member_id}, due_at: input.until}

  - name: library.lending.Return
    input:
      - {name: loan_id, type: library.lending.LoanId}
    outcomes:
      - name: scanner-is-down
        external: the desk's scanner does not answer
        before_row: true
        error: library.lending.ScannerIsDown
      - {name: no-such-loan, unknown_instance: true, error: library.lending.NoSuchLoan}
      - name: other-branch
        when_subject: {predicate: branch != caller.branch}
        error: library.lending.OtherBranch
      - name: returned
        moves: library.lending.Loan.return
        instance: loan_id
        sets: {returned_at: {generated: true}}
        emits: [library.lending.LoanClosed]
        payload:
          library.lending.LoanClosed: {loan_id: input.loan_id, barcode: {subject: barcode}}
      - {name: already-returned, wrong_state: true, error: library.lending.AlreadyReturned}

events:
  - {name: library.lending.MemberEnrolled, fields: *one-member}
  - {name: library.lending.MemberLeft, fields: *one-member}
  - {name: library.lending.FineCharged, fields: *one-member}
  - name: library.lending.LoanOpened
    fields: &loan-and-copy
      - {name: loan_id, type: library.lending.LoanId}
      - {name: barcode, type: library.catalogue.Barcode}
  - {name: library.lending.LoanClosed, fields: *loan-and-copy}
  - name: library.lending.LoanRenewed
    fields:
      - {name: member_id, type: library.lending.MemberId}
      - {name: due_at, type: Timestamp}

errors:
  - {name: library.lending.AlreadyReturned}
  - {name: library.lending.BadDueDate}
  - {name: library.lending.CopyUnavailable}
  - {name: library.lending.LoansAreOpen}
  - {name: library.lending.NoSuchLoan}
  - {name: library.lending.NoSuchMember}
  - {name: library.lending.NotAMember}
  - {name: library.lending.OtherBranch, summary: A copy goes back to the branch that lent it.}
  - {name: library.lending.RenewedBefore, summary: A loan is renewed once at most.}
  - {name: library.lending.ScannerIsDown}
  - {name: library.lending.TillIsShort}

views:
  - name: library.lending.Members
    source: library.lending.Member
    consistency: read_your_writes
    fields:
      - {name: member_id, type: library.lending.MemberId}
      - {name: name, type: String}
      - {name: tier, type: library.lending.Tier}
      - {name: contact, type: library.lending.Contact}
      - {name: newsletter, type: Optional<library.lending.Consent>}
      - {name: fines, type: Decimal}
      - {name: state, type: library.lending.Member.State}

  - name: library.lending.OpenLoans
    source: library.lending.Loan
    consistency: read_your_writes
    filter: state == Open
    order_by: [due_at desc]
    fields:
      - {name: loan_id, type: library.lending.LoanId}
      - {name: member_id, type: library.lending.MemberId}
      - {name: isbn, type: library.catalogue.Isbn}
      - {name: branch, type: library.Branch}
      - {name: due_at, type: Timestamp}
      - {name: renewed, type: Boolean}

  - name: library.lending.LoanFigures
    source: library.lending.Loan
    fields:
      - {name: borrowers, type: Integer, aggregate: {count_distinct: member_id}}
      - {name: first_due, type: Optional<Timestamp>, aggregate: {min: due_at}}
      - {name: last_return, type: Optional<Timestamp>, aggregate: {max: returned_at, skip_absent: true}}

  - name: library.lending.FineFigures
    source: library.lending.Member
    fields:
      - {name: average, type: Optional<Decimal>, aggregate: {avg: fines}}

actors:
  - name: library.lending.Librarian
    attributes:
      - {name: branch, type: library.Branch}
    may:
      - library.lending.OpenDesk
      - library.lending.Enrol
      - library.lending.ChargeFine
      - library.lending.Leave
      - library.lending.Borrow
      - library.lending.Renew
      - library.lending.Return
      - library.lending.Members
  - name: library.lending.Visitor
    naming: {summary: May read what is open to all and nothing else.}
