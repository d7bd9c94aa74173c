# Bills each account's month: API requests by graduated tiers, and storage by the GB-hour.
name: saas-metering

vars:
  in: samples
  out: out

types:
  Requests: { id: string, account: string, time: time, requests: int } # as a gateway has counted them
  Reading: { account: string, time: time, gb: decimal } # what is stored from then on

tables:
  tiers:
    file: tiers.csv
    valid_from: from
    tiers: { up_to: up_to, unit_price: per_request }
    columns:
      from: time
      up_to: int?
      per_request: decimal
  storage_prices:
    file: storage-prices.csv
    valid_from: from
    columns: { from: time, per_gb_hour: decimal }

agents:
  - { name: gateway, disk: { dir: "${in}/requests", match: "*.csv" } }
  - { name: decode-requests, decode: { format: csv, type: Requests } }
  - { name: dedupe-requests, dedupe: { key: [id], time: time, window: 90d } }
  - name: monthly-requests
    aggregate:
      type: RequestsBill
      key: [account]
      time: time
      window: month
      grace: 1d
      script: prices.weir
      fields:
        requests: sum(requests)
        charge: requestsCharge(window_start, requests)
  - { name: encode-requests, encode: csv }
  - { name: requests, write: "${out}/requests" }

  - { name: disks, disk: { dir: "${in}/storage", match: "*.csv" } }
  - { name: decode-storage, decode: { format: csv, type: Reading } }
  - { name: dedupe-storage, dedupe: { key: [account, time, gb], time: time, window: 90d } }
  - name: monthly-storage
    aggregate:
      type: StorageBill
      key: [account]
      time: time
      window: month
      grace: 1d
      script: prices.weir
      fields:
        gb_hours: integral(gb, hour)
        charge: storageCharge(window_start, gb_hours)
  - { name: encode-storage, encode: csv }
  - { name: storage, write: "${out}/storage" }
