# Sends usage to Lago as batches of events. Put Lago's URL in system.yaml, and then, in this folder:
#
#   LAGO_API_KEY=... weir run . --system system.yaml
name: lago-events

vars:
  in: sample

types:
  Use: { id: string, customer: string, meter: string, time: time, units: int }

agents:
  - disk: ${in}
  - decode: { format: csv, type: Use }
  - dedupe: { key: [id], time: time, window: 35d }
  - post:
      connection: billing
      under: events
      records: 100
      id: transaction_id
      fields:
        external_subscription_id: customer
        code: meter
        # Lago can know a repeat by its ID and its time together, so the time is never left to Lago.
        timestamp: unix(time)
        properties.units: units
      # Lago refuses a whole batch if it has one of its events. weir then narrows that down.
      duplicate: value_already_exist
