# Checks a partner's fixed-width files against their trailers, and books the costs.
name: settlement

vars:
  in: samples
  out: out

agents:
  # With a marker, no part of a file is booked before its trailer has been checked.
  - disk: { dir: "${in}", match: "*.txt", marker: .done }
  - decode: partner.yaml
  - filter: seconds > 0
  - dedupe: { key: [partner, id], time: start, window: 90d }
  - encode: ledger.yaml
  - write: { dir: "${out}", name: "COSTS{seq}.{ext}" }
