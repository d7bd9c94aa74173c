# The calls that a partner has carried for us, as its switch exports them.
kind: fixed
timezone: Europe/Amsterdam
time_layout: "20060102150405"

records:
  PartnerHeader:
    role: header
    fields:
      kind: { width: 1, value: H }
      partner: { width: 8 }
      file_number: { type: int, width: 5 }
      currency: { width: 3 }

  Call:
    carry:
      PartnerHeader: [partner, currency]
    fields:
      kind: { width: 1, value: C }
      id: { width: 8 }
      caller: { width: 15 }
      callee: { width: 15 }
      start: { type: time, width: 14 }
      seconds: { type: int, width: 6 }
      charge: { type: decimal(4), width: 9, implied_point: true }

  # A file whose calls do not come to these is cancelled whole.
  PartnerTrailer:
    role: trailer
    fields:
      kind: { width: 1, value: T }
      calls: { type: int, width: 7, counts: Call }
      total: { type: decimal(4), width: 12, implied_point: true, sums: Call.charge }
