# What the finance system takes. It refuses a file whose number does not follow the last.
kind: fixed
line_end: crlf
extension: dat

records:
  LedgerHeader:
    role: header
    fields:
      kind: { width: 2, value: "01" }
      sequence: { type: int, width: 6, fill: sequence }
      created: { type: time, width: 8, time_layout: "20060102", fill: now }
      partner: { width: 8 }

  Cost:
    carry:
      LedgerHeader: [partner]
    fields:
      kind: { type: padding, width: 2, value: "20" }
      id: { width: 10 }
      start: { type: time, width: 20 }
      currency: { width: 3 }
      charge: { type: decimal(4), width: 12, sign: trailing }

  LedgerTrailer:
    role: trailer
    fields:
      kind: { width: 2, value: "99" }
      lines: { type: int, width: 6, counts: [LedgerHeader, Cost, LedgerTrailer] }
      total: { type: decimal(4), width: 14, sign: trailing, sums: Cost.charge }
