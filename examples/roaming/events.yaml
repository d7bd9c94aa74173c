kind: ber
module: roaming.asn
type: Interchange

# A file is one value, so its events are streamed out of it.
each: batch.events
carry:
  control: batch.control
  accounting: batch.accounting
count: batch.audit.eventCount

convert:
  text: [Ascii]
  bcd: [Digits]
