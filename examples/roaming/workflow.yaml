# Turns the transfer batches of roaming partners into one charge for each event, and our visitors'
# calls into a transfer batch for each of their home networks.
name: roaming

vars:
  in: samples
  out: out
  tap: tap/out

types:
  RoamingCharge:
    partner: string
    imsi: string
    start_utc: time
    service: string
    quantity: int # seconds or bytes
    charge: decimal
    currency: string
  Visit: { home: string, imsi: string, called: string, start: time, seconds: int }

agents:
  - disk: { dir: "${in}", match: "CD*" }
  - decode: { format: events.yaml }
  - script: charge.weir
  - encode: csv
  - write: { dir: "${out}" }

  - { name: visitors, disk: { dir: "${in}", match: "visitors*.csv" } }
  - { name: visits, decode: { format: csv, type: Visit } }
  - { name: events, script: visitors.weir }
  - { name: batches, encode: outgoing.yaml }
  - { name: partners, write: { dir: "${tap}", name: "CD{sender}{recipient}{seq:5}" } }
