domain: library.notices
summary: What the library tells its members.

types:
  - {name: library.notices.Addressee, kind: newtype, of: Uuid}
  - {name: library.notices.Topic, kind: enum, variants: [Welcome, Fine, Renewal]}

commands:
  - name: library.notices.SendNotice
    input: &notice
      - {name: to, type: library.notices.Addressee}
      - {name: topic, type: library.notices.Topic}
    outcomes:
      - name: bounced
        when: {topic: [Welcome, Fine]}
        external: the member's address refuses the notice
        error: library.notices.Bounced
        summary: Only these two topics ask for a receipt, so only they can bounce.
      - name: sent
        emits: [library.notices.NoticeSent]
        payload:
          library.notices.NoticeSent: {to: input.to, topic: input.topic}

outcome_groups:
  - name: mail
    domain: library.notices
    outcomes:
      - {name: mail-is-down, external: the mail server does not answer, error: library.notices.MailIsDown}

events:
  - {name: library.notices.NoticeSent, fields: *notice}
  - {name: library.notices.NoticeLeftAtDesk, fields: *notice}

errors:
  - {name: library.notices.Bounced}
  - {name: library.notices.MailIsDown}
