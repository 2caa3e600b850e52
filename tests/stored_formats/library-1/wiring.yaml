conversions:
  - from: library.lending.MemberId
    to: library.notices.Addressee
    because: The mailroom files each address under the member's number.

components:
  - component: front-desk
    summary: Serves the catalogue and the loans.
    reached_by: network
    owns: {domains: [library.catalogue, library.lending]}
    accepts:
      commands:
        - library.catalogue.ListTitle
        - library.catalogue.WithdrawTitle
        - library.catalogue.AddCopy
        - library.catalogue.MarkOut
        - library.catalogue.SendForRepair
        - library.catalogue.Reshelve
        - library.lending.OpenDesk
        - library.lending.Enrol
        - library.lending.ChargeFine
        - library.lending.Leave
        - library.lending.Borrow
        - library.lending.Renew
        - library.lending.Return
    publishes:
      events: [library.lending.MemberEnrolled, library.lending.FineCharged, library.lending.LoanRenewed]
  - component: mailroom
    refs: ["handbook:notices"]
    owns: {domains: [library.notices]}
    accepts: {commands: [library.notices.SendNotice]}
    publishes: {events: [library.notices.NoticeSent, library.notices.NoticeLeftAtDesk]}

bindings:
  - id: mark-out-what-is-lent
    when: {event: library.lending.LoanOpened}
    invoke: {command: library.catalogue.MarkOut}
    mapping: {barcode: event.barcode}
    delivery: at_least_once
    on_failure: retry
  - id: reshelve-what-is-returned
    when: {event: library.lending.LoanClosed}
    invoke: {command: library.catalogue.Reshelve}
    mapping: {barcode: event.barcode}
    delivery: at_least_once
    on_failure: retry
  - id: welcome-a-member
    summary: A welcome that cannot be sent waits at the desk.
    when: {event: library.lending.MemberEnrolled}
    invoke: {command: library.notices.SendNotice}
    mapping: {to: event.member_id, topic: Welcome}
    delivery: at_least_once
    on_failure: {escalate: {emits: library.notices.NoticeLeftAtDesk}}
  - id: announce-a-fine
    refs: ["handbook:fines/3"]
    when: {event: library.lending.FineCharged}
    invoke: {command: library.notices.SendNotice}
    mapping: {to: event.member_id, topic: Fine}
    delivery: at_least_once
    on_failure: {retry: {attempts: 3, final: [bounced]}}
  - id: confirm-a-renewal
    when: {event: library.lending.LoanRenewed}
    invoke: {command: library.notices.SendNotice}
    mapping: {to: event.member_id, topic: Renewal}
    delivery: at_most_once
    on_failure: drop

topology:
  workloads:
    front-desk:
      stateless: false
      requires: [{sqlite: library}]
    mailroom:
      replicas: {min: 1, max: 3}
      requires: [{smtp: town-hall}]
