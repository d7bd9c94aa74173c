# Turns well readings, in XML files of any size, into volumes to bill.
name: wells

vars:
  in: samples
  out: out

types:
  Volume:
    operator: string
    well: string
    at: time
    cubic_metres: decimal(3)
    estimated: bool

agents:
  - disk: { dir: "${in}", match: "*.xml" }
  - decode: { format: readings.yaml }
  - dedupe: { key: [well_id, at], time: at, window: 90d }
  - script: volume.weir
  - encode: csv
  - write: { dir: "${out}" }
