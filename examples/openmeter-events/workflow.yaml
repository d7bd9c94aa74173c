# Sends usage to OpenMeter as batches of CloudEvents. Put OpenMeter's URL in system.yaml, and then, in this folder:
#
#   OPENMETER_TOKEN=... weir run . --system system.yaml
name: openmeter-events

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
      headers: { Content-Type: application/cloudevents-batch+json }
      # OpenMeter drops an event whose source and ID it has seen in 32 days, so keep the source as it is.
      id: id
      constants: { specversion: "1.0", source: weir }
      window: 31d
      fields:
        type: meter
        subject: customer
        time: time
        data.units: units
