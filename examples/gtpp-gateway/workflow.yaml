# Plays the charging gateway of a packet core: takes its CDRs by GTP', and writes a row for each.
# To take them from other machines, listen on their network, and name them under peers.
name: gtpp-gateway

vars:
  listen: 127.0.0.1:3386
  out: out

types:
  Usage:
    charging_id: int
    record_number: int # within the bearer, or 0 if this record is its only one
    node: string
    imsi: string
    msisdn: string
    apn: string
    start: time
    seconds: int
    bytes_up: int
    bytes_down: int

agents:
  - gtpp: { listen: "${listen}" }
  - decode: records.yaml
  - script: usage.weir
  - encode: csv
    roll: { records: 100000, every: 2s }
  - write: ${out}
