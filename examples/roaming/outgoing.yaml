kind: ber
module: roaming.asn
type: Interchange

each: batch.events

# The header, of which each record brings these parts.
carry:
  sender: batch.control.sender
  recipient: batch.control.recipient
  accounting: batch.accounting
sequence: { at: batch.control.sequence, digits: 5 }
written: [batch.control.created]

# The trailer, for which each record has the fields amount and time.
count: batch.audit.eventCount
sums: { amount: batch.audit.totalCharge }
earliest: batch.audit.earliest
latest: batch.audit.latest

convert:
  text: [Ascii]
  bcd: [Digits]
