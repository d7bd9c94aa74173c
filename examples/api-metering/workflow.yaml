# Turns API events, as CloudEvents, into hourly metered usage in PostgreSQL. In this folder:
#
#   createdb metering && psql metering -f schema.sql
#   weir run . --system system.yaml
#   curl --data-binary @sample.json 127.0.0.1:8081
name: api-metering

vars:
  listen: 127.0.0.1:8081

types:
  Event: { id: string, source: string, type: string, subject: string, time: time, data: Data }
  Data: { units: decimal }

agents:
  - http: ${listen}
  - decode: { format: jsonl, type: Event }
  # CloudEvents makes an ID unique only within its source.
  - dedupe: { key: [id, source], time: time, window: 30d }
  - aggregate:
      key: [subject, type]
      time: time
      window: 1h
      grace: 5m
      fields: { events: count, units: sum(data.units) }
  # An adjustment holds the difference, so it is added to its hour's row.
  - sql:
      connection: billing
      table: hourly_usage
      mode: add
      add: [events, units]
      key: [subject, type, window_start]
      columns: { subject: customer, type: meter, adjustment: adjusted }
