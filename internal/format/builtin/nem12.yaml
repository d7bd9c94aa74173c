# Interval meter data in AEMO's Meter Data File Format, NEM12.
kind: delimited
trace: nmi
personal: [nmi, meter_serial_number]
multiline: false
ragged: true
line_end: crlf
# Market time is ten hours ahead of UTC all year.
timezone: Etc/GMT-10
time_layout: "20060102150405"

records:
  NEM12Header:
    role: header
    optional: true # downloads from portals have none
    fields:
      indicator: { value: "100" }
      version: { value: NEM12 }
      created: { type: time, time_layout: "200601021504", fill: now }
      from_participant: string
      to_participant: string

  NEM12Meter:
    role: parent
    fields:
      indicator: { value: "200" }
      nmi: string
      nmi_configuration: string
      register_id: string?
      nmi_suffix: string
      data_stream: string?
      meter_serial_number: string?
      unit: string
      interval_length: int # minutes
      next_scheduled_read: { type: time?, time_layout: "20060102" }

  NEM12Day:
    carry:
      NEM12Header: [from_participant, to_participant]
      NEM12Meter: [nmi, nmi_configuration, register_id, nmi_suffix, data_stream, meter_serial_number, unit, interval_length]
    fields:
      indicator: { value: "300" }
      date: { type: time, time_layout: "20060102" }
      values: { type: list(decimal), count: 1440 / interval_length }
      quality_method: &quality
        match: { pattern: '[AEFNSV](\d\d)?', message: is no quality flag; check the number of values against the 200 row }
      reason_code: int?
      reason_description: string?
      updated: time?
      loaded: time?

  NEM12Event:
    route: events
    carry:
      NEM12Day: [nmi, nmi_suffix, date]
    fields:
      indicator: { value: "400" }
      start_interval: int
      end_interval: int
      quality_method: *quality
      reason_code: int?
      reason_description: string?

  NEM12Transaction:
    route: transactions
    carry:
      NEM12Meter: [nmi, nmi_suffix]
    fields:
      indicator: { value: "500" }
      code: string
      service_order: string?
      read_at: time?
      index_read: string?

  NEM12End:
    role: trailer
    fields:
      indicator: { value: "900" }
