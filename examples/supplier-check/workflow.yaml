# Checks a supplier's call records against our own, and lists what to dispute.
name: supplier-check

vars:
  in: samples
  out: out

types:
  Call: { id: string, callee: string, start: time, seconds: int, cost: decimal(4) } # at the agreed rates
  Billed: { ref: string, dialled: string, start: time, seconds: int, cost: decimal(4) }
  Dispute:
    ref: string
    our_id: string?
    callee: string
    start: time
    reason: string
    seconds: int
    our_seconds: int
    billed: decimal(4)
    expected: decimal(4)
    claim: decimal(4)

agents:
  - { name: switch, disk: { dir: "${in}/ours", match: "*.csv" } }
  - { name: decode-ours, decode: { format: csv, type: Call } }
  - { name: ours, dedupe: { key: [id], window: 90d } }

  - { name: supplier, disk: { dir: "${in}/theirs", match: "*.csv" } }
  - { name: decode-theirs, decode: { format: csv, type: Billed } }
  - { name: theirs, dedupe: { key: [ref], window: 90d } }

  - match:
      left: ours
      right: theirs
      key: [callee=dialled]
      time: start
      within: 5s # the clocks differ
      wait: 45d # the supplier's file comes once a month
      compare: { seconds: 1, cost: 0.0001 }
    routes: { different: dispute, only_right: dispute, only_left: encode-unbilled }

  - { name: dispute, script: dispute.weir, routes: [encode-disputes, sum] }
  - { name: encode-disputes, encode: csv }
  - { name: disputes, write: "${out}/disputes" }

  - name: sum
    aggregate: { time: start, window: month, fields: { calls: count, claim: sum(claim) } }
  - { name: encode-total, encode: csv }
  - { name: total, write: "${out}/total" }

  - { name: encode-unbilled, encode: csv }
  - { name: unbilled, write: "${out}/unbilled" }
