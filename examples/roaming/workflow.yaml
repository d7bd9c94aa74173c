# Turns the transfer batches of roaming partners into one charge for each event.
name: roaming

vars:
  in: samples
  out: out

types:
  RoamingCharge:
    partner: string
    imsi: string
    start_utc: time
    service: string
    quantity: int # seconds or bytes
    charge: decimal
    currency: string

agents:
  - disk: { dir: "${in}", match: "CD*" }
  - decode: { format: events.yaml }
  - script: charge.weir
  - encode: csv
  - write: { dir: "${out}" }
